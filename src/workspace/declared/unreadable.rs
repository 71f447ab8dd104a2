//! A GitOps object with a typo or a field of the wrong type, so that it does not say what it deploys, or where. The
//! tool refuses such an object and leaves the cluster as it is, so what it deployed before is not deleted.

use super::unplanned::FILL_IN_REMEDY;
use super::{Context, Expanded, PathPatterns, Unplanned, title};
use crate::api::codec::Decode;
use crate::diagnostic::quote;
use crate::kube::Manifest;
use crate::value::{FieldPath, Step, Value};
use crate::workspace::placeholder::has_placeholder;

pub(in crate::workspace) fn decode<T: Decode>(object: &Manifest, context: &Context) -> Expanded<T> {
    T::decode(&object.body).map_err(|error| {
        let found = error.path.follow(&object.body);
        let key = error.path.last_key();
        // The decoder's error has the field but not the expected type. That is found by trying a value of each type
        // there.
        let fits = |other: Value| {
            let mut body = object.body.clone();
            replace(&mut body, &error.path, other);
            T::decode(&body)
                .err()
                .is_none_or(|it| it.path != error.path)
        };
        let wanted = [
            Value::EMPTY_MAP,
            Vec::<Value>::new().into(),
            "".into(),
            true.into(),
        ]
        .into_iter()
        .find(|example| fits(example.clone()));
        let wanted = wanted.as_ref().map_or("something else", Value::describe);
        let problem = format!("`{key}` must be {wanted}, and is {}", found.describe());
        let remedy = match (wanted, found) {
            ("a map", Value::List(_)) => "remove the `- ` before its fields".to_owned(),
            ("a list", Value::Map(_)) => "put `- ` before its first field".to_owned(),
            _ if has_placeholder(&found.to_string()) => FILL_IN_REMEDY.to_owned(),
            _ => format!("write {wanted} there"),
        };
        refused(object, &error.path, &problem, &remedy, context)
    })
}

fn replace(mut value: &mut Value, path: &FieldPath, other: Value) {
    for step in &path.0 {
        value = match step {
            Step::Key(key) => value.entry(key),
            Step::Index(index) => &mut value.items_mut()[*index],
        };
    }
    *value = other;
}

/// Fails if the map at `path` has a misspelling of one of `keys`. Ignoring such a field would change what the object
/// deploys.
pub(in crate::workspace) fn check_keys(
    object: &Manifest,
    path: &FieldPath,
    keys: &[&str],
    context: &Context,
) -> Expanded {
    let map = path.follow(&object.body);
    for key in map.map().keys().filter(|it| !keys.contains(&it.as_str())) {
        let is_meant = |known: &&&str| {
            known.eq_ignore_ascii_case(key) || strsim::osa_distance(known, key) == 1
        };
        if let Some(meant) = keys.iter().find(is_meant).filter(|it| !map[**it].exists()) {
            let problem = format!("it has the unknown field {}", quote(key));
            let remedy = format!("did you mean `{meant}`?");
            let path = path.clone().key(key);
            return Err(refused(object, &path, &problem, &remedy, context));
        }
    }
    Ok(())
}

fn refused(
    object: &Manifest,
    field: &FieldPath,
    problem: &str,
    remedy: &str,
    context: &Context,
) -> Box<Unplanned> {
    let spec = &object.body["spec"];
    let reason = format!("what {} deploys is not known: {problem}", title(object));
    let unplanned = context.unplanned(object, spec, &PathPatterns::of(spec), reason, remedy);
    Box::new(unplanned.at(object.origin.key(field)))
}
