//! Planned objects as manifests.

use std::io::{self, Write};

pub(crate) use crate::diff::as_manifest as manifest;
use crate::value::Value;
use crate::{parallel, yaml};

/// How many documents are held as text at a time.
const BATCH: usize = 4096;
const USUAL_SIZE: usize = 2048;

/// Writes a stream of documents.
pub fn write_yaml(
    mut objects: impl Iterator<Item = Value>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut separator = "";
    loop {
        let batch: Vec<Value> = objects.by_ref().take(BATCH).collect();
        if batch.is_empty() {
            return Ok(());
        }
        for text in parallel::map(&batch, as_yaml) {
            write!(out, "{separator}{text}")?;
            separator = "---\n";
        }
    }
}

fn as_yaml(object: &Value) -> String {
    let mut text = String::with_capacity(USUAL_SIZE);
    yaml::write(object, &mut text);
    text
}
