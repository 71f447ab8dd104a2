//! Whole repositories, as their owners have them: everything is planned, or named as not planned.

mod kit;

mod applying;
mod argo_applications;
mod argo_clusters;
mod argo_refusals;
mod argo_sets;
mod argo_sources;
mod argo_syncs;
mod build_inputs;
mod checkouts;
mod clusters;
mod cost;
mod coverage;
mod flux_and_helm;
mod flux_kustomizations;
mod flux_releases;
mod flux_secrets;
mod git_and_builders;
mod helm;
mod invariants;
mod ledger;
mod list;
mod namespace_rules;
mod other_products;
mod pairing;
mod places;
mod random_edits;
mod real_tools;
mod redaction;
mod sharing;
mod slips;
mod synced_snapshots;
mod templates;
mod unplanned_inputs;
mod unseen;
