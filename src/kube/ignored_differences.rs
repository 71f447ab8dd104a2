//! The fields that an Application's `ignoreDifferences` names.

use serde::Deserialize;

use super::Object;
use crate::go::glob::gobwas;
use crate::value::{FieldPath, Step, Text, Value};

/// Mirrors Argo CD's `ResourceIgnoreDifferences`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoredDifferences {
    pub group: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
}

/// The fields of one object that the rules take out of the comparison.
pub(crate) struct IgnoredFields {
    patterns: Vec<Vec<Pattern>>,
    /// False if the patterns may cover more than the rules do.
    pub is_exact: bool,
}

/// A step of the path to an ignored field.
#[derive(Debug, PartialEq)]
enum Pattern {
    /// A key, or an index written out.
    Named(Text),
    /// Every item or every key.
    Any,
}

impl IgnoredFields {
    pub(crate) fn of(rules: &[IgnoredDifferences], object: &Object) -> Self {
        let (mut patterns, mut is_exact) = (Vec::new(), true);
        for rule in rules.iter().filter(|rule| applies_to(rule, object)) {
            patterns.extend(rule.json_pointers.iter().filter_map(|it| json_pointer(it)));
            for expression in &rule.jq_path_expressions {
                let path = jq_path(expression);
                is_exact &= !path.is_empty() && !expression.contains("select(");
                patterns.push(path);
            }
        }
        Self { patterns, is_exact }
    }

    pub(crate) fn cover(&self, path: &FieldPath) -> bool {
        self.patterns.iter().any(|pattern| covers(pattern, path))
    }

    /// The manifest with the live object's values in these fields. None if that changes nothing.
    pub(crate) fn taken_from(&self, live: &Object, manifest: &Object) -> Option<Object> {
        let mut held = manifest.clone();
        let is_written =
            |step: &Pattern| matches!(step, Pattern::Named(it) if it == "metadata" || it == "spec");
        for pattern in self
            .patterns
            .iter()
            .filter(|it| it.first().is_some_and(is_written))
        {
            copy(pattern, &live.body, &mut held.body);
        }
        (held != *manifest).then_some(held)
    }
}

/// Copies the fields that match the pattern from `live` to `target`, and removes those that `live` lacks.
fn copy(pattern: &[Pattern], live: &Value, target: &mut Value) {
    let Some((step, rest)) = pattern.split_first() else {
        return target.clone_from(live);
    };
    if let Value::List(_) = target {
        for (index, (item, live)) in target.items_mut().iter_mut().zip(live.items()).enumerate() {
            if step.matches(&Step::Index(index)) {
                copy(rest, live, item);
            }
        }
    } else if target.is_map() || !target.exists() {
        let keys = live.map().union(target.map());
        for key in keys
            .keys()
            .filter(|it| step.matches(&Step::Key((*it).clone())))
        {
            let mut inner = target[key.as_str()].clone();
            copy(rest, &live[key.as_str()], &mut inner);
            if inner != target[key.as_str()] {
                target.set(key, inner);
            }
        }
    }
}

fn applies_to(rule: &IgnoredDifferences, object: &Object) -> bool {
    let matches = |pattern: &str, text: &str| pattern == text || gobwas(pattern).is_match(text);
    matches(&rule.group, object.key.kind.group())
        && matches(&rule.kind, object.key.kind.name())
        && (rule.name.is_empty() || rule.name == object.name().as_str())
        && (rule.namespace.is_empty() || rule.namespace == object.namespace().as_str())
}

fn json_pointer(pointer: &str) -> Option<Vec<Pattern>> {
    let token = |token: &str| Pattern::Named(token.replace("~1", "/").replace("~0", "~").into());
    Some(pointer.strip_prefix('/')?.split('/').map(token).collect())
}

/// The path of a simple jq expression. A `select` is assumed to match. Empty if the expression is not understood.
fn jq_path(expression: &str) -> Vec<Pattern> {
    let mut path = Vec::new();
    let mut rest = expression;
    loop {
        rest = rest.trim_start_matches(['.', '|', '?', ' ', '\n']);
        if let Some(after) = after_select(rest) {
            rest = after;
        } else if let Some((step, after)) = jq_step(rest) {
            path.push(step);
            rest = after;
        } else if rest.is_empty() {
            return path;
        } else {
            // What follows may be another path, as after a comma, and that could lead anywhere.
            return Vec::new();
        }
    }
}

/// One of `name`, `"name"`, `["name"]`, `[0]` and `[]`, with the text after it.
fn jq_step(text: &str) -> Option<(Pattern, &str)> {
    let (name, rest) = if let Some(inside) = text.strip_prefix('[') {
        inside.split_once(']')?
    } else if let Some(inside) = text.strip_prefix('"') {
        inside.split_once('"')?
    } else {
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        if name.is_empty() {
            return None;
        }
        (name, rest)
    };
    match name.trim().trim_matches('"') {
        "" => Some((Pattern::Any, rest)),
        name => Some((Pattern::Named(name.into()), rest)),
    }
}

/// The text after a leading `select(…)`.
fn after_select(text: &str) -> Option<&str> {
    let inside = text.strip_prefix("select(")?;
    let mut depth = 1;
    for (offset, c) in inside.char_indices() {
        match c {
            '(' => depth += 1,
            ')' if depth == 1 => return Some(&inside[offset + 1..]),
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether a pattern matches a field or one of its ancestors.
fn covers(pattern: &[Pattern], path: &FieldPath) -> bool {
    pattern.len() <= path.0.len()
        && pattern
            .iter()
            .zip(&path.0)
            .all(|(it, step)| it.matches(step))
}

impl Pattern {
    fn matches(&self, step: &Step) -> bool {
        match (self, step) {
            (Self::Any, _) => true,
            (Self::Named(name), Step::Key(key)) => name == key,
            (Self::Named(name), Step::Index(index)) => name.parse() == Ok(*index),
        }
    }
}
