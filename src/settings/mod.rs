//! The `config-*` ConfigMaps, read as Knative reads them, and what differs between its releases.

mod autoscaler;
mod config_map;
mod config_maps;
mod control_plane;
mod defaults;
mod deployment;
mod domain;
mod evidence;
mod features;
mod gateway;
mod gc;
mod header;
pub(crate) mod history;
mod ineffective;
mod ingresses;
mod names;
mod network;
mod observability;
mod open_census;
mod openshift;
mod operator;
mod operator_schema;
mod other_fields;
mod patches;
mod queue_image;
mod reader;
mod refusal;
mod release;
mod selector;
mod system_namespace;
mod template;

pub(crate) use autoscaler::Autoscaler;
pub(crate) use config_maps::{ConfigMaps, is_settings, may_be_settings, settings_among};
pub(crate) use control_plane::{IssuerRef, SELF_SIGNED_ISSUER};
pub(crate) use defaults::Defaults;
pub(crate) use deployment::Deployment;
pub(crate) use domain::Domains;
pub(crate) use evidence::{Evidence, SYSTEM_NAMESPACE, release_of_deployment, version_field};
pub use features::Feature;
pub(crate) use features::{Features, Flag, SecureDefaults};
pub(crate) use gc::GcSettings;
pub(crate) use header::{misspelt_key, wrong_type_meta};
pub(crate) use ineffective::{ingress_not_chosen, ingress_not_installed};
pub(crate) use names::all as config_map_names;
pub(crate) use names::{CONFIG_GC, is_modelled, is_unique_to_serving};
pub(crate) use network::{HttpProtocol, Network};
pub(crate) use observability::{Logging, Observability};
pub(crate) use queue_image::dropped_queue_image;
pub(crate) use refusal::refusal;
pub(crate) use release::{QUEUE_PROXY_REPOSITORY, Release, Releases};
pub(crate) use template::Template;

use crate::diagnostic::{Diagnostic, Severity};
use gateway::Gateways;
use open_census::{CHECKS_TRACING, Tracing};
use reader::{Reader, Readers};

pub(crate) const DEFAULT_CLUSTER_DOMAIN: &str = "cluster.local";

pub struct Settings {
    pub release: &'static Release,
    /// True if neither the options nor the input give the release.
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
    pub gc: GcSettings,
    pub gateways: Gateways,
    /// For external hosts, for cluster-local ones and for Knative's own traffic.
    pub(crate) issuers: [Option<IssuerRef>; 3],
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
        let mut readers = Readers {
            config_maps: &config_maps,
            release,
            diagnostics,
            known_keys: Vec::new(),
        };
        let read_domains = |reader: &mut Reader| Domains::read(reader, cluster_domain);
        let tracing = if release.is_in(CHECKS_TRACING) {
            readers.run("config-tracing", Tracing::read)
        } else {
            Tracing::default()
        };
        readers.run(names::LEADER_ELECTION, control_plane::check_leader_election);
        let mut settings = Self {
            features: readers.run("config-features", Features::read),
            defaults: readers.run("config-defaults", Defaults::read),
            autoscaler: readers.run("config-autoscaler", Autoscaler::read),
            deployment: readers.run("config-deployment", Deployment::read),
            network: readers.run("config-network", Network::read),
            domains: readers.run("config-domain", read_domains),
            observability: readers.run("config-observability", Observability::read),
            logging: readers.run("config-logging", Logging::read),
            tracing,
            gc: readers.run(CONFIG_GC, GcSettings::read),
            issuers: readers.run(names::CERT_MANAGER, control_plane::issuers),
            gateways: Gateways::of(&config_maps, cluster_domain),
            release,
            is_release_assumed: false,
            cluster_domain: cluster_domain.to_owned(),
            config_maps: ConfigMaps::default(),
            is_inferred: false,
        };
        readers.run(names::ISTIO.config_map, ingresses::check_istio);
        readers.run(names::KOURIER.config_map, ingresses::check_kourier);
        readers.run(names::CONTOUR.config_map, ingresses::check_contour);
        readers.run(names::GATEWAY_API.config_map, ingresses::check_gateway_api);
        if config_maps.is_left_to_openshift(&network::AUTOCREATE_CLAIMS) {
            settings.network.autocreate_domain_claims = true;
        }
        if let Some(operator) = config_maps.operator.as_ref().filter(|it| !it.is_in_dump) {
            for mut found in
                operator_schema::check(&operator.manifest, config_maps.operators_release())
            {
                // Another release, or a vendor's operator, has a CRD of its own.
                if !release.is_known() || operator.is_openshift {
                    found.severity = Severity::Warning;
                }
                readers.diagnostics.push(found);
            }
        }
        ineffective::check(
            &config_maps,
            &readers.known_keys,
            release,
            readers.diagnostics,
        );
        Self {
            config_maps,
            ..settings
        }
    }
}
