//! What happens to one object.

use json_patch::Patch;

use super::fields::{self, FieldChange, Relevance};
use super::patch;
use crate::kube::{Key, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Action {
    Add,
    Change,
    /// Deleted and made again.
    Replace,
    Delete,
}

impl Action {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Change => "change",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Change {
    pub action: Action,
    pub key: Key,
    /// The object before the change. For an added object, its predecessor if it has one.
    pub before: Option<Object>,
    pub after: Option<Object>,
    pub fields: Vec<FieldChange>,
    /// Whether it is deleted by garbage collection of an old Revision, which `Section::collected` lists.
    pub is_collected: bool,
}

impl Change {
    /// None if nothing that is compared differs.
    pub(super) fn between(before: Option<&Object>, after: Option<&Object>) -> Option<Self> {
        let action = match (before, after) {
            (None, _) => Action::Add,
            (Some(_), None) => Action::Delete,
            (Some(before), Some(after)) if before.key != after.key => Action::Add,
            (Some(before), Some(after)) if before.uid() != after.uid() => Action::Replace,
            (Some(_), Some(_)) => Action::Change,
        };
        let fields = match (before, after) {
            (Some(before), Some(after)) => fields::compare(before, after),
            _ => Vec::new(),
        };
        if action == Action::Change && fields.is_empty() {
            return None;
        }
        Some(Self {
            action,
            key: after.or(before)?.key.clone(),
            before: before.cloned(),
            after: after.cloned(),
            fields,
            is_collected: false,
        })
    }

    /// An object that is updated in place, with these changes.
    pub(super) fn of_fields(before: &Object, after: &Object, fields: Vec<FieldChange>) -> Self {
        Self {
            action: Action::Change,
            key: after.key.clone(),
            before: Some(before.clone()),
            after: Some(after.clone()),
            fields,
            is_collected: false,
        }
    }

    /// Whether nothing is left to show, once fields have been taken out.
    pub(super) fn is_empty(&self) -> bool {
        self.action == Action::Change && self.fields.is_empty()
    }

    /// For a new Revision or one of its children, the object that it takes over from.
    pub(crate) fn predecessor(&self) -> Option<&Key> {
        match (self.action, &self.before) {
            (Action::Add, Some(before)) => Some(&before.key),
            _ => None,
        }
    }

    /// The changed fields that nothing else in the section explains.
    pub(crate) fn primary_fields(&self) -> impl Iterator<Item = &FieldChange> {
        let fields = self.fields.iter();
        fields.filter(|field| field.relevance == Relevance::Primary)
    }

    /// Whether the whole object is added, replaced or deleted, and no predecessor or consequence explains that.
    pub(crate) fn is_whole_object(&self) -> bool {
        self.action != Action::Change && self.predecessor().is_none() && !self.is_collected
    }

    /// What turns the old object into the new one. It is empty for a deletion.
    pub(crate) fn patch(&self) -> Patch {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => patch::changing(before, after, &self.fields),
            (None, Some(after)) => patch::creating(after),
            (_, None) => Patch::default(),
        }
    }
}
