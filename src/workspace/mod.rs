//! What a repository deploys where, and what of it is not planned.
//!
//! ```text
//! options ─▶ discovery (each side) ─▶ topology ─▶ build and compare ─▶ plan ─▶ coverage
//! ```
//!
//! A *unit* is what is built and applied in one piece. An *environment* is one cluster: units that are planned
//! together. A *side* is the repository at the *base* commit or at the *head*, which is the working tree. `run` takes a
//! command through these steps.

mod argo;
mod build;
mod compare;
mod coverage;
mod declared;
mod discovery;
mod flux;
mod inputs;
mod options;
mod placeholder;
mod render;
mod rendered;
mod run;
mod side;
mod stages;
mod summary;
mod topology;
mod unit;
mod unplanned;

pub use argo::Application;
pub(crate) use compare::{AffectedPart, Since};
pub use flux::{HelmRelease, Kustomization};
pub(crate) use options::{
    Allow, Environment, RunOptions, Table, parse_cluster_domain, parse_namespace, parse_time,
};
pub(crate) use run::{
    Base, Comparison, Contents, Plans, Run, check_not_synced, default_namespace, plan_given,
};
pub(crate) use summary::{IncompleteUnit, UnitSummary};
