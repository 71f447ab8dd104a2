//! What a Service asks of its Route, beyond being ready. Mirrors `checkRoutesNotReady`.

use crate::api::serving::{Configuration, Route};

/// The reason for an object whose controller has not seen its spec.
pub(crate) const OUT_OF_DATE: &str = "OutOfDate";
pub(crate) const TRAFFIC_NOT_MIGRATED: &str = "TrafficNotMigrated";

/// Whether the Route's status lists exactly the targets of its spec, each with the latest Revision that is ready.
pub(crate) fn has_migrated(route: &Route, configuration: &Configuration) -> bool {
    let wanted = &route.spec.traffic;
    let served = &route.status.traffic;
    if wanted.len() != served.len() {
        return false;
    }
    let latest = configuration.status.latest_ready_revision_name.as_deref();
    wanted.iter().zip(served).all(|(wanted, served)| {
        let revision = if wanted.configuration_name.is_empty() {
            &wanted.revision_name
        } else {
            latest.unwrap_or_default()
        };
        served.revision_name == revision
            && served.tag == wanted.tag
            && served.percent == wanted.percent
    })
}

/// A Route merges two targets that have no tag and go to the same Revision. Its traffic then never counts as migrated.
pub(crate) fn has_merged_targets(route: &Route) -> bool {
    let served = route.status.traffic.len();
    0 < served && served < route.spec.traffic.len()
}
