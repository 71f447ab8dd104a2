//! knplan predicts offline what Knative Serving makes of a set of manifests.
//!
//! The command line is the product. This library exists for the binary, the tests and the fuzz targets, and promises
//! nothing. Each module uses only those listed above it; `docs/architecture.md` says what they do.
#![doc(hidden)]

mod parallel;

mod byte_set;

mod hex;

pub mod value;

pub mod source;

pub mod diagnostic;

pub mod yaml;

mod go;

pub mod kube;

pub mod redact;

pub mod api;

pub mod settings;

pub mod cluster;

pub mod admission;

pub mod readiness;

pub mod controllers;

pub mod lint;

pub mod explain;

pub mod plan;

pub mod diff;

pub mod status;

pub mod report;

pub mod input;

mod workspace;
pub use workspace::{Application, HelmRelease, Kustomization};

pub mod cli;
