//! The result of a build.

use std::io;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic};
use crate::input::program::Failure;
use crate::input::{Input, TRUST_REMEDY, TempCopy, is_for_serving};
use crate::kube::Manifest;
use crate::redact;
use crate::source::Place;
use crate::value::Value;
use crate::workspace::inputs::{Files, Inputs};

#[derive(Clone, Default)]
pub(crate) struct Built {
    /// The default namespace has not been filled in yet.
    pub input: Input,
    /// Whether remote parts were fetched for it.
    pub has_remote_parts: bool,
    /// Whether remote parts or plugins were left out.
    pub is_partial: bool,
    /// If a chart uses random values or the time, a second build with different ones.
    pub second: Option<Arc<Built>>,
}

impl Built {
    pub(crate) fn objects(&self) -> std::slice::Iter<'_, Manifest> {
        self.input.manifests.iter()
    }

    pub(crate) fn knative_objects(&self) -> impl Iterator<Item = &Manifest> {
        self.objects().filter(|it| is_for_serving(it))
    }

    pub(crate) fn has_knative(&self) -> bool {
        self.knative_objects().next().is_some()
    }
}

pub(crate) fn bodies<'a>(
    all: impl Iterator<Item = &'a Manifest>,
) -> impl Iterator<Item = &'a Value> {
    all.map(|it| &it.body)
}

#[derive(Clone)]
pub(crate) struct BuildFailure {
    /// A whole clause, such as "kustomize cannot build overlays/prod: …".
    pub reason: String,
    /// The reason without what was being built. It is the same for all the units that one mistake breaks.
    pub cause: String,
    pub help: String,
    /// A program is missing or was killed, or the disk is full. The unit itself may be fine.
    pub is_system_error: bool,
    /// The build, or a part of it, is not allowed without `--trust`. The unit itself may be fine.
    pub needs_trust: bool,
    /// The line at fault, if that is known.
    pub place: Option<Box<Place>>,
}

impl BuildFailure {
    pub(crate) fn new(reason: impl Into<String>, help: &str) -> Self {
        let reason = reason.into();
        Self {
            cause: reason.clone(),
            reason,
            help: help.into(),
            is_system_error: false,
            needs_trust: false,
            place: None,
        }
    }

    /// `what` is a clause such as "kustomize cannot build overlays/prod".
    pub(crate) fn of(what: &str, cause: &str, help: &str) -> Self {
        let mut failure = Self::new(cause, help);
        failure.reason = format!("{what}: {cause}");
        failure
    }

    fn system(reason: String, help: &str) -> Self {
        Self {
            is_system_error: true,
            ..Self::new(reason, help)
        }
    }

    pub(super) fn untrusted(reason: String) -> Self {
        Self {
            needs_trust: true,
            ..Self::new(reason, TRUST_REMEDY)
        }
    }

    pub(crate) fn at(mut self, place: Option<Place>) -> Self {
        self.place = place.map(Box::new);
        self
    }

    pub(crate) fn error(&self) -> Diagnostic {
        Diagnostic::error(Code::BuildFailed, &self.reason).help(&self.help)
    }
}

impl From<io::Error> for BuildFailure {
    fn from(error: io::Error) -> Self {
        let reason = format!("files cannot be copied for a build: {error}");
        let help = "check that you may read them, and that the temporary folder (TMPDIR) has room";
        Self::system(reason, help)
    }
}

/// A copy of all that a build reads.
pub(super) fn copy_of<'a>(files: &'a Files, inputs: &Inputs) -> io::Result<TempCopy<'a>> {
    let others = inputs.chart_files.keys().filter(|it| !inputs.has(it));
    let all = inputs.folders.iter().chain(inputs.files.keys());
    let copy = TempCopy::new(&files.tree, all.chain(others).map(String::as_str))?;
    for file in &inputs.placeholders {
        copy.write(file, b"")?;
    }
    Ok(copy)
}

/// The text for reporting a program's failure.
pub(super) struct FailureText<'a> {
    /// As in "kustomize cannot build overlays/prod".
    pub what: String,
    /// As in "helm is not installed".
    pub if_missing: &'a str,
    /// The command that shows the whole error.
    pub command: String,
    /// The texts whose values must not be shown.
    pub private: Vec<String>,
}

impl FailureText<'_> {
    pub(crate) fn explain(&self, failure: Failure, copy: &TempCopy) -> BuildFailure {
        let Self { what, command, .. } = self;
        let shown = |text: &str| redact::stderr(&copy.with_real_paths(text), &self.private);
        match failure {
            Failure::NotInstalled => {
                let reason = format!("{what}: {}", self.if_missing);
                BuildFailure::system(reason, "install it, and put it on PATH")
            }
            Failure::System(reason) => {
                let help = format!(
                    "check that `{command}` works on this machine, and that memory and the temporary folder (TMPDIR) have room"
                );
                BuildFailure::system(format!("{what}: {}", shown(&reason)), &help)
            }
            Failure::Stderr(stderr) => {
                let help = format!("run `{command}` to see all that it says");
                BuildFailure::of(what, &shown(&stderr), &help)
            }
        }
    }
}
