//! A review as a pull request comment: errors, a table of consequences, and the details folded.

use super::blocks::{Block, blocks};
use super::detail::Detail;
use super::escape::{code, fenced, html};
use super::style::render;
use super::words::{count, shares, span, title};
use super::{diagnostics, summary};
use crate::diagnostic::Diagnostic;
use crate::diff::{Action, Consequence, MinPods, Outcome, Target, Traffic, Url};

/// GitHub's limit on a comment, in characters.
pub(crate) const DEFAULT_MAX_SIZE: usize = 65_536;
/// Kept free for the footnotes, or for the line that says what was cut.
const ROOM_FOR_NOTICE: usize = 160;
const MOST_PER_CELL: usize = 4;
const TABLE_HEAD: &str = "| | Revision | Traffic | URLs | Pods |\n|---|---|---|---|---|\n";

/// At most `max_size` characters, unless the errors alone take more: those are never cut.
pub(crate) fn document(outcome: &Outcome, detail: Detail, max_size: usize) -> String {
    let (errors, others): (Vec<Diagnostic>, Vec<Diagnostic>) = outcome
        .diagnostics
        .iter()
        .cloned()
        .partition(Diagnostic::is_error);
    let title = if outcome.has_failed() {
        "could not plan.".into()
    } else {
        summary::of_diff(outcome, "")
    };
    let head = format!("### knplan: {title}\n\n{}", error_list(&errors, max_size));

    let blocks = named_blocks(outcome, detail);
    let mut remarks = Vec::new();
    for diagnostic in &others {
        remarks.push(format!("- {}\n", code(&diagnostics::one_line(diagnostic))));
    }
    let mut details = Vec::new();
    if detail > Detail::Summary {
        details.extend(blocks.iter().map(|(name, block)| folded(name, block)));
    }

    let mut page = Page {
        room: max_size.saturating_sub(size(&head) + ROOM_FOR_NOTICE),
        text: head,
        cut: Vec::new(),
    };
    // The first two lists each leave a quarter of the room to those after them.
    page.add(&table_rows(&blocks), "table row", page.room / 4);
    page.add(&remarks, "remark", page.room / 4);
    page.add(&details, "detail section", 0);
    page.finish(&summary::footnotes(outcome))
}

/// Text that grows until its room is used up.
struct Page {
    text: String,
    room: usize,
    /// What did not fit, as in "3 table rows".
    cut: Vec<String>,
}

impl Page {
    /// Adds parts from the start of a list, as long as `reserved` characters stay free.
    fn add(&mut self, parts: &[String], noun: &str, reserved: usize) {
        // A line break ends the list.
        let mut used = 1;
        let mut kept = 0;
        for part in parts {
            let with_part = used + size(part);
            if with_part > self.room - reserved {
                break;
            }
            self.text += part;
            used = with_part;
            kept += 1;
        }
        if kept > 0 {
            self.text.push('\n');
            self.room -= used;
        }
        if kept < parts.len() {
            self.cut.push(count(parts.len() - kept, noun));
        }
    }

    fn finish(mut self, footnotes: &[String]) -> String {
        if !self.cut.is_empty() {
            let cut = self.cut.join(", ");
            self.text += &format!("_Cut to fit: {cut} not shown. Run `knplan diff` to see all._");
        } else if !footnotes.is_empty() {
            self.text += &format!("_{}_", footnotes.join(" "));
        }
        format!("{}\n", self.text.trim_end())
    }
}

fn size(text: &str) -> usize {
    text.chars().count()
}

/// The errors with their excerpts if those take half the room at most, and else one line for each.
fn error_list(errors: &[Diagnostic], max_size: usize) -> String {
    if errors.is_empty() {
        return String::new();
    }
    let mut list = fenced(diagnostics::text(errors, false).trim_end(), "text");
    if size(&list) > max_size / 2 {
        let lines: Vec<String> = errors.iter().map(diagnostics::one_line).collect();
        list = fenced(&lines.join("\n"), "text");
    }
    format!("**{}**\n\n{list}\n", count(errors.len(), "error"))
}

/// The gravest come first, since what is cut is cut from the end.
fn named_blocks(outcome: &Outcome, detail: Detail) -> Vec<(String, Block<'_>)> {
    let mut named = Vec::new();
    for review in &outcome.reviews {
        for block in blocks(review, detail) {
            let name = match &review.environment {
                Some(environment) if outcome.has_several_environments => {
                    format!("{environment}: {}", name(&block))
                }
                _ => name(&block),
            };
            named.push((name, block));
        }
    }
    named.sort_by_key(|(_, block)| !block.sections.iter().any(|section| section.is_grave()));
    named
}

fn name(block: &Block) -> String {
    match block.sections.as_slice() {
        [] => "settings".into(),
        all if block.is_settings => format!("settings, reaching {}", count(all.len(), "source")),
        [only] => title(&only.source),
        [first, others @ ..] => format!("{} and {} more", title(&first.source), others.len()),
    }
}

/// The first row has the table's head, so that a table with no rows leaves nothing.
fn table_rows(blocks: &[(String, Block)]) -> Vec<String> {
    let mut rows = Vec::new();
    for (name, block) in blocks {
        if !block.sections.is_empty() {
            rows.push(row(name, block));
        }
    }
    if let Some(first) = rows.first_mut() {
        first.insert_str(0, TABLE_HEAD);
    }
    rows
}

fn row(name: &str, block: &Block) -> String {
    // In a group of like sources, the first speaks for all.
    let (sections, action) = if block.is_settings {
        (&block.sections[..], None)
    } else {
        (&block.sections[..1], block.sections[0].action)
    };
    let mut revisions = Vec::new();
    let mut traffic = Vec::new();
    let mut urls = Vec::new();
    let mut pods = Vec::new();
    for consequence in sections.iter().flat_map(|section| &section.consequences) {
        match consequence {
            Consequence::NewRevision(new) => revisions.push(format!("new {}", code(&new.name))),
            Consequence::NoNewRevision => revisions.push("none new".into()),
            Consequence::Traffic(shift) if shift.host.is_empty() => {
                traffic.push(traffic_entry(shift))
            }
            Consequence::Traffic(_) => {}
            Consequence::Target(target) => traffic.push(target_entry(target)),
            Consequence::Url(url) => urls.push(url_entry(url)),
            Consequence::Restart(_) => pods.push("restart".into()),
            Consequence::MinPods(minimum) => pods.push(pods_entry(minimum)),
        }
    }
    let state = match action {
        Some(Action::Add) => " new",
        Some(Action::Delete) => " **deleted**",
        _ => "",
    };
    let cells = [revisions, traffic, urls, pods].map(cell);
    format!("| {}{state} | {} |\n", code(name), cells.join(" | "))
}

fn traffic_entry(traffic: &Traffic) -> String {
    let mut entry = code(&shares(&traffic.after));
    if !traffic.before.is_empty() {
        entry = format!("{} → {entry}", code(&shares(&traffic.before)));
    }
    if let Some(pace) = &traffic.rollout {
        entry += &format!(" over {}", span(pace.seconds));
    }
    entry
}

fn target_entry(target: &Target) -> String {
    let mut entry = format!("to {}", code(&target.after));
    if target.becomes_public {
        entry += ", which **becomes public**";
    }
    entry
}

fn url_entry(url: &Url) -> String {
    let mark = if url.is_gained { "+" } else { "−" };
    let mut entry = format!("{mark} {}", code(&url.url));
    if url.becomes_public() {
        entry += " **becomes public**";
    } else if url.is_new_and_public() {
        entry += " **public**";
    }
    entry
}

fn pods_entry(MinPods { before, after, .. }: &MinPods) -> String {
    if before.pods != after.pods {
        return format!("min {} → {}", before.pods, after.pods);
    }
    let cpu = format!("cpu {} → {}", before.cpu(), after.cpu());
    let memory = format!("memory {} → {}", before.memory(), after.memory());
    format!("min {}: {cpu}, {memory}", after.pods)
}

/// Like entries are counted, and what becomes public comes first.
fn cell(mut entries: Vec<String>) -> String {
    entries.sort();
    entries.sort_by_key(|entry| !entry.contains("**becomes"));
    let mut shown = Vec::new();
    for same in entries.chunk_by(|a, b| a == b) {
        shown.push(match same.len() {
            1 => same[0].clone(),
            times => format!("{} ×{times}", same[0]),
        });
    }
    if shown.len() > MOST_PER_CELL {
        let others = shown.len() - MOST_PER_CELL;
        shown.truncate(MOST_PER_CELL);
        shown.push(format!("and {others} more"));
    }
    shown.join("<br>")
}

fn folded(name: &str, block: &Block) -> String {
    let text = render(&block.lines, false);
    let lines: Vec<String> = text.lines().map(as_diff_line).collect();
    let fence = fenced(&lines.join("\n"), "diff");
    format!(
        "<details><summary><code>{}</code></summary>\n\n{fence}\n</details>\n",
        html(name)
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
