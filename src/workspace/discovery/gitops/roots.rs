//! Finds the GitOps objects that somebody applies by hand, such as an app of apps: those that no other object deploys.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::walk::{Walk, Walker};
use crate::input::{ContentHints, path};
use crate::kube::Manifest;
use crate::workspace::discovery::layout;
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::{has_kustomization_name, is_gitops_object, names_a_file_elsewhere};
use crate::workspace::unit::{Recipe, Unit, kind_and_name};

/// A folder, kustomization or chart that is applied by hand, and everything that its GitOps objects deploy.
pub(super) struct Root {
    pub unit: Unit,
    /// All the objects of `unit`.
    objects: Vec<Manifest>,
    /// The GitOps objects among them, at which the walk starts, each after its file.
    pub entry_points: Vec<(String, Manifest)>,
    pub walk: Walk,
}

impl Root {
    /// The files that somebody would apply. Several overlays may share a manifest, so a kustomization or a chart is
    /// identified by its own file.
    pub(crate) fn files(&self) -> Vec<String> {
        match self.unit.is_plain() {
            true => Vec::from_iter(self.entry_points.iter().map(|(file, _)| file.clone())),
            false => vec![self.unit.declared_in.clone()],
        }
    }

    fn new(unit: Unit, walker: &Walker) -> Self {
        let mut walk = Walk::default();
        let objects = walker.rendered(&unit, &mut walk.unplanned).manifests;
        let entry_points = objects.iter().filter(|it| is_gitops_object(it));
        let with_file = |it: &Manifest| (walker.search.files.file_of(it), it.clone());
        let mut root = Self {
            entry_points: entry_points.map(with_file).collect(),
            unit,
            objects,
            walk,
        };
        if !root.entry_points.is_empty() {
            root.follow(walker);
        }
        root
    }

    fn follow(&mut self, walker: &Walker) {
        let entry_points = self.entry_points.iter().map(|(_, it)| it.clone());
        self.walk = walker.walk(entry_points.collect(), self.objects.clone());
    }

    /// The files that its GitOps objects deploy or exclude.
    fn used_files(&self) -> impl Iterator<Item = &str> {
        let inputs = self.walk.units.iter().flat_map(|unit| unit.inputs.paths());
        inputs.chain(self.walk.claimed.iter().map(|(_, file)| file.as_str()))
    }
}

/// Plain files come first. They need no build, and they often deploy the kustomizations and charts, which then need not
/// be built as roots.
pub(super) fn find(search: &Search) -> Vec<Root> {
    let walker = Walker::new(search);
    let mut built = Vec::new();
    if may_have_built_roots(search, &walker) {
        built = vec![layout::kustomizations(search), layout::charts(search)];
    }
    let listed = built.iter().flatten().flat_map(|unit| unit.inputs.paths());
    let plain = plain_roots(search, &walker, &listed.collect());

    let mut roots = Vec::from_iter(plain.into_iter().map(|unit| Root::new(unit, &walker)));
    for mut units in built {
        units.retain(|unit| walker.may_declare_more(unit));
        if !units.is_empty() {
            let used: FxHashSet<&str> = roots.iter().flat_map(Root::used_files).collect();
            // A chart's templates may be used while one of its values files is not.
            let is_used = |unit: &Unit| {
                used.contains(unit.declared_in.as_str())
                    || used.contains(path::join(&unit.path, "Chart.yaml").as_str())
            };
            units.retain(|unit| !is_used(unit));
        }
        walker.prepare(units.iter());
        roots.extend(units.into_iter().map(|unit| Root::new(unit, &walker)));
    }
    drop_deployed_entry_points(&mut roots, &walker);
    drop_deployed_roots(&mut roots);
    roots
}

/// Whether a file with GitOps objects may belong to a kustomization or a chart. Nearly always it is then inside that
/// folder, but with `LoadRestrictionsNone` a kustomization can also list a file elsewhere.
fn may_have_built_roots(search: &Search, walker: &Walker) -> bool {
    let is_built = |folder: &str| {
        search.kustomization_folders.contains(folder) || path::file_name(folder) == "templates"
    };
    search.unclaimed.iter().any(|file| {
        (walker.declares_units(file) && path::ancestors(file).any(is_built))
            || (has_kustomization_name(file) && names_a_file_elsewhere(search.files, file))
    })
}

/// A unit for each folder that has plain files with GitOps objects. It includes the files beside them that may hold
/// their variables or sources. `listed` are the files that belong to a kustomization or a chart.
fn plain_roots(search: &Search, walker: &Walker, listed: &BTreeSet<&str>) -> Vec<Unit> {
    let mut by_folder: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in layout::plain_files(search, ContentHints::has_gitops_objects) {
        if walker.declares_units(&file) && !listed.contains(file.as_str()) {
            let folder = path::parent(&file).to_owned();
            by_folder.entry(folder).or_default().push(file);
        }
    }
    let is_context = |hints: ContentHints| {
        !hints.declares_units
            && (hints.defines_config_map || hints.holds_secret || hints.defines_git_repository)
    };
    for file in search.unclaimed.iter().filter(|it| path::is_manifest(it)) {
        if let Some(members) = by_folder.get_mut(path::parent(file))
            && is_context(search.files.hints(file))
            && !members.contains(file)
        {
            members.push(file.clone());
        }
    }
    let mut units = Vec::new();
    for (folder, members) in by_folder {
        let first = members[0].clone();
        units.push(search.unit(Recipe::FoundFiles(members), &folder, &first));
    }
    units
}

/// Drops the entry points that another GitOps object deploys or excludes. A deployed one is followed from its parent
/// instead, which may patch it and decides its cluster. Flux's bootstrap Kustomization deploys itself, and is kept.
fn drop_deployed_entry_points(roots: &mut [Root], walker: &Walker) {
    let entry_points = roots.iter().flat_map(|root| &root.entry_points);
    let entry_files: FxHashSet<String> = entry_points.map(|(file, _)| file.clone()).collect();
    // For each of those files, the files of the entry points that deploy or exclude it.
    let mut users: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    // For each entry point, by its file and name, which of those files it deploys.
    let mut deployed: FxHashMap<(String, String), BTreeSet<String>> = FxHashMap::default();
    for unit in roots.iter().flat_map(|root| &root.walk.units) {
        let (Some(user), Some(declaration)) =
            (entry_files.get(&unit.declared_in), unit.declaration())
        else {
            continue;
        };
        for file in unit.inputs.paths().filter_map(|file| entry_files.get(file)) {
            users.entry(file).or_default().insert(user.clone());
            for name in declaration.lineage() {
                let own = deployed.entry((user.clone(), name)).or_default();
                own.insert(file.clone());
            }
        }
    }
    for (user, file) in roots.iter().flat_map(|root| &root.walk.claimed) {
        if let Some(file) = entry_files.get(file).filter(|it| *it != user) {
            users.entry(file).or_default().insert(user.clone());
        }
    }
    let stays = |(file, object): &(String, Manifest)| {
        let own = deployed.get(&(file.clone(), kind_and_name(object)));
        let is_only_itself = |users: &BTreeSet<String>| own.is_some_and(|own| users.is_subset(own));
        users.get(file).is_none_or(is_only_itself)
    };
    for root in roots {
        if !root.entry_points.iter().all(stays) {
            root.entry_points.retain(stays);
            root.follow(walker);
        }
    }
}

/// Drops the roots that another root deploys through more than one level of objects.
fn drop_deployed_roots(roots: &mut Vec<Root>) {
    roots.retain(|root| !root.entry_points.is_empty() || !root.walk.unplanned.is_empty());
    let files = roots.iter().flat_map(Root::files);
    let mut users = FxHashMap::from_iter(files.map(|file| (file, BTreeSet::new())));
    for (position, root) in roots.iter().enumerate() {
        for file in root.used_files() {
            if let Some(positions) = users.get_mut(file) {
                positions.insert(position);
            }
        }
    }
    // Of two that deploy each other, one has to stay.
    let mut dropped = BTreeSet::new();
    for (position, root) in roots.iter().enumerate() {
        let is_another = |user: &usize| *user != position && !dropped.contains(user);
        let is_deployed = |file: &String| users[file].iter().any(is_another);
        if root.files().iter().all(is_deployed) {
            dropped.insert(position);
        }
    }
    for position in dropped.into_iter().rev() {
        roots.remove(position);
    }
}
