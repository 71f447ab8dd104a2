//! What names an object in a dump.

use std::fmt;

use crate::diagnostic::{Subject, quote};
use crate::kube::{Key, Kind};
use crate::readiness::workload::WorkloadKind;
use crate::value::{Text, Value};

/// The kinds that take part in a plan, and four that only `status` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DumpKind {
    ManagedResource,
    Function,
    Planned(Kind),
    StatefulSet,
    DaemonSet,
}

impl DumpKind {
    pub(crate) const DEPLOYMENT: Self = Self::Planned(Kind::Deployment);
    pub(crate) const REVISION: Self = Self::Planned(Kind::Revision);

    /// Matches on the API group, and ignores the version.
    pub(super) fn find(api_version: &str, kind: &str) -> Option<Self> {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        match (group, kind) {
            ("apps", "StatefulSet") => Some(Self::StatefulSet),
            ("apps", "DaemonSet") => Some(Self::DaemonSet),
            ("resources.gardener.cloud", "ManagedResource") => Some(Self::ManagedResource),
            ("fission.io", "Function") => Some(Self::Function),
            _ => Kind::find(api_version, kind).map(Self::Planned),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Planned(kind) => kind.name(),
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::ManagedResource => "ManagedResource",
            Self::Function => "Function",
        }
    }

    pub(super) fn as_workload(self) -> Option<WorkloadKind> {
        match self {
            Self::DEPLOYMENT => Some(WorkloadKind::Deployment),
            Self::StatefulSet => Some(WorkloadKind::StatefulSet),
            Self::DaemonSet => Some(WorkloadKind::DaemonSet),
            _ => None,
        }
    }

    /// The resource name for `kubectl get`. Where the plural is ambiguous, this is Knative's short or qualified name.
    pub(super) fn kubectl_name(self) -> String {
        match self {
            Self::Planned(Kind::KnativeService) => "ksvc".into(),
            Self::Planned(Kind::Route) => "routes.serving.knative.dev".into(),
            Self::Planned(Kind::Ingress) => "kingress".into(),
            other => other.name().to_lowercase() + "s",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id {
    pub kind: DumpKind,
    pub namespace: Text,
    pub name: Text,
}

impl Id {
    /// None for a kind that no verdict reads.
    pub(crate) fn of(object: &Value) -> Option<Self> {
        let kind = DumpKind::find(object["apiVersion"].str(), object["kind"].str())?;
        let metadata = &object["metadata"];
        let namespace = match metadata["namespace"].str() {
            "" => "default",
            written => written,
        };
        Some(Self {
            kind,
            namespace: namespace.into(),
            name: metadata["name"].text(),
        })
    }

    /// None for a kind that takes no part in a plan.
    pub(super) fn key(&self) -> Option<Key> {
        match self.kind {
            DumpKind::Planned(kind) => Some(Key::new(kind, &self.namespace, self.name.clone())),
            _ => None,
        }
    }

    pub(crate) fn subject(&self, api_version: Text) -> Subject {
        Subject {
            api_version,
            kind: self.kind.name().into(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

impl From<&Key> for Id {
    fn from(key: &Key) -> Self {
        Self {
            kind: DumpKind::Planned(key.kind),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let full_name = format!("{}/{}", self.namespace, self.name);
        write!(f, "{} {}", self.kind.name(), quote(&full_name))
    }
}

/// Whether a name is safe in a command that the user is to paste into a shell.
pub(super) fn is_shell_safe(name: &str) -> bool {
    name.chars()
        .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
}
