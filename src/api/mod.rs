//! Knative's API: its names, its schemas, and typed views of the parts that carry logic.

pub mod conditions;
pub mod keys;
pub mod names;
pub mod revision;
pub mod rollout;
pub mod schema;
