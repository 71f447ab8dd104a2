//! What a build gives.

use std::io;

use crate::input::program::Failure;
use crate::input::{Copy, Input, complaint};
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
    /// The files of patches to Knative objects that went with those parts.
    pub dropped_patches: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct BuildFailure {
    /// A whole clause, such as "kustomize cannot build overlays/prod: …".
    pub reason: String,
    pub help: String,
    pub lacks_program: bool,
    /// The line at fault, if that is known.
    pub place: Option<Place>,
}

impl BuildFailure {
    pub(super) fn new(reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            help: help.into(),
            lacks_program: false,
            place: None,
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
        Self::new(
            format!("its files cannot be copied for the build: {error}"),
            "check that you may read them, and that the temporary folder (TMPDIR) has room",
        )
    }
}

/// A copy of all that a build reads.
pub(super) fn copy_of<'a>(files: &'a Files, inputs: &Inputs) -> io::Result<Copy<'a>> {
    let folders = inputs.folders.iter().map(String::as_str);
    Copy::new(&files.tree, folders.chain(inputs.paths()))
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
            Failure::NotInstalled => BuildFailure {
                reason: format!("{}: {}", self.what, self.if_missing),
                help: "install it, and put it on PATH".into(),
                lacks_program: true,
                place: None,
            },
            Failure::Machine(reason) => {
                let reason = complaint::fit_to_show(&copy.with_real_paths(&reason), &self.private);
                BuildFailure {
                    reason: format!("{}: {reason}", self.what),
                    help: format!(
                        "check that `{}` works on this machine, and that memory and the temporary folder (TMPDIR) have room",
                        self.command
                    ),
                    lacks_program: true,
                    place: None,
                }
            }
            Failure::Said(said) => {
                let said = complaint::fit_to_show(&copy.with_real_paths(&said), &self.private);
                BuildFailure::new(
                    format!("{}: {said}", self.what),
                    format!("run `{}` to see all that it says", self.command),
                )
            }
        }
    }
}
