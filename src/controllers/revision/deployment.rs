//! A Revision's Deployment.

use std::collections::BTreeMap;
use std::rc::Rc;

use k8s_openapi::api::apps::v1::{DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::metadata;
use super::pod_spec::pod_spec;
use crate::api::conditions::REPLICA_FAILURE;
use crate::api::keys::{self, autoscaling};
use crate::api::kubernetes::{
    Deployment, KeptDeploymentSpec, Workload, WorkloadSpec, label_selector, string_map,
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
use crate::value::Map;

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
        context.save_whole(desired.encode())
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
) -> Result<Deployment, Diagnostic> {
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
        template: PodTemplateSpec {
            metadata: Some(pod_metadata(revision, &metadata, settings.release)),
            spec: Some(pod_spec(revision, digests, world)?),
        },
        ..DeploymentSpec::default()
    };
    Ok(Deployment::new(metadata, spec))
}

fn pod_metadata(revision: &Revision, of_deployment: &Metadata, release: &Release) -> ObjectMeta {
    let mut annotations = of_deployment.annotations.clone();
    if release.is_in(NAMES_DEFAULT_CONTAINER)
        && let Some(container) = revision.spec.serving_container()
        && !container.name.is_empty()
    {
        annotations.set(keys::DEFAULT_CONTAINER, container.name.as_str());
    }
    ObjectMeta {
        labels: string_map(&of_deployment.labels),
        annotations: string_map(&annotations),
        ..ObjectMeta::default()
    }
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
    desired: &mut Deployment,
    existing: &Object,
    kept: KeptDeploymentSpec,
    settings: &Settings,
) {
    // The autoscaler owns the replica count, and Kubernetes forbids changing the selector.
    desired.spec.replicas = kept.replicas;
    desired.spec.selector = kept.selector;

    let own = &mut desired.metadata;
    if !settings.release.is_in(MERGES_METADATA) {
        own.labels = own.labels.union(existing.labels());
        own.annotations = existing.annotations().clone();
        return;
    }
    own.labels = with_foreign_keys(&own.labels, existing.labels());
    own.annotations = with_foreign_keys(&own.annotations, existing.annotations());
    if settings.release.is_in(HASHES_DEPLOYMENTS) {
        // The hash cannot be computed offline, so the stored one is kept.
        let hash = &existing.labels()[keys::DEPLOYMENT_HASH];
        own.labels.set(keys::DEPLOYMENT_HASH, hash);
    }

    let of_pods = desired.spec.template.metadata.get_or_insert_default();
    add_foreign_keys(&mut of_pods.labels, kept.template.metadata.labels);
    add_foreign_keys(&mut of_pods.annotations, kept.template.metadata.annotations);
}

/// Mirrors `mergeMetadata`: a key that is not Knative's keeps its live value, even against the Revision's.
fn with_foreign_keys(desired: &Map, live: &Map) -> Map {
    desired.union(&live.without(is_knatives))
}

/// The same for the pod template, whose maps are k8s-openapi's.
fn add_foreign_keys(
    desired: &mut Option<BTreeMap<String, String>>,
    live: Option<BTreeMap<String, String>>,
) {
    for (key, value) in live.unwrap_or_default() {
        if !is_knatives(&key) {
            desired.get_or_insert_default().insert(key, value);
        }
    }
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
