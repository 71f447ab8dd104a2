//! The table of a comment: a row for each block, with what changes and what follows from it.

use super::page::{Part, clipped};
use crate::diagnostic::{number_to_list, split_list};
use crate::diff::{Action, Block};
use crate::report::consequences;
use crate::report::detail::Detail;
use crate::report::effect::Effect;
use crate::report::escape::code;
use crate::report::style::{ALARM, Line, PLAIN, words};
use crate::report::table::{Row, table};
use crate::report::values::differing_words;
use crate::report::{impact, layout, settings};

const MAX_EDITS: usize = 6;
const LONGEST_LABEL: usize = 200;

/// The header is part of the first row, so that it is not printed if no row fits. An empty column is left out.
pub(super) fn rows<const N: usize>(head: [&str; N], cells: &[[String; N]]) -> Vec<Part> {
    let is_used = |column: &usize| cells.iter().any(|row| !row[*column].is_empty());
    let used: Vec<usize> = (0..N).filter(is_used).collect();
    let line = |row: [&str; N]| {
        let shown: Vec<&str> = used.iter().map(|&column| row[column]).collect();
        format!("| {} |\n", shown.join(" | "))
    };
    let mut rows = Vec::new();
    for row in cells {
        let mut text = line(row.each_ref().map(String::as_str));
        if rows.is_empty() {
            text = format!("{}|{}\n{text}", line(head), "---|".repeat(used.len()));
        }
        rows.push(text.into());
    }
    rows
}

/// The three cells of a row: the objects, the edits, and the effects.
pub(super) fn cells(block: &Block, detail: Detail) -> [String; 3] {
    let edits = edits(block);
    let (listed, rest) = split_list(&edits, MAX_EDITS);
    let mut changes = Vec::from_iter(listed.iter().map(edit));
    if !rest.is_empty() {
        changes.push(format!("and {} more", rest.len()));
    }
    let mut effects = Vec::new();
    if block.is_settings() {
        effects.extend(impact::effects(block, detail).iter().map(effect));
    } else {
        changes.extend(layout::first_member_note(block).map(|it| it.markdown()));
        // If the Revision's name is not shown, the traffic line already mentions the Revision.
        if !consequences::traffic_line_covers_revision(&block.members[0]) {
            effects.extend(consequences::revision(block).map(|it| it.markdown()));
        }
        for entry in consequences::effects(block, detail) {
            match entry {
                ("image", _) => changes.push(effect(&entry)),
                _ => effects.push(effect(&entry)),
            }
        }
    }
    [subject(block), changes.join("<br>"), effects.join("<br>")]
}

fn effect((label, text): &Effect) -> String {
    match *label {
        "" | "url" => text.markdown(),
        _ => format!("{label}: {}", text.markdown()),
    }
}

/// The lines of a block that its row has no room for.
pub(super) fn overflow(block: &Block) -> Vec<Line> {
    let mut rows = edits(block);
    let rest = rows.split_off(number_to_list(rows.len(), MAX_EDITS));
    rows.retain(|row| in_brief(row).is_none());
    rows.iter_mut().for_each(|row| row.note = None);
    rows.extend(rest);
    let children = match block.is_settings() {
        true => impact::children(&block.members),
        false => layout::children(block.first()),
    };
    [table(rows, 2, Detail::Fields), children].concat()
}

fn subject(block: &Block) -> String {
    let mut line = words("Settings");
    if !block.is_settings() {
        line = Line::default().names(PLAIN, &layout::titles(block), layout::most_names(block));
        match block.first().action {
            Some(Action::Add) => line = line.unescaped(" new"),
            Some(Action::Delete) => line = line.unescaped(" ").add_unescaped(ALARM, "deleted"),
            _ => {}
        }
    }
    if let Some(environments) = layout::environments(block) {
        line = line.unescaped("<br>").join(environments);
    }
    line.markdown()
}

/// The rows of the "Change" cell. For settings, the last row of each group has the group's impact as its note.
fn edits<'a>(block: &'a Block) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for (settings, impact) in settings::groups(block) {
        rows.extend(settings.into_iter().map(settings::row));
        if let Some(last) = rows.last_mut() {
            last.note = Some(impact);
        }
    }
    if !block.is_settings() {
        rows = layout::edits(block.first());
    }
    rows.iter_mut().for_each(|row| row.place = None);
    rows
}

/// None if the difference does not fit in a table cell.
fn in_brief(row: &Row) -> Option<String> {
    let shown = row.shown(Detail::Fields);
    if shown.below.is_empty() {
        return Some(shown.beside.text());
    }
    differing_words(row.before.str(), row.after.str()).filter(|it| !it.contains('\n'))
}

fn edit(row: &Row) -> String {
    let label = code(&clipped(&row.label.text(), LONGEST_LABEL));
    let change = in_brief(row).unwrap_or_else(|| row.shown(Detail::Fields).beside.text());
    let note = row.note.as_ref().map(|it| format!("<br>{}", it.markdown()));
    format!("{label} {}{}", code(&change), note.unwrap_or_default())
}
