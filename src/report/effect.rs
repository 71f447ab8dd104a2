//! The labelled lines that say what a change does. Equal lines from the members of a group are merged.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::detail::Detail;
use super::placeholders;
use super::style::{ALARM, DIM, LABEL, Line};
use super::table::cut_to;
use super::words::{MAX_NAMES, distinct_titles};
use crate::diff::Member;
use crate::kube::Key;

const LABEL_WIDTH: usize = 13;

/// With more lines of one kind than this, similar lines are merged.
pub(super) const MAX_IN_FULL: usize = 6;

const MAX_PATTERNS: usize = 30;

/// A label, such as "traffic", and what it says.
pub(super) type Effect = (&'static str, Line);

pub(super) fn labelled(label: &str) -> Line {
    Line::indented(2).add(LABEL, label).pad_to(LABEL_WIDTH)
}

/// Adds a note in parentheses, with `start` highlighted.
pub(super) fn alarm(line: Line, start: &str, rest: &str) -> Line {
    let line = line.unescaped("  (").add_unescaped(ALARM, start);
    line.unescaped(format!("{rest})"))
}

/// The lines of all members, each once.
pub(super) fn merged(
    members: &[Member],
    label: &'static str,
    detail: Detail,
    describe: impl Fn(&Member) -> Vec<Line>,
) -> Vec<Effect> {
    merged_beyond(MAX_IN_FULL, members, label, detail, describe)
}

/// If there are more than `most` lines, those that differ only in the object's name are merged, with NAME as a
/// placeholder.
pub(super) fn merged_beyond(
    most: usize,
    members: &[Member],
    label: &'static str,
    detail: Detail,
    describe: impl Fn(&Member) -> Vec<Line>,
) -> Vec<Effect> {
    let mut each = Vec::new();
    for member in members {
        each.extend(describe(member).into_iter().map(|line| (member, line)));
    }
    let mut groups = distinct(&each, false);
    let is_by_pattern = groups.len() > most;
    if is_by_pattern {
        groups = distinct(&each, true);
    }
    let all = Scope::of(members);
    let mut lines = Vec::new();
    for (line, members) in groups {
        lines.push(Scope::of(members).added_to(line, &all, is_by_pattern));
    }
    if detail < Detail::Full {
        cut_to(&mut lines, MAX_PATTERNS, 0);
    }
    lines.into_iter().map(|line| (label, line)).collect()
}

/// Each line once, with the members that have it.
fn distinct<'a>(
    lines: &[(&'a Member, Line)],
    by_pattern: bool,
) -> Vec<(Line, Vec<&'a Member<'a>>)> {
    let mut distinct: Vec<(Line, Vec<&Member>)> = Vec::new();
    let mut indexes = FxHashMap::default();
    for (member, line) in lines {
        let mut pattern = line.clone();
        if by_pattern {
            pattern = pattern.rewritten(|it| placeholders::in_text(it, &member.section.parent));
        }
        let index = *indexes.entry(pattern.text()).or_insert(distinct.len());
        let Some((first, members)) = distinct.get_mut(index) else {
            distinct.push((line.clone(), vec![member]));
            continue;
        };
        if first.text() != line.text() {
            *first = pattern;
        }
        members.push(member);
    }
    distinct
}

/// The objects and environments that a line applies to.
struct Scope<'a> {
    parents: BTreeSet<&'a Key>,
    environments: BTreeSet<&'a str>,
}

impl<'a> Scope<'a> {
    fn of(members: impl IntoIterator<Item = &'a Member<'a>>) -> Self {
        let members = Vec::from_iter(members);
        Self {
            parents: members.iter().map(|it| &it.section.parent).collect(),
            environments: members.iter().filter_map(|it| it.environment()).collect(),
        }
    }

    /// Appends their names to the line, unless the line applies to the whole group or already names them.
    fn added_to(self, mut line: Line, all: &Self, is_by_pattern: bool) -> Line {
        let text = line.text();
        let has = |name: &str| text.contains(name.rsplit('/').next().unwrap_or(name));
        let number = self.parents.len();
        if is_by_pattern && number > 1 && (number > MAX_NAMES || number == all.parents.len()) {
            line = line.add_unescaped(DIM, format!("  ×{number}"));
        } else if number < all.parents.len() && !self.parents.iter().all(|it| has(&it.name)) {
            let titles = distinct_titles(self.parents);
            line = line.unescaped("  for ").names(DIM, &titles, MAX_NAMES);
        }
        let names = Vec::from_iter(self.environments);
        if names.len() < all.environments.len() && !names.iter().all(|it| has(it)) {
            line = line.unescaped("  in ").names(DIM, &names, MAX_NAMES);
        }
        line
    }
}
