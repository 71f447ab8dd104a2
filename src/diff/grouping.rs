//! The same change in several environments, which a reviewer needs to read once.
//!
//! Two sections are grouped if the edit is the same and has the same kind of effect. The environments may differ in
//! anything that the edit does not touch: the namespace, the domain, the registry, the number of pods.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::change::Action;
use super::consequence::Trigger;
use super::fields::FieldChange;
use super::review::Review;
use super::risk::{Risk, RiskKind};
use super::section::Section;
use super::settings::SettingChange;
use crate::diagnostic::without_names;
use crate::kube::{Key, Kind};

/// What ends a word of a value. Dots and dashes do not, so that a version or a host stays whole.
const WORD_ENDS: [char; 8] = ['/', ':', ',', '"', ' ', '=', '\\', '@'];

/// A section as one of a group, with its environment's review and its own risks.
#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub review: &'a Review,
    pub section: &'a Section,
    pub risks: Vec<&'a Risk>,
}

impl<'a> Member<'a> {
    /// One for each section.
    pub(crate) fn all(reviews: &'a [Review], risks: &'a [Risk]) -> Vec<Self> {
        let mut by_object: FxHashMap<_, Vec<&Risk>> = FxHashMap::default();
        for risk in risks {
            let key = (&risk.environment, risk.object.as_ref());
            by_object.entry(key).or_default().push(risk);
        }
        let mut members = Vec::new();
        for review in reviews {
            for section in &review.sections {
                let risks = by_object.get(&(&review.environment, Some(&section.parent)));
                members.push(Self {
                    review,
                    section,
                    risks: risks.cloned().unwrap_or_default(),
                });
            }
        }
        members
    }

    pub(crate) fn risk(&self, kind: RiskKind) -> Option<&'a Risk> {
        self.risks.iter().copied().find(|risk| risk.kind == kind)
    }

    pub(crate) fn environment(&self) -> Option<&'a str> {
        self.review.environment.as_deref()
    }

    /// Whether the object's manifest is unchanged, so that changed settings must be the cause.
    pub(crate) fn is_due_to_settings(&self) -> bool {
        !self.section.is_edited && self.review.settings.iter().any(|it| it.is_modelled)
    }
}

/// Groups the members that are the same object with the same change. No group has an environment twice.
pub(super) fn group_sections<'a>(members: &[Member<'a>]) -> Vec<Vec<Member<'a>>> {
    if members
        .windows(2)
        .all(|pair| pair[0].environment() == pair[1].environment())
    {
        return members.iter().map(|alone| vec![alone.clone()]).collect();
    }
    let everyone = (0..members.len()).collect();
    let by_name = grouped(members, everyone, |section| Some(&section.parent.name));
    // An overlay may rename the object, and then only its file shows that it is the same.
    let (mut groups, alone): (Vec<_>, Vec<_>) = by_name.into_iter().partition(|it| it.len() > 1);
    groups.extend(grouped(members, alone.concat(), |section| {
        section.file.as_deref()
    }));
    groups.sort();
    let group = |indexes: Vec<usize>| indexes.iter().map(|&it| members[it].clone()).collect();
    groups.into_iter().map(group).collect()
}

/// The reviews in which settings change, in groups that have the same changes.
pub(super) fn group_settings(reviews: &[Review]) -> Vec<Vec<&Review>> {
    let mut groups: Vec<Vec<&Review>> = Vec::new();
    for review in reviews.iter().filter(|review| !review.settings.is_empty()) {
        match groups
            .iter_mut()
            .find(|group| change_settings_alike(group[0], review))
        {
            Some(group) => group.push(review),
            None => groups.push(vec![review]),
        }
    }
    groups
}

/// The settings of one such group, each with the objects that it affects in any of the environments.
pub(super) fn joint_settings(group: &[&Review]) -> Vec<SettingChange> {
    let mut settings = group[0].settings.clone();
    for review in &group[1..] {
        for (joint, own) in settings.iter_mut().zip(&review.settings) {
            match (&mut joint.impact, &own.impact) {
                (Some(joint), Some(own)) => joint.add(own),
                _ => joint.impact = None,
            }
        }
    }
    settings
}

fn change_settings_alike(one: &Review, other: &Review) -> bool {
    let mut pairs = one.settings.iter().zip(&other.settings);
    one.settings.len() == other.settings.len()
        && pairs.all(|(a, b)| {
            (&a.config_map, &a.key, &a.before, &a.after)
                == (&b.config_map, &b.key, &b.before, &b.after)
        })
}

/// Groups the members at `indexes` that have the same signature and the same `name`.
fn grouped(
    members: &[Member],
    mut indexes: Vec<usize>,
    name: fn(&Section) -> Option<&str>,
) -> Vec<Vec<usize>> {
    indexes.sort_unstable();
    let mut occurrences = FxHashMap::default();
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for index in indexes {
        let member = &members[index];
        let key = (name(member.section), signature(member));
        // If an environment has several objects with this key, its nth is grouped with the nth of the other
        // environments.
        let occurrence = occurrences
            .entry((member.environment(), key.clone()))
            .or_insert(0);
        *occurrence += 1;
        groups.entry((key, *occurrence)).or_default().push(index);
    }
    groups.into_values().collect()
}

/// One thing that the members of a group must have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum SignaturePart {
    Root(Kind, Option<Action>),
    Child(Kind, Action),
    Risk(RiskKind),
    /// The path of a field, the words removed from its value, and the words added.
    Edit([String; 3]),
    NewRevision(Trigger),
    Restart,
    /// The percentages of the new split.
    Traffic(Vec<i64>),
}

/// What the members of a group have in common.
pub(super) fn signature(member: &Member) -> Vec<SignaturePart> {
    let section = member.section;
    let parent = &section.parent;
    let mut parts = vec![SignaturePart::Root(parent.kind, section.action)];
    parts.extend(member.risks.iter().map(|it| SignaturePart::Risk(it.kind)));
    let is_unexplained = section.is_unexplained();
    for change in &section.changes {
        if section.action.is_none() && change.is_whole_object() {
            parts.push(SignaturePart::Child(change.key.kind, change.action));
        }
        for field in &change.fields {
            let is_the_edit = match section.action {
                Some(_) => change.key == *parent,
                None => field.is_notable() || is_unexplained,
            };
            if is_the_edit {
                parts.push(edit(field, parent));
            }
        }
    }
    // URLs and pod counts may differ within a group, which lists or sums them.
    for new in &section.new_revisions {
        parts.push(SignaturePart::NewRevision(new.trigger));
    }
    if !section.restarted.is_empty() {
        parts.push(SignaturePart::Restart);
    }
    if let Some(shift) = section.main_shift() {
        let percents = shift.after.iter().map(|share| share.percent);
        parts.push(SignaturePart::Traffic(percents.collect()));
    }
    parts.sort();
    parts.dedup();
    parts
}

/// The path of a field, and the words that are removed from its value and added to it.
fn edit(field: &FieldChange, parent: &Key) -> SignaturePart {
    let (before, after) = (field.before.to_string(), field.after.to_string());
    let mut old = &before.split_inclusive(WORD_ENDS).collect::<Vec<_>>()[..];
    let mut new = &after.split_inclusive(WORD_ENDS).collect::<Vec<_>>()[..];
    while !old.is_empty() && old.first() == new.first() {
        (old, new) = (&old[1..], &new[1..]);
    }
    while !old.is_empty() && old.last() == new.last() {
        (old, new) = (&old[..old.len() - 1], &new[..new.len() - 1]);
    }
    let texts = [field.path.to_string(), old.concat(), new.concat()];
    SignaturePart::Edit(texts.map(|it| without_names(&it, &parent.namespace, &parent.name)))
}
