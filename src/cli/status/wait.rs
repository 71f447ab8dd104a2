//! `status --wait`: evaluates files and streams repeatedly, until there is an answer or the time is up.

use std::io::{self, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::objects;
use super::schedule::{FIRST_PAUSE, LONGEST_PAUSE, poll};
use super::stream::{Stream, is_stream};
use crate::cli::output::{CLEAR_LINE, can_show_progress};
use crate::diagnostic::{Code, Diagnostic, escape_invisible};
use crate::kube::duration;
use crate::report::status;
use crate::status::{ClusterStatus, Dump, State, StatusOptions};

/// A watch first lists the existing objects one at a time, and does not say when it has finished. A pause of this
/// length is taken as the end.
const QUIET_PERIOD: Duration = Duration::from_millis(250);
/// Stop waiting for that pause after this long: the stream is either busy or has nothing to list.
const LONGEST_LISTING: Duration = Duration::from_secs(5);

const WATCH_MUST_BE_JSON: &str = "a watch must be JSON, as from `kubectl get --watch -o json`";

/// The last status, and a note on how the wait ended, such as that the time ran out.
type Evaluation = (ClusterStatus, Option<Diagnostic>);

pub(super) fn until_decided(
    paths: &[PathBuf],
    options: StatusOptions,
    timeout: Option<Duration>,
) -> Result<Evaluation, Vec<Diagnostic>> {
    let (streams, files): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| is_stream(path));
    let start = Instant::now();
    // Checking a stream costs nothing unless it has new objects.
    let longest_pause = if files.is_empty() {
        FIRST_PAUSE
    } else {
        LONGEST_PAUSE
    };
    let mut wait = Wait {
        files,
        streams: streams.into_iter().map(Stream::follow).collect(),
        options,
        start,
        timeout,
        longest_deadline: Duration::ZERO,
        cluster_status: ClusterStatus::of(&Dump::default(), options),
        evaluated: None,
        errors: Vec::new(),
        progress: ProgressLine::new(),
    };
    let ending = poll(&start, longest_pause, || wait.look());
    wait.progress.clear();
    wait.conclude(ending)
}

/// What shows that a file has been written.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        Some(Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }
}

enum Ending {
    Decided,
    StreamsEnded,
    Error(Vec<Diagnostic>),
}

struct Wait<'a> {
    files: Vec<PathBuf>,
    streams: Vec<Stream>,
    options: StatusOptions<'a>,
    start: Instant,
    timeout: Option<Duration>,
    /// The longest deadline that any object has had so far.
    longest_deadline: Duration,
    /// The result of the latest poll at which everything could be read, and when that poll began.
    cluster_status: ClusterStatus,
    evaluated: Option<Instant>,
    /// Why the latest poll gave no result.
    errors: Vec<Diagnostic>,
    progress: ProgressLine,
}

impl Wait<'_> {
    fn look(&mut self) -> ControlFlow<Ending, Duration> {
        let now = Instant::now();
        let mut have_ended = true;
        let mut are_listed = true;
        let mut has_updates = false;
        for stream in &self.streams {
            let state = stream.state();
            if let Some(Err(errors)) = &state.end {
                return Break(Ending::Error(errors.clone()));
            }
            have_ended &= state.end.is_some();
            are_listed &= state.end.is_some()
                || state
                    .last_received
                    .is_some_and(|last_received| last_received.elapsed() >= QUIET_PERIOD);
            has_updates |= state.last_received >= self.evaluated;
        }
        let is_last = now - self.start >= self.timeout();
        let is_whole = are_listed || is_last || now - self.start >= LONGEST_LISTING;
        if is_whole && (has_updates || !self.files.is_empty()) {
            let earlier = self.cluster_status.state();
            let stamps = self.stamps();
            self.refresh(now)?;
            let state = self.cluster_status.state();
            if self.errors.is_empty()
                && state != State::Pending
                && (state == earlier || is_last || self.files_are_unchanged(&stamps))
            {
                return Break(Ending::Decided);
            }
        }
        if have_ended && self.files.is_empty() {
            return Break(Ending::StreamsEnded);
        }
        self.show_progress();
        Continue(self.timeout())
    }

    fn refresh(&mut self, now: Instant) -> ControlFlow<Ending> {
        let is_partial = self.streams.iter().any(|stream| stream.state().is_unread());
        match self.read() {
            Ok(dump) => {
                self.cluster_status = ClusterStatus::of(&dump, self.options);
                self.cluster_status.is_partial = is_partial;
                self.evaluated = Some(now);
                self.errors.clear();
            }
            // This is what a file looks like while it is being written.
            Err(errors) if errors.iter().all(|error| error.code == Code::Syntax) => {
                self.errors = errors
            }
            Err(errors) => return Break(Ending::Error(errors)),
        }
        self.longest_deadline = self.timeout();
        Continue(())
    }

    fn read(&self) -> Result<Dump, Vec<Diagnostic>> {
        let mut found = objects::read_files(&self.files)?;
        for stream in &self.streams {
            found.extend(stream.state().watched.objects());
        }
        Dump::new(found)
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        self.files.iter().map(|file| Stamp::of(file)).collect()
    }

    /// A partly written file may be valid YAML, so the wait must not end while a file is still changing.
    fn files_are_unchanged(&self, before: &[Option<Stamp>]) -> bool {
        if !self.files.is_empty() {
            std::thread::sleep(FIRST_PAUSE);
        }
        self.stamps() == before
    }

    fn timeout(&self) -> Duration {
        let asked_for =
            || Duration::from_secs(self.cluster_status.deadline_seconds().unsigned_abs());
        self.timeout
            .unwrap_or_else(|| self.longest_deadline.max(asked_for()))
    }

    fn show_progress(&mut self) {
        if self.progress.is_due() {
            let state = match self.errors.first() {
                Some(error) => format!("Trying again: {}", error.message),
                None if self.evaluated.is_none() => "Reading".into(),
                None => status::progress(&self.cluster_status),
            };
            let elapsed = Duration::from_secs(self.start.elapsed().as_secs());
            self.progress.show(&format!(
                "[{} of {}] {state}",
                as_go_duration(elapsed),
                as_go_duration(self.timeout())
            ));
        }
    }

    /// `ending` is None if the time ran out.
    fn conclude(self, ending: Option<Ending>) -> Result<Evaluation, Vec<Diagnostic>> {
        let note = match ending {
            Some(Ending::Error(errors)) => return Err(errors),
            None if self.evaluated.is_none() && !self.errors.is_empty() => return Err(self.errors),
            None => Some(self.time_is_up()),
            Some(Ending::Decided) => self.silent_stream().map(|stream| {
                let message = format!("{} has not sent a complete object", stream.name);
                Diagnostic::note(Code::IncompleteDump, message).help(WATCH_MUST_BE_JSON)
            }),
            Some(Ending::StreamsEnded) => Some(
                Diagnostic::note(Code::NotReady, "the input ended before all had landed")
                    .help("to follow the cluster, use `kubectl get --watch -o json`"),
            ),
        };
        Ok((self.cluster_status, note))
    }

    fn time_is_up(&self) -> Diagnostic {
        let mut message = format!("the time is up after {}", as_go_duration(self.timeout()));
        let help = if let Some(error) = self.errors.first() {
            message += &format!(
                ", and this report is from an earlier read: {}",
                error.message
            );
            "write each dump to another file, and then move that into place"
        } else if self.silent_stream().is_some() {
            message += ", and a stream has not sent a complete object";
            WATCH_MUST_BE_JSON
        } else {
            "allow more with --timeout, and check that something keeps the dump up to date"
        };
        Diagnostic::note(Code::NotReady, message).help(help)
    }

    fn silent_stream(&self) -> Option<&Stream> {
        let mut streams = self.streams.iter();
        streams.find(|stream| stream.state().last_received.is_none())
    }
}

fn as_go_duration(length: Duration) -> duration::Duration {
    duration::Duration {
        nanos: length.as_nanos().try_into().unwrap_or(i64::MAX),
    }
}

/// One line on stderr that is written over in place, if stderr is a terminal.
struct ProgressLine {
    is_terminal: bool,
    shown: Option<Instant>,
}

impl ProgressLine {
    fn new() -> Self {
        Self {
            is_terminal: can_show_progress(),
            shown: None,
        }
    }

    fn is_due(&self) -> bool {
        self.is_terminal
            && self
                .shown
                .is_none_or(|shown| shown.elapsed() >= QUIET_PERIOD)
    }

    fn show(&mut self, text: &str) {
        // Wrapping is off meanwhile, since only the last row of a wrapped line could be erased.
        let line = format!("{CLEAR_LINE}\x1b[?7l{}\x1b[?7h", escape_invisible(text));
        let _ = io::stderr().write_all(line.as_bytes());
        self.shown = Some(Instant::now());
    }

    fn clear(&self) {
        if self.shown.is_some() {
            let _ = io::stderr().write_all(CLEAR_LINE.as_bytes());
        }
    }
}
