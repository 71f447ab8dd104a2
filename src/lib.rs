//! knplan predicts offline what Knative Serving makes of a set of manifests.
//!
//! The command line is the product. This library exists for the binary, the tests and the fuzz targets, and promises
//! nothing. Each module uses only those listed above it; `docs/architecture.md` says what they do.
#![doc(hidden)]
#![warn(unreachable_pub)]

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

mod admission;

mod readiness;

mod controllers;

mod lint;

pub mod explain;

pub mod plan;

pub mod diff;

mod status;

pub mod report;

pub mod input;

mod workspace;
pub use workspace::{Application, HelmRelease, Kustomization};

pub mod cli;
