//! What Kubernetes and kubectl do, with no knowledge of Knative beyond the names of its kinds.

pub mod apply;
pub mod defaults;
mod delivery;
pub mod duration;
pub mod go;
pub mod image;
mod kind;
pub mod managed_fields;
mod manifest;
pub mod names;
mod object;
pub mod quantity;
pub mod schema;
pub mod validation;

pub use delivery::{Delivery, Tool};
pub use kind::Kind;
pub use manifest::Manifest;
pub use object::{Key, Object};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
