//! A source that is a folder of manifests. Mirrors `findManifests`.

use globset::{Glob, GlobMatcher};

use super::source::Source;
use crate::diagnostic::quote;
use crate::input::path;
use crate::workspace::declared::{Context, Declared, title};
use crate::workspace::ledger::Omission;
use crate::workspace::unit::Recipe;

const SKIP_MARK: &str = "+argocd:skip-file-rendering";

pub(super) fn recipe(source: &Source, context: &Context, declared: &mut Declared) -> Recipe {
    let options = &source.spec["directory"];
    let (exclude, include) = match (
        glob(options["exclude"].str()),
        glob(options["include"].str()),
    ) {
        (Ok(exclude), Ok(include)) => (exclude, include),
        (Err(pattern), _) | (_, Err(pattern)) => {
            return Recipe::Impossible {
                reason: format!(
                    "{} has the pattern {}, which is no glob",
                    title(source.application),
                    quote(pattern)
                ),
                help: "write one glob; for several, use `{a,b}`".into(),
            };
        }
    };
    let mut manifests = Vec::new();
    for file in source.files.tree.files_under(source.folder) {
        let way = path::way_between(source.folder, &file);
        let is_reached = options["recurse"].is_true() || !way.contains('/');
        let has_extension = [".yaml", ".yml", ".json", ".jsonnet"]
            .iter()
            .any(|it| way.ends_with(it));
        if !is_reached || !(has_extension || options["disableExtensionFilter"].is_true()) {
            continue;
        }
        let is_filtered_out = exclude.as_ref().is_some_and(|it| it.is_match(&way))
            || include.as_ref().is_some_and(|it| !it.is_match(&way));
        let signs = source.files.signs(&file);
        let is_marked = (signs.defines_knative() || signs.declares_units)
            && source.files.text(&file).contains(SKIP_MARK);
        if is_filtered_out || is_marked {
            // The user has said that it is not deployed.
            declared.reserved.push(file.into_owned());
        } else if way.ends_with(".jsonnet") {
            declared
                .omissions
                .push(jsonnet_omission(source, &file, context));
            declared.reserved.push(file.into_owned());
        } else if source.files.tree.is_file("", &file) {
            manifests.push(file.into_owned());
        }
    }
    Recipe::FoundFiles(manifests)
}

/// As in Argo CD, a `*` also matches `/`.
fn glob(pattern: &str) -> Result<Option<GlobMatcher>, &str> {
    if pattern.is_empty() {
        return Ok(None);
    }
    Glob::new(pattern)
        .map(|glob| Some(glob.compile_matcher()))
        .map_err(|_| pattern)
}

fn jsonnet_omission(source: &Source, file: &str, context: &Context) -> Omission {
    let reason = format!(
        "{} runs it as Jsonnet, which knplan does not",
        title(source.application)
    );
    let evidence = format!("{file} {}", source.spec["directory"]["jsonnet"]);
    // It may import any library, so one about Knative anywhere is a sign.
    let all = context
        .files
        .tree
        .files_under("")
        .into_iter()
        .map(String::from);
    let mut inputs: Vec<String> = all.filter(|it| it.ends_with(".libsonnet")).collect();
    inputs.push(file.to_owned());
    let has_knative = inputs
        .iter()
        .any(|it| context.files.signs(it).mentions_knative);
    Omission::new(
        file,
        reason,
        "to check it, pipe the output of `jsonnet` to `knplan check -`",
    )
    .about_knative(has_knative)
    .going_by(evidence, inputs)
}
