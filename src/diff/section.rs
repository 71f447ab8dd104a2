//! All that happens under one source.

use super::change::{Action, Change};
use super::consequence::{Cause, Consequence, MinPods, NewRevision, Url};
use super::fields::{FieldChange, Relevance};
use crate::kube::Key;
use crate::value::Text;

#[derive(Clone)]
pub(crate) struct Section {
    pub source: Key,
    /// The file of its manifest.
    pub file: Option<String>,
    /// What the manifests do to the source itself. None if only its children change.
    pub action: Option<Action>,
    /// Whether its manifest differs from the one that was last applied.
    pub is_edited: bool,
    pub consequences: Vec<Consequence>,
    pub changes: Vec<Change>,
}

/// The one thing to say of a section. The gravest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gist {
    Deleted,
    BecomesPublic,
    Added,
    NewRevision,
    Restart,
    Traffic,
    Other,
}

impl Section {
    pub fn gist(&self) -> Gist {
        if self.action == Some(Action::Delete) {
            Gist::Deleted
        } else if self.becomes_public() {
            Gist::BecomesPublic
        } else if self.action == Some(Action::Add) {
            Gist::Added
        } else if self.new_revisions().next().is_some() {
            Gist::NewRevision
        } else if !self.restarted().is_empty() {
            Gist::Restart
        } else if self.moves_traffic() {
            Gist::Traffic
        } else {
            Gist::Other
        }
    }

    pub(super) fn moves_traffic(&self) -> bool {
        let is_traffic = |consequence| matches!(consequence, &Consequence::Traffic(_));
        self.consequences.iter().any(is_traffic)
    }

    pub fn new_revisions(&self) -> impl Iterator<Item = &NewRevision> {
        self.consequences
            .iter()
            .filter_map(|consequence| match consequence {
                Consequence::NewRevision(revision) => Some(revision),
                _ => None,
            })
    }

    pub fn causes(&self) -> impl Iterator<Item = &Cause> {
        self.new_revisions().flat_map(|revision| &revision.causes)
    }

    pub fn urls(&self) -> impl Iterator<Item = &Url> {
        self.consequences
            .iter()
            .filter_map(|consequence| match consequence {
                Consequence::Url(url) => Some(url),
                _ => None,
            })
    }

    pub fn min_pods(&self) -> Option<&MinPods> {
        self.consequences
            .iter()
            .find_map(|consequence| match consequence {
                Consequence::MinPods(min_pods) => Some(min_pods),
                _ => None,
            })
    }

    /// The Revisions whose pods are replaced in place.
    pub fn restarted(&self) -> &[Text] {
        for consequence in &self.consequences {
            if let Consequence::Restart(revisions) = consequence {
                return revisions;
            }
        }
        &[]
    }

    pub fn becomes_public(&self) -> bool {
        self.consequences.iter().any(Consequence::becomes_public)
    }

    /// Whether a reviewer must not miss this: something is deleted, or can be reached from outside in a new way.
    pub fn is_grave(&self) -> bool {
        self.action == Some(Action::Delete)
            || self.becomes_public()
            || self.urls().any(Url::is_new_and_public)
    }

    /// The changed fields that nothing else in the section tells of.
    pub fn news(&self) -> impl Iterator<Item = &FieldChange> {
        let fields = self.changes.iter().flat_map(|change| &change.fields);
        fields.filter(|field| field.relevance == Relevance::News)
    }

    /// Those of the news that are in the source itself.
    pub fn edited_fields(&self) -> impl Iterator<Item = &FieldChange> {
        let own = self
            .changes
            .iter()
            .filter(|change| change.key == self.source);
        let fields = own.flat_map(|change| &change.fields);
        fields.filter(|field| field.relevance == Relevance::News)
    }

    /// Whether the consequences and the source's own fields say all, and the other objects would only repeat them.
    pub fn has_only_edits(&self) -> bool {
        !self.is_unexplained()
            && self.news().count() == self.edited_fields().count()
            && !self.changes.iter().any(Change::is_whole)
    }

    /// Whether objects change, and neither a consequence nor a notable field says why. Every field then matters.
    pub fn is_unexplained(&self) -> bool {
        let says_nothing = |consequence| matches!(consequence, &Consequence::NoNewRevision);
        let is_notable = |change: &Change| {
            change.is_whole() || change.fields.iter().any(|field| field.is_notable())
        };
        self.consequences.iter().all(says_nothing) && !self.changes.iter().any(is_notable)
    }
}
