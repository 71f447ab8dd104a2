//! Garbage collection of Revisions under `config-gc`: which ones a change deletes, and rollbacks to deleted ones.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::numbering::pinned_revisions;
use super::request::Baseline;
use super::result::Plan;
use super::settings::Resolved;
use crate::api::{keys, names};
use crate::cluster::Cluster;
use crate::controllers::{World, gc};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Kind, Object};
use crate::settings::{CONFIG_GC, GcSettings};
use crate::value::{FieldPath, Text};

pub(super) struct GarbageCollector<'a> {
    pub before: &'a Cluster,
    pub world: &'a World<'a>,
    pub resolved: &'a Resolved,
    pub baseline: Baseline,
}

impl GarbageCollector<'_> {
    /// Deletes and returns the Revisions that Knative would collect from the Services and Configurations in `parents`.
    pub(crate) fn collect<'a>(
        &self,
        parents: impl Iterator<Item = &'a Key>,
        after: &mut Cluster,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> BTreeSet<Key> {
        let mut collected = BTreeSet::new();
        if self.baseline == Baseline::Nothing {
            return collected;
        }
        let mut overdue = BTreeSet::new();
        let mut has_unknown_settings = false;
        for parent in parents {
            if !matches!(parent.kind, Kind::KnativeService | Kind::Configuration) {
                continue;
            }
            let configuration = parent.with_kind(Kind::Configuration);
            let garbage = gc::find_garbage(&configuration, self.before, after, self.world);
            if !garbage.is_deleted_now {
                overdue.extend(garbage.revisions);
            } else if self.contradicts_defaults(&configuration) {
                has_unknown_settings = true;
            } else {
                for revision in garbage.revisions {
                    after.delete(&revision);
                    collected.insert(revision);
                }
            }
        }
        if has_unknown_settings {
            diagnostics.push(unknown_settings_note());
        }
        if self.has_new_settings() {
            match self.baseline {
                Baseline::Predicted => diagnostics.push(unknown_history_note()),
                _ => diagnostics.extend(overdue_note(&overdue)),
            }
        }
        collected
    }

    /// Whether `config-gc` was not given, and the dump has Revisions that the default settings would have deleted.
    fn contradicts_defaults(&self, configuration: &Key) -> bool {
        if self.world.settings.config_maps.get(CONFIG_GC).is_some() {
            return false;
        }
        let garbage = gc::find_garbage(configuration, self.before, self.before, self.world);
        !garbage.revisions.is_empty()
    }

    fn has_new_settings(&self) -> bool {
        let earlier = self.resolved.earlier.as_ref();
        earlier.is_some_and(|earlier| earlier.gc != self.resolved.settings.gc)
    }
}

fn unknown_settings_note() -> Diagnostic {
    let message = format!(
        "the dump has more old Revisions than the default `{CONFIG_GC}` keeps, so none is shown as garbage-collected"
    );
    let help = format!("pass the cluster's `{CONFIG_GC}` with --config");
    Diagnostic::note(Code::AssumedSettings, message).help(help)
}

fn unknown_history_note() -> Diagnostic {
    let message = format!(
        "git does not show which old Revisions the cluster has, so knplan cannot tell which the new `{CONFIG_GC}` deletes"
    );
    Diagnostic::note(Code::CollectedRevision, message).help("pass a dump with --live to see which")
}

fn overdue_note(overdue: &BTreeSet<Key>) -> Option<Diagnostic> {
    let first = overdue.first()?;
    let others = match Vec::from_iter(overdue)[1..] {
        [] => String::new(),
        [second] => format!(" and the {second} in {}", quote(&second.namespace)),
        ref more => format!(" and {} more", more.len()),
    };
    let message = format!(
        "the new `{CONFIG_GC}` does not keep the {first} in {}{others}; each is deleted within ten hours, or when its Configuration next changes",
        quote(&first.namespace)
    );
    let help = format!(
        "to keep a Revision, give it the annotation `{}: \"true\"`",
        keys::NO_GC.key()
    );
    Some(Diagnostic::note(Code::CollectedRevision, message).help(help))
}

/// Warns of traffic targets that newly name a Revision which has probably been garbage-collected. Only for a plan
/// against a git base, which assumes that all older Revisions exist.
pub(super) fn rollbacks(plan: &Plan) -> Vec<Diagnostic> {
    let pinned = OnceCell::new();
    let mut diagnostics = Vec::new();
    for (key, manifest) in &plan.parents {
        if plan.unedited.contains(key) {
            continue;
        }
        for (index, target) in manifest.body["spec"]["traffic"].items().iter().enumerate() {
            let revision = key.sibling(Kind::Revision, target["revisionName"].text());
            if revision.name.is_empty() || plan.after.get(&revision).is_some() {
                continue;
            }
            let pinned = pinned.get_or_init(|| pinned_revisions(&plan.before));
            let Some(newer) = newer_unused(&revision, key, pinned, &plan.before) else {
                continue;
            };
            if let Some(found) =
                rollback_diagnostic(&revision.name, newer, &plan.earlier_settings().gc)
            {
                let field = FieldPath::of(&["spec", "traffic"])
                    .index(index)
                    .key("revisionName");
                diagnostics.push(manifest.locate(found.on(field)));
            }
        }
    }
    diagnostics
}

/// A lower bound on how many non-active Revisions are newer than `revision`. None if it may always have been active, or
/// is exempt from garbage collection.
fn newer_unused(
    revision: &Key,
    parent: &Key,
    pinned: &BTreeSet<Key>,
    before: &Cluster,
) -> Option<usize> {
    let configuration = configuration_of(revision, parent, before)?;
    let template = &configuration.spec()["template"];
    if pinned.contains(revision)
        || keys::is_kept_for_ever(template["metadata"]["annotations"].map())
    {
        return None;
    }
    let Some(generation) = names::generation_of(&revision.name, configuration.name()) else {
        return Some(0);
    };
    let mut pinned_generations = Vec::new();
    for other in pinned
        .iter()
        .filter(|it| it.namespace == revision.namespace)
    {
        pinned_generations.extend(names::generation_of(&other.name, configuration.name()));
    }
    // Pinning a higher number is a promotion, most likely to the latest Revision.
    let is_promotion = pinned_generations
        .iter()
        .max()
        .is_some_and(|it| generation > *it);
    let latest = configuration.generation();
    if is_promotion || generation >= latest {
        return None;
    }
    pinned_generations.retain(|it| (generation..latest).contains(it));
    let between = usize::try_from(latest - generation - 1).ok()?;
    Some(between.saturating_sub(pinned_generations.len()))
}

/// The Configuration that a Revision's name points to.
fn configuration_of<'a>(revision: &Key, parent: &Key, cluster: &'a Cluster) -> Option<&'a Object> {
    let is_own = revision.name.starts_with(parent.name.as_str())
        || names::generation_of(&revision.name, &parent.name).is_some();
    let name = match parent.kind {
        Kind::KnativeService if is_own => parent.name.as_str(),
        Kind::Route => revision.name.rsplit_once('-')?.0,
        _ => return None,
    };
    cluster.get(&parent.sibling(Kind::Configuration, name))
}

fn rollback_diagnostic(revision: &Text, newer: usize, settings: &GcSettings) -> Option<Diagnostic> {
    let revision = quote(revision);
    let kept = if settings.is_stale(0, 0) {
        Some(settings.min)
    } else {
        settings.max
    };
    let help = "check that the Revision exists, with --live or `kubectl get revisions`; if not, restore its template and remove its `revisionName` from `traffic`";
    if let Some(kept) = kept
        && newer >= kept
    {
        let which = match kept {
            0 => "no unused Revision".to_owned(),
            1 => "only the last unused Revision".to_owned(),
            _ => format!("only the last {kept} unused Revisions"),
        };
        let message = format!(
            "{revision} has probably been deleted, since `{CONFIG_GC}` keeps {which}; the Route would then not become ready"
        );
        return Some(Diagnostic::warning(Code::CollectedRevision, message).help(help));
    }
    if settings.has_age_limit() && newer >= settings.min {
        let message = format!(
            "{revision} is assumed to exist, though `{CONFIG_GC}` keeps it only for a limited time"
        );
        return Some(Diagnostic::note(Code::AssumedReference, message).help(help));
    }
    None
}
