//! Finding the settings among objects: the `config-*` ConfigMaps, or the operator's KnativeServing resource.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{Evidence, SYSTEM_NAMESPACE, version_field};
use super::release::Release;
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Kind, Manifest};
use crate::source::Place;
use crate::value::{FieldPath, Map, Text, Value};
use crate::yaml::Origin;

const EVENTING_NAMESPACE: &str = "knative-eventing";
const PREFIX: &str = "config-";
/// The key under which Knative ships its documentation. Nothing reads it.
pub(super) const EXAMPLE: &str = "_example";

/// The ConfigMaps that a plan depends on. Of any other, knplan only sees which keys change.
const MODELLED: [&str; 8] = [
    "config-autoscaler",
    "config-defaults",
    "config-deployment",
    "config-domain",
    "config-features",
    "config-logging",
    "config-network",
    "config-observability",
];

/// Only old releases read this one, so it does not show that a cluster's settings are at hand.
const TRACING: &str = "config-tracing";

/// Whether a manifest holds settings of Knative Serving, be they modelled or not, or names its release.
pub fn is_settings(manifest: &Manifest) -> bool {
    match manifest.kind() {
        Some(Kind::ConfigMap) => {
            manifest.namespace == SYSTEM_NAMESPACE && manifest.name().starts_with(PREFIX)
        }
        Some(Kind::KnativeServing) => true,
        Some(Kind::Deployment) => FoundVersion::of(manifest).is_some(),
        _ => false,
    }
}

/// Whether knplan predicts what the ConfigMap of this name does.
pub fn is_modelled(name: &str) -> bool {
    MODELLED.contains(&name) || name == TRACING
}

/// A version that an object names as Knative's.
#[derive(Clone)]
pub struct FoundVersion {
    pub text: Text,
    pub evidence: Evidence,
    pub place: Place,
}

impl FoundVersion {
    fn of(manifest: &Manifest) -> Option<Self> {
        let (evidence, field) =
            version_field(manifest.kind()?, &manifest.namespace, &manifest.body)?;
        let place = manifest.origin.value(&field);
        // An unquoted `1.20` is the number 1.2, so then the text in the file is what was meant.
        let text = field
            .follow(&manifest.body)
            .as_str()
            .unwrap_or(place.text());
        Some(Self {
            text: text.into(),
            evidence,
            place,
        })
    }

    /// Among labels of one kind that disagree, the older ones have been left behind.
    fn outranks(&self, other: &Self) -> bool {
        if self.evidence != other.evidence || self.evidence == Evidence::Operator {
            return self.evidence >= other.evidence;
        }
        match (Release::find(&self.text), Release::find(&other.text)) {
            (Ok(ours), Ok(theirs)) => ours.is_newer_than(theirs),
            _ => false,
        }
    }
}

#[derive(Clone)]
pub struct ConfigMap {
    /// The data as it was written, which may have any type.
    pub(super) written: Value,
    /// The same, with numbers, booleans and nulls as the strings that they were meant to be.
    pub data: Map,
    /// The place of the data.
    pub origin: Origin,
}

impl ConfigMap {
    fn new(written: Value, origin: Origin) -> Self {
        let mut data = written.map().clone();
        for value in data.values_mut() {
            if let Some(text) = value.scalar_text() {
                *value = text.into();
            }
        }
        Self {
            written,
            data,
            origin,
        }
    }

    /// This ConfigMap with the keys of `below` that it lacks.
    fn over(&self, below: &Map) -> Self {
        let written = below.union(self.written.map());
        Self::new(written.into(), self.origin.clone())
    }
}

#[derive(Clone, Default)]
pub struct ConfigMaps {
    maps: BTreeMap<Text, ConfigMap>,
    /// The best evidence of the release.
    pub version: Option<FoundVersion>,
    /// Warnings of names that were probably meant to be those of ConfigMaps.
    pub warnings: Vec<Diagnostic>,
}

impl ConfigMaps {
    /// The settings among `manifests`. Eventing has ConfigMaps of the same names, so those that are not in
    /// `knative-serving` count only if `anywhere` says so.
    pub fn find<'a>(manifests: impl IntoIterator<Item = &'a Manifest>, anywhere: bool) -> Self {
        let mut plain = Self::default();
        let mut operator = Self::default();
        for manifest in manifests {
            let is_stray = || {
                anywhere && manifest.namespace != EVENTING_NAMESPACE && is_modelled(manifest.name())
            };
            match manifest.kind() {
                Some(Kind::KnativeServing) => operator.add_operator(manifest),
                Some(Kind::ConfigMap) if is_settings(manifest) || is_stray() => {
                    plain.add(manifest.name(), manifest, &FieldPath::of(&["data"]));
                }
                Some(Kind::Deployment) => {}
                _ => continue,
            }
            if let Some(found) = FoundVersion::of(manifest)
                && plain
                    .version
                    .as_ref()
                    .is_none_or(|best| found.outranks(best))
            {
                plain.version = Some(found);
            }
        }
        // The operator writes its keys over those of the ConfigMaps. Data of the wrong type stays, to be reported.
        for (name, map) in &mut operator.maps {
            if let Some(below) = plain.maps.get(name)
                && (map.written.is_map() || !map.written.exists())
            {
                *map = map.over(below.written.map());
            }
        }
        operator.or(&plain)
    }

    /// Takes from `fallback` each ConfigMap that is not here, and the version if it has better evidence.
    pub fn or(mut self, fallback: &Self) -> Self {
        for (name, map) in &fallback.maps {
            self.maps.entry(name.clone()).or_insert_with(|| map.clone());
        }
        if fallback.evidence() > self.evidence() {
            self.version = fallback.version.clone();
        }
        self.warnings.extend_from_slice(&fallback.warnings);
        self
    }

    /// Changes the data that is shown of each ConfigMap, and not the settings that were read from it.
    pub fn rewrite(&mut self, change: impl Fn(&Value) -> Value) {
        for config_map in self.maps.values_mut() {
            config_map.data = change(&config_map.data.clone().into()).map().clone();
        }
    }

    /// Whether there is no ConfigMap that a plan depends on. There may be others.
    pub fn is_empty(&self) -> bool {
        !MODELLED.iter().any(|name| self.maps.contains_key(*name))
    }

    pub fn get(&self, name: &str) -> Option<&ConfigMap> {
        self.maps.get(name)
    }

    /// The value of a key. Null if it is not set.
    pub fn value(&self, name: &str, key: &str) -> Value {
        self.get(name).map(|map| &map.data[key]).into()
    }

    /// The keys whose values differ, each after the name of its ConfigMap. Sorted.
    pub fn changed_keys(&self, other: &Self) -> Vec<(Text, Text)> {
        let mut changed = BTreeSet::new();
        for (name, map) in self.maps.iter().chain(&other.maps) {
            for key in map.data.keys() {
                if key != EXAMPLE && self.value(name, key) != other.value(name, key) {
                    changed.insert((name.clone(), key.clone()));
                }
            }
        }
        changed.into_iter().collect()
    }

    pub fn evidence(&self) -> Option<Evidence> {
        self.version.as_ref().map(|found| found.evidence)
    }

    /// Whether the version is written differently in the same place. To pin the operator's, or to stop, counts too.
    pub fn has_another_version_than(&self, other: &Self) -> bool {
        match (&self.version, &other.version) {
            (Some(ours), Some(theirs)) if ours.evidence == theirs.evidence => {
                ours.text.trim_start_matches('v') != theirs.text.trim_start_matches('v')
            }
            (Some(only), None) | (None, Some(only)) => only.evidence == Evidence::Operator,
            _ => false,
        }
    }

    fn add(&mut self, name: &str, manifest: &Manifest, data: &FieldPath) {
        let written = data.follow(&manifest.body).clone();
        self.maps.insert(
            name.into(),
            ConfigMap::new(written, manifest.origin.inner(data)),
        );
    }

    fn add_operator(&mut self, manifest: &Manifest) {
        let spec = &manifest.body["spec"];
        let config = FieldPath::of(&["spec", "config"]);
        for key in spec["config"].map().keys() {
            // The operator takes a ConfigMap's name with or without its prefix.
            let short = key.trim_start_matches(PREFIX);
            let field = config.clone().key(key);
            self.add(&format!("{PREFIX}{short}"), manifest, &field);
            if let Some(meant) =
                nearest(short, MODELLED.map(|name| name.trim_start_matches(PREFIX)))
                && meant != short
            {
                let message = format!("Knative has no settings called {}", quote(key));
                let warning = Diagnostic::warning(Code::IgnoredSetting, message)
                    .at(manifest.origin.key(&field))
                    .help(format!("did you mean `{meant}`?"));
                self.warnings.push(warning);
            }
        }

        if let Some(image) = spec["registry"]["override"]["queue-proxy"].as_str() {
            let empty = || ConfigMap::new(Value::Null, manifest.origin.inner(&config));
            let map = self
                .maps
                .entry("config-deployment".into())
                .or_insert_with(empty);
            *map = map.over(&Map::new().with("queue-sidecar-image", image));
        }
    }
}
