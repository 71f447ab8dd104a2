//! YAML and JSON as kubectl reads them, and YAML that kubectl reads back unchanged.

mod documents;
mod escapes;
mod events;
mod list;
mod origin;
mod overrides;
mod parse;
mod patch;
mod provenance;
mod scalar;
mod simple;
mod spans;
mod template;
mod write;

pub(crate) use documents::Document;
pub use documents::{read, read_value};
pub(crate) use origin::Origin;
pub(crate) use patch::{PATCH_KEYS, Patch};
pub(crate) use provenance::Provenance;
pub(crate) use write::to_string;
pub use write::write;
pub(crate) use write::{flow_text, scalar_text};
