//! Reading files and git, and running kustomize and Helm. What to read is decided in `workspace`.

mod blobs;
mod checkout;
mod copy;
mod files;
mod git;
pub(crate) mod helm;
pub(crate) mod helm_guard;
mod hints;
pub(crate) mod kustomize;
mod listing;
mod objects;
pub(crate) mod path;
pub(crate) mod program;
mod reference;
mod revision;
mod scratch;
#[cfg(all(test, unix))]
mod tests;
mod tree;
mod trust;
mod typed_paths;

pub(crate) use checkout::{Checkout, Node};
pub(crate) use copy::TempCopy;
pub(crate) use files::read_source;
pub(crate) use git::{Git, USUAL_BRANCHES};
pub(crate) use hints::{
    ContentHints, is_knative_address, is_mode_without_knative, namespaces_in, service_creator,
};
pub use objects::{Input, Strictness};
pub(crate) use objects::{has_template_action, is_for_serving, is_serving_object};
pub(crate) use reference::read_reference;
pub(crate) use tree::{Resolved, Tree, Version};
pub(crate) use trust::{TRUST_REMEDY, Trust};

/// How every file of a snapshot starts. Such a file is never input.
pub(crate) const SNAPSHOT_MARK: &str = "# knplan snapshot v";
