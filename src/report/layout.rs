//! One source's part of a review, as lines: its consequences, and then the objects that change.

use super::consequences;
use super::detail::Detail;
use super::style::{ADDED, BOLD, CHANGED, DIM, Line, REMOVED};
use super::table::{MOST_ROWS, Row, table};
use super::values::as_text;
use super::words::{inventory, title, totals};
use crate::diff::{Action, Change, DiffPath, FieldChange, Relevance, Section};

const MOST_CONSEQUENCE_LINES: usize = 3 * MOST_ROWS;
const MOST_OBJECT_LINES: usize = 6 * MOST_ROWS;

pub(super) fn heading(section: &Section) -> Line {
    let mut line = Line::default().add(BOLD, title(&section.source));
    match section.action {
        Some(Action::Add) => line = line.add(ADDED, "  new"),
        Some(Action::Delete) => line = line.add(REMOVED, "  deleted"),
        _ => {}
    }
    if let Some(file) = &section.file {
        line = line.add(DIM, format!("  {file}"));
    }
    line
}

/// All but the heading.
pub(super) fn body(section: &Section, detail: Detail) -> Vec<Line> {
    let mut lines = Vec::new();
    for consequence in &section.consequences {
        lines.extend(consequences::lines(consequence, detail));
    }
    if detail < Detail::Full {
        cut_to(&mut lines, MOST_CONSEQUENCE_LINES);
    }
    if detail == Detail::Fields && section.news().next().is_none() && !section.is_unexplained() {
        lines.extend(repetitions(section));
    }
    let objects = match detail {
        Detail::Summary if lines.is_empty() => {
            vec![Line::indented(2).plain(totals(&section.changes))]
        }
        Detail::Summary => Vec::new(),
        Detail::Fields => objects_in_brief(section),
        Detail::Full => objects_in_full(section),
    };
    if !lines.is_empty() && !objects.is_empty() {
        lines.push(Line::default());
    }
    lines.extend(objects);
    lines
}

/// The children that only take over what the causes say.
fn repetitions(section: &Section) -> Option<Line> {
    let repeats = |change: &&Change| change.fields.iter().any(FieldChange::is_notable);
    let kinds = inventory(section.changes.iter().filter(repeats));
    let line = consequences::labelled("children").add(DIM, format!("the same in {kinds}"));
    (!kinds.is_empty()).then_some(line)
}

fn cut_to(lines: &mut Vec<Line>, most: usize) {
    if lines.len() > most {
        let notice = format!("… {} more lines; see --detail full", lines.len() - most);
        lines.truncate(most);
        lines.push(Line::indented(2).add(DIM, notice));
    }
}

fn objects_in_brief(section: &Section) -> Vec<Line> {
    if let Some(action @ (Action::Add | Action::Delete)) = section.action {
        let alike = section
            .changes
            .iter()
            .filter(|change| change.action == action);
        return vec![marked(action, inventory(alike))];
    }
    let mut lines = if section.is_unexplained() {
        objects_in_full(section)
    } else {
        news(section)
    };
    cut_to(&mut lines, MOST_OBJECT_LINES);
    lines
}

/// Each changed field once, under the first object that has it.
fn news(section: &Section) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut repeating = Vec::new();
    for change in &section.changes {
        let mut rows = Vec::new();
        for field in &change.fields {
            if field.relevance == Relevance::News {
                rows.push(row(&field.path.short(), field));
            }
        }
        if change.is_whole() || !rows.is_empty() {
            lines.push(object_line(change));
            lines.extend(table(rows, 6, Detail::Fields));
        } else if change.fields.iter().any(FieldChange::is_notable) {
            repeating.push(change);
        }
    }
    if !repeating.is_empty() && section.news().next().is_some() {
        lines.push(Line::indented(4).add(DIM, format!("and likewise {}", inventory(repeating))));
    }
    lines
}

fn objects_in_full(section: &Section) -> Vec<Line> {
    let mut lines = Vec::new();
    for change in &section.changes {
        lines.push(object_line(change));
        let rows = change.fields.iter().map(|field| row(&field.path, field));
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

fn row<'a>(label: &DiffPath, field: &'a FieldChange) -> Row<'a> {
    let label = Line::default().plain(label.to_string());
    Row::new(label, &field.before, &field.after)
}

fn object_line(change: &Change) -> Line {
    let kind = change.key.kind.title();
    let name = &change.key.name;
    if let Some(predecessor) = change.predecessor() {
        return marked(
            Action::Change,
            format!("{kind} {} → {name}", predecessor.name),
        );
    }
    let line = marked(change.action, format!("{kind} {name}"));
    match change.action {
        Action::Replace => line.add(DIM, "  deleted and made again"),
        _ => line,
    }
}

fn marked(action: Action, text: String) -> Line {
    let (style, mark) = match action {
        Action::Add => (ADDED, "+ "),
        Action::Change => (CHANGED, "~ "),
        Action::Replace => (REMOVED, "-/+ "),
        Action::Delete => (REMOVED, "- "),
    };
    Line::indented(2).add(style, mark).plain(text)
}
