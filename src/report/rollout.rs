//! Rollouts for people: a few milestones, and a bar for each Revision over time.

use super::count;
use super::layout::span;
use super::style::{ADDED, BOLD, DIM, Line, PLAIN};
use crate::api::rollout::Share;
use crate::diff::Timeline;

const BAR_WIDTH: i64 = 32;
const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MILESTONES: usize = 5;
/// Beyond this many, each rollout gets one line; and beyond the second number, none.
const MOST_IN_FULL: usize = 3;
const MOST_LISTED: usize = 30;

pub fn lines(timelines: &[Timeline]) -> Vec<Line> {
    if timelines.is_empty() {
        let why = "Traffic moves gradually only to a new latest Revision, and only with a `rollout-duration`.";
        return vec![
            Line::default().add(BOLD, "No rollout."),
            Line::default().add(DIM, why),
        ];
    }
    // A tag that follows the same Revisions as its Route adds nothing to look at.
    let is_twin = |a: &Timeline, b: &Timeline| {
        (&a.environment, &a.route, &a.configuration, &a.steps)
            == (&b.environment, &b.route, &b.configuration, &b.steps)
    };
    let groups: Vec<&[Timeline]> = timelines.chunk_by(is_twin).collect();
    let mut lines = Vec::new();
    for (position, group) in groups.iter().enumerate().take(MOST_LISTED) {
        lines.push(heading(group));
        if position < MOST_IN_FULL {
            lines.extend(table(&group[0]));
            lines.push(Line::default());
        }
    }
    let longest = timelines.iter().map(duration).max().unwrap_or(0);
    let cut = if groups.len() > MOST_IN_FULL {
        " `-o json` has every step of each."
    } else {
        ""
    };
    lines.push(Line::default().add(
        BOLD,
        format!(
            "{}, done in {}.{cut}",
            count(timelines.len(), "rollout"),
            span(longest)
        ),
    ));
    lines
}

fn duration(timeline: &Timeline) -> i64 {
    timeline.steps.last().map_or(0, |(seconds, _)| *seconds)
}

fn heading(group: &[Timeline]) -> Line {
    let first = &group[0];
    let tags: Vec<&str> = group
        .iter()
        .map(|each| each.tag.as_str())
        .filter(|tag| !tag.is_empty())
        .take(5)
        .collect();
    let tags = if tags.is_empty() {
        String::new()
    } else {
        format!(
            " ({}tag {})",
            if first.tag.is_empty() { "and " } else { "" },
            tags.join(", ")
        )
    };
    let newest = first.steps[0]
        .1
        .last()
        .map_or("", |share| &share.revision_name);
    let pace = match first.steps.len() - 1 {
        0 => "waits for its Ingress to become ready".into(),
        steps => format!("in {} over {}", count(steps, "step"), span(duration(first))),
    };
    Line::default()
        .add(
            DIM,
            first
                .environment
                .as_ref()
                .map_or(String::new(), |name| format!("{name}: ")),
        )
        .add(
            BOLD,
            format!("{}/{}", first.route.namespace, first.route.name),
        )
        .plain(format!("{tags}  to {newest} {pace}"))
}

/// A row for each Revision: its share at each milestone, and its bar.
fn table(timeline: &Timeline) -> Vec<Line> {
    let last = timeline.steps.len() - 1;
    let mut milestones: Vec<usize> = (0..MILESTONES)
        .map(|number| number * last / (MILESTONES - 1))
        .collect();
    milestones.dedup();
    let revisions = &timeline.steps[0].1;
    let name_width = revisions
        .iter()
        .map(|share| share.revision_name.len())
        .max()
        .unwrap_or(0)
        + 2;
    let percent = |split: &[Share], name: &str| {
        split
            .iter()
            .filter(|share| share.revision_name == name)
            .map(|share| share.percent.clamp(0, 100))
            .sum::<i64>()
    };
    let time = |index: &usize| {
        format!(
            "{:>10}",
            if *index == 0 {
                "now".into()
            } else {
                format!("+{}", span(timeline.steps[*index].0))
            }
        )
    };
    let mut lines =
        vec![Line::indented(name_width).add(DIM, milestones.iter().map(time).collect::<String>())];
    for (position, Share { revision_name, .. }) in revisions
        .iter()
        .enumerate()
        .skip(revisions.len().saturating_sub(8))
    {
        let cells: String = milestones
            .iter()
            .map(|index| format!("{:>9}%", percent(&timeline.steps[*index].1, revision_name)))
            .collect();
        let level = |column: i64| {
            let moment = duration(timeline).saturating_mul(column) / (BAR_WIDTH - 1);
            let (_, split) = timeline
                .steps
                .iter()
                .rfind(|(seconds, _)| *seconds <= moment)
                .unwrap_or(&timeline.steps[0]);
            LEVELS[((percent(split, revision_name).min(100) * 8 + 99) / 100) as usize]
        };
        let style = if position + 1 == revisions.len() {
            ADDED
        } else {
            PLAIN
        };
        lines.push(
            Line::indented(2)
                .plain(revision_name)
                .pad_to(name_width)
                .plain(cells)
                .plain("   ")
                .add(style, (0..BAR_WIDTH).map(level).collect::<String>()),
        );
    }
    lines
}
