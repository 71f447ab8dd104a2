//! Compares one Knative object and its children, before and after a plan.

use std::collections::BTreeMap;

use super::causes::{add_literal_changes, new_revision, template_changes};
use super::change::{Action, Change};
use super::fields::{FieldChange, Relevance};
use super::ignore::{self, Ignore};
use super::section::Section;
use super::successors::Succession;
use super::{pods, relevance, traffic};
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, LAST_APPLIED, Object};
use crate::plan::Plan;

/// None if neither the object nor its children change.
pub(super) fn compare(plan: &Plan, root: &Key, ignores: &[Ignore]) -> Option<Section> {
    let succession = Succession::find(plan, root);
    let mut changes = changes(plan, root, succession.as_ref());
    if changes.is_empty() {
        return rescaled(plan, root);
    }

    if succession.is_some() {
        add_literal_changes(plan, root, &mut changes);
    }
    relevance::mark_incidental(&mut changes, succession.as_ref());
    let had_causes = !template_changes(root, &changes).is_empty();
    ignore::hide(&mut changes, ignores);
    if had_causes && template_changes(root, &changes).is_empty() {
        hide_new_revision(&mut changes);
    }
    if changes.is_empty() {
        return None;
    }

    let own_change = changes.iter().find(|change| change.key == *root);
    let mut section = Section {
        action: own_change.map(|change| change.action),
        is_edited: own_change.is_some() && is_edited(plan, root),
        ..Section::new(plan, root, changes)
    };
    add_consequences(plan, &mut section);
    relevance::mark_repeats(&mut section);
    Some(section)
}

/// Sorted by key.
fn changes(plan: &Plan, root: &Key, succession: Option<&Succession>) -> Vec<Change> {
    let mut sides: BTreeMap<&Key, (Option<&Object>, Option<&Object>)> = BTreeMap::new();
    for before in Plan::members(&plan.before, root) {
        sides.insert(&before.key, (Some(before), None));
    }
    for after in Plan::members(&plan.after, root) {
        sides.entry(&after.key).or_default().1 = Some(after);
    }
    let mut changes = Vec::new();
    for (key, (before, after)) in sides {
        let before = before.or_else(|| succession?.predecessor(key));
        changes.extend(Change::between(before, after));
    }
    for change in &mut changes {
        if let (Action::Delete, Some(gone)) = (change.action, &change.before) {
            let mut lineage = plan.before.lineage(gone);
            change.is_collected = lineage.any(|owner| plan.collected.contains(&owner.key));
        }
    }
    changes
}

/// The autoscaler reads its settings at runtime, so they can add pods without changing any object.
fn rescaled(plan: &Plan, root: &Key) -> Option<Section> {
    let earlier = &plan.settings_before.as_ref()?.autoscaler;
    if !earlier.has_another_minimum_than(&plan.settings.autoscaler) {
        return None;
    }
    Some(Section {
        min_pods: Some(pods::minimum(plan, root)?),
        ..Section::new(plan, root, Vec::new())
    })
}

/// When every cause of a new Revision is ignored, so is the Revision and what follows from it.
fn hide_new_revision(changes: &mut Vec<Change>) {
    let mut fields = changes.iter().flat_map(|change| &change.fields);
    let edits_traffic = fields.any(|field| field.path.is_in_traffic());
    let follows = |field: &FieldChange| {
        field.relevance == Relevance::Incidental || (!edits_traffic && field.path.has_key("splits"))
    };
    for change in changes.iter_mut() {
        change.fields.retain(|field| !follows(field));
    }
    changes.retain(|change| {
        change.predecessor().is_none() && !change.is_collected && !change.is_empty()
    });
}

/// An object can change while its manifest does not, when an apply picks up a changed default.
fn is_edited(plan: &Plan, root: &Key) -> bool {
    if !root.kind.is_serving() || plan.unedited.contains(root) {
        return false;
    }
    let before = last_applied(&plan.before, root);
    before.is_none() || before != last_applied(&plan.after, root)
}

fn last_applied<'a>(cluster: &'a Cluster, parent: &Key) -> Option<&'a str> {
    cluster.get(parent)?.annotations()[LAST_APPLIED].as_str()
}

fn add_consequences(plan: &Plan, section: &mut Section) {
    let (root, changes) = (&section.parent, &section.changes);
    for change in changes {
        match change.key.kind {
            Kind::Revision if change.action == Action::Add => {
                let revision = new_revision(plan, root, change, changes);
                section.new_revisions.push(revision);
            }
            Kind::Revision if change.is_collected => {
                section.collected.push(change.key.name.clone())
            }
            Kind::Ingress => {
                section.shifts.extend(traffic::shifts(plan, change));
                section.urls.extend(traffic::urls(plan, change));
            }
            Kind::DomainMapping => section.targets.extend(traffic::target(plan, change)),
            _ => {}
        }
    }
    let has_template = matches!(root.kind, Kind::KnativeService | Kind::Configuration);
    section.keeps_revision =
        has_template && section.action == Some(Action::Change) && section.new_revisions.is_empty();
    section.restarted = pods::restarted(plan, changes);
    section.min_pods = pods::minimum(plan, root);
}
