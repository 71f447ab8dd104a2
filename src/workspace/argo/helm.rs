//! A source that is a chart of this repository. Mirrors `helmTemplate`.

use globset::GlobBuilder;

use super::source::{PIPE_IT, Source};
use crate::diagnostic::quote;
use crate::input::path;
use crate::value::Value;
use crate::workspace::declared::{Context, title};
use crate::workspace::inputs::Files;
use crate::workspace::scalars::scalar_text;
use crate::workspace::unit::{HelmRecipe, Recipe, Values};
use crate::yaml;

pub(super) fn recipe(source: &Source, all: &[Value], context: &Context) -> Recipe {
    match helm_recipe(source, all, context) {
        Ok(recipe) => Recipe::Helm(recipe),
        Err(file) => Recipe::Impossible {
            reason: format!(
                "{} takes values from {}, which is no plain file of this repository",
                title(source.application),
                quote(&file)
            ),
            help: PIPE_IT.into(),
        },
    }
}

/// The files of this tree that a source takes values from by `$REF/path`.
pub(super) fn local_value_files(source: &Value, all: &[Value], context: &Context) -> Vec<String> {
    let mut files = Vec::new();
    for entry in source["helm"]["valueFiles"].items() {
        if let Some((referred, way)) = referred_source(entry.str(), all)
            && tree_of(referred, way, context).is_some()
            && context.files.tree.is_file("", way)
        {
            files.push(path::join("", way));
        }
    }
    files
}

/// A Helm plugin reads a file of the repository through a scheme, as in `secrets://FILE` and `secrets+age-import://KEY?FILE`.
pub(super) fn ways_behind_schemes(source: &Value) -> impl Iterator<Item = &str> {
    let entries = source["helm"]["valueFiles"].items().iter();
    entries.filter_map(|entry| entry.str().split_once("://")?.1.rsplit('?').next())
}

/// The error is a values file that cannot be had here.
fn helm_recipe(source: &Source, all: &[Value], context: &Context) -> Result<HelmRecipe, String> {
    let options = &source.spec["helm"];
    let non_empty = |key: &str| options[key].as_str().filter(|text| !text.is_empty());
    let namespace = non_empty("namespace").or(source.destination_namespace());
    let mut recipe = HelmRecipe {
        chart: source.folder.to_owned(),
        release: non_empty("releaseName")
            .unwrap_or(source.application.name())
            .to_owned(),
        namespace: namespace.unwrap_or(context.choices.namespace()).to_owned(),
        ..HelmRecipe::default()
    };

    let mut listed = Vec::new();
    for entry in options["valueFiles"].items() {
        listed.push(resolve(source, entry.str(), all, context)?);
    }
    for (files, pattern) in &listed {
        let mut matches = vec![pattern.clone()];
        if pattern.contains(['*', '?', '[']) {
            matches = files_matching(files, pattern);
            // A file that is also listed by name keeps its own place in the order.
            matches.retain(|file| listed.iter().all(|(_, named)| named != file));
        }
        for file in matches {
            if files.tree.is_file("", &file) || !options["ignoreMissingValueFiles"].is_true() {
                recipe.values.push(values(source, files, file));
            }
        }
    }
    if options["valuesObject"].exists() {
        let mut text = String::new();
        yaml::write(&options["valuesObject"], &mut text);
        recipe.values.push(Values::Text(text));
    } else if let Some(text) = non_empty("values") {
        recipe.values.push(Values::Text(text.to_owned()));
    }

    for parameter in options["parameters"].items() {
        let flag = if parameter["forceString"].is_true() {
            "--set-string"
        } else {
            "--set"
        };
        let value = escape_commas(&source.with_variables(&scalar_text(&parameter["value"])));
        recipe
            .arguments
            .push(format!("{flag}={}={value}", parameter["name"].str()));
    }
    for parameter in options["fileParameters"].items() {
        let (files, file) = resolve(source, parameter["path"].str(), all, context)?;
        recipe.value_files.push((
            parameter["name"].str().to_owned(),
            values(source, &files, file),
        ));
    }
    recipe
        .arguments
        .extend(non_empty("kubeVersion").map(|version| format!("--kube-version={version}")));
    for version in options["apiVersions"].items() {
        recipe
            .arguments
            .push(format!("--api-versions={}", version.str()));
    }
    if options["skipSchemaValidation"].is_true() {
        recipe.arguments.push("--skip-schema-validation".into());
    }
    Ok(recipe)
}

/// The tree and the path that an entry of `valueFiles` or `fileParameters` stands for.
fn resolve(
    source: &Source,
    entry: &str,
    all: &[Value],
    context: &Context,
) -> Result<(Files, String), String> {
    let mut files = source.files.clone();
    let mut folder = source.folder;
    let mut way = entry;
    if let Some((referred, rest)) = referred_source(entry, all) {
        files = tree_of(referred, rest, context).ok_or(entry)?;
        folder = "";
        way = rest;
    } else if entry.starts_with('/') {
        folder = "";
    }
    let file = path::join(folder, &source.with_variables(way));
    if entry.contains("://") || path::is_outside(&file) {
        return Err(entry.rsplit('@').next().unwrap_or(entry).to_owned());
    }
    Ok((files, file))
}

fn referred_source<'a>(entry: &'a str, all: &'a [Value]) -> Option<(&'a Value, &'a str)> {
    let (name, way) = entry.strip_prefix('$')?.split_once('/')?;
    Some((all.iter().find(|source| source["ref"].str() == name)?, way))
}

fn tree_of(source: &Value, way: &str, context: &Context) -> Option<Files> {
    if !context.origins.is_this_repository(
        context.files,
        source["repoURL"].str(),
        path::parent(way),
    ) {
        return None;
    }
    let revision = context
        .origins
        .revision(context.files, &scalar_text(&source["targetRevision"]))?;
    Some(revision.files)
}

/// A build copies from one tree, so a file that the chart's tree has otherwise is taken along as text.
fn values(source: &Source, files: &Files, file: String) -> Values {
    let real = files.tree.resolve("", &file).path;
    if files.tree.version(&real) == source.files.tree.version(&real)
        || !files.tree.is_file("", &file)
    {
        return Values::File(file);
    }
    Values::Text(files.text(&real))
}

pub(super) fn files_matching(files: &Files, pattern: &str) -> Vec<String> {
    let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() else {
        return Vec::new();
    };
    let matcher = glob.compile_matcher();
    let fixed_start = pattern
        .split(['*', '?', '[', '{'])
        .next()
        .unwrap_or_default();
    let candidates = files
        .tree
        .files_under(path::parent(fixed_start))
        .into_iter()
        .map(String::from);
    candidates
        .filter(|file| matcher.is_match(file) && files.tree.is_file("", file))
        .collect()
}

/// Helm would take a comma for the start of another value. A list in braces keeps its own.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.replace("\\,", ",").replace(',', "\\,")
}
