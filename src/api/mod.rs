//! Knative's API: its kinds as structs over k8s-openapi's, its names and its schemas.
//!
//! The cluster holds untyped objects. [`Resource::decode`] and [`Resource::encode`] are the bridge to the structs that
//! builders and readiness rules work on.

pub(crate) mod autoscaling;
pub(crate) mod caching;
pub(crate) mod codec;
pub(crate) mod conditions;
pub mod keys;
pub(crate) mod kubernetes;
mod metadata;
pub mod names;
pub(crate) mod networking;
mod resource;
pub(crate) mod revision;
pub mod rollout;
pub(crate) mod schema;
pub(crate) mod serving;
mod status;

pub(crate) use metadata::{Metadata, Owner};
pub(crate) use resource::{Planned, Resource, Spec};
pub(crate) use status::{NoFields, Status};
