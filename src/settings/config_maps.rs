//! Finding the settings among objects: the `config-*` ConfigMaps, or the operator's KnativeServing resource.

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Kind, Manifest};
use crate::source::Place;
use crate::value::{FieldPath, Map, Text, Value};
use crate::yaml::Origin;

pub const SYSTEM_NAMESPACE: &str = "knative-serving";

/// Those that can reach an object.
const NAMES: [&str; 8] = [
    "config-autoscaler",
    "config-defaults",
    "config-deployment",
    "config-domain",
    "config-features",
    "config-logging",
    "config-network",
    "config-observability",
];

#[derive(Clone)]
pub struct ConfigMap {
    pub data: Value,
    /// The place of `data`.
    pub origin: Origin,
}

#[derive(Clone, Default)]
pub struct ConfigMaps {
    maps: BTreeMap<&'static str, ConfigMap>,
    /// A KnativeServing's `spec.version`.
    pub version: Option<(Text, Place)>,
    /// Of names that were probably meant to be one of these.
    pub warnings: Vec<Diagnostic>,
}

impl ConfigMaps {
    /// The settings among `manifests`. Eventing has ConfigMaps of the same names, so those that are not in
    /// `knative-serving` count only if `anywhere` says so.
    pub fn find<'a>(manifests: impl IntoIterator<Item = &'a Manifest>, anywhere: bool) -> Self {
        let (mut plain, mut operator) = (Self::default(), Self::default());
        for manifest in manifests {
            match manifest.kind() {
                Some(Kind::ConfigMap)
                    if manifest.namespace == SYSTEM_NAMESPACE
                        || (anywhere && manifest.namespace != "knative-eventing") =>
                {
                    plain.add(manifest.name(), manifest, &FieldPath::of(&["data"]));
                }
                Some(Kind::KnativeServing) => operator.add_operator(manifest),
                _ => {}
            }
        }
        // The operator writes its keys over those of the ConfigMaps.
        for (name, map) in &mut operator.maps {
            if let Some(below) = plain.maps.get(name).filter(|_| map.data.is_map()) {
                map.data = below.data.map().union(map.data.map()).into();
            }
        }
        operator.or(&plain)
    }

    /// Takes from `fallback` each ConfigMap that is not here.
    pub fn or(mut self, fallback: &Self) -> Self {
        for (name, map) in &fallback.maps {
            self.maps.entry(name).or_insert_with(|| map.clone());
        }
        self.version = self.version.or_else(|| fallback.version.clone());
        self.warnings.extend_from_slice(&fallback.warnings);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.maps.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&ConfigMap> {
        self.maps.get(name)
    }

    /// The keys whose values differ, each with the name of its ConfigMap.
    pub fn changed_keys(&self, other: &Self) -> Vec<(&'static str, Text)> {
        let data = |maps: &Self, name: &str| {
            maps.get(name)
                .map(|map| map.data.map().clone())
                .unwrap_or_default()
        };
        let differing = |name: &'static str| {
            let (mine, theirs) = (data(self, name), data(other, name));
            let all: Map = mine
                .union(&theirs)
                .without(|key| key == "_example" || mine.get(key) == theirs.get(key));
            all.keys()
                .map(|key| (name, key.clone()))
                .collect::<Vec<_>>()
        };
        NAMES.into_iter().flat_map(differing).collect()
    }

    fn add(&mut self, name: &str, manifest: &Manifest, data: &FieldPath) {
        if let Some(name) = NAMES.into_iter().find(|known| *known == name) {
            self.maps.insert(
                name,
                ConfigMap {
                    data: data.follow(&manifest.body).clone(),
                    origin: manifest.origin.inner(data),
                },
            );
        }
    }

    fn add_operator(&mut self, manifest: &Manifest) {
        let (spec, config) = (&manifest.body["spec"], FieldPath::of(&["spec", "config"]));
        for key in spec["config"].map().keys() {
            let (short, field) = (key.trim_start_matches("config-"), config.clone().key(key));
            self.add(&format!("config-{short}"), manifest, &field);
            let meant = nearest(short, NAMES.map(|name| name.trim_start_matches("config-")));
            self.warnings
                .extend(meant.filter(|meant| *meant != short).map(|meant| {
                    let warning = Diagnostic::warning(
                        Code::IgnoredSetting,
                        format!("Knative has no settings called {}", quote(key)),
                    );
                    warning
                        .at(manifest.origin.key(&field))
                        .help(format!("did you mean `{meant}`?"))
                }));
        }
        if let Some(image) = spec["registry"]["override"]["queue-proxy"].as_str() {
            let empty = || ConfigMap {
                data: Value::EMPTY_MAP,
                origin: manifest.origin.inner(&config),
            };
            self.maps
                .entry("config-deployment")
                .or_insert_with(empty)
                .data
                .set_if_absent("queue-sidecar-image", image);
        }
        if !matches!(spec["version"].as_str(), Some("" | "latest")) && spec["version"].exists() {
            let place = manifest.origin.value(&FieldPath::of(&["spec", "version"]));
            self.version = Some((
                spec["version"].as_str().unwrap_or(place.text()).into(),
                place,
            ));
        }
    }
}
