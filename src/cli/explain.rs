//! `knplan explain`.

use super::output::{Exit, Output, Stop};
use crate::diagnostic::Code;
use crate::report::explanation;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan explain latest-tag   The reason for warning[latest-tag], an example, and the remedy
  knplan explain              Every code, with a line about each")]
pub(super) struct Args {
    /// The code that a diagnostic shows in brackets [default: list them all]
    #[arg(value_parser = code)]
    code: Option<Code>,

    /// Explain every code, as one page of Markdown
    #[arg(long, conflicts_with = "code")]
    all: bool,
}

/// Also takes what a user copies from a diagnostic, such as `warning[latest-tag]:`.
fn code(text: &str) -> Result<Code, String> {
    match text.split_once('[') {
        Some((_, rest)) => rest.trim_end_matches([']', ':']).parse(),
        None => text.parse(),
    }
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    match args.code {
        Some(code) => output.print_lines(&explanation::lines(code))?,
        None if args.all => output.print(&explanation::page())?,
        None => output.print_lines(&explanation::index())?,
    }
    Ok(Exit::Fine)
}
