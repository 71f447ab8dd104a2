//! Which of the changed files the user asked about, and which of those a build used.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::input::{is_for_serving, path};
use crate::value::Value;
use crate::workspace::compare::Compared;
use crate::workspace::inputs::is_manifest_or_template;
use crate::workspace::options::RunOptions;
use crate::workspace::side::{Side, Sides};
use crate::workspace::topology::Pair;
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::some_of;

#[derive(Default)]
pub(super) struct Usage {
    pub in_scope: BTreeSet<String>,
    /// At the base and at the head.
    pub used: [BTreeSet<String>; 2],
    /// The changed files that Argo CD or Flux is told not to deploy from this tree.
    excluded_by_tool: BTreeSet<String>,
}

impl Usage {
    pub(crate) fn of(
        base: &Side,
        sides: &Sides,
        compared: &Compared,
        options: &RunOptions,
    ) -> Self {
        let changed = sides.changed_paths();
        let mut usage = Self::default();
        // A unit that was asked for may need files outside the paths that were named.
        let mut needed = FxHashSet::from_iter(sides.unplanned().flat_map(|it| it.among(changed)));
        for (index, side) in [base, &sides.head].into_iter().enumerate() {
            let mut used = Vec::from_iter(side.discovery.read.iter().chain(&side.option_files));
            for pair in &compared.pairs {
                let Some(unit) = [&pair.base, &pair.head][index] else {
                    continue;
                };
                for (file, version) in &unit.inputs.files {
                    // A unit that is pinned to a tag reads another commit's version, and Argo CD or Flux may skip the
                    // file.
                    if changed.contains(file)
                        && *version == side.files.tree.version(file)
                        && (pair.is_changed || !side.discovery.excluded_by_tool.contains(file))
                    {
                        needed.insert(file);
                        used.extend(is_used(pair, unit, file).then_some(file));
                    }
                }
                if let Some(declaration) = unit.declaration() {
                    used.extend([&unit.declared_in, &declaration.root]);
                }
                if pair.has_unknown_inputs && pair.built().is_some() {
                    used.extend(
                        unit.inputs
                            .among(changed)
                            .into_iter()
                            .flat_map(|it| changed.get(it)),
                    );
                }
            }
            used.retain(|file| changed.contains(*file));
            usage.used[index] = used.into_iter().cloned().collect();
        }

        let excluded = options.excluded();
        let units = compared.pairs.iter().flat_map(Pair::units);
        let named = Vec::from_iter(units.filter(|it| it.is_named()));
        for file in changed {
            let is_read = needed.contains(file.as_str()) || usage.is_used(file);
            let is_named = sides.all().any(|side| side.discovery.searches(file))
                || named.iter().any(|unit| path::is_within(file, &unit.path));
            let is_asked_about = is_read || (is_named && !compared.unchosen_files.contains(file));
            if !is_asked_about
                || excluded.has(&sides.head.files, file, false)
                || is_snapshot(sides, file)
            {
                continue;
            }
            let excludes_it = |side: &Side| side.discovery.excluded_by_tool.contains(file);
            match !is_read && sides.all().any(excludes_it) {
                true => usage.excluded_by_tool.insert(file.clone()),
                false => usage.in_scope.insert(file.clone()),
            };
        }
        usage
    }

    pub(crate) fn is_used(&self, file: &str) -> bool {
        self.used.iter().any(|used| used.contains(file))
    }

    /// Whether the head has a build that plans this file's Knative objects.
    pub(crate) fn is_planned_now(&self, head: &Side, file: &str) -> bool {
        self.used[1].contains(file) && head.files.hints(file).defines_knative()
    }

    pub(crate) fn not_deployed_note(&self, head: &Side) -> Option<Diagnostic> {
        let files = self.excluded_by_tool.iter();
        let names = some_of(&files.map(|it| head.files.relative_path(it)).collect());
        let message = format!(
            "the change to {names} is not deployed: its source is pinned to a tag or a commit, or leaves the file out"
        );
        let help = "Argo CD and Flux follow a pinned source only when its revision changes";
        (!names.is_empty()).then(|| Diagnostic::note(Code::NoEffect, message).help(help))
    }
}

/// Whether a build really used one of its input files.
fn is_used(pair: &Pair, unit: &Unit, file: &str) -> bool {
    let Some(sides) = pair.built() else {
        return false;
    };
    if sides.iter().any(|side| side.is_partial) {
        // The values of a skipped remote chart are not used.
        let mut for_remotes = unit.inputs.remotes.iter().flat_map(|it| &it.local_files);
        let has_knative = pair.objects().any(is_for_serving) || pair.shows_knative();
        return has_knative && for_remotes.all(|it| it != file);
    }
    match &unit.recipe {
        // Discovery picks up any YAML file, and most are not manifests.
        Recipe::FoundFiles(found) if found.iter().any(|it| it == file) => {
            unit.files.hints(file).defines_knative()
                || !unit.files.manifests(file).is_empty()
                || unit.files.value(file) == Value::EMPTY_MAP
        }
        _ => true,
    }
}

/// Whether `knplan snapshot` wrote the file.
fn is_snapshot(sides: &Sides, file: &str) -> bool {
    let mut hints = sides.all().map(|side| side.files.hints(file));
    is_manifest_or_template(file)
        && hints.all(|it| it.is_snapshot || it.is_absent)
        && sides.all().any(|side| side.files.hints(file).is_snapshot)
}
