//! Turns an Application into units, one for each of its sources.

use std::sync::Arc;

use super::objects::Application;
use super::source::{PIPE_REMEDY, Source};
use super::{directory, helm, kustomize, overrides, unplanned, validation};
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::Manifest;
use crate::value::{FieldPath, Value, object};
use crate::workspace::declared::{Context, Declared, Expanded, Metadata, Revision, Unavailable};
use crate::workspace::inputs::{PathPatterns, files_matching, kustomization_in};
use crate::workspace::unit::{Declaration, Recipe, located_spec};
use crate::yaml::Origin;

pub(super) fn expand(context: &Context, declared: &mut Declared) -> Expanded {
    let application: Arc<Application> = Arc::new(context.decode(context.object)?);
    let sources = application.spec.all_sources();
    let spec = FieldPath::of(&["spec"]);
    context.check_keys(&spec, &["source", "sources", "destination"])?;
    context.check_keys(&spec.key("destination"), &["server", "name"])?;
    for (place, _) in &sources {
        context.check_keys(place, &["repoURL", "path"])?;
    }
    unplanned::check_filled_in(&application, context)?;
    let Metadata {
        name, namespace, ..
    } = &application.metadata;
    let instance = match super::is_own_namespace(namespace, context) {
        true => name.clone(),
        false => format!("{namespace}_{name}"),
    };

    for (place, spec) in sources.into_iter().filter(|(_, it)| !it.is_only_a_ref()) {
        let source = Source {
            context,
            application: &application,
            instance: &instance,
            written: place.follow(&context.object.body),
            spec,
            files: context.files,
            folder: &spec.path,
        };
        match locate(&source, declared) {
            Ok(revision) => add_unit(source, &revision, declared),
            Err(item) => declared.add_unknown(*item),
        }
    }
    Ok(())
}

/// The revision of this repository that a source reads. The error describes a source that is remote or not in this
/// clone.
fn locate(source: &Source, declared: &mut Declared) -> Expanded<Revision> {
    let Source { context, spec, .. } = source;
    let why = if !spec.chart.is_empty() {
        Unavailable::Remote(format!("the remote chart {}", quote(&spec.chart)))
    } else if !context.is_here(&spec.repo_url, &spec.path) {
        Unavailable::other_repository(&spec.repo_url)
    } else if let Some(revision) = spec.revision(context) {
        return Ok(revision);
    } else {
        Unavailable::Revision(spec.target_revision.to_string())
    };

    // Values files from other sources affect it too. A remote one is tracked by its revision, and a local one also by
    // its content.
    let mut referenced = Vec::new();
    let mut paths = PathPatterns::default();
    for (other, relative) in source.values_by_ref() {
        referenced.push(format!("{} {}", other.repo_url, &*other.target_revision));
        let relative = source.with_variables(relative);
        if helm::tree_of(other, &relative, context).is_some() {
            let matches = files_matching(context.files, &path::join("", &relative));
            paths
                .files
                .extend(matches.iter().map(|it| format!("/{it}")));
        }
    }
    let destination = &context.object.body["spec"]["destination"];
    let part = object! { source: source.written, destination: destination, referenced: referenced };
    let item = context.unplanned(&part, paths, &why.reason(context), PIPE_REMEDY);
    declared.claimed.extend_from_slice(&item.inputs);
    Err(why.complete(item, &spec.path, context, declared))
}

fn add_unit(written: Source, revision: &Revision, declared: &mut Declared) {
    let (context, application, files) = (written.context, written.application, &revision.files);
    let resolved = files
        .tree
        .resolve("", written.folder.trim_start_matches('/'));
    let folder = resolved.path.as_str();
    let is_there = resolved.is_folder_inside();
    let override_files = overrides::files(files, folder, written.instance);
    let overridden = overrides::apply(written.written, files, &override_files);
    let source = Source {
        spec: overridden.as_ref().unwrap_or(written.spec),
        files,
        folder,
        ..written
    };
    let meant = (!is_there).then(|| validation::similar_folder(files, folder));
    let meant = meant.flatten();
    let recipe = if !is_there {
        let path = quote(&source.spec.path);
        let reason = format!("the {application} deploys {path}, and there is no such folder");
        match &meant {
            Some(meant) => Recipe::impossible(reason, &format!("did you mean {}?", quote(meant))),
            None => Recipe::impossible(reason, "correct `path`, or remove the Application too"),
        }
    } else if let Some(link) = validation::escaping_link(files) {
        let link = files.relative_path(&link);
        let reason =
            format!("Argo CD refuses the whole repository, since the link {link} leads out of it");
        let help = "remove the link, or make it relative and keep it inside";
        Recipe::impossible(reason, help)
    } else if let Err(cause) = &overridden {
        let reason = format!("Argo CD cannot read the overrides of the {application} in {cause}");
        Recipe::impossible_because(reason, cause.clone(), "correct the file, or remove it")
    } else {
        recipe(&source, declared)
    };
    let namespace = source.destination_namespace();
    let mut unit = context.unit(files, recipe, written.folder, namespace);
    let mut more_inputs = override_files.clone();
    unit.inputs
        .missing
        .extend((!is_there).then(|| folder.to_owned()));
    if matches!(unit.recipe, Recipe::Impossible(_)) {
        // A recipe that fails has no inputs, so the folder must tell whether Knative objects are affected.
        let has_knative = context.folder_mentions_knative(meant.as_deref().unwrap_or(folder));
        (
            unit.hints.defines_serving_object,
            unit.hints.mentions_knative,
        ) = (has_knative, has_knative);
        more_inputs.extend(unplanned::value_files(&source));
    }
    for file in &more_inputs {
        unit.inputs.add_file(files, "", file);
    }
    let finders = [
        unplanned::plugin,
        unplanned::other_override_file,
        unplanned::of_failed_chart,
    ];
    declared
        .unplanned
        .extend(finders.iter().filter_map(|find| find(&source, &unit)));

    let mut declaration = Declaration::new(application.clone(), context.object);
    let overrides = override_files.iter().rev();
    let overrides = overrides.filter_map(|it| files.first_document(it));
    declaration.overrides = overrides.chain([edits(&source)]).collect();
    declaration.has_plugin = source.spec.plugin.is_some();
    declaration.namespace = application.managed_namespace(context.object);
    let revisions = source
        .values_by_ref()
        .filter_map(|(it, _)| it.revision(context));
    declaration.other_branches = revisions.filter_map(|it| it.other_branch).collect();
    let cluster = application.spec.destination.cluster();
    declared.add_unit(unit, declaration, cluster, revision, context);
}

fn recipe(source: &Source, declared: &mut Declared) -> Recipe {
    let spec = source.spec;
    let types = [
        spec.kustomize.as_ref().map(|_| "kustomize"),
        spec.helm.as_ref().map(|_| "helm"),
        spec.directory.as_ref().map(|_| "directory"),
        spec.plugin.as_ref().map(|_| "plugin"),
    ];
    let given: Vec<&str> = types.into_iter().flatten().collect();
    if given.len() > 1 {
        let (application, both) = (source.application, given.join("` and `"));
        let reason = format!("a source of the {application} has both `{both}`");
        return Recipe::impossible(reason, "Argo CD takes only one; remove the other");
    }
    // What a plugin does with a folder is unknown, but most start from the output of kustomize or Helm.
    match (&spec.kustomize, &spec.helm, &spec.directory) {
        (Some(options), ..) => kustomize::recipe(source, options),
        (_, Some(options), _) => helm::recipe(source, options),
        (.., Some(options)) => directory::recipe(source, options, declared),
        _ if kustomization_in(source.files, source.folder).is_some() => {
            kustomize::recipe(source, &Default::default())
        }
        _ if source.files.is_chart(source.folder) => helm::recipe(source, &Default::default()),
        _ => directory::recipe(source, &Default::default(), declared),
    }
}

/// The `spec` in which the Application's overrides are written. For a generated Application, that is its
/// ApplicationSet's.
fn edits(source: &Source) -> (Value, Origin) {
    let owner = source.application.metadata.owner("ApplicationSet");
    let is_owner = |it: &&Manifest| super::is_a_set(it) && Some(it.name()) == owner;
    let set = source.context.cluster.iter().find(is_owner);
    located_spec(set.unwrap_or(source.context.object))
}
