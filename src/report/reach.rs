//! What changed settings do to the sources that nobody edited: each effect once, with how many it reaches.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{labelled, min_pods, table, telling, title, url_line};
use super::style::{ALARM, BOLD, CHANGED, DIM, Line};
use super::{Detail, count};
use crate::api::revision::QUEUE_PROXY;
use crate::diff::{
    Action, Consequence, DiffPath, Footprint, Review, Section, Segment, SettingChange,
};
use crate::kube::Kind;
use crate::value::{Map, Value};

const MOST_EFFECTS: usize = 12;
const MOST_URLS: usize = 6;
const MOST_NAMES: usize = 5;

/// Whether the settings alone explain a section. A default that moves changes the template as the cluster stores it.
pub(super) fn is_reached(review: &Review, section: &Section) -> bool {
    !review.settings.is_empty() && !section.is_edited
}

pub(super) fn lines(
    settings: &[SettingChange],
    reached: &[&Section],
    edited: &[&Section],
    detail: Detail,
) -> Vec<Line> {
    let key = |each: &SettingChange| {
        let place = each
            .place
            .as_ref()
            .map_or(String::new(), |at| format!("{}:{}  ", at.file(), at.line()));
        Line::indented(2)
            .add(DIM, place)
            .plain(format!("{} {}", each.config_map, each.key))
    };
    let mut lines = vec![Line::default().add(BOLD, "Settings")];
    lines.extend(table(
        settings
            .iter()
            .map(|each| (key(each), &each.before, &each.after))
            .collect(),
        4,
        detail,
    ));
    let sources: Vec<&Section> = reached
        .iter()
        .copied()
        .filter(|section| section.source.kind.is_source())
        .collect();
    let named = || {
        labelled("reaches")
            .plain(format!("{}: ", services(&sources)))
            .add(DIM, names(&sources))
    };
    lines.push(match (reached, edited) {
        ([], []) => labelled("reaches").plain("no object"),
        ([], _) => labelled("reaches").plain("nothing but what is edited too, below"),
        (_, []) => named(),
        _ => named().plain(format!(", besides {} edited, below", services(edited))),
    });
    let is_about_scaling = settings
        .iter()
        .any(|each| each.config_map == "config-autoscaler");
    lines
        .extend(is_about_scaling.then(|| {
            labelled("scaling").plain("the autoscaler takes up its new settings at once")
        }));
    if reached.is_empty() {
        return lines;
    }
    let with = |wanted: fn(&Consequence) -> bool| {
        sources
            .iter()
            .copied()
            .filter(|section| section.consequences.iter().any(wanted))
            .collect::<Vec<_>>()
    };
    // An edit never restarts pods in place, so that too is the settings' doing.
    let restarts = |section: &&Section| {
        section
            .consequences
            .iter()
            .any(|it| matches!(it, Consequence::Restart { .. }))
    };
    let restarted: Vec<&Section> = sources
        .iter()
        .chain(edited)
        .copied()
        .filter(restarts)
        .collect();
    lines.push(if restarted.is_empty() {
        labelled("restart").plain("none")
    } else {
        labelled("restart").add(CHANGED, format!("the pods of {}", services(&restarted)))
    });
    let renewed = with(|each| matches!(each, Consequence::NewRevision { .. }));
    lines.extend((!renewed.is_empty()).then(|| {
        labelled("revisions").add(
            CHANGED,
            format!(
                "a new revision for {} at the next apply",
                services(&renewed)
            ),
        )
    }));
    let exposed = with(|each| {
        matches!(
            each,
            Consequence::Url {
                is_gained: true,
                is_public: true,
                was_private: true,
                ..
            }
        )
    });
    lines.extend((!exposed.is_empty()).then(|| {
        labelled("public").add(
            ALARM,
            format!(
                "{} that had no public URL: {}",
                services(&exposed),
                names(&exposed)
            ),
        )
    }));
    lines.extend(urls(&sources));
    lines.extend(pods(&sources));
    if detail > Detail::Summary {
        lines.extend(effects(reached));
    }
    lines
}

/// "3 Services", or "3 sources" if some are of other kinds.
fn services(sections: &[&Section]) -> String {
    count(
        sections.len(),
        if sections
            .iter()
            .all(|section| section.source.kind == Kind::KnativeService)
        {
            "Service"
        } else {
            "source"
        },
    )
}

pub(super) fn names(sections: &[&Section]) -> String {
    let named: Vec<String> = sections
        .iter()
        .take(MOST_NAMES)
        .map(|section| title(&section.source))
        .collect();
    let others = Some(sections.len() - named.len()).filter(|others| *others > 0);
    named.join(", ") + &others.map_or(String::new(), |others| format!(" and {others} more"))
}

/// The text with the source's own name and namespace taken out, so that like effects read the same.
pub(super) fn generic(text: &str, section: &Section) -> String {
    let replace = |text: &str, word: &str, with: &str| {
        let is_whole = |at: usize| {
            !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + word.len()..].starts_with(char::is_alphanumeric)
        };
        let places: Vec<usize> = text
            .match_indices(word)
            .map(|(at, _)| at)
            .filter(|at| !word.is_empty() && is_whole(*at))
            .collect();
        places
            .into_iter()
            .rev()
            .fold(text.to_owned(), |mut text, at| {
                text.replace_range(at..at + word.len(), with);
                text
            })
    };
    let (name, namespace) = (&section.source.name, &section.source.namespace);
    let pair = replace(text, &format!("{name}.{namespace}"), "NAME.NAMESPACE");
    replace(&replace(&pair, name, "NAME"), namespace, "NAMESPACE")
}

fn generic_value(value: &Value, section: &Section) -> Value {
    match value {
        Value::Str(text) => generic(text, section).into(),
        Value::List(items) => items
            .iter()
            .map(|item| generic_value(item, section))
            .collect(),
        Value::Map(map) => map
            .iter()
            .map(|(key, value)| (key.clone(), generic_value(value, section)))
            .collect::<Map>()
            .into(),
        other => other.clone(),
    }
}

/// Without the names of users' containers and hosts, and without positions in lists.
fn generic_path(path: &DiffPath, section: &Section) -> String {
    let mut path = path.short();
    for position in 1..path.0.len() {
        if let [Segment::Key(list), Segment::Item { name, .. }] =
            &mut path.0[position - 1..=position]
            && matches!(
                list.as_str(),
                "containers" | "initContainers" | "rules" | "paths" | "splits" | "tls"
            )
            && name.as_deref() != Some(QUEUE_PROXY)
        {
            *name = Some("*".into());
        }
    }
    generic(&path.to_string(), section)
}

/// Like things together, the most common first. Each group has the first of its kind, and how many sources have it.
fn grouped<'a, K: Ord, T>(
    items: impl Iterator<Item = (K, &'a Section, T)>,
) -> Vec<(usize, Vec<T>)> {
    let mut groups: BTreeMap<K, (BTreeSet<_>, Vec<T>)> = BTreeMap::new();
    for (key, section, item) in items {
        let (sources, members) = groups.entry(key).or_default();
        sources.insert(&section.source);
        members.push(item);
    }
    let mut groups: Vec<_> = groups
        .into_values()
        .map(|(sources, members)| (sources.len(), members))
        .collect();
    groups.sort_by_key(|(sources, _)| std::cmp::Reverse(*sources));
    groups
}

fn more(total: usize, most: usize, what: &str) -> Option<Line> {
    (total > most).then(|| {
        Line::indented(4).add(
            DIM,
            format!("… {} more {what}; see --detail full", total - most),
        )
    })
}

fn urls(sections: &[&Section]) -> Vec<Line> {
    let all = sections.iter().flat_map(|&section| {
        section
            .consequences
            .iter()
            .filter_map(move |each| match each {
                Consequence::Url {
                    url,
                    is_gained,
                    is_public,
                    ..
                } => Some((
                    (*is_gained, generic(url, section)),
                    section,
                    (section, url, *is_gained, *is_public),
                )),
                _ => None,
            })
    });
    let groups = grouped(all);
    let line = |(sources, members): &(usize, Vec<(&Section, &String, bool, bool)>)| {
        let (section, url, is_gained, is_public) = members[0];
        let url = if *sources == 1 {
            url.clone()
        } else {
            generic(url, section)
        };
        url_line(&url, is_gained, is_public, false).add(
            DIM,
            if *sources == 1 {
                String::new()
            } else {
                format!("  ×{sources}")
            },
        )
    };
    groups
        .iter()
        .take(MOST_URLS)
        .map(line)
        .chain(more(groups.len(), MOST_URLS, "forms of URL"))
        .collect()
}

fn pods(sections: &[&Section]) -> Option<Line> {
    let changes = sections
        .iter()
        .flat_map(|section| &section.consequences)
        .filter_map(|each| match each {
            Consequence::MinPods { before, after, .. } => Some((*before, *after)),
            _ => None,
        });
    let (before, after) =
        changes.reduce(|sum, each| (Footprint::plus(sum.0, each.0), sum.1.plus(each.1)))?;
    Some(min_pods(&before, &after, ""))
}

fn effects(sections: &[&Section]) -> Vec<Line> {
    let mut rows = Vec::new();
    for &section in sections {
        for change in section
            .changes
            .iter()
            .filter(|change| !change.key.kind.is_source())
        {
            let kind = change.key.kind;
            let is_whole = change.action != Action::Change && change.predecessor().is_none();
            rows.extend(is_whole.then(|| {
                (
                    (kind, change.action.name().to_owned()),
                    section,
                    (section, kind, change.action, None),
                )
            }));
            // Values differ from source to source more often than fields do, so a field is one effect.
            rows.extend(telling(change, section).into_iter().map(|field| {
                (
                    (kind, generic_path(&field.path, section)),
                    section,
                    (section, kind, change.action, Some(field)),
                )
            }));
        }
    }
    let groups = grouped(rows.into_iter());
    let mut lines = Vec::new();
    for (sources, members) in groups.iter().take(MOST_EFFECTS) {
        let (section, kind, action, field) = members[0];
        let label = Line::indented(2)
            .add(DIM, format!("{sources:>3}× "))
            .plain(kind.title());
        let Some(field) = field else {
            lines.push(label.plain(format!("  to {}", action.name())));
            continue;
        };
        let values = |(section, _, _, field): &(
            &Section,
            Kind,
            Action,
            Option<&crate::diff::FieldChange>,
        )| {
            field.map(|field| {
                [&field.before, &field.after].map(|value| generic_value(value, section))
            })
        };
        let are_alike = members
            .iter()
            .all(|member| values(member) == values(&members[0]));
        let are_equal = members
            .iter()
            .filter_map(|member| member.3)
            .all(|other| other.before == field.before && other.after == field.after);
        let [before, after] = values(&members[0])
            .filter(|_| are_alike && !are_equal)
            .unwrap_or([field.before.clone(), field.after.clone()]);
        let label = label
            .plain(format!(" {}", generic_path(&field.path, section)))
            .add(DIM, if are_alike { "" } else { ", for example" });
        let mut shown = table(vec![(label, &before, &after)], 9, Detail::Fields);
        // A long value is worth its lines only while there are few.
        shown.truncate(if groups.len() <= 3 {
            7
        } else if groups.len() <= 6 && shown.len() <= 3 {
            3
        } else {
            1
        });
        lines.extend(shown);
    }
    lines.extend(more(groups.len(), MOST_EFFECTS, "fields"));
    lines.splice(..0, (!lines.is_empty()).then(Line::default));
    lines
}
