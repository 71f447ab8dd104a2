//! A survey for people: the root causes first, then a tree for each object that has no owner, then the answer.

use std::collections::BTreeMap;

use anstyle::Style;

use super::count;
use super::style::{ADDED, BOLD, CHANGED, DIM, LABEL, Line, PLAIN, REMOVED};
use super::words::span;
use crate::kube::Kind;
use crate::status::{Id, Progress, Resource, State, Survey, Verdict};

const MOST_CAUSES: usize = 10;
/// Beyond this many trees, one that has landed gets a single line; and beyond the second number, none.
const MOST_IN_FULL: usize = 10;
const MOST_LISTED: usize = 50;
/// A container may leave a message of 4 KB.
const LONGEST_MESSAGE: usize = 400;
const WIDEST_COLUMN: usize = 60;
const BAR_WIDTH: i64 = 20;

pub fn lines(survey: &Survey) -> Vec<Line> {
    let (forest, mut lines) = (Forest::of(survey), causes(survey));
    let is_long = forest.roots.len() > MOST_IN_FULL;
    let mut short_rows = Vec::new();
    for (state, root) in forest.roots.iter().take(MOST_LISTED) {
        let mut rows = Vec::new();
        forest.add_rows(root, "", "", &mut rows);
        if rows.len() == 1 || (is_long && *state >= State::Landed) {
            short_rows.extend(rows.into_iter().take(1));
            continue;
        }
        for block in [std::mem::take(&mut short_rows), rows]
            .into_iter()
            .filter(|block| !block.is_empty())
        {
            lines.extend(aligned(block));
        }
    }
    if !short_rows.is_empty() {
        lines.extend(aligned(short_rows));
    }
    if let Some(more) = forest
        .roots
        .len()
        .checked_sub(MOST_LISTED)
        .filter(|more| *more > 0)
    {
        lines.extend([
            Line::default().add(DIM, format!("… and {more} more; `-o json` has all")),
            Line::default(),
        ]);
    }
    lines.push(Line::default().add(BOLD, format!("{}.", forest.answer(survey.state()))));
    lines
}

/// What a terminal shows during a wait.
pub fn progress(survey: &Survey) -> String {
    let answer = Forest::of(survey).answer(survey.state());
    match survey.causes().first() {
        Some(cause) => format!(
            "{answer}. {} {}: {}",
            cause.id.resource.name(),
            cause.id.name,
            brief(&cause.summary)
        ),
        None => answer,
    }
}

fn causes(survey: &Survey) -> Vec<Line> {
    let (causes, mut lines) = (survey.causes(), Vec::new());
    for cause in causes.iter().take(MOST_CAUSES) {
        let word = if cause.state == State::Failed {
            "Failed"
        } else {
            "Waiting"
        };
        let Id {
            resource,
            namespace,
            name,
        } = &cause.id;
        lines.push(
            Line::default()
                .add(mark(cause.state).1.bold(), word)
                .add(BOLD, format!(": {} {namespace}/{name}", resource.name())),
        );
        lines.push(Line::indented(2).plain(brief(&cause.summary)));
        lines.extend(
            cause
                .details
                .iter()
                .map(|detail| Line::indented(2).add(DIM, brief(detail))),
        );
    }
    if causes.len() > MOST_CAUSES {
        lines.push(Line::default().add(DIM, format!("… and {} more", causes.len() - MOST_CAUSES)));
    }
    lines.extend((!causes.is_empty()).then(Line::default));
    lines
}

/// An object's place in its tree, and what is said about it.
type Row = (Line, Line);

fn aligned(rows: Vec<Row>) -> impl Iterator<Item = Line> {
    let column = rows
        .iter()
        .map(|(name, _)| name.width())
        .filter(|width| *width <= WIDEST_COLUMN)
        .max()
        .unwrap_or(0);
    rows.into_iter()
        .map(move |(name, rest)| name.pad_to(column).plain("  ").join(rest))
        .chain([Line::default()])
}

struct Forest<'a> {
    /// Each with the worst state in its tree, and the worst first.
    roots: Vec<(State, &'a Verdict)>,
    children: BTreeMap<&'a Id, Vec<&'a Verdict>>,
}

impl<'a> Forest<'a> {
    fn of(survey: &'a Survey) -> Self {
        let mut forest = Self {
            roots: Vec::new(),
            children: BTreeMap::new(),
        };
        for verdict in survey.verdicts.values() {
            if let Some(parent) = &verdict.parent {
                forest.children.entry(parent).or_default().push(verdict);
            }
        }
        let roots = survey
            .verdicts
            .values()
            .filter(|verdict| verdict.parent.is_none());
        forest.roots = roots.map(|root| (forest.worst(root), root)).collect();
        forest.roots.sort_by_key(|(state, _)| *state);
        forest
    }

    fn children(&self, parent: &Verdict) -> &[&'a Verdict] {
        self.children.get(&parent.id).map_or(&[], Vec::as_slice)
    }

    fn worst(&self, verdict: &Verdict) -> State {
        let own = if verdict.counts {
            verdict.state
        } else {
            State::Skipped
        };
        self.children(verdict)
            .iter()
            .map(|child| self.worst(child))
            .fold(own, State::min)
    }

    /// `branch` goes before this object's row, and `trunk` before those below it.
    fn add_rows(&self, verdict: &Verdict, branch: &str, trunk: &str, rows: &mut Vec<Row>) {
        rows.push((
            Line::default().add(DIM, branch).join(heading(verdict)),
            remarks(verdict),
        ));
        let below = |text: Line| (Line::default().add(DIM, trunk), text);
        rows.extend(verdict.rollouts.iter().map(|rollout| below(bar(rollout))));
        if !(verdict.is_open() && verdict.is_cause) && verdict.counts {
            rows.extend(
                verdict
                    .details
                    .iter()
                    .map(|detail| below(Line::default().add(DIM, brief(detail)))),
            );
        }

        let is_revision = |it: &Verdict| it.id.resource == Resource::Planned(Kind::Revision);
        let (mut shown, hidden): (Vec<&Verdict>, Vec<_>) =
            self.children(verdict).iter().partition(|child| {
                // A Revision's row has the count of pods, so its Deployment is news only while it holds things up.
                if is_revision(verdict) {
                    child.is_open()
                } else {
                    child.counts || !child.traffic.is_empty()
                }
            });
        if shown.iter().all(|child| is_revision(child)) {
            shown.reverse();
        }
        let older = hidden
            .into_iter()
            .filter(|child| is_revision(child))
            .count();
        for (position, child) in shown.iter().enumerate() {
            let (branch, further) = if position + 1 == shown.len() && older == 0 {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            self.add_rows(
                child,
                &format!("{trunk}{branch}"),
                &format!("{trunk}{further}"),
                rows,
            );
        }
        if older > 0 {
            let name = Line::default().add(
                DIM,
                format!("{trunk}└─ - {}", count(older, "older Revision")),
            );
            rows.push((name, Line::default()));
        }
    }

    fn answer(&self, state: State) -> String {
        let tally = [State::Failed, State::Pending, State::Landed, State::Skipped]
            .into_iter()
            .filter_map(|state| {
                let number = self.roots.iter().filter(|(its, _)| *its == state).count();
                (number > 0).then(|| {
                    format!(
                        "{number} {}",
                        if state == State::Pending {
                            "waiting"
                        } else {
                            state.name()
                        }
                    )
                })
            });
        let tally = tally.collect::<Vec<_>>().join(", ");
        match state {
            _ if self.roots.is_empty() => "Not landed: there is nothing to judge".into(),
            State::Failed => format!("Not landed: {tally}"),
            State::Pending if self.roots.iter().all(|(its, _)| *its != State::Pending) => {
                format!("Not landed yet: {tally}, and more that could not be read")
            }
            State::Pending => format!("Not landed yet: {tally}"),
            _ if self.roots.iter().all(|(its, _)| *its == State::Landed) => "All has landed".into(),
            State::Landed | State::Skipped => format!("Nothing to wait for: {tally}"),
        }
    }
}

fn mark(state: State) -> (&'static str, Style) {
    match state {
        State::Failed => ("✗", REMOVED),
        State::Pending => ("…", CHANGED),
        State::Landed => ("✓", ADDED),
        State::Skipped => ("-", DIM),
    }
}

fn heading(verdict: &Verdict) -> Line {
    let (
        Id {
            resource,
            namespace,
            name,
        },
        (symbol, style),
    ) = (&verdict.id, mark(verdict.state));
    let title = match &verdict.parent {
        Some(parent) if parent.namespace == *namespace => format!(" {} {name}", resource.name()),
        _ => format!(" {} {namespace}/{name}", resource.name()),
    };
    Line::default().add(style, symbol).add(
        if verdict.parent.is_none() {
            BOLD
        } else {
            PLAIN
        },
        title,
    )
}

fn remarks(verdict: &Verdict) -> Line {
    let mut line = Line::default();
    for traffic in &verdict.traffic {
        let is_own_route = verdict
            .parent
            .as_ref()
            .is_some_and(|parent| parent.name == traffic.route);
        let route = if is_own_route {
            "traffic".into()
        } else {
            format!("Route {}", traffic.route)
        };
        let tags = if traffic.tags.is_empty() {
            String::new()
        } else {
            format!(", tag {}", traffic.tags.join(", "))
        };
        line = line
            .add(LABEL, format!("{}% of {route}{tags}", traffic.percent))
            .plain("  ");
    }
    // The whole story of a Knative object is told once, among the causes.
    let reason = verdict
        .conditions()
        .find(|(name, _)| *name == "Ready")
        .map(|(_, ready)| ready.reason);
    match reason.filter(|_| verdict.state < State::Landed) {
        Some(reason) => line = line.add(mark(verdict.state).1, brief(reason)),
        None => line = line.plain(brief(&verdict.summary)),
    }
    if verdict.counts {
        line
    } else {
        line.add(DIM, "  (superseded)")
    }
}

fn bar(rollout: &Progress) -> Line {
    let filled = rollout.percent.clamp(0, 100) * BAR_WIDTH / rollout.goal.clamp(1, 100);
    let [done, rest] =
        [filled.min(BAR_WIDTH), (BAR_WIDTH - filled).max(0)].map(|cells| cells as usize);
    let tag = if rollout.tag.is_empty() {
        String::new()
    } else {
        format!(" (tag {})", rollout.tag)
    };
    let left = match rollout.left {
        Some((steps, seconds)) => {
            format!("{} to go, in about {}", count(steps, "step"), span(seconds))
        }
        None => "the steps start once the Ingress is ready".into(),
    };
    Line::default()
        .add(ADDED, "█".repeat(done))
        .add(DIM, "░".repeat(rest))
        .plain(format!(
            " {}% of {}% on {}{tag}; {left}",
            rollout.percent, rollout.goal, rollout.revision
        ))
}

fn brief(text: &str) -> String {
    match text.char_indices().nth(LONGEST_MESSAGE) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into(),
    }
}
