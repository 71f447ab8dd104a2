//! A review for the terminal.

use super::blocks::{Block, blocks};
use super::detail::Detail;
use super::style::{ALARM, BOLD, DIM, Line};
use super::{gate, overview, summary};
use crate::diff::{Outcome, Review};
use crate::redact::Redacted;

pub fn lines(outcome: &Redacted<Outcome>, detail: Detail) -> Vec<Line> {
    [changes(outcome, detail), ending(outcome)].concat()
}

/// Empty if nothing differs, and else it ends with a blank line.
pub(crate) fn changes(outcome: &Redacted<Outcome>, detail: Detail) -> Vec<Line> {
    let blocks = blocks(&outcome.reviews, outcome.has_several_environments, detail);
    let mut lines = Vec::new();
    if let Some(sentence) = overview::sentence(outcome, &blocks, str::to_owned) {
        lines.extend([Line::default().plain(sentence), Line::default()]);
    }
    lines.extend(spaced(blocks));
    lines
}

/// The summary and its footnotes.
pub(crate) fn ending(outcome: &Redacted<Outcome>) -> Vec<Line> {
    let mut lines = vec![Line::default().add(BOLD, summary::of_diff(outcome, "Plan: "))];
    let files = summary::unread(outcome, str::to_owned).or(summary::only_unplanned(outcome));
    lines.extend(files.map(|it| Line::default().plain(it)));
    for footnote in summary::footnotes(outcome) {
        lines.push(Line::default().add(DIM, footnote));
    }
    for line in gate::lines(outcome, str::to_owned) {
        lines.push(Line::default().add(ALARM, line));
    }
    lines
}

/// Empty if nothing differs, and else it ends with a blank line.
pub(crate) fn without_summary(
    reviews: &Redacted<Vec<Review>>,
    names_environments: bool,
    detail: Detail,
) -> Vec<Line> {
    spaced(blocks(reviews, names_environments, detail))
}

fn spaced(blocks: Vec<Block>) -> Vec<Line> {
    let mut lines = Vec::new();
    for block in blocks {
        lines.extend(block.lines);
        lines.push(Line::default());
    }
    lines
}
