//! Whether each of a Route's targets has a Revision that can take traffic. Mirrors `route/traffic/errors.go`.

use crate::api::conditions::Condition;
use crate::api::keys;
use crate::api::serving::{Revision, Route};
use crate::kube::{Key, Kind};
use crate::settings::{Release, Releases};

/// Before, a Service could route to another Service's Revision.
pub(crate) const CHECKS_OWNERSHIP: Releases = Releases::since("1.21");

/// The reason for a host name that the settings cannot make.
pub(crate) const ERROR_CONFIG: &str = "ErrorConfig";
const REVISION_MISSING: &str = "RevisionMissing";

/// Why a target cannot get traffic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// The Revision, or any of the Configuration's, is not ready yet.
    Unready,
    Failed,
    /// The Route is a Service's, and the Revision is another's.
    Foreign,
    Missing,
}

impl Obstacle {
    /// For a Revision or a Configuration that exists and is not ready.
    pub(crate) fn of_unready(has_failed: bool) -> Self {
        if has_failed {
            Self::Failed
        } else {
            Self::Unready
        }
    }

    /// Knative reports the last target that has failed, or else the first that is not ready.
    pub(crate) fn replaces_earlier(self) -> bool {
        self != Self::Unready
    }

    /// The Route's `AllTrafficAssigned`.
    pub(crate) fn condition<'a>(self, target: &Key, message: &'a str) -> Condition<'a> {
        match self {
            Self::Unready => Condition::unknown(REVISION_MISSING, message),
            Self::Foreign => Condition::failed("RevisionNotOwned", message),
            Self::Missing if target.kind == Kind::Configuration => {
                Condition::failed("ConfigurationMissing", message)
            }
            Self::Failed | Self::Missing => Condition::failed(REVISION_MISSING, message),
        }
    }
}

/// Whether a Route may not name a Revision. A Route that was written by hand may name any.
pub(crate) fn is_foreign(revision: &Revision, route: &Route, release: &Release) -> bool {
    if !release.is_in(CHECKS_OWNERSHIP) {
        return false;
    }
    let service = route.metadata.label(keys::SERVICE);
    !service.is_empty() && revision.metadata.label(keys::SERVICE) != service
}
