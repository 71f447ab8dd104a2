//! A review as a pull request comment: errors, a table of consequences, the cost, and what the table has no room for.

mod page;
mod table;

use super::detail::Detail;
use super::escape::{code, fenced, html};
use super::style::{Line, render};
use super::words::count;
use super::{cost, diagnostics, gate, headline, layout, summary};
use crate::diagnostic::{
    DiagnosticGroup, group_by_line, merge_across_objects, some_of, split_list,
};
use crate::diff::{Block, Outcome};
use crate::redact::Redacted;
use page::{Page, Part, clipped, size};

/// GitHub's limit on a comment, in characters.
pub(crate) const DEFAULT_MAX_SIZE: usize = 65_536;
/// Limits one diagnostic, so that it cannot crowd out the others.
const LONGEST_LINE: usize = 600;
const MAX_NAMES: usize = 3;
const HEAD: [&str; 3] = ["", "Change", "Effect"];
/// Further rows go in a collapsed section, unless they have a risk.
const MAX_ROWS: usize = 15;

/// At most `max_size` characters. What does not fit is counted.
pub(crate) fn document(outcome: &Redacted<Outcome>, detail: Detail, max_size: usize) -> String {
    let touched = outcome.reported_diagnostics();
    let (errors, others): (Vec<DiagnosticGroup>, Vec<DiagnosticGroup>) =
        merge_across_objects(group_by_line(&touched))
            .into_iter()
            .partition(|group| group.first.is_error());
    let blocks = outcome.blocks(detail < Detail::Full);
    let cells = Vec::from_iter(blocks.iter().map(|block| table::cells(block, detail)));
    let totals = cost::totals(outcome).into_iter();
    let totals = Vec::from_iter(totals.map(|row| row.each_ref().map(Line::markdown)));
    let notes: Vec<Part> = others.iter().map(list_item).collect();
    let details = Vec::from_iter(blocks.iter().filter_map(|block| folded(block, detail)));

    let mut footer = Vec::from_iter(summary::footnote(outcome));
    let mut opening = Vec::from_iter(headline::lines(outcome).iter().map(Line::markdown));
    match opening.is_empty() {
        true => opening.push(summary::of_diff(outcome)),
        false => footer.insert(0, summary::of_diff(outcome)),
    }
    opening[0].insert_str(0, "### knplan: ");
    let mut page = Page::new(max_size, footer);
    opening.iter().for_each(|it| page.add_paragraph(it));
    for line in gate::lines(outcome, code) {
        page.add_paragraph(&format!("**{line}**"));
    }
    if let Some(unread) = summary::unread(outcome, code) {
        page.add_paragraph(&unread);
    }
    if !errors.is_empty() {
        page.add_paragraph(&error_heading(&errors));
        // Each list leaves a quarter of the room to those after it.
        let reserved = if blocks.is_empty() {
            0
        } else {
            page.room() / 4
        };
        add_errors(&mut page, &errors, reserved);
    }
    let important = blocks.iter().filter(|it| it.has_risk() || it.is_settings());
    let (shown, rest) = split_list(&cells, MAX_ROWS.max(important.count()));
    page.add_list(&table::rows(HEAD, shown), "table row", page.room() / 4);
    page.add_list(&table::rows(cost::HEAD, &totals), "total", page.room() / 4);
    page.add_folded(&table::rows(HEAD, rest), "table row", page.room() / 4);
    page.add_list(&notes, "diagnostic", page.room() / 4);
    page.add_list(&details, "detail section", 0);
    page.finish()
}

/// "**2 errors** in `shop/cart`, `shop/till`".
fn error_heading(errors: &[DiagnosticGroup]) -> String {
    let number = count(DiagnosticGroup::total(errors), "error");
    let mut names = Vec::new();
    let others = errors.iter().flat_map(|error| &error.elsewhere);
    for error in errors.iter().chain(others) {
        names.extend(error.subjects.iter().map(|it| diagnostics::title(it)));
        let place = error.first.place.as_ref();
        if let Some(place) = place.filter(|_| error.subjects.is_empty()) {
            names.push(place.file().to_owned());
        }
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        return format!("**{number}**");
    }
    let names: Vec<String> = names.iter().map(|name| code(name)).collect();
    format!("**{number}** in {}", some_of(&names, MAX_NAMES))
}

/// Adds the errors with their excerpts if all of them fit, and otherwise one line for each.
fn add_errors(page: &mut Page, errors: &[DiagnosticGroup], reserved: usize) {
    let in_full: Vec<String> = errors
        .iter()
        .map(|error| diagnostics::rendered(error, diagnostics::Form::Usual, false))
        .collect();
    let fence = fenced(&in_full.join("\n\n"), "text");
    if size(&fence) + 2 * reserved < page.room() {
        page.add_paragraph(fence.trim_end());
    } else {
        let lines: Vec<Part> = errors.iter().map(list_item).collect();
        page.add_list(&lines, "error", reserved);
    }
}

fn list_item(group: &DiagnosticGroup) -> Part {
    let line = clipped(&diagnostics::one_line(group), LONGEST_LINE);
    Part {
        text: format!("- {}\n", code(&line)),
        number: group.number(),
    }
}

/// A collapsed section with the block's details. None if its table row already shows everything.
fn folded(block: &Block, detail: Detail) -> Option<Part> {
    let lines = match detail {
        Detail::Summary => Vec::new(),
        Detail::Fields => table::overflow(block),
        Detail::Full => layout::lines(block, detail),
    };
    if lines.is_empty() {
        return None;
    }
    let mut name = match block.is_settings() {
        true => "Settings".into(),
        false => some_of(&layout::titles(block), 1),
    };
    name.extend(layout::environments(block).map(|it| format!(" {}", it.text())));
    let lines: Vec<String> = render(&lines, false).lines().map(as_diff_line).collect();
    let fence = fenced(&lines.join("\n"), "diff");
    let summary = format!("<summary>More on <code>{}</code></summary>", html(&name));
    Some(format!("<details>{summary}\n\n{fence}\n</details>\n").into())
}

/// GitHub colours a line by its first character, so the `+`, `-` or `~` moves to the start.
fn as_diff_line(line: &str) -> String {
    let text = line.trim_start();
    let indent = &line[..line.len() - text.len()];
    match text.split_at_checked(2) {
        Some((mark @ ("+ " | "- "), rest)) => format!("{mark}{indent}{rest}"),
        Some(("~ ", rest)) => format!("! {indent}{rest}"),
        _ => line.to_owned(),
    }
}
