//! Knative's settings: how they are found and read, what they do, and where they do nothing.

#[path = "../common/mod.rs"]
mod common;
mod kit;

mod changes;
mod collection;
mod idle;
mod operator;
mod refusals;
mod wildcards;
