//! A source that is a chart of this repository. Mirrors `helmTemplate`.

use super::objects::{ApplicationSource, Helm};
use super::source::{PIPE_REMEDY, Source};
use crate::diagnostic::quote;
use crate::input::path;
use crate::workspace::declared::Context;
use crate::workspace::inputs::{Files, files_matching, fixed_folder};
use crate::workspace::unit::{HelmRecipe, Recipe, Values};
use crate::yaml;

pub(super) fn recipe(source: &Source, options: &Helm) -> Recipe {
    let file = match helm_recipe(source, options) {
        Ok(recipe) => return Recipe::Helm(recipe),
        Err(file) => file,
    };
    let help = match file.starts_with('$') {
        true => "make sure that a source in this repository has that `ref`",
        false => PIPE_REMEDY,
    };
    let (application, file) = (source.application, quote(&file));
    let reason = format!(
        "the {application} takes values from {file}, which is not a file in this repository"
    );
    Recipe::impossible(reason, help)
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// The error is the name of a values file that is not in this repository.
fn helm_recipe(source: &Source, options: &Helm) -> Result<HelmRecipe, String> {
    let namespace = non_empty(&options.namespace).or(source.destination_namespace());
    let namespace = namespace.unwrap_or(source.context.options.namespace());
    let release = non_empty(&options.release_name).unwrap_or(source.context.object.name());
    let mut recipe = HelmRecipe::new(source.folder, release, namespace);
    recipe.lists_all_apis = !options.api_versions.is_empty();

    let mut listed = Vec::new();
    for entry in &options.value_files {
        listed.push(resolve(source, entry)?);
    }
    for (files, pattern) in &listed {
        let mut matches = Vec::new();
        if pattern.contains(['*', '?', '[']) {
            matches = files_matching(files, pattern);
        }
        if matches.is_empty() {
            matches.push(pattern.clone());
        } else {
            // A file that is also listed by name keeps its own place in the order.
            matches.retain(|file| listed.iter().all(|(_, named)| named != file));
        }
        for file in matches {
            let is_ignored = options.ignore_missing_value_files && !files.is_file(&file);
            let values = values(source, files, file);
            // A file that is listed twice counts only at its first position.
            if !is_ignored && !recipe.values.contains(&values) {
                recipe.values.push(values);
            }
        }
    }
    if let Some(values) = &options.values_object {
        recipe.values.push(Values::Text(yaml::to_string(&values.0)));
    } else if !options.values.is_empty() {
        recipe.values.push(Values::Text(options.values.clone()));
    }
    for parameter in &options.file_parameters {
        let (files, file) = resolve(source, &parameter.path)?;
        let text = values(source, &files, file);
        recipe.value_files.push((parameter.name.clone(), text));
    }

    let arguments = &mut recipe.arguments;
    for parameter in &options.parameters {
        let flag = match parameter.force_string {
            true => "--set-string",
            false => "--set",
        };
        let value = escape_commas(&source.with_variables(&parameter.value));
        arguments.push(format!("{flag}={}={value}", parameter.name));
    }
    arguments.extend(non_empty(&options.kube_version).map(|it| format!("--kube-version={it}")));
    for api in &options.api_versions {
        arguments.push(format!("--api-versions={api}"));
    }
    if options.skip_schema_validation {
        arguments.push("--skip-schema-validation".into());
    }
    Ok(recipe)
}

/// The tree and the path that an entry of `valueFiles` or `fileParameters` refers to.
fn resolve(source: &Source, entry: &str) -> Result<(Files, String), String> {
    let mut files = source.files.clone();
    let mut folder = source.folder;
    let mut relative = entry;
    if let Some((referenced, rest)) = source.application.spec.split_ref(entry) {
        files = tree_of(referenced, rest, source.context).ok_or(entry)?;
        folder = "";
        relative = rest;
    } else if entry.starts_with('$') && !source.application.spec.sources.is_empty() {
        return Err(entry.to_owned());
    } else if entry.starts_with('/') {
        folder = "";
    }
    let file = path::join(folder, &source.with_variables(relative));
    if entry.contains("://") || path::is_outside(&file) {
        return Err(entry.rsplit('@').next().unwrap_or(entry).to_owned());
    }
    Ok((files, file))
}

/// The tree of a `$ref` source, in which `file` is looked up. None unless that source is this repository.
pub(super) fn tree_of(source: &ApplicationSource, file: &str, context: &Context) -> Option<Files> {
    if !context.is_here(&source.repo_url, fixed_folder(path::parent(file))) {
        return None;
    }
    Some(source.revision(context)?.files)
}

/// A build copies its files from one tree, the chart's. A values file from another revision is passed as text if it
/// differs there.
fn values(source: &Source, files: &Files, file: String) -> Values {
    let real = files.real_path(&file);
    if files.tree.version(&real) == source.files.tree.version(&real) || !files.is_file(&file) {
        return Values::File(file);
    }
    Values::Text(files.text(&real))
}

/// Helm would take a comma for the start of another value. A list in braces keeps its own.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.replace("\\,", ",").replace(',', "\\,")
}
