//! Changed values, lined up in one column.

use super::detail::Detail;
use super::style::{DIM, Line};
use super::values::show;
use crate::value::Value;

pub(super) const MOST_ROWS: usize = 25;
/// A longer label does not push the column out.
const WIDEST_LABEL: usize = 84;

pub(super) struct Row<'a> {
    pub label: Line,
    pub before: &'a Value,
    pub after: &'a Value,
}

/// A value that does not fit beside its label goes below it, indented by `indent`.
pub(super) fn table(mut rows: Vec<Row>, indent: usize, detail: Detail) -> Vec<Line> {
    let total = rows.len();
    if detail < Detail::Full {
        rows.truncate(MOST_ROWS);
    }
    let cut = total - rows.len();
    let widths = rows.iter().map(|row| row.label.width());
    let column = widths
        .filter(|width| *width <= WIDEST_LABEL)
        .max()
        .unwrap_or(0);

    let mut lines = Vec::new();
    for row in rows {
        let is_image = row.label.text().ends_with("image");
        let shown = show(row.before, row.after, is_image, detail);
        lines.push(row.label.pad_to(column).plain("  ").join(shown.beside));
        for line in shown.below {
            lines.push(Line::indented(indent).join(line));
        }
    }
    if cut > 0 {
        lines.push(Line::indented(indent).add(DIM, format!("… {cut} more; see --detail full")));
    }
    lines
}
