//! Git does not know how many Revisions a Configuration has had, but the names that its traffic pins are a clue.

use std::collections::BTreeMap;

use crate::api::names;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Manifest};
use crate::value::FieldPath;

/// A traffic target that names a Revision by its generated name.
#[derive(Clone, Copy)]
struct Pin<'a> {
    generation: i64,
    manifest: &'a Manifest,
    /// Its position in `spec.traffic`.
    index: usize,
}

/// For each Configuration of the base, the number that its template's Revision is taken to have.
pub(super) fn generations(
    base: &BTreeMap<Key, Manifest>,
    head: &BTreeMap<Key, Manifest>,
    notes: &mut Vec<Diagnostic>,
) -> Vec<(Key, i64)> {
    let base_pins = highest_pins(base);
    let head_pins = highest_pins(head);
    let mut generations = Vec::new();
    for (key, earlier) in base {
        if !matches!(key.kind, Kind::KnativeService | Kind::Configuration) {
            continue;
        }
        let configuration = key.namesake(Kind::Configuration);
        let then = base_pins
            .get(&configuration)
            .map_or(0, |pin| pin.generation);
        let now = head_pins
            .get(&configuration)
            .map_or(0, |pin| pin.generation);
        let template = &earlier.body["spec"]["template"];
        let is_edited = head
            .get(key)
            .is_some_and(|later| later.body["spec"]["template"] != *template);

        // A canary holds on to what was the latest. The end of one pins the Revision that came after.
        let starts_canary = now > then && is_edited;
        let ends_canary = then > 0 && now - 1 == then;
        let generation = if starts_canary || ends_canary {
            notes.push(assumed_number(key, &head_pins[&configuration]));
            now
        } else {
            then.max(now).saturating_add(1)
        };
        generations.push((configuration, generation));
    }
    generations
}

fn assumed_number(source: &Key, pin: &Pin) -> Diagnostic {
    let revision = names::revision(&source.name, pin.generation);
    let message =
        format!("`{revision}` is assumed to be the Revision that the base's template made");
    let field = FieldPath::of(&["spec", "traffic"])
        .index(pin.index)
        .key("revisionName");
    let note = Diagnostic::note(Code::AssumedNumber, message)
        .on(field)
        .help("git cannot confirm that; --live can");
    pin.manifest.locate(note)
}

/// For each Configuration, the first pin of the highest number.
fn highest_pins(sources: &BTreeMap<Key, Manifest>) -> BTreeMap<Key, Pin<'_>> {
    let mut pins = BTreeMap::new();
    for (key, manifest) in sources {
        for (index, target) in manifest.body["spec"]["traffic"].items().iter().enumerate() {
            let Some((configuration, generation)) = parse_name(target["revisionName"].str(), key)
            else {
                continue;
            };
            let pin = Pin {
                generation,
                manifest,
                index,
            };
            let highest = pins.entry(configuration).or_insert(pin);
            if generation > highest.generation {
                *highest = pin;
            }
        }
    }
    pins
}

/// The Configuration and the number in a Revision's generated name, as `source` mentions it.
fn parse_name(revision: &str, source: &Key) -> Option<(Key, i64)> {
    // A long name is shortened around a hash, and then only a Service's own can be recognised.
    let stem = revision.rsplit_once('-').map_or("", |(stem, _)| stem);
    for owner in [source.name.as_str(), stem] {
        if let Some(generation) = names::generation_of(revision, owner) {
            return Some((source.sibling(Kind::Configuration, owner), generation));
        }
    }
    None
}
