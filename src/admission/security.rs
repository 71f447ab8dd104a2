//! The security contexts of a pod and of its containers.

use super::gates;
use crate::diagnostic::{Code, Diagnostics};
use crate::kube::validation::rules::in_range;
use crate::settings::{Feature, Releases, SecureDefaults, Settings};
use crate::value::Field;

const TAKES_PRIVILEGED_FALSE: Releases = Releases::since("1.17");

pub(super) fn of_pod(context: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    // What the secure defaults would set themselves needs no feature flag.
    let gated = if has_secure_defaults(settings) {
        let mut fields = context.entries();
        let other =
            fields.find(|(key, field)| *key != "seccompProfile" || !is_builtin_profile(*field));
        other.map(|(_, field)| field)
    } else {
        context.exists().then_some(context)
    };
    if let Some(field) = gated {
        let what = "a pod's `securityContext`";
        gates::check_allowed(Feature::SecurityContext, field, what, settings, diagnostics);
    }
    user_and_group_ids(context, diagnostics);
}

pub(super) fn of_container(context: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    if context["privileged"].is_true() {
        let message = "Knative runs no privileged containers";
        let help = "remove it; no feature flag allows it";
        diagnostics.error(Code::InvalidValue, context.at("privileged"), message, help);
    } else if let Some(field) = context.get("privileged") {
        let what = "`privileged: false`";
        gates::exists(TAKES_PRIVILEGED_FALSE, field, what, settings, diagnostics);
    }
    if let Some(added) = context.at("capabilities").get("add") {
        let is_a_default = has_secure_defaults(settings) && *added == ["NET_BIND_SERVICE"].into();
        if !is_a_default {
            let what = "adding a capability";
            gates::check_allowed(Feature::AddCapabilities, added, what, settings, diagnostics);
        }
    }
    user_and_group_ids(context, diagnostics);
}

fn has_secure_defaults(settings: &Settings) -> bool {
    settings.features.secure_pod_defaults != SecureDefaults::Disabled
}

fn is_builtin_profile(profile: Field) -> bool {
    profile.map().len() == 1 && matches!(profile["type"].str(), "RuntimeDefault" | "Unconfined")
}

fn user_and_group_ids(context: Field, diagnostics: &mut Diagnostics) {
    let ids = 0..=i64::from(i32::MAX);
    for key in ["runAsUser", "runAsGroup", "fsGroup"] {
        in_range(context.at(key), ids.clone(), diagnostics);
    }
    for group in context.at("supplementalGroups").each() {
        in_range(group, ids.clone(), diagnostics);
    }
}
