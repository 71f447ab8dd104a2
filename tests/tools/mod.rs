//! Other people's programs, for the tests that run the real ones.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::common::{Run, Scratch};

pub fn find(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

/// Fails the test unless `program` is on PATH. A test that calls this is marked `#[ignore = "needs PROGRAM"]`.
#[track_caller]
pub fn require(program: &str) {
    assert!(find(program).is_some(), "{program} is not on PATH");
}

/// PATH with these folders first, and then the one of the knplan under test.
pub fn path_with(first: &[PathBuf]) -> OsString {
    let own = crate::common::binary().parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(
        first
            .iter()
            .cloned()
            .chain([own])
            .chain(std::env::split_paths(&inherited)),
    )
    .unwrap()
}

/// `line` is a program and its arguments, split at spaces.
pub fn command(scratch: &Scratch, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let program = words.next().unwrap();
    let mut command = Command::new(if program == "knplan" {
        crate::common::binary()
    } else {
        program.into()
    });
    command
        .args(words)
        .current_dir(scratch.path(""))
        .env("PATH", path_with(&[]))
        .env("NO_COLOR", "1");
    command
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "{unwanted:?} in:\n{text}");
}

/// From the JSON of a diff, `environment action namespace/name` for each Knative Service that changes.
pub fn changed_services(run: &Run) -> Vec<String> {
    let json = run.json();
    let changes = json["changes"].as_array().unwrap().iter();
    let services = changes
        .filter(|it| it["apiVersion"] == "serving.knative.dev/v1" && it["kind"] == "Service");
    let line = |change: &serde_json::Value| {
        let [environment, action, namespace, name] = ["environment", "action", "namespace", "name"]
            .map(|key| change[key].as_str().unwrap_or("-"));
        format!("{environment} {action} {namespace}/{name}")
    };
    services.map(line).collect()
}
