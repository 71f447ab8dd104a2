//! Where a Kustomization or a HelmRelease gets its files from.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::references;
use crate::diagnostic::quote;
use crate::input::{Node, path};
use crate::kube::Manifest;
use crate::value::{Value, object};
use crate::workspace::declared::{Context, Declared, Destination, Revision, comparable, title};
use crate::workspace::inputs::Files;
use crate::workspace::scalars::scalar_text;

/// The YAML that Flux leaves out of a source unless `spec.ignore` says otherwise.
const IGNORED_BY_DEFAULT: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\n\
    cloudbuild.yaml\ncodeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml";

/// A GitRepository that is this repository.
pub(super) struct Source {
    pub revision: Revision,
    /// Its `spec.ignore`.
    ignore: Option<String>,
}

/// The source that `reference` names, in which `object` wants `folder`. If that cannot be had here, it is None, and
/// `declared` says why.
pub(super) fn find(
    object: &Manifest,
    reference: &Value,
    folder: &str,
    context: &Context,
    declared: &mut Declared,
) -> Option<Source> {
    declared.destination = Destination::of(remote_cluster(&object.body["spec"]));
    let repository = named(object, reference, "GitRepository", context);
    let spec = repository
        .map(|it| it.body["spec"].clone())
        .unwrap_or_default();
    let mut is_pinned_here = false;
    let what = if reference["kind"].str() != "GitRepository" {
        format!(
            "from the {} {}",
            reference["kind"].str(),
            quote(reference["name"].str())
        )
    } else if repository.is_some()
        && !context
            .origins
            .is_this_repository(context.files, spec["url"].str(), folder)
    {
        format!(
            "from another repository, {}",
            quote(&comparable(spec["url"].str()))
        )
    } else if repository.is_none() && !is_likely_here(reference, folder, context.files) {
        format!(
            "from the GitRepository {}, which no file here defines",
            quote(reference["name"].str())
        )
    } else {
        let name = revision_name(&spec["ref"]);
        if let Some(revision) = context.origins.revision(context.files, &name) {
            let ignore = spec["ignore"].as_str().map(str::to_owned);
            return Some(Source { revision, ignore });
        }
        is_pinned_here = true;
        format!(
            "the revision {}, which this clone does not have",
            quote(&name)
        )
    };
    let part = object! {
        spec: &object.body["spec"],
        url: &spec["url"],
        revision: &spec["ref"],
        values: references::config_map_values(object, context),
    };
    let reason = format!("{} deploys {what}", title(object));
    let remedy =
        "to check it, pipe the output of `flux build` or `helm template` to `knplan check -`";
    let mut omission = context.omission(object, &part, Vec::new(), reason, remedy);
    if is_pinned_here {
        omission = omission
            .about_knative(context.folder_mentions_knative(folder))
            .remedy("run `git fetch --tags`");
        declared.reserve_folder(context.files, folder);
    } else if is_artifact_of_this(reference, folder, context) {
        omission = omission.about_knative(true);
    }
    declared.omissions.push(omission);
    declared.is_incomplete = true;
    None
}

impl Source {
    /// Whether a rule of the user's leaves a file out. Most sources have none, so this is quick to ask of any file.
    pub fn is_told_to_ignore(&self, file: &str) -> bool {
        let tree = &self.revision.files.tree;
        let has_rules = |folder: &str| tree.is_file(folder, ".sourceignore");
        (self.ignore.is_some() || path::ancestors(file).any(has_rules)) && self.ignores(file)
    }

    /// The `.sourceignore` files that have a say about any of these files.
    pub fn ignore_files<'a>(&self, files: impl Iterator<Item = &'a str>) -> Vec<String> {
        let folders: BTreeSet<&str> = files.flat_map(path::ancestors).collect();
        let candidates = folders.iter().map(|it| path::join(it, ".sourceignore"));
        let tree = &self.revision.files.tree;
        candidates.filter(|file| tree.is_file("", file)).collect()
    }

    /// Whether Flux leaves a file out of this source.
    pub fn ignores(&self, file: &str) -> bool {
        let files = &self.revision.files;
        let mut rules = vec![("", self.ignore.clone().unwrap_or_default())];
        for folder in
            path::ancestors(file).filter(|folder| files.tree.is_file(folder, ".sourceignore"))
        {
            rules.push((folder, files.text(&path::join(folder, ".sourceignore"))));
        }
        if self.ignore.is_none() {
            rules.push(("", IGNORED_BY_DEFAULT.to_owned()));
        }
        // The strongest rules come first.
        for (folder, patterns) in rules.iter().filter(|(_, patterns)| !patterns.is_empty()) {
            if let Some(is_ignored) = verdict(patterns, &path::way_between(folder, file)) {
                return is_ignored;
            }
        }
        false
    }
}

/// The last pattern that matches the file or a folder around it decides. Unlike in git, a later one for a folder wins over
/// an earlier one for the file.
fn verdict(patterns: &str, file: &str) -> Option<bool> {
    let matcher = matcher(patterns);
    let folders = path::ancestors(file).filter(|folder| !folder.is_empty());
    let mut matches = vec![matcher.matched(file, false)];
    matches.extend(folders.map(|folder| matcher.matched(folder, true)));
    let lines: Vec<&str> = patterns.lines().map(str::trim_end).collect();
    let globs = matches.iter().filter_map(|it| it.inner());
    let last = globs.max_by_key(|glob| lines.iter().rposition(|line| *line == glob.original()))?;
    Some(!last.is_whitelist())
}

fn matcher(patterns: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new("");
    for line in patterns.lines() {
        // Like git, Flux passes over a line that is no pattern.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The object that `reference` names, if it is of this kind and a file defines it.
pub(super) fn named<'a>(
    object: &Manifest,
    reference: &Value,
    kind: &str,
    context: &'a Context,
) -> Option<&'a Manifest> {
    let namespace = reference["namespace"].as_str().unwrap_or(&object.namespace);
    let is_it = |it: &&Manifest| {
        it.body["kind"].str() == kind
            && reference["kind"].str() == kind
            && it.name() == reference["name"].str()
            && (it.namespace == namespace || it.namespace.is_empty())
    };
    if let Some(in_cluster) = context.cluster.iter().find(is_it) {
        return Some(in_cluster);
    }
    // Each cluster may have one of this name, and the nearest file is most likely this cluster's.
    let own_file = context.file_of(object);
    let distance = |it: &&Manifest| {
        path::way_between(path::parent(&own_file), &context.file_of(it))
            .matches("..")
            .count()
    };
    context
        .git_repositories
        .iter()
        .filter(is_it)
        .min_by_key(distance)
}

/// A repository may push itself as an artifact. Its own Knative files at the same path are a sign of that.
fn is_artifact_of_this(reference: &Value, folder: &str, context: &Context) -> bool {
    let folder = path::join("", folder);
    if folder.is_empty() {
        return false;
    }
    match reference["kind"].str() {
        "OCIRepository" | "Bucket" => context.folder_mentions_knative(&folder),
        "ExternalArtifact" => {
            // An ArtifactGenerator copies folders to other paths, and keeps their names.
            let part = format!("/{folder}/");
            let has_it = |file: &str| file.starts_with(&part[1..]) || file.contains(&part);
            let all = context.files.tree.files_under("");
            let mut copied = all.iter().filter(|it| path::is_manifest(it) && has_it(it));
            copied.any(|file| context.files.signs(file).mentions_knative)
        }
        _ => false,
    }
}

/// For a GitRepository that was made by hand or by `flux bootstrap`, and is in no file.
fn is_likely_here(reference: &Value, folder: &str, files: &Files) -> bool {
    let resolved = files.tree.resolve("", folder.trim_start_matches('/'));
    reference["name"].str() == "flux-system"
        || (resolved.node == Some(Node::Folder) && !resolved.path.is_empty())
}

/// Flux takes the first of these that is set.
fn revision_name(reference: &Value) -> String {
    let pin = ["commit", "name", "semver", "tag"]
        .into_iter()
        .find(|key| !reference[*key].is_empty());
    match pin {
        Some("tag") => format!("refs/tags/{}", scalar_text(&reference["tag"])),
        Some(key) => scalar_text(&reference[key]),
        None if reference["branch"].is_empty() => String::new(),
        None => format!("refs/heads/{}", scalar_text(&reference["branch"])),
    }
}

/// The name of the cluster that an object deploys to, if that is not the one that Flux runs in.
pub(super) fn remote_cluster(spec: &Value) -> Option<String> {
    let config = &spec["kubeConfig"];
    let name = config["secretRef"]["name"]
        .as_str()
        .or(config["configMapRef"]["name"].as_str())?;
    Some(name.to_owned())
}
