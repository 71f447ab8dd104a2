//! The integration tests, as one binary so that they are linked once. Cargo finds only the modules listed here.

mod common;
mod tools;

#[cfg(unix)]
mod action;
mod admission;
mod check;
mod declared;
mod docs;
#[cfg(unix)]
mod explain;
mod function;
mod git;
mod hooks;
#[cfg(unix)]
mod install;
mod kustomize;
mod lint;
mod live;
mod managed_by;
mod namespaces;
mod project;
mod properties;
mod reading;
mod recorded;
mod related_objects;
mod released;
mod releases;
#[cfg(unix)]
mod repositories;
mod review;
mod settings;
mod snapshot;
mod status;
mod status_tables;
mod status_wait;
mod tables;
