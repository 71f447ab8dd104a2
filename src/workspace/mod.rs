//! What a repository deploys where, and what of it is not planned.
//!
//! ```text
//! options ─▶ discovery (each side) ─▶ topology ─▶ build and compare ─▶ plan ─▶ coverage
//! ```
//!
//! A *unit* is what is built and applied in one piece. An *environment* is one cluster: units that are planned together.

mod argo;
mod base;
mod build;
mod compare;
mod coverage;
mod declared;
mod discovery;
mod flux;
mod gate;
mod inputs;
mod memo;
mod not_planned;
mod options;
mod other_controllers;
mod placeholder;
mod plans;
mod post_build;
mod redaction;
mod reduced_scope;
mod render;
mod rendered;
mod run;
mod scalars;
mod scope_checks;
mod session;
mod side;
mod stages;
mod summary;
mod synced;
mod topology;
mod trial;
mod undeployable;
mod unit;
mod unused;

pub use argo::Application;
pub(crate) use base::Base;
pub(crate) use compare::{AffectedPart, Since};
pub use flux::{HelmRelease, Kustomization};
pub(crate) use options::{
    Allow, Environment, RunOptions, Table, parse_cluster_domain, parse_namespace, parse_time,
};
pub(crate) use plans::{Contents, Plans};
pub(crate) use run::{Comparison, Run, default_namespace, plan_given};
pub(crate) use summary::{IncompleteUnit, UnitSummary};
pub(crate) use synced::check_not_synced;
