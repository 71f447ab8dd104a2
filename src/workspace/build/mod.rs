//! Builds units with kustomize, Helm or a command. Each build runs in a temporary copy of its inputs, builds run in
//! parallel, and identical builds run only once.

mod builder;
mod command;
mod dependencies;
mod helm;
mod kustomize;
mod local;
mod outcome;
mod trace;
mod unstable;

pub(crate) use builder::{Builder, Progress};
pub(crate) use kustomize::NO_RESTRICTIONS;
pub(crate) use local::read_patch;
pub(crate) use outcome::{BuildFailure, Built, bodies};
pub(crate) use trace::rebuilt;
pub(crate) use unstable::comparable;
