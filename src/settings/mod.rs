//! The `config-*` ConfigMaps, read as Knative reads them, and what differs between its releases.

mod autoscaler;
mod config_maps;
mod defaults;
mod deployment;
mod domain;
mod features;
mod network;
mod observability;
mod reader;
mod release;
mod selector;
mod template;

pub(crate) use autoscaler::Autoscaler;
pub use config_maps::{ConfigMaps, SYSTEM_NAMESPACE, is_modelled, is_settings};
pub(crate) use defaults::Defaults;
pub(crate) use deployment::Deployment;
pub(crate) use domain::Domains;
pub use features::{Feature, Features, Flag, SecureDefaults};
pub(crate) use network::{HttpProtocol, Network};
pub(crate) use observability::{Logging, Observability};
pub use release::Release;
pub(crate) use template::Template;

use crate::diagnostic::Diagnostic;
use reader::Reader;

pub const DEFAULT_CLUSTER_DOMAIN: &str = "cluster.local";

pub struct Settings {
    pub release: &'static Release,
    pub cluster_domain: String,
    pub features: Features,
    pub defaults: Defaults,
    pub autoscaler: Autoscaler,
    pub deployment: Deployment,
    pub network: Network,
    pub domains: Domains,
    pub observability: Observability,
    pub logging: Logging,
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
        let maps = &config_maps;
        let read_domains = |reader: &mut Reader| Domains::read(reader, cluster_domain);
        Self {
            features: Reader::run(maps, "config-features", diagnostics, Features::read),
            defaults: Reader::run(maps, "config-defaults", diagnostics, Defaults::read),
            autoscaler: Reader::run(maps, "config-autoscaler", diagnostics, Autoscaler::read),
            deployment: Reader::run(maps, "config-deployment", diagnostics, Deployment::read),
            network: Reader::run(maps, "config-network", diagnostics, Network::read),
            domains: Reader::run(maps, "config-domain", diagnostics, read_domains),
            observability: Reader::run(
                maps,
                "config-observability",
                diagnostics,
                Observability::read,
            ),
            logging: Reader::run(maps, "config-logging", diagnostics, Logging::read),
            release,
            cluster_domain: cluster_domain.to_owned(),
            config_maps,
            is_inferred: false,
        }
    }
}
