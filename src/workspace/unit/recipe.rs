//! How a unit is built, and which files that reads.

use std::path::PathBuf;

use crate::input::{Node, path};
use crate::value::Value;
use crate::workspace::inputs::{Files, Inputs, KustomizeGraph, chart_inputs};
use crate::workspace::options::{ListedCommand, is_flag};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Recipe {
    /// A file, a pipe or stdin, by the name that the user gave.
    NamedFile(PathBuf),
    FoundFiles(Vec<String>),
    Kustomize(KustomizeRecipe),
    Helm(HelmRecipe),
    Command(ListedCommand),
    /// The tool that deploys it would fail before it built anything.
    Impossible {
        reason: String,
        help: String,
    },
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
        let help = help.to_owned();
        Self::Impossible { reason, help }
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
            Self::NamedFile(_) | Self::FoundFiles(_) | Self::Impossible { .. } => "files",
        }
    }

    pub(super) fn inputs(&self, files: &Files) -> Inputs {
        let mut inputs = Inputs::default();
        match self {
            Self::NamedFile(typed) => {
                let file = files.tree.checkout.path_of(typed);
                if files.tree.leads_outside("", &file) {
                    inputs.outside.insert(file.clone());
                }
                inputs.add_file(files, "", &file);
            }
            Self::Command(listed) => {
                for typed in &listed.inputs {
                    let path = files.tree.checkout.path_of(typed);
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
            Self::Impossible { .. } => {}
        }
        inputs
    }
}

impl KustomizeRecipe {
    pub(crate) fn has_flag(&self, name: &str) -> bool {
        self.arguments.iter().any(|it| is_flag(it, name))
    }

    pub(crate) fn graph(&self, files: &Files) -> KustomizeGraph {
        let runs_plugins =
            files.tree.checkout.trust.runs_programs() && self.has_flag("--enable-alpha-plugins");
        KustomizeGraph::read(files, &self.folder, self.edited.as_ref(), runs_plugins)
    }
}

impl HelmRecipe {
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
        let value_files = self.value_files.iter().map(|(_, values)| values);
        for values in self.values.iter().chain(value_files) {
            if let Values::File(file) = values {
                inputs.need_file(files, "", file);
            }
        }
    }

    /// Its inputs other than files: inline values, arguments and post-renderers.
    pub(super) fn texts(&self) -> impl Iterator<Item = String> {
        let values = self.values.iter().filter_map(|values| match values {
            Values::Text(text) => Some(text.clone()),
            Values::File(_) => None,
        });
        let arguments = self.arguments.iter().map(|it| it.replace('=', ": "));
        values
            .chain(arguments)
            .chain(self.post_renderers.iter().map(Value::to_string))
    }
}
