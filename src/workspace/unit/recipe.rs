//! How a unit is built, and which files that reads.

use std::hash::Hash;
use std::path::PathBuf;

use crate::input::{Node, path};
use crate::value::Value;
use crate::workspace::inputs::{Files, Inputs, KustomizeGraph, chart_inputs};
use crate::workspace::options::{ListedCommand, is_flag};

/// The files and folders that Helm reads in every chart. A template may read others too.
const CHART_PARTS: [&str; 9] = [
    ".helmignore",
    "Chart.lock",
    "Chart.yaml",
    "charts",
    "crds",
    "requirements.yaml",
    "templates",
    "values.schema.json",
    "values.yaml",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Recipe {
    /// A file, a pipe or stdin, by the name that the user gave.
    NamedFile(PathBuf),
    FoundFiles(Vec<String>),
    Kustomize(KustomizeRecipe),
    Helm(HelmRecipe),
    Command(ListedCommand),
    /// The tool that deploys it would fail before it built anything.
    Impossible(Refusal),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Refusal {
    /// A whole clause, such as "Flux cannot build apps/prod: …".
    pub reason: String,
    /// The part of `reason` that does not name the unit. Units with the same cause share one error.
    pub cause: String,
    pub help: String,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct KustomizeRecipe {
    pub folder: String,
    /// Takes the place of the folder's own kustomization.
    pub edited: Option<Value>,
    pub arguments: Vec<String>,
    /// Whether its load restrictions are unknown, so that they are lifted if its files need that.
    pub guesses_restrictions: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct HelmRecipe {
    pub chart: String,
    pub release: String,
    pub namespace: String,
    /// A later one overrides an earlier one.
    pub values: Vec<Values>,
    /// Whether the chart's own `values.yaml` is left out.
    pub drops_default_values: bool,
    /// Whether it upgrades an earlier release, so that `.Release.Revision` is 2.
    pub is_upgrade: bool,
    /// Whether `arguments` has all the cluster's API versions, so that Knative's are not added.
    pub lists_all_apis: bool,
    /// Flags that take no file, such as `--set=a=b`.
    pub arguments: Vec<String>,
    /// For `--set-file`: a value's name, and where its text is.
    pub value_files: Vec<(String, Values)>,
    /// Kustomizations that edit the output, in order.
    pub post_renderers: Vec<Value>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Values {
    File(String),
    Text(String),
}

impl Recipe {
    pub(crate) fn impossible(reason: String, help: &str) -> Self {
        Self::impossible_because(reason.clone(), reason, help)
    }

    pub(crate) fn impossible_because(reason: String, cause: String, help: &str) -> Self {
        let help = help.to_owned();
        Self::Impossible(Refusal {
            reason,
            cause,
            help,
        })
    }

    pub(crate) fn helm(&self) -> Option<&HelmRecipe> {
        match self {
            Self::Helm(recipe) => Some(recipe),
            _ => None,
        }
    }

    /// A pipe can be read only once, so it is not looked at beforehand. What a command prints, only a run can tell.
    pub(super) fn has_unknown_content(&self) -> bool {
        matches!(self, Self::NamedFile(_) | Self::Command(_))
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Kustomize(_) => "kustomization",
            Self::Helm(_) => "chart",
            Self::Command(_) => "command",
            Self::NamedFile(_) | Self::FoundFiles(_) | Self::Impossible(_) => "files",
        }
    }

    pub(super) fn inputs(&self, files: &Files) -> Inputs {
        let mut inputs = Inputs::default();
        match self {
            Self::NamedFile(typed) => {
                let file = files.path_of(typed);
                if files.tree.leads_outside("", &file) {
                    inputs.outside.insert(file.clone());
                }
                inputs.add_file(files, "", &file);
            }
            Self::Command(listed) => {
                for typed in &listed.inputs {
                    let path = files.path_of(typed);
                    if let Some(folder) = inputs.add_folder(files, "", &path) {
                        inputs.add_all_under(files, &folder, &|_| true);
                    } else {
                        inputs.need_file(files, "", &path);
                    }
                }
            }
            Self::FoundFiles(found) => {
                for file in found {
                    inputs.add_file(files, "", file);
                }
            }
            Self::Kustomize(recipe) => return recipe.graph(files).inputs,
            Self::Helm(recipe) => recipe.add_inputs(files, &mut inputs),
            Self::Impossible(_) => {}
        }
        inputs
    }
}

impl KustomizeRecipe {
    pub(crate) fn has_flag(&self, name: &str) -> bool {
        self.arguments.iter().any(|it| is_flag(it, name))
    }

    pub(crate) fn graph(&self, files: &Files) -> KustomizeGraph {
        let runs_plugins = files.trust().runs_programs() && self.has_flag("--enable-alpha-plugins");
        KustomizeGraph::read(files, &self.folder, self.edited.as_ref(), runs_plugins)
    }
}

impl HelmRecipe {
    pub(crate) fn new(chart: &str, release: &str, namespace: &str) -> Self {
        Self {
            chart: chart.to_owned(),
            release: release.to_owned(),
            namespace: namespace.to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn is_packaged(&self, files: &Files) -> bool {
        path::has_extension(&self.chart, &["tgz", "gz"])
            && files.tree.node(&self.chart) == Some(Node::File)
    }

    fn add_inputs(&self, files: &Files, inputs: &mut Inputs) {
        if self.is_packaged(files) {
            inputs.add_file(files, "", &self.chart);
        } else {
            chart_inputs(files, &self.chart, inputs);
        }
        for file in self.all_values().filter_map(Values::file) {
            inputs.need_file(files, "", file);
        }
    }

    /// Those of `--values` and of `--set-file`.
    pub(crate) fn all_values(&self) -> impl Iterator<Item = &Values> {
        let of_files = self.value_files.iter().map(|(_, values)| values);
        self.values.iter().chain(of_files)
    }

    /// Whether Helm certainly reads this one of its inputs.
    pub(super) fn reads(&self, file: &str) -> bool {
        let relative = path::relative_from(&self.chart, file);
        let first = relative.split('/').next().unwrap_or_default();
        first == ".."
            || CHART_PARTS.contains(&first)
            || self.values.iter().any(|it| it.file() == Some(file))
    }

    /// Its inputs other than files: inline values, arguments and post-renderers.
    pub(crate) fn texts(&self) -> impl Iterator<Item = String> {
        let values = self.values.iter().filter_map(|values| match values {
            Values::Text(text) => Some(text.clone()),
            Values::File(_) => None,
        });
        let arguments = self.arguments.iter().map(|it| it.replace('=', ": "));
        let post_renderers = self.post_renderers.iter().map(Value::to_string);
        values.chain(arguments).chain(post_renderers)
    }
}

impl Values {
    pub(crate) fn file(&self) -> Option<&str> {
        match self {
            Self::File(file) => Some(file),
            Self::Text(_) => None,
        }
    }

    pub(crate) fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::File(_) => None,
            Self::Text(text) => Some(text),
        }
    }

    pub(crate) fn text(&self, files: &Files) -> String {
        match self {
            Self::File(file) => files.text(file),
            Self::Text(text) => text.clone(),
        }
    }
}
