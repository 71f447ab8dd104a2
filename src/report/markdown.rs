//! A review as a pull request comment: errors, a table of consequences, and the details folded.
//!
//! Users' text appears only inside code spans and fences that it cannot close, so it cannot mention anybody or add
//! markup.

use super::layout::{shares, span, title};
use super::style::{inert, render};
use super::text::{Block, blocks, guessed_numbers, summary};
use super::{Detail, count, diagnostics};
use crate::diagnostic::Diagnostic;
use crate::diff::{Action, Consequence, Review, Section};

/// GitHub's limit on a comment, in characters.
pub const DEFAULT_MAX_SIZE: usize = 65_536;
/// Kept free for the line that says what was cut.
const ROOM_FOR_NOTICE: usize = 160;
const MOST_PER_CELL: usize = 4;
const TABLE_HEAD: &str = "| | Revision | Traffic | URLs | Pods |\n|---|---|---|---|---|\n";

/// At most `max_size` characters, unless the errors alone take more: those are never cut.
pub fn document(
    reviews: &[Review],
    found: &[Diagnostic],
    detail: Detail,
    max_size: usize,
) -> String {
    let (errors, others): (Vec<Diagnostic>, Vec<Diagnostic>) =
        found.iter().cloned().partition(Diagnostic::is_error);
    let title = if reviews.is_empty() {
        "could not plan.".into()
    } else {
        summary(reviews).replace("Plan: ", "")
    };
    let mut out = format!("### knplan: {title}\n\n");
    if !errors.is_empty() {
        let in_full = fenced(diagnostics::text(&errors, false).trim_end(), "text");
        let listed = || {
            fenced(
                &errors
                    .iter()
                    .map(diagnostics::one_line)
                    .collect::<Vec<_>>()
                    .join("\n"),
                "text",
            )
        };
        out += &format!(
            "**{}**\n\n{}\n",
            count(errors.len(), "error"),
            if size(&in_full) <= max_size / 2 {
                in_full
            } else {
                listed()
            }
        );
    }

    let mut all: Vec<(&Review, Block)> = reviews
        .iter()
        .flat_map(|review| {
            blocks(review, detail)
                .into_iter()
                .map(move |block| (review, block))
        })
        .collect();
    // What is cut is cut from the end.
    all.sort_by_key(|(_, block)| !block.sections.iter().any(|section| is_grave(section)));
    let name = |(review, block): &(&Review, Block)| {
        name(
            review.environment.as_deref().filter(|_| reviews.len() > 1),
            block,
        )
    };
    let rows = all
        .iter()
        .filter(|(_, block)| !block.sections.is_empty())
        .enumerate()
        .map(|(index, each)| {
            format!(
                "{}{}",
                if index == 0 { TABLE_HEAD } else { "" },
                row(&name(each), &each.1)
            )
        });
    let remarks = others
        .iter()
        .map(|each| format!("- {}\n", code(&diagnostics::one_line(each))));
    let details = all.iter().filter(|_| detail > Detail::Summary).map(|each| {
        let text = fenced(&as_diff(&render(&each.1.lines, false)), "diff");
        format!(
            "<details><summary><code>{}</code></summary>\n\n{text}\n</details>\n",
            html(&name(each))
        )
    });

    let mut room = max_size.saturating_sub(size(&out) + ROOM_FOR_NOTICE);
    let mut cut = Vec::new();
    for (parts, noun) in [
        (rows.collect::<Vec<_>>(), "table row"),
        (remarks.collect(), "remark"),
        (details.collect(), "detail section"),
    ] {
        // Each list is kept from its start, and leaves some room for those after it.
        let share = if noun == "detail section" {
            room
        } else {
            room - room / 4
        };
        let kept = parts
            .iter()
            .scan(1, |used, part| {
                *used += size(part);
                (*used <= share).then_some(())
            })
            .count();
        let text = parts[..kept].concat() + if kept > 0 { "\n" } else { "" };
        room -= size(&text);
        out += &text;
        cut.extend((kept < parts.len()).then(|| count(parts.len() - kept, noun)));
    }
    match guessed_numbers(reviews) {
        _ if !cut.is_empty() => {
            out += &format!(
                "_Cut to fit: {} not shown. Run `knplan diff` to see all._\n",
                cut.join(", ")
            )
        }
        Some(note) => out += &format!("_{note}_\n"),
        None => {}
    }
    out.trim_end().to_owned() + "\n"
}

fn is_grave(section: &Section) -> bool {
    let exposes = |each: &Consequence| {
        matches!(
            each,
            Consequence::Url {
                is_gained: true,
                is_public: true,
                ..
            } | Consequence::Target {
                is_private: true,
                ..
            }
        )
    };
    section.action == Some(Action::Delete) || section.consequences.iter().any(exposes)
}

fn size(text: &str) -> usize {
    text.chars().count()
}

fn name(environment: Option<&str>, block: &Block) -> String {
    let name = match block.sections.as_slice() {
        [] => "settings".into(),
        _ if block.is_settings => format!(
            "settings, reaching {}",
            count(block.sections.len(), "source")
        ),
        [only] => title(&only.source),
        [first, others @ ..] => format!("{} and {} more", title(&first.source), others.len()),
    };
    environment.map_or(name.clone(), |environment| format!("{environment}: {name}"))
}

fn row(name: &str, block: &Block) -> String {
    let mut cells: [Vec<String>; 4] = Default::default();
    let shown = if block.is_settings {
        &block.sections[..]
    } else {
        &block.sections[..1]
    };
    for consequence in shown.iter().flat_map(|section| &section.consequences) {
        let (column, text) = match consequence {
            Consequence::NewRevision { name, .. } => (0, format!("new {}", code(name))),
            Consequence::NoNewRevision => (0, "none new".into()),
            Consequence::Traffic {
                host,
                before,
                after,
                rollout,
                ..
            } if host.is_empty() => {
                let from = if before.is_empty() {
                    String::new()
                } else {
                    format!("{} → ", code(&shares(before)))
                };
                (
                    1,
                    format!(
                        "{from}{}{}",
                        code(&shares(after)),
                        rollout.as_ref().map_or(String::new(), |pace| format!(
                            " over {}",
                            span(pace.seconds)
                        ))
                    ),
                )
            }
            Consequence::Traffic { .. } => continue,
            Consequence::Url {
                url,
                is_gained: true,
                is_public: true,
                was_private,
            } => (
                2,
                format!(
                    "+ {} **{}public**",
                    code(url),
                    if *was_private { "becomes " } else { "" }
                ),
            ),
            Consequence::Url { url, is_gained, .. } => (
                2,
                format!("{} {}", if *is_gained { "+" } else { "−" }, code(url)),
            ),
            Consequence::Target {
                after, is_private, ..
            } => (
                1,
                format!(
                    "to {}{}",
                    code(after),
                    if *is_private {
                        ", which **becomes public**"
                    } else {
                        ""
                    }
                ),
            ),
            Consequence::Restart { .. } => (3, "restart".into()),
            Consequence::MinPods { before, after, .. } if before.pods != after.pods => {
                (3, format!("min {} → {}", before.pods, after.pods))
            }
            Consequence::MinPods { before, after, .. } => (
                3,
                format!(
                    "min {}: cpu {} → {}, memory {} → {}",
                    after.pods,
                    before.cpu(),
                    after.cpu(),
                    before.memory(),
                    after.memory()
                ),
            ),
        };
        cells[column].push(text);
    }
    let state = match shown
        .first()
        .and_then(|section| section.action)
        .filter(|_| !block.is_settings)
    {
        Some(Action::Add) => " new",
        Some(Action::Delete) => " **deleted**",
        _ => "",
    };
    format!(
        "| {}{state} | {} |\n",
        code(name),
        cells.map(cell).join(" | ")
    )
}

/// Like entries are counted, and what becomes public comes first.
fn cell(mut entries: Vec<String>) -> String {
    entries.sort_by_key(|entry| (!entry.contains("**becomes"), entry.clone()));
    let counted: Vec<String> = entries
        .chunk_by(|a, b| a == b)
        .map(|same| {
            if same.len() == 1 {
                same[0].clone()
            } else {
                format!("{} ×{}", same[0], same.len())
            }
        })
        .collect();
    let others = counted
        .len()
        .checked_sub(MOST_PER_CELL)
        .filter(|others| *others > 0)
        .map(|others| format!("and {others} more"));
    counted
        .into_iter()
        .take(MOST_PER_CELL)
        .chain(others)
        .collect::<Vec<_>>()
        .join("<br>")
}

/// GitHub colours a line by its first character, so the marks move there.
fn as_diff(text: &str) -> String {
    let line = |line: &str| match line.trim_start().split_at_checked(2) {
        Some((mark @ ("+ " | "- " | "~ "), rest)) => {
            format!(
                "{}{}{rest}",
                mark.replace('~', "!"),
                &line[..line.len() - line.trim_start().len()]
            )
        }
        _ => line.to_owned(),
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn backticks_beyond(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|c| c != '`')
            .map(|run| run.len() + 1)
            .fold(least, usize::max),
    )
}

fn fenced(text: &str, language: &str) -> String {
    let fence = backticks_beyond(text, 3);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

/// A bar would end a table's cell even inside code, so its likeness stands in for it.
fn code(text: &str) -> String {
    let text = inert(text).replace('|', "∣");
    let (quote, space) = (
        backticks_beyond(&text, 1),
        if text.contains(['`', '\\']) { " " } else { "" },
    );
    format!("{quote}{space}{text}{space}{quote}")
}

fn html(text: &str) -> String {
    inert(text)
        .chars()
        .map(|c| {
            if matches!(c, '<' | '>' | '&' | '`' | '\\') {
                format!("&#{};", u32::from(c))
            } else {
                c.to_string()
            }
        })
        .collect()
}
