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

pub use autoscaler::Autoscaler;
pub use config_maps::{ConfigMaps, SYSTEM_NAMESPACE};
pub use defaults::Defaults;
pub use deployment::Deployment;
pub use domain::Domains;
pub use features::{Feature, Features, Flag, SecureDefaults};
pub use network::{HttpProtocol, Network};
pub use observability::{Logging, Observability};
pub use release::Release;
pub use template::Template;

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
        macro_rules! read {
            ($name:literal, $read:expr) => {
                Reader::run(config_maps.get($name), $name, diagnostics, $read)
            };
        }
        Self {
            features: read!("config-features", Features::read),
            defaults: read!("config-defaults", Defaults::read),
            autoscaler: read!("config-autoscaler", Autoscaler::read),
            deployment: read!("config-deployment", Deployment::read),
            network: read!("config-network", Network::read),
            domains: read!("config-domain", |reader| Domains::read(
                reader,
                cluster_domain
            )),
            observability: read!("config-observability", Observability::read),
            logging: read!("config-logging", Logging::read),
            release,
            cluster_domain: cluster_domain.to_owned(),
            config_maps,
        }
    }
}
