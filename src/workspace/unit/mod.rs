//! A unit: what is built and applied in one piece.
//!
//! The stronger the evidence that a unit has Knative objects, the more knplan does with it:
//!
//! | Test | Evidence | Then the unit is |
//! |---|---|---|
//! | `may_hold_knative` | its text mentions Knative | built |
//! | `shows_knative` | its text defines a Knative object or settings | also warned of, if it cannot be built |
//! | `Pair::holds_knative` | its build gave a Knative object | also planned |

mod declaration;
mod post_build;
mod recipe;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inputs::{Files, Inputs, Remote, has_kustomization_name};
use crate::input::{ContentHints, is_knative_address, namespaces_in, path};
use crate::kube::Manifest;
use crate::settings::SYSTEM_NAMESPACE;
use crate::value::Value;

pub(crate) use declaration::{Declaration, kind_and_name, located_spec};
pub(crate) use post_build::{DataValue, PostBuild};
pub(crate) use recipe::{HelmRecipe, KustomizeRecipe, Recipe, Values};

#[derive(Clone)]
pub(super) struct Unit {
    /// Unique within its environment, and the same at the base and at the head.
    pub id: String,
    pub name: String,
    pub found_by: FoundBy,
    /// Its folder, or its file.
    pub path: String,
    /// The file that makes it a unit: a kustomization, a `Chart.yaml`, a values file, an Application.
    pub declared_in: String,
    /// None for the default environment.
    pub environment: Option<String>,
    /// Whether `knplan.yaml` or a GitOps object's destination names its cluster. If not, `environment` is a guess.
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
pub(super) enum FoundBy {
    /// A PATH, or `knplan.yaml`.
    User,
    GitOps(Box<Declaration>),
    /// A search of the folders. Nothing declares it.
    Layout,
}

impl Unit {
    /// A unit that a search has found, in the default environment. The caller changes whatever differs.
    pub(crate) fn new(
        files: &Files,
        recipe: Recipe,
        path: &str,
        declared_in: &str,
        namespace: &str,
    ) -> Self {
        let inputs = recipe.inputs(files);
        let mut hints = ContentHints::default();
        if recipe.has_unknown_content()
            || inputs
                .outside
                .iter()
                .any(|it| files.tree.node(it).is_some())
            || inputs.missing.iter().any(|it| files.tree.is_left_out(it))
        {
            // Its content cannot be scanned, so assume that it has Knative objects.
            (hints.mentions_knative, hints.defines_serving_object) = (true, true);
        } else {
            hints = inputs.hints(files);
        }
        // A generic chart prints whatever objects its values hold, and those may be in no file of their own.
        for text in recipe.helm().into_iter().flat_map(HelmRecipe::texts) {
            hints = hints.and(ContentHints::of(&text));
        }
        Self {
            id: format!("{} {path}", recipe.type_name()),
            name: files.relative_path(path),
            found_by: FoundBy::Layout,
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

    /// Its folder or file, as messages show it.
    pub(crate) fn relative_path(&self) -> String {
        self.files.relative_path(&self.path)
    }

    /// One of its built objects, in the unit's namespace unless it names another.
    pub(crate) fn in_namespace(&self, built: &Manifest) -> Manifest {
        Manifest::new(built.body.clone(), built.origin.clone(), &self.namespace)
    }

    pub(crate) fn declaration(&self) -> Option<&Declaration> {
        match &self.found_by {
            FoundBy::GitOps(declaration) => Some(declaration),
            _ => None,
        }
    }

    /// Whether Argo CD or Flux deploys it.
    pub(crate) fn is_declared(&self) -> bool {
        matches!(self.found_by, FoundBy::GitOps(_))
    }

    /// Whether the user has named it.
    pub(crate) fn is_named(&self) -> bool {
        matches!(self.found_by, FoundBy::User)
    }

    pub(crate) fn is_from_layout(&self) -> bool {
        matches!(self.found_by, FoundBy::Layout)
    }

    /// Whether it is only read, and needs neither kustomize nor Helm.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.recipe, Recipe::NamedFile(_) | Recipe::FoundFiles(_))
    }

    pub(crate) fn is_chart(&self) -> bool {
        self.recipe.helm().is_some()
    }

    /// Whether it is a chart that no user and no tool installs, so that its values and its namespace are a guess.
    pub(crate) fn is_undeclared_chart(&self) -> bool {
        self.is_from_layout() && self.is_chart()
    }

    /// As `knplan list` gives it.
    pub(crate) fn type_name(&self) -> &'static str {
        let deployer = self.declaration().map(|it| it.deployer.type_name());
        deployer.unwrap_or(self.recipe.type_name())
    }

    /// Its inputs whose hints pass the test.
    pub(crate) fn files_with(&self, test: fn(ContentHints) -> bool) -> impl Iterator<Item = &str> {
        self.inputs
            .paths()
            .filter(move |file| test(self.files.hints(file)))
    }

    /// Whether it is worth building for its Knative objects or settings, although it has not changed.
    pub(crate) fn may_hold_knative(&self) -> bool {
        self.hints.mentions_knative || self.hints.makes_services || self.may_hold_settings()
    }

    pub(crate) fn may_hold_settings(&self) -> bool {
        self.shows_settings() || self.hints.may_be_settings || self.recipe.has_unknown_content()
    }

    /// Whether it seems to have Knative objects or settings, so that it matters if it cannot be planned. A mere
    /// mention of Knative is not enough, since that may be an RBAC rule.
    pub(crate) fn shows_knative(&self) -> bool {
        let patches_it =
            |file: &str| has_kustomization_name(file) && self.files.hints(file).names_serving_api;
        self.hints.shows_knative()
            || self.shows_settings()
            || self.is_chart_named_for_knative()
            || self.inputs.paths().any(patches_it)
    }

    pub(crate) fn is_chart_named_for_knative(&self) -> bool {
        self.is_chart() && is_knative_address(path::file_name(&self.path))
    }

    fn shows_settings(&self) -> bool {
        let is_about_knative = self.hints.mentions_knative || self.namespace == SYSTEM_NAMESPACE;
        self.hints.defines_settings
            || (is_about_knative && self.hints.names_config_map)
            || self.inputs.remotes.iter().any(Remote::has_knative_address)
    }

    /// The namespaces that it may put objects in, going by the text of its inputs. None if that may be any.
    pub(crate) fn namespaces(&self) -> Option<BTreeSet<String>> {
        let mut namespaces = self.named_namespaces()?;
        namespaces.insert(self.namespace.clone());
        Some(namespaces)
    }

    /// Like `namespaces`, but its default namespace counts only if a GitOps object deploys it.
    pub(crate) fn named_namespaces(&self) -> Option<BTreeSet<String>> {
        let texts: Vec<String> = match &self.recipe {
            Recipe::NamedFile(_) | Recipe::Command(_) => return None,
            Recipe::Kustomize(recipe) => recipe.edited.iter().map(Value::to_string).collect(),
            Recipe::Helm(recipe) => recipe.texts().collect(),
            Recipe::FoundFiles(_) | Recipe::Impossible(_) => Vec::new(),
        };
        let mut namespaces = BTreeSet::from_iter(texts.iter().flat_map(|it| namespaces_in(it)));
        namespaces.extend(self.is_declared().then(|| self.namespace.clone()));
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

    /// Whether its build certainly reads a file. Its inputs are an over-estimate, and may include a chart's whole
    /// folder.
    pub(crate) fn reads(&self, file: &str) -> bool {
        self.inputs.has(file)
            && match self.recipe.helm() {
                Some(recipe) => recipe.reads(file),
                None => !self.is_plain() || self.files.hints(file).defines_knative(),
            }
    }

    /// Whether both sides deploy in the same way, from the same known inputs.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.declaration() == other.declaration()
            && self.recipe == other.recipe
            && self.inputs.is_same_as(&other.inputs)
            && self.namespace == other.namespace
    }
}
