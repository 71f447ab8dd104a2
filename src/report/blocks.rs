//! A review as blocks of lines, in which the same change stands once, whatever sources and environments have it.

use std::collections::BTreeMap;

use super::detail::Detail;
use super::layout::{body, heading};
use super::style::{BOLD, DIM, Line};
use super::words::{MOST_NAMES, count, distinct_titles, some_of};
use super::{placeholders, reach};
use crate::diff::{Review, Section, SettingChange, Sighting, alike_sections, alike_settings};

/// Fewer sources of one environment are shown each on their own, however alike they are.
const SMALLEST_GROUP: usize = 3;

/// A heading and its lines. It stands for one source, for several with the same change, or for the settings.
pub(super) struct Block<'a> {
    /// Unless the block is about settings, the first speaks for the others.
    pub sections: Vec<&'a Section>,
    pub settings: &'a [SettingChange],
    /// Empty if there is no need to name them.
    pub environments: Vec<&'a str>,
    /// Whether the other environments differ from the first in details.
    pub varies: bool,
    pub lines: Vec<Line>,
}

pub(super) fn blocks(
    reviews: &[Review],
    names_environments: bool,
    detail: Detail,
) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    for group in alike_settings(reviews) {
        blocks.push(of_settings(&group, detail));
    }
    if detail == Detail::Full {
        for review in reviews {
            for section in &review.sections {
                blocks.push(of_sections(&[Sighting { review, section }], detail));
            }
        }
    } else {
        let groups = alike_sections(reviews);
        let each = groups.iter().map(|group| of_sections(group, detail));
        blocks.extend(merged(each.collect()));
    }
    for block in &mut blocks {
        if !names_environments {
            block.environments.clear();
        }
        block.add_headings();
    }
    blocks
}

fn of_settings<'a>(reviews: &[&'a Review], detail: Detail) -> Block<'a> {
    let mut reached = Vec::new();
    let mut edited = Vec::new();
    for review in reviews {
        for section in &review.sections {
            if review.is_due_to_settings(section) {
                reached.push(section);
            } else {
                edited.push(section);
            }
        }
    }
    let settings = &reviews[0].settings;
    Block {
        lines: reach::lines(settings, &reached, &edited, detail),
        sections: reached,
        settings,
        environments: environments(reviews.iter().copied()),
        varies: false,
    }
}

fn of_sections<'a>(sightings: &[Sighting<'a>], detail: Detail) -> Block<'a> {
    let sections: Vec<&Section> = sightings.iter().map(|it| it.section).collect();
    let lines = body(sections[0], detail);
    let differs =
        |other: &&Section| wording(other, &body(other, detail)) != wording(sections[0], &lines);
    Block {
        varies: sections[1..].iter().any(differs),
        sections,
        settings: &[],
        environments: environments(sightings.iter().map(|it| it.review)),
        lines,
    }
}

fn environments<'a>(reviews: impl Iterator<Item = &'a Review>) -> Vec<&'a str> {
    let names = reviews.filter_map(|review| review.environment.as_deref());
    names.collect()
}

/// Joins the blocks of different sources that read the same. A group takes the place of its first block.
fn merged(blocks: Vec<Block>) -> Vec<Block> {
    let mut by_likeness: BTreeMap<_, Vec<(usize, Block)>> = BTreeMap::new();
    for (position, block) in blocks.into_iter().enumerate() {
        let first = block.sections[0];
        // Each source that becomes public is shown on its own, with its URL.
        let alone = first.becomes_public().then_some(position);
        let likeness = (
            alone,
            block.environments.clone(),
            wording(first, &block.lines),
        );
        by_likeness
            .entry(likeness)
            .or_default()
            .push((position, block));
    }
    let mut merged = Vec::new();
    for mut alike in by_likeness.into_values() {
        if alike.len() >= SMALLEST_GROUP {
            for (_, other) in alike.split_off(1) {
                let (_, first) = &mut alike[0];
                first.sections.extend(other.sections);
                first.varies |= other.varies;
            }
        }
        merged.extend(alike);
    }
    merged.sort_by_key(|(position, _)| *position);
    merged.into_iter().map(|(_, block)| block).collect()
}

impl Block<'_> {
    pub fn is_settings(&self) -> bool {
        !self.settings.is_empty()
    }

    pub fn titles(&self) -> Vec<String> {
        distinct_titles(self.sections.iter().map(|section| &section.source))
    }

    /// Puts around the lines what they are about, and where else they hold.
    fn add_headings(&mut self) {
        let mut top = if self.is_settings() {
            vec![Line::default().add(BOLD, "Settings")]
        } else {
            vec![heading(self.sections[0])]
        };
        match self.environments.as_slice() {
            [] => {}
            [name] => top[0] = top[0].clone().plain("  in ").add(BOLD, name),
            names => {
                let label = format!("in {}: ", count(names.len(), "environment"));
                let listed = some_of(names, MOST_NAMES);
                top.push(Line::indented(2).add(BOLD, label).plain(listed));
            }
        }
        self.lines.splice(..0, top);

        if !self.is_settings()
            && let [_, others @ ..] = self.titles().as_slice()
            && !others.is_empty()
        {
            let label = format!("the same in {} more: ", others.len());
            let listed = some_of(others, MOST_NAMES);
            self.lines
                .push(Line::indented(2).add(BOLD, label).plain(listed));
        }
        if self.varies
            && let Some(first) = self.environments.first()
        {
            let remark =
                format!("shown for {first}; the others differ in details, see --detail full");
            self.lines.push(Line::indented(2).add(DIM, remark));
        }
    }
}

/// A section's text without what tells it from its like: its names, its files and its line numbers.
fn wording(section: &Section, body: &[Line]) -> String {
    let is_place = |word: &&str| {
        let line_number = word.trim_end_matches(',').rsplit_once(':');
        line_number.is_some_and(|(_, number)| number.parse::<usize>().is_ok())
    };
    let mut text = String::new();
    for line in body {
        let line = line.text();
        let mut words = line.split_whitespace().peekable();
        words.next_if(is_place);
        for word in words {
            text += word;
            text.push(' ');
        }
        text.push('\n');
    }
    let text = placeholders::in_text(&text, &section.source);
    format!("{:?} {:?} {text}", section.source.kind, section.action)
}
