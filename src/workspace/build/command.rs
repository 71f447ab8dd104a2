//! Running the command that `knplan.yaml` gives under `build`.

use std::process::Command;

use super::outcome::{BuildFailure, Built, FailureText, copy_of};
use crate::input::program::{self, Failure};
use crate::input::{Strictness, path};
use crate::source::Source;
use crate::workspace::inputs::{Files, Inputs};
use crate::workspace::options::{FILE_NAME, ListedCommand};

pub(super) fn build(
    files: &Files,
    listed: &ListedCommand,
    inputs: &Inputs,
) -> Result<Built, BuildFailure> {
    let checkout = &files.tree.checkout;
    let line = listed.line();
    if !checkout.trust.runs_programs() {
        let reason = format!("knplan.yaml builds with `{line}`, which is not run");
        return Err(BuildFailure::untrusted(reason));
    }
    let what = format!("`{line}` fails");
    // The base may well be older than one of the inputs.
    if let Some(missing) = inputs.missing.first().filter(|_| files.tree.is_checkout()) {
        let cause = format!("there is no {}", files.relative_path(missing));
        let help = "add it, or take it out of `inputs` in knplan.yaml";
        return Err(BuildFailure::of(&what, &cause, help));
    }
    let copy = copy_of(files, inputs)?;
    let here = copy.location(checkout.working_folder());
    std::fs::create_dir_all(&here)?;
    let program = &listed.command[0];
    let is_a_script = program.contains('/') && !program.starts_with('/');
    if is_a_script && !here.join(program).is_file() {
        let cause = format!("{program} is not among its inputs");
        let help = "list it under `inputs` in knplan.yaml";
        return Err(BuildFailure::of(&what, &cause, help));
    }
    let mut command = Command::new(if is_a_script {
        here.join(program)
    } else {
        program.into()
    });
    command.args(&listed.command[1..]).current_dir(&here);
    let printed = program::run(command.env("TMPDIR", copy.temp_folder())).map_err(|failure| {
        let has_stderr = matches!(failure, Failure::Stderr(_));
        // The command may turn any of these files into a Secret.
        let data = inputs.paths().filter(|file| {
            files.hints(file).holds_secret || path::file_name(file).contains("values")
        });
        let failure_text = FailureText {
            what,
            if_missing: &format!("{program} is not installed"),
            command: line.clone(),
            private: data.map(|file| files.text(file)).collect(),
        };
        let mut failure = failure_text.explain(failure, &copy);
        if has_stderr {
            failure.help += ". knplan runs it with only the files under `inputs`";
        }
        failure
    })?;
    let file = files.tree.name(&files.path_of(FILE_NAME.as_ref()));
    let source = Source::output(&line, &file, String::from_utf8_lossy(&printed).into_owned());
    let mut built = Built::default();
    built.input.add(&source, Strictness::Named, "");
    Ok(built)
}
