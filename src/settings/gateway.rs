//! The in-cluster address that each ingress reports, which a Route's placeholder Services point to.

use super::config_maps::ConfigMaps;
use super::names::{CONTOUR, ISTIO, KOURIER};
use crate::value::{Map, Text, Value};
use crate::yaml;

/// Each is a full host name.
pub struct Gateways {
    pub istio: Text,
    kourier: Text,
    /// None unless the settings show how Contour is installed, since it has no usual place.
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

    pub fn of_class(&self, class: &str) -> Option<&Text> {
        match class.split('.').next()? {
            "istio" => Some(&self.istio),
            "kourier" => Some(&self.kourier),
            "contour" => self.contour.as_ref(),
            _ => None,
        }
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

/// The YAML inside a setting. Null if there is none, or if it is bad, which is for the ingress to say.
fn embedded(setting: &Value) -> Value {
    match setting.as_str() {
        Some(text) => yaml::read_value(text).unwrap_or_default(),
        None => Value::Null,
    }
}
