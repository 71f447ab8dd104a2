//! The kinds of `autoscaling.internal.knative.dev`.

use serde::{Deserialize, Serialize};

use super::codec::is_zero;
use super::conditions::{ACTIVE, SCALE_TARGET_INITIALIZED, SKS_READY};
use super::resource::{Resource, planned};
use super::status::NoFields;
use crate::value::Text;

pub(crate) const REACHABLE: &str = "Reachable";
pub(crate) const UNREACHABLE: &str = "Unreachable";

pub(crate) type PodAutoscaler = Resource<PodAutoscalerSpec>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodAutoscalerSpec {
    #[serde(skip_serializing_if = "is_zero")]
    pub container_concurrency: i64,
    pub protocol_type: Text,
    /// Empty while it is not known whether a Route reaches the Revision.
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub reachability: Text,
    pub scale_target_ref: ScaleTarget,
}

/// The Deployment that is scaled.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ScaleTarget {
    pub api_version: Text,
    pub kind: Text,
    pub name: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodAutoscalerStatus {
    pub metrics_service_name: Option<Text>,
    pub service_name: Option<Text>,
}

planned!(PodAutoscalerSpec, kind: PodAutoscaler, status: PodAutoscalerStatus,
    dependents: [SKS_READY, SCALE_TARGET_INITIALIZED, ACTIVE]);

pub(crate) type Metric = Resource<MetricSpec>;

/// The windows are in nanoseconds.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MetricSpec {
    pub panic_window: i64,
    pub scrape_target: Text,
    pub stable_window: i64,
}

planned!(MetricSpec, kind: Metric, status: NoFields);
