//! Error recovery: a manifest as it was most likely meant, without misspelt keys, wrong indentation, and extra or
//! missing dashes.
//!
//! It is a guess, so it is never planned. It only shows which errors are consequences of a typo that is already
//! reported.

use super::schema::{Member, Shape};
use super::unknown_fields::completion;
use crate::diagnostic::nearest;
use crate::value::{Map, Text, Value};

/// How many levels deeper to look for a misplaced field.
const MAX_DEPTH: usize = 2;

pub(crate) fn corrected(value: &Value, shape: &Shape) -> Value {
    correct(value, shape, &mut Vec::new())
}

/// `misplaced` collects the fields that do not belong in this value, and may belong in one of its parents.
fn correct(value: &Value, shape: &Shape, misplaced: &mut Vec<(Text, Value)>) -> Value {
    match (shape, value) {
        (_, Value::Null) => Value::Null,
        (Shape::List(inner), Value::List(items)) => items
            .iter()
            .map(|item| correct(item, inner, misplaced))
            .collect(),
        (Shape::List(inner), _) => vec![correct(value, inner, misplaced)].into(),
        (Shape::Struct(_) | Shape::Map(_), Value::List(items)) => {
            let entries = items.iter().flat_map(|item| item.map().iter());
            let joined: Map = entries.map(|(key, it)| (key.clone(), it.clone())).collect();
            correct(&joined.into(), shape, misplaced)
        }
        (Shape::Struct(members), Value::Map(map)) => correct_struct(map, members, misplaced),
        _ => value.clone(),
    }
}

fn correct_struct(map: &Map, members: &[Member], misplaced: &mut Vec<(Text, Value)>) -> Value {
    let is_member = |key: &str| members.iter().any(|member| member.name == key);
    let mut corrected = Value::from(map.without(|key| !is_member(key)));
    for (key, value) in map.iter().filter(|(key, _)| !is_member(key)) {
        if let Some(near) = nearest(key, members.iter().map(|member| member.name)) {
            // An apply always adds `metadata`, so that key exists even if the user misspelt it. Merge the two.
            if value.is_map() {
                corrected.set(near, value.map().union(corrected[near].map()));
            }
            corrected.set_if_absent(near, value.clone());
        } else if let Some(new_parent) = parent_for(key, members, |it| map.contains(it.name)) {
            put_inside(&mut corrected, new_parent.name, key, value);
        } else {
            // The field may belong in a parent, or under a key that was left out, or be the start of a longer name. Try
            // each.
            if let Some(new_parent) = parent_for(key, members, |_| true) {
                put_inside(&mut corrected, new_parent.name, key, value);
            } else if let Some(name) = completion(key, members) {
                corrected.set_if_absent(name, value.clone());
            }
            misplaced.push((key.clone(), value.clone()));
        }
    }

    let mut from_below = Vec::new();
    for member in members {
        let value = correct(&corrected[member.name], &member.shape, &mut from_below);
        corrected.set(member.name, value);
    }
    for (key, value) in from_below {
        if is_member(&key) {
            corrected.set_if_absent(&key, value);
        } else {
            misplaced.push((key, value));
        }
    }
    corrected
}

/// The member that a field belongs under, among those for which `counts` is true.
fn parent_for<'a>(
    key: &str,
    members: &'a [Member],
    counts: impl Fn(&Member) -> bool,
) -> Option<&'a Member> {
    (1..=MAX_DEPTH).find_map(|depth| {
        let mut members = members.iter();
        members.find(|member| counts(member) && has_field(member, key, depth))
    })
}

fn has_field(member: &Member, key: &str, depth: usize) -> bool {
    let mut inner = member.shape.members().iter();
    match depth {
        1 => inner.any(|field| field.name == key),
        _ => inner.any(|field| has_field(field, key, depth - 1)),
    }
}

/// If `new_parent` is a list, the field goes into its last item, where it would be if it were indented further.
fn put_inside(parent: &mut Value, new_parent: &str, key: &str, value: &Value) {
    let mut inner = parent.remove(new_parent);
    match inner.items_mut().last_mut() {
        Some(item) => item.set_if_absent(key, value.clone()),
        None => inner.set_if_absent(key, value.clone()),
    }
    parent.set(new_parent, inner);
}
