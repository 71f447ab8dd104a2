//! `--ignore`: fields whose changes are neither shown nor counted.

use std::str::FromStr;

use super::change::Change;
use super::path::{DiffPath, Segment};
use crate::diagnostic::{nearest, quote};
use crate::kube::{Kind, Object};

/// `[Kind:]path`. It hides the field and all inside it, and a `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Ignore {
    kind: Option<&'static str>,
    /// The pieces between the stars, with brackets written as dots. There is at least one.
    pieces: Vec<String>,
}

/// The ways in which a pattern may give an item of a list.
#[derive(Clone, Copy)]
enum Items {
    ByName,
    ByIndex,
    LeftOut,
}

impl FromStr for Ignore {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A colon further along is part of a key or of an item's name.
        let (kind, path) = match text.split_once(':') {
            Some((kind, path)) if !kind.contains(['.', '[']) => (kind, path),
            _ => ("*", text),
        };
        if path.is_empty() {
            return Err(
                "name a field, as in `spec.template.metadata.labels` or `Deployment:spec.*.image`"
                    .into(),
            );
        }
        let kind = match kind {
            "*" => None,
            name => Some(kind_named(name)?),
        };
        let dotted = path
            .replace('[', ".")
            .replace([']', '"'], "")
            .replace("..", ".");
        let pieces = dotted.trim_start_matches('.').split('*');
        Ok(Self {
            kind,
            pieces: pieces.map(str::to_owned).collect(),
        })
    }
}

fn kind_named(name: &str) -> Result<&'static str, String> {
    let kinds = Kind::ALL
        .iter()
        .filter(|kind| kind.is_serving() || kind.is_child());
    let known: Vec<&'static str> = kinds.map(|kind| kind.name()).collect();
    if let Some(kind) = known.iter().find(|kind| kind.eq_ignore_ascii_case(name)) {
        return Ok(kind);
    }
    let mut message = format!("Knative makes no {}", quote(name));
    if let Some(near) = nearest(name, known) {
        message += &format!("; did you mean `{near}`?");
    }
    Err(message)
}

impl Ignore {
    fn applies_to(&self, kind: Kind) -> bool {
        self.kind.is_none_or(|name| name == kind.name())
    }

    fn hides_everything(&self) -> bool {
        self.pieces.iter().all(String::is_empty)
    }

    /// The pattern may give the path in full, or as it is printed.
    fn hides(&self, path: &DiffPath) -> bool {
        for path in [path, &path.short()] {
            for items in [Items::ByName, Items::ByIndex, Items::LeftOut] {
                if self.matches(&dotted(path, items)) {
                    return true;
                }
            }
        }
        false
    }

    fn matches(&self, path: &str) -> bool {
        let is_end_of_key = |rest: &str| rest.is_empty() || rest.starts_with('.');
        let Some(mut rest) = path.strip_prefix(self.pieces[0].as_str()) else {
            return false;
        };
        let Some((last, middle)) = self.pieces[1..].split_last() else {
            return is_end_of_key(rest);
        };
        for piece in middle {
            let Some((_, after)) = rest.split_once(piece.as_str()) else {
                return false;
            };
            rest = after;
        }
        let mut matches = rest.match_indices(last.as_str());
        matches.any(|(start, _)| is_end_of_key(&rest[start + last.len()..]))
    }
}

fn dotted(path: &DiffPath, items: Items) -> String {
    let mut words = Vec::new();
    for segment in &path.0 {
        match (segment, items) {
            (Segment::Key(key), _) => words.push(key.to_string()),
            (Segment::Item { name, .. }, Items::ByName) => {
                words.extend(name.as_deref().map(str::to_owned));
            }
            (Segment::Item { index, .. }, Items::ByIndex) => words.push(index.to_string()),
            (Segment::Item { .. }, Items::LeftOut) => {}
        }
    }
    words.join(".")
}

/// Takes out the ignored fields, and the changes that have nothing else.
pub(super) fn hide(changes: &mut Vec<Change>, ignores: &[Ignore]) {
    for ignore in ignores {
        if ignore.hides_everything() {
            changes.retain(|change| !ignore.applies_to(change.key.kind));
        }
        for change in changes.iter_mut() {
            if ignore.applies_to(change.key.kind) {
                change.fields.retain(|field| !ignore.hides(&field.path));
            } else if ignore.applies_to(Kind::KnativeService) && repeats_a_service(change) {
                let is_hidden = |path: &DiffPath| path.is_in_template() && ignore.hides(path);
                change.fields.retain(|field| !is_hidden(&field.path));
            }
        }
    }
    changes.retain(|change| !change.is_empty());
}

/// A Service's Configuration has a copy of its template.
fn repeats_a_service(change: &Change) -> bool {
    let owner = change.after.as_ref().and_then(Object::controller_key);
    change.key.kind == Kind::Configuration
        && owner.is_some_and(|owner| owner.kind == Kind::KnativeService)
}
