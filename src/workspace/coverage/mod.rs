//! Tracks whether each changed file is planned. It starts from git's list of changes, so no file can be overlooked.

mod messages;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use super::compare::Compared;
use super::not_planned::{Report, UnplannedItem};
use super::options::RunOptions;
use super::side::{Side, Sides};
use super::topology::Pair;
use super::unit::Unit;
use super::unused;
use crate::diagnostic::{Code, Diagnostic, Unplanned};
use crate::diff::{Coverage, FileUsage};
use crate::kube::{Kind, Manifest};
use messages::Entry;
use usage::Usage;

/// Collects the coverage of all the environments of a run. Paths are stored as messages print them.
#[derive(Default)]
pub(super) struct CoverageBuilder {
    /// None if there is no base.
    changed: Option<Vec<String>>,
    in_scope: BTreeSet<String>,
    planned: BTreeSet<String>,
    entries: Vec<Entry>,
}

impl CoverageBuilder {
    /// Returns notes on changes that are not deployed.
    pub(crate) fn add(
        &mut self,
        sides: &Sides,
        compared: &Compared,
        run_options: &RunOptions,
    ) -> Vec<Diagnostic> {
        let head = &sides.head;
        let name = |file: &str| head.files.relative_path(file);
        let mut add_entry =
            |unplanned_item: UnplannedItem, changed: Option<BTreeSet<&str>>, has_base: bool| {
                let codes = [Some(Code::NotPlanned), unplanned_item.also_allowed_as];
                if changed.is_some() || unplanned_item.report != Report::IfChanged {
                    self.entries.push(Entry {
                        names: unplanned_item.files.iter().map(|file| name(file)).collect(),
                        is_changed: has_base.then_some(changed.is_some()),
                        changed_files: changed.into_iter().flatten().map(name).collect(),
                        is_allowed: codes.iter().flatten().any(|code| run_options.allows(*code)),
                        unplanned_item,
                    });
                }
            };
        let Some(base) = &sides.base else {
            head.unplanned_items()
                .for_each(|it| add_entry(it.clone(), None, false));
            return Vec::new();
        };
        let usage = Usage::of(base, sides, compared, run_options);
        let changed = &usage.in_scope;
        let mut explained = BTreeSet::new();
        for (unplanned_item, is_changed) in unplanned_items(base, head, &usage) {
            let unplanned_item = match is_changed && upgrades_serving(&unplanned_item, head) {
                true => unplanned_item.about_knative(true),
                false => unplanned_item,
            };
            let files = is_changed.then(|| causes(&unplanned_item, compared, changed));
            if unplanned_item.is_about_knative() {
                explained.extend(files.iter().flatten().copied());
            }
            add_entry(unplanned_item, files, true);
        }
        for file in changed
            .iter()
            .filter(|file| !explained.contains(file.as_str()))
        {
            if let Some(unplanned_item) = unused_knative_file(file, [base, head], &usage) {
                add_entry(unplanned_item, Some(BTreeSet::from([file.as_str()])), true);
            }
        }
        self.changed = Some(
            sides
                .changed_paths()
                .iter()
                .map(|file| name(file))
                .collect(),
        );
        self.in_scope.extend(changed.iter().map(|file| name(file)));
        self.planned
            .extend(usage.used.iter().flatten().map(|file| name(file)));
        Vec::from_iter(usage.not_deployed_note(head))
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let mut rows: BTreeMap<(&String, &String), Unplanned> = BTreeMap::new();
        for entry in &self.entries {
            let (reason, is_about_knative) = (
                &entry.unplanned_item.reason,
                entry.unplanned_item.is_about_knative(),
            );
            let inputs = entry.changed_files.iter().filter(|_| is_about_knative);
            for file in entry.names.iter().chain(inputs) {
                let row = rows.entry((file, reason)).or_insert_with(|| Unplanned {
                    file: file.clone(),
                    reason: reason.clone(),
                    changed: false,
                    is_about_knative: false,
                });
                row.changed |= entry.is_changed == Some(true);
                row.is_about_knative |= is_about_knative;
            }
        }
        let usage = FileUsage {
            in_scope: self.in_scope.clone(),
            planned: self.planned.clone(),
            unplanned: rows.into_values().collect(),
        };
        Coverage::of(self.changed.clone(), usage)
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        messages::diagnostics(&self.entries)
    }
}

/// The head's unplanned items, each with whether the change affects it, and the base's unplanned items that the change removes.
fn unplanned_items<'a>(
    base: &'a Side,
    head: &'a Side,
    usage: &Usage,
) -> Vec<(UnplannedItem, bool)> {
    let [earlier, later] = [base, head].map(|side| &side.discovery.not_planned);
    let [in_base, in_head] = [base, head].map(environments);
    // An environment that only one side has may have been renamed, so all such environments share the key `None`.
    let key = |it: &'a UnplannedItem| {
        let environment = it.environment.as_ref();
        let environment =
            environment.filter(|name| in_base.contains(name) && in_head.contains(name));
        (environment, it.fingerprint())
    };
    // How many more of each the head has than the base.
    let mut gains: BTreeMap<_, isize> = BTreeMap::new();
    for (not_planned, step) in [(earlier, -1), (later, 1)] {
        for unplanned_item in not_planned.iter() {
            *gains.entry(key(unplanned_item)).or_default() += step;
        }
    }
    let with_change = |it: &'a UnplannedItem| {
        (
            it.clone(),
            it.is_changed(&usage.in_scope, gains[&key(it)] > 0),
        )
    };
    let mut all: Vec<(UnplannedItem, bool)> = later.iter().map(with_change).collect();
    let changed = all.iter().filter(|(_, is_changed)| *is_changed);
    let reported: BTreeSet<_> = changed
        .map(|(it, _)| (it.files.clone(), it.is_about_knative()))
        .collect();
    // Something that was not planned and is now removed may take deployed objects with it.
    for unplanned_item in earlier
        .iter()
        .filter(|it| it.is_changed(&usage.in_scope, gains[&key(it)] < 0))
    {
        let is_planned_now = unplanned_item.fingerprint().is_none()
            && unplanned_item
                .files
                .iter()
                .all(|it| usage.is_planned_now(head, it));
        if !is_planned_now
            && !reported.contains(&(
                unplanned_item.files.clone(),
                unplanned_item.is_about_knative(),
            ))
        {
            let mut removed = unplanned_item.clone();
            removed.reason.push_str(", as it was at the base");
            removed.place = None;
            all.push((removed, true));
        }
    }
    all
}

/// Whether an unplanned item may upgrade Knative. The operator itself is not planned, but a KnativeServing with no `version`
/// follows the operator's version.
fn upgrades_serving(unplanned_item: &UnplannedItem, head: &Side) -> bool {
    let files = &head.files;
    let names_it =
        |text: &str| text.contains("knative-operator") || text.contains("knative/operator");
    let is_unpinned = |it: &Manifest| {
        it.kind() == Some(Kind::KnativeServing) && it.body["spec"]["version"].is_empty()
    };
    let has_unpinned = |file: &String| {
        files.hints(file).defines_settings && files.manifests(file).iter().any(is_unpinned)
    };
    let text = || files.text(&unplanned_item.files[0]);
    unplanned_item
        .fingerprint()
        .map_or_else(|| names_it(&text()), names_it)
        && head.discovery.files.iter().any(has_unpinned)
}

fn environments(side: &Side) -> BTreeSet<&String> {
    let of_units = side.discovery.units.iter().map(|it| &it.environment);
    let of_unplanned_items = side.unplanned_items().map(|it| &it.environment);
    of_units.chain(of_unplanned_items).flatten().collect()
}

/// The changed files through which the change affects an unplanned item. If none of its own files changed, as for an
/// Application that a chart generates, these are the files of the unit that generated it, or else of the units that
/// declare other units.
fn causes<'a>(
    unplanned_item: &UnplannedItem,
    compared: &Compared,
    changed: &'a BTreeSet<String>,
) -> BTreeSet<&'a str> {
    let own = unplanned_item.among(changed);
    if !own.is_empty() {
        return own;
    }
    let changed_pairs = compared.pairs.iter().filter(|pair| pair.is_changed);
    let inputs_of = |is_cause: &dyn Fn(&Unit) -> bool| {
        let units = changed_pairs
            .clone()
            .flat_map(Pair::units)
            .filter(|it| is_cause(it));
        let files = units.flat_map(|unit| unit.inputs.files.keys().chain([&unit.declared_in]));
        BTreeSet::from_iter(files.filter_map(|it| changed.get(it)).map(String::as_str))
    };
    let file = &unplanned_item.files[0];
    let of_generators =
        inputs_of(&|it| it.declared_in == *file || it.inputs.files.contains_key(file));
    if !of_generators.is_empty() {
        return of_generators;
    }
    inputs_of(&|it| it.hints.declares_units)
}

/// For a changed file that no other item covers: an item if the base's or the head's version has Knative content that
/// no build used.
fn unused_knative_file(file: &str, sides: [&Side; 2], usage: &Usage) -> Option<UnplannedItem> {
    let [base, head] = sides;
    // An environment that the change removes has no build at the head, and all that it had shows as deleted.
    let is_removed = head.discovery.units.is_empty() && !head.discovery.searches(file);
    if usage.is_planned_now(head, file) || (is_removed && usage.used[0].contains(file)) {
        return None;
    }
    for (side, used) in [(head, &usage.used[1]), (base, &usage.used[0])] {
        if !used.contains(file) && unused::is_knative_manifest(&side.files, file) {
            return Some(unused::unplanned_item(&side.files, file));
        }
    }
    let is_used = usage.used.iter().any(|used| used.contains(file));
    if is_used {
        return None;
    }
    let sides = [&base.files, &head.files];
    let of_values = sides
        .iter()
        .find_map(|it| unused::unplanned_values(it, file));
    of_values.or_else(|| unused::unplanned_embedded(sides, file))
}
