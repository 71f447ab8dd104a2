//! Is it ready, and is it still rolling out: conditions worked out from the objects underneath.

mod dump;
mod function;
mod managed_resource;
pub mod revision;
mod serving;
mod survey;
mod verdict;
mod version_sum;
pub mod workload;

pub use dump::{Dump, Id, Resource};
pub use managed_resource::DEFAULT_CLASS;
pub use survey::Survey;
pub use verdict::{Progress, State, Verdict};

/// The rows of a table under `fixtures/tables`.
#[cfg(test)]
fn table(name: &str) -> Vec<crate::value::Value> {
    let path = format!(
        "{}/fixtures/tables/{name}.jsonl",
        env!("CARGO_MANIFEST_DIR")
    );
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect()
}
