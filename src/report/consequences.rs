//! The line of text for each consequence.

use super::detail::Detail;
use super::style::{ADDED, ALARM, BOLD, CHANGED, DIM, LABEL, Line, REMOVED};
use super::table::{Row, table};
use super::words::{shares, span};
use crate::diff::{Cause, Consequence, MinPods, NewRevision, Occasion, Target, Traffic, Url};
use crate::source::Place;

const LABEL_WIDTH: usize = 13;

pub(super) fn lines(consequence: &Consequence, detail: Detail) -> Vec<Line> {
    let line = match consequence {
        Consequence::NewRevision(revision) => return new_revision(revision, detail),
        Consequence::NoNewRevision => Line::indented(2).add(LABEL, "no new revision"),
        Consequence::Restart(revisions) => {
            labelled("restart").add(CHANGED, format!("the pods of {}", revisions.join(", ")))
        }
        Consequence::Collected(revisions) => labelled("collected")
            .add(REMOVED, revisions.join(", "))
            .add(DIM, "  (deleted under config-gc)"),
        Consequence::Traffic(shift) => traffic(shift),
        Consequence::Url(change) => url(change),
        Consequence::Target(change) => target(change),
        Consequence::MinPods(pods) => min_pods(pods),
    };
    vec![line]
}

pub(super) fn labelled(label: &str) -> Line {
    Line::indented(2).add(LABEL, label).pad_to(LABEL_WIDTH)
}

fn new_revision(revision: &NewRevision, detail: Detail) -> Vec<Line> {
    let mut heading = Line::indented(2)
        .add(LABEL, "new revision ")
        .add(BOLD, &revision.name);
    if let Some(reason) = reason(revision.occasion) {
        heading = heading.plain(format!(", because {reason}"));
    } else if !revision.causes.is_empty() {
        heading = heading.plain(", because");
    }
    let rows = revision.causes.iter().map(cause_row).collect();
    let mut lines = vec![heading];
    lines.extend(table(rows, 4, detail));
    lines
}

/// None if the changed fields or the heading say it.
pub(super) fn reason(occasion: Occasion) -> Option<&'static str> {
    match occasion {
        Occasion::Template | Occasion::Created => None,
        Occasion::Recreated => Some("its owner is deleted and made again"),
        Occasion::Missing => Some("the cluster has none of the current template"),
    }
}

fn cause_row(cause: &Cause) -> Row<'_> {
    // A kustomization may have changed the value, and then the file's line reads as it did.
    let is_built = cause.place.as_ref().and_then(Place::build).is_some();
    let label = Line::default().plain(cause.path.short().to_string());
    Row {
        place: cause.place.as_ref(),
        is_built,
        ..Row::new(label, &cause.before, &cause.after)
    }
}

fn traffic(traffic: &Traffic) -> Line {
    let mut line = labelled("traffic");
    if !traffic.host.is_empty() {
        line = line.add(DIM, format!("{}: ", traffic.host));
    }
    if !traffic.before.is_empty() {
        line = line.plain(shares(&traffic.before)).plain(" → ");
    }
    line = line.add(BOLD, shares(&traffic.after));
    if let Some(pace) = &traffic.rollout {
        line = line.plain(",");
        if traffic.before.is_empty() {
            line = line.plain(format!(" from {}", pace.from));
        }
        let duration = span(pace.seconds);
        line = line.plain(format!(
            " in steps of {}% over {duration}",
            pace.step_percent
        ));
    }
    if !traffic.unknown.is_empty() {
        let unknown = traffic.unknown.join(", ");
        line = line.add(CHANGED, format!("  (what {unknown} runs is unknown)"));
    }
    line
}

pub(super) fn url(url: &Url) -> Line {
    let line = if url.is_gained {
        labelled("url").add(ADDED, format!("+ {}", url.url))
    } else {
        labelled("url").add(REMOVED, format!("- {}", url.url))
    };
    if url.becomes_public() {
        line.add(ALARM, "  (becomes public: it was cluster-local)")
    } else if url.is_new_and_public() {
        line.add(ALARM, "  (public)")
    } else if url.is_public {
        line
    } else {
        line.add(DIM, "  (cluster-local)")
    }
}

fn target(target: &Target) -> Line {
    let mut line = labelled("target");
    if let Some(before) = &target.before {
        line = line.plain(format!("{before} → "));
    }
    line = line.add(BOLD, &target.after);
    if target.becomes_public {
        line = line.add(ALARM, "  (becomes public: it is cluster-local)");
    }
    line
}

pub(super) fn min_pods(pods: &MinPods) -> Line {
    let MinPods { before, after, .. } = pods;
    let mut line = labelled("min pods").plain(format!("{} → {}", before.pods, after.pods));
    if let Some(during) = pods.during_rollout {
        line = line.plain(format!(", and {} during the rollout", during.pods));
    }
    if !pods.uncounted.is_empty() {
        line = line.plain(format!(", not counting {}", pods.uncounted.join(", ")));
    }

    let mut held = Vec::new();
    for (resource, old, new) in [
        ("cpu", before.cpu(), after.cpu()),
        ("memory", before.memory(), after.memory()),
    ] {
        if old != new {
            held.push(format!("{resource} {old} → {new}"));
        } else if !new.is_zero() {
            held.push(format!("{resource} {new}"));
        }
    }
    if !held.is_empty() {
        line = line.add(DIM, format!("  ({})", held.join(", ")));
    }
    line
}
