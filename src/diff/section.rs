//! All the changes to one Knative object and its children.

use rustc_hash::FxHashMap;

use super::change::{Action, Change};
use super::consequence::{Cause, MinPods, NewRevision, Target, Traffic, Trigger, Url};
use super::fields::FieldChange;
use crate::kube::{Key, Kind};
use crate::plan::Plan;
use crate::value::Text;

#[derive(Clone)]
pub(crate) struct Section {
    pub parent: Key,
    /// The file of its manifest.
    pub file: Option<String>,
    /// What the manifests do to the Knative object itself. None if only its children change.
    pub action: Option<Action>,
    /// Whether its manifest differs from the one that was last applied.
    pub is_edited: bool,
    pub changes: Vec<Change>,

    // The consequences of those changes.
    pub new_revisions: Vec<NewRevision>,
    /// Whether a Service or Configuration changes, and gets no new Revision.
    pub keeps_revision: bool,
    /// The Revisions whose pods are replaced in place.
    pub restarted: Vec<Text>,
    pub shifts: Vec<Traffic>,
    pub urls: Vec<Url>,
    pub targets: Vec<Target>,
    /// The old Revisions that `config-gc` deletes, with all that they own.
    pub collected: Vec<Text>,
    /// None if the minimum stays as it is.
    pub min_pods: Option<MinPods>,
}

impl Section {
    /// A section with no consequences yet.
    pub(super) fn new(plan: &Plan, parent: &Key, changes: Vec<Change>) -> Self {
        let manifest = plan.parents.get(parent);
        Self {
            parent: parent.clone(),
            file: manifest.map(|it| it.origin.file().to_owned()),
            action: None,
            is_edited: false,
            changes,
            new_revisions: Vec::new(),
            keeps_revision: false,
            restarted: Vec::new(),
            shifts: Vec::new(),
            urls: Vec::new(),
            targets: Vec::new(),
            collected: Vec::new(),
            min_pods: None,
        }
    }

    /// The change to the split of the Route's own host, as opposed to a tag's.
    pub(crate) fn main_shift(&self) -> Option<&Traffic> {
        self.shifts.iter().find(|shift| shift.host.is_empty())
    }

    pub(crate) fn has_causes(&self) -> bool {
        self.causes().next().is_some()
    }

    pub(crate) fn causes(&self) -> impl Iterator<Item = &Cause> {
        self.new_revisions.iter().flat_map(|it| &it.causes)
    }

    /// The URLs whose scheme changes, each as it was and as it will be.
    pub(crate) fn scheme_changes(&self) -> Vec<(&Url, &Url)> {
        let lost = self.urls.iter().filter(|url| !url.is_gained);
        let by_host = FxHashMap::from_iter(lost.map(|url| (url.host(), url)));
        let gained = self.urls.iter().filter(|url| url.is_gained);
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
        let own = self.changes.iter().filter(|it| it.key == self.parent);
        own.flat_map(Change::primary_fields)
    }

    /// The changes to children that add information beyond the consequences and the owner's own fields.
    pub(crate) fn notable_children(&self) -> impl Iterator<Item = &Change> {
        let comes_or_goes = matches!(self.action, Some(Action::Add | Action::Delete));
        self.changes.iter().filter(move |change| {
            let has_fields = change.key != self.parent && change.primary_fields().next().is_some();
            !comes_or_goes && (has_fields || (change.is_whole_object() && !self.implies(change)))
        })
    }

    /// Whether a consequence implies this child: each traffic tag has a Kubernetes Service, and each container an
    /// Image.
    fn implies(&self, child: &Change) -> bool {
        match child.key.kind {
            Kind::Service | Kind::Endpoints => self.is_edited && !self.urls.is_empty(),
            Kind::Image => self.has_causes(),
            _ => false,
        }
    }

    /// Whether objects change, and neither a consequence nor a notable field explains why. All fields are then shown.
    pub(crate) fn is_unexplained(&self) -> bool {
        let is_notable = |change: &Change| {
            change.is_whole_object() || change.fields.iter().any(FieldChange::is_notable)
        };
        self.new_revisions.is_empty()
            && self.shifts.is_empty()
            && self.min_pods.is_none()
            && !self.has_unusual_consequences()
            && !self.changes.iter().any(is_notable)
    }

    /// Whether the only effect is a new Revision, caused by an edit of the template, that gets all the traffic.
    pub(super) fn is_routine(&self) -> bool {
        let is_usual = |new: &NewRevision| new.trigger == Trigger::Template && new.pinned.is_none();
        self.has_causes()
            && self.new_revisions.iter().all(is_usual)
            && !self.shifts.is_empty()
            && self.shifts.iter().all(|shift| shift.after.len() == 1)
            && self.min_pods.iter().all(|pods| pods.uncounted.is_empty())
            && !self.has_unusual_consequences()
            && self.edited_fields().next().is_none()
            && self.notable_children().next().is_none()
    }

    /// Whether there is a consequence other than a new Revision, a traffic shift and a new minimum of pods.
    fn has_unusual_consequences(&self) -> bool {
        !(self.restarted.is_empty()
            && self.urls.is_empty()
            && self.targets.is_empty()
            && self.collected.is_empty())
    }
}
