//! What Kubernetes and kubectl do, with no knowledge of Knative beyond the names of its kinds.

pub(crate) mod apply;
pub(crate) mod decoder;
pub(crate) mod defaults;
pub mod duration;
mod ignored_differences;
pub mod image;
mod kind;
pub(crate) mod label_selector;
mod managed_by;
pub(crate) mod managed_fields;
mod manifest;
pub(crate) mod marks;
pub mod names;
mod object;
pub mod quantity;
pub(crate) mod recovery;
pub(crate) mod schema;
pub(crate) mod tracking;
mod unknown_fields;
pub(crate) mod validation;

pub(crate) use ignored_differences::IgnoredDifferences;
pub(crate) use ignored_differences::IgnoredFields;
pub use kind::Kind;
pub use managed_by::{Deployer, DeployerChange, ManagedBy, Strategy};
pub use manifest::Manifest;
pub(crate) use object::LAST_APPLIED;
pub use object::{Key, Object};
