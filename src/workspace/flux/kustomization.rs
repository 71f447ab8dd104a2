//! Turns a Flux Kustomization into a unit. Mirrors `GenerateManifest` in fluxcd/pkg.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::objects::{Edits, Kustomization, KustomizationSpec, PostBuildSpec, WithSpec};
use super::source::{Source, SourceRequest};
use super::{references, validation};
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::tracking;
use crate::value::{FieldPath, Value, object, omit_empty};
use crate::workspace::build::NO_RESTRICTIONS;
use crate::workspace::declared::{Context, Declared, Expanded};
use crate::workspace::inputs::kustomization_in;
use crate::workspace::unit::{DataValue, Declaration, KustomizeRecipe, Recipe};

const ESSENTIALS: [&str; 3] = ["path", "sourceRef", "targetNamespace"];

pub(super) fn expand(context: &Context, declared: &mut Declared) -> Expanded {
    let object = context.object;
    let kustomization: Arc<Kustomization> = Arc::new(context.decode(object)?);
    let edits = context.decode::<WithSpec<Edits>>(object)?.spec;
    context.check_keys(&FieldPath::of(&["spec"]), &ESSENTIALS)?;
    let spec = &kustomization.spec;
    let written_path = spec.path.trim_start_matches('/');
    let request = SourceRequest {
        context,
        reference: &spec.source_ref,
        path: written_path,
        helm_chart: None,
        data: &spec.post_build.substitute_from,
    };
    let (cluster, namespace) = (spec.kube_config.cluster(), &spec.target_namespace);
    request.check_filled_in(namespace.iter().chain(&cluster).chain(&spec.components))?;
    let source = request.find(declared)?;
    let files = &source.revision.files;
    let resolved = files.tree.resolve("", written_path);
    let recipe = if resolved.is_folder_inside() {
        recipe(spec, &edits, &source, &resolved.path, declared)
    } else {
        let path = quote(written_path);
        let reason = format!("the {kustomization} deploys {path}, and there is no such folder");
        Recipe::impossible(reason, "correct `path`, or remove the Kustomization too")
    };
    let mut unit = context.unit(files, recipe, written_path, namespace.as_deref());
    let left_out = declared.claimed.iter().map(String::as_str);
    declared.read = source.ignore_files(unit.inputs.paths().chain(left_out));

    let mut declaration = Declaration::new(kustomization.clone(), object);
    let metadata = &spec.common_metadata;
    declaration.post_build = metadata.post_build(object, tracking::KUSTOMIZATION);
    declaration.post_build.needs_namespaces = true;
    add_variables(&spec.post_build, &mut declaration, context, declared);
    if !resolved.is_folder_inside() {
        unit.inputs.missing.insert(resolved.path);
    } else if let Some(recipe) =
        validation::of_kustomization(&unit, &source, &declaration.post_build)
    {
        unit.recipe = recipe;
    }
    declared.add_unit(unit, declaration, cluster, &source.revision, context);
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
    let body = match kustomization_in(files, folder) {
        Some(file) => files.value(&file),
        None => object! { resources: resources_under(source, folder, declared) },
    };
    // One that cannot be read is left for kustomize to refuse.
    let exists = |component: &str| files.tree.resolve(folder, component).node.is_some();
    let edited = body
        .is_map()
        .then(|| with_edits(body, spec, edits, &exists));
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
    for file in files.under(folder) {
        let is_yaml =
            file.ends_with(".yaml") || file.ends_with(".yml") || file.ends_with("/Kustomization");
        if !is_yaml || !files.is_file(&file) {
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
    resources.iter().map(|it| format!("./{it}")).collect()
}

fn with_edits(
    mut body: Value,
    spec: &KustomizationSpec,
    edits: &Edits,
    exists: &dyn Fn(&str) -> bool,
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
        if exists(component) || !spec.ignore_missing_components {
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
        let patch = object! { patch: entry["patch"].to_string(), target: &entry["target"] };
        body.append("patchesJson6902", [patch]);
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
    options: &PostBuildSpec,
    declaration: &mut Declaration,
    context: &Context,
    declared: &mut Declared,
) {
    let post_build = &mut declaration.post_build;
    post_build.always_substitutes = options.substitute_strategy == "Always";
    for reference in &options.substitute_from {
        if let Some(referenced) = references::find(reference, context) {
            post_build.variables.extend(referenced.data);
            declaration.overrides.splice(1..1, referenced.written);
        } else {
            declared.missing_references.insert(reference.name.clone());
            let absent = (reference.title(), reference.optional);
            post_build.absent_sources.push(absent);
        }
    }
    for (name, value) in &options.substitute {
        let value = DataValue::Plain(value.to_string());
        post_build.variables.insert(name.clone(), value);
    }
}
