//! Comparing two objects by what they mean.
//!
//! Lists are matched by their Kubernetes key, quantities by value, absent equals empty, and the JSON inside Knative's
//! own strings is compared as data. What cannot be known offline is not compared at all.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::path::{DiffPath, Segment};
use crate::api::keys::{self, networking};
use crate::kube::quantity::{Quantity, is_quantity_field};
use crate::kube::{Kind, LAST_APPLIED, Object};
use crate::value::{NULL, Text, Value, omit_empty};

const UNKNOWABLE_KEYS: [&str; 6] = [
    keys::CREATOR,
    keys::LAST_MODIFIER,
    keys::ROUTING_STATE_MODIFIED,
    keys::DEPLOYMENT_HASH,
    LAST_APPLIED,
    "deployment.kubernetes.io/revision",
];
const SERVER_SET: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "finalizers",
];
/// Lists whose order has no meaning.
const UNORDERED: [&str; 7] = [
    "volumes",
    "volumeMounts",
    "ports",
    "imagePullSecrets",
    "tls",
    "rules",
    "configurations",
];

pub struct FieldChange {
    pub path: DiffPath,
    /// Null for absent.
    pub before: Value,
    pub after: Value,
    /// It only follows from something else that is shown, such as a new name.
    pub is_incidental: bool,
    /// Several fields may share one.
    pub patch: PatchStep,
}

/// An operation of a JSON patch (RFC 6902).
#[derive(Clone, PartialEq)]
pub struct PatchStep {
    pub op: &'static str,
    pub pointer: String,
    pub value: Value,
}

/// An object without its status and without what cannot be known offline.
pub fn comparable(object: &Object) -> Value {
    let mut body = object.body.clone();
    body.remove("status");
    let metadata = body.entry("metadata");
    SERVER_SET
        .iter()
        .for_each(|field| drop(metadata.remove(field)));
    drop_unknowable_keys(metadata);
    if let Some(metadata) = body
        .get_mut("spec")
        .and_then(|spec| spec.get_mut("template"))
        .and_then(|template| template.get_mut("metadata"))
    {
        drop_unknowable_keys(metadata);
    }
    let follow_the_load: &[&str] = match object.key.kind {
        Kind::Deployment => &["replicas"],
        Kind::ServerlessService => &["mode", "numActivators"],
        Kind::Service if object.spec()["clusterIP"].str() == "None" => {
            &["clusterIPs", "ipFamilies", "ipFamilyPolicy"]
        }
        Kind::Service => &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"],
        _ => &[],
    };
    follow_the_load
        .iter()
        .for_each(|field| drop(body.entry("spec").remove(field)));
    if object.labels().contains(networking::SERVERLESS_SERVICE) {
        body.remove("subsets");
    }
    body
}

fn drop_unknowable_keys(metadata: &mut Value) {
    for field in ["labels", "annotations"] {
        metadata.set(
            field,
            omit_empty(
                metadata[field]
                    .map()
                    .without(|key| UNKNOWABLE_KEYS.contains(&key)),
            ),
        );
    }
}

pub(super) fn compare(before: &Object, after: &Object) -> Vec<FieldChange> {
    if before == after {
        return Vec::new();
    }
    let mut walk = Walk {
        path: DiffPath::default(),
        whole: None,
        found: Vec::new(),
    };
    walk.values(&comparable(before), &comparable(after));
    walk.found
}

struct Walk {
    path: DiffPath,
    /// Set inside a value that a patch has to write whole.
    whole: Option<PatchStep>,
    found: Vec<FieldChange>,
}

impl Walk {
    fn values(&mut self, before: &Value, after: &Value) {
        let is_nothing = |value: &Value| {
            matches!(value, Value::Null | Value::List(_) | Value::Map(_)) && value.is_empty()
        };
        let [key, parent] = [0, 1].map(|back| self.path.keys().nth_back(back).unwrap_or_default());
        // An empty map can be a choice, as in `emptyDir: {}`.
        let is_a_choice = matches!(key, "emptyDir" | "tcpSocket" | "affinity");
        if before == after || (is_nothing(before) && is_nothing(after) && !is_a_choice) {
            return;
        }
        if is_quantity_field(parent, key)
            && Quantity::of(before).is_some_and(|amount| Some(amount) == Quantity::of(after))
        {
            return;
        }
        match (before, after) {
            (Value::Map(_), Value::Map(_)) => self.maps(before, after),
            (Value::Map(map), Value::Null) | (Value::Null, Value::Map(map)) if !map.is_empty() => {
                self.as_one_step(before, after, |walk| walk.maps(before, after))
            }
            (Value::List(_) | Value::Null, Value::List(_) | Value::Null) => {
                self.lists(before, after)
            }
            (Value::Str(_), Value::Str(_)) => match self
                .embedded_json(before)
                .zip(self.embedded_json(after))
            {
                Some((old, new)) => self.as_one_step(before, after, |walk| walk.values(&old, &new)),
                None => self.record(before, after),
            },
            _ => self.record(before, after),
        }
    }

    fn maps(&mut self, before: &Value, after: &Value) {
        for key in before
            .map()
            .keys()
            .chain(after.map().keys())
            .collect::<BTreeSet<_>>()
        {
            self.inside(Segment::Key(key.clone()), |walk| {
                walk.values(&before[key.as_str()], &after[key.as_str()])
            });
        }
    }

    fn lists(&mut self, before: &Value, after: &Value) {
        let list = Text::from(self.path.keys().next_back().unwrap_or_default());
        let (old, new) = (before.items(), after.items());
        let Some((old_names, new_names)) = names(&list, old).zip(names(&list, new)) else {
            if old.len() != new.len() || !old.iter().all(Value::is_map) {
                return self.record(before, after);
            }
            return (0..old.len()).for_each(|index| {
                self.inside(Segment::Item { name: None, index }, |walk| {
                    walk.values(&old[index], &new[index])
                })
            });
        };
        let positions = |names: &[Text]| {
            names
                .iter()
                .cloned()
                .zip(0..)
                .collect::<FxHashMap<Text, usize>>()
        };
        let (old_at, new_at) = (positions(&old_names), positions(&new_names));
        let items = |walk: &mut Self| {
            for (index, name) in old_names
                .iter()
                .enumerate()
                .filter(|(_, name)| !new_at.contains_key(*name))
            {
                walk.inside(
                    Segment::Item {
                        name: Some(name.clone()),
                        index,
                    },
                    |walk| walk.record(&old[index], &NULL),
                );
            }
            for (index, name) in new_names.iter().enumerate() {
                walk.inside(
                    Segment::Item {
                        name: Some(name.clone()),
                        index,
                    },
                    |walk| match old_at.get(name) {
                        Some(&was) => walk.values(&old[was], &new[index]),
                        None => walk.record(&NULL, &new[index]),
                    },
                );
            }
            let shared = |names: &[Text], other: &FxHashMap<Text, usize>| {
                names
                    .iter()
                    .filter(|name| other.contains_key(*name))
                    .collect::<Value>()
            };
            let (old_order, new_order) = (shared(&old_names, &new_at), shared(&new_names, &old_at));
            // In a template any new order makes a new Revision, so there it always has a meaning.
            if old_order != new_order
                && (!UNORDERED.contains(&list.as_str()) || walk.path.has_key("template"))
            {
                walk.inside(Segment::Key("(order)".into()), |walk| {
                    walk.record(&old_order, &new_order)
                });
            }
        };
        if old_names == new_names {
            items(self)
        } else {
            self.as_one_step(before, after, items)
        }
    }

    /// The data in one of the strings in which Knative keeps JSON.
    fn embedded_json(&self, text: &Value) -> Option<Value> {
        let holds_json = match self.path.0.as_slice() {
            [
                ..,
                Segment::Item {
                    name: Some(name), ..
                },
                Segment::Key(_),
            ] => {
                matches!(
                    name.as_str(),
                    "SERVING_READINESS_PROBE" | "OBSERVABILITY_CONFIG"
                )
            }
            [.., Segment::Key(key)] => {
                matches!(key.as_str(), networking::ROLLOUT | networking::TAG_TO_HOST)
            }
            _ => false,
        };
        holds_json
            .then(|| serde_json::from_str(text.str()).ok())
            .flatten()
    }

    fn inside(&mut self, segment: Segment, look: impl FnOnce(&mut Self)) {
        self.path.0.push(segment);
        look(self);
        self.path.0.pop();
    }

    fn as_one_step(&mut self, before: &Value, after: &Value, look: impl FnOnce(&mut Self)) {
        let outer = self.whole.clone();
        self.whole = Some(self.step(before, after));
        look(self);
        self.whole = outer;
    }

    fn step(&self, before: &Value, after: &Value) -> PatchStep {
        self.whole.clone().unwrap_or_else(|| {
            let token = |segment: &Segment| match segment {
                Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
                Segment::Item { index, .. } => format!("/{index}"),
            };
            let op = if !after.exists() {
                "remove"
            } else if before.exists() {
                "replace"
            } else {
                "add"
            };
            PatchStep {
                op,
                pointer: self.path.0.iter().map(token).collect(),
                value: after.clone(),
            }
        })
    }

    fn record(&mut self, before: &Value, after: &Value) {
        let patch = self.step(before, after);
        self.found.push(FieldChange {
            path: self.path.clone(),
            before: before.clone(),
            after: after.clone(),
            is_incidental: false,
            patch,
        });
    }
}

/// What each item of a list is known by. None unless every item has a name of its own.
fn names(list: &str, items: &[Value]) -> Option<Vec<Text>> {
    let name = |item: &Value| {
        let name = match list {
            "containers" | "initContainers" | "env" | "volumes" | "ports" | "imagePullSecrets"
            | "httpHeaders" => &item["name"],
            "volumeMounts" => &item["mountPath"],
            "rules" => item["hosts"].items().last()?,
            "tls" => item["hosts"].items().last()?,
            "paths" => {
                return Some(
                    item["headers"]
                        .map()
                        .iter()
                        .map(|(_, matcher)| matcher["exact"].text())
                        .next()
                        .unwrap_or("default".into()),
                );
            }
            "configurations" => {
                return Some(
                    [item["configurationName"].str(), item["tag"].str()]
                        .join("/")
                        .trim_end_matches('/')
                        .into(),
                );
            }
            _ => return None,
        };
        Some(name.text()).filter(|name| !name.is_empty())
    };
    let names: Vec<Text> = items.iter().map(name).collect::<Option<_>>()?;
    (names.iter().collect::<rustc_hash::FxHashSet<_>>().len() == names.len()).then_some(names)
}
