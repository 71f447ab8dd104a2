//! Turns a Flux Kustomization into a unit. Mirrors `GenerateManifest` in fluxcd/pkg.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::objects::{Edits, Kustomization, KustomizationSpec, PostBuildSpec, WithSpec};
use super::source::{Source, SourceRequest};
use super::{references, validation};
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::{Manifest, tracking};
use crate::value::{FieldPath, Value, object, omit_empty};
use crate::workspace::build::NO_RESTRICTIONS;
use crate::workspace::declared::unreadable::{check_keys, decode};
use crate::workspace::declared::{Context, Declared, Expanded, located_spec};
use crate::workspace::inputs::{Files, kustomization_in};
use crate::workspace::post_build::{DataValue, PostBuild};
use crate::workspace::unit::{Declaration, KustomizeRecipe, Recipe, Unit};
use crate::yaml::Origin;

const ESSENTIALS: [&str; 3] = ["path", "sourceRef", "targetNamespace"];

pub(super) fn expand(object: &Manifest, context: &Context, declared: &mut Declared) -> Expanded {
    let kustomization: Arc<Kustomization> = Arc::new(decode(object, context)?);
    let edits = decode::<WithSpec<Edits>>(object, context)?.spec;
    check_keys(object, &FieldPath::of(&["spec"]), &ESSENTIALS, context)?;
    let spec = &kustomization.spec;
    let written_path = spec.path.trim_start_matches('/');
    let request = SourceRequest {
        object,
        reference: &spec.source_ref,
        path: written_path,
        helm_chart: None,
        data: &spec.post_build.substitute_from,
    };
    let cluster = spec.kube_config.cluster();
    let others = spec
        .target_namespace
        .iter()
        .chain(&cluster)
        .chain(&spec.components);
    request.check_filled_in(others.map(String::as_str), context)?;
    let source = request.find(context, declared)?;
    let files = &source.revision.files;
    let resolved = files.tree.resolve("", written_path);
    let is_there = resolved.is_folder_inside();
    let folder = resolved.path;
    let recipe = if is_there {
        recipe(spec, &edits, &source, &folder, declared)
    } else {
        let path = quote(written_path);
        let reason = format!("the {kustomization} deploys {path}, and there is no such folder");
        Recipe::impossible(reason, "correct `path`, or remove the Kustomization too")
    };
    let namespace = spec
        .target_namespace
        .as_deref()
        .unwrap_or(context.run_options.namespace());
    let mut unit = Unit::new(
        files,
        recipe,
        &folder,
        &context.files.file_of(object),
        namespace,
    );
    unit.inputs.add_folder(files, "", written_path);
    if !is_there {
        unit.inputs.missing.insert(folder);
    }
    let left_out = declared.claimed.iter().map(String::as_str);
    declared.read = source.ignore_files(unit.inputs.paths().chain(left_out));
    if source.revision.is_pinned {
        declared.claim_inputs(context.files, &unit);
    }

    let mut overrides = vec![located_spec(object)];
    let mut post_build = spec
        .common_metadata
        .post_build(object, tracking::KUSTOMIZATION);
    add_variables(
        object,
        &spec.post_build,
        context,
        &mut post_build,
        &mut overrides,
        &mut declared.missing_references,
    );
    post_build.needs_namespaces = true;
    if let Some(recipe) =
        validation::of_kustomization(&unit, &source, &post_build).filter(|_| is_there)
    {
        unit.recipe = recipe;
    }
    let declaration = Declaration {
        post_build,
        other_branches: source.revision.other_branch.iter().cloned().collect(),
        ..Declaration::new(kustomization.clone(), object, overrides)
    };
    unit.declare(declaration, cluster);
    declared.units.push(unit);
    Ok(())
}

fn recipe(
    spec: &KustomizationSpec,
    edits: &Edits,
    source: &Source,
    folder: &str,
    declared: &mut Declared,
) -> Recipe {
    let files = &source.revision.files;
    let original = match kustomization_in(files, folder) {
        Some(file) => files.value(&files.tree.resolve("", &file).path),
        None => Some(object! { resources: resources_under(source, folder, declared) }),
    };
    // One that cannot be read is left for kustomize to refuse.
    let edited = original
        .filter(Value::is_map)
        .map(|body| with_edits(body, spec, edits, files, folder));
    Recipe::Kustomize(KustomizeRecipe {
        folder: folder.to_owned(),
        edited,
        arguments: vec![NO_RESTRICTIONS.into()],
        guesses_restrictions: false,
    })
}

/// The `resources` that Flux generates for a folder with no kustomization: its YAML files, and the subfolders that have
/// one.
fn resources_under(source: &Source, folder: &str, declared: &mut Declared) -> Vec<String> {
    let files = &source.revision.files;
    let mut resources = BTreeSet::new();
    for file in files.tree.files_under(folder) {
        let is_yaml =
            file.ends_with(".yaml") || file.ends_with(".yml") || file.ends_with("/Kustomization");
        if !is_yaml || !files.tree.is_file("", &file) {
            continue;
        }
        let subfolders = path::ancestors(&file).take_while(|it| *it != folder);
        let outermost = subfolders
            .filter(|it| kustomization_in(files, it).is_some())
            .last();
        if let Some(subfolder) =
            outermost.filter(|it| !source.ignores(&path::join(it, "kustomization.yaml")))
        {
            resources.insert(path::relative_from(folder, subfolder));
        } else if source.ignores(&file) {
            // The user has excluded it, so it must not be planned as a plain file either.
            declared.claimed.push(file.into_owned());
        } else {
            resources.insert(path::relative_from(folder, &file));
        }
    }
    resources
        .into_iter()
        .map(|relative| format!("./{relative}"))
        .collect()
}

fn with_edits(
    mut body: Value,
    spec: &KustomizationSpec,
    edits: &Edits,
    files: &Files,
    folder: &str,
) -> Value {
    // kustomize refuses a kustomization that has no key.
    body.set_if_absent("resources", Vec::<Value>::new());
    for (key, value) in [
        ("namespace", Value::from(&spec.target_namespace)),
        ("namePrefix", Value::from(&spec.name_prefix)),
        ("nameSuffix", Value::from(&spec.name_suffix)),
        ("buildMetadata", Value::from(&spec.build_metadata)),
    ] {
        if !value.is_empty() {
            body.set(key, value);
        }
    }
    add_patches(&mut body, edits);
    for component in &spec.components {
        let is_missing = files.tree.resolve(folder, component).node.is_none();
        if !(is_missing && spec.ignore_missing_components) {
            body.append("components", [component.into()]);
        }
    }
    for image in &edits.images {
        set_image(&mut body, &image.0);
    }
    body
}

pub(super) fn add_patches(body: &mut Value, edits: &Edits) {
    body.append("patches", edits.patches.iter().map(|it| it.0.clone()));
    for patch in &edits.patches_strategic_merge {
        body.append("patchesStrategicMerge", [patch.0.to_string().into()]);
    }
    for entry in edits.patches_json6902.iter().map(|it| &it.0) {
        body.append(
            "patchesJson6902",
            [object! { patch: entry["patch"].to_string(), target: &entry["target"] }],
        );
    }
}

/// A tag and a digest both choose the version, so either replaces both.
fn set_image(body: &mut Value, image: &Value) {
    let mut entries = body.each_mut("images").iter_mut();
    let Some(entry) = entries.find(|entry| entry["name"] == image["name"]) else {
        return body.append("images", [image.clone()]);
    };
    if !image["newName"].is_empty() {
        entry.set("newName", &image["newName"]);
    }
    if !image["newTag"].is_empty() || !image["digest"].is_empty() {
        entry.set("newTag", omit_empty(&image["newTag"]));
        entry.set("digest", omit_empty(&image["digest"]));
    }
}

/// Mirrors `LoadVariables`: a later source wins, and `substitute` wins over all.
fn add_variables(
    object: &Manifest,
    options: &PostBuildSpec,
    context: &Context,
    post_build: &mut PostBuild,
    overrides: &mut Vec<(Value, Origin)>,
    missing_references: &mut BTreeSet<String>,
) {
    post_build.always_substitutes = options.substitute_strategy == "Always";
    for reference in &options.substitute_from {
        let Some(referenced) = references::find(object, reference, context) else {
            missing_references.insert(reference.name.clone());
            post_build
                .absent_sources
                .push((reference.title(), reference.optional));
            continue;
        };
        post_build.variables.extend(referenced.data);
        overrides.splice(1..1, referenced.written);
    }
    for (name, value) in &options.substitute {
        post_build
            .variables
            .insert(name.clone(), DataValue::Plain(value.to_string()));
    }
}
