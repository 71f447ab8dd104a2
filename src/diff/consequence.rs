//! What a change means to someone who runs the Service.

use rustc_hash::FxHashMap;

use super::fields::FieldChange;
use super::footprint::Footprint;
use crate::api::rollout::Share;
use crate::source::Place;
use crate::value::Text;

#[derive(Clone)]
pub(crate) struct NewRevision {
    pub name: Text,
    pub predecessor: Option<Text>,
    pub trigger: Trigger,
    /// Empty unless the trigger is `Template`.
    pub causes: Vec<Cause>,
    /// Set if the new Revision gets no traffic: the split that stays in place. Empty if a separate Route decides the
    /// split.
    pub pinned: Option<Vec<Share>>,
}

/// Why Knative makes a Revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Trigger {
    /// The template changes.
    Template,
    /// Its Service or Configuration is new.
    Created,
    /// Its Service or Configuration is deleted and recreated.
    Recreated,
    /// The cluster has no Revision for the current template.
    Missing,
}

impl Trigger {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Template => "template",
            Self::Created => "created",
            Self::Recreated => "recreated",
            Self::Missing => "missing",
        }
    }
}

/// A changed field of a template.
#[derive(Clone)]
pub(crate) struct Cause {
    pub field: FieldChange,
    /// The field's line. If the field is gone or is a default, the line of the nearest field around it.
    pub place: Option<Place>,
}

impl Cause {
    pub(crate) fn is_image(&self) -> bool {
        self.field.path.last_key() == "image"
    }
}

/// The traffic split of one host changes.
#[derive(Clone)]
pub(crate) struct Traffic {
    /// The first part of a tag's host name. It is empty for the Route's own host.
    pub host: Text,
    pub before: Vec<Share>,
    pub after: Vec<Share>,
    pub rollout: Option<Pace>,
    /// The Revisions that start to get requests, and are only assumed to exist.
    pub unknown: Vec<Text>,
}

impl Traffic {
    /// The new share of the Revision that gains the most.
    pub(crate) fn largest_gain(&self) -> Option<&Share> {
        let before =
            FxHashMap::from_iter(self.before.iter().map(|it| (&it.revision_name, it.percent)));
        let gain = |it: &&Share| it.percent - before.get(&it.revision_name).unwrap_or(&0);
        self.after.iter().max_by_key(gain)
    }
}

/// The speed of a gradual rollout.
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
    /// Whether the object had URLs before, and none of them was public.
    pub was_private: bool,
}

impl Url {
    pub(crate) fn host(&self) -> &str {
        self.url
            .split_once("://")
            .map_or(&self.url, |(_, host)| host)
    }

    pub(crate) fn is_new_and_public(&self) -> bool {
        self.is_gained && self.is_public
    }

    pub(crate) fn becomes_public(&self) -> bool {
        self.is_new_and_public() && self.was_private
    }
}

/// A DomainMapping's target changes. Each side is a kind and a name.
#[derive(Clone)]
pub(crate) struct Target {
    pub before: Option<String>,
    pub after: String,
    /// Whether the new target has no public URL of its own.
    pub becomes_public: bool,
}

/// The pods that keep running even without traffic.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct MinPods {
    pub before: Footprint,
    pub after: Footprint,
    /// None if it equals `after`.
    pub during_rollout: Option<Footprint>,
    /// The Revisions that get traffic on either side, and are only assumed to exist.
    pub uncounted: Vec<Text>,
}

impl MinPods {
    pub(crate) fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        let mut peak = Footprint::default();
        for part in parts {
            sum.before += part.before;
            sum.after += part.after;
            peak += part.during_rollout.unwrap_or(part.after);
            sum.uncounted.extend_from_slice(&part.uncounted);
        }
        sum.during_rollout = (peak != sum.after).then_some(peak);
        sum.uncounted.sort();
        sum.uncounted.dedup();
        sum
    }
}
