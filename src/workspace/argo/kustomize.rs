//! A source that is a kustomization. Argo CD runs `kustomize edit` on it before the build, and this makes the same
//! edits.

use std::collections::BTreeMap;

use super::objects::Kustomize;
use super::source::Source;
use crate::diagnostic::quote;
use crate::input::path;
use crate::value::{Map, Value, object, omit_empty};
use crate::workspace::declared::Scalar;
use crate::workspace::inputs::kustomization_in;
use crate::workspace::unit::{KustomizeRecipe, Recipe};

/// In an image override, this keeps the kustomization's own name, tag or digest.
const KEEP: &str = "*";

pub(super) fn recipe(source: &Source, options: &Kustomize) -> Recipe {
    let file = kustomization_in(source.files, source.folder);
    let original = file.map_or(Value::Null, |file| source.files.value(&file));
    let mut body = original.clone();
    // One that is missing or unreadable is left for kustomize to refuse.
    if body.is_map()
        && let Err((what, help)) = edit(&mut body, source, options)
    {
        return Recipe::impossible(format!("the {} sets {what}", source.application), help);
    }
    let mut arguments = source.context.options.kustomize_args.clone();
    for api in &options.api_versions {
        arguments.push(format!("--helm-api-versions={api}"));
    }
    if !options.kube_version.is_empty() {
        arguments.push(format!("--helm-kube-version={}", &*options.kube_version));
    }
    Recipe::Kustomize(KustomizeRecipe {
        folder: source.folder.to_owned(),
        edited: (body != original).then_some(body),
        arguments,
        guesses_restrictions: true,
    })
}

/// What `kustomize edit` refuses to set, and the remedy.
type EditError = (String, &'static str);

fn edit(body: &mut Value, source: &Source, options: &Kustomize) -> Result<(), EditError> {
    for (key, value) in [
        ("namePrefix", &*options.name_prefix),
        ("nameSuffix", &*options.name_suffix),
        ("namespace", &*options.namespace),
    ] {
        if !value.is_empty() {
            body.set(key, value);
        }
    }
    for image in &options.images {
        set_image(body, &source.with_variables(image))?;
    }
    for replicas in &options.replicas {
        // A count that is not a number is left for kustomize to refuse.
        let count = replicas.count.parse::<i64>();
        let count = count.map_or_else(|_| Value::from(&*replicas.count), Value::from);
        let entry = object! { name: &replicas.name, count: count };
        replace_by_name(body, "replicas", entry);
    }

    let labels = with_values(&options.common_labels, Some(source));
    if !labels.is_empty() {
        add_labels(body, &labels, options)?;
    }
    let annotations = with_values(
        &options.common_annotations,
        options.common_annotations_envsubst.then_some(source),
    );
    let is_forced = options.force_common_annotations;
    add_pairs(body, "commonAnnotations", &annotations, is_forced)?;

    if !options.patches.is_empty() {
        body.append("patches", options.patches.iter().map(|it| it.0.clone()));
    }
    for component in &options.components {
        // git has no empty folders, and its index still lists a deleted file, so look for a file that exists.
        let files = source.files;
        let folder = files.tree.resolve(source.folder, component).path;
        let is_missing =
            path::is_outside(&folder) || !files.under(&folder).iter().any(|it| files.is_file(it));
        let is_ignored = is_missing && options.ignore_missing_components;
        if !is_ignored && !body["components"].items().contains(&component.into()) {
            body.append("components", [component.into()]);
        }
    }
    Ok(())
}

fn add_labels(body: &mut Value, labels: &Map, options: &Kustomize) -> Result<(), EditError> {
    let (is_forced, in_templates) = (options.force_common_labels, options.label_include_templates);
    if !options.label_without_selector {
        if in_templates {
            let what = "`labelIncludeTemplates` without `labelWithoutSelector`";
            return Err((what.into(), "set both, or neither"));
        }
        return add_pairs(body, "commonLabels", labels, is_forced);
    }
    // A label is added to an entry of `labels` with the same options, preferably one that already has its key.
    let is_alike = |entry: &Value| {
        !entry["includeSelectors"].is_true() && entry["includeTemplates"].is_true() == in_templates
    };
    for (key, value) in labels.iter() {
        if !body["labels"].items().iter().any(is_alike) {
            let entry = object! { includeTemplates: omit_empty(in_templates) };
            body.append("labels", [entry]);
        }
        let alike = body.each_mut("labels").iter_mut().filter(|it| is_alike(it));
        if let Some(entry) = alike.min_by_key(|it| !it["pairs"].map().contains(key)) {
            add_pairs(entry, "pairs", &Map::new().with(key, value), is_forced)?;
        }
    }
    Ok(())
}

/// `argument` is `[NAME=]NEW_NAME[:TAG][@DIGEST]`. It replaces the kustomization's entry for that name whole.
fn set_image(body: &mut Value, argument: &str) -> Result<(), EditError> {
    let (name, image) = argument.split_once('=').unzip();
    let image = image.unwrap_or(argument);
    let (image, digest) = image.split_once('@').unwrap_or((image, ""));
    // A colon before the last slash is a registry's port.
    let (repository, tag) = match image.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, tag),
        _ => (image, ""),
    };
    if name.is_none() && tag.is_empty() && digest.is_empty() {
        let image = quote(argument);
        let what = format!("the image {image} without a tag, a digest or a new name");
        return Err((what, "write `NAME:TAG` or `NAME=NEW_NAME`"));
    }
    let new_name = if name.is_some() { repository } else { "" };
    let name = name.unwrap_or(repository);

    let mut entries = body["images"].items().iter();
    let existing = entries.find(|entry| entry["name"].str() == name);
    let mut entry = object! { name: name };
    for (key, part) in [("newName", new_name), ("newTag", tag), ("digest", digest)] {
        match part {
            KEEP => entry.set(key, existing.map(|entry| &entry[key])),
            _ => entry.set(key, omit_empty(part)),
        }
    }
    replace_by_name(body, "images", entry);
    Ok(())
}

/// kustomize writes such a list back sorted by name, and applies it in that order.
fn replace_by_name(body: &mut Value, key: &str, entry: Value) {
    let mut entries = body[key].items().to_vec();
    entries.retain(|other| other["name"] != entry["name"]);
    entries.push(entry);
    entries.sort_by_key(|entry| entry["name"].text());
    body.set(key, entries);
}

fn add_pairs(body: &mut Value, field: &str, pairs: &Map, is_forced: bool) -> Result<(), EditError> {
    for (key, value) in pairs.iter() {
        if !is_forced && body[field].map().contains(key) {
            let what = format!("{}, which its kustomization has already", quote(key));
            let help =
                "set `forceCommonLabels` or `forceCommonAnnotations`, or remove one of the two";
            return Err((what, help));
        }
        // kustomize takes off one pair of quotes.
        let text = value.str();
        let unquoted = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        body.entry(field).set(key, unquoted.unwrap_or(text));
    }
    Ok(())
}

/// With a `source`, its variables are filled in.
fn with_values(pairs: &BTreeMap<String, Scalar>, source: Option<&Source>) -> Map {
    let mut filled = Map::new();
    for (key, value) in pairs {
        filled.set(
            key,
            source.map_or(value.to_string(), |it| it.with_variables(value)),
        );
    }
    filled
}
