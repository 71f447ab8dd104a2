//! The one kind of `caching.internal.knative.dev`.

use k8s_openapi::api::core::v1::LocalObjectReference;
use serde::Serialize;

use super::resource::{Planned, Resource, Spec};
use super::status::NoFields;
use crate::kube::Kind;
use crate::value::Text;

pub(crate) type Image = Resource<ImageSpec>;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ImageSpec {
    pub image: Text,
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    pub service_account_name: Option<String>,
}

impl Spec for ImageSpec {
    type Status = NoFields;
}

impl Planned for ImageSpec {
    const KIND: Kind = Kind::Image;
}
