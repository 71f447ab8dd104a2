//! Renders a Helm chart.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use super::outcome::{BuildFailure, Built, FailureText, copy_of};
use super::trace;
use super::unstable::Seed;
use crate::input::program::Failure;
use crate::input::{Copy, Input, Strictness, helm, helm_guard, kustomize, path};
use crate::source::{Place, Source};
use crate::value::{Value, object};
use crate::workspace::inputs::{Chart, DependencySource, Files, Inputs, chart_inputs};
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
        let absent = if files.tree.node(&recipe.chart).is_none() {
            &recipe.chart
        } else {
            missing
        };
        let cause = format!("there is no {}", files.relative_path(absent));
        return Err(BuildFailure::of(
            &what,
            &cause,
            "correct the path, or add the file",
        ));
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
        copy.write(
            &path::join(&recipe.chart, &file),
            br#"{{- $_ := set .Release "Revision" 2 -}}"#,
        )?;
    }
    let arguments = arguments(recipe, &copy)?;
    let command = command_line(files, recipe);
    let failure_text = || FailureText {
        what: what.clone(),
        if_missing: "helm is not installed",
        command: command.clone(),
        private: private_texts(files, recipe, inputs),
    };
    let printed = helm::template(
        &copy,
        &recipe.release,
        &copy.location(&recipe.chart),
        &arguments,
    )
    .map_err(|failure| {
        let mut failure = failure_text().explain(failure, &copy);
        failure.place = line_in_template(files, &recipe.chart, &failure.cause).map(Box::new);
        failure
    })?;
    let printed = String::from_utf8_lossy(&printed);

    let mut input = Input::default();
    let mut templates = trace::Templates::new(files, recipe);
    for part in printed.split(SOURCE_COMMENT) {
        let (template, text) = part.split_once('\n').unwrap_or_default();
        let mut objects = Input::default();
        let file = templates.file_of(template.trim());
        objects.add(
            &Source::output(&command, &file, text.into()),
            Strictness::Found,
            "",
        );
        templates.trace(template.trim(), &mut objects.manifests);
        input.append(objects);
    }
    if !recipe.post_renderers.is_empty() {
        let what = format!("the post-renderers of {name} fail");
        let if_missing = "neither kustomize nor kubectl is installed";
        let failure_text = FailureText {
            what,
            if_missing,
            ..failure_text()
        };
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

fn check_confined(recipe: &HelmRecipe, copy: &Copy) -> Result<(), String> {
    // `--set-file` takes a list of `NAME=PATH`.
    if recipe
        .value_files
        .iter()
        .any(|(name, _)| name.contains('='))
    {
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

/// Does in the copy what `helm dependency build` would. Without `fetches`, remote dependencies are removed from the
/// chart.
pub(super) fn place_dependencies(
    files: &Files,
    copy: &Copy,
    chart: &str,
    fetches: bool,
) -> Result<(), BuildFailure> {
    // Each chart with its place in the copy, and the charts that it is a part of.
    let mut pending = vec![(chart.to_owned(), chart.to_owned(), Vec::new())];
    while let Some((folder, place, mut parents)) = pending.pop() {
        if parents.contains(&folder) {
            let reason = format!(
                "the chart {} depends on itself",
                files.relative_path(&folder)
            );
            return Err(BuildFailure::new(
                reason,
                "break the cycle of `file://` dependencies",
            ));
        }
        parents.push(folder.clone());
        let chart = Chart::read(files, &folder);
        for subchart in chart.subcharts(files) {
            let inner_place = path::join(&place, &path::relative_from(&folder, &subchart));
            pending.push((
                files.tree.resolve("", &subchart).path,
                inner_place,
                parents.clone(),
            ));
        }
        let mut remote = Vec::new();
        for dependency in &chart.dependencies {
            let name = path::file_name(dependency.entry["name"].str());
            let inner_place = format!("{}/{name}", path::join(&place, "charts"));
            match &dependency.source {
                DependencySource::Remote => remote.push(dependency.entry.clone()),
                // A chart may be listed twice, under two aliases.
                DependencySource::Local(relative) if !copy.location(&inner_place).exists() => {
                    let inner = files.tree.resolve(&folder, relative).path;
                    copy_chart(files, copy, &inner, &inner_place)?;
                    pending.push((inner, inner_place, parents.clone()));
                }
                _ => {}
            }
        }
        if remote.is_empty() {
            continue;
        }
        if fetches {
            fetch(copy, &place, remote)?;
        } else {
            remove_remote_dependencies(files, copy, &chart, &place, &remote)?;
        }
    }
    Ok(())
}

fn copy_chart(files: &Files, copy: &Copy, folder: &str, place: &str) -> io::Result<()> {
    let mut inputs = Inputs::default();
    chart_inputs(files, folder, &mut inputs);
    inputs.files.append(&mut inputs.chart_files);
    for file in inputs.paths().filter(|file| path::is_within(file, folder)) {
        copy.add(file, &path::join(place, &path::relative_from(folder, file)))?;
    }
    Ok(())
}

/// Fetches remote dependencies through a temporary chart that lists only them, since Helm would also rebuild the local
/// ones.
fn fetch(copy: &Copy, place: &str, dependencies: Vec<Value>) -> Result<(), BuildFailure> {
    if copy.trust().is_confined() {
        let mut addresses = dependencies.iter().map(|it| it["repository"].str());
        addresses
            .try_for_each(helm_guard::check_address)
            .map_err(BuildFailure::untrusted)?;
    }
    let chart =
        object! { apiVersion: "v2", name: "remote", version: "0.0.0", dependencies: dependencies };
    let file = copy.write_temp(
        &format!("remote/{}/Chart.yaml", place.replace("..", "up")),
        yaml::to_string(&chart).as_bytes(),
    )?;
    let folder = file.with_file_name("");
    if let Err(failure) = helm::fetch_dependencies(copy, &folder) {
        return Err(BuildFailure {
            is_system_error: matches!(failure, Failure::System(_)),
            ..BuildFailure::new(
                "a dependency cannot be fetched",
                "try `helm dependency update`",
            )
        });
    }
    for archive in folder.join("charts").read_dir()? {
        let archive = archive?;
        let name = archive.file_name().to_string_lossy().into_owned();
        copy.write(
            &path::join(place, &format!("charts/{name}")),
            &std::fs::read(archive.path())?,
        )?;
    }
    Ok(())
}

fn remove_remote_dependencies(
    files: &Files,
    copy: &Copy,
    chart: &Chart,
    place: &str,
    remote: &[Value],
) -> io::Result<()> {
    let file = files.tree.resolve("", &chart.dependency_file).path;
    let mut listing = files.value(&file).unwrap_or_default();
    let entries = listing["dependencies"].items().iter();
    let kept: Value = entries.filter(|entry| !remote.contains(entry)).collect();
    listing.set("dependencies", kept);
    let name = path::file_name(&chart.dependency_file);
    copy.write(
        &path::join(place, name),
        yaml::to_string(&listing).as_bytes(),
    )
}

fn arguments(recipe: &HelmRecipe, copy: &Copy) -> io::Result<Vec<OsString>> {
    let mut written = 0;
    let mut location_of = |values: &Values| -> io::Result<PathBuf> {
        written += 1;
        // A file is copied too, since it may be the `values.yaml` that is emptied below, and Helm splits a path at a comma.
        let content = match values {
            Values::Text(text) => text.clone().into_bytes(),
            Values::File(file) if recipe.drops_default_values || file.contains([',', '"']) => {
                std::fs::read(copy.location(file))?
            }
            Values::File(file) => return Ok(copy.location(file)),
        };
        copy.write_temp(&format!("values-{written}.yaml"), &content)
    };
    let mut arguments: Vec<OsString> = vec![
        "--skip-tests".into(),
        "--namespace".into(),
        (&recipe.namespace).into(),
    ];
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
    copy: &Copy,
    failure_text: &FailureText,
) -> Result<String, BuildFailure> {
    let mut text = printed.to_owned();
    for edits in post_renderers {
        let mut kustomization = edits.clone();
        kustomization.set("resources", ["rendered.yaml"]);
        copy.write_temp("post-render/rendered.yaml", text.as_bytes())?;
        let file = copy.write_temp(
            "post-render/kustomization.yaml",
            yaml::to_string(&kustomization).as_bytes(),
        )?;
        let edited = kustomize::build(copy, &file.with_file_name(""), &[])
            .map_err(|failure| failure_text.explain(failure, copy))?;
        text = String::from_utf8_lossy(&edited).into_owned();
    }
    Ok(text)
}

/// The command as the user could run it. Inline values are omitted, since they may be secret.
fn command_line(files: &Files, recipe: &HelmRecipe) -> String {
    let mut line = format!(
        "helm template {} {}",
        recipe.release,
        files.relative_path(&recipe.chart)
    );
    for values in &recipe.values {
        if let Values::File(file) = values {
            line.push_str(&format!(" -f {}", files.relative_path(file)));
        }
    }
    line
}

fn private_texts(files: &Files, recipe: &HelmRecipe, inputs: &Inputs) -> Vec<String> {
    let defaults = inputs
        .paths()
        .filter(|file| path::file_name(file) == "values.yaml");
    let mut texts: Vec<String> = defaults.map(|file| files.text(file)).collect();
    let value_files = recipe.value_files.iter().map(|(_, values)| values);
    for values in recipe.values.iter().chain(value_files) {
        texts.push(match values {
            Values::File(file) => files.text(&files.tree.resolve("", file).path),
            Values::Text(text) => text.clone(),
        });
    }
    for argument in &recipe.arguments {
        texts.extend(
            argument
                .split_once('=')
                .map(|(_, assignment)| assignment.to_owned()),
        );
    }
    texts
}
