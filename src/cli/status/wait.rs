//! `status --wait`: surveys files and streams over and over, until there is an answer or the time is up.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::schedule::{FIRST_PAUSE, LONGEST_PAUSE, poll};
use super::stream::{Stream, is_stream};
use super::{Surveyed, objects};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::duration;
use crate::report::status;
use crate::report::style::inert;
use crate::status::{Dump, State, Survey};

/// A watch starts with what exists, one object at a time, and does not say when that is over. A lull is the sign.
const LULL: Duration = Duration::from_millis(250);
/// A stream that has had no lull for this long is a busy one, and one that has said nothing has nothing to list.
const LONGEST_LISTING: Duration = Duration::from_secs(5);

pub(super) fn until_decided(paths: &[PathBuf], class: &str, timeout: Option<Duration>) -> Surveyed {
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
        class,
        start,
        timeout,
        patience: Duration::ZERO,
        survey: Survey::of(&Dump::default(), class),
        surveyed: None,
        faults: Vec::new(),
        progress: ProgressLine::new(),
    };
    let ending = poll(&start, longest_pause, || wait.look());
    wait.progress.clear();
    wait.conclude(ending)
}

/// The length of a file, and when it was last written.
type Stamp = Option<(u64, Option<SystemTime>)>;

enum Ending {
    Decided,
    StreamsEnded,
    Fault(Vec<Diagnostic>),
}

struct Wait<'a> {
    files: Vec<PathBuf>,
    streams: Vec<Stream>,
    class: &'a str,
    start: Instant,
    timeout: Option<Duration>,
    /// The longest that any survey has asked for.
    patience: Duration,
    /// From the latest look at which all could be read, and when that began.
    survey: Survey,
    surveyed: Option<Instant>,
    /// Why the latest look gave no survey.
    faults: Vec<Diagnostic>,
    progress: ProgressLine,
}

impl Wait<'_> {
    fn look(&mut self) -> ControlFlow<Ending, Duration> {
        let now = Instant::now();
        let (mut have_ended, mut are_listed, mut have_news) = (true, true, false);
        for stream in &self.streams {
            let news = stream.news();
            if let Some(Err(faults)) = &news.end {
                return Break(Ending::Fault(faults.clone()));
            }
            have_ended &= news.end.is_some();
            are_listed &=
                news.end.is_some() || news.heard.is_some_and(|heard| heard.elapsed() >= LULL);
            have_news |= news.heard >= self.surveyed;
        }
        let is_last = now - self.start >= self.timeout();
        let is_whole = are_listed || is_last || now - self.start >= LONGEST_LISTING;
        if is_whole && (have_news || !self.files.is_empty()) {
            let (earlier, stamps) = (self.survey.state(), self.stamps());
            self.refresh(now)?;
            let state = self.survey.state();
            if self.faults.is_empty()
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
        match objects::read_files(&self.files) {
            Ok(mut found) => {
                self.streams
                    .iter()
                    .for_each(|stream| found.extend(stream.news().watched.objects()));
                (self.survey, self.surveyed) = (
                    Survey::of(&found.into_iter().collect(), self.class),
                    Some(now),
                );
                self.survey.is_partial = is_partial;
                self.faults.clear();
            }
            // This is what a file looks like while it is being written.
            Err(faults) if faults.iter().all(|fault| fault.code == Code::Syntax) => {
                self.faults = faults
            }
            Err(faults) => return Break(Ending::Fault(faults)),
        }
        self.patience = self.timeout();
        Continue(())
    }

    fn stamps(&self) -> Vec<Stamp> {
        let stamp = |file: &PathBuf| {
            file.metadata()
                .ok()
                .map(|found| (found.len(), found.modified().ok()))
        };
        self.files.iter().map(stamp).collect()
    }

    /// The first part of a file of several documents may be sound YAML, so one that still grows must not decide.
    fn files_are_at_rest(&self, before: &[Stamp]) -> bool {
        if !self.files.is_empty() {
            std::thread::sleep(FIRST_PAUSE);
        }
        self.stamps() == before
    }

    fn timeout(&self) -> Duration {
        self.timeout.unwrap_or_else(|| {
            self.patience
                .max(Duration::from_secs(self.survey.patience().unsigned_abs()))
        })
    }

    fn show_progress(&mut self) {
        if self.progress.is_due() {
            let state = match self.faults.first() {
                Some(fault) => format!("Trying again: {}", fault.message),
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

    fn conclude(self, ending: Option<Ending>) -> Surveyed {
        let gave_up =
            |why: String, help: &str| vec![Diagnostic::note(Code::NotReady, why).help(help)];
        let time_is_up = format!("the time is up after {}", in_words(self.timeout()));
        let unheard = self
            .streams
            .iter()
            .find(|stream| stream.news().heard.is_none())
            .map(|stream| &stream.name);
        let of_watches = "a watch must be JSON, as from `kubectl get --watch -o json`";
        let notes = match ending {
            Some(Ending::Decided) => Vec::from_iter(unheard.map(|name| {
                Diagnostic::note(
                    Code::IncompleteDump,
                    format!("{name} has not given one whole object"),
                )
                .help(of_watches)
            })),
            Some(Ending::Fault(faults)) => return Err(faults),
            Some(Ending::StreamsEnded) => gave_up(
                "the input ended before all had landed".into(),
                "to follow the cluster, use `kubectl get --watch -o json`",
            ),
            None if self.surveyed.is_none() && !self.faults.is_empty() => return Err(self.faults),
            None if !self.faults.is_empty() => gave_up(
                format!(
                    "{time_is_up}, and this report is from an earlier look: {}",
                    self.faults[0].message
                ),
                "write each dump to another file, and then move that into place",
            ),
            None if unheard.is_some() => gave_up(
                format!("{time_is_up}, and a stream has not given one whole object"),
                of_watches,
            ),
            None => gave_up(
                time_is_up,
                "allow more with --timeout, and check that something keeps the dump up to date",
            ),
        };
        Ok((self.survey, notes))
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
