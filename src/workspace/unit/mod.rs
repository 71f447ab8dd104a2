//! A unit: what is built and applied in one piece.

mod recipe;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inputs::{Files, Inputs, Remote, has_kustomization_name};
use super::post_build::PostBuild;
use crate::input::{ContentHints, is_knative_address, namespaces_in, path};
use crate::kube::{Deployer, Manifest};
use crate::settings::SYSTEM_NAMESPACE;
use crate::value::Value;
use crate::yaml::Origin;

pub(super) use recipe::{HelmRecipe, KustomizeRecipe, Recipe, Values};

#[derive(Clone)]
pub(super) struct Unit {
    /// Unique within its environment, and the same at the base and at the head.
    pub id: String,
    pub name: String,
    pub source: UnitSource,
    /// Its folder, or its file.
    pub path: String,
    /// The file that makes it a unit: a kustomization, a `Chart.yaml`, a values file, an Application.
    pub declared_in: String,
    /// None for plain files, and for everything that the user has named.
    pub environment: Option<String>,
    /// Whether `environment` is a cluster's own name, and not a folder's or a guess.
    pub has_explicit_cluster: bool,
    /// The default namespace for its objects.
    pub namespace: String,
    pub recipe: Recipe,
    /// The tree that it is built from. For a source that is pinned to a tag or a commit, that is neither the base nor
    /// the head.
    pub files: Files,
    pub inputs: Inputs,
    pub hints: ContentHints,
    /// The Knative objects of a plain file that a search found. Two files with the same object must be for different
    /// clusters.
    pub objects: Arc<[Manifest]>,
}

/// What makes this a unit.
#[derive(Clone)]
pub(super) enum UnitSource {
    /// A PATH, or `knplan.yaml`.
    User,
    GitOps(Box<Declaration>),
    Layout,
}

/// The Application, Flux Kustomization or HelmRelease of a unit.
#[derive(Clone)]
pub(super) struct Declaration {
    pub deployer: Arc<dyn Deployer>,
    /// The same object, as it is written.
    pub object: Manifest,
    /// The Namespace that the tool makes for it, if that has labels.
    pub namespace: Option<Manifest>,
    /// The values that override the build from outside, highest precedence first. They are searched for the line that
    /// sets a field.
    pub overrides: Vec<(Value, Origin)>,
    pub post_build: PostBuild,
    /// The file that is applied by hand, and that deploys this object directly or through others.
    pub root: String,
    /// The kind and name of the object that deploys this one, of the one that deploys that, and so on.
    pub ancestors: Vec<String>,
    /// Whether it deploys GitOps objects that in turn deploy something related to Knative.
    pub has_knative_descendants: bool,
    /// The branches that its files come from, other than the usual default ones.
    pub other_branches: BTreeSet<String>,
    /// Whether the real output comes from a plugin, which knplan does not run.
    pub has_plugin: bool,
    /// The chart's version, if Flux deploys the chart only when that changes.
    pub awaited_version: Option<Value>,
    /// The same release with other values in place of those from Secrets, if it has any.
    pub canary: Option<HelmRecipe>,
}

impl Declaration {
    pub(crate) fn new(
        deployer: Arc<dyn Deployer>,
        object: &Manifest,
        overrides: Vec<(Value, Origin)>,
    ) -> Self {
        Self {
            deployer,
            namespace: None,
            object: object.clone(),
            overrides,
            post_build: PostBuild::default(),
            root: String::new(),
            ancestors: Vec::new(),
            has_knative_descendants: false,
            other_branches: BTreeSet::new(),
            has_plugin: false,
            awaited_version: None,
            canary: None,
        }
    }

    /// Whether the tool is told to neither apply nor delete anything.
    pub(crate) fn is_suspended(&self) -> bool {
        self.deployer.is_suspended()
    }

    /// Whether both say the same about what is deployed, and how.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.object.body["spec"] == other.object.body["spec"]
            && self.post_build == other.post_build
            && self.other_branches == other.other_branches
    }

    /// The kind and name of the object, and of the ApplicationSet that made it if one did.
    pub(crate) fn lineage(&self) -> Vec<String> {
        let owners = self.object.body["metadata"]["ownerReferences"]
            .items()
            .iter();
        let mut names = vec![kind_and_name(&self.object)];
        names
            .extend(owners.map(|owner| format!("{} {}", owner["kind"].str(), owner["name"].str())));
        names
    }
}

pub(super) fn kind_and_name(object: &Manifest) -> String {
    format!("{} {}", object.body["kind"].str(), object.name())
}

impl Unit {
    /// A unit of the layout, in the same environment as the plain files. The caller changes whatever differs.
    pub(crate) fn new(
        files: &Files,
        recipe: Recipe,
        path: &str,
        declared_in: &str,
        namespace: &str,
    ) -> Self {
        let inputs = recipe.inputs(files);
        let mut hints = ContentHints::default();
        let is_there = |path: &String| files.tree.node(path).is_some();
        if recipe.has_unknown_content()
            || inputs.outside.iter().any(is_there)
            || inputs.missing.iter().any(|it| files.tree.is_left_out(it))
        {
            // Its content cannot be scanned, so assume that it has Knative objects.
            hints.mentions_knative = true;
            hints.defines_source = true;
        } else {
            hints = inputs.hints(files);
        }
        if let Recipe::Helm(recipe) = &recipe {
            // A generic chart prints whatever objects its values hold, and those may be in no file of their own.
            hints = recipe
                .texts()
                .fold(hints, |hints, text| hints.and(ContentHints::of(&text)));
        }
        Self {
            id: format!("{} {path}", recipe.type_name()),
            name: files.relative_path(path),
            source: UnitSource::Layout,
            path: path.to_owned(),
            declared_in: declared_in.to_owned(),
            environment: None,
            has_explicit_cluster: false,
            namespace: namespace.to_owned(),
            recipe,
            files: files.clone(),
            inputs,
            hints,
            objects: Arc::default(),
        }
    }

    /// Makes it the unit of a GitOps object. `cluster` is None for the one that the tool runs in.
    pub(crate) fn declare(&mut self, declaration: Declaration, cluster: Option<String>) {
        let object = &declaration.object;
        self.id = format!(
            "{} {}/{}",
            object.body["kind"].str(),
            object.namespace,
            object.name()
        );
        self.name = object.name().to_owned();
        self.has_explicit_cluster = cluster.is_some();
        self.environment = cluster;
        self.source = UnitSource::GitOps(Box::new(declaration));
    }

    /// One of its built objects, in the unit's namespace unless it names another.
    pub(crate) fn in_namespace(&self, built: &Manifest) -> Manifest {
        Manifest::new(built.body.clone(), built.origin.clone(), &self.namespace)
    }

    pub(crate) fn declaration(&self) -> Option<&Declaration> {
        match &self.source {
            UnitSource::GitOps(declaration) => Some(declaration),
            _ => None,
        }
    }

    pub(crate) fn is_named(&self) -> bool {
        matches!(self.source, UnitSource::User)
    }

    pub(crate) fn is_from_layout(&self) -> bool {
        matches!(self.source, UnitSource::Layout)
    }

    /// Whether it is only read, and needs neither kustomize nor Helm.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.recipe, Recipe::NamedFile(_) | Recipe::FoundFiles(_))
    }

    /// As `knplan list` gives it.
    pub(crate) fn type_name(&self) -> &'static str {
        match self.declaration() {
            Some(declaration) => declaration.deployer.type_name(),
            None => self.recipe.type_name(),
        }
    }

    /// Whether it is worth building for its Knative objects or settings, although it has not changed.
    pub(crate) fn may_hold_knative(&self) -> bool {
        self.hints.mentions_knative || self.hints.makes_services || self.may_hold_settings()
    }

    pub(crate) fn may_hold_settings(&self) -> bool {
        self.shows_settings() || self.hints.may_be_settings || self.recipe.has_unknown_content()
    }

    /// Whether it seems to have Knative objects or settings, so that it matters if it cannot be planned. This is
    /// stricter than a mention, which may be just a rule in a Role.
    pub(crate) fn shows_knative(&self) -> bool {
        let is_kustomization_about_it =
            |file: &str| has_kustomization_name(file) && self.files.hints(file).names_serving_api;
        let is_named_for_it = matches!(self.recipe, Recipe::Helm(_))
            && is_knative_address(path::file_name(&self.path));
        self.hints.shows_knative()
            || self.shows_settings()
            || is_named_for_it
            || self.inputs.paths().any(is_kustomization_about_it)
    }

    fn shows_settings(&self) -> bool {
        let is_about_knative = self.hints.mentions_knative || self.namespace == SYSTEM_NAMESPACE;
        self.hints.defines_settings
            || (is_about_knative && self.hints.names_config_map)
            || self.inputs.remotes.iter().any(Remote::has_knative_address)
    }

    /// Whether it is a chart that no user and no tool installs, so that its values and its namespace are a guess.
    pub(crate) fn is_undeclared_chart(&self) -> bool {
        self.is_from_layout() && matches!(self.recipe, Recipe::Helm(_))
    }

    /// The namespaces that it may put objects in, going by the text of its inputs. None if that may be any.
    pub(crate) fn namespaces(&self) -> Option<BTreeSet<String>> {
        let mut namespaces = self.named_namespaces()?;
        namespaces.insert(self.namespace.clone());
        Some(namespaces)
    }

    /// The same without the run's default namespace, unless a file names that.
    pub(crate) fn named_namespaces(&self) -> Option<BTreeSet<String>> {
        let mut namespaces =
            BTreeSet::from_iter(self.declaration().map(|_| self.namespace.clone()));
        match &self.recipe {
            Recipe::NamedFile(_) | Recipe::Command(_) => return None,
            Recipe::Kustomize(recipe) => {
                let edited = recipe.edited.iter();
                namespaces.extend(edited.flat_map(|it| namespaces_in(&it.to_string())));
            }
            Recipe::Helm(recipe) => {
                namespaces.extend(recipe.texts().flat_map(|it| namespaces_in(&it)))
            }
            Recipe::FoundFiles(_) | Recipe::Impossible { .. } => {}
        }
        for file in self.inputs.paths() {
            namespaces.extend(self.files.namespaces(file).iter().cloned());
        }
        // Most charts compute a namespace. That counts as "any" only for a chart that matters to Knative, since
        // building all the others just for their ConfigMaps would be slow.
        let matters =
            self.may_hold_knative() || self.hints.defines_policies || self.hints.has_eventing;
        let is_computed = |name: &String| name.contains("${") || (matters && name.contains("{{"));
        let is_packaged = matters && self.inputs.paths().any(|file| file.ends_with(".tgz"));
        (!is_packaged && !namespaces.iter().any(is_computed)).then_some(namespaces)
    }

    /// Whether both sides deploy in the same way, from the same known inputs.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let is_declared_alike = match (self.declaration(), other.declaration()) {
            (Some(one), Some(other)) => one.is_same_as(other),
            (one, other) => one.is_none() && other.is_none(),
        };
        is_declared_alike
            && self.recipe == other.recipe
            && self.inputs.is_same_as(&other.inputs)
            && self.namespace == other.namespace
    }
}
