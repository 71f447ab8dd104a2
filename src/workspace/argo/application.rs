//! From an Application to a unit for each of its sources.

use super::source::{PIPE_IT, Source};
use super::{directory, helm, kustomize};
use crate::diagnostic::quote;
use crate::input::{Node, path};
use crate::kube::{Manifest, Tool};
use crate::value::{FieldPath, Value, object};
use crate::workspace::build::first_document;
use crate::workspace::declared::slips::{self, Essentials};
use crate::workspace::declared::{Context, Declared, Destination, Revision, comparable, title};
use crate::workspace::inputs::{Files, kustomization_in};
use crate::workspace::ledger::Omission;
use crate::workspace::scalars::scalar_text;
use crate::workspace::unit::{Declaration, Recipe, Unit, UnitSource};
use crate::yaml::Origin;

/// What Argo CD calls the cluster that it runs in.
pub(crate) const IN_CLUSTER: &str = "in-cluster";
const OWN_SERVERS: [&str; 3] = [
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
    "kubernetes.default",
];
const TYPES: [&str; 4] = ["kustomize", "helm", "directory", "plugin"];
/// An `.argocd-source` file cannot change these.
const FIXED_FIELDS: [&str; 4] = ["repoURL", "path", "chart", "targetRevision"];

pub(super) fn expand(application: &Manifest, context: &Context) -> Declared {
    let spec = &application.body["spec"];
    if let Some(declared) = slips::find(application, &essentials(spec), context) {
        return declared;
    }
    let mut sources = spec["sources"].items().to_vec();
    if sources.is_empty() {
        sources.extend(hydrated_source(spec));
    }
    let mut declared = Declared::default();
    declared.destination = Destination::of(cluster_name(&spec["destination"]));
    for source in &sources {
        // One that has only a `ref` lends its files to the others.
        if source["ref"].exists() && source["path"].is_empty() && source["chart"].is_empty() {
            continue;
        }
        match locate(source, context) {
            Ok(revision) => add_unit(
                application,
                source,
                &sources,
                &revision,
                context,
                &mut declared,
            ),
            Err(why) => {
                let value_files = helm::local_value_files(source, &sources, context);
                declared.reserved.extend(value_files.iter().cloned());
                let reason = format!("{} deploys {why}", title(application));
                let part = object! { source: source, destination: &spec["destination"] };
                let mut omission =
                    context.omission(application, &part, value_files, reason, PIPE_IT);
                if is_pinned_here(source, context) {
                    let has_knative = context.folder_mentions_knative(source["path"].str());
                    omission = omission
                        .about_knative(has_knative)
                        .remedy("run `git fetch --tags`");
                    declared.reserve_folder(context.files, source["path"].str());
                }
                declared.omissions.push(omission);
                declared.is_incomplete = true;
            }
        }
    }
    declared
}

fn essentials(spec: &Value) -> Vec<Essentials> {
    const OF_SPEC: &[&str] = &["source", "sources", "destination"];
    const OF_SOURCE: &[&str] = &["repoURL", "path"];
    let inside = |key: &str| FieldPath::of(&["spec", key]);
    let mut essentials: Vec<Essentials> = vec![
        (FieldPath::of(&["spec"]), OF_SPEC),
        (inside("destination"), &["server", "name"]),
        (inside("source"), OF_SOURCE),
    ];
    for index in 0..spec["sources"].items().len() {
        essentials.push((inside("sources").index(index), OF_SOURCE));
    }
    essentials
}

/// The source hydrator renders `drySource`, and Argo CD deploys the result.
fn hydrated_source(spec: &Value) -> Option<Value> {
    [&spec["source"], &spec["sourceHydrator"]["drySource"]]
        .into_iter()
        .find(|it| it.is_map())
        .cloned()
}

/// The error says what the source is, if it cannot be had here.
pub(super) fn locate(source: &Value, context: &Context) -> Result<Revision, String> {
    let url = source["repoURL"].str();
    if !source["chart"].is_empty() {
        return Err(format!("the remote chart {}", quote(source["chart"].str())));
    }
    if !context
        .origins
        .is_this_repository(context.files, url, source["path"].str())
    {
        return Err(format!(
            "from another repository, {}",
            quote(&comparable(url))
        ));
    }
    let name = scalar_text(&source["targetRevision"]);
    let revision = context.origins.revision(context.files, &name);
    revision.ok_or_else(|| {
        format!(
            "the revision {}, which this clone does not have",
            quote(&name)
        )
    })
}

fn is_pinned_here(source: &Value, context: &Context) -> bool {
    source["chart"].is_empty()
        && context.origins.is_this_repository(
            context.files,
            source["repoURL"].str(),
            source["path"].str(),
        )
}

fn add_unit(
    application: &Manifest,
    written: &Value,
    all: &[Value],
    revision: &Revision,
    context: &Context,
    declared: &mut Declared,
) {
    let files = &revision.files;
    let resolved = files
        .tree
        .resolve("", written["path"].str().trim_start_matches('/'));
    let folder = resolved.path.as_str();
    let override_files = override_files(files, folder, application);
    let source = Source {
        application,
        spec: with_overrides(written, files, &override_files),
        files,
        folder,
    };
    let is_there = resolved.node == Some(Node::Folder) && !path::is_outside(folder);
    let recipe = if is_there {
        recipe(&source, all, context, declared)
    } else {
        Recipe::Impossible {
            reason: format!(
                "{} deploys {}, and there is no such folder",
                title(application),
                quote(written["path"].str())
            ),
            help: "correct `path`, or remove the Application too".into(),
        }
    };
    let namespace = source
        .destination_namespace()
        .unwrap_or(context.choices.namespace());
    let mut unit = Unit::new(
        files,
        recipe,
        folder,
        &context.file_of(application),
        namespace,
    );
    for file in &override_files {
        unit.inputs.add_file(files, "", file);
    }
    if matches!(unit.recipe, Recipe::Impossible { .. }) && is_there {
        // It has no inputs to show what is at stake.
        unit.signs.defines_source = context.folder_mentions_knative(folder);
        unit.signs.mentions_knative = unit.signs.defines_source;
        for way in helm::ways_behind_schemes(&source.spec) {
            unit.inputs.add_file(files, folder, way);
        }
    }
    if !is_there {
        unit.inputs.missing.insert(folder.to_owned());
    }
    let has_plugin = source.spec["plugin"].exists();
    if has_plugin {
        declared
            .omissions
            .push(plugin_omission(&source, &unit, context));
    }
    if revision.is_pinned {
        declared.reserve_inputs(context.files, &unit);
    }

    let mut overrides: Vec<(Value, Origin)> = override_files
        .iter()
        .rev()
        .filter_map(|it| first_document(files, it))
        .collect();
    overrides.push(edits(application, context));
    let position = declared.units.len();
    unit.id = format!(
        "Application {}/{} {position}",
        application.namespace,
        application.name()
    );
    unit.name = application.name().to_owned();
    unit.environment = cluster_name(&application.body["spec"]["destination"]);
    unit.names_its_cluster = unit.environment.is_some();
    unit.source = UnitSource::GitOps(Box::new(Declaration {
        has_plugin,
        other_branch: revision.other_branch.clone(),
        ..Declaration::new(Tool::ArgoCd, application, overrides)
    }));
    declared.units.push(unit);
}

fn recipe(source: &Source, all: &[Value], context: &Context, declared: &mut Declared) -> Recipe {
    let given: Vec<&str> = TYPES
        .into_iter()
        .filter(|name| source.spec[*name].exists())
        .collect();
    let has_kustomization = kustomization_in(source.files, source.folder).is_some();
    match given[..] {
        ["kustomize"] => kustomize::recipe(source, context),
        ["helm"] => helm::recipe(source, all, context),
        ["directory"] => directory::recipe(source, context, declared),
        // What a plugin makes of a folder is unknown. Most start from what kustomize or Helm would make of it.
        [] | ["plugin"] if has_kustomization => kustomize::recipe(source, context),
        [] | ["plugin"] if source.files.tree.is_file(source.folder, "Chart.yaml") => {
            helm::recipe(source, all, context)
        }
        [] | ["plugin"] => directory::recipe(source, context, declared),
        _ => Recipe::Impossible {
            reason: format!(
                "a source of {} has both `{}`",
                title(source.application),
                given.join("` and `")
            ),
            help: "Argo CD takes only one; remove the other".into(),
        },
    }
}

/// The files that the image updater writes, weakest first.
fn override_files(files: &Files, folder: &str, application: &Manifest) -> Vec<String> {
    let (namespace, name) = (&application.namespace, application.name());
    // Outside Argo CD's own namespace, an Application goes by both. Only the file shows that this is such a one.
    let mut own = format!(".argocd-source-{namespace}_{name}.yaml");
    if namespace == "argocd" || !files.tree.is_file(folder, &own) {
        own = format!(".argocd-source-{name}.yaml");
    }
    let names = [".argocd-source.yaml".to_owned(), own];
    let present = names
        .into_iter()
        .filter(|name| files.tree.is_file(folder, name));
    present.map(|name| path::join(folder, &name)).collect()
}

fn with_overrides(source: &Value, files: &Files, override_files: &[String]) -> Value {
    let mut merged = source.clone();
    for file in override_files {
        let mut patch = files
            .value(&files.tree.resolve("", file).path)
            .unwrap_or_default();
        // The image updater writes this key in lower case, and Argo CD reads the file without regard to case.
        if let Some(helm) = patch.get_mut("helm") {
            for parameter in helm.each_mut("parameters") {
                let is_string = parameter.remove("forcestring");
                parameter.set_if_absent("forceString", is_string);
            }
        }
        for (key, value) in patch
            .map()
            .iter()
            .filter(|(key, _)| !FIXED_FIELDS.contains(&key.as_str()))
        {
            merge_patch(&mut merged, key, value);
        }
    }
    merged
}

/// RFC 7386, for one key.
fn merge_patch(target: &mut Value, key: &str, patch: &Value) {
    if !patch.is_map() {
        return target.set(key, patch);
    }
    target.entry(key).map_mut();
    for (inner_key, inner) in patch.map().iter() {
        merge_patch(target.entry(key), inner_key, inner);
    }
}

/// Where the Application's own edits are written. For a generated one that is anywhere in its ApplicationSet.
fn edits(application: &Manifest, context: &Context) -> (Value, Origin) {
    let owner = &application.body["metadata"]["ownerReferences"][0];
    let is_owner =
        |it: &&Manifest| it.body["kind"] == owner["kind"] && it.name() == owner["name"].str();
    let written = context.cluster.iter().find(is_owner).unwrap_or(application);
    (
        written.body["spec"].clone(),
        written.origin.inner(&FieldPath::of(&["spec"])),
    )
}

fn plugin_omission(source: &Source, unit: &Unit, context: &Context) -> Omission {
    let plugin = match source.spec["plugin"]["name"].as_str() {
        Some(name) => format!("the plugin {}", quote(name)),
        None => "a plugin".to_owned(),
    };
    let owner = &source.application.body["metadata"]["ownerReferences"][0];
    let reason = match owner["name"].as_str() {
        Some(set) => format!("the ApplicationSet {} uses {plugin}", quote(set)),
        None => format!("{} uses {plugin}", title(source.application)),
    };
    let reason =
        format!("{reason}, which knplan does not run; the files are planned as they stand");
    // Only the plugin knows what it reads beyond that.
    let others = context
        .files
        .tree
        .files_under(source.folder)
        .into_iter()
        .map(String::from);
    let may_be_read = |file: &String| {
        !unit.inputs.files.contains_key(file) && !path::has_extension(file, &["md"])
    };
    let mut inputs: Vec<String> = others.filter(may_be_read).collect();
    if matches!(unit.recipe, Recipe::Kustomize(_)) {
        // The manifests that a kustomization does not list are in the ledger on their own account.
        inputs.retain(|file| !path::is_manifest(file));
    }
    // Its variables often hold arguments, such as `-f ../values.yaml`.
    for variable in source.spec["plugin"]["env"].items() {
        let words = variable["value"].str().split([' ', '=', ',']);
        let named = words.map(|word| path::join(source.folder, word));
        inputs.extend(
            named.filter(|file| !path::is_outside(file) && context.files.tree.is_file("", file)),
        );
    }
    let has_knative = unit.shows_knative()
        || inputs
            .iter()
            .any(|file| context.files.signs(file).defines_knative());
    context
        .omission(
            source.application,
            &source.spec["plugin"],
            inputs,
            reason,
            PIPE_IT,
        )
        .about_knative(has_knative)
}

/// None for the cluster that Argo CD runs in.
pub(super) fn cluster_name(destination: &Value) -> Option<String> {
    let name = match destination["name"].as_str() {
        Some(name) if !name.is_empty() => name.to_owned(),
        _ => comparable(destination["server"].str()),
    };
    let is_own = name.is_empty() || name == IN_CLUSTER || OWN_SERVERS.contains(&name.as_str());
    (!is_own).then_some(name)
}
