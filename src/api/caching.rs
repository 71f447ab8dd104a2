//! The one kind of `caching.internal.knative.dev`.

use k8s_openapi::api::core::v1::LocalObjectReference;
use serde::Serialize;

use super::resource::{Resource, planned};
use super::status::NoFields;
use crate::value::Text;

pub(crate) type Image = Resource<ImageSpec>;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ImageSpec {
    pub image: Text,
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    pub service_account_name: Option<String>,
}

planned!(ImageSpec, kind: Image, status: NoFields);
