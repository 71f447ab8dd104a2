//! A source that is a kustomization. Argo CD runs `kustomize edit` on it before the build, and this makes the same
//! edits.

use std::collections::BTreeMap;

use super::objects::Kustomize;
use super::source::Source;
use crate::diagnostic::quote;
use crate::input::path;
use crate::value::{Map, Value, object, omit_empty};
use crate::workspace::declared::{Context, Scalar};
use crate::workspace::inputs::kustomization_in;
use crate::workspace::unit::{KustomizeRecipe, Recipe};

/// In an image override, this keeps the kustomization's own name, tag or digest.
const KEEP: &str = "*";

pub(super) fn recipe(source: &Source, options: &Kustomize, context: &Context) -> Recipe {
    let file = kustomization_in(source.files, source.folder);
    let original = file.and_then(|file| {
        source
            .files
            .value(&source.files.tree.resolve("", &file).path)
    });
    let mut edited = None;
    // One that is missing or unreadable is left for kustomize to refuse.
    if let Some(original) = original.filter(Value::is_map) {
        let mut body = original.clone();
        if let Err((what, help)) = edit(&mut body, source, options) {
            return Recipe::impossible(format!("the {} sets {what}", source.application), help);
        }
        edited = (body != original).then_some(body);
    }
    let mut arguments = context.run_options.kustomize_args.clone();
    arguments.extend(
        options
            .api_versions
            .iter()
            .map(|it| format!("--helm-api-versions={it}")),
    );
    if !options.kube_version.is_empty() {
        arguments.push(format!("--helm-kube-version={}", &*options.kube_version));
    }
    Recipe::Kustomize(KustomizeRecipe {
        folder: source.folder.to_owned(),
        edited,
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
        replace_by_name(
            body,
            "replicas",
            object! { name: &replicas.name, count: count },
        );
    }

    let labels = with_values(&options.common_labels, |it| source.with_variables(it));
    if !labels.is_empty() {
        add_labels(body, &labels, options)?;
    }
    let annotations = with_values(&options.common_annotations, |value| {
        if options.common_annotations_envsubst {
            source.with_variables(value)
        } else {
            value.to_owned()
        }
    });
    let is_forced = options.force_common_annotations;
    add_pairs(body, "commonAnnotations", &annotations, is_forced)?;

    if !options.patches.is_empty() {
        body.append("patches", options.patches.iter().map(|it| it.0.clone()));
    }
    for component in &options.components {
        // git has no empty folders, and its index still lists a deleted file, so look for a file that exists.
        let tree = &source.files.tree;
        let folder = tree.resolve(source.folder, component).path;
        let is_missing = path::is_outside(&folder)
            || !tree
                .files_under(&folder)
                .iter()
                .any(|it| tree.is_file("", it));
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
            body.append(
                "labels",
                [object! { includeTemplates: omit_empty(in_templates) }],
            );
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
    let (name, image) = argument
        .split_once('=')
        .map_or((None, argument), |(name, image)| (Some(name), image));
    let (image, digest) = image.split_once('@').unwrap_or((image, ""));
    // A colon before the last slash is a registry's port.
    let (repository, tag) = match image.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, tag),
        _ => (image, ""),
    };
    if name.is_none() && tag.is_empty() && digest.is_empty() {
        let what = format!(
            "the image {} without a tag, a digest or a new name",
            quote(argument)
        );
        return Err((what, "write `NAME:TAG` or `NAME=NEW_NAME`"));
    }
    let new_name = if name.is_some() { repository } else { "" };
    let name = name.unwrap_or(repository);

    let existing = body["images"]
        .items()
        .iter()
        .find(|entry| entry["name"].str() == name);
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
            return Err((
                what,
                "set `forceCommonLabels` or `forceCommonAnnotations`, or remove one of the two",
            ));
        }
        // kustomize takes off one pair of quotes.
        let unquoted = value
            .str()
            .strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'));
        body.entry(field).set(key, unquoted.unwrap_or(value.str()));
    }
    Ok(())
}

fn with_values(map: &BTreeMap<String, Scalar>, change: impl Fn(&str) -> String) -> Map {
    map.iter()
        .map(|(key, value)| (key.as_str().into(), change(value).into()))
        .collect()
}
