//! Talking to the runner: its variables, its files and its log.

use std::io::{self, Write};

use sha2::{Digest, Sha256};

use crate::hex::hex;
use crate::report::diagnostics::without_log_markers;

/// An empty variable counts as unset, since the runner passes an omitted input as the empty string.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// Appends to the file that a variable names, if it is set.
pub(super) fn append(name: &str, text: &str) -> io::Result<()> {
    let Some(file) = variable(name) else {
        return Ok(());
    };
    std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(file)?
        .write_all(text.as_bytes())
}

/// Wraps log lines in `stop-commands`, so that the runner does not run any workflow command in them.
pub(super) fn verbatim(lines: &str) -> String {
    let lines = without_log_markers(lines.trim_end());
    // The text must not contain the end token, and no text can contain its own hash.
    let token = hex(&Sha256::digest(&lines));
    format!("::stop-commands::{token}\n{lines}\n::{token}::\n")
}
