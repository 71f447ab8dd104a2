//! What a KnativeServing asks for in vain, and what its operator undoes.

use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::{Code, Diagnostic, nearest, one_of, quote};
use crate::settings::config_map::EXAMPLE;
use crate::settings::names::{
    self, DEPLOYMENT, FEATURES, INGRESSES, NETWORK, PREFIX, without_prefix,
};
use crate::settings::network::INGRESS_CLASS;
use crate::settings::operator::{LEGACY_QUEUE_IMAGE, MOUNT_POD_INFO, Operator, QUEUE_IMAGE};
use crate::settings::reader::at_key;
use crate::settings::release::QUEUE_PROXY_REPOSITORY;
use crate::settings::{ConfigMaps, Evidence, Settings};
use crate::value::{FieldPath, Text};

const RELEASES_REGISTRY: &str = "gcr.io/knative-releases";

const SPEC_FIELDS: [&str; 16] = [
    "additionalManifests",
    "clusterProfileRef",
    "config",
    "controller-custom-certs",
    "deployments",
    "high-availability",
    "ingress",
    "manifests",
    "namespace",
    "podDisruptionBudgets",
    "registry",
    "resources",
    "security",
    "services",
    "version",
    "workloads",
];

pub(super) fn check(operator: &Operator, settings: &ConfigMaps, warnings: &mut Vec<Diagnostic>) {
    check_fields(operator, warnings);
    for key in operator.spec()["config"].map().keys() {
        warnings.extend(idle_section(operator, key));
    }
    check_overwritten(operator, settings, warnings);
    check_queue_image(operator, settings, warnings);
    warnings.extend(overruled_by_security_guard(operator));
    warnings.extend(version_with_prefix(operator));
}

/// The warning for a field of the KnativeServing.
fn warning(operator: &Operator, field: &[&str], message: String) -> Diagnostic {
    let field = FieldPath::of(field);
    let place = operator.manifest.origin.key(&field);
    Diagnostic::warning(Code::IgnoredSetting, message)
        .at(place)
        .on(field)
}

fn check_fields(operator: &Operator, warnings: &mut Vec<Diagnostic>) {
    for key in operator.spec().map().keys() {
        let is_section = names::all().any(|name| without_prefix(name) == without_prefix(key));
        let help = match nearest(key, SPEC_FIELDS) {
            _ if is_section => "move it under `spec.config`".to_owned(),
            Some(meant) if meant != key => format!("did you mean `{meant}`?"),
            _ => continue,
        };
        let message = format!("a KnativeServing has no field {} in its spec", quote(key));
        warnings.push(warning(operator, &["spec", key], message).help(help));
    }
    let fields = INGRESSES.map(|ingress| ingress.field);
    for key in operator.spec()["ingress"].map().keys() {
        if !fields.contains(&key.as_str()) {
            let message = format!("the operator has no ingress called {}", quote(key));
            let help = format!("use {}", one_of(&fields));
            warnings.push(warning(operator, &["spec", "ingress", key], message).help(help));
        }
    }
}

/// The operator writes a section only into a ConfigMap that it installs, and makes none for it.
fn idle_section(operator: &Operator, key: &str) -> Option<Diagnostic> {
    let config = &operator.spec()["config"];
    let warn = |message| warning(operator, &["spec", "config", key], message);
    let short = without_prefix(key);
    let name = format!("{PREFIX}{short}");
    if key != name && config.map().contains(&name) {
        let message = format!(
            "the operator ignores the section {}, since there is also {}",
            quote(key),
            quote(&name)
        );
        return Some(warn(message).help("merge the two"));
    }
    if names::is_servings(&name) {
        let message =
            format!("`{EXAMPLE}` in `{name}` is only text, and the webhook refuses a change to it");
        let help = format!("write the settings directly under {}", quote(key));
        return config[key][EXAMPLE]
            .exists()
            .then(|| warn(message).help(help));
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
            "name a section for its ConfigMap, as `autoscaler` is for `config-autoscaler`".into()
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
        let message = "this override reaches Knative's own workloads, and not the queue-proxy in a Service's pods";
        return Some(warning(operator, &field, message.into()));
    }
    let default = registry["default"].str();
    if default.is_empty() || default.starts_with(RELEASES_REGISTRY) {
        return None;
    }
    let message = format!(
        "`registry.default` does not reach the queue-proxy, so every Service's pods still pull it from {RELEASES_REGISTRY}"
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

/// The operator looks for a folder of exactly this name.
fn version_with_prefix(operator: &Operator) -> Option<Diagnostic> {
    let bare = operator.spec()["version"].str().strip_prefix('v')?;
    if !operator.spec()["manifests"].is_empty() {
        return None;
    }
    let message =
        "the operator finds no release whose name starts with `v`, and then installs nothing";
    let help = format!("write {}", quote(bare));
    Some(warning(operator, &["spec", "version"], message.into()).help(help))
}

/// The warning for a KnativeServing that enables other ingresses than the one that Routes get, or forgets to enable it.
pub(crate) fn ingress_not_chosen(settings: &Settings) -> Option<Diagnostic> {
    let operator = settings.config_maps.operator.as_ref()?;
    if settings.config_maps.is_left_to_openshift(&INGRESS_CLASS) {
        return None;
    }
    let class = &settings.network.ingress_class;
    let chosen = INGRESSES.iter().find(|it| it.class == class)?;
    // Without `spec.ingress`, the one that is chosen may well be installed in another way.
    if !operator.spec()["ingress"].exists() || operator.enables(chosen) || !operator.is_stock() {
        return None;
    }
    let options = &operator.spec()["ingress"][chosen.field];
    if options.is_map() && !options["enabled"].exists() {
        let message = format!(
            "the operator does not install `{}` without `enabled`, so Routes wait for it",
            chosen.field
        );
        let field = ["spec", "ingress", chosen.field];
        return Some(warning(operator, &field, message).help("add `enabled: true`"));
    }
    let enabled = INGRESSES.iter().find(|it| operator.enables(it))?;
    let message = format!(
        "the KnativeServing enables `{}`, but `ingress-class` in `{NETWORK}` is `{class}`, so Routes wait for an ingress that it does not install",
        enabled.field
    );
    let help = format!(
        "set `ingress-class: {}` under `spec.config.network`",
        enabled.class
    );
    Some(warning(operator, &["spec", "ingress", enabled.field], message).help(help))
}

/// The field of `spec.ingress` that would install the ingress of a class that an object chooses for itself.
pub(crate) fn ingress_not_installed(class: &str, settings: &Settings) -> Option<&'static str> {
    let config_maps = &settings.config_maps;
    let operator = config_maps.operator.as_ref()?;
    let ingress = INGRESSES.iter().find(|it| it.class == class)?;
    // A ConfigMap of its own shows that it is installed in another way.
    let may_be_installed = !operator.spec()["ingress"].exists()
        || operator.enables(ingress)
        || !operator.is_stock()
        || config_maps.plain.contains_key(ingress.config_map);
    let is_reported =
        class == settings.network.ingress_class && ingress_not_chosen(settings).is_some();
    (!may_be_installed && !is_reported).then_some(ingress.field)
}

/// The warning for a new version that the operator refuses. Mirrors `IsVersionValidMigrationEligible`.
pub(crate) fn skipped_release(before: &Settings, after: &Settings) -> Option<Diagnostic> {
    let operator = after.config_maps.operator.as_ref()?;
    let is_operators = |it: &Settings| it.config_maps.evidence() == Some(Evidence::Operator);
    let is_moved = before
        .config_maps
        .has_another_version_than(&after.config_maps);
    if !is_operators(before)
        || !is_operators(after)
        || !is_moved
        || !after.release.is_more_than_a_series_from(before.release)
    {
        return None;
    }
    let message = format!(
        "the operator moves Knative by one minor release at a time, so it stays at {} and applies none of the KnativeServing",
        before.release.written
    );
    let help = "go through each release in between, in a change of its own";
    Some(warning(operator, &["spec", "version"], message).help(help))
}
