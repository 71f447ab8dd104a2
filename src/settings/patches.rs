//! The entries of a KnativeServing's `spec.patches` that change the data of a `config-*` ConfigMap.

use serde_json::{Value as Json, json};

use super::names::{DEPLOYMENT, PREFIX, QUEUE_IMAGE};
use crate::value::{Map, Value};
use crate::yaml;

/// A placeholder for a value in the release's own ConfigMap, so that a JSON patch finds a key to replace.
const STOCK: &str = "(stock)";

/// The name of the ConfigMap that an entry patches.
pub(super) fn target(entry: &Value) -> Option<&str> {
    let (kind, name) = (entry["target"]["kind"].str(), entry["target"]["name"].str());
    (kind == "ConfigMap" && name.starts_with(PREFIX)).then_some(name)
}

/// Mirrors `applyPatchToResource`. None if the patch cannot be applied to the data alone.
pub(super) fn apply(entry: &Value, data: &Map) -> Option<Map> {
    let patch = json!(yaml::read_value(entry["patch"]["content"].str()).ok()?);
    let mut stock = Map::new().with("_example", STOCK);
    if target(entry) == Some(DEPLOYMENT) {
        stock.set(QUEUE_IMAGE, STOCK);
    }
    let mut object = json!({
        "metadata": {"labels": {}, "annotations": {}},
        "data": Value::from(stock.union(data)),
    });
    let has_directive = |map: &Json| map.get("$patch").is_some();
    match entry["patch"]["type"].str() {
        "json" => {
            let operations: json_patch::Patch = serde_json::from_value(patch).ok()?;
            json_patch::patch(&mut object, &operations).ok()?;
        }
        // A ConfigMap has no lists, so only directives tell a strategic merge from a plain one.
        _ if !patch.is_object() || has_directive(&patch) || has_directive(&patch["data"]) => {
            return None;
        }
        _ => json_patch::merge(&mut object, &patch),
    }
    let patched: Value = serde_json::from_value(object).ok()?;
    let data = patched["data"].map();
    Some(data.without(|key| data[key].str() == STOCK))
}
