//! The options of a run, from flags, `knplan.yaml` or a function's configuration.

mod allow;
mod cluster;
mod digests;
mod kustomize_args;
mod project;
mod run_options;
mod table;

pub(crate) use allow::Allow;
pub(crate) use cluster::Cluster;
pub(crate) use kustomize_args::{is_flag, needs_trust};
pub(crate) use project::{Environment, FILE_NAME, ListedCommand, Project, Versions};
pub(crate) use run_options::{
    Excluded, RunOptions, parse_cluster_domain, parse_namespace, parse_time,
};
pub(crate) use table::Table;
