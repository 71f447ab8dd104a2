//! `unknown-release`: a DomainMapping with the feature flag that Knative 1.24 added. No recording of a real cluster
//! covers that flag.

use crate::diagnostic::{Code, Diagnostics};
use crate::settings::{Feature, Settings};
use crate::value::FieldPath;

pub(super) fn check(settings: &Settings, diagnostics: &mut Diagnostics) {
    let flag = Feature::DirectRouteTraffic;
    if settings.features.is_enabled(flag) {
        let message = format!(
            "with `{}` on, knplan cannot predict the Ingress of this DomainMapping",
            flag.key()
        );
        let help = "Knative copies the paths of the target's own Ingress into this Ingress; the plan shows it as if the flag were off";
        diagnostics.warning(
            Code::UnknownRelease,
            FieldPath::of(&["spec", "ref"]),
            message,
            help,
        );
    }
}
