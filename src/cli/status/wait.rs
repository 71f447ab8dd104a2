//! `status --wait`: surveys files and streams over and over, until there is an answer or the time is up.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::objects;
use super::schedule::{FIRST_PAUSE, LONGEST_PAUSE, poll};
use super::stream::{Stream, is_stream};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::duration;
use crate::report::status;
use crate::report::style::inert;
use crate::status::{Criteria, Dump, State, Survey};

/// A watch starts with what exists, one object at a time, and does not say when that is over. A lull is the sign.
const LULL: Duration = Duration::from_millis(250);
/// A stream that has had no lull for this long is a busy one, and one that has said nothing has nothing to list.
const LONGEST_LISTING: Duration = Duration::from_secs(5);

const WATCH_MUST_BE_JSON: &str = "a watch must be JSON, as from `kubectl get --watch -o json`";

pub(super) struct Surveyed {
    pub survey: Survey,
    /// On how it was made, such as that the time ran out.
    pub notes: Vec<Diagnostic>,
}

pub(super) fn until_decided(
    paths: &[PathBuf],
    criteria: Criteria,
    timeout: Option<Duration>,
) -> Result<Surveyed, Vec<Diagnostic>> {
    let (streams, files): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| is_stream(path));
    let start = Instant::now();
    // To look at a stream costs nothing until it has news.
    let longest_pause = if files.is_empty() {
        FIRST_PAUSE
    } else {
        LONGEST_PAUSE
    };
    let mut wait = Wait {
        files,
        streams: streams.into_iter().map(Stream::follow).collect(),
        criteria,
        start,
        timeout,
        patience: Duration::ZERO,
        survey: Survey::of(&Dump::default(), criteria),
        surveyed: None,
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
    criteria: Criteria<'a>,
    start: Instant,
    timeout: Option<Duration>,
    /// The longest that any survey has asked for.
    patience: Duration,
    /// From the latest look at which all could be read, and when that began.
    survey: Survey,
    surveyed: Option<Instant>,
    /// Why the latest look gave no survey.
    errors: Vec<Diagnostic>,
    progress: ProgressLine,
}

impl Wait<'_> {
    fn look(&mut self) -> ControlFlow<Ending, Duration> {
        let now = Instant::now();
        let mut have_ended = true;
        let mut are_listed = true;
        let mut have_news = false;
        for stream in &self.streams {
            let news = stream.news();
            if let Some(Err(errors)) = &news.end {
                return Break(Ending::Error(errors.clone()));
            }
            have_ended &= news.end.is_some();
            are_listed &=
                news.end.is_some() || news.heard.is_some_and(|heard| heard.elapsed() >= LULL);
            have_news |= news.heard >= self.surveyed;
        }
        let is_last = now - self.start >= self.timeout();
        let is_whole = are_listed || is_last || now - self.start >= LONGEST_LISTING;
        if is_whole && (have_news || !self.files.is_empty()) {
            let earlier = self.survey.state();
            let stamps = self.stamps();
            self.refresh(now)?;
            let state = self.survey.state();
            if self.errors.is_empty()
                && state != State::Pending
                && (state == earlier || is_last || self.files_are_at_rest(&stamps))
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
        let is_partial = self.streams.iter().any(|stream| stream.news().is_unread());
        match self.read() {
            Ok(dump) => {
                self.survey = Survey::of(&dump, self.criteria);
                self.survey.is_partial = is_partial;
                self.surveyed = Some(now);
                self.errors.clear();
            }
            // This is what a file looks like while it is being written.
            Err(errors) if errors.iter().all(|error| error.code == Code::Syntax) => {
                self.errors = errors
            }
            Err(errors) => return Break(Ending::Error(errors)),
        }
        self.patience = self.timeout();
        Continue(())
    }

    fn read(&self) -> Result<Dump, Vec<Diagnostic>> {
        let mut found = objects::read_files(&self.files)?;
        for stream in &self.streams {
            found.extend(stream.news().watched.objects());
        }
        Dump::new(found)
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        self.files.iter().map(|file| Stamp::of(file)).collect()
    }

    /// The first part of a file of several documents may be sound YAML, so one that still grows must not decide.
    fn files_are_at_rest(&self, before: &[Option<Stamp>]) -> bool {
        if !self.files.is_empty() {
            std::thread::sleep(FIRST_PAUSE);
        }
        self.stamps() == before
    }

    fn timeout(&self) -> Duration {
        let asked_for = || Duration::from_secs(self.survey.patience().unsigned_abs());
        self.timeout
            .unwrap_or_else(|| self.patience.max(asked_for()))
    }

    fn show_progress(&mut self) {
        if self.progress.is_due() {
            let state = match self.errors.first() {
                Some(error) => format!("Trying again: {}", error.message),
                None if self.surveyed.is_none() => "Reading".into(),
                None => status::progress(&self.survey),
            };
            let elapsed = Duration::from_secs(self.start.elapsed().as_secs());
            self.progress.show(&format!(
                "[{} of {}] {state}",
                in_words(elapsed),
                in_words(self.timeout())
            ));
        }
    }

    /// `ending` is None if the time ran out.
    fn conclude(self, ending: Option<Ending>) -> Result<Surveyed, Vec<Diagnostic>> {
        let note = match ending {
            Some(Ending::Error(errors)) => return Err(errors),
            None if self.surveyed.is_none() && !self.errors.is_empty() => return Err(self.errors),
            None => Some(self.time_is_up()),
            Some(Ending::Decided) => self.unheard_stream().map(|stream| {
                let message = format!("{} has not given one whole object", stream.name);
                Diagnostic::note(Code::IncompleteDump, message).help(WATCH_MUST_BE_JSON)
            }),
            Some(Ending::StreamsEnded) => Some(
                Diagnostic::note(Code::NotReady, "the input ended before all had landed")
                    .help("to follow the cluster, use `kubectl get --watch -o json`"),
            ),
        };
        Ok(Surveyed {
            survey: self.survey,
            notes: Vec::from_iter(note),
        })
    }

    fn time_is_up(&self) -> Diagnostic {
        let mut message = format!("the time is up after {}", in_words(self.timeout()));
        let help = if let Some(error) = self.errors.first() {
            message += &format!(
                ", and this report is from an earlier look: {}",
                error.message
            );
            "write each dump to another file, and then move that into place"
        } else if self.unheard_stream().is_some() {
            message += ", and a stream has not given one whole object";
            WATCH_MUST_BE_JSON
        } else {
            "allow more with --timeout, and check that something keeps the dump up to date"
        };
        Diagnostic::note(Code::NotReady, message).help(help)
    }

    fn unheard_stream(&self) -> Option<&Stream> {
        let mut streams = self.streams.iter();
        streams.find(|stream| stream.news().heard.is_none())
    }
}

fn in_words(length: Duration) -> duration::Duration {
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
    const ERASE: &str = "\r\x1b[K";

    fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self {
            is_terminal: io::stderr().is_terminal() && !is_dumb,
            shown: None,
        }
    }

    fn is_due(&self) -> bool {
        self.is_terminal && self.shown.is_none_or(|shown| shown.elapsed() >= LULL)
    }

    fn show(&mut self, text: &str) {
        // Wrapping is off meanwhile, since only the last row of a wrapped line could be erased.
        let _ = io::stderr()
            .write_all(format!("{}\x1b[?7l{}\x1b[?7h", Self::ERASE, inert(text)).as_bytes());
        self.shown = Some(Instant::now());
    }

    fn clear(&self) {
        if self.shown.is_some() {
            let _ = io::stderr().write_all(Self::ERASE.as_bytes());
        }
    }
}
