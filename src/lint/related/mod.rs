//! The other objects of an environment, and the references between them and its Knative objects.
//!
//! An object that is not in the input may still be in the cluster. So this keeps the evidence that one is really
//! missing: the names that the input has, and the names that the change deletes.

mod deliveries;
mod inventory;
mod producers;
mod references;

pub(super) use deliveries::{Destination, destinations};
pub(crate) use deliveries::{delivered_namespaces, delivers_events};
pub(super) use inventory::{Inventory, Presence};
pub(super) use producers::{may_be_made_elsewhere, produced_keys};
pub(super) use references::{Purpose, Reference, references_of, references_of_pinned};

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::api::keys;
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Manifest};
use crate::settings::Settings;
use crate::value::Value;

/// What the repository may also deploy to this cluster, from a unit that was not built or is in another environment.
#[derive(Clone, Default)]
pub struct OutsidePlan {
    /// The namespaces that may have more NetworkPolicies or AuthorizationPolicies.
    pub policies: BTreeSet<String>,
    pub issuers: bool,
    /// Objects outside this plan that may call a host which the change removes.
    pub callers: Vec<Manifest>,
}

impl OutsidePlan {
    /// Stands for every namespace.
    pub(crate) const ANY: &str = "*";
}

/// The input and the result of a plan.
pub(crate) struct Planned<'a> {
    pub manifests: &'a [Manifest],
    /// Objects that knplan guesses are for another cluster, but that may be in this one.
    pub elsewhere: &'a [Manifest],
    pub outside_plan: &'a OutsidePlan,
    pub parents: &'a BTreeMap<Key, Manifest>,
    /// Related objects that stay in the cluster, although they are not among the manifests.
    pub staying: Vec<&'a Manifest>,
    /// Related objects that the change deletes.
    pub deleted: Vec<&'a Manifest>,
    pub before: &'a Cluster,
    pub after: &'a Cluster,
    pub settings: &'a Settings,
    /// Whether `before` is a dump. If so, the controllers have already reported references to missing Knative objects.
    pub has_dump: bool,
    /// `before` is the plan of earlier manifests.
    pub has_base: bool,
}

pub(super) struct RelatedObjects<'a> {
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

/// Whether pods may use this object, or a Secret that a controller creates for it.
pub(super) fn is_for_pods(manifest: &Manifest) -> bool {
    match manifest.kind() {
        Some(kind) => is_data(kind),
        None => producers::is_producer(manifest) || is_volume(manifest),
    }
}

/// The values of `app` among the labels that a manifest may give to pods.
fn apps_of(manifest: &Manifest) -> Vec<&str> {
    let mut apps = Vec::new();
    if manifest.body["kind"].str() == "Pod" {
        collect_apps(&manifest.body, &mut apps);
    } else {
        collect_apps(&manifest.body["spec"], &mut apps);
    }
    apps
}

/// Each kind of workload nests its pods' labels at a different depth.
fn collect_apps<'a>(value: &'a Value, apps: &mut Vec<&'a str>) {
    for labels in ["labels", "podLabels"] {
        apps.extend(value[labels][keys::APP].as_str());
    }
    for (_, inner) in value.map().iter() {
        collect_apps(inner, apps);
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

impl<'a> RelatedObjects<'a> {
    pub(crate) fn new(planned: &'a Planned<'a>) -> Self {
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

    /// Whether the input has or deletes any object that pods can use. If not, their references cannot be checked.
    pub(crate) fn knows_any_data(&self) -> bool {
        !self.data.is_empty() || !self.deleted_data.is_empty()
    }

    /// The inventory that lists objects of this kind.
    pub(crate) fn inventory(&self, kind: Kind) -> &Inventory<'a> {
        if is_data(kind) {
            return &self.data;
        }
        self.services
            .get_or_init(|| Inventory::of_services(self.planned.manifests))
    }

    /// The PersistentVolumes.
    pub(crate) fn volumes(&self) -> &[&'a Manifest] {
        self.volumes
            .get_or_init(|| self.planned.objects().filter(|it| is_volume(it)).collect())
    }

    /// Whether a manifest gives pods in this namespace the label `app` with this value.
    pub(crate) fn has_app(&self, namespace: &str, app: &str) -> bool {
        let apps = self.apps.get_or_init(|| {
            let mut apps = FxHashSet::default();
            for manifest in self.planned.objects() {
                for app in apps_of(manifest) {
                    apps.insert((manifest.namespace.as_str(), app));
                }
            }
            apps
        });
        apps.contains(&(namespace, app))
    }

    /// Whether the object is in the cluster after the change, or something in the input is meant to make it.
    pub(crate) fn has(&self, key: &Key) -> bool {
        self.planned.after.get(key).is_some()
            || producers::is_in_every_namespace(key)
            || !self.inventory(key.kind).get(key).is_empty()
    }

    /// Whether the object is in the repository, and only a guess assigns it to another cluster.
    pub(crate) fn may_have(&self, key: &Key) -> bool {
        let manifests = self.planned.elsewhere;
        let inventories = self.elsewhere.get_or_init(|| {
            [
                Inventory::of_data(manifests.iter()),
                Inventory::of_services(manifests),
            ]
        });
        inventories.iter().any(|it| !it.get(key).is_empty())
    }

    /// Whether an object that is missing after the change existed before it.
    pub(crate) fn was_there(&self, key: &Key) -> bool {
        self.planned.before.get(key).is_some() || !self.deleted_data.get(key).is_empty()
    }
}

impl<'a> Planned<'a> {
    /// The manifests, and the related objects that stay in the cluster.
    pub(super) fn objects(&self) -> impl Iterator<Item = &'a Manifest> {
        self.manifests.iter().chain(self.staying.iter().copied())
    }
}

/// Whether `written` is probably a one-letter typo of `meant`.
///
/// Names that differ in a digit or in a word of one letter, such as `db-1` and `db-2`, belong to a series. Most
/// words of three letters are one letter from another, as `api` is from `app`.
pub(super) fn is_typo(written: &str, meant: &str) -> bool {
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
    use super::is_typo;

    #[test]
    fn a_typo_is_not_the_next_name_of_a_series() {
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
            assert_eq!(is_typo(written, meant), is_one, "{written} for {meant}");
        }
    }
}
