//! Applies a rendered `templatePatch` to an Application.

use crate::diagnostic::quote;
use crate::go::template::data::read_yaml;
use crate::value::{FieldPath, Value};

/// The fields that say what is deployed where. An unquoted parameter in one of them easily reads as a number.
const STRING_FIELDS: &[&[&str]] = &[
    &["metadata", "name"],
    &["spec", "destination", "name"],
    &["spec", "destination", "namespace"],
    &["spec", "destination", "server"],
    &["spec", "source", "chart"],
    &["spec", "source", "path"],
    &["spec", "source", "repoURL"],
    &["spec", "source", "targetRevision"],
];

/// Mirrors `applyTemplatePatch`. The error completes the sentence "its templatePatch …".
pub(super) fn apply(application: &mut Value, text: &str) -> Result<(), String> {
    let mut patch = read_yaml(text).map_err(|why| format!("does not give YAML: {why}"))?;
    if !patch.exists() {
        return Ok(());
    }
    check_types(&patch)?;
    check_values_object(application, &patch)?;
    keep_finalizers(application, &mut patch);
    let project = application["spec"]["project"].clone();
    apply_directives(application, &mut patch)?;
    application.merge_patch(&patch);
    application.entry("spec").set("project", project);
    Ok(())
}

fn check_types(patch: &Value) -> Result<(), String> {
    if !patch.is_map() {
        return Err(format!("gives {}, not a map", patch.describe()));
    }
    let mut strings = Vec::from_iter(STRING_FIELDS.iter().map(|keys| FieldPath::of(keys)));
    for map in ["annotations", "labels"] {
        let keys = patch["metadata"][map].map().keys();
        strings.extend(keys.map(|key| FieldPath::of(&["metadata", map, key])));
    }
    for path in strings {
        let found = path.follow(patch);
        if !matches!(found, Value::Null | Value::Str(_)) {
            let field = quote(&path.to_string());
            return Err(format!(
                "gives {} for {field}, where Argo CD takes a string",
                found.describe()
            ));
        }
    }
    Ok(())
}

/// A strategic merge needs a schema to merge two maps or two lists, and Helm's values have none.
fn check_values_object(application: &Value, patch: &Value) -> Result<(), String> {
    let path = FieldPath::of(&["spec", "source", "helm", "valuesObject"]);
    let (old, new) = (path.follow(application), path.follow(patch));
    if new.map().contains("$patch") {
        return Ok(());
    }
    for (key, item) in new.map().iter() {
        if let (Value::Map(_), Value::Map(_)) | (Value::List(_), Value::List(_)) =
            (&old[key.as_str()], item)
        {
            return Err(format!(
                "and its template both have {} in `valuesObject`, which Argo CD cannot merge",
                quote(key)
            ));
        }
    }
    Ok(())
}

/// `finalizers` is the only list that a patch adds to. It replaces any other.
fn keep_finalizers(application: &Value, patch: &mut Value) {
    let added = patch["metadata"]["finalizers"].clone();
    if let Value::List(added) = added {
        let old = application["metadata"]["finalizers"].items().iter();
        let kept = old.filter(|finalizer| !added.contains(finalizer)).cloned();
        patch.entry("metadata").append("finalizers", kept);
    }
}

/// Carries out the directives of a strategic merge and removes them, which leaves a plain JSON merge patch.
fn apply_directives(target: &mut Value, patch: &mut Value) -> Result<(), String> {
    match patch.remove("$patch").as_str() {
        None => {}
        Some("replace") => *target = Value::EMPTY_MAP,
        Some("delete") => (*target, *patch) = (Value::EMPTY_MAP, Value::EMPTY_MAP),
        Some(other) => {
            return Err(format!(
                "has the unknown directive {}",
                quote(&format!("$patch: {other}"))
            ));
        }
    }
    for (key, item) in patch.clone().map().iter() {
        let directives = [
            "$retainKeys",
            "$setElementOrder/",
            "$deleteFromPrimitiveList/",
        ];
        if directives.iter().any(|it| key.starts_with(it)) {
            return Err(format!(
                "has the directive {}, which knplan does not follow",
                quote(key)
            ));
        }
        if item.is_map() {
            apply_directives(target.entry(key), patch.entry(key))?;
        }
    }
    Ok(())
}
