//! `--against`: a direct comparison with existing children, ignoring UIDs and generated Revision numbers.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::Change;
use super::fields::FieldChange;
use super::ignore::{self, Ignore};
use super::relevance;
use super::review::Review;
use super::section::Section;
use crate::api::keys::{self, networking};
use crate::api::names;
use crate::api::rollout::Rollout;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::image::Reference;
use crate::kube::{Key, Kind, Manifest, Object};
use crate::plan::Plan;
use crate::value::Text;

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

/// The labels that name what a child was made for, with owners before what they own.
const PARENT_LABELS: [(&str, Kind); 4] = [
    (keys::SERVICE, Kind::KnativeService),
    (keys::CONFIGURATION, Kind::Configuration),
    (keys::REVISION, Kind::Revision),
    (keys::ROUTE, Kind::Route),
];

const UID_LENGTH: usize = 36;

/// The children that Knative made, among some manifests.
pub(crate) struct Existing(Vec<Object>);

impl Existing {
    pub(crate) fn new(manifests: &[Manifest]) -> Self {
        let objects = manifests.iter().filter_map(Manifest::object);
        Self(objects.filter(is_made_by_knative).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of each Configuration's newest Revision. Planning with these numbers gives the same names.
    pub(crate) fn generations(&self) -> FxHashMap<Key, i64> {
        let mut newest: FxHashMap<Key, i64> = FxHashMap::default();
        for child in &self.0 {
            let mut mentioned = routed_generations(child);
            mentioned.extend(labelled_generation(child));
            for (configuration, generation) in mentioned {
                let highest = newest.entry(configuration).or_insert(generation);
                *highest = generation.max(*highest);
            }
        }
        newest
    }

    pub(crate) fn review(&self, plan: &Plan, ignores: &[Ignore]) -> Review {
        let mut notes = Vec::new();
        let mut sections = Vec::new();
        for (parent, mut changes) in self.changes_by_parent(plan) {
            for change in &mut changes {
                let unresolved = change.fields.iter().filter(|it| is_unresolved_tag(it));
                notes.extend(unresolved.map(|it| assumed_digest(it.after.str())));
                change
                    .fields
                    .retain(|field| !is_unresolved_tag(field) && !is_owner_uid(field));
            }
            ignore::hide(&mut changes, ignores);
            if changes.is_empty() {
                continue;
            }
            let mut section = Section {
                is_edited: true,
                ..Section::new(plan, &parent, changes)
            };
            relevance::mark_repeats(&mut section);
            sections.push(section);
        }
        sections.sort_by_key(|section| {
            (
                section.parent.namespace.clone(),
                section.parent.name.clone(),
            )
        });
        Review::with_sections(plan, sections, notes)
    }

    /// Only the kinds that the existing objects have are compared.
    fn changes_by_parent(&self, plan: &Plan) -> BTreeMap<Key, Vec<Change>> {
        let kinds: FxHashSet<Kind> = self.0.iter().map(|child| child.key.kind).collect();
        let mut unmatched = self.current_children(plan);
        let mut by_parent: BTreeMap<Key, Vec<Change>> = BTreeMap::new();
        for root in &plan.roots {
            let changes = by_parent.entry(root.clone()).or_default();
            for planned in Plan::members(&plan.after, root) {
                if !kinds.contains(&planned.key.kind) {
                    continue;
                }
                let mut existing = unmatched.remove(&planned.key);
                if let Some(existing) = &mut existing {
                    existing.set_metadata("uid", planned.uid());
                }
                changes.extend(Change::between(existing.as_ref(), Some(planned)));
            }
        }
        for deleted in unmatched.values() {
            let changes = by_parent.entry(parent_of(deleted)).or_default();
            changes.extend(Change::between(Some(deleted), None));
        }
        by_parent
    }

    /// The children that manifests still describe, with the plan's UIDs in place of their own.
    fn current_children(&self, plan: &Plan) -> BTreeMap<Key, Object> {
        let newest = self.generations();
        let uids = self.planned_uids(plan);
        let mut current = BTreeMap::new();
        for child in &self.0 {
            // Older Revisions stay in a cluster, and no manifest describes them any more.
            if let Some((configuration, generation)) = labelled_generation(child)
                && generation < newest[&configuration]
                && plan.after.get(&configuration).is_some()
            {
                continue;
            }
            let child = with_uids(child, &uids);
            current.insert(child.key.clone(), child);
        }
        current
    }

    /// For each UID that the existing objects mention, the one that the plan has for the same object.
    fn planned_uids(&self, plan: &Plan) -> FxHashMap<Text, Text> {
        let mut uids = FxHashMap::default();
        for (uid, key) in self.0.iter().flat_map(mentioned_uids) {
            if !uid.is_empty()
                && let Some(planned) = plan.after.get(&key)
            {
                uids.insert(uid, planned.uid().text());
            }
        }
        uids
    }
}

fn is_made_by_knative(object: &Object) -> bool {
    let labels = object.labels();
    let is_labelled = [keys::REVISION, keys::ROUTE, keys::MAPPING_UID]
        .iter()
        .any(|label| labels.contains(label));
    // Kubernetes copies a private Service's labels to Endpoints of its own making.
    let is_made_by_kubernetes =
        object.key.kind == Kind::Endpoints && labels[networking::SERVICE_TYPE].str() == "Private";
    object.key.kind.is_child()
        && (is_labelled || object.name() == names::SERVING_CERTS)
        && !is_made_by_kubernetes
}

/// The Configuration and the number of the Revision that a child belongs to.
fn labelled_generation(child: &Object) -> Option<(Key, i64)> {
    let labels = child.labels();
    let generation = labels[keys::CONFIGURATION_GENERATION].str().parse().ok()?;
    let configuration = child
        .key
        .sibling(Kind::Configuration, labels[keys::CONFIGURATION].text());
    Some((configuration, generation))
}

/// Each Configuration in an Ingress's rollout annotation, with the number of its newest Revision.
fn routed_generations(child: &Object) -> Vec<(Key, i64)> {
    let annotation = child.annotations()[networking::ROLLOUT].str();
    let mut generations = Vec::new();
    for rollout in Rollout::parse(annotation)
        .unwrap_or_default()
        .configurations
    {
        let name = rollout.configuration_name;
        if let Some(newest) = rollout.revisions.last()
            && let Some(generation) = names::generation_of(&newest.revision_name, &name)
        {
            generations.push((child.key.sibling(Kind::Configuration, name), generation));
        }
    }
    generations
}

/// The UIDs in a child's labels and owner, each with the object that it stands for.
fn mentioned_uids(child: &Object) -> Vec<(Text, Key)> {
    let labels = child.labels();
    let mut mentions = Vec::new();
    for (uid, name, kind) in UID_LABELS {
        mentions.push((
            labels[uid].text(),
            child.key.sibling(kind, labels[name].text()),
        ));
    }
    if let (Some(owner), Some(key)) = (child.controller(), child.controller_key()) {
        mentions.push((owner["uid"].text(), key));
    }
    mentions
}

fn with_uids(child: &Object, uids: &FxHashMap<Text, Text>) -> Object {
    let body = child.replace_strings(&|text| {
        if let Some(uid) = uids.get(text) {
            return Some(uid.clone());
        }
        // A Route's Certificates have its UID in their names.
        let (uid, rest) = text.strip_prefix("route-")?.split_at_checked(UID_LENGTH)?;
        Some(format!("route-{}{rest}", uids.get(uid)?).into())
    });
    let key = child
        .key
        .sibling(child.key.kind, body["metadata"]["name"].text());
    Object { key, body }
}

/// The Knative object that a child was made for, or the child itself if no label or owner names one.
fn parent_of(child: &Object) -> Key {
    for (label, kind) in PARENT_LABELS {
        if let Some(name) = child.labels()[label].as_str() {
            return child.key.sibling(kind, name);
        }
    }
    match child.controller_key() {
        Some(owner) if owner.kind.is_serving() => owner,
        _ => child.key.clone(),
    }
}

/// Whether this is an `ownerReferences` difference to ignore. A plan cannot know the UID of a Namespace that is an
/// owner, and an exported child may have had its `ownerReferences` stripped.
fn is_owner_uid(field: &FieldChange) -> bool {
    field.path.has_key("ownerReferences") && (field.path.has_key("uid") || !field.before.exists())
}

/// A tag and a digest of the same repository may be the same image.
fn is_unresolved_tag(field: &FieldChange) -> bool {
    if field.path.last_key() != "image" {
        return false;
    }
    let Ok(old) = Reference::parse(field.before.str()) else {
        return false;
    };
    let Ok(new) = Reference::parse(field.after.str()) else {
        return false;
    };
    old.digest.is_some() && old.tag.is_none() && new.digest.is_none() && old.has_repository_of(&new)
}

fn assumed_digest(image: &str) -> Diagnostic {
    let message = format!(
        "{} is assumed to resolve to the digest that is deployed",
        quote(image)
    );
    Diagnostic::note(Code::AssumedDigest, message)
        .help("pass --digests, or compare with --live, to check")
}
