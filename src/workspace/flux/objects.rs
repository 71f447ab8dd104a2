//! Flux's objects, with the fields that knplan reads.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::api::codec::RawMap;
use crate::kube::Manifest;
use crate::value::Map;
use crate::workspace::declared::{Metadata, Scalar};
use crate::workspace::unit::PostBuild;

/// Flux's Kustomization.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kustomization {
    pub(super) metadata: Metadata,
    pub(super) spec: KustomizationSpec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct KustomizationSpec {
    pub source_ref: SourceReference,
    pub path: String,
    pub kube_config: KubeConfig,
    pub target_namespace: Option<String>,
    pub name_prefix: String,
    pub name_suffix: String,
    pub build_metadata: Vec<String>,
    pub common_metadata: CommonMetadata,
    pub components: Vec<String>,
    pub ignore_missing_components: bool,
    pub post_build: PostBuildSpec,
    pub prune: bool,
    pub deletion_policy: String,
    pub force: bool,
    pub suspend: bool,
}

/// The fields that a Kustomization's `spec` has in common with a post-renderer's `kustomize`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Edits {
    pub images: Vec<RawMap>,
    pub patches: Vec<RawMap>,
    /// In the beta versions of both kinds, a patch could also be written as YAML in place.
    pub patches_strategic_merge: Vec<RawMap>,
    pub patches_json6902: Vec<RawMap>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PostBuildSpec {
    pub substitute: BTreeMap<String, Scalar>,
    pub substitute_from: Vec<DataReference>,
    pub substitute_strategy: String,
}

/// Flux's HelmRelease.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmRelease {
    pub(super) metadata: Metadata,
    pub(super) spec: HelmReleaseSpec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HelmReleaseSpec {
    pub chart: WithSpec<HelmChartSpec>,
    pub chart_ref: Option<SourceReference>,
    pub kube_config: KubeConfig,
    pub release_name: String,
    pub target_namespace: Option<String>,
    pub values_from: Vec<DataReference>,
    pub values: Option<RawMap>,
    pub post_renderers: Vec<PostRenderer>,
    pub common_metadata: CommonMetadata,
    pub suspend: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PostRenderer {
    pub kustomize: Option<Edits>,
}

/// An object of which only the `spec` matters.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct WithSpec<T: Default> {
    pub spec: T,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HelmChartSpec {
    pub source_ref: SourceReference,
    pub chart: String,
    pub reconcile_strategy: String,
    pub values_files: Vec<String>,
    pub values_file: Option<String>,
    pub ignore_missing_values_files: bool,
}

/// The `spec` of a GitRepository. An OCIRepository and a HelmRepository have the same `url`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RepositorySpec {
    pub url: String,
    pub r#ref: GitReference,
    pub ignore: Option<String>,
    pub sparse_checkout: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct GitReference {
    pub commit: Scalar,
    pub name: Scalar,
    pub semver: Scalar,
    pub tag: Scalar,
    pub branch: Scalar,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FluxInstanceSpec {
    pub sync: InstanceSync,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct InstanceSync {
    pub kind: String,
    pub name: Option<String>,
    pub url: String,
    pub path: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SourceReference {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
}

/// An entry of `substituteFrom` or `valuesFrom`: a ConfigMap or a Secret in the object's own namespace.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct DataReference {
    pub kind: String,
    pub name: String,
    pub optional: bool,
    pub values_key: Option<String>,
    pub target_path: Option<String>,
    pub literal: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct KubeConfig {
    pub secret_ref: Option<SourceReference>,
    pub config_map_ref: Option<SourceReference>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CommonMetadata {
    pub labels: Option<RawMap>,
    pub annotations: Option<RawMap>,
}

impl GitReference {
    /// The revision as git names it. Flux takes the first of these fields that is set.
    pub(crate) fn revision(&self) -> String {
        let fields = [
            ("", &self.commit),
            ("", &self.name),
            ("", &self.semver),
            ("refs/tags/", &self.tag),
            ("refs/heads/", &self.branch),
        ];
        let first = fields.into_iter().find(|(_, name)| !name.is_empty());
        first.map_or_else(String::new, |(prefix, name)| [prefix, name].concat())
    }
}

impl KubeConfig {
    /// The name of the cluster, if it is not the one that Flux runs in.
    pub(crate) fn cluster(&self) -> Option<String> {
        let reference = self.secret_ref.as_ref().or(self.config_map_ref.as_ref())?;
        Some(reference.name.clone())
    }
}

impl CommonMetadata {
    /// A post-build step that adds this metadata to each object, with Flux's `PREFIX/name` and `PREFIX/namespace`
    /// labels for `owner`.
    pub(crate) fn post_build(&self, owner: &Manifest, prefix: &str) -> PostBuild {
        let pairs =
            |given: &Option<RawMap>| given.as_ref().map_or(Map::new(), |it| it.0.map().clone());
        PostBuild {
            labels: pairs(&self.labels)
                .with(&format!("{prefix}/name"), owner.name())
                .with(&format!("{prefix}/namespace"), &owner.namespace),
            annotations: pairs(&self.annotations),
            ..PostBuild::default()
        }
    }
}
