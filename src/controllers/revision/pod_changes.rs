//! What each release changed in the pods of Revisions that exist, for those who are about to upgrade.

use super::deployment::NAMES_DEFAULT_CONTAINER;
use super::metadata::PODS_HAVE_AUTOSCALING_ANNOTATIONS;
use crate::controllers::serverless_service::LISTS_ADMIN_PORT;
use crate::settings::Releases;
use crate::settings::history::{OPEN_TELEMETRY, QUEUE_PROXY_TLS};

/// Oldest first. Each text describes the change in the release at which its [`Releases`] begin or end.
pub(crate) const POD_CHANGES: [(Releases, &str); 5] = [
    (NAMES_DEFAULT_CONTAINER, "pods name their default container"),
    (
        OPEN_TELEMETRY,
        "metrics and tracing move to OpenTelemetry, and request metrics are off by default",
    ),
    (
        LISTS_ADMIN_PORT,
        "the queue-proxy stops listing its admin port",
    ),
    (
        PODS_HAVE_AUTOSCALING_ANNOTATIONS,
        "pods lose their autoscaling annotations",
    ),
    (QUEUE_PROXY_TLS, "the queue-proxy gets settings for TLS"),
];
