//! YAML and JSON as kubectl reads them, and YAML that kubectl reads back unchanged.

mod documents;
mod escapes;
mod events;
mod list;
mod origin;
mod parse;
mod scalar;
mod simple;
mod spans;
mod write;

pub(crate) use documents::Document;
pub use documents::read;
pub(crate) use origin::{Origin, PATCH_KEYS, Patch, Provenance};
pub use parse::read_value;
pub(crate) use write::to_string;
pub use write::write;
pub(crate) use write::{flow_text, scalar_text};
