//! Where a Kustomization or a HelmRelease gets its files from.

use std::collections::BTreeSet;

use super::objects::{DataReference, RepositorySpec, SourceReference, WithSpec};
use super::references;
use crate::diagnostic::quote;
use crate::input::{Node, is_knative_address, path};
use crate::kube::Manifest;
use crate::value::{Value, object};
use crate::workspace::declared::{Context, Declared, Expanded, Revision, Unavailable};
use crate::workspace::inputs::{Files, PathPatterns, gitignore};
use crate::workspace::placeholder::{has_placeholder, placeholders};
use crate::workspace::unplanned::Unplanned;

/// The YAML that Flux leaves out of a source unless `spec.ignore` says otherwise.
const IGNORED_BY_DEFAULT: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\n\
    cloudbuild.yaml\ncodeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml";

/// A GitRepository that is this repository.
pub(super) struct Source {
    pub revision: Revision,
    /// Its `spec.ignore`.
    ignore: Option<String>,
    /// If this is not empty, only these folders are checked out.
    pub sparse_checkout: Vec<String>,
}

/// What a Kustomization or a HelmRelease asks of its source.
pub(super) struct SourceRequest<'a> {
    pub context: &'a Context<'a>,
    pub reference: &'a SourceReference,
    /// The folder, or the name of a remote chart.
    pub path: &'a str,
    /// The HelmChart that a `chartRef` names, which in turn names the source.
    pub helm_chart: Option<&'a Manifest>,
    /// Its `substituteFrom` or `valuesFrom`.
    pub data: &'a [DataReference],
}

impl SourceRequest<'_> {
    /// The error describes a source that is remote or not in this clone.
    pub(crate) fn find(&self, declared: &mut Declared) -> Expanded<Source> {
        let (context, reference, folder) = (self.context, self.reference, self.path);
        let repository = named(reference, context);
        let decoded = repository.as_ref().map(|it| context.decode(it)).transpose();
        let decoded = decoded.map_err(|mut item| {
            item.is_about_knative |= context.folder_mentions_knative(folder);
            item
        })?;
        let WithSpec::<RepositorySpec> { spec } = decoded.unwrap_or_default();
        let (name, revision) = (quote(&reference.name), spec.r#ref.revision());
        let why = if reference.kind != "GitRepository" {
            Unavailable::Remote(format!("from the {} {name}", reference.kind))
        } else if repository.is_some() && !context.is_here(&spec.url, folder) {
            Unavailable::other_repository(&spec.url)
        } else if repository.is_none() && !is_likely_here(reference, folder, context.files) {
            let what = format!("from the GitRepository {name}, which no file here defines");
            Unavailable::Remote(what)
        } else if let Some(revision) = context.resolver.revision(context.files, &revision) {
            let folders = spec.sparse_checkout.iter().map(|it| path::join("", it));
            return Ok(Source {
                revision,
                ignore: spec.ignore,
                sparse_checkout: folders.collect(),
            });
        } else {
            Unavailable::Revision(revision)
        };

        let is_artifact = is_published_from_here(reference, folder, context);
        let paths = (is_artifact || has_placeholder(&spec.url)).then(|| self.paths());
        let (paths, reason) = (paths.unwrap_or_default(), why.reason(context));
        let item = self.unplanned(repository.as_ref(), paths, &reason, declared);
        let mut item = why.complete(item, folder, context, declared);
        item.is_about_knative |=
            is_artifact || (repository.is_none() && is_knative_address(&reference.name));
        Err(item)
    }

    /// Fails if another tool must still fill in what the object deploys, or where. `others` are more of its fields.
    pub(crate) fn check_filled_in<'a>(
        &'a self,
        others: impl Iterator<Item = &'a String>,
    ) -> Expanded {
        let (context, object) = (self.context, self.context.object);
        let mut fields = vec![object.name(), &object.namespace, &self.reference.name];
        for field in others.map(String::as_str).chain([self.path]) {
            // A path that exists is meant literally, even if it looks like a placeholder, as `__tests__` does.
            if has_placeholder(field) && context.files.tree.resolve("", field).node.is_none() {
                fields.push(field);
            }
        }
        let found = fields
            .iter()
            .find_map(|it| Some(&it[placeholders(it).next()?]));
        // Only a GitRepository can be planned, so a placeholder matters for no other source.
        let Some(found) = found.filter(|_| self.reference.kind == "GitRepository") else {
            return Ok(());
        };
        let mut item = context.templated(found, self.paths());
        for reference in self.data {
            let files = references::find(reference, context).map(|it| it.files);
            item.inputs
                .extend(files.unwrap_or_else(|| reference.candidate_files(context)));
        }
        Err(item)
    }

    fn paths(&self) -> PathPatterns {
        let mut paths = PathPatterns::of(&self.context.object.body["spec"]);
        if let Some(helm_chart) = self.helm_chart {
            paths.extend(PathPatterns::of(&helm_chart.body["spec"]));
        }
        paths
    }

    fn unplanned(
        &self,
        repository: Option<&Manifest>,
        paths: PathPatterns,
        reason: &str,
        declared: &mut Declared,
    ) -> Unplanned {
        let (context, object) = (self.context, self.context.object);
        let sources = repository.into_iter().chain(self.helm_chart);
        let mut inputs: Vec<String> = sources.filter_map(|it| context.own_file_of(it)).collect();
        let mut values = Vec::new();
        for reference in self.data {
            if let Some(referenced) = references::find(reference, context) {
                values.extend(referenced.fingerprint());
                inputs.extend(referenced.files);
            } else {
                declared.missing_references.insert(reference.name.clone());
                inputs.extend(reference.candidate_files(context));
            }
        }
        let spec_of = |it: Option<&Manifest>| it.map_or(Value::Null, |it| it.body["spec"].clone());
        let (spec, source) = (&object.body["spec"], spec_of(repository));
        // A release with no `targetNamespace` is installed in the HelmRelease's own namespace.
        let is_installed_here =
            object.kind_name() == "HelmRelease" && !spec["targetNamespace"].exists();
        let part = object! {
            spec: spec,
            namespace: is_installed_here.then_some(&object.namespace),
            helmChart: spec_of(self.helm_chart),
            url: &source["url"],
            path: self.path,
            revision: &source["ref"],
            bucket: &source["bucketName"],
            values: values,
        };
        let remedy =
            "to check it, pipe the output of `flux build` or `helm template` to `knplan check -`";
        let mut item = context.unplanned(&part, paths, reason, remedy);
        item.inputs.extend(inputs);
        item
    }
}

impl Source {
    /// Whether a sparse checkout has a path. go-git compares string prefixes, so `app` also checks out `apps`.
    pub(crate) fn checks_out(&self, file: &str) -> bool {
        let folders = &self.sparse_checkout;
        folders.is_empty() || folders.iter().any(|it| file.starts_with(it))
    }

    /// Whether `spec.ignore` or a `.sourceignore` applies, and the file is left out. Most sources have neither, so this
    /// is cheap.
    pub(crate) fn is_ignored_by_user(&self, file: &str) -> bool {
        let tree = &self.revision.files.tree;
        let has_rules = |folder: &str| tree.is_file(folder, ".sourceignore");
        (self.ignore.is_some() || path::ancestors(file).any(has_rules)) && self.ignores(file)
    }

    /// The `.sourceignore` files that may apply to any of these files.
    pub(crate) fn ignore_files<'a>(&self, files: impl Iterator<Item = &'a str>) -> Vec<String> {
        let folders: BTreeSet<&str> = files.flat_map(path::ancestors).collect();
        let candidates = folders.iter().map(|it| path::join(it, ".sourceignore"));
        Vec::from_iter(candidates.filter(|file| self.revision.files.is_file(file)))
    }

    /// Whether Flux leaves a file out of this source.
    pub(crate) fn ignores(&self, file: &str) -> bool {
        if !self.checks_out(file) {
            return true;
        }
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
        let mut rules = rules.iter().filter(|(_, patterns)| !patterns.is_empty());
        let verdict = rules.find_map(|(at, it)| last_match(it, &path::relative_from(at, file)));
        verdict.unwrap_or(false)
    }
}

/// Whether the patterns ignore a file, or None if none matches. The last one that matches the file or a parent folder
/// decides. Unlike in git, a later pattern for a folder wins over an earlier one for the file.
fn last_match(patterns: &str, file: &str) -> Option<bool> {
    let matcher = gitignore(patterns.lines());
    let folders = path::ancestors(file).filter(|folder| !folder.is_empty());
    let mut matches = vec![matcher.matched(file, false)];
    matches.extend(folders.map(|folder| matcher.matched(folder, true)));
    let lines: Vec<&str> = patterns.lines().map(str::trim_end).collect();
    let globs = matches.iter().filter_map(|it| it.inner());
    let last = globs.max_by_key(|glob| lines.iter().rposition(|line| *line == glob.original()))?;
    Some(!last.is_whitelist())
}

/// The object that `reference` names, if a file defines it.
pub(crate) fn named(reference: &SourceReference, context: &Context) -> Option<Manifest> {
    let own_namespace = &context.object.namespace;
    let namespace = reference.namespace.as_deref().unwrap_or(own_namespace);
    let is_match = |it: &&Manifest| {
        it.kind_name() == reference.kind
            && it.name() == reference.name
            && (it.namespace == namespace || it.namespace.is_empty())
    };
    if let Some(in_cluster) = context.cluster.iter().find(is_match) {
        return Some(in_cluster.clone());
    }
    // Each cluster may have one of this name, and the nearest file is most likely this cluster's.
    let own_file = context.file();
    let distance = |it: &&Manifest| {
        let relative = path::relative_from(path::parent(&own_file), &context.files.file_of(it));
        relative.matches("..").count()
    };
    let defined = context.defined(&reference.kind);
    let nearest = defined.iter().filter(is_match).min_by_key(distance);
    nearest.cloned()
}

/// A repository may publish itself as an OCI artifact or to a bucket. That is assumed if it has Knative files at the
/// same path.
fn is_published_from_here(reference: &SourceReference, folder: &str, context: &Context) -> bool {
    let folder = path::join("", folder);
    if folder.is_empty() {
        return false;
    }
    match reference.kind.as_str() {
        "OCIRepository" | "Bucket" => context.folder_mentions_knative(&folder),
        "ExternalArtifact" => {
            // An ArtifactGenerator copies folders to other paths, and keeps their names.
            let part = format!("/{folder}/");
            let has_it = |file: &str| file.starts_with(&part[1..]) || file.contains(&part);
            let all = context.files.under("");
            let mut copied = all.iter().filter(|it| path::is_manifest(it) && has_it(it));
            copied.any(|file| context.files.hints(file).mentions_knative)
        }
        _ => false,
    }
}

/// Guesses whether a GitRepository that no file defines is this repository. It may have been created by hand or by
/// `flux bootstrap`.
fn is_likely_here(reference: &SourceReference, folder: &str, files: &Files) -> bool {
    let resolved = files.tree.resolve("", folder.trim_start_matches('/'));
    reference.name == "flux-system"
        || (resolved.node == Some(Node::Folder) && !resolved.path.is_empty())
}
