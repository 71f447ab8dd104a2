//! Fields that need a flag in `config-features`.

use crate::diagnostic::{Code, Diagnostics};
use crate::settings::{Feature, Flag, SYSTEM_NAMESPACE, Settings};
use crate::value::Field;

/// Reports `what`, which stands at `field`, unless the cluster allows it. Returns whether it is planned as allowed.
pub(super) fn pass(
    feature: Feature,
    field: Field,
    what: &str,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) -> bool {
    if settings.features.flag(feature) >= least_flag(feature) {
        return true;
    }
    let key = feature.key();
    if settings.features.assume_open {
        let message =
            format!("{what} needs the feature flag `{key}`, which is off on a stock cluster");
        let help = "knplan takes it to be on. Pass your cluster's settings with --config to be sure, or --default-settings for a stock cluster";
        diagnostics.warning(Code::AssumedGate, field, message, help);
        return true;
    }
    let message = format!("{what} needs the feature flag `{key}`, which is not enabled");
    let help = format!(
        "set `{key}: enabled` in the ConfigMap `config-features` in `{SYSTEM_NAMESPACE}`, or do without"
    );
    diagnostics.error(Code::FeatureGate, field, message, help);
    false
}

/// Knative asks of some flags that they are not `disabled`, and of others that they are `enabled`.
fn least_flag(feature: Feature) -> Flag {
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
