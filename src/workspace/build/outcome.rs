//! What a build gives.

use std::io;
use std::sync::Arc;

use crate::input::program::Failure;
use crate::input::{Copy, Input, TRUST_REMEDY};
use crate::redact;
use crate::source::Place;
use crate::workspace::inputs::{Files, Inputs};

#[derive(Clone, Default)]
pub(crate) struct Built {
    /// Objects that name no namespace have none yet.
    pub input: Input,
    /// Whether remote parts were fetched for it.
    pub has_remote_parts: bool,
    /// Whether remote parts or plugins were left out.
    pub is_partial: bool,
    /// The same with other random values and at another time, if a chart asks for those.
    pub second: Option<Arc<Built>>,
}

#[derive(Clone)]
pub(crate) struct BuildFailure {
    /// A whole clause, such as "kustomize cannot build overlays/prod: …".
    pub reason: String,
    pub help: String,
    /// A program is missing or was killed, or the disk is full. That says nothing about the unit.
    pub is_machines: bool,
    /// It was not tried, or not in full. That says nothing about the unit either.
    pub needs_trust: bool,
    /// The line at fault, if that is known.
    pub place: Option<Place>,
}

impl BuildFailure {
    pub(in crate::workspace) fn new(reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            help: help.into(),
            is_machines: false,
            needs_trust: false,
            place: None,
        }
    }

    fn of_machine(reason: String, help: impl Into<String>) -> Self {
        Self {
            is_machines: true,
            ..Self::new(reason, help)
        }
    }

    pub(super) fn untrusted(reason: String) -> Self {
        Self {
            needs_trust: true,
            ..Self::new(reason, TRUST_REMEDY)
        }
    }

    /// The reason without what was being built, which is the same for all the units that one slip breaks.
    pub(crate) fn complaint(&self) -> &str {
        let parts = self.reason.split_once(": ");
        parts.map_or(&self.reason, |(_, complaint)| complaint)
    }
}

impl From<io::Error> for BuildFailure {
    fn from(error: io::Error) -> Self {
        let reason = format!("files cannot be copied for a build: {error}");
        let help = "check that you may read them, and that the temporary folder (TMPDIR) has room";
        Self::of_machine(reason, help)
    }
}

/// A copy of all that a build reads.
pub(super) fn copy_of<'a>(files: &'a Files, inputs: &Inputs) -> io::Result<Copy<'a>> {
    let folders = inputs.folders.iter().map(String::as_str);
    let others = inputs
        .chart_files
        .keys()
        .filter(|it| !inputs.files.contains_key(*it));
    let all = folders
        .chain(inputs.paths())
        .chain(others.map(String::as_str));
    let copy = Copy::new(&files.tree, all)?;
    for file in &inputs.stand_ins {
        copy.write(file, b"")?;
    }
    Ok(copy)
}

/// How a program's failure is put to the user.
pub(super) struct Wording<'a> {
    /// As in "kustomize cannot build overlays/prod".
    pub what: String,
    /// As in "helm is not installed".
    pub if_missing: &'a str,
    /// The command that shows the whole complaint.
    pub command: String,
    /// The texts whose values must not be shown.
    pub private: Vec<String>,
}

impl Wording<'_> {
    pub fn explain(&self, failure: Failure, copy: &Copy) -> BuildFailure {
        match failure {
            Failure::NotInstalled => BuildFailure::of_machine(
                format!("{}: {}", self.what, self.if_missing),
                "install it, and put it on PATH",
            ),
            Failure::System(reason) => {
                let reason = redact::stderr(&copy.with_real_paths(&reason), &self.private);
                let help = format!(
                    "check that `{}` works on this machine, and that memory and the temporary folder (TMPDIR) have room",
                    self.command
                );
                BuildFailure::of_machine(format!("{}: {reason}", self.what), help)
            }
            Failure::Stderr(said) => {
                let said = redact::stderr(&copy.with_real_paths(&said), &self.private);
                BuildFailure::new(
                    format!("{}: {said}", self.what),
                    format!("run `{}` to see all that it says", self.command),
                )
            }
        }
    }
}
