//! A Revision's Deployment.

use std::rc::Rc;

use k8s_openapi::api::apps::v1::{DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::metadata;
use super::pod_spec::pod_spec;
use crate::api::codec::Encode;
use crate::api::conditions::REPLICA_FAILURE;
use crate::api::keys::{self, autoscaling};
use crate::api::kubernetes::{
    Deployment, KeptDeploymentSpec, Workload, WorkloadSpec, label_selector,
};
use crate::api::serving::{Revision, RevisionStatus};
use crate::api::{Metadata, names};
use crate::controllers::context::{Context, Halt, Outcome};
use crate::controllers::world::World;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::duration::Duration;
use crate::kube::validation::validate_pods;
use crate::kube::{Key, Kind, Object};
use crate::settings::{Release, Releases, Settings};
use crate::value::{Map, Value, object, omit_empty};

const KEEPS_NO_HISTORY: Releases = Releases::since("1.17");
pub(super) const NAMES_DEFAULT_CONTAINER: Releases = Releases::since("1.17");
/// Before, an update replaced the pods' metadata whole, which undid `kubectl rollout restart`.
const MERGES_METADATA: Releases = Releases::since("1.20.1");
/// A Deployment is rewritten only when a hash of the desired one changes, so edits by hand last until then.
pub(crate) const HASHES_DEPLOYMENTS: Releases = Releases::since("1.22");

pub(super) fn save(
    context: &mut Context,
    key: &Key,
    revision: &Revision,
    digests: &RevisionStatus,
) -> Outcome<Rc<Workload>> {
    // The digests are resolved once, before the first Deployment is built, so they cannot make it outdated.
    context.save_if_outdated(key, (), |context, ()| {
        let desired = deployment(revision, digests, context.world);
        let mut desired = desired.map_err(|error| context.fail(error))?;
        if let Some(existing) = context.get_stored(key) {
            let kept = context.decode_spec(&existing)?;
            keep_live_parts(&mut desired, &existing, kept, context.settings);
        }
        context.save_whole(desired)
    })?;
    let saved = context.get::<WorkloadSpec>(key).ok_or(Halt)?;
    if saved.status.conditions.get(REPLICA_FAILURE).is_true() {
        explain_refused_pods(context, key);
    }
    Ok(saved)
}

/// Mirrors `MakeDeployment`.
fn deployment(
    revision: &Revision,
    digests: &RevisionStatus,
    world: &World,
) -> Result<Object, Diagnostic> {
    let settings = world.settings;
    let metadata = Metadata {
        labels: metadata::labels(revision),
        annotations: metadata::annotations(revision, settings.release),
        ..revision.child(names::deployment(revision.name()))
    };
    let spec = DeploymentSpec {
        progress_deadline_seconds: Some(progress_deadline(revision, settings).seconds() as i32),
        // Only the starting size: the autoscaler owns this field afterwards.
        replicas: Some(initial_scale(revision, settings)),
        revision_history_limit: settings.release.is_in(KEEPS_NO_HISTORY).then_some(0),
        selector: label_selector(keys::REVISION_UID, &revision.metadata.uid),
        strategy: Some(DeploymentStrategy {
            rolling_update: Some(RollingUpdateDeployment {
                max_surge: None,
                max_unavailable: Some(IntOrString::Int(0)),
            }),
            type_: Some("RollingUpdate".into()),
        }),
        ..DeploymentSpec::default()
    };
    let template = object! {
        metadata: pod_metadata(revision, &metadata, settings.release),
        spec: pod_spec(revision, digests, world)?,
    };
    let mut deployment = Deployment::new(metadata, spec).encode();
    deployment.entry("spec").set("template", template);
    Ok(deployment)
}

fn pod_metadata(revision: &Revision, of_deployment: &Metadata, release: &Release) -> Value {
    let mut annotations = of_deployment.annotations.clone();
    if release.is_in(NAMES_DEFAULT_CONTAINER)
        && let Some(container) = revision.spec.serving_container()
        && !container.name.is_empty()
    {
        annotations.set(keys::DEFAULT_CONTAINER, container.name.as_str());
    }
    // These are copies, since `Field` tells the fields of an object apart by their addresses.
    let copy = |map: &Map| {
        let entries = map
            .iter()
            .map(|(key, value)| (key.clone(), value.text().into()));
        omit_empty(entries.collect::<Map>())
    };
    object! { annotations: copy(&annotations), labels: copy(&of_deployment.labels) }
}

/// Nothing checks the annotation on a Revision that was written by hand, and what does not parse counts as zero.
fn initial_scale(revision: &Revision, settings: &Settings) -> i32 {
    let scale = match autoscaling::INITIAL_SCALE.get(&revision.metadata.annotations) {
        Some(written) => written.parse().unwrap_or(0),
        None => settings.autoscaler.initial_scale,
    };
    scale.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// As with the initial scale, what does not parse counts as zero.
fn progress_deadline(revision: &Revision, settings: &Settings) -> Duration {
    match keys::PROGRESS_DEADLINE.get(&revision.metadata.annotations) {
        Some(written) => Duration::parse(written).unwrap_or_default(),
        None => settings.deployment.progress_deadline,
    }
}

/// Mirrors `checkAndUpdateDeployment`, as if the hash of the desired Deployment had changed.
fn keep_live_parts(
    desired: &mut Object,
    existing: &Object,
    kept: KeptDeploymentSpec,
    settings: &Settings,
) {
    // The autoscaler owns the replica count, and Kubernetes forbids changing the selector.
    desired.entry("spec").set("replicas", kept.replicas);
    desired
        .entry("spec")
        .set("selector", kept.selector.encode());

    if !settings.release.is_in(MERGES_METADATA) {
        desired.set_labels(desired.labels().union(existing.labels()));
        desired.set_annotations(existing.annotations().clone());
        return;
    }
    desired.set_labels(with_foreign_keys(desired.labels(), existing.labels()));
    desired.set_annotations(with_foreign_keys(
        desired.annotations(),
        existing.annotations(),
    ));
    if settings.release.is_in(HASHES_DEPLOYMENTS) {
        // The hash cannot be computed offline, so the stored one is kept.
        desired.set_label(
            keys::DEPLOYMENT_HASH,
            &existing.labels()[keys::DEPLOYMENT_HASH],
        );
    }

    let of_pods = desired.entry("spec").entry("template").entry("metadata");
    let live = kept.template.metadata;
    for (field, live) in [("labels", live.labels), ("annotations", live.annotations)] {
        let merged = with_foreign_keys(of_pods[field].map(), live.encode().map());
        of_pods.set(field, omit_empty(merged));
    }
}

/// Mirrors `mergeMetadata`: a key that is not Knative's keeps its live value, even against the Revision's.
fn with_foreign_keys(desired: &Map, live: &Map) -> Map {
    desired.union(&live.without(is_knatives))
}

fn is_knatives(key: &str) -> bool {
    key == keys::APP || key.contains("knative.dev/")
}

fn explain_refused_pods(context: &mut Context, key: &Key) {
    let Some(deployment) = context.cluster().get(key) else {
        return;
    };
    for mut error in validate_pods(deployment).0 {
        error.code = Code::ChildRefused;
        error.message = format!(
            "the cluster would refuse the pods of the {key}: {}",
            error.message
        );
        context.report_on(Kind::Deployment, error);
    }
}
