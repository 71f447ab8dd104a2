//! Changed values, lined up in one column.

use rustc_hash::FxHashSet;

use super::detail::Detail;
use super::style::{DIM, Line};
use super::values::{Shown, show};
use crate::diagnostic::number_to_list;
use crate::source::Place;
use crate::value::Value;

pub(super) const MAX_ROWS: usize = 25;
/// A longer label does not widen the column.
const WIDEST_LABEL: usize = 84;
/// A longer file name becomes a heading, and is not repeated on each row.
const LONGEST_REPEATED_FILE: usize = 32;

pub(super) struct Row<'a> {
    pub place: Option<&'a Place>,
    /// Whether the value comes from a build, such as kustomize's, and so may differ from the line at `place`.
    pub is_built: bool,
    pub label: Line,
    pub before: &'a Value,
    pub after: &'a Value,
    /// Shown below the value.
    pub note: Option<Line>,
}

impl<'a> Row<'a> {
    pub(crate) fn new(label: Line, before: &'a Value, after: &'a Value) -> Self {
        Self {
            place: None,
            is_built: false,
            label,
            before,
            after,
            note: None,
        }
    }

    pub(crate) fn shown(&self, detail: Detail) -> Shown {
        show(&self.label.text(), self.before, self.after, detail)
    }

    fn file(&self) -> Option<&'a str> {
        self.place.map(Place::file)
    }

    /// The label, preceded by its file and line. Below a file heading, only the line number is shown.
    fn placed_label(&self, indent: usize, is_below_file: bool) -> Line {
        let mut line = Line::indented(indent);
        if let Some(place) = self.place {
            let built = if self.is_built { ", as built" } else { "" };
            let position = format!(":{}{built}", place.line());
            line = line.add(
                DIM,
                if is_below_file {
                    format!("  {position:<4}  ")
                } else {
                    format!("{}{position}  ", place.file())
                },
            );
        }
        line.join(self.label.clone())
    }
}

/// The rows are indented by `indent`. A value that does not fit beside its label goes below it.
pub(super) fn table(mut rows: Vec<Row>, indent: usize, detail: Detail) -> Vec<Line> {
    let total = rows.len();
    if detail < Detail::Full {
        rows.truncate(number_to_list(total, MAX_ROWS));
    }
    let cut = total - rows.len();
    let is_by_file = repeats_a_long_file(&rows);
    if is_by_file {
        rows.sort_by_key(|row| row.place.map(|place| (place.file(), place.line())));
    }
    let label = |row: &Row| row.placed_label(indent, is_by_file);
    let widths = rows.iter().map(|row| label(row).width());
    let column = widths
        .filter(|width| *width <= WIDEST_LABEL)
        .max()
        .unwrap_or(0);
    let below = if is_by_file { indent + 4 } else { indent + 2 };

    let mut lines = Vec::new();
    for of_file in rows.chunk_by(|a, b| a.file() == b.file()) {
        if is_by_file && let Some(file) = of_file[0].file() {
            lines.push(Line::indented(indent).add(DIM, file));
        }
        for row in of_file {
            let shown = row.shown(detail);
            lines.push(label(row).pad_to(column).plain("  ").join(shown.beside));
            for line in shown.below.into_iter().chain(row.note.clone()) {
                lines.push(Line::indented(below).join(line));
            }
        }
    }
    if cut > 0 {
        lines.push(Line::indented(below).add(DIM, format!("… {cut} more; see --detail full")));
    }
    lines
}

/// Cells in columns. A column that is empty throughout takes no room.
pub(super) fn columns<const N: usize>(rows: Vec<[Line; N]>, indent: usize) -> Vec<Line> {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let line = |row: [Line; N]| {
        let (mut line, mut start) = (Line::default(), indent);
        for (cell, width) in row.into_iter().zip(widths).filter(|(_, width)| *width > 0) {
            if cell.width() > 0 {
                line = line.pad_to(start).join(cell);
            }
            start += width + 2;
        }
        line
    };
    rows.into_iter().map(line).collect()
}

/// Cuts a list to about `most` lines, and counts the rest.
pub(super) fn cut_to(lines: &mut Vec<Line>, most: usize, indent: usize) {
    let rest = lines.split_off(number_to_list(lines.len(), most)).len();
    if rest > 0 {
        let notice = format!("… {rest} more; see --detail full");
        lines.push(Line::indented(indent).add_unescaped(DIM, notice));
    }
}

fn repeats_a_long_file(rows: &[Row]) -> bool {
    let mut seen = FxHashSet::default();
    let mut files = rows.iter().filter_map(Row::file);
    files.any(|file| file.len() > LONGEST_REPEATED_FILE && !seen.insert(file))
}
