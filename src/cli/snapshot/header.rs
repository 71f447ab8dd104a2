//! The first lines of a snapshot's file.
//!
//! The format is stable, and `docs/snapshots.md` describes it. A file is knplan's if its first line says so and gives
//! the file's own path in the folder. There is no index file, since that would cause merge conflicts.

use crate::input::SNAPSHOT_MARK;

pub(super) const FORMAT: u32 = 1;

pub(super) fn header(path: &str) -> String {
    format!(
        "{SNAPSHOT_MARK}{FORMAT}: {path}\n# A preview of what Knative will make. Do not edit it, and do not apply it.\n"
    )
}

/// The format and the path that a file's first line gives.
pub(super) fn read_header(text: &str) -> Option<(u32, &str)> {
    let (format, path) = text
        .lines()
        .next()?
        .strip_prefix(SNAPSHOT_MARK)?
        .split_once(": ")?;
    Some((format.parse().ok()?, path))
}
