//! Knative's controllers, run over the in-memory cluster.
//!
//! Each has two halves, as upstream: pure builders of the children that it wants, and a `reconcile` that updates the
//! existing ones to match. `engine` runs them.

mod autoscaler;
mod batch;
mod certificate;
mod configuration;
mod context;
mod domain_mapping;
mod engine;
pub(crate) mod gc;
mod ingress;
mod labeler;
mod namespaces;
mod reuse;
mod revision;
mod route;
mod save;
mod schedule;
mod serverless_service;
mod service;
mod simulation;
mod store;
pub(crate) mod wildcard;
mod world;

pub(crate) use context::ReconcileDiagnostic;
pub(crate) use engine::{Engine, Settled};
pub(crate) use namespaces::{Effect, Finding, Namespaces};
pub(crate) use revision::{HASHES_DEPLOYMENTS, KEEPS_LIVENESS_PORT, POD_CHANGES};
pub(crate) use world::LoadBalancer;
pub(crate) use world::World;
