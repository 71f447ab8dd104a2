//! Renders a Helm chart.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use super::dependencies::place_dependencies;
use super::outcome::{BuildFailure, Built, FailureText, copy_of};
use super::trace;
use super::unstable::Seed;
use crate::input::{Input, Strictness, TempCopy, helm, helm_guard, kustomize, path};
use crate::source::{Place, Source};
use crate::value::Value;
use crate::workspace::inputs::{Files, Inputs};
use crate::workspace::unit::{HelmRecipe, Values};
use crate::yaml;

/// Helm puts this and a template's path before each object.
const SOURCE_COMMENT: &str = "---\n# Source: ";

pub(super) fn build(
    files: &Files,
    recipe: &HelmRecipe,
    inputs: &Inputs,
    fetches: bool,
    seed: Seed,
) -> Result<Built, BuildFailure> {
    let name = files.relative_path(&recipe.chart);
    let what = format!("Helm cannot render {name}");
    // Helm would treat a path that does not exist as the name of a chart to download.
    if let Some(missing) = inputs.missing.first() {
        let has_chart = files.tree.node(&recipe.chart).is_some();
        let absent = files.relative_path(if has_chart { missing } else { &recipe.chart });
        let (cause, help) = (
            format!("there is no {absent}"),
            "correct the path, or add the file",
        );
        return Err(BuildFailure::of(&what, &cause, help));
    }
    let copy = copy_of(files, inputs)?;
    if !recipe.is_packaged(files) {
        place_dependencies(files, &copy, &recipe.chart, fetches)?;
    }
    if copy.trust().is_confined() {
        check_confined(recipe, &copy)
            .map_err(|reason| BuildFailure::untrusted(format!("{name} is not built: {reason}")))?;
    }
    seed.apply_to_copy(&copy)?;
    if recipe.is_upgrade && !recipe.is_packaged(files) {
        // Helm has no flag for `.Release.Revision`, so a template sets it. All templates share `.Release`, and the
        // deepest runs first.
        let file = format!("templates/{}revision.yaml", "z/".repeat(24));
        let template = br#"{{- $_ := set .Release "Revision" 2 -}}"#;
        copy.write(&path::join(&recipe.chart, &file), template)?;
    }
    let arguments = arguments(recipe, &copy)?;
    let command = command_line(files, recipe);
    let failure_text = || FailureText {
        what: what.clone(),
        if_missing: "helm is not installed",
        command: command.clone(),
        private: private_texts(files, recipe, inputs),
    };
    let chart = copy.location(&recipe.chart);
    let printed =
        helm::template(&copy, &recipe.release, &chart, &arguments).map_err(|failure| {
            let failure = failure_text().explain(failure, &copy);
            let place = line_in_template(files, &recipe.chart, &failure.cause);
            failure.at(place)
        })?;
    let printed = String::from_utf8_lossy(&printed);

    let mut input = Input::default();
    let templates = trace::Templates { files, recipe };
    for part in printed.split(SOURCE_COMMENT) {
        let (template, text) = part.split_once('\n').unwrap_or_default();
        let mut objects = Input::default();
        let file = templates.file_of(template.trim());
        let source = Source::output(&command, &file, text.into());
        objects.add(&source, Strictness::Found, "");
        templates.trace(template.trim(), &mut objects.manifests);
        input.append(objects);
    }
    if !recipe.post_renderers.is_empty() {
        let mut failure_text = failure_text();
        failure_text.what = format!("the post-renderers of {name} fail");
        failure_text.if_missing = "neither kustomize nor kubectl is installed";
        let edited = post_render(&printed, &recipe.post_renderers, &copy, &failure_text)?;
        let rendered = std::mem::take(&mut input.manifests);
        let source = Source::output(&command, &templates.file_of(""), edited);
        input.add(&source, Strictness::Found, "");
        trace::through_post_renderers(files, &rendered, &mut input.manifests);
    }
    Ok(Built {
        input,
        has_remote_parts: fetches,
        is_partial: !fetches && !inputs.remotes.is_empty(),
        ..Built::default()
    })
}

fn check_confined(recipe: &HelmRecipe, copy: &TempCopy) -> Result<(), String> {
    // `--set-file` takes a list of `NAME=PATH`.
    if recipe.value_files.iter().any(|it| it.0.contains('=')) {
        return Err("the name of a file parameter has a path in it".into());
    }
    helm_guard::check_chart(&copy.location(&recipe.chart), copy.temp_folder())
}

/// The first position in the chart's own templates that Helm's error names, as in `NAME/templates/FILE:LINE`.
fn line_in_template(files: &Files, chart: &str, stderr: &str) -> Option<Place> {
    let (before, after) = stderr.split_once("/templates/")?;
    let is_of_a_subchart = before.rsplit([' ', '(']).next()?.contains('/');
    let (name, position) = after.split_once(':').filter(|_| !is_of_a_subchart)?;
    let line: usize = position.split([':', ')', ' ']).next()?.parse().ok()?;
    let file = path::join(chart, &format!("templates/{name}"));
    let source = files.tree.source(&file).ok()?;
    let is_there = (1..=source.text().lines().count()).contains(&line);
    is_there.then(|| source.place(source.line_start(line)).unquoted())
}

fn arguments(recipe: &HelmRecipe, copy: &TempCopy) -> io::Result<Vec<OsString>> {
    let mut written = 0;
    let mut location_of = |values: &Values| -> io::Result<PathBuf> {
        written += 1;
        // A file is copied too, since it may be the `values.yaml` that is emptied below, and Helm splits a path at a
        // comma.
        let content = match values {
            Values::Text(text) => text.clone().into_bytes(),
            Values::File(file) if recipe.drops_default_values || file.contains([',', '"']) => {
                std::fs::read(copy.location(file))?
            }
            Values::File(file) => return Ok(copy.location(file)),
        };
        copy.write_temp(&format!("values-{written}.yaml"), &content)
    };
    let first = ["--skip-tests", "--namespace", &recipe.namespace];
    let mut arguments = Vec::from(first.map(OsString::from));
    arguments.extend(recipe.is_upgrade.then(|| "--is-upgrade".into()));
    for values in &recipe.values {
        arguments.extend(["--values".into(), location_of(values)?.into()]);
    }
    arguments.extend(recipe.arguments.iter().map(OsString::from));
    if !recipe.lists_all_apis {
        arguments.extend(helm::knative_apis().map(|api| format!("--api-versions={api}").into()));
    }
    for (name, values) in &recipe.value_files {
        let mut argument = OsString::from(format!("--set-file={name}="));
        argument.push(location_of(values)?);
        arguments.push(argument);
    }
    if recipe.drops_default_values {
        copy.write(&path::join(&recipe.chart, "values.yaml"), b"{}\n")?;
    }
    Ok(arguments)
}

fn post_render(
    printed: &str,
    post_renderers: &[Value],
    copy: &TempCopy,
    failure_text: &FailureText,
) -> Result<String, BuildFailure> {
    let mut text = printed.to_owned();
    for mut edits in post_renderers.iter().cloned() {
        edits.set("resources", ["rendered.yaml"]);
        copy.write_temp("post-render/rendered.yaml", text.as_bytes())?;
        let edits = yaml::to_string(&edits);
        let file = copy.write_temp("post-render/kustomization.yaml", edits.as_bytes())?;
        let edited = kustomize::build(copy, &file.with_file_name(""), &[])
            .map_err(|failure| failure_text.explain(failure, copy))?;
        text = String::from_utf8_lossy(&edited).into_owned();
    }
    Ok(text)
}

/// The command as the user could run it. Inline values are omitted, since they may be secret.
fn command_line(files: &Files, recipe: &HelmRecipe) -> String {
    let chart = files.relative_path(&recipe.chart);
    let mut line = format!("helm template {} {chart}", recipe.release);
    for file in recipe.values.iter().filter_map(Values::file) {
        line += &format!(" -f {}", files.relative_path(file));
    }
    line
}

fn private_texts(files: &Files, recipe: &HelmRecipe, inputs: &Inputs) -> Vec<String> {
    let is_defaults = |file: &&str| path::file_name(file) == "values.yaml";
    let mut texts = Vec::from_iter(inputs.paths().filter(is_defaults).map(|it| files.text(it)));
    texts.extend(recipe.all_values().map(|it| it.text(files)));
    let assignments = recipe.arguments.iter().filter_map(|it| it.split_once('='));
    texts.extend(assignments.map(|(_, it)| it.to_owned()));
    texts
}
