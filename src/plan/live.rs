//! The cluster that a plan starts from, and what can be learnt from it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use rustc_hash::FxHashMap;

use crate::api::keys::{self, networking::ROLLOUT};
use crate::api::revision::QUEUE_PROXY;
use crate::api::rollout::Rollout;
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Manifest, Object};
use crate::lint::is_related_object;
use crate::settings::{ConfigMaps, Release};
use crate::value::{Map, Text, Value, object};

/// The time to use if the cluster has no timestamps: 2000-01-01, in nanoseconds since 1970.
const EARLIEST_TIME: i64 = 946_684_800_000_000_000;

#[derive(Clone, Default)]
pub struct Live {
    pub(super) cluster: Cluster,
    pub(super) config_maps: ConfigMaps,
    /// Set only if the cluster was predicted from a base.
    pub(super) release: Option<&'static Release>,
    /// The manifests of the Knative objects. Set only if the cluster was predicted from a base.
    pub(super) manifests: BTreeMap<Key, Manifest>,
    /// The objects in `manifests` that could not be planned, and so are not in `cluster`.
    pub(super) unplanned: BTreeMap<Key, Object>,
    /// The objects that Knative objects refer to, or that refer to them.
    pub(super) related: Vec<Manifest>,
}

impl Live {
    pub fn new(dump: &[Manifest]) -> Self {
        Self {
            cluster: dump.iter().filter_map(stored).collect(),
            config_maps: ConfigMaps::of_dump(dump),
            release: None,
            manifests: BTreeMap::new(),
            unplanned: BTreeMap::new(),
            related: related_objects(dump),
        }
    }

    /// In nanoseconds since 1970.
    pub(super) fn newest_time(&self) -> i64 {
        let mut newest = self.newest_timestamp().unwrap_or(0).max(EARLIEST_TIME);
        for ingress in self.of_kind(Kind::Ingress) {
            let annotation = ingress.annotations()[ROLLOUT].str();
            // Most Ingresses have no rollout, and this spares parsing theirs.
            if !annotation.contains("starttime") {
                continue;
            }
            for rollout in Rollout::parse(annotation)
                .unwrap_or_default()
                .configurations
            {
                let pace = rollout.step_params;
                let last_step = pace.next_step_time.saturating_sub(pace.step_duration);
                newest = newest.max(pace.start_time).max(last_step);
            }
        }
        newest
    }

    fn newest_timestamp(&self) -> Option<i64> {
        // Times in UTC sort as text, so only the newest is parsed.
        let mut newest = "";
        for object in self.cluster.objects() {
            newest = newest.max(object["metadata"]["creationTimestamp"].str());
            newest = newest.max(object.annotations()[keys::ROUTING_STATE_MODIFIED].str());
            for condition in object.status()["conditions"].items() {
                newest = newest.max(condition["lastTransitionTime"].str());
            }
        }
        let timestamp: k8s_openapi::jiff::Timestamp = newest.parse().ok()?;
        timestamp.as_nanosecond().try_into().ok()
    }

    /// The queue-proxy's image in the newest Deployment that has one.
    pub(super) fn queue_proxy_image(&self) -> Option<Text> {
        for deployment in self.oldest_first(Kind::Deployment).into_iter().rev() {
            for container in deployment.spec()["template"]["spec"]["containers"].items() {
                if container["name"].str() == QUEUE_PROXY {
                    return Some(container["image"].text());
                }
            }
        }
        None
    }

    /// The digest that each image tag was last resolved to.
    pub(crate) fn digests(&self) -> FxHashMap<Text, Text> {
        let mut digests = FxHashMap::default();
        for revision in self.oldest_first(Kind::Revision) {
            for (containers, statuses) in [
                ("containers", "containerStatuses"),
                ("initContainers", "initContainerStatuses"),
            ] {
                let containers = revision.spec()[containers].items();
                for (container, status) in
                    containers.iter().zip(revision.status()[statuses].items())
                {
                    if let Some((_, digest)) = status["imageDigest"].str().split_once('@') {
                        digests.insert(container["image"].text(), digest.into());
                    }
                }
            }
        }
        digests
    }

    /// In no particular order.
    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.cluster
            .objects()
            .filter(move |object| object.key.kind == kind)
    }

    /// Objects of the same age are sorted by key, so that the order is the same on every run.
    pub(super) fn oldest_first(&self, kind: Kind) -> Vec<&Object> {
        let mut objects: Vec<&Object> = self.of_kind(kind).collect();
        objects.sort_by_cached_key(|object| {
            (object["metadata"]["creationTimestamp"].str(), &object.key)
        });
        objects
    }
}

/// An object in the form in which it is stored. None if a plan has no use for it.
pub(super) fn stored(manifest: &Manifest) -> Option<Object> {
    let mut object = manifest.object()?;
    match object.key.kind {
        Kind::KnativeServing => return None,
        Kind::Secret => {
            let body = object! { data: fingerprints(&object) };
            return Some(Object::new(object.key, body));
        }
        _ => {}
    }
    // Older clients write this null, and the webhook drops it.
    let template_metadata = object.spec()["template"]["metadata"].map();
    if template_metadata.get("creationTimestamp") == Some(&Value::Null) {
        let template = object.entry("spec").entry("template");
        template.entry("metadata").remove("creationTimestamp");
    }
    Some(object)
}

/// Only hashes of a Secret's values are kept, which is enough to see that it has changed.
fn fingerprints(secret: &Object) -> Map {
    let fingerprint =
        |encoded: &str| Value::from(format!("{:x?}", Md5::digest(encoded).as_slice()));
    let mut entries = Vec::new();
    for (key, value) in secret["data"].map().iter() {
        entries.push((key.clone(), fingerprint(value.str())));
    }
    for (key, value) in secret["stringData"].map().iter() {
        entries.push((
            key.clone(),
            fingerprint(&BASE64_STANDARD.encode(value.str())),
        ));
    }
    entries.into_iter().collect()
}

/// The Knative objects that no other object in the cluster controls. Sorted.
pub(super) fn unowned_parents(cluster: &Cluster) -> Vec<Key> {
    let mut keys = Vec::new();
    for object in cluster.objects() {
        if object.key.kind.is_serving() && cluster.lineage(object).nth(1).is_none() {
            keys.push(object.key.clone());
        }
    }
    keys.sort();
    keys
}

pub(super) fn related_objects(manifests: &[Manifest]) -> Vec<Manifest> {
    manifests
        .iter()
        .filter(|it| is_related_object(it))
        .cloned()
        .collect()
}
