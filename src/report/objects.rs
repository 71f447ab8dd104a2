//! Planned objects as manifests.

use std::io::{self, Write};

use crate::kube::Object;
use crate::value::Value;
use crate::yaml;

/// A child without what only its cluster knows: its status, its identity, its history.
pub fn manifest(child: &Object) -> Value {
    let mut body = child.body.clone();
    body.remove("status");
    let metadata = body.entry("metadata");
    ["uid", "generation", "resourceVersion", "creationTimestamp", "managedFields"]
        .into_iter()
        .for_each(|field| drop(metadata.remove(field)));
    body
}

/// A stream of documents.
pub fn write_yaml(objects: impl Iterator<Item = Value>, out: &mut impl Write) -> io::Result<()> {
    let mut text = String::new();
    for (position, object) in objects.enumerate() {
        text.clear();
        text.push_str(if position == 0 { "" } else { "---\n" });
        yaml::write(&object, &mut text);
        out.write_all(text.as_bytes())?;
    }
    Ok(())
}
