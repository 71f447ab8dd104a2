//! Guesses Revision numbers. Git does not record how many Revisions a Configuration has had, but the names that its
//! traffic pins are a clue.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::api::names;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Manifest};
use crate::value::FieldPath;

/// A traffic target that names a Revision by its generated name.
#[derive(Clone, Copy)]
pub(super) struct Pin<'a> {
    pub generation: i64,
    manifest: &'a Manifest,
    /// Its position in `spec.traffic`.
    index: usize,
}

impl Pin<'_> {
    pub(crate) fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        let target = FieldPath::of(&["spec", "traffic"]).index(self.index);
        self.manifest
            .locate(diagnostic.on(target.key("revisionName")))
    }

    /// Whether another target of the same list follows the latest Revision of `configuration`.
    pub(crate) fn is_beside_latest_of(&self, configuration: &Key) -> bool {
        let mut targets = self.manifest.body["spec"]["traffic"].items().iter();
        targets.any(|target| {
            let followed = target["configurationName"]
                .as_str()
                .unwrap_or(self.manifest.name());
            target["revisionName"].is_empty() && followed == configuration.name.as_str()
        })
    }
}

/// For a plan with no base and no dump. Where traffic pins a Revision, guesses which number the current template's
/// Revision has, and adds it to `known`.
///
/// People pin a Revision to keep traffic away from a newer template, so the template gets the next number. If traffic
/// pins several Revisions and has no `latestRevision` target, the highest pinned Revision is assumed to be the current
/// template.
pub(super) fn number_after_pins(
    parents: &BTreeMap<Key, Manifest>,
    known: &mut FxHashMap<Key, i64>,
) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for (key, pins) in pins(parents) {
        let service = parents.get(&key.with_kind(Kind::KnativeService));
        let Some(owner) = service.or(parents.get(&key)) else {
            continue;
        };
        let name = |generation| names::revision(&key.name, generation);
        let (first, last) = (&pins[pins.len() - 1], &pins[0]);
        // An exported object has its own generation, and a named template needs no number.
        if known.contains_key(&key)
            || (service.is_none() && owner.body["metadata"]["uid"].exists())
            || parents.contains_key(&key.sibling(Kind::Revision, name(first.generation)))
            || !owner.body["spec"]["template"]["metadata"]["name"].is_empty()
        {
            continue;
        }
        let follows_latest = service.is_some_and(|it| it.body["spec"]["traffic"].is_empty())
            || pins.iter().any(|it| it.is_beside_latest_of(&key));
        let is_last = !follows_latest && first.generation < last.generation;
        let generation = last.generation.saturating_add((!is_last).into());
        // A pin to Revision 2 or later gets an `assumed-reference` note, and needs no second note here.
        if first.generation == 1 || is_last {
            let message = format!(
                "`{}` is assumed to exist already as an earlier Revision, so the template is planned as `{}`",
                name(first.generation),
                name(generation)
            );
            let help = format!(
                "the earlier Revision's children are not shown. If the cluster has no Revision yet, the template becomes `{}`; pass --live to check",
                name(1)
            );
            notes.push(first.locate(Diagnostic::note(Code::AssumedNumber, message).help(help)));
        }
        known.insert(key, generation);
    }
    notes
}

/// For each Configuration of the base, the number that its template's Revision is assumed to have.
pub(super) fn generations(
    base: &BTreeMap<Key, Manifest>,
    head: &BTreeMap<Key, Manifest>,
    notes: &mut Vec<Diagnostic>,
) -> Vec<(Key, i64)> {
    let base_pins = pins(base);
    let head_pins = pins(head);
    let mut generations = Vec::new();
    for (key, earlier) in base {
        if !matches!(key.kind, Kind::KnativeService | Kind::Configuration) {
            continue;
        }
        let configuration = key.with_kind(Kind::Configuration);
        let then = base_pins
            .get(&configuration)
            .map_or(0, |pins| pins[0].generation);
        let now = head_pins
            .get(&configuration)
            .map_or(0, |pins| pins[0].generation);
        let template = &earlier.body["spec"]["template"];
        let is_edited = head
            .get(key)
            .is_some_and(|later| later.body["spec"]["template"] != *template);

        // Starting a canary pins the Revision that was the latest. Ending one pins the Revision after it.
        let starts_canary = now > then && is_edited;
        let ends_canary = then > 0 && now - 1 == then;
        let generation = if starts_canary || ends_canary {
            notes.push(assumed_number(key, &head_pins[&configuration][0]));
            now
        } else {
            then.max(now).saturating_add(1)
        };
        generations.push((configuration, generation));
    }
    generations
}

fn assumed_number(parent: &Key, pin: &Pin) -> Diagnostic {
    let revision = names::revision(&parent.name, pin.generation);
    let message = format!("`{revision}` is assumed to be the latest Revision before this change");
    let note = Diagnostic::note(Code::AssumedNumber, message);
    pin.locate(note.help("git does not show a cluster's Revisions; pass --live to check"))
}

/// For each Configuration that has any, its pins, from the highest number down.
pub(super) fn pins(parents: &BTreeMap<Key, Manifest>) -> BTreeMap<Key, Vec<Pin<'_>>> {
    let mut pins: BTreeMap<Key, Vec<Pin>> = BTreeMap::new();
    for (key, manifest) in parents {
        for (index, target) in manifest.body["spec"]["traffic"].items().iter().enumerate() {
            if let Some((configuration, generation)) = parse_name(target["revisionName"].str(), key)
            {
                pins.entry(configuration).or_default().push(Pin {
                    generation,
                    manifest,
                    index,
                });
            }
        }
    }
    for list in pins.values_mut() {
        list.sort_by_key(|pin| Reverse(pin.generation));
    }
    pins
}

/// The Configuration and the number in a generated Revision name that `parent` refers to.
fn parse_name(revision: &str, parent: &Key) -> Option<(Key, i64)> {
    // A long name is shortened with a hash, and can then be recognised only by the Service that owns it.
    let stem = revision.rsplit_once('-').map_or("", |(stem, _)| stem);
    for owner in [parent.name.as_str(), stem] {
        if let Some(generation) = names::generation_of(revision, owner) {
            return Some((parent.sibling(Kind::Configuration, owner), generation));
        }
    }
    None
}

/// The Revisions that the Routes of a cluster name in `spec.traffic`.
pub(super) fn pinned_revisions(cluster: &Cluster) -> BTreeSet<Key> {
    let mut pinned = BTreeSet::new();
    for route in cluster.of_kind(Kind::Route) {
        for target in route.spec()["traffic"].items() {
            pinned.insert(
                route
                    .key
                    .sibling(Kind::Revision, target["revisionName"].text()),
            );
        }
    }
    pinned
}
