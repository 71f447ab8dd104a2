//! Compares one Knative object and its children, before and after a plan.

use std::collections::BTreeMap;

use super::causes::{add_literal_changes, new_revision, template_changes};
use super::change::{Action, Change};
use super::consequence::Consequence;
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
        source: root.clone(),
        file: file_of(plan, root),
        action: own_change.map(|change| change.action),
        is_edited: own_change.is_some() && is_edited(plan, root),
        consequences: consequences(plan, root, &changes),
        changes,
    };
    relevance::mark_repeats(&mut section);
    Some(section)
}

pub(super) fn file_of(plan: &Plan, source: &Key) -> Option<String> {
    Some(plan.sources.get(source)?.origin.file().to_owned())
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
    let min_pods = pods::minimum(plan, root)?;
    Some(Section {
        source: root.clone(),
        file: file_of(plan, root),
        action: None,
        is_edited: false,
        consequences: vec![Consequence::MinPods(min_pods)],
        changes: Vec::new(),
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
    if !root.kind.is_source() || plan.unedited.contains(root) {
        return false;
    }
    let before = last_applied(&plan.before, root);
    before.is_none() || before != last_applied(&plan.after, root)
}

fn last_applied<'a>(cluster: &'a Cluster, source: &Key) -> Option<&'a str> {
    cluster.get(source)?.annotations()[LAST_APPLIED].as_str()
}

fn consequences(plan: &Plan, root: &Key, changes: &[Change]) -> Vec<Consequence> {
    let of_kind = |kind: Kind| changes.iter().filter(move |change| change.key.kind == kind);
    let mut consequences = Vec::new();
    for revision in of_kind(Kind::Revision) {
        if revision.action == Action::Add {
            let revision = new_revision(plan, root, revision, changes);
            consequences.push(Consequence::NewRevision(revision));
        }
    }
    let has_template = matches!(root.kind, Kind::KnativeService | Kind::Configuration);
    let is_own_change = |change: &Change| change.key == *root && change.action == Action::Change;
    if consequences.is_empty() && has_template && changes.iter().any(is_own_change) {
        consequences.push(Consequence::NoNewRevision);
    }

    let restarted = pods::restarted(plan, changes);
    if !restarted.is_empty() {
        consequences.push(Consequence::Restart(restarted));
    }
    for ingress in of_kind(Kind::Ingress) {
        for shift in traffic::shifts(plan, ingress) {
            consequences.push(Consequence::Traffic(shift));
        }
        for url in traffic::urls(plan, ingress) {
            consequences.push(Consequence::Url(url));
        }
    }
    for mapping in of_kind(Kind::DomainMapping) {
        if let Some(target) = traffic::target(plan, mapping) {
            consequences.push(Consequence::Target(target));
        }
    }
    let collected = of_kind(Kind::Revision).filter(|revision| revision.is_collected);
    let collected: Vec<_> = collected.map(|it| it.key.name.clone()).collect();
    if !collected.is_empty() {
        consequences.push(Consequence::Collected(collected));
    }
    if let Some(min_pods) = pods::minimum(plan, root) {
        consequences.push(Consequence::MinPods(min_pods));
    }
    consequences
}
