//! Guesses what an unknown field was meant to be: a known field that is misspelt, or one that is indented wrongly.

use super::schema::{Member, has_member, supported_names};
use crate::diagnostic::{nearest, one_of};
use crate::value::{FieldPath, Map, Step};

/// A struct around the value that is being decoded.
pub(super) struct Parent {
    pub members: &'static [Member],
    pub written: Map,
    /// The length of its path.
    pub depth: usize,
}

/// One or more unknown fields that a single edit fixes.
pub(super) struct Typo<'a> {
    pub keys: Vec<&'a str>,
    remedy: Remedy,
}

#[derive(PartialEq)]
enum Remedy {
    Rename(&'static str),
    /// To the struct at this path.
    MoveOut(FieldPath),
    /// Under any one of these.
    MoveIn(Vec<String>),
    /// These are the fields that the struct has.
    Remove(Vec<&'static str>),
}

/// `keys` are the unknown fields of the struct at `path`.
pub(super) fn typos<'a>(
    keys: &[&'a str],
    members: &'static [Member],
    parents: &[Parent],
    path: &[Step],
) -> Vec<Typo<'a>> {
    let new_parents = likely_parents(keys, members);
    let mut typos: Vec<Typo> = Vec::new();
    // Only fields that the schema has elsewhere can move, so this stays short.
    let mut moves: Vec<Typo> = Vec::new();
    for &key in keys {
        let remedy = remedy(key, members, &new_parents, parents, path);
        let keys = vec![key];
        if matches!(remedy, Remedy::Rename(_) | Remedy::Remove(_)) {
            typos.push(Typo { keys, remedy });
        } else if let Some(same_move) = moves.iter_mut().find(|it| it.remedy == remedy) {
            same_move.keys.push(key);
        } else {
            moves.push(Typo { keys, remedy });
        }
    }
    typos.append(&mut moves);
    typos
}

impl Typo<'_> {
    pub(crate) fn is_unlike_any_known(&self) -> bool {
        matches!(self.remedy, Remedy::Remove(_))
    }

    pub(crate) fn help(&self) -> String {
        let (it_belongs, it) = match self.keys.len() {
            1 => ("it belongs", "it"),
            _ => ("they belong", "them"),
        };
        match &self.remedy {
            Remedy::Rename(name) => format!("did you mean `{name}`?"),
            Remedy::MoveOut(path) if path.0.is_empty() => {
                format!("{it_belongs} at the top level; indent {it} less")
            }
            Remedy::MoveOut(path) => format!("{it_belongs} in `{path}`; indent {it} less"),
            Remedy::MoveIn(new_parents) => {
                let new_parents: Vec<&str> = new_parents.iter().map(String::as_str).collect();
                format!("{it_belongs} further in, under {}", one_of(&new_parents))
            }
            Remedy::Remove(known) => {
                format!("remove it; the fields here are {}", known.join(", "))
            }
        }
    }
}

fn remedy(
    key: &str,
    members: &'static [Member],
    new_parents: &[&Member],
    parents: &[Parent],
    path: &[Step],
) -> Remedy {
    if let Some(near) = nearest(key, supported_names(members)) {
        return Remedy::Rename(near);
    }
    let matching = new_parents.iter().filter(|it| has_field(it, key));
    let matching: Vec<String> = matching.map(|it| it.name.into()).collect();
    if !matching.is_empty() {
        return Remedy::MoveIn(matching);
    }
    let below = place_below(key, members);
    if let Some(parent) = parents.iter().rfind(|it| has_member(it.members, key)) {
        // If the outer struct already has this key, as with a `spec` inside the `spec`, prefer a place further in.
        let is_taken = below.is_some() && parent.written.contains(key);
        if !is_taken {
            return Remedy::MoveOut(FieldPath(path[..parent.depth].to_vec()));
        }
    }
    if let Some(below) = below {
        return Remedy::MoveIn(vec![below]);
    }
    match completion(key, members) {
        Some(name) => Remedy::Rename(name),
        None => Remedy::Remove(supported_names(members).collect()),
    }
}

fn has_field(member: &Member, key: &str) -> bool {
    has_member(member.shape.members(), key)
}

/// The members that have the most of these keys as their own fields, if that is two or more.
fn likely_parents(keys: &[&str], members: &'static [Member]) -> Vec<&'static Member> {
    let count_fields = |member: &Member| keys.iter().filter(|key| has_field(member, key)).count();
    let most = members.iter().map(count_fields).max().unwrap_or(0);
    if most < 2 {
        return Vec::new();
    }
    members
        .iter()
        .filter(|it| count_fields(it) == most)
        .collect()
}

/// The field, one or two levels deeper, that has a member of this name.
fn place_below(key: &str, members: &[Member]) -> Option<String> {
    for member in members {
        if has_field(member, key) {
            return Some(member.name.into());
        }
        let mut inner = member.shape.members().iter();
        if let Some(next) = inner.find(|next| has_field(next, key)) {
            return Some(format!("{}.{}", member.name, next.name));
        }
    }
    None
}

/// The only member whose name is this key and one more word, as `timeoutSeconds` is for `timeout`.
pub(super) fn completion(key: &str, members: &[Member]) -> Option<&'static str> {
    let mut longer = supported_names(members).filter(|name| {
        let rest = name.strip_prefix(key).unwrap_or_default();
        rest.starts_with(|first: char| first.is_ascii_uppercase())
    });
    let first = longer.next()?;
    longer.next().is_none().then_some(first)
}
