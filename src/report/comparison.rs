//! How two environments differ, as text and Markdown.

use super::detail::Detail;
use super::escape::{code, fenced};
use super::style::{BOLD, DIM, Line, render};
use super::table::{Row, table};
use super::words::{count, title};
use super::{layout, settings};
use crate::diff::{Difference, EnvironmentDiff};
use crate::kube::{Key, Kind};
use crate::redact::Redacted;

pub(crate) fn text(diff: &Redacted<EnvironmentDiff>, detail: Detail) -> Vec<Line> {
    let mut lines = vec![Line::styled(BOLD, headline(diff, str::to_owned))];
    lines.extend(body(diff, detail));
    lines
}

pub(crate) fn markdown(diff: &Redacted<EnvironmentDiff>, detail: Detail) -> String {
    let mut text = format!("**{}**\n", headline(diff, code));
    let body = render(&body(diff, detail), false);
    if !body.is_empty() {
        text += &format!("\n{}", fenced(body.trim_matches('\n'), "text"));
    }
    text
}

/// `show` formats a name.
fn headline(diff: &EnvironmentDiff, show: fn(&str) -> String) -> String {
    let names = diff.names.each_ref().map(|it| show(it));
    let mut parts = Vec::new();
    let different: Vec<Key> = diff.different.iter().map(|it| it.keys[0].clone()).collect();
    if !different.is_empty() {
        let verb = if different.len() == 1 {
            "differs"
        } else {
            "differ"
        };
        parts.push(format!("{} {verb}", counted(&different)));
    }
    for (only, name) in diff.only.iter().zip(&names) {
        if !only.is_empty() {
            parts.push(format!("{} only in {name}", counted(only)));
        }
    }
    if !diff.settings.is_empty() {
        parts.push(count(diff.settings.len(), "different setting"));
    }
    let (caveat, rest) = match diff.is_incomplete() {
        true => (" in what is planned", " Some files are not planned."),
        false => ("", ""),
    };
    match (parts.is_empty(), diff.same) {
        (true, same) => parts.push(format!(
            "no differences{caveat}, among {}",
            count(same, "object")
        )),
        (false, 0) => {}
        (false, same) => parts.push(format!("{same} the same")),
    }
    format!("{} → {}: {}.{rest}", names[0], names[1], parts.join(", "))
}

fn counted(keys: &[Key]) -> String {
    let are_services = keys.iter().all(|it| it.kind == Kind::KnativeService);
    count(keys.len(), if are_services { "Service" } else { "object" })
}

/// Each part starts with a blank line.
fn body(diff: &EnvironmentDiff, detail: Detail) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add = |heading: Line, rows: Vec<Line>| {
        if !rows.is_empty() {
            lines.extend([Line::default(), heading]);
            lines.extend(rows);
        }
    };
    let bold = |text: String| Line::styled(BOLD, text);
    let item = |key: &Key| Line::indented(2).plain(title(key));
    for side in [0, 1] {
        let mut heading = bold(format!("Only in {}", diff.names[side]));
        if !diff.unplanned[1 - side].is_empty() {
            let note = format!("  or in what is not planned of {}", diff.names[1 - side]);
            heading = heading.add(DIM, note);
        }
        add(heading, diff.only[side].iter().map(item).collect());
    }
    for difference in &diff.different {
        add(heading(difference), field_rows(difference, detail));
    }
    let settings = diff.settings.iter().map(|it| Row {
        place: None,
        ..settings::row(it)
    });
    add(
        bold("Settings".into()),
        table(settings.collect(), 2, detail),
    );

    // An environment that is compared with itself is listed once.
    let sides = if diff.names[0] == diff.names[1] { 1 } else { 2 };
    for (side, name) in diff.names.iter().enumerate().take(sides) {
        let heading = bold(format!("With errors in {name}")).add(DIM, "  see `knplan check`");
        add(heading, diff.refused[side].iter().map(item).collect());
        let rows = diff.unplanned[side].iter().map(|it| {
            let file = Line::indented(2).plain(&it.file);
            file.add(DIM, format!("  {}", it.reason))
        });
        add(bold(format!("Not planned in {name}")), rows.collect());
    }
    if diff.has_secret_values {
        let note = Line::styled(DIM, "Values that come from Secrets are not compared.");
        lines.extend([Line::default(), note]);
    }
    lines
}

fn heading(difference: &Difference) -> Line {
    let [first, second] = &difference.keys;
    let line = Line::styled(BOLD, title(first));
    if first == second {
        return line;
    }
    line.plain(" → ")
        .add(BOLD, format!("{}/{}", second.namespace, second.name))
}

fn field_rows(difference: &Difference, detail: Detail) -> Vec<Line> {
    if detail == Detail::Summary {
        return vec![Line::indented(2).plain(count(difference.fields.len(), "field"))];
    }
    let rows = difference.fields.iter().map(layout::row);
    table(rows.collect(), 2, detail)
}
