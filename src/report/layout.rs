//! One source's part of a review, as lines: its consequences, and then the objects that change.

use super::style::{ADDED, ALARM, BOLD, CHANGED, DIM, LABEL, Line, PLAIN, REMOVED};
use super::values::{as_text, show};
use super::{Detail, count};
use crate::api::keys::networking;
use crate::api::rollout::Share;
use crate::diff::{
    Action, Cause, Change, Consequence, FieldChange, Footprint, Section, Segment, comparable,
};
use crate::kube::duration::Duration;
use crate::kube::{Key, Kind};
use crate::source::Place;
use crate::value::Value;

const LABEL_WIDTH: usize = 13;
/// A longer path gets no column of its own.
const WIDEST_COLUMN: usize = 84;
const MOST_ROWS: usize = 25;

pub(super) fn title(source: &Key) -> String {
    let kind = if source.kind == Kind::KnativeService {
        String::new()
    } else {
        format!("{} ", source.kind.name())
    };
    format!("{kind}{}/{}", source.namespace, source.name)
}

pub(super) fn heading(section: &Section) -> Line {
    let line = Line::default().add(BOLD, title(&section.source));
    let line = match section.action {
        Some(Action::Add) => line.add(ADDED, "  new"),
        Some(Action::Delete) => line.add(REMOVED, "  deleted"),
        _ => line,
    };
    line.add(
        DIM,
        section
            .file
            .as_ref()
            .map_or(String::new(), |file| format!("  {file}")),
    )
}

/// All but the heading.
pub(super) fn body(section: &Section, detail: Detail) -> Vec<Line> {
    let mut lines: Vec<Line> = section
        .consequences
        .iter()
        .flat_map(|each| consequence(each, detail))
        .collect();
    limit(&mut lines, 3 * MOST_ROWS, detail, 2);
    let objects = match detail {
        Detail::Summary if lines.is_empty() => {
            vec![Line::indented(2).plain(totals(&section.changes.iter().collect::<Vec<_>>()))]
        }
        Detail::Summary => Vec::new(),
        Detail::Fields => folded(section),
        Detail::Full => section.changes.iter().flat_map(in_full).collect(),
    };
    lines.extend((!lines.is_empty() && !objects.is_empty()).then(Line::default));
    lines.extend(objects);
    lines
}

pub(super) fn totals(changes: &[&Change]) -> String {
    let of = |action: Action| {
        changes
            .iter()
            .filter(|change| change.action == action)
            .count()
    };
    let replaced = Some(of(Action::Replace))
        .filter(|number| *number > 0)
        .map_or(String::new(), |number| format!("{number} to replace, "));
    format!(
        "{} to add, {} to change, {replaced}{} to delete",
        of(Action::Add),
        of(Action::Change),
        of(Action::Delete)
    )
}

pub(super) fn labelled(label: &str) -> Line {
    Line::indented(2).add(LABEL, label).pad_to(LABEL_WIDTH)
}

fn consequence(consequence: &Consequence, detail: Detail) -> Vec<Line> {
    let line = match consequence {
        Consequence::NewRevision { name, causes, .. } => {
            let because = if causes.is_empty() { "" } else { ", because" };
            let place = |cause: &Cause| {
                // A kustomization may have changed the value, and then the file's line reads as it did.
                let built = |at: &Place| {
                    if at.build().is_some() {
                        ", as built"
                    } else {
                        ""
                    }
                };
                cause.place.as_ref().map_or(String::new(), |at| {
                    format!("{}:{}{}  ", at.file(), at.line(), built(at))
                })
            };
            let rows = causes.iter().map(|cause| {
                (
                    Line::indented(4)
                        .add(DIM, place(cause))
                        .plain(cause.path.short().to_string()),
                    &cause.before,
                    &cause.after,
                )
            });
            let mut lines = vec![
                Line::indented(2)
                    .add(LABEL, "new revision ")
                    .add(BOLD, name)
                    .plain(because),
            ];
            lines.extend(table(rows.collect(), 6, detail));
            return lines;
        }
        Consequence::NoNewRevision => Line::indented(2).add(LABEL, "no new revision"),
        Consequence::Restart { revisions } => {
            labelled("restart").add(CHANGED, format!("the pods of {}", revisions.join(", ")))
        }
        Consequence::Traffic {
            host,
            before,
            after,
            rollout,
            unknown,
        } => {
            let line = labelled("traffic").add(
                DIM,
                if host.is_empty() {
                    String::new()
                } else {
                    format!("{host}: ")
                },
            );
            let line = if before.is_empty() {
                line
            } else {
                line.plain(shares(before)).plain(" → ")
            }
            .add(BOLD, shares(after));
            let line = line.plain(rollout.as_ref().map_or(String::new(), |pace| {
                let from = if before.is_empty() {
                    format!(" from {}", pace.from)
                } else {
                    String::new()
                };
                format!(
                    ",{from} in steps of {}% over {}",
                    pace.step_percent,
                    span(pace.seconds)
                )
            }));
            line.add(
                CHANGED,
                if unknown.is_empty() {
                    String::new()
                } else {
                    format!("  (what {} runs is unknown)", unknown.join(", "))
                },
            )
        }
        Consequence::Url {
            url,
            is_gained,
            is_public,
            was_private,
        } => url_line(url, *is_gained, *is_public, *was_private),
        Consequence::Target {
            before,
            after,
            is_private,
        } => {
            let from = before
                .as_ref()
                .map_or(String::new(), |before| format!("{before} → "));
            let alarm = if *is_private {
                "  (becomes public: it is cluster-local)"
            } else {
                ""
            };
            labelled("target")
                .plain(from)
                .add(BOLD, after)
                .add(ALARM, alarm)
        }
        Consequence::MinPods {
            before,
            after,
            during_rollout,
            uncounted,
        } => {
            let caveat = if uncounted.is_empty() {
                String::new()
            } else {
                format!(", not counting {}", uncounted.join(", "))
            };
            min_pods(
                before,
                after,
                &(during_rollout.map_or(String::new(), |during| {
                    format!(", and {} during the rollout", during.pods)
                }) + &caveat),
            )
        }
    };
    vec![line]
}

pub(super) fn url_line(url: &str, is_gained: bool, is_public: bool, was_private: bool) -> Line {
    let line = if is_gained {
        labelled("url").add(ADDED, format!("+ {url}"))
    } else {
        labelled("url").add(REMOVED, format!("- {url}"))
    };
    match (is_public, is_gained, was_private) {
        (true, true, true) => line.add(ALARM, "  (becomes public: it was cluster-local)"),
        (true, true, false) => line.add(ALARM, "  (public)"),
        (true, false, _) => line,
        (false, ..) => line.add(DIM, "  (cluster-local)"),
    }
}

pub(super) fn min_pods(before: &Footprint, after: &Footprint, remark: &str) -> Line {
    let amounts = [
        ("cpu", before.cpu(), after.cpu()),
        ("memory", before.memory(), after.memory()),
    ]
    .into_iter()
    .filter(|(_, old, new)| !(old.is_zero() && new.is_zero()));
    let held = amounts
        .map(|(name, old, new)| {
            if old == new {
                format!("{name} {new}")
            } else {
                format!("{name} {old} → {new}")
            }
        })
        .collect::<Vec<_>>()
        .join(", ");
    labelled("min pods")
        .plain(format!("{} → {}{remark}", before.pods, after.pods))
        .add(
            DIM,
            if held.is_empty() {
                held
            } else {
                format!("  ({held})")
            },
        )
}

pub(super) fn shares(shares: &[Share]) -> String {
    shares
        .iter()
        .map(|share| format!("{} {}%", share.revision_name, share.percent))
        .collect::<Vec<_>>()
        .join(" + ")
}

/// `6m20s`, `2h`.
pub(super) fn span(seconds: i64) -> String {
    Duration::from_secs(seconds)
        .to_string()
        .replace("m0s", "m")
        .replace("h0m", "h")
}

/// Rows of a label and a changed value, with the values in one column.
pub(super) fn table(
    rows: Vec<(Line, &Value, &Value)>,
    indent_below: usize,
    detail: Detail,
) -> Vec<Line> {
    let total = rows.len();
    let rows = &rows[..if detail == Detail::Full {
        total
    } else {
        total.min(MOST_ROWS)
    }];
    let column = rows
        .iter()
        .map(|(label, ..)| label.width())
        .filter(|width| *width <= WIDEST_COLUMN)
        .max()
        .unwrap_or(0);
    let mut lines = Vec::new();
    for (label, before, after) in rows {
        let shown = show(before, after, label.text().ends_with("image"), detail);
        lines.push(label.clone().pad_to(column).plain("  ").join(shown.beside));
        lines.extend(
            shown
                .below
                .into_iter()
                .map(|line| Line::indented(indent_below).join(line)),
        );
    }
    lines.extend((total > rows.len()).then(|| {
        Line::indented(indent_below).add(
            DIM,
            format!("… {} more; see --detail full", total - rows.len()),
        )
    }));
    lines
}

fn limit(lines: &mut Vec<Line>, most: usize, detail: Detail, indent: usize) {
    if detail < Detail::Full && lines.len() > most {
        let cut = lines.split_off(most).len();
        lines.push(
            Line::indented(indent).add(DIM, format!("… {cut} more lines; see --detail full")),
        );
    }
}

fn marked(action: Action, text: String) -> Line {
    let (style, mark) = match action {
        Action::Add => (ADDED, "+"),
        Action::Change => (CHANGED, "~"),
        Action::Replace => (REMOVED, "-/+"),
        Action::Delete => (REMOVED, "-"),
    };
    Line::indented(2)
        .add(style, format!("{mark} "))
        .add(PLAIN, text)
}

fn object_line(change: &Change) -> Line {
    let (kind, name) = (change.key.kind.title(), &change.key.name);
    match (change.predecessor(), change.action) {
        (Some(predecessor), _) => marked(
            Action::Change,
            format!("{kind} {} → {name}", predecessor.name),
        ),
        (None, Action::Replace) => {
            marked(Action::Replace, format!("{kind} {name}")).add(DIM, "  deleted and made again")
        }
        (None, action) => marked(action, format!("{kind} {name}")),
    }
}

fn in_full(change: &Change) -> Vec<Line> {
    let mut lines = vec![object_line(change)];
    lines.extend(table(
        change
            .fields
            .iter()
            .map(|field| {
                (
                    Line::indented(6).plain(field.path.to_string()),
                    &field.before,
                    &field.after,
                )
            })
            .collect(),
        8,
        Detail::Full,
    ));
    if let Some(added) = change.after.as_ref().filter(|_| change.before.is_none()) {
        lines.extend(
            as_text(&comparable(added))
                .lines()
                .map(|line| Line::indented(6).add(ADDED, format!("+ {line}"))),
        );
    }
    lines
}

/// The fields of a change that tell a reviewer something that the lines above it have not.
pub(super) fn telling<'a>(change: &'a Change, section: &Section) -> Vec<&'a FieldChange> {
    let has = |wanted: fn(&Consequence) -> bool| section.consequences.iter().any(wanted);
    let causes = || {
        section.consequences.iter().flat_map(|each| {
            if let Consequence::NewRevision { causes, .. } = each {
                &causes[..]
            } else {
                &[]
            }
        })
    };
    let has_causes = causes().next().is_some();
    let (moves_traffic, moves_urls) = (
        has(|each| matches!(each, Consequence::Traffic { .. })),
        has(|each| matches!(each, Consequence::Url { .. })),
    );
    let is_told = |field: &FieldChange| match change.key.kind {
        // A Service's Configuration, Route and Revision only repeat it.
        kind if kind.is_source() && change.key != section.source => {
            section.action.is_some() || has_causes
        }
        kind if kind.is_source() => {
            (has_causes && field.path.starts_with(&["spec", "template"]))
                || (moves_traffic && field.path.starts_with(&["spec", "traffic"]))
        }
        Kind::Ingress => {
            let is_a_whole_rule = matches!(field.path.0.as_slice(), [_, Segment::Key(list), Segment::Item { .. }] if list == "rules" || list == "tls");
            (moves_traffic
                && (field.path.has_key("splits") || field.path.has_key(networking::ROLLOUT)))
                || (moves_urls && (is_a_whole_rule || field.path.has_key(networking::TAG_TO_HOST)))
        }
        Kind::Image => has_causes && change.predecessor().is_some(),
        // A value that takes several lines has been shown as it was written.
        Kind::Deployment => {
            !show(&field.before, &field.after, true, Detail::Fields)
                .below
                .is_empty()
                && causes().any(|cause| cause.path.to_string() == field.path.to_string())
        }
        _ => false,
    };
    change
        .fields
        .iter()
        .filter(|field| !field.is_incidental && !is_told(field))
        .collect()
}

/// Each changed field is shown once, under the first object that has it.
fn folded(section: &Section) -> Vec<Line> {
    if let Some(action @ (Action::Add | Action::Delete)) = section.action {
        return vec![marked(
            action,
            inventory(
                section
                    .changes
                    .iter()
                    .filter(|change| change.action == action),
            ),
        )];
    }
    let mut seen = rustc_hash::FxHashSet::default();
    let (mut lines, mut repeats) = (Vec::new(), Vec::new());
    for change in &section.changes {
        let fields = telling(change, section);
        let is_new = |field: &&FieldChange| {
            seen.insert((
                field.path.short().to_string().replace("template.", ""),
                field.before.to_string(),
                field.after.to_string(),
            ))
        };
        let fresh: Vec<&FieldChange> = fields.iter().copied().filter(is_new).collect();
        let has_only_fields = change.action == Action::Change || change.predecessor().is_some();
        if fresh.is_empty() && has_only_fields {
            repeats.extend((!fields.is_empty()).then_some(change));
            continue;
        }
        lines.push(object_line(change));
        lines.extend(table(
            fresh
                .iter()
                .map(|field| {
                    (
                        Line::indented(6).plain(field.path.short().to_string()),
                        &field.before,
                        &field.after,
                    )
                })
                .collect(),
            8,
            Detail::Fields,
        ));
    }
    lines.extend((!repeats.is_empty()).then(|| {
        Line::indented(4).add(
            DIM,
            format!("and likewise {}", inventory(repeats.into_iter())),
        )
    }));
    if lines.is_empty()
        && section
            .consequences
            .iter()
            .all(|each| matches!(each, Consequence::NoNewRevision))
    {
        // Nothing above explains these, so they are not incidental after all.
        lines = section.changes.iter().flat_map(in_full).collect();
    }
    limit(&mut lines, 6 * MOST_ROWS, Detail::Fields, 2);
    lines
}

/// "Deployment, 2 Images".
pub(super) fn inventory<'a>(changes: impl Iterator<Item = &'a Change>) -> String {
    let mut kinds: Vec<Kind> = changes.map(|change| change.key.kind).collect();
    kinds.sort();
    let name = |same: &[Kind]| match (same.len(), same[0].title()) {
        (1, title) => title.to_owned(),
        (number, title @ "Endpoints") => format!("{number} {title}"),
        (number, "Ingress") => format!("{number} Ingresses"),
        (number, title) => count(number, title),
    };
    kinds
        .chunk_by(|a, b| a == b)
        .map(name)
        .collect::<Vec<_>>()
        .join(", ")
}
