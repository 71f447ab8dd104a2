//! Tracks whether each changed file is planned. It starts from git's list of changes, so no file can be overlooked.

mod messages;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::Compared;
use super::options::RunOptions;
use super::side::{Side, Sides};
use super::topology::Pair;
use super::unit::Unit;
use super::unplanned::{Report, Unplanned, unused};
use crate::diagnostic::{Code, Diagnostic, UnplannedFile};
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
    /// Returns a note on changes that are not deployed.
    pub(crate) fn add(
        &mut self,
        sides: &Sides,
        compared: &Compared,
        options: &RunOptions,
    ) -> Option<Diagnostic> {
        let head = &sides.head;
        let name = |file: &str| head.files.relative_path(file);
        // `changed` are the files through which the change affects the item, or None if it does not.
        let mut add_entry = |item: Unplanned, changed: Option<BTreeSet<&str>>| {
            let codes = [Some(Code::NotPlanned), item.also_allowed_as];
            if changed.is_some() || item.report != Report::IfChanged {
                self.entries.push(Entry {
                    names: item.files.iter().map(|file| name(file)).collect(),
                    is_changed: sides.base.is_some().then_some(changed.is_some()),
                    changed_files: changed.into_iter().flatten().map(name).collect(),
                    is_allowed: codes.iter().flatten().any(|code| options.allows(*code)),
                    item,
                });
            }
        };
        let Some(base) = &sides.base else {
            sides.unplanned().for_each(|it| add_entry(it.clone(), None));
            return None;
        };
        let usage = Usage::of(base, sides, compared, options);
        let changed = &usage.in_scope;
        let mut unexplained = BTreeSet::from_iter(changed.iter().map(String::as_str));
        for (mut item, is_changed) in unplanned(base, head, &usage) {
            item.is_about_knative |= is_changed && upgrades_serving(&item, head);
            let files = is_changed.then(|| causes(&item, compared, changed));
            for file in files.iter().flatten().filter(|_| item.is_about_knative) {
                unexplained.remove(file);
            }
            add_entry(item, files);
        }
        for file in unexplained {
            if let Some(item) = unused_knative_file(file, [base, head], &usage) {
                add_entry(item, Some(BTreeSet::from([file])));
            }
        }
        let names = |files: &BTreeSet<String>| Vec::from_iter(files.iter().map(|it| name(it)));
        self.changed = Some(names(sides.changed_paths()));
        self.in_scope.extend(names(changed));
        self.planned.extend(usage.used.iter().flat_map(names));
        usage.not_deployed_note(head)
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let mut rows = BTreeMap::new();
        for entry @ Entry { item, .. } in &self.entries {
            let inputs = entry.changed_files.iter().filter(|_| item.is_about_knative);
            for file in entry.names.iter().chain(inputs) {
                let row = rows.entry((file, &item.reason)).or_insert(UnplannedFile {
                    file: file.clone(),
                    reason: item.reason.clone(),
                    changed: false,
                    is_about_knative: false,
                });
                row.changed |= entry.is_changed == Some(true);
                row.is_about_knative |= item.is_about_knative;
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

/// What is unplanned at the head, each with whether the change affects it, and what was at the base and is removed.
fn unplanned<'a>(base: &'a Side, head: &'a Side, usage: &Usage) -> Vec<(Unplanned, bool)> {
    let [earlier, later] = [base, head].map(|side| &side.discovery.unplanned);
    let lasting = &environments(base) & &environments(head);
    // An environment that only one side has may have been renamed, so all such environments share the key `None`.
    let key = |it: &'a Unplanned| {
        let environment = it.environment.as_ref().filter(|it| lasting.contains(it));
        (environment, it.fingerprint())
    };
    // How many more of each the head has than the base.
    let mut gains: FxHashMap<_, isize> = FxHashMap::default();
    for item in earlier {
        *gains.entry(key(item)).or_default() -= 1;
    }
    for item in later {
        *gains.entry(key(item)).or_default() += 1;
    }
    let mut all = Vec::new();
    let mut reported = FxHashSet::default();
    for item in later {
        let is_changed = item.is_changed(&usage.in_scope, gains[&key(item)] > 0);
        reported.extend(is_changed.then_some((&item.files, item.is_about_knative)));
        all.push((item.clone(), is_changed));
    }
    // Something that was not planned and is now removed may take deployed objects with it.
    for item in earlier {
        let is_planned = |file: &String| usage.is_planned_now(head, file);
        if item.is_changed(&usage.in_scope, gains[&key(item)] < 0)
            && !(item.fingerprint().is_none() && item.files.iter().all(is_planned))
            && !reported.contains(&(&item.files, item.is_about_knative))
        {
            let mut removed = item.clone();
            removed.reason.push_str(", as it was at the base");
            removed.place = None;
            all.push((removed, true));
        }
    }
    all
}

/// Whether something unplanned may upgrade Knative. The operator itself is not planned, but a KnativeServing with no
/// `version` follows the operator's version.
fn upgrades_serving(item: &Unplanned, head: &Side) -> bool {
    let files = &head.files;
    let is_unpinned = |it: &Manifest| {
        it.kind() == Some(Kind::KnativeServing) && it.body["spec"]["version"].is_empty()
    };
    let has_unpinned = |file: &String| {
        files.hints(file).defines_settings && files.manifests(file).iter().any(is_unpinned)
    };
    let fingerprint = item.fingerprint().map(String::from);
    let text = fingerprint.unwrap_or_else(|| files.text(&item.files[0]));
    (text.contains("knative-operator") || text.contains("knative/operator"))
        && head.discovery.files.iter().any(has_unpinned)
}

fn environments(Side { discovery, .. }: &Side) -> BTreeSet<&String> {
    let of_units = discovery.units.iter().map(|it| &it.environment);
    let of_unplanned = discovery.unplanned.iter().map(|it| &it.environment);
    of_units.chain(of_unplanned).flatten().collect()
}

/// The changed files through which the change affects something unplanned. If none of its own files changed, as for an
/// Application that a chart generates, these are the files of the unit that generated it, or else of the units that
/// declare other units.
fn causes<'a>(
    item: &Unplanned,
    compared: &Compared,
    changed: &'a BTreeSet<String>,
) -> BTreeSet<&'a str> {
    let own = item.among(changed);
    if !own.is_empty() {
        return own;
    }
    let inputs_of = |is_cause: &dyn Fn(&&Unit) -> bool| {
        let pairs = compared.pairs.iter().filter(|pair| pair.is_changed);
        let units = pairs.flat_map(Pair::units).filter(is_cause);
        let files = units.flat_map(|unit| unit.inputs.files.keys().chain([&unit.declared_in]));
        BTreeSet::from_iter(files.filter_map(|it| changed.get(it)).map(String::as_str))
    };
    let file = &item.files[0];
    let of_generators = inputs_of(&|it| it.declared_in == *file || it.inputs.has(file));
    if !of_generators.is_empty() {
        return of_generators;
    }
    inputs_of(&|it| it.hints.declares_units)
}

/// For a changed file that no other item covers: an item if the base's or the head's version has Knative content that
/// no build used.
fn unused_knative_file(file: &str, sides: [&Side; 2], usage: &Usage) -> Option<Unplanned> {
    let [base, head] = sides;
    // An environment that the change removes has no build at the head, and all that it had shows as deleted.
    let is_removed = head.discovery.units.is_empty() && !head.discovery.searches(file);
    if usage.is_planned_now(head, file) || (is_removed && usage.used[0].contains(file)) {
        return None;
    }
    for (side, used) in [(head, &usage.used[1]), (base, &usage.used[0])] {
        if !used.contains(file) && unused::is_knative_manifest(&side.files, file) {
            return Some(unused::unplanned_file(&side.files, file));
        }
    }
    if usage.is_used(file) {
        return None;
    }
    unused::unplanned_values(&base.files, file)
        .or_else(|| unused::unplanned_values(&head.files, file))
        .or_else(|| unused::unplanned_embedded([&base.files, &head.files], file))
}
