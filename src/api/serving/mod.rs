//! The kinds of `serving.knative.dev`, which users write.

mod configuration;
mod domain_mapping;
mod revision;
mod route;
mod service;

pub(crate) use configuration::{Configuration, ConfigurationSpec, ConfigurationStatus};
pub(crate) use domain_mapping::{DomainMapping, DomainMappingSpec, DomainMappingStatus, Reference};
pub(crate) use revision::{ContainerStatus, Revision, RevisionSpec, RevisionStatus};
pub(crate) use route::{Address, Route, RouteSpec, RouteStatus, TrafficTarget};
pub(crate) use service::{Service, ServiceSpec, ServiceStatus};
