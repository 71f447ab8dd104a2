//! Which files a build reads, worked out without running it.

mod chart;
mod confinement;
mod files;
mod inline_values;
mod kustomization;
mod patterns;
mod plugin;
mod set;
mod tool;
mod value_hints;

pub(crate) use chart::{
    Chart, DependencySource, chart_inputs, dependency_name, is_partial_values_file, variant_name,
};
pub(crate) use confinement::Confinement;
pub(crate) use files::{
    Files, gitignore, has_kustomization_name, is_documentation, is_manifest_or_template,
};
pub(crate) use inline_values::{UNKNOWN, filled_in};
pub(crate) use kustomization::{
    GENERATOR_KEYS, KustomizeGraph, Member, RESOURCE_KEYS, generator_files, included_folders,
    inflates_charts, is_component, kustomization_in, names_a_file_elsewhere,
};
pub(crate) use patterns::{
    PathPatterns, deploy_knative, files_deployed_from, files_matching, files_named, fixed_folder,
    jsonnet_imports, mention_or_deploy_knative, to_glob,
};
pub(crate) use plugin::Plugin;
pub(crate) use set::{Inputs, Remote, RemoteKind};
pub(crate) use tool::{Tool, has_misspelt_kind, is_gitops_object};
pub(crate) use value_hints::{in_spec, in_values, in_values_file, nested};
