//! The `config-*` ConfigMaps, read as Knative reads them, and what differs between its releases.

mod autoscaler;
mod config_maps;
mod defaults;
mod deployment;
mod domain;
mod evidence;
mod features;
pub(crate) mod history;
mod network;
mod observability;
mod open_census;
mod reader;
mod release;
mod selector;
mod template;

pub(crate) use autoscaler::Autoscaler;
pub use config_maps::{ConfigMaps, FoundVersion, is_modelled, is_settings};
pub(crate) use defaults::Defaults;
pub(crate) use deployment::Deployment;
pub(crate) use domain::Domains;
pub use evidence::{Evidence, SYSTEM_NAMESPACE, release_of_deployment, version_field};
pub use features::{Feature, Features, Flag, SecureDefaults};
pub(crate) use network::{HttpProtocol, Network};
pub(crate) use observability::{Logging, Observability};
pub use release::{Release, Releases};
pub(crate) use template::Template;

use crate::diagnostic::Diagnostic;
use open_census::{CHECKS_TRACING, Tracing};
use reader::{Reader, Readers};

pub const DEFAULT_CLUSTER_DOMAIN: &str = "cluster.local";

pub struct Settings {
    pub release: &'static Release,
    /// Nothing names the release.
    pub is_release_assumed: bool,
    pub cluster_domain: String,
    pub features: Features,
    pub defaults: Defaults,
    pub autoscaler: Autoscaler,
    pub deployment: Deployment,
    pub network: Network,
    pub domains: Domains,
    pub observability: Observability,
    pub logging: Logging,
    pub tracing: Tracing,
    /// What all of the above was read from.
    pub config_maps: ConfigMaps,
    /// Whether the ingress class or the domains come from a dump instead.
    pub is_inferred: bool,
}

impl Settings {
    /// A value that Knative would refuse is reported as an error, and its default is used.
    pub fn read(
        config_maps: ConfigMaps,
        release: &'static Release,
        cluster_domain: &str,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        diagnostics.extend_from_slice(&config_maps.warnings);
        let mut readers = Readers {
            config_maps: &config_maps,
            release,
            diagnostics,
        };
        let read_domains = |reader: &mut Reader| Domains::read(reader, cluster_domain);
        let tracing = if release.is_in(CHECKS_TRACING) {
            readers.run("config-tracing", Tracing::read)
        } else {
            Tracing::default()
        };
        Self {
            features: readers.run("config-features", Features::read),
            defaults: readers.run("config-defaults", Defaults::read),
            autoscaler: readers.run("config-autoscaler", Autoscaler::read),
            deployment: readers.run("config-deployment", Deployment::read),
            network: readers.run("config-network", Network::read),
            domains: readers.run("config-domain", read_domains),
            observability: readers.run("config-observability", Observability::read),
            logging: readers.run("config-logging", Logging::read),
            tracing,
            release,
            is_release_assumed: false,
            cluster_domain: cluster_domain.to_owned(),
            config_maps,
            is_inferred: false,
        }
    }
}
