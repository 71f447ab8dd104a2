//! A review as blocks. Each distinct change is one block, however many objects and environments have it.

use std::collections::{BTreeMap, BTreeSet};

use super::change::Action;
use super::consequence::MinPods;
use super::grouping::{
    Member, SignaturePart, group_sections, group_settings, joint_settings, signature,
};
use super::outcome::Outcome;
use super::review::Review;
use super::risk::Risk;
use super::section::Section;
use super::settings::SettingChange;
use crate::kube::Key;

/// New or deleted objects are grouped only if there are at least this many.
const SMALLEST_GROUP: usize = 3;

/// One Knative object, several with the same change, or changed settings.
#[derive(Default)]
pub(crate) struct Block<'a> {
    /// The sections in this block. In a block of settings, those that differ only because of the settings.
    pub members: Vec<Member<'a>>,
    pub settings: Vec<SettingChange>,
    /// For a block of settings, the other sections of the same environments.
    pub edited: Vec<Member<'a>>,
    /// Empty if there is no need to name them.
    pub environments: Vec<&'a str>,
    /// Whether `environments` has every environment in which something changes.
    pub is_everywhere: bool,
    /// Whether no other block changes the minimum pods, so that this block accounts for all the change in the totals.
    pub has_all_min_pod_changes: bool,
}

impl Outcome {
    /// The environments in which something differs. Empty if there is no need to name them.
    pub(crate) fn changed_environments(&self) -> Vec<&str> {
        let changed = self.reviews.iter().filter(|it| it.differs());
        let names = changed.filter_map(|review| review.environment.as_deref());
        names.filter(|_| self.has_several_environments).collect()
    }

    /// If all blocks have the same environments, only the headline names them.
    pub(crate) fn blocks(&self, is_grouped: bool) -> Vec<Block<'_>> {
        let mut blocks = blocks(&self.reviews, &self.risks, is_grouped);
        let changed = self.changed_environments().len();
        for block in &mut blocks {
            block.is_everywhere = block.environments.len() >= changed;
        }
        if blocks.iter().all(|block| block.is_everywhere) {
            blocks.iter_mut().for_each(|it| it.environments.clear());
        }
        blocks
    }
}

/// Blocks with a risk come first, then settings, then blocks that change the minimum number of pods, since a long
/// review is truncated at the end.
pub(crate) fn blocks<'a>(
    reviews: &'a [Review],
    risks: &'a [Risk],
    is_grouped: bool,
) -> Vec<Block<'a>> {
    let mut members = Member::all(reviews, risks);
    let groups = group_settings(reviews);
    let mut blocks = Vec::from_iter(groups.iter().map(|it| of_settings(it, &members)));
    if !is_grouped {
        blocks.extend(members.into_iter().map(|alone| of_members(vec![alone])));
    } else {
        members.retain(|member| !member.is_due_to_settings());
        blocks.extend(merged(group_sections(&members).into_iter().map(of_members)));
    }
    let with_min_pods = blocks.iter().filter(|it| it.min_pods().is_some()).count();
    for block in &mut blocks {
        block.has_all_min_pod_changes = with_min_pods == 1;
    }
    blocks.sort_by_cached_key(|it| (!it.has_risk(), !it.is_settings(), it.min_pods().is_none()));
    blocks
}

fn of_settings<'a>(reviews: &[&'a Review], all: &[Member<'a>]) -> Block<'a> {
    let names = BTreeSet::from_iter(reviews.iter().map(|it| it.environment.as_deref()));
    let own = all.iter().filter(|it| names.contains(&it.environment()));
    let (members, edited) = own.cloned().partition(Member::is_due_to_settings);
    Block {
        members,
        edited,
        settings: joint_settings(reviews),
        environments: names.into_iter().flatten().collect(),
        ..Block::default()
    }
}

fn of_members(members: Vec<Member>) -> Block {
    Block {
        environments: members.iter().filter_map(Member::environment).collect(),
        members,
        ..Block::default()
    }
}

/// Joins the blocks of different Knative objects that have the same change. A group takes the place of its first block.
fn merged<'a>(blocks: impl Iterator<Item = Block<'a>>) -> Vec<Block<'a>> {
    let mut groups: BTreeMap<_, Vec<(usize, Block)>> = BTreeMap::new();
    for (position, block) in blocks.enumerate() {
        let key = match block.first().action {
            Some(action @ (Action::Add | Action::Delete)) => {
                vec![SignaturePart::Root(block.first().parent.kind, Some(action))]
            }
            _ => signature(&block.members[0]),
        };
        let group = groups.entry((block.environments.clone(), key));
        group.or_default().push((position, block));
    }
    let mut merged = Vec::new();
    for mut group in groups.into_values() {
        if group.len() >= SMALLEST_GROUP || group[0].1.first().action == Some(Action::Change) {
            for (_, other) in group.split_off(1) {
                group[0].1.members.extend(other.members);
            }
        }
        merged.extend(group);
    }
    merged.sort_by_key(|(position, _)| *position);
    merged.into_iter().map(|(_, block)| block).collect()
}

impl<'a> Block<'a> {
    pub(crate) fn is_settings(&self) -> bool {
        !self.settings.is_empty()
    }

    /// The section whose edits are shown for all. A block of settings may have none.
    pub(crate) fn first(&self) -> &'a Section {
        self.members[0].section
    }

    pub(crate) fn sections(&self) -> impl Iterator<Item = &'a Section> {
        self.members.iter().map(|member| member.section)
    }

    pub(crate) fn parents(&self) -> impl Iterator<Item = &'a Key> {
        self.sections().map(|section| &section.parent)
    }

    pub(crate) fn has_risk(&self) -> bool {
        self.members.iter().any(|member| !member.risks.is_empty())
    }

    /// The sum over its members. None if no minimum changes.
    pub(crate) fn min_pods(&self) -> Option<MinPods> {
        let each = Vec::from_iter(self.sections().flat_map(|it| &it.min_pods));
        (!each.is_empty()).then(|| MinPods::sum(each))
    }

    /// Whether it has no risk, and each member only gets a new Revision that takes all the traffic.
    pub(crate) fn is_routine(&self) -> bool {
        !self.is_settings() && !self.has_risk() && self.sections().all(Section::is_routine)
    }
}
