//! Building a kustomization.

use super::dependencies::place_dependencies;
use super::local::LocalEdits;
use super::outcome::{BuildFailure, Built, FailureText, copy_of};
use super::trace;
use super::unstable::Seed;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::program::Failure;
use crate::input::{
    Input, Strictness, TempCopy, helm, helm_guard, is_for_serving, is_serving_object, kustomize,
    path,
};
use crate::kube::Manifest;
use crate::source::{Place, Source};
use crate::value::Value;
use crate::workspace::inputs::{
    Confinement, Files, GENERATOR_KEYS, Inputs, KustomizeGraph, Member, Plugin, generator_files,
    inflates_charts, kustomization_in,
};
use crate::workspace::options::{is_flag, needs_trust};
use crate::workspace::unit::KustomizeRecipe;
use crate::yaml;

pub(crate) const NO_RESTRICTIONS: &str = "--load-restrictor=LoadRestrictionsNone";
const PLACEHOLDER: &str = "knplan.dev/stand-in";
const RESTRICTOR: &str = "--load-restrictor";

pub(super) fn build(
    files: &Files,
    recipe: &KustomizeRecipe,
    inputs: &Inputs,
    fetches: bool,
    seed: Seed,
) -> Result<Built, BuildFailure> {
    let graph = recipe.graph(files);
    let name = files.relative_path(&recipe.folder);
    let keeps_restrictions = check_confined(files, recipe, &name)?;
    let copy = copy_of(files, inputs)?;
    let mut input = Input::default();
    let mut has_charts = false;
    let mut edits = LocalEdits::new(files, &graph, fetches);
    for member in &graph.members {
        let mut body = member.body.clone();
        for (key, entry, plugin) in &member.plugins {
            if (*plugin, *key) == (Plugin::KnplanValidator, "transformers") {
                return Err(misplaced_validator(&files.relative_path(&member.file)));
            }
            if matches!(plugin, Plugin::Knplan | Plugin::KnplanValidator) {
                LocalEdits::remove(&mut body, key, entry);
            }
        }
        mark_placeholders(files, inputs, member, &mut body);
        edits.leave_out_remotes(member, &mut body, &copy)?;
        add_capabilities(&mut body, &recipe.arguments);
        has_charts |= inflates_charts(&body);
        if body != member.body || (recipe.edited.is_some() && member.folder == recipe.folder) {
            copy.write(&member.file, yaml::to_string(&body).as_bytes())?;
        }
    }
    for chart in &graph.charts {
        place_dependencies(files, &copy, chart, fetches)?;
    }
    seed.apply_to_copy(&copy)?;

    let mut arguments = recipe.arguments.clone();
    if !files.trust().runs_programs() {
        if has_charts && recipe.has_flag("--helm-command") {
            let reason =
                format!("{name} is built with the --helm-command of knplan.yaml, which is not run");
            return Err(BuildFailure::untrusted(reason));
        }
        arguments.retain(|it| !needs_trust(it));
    } else if recipe.has_flag("--enable-alpha-plugins") && !recipe.has_flag("--enable-exec") {
        input.diagnostics.extend(skipped_function(files, &graph));
    }
    if has_charts {
        arguments.push("--enable-helm".into());
    }
    let lifts_restrictions = recipe.guesses_restrictions
        && graph.reads_outside_its_folder
        && !recipe.has_flag(RESTRICTOR);
    if lifts_restrictions {
        arguments.push(NO_RESTRICTIONS.into());
    }
    if keeps_restrictions {
        arguments.retain(|it| !is_flag(it, RESTRICTOR));
    }
    let printed = kustomize::build(&copy, &copy.location(&recipe.folder), &arguments)
        .map_err(|failure| explain(failure, files, &graph, &name, &copy, keeps_restrictions))?;

    let text = String::from_utf8_lossy(&printed).into_owned();
    // Flux builds a folder that has no kustomization too.
    let file =
        kustomization_in(files, &recipe.folder).map_or(name.clone(), |it| files.tree.name(&it));
    let source = Source::output(&format!("kustomize build {name}"), &file, text);
    if !source.text().trim().is_empty() {
        input.add(&source, Strictness::Named, "");
    }
    // The content of an object generated from a placeholder is unknown, so it must not be checked.
    let is_placeholder = |it: &Manifest| it.body["metadata"]["annotations"][PLACEHOLDER].exists();
    let Input {
        manifests,
        diagnostics,
    } = &mut input;
    manifests.retain(|it| !is_placeholder(it) || is_for_serving(it));
    trace::to_kustomization(files, &graph, manifests);
    if manifests.iter().any(is_for_serving) {
        for file in &inputs.placeholders {
            diagnostics.push(placeholder_note(&files.relative_path(file)));
        }
        diagnostics.extend(lifts_restrictions.then(|| restrictions_note(&name)));
    }
    Ok(Built {
        input,
        has_remote_parts: fetches,
        is_partial: !edits.left_out.is_empty(),
        second: None,
    })
}

/// Adds Knative's APIs to each chart's `apiVersions`. kustomize ignores `--helm-api-versions` for a chart that has this
/// list, so the flag's values are added too.
fn add_capabilities(body: &mut Value, arguments: &[String]) {
    let api_in = |it: &String| Some(it.strip_prefix("--helm-api-versions=")?.into());
    for chart in body.each_mut("helmCharts") {
        if chart.is_map() {
            chart.append("apiVersions", arguments.iter().filter_map(api_in));
            chart.append("apiVersions", helm::knative_apis().map(Value::from));
        }
    }
}

/// Fails if a path leads outside the repository. Returns true if some paths cannot be checked here, so that kustomize's
/// load restrictor must stay on.
fn check_confined(
    files: &Files,
    recipe: &KustomizeRecipe,
    name: &str,
) -> Result<bool, BuildFailure> {
    if !files.trust().is_confined() {
        return Ok(false);
    }
    let confinement = Confinement::of(files, &recipe.folder, recipe.edited.as_ref());
    match confinement.escaping_path {
        None => Ok(confinement.has_unseen_paths),
        Some((file, path)) => Err(BuildFailure::untrusted(format!(
            "{name} is not built: {} names {}, which is absolute or outside the repository",
            files.relative_path(&file),
            quote(&path)
        ))),
    }
}

fn skipped_function(files: &Files, graph: &KustomizeGraph) -> Option<Diagnostic> {
    let has_one = |it: &&Member| it.plugins.iter().any(|(.., it)| *it == Plugin::Exec);
    let file = files.relative_path(&graph.members.iter().find(has_one)?.file);
    let message = format!("without --enable-exec, kustomize skips the function that {file} lists");
    Some(Diagnostic::warning(Code::Skipped, message).help("add the flag to `kustomizeArgs`"))
}

/// Annotates each object that is generated from a placeholder file. An annotation does not change the hash in the
/// object's name.
fn mark_placeholders(files: &Files, inputs: &Inputs, member: &Member, body: &mut Value) {
    let path_of = |relative: &str| files.tree.resolve(&member.folder, relative).path;
    for key in GENERATOR_KEYS {
        for generator in body.each_mut(key) {
            if generator_files(generator).any(|it| inputs.placeholders.contains(&path_of(it))) {
                let annotations = generator.entry("options").entry("annotations");
                annotations.set(PLACEHOLDER, "true");
            }
        }
    }
}

fn placeholder_note(file: &str) -> Diagnostic {
    let message = format!(
        "git ignores {file} and this checkout lacks it, so an empty file is used as a placeholder"
    );
    Diagnostic::note(Code::AssumedSource, message)
        .help("the hash in the generated name differs from the cluster's. Add the file to get the real hash")
}

fn misplaced_validator(file: &str) -> BuildFailure {
    BuildFailure::of(
        &format!("{file} would build to nothing"),
        "it lists knplan's validator under `transformers`, where kustomize takes its empty output for the resources",
        "list it under `validators`",
    )
}

fn restrictions_note(name: &str) -> Diagnostic {
    let message = format!(
        "{name} reads a file outside its own folder, and is assumed to be built with {NO_RESTRICTIONS}"
    );
    Diagnostic::note(Code::AssumedSource, message).help(
        "to confirm that, put `kustomizeArgs: [--load-restrictor, LoadRestrictionsNone]` in knplan.yaml",
    )
}

fn explain(
    failure: Failure,
    files: &Files,
    graph: &KustomizeGraph,
    name: &str,
    copy: &TempCopy,
    keeps_restrictions: bool,
) -> BuildFailure {
    let what = format!("kustomize cannot build {name}");
    let mut failure_text = FailureText {
        what,
        if_missing: "neither kustomize nor kubectl is installed",
        command: format!("kustomize build {name}"),
        private: private_texts(files, graph),
    };
    let top = graph.members.last();
    if top.is_some_and(|it| files.tree.node(&it.file).is_none()) {
        // Only Flux generates a kustomization for a folder that has none.
        failure_text.command = format!("flux build kustomization NAME --path {name} --dry-run");
    }
    let Failure::Stderr(stderr) = failure else {
        return failure_text.explain(failure, copy);
    };
    if let Some(missing) = graph.inputs.missing.first() {
        let cause = format!("there is no {}", files.relative_path(missing));
        let help = "add it, or take it out of the kustomization that lists it";
        return BuildFailure::of(&failure_text.what, &cause, help);
    }
    if stderr.contains("\"helm\": executable file not found") {
        failure_text.if_missing = "it inflates a chart, and helm is not installed";
        return failure_text.explain(Failure::NotInstalled, copy);
    }
    if let Some(reason) = helm_guard::refusal_in(&stderr) {
        return BuildFailure::untrusted(format!("{name} is not built: {reason}"));
    }
    let lacks_flags = |reason: &str, flags: &str, needs_trust: bool| {
        let and_trust = if needs_trust {
            ", and pass --trust"
        } else {
            ""
        };
        let help = format!(
            "if you build it that way, put `kustomizeArgs: [{flags}]` in knplan.yaml{and_trust}"
        );
        BuildFailure {
            needs_trust,
            ..BuildFailure::of(&failure_text.what, reason, &help)
        }
    };
    if stderr.contains("is not in or below") {
        let reason = "it reads a file outside its own folder";
        let flags = "--load-restrictor, LoadRestrictionsNone";
        return lacks_flags(reason, flags, keeps_restrictions);
    }
    if stderr.contains("external plugins disabled") {
        let needs_trust = !files.trust().runs_programs();
        let reason = "it runs a function or a plugin";
        return lacks_flags(reason, "--enable-alpha-plugins, --enable-exec", needs_trust);
    }
    if let Some(title) = scaled_by_replicas(files, graph, &stderr) {
        let cause = format!("`replicas` cannot scale {title}, which is Knative's");
        let help = "remove the entry, and patch `autoscaling.knative.dev/min-scale` and `max-scale` into the template's annotations";
        return BuildFailure::of(&failure_text.what, &cause, help);
    }
    if let Some(failure) = malformed_file(files, graph, &stderr) {
        return failure;
    }
    let reason = kustomize::innermost_reason(&stderr).to_owned();
    failure_text.explain(Failure::Stderr(reason), copy)
}

/// For invalid YAML, kustomize reports neither the file's folder nor the right line, so this parses the file again. A
/// file that may hold a Secret is not quoted.
fn malformed_file(files: &Files, graph: &KustomizeGraph, stderr: &str) -> Option<BuildFailure> {
    let is_named = |file: &&str| {
        stderr.contains("MalformedYAMLError") && stderr.contains(path::file_name(file))
    };
    let mut named = graph.resources().filter(is_named);
    let (file, error) = named.find_map(|file| Some((file, files.syntax_error(file)?)))?;
    let what = format!("kustomize cannot read {}", files.relative_path(file));
    let place = error.place.clone();
    if files.text(file).contains("Secret") {
        let failure = BuildFailure::of(&what, "it is not YAML", "fix this line");
        return Some(failure.at(place.map(Place::unquoted)));
    }
    let help = error.help.as_deref().unwrap_or_default();
    Some(BuildFailure::of(&what, &error.message, help).at(place))
}

/// The Knative object that an entry of `replicas` names, if that is why kustomize failed.
fn scaled_by_replicas(files: &Files, graph: &KustomizeGraph, stderr: &str) -> Option<String> {
    let (before, _) = stderr.split_once(" does not match a config with the following GVK")?;
    let name = before.rsplit(' ').next()?;
    let mut objects = graph.objects(files).into_iter();
    Some(
        objects
            .find(|it| is_serving_object(it) && it.name() == name)?
            .title(),
    )
}

/// The texts to redact from kustomize's errors: Secrets, the inputs of Secret generators, and chart values.
fn private_texts(files: &Files, graph: &KustomizeGraph) -> Vec<String> {
    let mut texts = Vec::new();
    for member in &graph.members {
        for key in ["secretGenerator", "helmCharts"] {
            texts.push(yaml::to_string(&member.body[key]));
        }
    }
    for file in graph.inputs.paths() {
        let is_valid_kustomization = |it: &Member| it.file == file && it.body.is_map();
        let name = path::file_name(file);
        let has_values = name.starts_with("values") || texts.iter().any(|it| it.contains(name));
        if !graph.members.iter().any(is_valid_kustomization)
            && (has_values || files.hints(file).holds_secret)
        {
            texts.push(files.text(file));
        }
    }
    texts
}
