//! Fields that Argo CD would show as OutOfSync for ever.
//!
//! For a custom resource, Argo CD cuts the live object down to the fields that the manifest has, and compares the two
//! as plain JSON. A default that the webhook adds does no harm. A field that it drops or respells never matches.

use globset::Glob;

use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::{Delivery, IgnoredDifferences, Object};
use crate::value::{FieldPath, Step, Text, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Knative drops or respells a field, so Argo CD never sees the object as synced",
    reason: "Argo CD compares each field of the manifest with the live object, as plain JSON. Knative's webhook drops \
        empty fields such as `value: \"\"`, and stores `cpu: 0.5` as `500m`. Those never match, so the Application \
        stays OutOfSync.",
    example: Example {
        committed: &[],
        files: &[
            (
                "application.yaml",
                "\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hello
spec:
  source:
    repoURL: https://git.example/deploy.git
    path: app
  destination:
    name: in-cluster
    namespace: default
",
            ),
            (
                "app/service.yaml",
                "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
        resources:
          requests:
            cpu: 0.5
",
            ),
        ],
        command: "knplan check",
    },
    remedy: "Write the field as Knative stores it, or list it under the Application's `ignoreDifferences`.",
};

/// `stored` is what the cluster makes of `written`.
pub(crate) fn check(
    written: &Object,
    stored: &Object,
    delivery: &Delivery,
    diagnostics: &mut Diagnostics,
) {
    let Some(rules) = delivery.owner.ignored_differences() else {
        return;
    };
    let mut paths = Vec::new();
    find_mismatches(
        written.spec(),
        stored.spec(),
        &mut FieldPath::of(&["spec"]),
        &mut paths,
    );
    if paths.is_empty() {
        return;
    }
    let ignored = ignored_fields(rules, written);
    for path in paths {
        if !ignored.iter().any(|pattern| covers(pattern, &path)) {
            warn(
                path.follow(written),
                path.follow(stored),
                path.clone(),
                diagnostics,
            );
        }
    }
}

fn find_mismatches(
    written: &Value,
    stored: &Value,
    path: &mut FieldPath,
    paths: &mut Vec<FieldPath>,
) {
    match written {
        Value::Map(map) if !map.is_empty() || stored.is_map() => {
            for (key, inner) in map.iter() {
                path.0.push(Step::Key(key.clone()));
                find_mismatches(inner, &stored[key.as_str()], path, paths);
                path.0.pop();
            }
        }
        Value::List(items) if !items.is_empty() && items.len() == stored.items().len() => {
            for (index, item) in items.iter().enumerate() {
                path.0.push(Step::Index(index));
                find_mismatches(item, &stored[index], path, paths);
                path.0.pop();
            }
        }
        // A merge patch leaves a null out, but a list goes into it whole, nulls and all.
        Value::Null if is_in_a_list(path) => paths.push(path.clone()),
        Value::Null => {}
        _ if written != stored => paths.push(path.clone()),
        _ => {}
    }
}

fn is_in_a_list(path: &FieldPath) -> bool {
    path.0.iter().any(|step| matches!(step, Step::Index(_)))
}

fn warn(written: &Value, stored: &Value, path: FieldPath, diagnostics: &mut Diagnostics) {
    let field = quote(&format!("{}: {written}", path.last_key()));
    let is_respelt =
        written.exists() && !matches!(stored, Value::Null | Value::List(_) | Value::Map(_));
    let (what_happens, remedy) = if is_respelt {
        let stored = quote(&stored.to_string());
        (
            format!("stores {field} as {stored}"),
            format!("write {stored}"),
        )
    } else {
        (format!("does not keep {field}"), "remove the field".into())
    };
    let message =
        format!("Knative {what_happens}, so Argo CD will show this object as OutOfSync for ever");
    let help = format!("{remedy}, or list it under the Application's `ignoreDifferences`");
    diagnostics.warning(Code::OutOfSync, path, message, help);
}

/// A step of the path to an ignored field.
#[derive(Debug, PartialEq)]
enum Pattern {
    /// A key, or an index written out.
    Named(Text),
    /// Every item or every key.
    Any,
}

/// The fields of an object that an Application's `ignoreDifferences` takes out of the comparison.
fn ignored_fields(rules: &[IgnoredDifferences], object: &Object) -> Vec<Vec<Pattern>> {
    let mut ignored = Vec::new();
    for rule in rules.iter().filter(|rule| applies_to(rule, object)) {
        ignored.extend(rule.json_pointers.iter().filter_map(|it| json_pointer(it)));
        ignored.extend(rule.jq_path_expressions.iter().map(|it| jq_path(it)));
    }
    ignored
}

fn applies_to(rule: &IgnoredDifferences, object: &Object) -> bool {
    let matches = |pattern: &str, text: &str| {
        Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(text))
    };
    matches(&rule.group, object.key.kind.group())
        && matches(&rule.kind, object.key.kind.name())
        && (rule.name.is_empty() || rule.name == object.name().as_str())
        && (rule.namespace.is_empty() || rule.namespace == object.namespace().as_str())
}

fn json_pointer(pointer: &str) -> Option<Vec<Pattern>> {
    let token = |token: &str| Pattern::Named(token.replace("~1", "/").replace("~0", "~").into());
    Some(pointer.strip_prefix('/')?.split('/').map(token).collect())
}

/// The path that a jq expression follows, as far as it is plain. A `select` is taken to match.
///
/// So the path may cover more than the expression does, which can lose a warning and never makes a false one.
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

/// Whether a pattern leads to a field, or to one around it.
fn covers(pattern: &[Pattern], path: &FieldPath) -> bool {
    let matches = |(pattern, step): (&Pattern, &Step)| match (pattern, step) {
        (Pattern::Any, _) => true,
        (Pattern::Named(name), Step::Key(key)) => name == key,
        (Pattern::Named(name), Step::Index(index)) => name.parse() == Ok(*index),
    };
    pattern.len() <= path.0.len() && pattern.iter().zip(&path.0).all(matches)
}
