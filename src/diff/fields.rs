//! A semantic comparison of two objects.
//!
//! Lists are matched by their Kubernetes key, quantities by value, absent equals empty, and the JSON inside Knative's
//! own strings is compared as data.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparable::comparable;
use super::path::{DiffPath, Segment};
use crate::api::keys::networking;
use crate::api::revision::QUEUE_PROXY;
use crate::kube::Object;
use crate::kube::quantity::{Quantity, is_quantity_field};
use crate::value::{NULL, Text, Value};

/// Lists whose order has no meaning.
const UNORDERED_LISTS: [&str; 7] = [
    "volumes",
    "volumeMounts",
    "ports",
    "imagePullSecrets",
    "tls",
    "rules",
    "configurations",
];

/// Fields in which an empty map is a choice, as in `emptyDir: {}`.
const MEANINGFUL_WHEN_EMPTY: [&str; 3] = ["emptyDir", "tcpSocket", "affinity"];

/// The queue-proxy's variables that hold JSON.
const JSON_VARIABLES: [&str; 2] = ["SERVING_READINESS_PROBE", "OBSERVABILITY_CONFIG"];
const JSON_ANNOTATIONS: [&str; 2] = [networking::ROLLOUT, networking::TAG_TO_HOST];

#[derive(Clone)]
pub(crate) struct FieldChange {
    pub path: DiffPath,
    /// Null if the field was absent.
    pub before: Value,
    /// Null if the field is removed.
    pub after: Value,
    pub relevance: Relevance,
}

/// How much a changed field tells a reviewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relevance {
    /// Nothing else in the section shows this change.
    Primary,
    /// The same change is already shown, as the cause of a new Revision or on another object of the same `Section`.
    Repeat,
    /// A consequence already shows it, as a traffic shift does for an Ingress's splits.
    Explained,
    /// It only follows from something else, such as a new name.
    Incidental,
}

impl FieldChange {
    /// The name of the variable, if this adds one to the queue-proxy or removes one.
    pub(crate) fn whole_queue_proxy_variable(&self) -> Option<&Text> {
        let [
            ..,
            Segment::Item {
                name: container, ..
            },
            list,
            Segment::Item { name, .. },
        ] = &self.path.0[..]
        else {
            return None;
        };
        let is_variable = container.as_deref() == Some(QUEUE_PROXY) && list.as_key() == Some("env");
        name.as_ref()
            .filter(|_| is_variable && self.is_added_or_removed())
    }
    pub(super) fn is_added_or_removed(&self) -> bool {
        !self.before.exists() || !self.after.exists()
    }

    /// Whether this says something that the consequences do not.
    pub(crate) fn is_notable(&self) -> bool {
        matches!(self.relevance, Relevance::Primary | Relevance::Repeat)
    }
}

pub(super) fn compare(before: &Object, after: &Object) -> Vec<FieldChange> {
    if before == after {
        return Vec::new();
    }
    let mut walk = Walk::default();
    walk.values(&comparable(before), &comparable(after));
    walk.changes
}

/// The changes to a template, including those with no effect, such as `1Gi` for `1073741824`, or `{}` for an absent
/// field.
pub(super) fn compare_templates(before: &Object, after: &Object) -> Vec<FieldChange> {
    let mut walk = Walk {
        is_literal: true,
        path: DiffPath(vec![Segment::Key("spec".into())]),
        changes: Vec::new(),
    };
    let template = Segment::Key("template".into());
    walk.values_at(
        template,
        &before.spec()["template"],
        &after.spec()["template"],
    );
    walk.changes
}

#[derive(Default)]
struct Walk {
    is_literal: bool,
    path: DiffPath,
    changes: Vec<FieldChange>,
}

impl Walk {
    fn values(&mut self, before: &Value, after: &Value) {
        if self.mean_the_same(before, after) {
            return;
        }
        match (before, after) {
            (Value::Map(_), Value::Map(_)) => self.maps(before, after),
            (Value::Map(map), Value::Null) | (Value::Null, Value::Map(map)) if !map.is_empty() => {
                self.maps(before, after);
            }
            (Value::List(_) | Value::Null, Value::List(_) | Value::Null) => {
                self.lists(before, after);
            }
            _ => match (self.embedded_json(before), self.embedded_json(after)) {
                (Some(old), Some(new)) => self.values(&old, &new),
                _ => self.record(before, after),
            },
        }
    }

    fn mean_the_same(&self, before: &Value, after: &Value) -> bool {
        if before == after || self.is_literal {
            return before == after;
        }
        let key = self.path.last_key();
        if is_nothing(before) && is_nothing(after) {
            return !MEANINGFUL_WHEN_EMPTY.contains(&key);
        }
        let parent = self.path.keys().nth_back(1).unwrap_or_default();
        is_quantity_field(parent, key)
            && Quantity::of(before).is_some_and(|amount| Some(amount) == Quantity::of(after))
    }

    fn maps(&mut self, before: &Value, after: &Value) {
        let keys: BTreeSet<&Text> = before.map().keys().chain(after.map().keys()).collect();
        for key in keys {
            let segment = Segment::Key(key.clone());
            self.values_at(segment, &before[key.as_str()], &after[key.as_str()]);
        }
    }

    fn lists(&mut self, before: &Value, after: &Value) {
        let list = self.path.last_key();
        let (old, new) = (before.items(), after.items());
        if let Some(old_names) = item_names(list, old)
            && let Some(new_names) = item_names(list, new)
        {
            self.named_items(old, &old_names, new, &new_names);
        } else if old.len() == new.len() && old.iter().all(Value::is_map) {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                self.values_at(Segment::Item { name: None, index }, old, new);
            }
        } else {
            self.record(before, after);
        }
    }

    fn named_items(
        &mut self,
        old: &[Value],
        old_names: &[Text],
        new: &[Value],
        new_names: &[Text],
    ) {
        let old_positions: FxHashMap<&Text, usize> = old_names.iter().zip(0..).collect();
        let new_positions: FxHashMap<&Text, usize> = new_names.iter().zip(0..).collect();
        let item = |name: &Text, index| Segment::Item {
            name: Some(name.clone()),
            index,
        };

        let mut old_order = Vec::new();
        for (index, name) in old_names.iter().enumerate() {
            if new_positions.contains_key(name) {
                old_order.push(name);
            } else {
                self.record_at(item(name, index), &old[index], &NULL);
            }
        }
        let mut new_order = Vec::new();
        for (index, name) in new_names.iter().enumerate() {
            if let Some(&old_index) = old_positions.get(name) {
                new_order.push(name);
                self.values_at(item(name, index), &old[old_index], &new[index]);
            } else {
                self.record_at(item(name, index), &NULL, &new[index]);
            }
        }

        // In a template any new order makes a new Revision, so there it always has a meaning.
        let order_matters =
            !UNORDERED_LISTS.contains(&self.path.last_key()) || self.path.has_key("template");
        if order_matters && old_order != new_order {
            let segment = Segment::Key("(order)".into());
            self.record_at(segment, &old_order.into(), &new_order.into());
        }
    }

    /// The data in one of the strings in which Knative keeps JSON.
    fn embedded_json(&self, value: &Value) -> Option<Value> {
        let holds_json = match self.path.0.as_slice() {
            [.., Segment::Item { name, .. }, Segment::Key(_)] if name.is_some() => {
                JSON_VARIABLES.contains(&name.as_deref()?)
            }
            [.., Segment::Key(key)] => JSON_ANNOTATIONS.contains(&key.as_str()),
            _ => false,
        };
        if !holds_json {
            return None;
        }
        serde_json::from_str(value.as_str()?).ok()
    }

    fn values_at(&mut self, segment: Segment, before: &Value, after: &Value) {
        self.path.0.push(segment);
        self.values(before, after);
        self.path.0.pop();
    }

    fn record_at(&mut self, segment: Segment, before: &Value, after: &Value) {
        self.path.0.push(segment);
        self.record(before, after);
        self.path.0.pop();
    }

    fn record(&mut self, before: &Value, after: &Value) {
        self.changes.push(FieldChange {
            path: self.path.clone(),
            before: before.clone(),
            after: after.clone(),
            relevance: Relevance::Primary,
        });
    }
}

/// Whether a value is absent, or an empty list or map.
fn is_nothing(value: &Value) -> bool {
    matches!(value, Value::Null | Value::List(_) | Value::Map(_)) && value.is_empty()
}

/// The key of each item of a list. None unless every item has a unique one.
pub(super) fn item_names(list: &str, items: &[Value]) -> Option<Vec<Text>> {
    let names = items.iter().map(|item| item_name(list, item));
    let names: Vec<Text> = names.collect::<Option<_>>()?;
    let are_unique = FxHashSet::from_iter(&names).len() == names.len();
    are_unique.then_some(names)
}

fn item_name(list: &str, item: &Value) -> Option<Text> {
    let name = match list {
        "containers" | "initContainers" | "env" | "volumes" | "ports" | "imagePullSecrets"
        | "httpHeaders" => &item["name"],
        "volumeMounts" => &item["mountPath"],
        "rules" | "tls" => item["hosts"].items().last()?,
        "paths" => return Some(ingress_path_name(item)),
        "configurations" => return Some(rollout_name(item)),
        _ => return None,
    };
    (!name.str().is_empty()).then(|| name.text())
}

/// An Ingress's path is identified by the tag that its header matches.
fn ingress_path_name(path: &Value) -> Text {
    match path["headers"].map().iter().next() {
        Some((_, matcher)) => matcher["exact"].text(),
        None => "default".into(),
    }
}

/// An entry of the rollout annotation is identified by its Configuration and its tag.
fn rollout_name(rollout: &Value) -> Text {
    let name = [rollout["configurationName"].str(), rollout["tag"].str()].join("/");
    name.trim_end_matches('/').into()
}
