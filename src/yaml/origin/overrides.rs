//! Finds which values file, kustomization or Application gave a built field its value.
//!
//! Neither kustomize nor Helm reports where a value came from, so this matches on the value itself and on nearby keys.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Origin, PATCH_KEYS};
use crate::source::Place;
use crate::value::{FieldPath, Step, Value};
use crate::yaml::read_value;

/// These keys identify the target or the origin of an edit. If their values appear in an object, that is a coincidence.
const IDENTIFYING_KEYS: [&str; 9] = [
    "apiVersion",
    "chart",
    "group",
    "kind",
    "name",
    "path",
    "project",
    "targetRevision",
    "version",
];

/// A word in more leaves than this does not distinguish them, and trying them all for each field would be quadratic.
const MAX_LEAVES_PER_WORD: usize = 100;

/// Whether the leaf is referred to by name, and whether it is the end of the value. A higher score is a better match.
type Score = (bool, bool);

/// The scalars of one override, with an index.
pub(super) struct Leaves {
    pub root: Value,
    all: Vec<Leaf>,
    /// For each word, the indexes in `all` of the leaves whose text or keys contain it.
    by_word: FxHashMap<String, Vec<usize>>,
}

/// A scalar of an override.
#[derive(Clone)]
struct Leaf {
    /// Its path. For a leaf inside a string, such as inline Helm values, the path of that string.
    path: FieldPath,
    is_inside_a_string: bool,
    /// Its own key, and also its name if it is a Helm parameter or a variable.
    keys: Vec<String>,
    text: String,
}

/// The place in `overrides`, which are in order of precedence, that gave `field` of `built` its value. `written` is the
/// line that the field has in the original or the template. `earlier` is the text that the value replaces, if any.
pub(super) fn find(
    overrides: &[(Value, Origin)],
    built: &Value,
    field: &FieldPath,
    written: &str,
    earlier: &str,
) -> Option<Place> {
    let wanted = leaves_of(field.follow(built))
        .into_iter()
        .max_by_key(|leaf| leaf.text.len())?;
    let mut names = wanted.keys;
    names.push(field.last_key().to_owned());
    names.extend(name_beside(field, built));

    let mut best: Option<(Score, Leaf, &Origin)> = None;
    for (value, origin) in overrides {
        let texts = names.iter().map(String::as_str);
        let leaves = origin.leaves(value);
        for leaf in leaves.sharing_a_word(texts.chain([&wanted.text, written])) {
            let Some(score) = leaf.score(&wanted.text, &names, written) else {
                continue;
            };
            if is_unchanged_part(&leaf.text, &wanted.text, earlier) {
                continue;
            }
            if best.as_ref().is_none_or(|(high, ..)| score > *high) {
                best = Some((score, leaf.clone(), origin));
            }
        }
    }
    let (_, leaf, origin) = best?;
    let place = origin.value(&leaf.path);
    if leaf.is_inside_a_string {
        return Some(leaf.narrow(place));
    }
    Some(place)
}

impl Leaves {
    pub(crate) fn of(root: &Value) -> Self {
        let all = leaves_of(root);
        let mut by_word: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (position, leaf) in all.iter().enumerate() {
            for word in leaf
                .keys
                .iter()
                .chain([&leaf.text])
                .flat_map(|it| words(it))
            {
                let positions = by_word.entry(word.to_owned()).or_default();
                if positions.len() < MAX_LEAVES_PER_WORD && positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
        let root = root.clone();
        Self { root, all, by_word }
    }

    /// In the order of `all`.
    fn sharing_a_word<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Vec<&Leaf> {
        let found = texts.flat_map(words).filter_map(|it| self.by_word.get(it));
        let positions = BTreeSet::from_iter(found.flatten().copied());
        positions.into_iter().map(|it| &self.all[it]).collect()
    }
}

impl Leaf {
    /// None if this leaf cannot have produced `wanted`. A leaf that the field or the template refers to by name ranks
    /// first, and then a leaf that ends the value, as an image's tag does.
    fn score(&self, wanted: &str, names: &[String], written: &str) -> Option<Score> {
        // An image is overridden as `old=new`.
        let text = self.text.rsplit('=').next().filter(|it| !it.is_empty())?;
        let is_placeholder = written.contains("{{") || written.contains("${");
        if !has_word(wanted, text) || (has_word(written, text) && !is_placeholder) {
            return None;
        }
        let is_asked_for = |key: &String| {
            let as_value = written.contains(&format!(".{key}")) && written.contains("{{");
            let as_variable = written.contains(&format!("${{{key}"));
            names.contains(key) || (has_word(written, key) && (as_value || as_variable))
        };
        let is_named = self.keys.iter().any(is_asked_for);
        let is_common = text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
        let is_identifying = IDENTIFYING_KEYS.contains(&self.keys.first()?.as_str());
        if !is_named && ((is_common && !wanted.ends_with(&format!(":{text}"))) || is_identifying) {
            return None;
        }
        // Any word may turn up in a sentence or a script.
        let is_coincidence = wanted.replacen(text, "", 1).contains(char::is_whitespace);
        if !is_named && (is_coincidence || has_word(written, text)) {
            return None;
        }
        Some((is_named, wanted.ends_with(text)))
    }

    /// The value's own line within the string that holds it.
    fn narrow(&self, string: Place) -> Place {
        let mut offset = 0;
        let mut found = None;
        for line in string.text().split_inclusive('\n') {
            if let Some(column) = word_in(line, &self.text) {
                found = found.or(Some(offset + column));
                if self.keys.iter().any(|key| has_word(line, key)) {
                    found = Some(offset + column);
                    break;
                }
            }
            offset += line.len();
        }
        match found {
            Some(start) => string.part(start..start + self.text.len()),
            None => string,
        }
    }
}

/// Whether `part` starts or ends both texts, as an image's name does when only the tag changes.
fn is_unchanged_part(part: &str, text: &str, earlier: &str) -> bool {
    let after = |whole: &str| whole.strip_prefix(part)?.chars().next();
    let before = |whole: &str| whole.strip_suffix(part)?.chars().next_back();
    (after(text).is_some() && after(text) == after(earlier))
        || (before(text).is_some() && before(text) == before(earlier))
}

fn leaves_of(root: &Value) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    let mut pending = vec![FieldPath::default()];
    while let Some(path) = pending.pop() {
        let text = match path.follow(root) {
            Value::Null => continue,
            Value::Map(map) => {
                // Skip patches: `patch.rs` traces them exactly, without guessing.
                let keys = map.keys().filter(|key| !PATCH_KEYS.contains(&key.as_str()));
                let keys: Vec<_> = keys.collect();
                pending.extend(keys.iter().rev().map(|key| path.clone().key(key)));
                continue;
            }
            // A list's last item is visited first, since a later edit wins.
            Value::List(items) => {
                pending.extend((0..items.len()).map(|index| path.clone().index(index)));
                continue;
            }
            Value::Str(text) => text.to_string(),
            scalar => scalar.to_string(),
        };
        if !path.0.is_empty() {
            leaves.extend(leaves_inside(&text, &path));
        }
        let mut keys = vec![path.last_key().to_owned()];
        keys.extend(name_beside(&path, root));
        // A generator's literal is `KEY=VALUE`.
        keys.extend(text.split_once('=').map(|(key, _)| key.to_owned()));
        leaves.push(Leaf {
            path,
            is_inside_a_string: false,
            keys,
            text,
        });
    }
    leaves
}

/// Helm values in a ConfigMap or an Application are YAML in a string.
fn leaves_inside(text: &str, path: &FieldPath) -> Vec<Leaf> {
    let inner = match read_value(text) {
        Ok(inner @ (Value::Map(_) | Value::List(_))) if text.contains(':') => inner,
        _ => return Vec::new(),
    };
    let mut leaves = leaves_of(&inner);
    for leaf in &mut leaves {
        leaf.path = path.clone();
        leaf.is_inside_a_string = true;
    }
    leaves
}

/// For a field called `value`, the last part of the `name` beside it.
fn name_beside(field: &FieldPath, root: &Value) -> Option<String> {
    let (Step::Key(key), around) = field.0.split_last()? else {
        return None;
    };
    let entry = FieldPath(around.to_vec()).follow(root);
    let name = entry["name"].as_str()?;
    let last_part = name.rsplit(['.', '/']).next()?;
    (key == "value").then(|| last_part.to_owned())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
}

fn has_word(text: &str, word: &str) -> bool {
    word_in(text, word).is_some()
}

pub(super) fn word_in(text: &str, word: &str) -> Option<usize> {
    if word.is_empty() {
        return None;
    }
    let mut starts = text.match_indices(word).map(|(start, _)| start);
    starts.find(|&start| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}
