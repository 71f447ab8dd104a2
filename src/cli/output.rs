//! Where results and diagnostics go, and how a run ends.

use std::io::{self, BufWriter, StdoutLock, Write};

use anstream::AutoStream;
use clap::ColorChoice;

use crate::diagnostic::Diagnostic;
use crate::diff::Verdict;
use crate::redact::Redacted;
use crate::report::diagnostics::{self, Form};
use crate::report::style::{self, Line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Fine = 0,
    Differences = 1,
    CannotRun = 2,
    Refused = 3,
    Blocked = 4,
}

impl From<Verdict<'_>> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Failed => Self::CannotRun,
            Verdict::Refused { .. } => Self::Refused,
            Verdict::Blocked => Self::Blocked,
            Verdict::Differs | Verdict::Incomplete => Self::Differences,
            Verdict::NoChanges(_) => Self::Fine,
        }
    }
}

// The `-o` of a command whose result is text or JSON. clap would show a doc comment as the command's own.
#[derive(clap::Args)]
pub(super) struct FormatArgs {
    /// The output format
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FORMAT",
        default_value = "text",
        help_heading = "Output"
    )]
    pub format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

/// Results go to stdout through this. A closed pipe, as after `| head`, is not an error and does not change the exit
/// code.
pub(super) struct Output {
    stdout: BufWriter<StdoutLock<'static>>,
    is_closed: bool,
    pub colour: bool,
    colour_on_stderr: bool,
}

impl Output {
    pub(crate) fn new(choice: ColorChoice) -> Self {
        let wants = |automatic: anstream::ColorChoice| match choice {
            ColorChoice::Auto => automatic != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        };
        Self {
            stdout: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            is_closed: false,
            colour: wants(AutoStream::choice(&io::stdout())),
            colour_on_stderr: wants(AutoStream::choice(&io::stderr())),
        }
    }

    pub(crate) fn print(&mut self, text: &str) -> io::Result<()> {
        self.write_all(text.as_bytes())
    }

    pub(crate) fn print_lines(&mut self, lines: &[Line]) -> io::Result<()> {
        self.print(&style::render(lines, self.colour))
    }

    /// Prints to stderr. A failure to write is ignored, since there is nowhere to report it.
    pub(crate) fn eprint_diagnostics(&self, found: &[Diagnostic]) {
        self.eprint_diagnostics_as(Form::Usual, found);
    }

    pub(crate) fn eprint_diagnostics_as(&self, form: Form, found: &[Diagnostic]) {
        let found = Redacted::new(found.to_vec());
        self.eprint(&diagnostics::text(&found, form, self.colour_on_stderr));
    }

    /// Prints to stderr, ignoring a failure to write.
    pub(crate) fn eprint(&self, text: &str) {
        let _ = io::stderr().write_all(text.as_bytes());
    }

    pub(crate) fn cannot_run(&self, found: &[Diagnostic]) -> io::Result<Exit> {
        self.eprint_diagnostics(found);
        Ok(Exit::CannotRun)
    }

    pub(crate) fn finish(mut self, result: io::Result<Exit>) -> Exit {
        result
            .and_then(|exit| self.flush().map(|()| exit))
            .unwrap_or_else(|error| {
                let _ = writeln!(io::stderr(), "error: cannot write the output: {error}");
                Exit::CannotRun
            })
    }

    fn unless_closed<T>(
        &mut self,
        when_closed: T,
        write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.is_closed {
            return Ok(when_closed);
        }
        write(&mut self.stdout).or_else(|error| {
            self.is_closed = error.kind() == io::ErrorKind::BrokenPipe;
            if self.is_closed {
                Ok(when_closed)
            } else {
                Err(error)
            }
        })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(bytes.len(), |stdout| stdout.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed((), |stdout| stdout.flush())
    }
}
