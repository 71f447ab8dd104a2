//! What changed settings do to unedited objects: each effect once, with the number of objects affected.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::consequences;
use super::detail::Detail;
use super::effect::{Effect, merged};
use super::style::{CHANGED, DIM, Line, words};
use super::table::{Row, cut_to, table};
use super::words::counted;
use super::{cost, placeholders, urls};
use crate::diagnostic::some_of;
use crate::diff::{Block, FieldChange, Member, RiskKind, Section, SettingChange};
use crate::kube::{Key, Kind};

const MAX_FIELDS: usize = 12;
const MAX_VARIABLES: usize = 2;

pub(super) fn effects(block: &Block, detail: Detail) -> Vec<Effect> {
    let mut effects = Vec::new();
    let is_scaling =
        |it: &SettingChange| it.config_map == "config-autoscaler" && !it.has_no_effect();
    if block.settings.iter().any(is_scaling) {
        let text = "the autoscaler applies its new settings at once";
        effects.push(("scaling", words(text)));
    }
    let members = &block.members[..];
    if members.is_empty() {
        return effects;
    }
    let changed = |text: String| Line::styled_unescaped(CHANGED, text);
    // An edit never restarts an existing Revision's pods, so restarts in edited objects are due to the settings too.
    let all = [members, &block.edited].concat();
    let restarted = counted_if(&all, |it| !it.restarted.is_empty());
    let restart = restarted.map(|parents| changed(format!("the pods of {parents}")));
    effects.push(("restart", restart.unwrap_or_else(|| words("none"))));
    // Why a change of release restarts pods.
    let reasons = block.settings.iter().flat_map(|setting| &setting.reasons);
    for (position, reason) in reasons.enumerate() {
        let undoes = if reason.is_undone { "undoes " } else { "" };
        let release = Line::styled_unescaped(DIM, format!("{undoes}{}: ", reason.release));
        let label = if position == 0 { "why" } else { "" };
        effects.push((label, release.unescaped(reason.text)));
    }
    if let Some(parents) = counted_if(members, |it| !it.new_revisions.is_empty()) {
        let text = format!("a new revision for {parents} at the next apply");
        effects.push(("revisions", changed(text)));
    }
    let shifts = |member: &Member| match member.risk(RiskKind::Traffic) {
        Some(_) => consequences::traffic(member),
        None => Vec::new(),
    };
    effects.extend(merged(members, "traffic", detail, shifts));
    effects.extend(urls::effects(members, detail));
    effects.extend(cost::effect(block));
    effects
}

fn counted_if(members: &[Member], is_wanted: fn(&Section) -> bool) -> Option<String> {
    let sections = members.iter().filter(|it| is_wanted(it.section));
    Some(counted(sections.map(|it| &it.section.parent))).filter(|it| !it.is_empty())
}

/// One changed field of one kind of child, across many owners; or the added or deleted children of one kind.
#[derive(Default)]
struct Group<'a> {
    parents: BTreeSet<&'a Key>,
    fields: Vec<(&'a Key, &'a FieldChange)>,
}

/// The changes to children, grouped by field, since values differ between owners more often than fields do.
pub(super) fn children(members: &[Member]) -> Vec<Line> {
    let mut by_field: BTreeMap<(Kind, String), Group> = BTreeMap::new();
    for Member { section, .. } in members {
        let parent = &section.parent;
        for change in section
            .changes
            .iter()
            .filter(|it| !it.key.kind.is_serving())
        {
            if change.is_whole_object() {
                let key = (change.key.kind, format!("to {}", change.action.name()));
                by_field.entry(key).or_default().parents.insert(parent);
            }
            for field in change.fields.iter().filter(|field| field.is_notable()) {
                let key = (change.key.kind, placeholders::in_path(&field.path, parent));
                let group = by_field.entry(key).or_default();
                group.parents.insert(parent);
                group.fields.push((parent, field));
            }
        }
    }
    let mut lines = Vec::new();
    if by_field.len() > MAX_FIELDS {
        lines.extend(take_variables(&mut by_field));
    }
    let mut groups = Vec::from_iter(by_field);
    groups.sort_by_key(|(_, group)| Reverse(group.parents.len()));
    let most = lines.len() + MAX_FIELDS;
    for ((kind, what), group) in &groups {
        let label = times(group.parents.len()).plain(format!("{} {what}", kind.title()));
        let shown = field_lines(label, &group.fields);
        // Long values get several lines only if there are few fields.
        let most_lines = match groups.len() {
            ..=3 => 7,
            4..=6 if shown.len() <= 3 => 3,
            _ => 1,
        };
        lines.extend(shown.into_iter().take(most_lines));
    }
    if groups.len() > MAX_FIELDS {
        cut_to(&mut lines, most, 4);
    }
    lines
}

fn times(parents: usize) -> Line {
    Line::indented(2).add(DIM, format!("{parents:>3}× "))
}

/// Removes the queue-proxy's added and removed environment variables from `groups`, and returns lines that list them by
/// name. An upgrade has dozens.
fn take_variables(groups: &mut BTreeMap<(Kind, String), Group>) -> Vec<Line> {
    let mut by_change: BTreeMap<_, Vec<String>> = BTreeMap::new();
    groups.retain(|_, Group { parents, fields }| {
        let Some((_, field)) = fields.first() else {
            return true;
        };
        let Some(name) = field.whole_queue_proxy_variable() else {
            return true;
        };
        let key = (Reverse(parents.len()), !field.after.exists());
        by_change.entry(key).or_default().push(name.to_string());
        false
    });
    let mut lines = Vec::new();
    for ((Reverse(parents), is_lost), names) in by_change {
        let verb = if is_lost { "loses" } else { "gains" };
        let names = some_of(&names, MAX_VARIABLES);
        let text = format!("Deployment containers[queue-proxy].env  {verb} {names}");
        lines.push(times(parents).plain(text));
    }
    lines
}

fn field_lines(label: Line, fields: &[(&Key, &FieldChange)]) -> Vec<Line> {
    let Some(first @ (_, field)) = fields.first() else {
        return vec![label];
    };
    let in_general = |(parent, field): &(&Key, &FieldChange)| {
        [&field.before, &field.after].map(|value| placeholders::in_value(value, parent))
    };
    let general = in_general(first);
    let mut values = [&field.before, &field.after];
    let is_example = fields.iter().any(|other| in_general(other) != general);
    if !is_example
        && fields
            .iter()
            .any(|(_, it)| [&it.before, &it.after] != values)
    {
        values = general.each_ref();
    }
    let row = Row::new(label, values[0], values[1]);
    let mut lines = table(vec![row], 0, Detail::Fields);
    if is_example {
        lines[0] = lines[0]
            .clone()
            .add(DIM, "  (one example; the values differ)");
    }
    for line in &mut lines[1..] {
        *line = Line::indented(7).join(line.clone());
    }
    lines
}
