//! Following objects to their units, and building those that may declare more.

use std::collections::BTreeSet;

use crate::kube::Manifest;
use crate::value::FieldPath;
use crate::workspace::argo::ArgoCd;
use crate::workspace::declared::{Context, Declared, Deployer, Destination, title};
use crate::workspace::discovery::search::Search;
use crate::workspace::flux::Flux;
use crate::workspace::inputs::{has_kustomization_name, is_searched_for};
use crate::workspace::ledger::Omission;
use crate::workspace::render::render;
use crate::workspace::rendered::Rendered;
use crate::workspace::secrets::Secrets;
use crate::workspace::unit::{Unit, kind_and_name};

const DEPLOYERS: [&dyn Deployer; 2] = [&ArgoCd, &Flux];
/// A chart that makes an Application of itself with another name would go on for ever.
const MOST_LEVELS: usize = 20;
const MOST_UNITS: usize = 20_000;

/// All that follows from some objects.
#[derive(Default)]
pub(super) struct Walk {
    pub units: Vec<Unit>,
    pub omissions: Vec<(Destination, Omission)>,
    /// The files that a tool read to decide what it deploys.
    pub read: Vec<String>,
    /// The file of an object, and a file that this object has a use for and does not deploy.
    pub reserved: Vec<(String, String)>,
    /// The kind and name of each object whose units are not all known.
    pub incomplete: Vec<String>,
    pub secrets: Secrets,
    followed: BTreeSet<String>,
}

pub(super) struct Walker<'a> {
    search: &'a Search<'a>,
    git_repositories: Vec<Manifest>,
    /// Without Knative in the repository, no program is run to look for more Applications.
    pub may_build: bool,
}

/// The objects that wait for a ConfigMap or a Secret, and the names of those.
#[derive(Default)]
struct Waiting {
    objects: Vec<Manifest>,
    names: BTreeSet<String>,
}

pub(crate) fn is_followed(object: &Manifest) -> bool {
    DEPLOYERS
        .iter()
        .any(|deployer| deployer.deploys_from(object))
}

impl<'a> Walker<'a> {
    pub fn new(search: &'a Search<'a>) -> Self {
        let files = search.files;
        let mut git_repositories = Vec::new();
        // A search of a part of the repository cannot tell what the rest holds.
        let mut may_build = !search.is_searched("");
        for file in &search.unclaimed {
            let signs = files.signs(file);
            may_build |= signs.mentions_knative;
            if signs.defines_git_repository {
                git_repositories.extend(files.manifests(file).iter().cloned());
            }
        }
        let is_packed_knative =
            |file: &str| file.ends_with(".tgz") && files.signs(file).mentions_knative;
        Self {
            search,
            git_repositories,
            may_build: may_build
                || files
                    .tree
                    .files_under("")
                    .iter()
                    .any(|file| is_packed_knative(file)),
        }
    }

    /// `cluster` are the objects that are applied along with `starts`.
    pub fn walk(&self, starts: Vec<Manifest>, mut cluster: Vec<Manifest>) -> Walk {
        let mut walk = Walk::default();
        walk.followed.extend(starts.iter().map(identity));
        let mut pending = starts;
        let mut built = BTreeSet::new();
        let mut may_wait = true;
        for _ in 0..MOST_LEVELS {
            let waiting = self.expand_all(pending, &cluster, may_wait, &mut walk);
            let is_needed = |unit: &Unit| {
                let declares_more =
                    unit.signs.declares_units && (self.may_build || unit.is_plain());
                declares_more || may_define_any(unit, &waiting.names)
            };
            let mut next: Vec<usize> = (0..walk.units.len()).collect();
            next.retain(|index| !built.contains(index) && is_needed(&walk.units[*index]));
            self.prepare(next.iter().map(|index| &walk.units[*index]));
            // With nothing more to build, what is still wanted will not turn up.
            may_wait = !next.is_empty();
            pending = waiting.objects;
            for index in next {
                built.insert(index);
                let rendered = self.rendered(&walk.units[index]);
                walk.secrets.extend(&rendered.secrets);
                for object in rendered.input.manifests {
                    if is_followed(&object) && walk.followed.insert(identity(&object)) {
                        pending.push(object.clone());
                    }
                    cluster.push(object);
                }
            }
            if pending.is_empty() || walk.units.len() > MOST_UNITS {
                break;
            }
        }
        let unreached = pending.first().map(|object| self.beyond_the_limit(object));
        walk.omissions
            .extend(unreached.map(|omission| (Destination::Unknown, omission)));
        walk
    }

    pub fn prepare<'u>(&self, units: impl Iterator<Item = &'u Unit>) {
        let jobs: Vec<_> = units.map(|unit| (unit, false)).collect();
        self.search.builder.prepare(&jobs);
    }

    /// A failure is not lost here: the unit is built again when the sides are compared, and reported then.
    pub fn rendered(&self, unit: &Unit) -> Rendered {
        match self.search.builder.build(unit, false) {
            Ok(built) => render(unit, &built),
            Err(_) => Rendered::default(),
        }
    }

    pub fn file_of(&self, object: &Manifest) -> String {
        self.search.files.tree.path_named(object.origin.file())
    }

    fn expand_all(
        &self,
        mut objects: Vec<Manifest>,
        cluster: &[Manifest],
        may_wait: bool,
        walk: &mut Walk,
    ) -> Waiting {
        let mut waiting = Waiting::default();
        objects.reverse();
        while let Some(object) = objects.pop() {
            let mut declared = self.expand(&object, cluster);
            let needs_values = |unit: &Unit| unit.may_hold_knative() || unit.signs.declares_units;
            if may_wait && !declared.wanted.is_empty() && declared.units.iter().any(needs_values) {
                waiting.names.append(&mut declared.wanted);
                waiting.objects.push(object);
                continue;
            }
            declared
                .objects
                .retain(|generated| walk.followed.insert(identity(generated)));
            objects.extend(declared.objects.into_iter().rev());
            declared
                .units
                .retain(|unit| !self.search.is_excluded(&unit.path, true));
            walk.units.append(&mut declared.units);
            for omission in declared.omissions {
                walk.omissions
                    .push((declared.destination.clone(), omission));
            }
            walk.read.append(&mut declared.read);
            for file in declared.reserved {
                walk.reserved.push((self.file_of(&object), file));
            }
            if declared.is_incomplete {
                walk.incomplete.push(kind_and_name(&object));
            }
        }
        waiting
    }

    fn expand(&self, object: &Manifest, cluster: &[Manifest]) -> Declared {
        let context = Context {
            files: self.search.files,
            choices: &self.search.environment.choices,
            origins: self.search.origins,
            cluster,
            git_repositories: &self.git_repositories,
        };
        match DEPLOYERS
            .iter()
            .find(|deployer| deployer.deploys_from(object))
        {
            Some(deployer) => deployer.expand(object, &context),
            None => Declared::default(),
        }
    }

    fn beyond_the_limit(&self, object: &Manifest) -> Omission {
        let reason = format!(
            "{} lies beyond {MOST_LEVELS} levels of nesting or {MOST_UNITS} units",
            title(object)
        );
        let remedy = "check that no chart makes ever new Applications of itself";
        let place = object.origin.value(&FieldPath::of(&["metadata", "name"]));
        Omission::new(&self.file_of(object), reason, remedy).at(place)
    }
}

/// An object that turns up again, as Flux's bootstrap Kustomization does in its own build, is not followed again.
fn identity(object: &Manifest) -> String {
    let destination = &object.body["spec"]["destination"];
    let cluster = [destination["name"].str(), destination["server"].str()].concat();
    format!("{} {} {cluster}", kind_and_name(object), object.namespace)
}

/// Whether a unit may make a ConfigMap or a Secret with one of these names.
fn may_define_any(unit: &Unit, names: &BTreeSet<String>) -> bool {
    if names.is_empty() {
        return false;
    }
    for file in unit.inputs.paths().filter(|file| is_searched_for(file)) {
        let signs = unit.files.signs(file);
        if signs.defines_config_map || signs.holds_secret || has_kustomization_name(file) {
            let text = unit.files.text(file);
            if names.iter().any(|name| text.contains(name.as_str())) {
                return true;
            }
        }
    }
    false
}
