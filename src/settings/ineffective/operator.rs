//! Fields of a KnativeServing that have no effect, and settings that the operator overwrites.

use std::ops::RangeInclusive;

use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::settings::config_map::EXAMPLE;
use crate::settings::names::{
    self, DEPLOYMENT, FEATURES, INGRESSES, KOURIER, LEGACY_QUEUE_IMAGE, NETWORK, PREFIX,
    QUEUE_IMAGE, without_prefix,
};
use crate::settings::network::INGRESS_CLASS;
use crate::settings::operator::{MOUNT_POD_INFO, Operator};
use crate::settings::reader::at_key;
use crate::settings::release::QUEUE_PROXY_REPOSITORY;
use crate::settings::{ConfigMaps, Release, Releases, Settings};
use crate::value::Text;

const RELEASES_REGISTRY: &str = "gcr.io/knative-releases";

/// The API server's default for `--service-node-port-range`.
const NODE_PORTS: RangeInclusive<i64> = 30000..=32767;
const DEPRECATES_SECURITY_GUARD: Releases = Releases::since("1.24");

pub(super) fn check(
    operator: &Operator,
    settings: &ConfigMaps,
    release: &Release,
    warnings: &mut Vec<Diagnostic>,
) {
    for (name, section) in operator.spec()["config"].map().iter() {
        if section.exists() {
            warnings.extend(ignored_section(operator, name));
        }
        for (key, _) in section.map().iter().filter(|(_, value)| !value.exists()) {
            let message = format!("the cluster drops {}, since it has no value", quote(key));
            let warning = warning(operator, &["spec", "config", name, key], message);
            warnings.push(warning.help("for an empty value, write `\"\"`"));
        }
    }
    check_overwritten(operator, settings, warnings);
    check_queue_image(operator, settings, warnings);
    warnings.extend(overruled_by_security_guard(operator));
    warnings.extend(bad_node_port(operator));
    if operator.has_security_guard() && release.is_in(DEPRECATES_SECURITY_GUARD) {
        let message = "Security Guard is deprecated, and the operator ignores it from 1.25 on";
        let warning = warning(operator, &["spec", "security"], message.into());
        warnings.push(warning.help("remove it"));
    }
    for name in &operator.unread_patches {
        let message = format!(
            "knplan cannot apply a patch of {}, and plans without it",
            quote(name)
        );
        let help = "if the operator cannot apply it either, it installs nothing; set the keys under `spec.config`";
        warnings.push(warning(operator, &["spec", "patches"], message).help(help));
    }
}

/// The warning for a field of the KnativeServing.
fn warning(operator: &Operator, field: &[&str], message: String) -> Diagnostic {
    operator.locate(Diagnostic::warning(Code::IgnoredSetting, message), field)
}

fn bad_node_port(operator: &Operator) -> Option<Diagnostic> {
    let options = &operator.spec()["ingress"]["kourier"];
    if !operator.enables(&KOURIER) || options["service-type"].str() != "NodePort" {
        return None;
    }
    let is_repeated = options["http-port"] == options["https-port"];
    let is_bad = |port: i64| port > 0 && (is_repeated || !NODE_PORTS.contains(&port));
    let key = ["http-port", "https-port"]
        .into_iter()
        .find(|key| is_bad(options[*key].int()))?;
    let message = format!(
        "by default Kubernetes refuses this `{key}` as a node port of Kourier's Service, so the installation fails"
    );
    let warning = warning(operator, &["spec", "ingress", "kourier", key], message);
    Some(warning.help("give `http-port` and `https-port` different values, from 30000 to 32767"))
}

/// The operator writes a section only into a ConfigMap that it installs, and never creates a ConfigMap for a section.
fn ignored_section(operator: &Operator, key: &str) -> Option<Diagnostic> {
    let config = &operator.spec()["config"];
    let warn = |message| warning(operator, &["spec", "config", key], message);
    let short = without_prefix(key);
    let name = format!("{PREFIX}{short}");
    if key != name && config[name.as_str()].exists() {
        let message = format!(
            "the operator ignores the section {}, since there is also {}",
            quote(key),
            quote(&name)
        );
        return Some(warn(message).help("merge the two"));
    }
    if config[key][EXAMPLE].exists() && names::all().any(|it| it == name) {
        let effect = match names::is_read_by_serving(&name) {
            true => "and the webhook refuses a change to it",
            false => "so the ingress ignores it",
        };
        let help = format!("write the settings directly under {}", quote(key));
        return Some(
            warn(format!(
                "`{EXAMPLE}` in `{name}` is only documentation, {effect}"
            ))
            .help(help),
        );
    }
    if names::is_read_by_serving(&name) {
        return None;
    }
    if let Some(ingress) = INGRESSES.iter().find(|it| it.config_map == name) {
        if operator.enables(ingress) || !operator.is_stock() || config[key].is_empty() {
            return None;
        }
        let message = format!(
            "the operator ignores the section {}, since it does not install that ingress",
            quote(key)
        );
        let help = format!(
            "set `spec.ingress.{}.enabled`, or remove the section",
            ingress.field
        );
        return Some(warn(message).help(help));
    }
    let help = match nearest(short, names::all().map(without_prefix)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if operator.is_stock() && key != "kourier-bootstrap" => {
            "name each section after its ConfigMap, such as `autoscaler` for `config-autoscaler`"
                .into()
        }
        None => return None,
    };
    Some(warn(format!("Knative has no settings called {}", quote(key))).help(help))
}

fn check_overwritten(operator: &Operator, settings: &ConfigMaps, warnings: &mut Vec<Diagnostic>) {
    for (name, section) in &operator.sections {
        let Some(plain) = settings.plain.get(name).filter(|map| map.is_authored) else {
            continue;
        };
        for (key, value) in section.data.iter() {
            if plain.data.get(key).is_some_and(|own| own != value) {
                let message = format!(
                    "the KnativeServing also sets {} in {}, so the operator overwrites this value",
                    quote(key),
                    quote(name)
                );
                let help = format!(
                    "set it only under `spec.config` in {}",
                    section.origin.file()
                );
                let warning = Diagnostic::warning(Code::IgnoredSetting, message).help(help);
                warnings.push(at_key(warning, plain, key));
            }
        }
    }
}

fn check_queue_image(operator: &Operator, settings: &ConfigMaps, warnings: &mut Vec<Diagnostic>) {
    // OpenShift's operator puts its own images in place of both the registry and the setting.
    if operator.sets(DEPLOYMENT, QUEUE_IMAGE) || !operator.is_stock() || operator.is_openshift {
        return;
    }
    let help = format!("set `{QUEUE_IMAGE}` under `spec.config.deployment` of the KnativeServing");
    warnings.extend(registry_for_queue_proxy(operator).map(|warning| warning.help(&help)));
    let Some(map) = settings.get(DEPLOYMENT) else {
        return;
    };
    for &key in &map.overwritten {
        let Some(image) = map.data[key].as_str() else {
            continue;
        };
        if image.starts_with(QUEUE_PROXY_REPOSITORY) {
            continue;
        }
        let message = if key == LEGACY_QUEUE_IMAGE {
            format!(
                "`{key}` is overruled by the `{QUEUE_IMAGE}` of the release that the KnativeServing installs"
            )
        } else {
            format!(
                "the operator overwrites `{key}` with the image of the release that the KnativeServing installs"
            )
        };
        let warning = Diagnostic::warning(Code::IgnoredSetting, message).help(&help);
        warnings.push(at_key(warning, map, key));
    }
}

/// `ImageTransform` rewrites the images in a release's workloads and in its image cache, and none in a ConfigMap.
fn registry_for_queue_proxy(operator: &Operator) -> Option<Diagnostic> {
    let registry = &operator.spec()["registry"];
    let names_queue_proxy = |key: &&Text| {
        let container = key.rsplit('/').next().unwrap_or_default();
        matches!(container, QUEUE_PROXY | "queue" | QUEUE_IMAGE)
    };
    if let Some(key) = registry["override"].map().keys().find(names_queue_proxy) {
        let field = ["spec", "registry", "override", key];
        let message = "this override applies to Knative's own workloads, and not to the queue-proxy in a Service's pods";
        return Some(warning(operator, &field, message.into()));
    }
    let default = registry["default"].str();
    if default.is_empty() || default.starts_with(RELEASES_REGISTRY) {
        return None;
    }
    let message = format!(
        "`registry.default` does not apply to the queue-proxy, so every Service's pods still pull it from {RELEASES_REGISTRY}"
    );
    Some(warning(operator, &["spec", "registry", "default"], message))
}

fn overruled_by_security_guard(operator: &Operator) -> Option<Diagnostic> {
    let config = &operator.spec()["config"];
    let mut sections = [FEATURES, without_prefix(FEATURES)].into_iter();
    let section = sections.find(|section| config[*section].exists())?;
    let written = config[section][MOUNT_POD_INFO].as_str()?;
    if !operator.has_security_guard() || written.eq_ignore_ascii_case("allowed") {
        return None;
    }
    let message = format!(
        "the operator sets `{MOUNT_POD_INFO}` to `allowed` while Security Guard is enabled"
    );
    let field = ["spec", "config", section, MOUNT_POD_INFO];
    Some(warning(operator, &field, message).help("remove the key"))
}

/// Warns if the KnativeServing does not enable the ingress that `ingress-class` selects.
pub(crate) fn ingress_not_chosen(settings: &Settings) -> Option<Diagnostic> {
    let operator = settings.config_maps.operator.as_ref()?;
    if settings.config_maps.is_left_to_openshift(&INGRESS_CLASS) {
        return None;
    }
    let class = &settings.network.ingress_class;
    let chosen = INGRESSES.iter().find(|it| it.class == class)?;
    // Without `spec.ingress`, the selected ingress may be installed in another way.
    if !operator.spec()["ingress"].exists() || operator.enables(chosen) || !operator.is_stock() {
        return None;
    }
    let options = &operator.spec()["ingress"][chosen.field];
    if options.is_map() && !options["enabled"].exists() {
        let message = format!(
            "the operator does not install the ingress `{}` without `enabled`, so Routes that use it do not become ready",
            chosen.field
        );
        let field = ["spec", "ingress", chosen.field];
        return Some(warning(operator, &field, message).help("add `enabled: true`"));
    }
    let enabled = INGRESSES.iter().find(|it| operator.enables(it))?;
    let message = format!(
        "the KnativeServing enables `{}`, but `ingress-class` in `{NETWORK}` is `{class}`, so Routes wait for an ingress that the operator does not install",
        enabled.field
    );
    let help = format!(
        "set `ingress-class: {}` under `spec.config.network`",
        enabled.class
    );
    Some(warning(operator, &["spec", "ingress", enabled.field], message).help(help))
}

/// For an object's ingress class annotation: the field of `spec.ingress` to enable, if that ingress is not installed.
pub(crate) fn ingress_not_installed(class: &str, settings: &Settings) -> Option<&'static str> {
    let config_maps = &settings.config_maps;
    let operator = config_maps.operator.as_ref()?;
    let ingress = INGRESSES.iter().find(|it| it.class == class)?;
    // If the input has the ingress's ConfigMap, something other than the operator installs it.
    let may_be_installed = !operator.spec()["ingress"].exists()
        || operator.enables(ingress)
        || !operator.is_stock()
        || config_maps.plain.contains_key(ingress.config_map);
    let is_reported =
        class == settings.network.ingress_class && ingress_not_chosen(settings).is_some();
    (!may_be_installed && !is_reported).then_some(ingress.field)
}
