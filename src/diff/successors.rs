//! A new Revision and its children, paired with those of the Revision before it.

use std::collections::BTreeMap;

use super::{Action, Change, FieldChange};
use crate::api::keys::{self, networking::SERVICE_TYPE};
use crate::api::names;
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::value::{Text, Value};

pub(super) struct Succession<'a> {
    predecessors: BTreeMap<Key, &'a Object>,
    /// Each old name and UID with its new one, the longest first.
    renames: Vec<(Text, Text)>,
}

impl<'a> Succession<'a> {
    /// None unless a Configuration that had a Revision gets a new one.
    pub fn find(plan: &'a Plan, root: &Key) -> Option<Self> {
        let configuration = Some(root.namesake(Kind::Configuration))
            .filter(|_| matches!(root.kind, Kind::KnativeService | Kind::Configuration))?;
        let newest = |cluster: &'a crate::cluster::Cluster| {
            let name = cluster.get(&configuration)?.status()["latestCreatedRevisionName"].text();
            cluster.get(&root.sibling(Kind::Revision, name))
        };
        let (old, new) = (
            newest(&plan.before)?,
            newest(&plan.after).filter(|new| plan.before.get(&new.key).is_none())?,
        );
        let earlier: BTreeMap<_, _> = Plan::members(&plan.before, &old.key)
            .into_iter()
            .map(|object| (role(object, old), object))
            .collect();
        let pairs = Plan::members(&plan.after, &new.key)
            .into_iter()
            .filter_map(|object| Some((object, *earlier.get(&role(object, new))?)));
        let (mut predecessors, mut renames) = (BTreeMap::new(), Vec::new());
        for (successor, predecessor) in pairs {
            predecessors.insert(successor.key.clone(), predecessor);
            renames.extend([
                (predecessor.name().clone(), successor.name().clone()),
                (predecessor.uid().text(), successor.uid().text()),
            ]);
        }
        renames.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
        renames.dedup();
        Some(Self {
            predecessors,
            renames,
        })
    }

    pub fn predecessor(&self, successor: &Key) -> Option<&'a Object> {
        self.predecessors.get(successor).copied()
    }

    fn is_a_rename(&self, field: &FieldChange) -> bool {
        field.path.has_key(keys::CONFIGURATION_GENERATION)
            || renamed(&field.before, &self.renames) == field.after
    }
}

/// What a child is to its Revision.
fn role(object: &Object, revision: &Object) -> (Kind, Text) {
    let containers = ["containers", "initContainers"]
        .iter()
        .flat_map(|list| revision.spec()[*list].items());
    let cached = || {
        containers
            .map(|container| container["name"].text())
            .find(|name| names::image_cache(revision.name(), name) == *object.name())
    };
    let detail = if object.key.kind == Kind::Image {
        cached().unwrap_or_default()
    } else {
        object.labels()[SERVICE_TYPE].text()
    };
    (object.key.kind, detail)
}

/// The value with the first pair that fits applied to each of its strings.
pub(super) fn renamed(value: &Value, renames: &[(Text, Text)]) -> Value {
    map_strings(value, &|text| {
        renames
            .iter()
            .find(|(old, _)| text.contains(old.as_str()))
            .map(|(old, new)| text.replace(old.as_str(), new).into())
    })
}

pub(super) fn map_strings(value: &Value, replace: &impl Fn(&str) -> Option<Text>) -> Value {
    match value {
        Value::Str(text) => replace(text).map_or_else(|| value.clone(), Value::Str),
        Value::List(items) => items
            .iter()
            .map(|item| map_strings(item, replace))
            .collect(),
        Value::Map(map) => Value::Map(
            map.iter()
                .map(|(key, value)| (key.clone(), map_strings(value, replace)))
                .collect(),
        ),
        _ => value.clone(),
    }
}

/// Marks the changes that follow from a new name, or from traffic that has come or gone.
pub(super) fn mark_incidental(changes: &mut [Change], succession: Option<&Succession>) {
    let traffic_moves = changes
        .iter()
        .flat_map(|change| &change.fields)
        .any(|field| field.path.has_key(keys::ROUTING_STATE) || field.path.has_key("splits"));
    for change in changes {
        let (kind, is_successor) = (change.key.kind, change.action == Action::Add);
        for field in &mut change.fields {
            let follows_traffic = match kind {
                Kind::Revision | Kind::Configuration => {
                    field.path.has_key(keys::ROUTES) || field.path.has_key(keys::ROUTING_STATE)
                }
                Kind::PodAutoscaler => field.path.has_key("reachability") && traffic_moves,
                Kind::HorizontalPodAutoscaler => {
                    field.path.has_key("minReplicas") && traffic_moves && !is_successor
                }
                Kind::Ingress => {
                    field.path.has_key(keys::networking::ROLLOUT) && succession.is_some()
                }
                _ => false,
            };
            field.is_incidental = follows_traffic
                || succession.is_some_and(|succession| succession.is_a_rename(field));
        }
    }
}
