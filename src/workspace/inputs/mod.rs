//! Which files a build reads, worked out without running it.

mod chart;
mod confinement;
mod files;
mod kustomization;
mod plugin;
mod set;

pub(super) use crate::yaml::PATCH_KEYS;
pub(super) use chart::{
    Chart, DependencySource, chart_inputs, is_partial_values_file, variant_name,
};
pub(super) use confinement::Confinement;
pub(super) use files::{Files, has_kustomization_name, is_documentation, is_manifest_or_template};
pub(super) use kustomization::{
    GENERATOR_KEYS, KustomizeGraph, Member, RESOURCE_KEYS, generator_files, included_folders,
    kustomization_in, names_a_file_elsewhere,
};
pub(super) use plugin::Plugin;
pub(super) use set::{Inputs, Remote, RemoteKind};
