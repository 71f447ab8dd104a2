//! A review for the terminal.

use std::collections::BTreeMap;

use super::layout::{body, heading, totals};
use super::reach;
use super::style::{BOLD, DIM, Line};
use super::{Detail, count};
use crate::diagnostic::Code;
use crate::diff::{Consequence, Review, Section};
use crate::plan::Baseline;

/// A heading and its lines. It stands for one source, for several with the same change, or for the settings.
pub(super) struct Block<'a> {
    pub sections: Vec<&'a Section>,
    pub is_settings: bool,
    pub lines: Vec<Line>,
}

/// Fewer than this are shown each on their own, however alike they are.
const LEAST_GROUP: usize = 3;

pub fn lines(reviews: &[Review], detail: Detail) -> Vec<Line> {
    let mut lines = Vec::new();
    for review in reviews {
        let blocks = blocks(review, detail);
        if let Some(name) = review
            .environment
            .as_ref()
            .filter(|_| reviews.len() > 1 && !blocks.is_empty())
        {
            lines.extend([
                Line::default().add(BOLD.underline(), format!("Environment {name}")),
                Line::default(),
            ]);
        }
        lines.extend(
            blocks
                .into_iter()
                .flat_map(|block| block.lines.into_iter().chain([Line::default()])),
        );
    }
    lines.push(Line::default().add(BOLD, summary(reviews)));
    lines.extend(guessed_numbers(reviews).map(|note| Line::default().add(DIM, note)));
    lines
}

pub(super) fn summary(reviews: &[Review]) -> String {
    let changes: Vec<_> = reviews.iter().flat_map(Review::changes).collect();
    if changes.is_empty() {
        let found = || reviews.iter().flat_map(|review| &review.diagnostics);
        let summary = if reviews.iter().any(|review| !review.sections.is_empty()) {
            "Plan: no object changes, but the number of pods does."
        } else if found().any(|each| each.is_error()) {
            "No changes that the cluster would accept."
        } else if found().any(|each| each.code == Code::BuildFailed) {
            "No changes in what could be built."
        } else {
            "No changes."
        };
        return summary.into();
    }
    let revisions = match new_revisions(reviews).count() {
        // A plain comparison of children knows nothing of Revisions.
        0 if reviews
            .iter()
            .all(|review| review.baseline == Baseline::Nothing) =>
        {
            String::new()
        }
        0 => "no new revision; ".into(),
        number => count(number, "new revision") + "; ",
    };
    format!("Plan: {revisions}{}.", totals(&changes))
}

pub(super) fn guessed_numbers(reviews: &[Review]) -> Option<&'static str> {
    let is_generated =
        |name: &str| name.len() > 5 && name.bytes().rev().take(5).all(|b| b.is_ascii_digit());
    let follows_another = |each: &Consequence| matches!(each, Consequence::NewRevision { predecessor: Some(name), .. } if is_generated(name));
    let is_guessed = reviews.iter().any(|review| {
        review.baseline == Baseline::Predicted
            && new_revisions(std::slice::from_ref(review)).any(follows_another)
    });
    is_guessed.then_some("Revision numbers are a guess, since only the cluster knows them.")
}

fn new_revisions(reviews: &[Review]) -> impl Iterator<Item = &Consequence> {
    reviews
        .iter()
        .flat_map(|review| &review.sections)
        .flat_map(|section| &section.consequences)
        .filter(|each| matches!(each, Consequence::NewRevision { .. }))
}

pub(super) fn blocks(review: &Review, detail: Detail) -> Vec<Block<'_>> {
    let (reached, own): (Vec<&Section>, Vec<&Section>) = review
        .sections
        .iter()
        .partition(|section| reach::is_reached(review, section));
    let mut blocks = Vec::new();
    if !review.settings.is_empty() {
        blocks.push(Block {
            lines: reach::lines(&review.settings, &reached, &own, detail),
            sections: reached,
            is_settings: true,
        });
    }
    let own = if detail == Detail::Full {
        review.sections.iter().collect()
    } else {
        own
    };
    let bodies: Vec<Vec<Line>> = own.iter().map(|section| body(section, detail)).collect();
    let mut alike: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    if detail < Detail::Full && own.len() >= LEAST_GROUP {
        (0..own.len()).for_each(|index| {
            alike
                .entry(signature(own[index], &bodies[index]))
                .or_default()
                .push(index)
        });
    }
    let groups: BTreeMap<usize, &[usize]> = alike
        .values()
        .filter(|group| group.len() >= LEAST_GROUP)
        .flat_map(|group| group.iter().map(move |index| (*index, group.as_slice())))
        .collect();
    for (index, (section, body)) in own.iter().zip(bodies).enumerate() {
        let group = groups
            .get(&index)
            .copied()
            .unwrap_or(std::slice::from_ref(&index));
        if group[0] == index {
            let sections: Vec<&Section> = group.iter().map(|index| own[*index]).collect();
            let others = (sections.len() > 1).then(|| {
                Line::indented(2)
                    .add(BOLD, format!("the same in {} more: ", sections.len() - 1))
                    .plain(reach::names(&sections[1..]))
            });
            blocks.push(Block {
                lines: [heading(section)]
                    .into_iter()
                    .chain(body)
                    .chain(others)
                    .collect(),
                sections,
                is_settings: false,
            });
        }
    }
    blocks
}

/// A section's text without what tells it from its like: its names, its file and its line numbers.
fn signature(section: &Section, body: &[Line]) -> String {
    let place = section.file.as_ref().map(|file| format!("{file}:"));
    let without_place = |line: &Line| {
        let text = line.text();
        let words = text
            .split_whitespace()
            .filter(|word| place.as_ref().is_none_or(|place| !word.starts_with(place)));
        words.collect::<Vec<_>>().join(" ")
    };
    let text = body
        .iter()
        .map(without_place)
        .collect::<Vec<_>>()
        .join("\n");
    // Each source that becomes public is named, with its URL.
    let is_exposed = |each: &Consequence| {
        matches!(
            each,
            Consequence::Url {
                is_gained: true,
                is_public: true,
                was_private: true,
                ..
            } | Consequence::Target {
                is_private: true,
                ..
            }
        )
    };
    if section.consequences.iter().any(is_exposed) {
        return format!("{:?}", section.source);
    }
    format!(
        "{:?} {:?} {}",
        section.source.kind,
        section.action,
        reach::generic(&text, section)
    )
}
