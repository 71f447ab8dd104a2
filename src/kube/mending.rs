//! A manifest as it was most likely meant: without misspelt keys, wrong indentation, and dashes too many or too few.
//!
//! It is a guess, so it is never planned. It only shows which errors follow from a slip that is already reported.

use super::schema::{Member, Shape};
use super::unknown_fields::completion;
use crate::diagnostic::nearest;
use crate::value::{Map, Text, Value};

/// How many levels further in a field is looked for.
const DEEPEST: usize = 2;

pub(crate) fn mended(value: &Value, shape: &Shape) -> Value {
    mend(value, shape, &mut Vec::new())
}

/// `strays` gets the fields that have no place in this value, and may have one further out.
fn mend(value: &Value, shape: &Shape, strays: &mut Vec<(Text, Value)>) -> Value {
    match (shape, value) {
        (_, Value::Null) => Value::Null,
        (Shape::List(inner), Value::List(items)) => {
            items.iter().map(|item| mend(item, inner, strays)).collect()
        }
        (Shape::List(inner), _) => vec![mend(value, inner, strays)].into(),
        (Shape::Struct(_) | Shape::Map(_), Value::List(items)) => {
            let entries = items.iter().flat_map(|item| item.map().iter());
            let joined: Map = entries.map(|(key, it)| (key.clone(), it.clone())).collect();
            mend(&joined.into(), shape, strays)
        }
        (Shape::Struct(members), Value::Map(map)) => mend_struct(map, members, strays),
        _ => value.clone(),
    }
}

fn mend_struct(map: &Map, members: &[Member], strays: &mut Vec<(Text, Value)>) -> Value {
    let is_member = |key: &str| members.iter().any(|member| member.name == key);
    let mut mended = Value::from(map.without(|key| !is_member(key)));
    for (key, value) in map.iter().filter(|(key, _)| !is_member(key)) {
        if let Some(near) = nearest(key, members.iter().map(|member| member.name)) {
            // An apply adds to `metadata`, so that is there even if it is misspelt.
            if value.is_map() {
                mended.set(near, value.map().union(mended[near].map()));
            }
            mended.set_if_absent(near, value.clone());
        } else if let Some(holder) = holder_of(key, members, |it| map.contains(it.name)) {
            put_inside(&mut mended, holder.name, key, value);
        } else {
            // It may belong further out, or under a key that was forgotten, or have half a name. Each is tried.
            if let Some(holder) = holder_of(key, members, |_| true) {
                put_inside(&mut mended, holder.name, key, value);
            } else if let Some(name) = completion(key, members) {
                mended.set_if_absent(name, value.clone());
            }
            strays.push((key.clone(), value.clone()));
        }
    }

    let mut from_below = Vec::new();
    for member in members {
        let value = mend(&mended[member.name], &member.shape, &mut from_below);
        mended.set(member.name, value);
    }
    for (key, value) in from_below {
        if is_member(&key) {
            mended.set_if_absent(&key, value);
        } else {
            strays.push((key, value));
        }
    }
    mended
}

/// The member that a field belongs under, of those that count.
fn holder_of<'a>(
    key: &str,
    members: &'a [Member],
    counts: impl Fn(&Member) -> bool,
) -> Option<&'a Member> {
    (1..=DEEPEST).find_map(|depth| {
        let mut members = members.iter();
        members.find(|member| counts(member) && holds(member, key, depth))
    })
}

fn holds(member: &Member, key: &str, depth: usize) -> bool {
    let mut inner = member.shape.members().iter();
    match depth {
        1 => inner.any(|field| field.name == key),
        _ => inner.any(|field| holds(field, key, depth - 1)),
    }
}

/// In a list, a field that is indented too little has fallen out of the last item.
fn put_inside(parent: &mut Value, holder: &str, key: &str, value: &Value) {
    let mut inner = parent.remove(holder);
    match inner.items_mut().last_mut() {
        Some(item) => item.set_if_absent(key, value.clone()),
        None => inner.set_if_absent(key, value.clone()),
    }
    parent.set(holder, inner);
}
