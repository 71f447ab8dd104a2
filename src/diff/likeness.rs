//! The same change in several environments, which a reviewer needs to read once.
//!
//! Two sections are alike if the edit is the same and does the same kind of thing. The environments may differ in all
//! that the edit does not touch: the namespace, the domain, the registry, the number of pods.

use std::collections::BTreeMap;

use super::consequence::Consequence;
use super::fields::FieldChange;
use super::review::Review;
use super::section::Section;
use super::settings::SettingChange;
use crate::diagnostic::without_names;
use crate::kube::Key;

/// What ends a word of a value. Dots and dashes do not, so that a version or a host stays whole.
const WORD_ENDS: [char; 8] = ['/', ':', ',', '"', ' ', '=', '\\', '@'];

/// A section, and the review of the environment that has it.
#[derive(Clone, Copy)]
pub(crate) struct Sighting<'a> {
    pub review: &'a Review,
    pub section: &'a Section,
}

/// The sections that changed settings do not explain, in groups. No group has an environment twice.
pub(crate) fn alike_sections(reviews: &[Review]) -> Vec<Vec<Sighting<'_>>> {
    let mut sightings = Vec::new();
    for review in reviews {
        for section in &review.sections {
            if !review.is_due_to_settings(section) {
                sightings.push(Sighting { review, section });
            }
        }
    }
    if reviews.len() == 1 {
        return sightings.into_iter().map(|alone| vec![alone]).collect();
    }

    let everyone = (0..sightings.len()).collect();
    let by_name = grouped(&sightings, everyone, |section| Some(&section.source.name));
    // An overlay may give the source another name, and then only its file tells that it is the same.
    let (mut groups, alone): (Vec<_>, Vec<_>) = by_name.into_iter().partition(|it| it.len() > 1);
    groups.extend(grouped(&sightings, alone.concat(), |section| {
        section.file.as_deref()
    }));
    groups.sort();
    let members = |group: Vec<usize>| group.iter().map(|&index| sightings[index]).collect();
    groups.into_iter().map(members).collect()
}

/// The reviews in which settings change, in groups that have the same changes.
pub(crate) fn alike_settings(reviews: &[Review]) -> Vec<Vec<&Review>> {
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

/// The settings of such a group, each with what it reaches in any of its environments.
pub(crate) fn joint_settings(group: &[&Review]) -> Vec<SettingChange> {
    let mut settings = group[0].settings.clone();
    for review in &group[1..] {
        for (joint, own) in settings.iter_mut().zip(&review.settings) {
            match (&mut joint.reach, &own.reach) {
                (Some(joint), Some(own)) => joint.add(own),
                _ => joint.reach = None,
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

/// Groups the sightings at `indexes` that are alike, and have the same `mark`.
fn grouped(
    sightings: &[Sighting],
    mut indexes: Vec<usize>,
    mark: fn(&Section) -> Option<&str>,
) -> Vec<Vec<usize>> {
    indexes.sort_unstable();
    let mut occurrences = BTreeMap::new();
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for index in indexes {
        let Sighting { review, section } = sightings[index];
        let likeness = (mark(section), signature(section));
        // An environment's second source of this likeness goes with the second of the others.
        let occurrence = occurrences
            .entry((&review.environment, likeness.clone()))
            .or_insert(0);
        *occurrence += 1;
        groups
            .entry((likeness, *occurrence))
            .or_default()
            .push(index);
    }
    groups.into_values().collect()
}

/// What is the same in two sections that are alike.
pub(crate) fn signature(section: &Section) -> Vec<String> {
    let source = &section.source;
    let mut parts = vec![format!("{:?} {:?}", source.kind, section.action)];
    for change in &section.changes {
        for field in &change.fields {
            let is_the_edit = match section.action {
                Some(_) => change.key == *source,
                None => field.is_notable(),
            };
            if is_the_edit {
                parts.push(edit(field, source));
            }
        }
    }
    parts.extend(section.consequences.iter().filter_map(kind_of));
    parts.sort();
    parts.dedup();
    parts
}

/// The path of a field, and the words of its value that go and that come.
fn edit(field: &FieldChange, source: &Key) -> String {
    let (before, after) = (field.before.to_string(), field.after.to_string());
    let mut old = &before.split_inclusive(WORD_ENDS).collect::<Vec<_>>()[..];
    let mut new = &after.split_inclusive(WORD_ENDS).collect::<Vec<_>>()[..];
    while !old.is_empty() && old.first() == new.first() {
        (old, new) = (&old[1..], &new[1..]);
    }
    while !old.is_empty() && old.last() == new.last() {
        (old, new) = (&old[..old.len() - 1], &new[..new.len() - 1]);
    }
    let text = format!("{} {:?} {:?}", field.path, old.concat(), new.concat());
    without_names(&text, &source.namespace, &source.name)
}

/// As much of a consequence as has to be the same. None if it need not even occur in all.
fn kind_of(consequence: &Consequence) -> Option<String> {
    Some(match consequence {
        Consequence::NewRevision(_) => "new revision".into(),
        Consequence::NoNewRevision => return None,
        Consequence::Restart(_) => "restart".into(),
        Consequence::Collected(_) => return None,
        Consequence::Traffic(shift) if shift.host.is_empty() => {
            let percents: Vec<i64> = shift.after.iter().map(|share| share.percent).collect();
            format!("traffic {percents:?}")
        }
        Consequence::Traffic(_) => return None,
        Consequence::Url(url) => {
            format!(
                "url {} {} {}",
                url.is_gained,
                url.is_public,
                url.becomes_public()
            )
        }
        Consequence::Target(target) => format!("target {}", target.becomes_public),
        Consequence::MinPods(pods) if pods.before.pods == pods.after.pods => return None,
        Consequence::MinPods(pods) => format!("pods {} {}", pods.before.pods, pods.after.pods),
    })
}
