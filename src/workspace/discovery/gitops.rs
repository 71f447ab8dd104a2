//! Following Argo CD's and Flux's objects, from those that somebody applies by hand to all that they deploy.

use std::collections::{BTreeMap, BTreeSet};

use super::layout;
use super::search::{Finder, Search};
use crate::input::{Signs, path};
use crate::kube::{Manifest, Tool};
use crate::value::FieldPath;
use crate::workspace::argo::{ArgoCd, IN_CLUSTER};
use crate::workspace::declared::{Context, Declared, Deployer, title};
use crate::workspace::flux::Flux;
use crate::workspace::inputs::{
    has_kustomization_name, is_searched_for, names_a_file_elsewhere, variant_name,
};
use crate::workspace::ledger::Omission;
use crate::workspace::render::render;
use crate::workspace::rendered::Rendered;
use crate::workspace::secrets::Secrets;
use crate::workspace::unit::{Recipe, Unit, kind_and_name};

const DEPLOYERS: [&dyn Deployer; 2] = [&ArgoCd, &Flux];
/// A chart that makes an Application of itself with another name would go on for ever.
const MOST_LEVELS: usize = 20;
const MOST_UNITS: usize = 20_000;

pub(super) struct GitOps;

/// A unit of the layout that holds objects of Argo CD or Flux, and all that follows from those.
struct Root {
    seed: Unit,
    /// All that the seed holds.
    objects: Vec<Manifest>,
    /// Those of `objects` that no other's unit deploys, at which the walk starts.
    starts: Vec<Start>,
    walk: Walk,
}

struct Start {
    object: Manifest,
    file: String,
}

#[derive(Default)]
struct Walk {
    units: Vec<Unit>,
    omissions: Vec<Omission>,
    reserved: Vec<String>,
    incomplete: Vec<String>,
    secrets: Secrets,
    /// Each object that was followed, by its kind, name and destination.
    followed: BTreeSet<String>,
}

impl Finder for GitOps {
    fn find_units(&self, search: &mut Search) {
        // The environments of knplan.yaml say themselves what is applied to them.
        let has_objects = search
            .unclaimed
            .iter()
            .any(|file| search.files.signs(file).declares_units);
        if search.environment.name.is_some() || !has_objects {
            return;
        }
        let follower = Follower::new(search);
        let mut roots = follower.roots();
        if search.origins.assume_a_fork() {
            roots = follower.roots();
        }
        let homes = home_names(search, &roots);
        let mut ids = BTreeSet::new();
        for (root, home) in roots.into_iter().zip(homes) {
            search.found.ledger.leave_all_out(root.walk.omissions);
            search.found.incomplete.extend(root.walk.incomplete);
            search.found.secrets.extend(&root.walk.secrets);
            for file in &root.walk.reserved {
                search.reserve(file);
            }
            for mut unit in root.walk.units {
                unit.environment.get_or_insert_with(|| home.clone());
                while !ids.insert((unit.environment.clone(), unit.id.clone())) {
                    unit.id.push_str(" again");
                }
                search.add(unit);
            }
        }
    }
}

struct Follower<'a> {
    search: &'a Search<'a>,
    git_repositories: Vec<Manifest>,
    /// Without Knative in the repository, no program is run to look for more Applications.
    may_build: bool,
}

impl<'a> Follower<'a> {
    fn new(search: &'a Search<'a>) -> Self {
        let files = search.files;
        let mut git_repositories = Vec::new();
        let mut may_build = false;
        for file in &search.unclaimed {
            let signs = files.signs(file);
            may_build |= signs.mentions_knative;
            if signs.defines_git_repository {
                git_repositories.extend(files.manifests(file).iter().cloned());
            }
        }
        let is_packed_knative =
            |file: &str| file.ends_with(".tgz") && files.signs(file).mentions_knative;
        let mut all_files = search
            .folders()
            .iter()
            .flat_map(|folder| files.tree.files_under(folder));
        Self {
            search,
            git_repositories,
            may_build: may_build || all_files.any(|file| is_packed_knative(&file)),
        }
    }

    /// Plain files come first, since they cost no build, and often show that a kustomization or a chart is no root.
    fn roots(&self) -> Vec<Root> {
        let mut roots: Vec<Root> = Vec::new();
        let mut claimed = BTreeSet::new();
        let mut kustomizations = Vec::new();
        let mut charts = Vec::new();
        if self.may_be_built_from() {
            kustomizations = layout::kustomizations(self.search);
            charts = layout::charts(self.search);
        }
        let listed = kustomizations
            .iter()
            .chain(&charts)
            .flat_map(|unit| unit.inputs.paths());
        let plain = plain_seeds(self.search, &listed.collect());
        for mut seeds in [plain, kustomizations, charts] {
            seeds.retain(|seed| seed.signs.declares_units && (seed.is_plain() || self.may_build));
            // A chart's templates may be used while one of its values files is not.
            let is_used = |seed: &Unit| {
                claimed.contains(&seed.declared_in)
                    || claimed.contains(&path::join(&seed.path, "Chart.yaml"))
            };
            seeds.retain(|seed| seed.is_plain() || !is_used(seed));
            let jobs: Vec<_> = seeds.iter().map(|seed| (seed, false)).collect();
            self.search.builder.prepare(&jobs);
            for seed in seeds {
                let root = self.root(seed);
                let units = root.walk.units.iter();
                claimed.extend(units.flat_map(|unit| unit.inputs.files.keys().cloned()));
                roots.push(root);
            }
        }
        for position in drop_deployed_starts(&mut roots) {
            roots[position].walk = self.walk(&roots[position]);
        }
        drop_deployed_roots(&mut roots);
        roots
    }

    /// Whether a file that declares units may be a part of a kustomization or a chart. One that is, is nearly always in
    /// its folder; but a kustomization without restrictions can also name a file elsewhere.
    fn may_be_built_from(&self) -> bool {
        let search = self.search;
        let declaring = search
            .unclaimed
            .iter()
            .filter(|file| search.files.signs(file).declares_units);
        let is_in_a_build = |file: &String| {
            let is_built = |folder: &str| {
                search.kustomization_folders.contains(folder)
                    || path::file_name(folder) == "templates"
            };
            path::ancestors(file).any(is_built)
        };
        let mut kustomizations = search
            .unclaimed
            .iter()
            .filter(|file| has_kustomization_name(file));
        declaring.into_iter().any(is_in_a_build)
            || kustomizations.any(|file| names_a_file_elsewhere(search.files, file))
    }

    fn root(&self, seed: Unit) -> Root {
        let objects = self.rendered(&seed).input.manifests;
        let start = |object: &Manifest| Start {
            object: object.clone(),
            file: self.search.files.tree.path_named(object.origin.file()),
        };
        let declarations = objects
            .iter()
            .filter(|object| deployer_of(object).is_some());
        let mut root = Root {
            starts: declarations.map(start).collect(),
            seed,
            objects,
            walk: Walk::default(),
        };
        root.walk = self.walk(&root);
        root
    }

    fn walk(&self, root: &Root) -> Walk {
        let mut walk = Walk::default();
        let mut cluster = root.objects.clone();
        let mut pending: Vec<Manifest> = root
            .starts
            .iter()
            .map(|start| start.object.clone())
            .collect();
        walk.followed.extend(pending.iter().map(identity));
        let mut rendered = BTreeSet::new();
        let mut is_stuck = false;
        for _ in 0..MOST_LEVELS {
            let (waiting, wanted) = self.expand_all(pending, &cluster, is_stuck, &mut walk);
            let is_needed = |unit: &Unit| {
                (unit.signs.declares_units && (self.may_build || unit.is_plain()))
                    || names_any(unit, &wanted)
            };
            let next: Vec<usize> = (0..walk.units.len())
                .filter(|it| !rendered.contains(it) && is_needed(&walk.units[*it]))
                .collect();
            self.search.builder.prepare(
                &next
                    .iter()
                    .map(|index| (&walk.units[*index], false))
                    .collect::<Vec<_>>(),
            );
            pending = waiting;
            // With nothing more to build, what is still wanted will not turn up.
            is_stuck = next.is_empty();
            for index in next {
                rendered.insert(index);
                let output = self.rendered(&walk.units[index]);
                walk.secrets.extend(&output.secrets);
                for object in output.input.manifests {
                    if deployer_of(&object).is_some() && walk.followed.insert(identity(&object)) {
                        pending.push(object.clone());
                    }
                    cluster.push(object);
                }
            }
            if pending.is_empty() || walk.units.len() > MOST_UNITS {
                break;
            }
        }
        walk.omissions
            .extend(pending.first().map(|object| self.beyond_the_limit(object)));
        walk
    }

    /// Returns the objects that wait for a ConfigMap or a Secret, and the names of those.
    fn expand_all(
        &self,
        mut objects: Vec<Manifest>,
        cluster: &[Manifest],
        is_final: bool,
        walk: &mut Walk,
    ) -> (Vec<Manifest>, BTreeSet<String>) {
        let mut waiting = Vec::new();
        let mut wanted = BTreeSet::new();
        objects.reverse();
        while let Some(object) = objects.pop() {
            let declared = self.expand(&object, cluster);
            let needs_values = declared
                .units
                .iter()
                .any(|it| it.may_hold_knative() || it.signs.declares_units);
            if !declared.wanted.is_empty() && needs_values && !is_final {
                wanted.extend(declared.wanted);
                waiting.push(object);
                continue;
            }
            objects.extend(
                declared
                    .objects
                    .into_iter()
                    .rev()
                    .filter(|it| walk.followed.insert(identity(it))),
            );
            walk.omissions.extend(declared.omissions);
            walk.reserved.extend(declared.reserved);
            walk.incomplete
                .extend(declared.is_incomplete.then(|| kind_and_name(&object)));
            // What lies outside the named paths is excluded by the user, as is what `exclude` matches.
            let is_wanted = |unit: &Unit| {
                self.search.is_searched(&unit.path) && !self.search.is_excluded(&unit.path, true)
            };
            walk.units
                .extend(declared.units.into_iter().filter(is_wanted));
        }
        (waiting, wanted)
    }

    fn expand(&self, object: &Manifest, cluster: &[Manifest]) -> Declared {
        let context = Context {
            files: self.search.files,
            choices: &self.search.environment.choices,
            origins: self.search.origins,
            cluster,
            git_repositories: &self.git_repositories,
        };
        deployer_of(object)
            .map(|it| it.expand(object, &context))
            .unwrap_or_default()
    }

    /// A failure is not lost here: the unit is built again when the sides are compared, and reported then.
    fn rendered(&self, unit: &Unit) -> Rendered {
        let built = self.search.builder.build(unit, false);
        built.map(|built| render(unit, &built)).unwrap_or_default()
    }

    fn beyond_the_limit(&self, object: &Manifest) -> Omission {
        let file = self.search.files.tree.path_named(object.origin.file());
        let reason = format!(
            "{} lies beyond {MOST_LEVELS} levels of nesting or {MOST_UNITS} units",
            title(object)
        );
        Omission::new(
            &file,
            reason,
            "check that no chart makes ever new Applications of itself",
        )
        .at(object.origin.value(&FieldPath::of(&["metadata", "name"])))
    }
}

/// A seed for each folder with plain files that declare units. The files beside them may hold their variables.
/// `listed` are the files that are a part of a kustomization or a chart.
fn plain_seeds(search: &Search, listed: &BTreeSet<&str>) -> Vec<Unit> {
    let files = search.files;
    let mut declaring = layout::plain_files(search, |signs| signs.declares_units);
    declaring.retain(|file| !listed.contains(file.as_str()));
    let mut by_folder: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for file in &declaring {
        by_folder
            .entry(path::parent(file))
            .or_default()
            .push(file.clone());
    }
    let is_context = |signs: Signs| {
        !signs.declares_units
            && (signs.defines_config_map || signs.holds_secret || signs.defines_git_repository)
    };
    for file in search
        .unclaimed
        .iter()
        .filter(|file| path::is_manifest(file))
    {
        if let Some(members) = by_folder.get_mut(path::parent(file))
            && is_context(files.signs(file))
        {
            members.push(file.clone());
        }
    }
    let seed = |(folder, members): (&str, Vec<String>)| {
        let first = members[0].clone();
        Unit::new(
            files,
            Recipe::FoundFiles(members),
            folder,
            &first,
            search.namespace(),
        )
    };
    by_folder.into_iter().map(seed).collect()
}

/// An object that another's unit deploys is followed from there, since that may patch it and says where it goes.
/// Flux's bootstrap Kustomization deploys itself, and stays. Returns the positions of the roots that have lost a start.
fn drop_deployed_starts(roots: &mut [Root]) -> Vec<usize> {
    let start_files: BTreeSet<String> = roots
        .iter()
        .flat_map(|root| &root.starts)
        .map(|start| start.file.clone())
        .collect();
    // For each of those files, the files of the starts that deploy it.
    let mut deployers: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    // For each start, by its file and name, those of the files that it deploys.
    let mut deployed: BTreeMap<(String, String), BTreeSet<String>> = BTreeMap::new();
    for unit in roots.iter().flat_map(|root| &root.walk.units) {
        let (Some(declaration), true) =
            (unit.declaration(), start_files.contains(&unit.declared_in))
        else {
            continue;
        };
        for file in unit.inputs.paths().filter_map(|file| start_files.get(file)) {
            deployers
                .entry(file)
                .or_default()
                .insert(unit.declared_in.clone());
            for name in declaration.lineage() {
                deployed
                    .entry((unit.declared_in.clone(), name))
                    .or_default()
                    .insert(file.clone());
            }
        }
    }
    let stays = |start: &Start| {
        let own = deployed.get(&(start.file.clone(), kind_and_name(&start.object)));
        let others = deployers.get(&start.file);
        others.is_none_or(|others| own.is_some_and(|own| others.is_subset(own)))
    };
    let mut changed = Vec::new();
    for (position, root) in roots.iter_mut().enumerate() {
        if !root.starts.iter().all(stays) {
            root.starts.retain(stays);
            changed.push(position);
        }
    }
    changed
}

/// Some roots turn out to be deployed only further down another's walk.
fn drop_deployed_roots(roots: &mut Vec<Root>) {
    roots.retain(|root| !root.starts.is_empty());
    let mut index = 0;
    while index < roots.len() {
        let is_deployed = |file: &String| {
            let others = roots
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != index);
            others
                .flat_map(|(_, root)| &root.walk.units)
                .any(|unit| unit.inputs.files.contains_key(file))
        };
        // Several overlays may be made of one file, so a built seed goes by its own top file.
        let root = &roots[index];
        let is_covered = if root.seed.is_plain() {
            root.starts.iter().all(|start| is_deployed(&start.file))
        } else {
            is_deployed(&root.seed.declared_in)
        };
        if is_covered {
            roots.remove(index);
        } else {
            index += 1;
        }
    }
}

/// What the cluster is called that each root's tool runs in.
///
/// For Flux that is the root's folder. Argo CD calls its own `in-cluster`; but where several roots define one
/// Application, or a chart makes them for each of its values files, there is an Argo CD for each.
fn home_names(search: &Search, roots: &[Root]) -> Vec<String> {
    let own_units = |root: &Root| -> BTreeSet<String> {
        let units = root.walk.units.iter();
        let own = units.filter(|unit| unit.environment.is_none() && unit.shows_knative());
        own.map(|unit| unit.id.clone()).collect()
    };
    let mut definers: BTreeMap<String, usize> = BTreeMap::new();
    for id in roots.iter().flat_map(own_units) {
        *definers.entry(id).or_default() += 1;
    }
    let home = |root: &Root| {
        let is_flux = root
            .starts
            .iter()
            .any(|start| start.object.body["apiVersion"].str().contains("fluxcd.io"));
        let is_one_of_several = own_units(root).iter().any(|id| definers[id] > 1);
        if is_flux {
            search.files.way_to(flux_folder(root))
        } else if is_one_of_several || variant_name(&root.seed.declared_in).is_some() {
            root.seed.name.clone()
        } else {
            IN_CLUSTER.to_owned()
        }
    };
    roots.iter().map(home).collect()
}

/// `flux bootstrap` keeps its own files in a subfolder of the cluster's.
fn flux_folder(root: &Root) -> &str {
    let deploys_the_root = |unit: &&Unit| {
        unit.declaration()
            .is_some_and(|it| it.tool == Tool::FluxKustomization)
            && unit.inputs.files.contains_key(&unit.declared_in)
            && path::is_within(&root.seed.path, &unit.path)
    };
    let bootstrap = root.walk.units.iter().find(deploys_the_root);
    bootstrap.map_or(&root.seed.path, |unit| &unit.path)
}

fn deployer_of(object: &Manifest) -> Option<&'static dyn Deployer> {
    DEPLOYERS
        .into_iter()
        .find(|deployer| deployer.deploys_from(object))
}

/// An object that turns up again, as Flux's bootstrap Kustomization does in its own build, is not followed again.
fn identity(object: &Manifest) -> String {
    let destination = &object.body["spec"]["destination"];
    let cluster = [destination["name"].str(), destination["server"].str()].concat();
    format!(
        "{} {}/{} {cluster}",
        object.body["kind"].str(),
        object.namespace,
        object.name()
    )
}

/// Whether a unit may make a ConfigMap or a Secret with one of these names.
fn names_any(unit: &Unit, names: &BTreeSet<String>) -> bool {
    if names.is_empty() {
        return false;
    }
    unit.inputs
        .paths()
        .filter(|file| is_searched_for(file))
        .any(|file| {
            let signs = unit.files.signs(file);
            let may_define =
                signs.defines_config_map || signs.holds_secret || has_kustomization_name(file);
            may_define && {
                let text = unit.files.text(file);
                names.iter().any(|name| text.contains(name.as_str()))
            }
        })
}
