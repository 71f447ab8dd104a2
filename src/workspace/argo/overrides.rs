//! A source as Argo CD's repo server sees it: empty blocks are dropped, and the `.argocd-source` files are merged in.

use super::objects::ApplicationSource;
use crate::api::codec::Decode;
use crate::input::path;
use crate::value::Value;
use crate::workspace::inputs::Files;
use crate::yaml;

/// An `.argocd-source` file cannot change these.
const FIXED_FIELDS: [&str; 4] = ["repoURL", "path", "chart", "targetRevision"];
/// These only qualify other options of kustomize, so a block with nothing else is empty.
const QUALIFIERS: [&str; 5] = [
    "commonAnnotationsEnvsubst",
    "forceCommonAnnotations",
    "forceCommonLabels",
    "labelIncludeTemplates",
    "labelWithoutSelector",
];

/// The file that overrides the sources of one Application.
pub(super) fn file_for(folder: &str, instance: &str) -> String {
    path::join(folder, &format!(".argocd-source-{instance}.yaml"))
}

/// The override files that exist, in the order in which they apply. Argo CD Image Updater writes them.
pub(super) fn files(files: &Files, folder: &str, instance: &str) -> Vec<String> {
    let mut found = vec![
        path::join(folder, ".argocd-source.yaml"),
        file_for(folder, instance),
    ];
    found.retain(|file| files.is_file(file));
    found
}

/// Mirrors `NormalizeSource` and `mergeSourceParameters`. The error names the file that Argo CD refuses.
pub(super) fn apply(
    source: &Value,
    files: &Files,
    overrides: &[String],
) -> Result<ApplicationSource, String> {
    let mut merged = source.clone();
    for block in ["directory", "helm", "kustomize"] {
        let mut options = source[block].map().iter();
        if options.all(|(key, value)| is_unset(key, value)) {
            merged.remove(block);
        }
    }
    let mut decoded = ApplicationSource::decode(&merged).map_err(|error| error.to_string())?;
    for file in overrides {
        let refusal = |why: String| format!("{}: {why}", files.relative_path(file));
        let patch =
            yaml::read_value(&files.text(file)).map_err(|it| refusal(it.message.clone()))?;
        if !patch.is_map() {
            let found = patch.describe();
            return Err(refusal(format!("it holds {found} in place of a map")));
        }
        let patch = patch.map().without(|key| FIXED_FIELDS.contains(&key));
        merged.merge_patch(&without_nulls(&patch.into()));
        decoded = ApplicationSource::decode(&merged).map_err(|it| refusal(it.to_string()))?;
    }
    Ok(decoded)
}

fn is_unset(option: &str, value: &Value) -> bool {
    match option {
        "jsonnet" => value.map().iter().all(|(_, it)| it.is_empty()),
        _ => value.is_empty() || QUALIFIERS.contains(&option),
    }
}

/// Argo CD decodes the patched JSON over the original source, so a null removes a field only inside `valuesObject`.
fn without_nulls(patch: &Value) -> Value {
    let mut kept = Value::EMPTY_MAP;
    for (key, value) in patch.map().iter() {
        match value {
            Value::Map(_) if key != "valuesObject" => kept.set(key, without_nulls(value)),
            _ => kept.set(key, value),
        }
    }
    kept
}
