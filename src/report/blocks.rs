//! A review as blocks of lines, in which the same change stands once, whatever sources and environments have it.

use std::collections::BTreeMap;

use super::detail::Detail;
use super::layout::{body, heading};
use super::style::{BOLD, DIM, Line};
use super::words::{MOST_NAMES, count, distinct_titles, preposition, some_of};
use super::{placeholders, settings};
use crate::diff::{
    Action, Reach, Review, Section, SettingChange, Sighting, alike_sections, alike_settings,
    joint_settings, signature,
};

/// Fewer sources are shown each on their own, unless they are edited and read the same word for word.
const SMALLEST_GROUP: usize = 3;

/// A heading and its lines. It stands for one source, for several with the same change, or for the settings.
pub(super) struct Block<'a> {
    /// Unless the block is about settings, the first speaks for the others.
    pub sections: Vec<&'a Section>,
    pub settings: Vec<SettingChange>,
    /// Empty if there is no need to name them.
    pub environments: Vec<&'a str>,
    /// Whether the other sources or environments differ from the first in details.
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
    let settings = joint_settings(reviews);
    Block {
        lines: settings::lines(&settings, &reached, &edited, detail),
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
        settings: Vec::new(),
        environments: environments(sightings.iter().map(|it| it.review)),
        lines,
    }
}

fn environments<'a>(reviews: impl Iterator<Item = &'a Review>) -> Vec<&'a str> {
    let names = reviews.filter_map(|review| review.environment.as_deref());
    names.collect()
}

/// Joins the blocks of different sources that have the same change. A group takes the place of its first block.
fn merged(blocks: Vec<Block>) -> Vec<Block> {
    let mut by_likeness: BTreeMap<_, Vec<(usize, Block)>> = BTreeMap::new();
    for (position, block) in blocks.into_iter().enumerate() {
        let first = block.sections[0];
        // Each source that becomes public is shown on its own, with its URL.
        let alone = first.becomes_public().then_some(position);
        let change = match first.action {
            Some(Action::Change) => signature(first),
            _ => block.wording(),
        };
        let likeness = (alone, block.environments.clone(), change);
        let alike = by_likeness.entry(likeness).or_default();
        alike.push((position, block));
    }
    let mut merged = Vec::new();
    for mut alike in by_likeness.into_values() {
        let (_, first) = &alike[0];
        let wording = first.wording();
        let varies = alike[1..]
            .iter()
            .any(|(_, other)| other.wording() != wording);
        let is_edit = first.sections[0].action == Some(Action::Change);
        if alike.len() >= SMALLEST_GROUP || (is_edit && !varies) {
            for (_, other) in alike.split_off(1) {
                let (_, first) = &mut alike[0];
                first.sections.extend(other.sections);
                first.varies |= varies || other.varies;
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

    /// Those of its sources, or of all that its settings reach.
    pub fn titles(&self) -> Vec<String> {
        if self.is_settings() {
            let mut all = Reach::default();
            for reach in self.settings.iter().flat_map(|setting| &setting.reach) {
                all.add(reach);
            }
            all.sources
                .extend(self.sections.iter().map(|it| it.source.clone()));
            return settings::titles(&all);
        }
        distinct_titles(self.sections.iter().map(|section| &section.source))
    }

    fn wording(&self) -> Vec<String> {
        wording(self.sections[0], &self.lines)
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
            [name] => {
                let lead = format!("  {} ", preposition(name));
                top[0] = top[0].clone().plain(lead).add(BOLD, name);
            }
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
        if self.varies {
            let first = match (self.titles().as_slice(), self.environments.as_slice()) {
                ([title, _, ..], [_] | []) | ([title], []) => title.clone(),
                ([title, _, ..], [environment, ..]) => format!("{title} in {environment}"),
                (_, environments) => environments[..1].concat(),
            };
            let remark =
                format!("shown for {first}; the others differ in details, see --detail full");
            self.lines.push(Line::indented(2).add(DIM, remark));
        }
    }
}

/// A section's text without what tells it from its like: its names, its files, and the lines that order its rows.
fn wording(section: &Section, body: &[Line]) -> Vec<String> {
    let mut lines = vec![format!("{:?} {:?}", section.source.kind, section.action)];
    for line in body {
        let text = line.text_without_places();
        let words: Vec<&str> = text.split_whitespace().collect();
        if !words.is_empty() {
            lines.push(placeholders::in_text(&words.join(" "), &section.source));
        }
    }
    lines.sort();
    lines
}
