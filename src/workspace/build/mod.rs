//! Building units: each in a copy of its inputs, side by side, and once however many sides or environments have it.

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
pub(super) use outcome::{BuildFailure, Built};
pub(super) use trace::rebuilt;
pub(super) use unstable::comparable;
