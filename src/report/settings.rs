//! Changed settings, each with the sources that it reaches.

use super::consequences::labelled;
use super::detail::Detail;
use super::reach;
use super::style::{CHANGED, DIM, Line};
use super::table::{Row, table};
use super::words::{MOST_NAMES, counted, distinct_titles, some_of};
use crate::diff::{Reach, Section, SettingChange};
use crate::kube::Key;

/// `reached` are the sections that the settings alone explain, and `edited` are the others.
pub(super) fn lines(
    settings: &[SettingChange],
    reached: &[&Section],
    edited: &[&Section],
    detail: Detail,
) -> Vec<Line> {
    let mut lines = match settings {
        [only] => alone(only, edited, detail),
        _ => with_effect(settings, reached, edited, detail),
    };
    let is_scaling = |it: &SettingChange| it.config_map == "config-autoscaler" && !it.is_idle();
    if settings.iter().any(is_scaling) {
        lines.push(labelled("scaling").plain("the autoscaler takes up its new settings at once"));
    }
    lines.extend(reach::lines(settings, reached, edited, detail));
    if settings.len() > 1 {
        for (title, rows) in without_effect(settings) {
            if !lines.is_empty() {
                lines.push(Line::default());
            }
            lines.push(Line::indented(2).add(DIM, title));
            lines.extend(table(rows, 2, detail));
        }
    }
    lines
}

/// The titles of what a setting reaches. A Certificate that a namespace shares is named only where no source is.
pub(super) fn titles(reach: &Reach) -> Vec<String> {
    distinct_titles(named(reach))
}

fn named(reach: &Reach) -> Vec<&Key> {
    let mut sources: Vec<&Key> = reach.sources.iter().collect();
    if sources.iter().any(|key| key.kind.is_source()) {
        sources.retain(|key| key.kind.is_source());
    }
    sources.sort_by_key(|key| (&key.namespace, &key.name));
    sources
}

fn row(setting: &SettingChange) -> Row<'_> {
    let label = Line::default().plain(format!("{} {}", setting.config_map, setting.key));
    Row {
        place: setting.place.as_ref(),
        ..Row::new(label, &setting.before, &setting.after)
    }
}

fn alone(setting: &SettingChange, edited: &[&Section], detail: Detail) -> Vec<Line> {
    let mut lines = table(vec![row(setting)], 2, detail);
    lines.push(match &setting.reach {
        Some(reach) => labelled("reaches").join(extent(reach, edited)),
        None if setting.is_release() => labelled("unknown").plain(
            "both sides are planned as one release, so knplan does not predict what this does",
        ),
        None => labelled("unknown").plain(format!(
            "knplan does not predict what this change to {} does",
            setting.config_map
        )),
    });
    lines
}

/// The settings that do something, each with what it reaches. If that is the same for all, it is said once.
fn with_effect(
    settings: &[SettingChange],
    reached: &[&Section],
    edited: &[&Section],
    detail: Detail,
) -> Vec<Line> {
    let acting: Vec<&SettingChange> = settings.iter().filter(|it| may_act(it)).collect();
    let Some(first) = acting.first() else {
        return Vec::new();
    };
    let are_alike = acting.len() > 1 && acting.iter().all(|it| it.reach == first.reach);
    let mut rows = Vec::new();
    for setting in &acting {
        let mut row = row(setting);
        if !are_alike {
            row.remarks.extend(setting.reach.as_ref().map(remark));
        }
        rows.push(row);
    }
    let mut lines = table(rows, 2, detail);
    if acting.iter().any(|setting| setting.reach.is_none()) {
        let together = Reach {
            sources: reached.iter().map(|it| it.source.clone()).collect(),
            ..Reach::default()
        };
        lines.push(
            labelled("together")
                .plain("they reach ")
                .join(extent(&together, edited)),
        );
    } else if are_alike && let Some(reach) = &first.reach {
        lines.push(labelled("reaches").join(extent(reach, &[])));
    }
    lines
}

/// A new release acts on the cluster even if it changes no object.
fn may_act(setting: &SettingChange) -> bool {
    setting.is_modelled && (setting.is_release() || !setting.is_idle())
}

/// The other settings, in groups under a title.
fn without_effect(settings: &[SettingChange]) -> Vec<(&'static str, Vec<Row<'_>>)> {
    let title = |setting: &SettingChange| match &setting.reach {
        _ if !setting.is_modelled => Some("not predicted by knplan:"),
        _ if may_act(setting) => None,
        Some(reach) if reach.stays => Some("with the same value in effect as before:"),
        Some(reach) if reach.is_behaviour => Some("reaching no Service:"),
        _ => Some("changing no object by themselves:"),
    };
    let mut groups: Vec<(&str, Vec<Row>)> = Vec::new();
    for setting in settings {
        let Some(title) = title(setting) else {
            continue;
        };
        match groups.iter_mut().find(|(other, _)| *other == title) {
            Some((_, rows)) => rows.push(row(setting)),
            None => groups.push((title, vec![row(setting)])),
        }
    }
    groups.sort_by_key(|(title, _)| *title);
    groups
}

fn remark(reach: &Reach) -> Line {
    let line = Line::default().plain("reaches ").join(extent(reach, &[]));
    match reach.restarted.len() {
        0 if reach.sources.is_empty() => line.plain(" by itself"),
        0 => line,
        all if all == named(reach).len() => line.add(CHANGED, "; restarts their pods"),
        some => line.add(CHANGED, format!("; restarts the pods of {some}")),
    }
}

/// "2 Services: shop/cart, shop/till".
fn extent(reach: &Reach, edited: &[&Section]) -> Line {
    let line = Line::default();
    let may_reach_edited = !reach.is_behaviour && !edited.is_empty();
    if reach.sources.is_empty() {
        return line.plain(if reach.stays {
            "nothing, since the value in effect stays the same"
        } else if !reach.exempt.is_empty() {
            "no Service, since each sets its own"
        } else if reach.is_behaviour {
            "no Service"
        } else if may_reach_edited {
            "nothing but what is edited too, below"
        } else {
            "no object"
        });
    }
    let line = line
        .plain(format!("{}: ", counted(named(reach))))
        .add(DIM, some_of(&titles(reach), MOST_NAMES));
    if may_reach_edited {
        let others = counted(edited.iter().map(|section| &section.source));
        return line.plain(format!(", besides {others} edited, below"));
    }
    match reach.exempt.len() {
        0 => line,
        1 => line.plain("; another sets its own"),
        others => line.plain(format!("; {others} others set their own")),
    }
}
