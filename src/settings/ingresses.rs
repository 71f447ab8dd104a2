//! The ConfigMaps of Knative's ingresses. They affect no child object. An ingress is versioned separately from Serving,
//! so a value that its controller refuses is only a warning.

use super::reader::Reader;
use crate::diagnostic::quote;
use crate::go::json::field;
use crate::go::strconv;
use crate::kube::duration::Duration;
use crate::kube::names::Form;
use crate::value::Value;
use crate::yaml;

const GATEWAY_LISTS: [&str; 2] = ["external-gateways", "local-gateways"];

/// Whether this is a key of `config-istio` in its older form, such as `gateway.NAMESPACE.NAME`.
pub(super) fn is_istio_gateway(key: &str) -> bool {
    key.starts_with("gateway.") || key.starts_with("local-gateway.")
}

/// Mirrors `NewIstioFromConfigMap`.
pub(super) fn check_istio(reader: &mut Reader) {
    let is_host =
        |text: &str| Form::Subdomain.fits(text.trim_end_matches('.')) || has_placeholder(text);
    let data = reader.data();
    for (key, service) in data.iter().filter(|(key, _)| is_istio_gateway(key)) {
        if let Some(list) = GATEWAY_LISTS.iter().find(|it| data.contains(it)) {
            refused(
                reader,
                key,
                &format!("cannot be set together with `{list}`"),
                "write every gateway in the lists",
            );
        } else if !is_host(service.str()) {
            refused(
                reader,
                key,
                "is not a valid host name",
                "write `SERVICE.NAMESPACE.svc.cluster.local`",
            );
        }
    }
    for key in GATEWAY_LISTS {
        let wanted = "a list of gateways, each with a `name`, a `namespace` and the host of its `service`, and just one without a `labelSelector`";
        check_yaml(reader, key, wanted, |list| {
            let is_whole = |it: &Value| {
                !field(it, "name").is_empty()
                    && !field(it, "namespace").is_empty()
                    && is_host(field(it, "service").str())
            };
            let defaults = list
                .items()
                .iter()
                .filter(|it| !field(it, "labelSelector").exists());
            list.is_empty() || (list.items().iter().all(is_whole) && defaults.count() == 1)
        });
    }
}

/// Mirrors `FromConfigMap` in net-gateway-api.
pub(super) fn check_gateway_api(reader: &mut Reader) {
    for key in GATEWAY_LISTS {
        let wanted = "a list of one gateway, with a `class`, and with its `gateway` and any `service` as `NAMESPACE/NAME`";
        check_yaml(reader, key, wanted, |list| match list.items() {
            [only] => {
                let service = field(only, "service");
                !field(only, "class").is_empty()
                    && is_namespaced_name(field(only, "gateway").str())
                    && (!service.exists() || is_namespaced_name(service.str()))
            }
            _ => list.is_empty(),
        });
    }
}

/// Mirrors `NewContourFromConfigMap`.
pub(super) fn check_contour(reader: &mut Reader) {
    check(
        reader,
        "default-tls-secret",
        "`NAMESPACE/NAME`",
        is_namespaced_name,
    );
    for key in ["timeout-policy-idle", "timeout-policy-response"] {
        check(
            reader,
            key,
            "a duration, such as `60s`, or `infinity`",
            |it| it == "infinity" || Duration::parse(it).is_some(),
        );
    }
    check_yaml(
        reader,
        "visibility",
        "a map with `ExternalIP` and `ClusterLocal`, and no other key",
        |it| {
            it.map().len() == 2
                && it.map().contains("ExternalIP")
                && it.map().contains("ClusterLocal")
        },
    );
    check_yaml(
        reader,
        "cors-policy",
        "a map with the lists `allowOrigin` and `allowMethods`",
        |it| {
            ["allowOrigin", "allowMethods"]
                .iter()
                .all(|list| !field(it, list).items().is_empty())
        },
    );
}

/// Mirrors `NewKourierConfigFromMap`.
pub(super) fn check_kourier(reader: &mut Reader) {
    for key in [
        "enable-service-access-logging",
        "enable-proxy-protocol",
        "use-remote-address",
        "enable-cryptomb",
        "disable-envoy-server-header",
    ] {
        check(reader, key, "\"true\" or \"false\"", |it| {
            strconv::parse_bool(it).is_some()
        });
    }
    check(
        reader,
        "stream-idle-timeout",
        "a duration, such as `300s`",
        |it| Duration::parse(it).is_some(),
    );
    check(reader, "trusted-hops-count", "a whole number", |it| {
        it.parse::<u32>().is_ok()
    });
    for key in ["cluster-cert-secret", "certs-secret-name"] {
        if reader
            .find(&[key])
            .is_some_and(|(_, name)| name.contains('/'))
        {
            reader.warn_unintended(
                key,
                "has a `/`, which is not allowed in a Secret's name",
                "write the name alone",
            );
        }
    }
    #[rustfmt::skip]
    reader.accept(&[
        "certs-secret-namespace", "cipher-suites", "listen-ip-addresses", "service-access-log-template", "traffic-isolation",
        "extauthz-host", "extauthz-protocol", "extauthz-failure-mode-allow", "extauthz-max-request-body-bytes",
        "extauthz-timeout", "extauthz-path-prefix", "extauthz-pack-as-bytes",
        // Kourier's own example has this spelling.
        "extauthz-pack-as-byte",
        "tracing-endpoint", "tracing-protocol", "tracing-sampling-rate", "tracing-service-name",
    ]);
}

fn check(reader: &mut Reader, key: &'static str, wanted: &str, fits: impl Fn(&str) -> bool) {
    if let Some((_, text)) = reader.find(&[key])
        && !fits(text)
        && !has_placeholder(text)
    {
        let problem = match text.trim().contains('\n') {
            true => "is not valid".into(),
            false => format!("cannot be {}", quote(text.trim())),
        };
        refused(reader, key, &problem, &format!("use {wanted}"));
    }
}

fn check_yaml(reader: &mut Reader, key: &'static str, wanted: &str, fits: impl Fn(&Value) -> bool) {
    check(reader, key, wanted, |text| {
        yaml::read_value(text).is_ok_and(|it| fits(&it))
    });
}

fn refused(reader: &mut Reader, key: &str, problem: &str, help: &str) {
    if !reader.has_wrong_type(key) {
        reader.warn_unintended(
            key,
            &format!("{problem}, so the ingress refuses the whole ConfigMap"),
            help,
        );
    }
}

fn is_namespaced_name(text: &str) -> bool {
    text.split_once('/')
        .is_some_and(|(namespace, name)| Form::Label.fits(namespace) && Form::Label.fits(name))
}

pub(super) fn has_placeholder(text: &str) -> bool {
    text.contains('$') || text.contains("{{")
}
