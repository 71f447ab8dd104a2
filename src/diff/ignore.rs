//! `--ignore`: fields whose changes are neither shown nor counted.

use std::str::FromStr;

use super::path::{DiffPath, Segment};
use super::{Action, Change};
use crate::diagnostic::{nearest, quote};
use crate::kube::{Kind, Object};

/// `[Kind:]path`. It hides the field and all inside it, and a `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Ignore {
    kind: Option<&'static str>,
    /// The pieces between the stars, with brackets written as dots.
    pieces: Vec<String>,
}

impl FromStr for Ignore {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, path) = text
            .split_once(':')
            .filter(|(kind, _)| !kind.contains(['.', '[']))
            .map_or((None, text), |(kind, path)| (Some(kind), path));
        let known = || {
            Kind::ALL
                .iter()
                .filter(|kind| kind.is_source() || kind.is_child())
                .map(|kind| kind.name())
        };
        let find = |name: &str| {
            let hint = nearest(name, known())
                .map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            known()
                .find(|known| known.eq_ignore_ascii_case(name))
                .ok_or_else(|| format!("Knative makes no {}{hint}", quote(name)))
        };
        if path.is_empty() {
            return Err(
                "name a field, as in `spec.template.metadata.labels` or `Deployment:spec.*.image`"
                    .into(),
            );
        }
        let dotted = path
            .replace('[', ".")
            .replace([']', '"'], "")
            .replace("..", ".");
        Ok(Self {
            kind: kind.filter(|kind| *kind != "*").map(find).transpose()?,
            pieces: dotted
                .trim_start_matches('.')
                .split('*')
                .map(str::to_owned)
                .collect(),
        })
    }
}

impl Ignore {
    fn applies_to(&self, kind: Kind) -> bool {
        self.kind.is_none_or(|name| name == kind.name())
    }

    /// A list's item may be given by its name, by its index, or not at all; the path may be in full, or as printed.
    fn hides(&self, path: &DiffPath) -> bool {
        let spell = |path: &DiffPath, item: fn(&Segment) -> Option<String>| {
            let words = path.0.iter().filter_map(|segment| {
                if let Segment::Key(key) = segment {
                    Some(key.to_string())
                } else {
                    item(segment)
                }
            });
            words.collect::<Vec<_>>().join(".")
        };
        let by_name = |segment: &Segment| {
            if let Segment::Item { name, .. } = segment {
                name.as_deref().map(str::to_owned)
            } else {
                None
            }
        };
        let by_index = |segment: &Segment| {
            if let Segment::Item { index, .. } = segment {
                Some(index.to_string())
            } else {
                None
            }
        };
        [path, &path.short()].into_iter().any(|path| {
            [by_name, by_index, |_: &Segment| None]
                .into_iter()
                .any(|item| self.matches(&spell(path, item)))
        })
    }

    fn matches(&self, path: &str) -> bool {
        let is_boundary = |rest: &str| rest.is_empty() || rest.starts_with('.');
        let Some((mut rest, (last, middle))) = path
            .strip_prefix(self.pieces[0].as_str())
            .zip(self.pieces[1..].split_last())
        else {
            return self.pieces.len() == 1
                && path
                    .strip_prefix(self.pieces[0].as_str())
                    .is_some_and(is_boundary);
        };
        for piece in middle {
            let Some((_, after)) = rest.split_once(piece.as_str()) else {
                return false;
            };
            rest = after;
        }
        rest.match_indices(last.as_str())
            .any(|(at, _)| is_boundary(&rest[at + last.len()..]))
    }
}

pub(super) fn hide(changes: &mut Vec<Change>, ignores: &[Ignore]) {
    changes.retain_mut(|change| {
        let relevant = || {
            ignores
                .iter()
                .filter(|ignore| ignore.applies_to(change.key.kind))
        };
        // A Service's Configuration only repeats its template.
        let owner = change
            .after
            .as_ref()
            .and_then(Object::controller_key)
            .map(|owner| owner.kind);
        let is_a_copy =
            change.key.kind == Kind::Configuration && owner == Some(Kind::KnativeService);
        change.fields.retain(|field| {
            let is_copied = is_a_copy && field.path.starts_with(&["spec", "template"]);
            let inherited = ignores
                .iter()
                .filter(|ignore| is_copied && ignore.applies_to(Kind::KnativeService));
            !relevant()
                .chain(inherited)
                .any(|ignore| ignore.hides(&field.path))
        });
        let hides_the_object = relevant().any(|ignore| ignore.pieces.iter().all(String::is_empty));
        !hides_the_object && (change.action != Action::Change || !change.fields.is_empty())
    });
}
