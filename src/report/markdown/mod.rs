//! A review as a pull request comment: errors, a table of consequences, and the details folded.

mod page;
mod table;

use super::blocks::{Block, blocks};
use super::detail::Detail;
use super::escape::{code, fenced, html};
use super::style::render;
use super::words::{count, preposition, some_of};
use super::{diagnostics, gate, overview, summary};
use crate::diagnostic::{Fault, faults};
use crate::diff::Outcome;
use crate::redact::Redacted;
use page::{Page, Part, clipped, size};

/// GitHub's limit on a comment, in characters.
pub(crate) const DEFAULT_MAX_SIZE: usize = 65_536;
/// Where room is short, one diagnostic must not take that of many.
const LONGEST_LINE: usize = 600;
const MOST_NAMES: usize = 3;

/// At most `max_size` characters. What does not fit is counted.
pub(crate) fn document(outcome: &Redacted<Outcome>, detail: Detail, max_size: usize) -> String {
    let touched = outcome.touched_diagnostics();
    let (errors, others): (Vec<Fault>, Vec<Fault>) = faults(&touched)
        .into_iter()
        .partition(|fault| fault.first.is_error());
    let mut blocks = blocks(&outcome.reviews, outcome.has_several_environments, detail);
    // The gravest come first, since what is cut is cut from the end.
    blocks.sort_by_key(|block| !block.sections.iter().any(|section| section.is_grave()));

    let remarks: Vec<Part> = others.iter().map(remark).collect();
    let mut details = Vec::new();
    for block in &blocks {
        if detail == Detail::Full || (detail == Detail::Fields && !table::says_all_of(block)) {
            details.push(folded(block).into());
        }
    }

    let title = summary::of_diff(outcome, "");
    let mut page = Page::new(max_size, &summary::footnotes(outcome));
    page.add_paragraph(&format!("### knplan: {title}"));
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
    // One row of the table is as short as the sentence.
    if blocks.len() > 1
        && let Some(sentence) = overview::sentence(outcome, &blocks, code)
    {
        page.add_paragraph(&sentence);
    }
    page.add_list(&table::rows(&blocks), "table row", page.room() / 4);
    page.add_list(&remarks, "remark", page.room() / 4);
    page.add_list(&details, "detail section", 0);
    page.finish()
}

/// "**2 errors** in `shop/cart`, `shop/till`".
fn error_heading(errors: &[Fault]) -> String {
    let number = count(errors.iter().map(Fault::number).sum(), "error");
    let mut names = Vec::new();
    for error in errors {
        for subject in &error.subjects {
            names.push(diagnostics::title(subject));
        }
        if error.subjects.is_empty() {
            names.extend(
                error
                    .first
                    .place
                    .as_ref()
                    .map(|place| place.file().to_owned()),
            );
        }
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        return format!("**{number}**");
    }
    let names: Vec<String> = names.iter().map(|name| code(name)).collect();
    format!("**{number}** in {}", some_of(&names, MOST_NAMES))
}

/// The errors with their excerpts if all fit so, and else a line for each.
fn add_errors(page: &mut Page, errors: &[Fault], reserved: usize) {
    let in_full: Vec<String> = errors
        .iter()
        .map(|error| diagnostics::in_full(error, false))
        .collect();
    let fence = fenced(&in_full.join("\n\n"), "text");
    if size(&fence) + 2 * reserved < page.room() {
        page.add_paragraph(fence.trim_end());
    } else {
        let lines: Vec<Part> = errors.iter().map(remark).collect();
        page.add_list(&lines, "error", reserved);
    }
}

fn remark(fault: &Fault) -> Part {
    let line = clipped(&diagnostics::one_line(fault), LONGEST_LINE);
    Part {
        text: format!("- {}\n", code(&line)),
        number: fault.number(),
    }
}

fn folded(block: &Block) -> String {
    let mut name = table::name(block);
    match block.environments.as_slice() {
        [] => {}
        [only] => name += &format!(" {} {only}", preposition(only)),
        all => name += &format!(" in {}", count(all.len(), "environment")),
    }
    let text = render(&block.lines, false);
    let lines: Vec<String> = text.lines().map(as_diff_line).collect();
    let fence = fenced(&lines.join("\n"), "diff");
    format!(
        "<details><summary><code>{}</code></summary>\n\n{fence}\n</details>\n",
        html(&name)
    )
}

/// GitHub colours a line by its first character, so its mark moves there.
fn as_diff_line(line: &str) -> String {
    let text = line.trim_start();
    let indent = &line[..line.len() - text.len()];
    match text.split_at_checked(2) {
        Some((mark @ ("+ " | "- "), rest)) => format!("{mark}{indent}{rest}"),
        Some(("~ ", rest)) => format!("! {indent}{rest}"),
        _ => line.to_owned(),
    }
}
