//! Getting manifests from the outside world: files, folders, stdin and git.

mod digests;
mod files;
mod git;
mod objects;

pub use digests::read_digests;
pub use files::{Tree, read_paths, read_source};
pub use git::Checkout;
pub use objects::{Input, Strictness};
