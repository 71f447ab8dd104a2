//! The patches that kustomize applied to an object.

use regex_lite::Regex;

use super::kustomized::Kustomized;
use crate::source::Place;
use crate::value::{FieldPath, Value};
use crate::yaml::{self, Origin};

/// Where a kustomization, Flux's Kustomization and Argo CD's Application list their patches.
const LISTS: [&[&str]; 5] = [
    &["patchesStrategicMerge"],
    &["patches"],
    &["patchesJson6902"],
    &["spec", "patches"],
    &["spec", "source", "kustomize", "patches"],
];

pub(super) struct Patch<'a> {
    /// A map for a merge patch, and a list for a JSON patch.
    pub body: Value,
    /// Absent if the patch names its object itself.
    pub target: &'a Value,
    origin: &'a Origin,
    /// The field that has the patch as text, if it is no file of its own.
    inline_at: Option<FieldPath>,
}

impl Patch<'_> {
    /// `path` is within the body.
    pub fn place(&self, path: &FieldPath) -> Place {
        self.origin.key(self.inline_at.as_ref().unwrap_or(path))
    }

    /// Whether it writes this field of the object's spec, or something inside that.
    pub fn writes_to_spec(&self, key: &str) -> bool {
        let has_path = |operation: &Value| {
            let steps = operation["path"].str().split('/');
            steps.skip(1).take(2).eq(["spec", key])
        };
        self.body["spec"][key].exists() || self.body.items().iter().any(has_path)
    }
}

/// The strongest first.
pub(super) fn patches_of<'a>(built: &Kustomized<'a>) -> Vec<Patch<'a>> {
    let mut patches = Vec::new();
    for (document, origin) in &built.provenance.overrides {
        for list in LISTS.map(FieldPath::of).into_iter().rev() {
            for (index, entry) in list.follow(document).items().iter().enumerate().rev() {
                let path = list.clone().index(index);
                patches.extend(in_files(entry, built));
                patches.extend(inline(entry, path, origin));
            }
        }
    }
    patches.retain(|patch| is_for(patch, built));
    patches
}

fn in_files<'a>(entry: &'a Value, built: &Kustomized<'a>) -> Vec<Patch<'a>> {
    let way = entry.as_str().unwrap_or(entry["path"].str());
    let provenance = built.provenance;
    let mut patches = Vec::new();
    for (body, origin) in provenance.patches.iter().rev().chain(&provenance.overrides) {
        if file_name(origin.file()) == file_name(way) {
            patches.push(Patch {
                body: body.clone(),
                target: &entry["target"],
                origin,
                inline_at: None,
            });
        }
    }
    patches
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` leads to `entry`.
fn inline<'a>(entry: &'a Value, path: FieldPath, origin: &'a Origin) -> Option<Patch<'a>> {
    let (text, path) = match entry.as_str() {
        Some(text) => (text, path),
        None => (entry["patch"].as_str()?, path.key("patch")),
    };
    Some(Patch {
        body: yaml::read_value(text).ok()?,
        target: &entry["target"],
        origin,
        inline_at: Some(path),
    })
}

/// kustomize knows an object by each name that it has had.
fn is_for(patch: &Patch, built: &Kustomized) -> bool {
    let object = &built.provenance.built;
    let first_name = built.original_name();
    let last_name = object["metadata"]["name"].str();
    let target = patch.target;
    if !target.exists() {
        let name = patch.body["metadata"]["name"].str();
        return patch.body["kind"] == object["kind"]
            && patch.body["apiVersion"] == object["apiVersion"]
            && name.contains(first_name)
            && last_name.contains(name);
    }
    let (group, _) = object["apiVersion"]
        .str()
        .split_once('/')
        .unwrap_or_default();
    selects(&target["group"], group)
        && selects(&target["kind"], object["kind"].str())
        && (selects(&target["name"], first_name) || selects(&target["name"], last_name))
        && has_labels(target["labelSelector"].str(), object)
}

/// Each field of a target is a pattern for the whole text.
fn selects(pattern: &Value, text: &str) -> bool {
    let pattern = pattern.str();
    if pattern.is_empty() || pattern == text {
        return true;
    }
    Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|whole| whole.is_match(text))
}

/// Only `key=value` is looked at. Any other term is taken to hold.
fn has_labels(selector: &str, object: &Value) -> bool {
    let labels = &object["metadata"]["labels"];
    let mut terms = selector.split(',').filter_map(|term| term.split_once('='));
    terms.all(|(key, value)| {
        key.ends_with('!') || labels[key.trim()].str() == value.trim_matches(['=', ' '])
    })
}
