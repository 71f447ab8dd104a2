//! A Revision's Deployment.

use super::metadata::{self, APP_LABEL};
use super::pod_spec::pod_spec;
use crate::api::conditions::{Condition, Status};
use crate::api::keys::{self, autoscaling};
use crate::api::names;
use crate::api::revision::RevisionSpec;
use crate::controllers::World;
use crate::controllers::context::{Context, Outcome, Trouble};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::duration::Duration;
use crate::kube::validation::validate_pods;
use crate::kube::{Kind, Object};
use crate::value::{Map, Value, object, omit_empty};

pub(super) fn save(
    context: &mut Context,
    revision: &Object,
    status: &Status,
    existing: Option<Object>,
) -> Outcome<Object> {
    let inputs = object! {
        digests: [&status["containerStatuses"], &status["initContainerStatuses"]],
        metadata: &revision["metadata"],
        spec: revision.spec(),
    };
    let saved = context.unless_in_line(existing, inputs, |context, existing| {
        update(context, revision, status, existing)
    })?;
    explain_refused_pods(context, &saved);
    Ok(saved)
}

/// Mirrors `checkAndUpdateDeployment`, as if the hash of the desired Deployment had changed: it cannot be worked out
/// offline, so the stored one is kept.
fn update(
    context: &mut Context,
    revision: &Object,
    status: &Status,
    existing: Option<Object>,
) -> Outcome<Object> {
    let mut desired =
        deployment(revision, status, context.world).map_err(|finding| context.fail(finding))?;
    if let Some(existing) = &existing {
        let hash = Some(&existing.labels()[keys::DEPLOYMENT_HASH])
            .filter(|_| context.settings.release.hashes_deployments);
        keep_foreign_metadata(&mut desired, existing);
        desired.set_label(keys::DEPLOYMENT_HASH, hash);
        let spec = desired.entry("spec");
        // The autoscaler owns the first, and Kubernetes lets nobody change the second.
        ["replicas", "selector"]
            .into_iter()
            .for_each(|key| spec.set(key, &existing.spec()[key]));
        keep_foreign_metadata(spec.entry("template"), &existing.spec()["template"]);
    }
    context.save_whole(existing, desired)
}

fn explain_refused_pods(context: &mut Context, deployment: &Object) {
    if !Condition::of(deployment.status(), "ReplicaFailure").is_true() {
        return;
    }
    for mut finding in validate_pods(deployment).0 {
        finding.code = Code::ChildRefused;
        finding.message = format!(
            "the cluster would refuse the pods of the {}: {}",
            deployment.key, finding.message
        );
        context.troubles.push(Trouble {
            kind: Kind::Deployment,
            finding,
        });
    }
}

/// Mirrors `mergeMetadata`: a key that is not Knative's keeps its live value, even against the Revision's.
fn keep_foreign_metadata(desired: &mut Value, live: &Value) {
    for field in ["labels", "annotations"] {
        let foreign = live["metadata"][field]
            .map()
            .without(|key| key == APP_LABEL || key.contains("knative.dev/"));
        let merged = desired["metadata"][field].map().union(&foreign);
        desired.entry("metadata").set(field, omit_empty(merged));
    }
}

/// Mirrors `MakeDeployment`.
fn deployment(revision: &Object, status: &Status, world: &World) -> Result<Object, Diagnostic> {
    let (labels, annotations) = (metadata::labels(revision), metadata::annotations(revision));
    // Nothing checks these two on a Revision that was written by hand, and what does not parse counts as zero.
    let initial_scale = autoscaling::INITIAL_SCALE
        .get(revision.annotations())
        .map(|scale| scale.parse::<i64>().unwrap_or(0).min(i32::MAX.into()));
    let deadline = keys::PROGRESS_DEADLINE
        .get(revision.annotations())
        .map(|deadline| Duration::parse(deadline).unwrap_or_default());
    let serving_container = &RevisionSpec(revision.spec()).serving_container()["name"];
    let default_container = (!serving_container.is_empty())
        .then(|| Map::new().with("kubectl.kubernetes.io/default-container", serving_container));
    let spec = object! {
        progressDeadlineSeconds: deadline.unwrap_or(world.settings.deployment.progress_deadline).seconds(),
        replicas: initial_scale.unwrap_or(world.settings.autoscaler.initial_scale),
        revisionHistoryLimit: 0,
        selector: { matchLabels: Map::new().with(keys::REVISION_UID, revision.uid()) },
        strategy: { rollingUpdate: { maxUnavailable: 0 }, type: "RollingUpdate" },
        template: {
            metadata: { annotations: omit_empty(annotations.union(&default_container.unwrap_or_default())), labels: &labels },
            spec: pod_spec(revision, status, world)?,
        },
    };
    Ok(revision.child(
        Kind::Deployment,
        names::deployment(revision.name()),
        labels,
        annotations,
        spec,
    ))
}
