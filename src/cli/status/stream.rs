//! Following stdin or another pipe. A thread reads it, so that a silent stream cannot hold up the deadline.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::Deserialize;

use super::objects::{Watched, empty, read_text};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Source;
use crate::value::Value;

/// The same as for a file.
const LARGEST_DOCUMENT: u64 = 1 << 30;

/// Whether a path can be read only once.
pub(super) fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

#[derive(Default)]
pub(super) struct StreamState {
    pub watched: Watched,
    /// When the latest whole document came.
    pub last_received: Option<Instant>,
    /// Whether any bytes have come.
    has_begun: bool,
    pub end: Option<Result<(), Vec<Diagnostic>>>,
}

impl StreamState {
    /// Whether the stream has sent bytes but no whole document yet. That document may turn out to show a failure.
    pub(crate) fn is_unread(&self) -> bool {
        self.has_begun && self.last_received.is_none()
    }
}

#[derive(Clone)]
pub(super) struct Stream {
    pub name: String,
    state: Arc<Mutex<StreamState>>,
}

impl Stream {
    pub(crate) fn follow(path: PathBuf) -> Self {
        let name = if path == Path::new("-") {
            "<stdin>".into()
        } else {
            path.display().to_string()
        };
        let stream = Self {
            name,
            state: Arc::default(),
        };
        let reader = stream.clone();
        std::thread::spawn(move || {
            let end = reader.read(&path);
            reader.state().end = Some(end);
        });
        stream
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, StreamState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, path: &Path) -> Result<(), Vec<Diagnostic>> {
        let unreadable = |error: io::Error| vec![self.unreadable(&error)];
        let opened: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin().lock())
        } else {
            Box::new(File::open(path).map_err(unreadable)?)
        };
        let mut input = BufReader::with_capacity(1 << 16, opened);
        let first = input.fill_buf().map_err(unreadable)?.first().copied();
        self.state().has_begun = true;
        if first.is_some_and(|byte| byte != b'{' && !byte.is_ascii_whitespace()) {
            return self.read_to_end(input);
        }
        let mut is_first = true;
        while let Some(byte) = next_visible(&mut input).map_err(unreadable)? {
            if is_first && byte != b'{' {
                return self.read_to_end(input);
            }
            is_first = false;
            let mut json =
                serde_json::Deserializer::from_reader((&mut input).take(LARGEST_DOCUMENT));
            let document =
                Value::deserialize(&mut json).map_err(|error| vec![self.invalid(&error)])?;
            let mut state = self.state();
            state.watched.take(&document, &self.name)?;
            state.last_received = Some(Instant::now());
        }
        if is_first {
            Err(vec![empty(&self.name)])
        } else {
            Ok(())
        }
    }

    /// Nothing marks the end of a YAML document but the start of the next, so YAML cannot be followed.
    fn read_to_end(&self, input: impl Read) -> Result<(), Vec<Diagnostic>> {
        let mut bytes = Vec::new();
        input
            .take(LARGEST_DOCUMENT + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| vec![self.unreadable(&error)])?;
        if bytes.len() as u64 > LARGEST_DOCUMENT {
            let message = format!("{} is larger than 1 GiB", self.name);
            return Err(vec![
                Diagnostic::error(Code::Limit, message).help("split it by namespace"),
            ]);
        }
        let not_text =
            |place| vec![Diagnostic::error(Code::Syntax, "this is not UTF-8 text").at(place)];
        let objects = read_text(&Source::decode(&self.name, bytes).map_err(not_text)?)?;
        let mut state = self.state();
        state.watched.apply_list(&objects);
        state.last_received = Some(Instant::now());
        Ok(())
    }

    fn unreadable(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::error(
            Code::Unreadable,
            format!("cannot read {}: {error}", self.name),
        )
        .help("check that it is a pipe that you may read")
    }

    fn invalid(&self, error: &serde_json::Error) -> Diagnostic {
        // Drop the line number: it is relative to one document of the stream, which the user cannot see.
        let what = error.to_string();
        let message = format!(
            "invalid JSON in {}: {}",
            self.name,
            what.split(" at line ").next().unwrap_or_default()
        );
        Diagnostic::error(Code::Syntax, message).help(if error.is_eof() {
            "the stream was cut short; check what kubectl said, and start it again"
        } else {
            "two commands that write to one pipe garble each other; give each its own, as in <(kubectl get …)"
        })
    }
}

/// Skips white space. None at the end of the stream.
fn next_visible(input: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        match input.fill_buf()?.first().copied() {
            Some(byte) if byte.is_ascii_whitespace() => input.consume(1),
            other => return Ok(other),
        }
    }
}
