//! The inputs of `action.yml`. They arrive as environment variables, so no shell has split them into arguments.

use clap::Parser;

use super::runner::variable;
use crate::cli::planning::{BaseArgs, GateArgs, PlanArgs};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::diff::Ignore;
use crate::report::Detail;

/// The inputs `base`, `args`, `paths` and `fail-on`, as one command line.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub(super) struct Flags {
    #[arg(long, default_value = "fields")]
    pub detail: Detail,

    #[arg(long)]
    pub ignore: Vec<Ignore>,

    #[arg(long)]
    pub deny_warnings: bool,

    #[command(flatten)]
    pub gate: GateArgs,

    #[command(flatten)]
    pub plan: PlanArgs,

    #[command(flatten)]
    pub base: BaseArgs,
}

pub(super) fn flags() -> Result<Flags, Diagnostic> {
    let mut words = Vec::new();
    if let Some(base) = variable("KNPLAN_BASE") {
        words.push(format!("--base={base}"));
    }
    words.extend(lines("KNPLAN_ARGS").into_iter().map(as_one_word));
    words.push("--".into());
    words.extend(lines("KNPLAN_PATHS"));
    let mut flags = Flags::try_parse_from(words).map_err(|error| invalid_args(&error))?;
    let risks = variable("KNPLAN_FAIL_ON").unwrap_or_default();
    for risk in risks.replace(',', " ").split_whitespace() {
        let parsed = risk
            .parse()
            .map_err(|help: String| invalid_input("fail-on", risk, &help));
        flags.gate.fail_on.push(parsed?);
    }
    Ok(flags)
}

pub(super) fn wants_comment() -> Result<bool, Diagnostic> {
    let Some(text) = variable("KNPLAN_COMMENT") else {
        return Ok(false);
    };
    let parsed = text.to_lowercase().parse();
    parsed.map_err(|_| invalid_input("comment", &text, "write `true` or `false`"))
}
fn invalid_input(name: &str, value: &str, help: &str) -> Diagnostic {
    let message = format!("{} is not valid for the input `{name}`", quote(value));
    Diagnostic::error(Code::InvalidOptions, message).help(help)
}

fn lines(name: &str) -> Vec<String> {
    let text = variable(name).unwrap_or_default();
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect()
}

/// A line of `args` is a flag and perhaps its value, which may hold spaces.
fn as_one_word(line: String) -> String {
    match line.split_once(' ') {
        Some((flag, value)) if !flag.contains('=') => {
            format!("{flag}={}", unquoted(value.trim_start()))
        }
        _ => line,
    }
}

/// A value that was copied from a command line may have the quotes that the shell would have taken off.
fn unquoted(value: &str) -> &str {
    ['\'', '"']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(value)
}

/// Only clap's first paragraph is kept: the rest is the usage of a command that the user never typed.
fn invalid_args(error: &clap::Error) -> Diagnostic {
    let said = error.to_string();
    let paragraph = said.split("\n\n").next().unwrap_or_default();
    let words: Vec<&str> = paragraph
        .trim_start_matches("error: ")
        .split_whitespace()
        .collect();
    let message = format!("the input `args` is not valid: {}", words.join(" "));
    Diagnostic::error(Code::InvalidOptions, message)
        .help("write one flag on each line, as in `--env prod`")
}
