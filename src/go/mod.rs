//! Ports of Go's standard library, and of the Go libraries that Knative, Argo CD and Flux are built on.
//!
//! Each keeps the quirks of its original, because users' manifests depend on them.

pub(crate) mod glob;
pub(crate) mod json;
pub(crate) mod os;
pub(crate) mod path;
pub(crate) mod semver;
pub(crate) mod strconv;
pub(crate) mod template;
pub(crate) mod unicode;
