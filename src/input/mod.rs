//! Getting manifests from the outside world: files, folders, stdin, git, kustomize, Helm and `knplan.yaml`.

mod checkout;
mod choices;
mod clusters;
mod digests;
mod files;
mod git;
mod helm;
mod kustomization;
mod kustomize;
mod objects;
pub mod program;
mod project;
mod reader;
mod search;
mod table;

pub use checkout::Checkout;
pub use choices::{Choices, parse_cluster_domain, parse_namespace, parse_time};
pub use clusters::{Base, Gathered, Scope, Target, gather};
pub use files::{Tree, read_reference, read_source};
pub use git::{fork_point, tracked_files, working_prefix};
pub use kustomize::is_inside_a_build;
pub use objects::{Input, Strictness, is_for_serving, is_source};
pub use project::{Environment, Project};
pub use reader::SNAPSHOT_MARK;
pub use table::Table;
