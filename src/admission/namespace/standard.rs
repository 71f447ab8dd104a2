//! The Pod Security standard that a Namespace's labels ask for. Mirrors `PolicyToEvaluate`.

use std::fmt;

use crate::diagnostic::{Code, Diagnostics, one_of, quote};
use crate::kube::{Key, Object};
use crate::value::{Field, FieldPath};

const PREFIX: &str = "pod-security.kubernetes.io/";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Baseline,
    Restricted,
}

pub(super) struct Standard {
    pub namespace: Key,
    /// The label that names the level.
    pub label: FieldPath,
    pub level: Level,
    /// The minor version of Kubernetes whose checks hold. None for `latest`.
    version: Option<i64>,
}

/// None stands for the level `privileged`, which allows everything.
#[derive(Default)]
pub(super) struct Standards {
    pub enforced: Option<Standard>,
    pub warned: Option<Standard>,
}

impl Standards {
    /// The API server refuses to write a label for which this adds an error. The result is what applies if the
    /// Namespace already has that label.
    pub(crate) fn read(namespace: &Object, diagnostics: &mut Diagnostics) -> Self {
        Standard::read(namespace, "audit", diagnostics);
        Self {
            enforced: Standard::read(namespace, "enforce", diagnostics),
            warned: Standard::read(namespace, "warn", diagnostics),
        }
    }
}

impl Standard {
    /// Whether a check that was added in Kubernetes 1.`minor` applies.
    pub(crate) fn is_since(&self, minor: i64) -> bool {
        self.version.is_none_or(|version| version >= minor)
    }

    fn read(namespace: &Object, mode: &str, diagnostics: &mut Diagnostics) -> Option<Self> {
        let labels = Field::root(namespace).at("metadata").at("labels");
        let mut version = None;
        if let Some(label) = labels.get(&format!("{PREFIX}{mode}-version")) {
            version = read_version(label, diagnostics);
        }
        let label = labels.get(&format!("{PREFIX}{mode}"))?;
        let level = match label.str() {
            "privileged" => return None,
            "baseline" => Level::Baseline,
            "restricted" => Level::Restricted,
            other => {
                let message = format!("Pod Security has no level {}", quote(other));
                let help = format!("use {}", one_of(&["privileged", "baseline", "restricted"]));
                diagnostics.error(Code::InvalidValue, label, message, help);
                // An invalid `enforce` label means `restricted`, and an invalid `warn` label is ignored.
                if mode != "enforce" {
                    return None;
                }
                Level::Restricted
            }
        };
        Some(Self {
            namespace: namespace.key.clone(),
            label: label.path(),
            level,
            version,
        })
    }
}

fn read_version(label: Field, diagnostics: &mut Diagnostics) -> Option<i64> {
    if label.str() == "latest" {
        return None;
    }
    if let Some(digits) = label.str().strip_prefix("v1.")
        && let Ok(minor) = digits.parse::<i64>()
        && minor.unsigned_abs().to_string() == digits
    {
        return Some(minor);
    }
    let message = "this is not a version of Pod Security";
    let help = "use `latest`, or a minor version of Kubernetes such as `v1.34`";
    diagnostics.error(Code::InvalidValue, label, message, help);
    None
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let level = match self.level {
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        };
        match self.version {
            Some(minor) => write!(f, "the Pod Security level `{level}:v1.{minor}`"),
            None => write!(f, "the Pod Security level `{level}`"),
        }
    }
}
