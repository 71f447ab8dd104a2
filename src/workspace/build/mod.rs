//! Builds units with kustomize, Helm or a command. Each build runs in a temporary copy of its inputs, builds run in
//! parallel, and identical builds run only once.

mod builder;
mod command;
mod helm;
mod kustomize;
mod local;
mod outcome;
mod trace;
mod unstable;

pub(super) use builder::{Builder, Progress};
pub(super) use kustomize::NO_RESTRICTIONS;
pub(super) use local::read_patch;
pub(super) use outcome::{BuildFailure, Built};
pub(super) use trace::rebuilt;
pub(super) use unstable::comparable;
