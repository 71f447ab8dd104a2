//! A patch that kustomize applies: which objects it is for, and which of its lines writes a field.

use regex_lite::Regex;

use super::overrides::word_in;
use super::{Origin, PATCH_KEYS};
use crate::source::Place;
use crate::value::{FieldPath, Step, Value};
use crate::yaml::read_value;
use crate::yaml::spans::{Node, Part};

/// The keys that lead to a list of patches in the spec of an Application, an ApplicationSet or a HelmRelease.
const ENCLOSING_KEYS: [&str; 6] = [
    "template",
    "spec",
    "source",
    "sources",
    "postRenderers",
    "kustomize",
];

pub(crate) struct Patch {
    /// A map for a merge patch, and a list for a JSON patch.
    pub body: Value,
    /// Absent if the patch names its object itself.
    pub target: Value,
    origin: Origin,
    /// Whether the patch is written inline. If so, `origin` points at the string that holds it.
    is_inline: bool,
}

impl Patch {
    /// The patches that a kustomization or the spec of a GitOps object lists, the last to be applied first.
    /// `read_file` gives the documents at a path that it names.
    pub(crate) fn listed_in(
        (document, origin): &(Value, Origin),
        read_file: &dyn Fn(&str) -> Vec<(Value, Origin)>,
    ) -> Vec<Self> {
        let mut patches = Vec::new();
        for key in ENCLOSING_KEYS {
            let (inner, path) = (&document[key], FieldPath::of(&[key]));
            let mut add = |value: &Value, path: &FieldPath| {
                let found = Self::listed_in(&(value.clone(), origin.inner(path)), read_file);
                patches.splice(..0, found);
            };
            if inner.is_map() {
                add(inner, &path);
            }
            for (index, item) in inner.items().iter().enumerate() {
                add(item, &path.clone().index(index));
            }
        }
        for key in PATCH_KEYS.into_iter().rev() {
            for (index, entry) in document[key].items().iter().enumerate().rev() {
                let mut path = FieldPath::of(&[key]).index(index);
                if entry.is_map() {
                    path = path.key("patch");
                }
                let patch = |(body, origin), is_inline| Self {
                    body,
                    target: entry["target"].clone(),
                    origin,
                    is_inline,
                };
                match read_value(path.follow(document).str()) {
                    Ok(body @ (Value::Map(_) | Value::List(_))) => {
                        patches.push(patch((body, origin.inner(&path)), true));
                    }
                    _ => {
                        let documents = read_file(entry.as_str().unwrap_or(entry["path"].str()));
                        patches.extend(documents.into_iter().rev().map(|it| patch(it, false)));
                    }
                }
            }
        }
        patches
    }

    /// Whether the patch targets this object. kustomize matches any name or namespace that the object has had during
    /// the build.
    pub(super) fn is_for(&self, original: &Value, built: &Value) -> bool {
        let target = &self.target;
        // A prefix or a suffix may have been added before the patch, and another after it.
        let matches_name = |name: &str| {
            name.contains(original["metadata"]["name"].str())
                && built["metadata"]["name"].str().contains(name)
        };
        if !target.exists() {
            return self.body["kind"] == built["kind"]
                && self.body["apiVersion"] == built["apiVersion"]
                && matches_name(self.body["metadata"]["name"].str());
        }
        let (group, _) = built["apiVersion"]
            .str()
            .split_once('/')
            .unwrap_or_default();
        let matches = |key: &str| {
            let values = [original, built].map(|it| it["metadata"][key].str());
            values
                .iter()
                .any(|it| it.is_empty() || selects(&target[key], it))
        };
        let has_all = |selector: &str, key: &str| {
            has_entries(target[selector].str(), &built["metadata"][key])
        };
        (matches("name") || matches_name(target["name"].str()))
            && matches("namespace")
            && selects(&target["group"], group)
            && selects(&target["kind"], built["kind"].str())
            && has_all("labelSelector", "labels")
            && has_all("annotationSelector", "annotations")
    }

    /// The path in the patch that sets `field` of `built`, even if a later step overwrites the value.
    pub(super) fn path_of(&self, field: &FieldPath, built: &Value) -> Option<FieldPath> {
        if self.body.is_map() {
            // A merge patch repeats these only to say what it is for.
            let keys: Vec<&str> = field.0.iter().filter_map(Step::as_key).collect();
            let is_identity = matches!(
                keys[..],
                [] | ["apiVersion" | "kind" | "metadata"] | ["metadata", "name" | "namespace"]
            );
            return same_field(&field.0, built, &self.body).filter(|_| !is_identity);
        }
        let mut operations = self.body.items().iter().enumerate().rev();
        operations.find_map(|(index, operation)| {
            let inside = path_in_operation(operation, field, built)?;
            let value = FieldPath::default().index(index).key("value");
            Some(value.join(&inside.0))
        })
    }

    /// The key at `path` within the body.
    pub(crate) fn key(&self, path: &FieldPath) -> Place {
        self.place(path, Part::Key)
    }

    pub(super) fn place(&self, path: &FieldPath, part: Part) -> Place {
        if !self.is_inline {
            return self.origin.find(path, part);
        }
        let string = self.origin.value(&FieldPath::default());
        let text = string.text();
        // The lines of a literal block are the patch itself, indented.
        if let Some((header, lines)) = text.split_once('\n')
            && header.starts_with('|')
        {
            let span = Node::of(lines).locate(path.0.iter()).span(part);
            let start = header.len() + 1;
            return string.part(start + span.start..start + span.end);
        }
        let value = path.follow(&self.body).scalar_text().unwrap_or_default();
        let is_the_only = |start: &usize| word_in(&text[start + value.len()..], &value).is_none();
        match word_in(text, &value).filter(is_the_only) {
            Some(start) => string.part(start..start + value.len()),
            None => string,
        }
    }

    /// Whether it writes this field of the object's spec, or something inside that.
    pub(crate) fn writes_to_spec(&self, key: &str) -> bool {
        let has_path = |operation: &Value| {
            let steps = operation["path"].str().split('/');
            steps.skip(1).take(2).eq(["spec", key])
        };
        self.body["spec"][key].exists() || self.body.items().iter().any(has_path)
    }
}

/// The path in `other` of the field that `steps` lead to in `built`. List items are matched by name if they have one.
pub(super) fn same_field(
    steps: &[Step],
    mut built: &Value,
    mut other: &Value,
) -> Option<FieldPath> {
    let mut path = FieldPath::default();
    for step in steps {
        match step {
            Step::Key(key) => {
                (built, other) = (&built[key.as_str()], &other[key.as_str()]);
                path = path.key(key);
            }
            Step::Index(index) => {
                built = &built[*index];
                let mut items = other.items().iter();
                let position = match other[*index]["name"] == built["name"] {
                    true => *index,
                    false => items.position(|item| item["name"] == built["name"])?,
                };
                other = &other[position];
                path = path.index(position);
            }
        }
    }
    other.exists().then_some(path)
}

/// Where in the `value` of a JSON patch's operation `field` is, if the operation writes it.
fn path_in_operation(operation: &Value, field: &FieldPath, built: &Value) -> Option<FieldPath> {
    if !matches!(operation["op"].str(), "add" | "replace") {
        return None;
    }
    let pointer: Vec<&str> = operation["path"].str().split('/').skip(1).collect();
    let (outer, inner) = field.0.split_at_checked(pointer.len())?;
    let (value, made) = (&operation["value"], FieldPath(outer.to_vec()).follow(built));
    for (position, (step, word)) in outer.iter().zip(&pointer).enumerate() {
        let is_the_same = match step {
            Step::Key(key) => word.replace("~1", "/").replace("~0", "~") == key.as_str(),
            // An item that is added may end up at any index.
            Step::Index(_) if position + 1 == pointer.len() => {
                value == made || (value["name"].exists() && value["name"] == made["name"])
            }
            Step::Index(index) => word.parse() == Ok(*index),
        };
        if !is_the_same {
            return None;
        }
    }
    same_field(inner, made, value)
}

/// Each field of a `target` is a regular expression that must match the whole text.
fn selects(pattern: &Value, text: &str) -> bool {
    let pattern = pattern.str();
    if pattern.is_empty() || pattern == text {
        return true;
    }
    pattern.contains(|it: char| !it.is_alphanumeric() && it != '-')
        && Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|whole| whole.is_match(text))
}

/// Only `key=value` is looked at. Any other term of the selector is assumed to match.
fn has_entries(selector: &str, entries: &Value) -> bool {
    let mut terms = selector.split(',').filter_map(|term| term.split_once('='));
    terms.all(|(key, value)| {
        key.ends_with('!') || entries[key.trim()].str() == value.trim_matches(['=', ' '])
    })
}
