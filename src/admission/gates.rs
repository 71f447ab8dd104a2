//! Fields that need a flag in `config-features`, a higher limit in `config-defaults`, or a later release.

use crate::diagnostic::{Code, Diagnostics};
use crate::settings::{Feature, Flag, Releases, Settings};
use crate::value::Field;

/// Reports `what`, which stands at `field`, unless the cluster allows it. Returns whether it is planned as allowed.
pub(super) fn check_allowed(
    feature: Feature,
    field: Field,
    what: &str,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) -> bool {
    if !exists(feature.releases(), field, what, settings, diagnostics) {
        return false;
    }
    if settings.features.flag(feature) >= required_flag(feature) {
        return true;
    }
    let key = feature.key();
    if settings.features.assume_open {
        let message = format!("{what} needs the feature flag `{key}`, which is off by default");
        let help = "knplan assumes that it is on. Pass your cluster's settings with --config to be sure, or --default-settings if it uses the defaults";
        diagnostics.assumed_gate(key, field, message, help);
        return true;
    }
    let place = settings.config_maps.where_to_write("config-features");
    // A newer release may have turned the flag on by default. Releases never turn one off again.
    let release = settings.release;
    let is_set = settings.config_maps.value("config-features", key).exists();
    if release.is_newer_than_known() && !is_set {
        let message = format!(
            "{what} needs the feature flag `{key}`, which is off by default in Knative {}",
            release.name
        );
        let help = format!(
            "knplan assumes that it is on in {}. To be sure, set `{key}: enabled` in {place}",
            release.written
        );
        diagnostics.assumed_gate(key, field, message, help);
        return true;
    }
    let message = format!("{what} needs the feature flag `{key}`, which is not enabled");
    let help = format!("set `{key}: enabled` in {place}, or do without");
    diagnostics.error(Code::FeatureGate, field, message, help);
    false
}

/// For a number above the default of the limit `key`. Returns true, with a warning, if the cluster's limit is unknown
/// and is assumed to allow it.
pub(super) fn assume_raised(
    key: &str,
    limit: i64,
    field: Field,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) -> bool {
    if !settings.features.assume_open || field.int() <= limit {
        return false;
    }
    let name = field.path();
    let message = format!(
        "`{}` is above {limit}, the default of the limit `{key}`",
        name.last_key()
    );
    let help = "knplan assumes that it is raised. Pass your cluster's settings with --config to be sure, or --default-settings if it uses the defaults";
    diagnostics.assumed_gate(key, field, message, help);
    true
}

/// For a value that needs the setting `key`, where the cluster's settings are unknown.
pub(super) fn assume_set(
    key: &str,
    field: Field,
    message: impl Into<String>,
    diagnostics: &mut Diagnostics,
) {
    let help = "knplan assumes that it is set. Pass your cluster's settings with --config to be sure, or --default-settings if it uses the defaults";
    diagnostics.assumed_gate(key, field, message, help);
}

/// Reports `what`, which stands at `field`, if it came with a later release. Returns whether this one has it.
pub(super) fn exists(
    releases: Releases,
    field: Field,
    what: &str,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) -> bool {
    let Some(first) = releases.first_after(settings.release) else {
        return true;
    };
    let message = format!(
        "{what} needs Knative {first} or later, and this is {}",
        settings.release.name
    );
    let help = "do without it, or upgrade Knative; if the cluster runs a later release, name it with --knative";
    diagnostics.error(Code::UnknownField, field, message, help);
    false
}

/// For some flags Knative only checks that they are not `disabled`. Others must be `enabled`.
fn required_flag(feature: Feature) -> Flag {
    use Feature::*;
    match feature {
        Affinity
        | DnsConfig
        | DnsPolicy
        | FieldRef
        | HostAliases
        | HostIpc
        | HostNetwork
        | HostPid
        | NodeSelector
        | PriorityClassName
        | RuntimeClassName
        | SchedulerName
        | SecurityContext
        | ShareProcessNamespace
        | Tolerations
        | TopologySpreadConstraints => Flag::Allowed,
        _ => Flag::Enabled,
    }
}
