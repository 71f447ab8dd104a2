//! Go's `text/template`, on top of the gotmpl crate, with limits on time and output.
//!
//! Knative's settings are [`PlainTemplate`]s, and the strings of an ApplicationSet are [`SprigTemplate`]s.

pub(crate) mod budget;
pub(crate) mod data;
mod engine;
mod failure;
mod functions;
mod plain;
mod rewrite;
mod sprig;
#[cfg(test)]
mod tests;

pub(crate) use failure::Failure;
pub(crate) use functions::sanitize_name;
pub(crate) use plain::{PlainTemplate, check_syntax};
pub(crate) use sprig::SprigTemplate;
