//! An Application, with the fields that knplan reads. Mirrors Argo CD's `v1alpha1` types.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::api::codec::RawMap;
use crate::go::semver;
use crate::kube::IgnoredDifferences;
use crate::value::FieldPath;
use crate::workspace::declared::{Context, Metadata, Revision, Scalar, normalize_url};

/// What Argo CD calls the cluster that it runs in.
pub(crate) const IN_CLUSTER: &str = "in-cluster";
const OWN_SERVERS: [&str; 3] = [
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
    "kubernetes.default",
];

/// Argo CD's Application.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Application {
    pub(super) metadata: Metadata,
    pub(super) spec: Spec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub project: String,
    pub source: Option<ApplicationSource>,
    pub sources: Vec<ApplicationSource>,
    pub source_hydrator: SourceHydrator,
    pub destination: ApplicationDestination,
    pub sync_policy: SyncPolicy,
    pub ignore_differences: Vec<IgnoredDifferences>,
}

/// The source hydrator renders `dry_source`, and Argo CD deploys the result.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SourceHydrator {
    pub dry_source: Option<ApplicationSource>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ApplicationSource {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub target_revision: Scalar,
    pub tag_prefix: String,
    pub path: String,
    pub chart: String,
    /// The name by which other sources take values from it.
    pub r#ref: Option<String>,
    pub helm: Option<Helm>,
    pub kustomize: Option<Kustomize>,
    pub directory: Option<Directory>,
    pub plugin: Option<Plugin>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Helm {
    pub release_name: String,
    pub namespace: String,
    pub value_files: Vec<String>,
    pub ignore_missing_value_files: bool,
    pub values: String,
    pub values_object: Option<RawMap>,
    pub parameters: Vec<Parameter>,
    pub file_parameters: Vec<FileParameter>,
    pub kube_version: Scalar,
    pub api_versions: Vec<String>,
    pub skip_schema_validation: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Parameter {
    pub name: String,
    pub value: Scalar,
    /// The image updater writes the key in lower case, and Argo CD reads its file without regard to case.
    #[serde(alias = "forcestring")]
    pub force_string: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FileParameter {
    pub name: String,
    pub path: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Kustomize {
    pub name_prefix: Scalar,
    pub name_suffix: Scalar,
    pub namespace: Scalar,
    pub images: Vec<String>,
    pub replicas: Vec<Replicas>,
    pub common_labels: BTreeMap<String, Scalar>,
    pub force_common_labels: bool,
    pub api_versions: Vec<String>,
    pub kube_version: Scalar,
    pub label_without_selector: bool,
    pub label_include_templates: bool,
    pub common_annotations: BTreeMap<String, Scalar>,
    pub force_common_annotations: bool,
    pub common_annotations_envsubst: bool,
    pub patches: Vec<RawMap>,
    pub components: Vec<String>,
    pub ignore_missing_components: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Replicas {
    pub name: String,
    pub count: Scalar,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Directory {
    pub recurse: bool,
    pub include: String,
    pub exclude: String,
    pub disable_extension_filter: bool,
    pub jsonnet: Option<RawMap>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Plugin {
    pub name: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ApplicationDestination {
    pub name: String,
    pub server: String,
    pub namespace: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SyncPolicy {
    pub automated: Option<Automated>,
    pub sync_options: Vec<String>,
    pub managed_namespace_metadata: ManagedNamespaceMetadata,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Automated {
    pub enabled: Option<bool>,
    pub prune: bool,
    pub allow_empty: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ManagedNamespaceMetadata {
    pub labels: Option<RawMap>,
}

impl Spec {
    /// The sources that Argo CD uses, each with its field path in the Application.
    pub(crate) fn all_sources(&self) -> Vec<(FieldPath, &ApplicationSource)> {
        if !self.sources.is_empty() {
            let place = |index| FieldPath::of(&["spec", "sources"]).index(index);
            return (0..).map(place).zip(&self.sources).collect();
        }
        let single = match (&self.source, &self.source_hydrator.dry_source) {
            (Some(source), _) => (FieldPath::of(&["spec", "source"]), source),
            (None, Some(dry)) => (FieldPath::of(&["spec", "sourceHydrator", "drySource"]), dry),
            (None, None) => return Vec::new(),
        };
        vec![single]
    }

    /// For `$REF/path`, the source that it refers to and the path.
    pub(crate) fn split_ref<'a>(&self, entry: &'a str) -> Option<(&ApplicationSource, &'a str)> {
        let (name, relative) = entry.strip_prefix('$')?.split_once('/')?;
        let has_it = |it: &&ApplicationSource| it.r#ref.as_deref() == Some(name);
        Some((self.sources.iter().find(has_it)?, relative))
    }
}

impl ApplicationSource {
    /// Whether it deploys nothing itself, and only provides values files to the other sources.
    pub(crate) fn is_only_a_ref(&self) -> bool {
        self.r#ref.is_some() && self.path.is_empty() && self.chart.is_empty()
    }

    /// For a source of this repository. None if the clone lacks the revision.
    pub(crate) fn revision(&self, context: &Context) -> Option<Revision> {
        let Context {
            files, resolver, ..
        } = context;
        let (prefix, mut name) = (&self.tag_prefix, &*self.target_revision);
        if semver::is_range(name) {
            let tags = resolver.tags().iter();
            let versions = tags.filter_map(|it| it.strip_prefix(prefix));
            name = semver::highest(name, versions).unwrap_or(name);
        }
        resolver.revision(files, &format!("{prefix}{name}"))
    }

    /// The entries of `valueFiles` and `fileParameters`.
    pub(crate) fn value_files(&self) -> impl Iterator<Item = &String> {
        self.helm.iter().flat_map(|helm| {
            let parameters = helm.file_parameters.iter().map(|it| &it.path);
            helm.value_files.iter().chain(parameters)
        })
    }
}

impl ApplicationDestination {
    /// None for the cluster that Argo CD runs in.
    pub(crate) fn cluster(&self) -> Option<String> {
        let name = match self.name.as_str() {
            "" => normalize_url(&self.server),
            name => name.to_owned(),
        };
        let is_own = name.is_empty() || name == IN_CLUSTER || OWN_SERVERS.contains(&name.as_str());
        (!is_own).then_some(name)
    }
}
