//! A review for the terminal.

use super::detail::Detail;
use super::style::{ALARM, BOLD, DIM, Line};
use super::table::{columns, cut_to};
use super::words::span;
use super::{cost, gate, headline, layout, summary};
use crate::diff::{Block, Outcome, Review, blocks};
use crate::redact::Redacted;

/// With at least this many routine changes, they are shown as a compact list.
const FEWEST_LISTED: usize = 3;
const MAX_LISTED: usize = 30;
const MAX_EDITS: usize = 4;

pub fn lines(outcome: &Redacted<Outcome>, detail: Detail) -> Vec<Line> {
    [opening(outcome), changes(outcome, detail), ending(outcome)].concat()
}

/// The headline and a blank line. Empty if nothing differs.
pub(crate) fn opening(outcome: &Redacted<Outcome>) -> Vec<Line> {
    spaced([headline::lines(outcome)])
}

/// The blocks and the totals of pods, each followed by a blank line.
pub(crate) fn changes(outcome: &Redacted<Outcome>, detail: Detail) -> Vec<Line> {
    let mut paragraphs = paragraphs(&outcome.blocks(detail < Detail::Full), detail);
    let mut totals = cost::totals(outcome);
    if !totals.is_empty() {
        let head = std::array::from_fn(|column| {
            let is_used = totals.iter().any(|row| row[column].width() > 0);
            Line::styled(DIM, if is_used { cost::HEAD[column] } else { "" })
        });
        totals.insert(0, head);
        paragraphs.push(columns(totals, 0));
    }
    spaced(paragraphs)
}

/// The summary and its footnote.
pub(crate) fn ending(outcome: &Redacted<Outcome>) -> Vec<Line> {
    let mut lines = vec![Line::styled(BOLD, summary::of_diff(outcome))];
    let files = summary::unread(outcome, str::to_owned).or(summary::only_unplanned(outcome));
    lines.extend(files.map(Line::of));
    lines.extend(summary::footnote(outcome).map(|it| Line::styled(DIM, it)));
    for line in gate::lines(outcome, str::to_owned) {
        lines.push(Line::styled(ALARM, line));
    }
    lines
}

/// Only the blocks, each followed by a blank line.
pub(crate) fn without_summary(reviews: &Redacted<Vec<Review>>, detail: Detail) -> Vec<Line> {
    let mut blocks = blocks(reviews, &[], true);
    if reviews.len() == 1 {
        blocks.iter_mut().for_each(|it| it.environments.clear());
    }
    spaced(paragraphs(&blocks, detail))
}

fn spaced(paragraphs: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    let ended = |lines: Vec<Line>| lines.into_iter().chain([Line::default()]);
    let paragraphs = paragraphs.into_iter().filter(|it| !it.is_empty());
    paragraphs.flat_map(ended).collect()
}

fn paragraphs(blocks: &[Block], detail: Detail) -> Vec<Vec<Line>> {
    let is_short = |block: &&Block| {
        let edits = block.is_routine().then(|| layout::edits(block.first()));
        let mut values = edits.iter().flatten().map(|it| it.shown(detail));
        values.all(|it| it.below.is_empty()) && edits.is_some_and(|it| it.len() <= MAX_EDITS)
    };
    let (routine, others): (Vec<&Block>, Vec<&Block>) = blocks.iter().partition(is_short);
    if detail == Detail::Full || routine.len() < FEWEST_LISTED {
        return blocks.iter().map(|it| layout::lines(it, detail)).collect();
    }
    let paragraphs = others.iter().map(|it| layout::lines(it, detail));
    paragraphs.chain([list(&routine)]).collect()
}

fn list(blocks: &[&Block]) -> Vec<Line> {
    let mut rows = Vec::new();
    for block in blocks {
        let mut titles = Line::default().names(BOLD, &layout::titles(block), 2);
        let mut notes = Vec::from_iter(layout::environments(block).map(|it| it.text()));
        notes.extend(block.min_pods().as_ref().and_then(cost::difference));
        let shifts = block.sections().flat_map(|it| &it.shifts);
        let seconds = shifts.flat_map(|it| &it.rollout).map(|it| it.seconds);
        notes.extend(seconds.max().map(|it| format!("over {}", span(it))));
        for row in layout::edits(block.first()) {
            let place = row.place.map(|it| it.file_and_line());
            rows.push([
                std::mem::take(&mut titles),
                row.label.clone(),
                row.shown(Detail::Fields).beside,
                Line::of(std::mem::take(&mut notes).join("; ")),
                Line::styled(DIM, place.unwrap_or_default()),
            ]);
        }
    }
    let mut lines = columns(rows, 2);
    cut_to(&mut lines, MAX_LISTED, 2);
    let heading = Line::styled(BOLD, "New revisions that get all the traffic");
    [vec![heading], lines].concat()
}
