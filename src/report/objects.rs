//! Planned objects as manifests.

use std::io::{self, Write};

use crate::kube::Object;
use crate::value::Value;
use crate::{parallel, yaml};

/// How many documents are held as text at a time.
const BATCH: usize = 4096;
const USUAL_SIZE: usize = 2048;

/// A child without what only its cluster knows: its status, its identity, its history.
pub fn manifest(child: &Object) -> Value {
    let mut body = child.body.clone();
    body.remove("status");
    let metadata = body.entry("metadata");
    [
        "uid",
        "generation",
        "resourceVersion",
        "creationTimestamp",
        "managedFields",
    ]
    .into_iter()
    .for_each(|field| drop(metadata.remove(field)));
    body
}

/// A stream of documents.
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
        let as_text = |object: &Value| {
            let mut text = String::with_capacity(USUAL_SIZE);
            yaml::write(object, &mut text);
            text
        };
        for text in parallel::map(&batch, as_text) {
            write!(out, "{}{text}", std::mem::replace(&mut separator, "---\n"))?;
        }
    }
}
