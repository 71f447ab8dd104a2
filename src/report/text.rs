//! A review for the terminal.

use super::blocks::blocks;
use super::detail::Detail;
use super::style::{BOLD, DIM, Line};
use super::summary;
use crate::diff::{Outcome, Review};

pub fn lines(outcome: &Outcome, detail: Detail) -> Vec<Line> {
    let mut lines = without_summary(&outcome.reviews, outcome.has_several_environments, detail);
    lines.push(Line::default().add(BOLD, summary::of_diff(outcome, "Plan: ")));
    for footnote in summary::footnotes(outcome) {
        lines.push(Line::default().add(DIM, footnote));
    }
    lines
}

/// Empty if nothing differs, and else it ends with a blank line.
pub(crate) fn without_summary(
    reviews: &[Review],
    names_environments: bool,
    detail: Detail,
) -> Vec<Line> {
    let mut lines = Vec::new();
    for review in reviews {
        let blocks = blocks(review, detail);
        if names_environments
            && !blocks.is_empty()
            && let Some(name) = &review.environment
        {
            lines.push(Line::default().add(BOLD.underline(), format!("Environment {name}")));
            lines.push(Line::default());
        }
        for block in blocks {
            lines.extend(block.lines);
            lines.push(Line::default());
        }
    }
    lines
}
