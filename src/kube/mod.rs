//! What Kubernetes and kubectl do, with no knowledge of Knative beyond the names of its kinds.

pub mod apply;
pub mod decoder;
pub mod defaults;
mod delivery;
pub mod duration;
mod ignored_differences;
pub mod image;
mod kind;
pub(crate) mod label_selector;
pub mod managed_fields;
mod manifest;
pub(crate) mod marks;
pub mod names;
mod object;
pub mod quantity;
pub(crate) mod recovery;
pub mod schema;
pub(crate) mod tracking;
mod unknown_fields;
pub mod validation;

pub use delivery::{Delivery, Deployer, Fate, Strategy};
pub use ignored_differences::IgnoredDifferences;
pub(crate) use ignored_differences::IgnoredFields;
pub use kind::Kind;
pub use manifest::Manifest;
pub use object::{Key, LAST_APPLIED, Object};
