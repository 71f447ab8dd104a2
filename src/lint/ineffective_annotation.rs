//! `ignored-setting`: an annotation that is in the right place, but has no effect under the cluster's settings.

use super::written::{Template, Written};
use crate::api::keys::networking::INGRESS_CLASS;
use crate::api::keys::{POD_INFO, queue_proxy};
use crate::api::revision::WrittenSpec;
use crate::diagnostic::{Code, Diagnostics};
use crate::kube::Kind;
use crate::settings::{Feature, Flag, ingress_not_installed};

pub(super) fn check_ingress_class(parent: &Written, diagnostics: &mut Diagnostics) {
    if parent.settings.config_maps.has_operator()
        && matches!(
            parent.key.kind,
            Kind::KnativeService | Kind::Route | Kind::DomainMapping
        )
        && let Some(class) = INGRESS_CLASS.field(parent.root.at("metadata").at("annotations"))
        && let Some(ingress) = ingress_not_installed(class.str(), parent.settings)
    {
        let message = format!(
            "the KnativeServing does not enable `{ingress}`, so unless something else installs that ingress, this object never becomes ready"
        );
        let help = format!(
            "remove the annotation, or set `spec.ingress.{ingress}.enabled` in the KnativeServing"
        );
        diagnostics.warning(Code::IgnoredSetting, class, message, help);
    }
}

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    if !template.annotations.map().is_empty() {
        check_pod_info(template, diagnostics);
        check_resource_percentage(template, diagnostics);
    }
}

fn check_pod_info(template: &Template, diagnostics: &mut Diagnostics) {
    let settings = template.parent.settings;
    let gate = Feature::MountPodInfo;
    if let Some(field) = POD_INFO.field(template.annotations)
        && POD_INFO.is_enabled(template.annotations.map())
        && !settings.features.assume_open
        && settings.features.flag(gate) == Flag::Disabled
    {
        let message = format!(
            "Knative ignores this annotation while `{}` is `disabled`",
            gate.key()
        );
        let help = format!(
            "set that flag to `allowed` in {}",
            settings.config_maps.where_to_write("config-features")
        );
        diagnostics.warning(Code::IgnoredSetting, field, message, help);
    }
}

/// `createQueueResources` takes the percentage from the Revision's resources. Those include the defaults of
/// `config-defaults`, but not the defaults that a LimitRange adds to the Pod.
fn check_resource_percentage(template: &Template, diagnostics: &mut Diagnostics) {
    let Some(field) = queue_proxy::RESOURCE_PERCENTAGE.field(template.annotations) else {
        return;
    };
    let spec = template.admitted_spec;
    let mut containers = spec["containers"].items().iter();
    let Some(serving) = containers.find(|it| WrittenSpec(spec).serves(it)) else {
        return;
    };
    let has_amount = |list: &str| {
        let amounts = &serving["resources"][list];
        amounts["cpu"].exists() || amounts["memory"].exists()
    };
    if !has_amount("requests") && !has_amount("limits") {
        let message = format!(
            "{}the serving container has no CPU or memory to take a percentage of, so Knative ignores this annotation",
            template.parent.with_default_settings()
        );
        let help = "give the container `resources`. Defaults from `config-defaults` count, and defaults from a LimitRange do not";
        diagnostics.warning(Code::IgnoredSetting, field, message, help);
    }
}
