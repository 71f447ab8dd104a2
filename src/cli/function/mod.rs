//! `knplan fn`.

mod config;
mod evaluate;
mod resource_list;

use std::io::{self, IsTerminal};
use std::path::Path;

use super::output::{Exit, Output, Stop};
use crate::diagnostic::Diagnostic;
use crate::input::read_source;
use crate::source::Source;
use evaluate::evaluate;

#[derive(clap::Args)]
#[command(after_help = "\
It reads a ResourceList on stdin. List a file like this under `transformers` in a kustomization:

  apiVersion: knplan.dev/v1
  kind: Render
  metadata:
    name: knplan
    annotations:
      config.kubernetes.io/function: |
        exec: {path: knplan, args: [fn]}
  spec:
    role: transformer      # or validator, or generator with `paths`

Examples:
  kustomize build --enable-alpha-plugins --enable-exec overlays/preview")]
pub(super) struct Args {}

pub(super) fn run(output: &mut Output) -> Result<Exit, Stop> {
    // If stdin is a terminal, fail with an explanation and do not wait for input.
    let source = if io::stdin().is_terminal() {
        Source::new("<stdin>", String::new())
    } else {
        read_source(Path::new("-"), "")?
    };
    let outcome = evaluate(&source)?;
    // kustomize discards the list's `results`, and heeds only stderr and the exit code.
    output.eprint_diagnostics(&outcome.diagnostics);
    output.print(&outcome.text)?;
    Ok(if outcome.diagnostics.iter().any(Diagnostic::is_error) {
        Exit::Refused
    } else {
        Exit::Fine
    })
}
