//! Filling in a local chart with the user's `helm template`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::files::{Tree, identity};
use super::objects::{Input, Strictness, is_for_serving};
use super::program::{self, Failure};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::Kind;
use crate::source::Source;
use crate::yaml::Provenance;

/// Helm puts this and a template's path before each object.
const SOURCE_COMMENT: &str = "---\n# Source: ";

#[derive(Clone, PartialEq)]
pub struct Chart {
    pub path: PathBuf,
    pub release: String,
    pub values: Vec<PathBuf>,
}

impl Chart {
    pub(super) fn template(&self, tree: &Tree, namespace: &str) -> Result<Input, Diagnostic> {
        let name = tree.name(&self.path);
        let failed = |reason: &str, help: &str| {
            Diagnostic::error(
                Code::BuildFailed,
                format!("Helm cannot fill in {name}: {reason}"),
            )
            .help(help)
        };
        // Helm would take a path that does not exist for the name of something to download.
        if let Some(missing) = [&self.path]
            .into_iter()
            .chain(&self.values)
            .find(|path| !path.exists())
        {
            let help = "`chart` and `values` are local paths, counted from knplan.yaml";
            return Err(failed(&format!("there is no {}", tree.name(missing)), help));
        }
        let mut helm = Command::new("helm");
        helm.args(["template", "--skip-tests", "--namespace", namespace]);
        // A chart may ask whether the cluster has Knative.
        for kind in Kind::ALL.iter().filter(|kind| kind.is_source()) {
            helm.arg(format!(
                "--api-versions={0},{0}/{1}",
                kind.api_version(),
                kind.name()
            ));
        }
        self.values
            .iter()
            .for_each(|file| _ = helm.arg("--values").arg(identity(file)));
        let printed = program::run(helm.arg("--").arg(&self.release).arg(identity(&self.path)));
        let printed = printed.map_err(|failure| match failure {
            Failure::NotInstalled => failed("helm is not installed", "put it on PATH"),
            Failure::Said(said) => failed(
                &program::fit_to_show(&said),
                "run `helm template` with the same values to see all that it says",
            ),
        })?;

        let values: String = self
            .values
            .iter()
            .map(|file| format!(" -f {}", tree.name(file)))
            .collect();
        let command = format!("helm template {} {name}{values}", self.release);
        let mut input = Input::default();
        for part in String::from_utf8_lossy(&printed)
            .split(SOURCE_COMMENT)
            .filter(|part| !part.trim().is_empty())
        {
            let (template, text) = part.split_once('\n').unwrap_or_default();
            let first = input.manifests.len();
            input.add(
                &Source::new(&command, text.into()),
                Strictness::Named,
                namespace,
            );
            // The path starts with the chart's name, which need not be its folder's.
            let inside = Path::new(template.trim())
                .components()
                .skip(1)
                .collect::<PathBuf>();
            for manifest in input.manifests[first..]
                .iter_mut()
                .filter(|manifest| is_for_serving(manifest))
            {
                // A packed subchart has no file of its own to point at.
                if let Ok(file) = tree
                    .read(&self.path.join(&inside))
                    .or_else(|_| tree.read(&self.path.join("Chart.yaml")))
                {
                    let provenance = Provenance {
                        built: manifest.body.clone(),
                        file,
                        original: None,
                        patches: vec![],
                        overrides: vec![],
                    };
                    manifest.origin = manifest.origin.clone().built_from(provenance);
                }
            }
        }
        Ok(input)
    }
}
