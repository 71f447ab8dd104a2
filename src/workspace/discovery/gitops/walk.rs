//! Expands GitOps objects into units, and builds each unit that may hold more GitOps objects, level by level.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::unreadable;
use crate::input::ContentHints;
use crate::kube::Manifest;
use crate::parallel::Memo;
use crate::redact::Secrets;
use crate::value::{Text, Value};
use crate::workspace::declared::{Context, Declared, Destination};
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::{
    Tool, has_kustomization_name, is_gitops_object, is_manifest_or_template,
};
use crate::workspace::render::render;
use crate::workspace::rendered::Rendered;
use crate::workspace::unit::{FoundBy, Unit, kind_and_name};
use crate::workspace::unplanned::{Change, Unplanned};
use crate::workspace::{argo, flux};

/// A chart that makes an Application of itself with another name would go on for ever.
const MAX_LEVELS: usize = 20;
const MAX_UNITS: usize = 20_000;

/// Everything that some GitOps objects deploy, directly or through others.
#[derive(Default)]
pub(super) struct Walk {
    pub units: Vec<Unit>,
    pub unplanned: Vec<(Destination, Unplanned)>,
    /// The files that a tool read to decide what it deploys.
    pub read: Vec<String>,
    /// Pairs of a GitOps object's file, and a file that belongs to that object and that it does not deploy.
    pub claimed: Vec<(String, String)>,
    /// The kind and name of each object whose units are not all known.
    pub incomplete: Vec<String>,
    pub secrets: Secrets,
    /// For each of `units`, the position of the unit that deploys its GitOps object.
    parents: Vec<Option<usize>>,
    visited: Visited,
}

/// An object, and where it is applied.
struct Applied {
    object: Manifest,
    /// None for the cluster that the entry points are applied to.
    cluster: Option<String>,
    /// The position of the unit that deploys it. An entry point has none.
    parent: Option<usize>,
}

/// The objects that are known to be in each cluster.
type Clusters = BTreeMap<Option<String>, Vec<Manifest>>;

/// An object's destination cluster, its kind and name, and its namespace.
type Identity = (Option<String>, String, Text);

/// The objects that a walk has already met.
#[derive(Default)]
struct Visited {
    specs: BTreeMap<Identity, Vec<Value>>,
    /// The entry points, each with its file.
    entry_points: BTreeSet<(Identity, String)>,
}

pub(super) struct Walker<'a> {
    pub search: &'a Search<'a>,
    by_kind: Memo<String, Arc<Vec<Manifest>>>,
    by_text: Memo<String, Arc<Vec<String>>>,
    /// The files with a HelmRelease of a remote chart that is related to Knative, where a scan of the text alone does
    /// not show that.
    knative_releases: BTreeSet<&'a str>,
    /// Whether kustomize and Helm are run to find more GitOps objects. They are not if the repository has nothing about
    /// Knative.
    pub may_build: bool,
}

/// The objects that refer to a ConfigMap or a Secret which a later build may produce, and the names of those.
#[derive(Default)]
struct Waiting {
    objects: Vec<Applied>,
    names: BTreeSet<String>,
}

impl<'a> Walker<'a> {
    pub(crate) fn new(search: &'a Search<'a>) -> Self {
        let files = search.files;
        let mut walker = Self {
            search,
            by_kind: Memo::default(),
            by_text: Memo::default(),
            knative_releases: BTreeSet::new(),
            // A search of a part of the repository cannot tell what the rest holds.
            may_build: !search.found.searches(""),
        };
        let mut all = ContentHints::default();
        for file in &search.found.files {
            let hints = files.hints(file);
            all = all.and(hints);
            let has_knative = |object: &Manifest| {
                let declared = walker.expand(object, &[]);
                declared.unplanned.iter().any(|it| it.is_about_knative)
            };
            if hints.defines_helm_release
                && !hints.declares_units
                && files.manifests(file).iter().any(has_knative)
            {
                walker.knative_releases.insert(file);
            }
        }
        let is_packed_knative =
            |file: &str| file.ends_with(".tgz") && files.hints(file).mentions_knative;
        walker.may_build = walker.may_build
            || all.mentions_knative
            || may_have_knative_release(all)
            || !walker.knative_releases.is_empty()
            || files.under("").iter().any(|file| is_packed_knative(file));
        walker
    }

    /// Whether a file has objects that are worth following.
    pub(crate) fn declares_units(&self, file: &str) -> bool {
        self.search.files.hints(file).declares_units || self.knative_releases.contains(file)
    }

    pub(crate) fn may_declare_more(&self, unit: &Unit) -> bool {
        let mut releases = self.knative_releases.iter();
        let may_be_knative = !unit.is_plain() && may_have_knative_release(unit.hints);
        (self.may_build || unit.is_plain())
            && (unit.hints.declares_units
                || may_be_knative
                || releases.any(|it| unit.inputs.has(it)))
    }

    /// `cluster` are the objects that are applied along with `entry_points`.
    pub(crate) fn walk(&self, entry_points: Vec<Manifest>, cluster: Vec<Manifest>) -> Walk {
        let mut walk = Walk::default();
        let mut clusters = Clusters::from([(None, cluster)]);
        let by_hand = |object| Applied {
            object,
            cluster: None,
            parent: None,
        };
        let mut pending: Vec<Applied> = entry_points.into_iter().map(by_hand).collect();
        for entry in &pending {
            walk.visited.add_entry_point(entry);
        }
        let mut built = BTreeSet::new();
        let mut may_wait = true;
        for _ in 0..MAX_LEVELS {
            let waiting = self.expand_all(pending, &clusters, may_wait, &mut walk);
            let is_needed =
                |unit: &Unit| self.may_declare_more(unit) || may_define_any(unit, &waiting.names);
            let mut next: Vec<usize> = (0..walk.units.len()).collect();
            next.retain(|index| !built.contains(index) && is_needed(&walk.units[*index]));
            self.prepare(next.iter().map(|index| &walk.units[*index]));
            // Once nothing is left to build, a missing ConfigMap or Secret will not turn up.
            may_wait = !next.is_empty();
            pending = waiting.objects;
            for index in next {
                built.insert(index);
                let rendered = self.rendered(&walk.units[index], &mut walk.unplanned);
                walk.secrets.extend(&rendered.secrets);
                let cluster = &walk.units[index].environment;
                let objects = rendered.manifests;
                for object in objects.iter().filter(|it| is_gitops_object(it)) {
                    let child = Applied {
                        object: object.clone(),
                        cluster: cluster.clone(),
                        parent: Some(index),
                    };
                    pending.extend(walk.visited.is_new(&child).then_some(child));
                }
                // A named destination may be an alias of Argo CD's own cluster, so its Secrets may register other
                // clusters.
                if cluster.is_some() {
                    let is_secret = |it: &&Manifest| it.kind_name().ends_with("Secret");
                    let own = clusters.entry(None).or_default();
                    own.splice(..0, objects.iter().filter(is_secret).cloned());
                }
                clusters.entry(cluster.clone()).or_default().extend(objects);
            }
            if pending.is_empty() || walk.units.len() > MAX_UNITS {
                break;
            }
        }
        if let Some(skipped) = pending.first() {
            let item = self.over_the_limit(&skipped.object);
            walk.unplanned.push((Destination::Unknown, item));
        }
        walk
    }

    pub(crate) fn prepare<'u>(&self, units: impl Iterator<Item = &'u Unit>) {
        let jobs: Vec<_> = units.map(|unit| (unit, false)).collect();
        self.search.builder.prepare(&jobs);
    }

    /// A build error is not lost here: it is reported when the unit is built again for the comparison. What the unit's
    /// GitOps objects may deploy is added to `unplanned`.
    pub(crate) fn rendered(
        &self,
        unit: &Unit,
        unplanned: &mut Vec<(Destination, Unplanned)>,
    ) -> Rendered {
        match self.search.builder.build(unit, false) {
            Ok(built) => render(unit, &built),
            Err(_) => {
                let hidden = unreadable::of_failed(unit).into_iter();
                unplanned.extend(hidden.map(|it| (Destination::Unknown, it)));
                Rendered::default()
            }
        }
    }

    fn expand_all(
        &self,
        mut objects: Vec<Applied>,
        clusters: &Clusters,
        may_wait: bool,
        walk: &mut Walk,
    ) -> Waiting {
        let mut waiting = Waiting::default();
        objects.reverse();
        while let Some(applied) = objects.pop() {
            let object = &applied.object;
            let mut declared = self.expand(object, &clusters[&applied.cluster]);
            let needs_values = |unit: &Unit| unit.may_hold_knative() || unit.hints.declares_units;
            let may_matter = declared.units.iter().any(needs_values)
                || ((declared.is_incomplete || !declared.objects.is_empty()) && self.may_build);
            if may_wait && !declared.missing_references.is_empty() && may_matter {
                waiting.names.append(&mut declared.missing_references);
                waiting.objects.push(applied);
                continue;
            }
            let generated = declared.objects.into_iter().map(|object| Applied {
                object,
                cluster: applied.cluster.clone(),
                ..applied
            });
            let generated: Vec<_> = generated.filter(|it| walk.visited.is_new(it)).collect();
            objects.extend(generated.into_iter().rev());
            for unit in declared.units {
                if !self.search.is_excluded(&unit.path, true) {
                    walk.add(unit, &applied);
                }
            }
            for mut item in declared.unplanned {
                if let Change::InputsOr(fingerprint) = &mut item.change {
                    fingerprint.push_str(&object.body["spec"]["destination"].to_string());
                }
                walk.mark_ancestors(applied.parent.filter(|_| item.is_about_knative));
                walk.unplanned.push((applied.destination(), item));
            }
            walk.read.append(&mut declared.read);
            for file in declared.claimed {
                walk.claimed.push((self.search.files.file_of(object), file));
            }
            if declared.is_incomplete {
                walk.incomplete.push(kind_and_name(object));
            }
        }
        waiting
    }

    fn expand(&self, object: &Manifest, cluster: &[Manifest]) -> Declared {
        let context = Context {
            object,
            files: self.search.files,
            options: &self.search.environment.options,
            resolver: self.search.resolver,
            cluster,
            searched: &self.search.found.files,
            by_kind: &self.by_kind,
            by_text: &self.by_text,
        };
        let mut declared = Declared::default();
        let result = match Tool::of(object) {
            Some(Tool::ArgoCd) => argo::expand(&context, &mut declared),
            Some(Tool::Flux) => flux::expand(&context, &mut declared),
            None => Ok(()),
        };
        if let Err(item) = result {
            declared.add_unknown(*item);
        }
        declared
    }

    fn over_the_limit(&self, object: &Manifest) -> Unplanned {
        let name = object.title();
        let reason = format!(
            "{name} is past knplan's limit of {MAX_LEVELS} levels of nesting or {MAX_UNITS} units"
        );
        let remedy =
            "check that no chart creates an Application of itself under a new name each time";
        Unplanned::new(&self.search.files.file_of(object), reason, remedy).at(object.name_place())
    }
}

/// A patch or a generated ConfigMap of values may make a release about Knative, although its own file is not.
fn may_have_knative_release(hints: ContentHints) -> bool {
    hints.defines_helm_release && hints.has_the_word
}

impl Walk {
    fn add(&mut self, mut unit: Unit, applied: &Applied) {
        if unit.environment.is_none() && applied.cluster.is_some() {
            unit.environment.clone_from(&applied.cluster);
            unit.has_explicit_cluster = true;
        }
        let parent = applied.parent.and_then(|it| self.units[it].declaration());
        if let (FoundBy::GitOps(declaration), Some(parent)) = (&mut unit.found_by, parent) {
            declaration.ancestors = [parent.lineage(), parent.ancestors.clone()].concat();
        }
        self.mark_ancestors(applied.parent.filter(|_| unit.shows_knative()));
        self.units.push(unit);
        self.parents.push(applied.parent);
    }

    fn mark_ancestors(&mut self, parent: Option<usize>) {
        for index in std::iter::successors(parent, |it| self.parents[*it]) {
            if let FoundBy::GitOps(declaration) = &mut self.units[index].found_by {
                declaration.has_knative_descendants = true;
            }
        }
    }
}

impl Applied {
    /// An object with no destination of its own deploys to the cluster that it is applied to.
    fn destination(&self) -> Destination {
        let destination = match Tool::of(&self.object) {
            Some(Tool::ArgoCd) => argo::destination(&self.object),
            Some(Tool::Flux) => flux::destination(&self.object),
            None => Destination::Unknown,
        };
        match destination {
            Destination::Known(None) => Destination::Known(self.cluster.clone()),
            other => other,
        }
    }

    fn identity(&self) -> Identity {
        let cluster = match self.destination() {
            Destination::Known(cluster) => cluster,
            Destination::Unknown => self.cluster.clone(),
        };
        let object = &self.object;
        (cluster, kind_and_name(object), object.namespace.clone())
    }
}

impl Visited {
    fn add_entry_point(&mut self, entry: &Applied) {
        self.is_new(entry);
        let file = entry.object.origin.file().to_owned();
        self.entry_points.insert((entry.identity(), file));
    }

    /// Records an object, and returns whether it has to be followed. A known name with a different `spec` counts as
    /// new, since it may be for another, unnamed cluster. An entry point never does: Flux's bootstrap Kustomization
    /// deploys itself, and may patch itself as it does.
    fn is_new(&mut self, applied: &Applied) -> bool {
        let (identity, object) = (applied.identity(), &applied.object);
        let entry = (identity.clone(), object.origin.file().to_owned());
        let is_entry_point = self.entry_points.contains(&entry);
        let specs = self.specs.entry(identity).or_default();
        let is_new = !is_entry_point && !specs.contains(&object.body["spec"]);
        specs.extend(is_new.then(|| object.body["spec"].clone()));
        is_new
    }
}

/// Whether a unit may make a ConfigMap or a Secret with one of these names.
fn may_define_any(unit: &Unit, names: &BTreeSet<String>) -> bool {
    let has_name = |text: String| names.iter().any(|name| text.contains(name));
    !names.is_empty()
        && unit.inputs.paths().any(|file| {
            let hints = unit.files.hints(file);
            is_manifest_or_template(file)
                && (hints.defines_config_map || hints.holds_secret || has_kustomization_name(file))
                && has_name(unit.files.text(file))
        })
}
