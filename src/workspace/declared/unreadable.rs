//! A GitOps object with a typo or a field of the wrong type, so that it does not say what it deploys, or where. The
//! tool refuses such an object and leaves the cluster as it is, so what it deployed before is not deleted.

use super::unplanned::FILL_IN_REMEDY;
use super::{Context, Expanded};
use crate::api::codec::Decode;
use crate::diagnostic::quote;
use crate::kube::Manifest;
use crate::value::{FieldPath, Step, Value};
use crate::workspace::inputs::PathPatterns;
use crate::workspace::placeholder::has_placeholder;
use crate::workspace::unplanned::Unplanned;

impl Context<'_> {
    /// Reads the GitOps object, or one that it refers to.
    pub(crate) fn decode<T: Decode>(&self, object: &Manifest) -> Expanded<T> {
        T::decode(&object.body).map_err(|error| {
            let found = error.path.follow(&object.body);
            // The decoder's error has the field but not the expected type. That is found by trying a value of each type
            // there.
            let fits = |other: &Value| {
                let mut body = object.body.clone();
                replace(&mut body, &error.path, other.clone());
                T::decode(&body)
                    .err()
                    .is_none_or(|it| it.path != error.path)
            };
            let list = Vec::<Value>::new().into();
            let examples = [Value::EMPTY_MAP, list, "".into(), true.into()];
            let wanted = examples.into_iter().find(fits);
            let wanted = wanted.as_ref().map_or("something else", Value::describe);
            let key = error.path.last_key();
            let problem = format!("`{key}` must be {wanted}, and is {}", found.describe());
            let remedy = match (wanted, found) {
                ("a map", Value::List(_)) => "remove the `- ` before its fields",
                ("a list", Value::Map(_)) => "put `- ` before its first field",
                _ if has_placeholder(&found.to_string()) => FILL_IN_REMEDY,
                _ => &format!("write {wanted} there"),
            };
            Context { object, ..*self }.refused(&error.path, &problem, remedy)
        })
    }

    /// Fails if the map at `path` has a misspelling of one of `keys`. Ignoring such a field would change what the
    /// object deploys.
    pub(crate) fn check_keys(&self, path: &FieldPath, keys: &[&str]) -> Expanded {
        let map = path.follow(&self.object.body);
        for key in map.map().keys().filter(|it| !keys.contains(&it.as_str())) {
            let is_meant =
                |it: &&&str| it.eq_ignore_ascii_case(key) || strsim::osa_distance(it, key) == 1;
            if let Some(meant) = keys.iter().find(is_meant).filter(|it| !map[**it].exists()) {
                let problem = format!("it has the unknown field {}", quote(key));
                let remedy = format!("did you mean `{meant}`?");
                return Err(self.refused(&path.clone().key(key), &problem, &remedy));
            }
        }
        Ok(())
    }

    fn refused(&self, field: &FieldPath, problem: &str, remedy: &str) -> Box<Unplanned> {
        let (name, spec) = (self.object.title(), &self.object.body["spec"]);
        let reason = format!("what {name} deploys is not known: {problem}");
        let item = self.unplanned(spec, PathPatterns::of(spec), &reason, remedy);
        Box::new(item.at(self.object.origin.key(field)))
    }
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
