//! What a reviewer should know about a diff, beyond what is wrong with the manifests.

use rustc_hash::FxHashSet;

use super::change::{Action, Change};
use super::pods;
use super::section::Section;
use super::still_rolling::still_rolling;
use super::traffic::final_revisions;
use crate::api::keys;
use crate::api::revision::references;
use crate::controllers::HASHES_DEPLOYMENTS;
use crate::diagnostic::{Code, Diagnostic, all_of};
use crate::kube::{Key, Kind, Object};
use crate::plan::{Baseline, Plan};
use crate::value::{Field, FieldPath};

pub(super) fn warnings(plan: &Plan, sections: &[Section]) -> Vec<Diagnostic> {
    let mut diagnostics = stale_pods(plan, sections);
    if plan.baseline == Baseline::Live {
        for change in sections.iter().flat_map(|section| &section.changes) {
            if let Some(live) = &change.before {
                diagnostics.extend(still_rolling(&plan.before, live));
            }
        }
        diagnostics.extend(deployment_drift(plan, sections));
    }
    // If the change only deletes objects, those were planned with the base's settings.
    let settings = match sections.iter().all(|it| it.action == Some(Action::Delete)) {
        true => plan.earlier_settings(),
        false => &plan.settings,
    };
    if settings.config_maps.is_empty()
        && plan.settings.config_maps.is_empty()
        && !sections.is_empty()
    {
        diagnostics.push(assumed_settings(plan));
    }
    diagnostics
}

fn deployment_drift(plan: &Plan, sections: &[Section]) -> Option<Diagnostic> {
    if !plan.settings.release.is_in(HASHES_DEPLOYMENTS) || plan.settings_before.is_some() {
        return None;
    }
    let is_rewritten =
        |change: &Change| change.key.kind == Kind::Deployment && change.action == Action::Change;
    let mut changes = sections.iter().flat_map(|section| &section.changes);
    if !changes.any(is_rewritten) {
        return None;
    }
    let message = "a live Deployment differs from the one that Knative would make. If the cause is an edit by hand, Knative keeps the edit until its desired Deployment changes";
    let help =
        "knplan cannot tell a manual edit from a change of settings, and shows the difference";
    Some(Diagnostic::note(Code::DeploymentDrift, message).help(help))
}

fn assumed_settings(plan: &Plan) -> Diagnostic {
    let release = plan.settings.release.name;
    let found = plan.settings.config_maps.modelled_names();
    let mut message = if found.is_empty() {
        format!("no settings were found, so the defaults of Knative {release} are assumed")
    } else {
        format!(
            "knplan found only {}, so the defaults of Knative {release} are assumed for the other settings",
            all_of(&found)
        )
    };
    let mut help = String::from("pass your cluster's `config-*` ConfigMaps with --config");
    if plan.settings.is_inferred {
        message += ", with the ingress class and the domain that the dump shows";
    }
    if plan.baseline == Baseline::Live {
        help += "; without them, a change to the queue-proxy, to TLS or to the form of a host may not be a real change";
    }
    Diagnostic::note(Code::AssumedSettings, message).help(help)
}

/// Warns of each ConfigMap or Secret that changes under pods that go on running.
fn stale_pods(plan: &Plan, sections: &[Section]) -> Vec<Diagnostic> {
    let is_changed_data = |object: &Object| {
        matches!(object.key.kind, Kind::ConfigMap | Kind::Secret)
            && has_changed(plan, &object.key, None)
    };
    if !plan.after.objects().any(is_changed_data) {
        return Vec::new();
    }
    let mut restarted = FxHashSet::default();
    for section in sections {
        for name in &section.restarted {
            restarted.insert(section.parent.sibling(Kind::Revision, name.clone()));
        }
    }
    let mut diagnostics = Vec::new();
    for object in plan.after.objects() {
        if is_running_revision(plan, object) && !restarted.contains(&object.key) {
            diagnostics.extend(stale_pods_of(plan, object));
        }
    }
    diagnostics
}

/// Whether an object is a Revision that has pods before the change, and keeps them.
fn is_running_revision(plan: &Plan, object: &Object) -> bool {
    object.key.kind == Kind::Revision
        && plan.before.get(&object.key).is_some()
        && pods::is_reachable(&plan.after, &object.key)
        && !is_draining(plan, object)
}

/// Whether a Revision's only traffic comes from a rollout that is moving traffic away from it.
fn is_draining(plan: &Plan, revision: &Object) -> bool {
    let mut staying = FxHashSet::default();
    for route in keys::routes(revision.annotations()) {
        if let Some(ingress) = plan.after.get(&revision.key.sibling(Kind::Ingress, route)) {
            staying.extend(final_revisions(ingress));
        }
    }
    !staying.is_empty() && !staying.contains(revision.name())
}

fn stale_pods_of(plan: &Plan, revision: &Object) -> Vec<Diagnostic> {
    let mut changed = Vec::new();
    for reference in references(Field::root(revision).at("spec")) {
        let data = revision.key.sibling(reference.kind, reference.name.text());
        if has_changed(plan, &data, reference.key) {
            changed.push((data, reference));
        }
    }
    // Each ConfigMap or Secret gets one warning. A stale variable is the worse effect, so that one is kept.
    changed.sort_by_key(|(data, reference)| (data.clone(), !reference.is_variable));
    changed.dedup_by_key(|(data, _)| data.clone());

    let parent = &plan.after.root_of(revision).key;
    let template = match parent.kind {
        Kind::Revision => FieldPath::default(),
        _ => FieldPath::of(&["spec", "template"]),
    };
    let mut diagnostics = Vec::new();
    for (data, reference) in changed {
        let effect = if reference.is_variable {
            "running pods keep the old values, and new pods get the new ones"
        } else {
            "its files change under the running process"
        };
        let name = revision.name();
        let message =
            format!("the {data} changes, but the pods of `{name}` will not restart: {effect}");
        let help = "to roll it out, change the template too, or put a hash of the data in the name";
        let mut warning = Diagnostic::warning(Code::StalePods, message).help(help);
        warning.subject = Some(parent.subject());
        if let Some(manifest) = plan.parents.get(parent) {
            let path = template.clone().join(&reference.name.path().0);
            warning = manifest.locate(warning.on(path));
        }
        diagnostics.push(warning);
    }
    diagnostics
}

/// Whether a ConfigMap or Secret differs in the given entry, or in any entry if none is given.
fn has_changed(plan: &Plan, data: &Key, entry: Option<&str>) -> bool {
    let (Some(before), Some(after)) = (plan.before.get(data), plan.after.get(data)) else {
        return false;
    };
    ["data", "binaryData"].into_iter().any(|field| match entry {
        Some(entry) => before[field][entry] != after[field][entry],
        None => before[field].map() != after[field].map(),
    })
}
