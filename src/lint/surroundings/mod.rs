//! The other objects of an environment, and the references between them and its sources.
//!
//! What is absent from the input is unknown, not missing. So this keeps what may serve as evidence: the names that are
//! there, and those that the change takes away.

mod deliveries;
mod inventory;
mod makers;
mod references;

pub(super) use deliveries::{Destination, destinations};
pub(crate) use deliveries::{delivered_namespaces, delivers_events};
pub(super) use inventory::{Inventory, Listed};
pub(super) use makers::{made_keys, may_be_made_elsewhere};
pub(super) use references::{Purpose, Reference, references_of, references_of_pinned};

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{app_label, is_issuer, is_traffic_policy};
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Manifest};
use crate::settings::Settings;

/// What the repository may deploy to a cluster beside the manifests, in a unit that was not built or not shared.
#[derive(Clone, Default)]
pub struct Unseen {
    /// The namespaces that may have more NetworkPolicies or AuthorizationPolicies.
    pub policies: BTreeSet<String>,
    pub issuers: bool,
}

impl Unseen {
    /// Stands for every namespace.
    pub(crate) const ANY: &str = "*";
}

/// What a plan was made of, and what came of it.
pub(crate) struct Planned<'a> {
    pub manifests: &'a [Manifest],
    /// What may be in the cluster too, although knplan's guess is that it belongs to another.
    pub elsewhere: &'a [Manifest],
    pub unseen: &'a Unseen,
    pub sources: &'a BTreeMap<Key, Manifest>,
    /// The neighbours that stay in the cluster, although the manifests lack them.
    pub staying: Vec<&'a Manifest>,
    /// The neighbours that the change deletes.
    pub deleted: Vec<&'a Manifest>,
    pub before: &'a Cluster,
    pub after: &'a Cluster,
    pub settings: &'a Settings,
    /// `before` is a dump. The controllers have then reported each Knative object that is missing.
    pub has_dump: bool,
    /// `before` is the plan of earlier manifests.
    pub has_base: bool,
}

pub(super) struct Surroundings<'a> {
    pub planned: &'a Planned<'a>,
    /// What pods use: ConfigMaps, Secrets, ServiceAccounts and claims.
    data: Inventory<'a>,
    deleted_data: Inventory<'a>,
    services: OnceCell<Inventory<'a>>,
    elsewhere: OnceCell<[Inventory<'a>; 2]>,
    volumes: OnceCell<Vec<&'a Manifest>>,
    /// The namespace and the label `app` of each workload's pods.
    apps: OnceCell<FxHashSet<(&'a str, &'a str)>>,
}

/// Whether an object is no source, and may bear on one all the same.
pub(crate) fn is_neighbour(manifest: &Manifest) -> bool {
    match manifest.kind() {
        Some(kind) => is_data(kind),
        None => {
            delivers_events(manifest)
                || makers::is_maker(manifest)
                || is_volume(manifest)
                || is_issuer(manifest)
                || is_traffic_policy(manifest)
                || app_label::app_selected_by(manifest).is_some()
        }
    }
}

fn is_volume(manifest: &Manifest) -> bool {
    manifest.body["kind"].str() == "PersistentVolume"
}

fn is_data(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::ConfigMap | Kind::Secret | Kind::ServiceAccount | Kind::PersistentVolumeClaim
    )
}

impl<'a> Surroundings<'a> {
    pub fn new(planned: &'a Planned<'a>) -> Self {
        Self {
            planned,
            data: Inventory::of_data(planned.objects()),
            deleted_data: Inventory::of_data(planned.deleted.iter().copied()),
            services: OnceCell::new(),
            elsewhere: OnceCell::new(),
            volumes: OnceCell::new(),
            apps: OnceCell::new(),
        }
    }

    /// If not, there is no evidence about anything that a pod uses.
    pub fn knows_any_data(&self) -> bool {
        !self.data.is_empty() || !self.deleted_data.is_empty()
    }

    /// The one that lists objects of this kind.
    pub fn inventory(&self, kind: Kind) -> &Inventory<'a> {
        if is_data(kind) {
            return &self.data;
        }
        self.services
            .get_or_init(|| Inventory::of_services(self.planned.manifests))
    }

    /// The PersistentVolumes.
    pub fn volumes(&self) -> &[&'a Manifest] {
        self.volumes
            .get_or_init(|| self.planned.objects().filter(|it| is_volume(it)).collect())
    }

    /// Whether a manifest gives pods in this namespace the label `app` with this value.
    pub fn has_app(&self, namespace: &str, app: &str) -> bool {
        let apps = self.apps.get_or_init(|| {
            let mut apps = FxHashSet::default();
            for manifest in self.planned.objects() {
                for app in app_label::apps_of(manifest) {
                    apps.insert((manifest.namespace.as_str(), app));
                }
            }
            apps
        });
        apps.contains(&(namespace, app))
    }

    /// Whether the object is in the cluster after the change, or something in the input is meant to make it.
    pub fn has(&self, key: &Key) -> bool {
        self.planned.after.get(key).is_some()
            || makers::is_in_every_namespace(key)
            || !self.inventory(key.kind).get(key).is_empty()
    }

    /// Whether the object is among those that only a guess keeps out of this cluster.
    pub fn may_have(&self, key: &Key) -> bool {
        let manifests = self.planned.elsewhere;
        let inventories = self.elsewhere.get_or_init(|| {
            [
                Inventory::of_data(manifests.iter()),
                Inventory::of_services(manifests),
            ]
        });
        inventories.iter().any(|it| !it.get(key).is_empty())
    }

    /// For an object that is not there after the change.
    pub fn was_there(&self, key: &Key) -> bool {
        self.planned.before.get(key).is_some() || !self.deleted_data.get(key).is_empty()
    }
}

impl<'a> Planned<'a> {
    /// The manifests, and what stays beside them.
    pub(super) fn objects(&self) -> impl Iterator<Item = &'a Manifest> {
        self.manifests.iter().chain(self.staying.iter().copied())
    }
}

/// Whether one name is likely to be the other with a slip of one letter.
///
/// Names that differ in a digit or in a word of one letter, such as `db-1` and `db-2`, belong to a series. Most
/// words of three letters are one letter from another, as `api` is from `app`.
pub(super) fn is_slip(written: &str, meant: &str) -> bool {
    const SHORTEST: usize = 4;
    const LONGEST: usize = 253;
    let is_comparable =
        (SHORTEST..=LONGEST).contains(&meant.len()) && written.len().abs_diff(meant.len()) <= 1;
    if !is_comparable || strsim::osa_distance(written, meant) != 1 {
        return false;
    }
    let digits = |name: &str| -> String { name.chars().filter(char::is_ascii_digit).collect() };
    let words = written.split(['-', '.']).zip(meant.split(['-', '.']));
    let mut differing = words.filter(|(one, other)| one != other);
    let is_in_a_short_word = differing.next().is_some_and(|(one, other)| {
        let is_one_replaced = one.len() == 3 && strsim::hamming(one, other) == Ok(1);
        is_one_replaced || (one.len() <= 2 && other.len() <= 2)
    });
    digits(written) == digits(meant) && !is_in_a_short_word
}

#[cfg(test)]
mod tests {
    use super::is_slip;

    #[test]
    fn a_slip_is_told_from_the_next_of_a_series() {
        for (written, meant, is_one) in [
            ("mail-logn", "mail-login", true),
            ("tlil", "till", true),
            ("maillogin", "mail-login", true),
            ("app-secrets", "app-secret", true),
            ("mail-login", "mail-login", false),
            ("mail-lgn", "mail-login", false),
            ("db-2", "db-1", false),
            ("cache2", "cache", false),
            ("shard-b", "shard-a", false),
            ("keys-uk", "keys-us", false),
            ("app", "api", false),
            ("app-config", "api-config", false),
            ("db-ulr", "db-url", true),
        ] {
            assert_eq!(is_slip(written, meant), is_one, "{written} for {meant}");
        }
    }
}
