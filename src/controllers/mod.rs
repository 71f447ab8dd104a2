//! Knative's controllers, run over the in-memory cluster.
//!
//! Each has two halves, as upstream: pure builders of the children that it wants, a file for each kind, and a
//! `reconcile` that brings the existing ones in line. `engine` decides what runs when.

mod autoscaler;
mod certificate;
mod configuration;
mod context;
mod domain_mapping;
mod engine;
mod environment;
mod ingress;
mod labeler;
mod revision;
mod route;
mod serverless_service;
mod service;

pub use context::{Trouble, World};
pub use engine::{Engine, Settled};
pub use environment::LoadBalancer;
pub use route::rollout_seconds;
