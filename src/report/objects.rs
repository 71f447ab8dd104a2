//! Planned objects as manifests.

use std::io::{self, Write};

pub(crate) use crate::diff::as_manifest as manifest;
use crate::value::Value;
use crate::yaml;

/// Writes a YAML stream. One object at a time is fastest: each is still in the CPU cache when it is printed and freed.
pub fn write_yaml(objects: impl Iterator<Item = Value>, out: &mut impl Write) -> io::Result<()> {
    let mut text = String::new();
    for (position, object) in objects.enumerate() {
        text.clear();
        if position > 0 {
            text.push_str("---\n");
        }
        yaml::write(&object, &mut text);
        out.write_all(text.as_bytes())?;
    }
    Ok(())
}
