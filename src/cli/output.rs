//! Where results and diagnostics go, and how a run ends.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anstream::AutoStream;
use clap::{ColorChoice, ValueEnum};

use crate::diagnostic::Diagnostic;
use crate::diff::{Outcome, Verdict};
use crate::redact::Redacted;
use crate::report::Detail;
use crate::report::diagnostics::{self, Form};
use crate::report::style::{self, Line};

/// Erases the line that the cursor is on.
pub(super) const CLEAR_LINE: &str = "\r\x1b[K";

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

impl Exit {
    /// For `check` and the Action, where a difference alone is no failure.
    pub(super) fn of_gate(outcome: &Outcome, denies_warnings: bool) -> Self {
        if denies_warnings && outcome.has_warnings() {
            return Self::Refused;
        }
        Self::from(outcome.verdict()).with_exit_zero(true)
    }

    /// Applies `--exit-zero`, which does not hide errors or risks.
    pub(super) fn with_exit_zero(self, exit_zero: bool) -> Self {
        match self {
            Self::Differences if exit_zero => Self::Fine,
            exit => exit,
        }
    }
}

/// Why a command could not run. [`Output::finish`] prints it.
pub(super) enum Stop {
    Errors(Vec<Diagnostic>),
    Output(io::Error),
}

impl From<Vec<Diagnostic>> for Stop {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Self::Errors(errors)
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Errors(vec![error])
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

// `-o`, whose default is the first format of `F`. clap would show a doc comment here as the command's own.
#[derive(clap::Args)]
pub(super) struct FormatArgs<F: ValueEnum + Send + Sync + 'static> {
    /// The output format
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FORMAT",
        default_value = first_name::<F>(),
        help_heading = "Output"
    )]
    pub format: F,
}
/// The name is leaked, since clap needs a `'static` default.
fn first_name<F: ValueEnum>() -> &'static str {
    let first = F::value_variants()[0].to_possible_value();
    first.unwrap_or_default().get_name().to_owned().leak()
}

#[derive(clap::Args)]
pub(super) struct DetailArgs {
    /// How much to show, in text and Markdown
    #[arg(
        long = "detail",
        value_name = "LEVEL",
        default_value = "fields",
        help_heading = "Output"
    )]
    pub level: Detail,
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

    pub(crate) fn finish(mut self, result: Result<Exit, Stop>) -> Exit {
        let written = match result {
            Ok(exit) => self.flush().map(|()| exit),
            Err(Stop::Errors(errors)) => {
                self.eprint_diagnostics(&errors);
                self.flush().map(|()| Exit::CannotRun)
            }
            Err(Stop::Output(error)) => Err(error),
        };
        written.unwrap_or_else(|error| {
            self.eprint(&format!("error: cannot write the output: {error}\n"));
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

/// Whether stderr is a terminal on which a line of progress can be written over.
pub(super) fn can_show_progress() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}
