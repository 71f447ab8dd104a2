//! A block as lines of text: the heading, the edits, their effects, and the changes to children.

use std::collections::BTreeSet;

use super::consequences;
use super::detail::Detail;
use super::effect::labelled;
use super::style::{ADDED, BOLD, CHANGED, DIM, Line, PLAIN, REMOVED, render, words};
use super::table::{MAX_ROWS, Row, cut_to, table};
use super::values::as_text;
use super::words::{MAX_NAMES, counted, distinct_titles, in_environments, title, totals, wrapped};
use super::{placeholders, settings};
use crate::diff::{Action, Block, Cause, Change, FieldChange, Section};
use crate::source::Place;

const MAX_OBJECT_LINES: usize = 6 * MAX_ROWS;
const MAX_BESIDE_CAUSES: usize = 10;
/// With more objects than this, their names are listed below the heading.
const MAX_IN_HEADING: usize = 3;

pub(super) fn lines(block: &Block, detail: Detail) -> Vec<Line> {
    let mut lines = heading(block);
    if block.is_settings() {
        lines.extend(settings::lines(block, detail));
        return lines;
    }
    let section = block.first();
    let start = lines.len();
    let mut causes = edits(section);
    let fields = causes.split_off(section.causes().count());
    if detail == Detail::Fields {
        lines.extend(table(fields, 2, detail));
    }
    if let Some(revision) = consequences::revision(block) {
        let because = if causes.is_empty() { "" } else { ", because" };
        lines.push(Line::indented(2).join(revision).plain(because));
        lines.extend(table(causes, 4, detail));
    }
    for (label, text) in consequences::effects(block, detail) {
        lines.push(labelled(label).join(text));
    }
    lines.extend(match detail {
        Detail::Summary if lines.len() == start => {
            vec![Line::indented(2).plain(totals(&section.changes))]
        }
        Detail::Summary => Vec::new(),
        Detail::Fields => children(section),
        Detail::Full => objects_in_full(section),
    });
    lines.extend(first_member_note(block).map(|note| Line::indented(2).join(note)));
    lines
}

fn heading(block: &Block) -> Vec<Line> {
    let mut first = Line::styled(BOLD, "Settings");
    let mut below = Vec::new();
    if !block.is_settings() {
        let titles = titles(block);
        first = Line::default().names(BOLD, &titles, MAX_IN_HEADING);
        if titles.len() > MAX_IN_HEADING {
            first = Line::styled(BOLD, counted(block.parents()));
            let lines = wrapped("", &titles).into_iter();
            below = match block.has_risk() {
                true => lines.map(|it| Line::indented(2).plain(it)).collect(),
                false => vec![Line::indented(2).names(PLAIN, &titles, MAX_NAMES)],
            };
        }
        match block.first().action {
            Some(Action::Add) => first = first.add(ADDED, "  new"),
            Some(Action::Delete) => first = first.add(REMOVED, "  deleted"),
            _ => {}
        }
        let files = BTreeSet::from_iter(block.sections().map(|it| &it.file));
        if let [Some(file)] = Vec::from_iter(files)[..] {
            first = first.add(DIM, format!("  {file}"));
        }
    }
    if let Some(environments) = environments(block) {
        first = first.plain("  ").join(environments);
    }
    [vec![first], below].concat()
}

pub(super) fn titles(block: &Block) -> Vec<String> {
    distinct_titles(block.parents())
}

/// How many objects or environments to name. A block with a risk names them all.
pub(super) fn most_names(block: &Block) -> usize {
    match block.has_risk() {
        true => block.members.len(),
        false => MAX_NAMES,
    }
}

pub(super) fn environments(block: &Block) -> Option<Line> {
    match &block.environments[..] {
        [] => None,
        // If the block is in every changed environment, the headline has the names, so a count is enough.
        all if block.is_everywhere || all.len() == 1 => Some(in_environments(all, 2)),
        some => Some(words("in ").names(BOLD, some, most_names(block))),
    }
}

/// The note that a group's fields are those of its first member. None if all members have the same fields, apart from
/// names.
pub(super) fn first_member_note(block: &Block) -> Option<Line> {
    let wording = |section: &Section| {
        let alone = |row| table(vec![Row { place: None, ..row }], 0, Detail::Fields);
        let mut lines = Vec::from_iter(edits(section).into_iter().flat_map(alone));
        lines.extend(children(section));
        let text = placeholders::in_text(&render(&lines, false), &section.parent);
        String::from_iter(text.split_whitespace())
    };
    if block.members.len() == 1 {
        return None;
    }
    let shown = wording(block.first());
    let mut others = block.members[1..].iter();
    others.find(|other| wording(other.section) != shown)?;
    let mut line = words("the fields are those of ").plain(title(&block.first().parent));
    if let Some(environment) = block.members[0].environment() {
        line = line.unescaped(" in ").plain(environment);
    }
    Some(line.unescaped("; see --detail full for the others"))
}

/// The causes of a new Revision, and the other fields of the Knative object that change.
pub(super) fn edits(section: &Section) -> Vec<Row<'_>> {
    let fields = section.edited_fields().map(row);
    // A long list is cut, and the image is what a reviewer looks for first.
    let (images, others): (Vec<_>, Vec<_>) = section.causes().partition(|it| it.is_image());
    let causes = images.into_iter().chain(others);
    causes.map(cause_row).chain(fields).collect()
}

fn cause_row(cause: &Cause) -> Row<'_> {
    // A kustomization may have changed the value, in which case the line in the file is unchanged.
    let is_built = cause.place.as_ref().and_then(Place::build).is_some();
    Row {
        place: cause.place.as_ref(),
        is_built,
        ..row(&cause.field)
    }
}

/// The changes to children that the edits and effects do not explain. Each field is shown once, under the first object
/// that has it.
pub(super) fn children(section: &Section) -> Vec<Line> {
    let mut lines = Vec::new();
    if section.is_unexplained() {
        lines = objects_in_full(section);
    }
    for change in section.notable_children() {
        lines.push(object_line(change));
        let rows = change.primary_fields().map(row);
        lines.extend(table(rows.collect(), 6, Detail::Fields));
    }
    // If there is a new Revision, these changes mostly follow from its causes, so fewer are shown.
    let most = match section.has_causes() {
        true => MAX_BESIDE_CAUSES,
        false => MAX_OBJECT_LINES,
    };
    cut_to(&mut lines, most, 2);
    lines
}

fn objects_in_full(section: &Section) -> Vec<Line> {
    let mut lines = Vec::new();
    for change in &section.changes {
        lines.push(object_line(change));
        let rows = change.fields.iter().map(|field| Row {
            label: Line::of(field.path.to_string()),
            ..row(field)
        });
        lines.extend(table(rows.collect(), 6, Detail::Full));
        if change.before.is_none() {
            let [_, added] = change.redacted_objects();
            for line in as_text(&added).lines() {
                lines.push(Line::indented(6).add(ADDED, format!("+ {line}")));
            }
        }
    }
    lines
}

pub(super) fn row(field: &FieldChange) -> Row<'_> {
    let label = Line::of(field.path.short().to_string());
    Row::new(label, &field.before, &field.after)
}

fn object_line(change: &Change) -> Line {
    let kind = change.key.kind.title();
    let name = &change.key.name;
    if let Some(predecessor) = change.predecessor() {
        let text = format!("{kind} {} → {name}", predecessor.name);
        return Line::indented(2).join(marked(Action::Change, text));
    }
    let line = Line::indented(2).join(marked(change.action, format!("{kind} {name}")));
    match change.action {
        Action::Replace => line.add(DIM, "  deleted and made again"),
        _ => line,
    }
}

/// The text after a coloured `+`, `~` or `-`.
pub(crate) fn marked(action: Action, text: String) -> Line {
    let (style, mark) = match action {
        Action::Add => (ADDED, "+ "),
        Action::Change => (CHANGED, "~ "),
        Action::Replace => (REMOVED, "-/+ "),
        Action::Delete => (REMOVED, "- "),
    };
    Line::styled(style, mark).plain(text)
}
