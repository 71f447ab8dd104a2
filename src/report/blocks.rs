//! A review as blocks of lines, in which sources with the same change stand together.

use std::collections::BTreeMap;

use super::detail::Detail;
use super::layout::{body, heading};
use super::style::{BOLD, Line};
use super::words::titles;
use super::{placeholders, reach};
use crate::diff::{Review, Section};

/// Fewer than this are shown each on their own, however alike they are.
const SMALLEST_GROUP: usize = 3;

/// A heading and its lines. It stands for one source, for several with the same change, or for the settings.
pub(super) struct Block<'a> {
    pub sections: Vec<&'a Section>,
    pub is_settings: bool,
    pub lines: Vec<Line>,
}

pub(super) fn blocks(review: &Review, detail: Detail) -> Vec<Block<'_>> {
    let (reached, edited): (Vec<&Section>, Vec<&Section>) = review
        .sections
        .iter()
        .partition(|section| review.is_due_to_settings(section));
    let mut blocks = Vec::new();
    if !review.settings.is_empty() {
        blocks.push(Block {
            lines: reach::lines(&review.settings, &reached, &edited, detail),
            sections: reached,
            is_settings: true,
        });
    }
    if detail == Detail::Full {
        for section in &review.sections {
            blocks.push(block(vec![section], body(section, detail)));
        }
    } else {
        blocks.extend(grouped_blocks(&edited, detail));
    }
    blocks
}

/// A group takes the place of its first section.
fn grouped_blocks<'a>(sections: &[&'a Section], detail: Detail) -> Vec<Block<'a>> {
    let mut bodies: Vec<Vec<Line>> = sections
        .iter()
        .map(|section| body(section, detail))
        .collect();
    let mut by_signature: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, section) in sections.iter().enumerate() {
        by_signature
            .entry(signature(section, &bodies[index]))
            .or_default()
            .push(index);
    }
    let mut groups = Vec::new();
    for alike in by_signature.into_values() {
        if alike.len() >= SMALLEST_GROUP {
            groups.push(alike);
        } else {
            groups.extend(alike.into_iter().map(|index| vec![index]));
        }
    }
    groups.sort();

    let mut blocks = Vec::new();
    for group in groups {
        let members = group.iter().map(|&index| sections[index]).collect();
        blocks.push(block(members, std::mem::take(&mut bodies[group[0]])));
    }
    blocks
}

/// `body` is that of the first section, which speaks for the others.
fn block(sections: Vec<&Section>, body: Vec<Line>) -> Block<'_> {
    let mut lines = vec![heading(sections[0])];
    lines.extend(body);
    let others = &sections[1..];
    if !others.is_empty() {
        let label = format!("the same in {} more: ", others.len());
        lines.push(Line::indented(2).add(BOLD, label).plain(titles(others)));
    }
    Block {
        sections,
        is_settings: false,
        lines,
    }
}

/// A section's text without what tells it from its like: its names, its file and its line numbers.
fn signature(section: &Section, body: &[Line]) -> String {
    // Each source that becomes public is shown on its own, with its URL.
    if section.becomes_public() {
        return format!("{:?}", section.source);
    }
    let file = section.file.as_ref().map(|file| format!("{file}:"));
    let is_place = |word: &str| file.as_ref().is_some_and(|file| word.starts_with(file));
    let mut text = String::new();
    for line in body {
        for word in line
            .text()
            .split_whitespace()
            .filter(|word| !is_place(word))
        {
            text += word;
            text.push(' ');
        }
        text.push('\n');
    }
    let text = placeholders::in_text(&text, &section.source);
    format!("{:?} {:?} {text}", section.source.kind, section.action)
}
