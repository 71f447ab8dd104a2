//! All the changes to one Knative object and its children.

use std::collections::BTreeMap;

use super::change::{Action, Change};
use super::consequence::{Cause, Consequence, MinPods, NewRevision, Traffic, Url};
use super::fields::FieldChange;
use crate::kube::{Key, Kind};
use crate::value::Text;

#[derive(Clone)]
pub(crate) struct Section {
    pub source: Key,
    /// The file of its manifest.
    pub file: Option<String>,
    /// What the manifests do to the Knative object itself. None if only its children change.
    pub action: Option<Action>,
    /// Whether its manifest differs from the one that was last applied.
    pub is_edited: bool,
    pub consequences: Vec<Consequence>,
    pub changes: Vec<Change>,
}

impl Section {
    pub(crate) fn shifts(&self) -> impl Iterator<Item = &Traffic> {
        self.consequences
            .iter()
            .filter_map(|consequence| match consequence {
                Consequence::Traffic(shift) => Some(shift),
                _ => None,
            })
    }

    pub(crate) fn new_revisions(&self) -> impl Iterator<Item = &NewRevision> {
        self.consequences
            .iter()
            .filter_map(|consequence| match consequence {
                Consequence::NewRevision(revision) => Some(revision),
                _ => None,
            })
    }

    pub(crate) fn causes(&self) -> impl Iterator<Item = &Cause> {
        self.new_revisions().flat_map(|revision| &revision.causes)
    }

    pub(crate) fn urls(&self) -> impl Iterator<Item = &Url> {
        self.consequences
            .iter()
            .filter_map(|consequence| match consequence {
                Consequence::Url(url) => Some(url),
                _ => None,
            })
    }

    pub(crate) fn min_pods(&self) -> Option<&MinPods> {
        self.consequences
            .iter()
            .find_map(|consequence| match consequence {
                Consequence::MinPods(min_pods) => Some(min_pods),
                _ => None,
            })
    }

    /// The Revisions whose pods are replaced in place.
    pub(crate) fn restarted(&self) -> &[Text] {
        for consequence in &self.consequences {
            if let Consequence::Restart(revisions) = consequence {
                return revisions;
            }
        }
        &[]
    }

    /// The URLs whose scheme changes, each as it was and as it will be.
    pub(crate) fn scheme_changes(&self) -> Vec<(&Url, &Url)> {
        let lost = self.urls().filter(|url| !url.is_gained);
        let by_host = BTreeMap::from_iter(lost.map(|url| (url.host(), url)));
        let gained = self.urls().filter(|url| url.is_gained);
        let pairs = gained.filter_map(|new| Some((*by_host.get(new.host())?, new)));
        pairs
            .filter(|(old, new)| old.is_public == new.is_public)
            .collect()
    }

    /// The images of a Knative object that is new.
    pub(crate) fn first_images(&self) -> Vec<&str> {
        let is_first = |change: &&Change| {
            change.key.kind == Kind::Revision && self.action == Some(Action::Add)
        };
        let revisions = self
            .changes
            .iter()
            .filter(is_first)
            .flat_map(|it| &it.after);
        let containers = revisions.flat_map(|revision| revision.spec()["containers"].items());
        containers.map(|it| it["image"].str()).collect()
    }

    /// The changed fields of the Knative object itself that no consequence already explains.
    pub(crate) fn edited_fields(&self) -> impl Iterator<Item = &FieldChange> {
        let own = self.changes.iter().filter(|it| it.key == self.source);
        own.flat_map(Change::primary_fields)
    }

    /// The changes to children that add information beyond the consequences and the owner's own fields.
    pub(crate) fn notable_children(&self) -> impl Iterator<Item = &Change> {
        let comes_or_goes = matches!(self.action, Some(Action::Add | Action::Delete));
        self.changes.iter().filter(move |change| {
            let has_fields = change.key != self.source && change.primary_fields().next().is_some();
            !comes_or_goes && (has_fields || (change.is_whole() && !self.implies(change)))
        })
    }

    /// Whether a consequence implies this child: each traffic tag has a Kubernetes Service, and each container an
    /// Image.
    fn implies(&self, child: &Change) -> bool {
        match child.key.kind {
            Kind::Service | Kind::Endpoints => self.is_edited && self.urls().next().is_some(),
            Kind::Image => self.causes().next().is_some(),
            _ => false,
        }
    }

    /// Whether objects change, and neither a consequence nor a notable field explains why. All fields are then shown.
    pub(crate) fn is_unexplained(&self) -> bool {
        let says_nothing = |consequence| matches!(consequence, &Consequence::NoNewRevision);
        let is_notable = |change: &Change| {
            change.is_whole() || change.fields.iter().any(|field| field.is_notable())
        };
        self.consequences.iter().all(says_nothing) && !self.changes.iter().any(is_notable)
    }
}
