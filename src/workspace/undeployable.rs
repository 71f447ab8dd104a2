//! Files that look like Knative manifests, but are not meant for a cluster as they are: templates, and Cloud Run
//! services.

use super::inputs::Files;
use super::not_planned::UnplannedItem;
use super::placeholder::has_placeholder;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Input, has_template_action, is_for_serving, is_source, path};
use crate::kube::Manifest;
use crate::plan::{Request, plan};
use crate::value::{FieldPath, Value};

/// The remedy for any file from which another tool makes manifests.
pub(super) const BUILD_REMEDY: &str = "in knplan.yaml, give the command that fills it in under `build` and pass --trust, or list the file under `exclude`";
/// How the placeholders of some tools start. Any other tool's are known by their brackets.
const PLACEHOLDERS: [(&str, &str); 4] = [
    ("{{", "a template engine"),
    ("$", "envsubst or the like"),
    ("ko://", "ko"),
    ("<path:", "Argo CD's Vault plugin"),
];
/// Google numbers its projects with about twelve digits.
const MIN_PROJECT_NUMBER_LENGTH: usize = 9;

/// Why a file that a search found is not planned, if it is not. `input` is what reading it gave.
pub(super) fn unplanned_file(files: &Files, file: &str, input: &Input) -> Option<UnplannedItem> {
    let text = files.text(file);
    if text.lines().any(has_ytt_directive) {
        return Some(UnplannedItem::new(
            file,
            "ytt must fill it in first",
            BUILD_REMEDY,
        ));
    }
    let errors: Vec<&Diagnostic> = input
        .diagnostics
        .iter()
        .filter(|it| it.is_error())
        .collect();
    let is_at_a_variable = |error: &&Diagnostic| {
        let line = error
            .place
            .as_ref()
            .and_then(|place| text.lines().nth(place.line() - 1));
        line.is_some_and(|line| {
            // In YAML's flow style, braces are a map.
            let is_flow = line.contains(": {") || line.contains("- {");
            line.trim_start().starts_with('$')
                || line.contains("${")
                || (has_placeholder(line) && !is_flow)
        })
    };
    let is_action = |line: &str| {
        has_template_action(line) || line.trim_start().starts_with("{%") || line.contains("<%")
    };
    if !errors.is_empty() && (text.lines().any(is_action) || errors.iter().any(is_at_a_variable)) {
        return Some(unplanned_template(file));
    }
    let mut knative_objects = input
        .manifests
        .iter()
        .filter(|manifest| is_for_serving(manifest))
        .peekable();
    if knative_objects.peek().is_none()
        && input.diagnostics.is_empty()
        && !files.hints(file).declares_units
    {
        return Some(UnplannedItem::new(
            file,
            "its Knative object is inside something else, where kubectl would not see it",
            "make the object a document of its own. If another tool extracts it, list the file under `exclude` in knplan.yaml",
        ));
    }
    knative_objects.find_map(|manifest| unplanned_object(files, file, manifest))
}

/// For a file whose name says that it is a template.
pub(super) fn unplanned_template(file: &str) -> UnplannedItem {
    let reason = if path::has_extension(file, &["jsonnet", "libsonnet", "cue"]) {
        "it is a program, which knplan does not run"
    } else {
        "a template engine must fill it in first"
    };
    UnplannedItem::new(file, reason, BUILD_REMEDY)
}

/// Why an object of `file` is not planned, if it is not.
pub(super) fn unplanned_object(
    files: &Files,
    file: &str,
    manifest: &Manifest,
) -> Option<UnplannedItem> {
    if is_source(manifest)
        && (has_cloud_run_marks(&manifest.body) || is_deployed_to_cloud_run(files, file))
    {
        return Some(UnplannedItem::new(
            file,
            "it is for Cloud Run, which has rules of its own",
            "pass the file to `knplan check` to check it against Knative's rules, or list it under `exclude` in knplan.yaml",
        ));
    }
    let tool = filled_in_by(manifest)?;
    Some(UnplannedItem::new(
        file,
        format!("{tool} must fill it in first"),
        BUILD_REMEDY,
    ))
}

/// The tool that must fill in a placeholder, if the cluster would refuse the object with it. A placeholder that the
/// cluster accepts, such as `${PORT}` in a shell command, may be meant literally.
fn filled_in_by(manifest: &Manifest) -> Option<&'static str> {
    let tool_of = |text: &str| {
        let known = PLACEHOLDERS.iter().find(|(start, _)| text.contains(start));
        known
            .map(|(_, tool)| *tool)
            .or(has_placeholder(text).then_some("another tool"))
    };
    // Finding the errors takes a whole plan, and few objects have a placeholder at all.
    if !has_text(&manifest.body, &|text| tool_of(text).is_some()) {
        return None;
    }
    refused_values(manifest)
        .iter()
        .find_map(|value| tool_of(value))
}

/// Whether any key or string in a value passes the test. YAML reads a bare `[[x]]` as a list in a list.
fn has_text(value: &Value, test: &dyn Fn(&str) -> bool) -> bool {
    let mut items = value.items().iter();
    value.as_str().is_some_and(test)
        || items.any(|item| !item.items().is_empty() || has_text(item, test))
        || value
            .map()
            .iter()
            .any(|(key, inner)| test(key) || has_text(inner, test))
}

/// The keys and values because of which a cluster would refuse this object, or it would not become ready.
pub(super) fn refused_values(manifest: &Manifest) -> Vec<String> {
    let errors = errors_of(manifest);
    errors
        .iter()
        .flat_map(|error| refused_texts(error, manifest))
        .collect()
}

/// Whether a chart has left an image or a name empty, for whoever installs it to fill in.
pub(super) fn is_unfilled(manifest: &Manifest) -> bool {
    let is_about_a_gap = |error: &Diagnostic| {
        let Some(path) = &error.path else {
            return false;
        };
        let text = path.follow(&manifest.body).str();
        let is_incomplete = text.is_empty() || text.starts_with([':', '/']) || text.ends_with(':');
        is_incomplete
            && error.code != Code::WrongType
            && matches!(path.last_key(), "image" | "name")
    };
    is_source(manifest) && errors_of(manifest).iter().any(is_about_a_gap)
}

/// The errors that an object gets if it is applied alone to a cluster with unknown settings.
fn errors_of(manifest: &Manifest) -> Vec<Diagnostic> {
    let mut manifest = manifest.clone();
    if manifest.namespace.is_empty() {
        manifest.namespace = "default".into();
    }
    let request = Request {
        manifests: vec![manifest],
        ..Request::default()
    };
    let mut diagnostics = plan(request, None).map_or_else(|errors| errors, |plan| plan.diagnostics);
    diagnostics.retain(Diagnostic::is_error);
    diagnostics
}

/// The key or the value that an error objects to, if a placeholder in it could be the cause.
fn refused_texts(error: &Diagnostic, manifest: &Manifest) -> Vec<String> {
    // Some of Knative's settings are Go templates themselves.
    let is_template = |path: &FieldPath| path.last_key().to_lowercase().ends_with("template");
    if error.code == Code::InvalidSettings && error.path.as_ref().is_some_and(is_template) {
        return Vec::new();
    }
    // This is a directive of a merge patch, which kustomize has left in.
    if error
        .path
        .as_ref()
        .is_some_and(|path| path.last_key() == "$patch")
    {
        return Vec::new();
    }
    let mut texts = Vec::from_iter(error.place.as_ref().map(|place| place.text().to_owned()));
    if let Some(path) = &error.path {
        if error.code.is_about_a_key() {
            return vec![path.last_key().to_owned()];
        }
        texts.push(path.last_key().to_owned());
        texts.extend(path.follow(&manifest.body).as_str().map(str::to_owned));
    }
    if error.code == Code::WrongType {
        // Filling in `echo ${PORT}` would not make a list of it.
        texts.retain(|text| !text.contains(' ') || text.contains("{{"));
    }
    texts
}

fn has_ytt_directive(line: &str) -> bool {
    let trimmed = line.trim_start().trim_start_matches("- ");
    let starts_a_directive = ["#@ ", "#@overlay/", "#@data/", "#@yaml/"]
        .iter()
        .any(|it| trimmed.starts_with(it));
    starts_a_directive || line.contains(": #@ ")
}

fn has_cloud_run_marks(service: &Value) -> bool {
    let is_cloud_runs = |key: &str| {
        key.starts_with("run.googleapis.com/") || key == "cloud.googleapis.com/location"
    };
    for metadata in [
        &service["metadata"],
        &service["spec"]["template"]["metadata"],
    ] {
        let mut keys = metadata["annotations"]
            .map()
            .keys()
            .chain(metadata["labels"].map().keys());
        if keys.any(|key| is_cloud_runs(key)) {
            return true;
        }
    }
    let namespace = match &service["metadata"]["namespace"] {
        Value::Int(number) => number.to_string(),
        other => other.str().to_owned(),
    };
    namespace.len() >= MIN_PROJECT_NUMBER_LENGTH && namespace.bytes().all(|it| it.is_ascii_digit())
}

/// Whether a `skaffold.yaml` with a `cloudrun` deployer covers the file: one in its folder or the parent, or one
/// further up that names its folder.
fn is_deployed_to_cloud_run(files: &Files, file: &str) -> bool {
    for (distance, folder) in path::ancestors(file).enumerate() {
        if !files.tree.is_file(folder, "skaffold.yaml") {
            continue;
        }
        let text = files.text(&files.tree.resolve(folder, "skaffold.yaml").path);
        let has_deployer = text
            .lines()
            .any(|line| !line.trim_start().starts_with('#') && line.contains("cloudrun:"));
        let is_near = distance == 0 || (distance == 1 && !folder.is_empty());
        return has_deployer
            && (is_near || text.contains(&path::relative_from(folder, path::parent(file))));
    }
    false
}
