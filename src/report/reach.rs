//! What changed settings do to the sources that nobody edited: each effect once, with how many it reaches.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::consequences::{self, labelled};
use super::detail::Detail;
use super::placeholders;
use super::style::{ALARM, CHANGED, DIM, Line};
use super::table::{Row, table};
use super::words::{self, titles};
use crate::diff::{Change, FieldChange, Footprint, MinPods, Section, SettingChange, Url};
use crate::kube::{Key, Kind};

const MOST_EFFECTS: usize = 12;
const MOST_VARIABLES: usize = 2;
const MOST_URLS: usize = 6;

/// `reached` are the sections that the settings alone explain, and `edited` are the others.
pub(super) fn lines(
    settings: &[SettingChange],
    reached: &[&Section],
    edited: &[&Section],
    detail: Detail,
) -> Vec<Line> {
    if reached.is_empty() {
        return Vec::new();
    }
    // A Certificate that a whole namespace shares has a section, and is no source.
    let sources = sections_with(reached, |section| section.source.kind.is_source());
    let mut lines = vec![restarts(&sources, edited)];
    lines.extend(reasons(settings));
    lines.extend(new_revisions(&sources));
    lines.extend(exposures(&sources));
    lines.extend(urls(&sources));
    lines.extend(min_pods(&sources));
    if detail > Detail::Summary {
        lines.extend(effects(reached));
    }
    lines
}

fn restarts(sources: &[&Section], edited: &[&Section]) -> Line {
    // An edit never restarts pods in place, so a restart in an edited source is the settings' doing too.
    let all = [sources, edited].concat();
    let restarted = sections_with(&all, |section| !section.restarted().is_empty());
    if restarted.is_empty() {
        labelled("restart").plain("none")
    } else {
        labelled("restart").add(CHANGED, format!("the pods of {}", counted(&restarted)))
    }
}

/// Why a change of release restarts pods.
fn reasons(settings: &[SettingChange]) -> Vec<Line> {
    let mut lines = Vec::new();
    for reason in settings.iter().flat_map(|setting| &setting.reasons) {
        let label = if lines.is_empty() { "why" } else { "" };
        let release = if reason.is_undone {
            format!("undoes {}: ", reason.release)
        } else {
            format!("{}: ", reason.release)
        };
        lines.push(labelled(label).add(DIM, release).plain(reason.text));
    }
    lines
}

fn new_revisions(sources: &[&Section]) -> Option<Line> {
    let renewed = sections_with(sources, |section| section.new_revisions().next().is_some());
    if renewed.is_empty() {
        return None;
    }
    let text = format!("a new revision for {} at the next apply", counted(&renewed));
    Some(labelled("revisions").add(CHANGED, text))
}

fn exposures(sources: &[&Section]) -> Option<Line> {
    let exposed = sections_with(sources, |section| section.urls().any(Url::becomes_public));
    if exposed.is_empty() {
        return None;
    }
    let text = format!(
        "{} that had no public URL: {}",
        counted(&exposed),
        titles(&exposed)
    );
    Some(labelled("public").add(ALARM, text))
}

fn urls(sources: &[&Section]) -> Vec<Line> {
    let mut all = Vec::new();
    for section in sources {
        for url in section.urls() {
            let form = placeholders::in_text(&url.url, &section.source);
            all.push(((url.is_gained, form), &section.source, url));
        }
    }
    let groups = grouped(all);
    let mut lines = Vec::new();
    for group in groups.iter().take(MOST_URLS) {
        let (source, first) = group.members[0];
        // What becomes public has a line of its own above.
        let mut url = Url {
            url: first.url.clone(),
            was_private: false,
            ..*first
        };
        if group.sources == 1 {
            lines.push(consequences::url(&url));
        } else {
            url.url = placeholders::in_text(&url.url, source);
            lines.push(consequences::url(&url).add(DIM, format!("  ×{}", group.sources)));
        }
    }
    lines.extend(more(groups.len(), MOST_URLS, "forms of URL"));
    lines
}

fn min_pods(sources: &[&Section]) -> Option<Line> {
    let changed: Vec<&MinPods> = sources
        .iter()
        .filter_map(|section| section.min_pods())
        .collect();
    if changed.is_empty() {
        return None;
    }
    let mut total = MinPods {
        before: Footprint::default(),
        after: Footprint::default(),
        during_rollout: None,
        uncounted: Vec::new(),
    };
    for pods in changed {
        total.before += pods.before;
        total.after += pods.after;
    }
    Some(consequences::min_pods(&total))
}

/// A child that comes or goes, or one of its fields.
#[derive(Clone, Copy)]
struct Effect<'a> {
    change: &'a Change,
    field: Option<&'a FieldChange>,
}

fn effects(sections: &[&Section]) -> Vec<Line> {
    let mut groups = grouped(all_effects(sections));
    if groups.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![Line::default()];
    if groups.len() > MOST_EFFECTS {
        lines.extend(take_variables(&mut groups));
    }
    for group in groups.iter().take(MOST_EFFECTS) {
        let mut shown = effect_lines(group);
        // A long value is worth its lines only while there are few effects.
        let most_lines = match groups.len() {
            ..=3 => 7,
            4..=6 if shown.len() <= 3 => 3,
            _ => 1,
        };
        shown.truncate(most_lines);
        lines.extend(shown);
    }
    lines.extend(more(groups.len(), MOST_EFFECTS, "fields"));
    lines
}

/// Takes out the variables that the queue-proxy gains or loses, of which an upgrade has dozens, and names them.
fn take_variables(groups: &mut Vec<Group<Effect>>) -> Vec<Line> {
    let mut by_change: BTreeMap<(Reverse<usize>, &str), Vec<String>> = BTreeMap::new();
    groups.retain(|group| {
        let (_, effect) = group.members[0];
        let Some(field) = effect.field else {
            return true;
        };
        let Some(name) = field.whole_queue_proxy_variable() else {
            return true;
        };
        let verb = if field.after.exists() {
            "gains"
        } else {
            "loses"
        };
        let names = by_change.entry((Reverse(group.sources), verb)).or_default();
        names.push(name.to_string());
        false
    });
    let mut lines = Vec::new();
    for ((Reverse(sources), verb), names) in by_change {
        let mut named = names[..names.len().min(MOST_VARIABLES)].join(", ");
        if names.len() > MOST_VARIABLES {
            named += &format!(" and {} more", names.len() - MOST_VARIABLES);
        }
        let label = Line::indented(2).add(DIM, format!("{sources:>3}× "));
        lines.push(label.plain(format!(
            "Deployment containers[queue-proxy].env  {verb} {named}"
        )));
    }
    lines
}

/// Values differ from source to source more often than fields do, so effects are told apart by kind and field.
fn all_effects<'a>(sections: &[&'a Section]) -> Vec<((Kind, String), &'a Key, Effect<'a>)> {
    let mut effects = Vec::new();
    for section in sections {
        let source = &section.source;
        for change in &section.changes {
            let kind = change.key.kind;
            if kind.is_source() {
                continue;
            }
            if change.is_whole() {
                let effect = Effect {
                    change,
                    field: None,
                };
                effects.push(((kind, change.action.name().to_owned()), source, effect));
            }
            for field in change.fields.iter().filter(|field| field.is_notable()) {
                let path = placeholders::in_path(&field.path, source);
                let field = Some(field);
                effects.push(((kind, path), source, Effect { change, field }));
            }
        }
    }
    effects
}

fn effect_lines(group: &Group<Effect>) -> Vec<Line> {
    let (source, first) = group.members[0];
    let mut label = Line::indented(2)
        .add(DIM, format!("{:>3}× ", group.sources))
        .plain(first.change.key.kind.title());
    let Some(field) = first.field else {
        return vec![label.plain(format!("  to {}", first.change.action.name()))];
    };
    label = label.plain(format!(" {}", placeholders::in_path(&field.path, source)));

    let in_general = |field: &FieldChange, source: &Key| {
        [&field.before, &field.after].map(|value| placeholders::in_value(value, source))
    };
    let general = in_general(field, source);
    let mut are_equal = true;
    let mut are_alike = true;
    for (other_source, effect) in &group.members {
        if let Some(other) = effect.field {
            are_equal &= other.before == field.before && other.after == field.after;
            are_alike &= in_general(other, other_source) == general;
        }
    }
    if !are_alike {
        label = label.add(DIM, ", for example");
    }
    let [before, after] = if are_alike && !are_equal {
        general.each_ref()
    } else {
        [&field.before, &field.after]
    };
    let mut lines = table(vec![Row::new(label, before, after)], 0, Detail::Fields);
    for line in &mut lines[1..] {
        *line = Line::indented(7).join(line.clone());
    }
    lines
}

/// Like things, each with the source that it belongs to.
struct Group<'a, T> {
    /// How many different sources the members belong to.
    sources: usize,
    members: Vec<(&'a Key, T)>,
}

/// Groups things by the first part of each tuple. The groups that reach the most sources come first.
fn grouped<K: Ord, T>(things: Vec<(K, &Key, T)>) -> Vec<Group<'_, T>> {
    let mut by_likeness: BTreeMap<K, Vec<(&Key, T)>> = BTreeMap::new();
    for (likeness, source, thing) in things {
        by_likeness
            .entry(likeness)
            .or_default()
            .push((source, thing));
    }
    let mut groups = Vec::new();
    for members in by_likeness.into_values() {
        let sources: BTreeSet<&Key> = members.iter().map(|(source, _)| *source).collect();
        let sources = sources.len();
        groups.push(Group { sources, members });
    }
    groups.sort_by_key(|group| Reverse(group.sources));
    groups
}

fn more(total: usize, most: usize, what: &str) -> Option<Line> {
    if total <= most {
        return None;
    }
    let notice = format!("… {} more {what}; see --detail full", total - most);
    Some(Line::indented(4).add(DIM, notice))
}

fn sections_with<'a>(
    sections: &[&'a Section],
    is_wanted: fn(&Section) -> bool,
) -> Vec<&'a Section> {
    sections
        .iter()
        .copied()
        .filter(|section| is_wanted(section))
        .collect()
}

fn counted(sections: &[&Section]) -> String {
    words::counted(sections.iter().map(|section| &section.source))
}
