//! What a reviewer should know about a diff, beyond what is wrong with the manifests.

use super::traffic::final_splits;
use super::{Action, Consequence, Section, pods};
use crate::api::keys;
use crate::api::revision::references;
use crate::api::rollout::Share;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Object};
use crate::plan::{Baseline, Plan};
use crate::status::workload;
use crate::value::{Field, FieldPath};

pub(super) fn warnings(plan: &Plan, sections: &[Section]) -> Vec<Diagnostic> {
    let mut found = [stale_pods(plan, sections), deleted_data(plan)].concat();
    if plan.baseline == Baseline::Live {
        let touched = sections
            .iter()
            .flat_map(|section| &section.changes)
            .filter_map(|change| change.before.as_ref());
        found.extend(touched.filter_map(|live| workload::still_rolling(&plan.before, live)));
    }
    let is_rewritten = |change: &super::Change| {
        change.key.kind == Kind::Deployment && change.action == Action::Change
    };
    if plan.baseline == Baseline::Live
        && plan.settings.release.hashes_deployments
        && plan.settings_before.is_none()
        && sections
            .iter()
            .flat_map(|section| &section.changes)
            .any(is_rewritten)
    {
        let message = "a live Deployment differs from the one that Knative would make. If the cause is an edit by hand, Knative leaves it until its own changes";
        found.push(
            Diagnostic::note(Code::DeploymentDrift, message).help(
                "knplan cannot tell that from a change of settings, and shows the difference",
            ),
        );
    }
    if plan.settings.config_maps.is_empty() && !sections.is_empty() {
        let message = format!(
            "no settings were found, so the defaults of Knative {} are assumed",
            plan.settings.release.name
        );
        let mut help = String::from("pass your cluster's `config-*` ConfigMaps with --config");
        if plan.baseline == Baseline::Live {
            help += "; without them, a changed domain, ingress class or queue-proxy may be no change at all";
        }
        found.push(Diagnostic::note(Code::AssumedSettings, message).help(help));
    }
    found
}

/// A ConfigMap or a Secret that changes under pods that go on running.
fn stale_pods(plan: &Plan, sections: &[Section]) -> Vec<Diagnostic> {
    let is_data = |object: &&Object| matches!(object.key.kind, Kind::ConfigMap | Kind::Secret);
    if !plan
        .after
        .objects()
        .filter(is_data)
        .any(|object| has_changed(plan, &object.key, None))
    {
        return Vec::new();
    }
    let restarts = |revision: &Key| {
        let consequences = sections
            .iter()
            .filter(|section| section.source.namespace == revision.namespace)
            .flat_map(|section| &section.consequences);
        consequences
            .into_iter()
            .any(|each| matches!(each, Consequence::Restart { revisions } if revisions.contains(&revision.name)))
    };
    let running = plan.after.objects().filter(|object| {
        object.key.kind == Kind::Revision
            && plan.before.get(&object.key).is_some()
            && pods::is_reachable(&plan.after, &object.key)
            && !is_on_its_way_out(plan, object)
    });
    let mut found = Vec::new();
    for revision in running {
        let source = plan.after.root_of(revision);
        let mut uses = references(Field::root(revision).at("spec"));
        uses.retain(|reference| {
            has_changed(
                plan,
                &revision.key.sibling(reference.kind, reference.name.text()),
                reference.key,
            )
        });
        uses.sort_by_key(|reference| {
            (reference.kind, reference.name.str(), !reference.is_variable)
        });
        uses.dedup_by_key(|reference| (reference.kind, reference.name.str()));
        for reference in uses.iter().filter(|_| !restarts(&revision.key)) {
            let effect = if reference.is_variable {
                "running pods keep the old values, and new pods get the new ones"
            } else {
                "its files change under the running process"
            };
            let message = format!(
                "the {} changes, but the pods of `{}` will not restart: {effect}",
                revision.key.sibling(reference.kind, reference.name.text()),
                revision.name()
            );
            let mut warning = Diagnostic::warning(Code::StalePods, message).help(
                "to roll it out, change the template too, or put a hash of the data in the name",
            );
            warning.subject = Some(source.key.subject());
            let prefix = FieldPath::of(if source.key.kind == Kind::Revision {
                &[]
            } else {
                &["spec", "template"]
            });
            found.push(match plan.sources.get(&source.key) {
                Some(manifest) => {
                    manifest.locate(warning.on(prefix.join(&reference.name.path().0)))
                }
                None => warning,
            });
        }
    }
    found
}

/// Whether all that still reaches a Revision is a rollout that is moving traffic away from it.
fn is_on_its_way_out(plan: &Plan, revision: &Object) -> bool {
    let ingresses = keys::routes(revision.annotations())
        .filter_map(|route| plan.after.get(&revision.key.sibling(Kind::Ingress, route)));
    let shares: Vec<Share> = ingresses
        .flat_map(final_splits)
        .flat_map(|(_, (shares, _))| shares)
        .collect();
    !shares.is_empty()
        && shares
            .iter()
            .all(|share| share.revision_name != *revision.name())
}

/// A ConfigMap or a Secret that the change deletes, while a template still needs it.
fn deleted_data(plan: &Plan) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (source, manifest) in &plan.sources {
        let root = Field::root(&manifest.body).at("spec");
        let spec = if source.kind == Kind::Revision {
            root
        } else {
            root.at("template").at("spec")
        };
        for reference in references(spec)
            .into_iter()
            .filter(|reference| !reference.is_optional)
        {
            let key = source.sibling(reference.kind, reference.name.text());
            if plan.before.get(&key).is_some() && plan.after.get(&key).is_none() {
                let message =
                    format!("this change deletes the {key}, and new pods cannot start without it");
                let warning =
                    Diagnostic::warning(Code::MissingReference, message).on(reference.name.path());
                found.push(manifest.locate(
                    warning.help("keep it, or see that something else puts it in the cluster"),
                ));
            }
        }
    }
    found
}

/// In one entry if `entry` names it, and else in any.
fn has_changed(plan: &Plan, key: &Key, entry: Option<&str>) -> bool {
    let Some((before, after)) = plan.before.get(key).zip(plan.after.get(key)) else {
        return false;
    };
    ["data", "binaryData"].iter().any(|field| {
        entry.map_or(before[*field].map() != after[*field].map(), |entry| {
            before[*field][entry] != after[*field][entry]
        })
    })
}
