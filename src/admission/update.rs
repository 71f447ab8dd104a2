//! What may not change once an object exists.

use std::collections::BTreeSet;

use crate::api::keys;
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, Object};
use crate::value::{FieldPath, Value};

pub(super) fn validate(old: &Object, new: &Object, findings: &mut Findings) {
    let (before, after) = (&old.spec()["template"], &new.spec()["template"]);
    let name = after["metadata"]["name"].str();
    if !name.is_empty()
        && before["metadata"]["name"].str() == name
        && !semantically_equal(before, after)
    {
        let message = format!(
            "the template keeps the name {}, so it may not change, but {}",
            quote(name),
            first_change(before, after)
        );
        let help = remedy(
            "give the template a new name, or remove the name to have one generated",
            before,
            after,
        );
        findings.error(
            Code::Immutable,
            FieldPath::of(&["spec", "template", "metadata", "name"]),
            message,
            help,
        );
    }
    if new.key.kind == Kind::Revision && !semantically_equal(old.spec(), new.spec()) {
        let message = format!(
            "a Revision's spec may not change, but {}",
            first_change(old.spec(), new.spec())
        );
        findings.error(
            Code::Immutable,
            FieldPath::of(&["spec"]),
            message,
            remedy("make a Revision with a new name", old.spec(), new.spec()),
        );
    }
    if records_users(new) {
        // A state that knplan predicted names no user, and then there is nothing to contradict.
        for key in [keys::CREATOR, keys::LAST_MODIFIER]
            .into_iter()
            .filter(|key| old.annotations().contains(key))
        {
            let stored = old.annotations()[key].str();
            if !new.annotations().contains(key)
                && new
                    .annotations()
                    .without(|key| key == keys::LAST_MODIFIER)
                    .is_empty()
            {
                let message =
                    format!("this apply would remove all annotations, and `{key}` must stay");
                let help = "a server-side apply that drops its last annotation deletes the whole map; keep one, of any name";
                return findings.error(
                    Code::Immutable,
                    FieldPath::of(&["metadata", "annotations", key]),
                    message,
                    help,
                );
            } else if new.annotations()[key].str() != stored {
                let help = format!(
                    "leave it out of the manifest; if an earlier apply set it, keep it at {}",
                    quote(stored)
                );
                findings.error(
                    Code::Immutable,
                    FieldPath::of(&["metadata", "annotations", key]),
                    format!("only Knative may change `{key}`"),
                    help,
                );
            }
        }
    }
}

/// Whether the webhook notes who made and changed this object. A Service's children copy that from it.
pub(crate) fn records_users(object: &Object) -> bool {
    match object.key.kind {
        Kind::KnativeService | Kind::DomainMapping => true,
        Kind::Configuration | Kind::Route => object.owners().is_empty(),
        _ => false,
    }
}

struct Difference<'a> {
    path: FieldPath,
    before: &'a Value,
    after: &'a Value,
}

/// The differences, with the fields that were merely dropped last.
fn differences<'a>(before: &'a Value, after: &'a Value) -> Vec<Difference<'a>> {
    fn walk<'a>(
        before: &'a Value,
        after: &'a Value,
        path: FieldPath,
        found: &mut Vec<Difference<'a>>,
    ) {
        match (before, after) {
            _ if semantically_equal(before, after) => {}
            (Value::Map(a), Value::Map(b)) => {
                for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                    walk(
                        &a[key.as_str()],
                        &b[key.as_str()],
                        path.clone().key(key),
                        found,
                    );
                }
            }
            (Value::List(a), Value::List(b)) if a.len() == b.len() => {
                a.iter()
                    .zip(b)
                    .enumerate()
                    .for_each(|(index, (a, b))| walk(a, b, path.clone().index(index), found));
            }
            _ => found.push(Difference {
                path,
                before,
                after,
            }),
        }
    }
    let mut found = Vec::new();
    walk(before, after, FieldPath::default(), &mut found);
    found.sort_by_key(|difference| difference.after.is_empty());
    found
}

fn first_change(before: &Value, after: &Value) -> String {
    differences(before, after)
        .first()
        .map_or_else(String::new, |first| {
            let verb = if first.after.is_empty() {
                "the apply would remove"
            } else {
                "this changes"
            };
            format!("{verb} {}", quote(&first.path.to_string()))
        })
}

/// An apply replaces lists whole, and the defaults inside them with it. Knative does not put those back here.
fn remedy(for_a_real_change: &str, before: &Value, after: &Value) -> String {
    const MOST_LINES: usize = 12;
    let found = differences(before, after);
    if !found.iter().all(|difference| difference.after.is_empty()) {
        return for_a_real_change.into();
    }
    let lines: String = found
        .iter()
        .take(MOST_LINES)
        .map(|lost| format!("\n  {}: {}", lost.path, lost.before))
        .collect();
    format!("{for_a_real_change}. To leave it as it is, spell out what the cluster holds:{lines}")
}
