//! `unknown-release`: a DomainMapping under the flag that Knative 1.24 added, of which there is no recording.

use crate::diagnostic::{Code, Diagnostics};
use crate::settings::{Feature, Settings};
use crate::value::FieldPath;

pub(super) fn check(settings: &Settings, diagnostics: &mut Diagnostics) {
    let flag = Feature::DirectRouteTraffic;
    if settings.features.is_enabled(flag) {
        let message = format!(
            "with `{}` on, the Ingress of this DomainMapping is not predicted",
            flag.key()
        );
        let help = "Knative copies the paths of the target's own Ingress into it; the plan shows it as it is without the flag";
        diagnostics.warning(
            Code::UnknownRelease,
            FieldPath::of(&["spec", "ref"]),
            message,
            help,
        );
    }
}
