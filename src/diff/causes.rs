//! Why a Knative object gets a new Revision.

use super::change::{Action, Change};
use super::consequence::{Cause, NewRevision, Trigger};
use super::fields::{self, FieldChange};
use super::traffic;
use crate::kube::{Key, Kind};
use crate::plan::Plan;
use crate::value::Value;

/// `revision` is the element of `changes` that adds the Revision.
pub(super) fn new_revision(
    plan: &Plan,
    root: &Key,
    revision: &Change,
    changes: &[Change],
) -> NewRevision {
    let fields = template_changes(root, changes).into_iter();
    let causes: Vec<Cause> = fields.map(|field| cause(plan, root, field)).collect();
    let mut parents = changes.iter().filter(|change| change.key.kind.is_serving());
    let trigger = if !causes.is_empty() {
        Trigger::Template
    } else if plan.before.get(root).is_none() {
        Trigger::Created
    } else if parents.any(|change| change.action == Action::Replace) {
        Trigger::Recreated
    } else {
        Trigger::Missing
    };
    NewRevision {
        name: revision.key.name.clone(),
        predecessor: revision.predecessor().map(|key| key.name.clone()),
        trigger,
        causes,
        pinned: traffic::pinned(plan, root, revision),
    }
}

/// The changes to the template that the newest Revision was made from.
pub(super) fn template_changes<'a>(root: &Key, changes: &'a [Change]) -> Vec<&'a FieldChange> {
    for key in template_objects(root) {
        let own = changes.iter().filter(|change| change.key == key);
        let fields = own.flat_map(|change| &change.fields);
        let in_template: Vec<_> = fields.filter(|field| field.path.is_in_template()).collect();
        if !in_template.is_empty() {
            return in_template;
        }
    }
    Vec::new()
}

/// Knative also creates a Revision for some edits that have no effect, such as adding `{}`. If there is no other cause,
/// this adds those edits to `changes`.
pub(super) fn add_literal_changes(plan: &Plan, root: &Key, changes: &mut Vec<Change>) {
    if !template_changes(root, changes).is_empty() {
        return;
    }
    for key in template_objects(root) {
        let (Some(before), Some(after)) = (plan.before.get(&key), plan.after.get(&key)) else {
            continue;
        };
        let fields = fields::compare_templates(before, after);
        if fields.is_empty() {
            continue;
        }
        match changes.binary_search_by(|change| change.key.cmp(&key)) {
            Ok(index) => changes[index].fields.extend(fields),
            Err(index) => changes.insert(index, Change::of_fields(before, after, fields)),
        }
    }
}

/// The objects whose templates are compared: the root, then its Configuration. A changed default or a reverted manual
/// edit shows only in the Configuration.
fn template_objects(root: &Key) -> Vec<Key> {
    let mut holders = vec![root.clone(), root.with_kind(Kind::Configuration)];
    holders.dedup();
    holders
}

fn cause(plan: &Plan, root: &Key, field: &FieldChange) -> Cause {
    // A removed value has no line.
    let manifest = plan.parents.get(root).filter(|_| field.after.exists());
    let path = field.path.by_index();
    let earlier = match &field.before {
        Value::List(_) => field.before.to_string(),
        other => other.str().to_owned(),
    };
    Cause {
        field: field.clone(),
        place: manifest.and_then(|manifest| manifest.origin.changed_key(&path, &earlier)),
    }
}
