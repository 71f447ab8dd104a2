//! Results as text for people, Markdown for pull requests, and JSON for programs. Nothing here prints.

mod alerts;
pub(crate) mod comparison;
mod consequences;
mod cost;
mod detail;
pub(crate) mod diagnostics;
mod effect;
mod escape;
pub(crate) mod explanation;
pub(crate) mod gate;
pub(crate) mod gitlab;
mod headline;
mod impact;
pub(crate) mod json;
mod layout;
pub(crate) mod markdown;
pub mod objects;
mod placeholders;
pub mod rollout;
pub(crate) mod sarif;
mod settings;
pub(crate) mod status;
pub(crate) mod style;
pub(crate) mod summary;
mod table;
pub mod text;
pub(crate) mod unified;
mod urls;
mod values;
mod words;

pub use detail::Detail;
pub(crate) use layout::marked;
pub(crate) use words::count;

#[cfg(test)]
mod tests;
