//! Where a field that a struct does not have was meant to stand, or what it was meant to be called.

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

/// Unknown fields that one edit mends.
pub(super) struct Slip<'a> {
    pub keys: Vec<&'a str>,
    remedy: Remedy,
}

/// How the remedy starts for a field that resembles no known one.
pub(crate) const REMOVE_IT: &str = "remove it; the fields here are";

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
pub(super) fn slips<'a>(
    keys: &[&'a str],
    members: &'static [Member],
    parents: &[Parent],
    path: &[Step],
) -> Vec<Slip<'a>> {
    let holders = common_holders(keys, members);
    let mut slips: Vec<Slip> = Vec::new();
    // Only fields that the schema has elsewhere can move, so this stays short.
    let mut moves: Vec<Slip> = Vec::new();
    for &key in keys {
        let remedy = remedy(key, members, &holders, parents, path);
        let keys = vec![key];
        if matches!(remedy, Remedy::Rename(_) | Remedy::Remove(_)) {
            slips.push(Slip { keys, remedy });
        } else if let Some(alike) = moves.iter_mut().find(|it| it.remedy == remedy) {
            alike.keys.push(key);
        } else {
            moves.push(Slip { keys, remedy });
        }
    }
    slips.append(&mut moves);
    slips
}

impl Slip<'_> {
    pub fn help(&self) -> String {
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
            Remedy::MoveIn(holders) => {
                let holders: Vec<&str> = holders.iter().map(String::as_str).collect();
                format!("{it_belongs} further in, under {}", one_of(&holders))
            }
            Remedy::Remove(known) => {
                format!("{REMOVE_IT} {}", known.join(", "))
            }
        }
    }
}

fn remedy(
    key: &str,
    members: &'static [Member],
    holders: &[&Member],
    parents: &[Parent],
    path: &[Step],
) -> Remedy {
    if let Some(near) = nearest(key, supported_names(members)) {
        return Remedy::Rename(near);
    }
    let holding = holders.iter().filter(|it| holds(it, key));
    let holding: Vec<String> = holding.map(|it| it.name.into()).collect();
    if !holding.is_empty() {
        return Remedy::MoveIn(holding);
    }
    let below = place_below(key, members);
    if let Some(parent) = parents.iter().rfind(|it| has_member(it.members, key)) {
        // A `spec` inside the `spec` cannot be that one again.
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

fn holds(member: &Member, key: &str) -> bool {
    has_member(member.shape.members(), key)
}

/// The members that have the most of these keys as their own fields, if that is two or more.
fn common_holders(keys: &[&str], members: &'static [Member]) -> Vec<&'static Member> {
    let held = |member: &Member| keys.iter().filter(|key| holds(member, key)).count();
    let most = members.iter().map(held).max().unwrap_or(0);
    if most < 2 {
        return Vec::new();
    }
    members.iter().filter(|it| held(it) == most).collect()
}

/// The field, one or two levels further in, that has a member of this name.
fn place_below(key: &str, members: &[Member]) -> Option<String> {
    for member in members {
        if holds(member, key) {
            return Some(member.name.into());
        }
        let mut inner = member.shape.members().iter();
        if let Some(next) = inner.find(|next| holds(next, key)) {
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
