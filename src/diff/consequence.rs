//! What a change means to someone who runs the Service.

use super::footprint::Footprint;
use super::path::DiffPath;
use crate::api::rollout::Share;
use crate::source::Place;
use crate::value::{Text, Value};

#[derive(Clone)]
pub(crate) enum Consequence {
    NewRevision(NewRevision),
    /// The manifest changes, and its template does not.
    NoNewRevision,
    /// The Revisions whose pods are replaced in place.
    Restart(Vec<Text>),
    /// The old Revisions that `config-gc` deletes, with all that they own.
    Collected(Vec<Text>),
    Traffic(Traffic),
    Url(Url),
    Target(Target),
    MinPods(MinPods),
}

impl Consequence {
    /// Whether something that only the cluster could reach can now be reached from outside.
    pub fn becomes_public(&self) -> bool {
        match self {
            Self::Url(url) => url.becomes_public(),
            Self::Target(target) => target.becomes_public,
            _ => false,
        }
    }
}

#[derive(Clone)]
pub(crate) struct NewRevision {
    pub name: Text,
    pub predecessor: Option<Text>,
    pub occasion: Occasion,
    /// Empty unless the occasion is the template.
    pub causes: Vec<Cause>,
}

/// Why Knative makes a Revision.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Occasion {
    /// The template changes.
    Template,
    /// Its source is new.
    Created,
    /// Its source is deleted and made again.
    Recreated,
    /// The cluster has no Revision of the template as it stands.
    Missing,
}

/// A changed field of a template.
#[derive(Clone)]
pub(crate) struct Cause {
    pub path: DiffPath,
    pub before: Value,
    pub after: Value,
    /// The field's line. If the field is gone or is a default, the line of the nearest field around it.
    pub place: Option<Place>,
}

/// Requests for one host are split in another way.
#[derive(Clone)]
pub(crate) struct Traffic {
    /// The first part of a tag's host name. It is empty for the Route's own host.
    pub host: Text,
    pub before: Vec<Share>,
    pub after: Vec<Share>,
    pub rollout: Option<Pace>,
    /// The Revisions that start to get requests, and are only taken to exist.
    pub unknown: Vec<Text>,
}

/// How a gradual rollout gets to its split.
#[derive(Clone)]
pub(crate) struct Pace {
    /// The Revision that it starts from.
    pub from: Text,
    pub step_percent: i64,
    pub seconds: i64,
}

/// A URL is gained or lost.
#[derive(Clone)]
pub(crate) struct Url {
    pub url: String,
    pub is_gained: bool,
    pub is_public: bool,
    /// Whether its source had URLs, and none of them was public.
    pub was_private: bool,
}

impl Url {
    pub fn is_new_and_public(&self) -> bool {
        self.is_gained && self.is_public
    }

    pub fn becomes_public(&self) -> bool {
        self.is_new_and_public() && self.was_private
    }
}

/// A DomainMapping sends its host to something else. Each side is a kind and a name.
#[derive(Clone)]
pub(crate) struct Target {
    pub before: Option<String>,
    pub after: String,
    /// Whether the new target has no public URL of its own.
    pub becomes_public: bool,
}

/// The pods that keep running even without traffic.
#[derive(Clone)]
pub(crate) struct MinPods {
    pub before: Footprint,
    pub after: Footprint,
    /// None if it equals `after`.
    pub during_rollout: Option<Footprint>,
    /// The Revisions that get traffic on either side, and are only taken to exist.
    pub uncounted: Vec<Text>,
}
