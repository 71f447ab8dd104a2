//! An ApplicationSet's Applications, generated from the tree that is planned.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::application_set::{self, Repository, Skipped, found_by};
use super::clusters::{Clusters, SECRET_TYPE};
use super::unplanned::paths_of;
use crate::diagnostic::quote;
use crate::input::{Node, path};
use crate::kube::Manifest;
use crate::value::{FieldPath, Step, Value, object};
use crate::workspace::declared::{Context, Declared};
use crate::workspace::inputs::{PathPatterns, fixed_folder, to_glob};
use crate::workspace::options::Cluster;
use crate::workspace::placeholder::{has_placeholder, placeholders};
use crate::workspace::unplanned::{Report, Unplanned};

/// The parameter in which a git generator gives a folder, in both template syntaxes.
const FOLDER_PARAMETERS: [&str; 2] = [".path.path", "path"];

struct ThisRepository<'a> {
    context: &'a Context<'a>,
    /// A folder that contains the git generators' patterns. If no URL matches a remote, its existence suggests that
    /// this is the repository.
    folder: String,
    read: RefCell<Vec<String>>,
    clusters: Clusters,
}

pub(super) fn expand(context: &Context, declared: &mut Declared) {
    let set = context.object;
    let generators = with_nested(set.body["spec"]["generators"].items());
    let first = generators.iter().flat_map(|it| git_patterns(it)).next();
    let mut clusters = Clusters::default();
    if generators.iter().any(is_for_clusters) {
        let namespace = set.body["metadata"]["namespace"].str();
        let is_from_argo_cd = !namespace.is_empty() && super::is_own_namespace(namespace, context);
        clusters = Clusters::find(context, is_from_argo_cd.then_some(namespace));
        declared.missing_references.insert(SECRET_TYPE.to_owned());
    }
    let repository = ThisRepository {
        context,
        folder: fixed_folder(first.map_or("", |(_, pattern)| pattern)).to_owned(),
        read: RefCell::new(clusters.read.clone()),
        clusters,
    };
    let mut expansion = application_set::expand(&set.body, &repository);
    // If knplan.yaml lists clusters, it is assumed to list all that have no readable Secret.
    if !repository.clusters.known.is_empty() && context.options.clusters.is_empty() {
        if let Some(file) = repository.clusters.unreadable.first() {
            let file = quote(&context.files.relative_path(file));
            let what = format!(
                "lacks the cluster in {file}, which is not an unencrypted, filled-in Secret"
            );
            expansion.skipped.extend(missing_clusters(set, &what));
        } else if expansion.applications.is_empty() && expansion.skipped.is_empty() {
            // Its clusters may be registered outside this repository. That is reported only once a change affects them.
            for skipped in missing_clusters(set, "matches none of the repository's cluster Secrets")
            {
                let item = unplanned(&skipped, &repository);
                declared.unplanned.push(item.report(Report::IfChanged));
            }
        }
    }
    declared.read = repository.read.take();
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
        let application = Manifest::new(application, origin.clone(), &set.namespace);
        declared.objects.push(application);
    }
    for skipped in expansion.skipped {
        declared.add_unknown(unplanned(&skipped, &repository));
    }
}

fn is_for_clusters(generator: &&Value) -> bool {
    generator.map().contains("clusters")
}

/// One for each entry of `generators` that has a clusters generator in it.
fn missing_clusters(set: &Manifest, what: &str) -> Vec<Skipped> {
    let skipped = |(index, _)| Skipped {
        path: FieldPath::of(&["spec", "generators"]).index(index),
        reason: format!("its clusters generator {what}"),
        remedy: "list the other clusters under `clusters` in knplan.yaml".to_owned(),
    };
    let entries = set.body["spec"]["generators"].items().chunks(1).enumerate();
    entries
        .filter(|(_, entry)| with_nested(entry).iter().any(is_for_clusters))
        .map(skipped)
        .collect()
}

/// Describes the Applications that could not be generated. Their inputs are all the files that the template could refer
/// to.
fn unplanned(skipped: &Skipped, repository: &ThisRepository) -> Unplanned {
    let (context, set) = (repository.context, repository.context.object);
    let spec = &set.body["spec"];
    let affected = match skipped.path.after(&["spec", "generators"]) {
        // An error inside a matrix or a merge loses the whole entry.
        Some([Step::Index(index), ..]) => std::slice::from_ref(&spec["generators"][*index]),
        _ => spec["generators"].items(),
    };
    let generators = with_nested(affected);
    let mut parameter_files = Vec::new();
    let mut found = Vec::new();
    let mut folders = Vec::new();
    for generator in &generators {
        if is_for_clusters(generator) {
            let clusters = &repository.clusters;
            parameter_files.extend(clusters.read.iter().chain(&clusters.unreadable).cloned());
        }
        let [url, revision] = ["repoURL", "revision"].map(|it| generator["git"][it].str());
        for (is_file, pattern) in git_patterns(generator) {
            let pattern = to_glob(pattern);
            let (list, folder) = match is_file {
                true => (&mut parameter_files, path::parent(&pattern)),
                false => (&mut found, pattern.as_str()),
            };
            folders.push(folder.to_owned());
            if has_placeholder(url) || repository.is_this(url, revision) {
                list.extend(found_by(&pattern, is_file, repository));
            }
        }
    }

    let mut paths = PathPatterns::default();
    for template in with_each_folder(&spec["template"]["spec"], &folders) {
        paths.extend(paths_of(&template, context));
    }
    // A generator's own template is merged over the ApplicationSet's, so it may have only a part of a source.
    for (_, generator) in generators.iter().flat_map(|it| it.map().iter()) {
        for template in with_each_folder(&generator["template"]["spec"], &folders) {
            paths.extend(PathPatterns::of(&template));
        }
    }
    for patch in with_each_folder(&spec["templatePatch"], &folders) {
        paths.extend(PathPatterns::of_text(patch.str()));
    }

    let part = object! {
        generators: affected.to_vec(),
        template: &spec["template"],
        patch: &spec["templatePatch"],
        found: found,
    };
    let (name, why) = (set.title(), &skipped.reason);
    let reason = format!("{name} makes Applications that are not known: {why}");
    let mut item = context.unplanned(&part, paths, &reason, &skipped.remedy);
    let mut hints = parameter_files.iter().map(|file| context.files.hints(file));
    item.is_about_knative |= hints.any(|it| it.mentions_knative);
    item.inputs.extend(parameter_files);
    item.at(set.origin.key(&skipped.path))
}

/// One copy of the template for each of the git generators' patterns, with the pattern in place of the `path`
/// parameter.
fn with_each_folder(template: &Value, patterns: &[String]) -> Vec<Value> {
    let with = |pattern: &String| {
        template.replace_strings(&|text| {
            let name = |action: &str| action.trim_matches(['{', '}', '-', ' ']).to_owned();
            let actions = placeholders(text).map(|found| &text[found]);
            let folders = actions.filter(|it| FOLDER_PARAMETERS.contains(&name(it).as_str()));
            let filled = folders.fold(text.to_owned(), |text, it| text.replace(it, pattern));
            Some(filled.into())
        })
    };
    if patterns.is_empty() {
        return vec![template.clone()];
    }
    patterns.iter().map(with).collect()
}

/// These generators, and those in their matrices and merges.
fn with_nested(generators: &[Value]) -> Vec<&Value> {
    let mut all = Vec::new();
    for generator in generators {
        all.push(generator);
        for kind in ["matrix", "merge"] {
            all.extend(with_nested(generator[kind]["generators"].items()));
        }
    }
    all
}

/// The patterns that a git generator includes, each with whether it is for files.
fn git_patterns(generator: &Value) -> impl Iterator<Item = (bool, &str)> {
    ["directories", "files"].into_iter().flat_map(move |key| {
        let entries = generator["git"][key].items().iter();
        let included = entries.filter(|entry| !entry["exclude"].is_true());
        included.map(move |entry| (key == "files", entry["path"].str()))
    })
}

impl Repository for ThisRepository<'_> {
    fn is_this(&self, repo_url: &str, revision: &str) -> bool {
        self.context.is_here(repo_url, &self.folder) && !self.context.resolver.is_pinned(revision)
    }

    fn folders(&self) -> Vec<String> {
        let tree = &self.context.files.tree;
        let files = tree.files_under("");
        let mut folders = BTreeSet::new();
        let mut last = "";
        for file in &files {
            // git's index still lists a deleted file, which must not keep its folder alive.
            if path::parent(file) != last && tree.node(file).is_some() {
                last = path::parent(file);
                folders.extend(path::ancestors(file).filter(|folder| !folder.is_empty()));
            }
        }
        folders.into_iter().map(str::to_owned).collect()
    }

    fn files(&self) -> Vec<String> {
        let tree = &self.context.files.tree;
        let mut files = Vec::from_iter(tree.files_under("").into_iter().map(String::from));
        files.retain(|file| !path::is_manifest(file) || tree.node(file).is_some());
        files
    }

    fn read(&self, file: &str) -> Option<String> {
        let resolved = self.context.files.tree.resolve("", file);
        let mut read = self.read.borrow_mut();
        read.extend(resolved.links.iter().chain([&resolved.path]).cloned());
        (resolved.node == Some(Node::File)).then(|| self.context.files.text(&resolved.path))
    }

    fn clusters(&self) -> &[Cluster] {
        &self.clusters.known
    }
}
