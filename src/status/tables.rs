//! The inputs and results of upstream's functions, for the unit tests.

use crate::value::Value;

/// The rows of a table under `fixtures/tables`.
pub(super) fn rows(name: &str) -> Vec<Value> {
    let root = env!("CARGO_MANIFEST_DIR");
    let text = std::fs::read_to_string(format!("{root}/fixtures/tables/{name}.jsonl")).unwrap();
    let rows = text.lines().map(|row| serde_json::from_str(row).unwrap());
    rows.collect()
}
