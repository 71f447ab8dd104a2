//! Where each ingress runs, and the in-cluster address that it reports, which a Route's placeholder Services point to.

use std::collections::BTreeSet;

use super::Settings;
use super::config_maps::ConfigMaps;
use super::ingresses::{has_placeholder, is_istio_gateway};
use super::names::{CONTOUR, GATEWAY_API, ISTIO, KOURIER, NETWORK};
use super::network::INGRESS_CLASS;
use crate::value::{Map, Text, Value};
use crate::yaml;

/// Each is a full host name.
pub struct Gateways {
    pub istio: Text,
    kourier: Text,
    /// None unless the settings show how Contour is installed, since it has no standard namespace.
    contour: Option<Text>,
}

impl Gateways {
    pub(super) fn of(settings: &ConfigMaps, cluster_domain: &str) -> Self {
        let host = |service: &str, namespace: &str| {
            Text::from(format!("{service}.{namespace}.svc.{cluster_domain}"))
        };
        let operator = settings.operator.as_ref();
        let is_installed = |ingress| operator.is_some_and(|it| it.enables(ingress));

        // The operator puts all that it installs into one namespace.
        let kourier_namespace = if is_installed(&KOURIER) {
            settings.namespace()
        } else {
            "kourier-system"
        };

        let istio = settings.get(ISTIO.config_map);
        let istio = istio.and_then(|map| istios_local_gateway(&map.data));

        let visibility = embedded(&settings.value(CONTOUR.config_map, "visibility"));
        let contour = match visibility["ClusterLocal"]["service"].str().split_once('/') {
            Some((namespace, service)) => Some(host(service, namespace)),
            None if is_installed(&CONTOUR) => Some(host("envoy", "contour-internal")),
            None => None,
        };
        Self {
            istio: istio.unwrap_or_else(|| host("knative-local-gateway", "istio-system")),
            kourier: host("kourier-internal", kourier_namespace),
            contour,
        }
    }

    pub(crate) fn of_class(&self, class: &str) -> Option<&Text> {
        match class.split('.').next()? {
            "istio" => Some(&self.istio),
            "kourier" => Some(&self.kourier),
            "contour" => self.contour.as_ref(),
            _ => None,
        }
    }
}

impl Settings {
    /// Where the gateways of the ingress class run. Empty unless the settings show that.
    pub(crate) fn gateway_namespaces(&self) -> Vec<Text> {
        let maps = &self.config_maps;
        let class = self
            .network
            .ingress_class
            .split('.')
            .next()
            .unwrap_or_default();
        let is_chosen = INGRESS_CLASS
            .iter()
            .any(|key| maps.value(NETWORK, key).exists())
            || maps.has_operator()
            || maps.get(ISTIO.config_map).is_some();
        let listed = |name: &str, key: &str| embedded(&maps.value(name, key)).items().to_vec();
        let mut services: Vec<Text> = Vec::from_iter(self.gateways.of_class(class).cloned());
        match class {
            _ if !is_chosen || maps.is_openshift() => return Vec::new(),
            "istio" => {
                let lists = ["external-gateways", "local-gateways"]
                    .map(|key| listed(ISTIO.config_map, key));
                let keys = maps
                    .get(ISTIO.config_map)
                    .into_iter()
                    .flat_map(|it| it.data.iter());
                let older = Vec::from_iter(keys.filter(|(key, _)| is_istio_gateway(key)));
                if lists[0].is_empty() && !older.iter().any(|(key, _)| key.starts_with("gateway."))
                {
                    services.push("istio-ingressgateway.istio-system".into());
                }
                services.extend(lists.iter().flatten().map(|it| it["service"].text()));
                services.extend(
                    older
                        .iter()
                        .map(|(_, it)| it.text())
                        .filter(|it| it != "mesh"),
                );
            }
            "contour" => {
                let visibility = embedded(&maps.value(CONTOUR.config_map, "visibility"));
                let external = visibility["ExternalIP"]["service"].as_str();
                services.push(external.unwrap_or("contour-external/envoy").into());
                services.extend(
                    self.gateways
                        .contour
                        .is_none()
                        .then(|| "contour-internal/envoy".into()),
                );
            }
            "gateway-api" => {
                let lists = ["external-gateways", "local-gateways"]
                    .map(|key| listed(GATEWAY_API.config_map, key));
                services.extend(lists.iter().map(|it| {
                    it.first()
                        .map(|it| it["service"].text())
                        .unwrap_or_default()
                }));
            }
            _ => {}
        }
        // A Service is written as `NAMESPACE/NAME`, or as its host.
        let namespace = |service: &Text| {
            let name = service
                .split_once('/')
                .map(|it| it.0)
                .or(service.split('.').nth(1));
            name.filter(|it| !has_placeholder(it)).map(Text::from)
        };
        let namespaces: Option<BTreeSet<Text>> = services.iter().map(namespace).collect();
        namespaces.into_iter().flatten().collect()
    }
}

/// The Service of the local gateway that has no selector, from the list in `config-istio` or else from its older keys.
fn istios_local_gateway(data: &Map) -> Option<Text> {
    for gateway in embedded(&data["local-gateways"]).items() {
        if gateway["labelSelector"].is_empty() && !gateway["service"].str().is_empty() {
            return Some(gateway["service"].text());
        }
    }
    for (key, service) in data.iter() {
        if key.starts_with("local-gateway.") && service.str().contains('.') {
            return Some(service.text());
        }
    }
    None
}

/// Parses the YAML inside a setting. Null if it is absent or invalid; `ingresses.rs` reports invalid YAML.
fn embedded(setting: &Value) -> Value {
    match setting.as_str() {
        Some(text) => yaml::read_value(text).unwrap_or_default(),
        None => Value::Null,
    }
}
