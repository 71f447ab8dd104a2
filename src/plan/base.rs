//! Planning against earlier manifests. Their own plan, on an empty cluster, stands in for live state.

use std::collections::{BTreeMap, BTreeSet};

use super::{Baseline, Live, Plan, Request, run, sources, stop_if_unreadable};
use crate::api::names;
use crate::diagnostic::{self, Code, Diagnostic, Severity, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{FieldPath, Value};

/// Nothing that is wrong with `base` stops this.
pub fn plan_from_base(mut base: Request, mut head: Request) -> Result<Plan, Vec<Diagnostic>> {
    let [then, now] = [&base, &head].map(|side| sources::collect(&side.manifests, &mut Vec::new()));
    number_revisions(&then, &now, &mut base, &mut head.diagnostics);
    let earlier = run(base, Live::default(), Baseline::Nothing);
    let live = Live {
        cluster: earlier.after,
        config_maps: earlier.settings.config_maps,
        release: Some(earlier.settings.release),
    };
    let mut plan = run(head, live, Baseline::Predicted);

    let is_unchanged = |found: &Diagnostic| {
        source_of(found).is_none_or(|key| {
            then.get(&key).map(|manifest| &manifest.body)
                == now.get(&key).map(|manifest| &manifest.body)
        })
    };
    let inherited: BTreeSet<_> = earlier
        .diagnostics
        .iter()
        .filter(|found| found.is_error())
        .map(identity)
        .collect();
    for found in plan.diagnostics.iter_mut().filter(|found| {
        found.is_error() && inherited.contains(&identity(found)) && is_unchanged(found)
    }) {
        found.severity = Severity::Warning;
        found.message += " (the base has this error too)";
    }
    // Whether a pipeline applies an unchanged file again, and how, is not something that a commit decides.
    plan.diagnostics
        .retain(|found| !matches!(found.code, Code::FrozenReapply | Code::NoApplyRecord));
    let has_new_source = now
        .keys()
        .any(|key| plan.before.get(key).is_none() && plan.after.get(key).is_some());
    let is_refused =
        |found: &Diagnostic| source_of(found).is_none_or(|key| plan.before.get(&key).is_none());
    let mended = earlier
        .diagnostics
        .iter()
        .filter(|found| found.is_error() && is_refused(found));
    let remaining: BTreeSet<_> = plan.diagnostics.iter().map(identity).collect();
    let mended: BTreeSet<_> = mended
        .filter(|found| has_new_source && !remaining.contains(&identity(found)))
        .filter_map(|found| Some(found.place.as_ref()?.file()))
        .collect();
    plan.diagnostics.extend(mended.into_iter().map(|file| {
        Diagnostic::note(
            Code::Skipped,
            format!("the base has an error in {}, so what it held there shows as new", quote(file)),
        )
        .help("the cluster may still run an earlier version; compare with an earlier revision, or with --live")
    }));
    diagnostic::sort(&mut plan.diagnostics);
    stop_if_unreadable(plan)
}

fn source_of(found: &Diagnostic) -> Option<Key> {
    let subject = found.subject.as_ref()?;
    Some(Key::new(
        Kind::find(&subject.api_version, &subject.kind)?,
        &subject.namespace,
        subject.name.clone(),
    ))
}

/// What makes two findings the same, though lines and files may have moved. One without a subject goes by its file's text.
fn identity(found: &Diagnostic) -> (Code, String, String) {
    let about = match (&found.subject, &found.place) {
        (Some(subject), _) => format!("{subject:?}"),
        (None, Some(place)) => place.fingerprint(),
        (None, None) => String::new(),
    };
    (found.code, found.message.clone(), about)
}

/// Git does not know how many Revisions a Configuration has had, but the names that its traffic pins are a clue.
fn number_revisions(
    then: &BTreeMap<Key, Manifest>,
    now: &BTreeMap<Key, Manifest>,
    base: &mut Request,
    notes: &mut Vec<Diagnostic>,
) {
    let (pinned_then, pinned_now) = (pins(then), pins(now));
    for (key, earlier) in then
        .iter()
        .filter(|(key, _)| matches!(key.kind, Kind::KnativeService | Kind::Configuration))
    {
        let configuration = key.namesake(Kind::Configuration);
        let highest = |pins: &Pins| {
            pins.get(&configuration)
                .map_or(0, |(generation, ..)| *generation)
        };
        let (highest_then, highest_now) = (highest(&pinned_then), highest(&pinned_now));
        let template = |manifest: &Manifest| manifest.body["spec"]["template"].clone();
        let is_edited = now
            .get(key)
            .is_some_and(|later| template(later) != template(earlier));
        // A canary holds on to what was the latest. The end of one pins the Revision that came after.
        let pins_the_base = highest_now > highest_then
            && (is_edited || (highest_then > 0 && highest_now == highest_then + 1));
        let generation = if pins_the_base {
            highest_now
        } else {
            highest_then.max(highest_now).saturating_add(1)
        };
        if let Some((_, manifest, index)) = pinned_now.get(&configuration).filter(|_| pins_the_base)
        {
            let message = format!(
                "`{}` is assumed to be the Revision that the base's template made",
                names::revision(&key.name, generation)
            );
            let note = Diagnostic::note(Code::AssumedNumber, message).on(FieldPath::of(&[
                "spec", "traffic",
            ])
            .index(*index)
            .key("revisionName"));
            notes.push(manifest.locate(note.help("git cannot confirm that; --live can")));
        }
        base.options
            .first_generations
            .insert(configuration, generation);
    }
}

/// For each Configuration, the highest generated name that is pinned, with the manifest and the target that pin it.
type Pins<'a> = BTreeMap<Key, (i64, &'a Manifest, usize)>;

fn pins(sources: &BTreeMap<Key, Manifest>) -> Pins<'_> {
    let mut highest = Pins::new();
    for (key, manifest) in sources {
        for (index, name) in manifest.body["spec"]["traffic"]
            .items()
            .iter()
            .map(|target| &target["revisionName"])
            .map(Value::str)
            .enumerate()
        {
            // A long name is shortened around a hash, and then only a Service's own can be recognised.
            let stem = name.rsplit_once('-').map_or("", |(stem, _)| stem);
            let found = [key.name.as_str(), stem]
                .into_iter()
                .find_map(|owner| Some((owner, names::generation_of(name, owner)?)));
            if let Some((owner, generation)) = found {
                let entry = highest
                    .entry(key.sibling(Kind::Configuration, owner))
                    .or_insert((generation, manifest, index));
                if generation > entry.0 {
                    *entry = (generation, manifest, index);
                }
            }
        }
    }
    highest
}
