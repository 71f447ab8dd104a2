//! Files that look like Knative manifests, but are not meant for a cluster as they are: templates, and Cloud Run
//! services.

use super::item::Unplanned;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Input, has_template_action, is_for_serving, is_serving_object, path};
use crate::kube::Manifest;
use crate::plan::{Request, plan};
use crate::value::{Map, Value};
use crate::workspace::inputs::Files;
use crate::workspace::placeholder::has_placeholder;

/// The remedy for any file from which another tool makes manifests.
pub(crate) const BUILD_REMEDY: &str = "in knplan.yaml, give the command that fills it in under `build` and pass --trust, or list the file under `exclude`";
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
pub(crate) fn unplanned_file(files: &Files, file: &str, input: &Input) -> Option<Unplanned> {
    let text = files.text(file);
    if text.lines().any(has_ytt_directive) {
        let reason = "ytt must fill it in first";
        return Some(Unplanned::new(file, reason, BUILD_REMEDY));
    }
    let line_of = |error: &Diagnostic| text.lines().nth(error.place.as_ref()?.line() - 1);
    let errors = || input.diagnostics.iter().filter(|it| it.is_error());
    let is_action = |line: &str| is_template_line(line) || line.contains("<%");
    if errors().next().is_some()
        && (text.lines().any(is_action) || errors().filter_map(line_of).any(has_variable))
    {
        return Some(unplanned_template(file));
    }
    let mut objects = input.manifests.iter().filter(|it| is_for_serving(it));
    let has_none = objects.clone().next().is_none() && input.diagnostics.is_empty();
    if has_none && !files.hints(file).declares_units {
        let reason = "its Knative object is inside something else, where kubectl would not see it";
        let remedy = "make the object a document of its own. If another tool extracts it, list the file under `exclude` in knplan.yaml";
        return Some(Unplanned::new(file, reason, remedy));
    }
    objects.find_map(|manifest| unplanned_object(files, file, manifest))
}

/// Whether a line has an action of a Go template or of Jinja.
pub(crate) fn is_template_line(line: &str) -> bool {
    has_template_action(line) || line.trim_start().starts_with("{%")
}

fn has_variable(line: &str) -> bool {
    // In YAML's flow style, braces are a map.
    let is_flow = line.contains(": {") || line.contains("- {");
    line.trim_start().starts_with('$') || line.contains("${") || (has_placeholder(line) && !is_flow)
}

/// For a file that is a template or a program.
pub(crate) fn unplanned_template(file: &str) -> Unplanned {
    let reason = if path::has_extension(file, &["jsonnet", "libsonnet", "cue"]) {
        "it is a program, which knplan does not run"
    } else {
        "a template engine must fill it in first"
    };
    Unplanned::new(file, reason, BUILD_REMEDY)
}

/// Why an object of `file` is not planned, if it is not.
pub(crate) fn unplanned_object(files: &Files, file: &str, object: &Manifest) -> Option<Unplanned> {
    if is_serving_object(object)
        && (has_cloud_run_marks(&object.body) || is_deployed_to_cloud_run(files, file))
    {
        let reason = "it is for Cloud Run, which has rules of its own";
        let remedy = "pass the file to `knplan check` to check it against Knative's rules, or list it under `exclude` in knplan.yaml";
        return Some(Unplanned::new(file, reason, remedy));
    }
    let reason = format!("{} must fill it in first", filled_in_by(object)?);
    Some(Unplanned::new(file, reason, BUILD_REMEDY))
}

/// The tool that must fill in a placeholder, if the cluster would refuse the object with it. A placeholder that the
/// cluster accepts, such as `${PORT}` in a shell command, may be meant literally.
fn filled_in_by(manifest: &Manifest) -> Option<&'static str> {
    // Finding the errors takes a whole plan, and few objects have a placeholder at all.
    if !may_have_placeholder(&manifest.body) {
        return None;
    }
    refused_values(manifest).iter().find_map(|it| tool_of(it))
}

fn tool_of(text: &str) -> Option<&'static str> {
    match PLACEHOLDERS.iter().find(|(start, _)| text.contains(start)) {
        Some((_, tool)) => Some(tool),
        None => has_placeholder(text).then_some("another tool"),
    }
}

/// Looks at every key and string. YAML reads a bare `[[x]]` as a list in a list.
fn may_have_placeholder(value: &Value) -> bool {
    tool_of(value.str()).is_some()
        || value.map().keys().any(|key| tool_of(key).is_some())
        || value.items().iter().any(|item| !item.items().is_empty())
        || value.children().any(may_have_placeholder)
}

/// The keys and values because of which a cluster would refuse this object, or it would not become ready.
pub(crate) fn refused_values(manifest: &Manifest) -> Vec<String> {
    let texts = |error| refused_texts(error, manifest);
    errors_of(manifest).into_iter().flat_map(texts).collect()
}

/// Whether a chart has left an image or a name empty, for whoever installs it to fill in.
pub(crate) fn is_unfilled(manifest: &Manifest) -> bool {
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
    is_serving_object(manifest) && errors_of(manifest).iter().any(is_about_a_gap)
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
fn refused_texts(error: Diagnostic, manifest: &Manifest) -> Vec<String> {
    let mut texts = Vec::from_iter(error.place.as_ref().map(|place| place.text().to_owned()));
    if let Some(path) = &error.path {
        let key = path.last_key().to_owned();
        // Some of Knative's settings are Go templates themselves, and `$patch` is a directive that kustomize has left
        // in.
        let is_a_setting = error.code == Code::InvalidSettings;
        if (is_a_setting && key.to_lowercase().ends_with("template")) || key == "$patch" {
            return Vec::new();
        }
        if error.code.is_about_a_key() {
            return vec![key];
        }
        texts.push(key);
        texts.extend(path.follow(&manifest.body).as_str().map(str::to_owned));
    }
    // A string with spaces, such as `echo ${PORT}`, is still a string once it is filled in. So its placeholder does not
    // explain a wrong type.
    texts
        .retain(|text| error.code != Code::WrongType || !text.contains(' ') || text.contains("{{"));
    texts
}

fn has_ytt_directive(line: &str) -> bool {
    let trimmed = line.trim_start().trim_start_matches("- ");
    let starts = ["#@ ", "#@overlay/", "#@data/", "#@yaml/"];
    starts.iter().any(|it| trimmed.starts_with(it)) || line.contains(": #@ ")
}

fn has_cloud_run_marks(service: &Value) -> bool {
    let has_mark = |object: &Value| {
        let maps = ["annotations", "labels"].map(|it| object["metadata"][it].map());
        let mut keys = maps.into_iter().flat_map(Map::keys);
        keys.any(|it| {
            it.starts_with("run.googleapis.com/") || it == "cloud.googleapis.com/location"
        })
    };
    let namespace = service["metadata"]["namespace"].scalar_string();
    let is_a_project = namespace.len() >= MIN_PROJECT_NUMBER_LENGTH
        && namespace.bytes().all(|it| it.is_ascii_digit());
    is_a_project || has_mark(service) || has_mark(&service["spec"]["template"])
}

/// Whether a `skaffold.yaml` with a `cloudrun` deployer covers the file: one in its folder or the parent, or one
/// further up that names its folder.
fn is_deployed_to_cloud_run(files: &Files, file: &str) -> bool {
    let Some(folder) = path::ancestors(file).find(|it| files.tree.is_file(it, "skaffold.yaml"))
    else {
        return false;
    };
    let text = files.text(&path::join(folder, "skaffold.yaml"));
    let is_deployer =
        |line: &str| !line.trim_start().starts_with('#') && line.contains("cloudrun:");
    let own = path::parent(file);
    let is_near = folder == own || (folder == path::parent(own) && !folder.is_empty());
    text.lines().any(is_deployer) && (is_near || text.contains(&path::relative_from(folder, own)))
}
