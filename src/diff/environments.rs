//! How two environments differ: the Knative objects that only one has, the fields of the rest, and the settings.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::{self, FieldChange};
use super::settings::{self, SettingChange};
use crate::diagnostic::UnplannedFile;
use crate::kube::{Key, Kind, Manifest, Object};
use crate::plan::Plan;
use crate::value::Value;

/// One of the two environments.
pub(crate) struct Environment<'a> {
    pub name: &'a str,
    /// More than one if its units cannot be applied together.
    pub plans: &'a [Plan],
    /// The files that seem to involve Knative, and are not planned.
    pub unplanned: Vec<UnplannedFile>,
    /// Whether a value comes from a Secret. The plans have a placeholder for it.
    pub has_secret_values: bool,
}

/// Each pair has the first environment's part, and then the second's.
#[derive(Clone)]
pub(crate) struct EnvironmentDiff {
    pub names: [String; 2],
    pub only: [Vec<Key>; 2],
    pub different: Vec<Difference>,
    pub same: usize,
    pub settings: Vec<SettingChange>,
    /// The objects that have an error.
    pub refused: [BTreeSet<Key>; 2],
    pub unplanned: [Vec<UnplannedFile>; 2],
    pub has_secret_values: bool,
}

#[derive(Clone)]
pub(crate) struct Difference {
    pub keys: [Key; 2],
    pub fields: Vec<FieldChange>,
}

type Both<'a> = [Vec<Parent<'a>>; 2];

struct Parent<'a> {
    key: &'a Key,
    manifest: &'a Manifest,
    /// With its defaults. None if the cluster refuses it.
    stored: Option<&'a Object>,
    /// The namespace and the name without the environment's name: `shop` for `shop-prod`.
    short_namespace: String,
    short_name: String,
}

impl EnvironmentDiff {
    pub(crate) fn of(environments: [Environment; 2]) -> Self {
        let both = environments.each_ref();
        let settings = match both.map(main_plan) {
            [Some(first), Some(second)] => settings::between(&first.settings, &second.settings),
            _ => Vec::new(),
        };
        let mut diff = Self {
            names: both.map(|it| it.name.to_owned()),
            only: Default::default(),
            different: Vec::new(),
            same: 0,
            settings,
            refused: both.map(|it| it.plans.iter().flat_map(Plan::broken_parents).collect()),
            unplanned: both.map(|it| it.unplanned.clone()),
            has_secret_values: both.iter().any(|it| it.has_secret_values),
        };
        let mut unpaired = both.map(parents);
        // A `namePrefix` may put the environment in every name. The names then show as a field that differs.
        let names: [fn(&Parent) -> String; 2] =
            [|it| it.key.name.to_string(), |it| it.short_name.clone()];
        for name in names {
            let of = |it: &Parent| (it.key.kind != Kind::KnativeService, it.key.kind, name(it));
            for mut same_name in take_groups(&mut unpaired, of) {
                for [first, second] in take_pairs(&mut same_name) {
                    diff.add_pair(&first, &second);
                }
                put_back(&mut unpaired, same_name);
            }
        }
        diff.only = unpaired.map(|side| side.iter().map(|it| it.key.clone()).collect());
        diff
    }

    pub(crate) fn differs(&self) -> bool {
        self.only.iter().any(|it| !it.is_empty())
            || !self.different.is_empty()
            || !self.settings.is_empty()
    }

    /// Whether something that is not planned may hide a difference.
    pub(crate) fn is_incomplete(&self) -> bool {
        self.names[0] != self.names[1] && self.unplanned.iter().any(|it| !it.is_empty())
    }

    /// The manifests are compared, so that a different default shows once, as a setting, and not in every Service.
    fn add_pair(&mut self, first: &Parent, second: &Parent) {
        let [old, new] = [first, second].map(|it| without_namespace(it.key, &it.manifest.body));
        let mut fields = fields::compare(&old, &new);
        // It makes no difference whether a default is spelt out.
        if let (Some(old), Some(new)) = (first.stored, second.stored) {
            let [old, new] = [old, new].map(|it| without_namespace(&it.key, &it.body));
            let stored = fields::compare(&old, &new);
            let paths: BTreeSet<Vec<&str>> =
                stored.iter().map(|it| it.path.keys().collect()).collect();
            fields.retain(|field| {
                let overlaps =
                    |other: &Vec<&str>| field.path.keys().zip(other).all(|(a, b)| a == *b);
                paths.iter().any(overlaps)
            });
        }
        if fields.is_empty() {
            self.same += 1;
        } else {
            let keys = [first.key.clone(), second.key.clone()];
            self.different.push(Difference { keys, fields });
        }
    }
}

fn main_plan<'a>(environment: &Environment<'a>) -> Option<&'a Plan> {
    environment.plans.iter().max_by_key(|it| it.parents.len())
}

fn parents<'a>(environment: &Environment<'a>) -> Vec<Parent<'a>> {
    fn words(text: &str) -> BTreeSet<&str> {
        text.split(|it: char| !it.is_alphanumeric()).collect()
    }
    let without = |name: &str, words: &BTreeSet<&str>| {
        Vec::from_iter(name.split(['-', '.']).filter(|it| !words.contains(it))).join("-")
    };
    let keys = environment.plans.iter().flat_map(|it| it.parents.keys());
    let namespaces: BTreeSet<&str> = keys.map(|it| it.namespace.as_str()).collect();
    let of_environment = words(environment.name);
    let mut common = of_environment.clone();
    if namespaces.len() > 1 {
        let in_all = namespaces.into_iter().map(words).reduce(|a, b| &a & &b);
        common.extend(in_all.unwrap_or_default());
    }
    let mut parents = Vec::new();
    for plan in environment.plans {
        for (key, manifest) in &plan.parents {
            parents.push(Parent {
                key,
                manifest,
                stored: plan.after.get(key),
                short_namespace: without(&key.namespace, &common),
                short_name: without(&key.name, &of_environment),
            });
        }
    }
    parents
}

/// Removes and returns the pairs among objects with the same name. If the name is ambiguous, the namespace decides.
fn take_pairs<'a>(same_name: &mut Both<'a>) -> Vec<[Parent<'a>; 2]> {
    let keys: [fn(&Parent) -> String; 3] = [
        |_| String::new(),
        |it| it.key.namespace.to_string(),
        |it| it.short_namespace.clone(),
    ];
    let mut pairs = Vec::new();
    for key in keys {
        for [first, second] in take_groups(same_name, key) {
            // A name occurs twice in one namespace only in units that are planned separately. Those are paired in
            // order.
            let is_one_object = |side: &[Parent]| side.iter().all(|it| it.key == side[0].key);
            if first.len() == second.len() && is_one_object(&first) && is_one_object(&second) {
                pairs.extend(first.into_iter().zip(second).map(|(a, b)| [a, b]));
            } else {
                put_back(same_name, [first, second]);
            }
        }
    }
    pairs
}

fn take_groups<'a, K: Ord>(both: &mut Both<'a>, key: impl Fn(&Parent) -> K) -> Vec<Both<'a>> {
    let mut groups: BTreeMap<K, Both> = BTreeMap::new();
    for (side, parents) in both.iter_mut().enumerate() {
        for parent in parents.drain(..) {
            groups.entry(key(&parent)).or_default()[side].push(parent);
        }
    }
    groups.into_values().collect()
}

fn put_back<'a>(both: &mut Both<'a>, [first, second]: Both<'a>) {
    both[0].extend(first);
    both[1].extend(second);
}

/// Environments in one cluster always differ in their namespaces.
fn without_namespace(key: &Key, body: &Value) -> Object {
    let mut body = body.clone();
    body.entry("metadata").remove("namespace");
    if body["spec"]["ref"]["namespace"].str() == key.namespace.as_str() {
        body.entry("spec").entry("ref").remove("namespace");
    }
    let key = key.clone();
    Object { key, body }
}
