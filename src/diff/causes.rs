//! Why a source gets a new Revision.

use super::change::Change;
use super::consequence::Cause;
use super::fields::FieldChange;
use crate::kube::{Key, Kind};
use crate::plan::Plan;
use crate::value::Step;

pub(super) fn causes(plan: &Plan, root: &Key, changes: &[Change]) -> Vec<Cause> {
    let fields = template_changes(root, changes);
    fields
        .into_iter()
        .map(|field| cause(plan, root, field))
        .collect()
}

/// The changes to the template that the newest Revision was made from.
pub(super) fn template_changes<'a>(root: &Key, changes: &'a [Change]) -> Vec<&'a FieldChange> {
    let change_of = |key: &Key| changes.iter().find(|change| change.key == *key);
    // A default that has moved may reach the Configuration without changing the Service.
    let change = change_of(root).or_else(|| change_of(&root.namesake(Kind::Configuration)));
    let Some(change) = change else {
        return Vec::new();
    };
    let fields = change.fields.iter();
    fields.filter(|field| field.path.is_in_template()).collect()
}

fn cause(plan: &Plan, root: &Key, field: &FieldChange) -> Cause {
    let mut path = field.path.by_index();
    // The index of an item that is gone now stands for another item.
    if !field.after.exists() && matches!(path.0.last(), Some(Step::Index(_))) {
        path.0.pop();
    }
    let manifest = plan.sources.get(root);
    Cause {
        path: field.path.clone(),
        before: field.before.clone(),
        after: field.after.clone(),
        place: manifest.map(|manifest| manifest.origin.key(&path)),
    }
}
