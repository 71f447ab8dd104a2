//! The cluster that a plan starts from, and what can be learnt from it.

use base64::Engine;
use md5::{Digest, Md5};
use rustc_hash::FxHashMap;

use crate::api::keys::{self, networking::ROLLOUT};
use crate::api::revision::QUEUE_PROXY;
use crate::api::rollout::Rollout;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::settings::{ConfigMaps, Release};
use crate::value::{Map, Text, Value, object};

/// 2000-01-01, in nanoseconds since 1970.
const TIME_WITHOUT_ANY: i64 = 946_684_800_000_000_000;

#[derive(Clone, Default)]
pub struct Live {
    pub(super) cluster: Cluster,
    pub(super) config_maps: ConfigMaps,
    /// Known only of a predicted cluster.
    pub(super) release: Option<&'static Release>,
}

impl Live {
    pub fn new(dump: &[Manifest]) -> Self {
        Self {
            cluster: dump.iter().filter_map(stored).collect(),
            config_maps: ConfigMaps::find(dump, false),
            release: None,
        }
    }

    pub(super) fn newest_time(&self) -> i64 {
        // Times in UTC sort as text, so only the newest is parsed.
        let written = self.cluster.objects().flat_map(|object| {
            let of_conditions = object.status()["conditions"]
                .items()
                .iter()
                .map(|condition| &condition["lastTransitionTime"]);
            of_conditions.chain([
                &object["metadata"]["creationTimestamp"],
                &object.annotations()[keys::ROUTING_STATE_MODIFIED],
            ])
        });
        let newest = written.filter_map(Value::as_str).max().and_then(|text| {
            i64::try_from(text.parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok()
        });
        let rollouts = self
            .of_kind(Kind::Ingress)
            .map(|ingress| ingress.annotations()[ROLLOUT].str())
            .filter(|text| text.contains("starttime"));
        let paces = rollouts
            .filter_map(|text| Rollout::parse(text).ok())
            .flat_map(|rollout| rollout.configurations)
            .map(|each| each.step_params);
        let last_steps = paces.map(|pace| {
            pace.start_time
                .max(pace.next_step_time.saturating_sub(pace.step_duration))
        });
        last_steps.chain(newest).fold(TIME_WITHOUT_ANY, i64::max)
    }

    pub(super) fn queue_proxy_image(&self) -> Option<Text> {
        let images = self.of_kind(Kind::Deployment).filter_map(|deployment| {
            let sidecar = deployment.spec()["template"]["spec"]["containers"]
                .items()
                .iter()
                .find(|each| each["name"].str() == QUEUE_PROXY)?;
            Some((age(deployment), sidecar["image"].text()))
        });
        images.max().map(|(_, image)| image)
    }

    /// What each tag stood for when a Revision last resolved it.
    pub fn digests(&self) -> FxHashMap<Text, Text> {
        let mut revisions: Vec<&Object> = self.of_kind(Kind::Revision).collect();
        revisions.sort_by_key(|revision| age(revision));
        let resolved = revisions.into_iter().flat_map(|revision| {
            let pairs = |list: &str, statuses: &str| {
                revision.spec()[list]
                    .items()
                    .iter()
                    .zip(revision.status()[statuses].items())
            };
            pairs("containers", "containerStatuses")
                .chain(pairs("initContainers", "initContainerStatuses"))
        });
        resolved
            .filter_map(|(container, status)| {
                Some((
                    container["image"].text(),
                    status["imageDigest"].str().split_once('@')?.1.into(),
                ))
            })
            .collect()
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.cluster
            .objects()
            .filter(move |object| object.key.kind == kind)
    }
}

/// Orders objects from old to new, the same way on every run.
fn age(object: &Object) -> (&str, &Key) {
    (object["metadata"]["creationTimestamp"].str(), &object.key)
}

/// An object in the form in which it is stored, if a plan has any use for it.
fn stored(manifest: &Manifest) -> Option<Object> {
    let mut object = manifest
        .object()
        .filter(|object| object.key.kind != Kind::KnativeServing)?;
    if object.key.kind == Kind::Secret {
        return Some(Object::new(
            object.key.clone(),
            object! { data: fingerprints(&object) },
        ));
    }
    // Older clients write this null, and the webhook drops it.
    if object.spec()["template"]["metadata"]
        .map()
        .get("creationTimestamp")
        == Some(&Value::Null)
    {
        object
            .entry("spec")
            .entry("template")
            .entry("metadata")
            .remove("creationTimestamp");
    }
    Some(object)
}

/// A Secret is kept only as far as it takes to see that it has changed.
fn fingerprints(secret: &Object) -> Map {
    let encoded = secret["data"]
        .map()
        .iter()
        .map(|(key, value)| (key, value.str().to_owned()));
    let plain = secret["stringData"]
        .map()
        .iter()
        .map(|(key, value)| (key, base64::prelude::BASE64_STANDARD.encode(value.str())));
    encoded
        .chain(plain)
        .map(|(key, value)| {
            (
                key.clone(),
                format!("{:x?}", Md5::digest(value).as_slice()).into(),
            )
        })
        .collect()
}

/// Stores the other kinds in the manifests: the ConfigMaps that pods read, the Services that hold names, the claims.
/// With `replace`, those that were there before go.
pub(super) fn add_context(
    cluster: &mut Cluster,
    manifests: &[Manifest],
    replace: bool,
    diagnostics: &mut Vec<Diagnostic>,
) {
    if replace {
        let earlier: Vec<Key> = cluster
            .objects()
            .filter(|object| !object.key.kind.is_source() && object.owners().is_empty())
            .map(|object| object.key.clone())
            .collect();
        earlier.iter().for_each(|key| drop(cluster.delete(key)));
    }
    let others = manifests
        .iter()
        .filter(|manifest| manifest.kind().is_some_and(|kind| !kind.is_source()));
    // What has an owner is a dump's or an earlier render's, and nobody applies it.
    for manifest in others {
        let Some(object) = stored(manifest).filter(|object| object.owners().is_empty()) else {
            continue;
        };
        let is_data = matches!(
            object.key.kind,
            Kind::ConfigMap | Kind::Secret | Kind::ClusterDomainClaim
        );
        match cluster
            .get(&object.key)
            .filter(|_| !is_data)
            .map(|held| cluster.root_of(held))
        {
            None => drop(cluster.put(object)),
            Some(source) if source.key.kind.is_source() => {
                let message = format!(
                    "Knative has made the {} for the {}, and will fight this manifest over it",
                    object.key, source.key
                );
                diagnostics.push(manifest.locate(
                    Diagnostic::warning(Code::NotOwned, message).help("choose another name"),
                ));
            }
            Some(_) => {}
        }
    }
}

/// Sorted.
pub(super) fn unowned_sources(cluster: &Cluster) -> Vec<Key> {
    let mut keys: Vec<Key> = cluster
        .objects()
        .filter(|object| object.key.kind.is_source() && cluster.lineage(object).nth(1).is_none())
        .map(|object| object.key.clone())
        .collect();
    keys.sort();
    keys
}
