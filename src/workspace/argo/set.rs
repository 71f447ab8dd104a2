//! An ApplicationSet's Applications, generated from the tree that is planned.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::application::cluster_name;
use super::application_set::{self, Repository};
use super::helm::files_matching;
use crate::input::{Node, path};
use crate::kube::Manifest;
use crate::value::{FieldPath, Step, Value, object};
use crate::workspace::declared::{Context, Declared, Destination, title};
use crate::workspace::inputs::{Files, variant_name};

struct ThisRepository<'a> {
    context: &'a Context<'a>,
    /// A folder that the set's patterns lie in, as evidence in case no URL matches a remote.
    folder: String,
    read: RefCell<Vec<String>>,
}

pub(super) fn expand(set: &Manifest, context: &Context) -> Declared {
    let repository = ThisRepository {
        context,
        folder: fixed_folder(first_pattern(&set.body["spec"]["generators"]).unwrap_or_default())
            .to_owned(),
        read: RefCell::default(),
    };
    let expansion = application_set::expand(&set.body, &repository);
    let mut declared = Declared {
        read: repository.read.take(),
        destination: destination(&set.body["spec"]),
        ..Declared::default()
    };
    let policy = set.body["spec"]["syncPolicy"]["applicationsSync"].str();
    let keeps_applications = matches!(policy, "create-only" | "create-update");
    let origin = set.origin.inner(&FieldPath::of(&["spec", "template"]));
    for mut application in expansion.applications {
        let owner = object! { kind: "ApplicationSet", name: set.name() };
        let metadata = application.entry("metadata");
        metadata.set("ownerReferences", [owner]);
        if keeps_applications {
            // Such a set never deletes an Application, so the finalizer never runs.
            metadata.remove("finalizers");
        }
        declared
            .objects
            .push(Manifest::new(application, origin.clone(), &set.namespace));
    }
    for skipped in expansion.skipped {
        let template = &set.body["spec"]["template"];
        let generators = generators_behind(&skipped.path, set);
        let mut inputs = value_files(&template["spec"], context);
        inputs.extend(component_files(&template["spec"], context));
        inputs.extend(parameter_files(generators, context));
        let part = object! {
            generators: generators.to_vec(),
            template: template,
            patch: &set.body["spec"]["templatePatch"],
        };
        let reason = format!(
            "{} makes Applications that are not known: {}",
            title(set),
            skipped.reason
        );
        let omission = context
            .omission(set, &part, inputs, reason, &skipped.remedy)
            .at(set.origin.key(&skipped.path));
        let has_knative =
            omission.is_about_knative() || may_deploy_knative(&template["spec"], context);
        declared.omissions.push(omission.about_knative(has_knative));
        declared.is_incomplete = true;
    }
    declared
}

/// Where all of a set's Applications go, if its template says so itself.
fn destination(spec: &Value) -> Destination {
    let written = &spec["template"]["spec"]["destination"];
    let overrides = format!("{} {}", spec["generators"], spec["templatePatch"]);
    let cluster = [written["name"].str(), written["server"].str()].concat();
    if cluster.is_empty() || cluster.contains("{{") || overrides.contains("destination") {
        return Destination::Unknown;
    }
    Destination::of(cluster_name(written))
}

/// What makes the parameters of the Applications that a fault at this path keeps unknown.
fn generators_behind<'a>(fault: &FieldPath, set: &'a Manifest) -> &'a [Value] {
    let all = &set.body["spec"]["generators"];
    match fault.after(&["spec", "generators"]) {
        // The generators that it is combined with are not followed either.
        Some([Step::Index(index), ..]) => std::slice::from_ref(&all[*index]),
        _ => all.items(),
    }
}

fn sources_of(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["sources"].items().iter().chain([&spec["source"]])
}

/// Whether a template points at a folder of this repository that has Knative in it.
fn may_deploy_knative(spec: &Value, context: &Context) -> bool {
    sources_of(spec).any(|source| {
        let url = source["repoURL"].str();
        let folder = fixed_folder(source["path"].str());
        let may_be_here = url.contains("{{")
            || context
                .origins
                .is_this_repository(context.files, url, folder);
        !source["path"].is_empty() && may_be_here && context.folder_mentions_knative(folder)
    })
}

/// The values files that a template may ask for, other than those that the layout plans a chart with.
fn value_files(spec: &Value, context: &Context) -> Vec<String> {
    let mut files = Vec::new();
    for source in sources_of(spec) {
        for entry in source["helm"]["valueFiles"].items().iter().map(Value::str) {
            let written = match entry.strip_prefix('$').and_then(|it| it.split_once('/')) {
                Some((_, from_top)) => from_top.to_owned(),
                None if entry.starts_with('/') => entry.to_owned(),
                None => format!("{}/{entry}", source["path"].str()),
            };
            files.extend(files_matching(
                context.files,
                &path::join("", &with_stars(&written)),
            ));
        }
    }
    let is_planned = |file: &String| {
        let is_its_own = variant_name(file).is_some() || path::file_name(file) == "values.yaml";
        is_its_own && context.files.tree.is_file(path::parent(file), "Chart.yaml")
    };
    files.retain(|file| !is_planned(file));
    files
}

/// The files of the components that a template may add to a kustomization.
fn component_files(spec: &Value, context: &Context) -> Vec<String> {
    let mut files = Vec::new();
    for source in sources_of(spec) {
        for component in source["kustomize"]["components"].items() {
            let written = format!("{}/{}/**", source["path"].str(), component.str());
            let glob = path::join("", &with_stars(&written));
            files.extend(files_matching(context.files, &glob));
        }
    }
    files
}

/// The Secrets that register clusters with Argo CD, whose labels are a template's parameters.
fn cluster_files(files: &Files) -> Vec<String> {
    let registers_a_cluster = |file: &String| {
        path::is_manifest(file)
            && files.signs(file).holds_secret
            && files.manifests(file).iter().any(|secret| {
                secret.body["metadata"]["labels"]["argocd.argoproj.io/secret-type"].str()
                    == "cluster"
            })
    };
    let all = files.tree.files_under("").into_iter().map(String::from);
    all.filter(registers_a_cluster).collect()
}

/// The files that these generators, and those within them, would take parameters from.
fn parameter_files(generators: &[Value], context: &Context) -> Vec<String> {
    let mut files = Vec::new();
    for generator in generators {
        if generator.map().contains("clusters") {
            files.extend(cluster_files(context.files));
        }
        for entry in generator["git"]["files"].items() {
            let glob = with_stars(entry["path"].str());
            files.extend(files_matching(context.files, &path::join("", &glob)));
        }
        for kind in ["matrix", "merge"] {
            files.extend(parameter_files(
                generator[kind]["generators"].items(),
                context,
            ));
        }
    }
    files
}

/// A template as a glob.
fn with_stars(template: &str) -> String {
    let mut parts = template.split("{{");
    let mut glob = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if !glob.ends_with('*') {
            glob.push('*');
        }
        glob.push_str(part.split_once("}}").unwrap_or_default().1);
    }
    glob
}

/// The part of a pattern or a template that is a folder as it stands.
fn fixed_folder(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{']) {
        Some(end) => path::parent(&pattern[..end]),
        None => pattern,
    }
}

fn first_pattern(generators: &Value) -> Option<&str> {
    generators.items().iter().find_map(|generator| {
        let git = &generator["git"];
        let own = git["directories"][0]["path"]
            .as_str()
            .or(git["files"][0]["path"].as_str());
        own.or_else(|| first_pattern(&generator["matrix"]["generators"]))
            .or_else(|| first_pattern(&generator["merge"]["generators"]))
    })
}

impl Repository for ThisRepository<'_> {
    fn is_this(&self, repo_url: &str, revision: &str) -> bool {
        let Context { origins, files, .. } = self.context;
        origins.is_this_repository(files, repo_url, &self.folder) && !origins.is_pinned(revision)
    }

    fn folders(&self) -> Vec<String> {
        let tree = &self.context.files.tree;
        let files = tree.files_under("");
        let mut folders = BTreeSet::new();
        let mut last = "";
        for file in &files {
            // The index still has a file that was deleted, and that must not keep its folder.
            if path::parent(file) != last && tree.node(file).is_some() {
                last = path::parent(file);
                folders.extend(path::ancestors(file).filter(|folder| !folder.is_empty()));
            }
        }
        folders.into_iter().map(str::to_owned).collect()
    }

    fn files(&self) -> Vec<String> {
        let tree = &self.context.files.tree;
        let files = tree.files_under("").into_iter().map(String::from);
        files
            .filter(|file| !path::is_manifest(file) || tree.node(file).is_some())
            .collect()
    }

    fn read(&self, file: &str) -> Option<String> {
        let resolved = self.context.files.tree.resolve("", file);
        let mut read = self.read.borrow_mut();
        read.extend(resolved.links.iter().chain([&resolved.path]).cloned());
        (resolved.node == Some(Node::File)).then(|| self.context.files.text(&resolved.path))
    }
}
