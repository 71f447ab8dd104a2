//! `knplan github-action`: the one step of `action.yml`. Its inputs are environment variables.

mod comment;
mod event;

use std::io::{self, Write};
use std::path::Path;

use clap::Parser;

use super::output::{Exit, Output};
use super::planning::{BaseArgs, PlanArgs};
use crate::diagnostic::{Code, Diagnostic, Severity, quote};
use crate::diff::{Ignore, Outcome, Review};
use crate::input::Checkout;
use crate::report::{Detail, diagnostics, markdown, text};
use crate::workspace::Comparison;
use comment::Comment;
use event::Event;

/// GitHub allows a step's summary 1 MiB, and a character takes up to four bytes.
const LARGEST_SUMMARY: usize = 250_000;

/// What the input `args` may hold.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Flags {
    #[arg(long, default_value = "fields")]
    detail: Detail,

    #[arg(long)]
    ignore: Vec<Ignore>,

    #[arg(long)]
    deny_warnings: bool,

    #[command(flatten)]
    plan: PlanArgs,

    #[command(flatten)]
    base: BaseArgs,
}

struct Verdict {
    outcome: Outcome,
    detail: Detail,
    exit: Exit,
}

pub(super) fn run(output: &mut Output) -> io::Result<Exit> {
    let event = variable("GITHUB_EVENT_PATH")
        .map(|file| Event::read(Path::new(&file)))
        .unwrap_or_default();
    let failed = |errors| Verdict {
        outcome: Outcome::failed(errors),
        detail: Detail::default(),
        exit: Exit::CannotRun,
    };
    let Verdict {
        outcome,
        detail,
        exit,
    } = review(&event).unwrap_or_else(failed);
    let has_changes = outcome.differs();
    output.print(&annotations(&outcome.diagnostics))?;
    if !outcome.has_failed() {
        output.print_lines(&text::lines(&outcome, detail))?;
    }
    let document = |max_size| markdown::document(&outcome, detail, max_size);
    append("GITHUB_STEP_SUMMARY", &document(LARGEST_SUMMARY))?;
    append("GITHUB_OUTPUT", &format!("changed={has_changes}\n"))?;

    if let (Ok(true), Some(number), Some(repository)) = (
        wants_comment(),
        event.pull_request(),
        variable("GITHUB_REPOSITORY"),
    ) {
        let comment = Comment::new(
            &repository,
            number,
            &variable("KNPLAN_COMMENT_KEY").unwrap_or_default(),
        );
        let text = document(markdown::DEFAULT_MAX_SIZE.saturating_sub(comment.overhead()));
        // A pull request from a fork has a token that cannot write, and that is no fault of the change.
        if let Err(why) = comment.publish(&text, has_changes || exit != Exit::Fine) {
            let warning = Diagnostic::warning(
                Code::Unwritable,
                format!("cannot comment on the pull request: {why}"),
            );
            let help = "give the job `pull-requests: write`. The review is in the job's summary";
            output.print(&diagnostics::github(&[warning.help(help)]))?;
        }
    }
    Ok(exit)
}

fn review(event: &Event) -> Result<Verdict, Vec<Diagnostic>> {
    wants_comment().map_err(|fault| vec![fault])?;
    let mut flags = flags().map_err(|fault| vec![fault])?;
    if flags.plan.live.is_none() && flags.base.base.is_none() {
        flags.base.base = event.base();
    }
    let plans = flags.plan.plans(
        &flags.base,
        Comparison::Needed("the input `base`, since this event has none"),
    )?;
    let outcome = plans.outcome(&flags.ignore, Review::of);
    let is_warning = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Warning;
    let is_denied = flags.deny_warnings && outcome.diagnostics.iter().any(is_warning);
    let exit = if is_denied {
        Exit::Refused
    } else {
        super::verdict(plans)
    };
    Ok(Verdict {
        outcome,
        detail: flags.detail,
        exit,
    })
}

/// No shell splits these. Each line of `args` is a flag and perhaps its value, and each line of `paths` is a path.
fn flags() -> Result<Flags, Diagnostic> {
    let lines = |name| {
        let text = variable(name).unwrap_or_default();
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let joined = |line: String| match line.split_once(' ').filter(|(flag, _)| !flag.contains('=')) {
        Some((flag, value)) => format!("{flag}={}", unquoted(value.trim_start())),
        None => line,
    };
    let base = variable("KNPLAN_BASE").map(|base| format!("--base={base}"));
    let words = base
        .into_iter()
        .chain(lines("KNPLAN_ARGS").into_iter().map(joined));
    Flags::try_parse_from(words.chain(["--".into()]).chain(lines("KNPLAN_PATHS"))).map_err(
        |error| {
            let said = error.to_string();
            let reason = said
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
            Diagnostic::error(
                Code::InvalidOptions,
                format!("the input `args` is not valid: {reason}"),
            )
            .help("write one flag on each line, as in `--env prod`")
        },
    )
}

/// A value that was copied from a command line may have the quotes that the shell would have taken off.
fn unquoted(value: &str) -> &str {
    ['\'', '"']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(value)
}

fn wants_comment() -> Result<bool, Diagnostic> {
    let text = variable("KNPLAN_COMMENT").unwrap_or_else(|| "false".into());
    text.to_lowercase().parse().map_err(|_| {
        Diagnostic::error(
            Code::InvalidOptions,
            format!("{} is not valid for the input `comment`", quote(&text)),
        )
        .help("write `true` or `false`")
    })
}

/// GitHub counts a file's path from the top of the repository, wherever the step runs.
fn annotations(found: &[Diagnostic]) -> String {
    let checkout = Checkout::new(false);
    let working_folder = checkout.working_folder();
    let mut moved = found.to_vec();
    if !working_folder.is_empty() {
        for place in moved
            .iter_mut()
            .filter_map(|diagnostic| diagnostic.place.as_mut())
        {
            *place = place.in_file(&checkout.path_of(Path::new(place.file())));
        }
    }
    diagnostics::github(&moved)
}

/// The runner sets an input that was not given to the empty string.
fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// To the file that a variable names, if it is set.
fn append(name: &str, text: &str) -> io::Result<()> {
    let Some(file) = variable(name) else {
        return Ok(());
    };
    std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(file)?
        .write_all(text.as_bytes())
}
