//! Settings other than the keys of ConfigMaps. knplan does not predict their effect, but reports changes to them.
//!
//! These are the other fields of the KnativeServing, and whatever is too malformed to be read as a key of a ConfigMap.

use md5::{Digest, Md5};

use super::header::meant_kind;
use super::names::INGRESSES;
use super::operator::Operator;
use super::system_namespace::intended_namespace;
use crate::hex::hex;
use crate::kube::{Kind, Manifest};
use crate::source::Place;
use crate::value::{FieldPath, Map, Value, go_json};
use crate::yaml::Origin;

/// The fields of a KnativeServing's spec that only tune Knative's own pods.
const TUNING: [&str; 7] = [
    "deployments",
    "high-availability",
    "podDisruptionBudgets",
    "registry",
    "resources",
    "services",
    "workloads",
];

/// A prefix for the path of a value that is not a string. Quoting such a value changes no setting, but it lets the
/// whole object be applied, so it has to show as a change.
const WRONG_TYPE: &str = "wrong type of ";

const COMMON_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "status", "immutable"];

#[derive(Clone)]
pub(crate) struct OtherFields {
    /// Each field's value as text, keyed by its dotted path.
    pub values: Map,
    origin: Origin,
}

impl OtherFields {
    pub(super) fn of_config_map(manifest: &Manifest) -> Self {
        let mut fields = Self::outside("data", manifest);
        fields.add_malformed("data", &manifest.body["data"]);
        fields
    }

    /// `is_read` is false for a KnativeServing that a later one replaces. Its `config` is then listed here too.
    pub(super) fn of_operator(operator: &Operator, is_read: bool) -> Self {
        let manifest = &operator.manifest;
        let mut fields = Self::outside("spec", manifest);
        let name = format!("{}/{}", intended_namespace(manifest), manifest.name());
        fields.values.set("metadata.name", name);

        let spec = operator.spec();
        if !spec.is_map() {
            fields.add("spec", spec);
        }
        for (key, value) in spec.map().iter() {
            match key.as_str() {
                key if TUNING.contains(&key) => {}
                "version" if is_read => {}
                "config" if is_read && value.is_map() => {
                    for (name, section) in value.map().iter() {
                        fields.add_malformed(&format!("spec.config.{name}"), section);
                    }
                }
                _ => fields.add(&format!("spec.{key}"), value),
            }
        }
        // An ingress may be enabled by default, without appearing in the spec.
        for ingress in &INGRESSES {
            let path = format!("spec.ingress.{}.enabled", ingress.field);
            if operator.enables(ingress) {
                fields.values.set(&path, "true");
            }
        }
        fields
    }

    /// The `apiVersion` and `kind` if they are wrong, and any unexpected top-level fields beside `main`.
    fn outside(main: &str, manifest: &Manifest) -> Self {
        let mut fields = Self {
            values: Map::new(),
            origin: manifest.origin.clone(),
        };
        if let Some(meant) = meant_kind(manifest) {
            for (key, right) in [("apiVersion", meant.api_version()), ("kind", meant.name())] {
                if manifest.body[key].str() != right {
                    fields.values.set(key, manifest.body[key].text());
                }
            }
        }
        for (key, value) in manifest.body.map().iter() {
            if key != main && !COMMON_FIELDS.contains(&key.as_str()) {
                fields.add(key, value);
            }
        }
        fields
    }

    /// Records `data` if it is not a map, or else each of its values that is not a string.
    fn add_malformed(&mut self, path: &str, data: &Value) {
        if !data.is_map() {
            self.add(path, data);
        }
        for (key, value) in data.map().iter() {
            if value.exists() && value.as_str().is_none() {
                self.values
                    .set(&format!("{WRONG_TYPE}{path}.{key}"), value.describe());
            }
        }
    }

    /// What is empty or `false` counts as absent, as it does for the operator.
    fn add(&mut self, path: &str, value: &Value) {
        match value {
            // Keep empty strings here: in `config-domain`, a domain is a key with an empty value.
            Value::Str(text) if path.starts_with("spec.config.") => self.values.set(path, text),
            _ if value.is_empty() => {}
            // A patch may hold a Secret's data.
            _ if value["target"]["kind"].str() == Kind::Secret.name() => {
                let digest = Md5::digest(go_json(value));
                let text = format!("(hidden {})", hex(&digest[..2]));
                self.values.set(path, text);
            }
            Value::Map(map) => {
                for (key, inner) in map.iter() {
                    self.add(&format!("{path}.{key}"), inner);
                }
            }
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(&format!("{path}[{index}]"), item);
                }
            }
            _ => self.values.set(path, value.scalar_text()),
        }
    }

    /// The place of a field, or of the list that it is in.
    pub(crate) fn place_of(&self, path: &str) -> Place {
        let keys = path.trim_start_matches(WRONG_TYPE).split('[').next();
        let keys: Vec<&str> = keys.unwrap_or_default().split('.').collect();
        self.origin.key(&FieldPath::of(&keys))
    }
}
