//! The text output of `status`: the root causes, then a tree for each object that has no owner, then the summary.

use anstyle::Style;
use rustc_hash::FxHashMap;

use super::style::{ADDED, BOLD, CHANGED, DIM, LABEL, Line, REMOVED};
use super::words::{count, span};
use crate::api::conditions::READY;
use crate::diagnostic::{shortened, split_list};
use crate::redact;
use crate::status::{ClusterStatus, DumpKind, Id, Progress, State, Verdict};

const MAX_CAUSES: usize = 10;
/// With more trees than this, each finished tree gets one line. Trees beyond `MAX_LISTED` are only counted.
const MAX_IN_FULL: usize = 10;
const MAX_LISTED: usize = 50;
/// A container's termination message can be 4 KB long.
const LONGEST_MESSAGE: usize = 400;
const WIDEST_COLUMN: usize = 60;
const BAR_WIDTH: i64 = 20;

pub(crate) fn lines(status: &ClusterStatus) -> Vec<Line> {
    let forest = Forest::of(status);
    let mut lines = causes(status);
    let is_long = forest.roots.len() > MAX_IN_FULL;
    // Consecutive one-row trees are laid out together, so that their columns line up.
    let mut single_rows = Vec::new();
    let (listed, rest) = split_list(&forest.roots, MAX_LISTED);
    for (state, root) in listed {
        let mut rows = Vec::new();
        forest.add_rows(root, "", "", &mut rows);
        if is_long && *state >= State::Landed {
            rows.truncate(1);
        }
        if rows.len() == 1 {
            single_rows.append(&mut rows);
        } else {
            add_block(std::mem::take(&mut single_rows), &mut lines);
            add_block(rows, &mut lines);
        }
    }
    add_block(single_rows, &mut lines);
    if !rest.is_empty() {
        let more = rest.len();
        lines.push(Line::styled(
            DIM,
            format!("… and {more} more; `-o json` has all"),
        ));
        lines.push(Line::default());
    }
    let answer = forest.answer(status.state());
    lines.push(Line::styled(BOLD, format!("{answer}.")));
    lines
}

/// What a terminal shows during a wait.
pub(crate) fn progress(status: &ClusterStatus) -> String {
    let answer = Forest::of(status).answer(status.state());
    match status.causes().first() {
        Some(cause) => format!(
            "{answer}. {} {}: {}",
            cause.id.kind.name(),
            cause.id.name,
            brief(&cause.summary)
        ),
        None => answer,
    }
}

fn causes(status: &ClusterStatus) -> Vec<Line> {
    let causes = status.causes();
    let mut lines = Vec::new();
    let (listed, rest) = split_list(&causes, MAX_CAUSES);
    for cause in listed {
        let word = match cause.state {
            State::Failed => "Failed",
            _ => "Waiting",
        };
        let heading = Line::styled(colour(cause.state).bold(), word)
            .add(BOLD, format!(": {}", full_title(&cause.id)));
        lines.push(heading);
        lines.push(Line::indented(2).plain(brief(&cause.summary)));
        for detail in &cause.details {
            lines.push(Line::indented(2).add(DIM, brief(detail)));
        }
    }
    if !rest.is_empty() {
        lines.push(Line::styled(DIM, format!("… and {} more", rest.len())));
    }
    if !causes.is_empty() {
        lines.push(Line::default());
    }
    lines
}

struct Row {
    /// The object's place in its tree.
    tree: Line,
    /// What is said about it.
    text: Line,
}

/// Adds rows in two columns, and an empty line after them.
fn add_block(rows: Vec<Row>, lines: &mut Vec<Line>) {
    if rows.is_empty() {
        return;
    }
    let widths = rows.iter().map(|row| row.tree.width());
    let column = widths.filter(|width| *width <= WIDEST_COLUMN).max();
    for row in rows {
        let tree = row.tree.pad_to(column.unwrap_or(0));
        lines.push(tree.plain("  ").join(row.text));
    }
    lines.push(Line::default());
}

struct Forest<'a> {
    /// Each with the worst state in its tree, and the worst first.
    roots: Vec<(State, &'a Verdict)>,
    children: FxHashMap<&'a Id, Vec<&'a Verdict>>,
}

impl<'a> Forest<'a> {
    fn of(status: &'a ClusterStatus) -> Self {
        let mut forest = Self {
            roots: Vec::new(),
            children: FxHashMap::default(),
        };
        for verdict in status.verdicts.values() {
            if let Some(parent) = &verdict.parent {
                forest.children.entry(parent).or_default().push(verdict);
            }
        }
        let roots = status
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

    /// `branch` is the prefix of this object's row, and `trunk` the prefix of the rows below it.
    fn add_rows(&self, verdict: &Verdict, branch: &str, trunk: &str, rows: &mut Vec<Row>) {
        rows.push(Row {
            tree: Line::styled(DIM, branch).join(heading(verdict)),
            text: state_text(verdict),
        });
        for text in further_lines(verdict) {
            let tree = Line::styled(DIM, trunk);
            rows.push(Row { tree, text });
        }
        let (shown, older_revisions) = self.shown_children(verdict);
        for (position, child) in shown.iter().enumerate() {
            let is_last = position + 1 == shown.len() && older_revisions == 0;
            let branch = if is_last { "└─ " } else { "├─ " };
            let further = if is_last { "   " } else { "│  " };
            let branch = format!("{trunk}{branch}");
            self.add_rows(child, &branch, &format!("{trunk}{further}"), rows);
        }
        if older_revisions > 0 {
            let older = count(older_revisions, "older Revision");
            rows.push(Row {
                tree: Line::styled(DIM, format!("{trunk}└─ - {older}")),
                text: Line::default(),
            });
        }
    }

    /// The children that get a row, and the number of Revisions that do not.
    fn shown_children(&self, parent: &Verdict) -> (Vec<&'a Verdict>, usize) {
        let is_revision = |verdict: &Verdict| verdict.id.kind == DumpKind::REVISION;
        let mut shown = Vec::new();
        let mut hidden_revisions = 0;
        for &child in self.children(parent) {
            // A Revision's row has the pod count, so its Deployment is shown only while it blocks the Revision.
            let is_shown = if is_revision(parent) {
                child.is_blocking()
            } else {
                child.counts || !child.traffic.is_empty()
            };
            if is_shown {
                shown.push(child);
            } else if is_revision(child) {
                hidden_revisions += 1;
            }
        }
        if shown.iter().all(|child| is_revision(child)) {
            // Newest first.
            shown.reverse();
        }
        (shown, hidden_revisions)
    }

    fn answer(&self, state: State) -> String {
        let tally = self.tally();
        match state {
            _ if self.roots.is_empty() => "Not landed: there is nothing to judge".into(),
            State::Failed => format!("Not landed: {tally}"),
            State::Pending if self.roots_in(State::Pending) == 0 => {
                format!("Not landed yet: {tally}, and more that could not be read")
            }
            State::Pending => format!("Not landed yet: {tally}"),
            _ if self.roots_in(State::Landed) == self.roots.len() => "All has landed".into(),
            State::Landed | State::Skipped => format!("Nothing to wait for: {tally}"),
        }
    }

    /// "1 failed, 2 waiting".
    fn tally(&self) -> String {
        let mut parts = Vec::new();
        for state in [State::Failed, State::Pending, State::Landed, State::Skipped] {
            let word = match state {
                State::Pending => "waiting",
                _ => state.name(),
            };
            let number = self.roots_in(state);
            if number > 0 {
                parts.push(format!("{number} {word}"));
            }
        }
        parts.join(", ")
    }

    fn roots_in(&self, state: State) -> usize {
        self.roots.iter().filter(|(its, _)| *its == state).count()
    }
}

fn symbol(state: State) -> &'static str {
    match state {
        State::Failed => "✗",
        State::Pending => "…",
        State::Landed => "✓",
        State::Skipped => "-",
    }
}

fn colour(state: State) -> Style {
    match state {
        State::Failed => REMOVED,
        State::Pending => CHANGED,
        State::Landed => ADDED,
        State::Skipped => DIM,
    }
}

fn full_title(id: &Id) -> String {
    format!("{} {}/{}", id.kind.name(), id.namespace, id.name)
}

fn heading(verdict: &Verdict) -> Line {
    let id = &verdict.id;
    let line = Line::styled(colour(verdict.state), symbol(verdict.state));
    match &verdict.parent {
        None => line.add(BOLD, format!(" {}", full_title(id))),
        Some(parent) if parent.namespace == id.namespace => {
            line.plain(format!(" {} {}", id.kind.name(), id.name))
        }
        Some(_) => line.plain(format!(" {}", full_title(id))),
    }
}

/// What follows an object's name: its traffic and its state.
fn state_text(verdict: &Verdict) -> Line {
    let mut line = Line::default();
    let parent_name = verdict.parent.as_ref().map(|parent| &parent.name);
    for traffic in &verdict.traffic {
        let mut share = if parent_name == Some(&traffic.route) {
            format!("{}% of traffic", traffic.percent)
        } else {
            format!("{}% of Route {}", traffic.percent, traffic.route)
        };
        if !traffic.tags.is_empty() {
            share += &format!(", tag {}", traffic.tags.join(", "));
        }
        line = line.add(LABEL, share).plain("  ");
    }
    // A Knative object's full message is shown once, among the root causes.
    line = match verdict.conditions.find(READY) {
        Some(ready) if verdict.state < State::Landed => {
            line.add(colour(verdict.state), brief(ready.reason))
        }
        _ => line.plain(brief(&verdict.summary)),
    };
    if !verdict.counts {
        line = line.add(DIM, "  (superseded)");
    }
    line
}

/// The rollouts, and the details unless they are among the causes already.
fn further_lines(verdict: &Verdict) -> Vec<Line> {
    let mut lines: Vec<Line> = verdict.rollouts.iter().map(bar).collect();
    let is_among_causes = verdict.is_blocking() && verdict.is_root_cause;
    if verdict.counts && !is_among_causes {
        for detail in &verdict.details {
            lines.push(Line::styled(DIM, brief(detail)));
        }
    }
    lines
}

fn bar(rollout: &Progress) -> Line {
    let filled = rollout.percent.clamp(0, 100) * BAR_WIDTH / rollout.goal.clamp(1, 100);
    let filled = filled.min(BAR_WIDTH);
    let tag = match rollout.tag.as_str() {
        "" => String::new(),
        tag => format!(" (tag {tag})"),
    };
    let left = match rollout.left {
        Some(left) => {
            let steps = count(left.steps, "step");
            format!("{steps} to go, in about {}", span(left.seconds))
        }
        None => "the steps start once the Ingress is ready".into(),
    };
    Line::styled(ADDED, "█".repeat(filled as usize))
        .add(DIM, "░".repeat((BAR_WIDTH - filled) as usize))
        .plain(format!(
            " {}% of {}% on {}{tag}; {left}",
            rollout.percent, rollout.goal, rollout.revision
        ))
}

/// Redacts and shortens a message. All text from the cluster goes through here.
fn brief(text: &str) -> String {
    // Redact before shortening, since a credential that is cut in half may not be recognised.
    let text = redact::message(&String::from_iter(text.chars().take(10 * LONGEST_MESSAGE)));
    shortened(&text, LONGEST_MESSAGE)
}
