//! Where a Kustomization or a HelmRelease gets its files from.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::objects::{DataReference, RepositorySpec, SourceReference, WithSpec};
use super::references;
use crate::diagnostic::quote;
use crate::input::{Node, is_knative_address, path};
use crate::kube::Manifest;
use crate::value::{Value, object};
use crate::workspace::declared::unreadable::decode;
use crate::workspace::declared::{
    Context, Declared, Expanded, PathPatterns, Revision, Unplanned, normalize_url, title,
};
use crate::workspace::inputs::Files;
use crate::workspace::placeholder::{has_placeholder, placeholders};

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
    pub object: &'a Manifest,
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
    pub(crate) fn find(&self, context: &Context, declared: &mut Declared) -> Expanded<Source> {
        let Context {
            files, resolver, ..
        } = context;
        let (reference, folder) = (self.reference, self.path.trim_start_matches('/'));
        let repository = named(self.object, reference, context);
        let spec: RepositorySpec = match &repository {
            Some(repository) => {
                decode::<WithSpec<_>>(repository, context)
                    .map_err(|mut it| {
                        it.has_knative |= context.folder_mentions_knative(folder);
                        it
                    })?
                    .spec
            }
            None => RepositorySpec::default(),
        };
        let revision = spec.r#ref.revision();
        let mut is_pinned_here = false;
        let what = if reference.kind != "GitRepository" {
            format!("from the {} {}", reference.kind, quote(&reference.name))
        } else if repository.is_some() && !resolver.is_this_repository(files, &spec.url, folder) {
            format!(
                "from another repository, {}",
                quote(&normalize_url(&spec.url))
            )
        } else if repository.is_none() && !is_likely_here(reference, folder, files) {
            format!(
                "from the GitRepository {}, which no file here defines",
                quote(&reference.name)
            )
        } else if let Some(revision) = resolver.revision(files, &revision) {
            return Ok(Source {
                revision,
                ignore: spec.ignore,
                sparse_checkout: Vec::from_iter(
                    spec.sparse_checkout.iter().map(|it| path::join("", it)),
                ),
            });
        } else {
            is_pinned_here = true;
            format!(
                "the revision {}, which this clone does not have",
                quote(&revision)
            )
        };

        let is_artifact = is_published_from_here(reference, folder, context);
        let may_be_here = is_artifact || has_placeholder(&spec.url);
        let mut unplanned =
            self.unplanned(&what, repository.as_ref(), may_be_here, context, declared);
        if is_pinned_here {
            unplanned.has_knative = context.folder_mentions_knative(folder);
            unplanned.unplanned_item = unplanned.unplanned_item.remedy("run `git fetch --tags`");
            declared.claim_folder(files, folder);
        } else {
            unplanned.unplanned_item = unplanned.unplanned_item.of_remote(self.object.name());
        }
        unplanned.has_knative |=
            is_artifact || (repository.is_none() && is_knative_address(&reference.name));
        Err(Box::new(unplanned))
    }

    /// Fails if another tool must still fill in what the object deploys, or where. `others` are more of its fields.
    pub(crate) fn check_filled_in<'a>(
        &'a self,
        others: impl Iterator<Item = &'a str>,
        context: &Context,
    ) -> Expanded {
        let names = [
            self.object.name(),
            &self.object.namespace,
            &self.reference.name,
        ];
        // A path that exists is meant literally, even if it looks like a placeholder, as `__tests__` does.
        let relative_paths = others.chain([self.path]);
        let missing = relative_paths
            .filter(|it| has_placeholder(it) && context.files.tree.resolve("", it).node.is_none());
        for field in names.into_iter().chain(missing) {
            // Only a GitRepository can be planned, so a placeholder matters for no other source.
            if let Some(found) = placeholders(field)
                .next()
                .filter(|_| self.reference.kind == "GitRepository")
            {
                let mut unplanned = context.templated(self.object, &field[found], &self.paths());
                for reference in self.data {
                    let referenced = references::find(self.object, reference, context);
                    let files = referenced
                        .map_or_else(|| reference.candidate_files(context), |it| it.files);
                    unplanned.inputs.extend(files);
                }
                return Err(unplanned);
            }
        }
        Ok(())
    }

    fn paths(&self) -> PathPatterns {
        let mut paths = PathPatterns::of(&self.object.body["spec"]);
        if let Some(helm_chart) = self.helm_chart {
            paths.extend(PathPatterns::of(&helm_chart.body["spec"]));
        }
        paths
    }

    fn unplanned(
        &self,
        what: &str,
        repository: Option<&Manifest>,
        may_be_here: bool,
        context: &Context,
        declared: &mut Declared,
    ) -> Unplanned {
        let object = self.object;
        let sources = repository.into_iter().chain(self.helm_chart);
        let mut inputs: Vec<String> = sources.filter_map(|it| context.own_file_of(it)).collect();
        let mut values = Vec::new();
        for reference in self.data {
            if let Some(referenced) = references::find(object, reference, context) {
                values.extend(referenced.evidence());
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
            object.body["kind"].str() == "HelmRelease" && !spec["targetNamespace"].exists();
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
        let paths = if may_be_here {
            self.paths()
        } else {
            PathPatterns::default()
        };
        let reason = format!("{} deploys {what}", title(object));
        let remedy =
            "to check it, pipe the output of `flux build` or `helm template` to `knplan check -`";
        let mut unplanned = context.unplanned(object, &part, &paths, reason, remedy);
        unplanned.inputs.extend(inputs);
        unplanned
    }
}

impl Source {
    /// Whether a sparse checkout has a path. go-git compares string prefixes, so `app` also checks out `apps`.
    pub(crate) fn checks_out(&self, file: &str) -> bool {
        self.sparse_checkout.is_empty()
            || self
                .sparse_checkout
                .iter()
                .any(|it| file.starts_with(it.as_str()))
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
        let tree = &self.revision.files.tree;
        candidates.filter(|file| tree.is_file("", file)).collect()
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
        for (folder, patterns) in rules.iter().filter(|(_, patterns)| !patterns.is_empty()) {
            if let Some(is_ignored) = last_match(patterns, &path::relative_from(folder, file)) {
                return is_ignored;
            }
        }
        false
    }
}

/// Whether the patterns ignore a file, or None if none matches. The last one that matches the file or a parent folder
/// decides. Unlike in git, a later pattern for a folder wins over an earlier one for the file.
fn last_match(patterns: &str, file: &str) -> Option<bool> {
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
        // Like git, Flux skips a line that is not a valid pattern.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The object that `reference` names, if a file defines it.
pub(super) fn named(
    object: &Manifest,
    reference: &SourceReference,
    context: &Context,
) -> Option<Manifest> {
    let namespace = reference.namespace.as_deref().unwrap_or(&object.namespace);
    let is_match = |it: &&Manifest| {
        it.body["kind"].str() == reference.kind
            && it.name() == reference.name
            && (it.namespace == namespace || it.namespace.is_empty())
    };
    if let Some(in_cluster) = context.cluster.iter().find(is_match) {
        return Some(in_cluster.clone());
    }
    // Each cluster may have one of this name, and the nearest file is most likely this cluster's.
    let own_file = context.files.file_of(object);
    let distance = |it: &&Manifest| {
        path::relative_from(path::parent(&own_file), &context.files.file_of(it))
            .matches("..")
            .count()
    };
    let defined = context.defined(&reference.kind);
    defined
        .iter()
        .filter(is_match)
        .min_by_key(distance)
        .cloned()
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
            let all = context.files.tree.files_under("");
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
