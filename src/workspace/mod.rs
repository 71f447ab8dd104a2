//! What a repository deploys where, and what of it is not planned.

pub mod argo;
pub mod flux;
