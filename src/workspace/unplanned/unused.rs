//! Files about Knative that no build uses, and the likeliest reason for each.

use super::item::Unplanned;
use super::{other_controllers, undeployable};
use crate::input::{ContentHints, Node, path};
use crate::workspace::inputs::{
    Files, in_values_file, is_component, is_documentation, is_manifest_or_template,
    kustomization_in,
};

const OR_EXCLUDE: &str = "or list it under `exclude` in knplan.yaml";

/// A link is left out, since a search reads its target.
pub(crate) fn is_knative_manifest(files: &Files, file: &str) -> bool {
    is_manifest_or_template(file)
        && files.tree.node(file) == Some(Node::File)
        && files.hints(file).shows_knative()
}

pub(crate) fn unplanned_file(files: &Files, file: &str) -> Unplanned {
    if !files.hints(file).defines_knative() {
        return other_controllers::unplanned_file(file, &files.text(file));
    }
    let because =
        |reason: String, fix| Unplanned::new(file, reason, format!("{fix}, {OR_EXCLUDE}"));
    for folder in path::ancestors(file) {
        if path::is_within(file, &path::join(folder, "templates")) && files.is_chart(folder) {
            let reason = format!("nothing installs the chart {}", files.relative_path(folder));
            return because(reason, "make it a dependency of another chart");
        }
        if let Some(listing) = kustomization_in(files, folder).filter(|_| path::is_manifest(file)) {
            let name = files.relative_path(&listing);
            if is_component(&files.value(&listing)) {
                let reason = format!("no kustomization uses the component {name}");
                return because(reason, "add that to `components`");
            }
            let fix = "add it to `resources`, pass the file to `knplan check` to check it alone";
            return because(format!("{name} does not list it"), fix);
        }
    }
    if !path::is_manifest(file) {
        return undeployable::unplanned_template(file);
    }
    let fix = "pass the file to `knplan check` to check it alone";
    because("nothing here deploys it".into(), fix)
}

/// For a values file outside any chart's folder. One inside a chart's folder is checked by building that chart with it.
pub(crate) fn unplanned_values(files: &Files, file: &str) -> Option<Unplanned> {
    let is_values = path::file_name(file).contains("values")
        && path::is_yaml(file)
        && !is_a_test(file)
        && !path::ancestors(file).any(|it| files.is_chart(it));
    let reason = "it has values for Knative, and no chart here is built with it";
    let remedy = format!("list it under `helm` in knplan.yaml, {OR_EXCLUDE}");
    (is_values && in_values_file(files, file)).then(|| Unplanned::new(file, reason, remedy))
}

/// For any other file, such as a script or Terraform, that contains a Knative object which differs between the base and
/// the head. In documentation and tests, such an object is only an example.
pub(crate) fn unplanned_embedded(sides: [&Files; 2], file: &str) -> Option<Unplanned> {
    if is_manifest_or_template(file) || is_documentation(file) || is_a_test(file) {
        return None;
    }
    let [before, after] = sides.map(|files| {
        let bytes = files.tree.bytes(file).unwrap_or_default();
        let has = |word: &str| memchr::memmem::find(&bytes, word.as_bytes()).is_some();
        // Objects with a UID are a dump of a cluster.
        if !has("knative") || has("  uid: ") || has("\"uid\":") {
            return Vec::new();
        }
        let text = files.text(file);
        let objects = embedded_objects(&text);
        // Any line of the file may set a variable, and a template's control line cuts an object short.
        let marks = ["$", "{{", "var.", "local."];
        let has_variable = |it: &String| marks.iter().any(|mark| it.contains(mark));
        let is_control = |line: &str| ["<%", "{%", "{{"].iter().any(|it| line.starts_with(it));
        if objects.iter().any(has_variable) || (!objects.is_empty() && text.lines().any(is_control))
        {
            vec![text]
        } else {
            objects
        }
    });
    let reason = "it has a Knative object, and no build reads a file of this name";
    let remedy = format!("move the object to a YAML file of its own, {OR_EXCLUDE}");
    (before != after).then(|| Unplanned::new(file, reason, remedy))
}

/// `test` is also a usual name of an environment.
fn is_a_test(file: &str) -> bool {
    let words = Vec::from_iter(file.split(['/', '.', '_']));
    let is_deployed =
        |word: &&str| matches!(*word, "tf" | "env" | "envs" | "environments" | "clusters");
    let is_test = |word: &&str| matches!(*word, "tests" | "testdata" | "spec");
    words.iter().any(is_test) || (words.contains(&"test") && !words.iter().any(is_deployed))
}

/// The Knative objects in a text. An object is an `apiVersion` line, with the keys at the same indentation around it
/// and the lines indented under those.
fn embedded_objects(text: &str) -> Vec<String> {
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut objects = Vec::new();
    let mut end = 0;
    for (index, line) in lines.iter().enumerate() {
        if index < end || !line.contains("apiVersion") {
            continue;
        }
        let belongs = |other: &&&str| {
            let has_key = other.contains(':') || other.contains(" = ");
            let is_end = other.trim_start().starts_with(['}', ']']);
            indent(other) > indent(line) || (indent(other) == indent(line) && (has_key || is_end))
        };
        let start = index - lines[end..index].iter().rev().take_while(belongs).count();
        end = index + 1 + lines[index + 1..].iter().take_while(belongs).count();
        // Terraform and others write `key = value`.
        let object = lines[start..end].join("\n").replace(" = ", ": ");
        if ContentHints::of(&object).shows_knative() {
            objects.push(object);
        }
    }
    objects
}
