//! Rollouts for people: a few milestones, and a bar for each Revision over time.

use super::style::{ADDED, BOLD, DIM, Line, PLAIN};
use super::words::{count, span};
use crate::api::rollout::Share;
use crate::diff::Timeline;

const BAR_WIDTH: i64 = 32;
const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MILESTONES: usize = 5;
/// The rollouts after these get only a heading.
const MAX_IN_FULL: usize = 3;
/// The rollouts after these are only counted.
const MAX_LISTED: usize = 30;
const MAX_TAGS: usize = 5;
const MAX_REVISIONS: usize = 8;

pub fn lines(timelines: &[Timeline]) -> Vec<Line> {
    if timelines.is_empty() {
        let why = "Traffic moves gradually only to a new latest Revision, and only with a `rollout-duration`.";
        return vec![Line::styled(BOLD, "No rollout."), Line::styled(DIM, why)];
    }
    let groups: Vec<&[Timeline]> = timelines.chunk_by(have_same_steps).collect();
    let mut lines = Vec::new();
    for (position, group) in groups.iter().enumerate().take(MAX_LISTED) {
        lines.push(heading(group));
        if position < MAX_IN_FULL {
            lines.extend(table(&group[0]));
            lines.push(Line::default());
        }
    }
    let longest = timelines.iter().map(duration).max().unwrap_or(0);
    let mut summary = format!(
        "{}, done in {}.",
        count(timelines.len(), "rollout"),
        span(longest)
    );
    if groups.len() > MAX_IN_FULL {
        summary += " `-o json` has every step of each.";
    }
    lines.push(Line::styled(BOLD, summary));
    lines
}

/// A tag whose rollout is the same as its Route's is shown together with the Route.
fn have_same_steps(a: &Timeline, b: &Timeline) -> bool {
    a.environment == b.environment
        && a.route == b.route
        && a.configuration == b.configuration
        && a.steps == b.steps
}

fn duration(timeline: &Timeline) -> i64 {
    timeline.steps.last().map_or(0, |(seconds, _)| *seconds)
}

fn heading(group: &[Timeline]) -> Line {
    let first = &group[0];
    let mut line = Line::default();
    if let Some(environment) = &first.environment {
        line = line.add(DIM, format!("{environment}: "));
    }
    line = line.add(
        BOLD,
        format!("{}/{}", first.route.namespace, first.route.name),
    );

    let tags = group.iter().map(|timeline| timeline.tag.as_str());
    let tags: Vec<&str> = tags.filter(|tag| !tag.is_empty()).take(MAX_TAGS).collect();
    if !tags.is_empty() {
        let and = if first.tag.is_empty() { "and " } else { "" };
        line = line.plain(format!(" ({and}tag {})", tags.join(", ")));
    }

    let (_, present) = &first.steps[0];
    let newest = present.last().map_or("", |share| &share.revision_name);
    let pace = match first.steps.len() - 1 {
        0 => "waits for its Ingress to become ready".into(),
        steps => format!("in {} over {}", count(steps, "step"), span(duration(first))),
    };
    line.plain(format!("  to {newest} {pace}"))
}

/// A row for each Revision: its share at each milestone, and its bar.
fn table(timeline: &Timeline) -> Vec<Line> {
    let last = timeline.steps.len() - 1;
    let mut milestones: Vec<usize> = (0..MILESTONES)
        .map(|number| number * last / (MILESTONES - 1))
        .collect();
    milestones.dedup();
    let (_, revisions) = &timeline.steps[0];
    let longest_name = revisions
        .iter()
        .map(|share| share.revision_name.len())
        .max();
    let name_width = longest_name.unwrap_or(0) + 2;

    let mut times = String::new();
    for &step in &milestones {
        let time = match step {
            0 => "now".into(),
            _ => format!("+{}", span(timeline.steps[step].0)),
        };
        times += &format!("{time:>10}");
    }
    let mut lines = vec![Line::indented(name_width).add(DIM, times)];

    let newest = &revisions[revisions.len().saturating_sub(MAX_REVISIONS)..];
    for (position, Share { revision_name, .. }) in newest.iter().enumerate() {
        let mut line = Line::indented(2).plain(revision_name).pad_to(name_width);
        for &step in &milestones {
            let (_, split) = &timeline.steps[step];
            line = line.plain(format!("{:>9}%", percent(split, revision_name)));
        }
        let style = if position + 1 == newest.len() {
            ADDED
        } else {
            PLAIN
        };
        lines.push(line.plain("   ").add(style, bar(timeline, revision_name)));
    }
    lines
}

fn percent(split: &[Share], revision: &str) -> i64 {
    let own = split.iter().filter(|share| share.revision_name == revision);
    own.map(|share| share.percent.clamp(0, 100)).sum()
}

/// A Revision's share from now to the end of the rollout.
fn bar(timeline: &Timeline, revision: &str) -> String {
    let mut bar = String::new();
    for column in 0..BAR_WIDTH {
        let moment = duration(timeline).saturating_mul(column) / (BAR_WIDTH - 1);
        let latest = timeline
            .steps
            .iter()
            .rfind(|(seconds, _)| *seconds <= moment);
        let (_, split) = latest.unwrap_or(&timeline.steps[0]);
        let share = percent(split, revision).min(100) as usize;
        // Rounded up, so that even 1% shows.
        bar.push(LEVELS[(share * (LEVELS.len() - 1)).div_ceil(100)]);
    }
    bar
}
