//! What these tests are written with: a repository, manifests, and knplan's answers as data.

mod answers;
mod manifests;
mod random;
mod repo;

pub use serde_json::json;

pub use crate::tools::{assert_has, assert_lacks, require};
pub use manifests::*;
pub use random::{Random, for_each_seed};
pub use repo::Repo;

pub const DIFF: &str = "knplan diff --base HEAD";
pub const CHECK: &str = "knplan check --base HEAD";
pub const DIFF_FORMATS: [&str; 4] = ["text", "markdown", "json", "unified"];
pub const NONE: [&str; 0] = [];
