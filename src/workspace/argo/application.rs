//! Turns an Application into units, one for each of its sources.

use std::sync::Arc;

use super::objects::Application;
use super::source::{PIPE_REMEDY, Source};
use super::{directory, helm, kustomize, overrides, unplanned, validation};
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::Manifest;
use crate::value::{FieldPath, Value, object};
use crate::workspace::declared::unreadable::{check_keys, decode};
use crate::workspace::declared::{
    Context, Declared, Expanded, Metadata, PathPatterns, Revision, files_matching, located_spec,
    normalize_url,
};
use crate::workspace::inputs::kustomization_in;
use crate::workspace::unit::{Declaration, Recipe, Unit};
use crate::yaml::Origin;

pub(super) fn expand(object: &Manifest, context: &Context, declared: &mut Declared) -> Expanded {
    let application: Arc<Application> = Arc::new(decode(object, context)?);
    let sources = application.spec.all_sources();
    let of_spec = ["source", "sources", "destination"];
    check_keys(object, &FieldPath::of(&["spec"]), &of_spec, context)?;
    let destination = FieldPath::of(&["spec", "destination"]);
    check_keys(object, &destination, &["server", "name"], context)?;
    for (place, _) in &sources {
        check_keys(object, place, &["repoURL", "path"], context)?;
    }
    unplanned::check_filled_in(object, &application, context)?;
    let Metadata {
        name, namespace, ..
    } = &application.metadata;
    let instance = if super::is_own_namespace(namespace, context) {
        name.clone()
    } else {
        format!("{namespace}_{name}")
    };

    for (place, spec) in sources.into_iter().filter(|(_, it)| !it.is_only_a_ref()) {
        let source = Source {
            object,
            application: &application,
            instance: &instance,
            written: place.follow(&object.body),
            spec,
            files: context.files,
            folder: &spec.path,
        };
        match locate(&source, context, declared) {
            Ok(revision) => add_unit(source, &revision, context, declared),
            Err(unplanned) => declared.add_unknown(*unplanned),
        }
    }
    Ok(())
}

/// The revision of this repository that a source reads. The error describes a source that is remote or not in this
/// clone.
fn locate(source: &Source, context: &Context, declared: &mut Declared) -> Expanded<Revision> {
    let Context {
        files, resolver, ..
    } = context;
    let spec = source.spec;
    let mut is_pinned_here = false;
    let what = if !spec.chart.is_empty() {
        format!("the remote chart {}", quote(&spec.chart))
    } else if !resolver.is_this_repository(files, &spec.repo_url, &spec.path) {
        format!(
            "from another repository, {}",
            quote(&normalize_url(&spec.repo_url))
        )
    } else if let Some(revision) = spec.revision(context) {
        return Ok(revision);
    } else {
        is_pinned_here = true;
        format!(
            "the revision {}, which this clone does not have",
            quote(&spec.target_revision)
        )
    };

    // Values files from other sources affect it too. A remote one is tracked by its revision, and a local one also by
    // its content.
    let mut referenced = Vec::new();
    let mut paths = PathPatterns::default();
    for entry in spec.value_files() {
        if let Some((other, relative)) = source.application.spec.split_ref(entry) {
            referenced.push(format!("{} {}", other.repo_url, &*other.target_revision));
            let relative = source.with_variables(relative);
            if helm::tree_of(other, &relative, context).is_some() {
                let glob = path::join("", &relative);
                let matches = files_matching(files, &glob).into_iter();
                paths.files.extend(matches.map(|file| format!("/{file}")));
            }
        }
    }
    let destination = &source.object.body["spec"]["destination"];
    let part = object! { source: source.written, destination: destination, referenced: referenced };
    let reason = format!("the {} deploys {what}", source.application);
    let remedy = if is_pinned_here {
        "run `git fetch --tags`"
    } else {
        PIPE_REMEDY
    };
    let mut unplanned = context.unplanned(source.object, &part, &paths, reason, remedy);
    declared.claimed.extend(unplanned.inputs.iter().cloned());
    if is_pinned_here {
        unplanned.has_knative = context.folder_mentions_knative(&spec.path);
        declared.claim_folder(files, &spec.path);
    } else {
        unplanned.unplanned_item = unplanned.unplanned_item.of_remote(source.object.name());
    }
    Err(Box::new(unplanned))
}

fn add_unit(written: Source, revision: &Revision, context: &Context, declared: &mut Declared) {
    let Source {
        object,
        application,
        ..
    } = written;
    let files = &revision.files;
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
    let meant = (!is_there)
        .then(|| validation::similar_folder(files, folder))
        .flatten();
    let recipe = match (&overridden, validation::escaping_link(files)) {
        _ if !is_there => Recipe::Impossible {
            reason: format!(
                "the {application} deploys {}, and there is no such folder",
                quote(&source.spec.path)
            ),
            help: match &meant {
                Some(meant) => format!("did you mean {}?", quote(meant)),
                None => "correct `path`, or remove the Application too".into(),
            },
        },
        (_, Some(link)) => Recipe::impossible(
            format!(
                "Argo CD refuses the whole repository, since the link {} leads out of it",
                files.relative_path(&link)
            ),
            "remove the link, or make it relative and keep it inside",
        ),
        (Err(error), _) => Recipe::impossible(
            format!("Argo CD cannot read the overrides of the {application} in {error}"),
            "correct the file, or remove it",
        ),
        (Ok(_), None) => recipe(&source, context, declared),
    };
    let namespace = source
        .destination_namespace()
        .unwrap_or(context.run_options.namespace());
    let mut unit = Unit::new(
        files,
        recipe,
        folder,
        &context.files.file_of(object),
        namespace,
    );
    unit.inputs
        .add_folder(files, "", written.folder.trim_start_matches('/'));
    for file in &override_files {
        unit.inputs.add_file(files, "", file);
    }
    if !is_there {
        unit.inputs.missing.insert(folder.to_owned());
    }
    if matches!(unit.recipe, Recipe::Impossible { .. }) {
        // A recipe that fails has no inputs, so the folder must tell whether Knative objects are affected.
        unit.hints.defines_source =
            context.folder_mentions_knative(meant.as_deref().unwrap_or(folder));
        unit.hints.mentions_knative = unit.hints.defines_source;
        for file in unplanned::value_files(&source) {
            unit.inputs.add_file(files, "", &file);
        }
    }
    let has_plugin = source.spec.plugin.is_some();
    if has_plugin {
        declared
            .unplanned
            .push(unplanned::plugin(&source, &unit, context));
    }
    let others = [unplanned::other_override_file, unplanned::of_failed_chart]
        .map(|find| find(&source, &unit));
    declared.unplanned.extend(others.into_iter().flatten());
    if revision.is_pinned {
        declared.claim_inputs(context.files, &unit);
    }

    let mut overrides: Vec<(Value, Origin)> = override_files
        .iter()
        .rev()
        .filter_map(|it| files.first_document(it))
        .collect();
    overrides.push(edits(&source, context));
    let referenced = source
        .spec
        .value_files()
        .filter_map(|it| application.spec.split_ref(it));
    let branches = referenced.filter_map(|(other, _)| other.revision(context)?.other_branch);
    let declaration = Declaration {
        has_plugin,
        namespace: application.managed_namespace(object),
        other_branches: branches.chain(revision.other_branch.clone()).collect(),
        ..Declaration::new(application.clone(), object, overrides)
    };
    unit.declare(declaration, application.spec.destination.cluster());
    // An Application has a unit for each of its sources.
    unit.id += &format!(" {}", declared.units.len());
    declared.units.push(unit);
}

fn recipe(source: &Source, context: &Context, declared: &mut Declared) -> Recipe {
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
        (Some(options), ..) => kustomize::recipe(source, options, context),
        (_, Some(options), _) => helm::recipe(source, options, context),
        (.., Some(options)) => directory::recipe(source, options, context, declared),
        _ if kustomization_in(source.files, source.folder).is_some() => {
            kustomize::recipe(source, &Default::default(), context)
        }
        _ if source.files.is_chart(source.folder) => {
            helm::recipe(source, &Default::default(), context)
        }
        _ => directory::recipe(source, &Default::default(), context, declared),
    }
}

/// The `spec` in which the Application's overrides are written. For a generated Application, that is its
/// ApplicationSet's.
fn edits(source: &Source, context: &Context) -> (Value, Origin) {
    let owner = source.application.metadata.owner("ApplicationSet");
    let is_owner = |it: &&Manifest| super::is_a_set(it) && Some(it.name()) == owner;
    located_spec(
        context
            .cluster
            .iter()
            .find(is_owner)
            .unwrap_or(source.object),
    )
}
