//! An object of Argo CD's or Flux's that has a slip in what it deploys, or where. The tool refuses it and leaves the
//! cluster as it is, so what it deployed before is not deleted.

use super::{Context, Declared, title};
use crate::diagnostic::quote;
use crate::kube::Manifest;
use crate::value::{FieldPath, Value};
use crate::workspace::ledger::Omission;

/// The fields that must be maps, and those that must be lists.
const MAPS: [&str; 3] = ["source", "destination", "sourceRef"];
const LISTS: [&str; 1] = ["sources"];

/// A map of the object, and the keys in it without which the object means something else.
pub(in crate::workspace) type Essentials = (FieldPath, &'static [&'static str]);

/// What stands for the object if one of these maps has a slip.
pub(in crate::workspace) fn find(
    object: &Manifest,
    essentials: &[Essentials],
    context: &Context,
) -> Option<Declared> {
    for (path, keys) in essentials {
        let map = path.follow(&object.body);
        for (key, value) in map.map().iter() {
            let Some((fault, remedy)) = slip(key, value, map, keys) else {
                continue;
            };
            let reason = format!("what {} deploys is not known: {fault}", title(object));
            let spec = &object.body["spec"];
            let omission = Omission::new(&context.file_of(object), reason, remedy)
                .about_knative(names_a_knative_folder(spec, context))
                .going_by(format!("{} {spec}", title(object)), Vec::new())
                .at(object.origin.key(&path.clone().key(key)));
            return Some(Declared {
                omissions: vec![omission],
                is_incomplete: true,
                ..Declared::default()
            });
        }
    }
    None
}

/// The fault and its remedy.
fn slip(key: &str, value: &Value, map: &Value, keys: &[&str]) -> Option<(String, String)> {
    if keys.contains(&key) {
        if MAPS.contains(&key) && !value.items().is_empty() {
            let remedy = "remove the `- ` before its fields";
            return Some((format!("`{key}` must be a map"), remedy.into()));
        }
        if LISTS.contains(&key) && !value.map().is_empty() {
            let remedy = "put `- ` before its first field";
            return Some((format!("`{key}` must be a list"), remedy.into()));
        }
        return None;
    }
    let is_meant =
        |known: &&&str| known.eq_ignore_ascii_case(key) || strsim::osa_distance(known, key) == 1;
    let meant = keys.iter().find(is_meant)?;
    if map[*meant].exists() {
        return None;
    }
    let fault = format!("it has the unknown field {}", quote(key));
    Some((fault, format!("did you mean `{meant}`?")))
}

/// Goes by every string, since the path's key may be the one with the slip.
fn names_a_knative_folder(value: &Value, context: &Context) -> bool {
    let is_inside = |inner: &Value| names_a_knative_folder(inner, context);
    match value {
        Value::Str(text) => !text.is_empty() && context.folder_mentions_knative(text),
        Value::List(items) => items.iter().any(is_inside),
        _ => value.map().iter().any(|(_, inner)| is_inside(inner)),
    }
}
