//! Changed settings, each with the Knative objects that it affects.

use std::collections::BTreeMap;

use super::detail::Detail;
use super::effect::labelled;
use super::impact;
use super::style::{CHANGED, DIM, Line, words};
use super::table::{Row, cut_to, table};
use super::words::{MAX_NAMES, counted, distinct_titles};
use crate::diff::{Block, Impact, Member, SettingChange};
use crate::kube::Key;

/// The most lines for settings whose effective value is unchanged.
const MAX_UNCHANGED: usize = 3;

pub(super) fn lines(block: &Block, detail: Detail) -> Vec<Line> {
    let mut lines = Vec::new();
    for (settings, impact) in groups(block) {
        let mut rows = table(settings.iter().map(|it| row(it)).collect(), 2, detail);
        if settings[0].is_equivalent() && detail < Detail::Full {
            cut_to(&mut rows, MAX_UNCHANGED, 2);
        }
        lines.extend(rows);
        lines.push(Line::indented(4).join(impact));
    }
    for (label, text) in impact::effects(block, detail) {
        lines.push(labelled(label).join(text));
    }
    if detail > Detail::Summary {
        lines.extend(impact::children(&block.members));
    }
    lines
}

pub(super) fn row(setting: &SettingChange) -> Row<'_> {
    let label = Line::of(format!("{} {}", setting.config_map, setting.key));
    Row {
        place: setting.place.as_ref(),
        ..Row::new(label, &setting.before, &setting.after)
    }
}

/// Groups the settings that have the same impact, each group with a line that describes it. Those with an effect come
/// first.
pub(super) fn groups<'a>(block: &'a Block) -> Vec<(Vec<&'a SettingChange>, Line)> {
    let mut groups: BTreeMap<_, (Vec<&SettingChange>, Line)> = BTreeMap::new();
    for setting in &block.settings {
        let line = describe_impact(setting, block);
        // A new release acts on the cluster even if it changes no object.
        let has_no_effect = setting.has_no_effect() && !setting.is_release();
        let key = (
            setting.is_equivalent(),
            has_no_effect,
            !setting.is_modelled,
            line.text(),
        );
        let (settings, _) = groups.entry(key).or_insert((Vec::new(), line));
        settings.push(setting);
    }
    let with_verb = |(settings, line): (Vec<&'a SettingChange>, Line)| {
        let verb = match (settings[0].is_modelled, settings.len()) {
            (true, 1) => "affects ".into(),
            (true, number) if settings[0].has_no_effect() => {
                format!("these {number} settings affect ")
            }
            (true, number) => format!("each of these {number} settings affects "),
            (false, 1) => "knplan does not predict what this does".into(),
            (false, number) => format!("knplan does not predict what these {number} do"),
        };
        (settings, words(verb).join(line))
    };
    groups.into_values().map(with_verb).collect()
}

fn describe_impact(setting: &SettingChange, block: &Block) -> Line {
    let Some(impact) = &setting.impact else {
        if !setting.is_modelled && setting.is_release() {
            return words(", since both versions are planned as the same release");
        } else if !setting.is_modelled {
            return Line::default();
        }
        let mut all = Impact::default();
        all.parents.extend(block.parents().cloned());
        return extent(&all, &block.edited).unescaped(", together with the other settings");
    };
    if block.settings.len() == 1 {
        return extent(impact, &block.edited);
    }
    let line = extent(impact, &[]);
    match impact.restarted.len() {
        0 if impact.parents.is_empty() && !impact.is_read_at_runtime => {
            line.unescaped(" (checked one setting at a time)")
        }
        0 => line,
        all if all == named(impact).len() => line.add_unescaped(CHANGED, ", whose pods restart"),
        some => line.add_unescaped(CHANGED, format!(", of which {some} restart")),
    }
}

/// The objects that a setting affects. A namespace's shared Certificate is listed only if no Knative object is
/// affected.
pub(super) fn named(impact: &Impact) -> Vec<&Key> {
    let mut parents: Vec<&Key> = impact.parents.iter().collect();
    if parents.iter().any(|key| key.kind.is_serving()) {
        parents.retain(|key| key.kind.is_serving());
    }
    parents.sort_by_key(|key| (&key.namespace, &key.name));
    parents
}

/// "2 Services: shop/cart, shop/till".
fn extent(impact: &Impact, edited: &[Member]) -> Line {
    let may_affect_edited = !impact.is_read_at_runtime && !edited.is_empty();
    if impact.parents.is_empty() {
        return words(if impact.is_equivalent {
            "nothing, since the effective value is unchanged"
        } else if !impact.overriding.is_empty() {
            "no Service, since each sets its own value"
        } else if impact.is_read_at_runtime {
            "no Service"
        } else if may_affect_edited {
            "only objects that are also edited"
        } else {
            "no object"
        });
    }
    let titles = distinct_titles(named(impact));
    let line = words(format!("{}: ", counted(named(impact)))).names(DIM, &titles, MAX_NAMES);
    if may_affect_edited {
        let others = counted(edited.iter().map(|it| &it.section.parent));
        return line.unescaped(format!(", in addition to {others} that the change edits"));
    }
    match impact.overriding.len() {
        0 => line,
        1 => line.unescaped("; 1 other sets its own value"),
        others => line.unescaped(format!("; {others} others set their own value")),
    }
}
