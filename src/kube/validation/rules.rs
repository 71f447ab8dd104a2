//! The checks that most validation rules are made of, each with its wording.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostics, nearest, one_of, quote};
use crate::value::{Field, Value};

fn name_of(field: Field) -> String {
    quote(field.path().last_key())
}

/// Returns whether the field is set to something other than its zero value.
pub(crate) fn required(field: Field, diagnostics: &mut Diagnostics) -> bool {
    if field.is_empty() {
        let name = name_of(field);
        let state = if field.exists() {
            "missing or empty"
        } else {
            "missing"
        };
        diagnostics.error(
            Code::MissingField,
            field,
            format!("{name} is {state}"),
            format!("add {name} here"),
        );
    }
    !field.is_empty()
}

/// An absent field passes.
pub(crate) fn in_range(field: Field, range: RangeInclusive<i64>, diagnostics: &mut Diagnostics) {
    if let Some(number) = field.as_int()
        && !range.contains(&number)
    {
        let help = match *range.end() {
            i64::MAX => format!("use {} or more", range.start()),
            end => format!("use a number from {} to {end}", range.start()),
        };
        diagnostics.error(
            Code::InvalidValue,
            field,
            format!("{} cannot be {number}", name_of(field)),
            help,
        );
    }
}

pub(crate) fn at_least(field: Field, min: i64, diagnostics: &mut Diagnostics) {
    in_range(field, min..=i64::MAX, diagnostics);
}

/// An absent field passes.
pub(crate) fn choice(field: Field, allowed: &[&str], diagnostics: &mut Diagnostics) {
    if let Some(text) = field.as_str()
        && !allowed.contains(&text)
    {
        let mut named = allowed.to_vec();
        named.retain(|word| !word.is_empty());
        let help = match nearest(text, named.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("use {}", one_of(&named)),
        };
        let problem = if text.is_empty() {
            "needs a value".into()
        } else {
            format!("cannot be {}", quote(text))
        };
        diagnostics.error(
            Code::InvalidValue,
            field,
            format!("{} {problem}", name_of(field)),
            help,
        );
    }
}

/// For a kind that has no schema here. kubectl refuses a field that the kind lacks.
pub(crate) fn known_fields(holder: Field, known: &[&str], diagnostics: &mut Diagnostics) {
    for (key, field) in holder.entries() {
        if !known.contains(&key) {
            let help = match nearest(key, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("use {}", one_of(known)),
            };
            let message = format!("there is no field {} here", quote(key));
            diagnostics.error(Code::UnknownField, field, message, help);
        }
    }
}

/// The `spec` of a kind that has no schema here, which may have the `known` fields.
pub(crate) fn spec_of<'a>(
    object: &'a Value,
    known: &[&str],
    diagnostics: &mut Diagnostics,
) -> Field<'a> {
    let root = Field::root(object);
    let spec = root.at("spec");
    if !spec.exists() {
        // `spec` may be misspelt, or its fields may be at the top level.
        known_fields(
            root,
            &["apiVersion", "kind", "metadata", "spec", "status"],
            diagnostics,
        );
    }
    map(spec, &format!("give it {}", one_of(known)), diagnostics);
    known_fields(spec, known, diagnostics);
    spec
}

/// A map in a kind that has no schema here. It may be absent.
pub(crate) fn map(field: Field, help: &str, diagnostics: &mut Diagnostics) {
    if field.exists() && !field.is_map() {
        let message = format!("{} is not a map", name_of(field));
        diagnostics.error(Code::WrongType, field, message, help);
    }
}

/// The items of a list in a kind that has no schema here.
pub(crate) fn items<'a>(list: Field<'a>, diagnostics: &mut Diagnostics) -> Vec<Field<'a>> {
    if list.items().is_empty() && !list.is_empty() {
        let message = format!("{} is not a list", name_of(list));
        diagnostics.error(
            Code::WrongType,
            list,
            message,
            "start each item with a dash",
        );
    }
    list.each().collect()
}

/// Exactly one of `keys` must be set in `holder`. `what` names the holder in messages, as in "a probe".
pub(crate) fn exactly_one(holder: Field, keys: &[&str], what: &str, diagnostics: &mut Diagnostics) {
    let mut set = keys.iter().filter(|key| holder[**key].exists());
    match (set.next(), set.next()) {
        (Some(_), None) => {}
        (Some(first), Some(second)) => {
            let message = format!("{what} cannot have both `{first}` and `{second}`");
            diagnostics.error(
                Code::Conflict,
                holder.at(second),
                message,
                "keep one of them",
            );
        }
        (None, _) => diagnostics.error(
            Code::MissingField,
            holder,
            format!("{what} needs one of {}", one_of(keys)),
            "add one of them",
        ),
    }
}

/// Reports each field that repeats the value of an earlier one. `what` is a noun, such as "volume name".
pub(crate) fn unique<'a>(
    fields: impl Iterator<Item = Field<'a>>,
    what: &str,
    diagnostics: &mut Diagnostics,
) {
    let mut seen = FxHashSet::default();
    for field in fields {
        if field.exists() && !seen.insert(field.str()) {
            let message = format!("the {what} {} is used twice", quote(field.str()));
            diagnostics.error(
                Code::Duplicate,
                field,
                message,
                "rename or remove one of the two",
            );
        }
    }
}

/// A path that must stay inside its volume.
pub(crate) fn relative_path(field: Field, diagnostics: &mut Diagnostics) {
    if field.str().starts_with('/') || field.str().split('/').any(|part| part == "..") {
        let message = format!("the path {} leaves its volume", quote(field.str()));
        diagnostics.error(
            Code::InvalidValue,
            field,
            message,
            "use a relative path without `..`",
        );
    }
}
