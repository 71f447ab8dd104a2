//! `--against`: a plain comparison with existing children, blind to UIDs and to generated Revision numbers.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::successors::map_strings;
use super::{Action, Change, FieldChange, Ignore, Review, Section, ignore};
use crate::api::keys::{self, networking::ROLLOUT};
use crate::api::names;
use crate::api::rollout::Rollout;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::image::Reference;
use crate::kube::{Key, Kind, Manifest, Object};
use crate::plan::Plan;
use crate::value::{Text, Value};

/// The labels that hold a UID, each with the label that holds the name, and the kind.
const UID_LABELS: [(&str, &str, Kind); 3] = [
    (keys::SERVICE_UID, keys::SERVICE, Kind::KnativeService),
    (
        keys::CONFIGURATION_UID,
        keys::CONFIGURATION,
        Kind::Configuration,
    ),
    (keys::REVISION_UID, keys::REVISION, Kind::Revision),
];

/// The children that Knative made, among some manifests.
pub struct Existing(Vec<Object>);

impl Existing {
    pub fn new(manifests: &[Manifest]) -> Self {
        let is_knatives = |object: &Object| {
            let is_labelled = [keys::REVISION, keys::ROUTE, keys::MAPPING_UID]
                .iter()
                .any(|label| object.labels().contains(label));
            // Kubernetes copies a private Service's labels to Endpoints of its own making.
            let is_kubernetes_own = object.key.kind == Kind::Endpoints
                && object.labels()[keys::networking::SERVICE_TYPE].str() == "Private";
            object.key.kind.is_child()
                && (is_labelled || object.name() == names::SERVING_CERTS)
                && !is_kubernetes_own
        };
        Self(
            manifests
                .iter()
                .filter_map(Manifest::object)
                .filter(is_knatives)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of each Configuration's newest Revision. Planned with these, the names come out the same.
    pub fn generations(&self) -> FxHashMap<Key, i64> {
        let routed = self.0.iter().flat_map(|object| {
            let rollout = Rollout::parse(object.annotations()[ROLLOUT].str()).unwrap_or_default();
            rollout.configurations.into_iter().filter_map(|each| {
                let generation = names::generation_of(
                    &each.revisions.last()?.revision_name,
                    &each.configuration_name,
                )?;
                Some((
                    object
                        .key
                        .sibling(Kind::Configuration, each.configuration_name),
                    generation,
                ))
            })
        });
        let sorted: BTreeSet<(Key, i64)> =
            self.0.iter().filter_map(generation).chain(routed).collect();
        sorted.into_iter().collect()
    }

    pub fn review(&self, plan: &Plan, ignores: &[Ignore]) -> Review {
        let (kinds, newest, uids) = (
            self.0
                .iter()
                .map(|object| object.key.kind)
                .collect::<BTreeSet<_>>(),
            self.generations(),
            self.planned_uids(plan),
        );
        // Older Revisions stay in a cluster, and no manifest describes them any more.
        let is_history = |object: &Object| {
            generation(object).is_some_and(|(key, number)| {
                number < newest[&key] && plan.after.get(&key).is_some()
            })
        };
        let mut existing: BTreeMap<Key, Object> = self
            .0
            .iter()
            .filter(|object| !is_history(object))
            .map(|object| with_uids(object, &uids))
            .map(|object| (object.key.clone(), object))
            .collect();
        let mut by_source: BTreeMap<Key, Vec<Change>> = BTreeMap::new();
        for root in &plan.roots {
            for planned in Plan::members(&plan.after, root)
                .into_iter()
                .filter(|object| kinds.contains(&object.key.kind))
            {
                let mut before = existing.remove(&planned.key);
                before
                    .iter_mut()
                    .for_each(|before| before.set_metadata("uid", planned.uid()));
                by_source
                    .entry(root.clone())
                    .or_default()
                    .extend(Change::between(before.as_ref(), Some(planned)));
            }
        }
        for gone in existing.values() {
            by_source
                .entry(source_of(gone))
                .or_default()
                .extend(Change::between(Some(gone), None));
        }

        let mut notes = Vec::new();
        let mut sections: Vec<Section> = Vec::new();
        for (source, mut changes) in by_source {
            for change in &mut changes {
                change
                    .fields
                    .retain(|field| !is_unresolved_tag(field, &mut notes) && !is_owner_uid(field));
            }
            changes.retain(|change| change.action != Action::Change || !change.fields.is_empty());
            ignore::hide(&mut changes, ignores);
            let file = plan
                .sources
                .get(&source)
                .map(|manifest| manifest.origin.file().to_owned());
            sections.extend((!changes.is_empty()).then_some(Section {
                source,
                file,
                action: None,
                is_edited: true,
                consequences: Vec::new(),
                changes,
            }));
        }
        sections.sort_by(|a, b| {
            (&a.source.namespace, &a.source.name).cmp(&(&b.source.namespace, &b.source.name))
        });
        Review::with_sections(plan, sections, notes)
    }

    /// For each UID that the existing objects mention, the one that the plan has for the same object.
    fn planned_uids(&self, plan: &Plan) -> FxHashMap<Text, Text> {
        let mentions = self.0.iter().flat_map(|object| {
            let labelled = UID_LABELS.map(|(uid, name, kind)| {
                (
                    object.labels()[uid].text(),
                    object.key.sibling(kind, object.labels()[name].text()),
                )
            });
            labelled.into_iter().chain(
                object
                    .controller()
                    .map(|owner| owner["uid"].text())
                    .zip(object.controller_key()),
            )
        });
        mentions
            .filter(|(uid, _)| !uid.is_empty())
            .filter_map(|(uid, key)| Some((uid, plan.after.get(&key)?.uid().text())))
            .collect()
    }
}

fn generation(object: &Object) -> Option<(Key, i64)> {
    let number = object.labels()[keys::CONFIGURATION_GENERATION]
        .str()
        .parse()
        .ok()?;
    Some((
        object.key.sibling(
            Kind::Configuration,
            object.labels()[keys::CONFIGURATION].text(),
        ),
        number,
    ))
}

fn with_uids(object: &Object, uids: &FxHashMap<Text, Text>) -> Object {
    const UID_LENGTH: usize = 36;
    // A Route's Certificates have its UID in their names.
    let replace = |text: &str| {
        let in_name = || {
            text.strip_prefix("route-")?
                .split_at_checked(UID_LENGTH)
                .and_then(|(uid, rest)| Some(format!("route-{}{rest}", uids.get(uid)?).into()))
        };
        uids.get(text).cloned().or_else(in_name)
    };
    let body = map_strings(object, &replace);
    Object {
        key: object
            .key
            .sibling(object.key.kind, body["metadata"]["name"].text()),
        body,
    }
}

/// The source that a child was made for, by its labels.
fn source_of(object: &Object) -> Key {
    let labels = [
        (keys::SERVICE, Kind::KnativeService),
        (keys::CONFIGURATION, Kind::Configuration),
        (keys::REVISION, Kind::Revision),
        (keys::ROUTE, Kind::Route),
    ];
    let labelled = labels
        .into_iter()
        .find_map(|(label, kind)| Some(object.key.sibling(kind, object.labels()[label].as_str()?)));
    labelled
        .or_else(|| {
            object
                .controller_key()
                .filter(|owner| owner.kind.is_source())
        })
        .unwrap_or(object.key.clone())
}

/// A namespace's UID is not in any plan, and a copy of a child may have been saved without its owners.
fn is_owner_uid(field: &FieldChange) -> bool {
    field.path.has_key("ownerReferences") && (field.path.has_key("uid") || !field.before.exists())
}

/// A tag against a digest in the same repository may well be the same image.
fn is_unresolved_tag(field: &FieldChange, notes: &mut Vec<Diagnostic>) -> bool {
    let reference = |image| {
        Reference::parse(Value::str(image))
            .ok()
            .filter(|_| field.path.keys().next_back() == Some("image"))
    };
    let Some((old, new)) = reference(&field.before).zip(reference(&field.after)) else {
        return false;
    };
    let is_unresolved = old.digest.is_some()
        && old.tag.is_none()
        && new.digest.is_none()
        && old.with_digest("") == new.with_digest("");
    if is_unresolved {
        let message = format!(
            "{} is taken to be the digest that is deployed",
            crate::diagnostic::quote(field.after.str())
        );
        notes.push(
            Diagnostic::note(Code::AssumedDigest, message)
                .help("pass --digests, or compare with --live, to see whether it is"),
        );
    }
    is_unresolved
}
