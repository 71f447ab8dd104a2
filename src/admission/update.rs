//! What may not change once an object exists.

use std::collections::BTreeSet;

use crate::api::keys;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, Object};
use crate::value::{FieldPath, Value};

pub(super) fn validate(old: &Object, new: &Object, diagnostics: &mut Diagnostics) {
    named_template(
        &old.spec()["template"],
        &new.spec()["template"],
        diagnostics,
    );
    if new.key.kind == Kind::Revision {
        revision_spec(old.spec(), new.spec(), diagnostics);
    }
    if records_users(new) {
        users(old, new, diagnostics);
    }
}

fn named_template(before: &Value, after: &Value, diagnostics: &mut Diagnostics) {
    let name = after["metadata"]["name"].str();
    let keeps_name = !name.is_empty() && before["metadata"]["name"].str() == name;
    if !keeps_name || semantically_equal(before, after) {
        return;
    }
    let differences = differences(before, after);
    let message = format!(
        "Knative refuses any change to the template while its name stays {}, and {}",
        quote(name),
        first_change(&differences)
    );
    let rename = "give the template a new name, or remove the name to have one generated";
    let field = FieldPath::of(&["spec", "template", "metadata", "name"]);
    diagnostics.error(
        Code::Immutable,
        field,
        message,
        remedy(rename, &differences),
    );
}

fn revision_spec(before: &Value, after: &Value, diagnostics: &mut Diagnostics) {
    if semantically_equal(before, after) {
        return;
    }
    let differences = differences(before, after);
    let message = format!(
        "a Revision's spec may not change, but {}",
        first_change(&differences)
    );
    let help = remedy("make a Revision with a new name", &differences);
    diagnostics.error(Code::Immutable, FieldPath::of(&["spec"]), message, help);
}

/// The annotations that name who made an object, and who changed it last.
fn users(old: &Object, new: &Object, diagnostics: &mut Diagnostics) {
    // The webhook puts the last modifier back, so that one alone does not count.
    let has_lost_annotations = new
        .annotations()
        .keys()
        .all(|key| key == keys::LAST_MODIFIER);
    for key in [keys::CREATOR, keys::LAST_MODIFIER] {
        // A state that knplan predicted names no user, and then there is nothing to contradict.
        let Some(stored) = old.annotations().get(key) else {
            continue;
        };
        let field = || FieldPath::of(&["metadata", "annotations", key]);
        if has_lost_annotations && !new.annotations().contains(key) {
            let message = format!("this apply would remove all annotations, and `{key}` must stay");
            let help = "a server-side apply that drops its last annotation deletes the whole map; keep one, of any name";
            diagnostics.error(Code::Immutable, field(), message, help);
            return;
        }
        if new.annotations()[key].str() != stored.str() {
            let message = format!("only Knative may change `{key}`");
            let help = format!(
                "leave it out of the manifest; if an earlier apply set it, keep it at {}",
                quote(stored.str())
            );
            diagnostics.error(Code::Immutable, field(), message, help);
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

impl Difference<'_> {
    fn is_dropped(&self) -> bool {
        self.after.is_empty()
    }
}

/// The differences, with the fields that were merely dropped last.
fn differences<'a>(before: &'a Value, after: &'a Value) -> Vec<Difference<'a>> {
    let mut differences = Vec::new();
    collect(before, after, FieldPath::default(), &mut differences);
    differences.sort_by_key(Difference::is_dropped);
    differences
}

fn collect<'a>(
    before: &'a Value,
    after: &'a Value,
    path: FieldPath,
    differences: &mut Vec<Difference<'a>>,
) {
    if semantically_equal(before, after) {
        return;
    }
    match (before, after) {
        (Value::Map(old), Value::Map(new)) => {
            let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            for key in keys {
                let key = key.as_str();
                collect(&old[key], &new[key], path.clone().key(key), differences);
            }
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                collect(old, new, path.clone().index(index), differences);
            }
        }
        _ => differences.push(Difference {
            path,
            before,
            after,
        }),
    }
}

fn first_change(differences: &[Difference]) -> String {
    let Some(first) = differences.first() else {
        return String::new();
    };
    let verb = if first.is_dropped() {
        "the apply would remove"
    } else {
        "this changes"
    };
    format!("{verb} {}", quote(&first.path.to_string()))
}

/// An apply replaces a whole list, including the defaults that were filled in inside it, and Knative does not fill them
/// in again here. If those defaults are the only difference, the help lists them.
fn remedy(for_a_real_change: &str, differences: &[Difference]) -> String {
    const MAX_LINES: usize = 12;
    let mut remedy = for_a_real_change.to_owned();
    if differences.iter().all(Difference::is_dropped) {
        remedy += ". If you meant no change, add these fields, which the cluster's copy has and your manifest lacks:";
        for dropped in differences.iter().take(MAX_LINES) {
            remedy += &format!("\n  {}: {}", dropped.path, dropped.before);
        }
    }
    remedy
}
