//! The PersistentVolumeClaims that Kubernetes creates for a pod, one for each `ephemeral` volume. A pod whose claim is
//! refused never runs.

use k8s_openapi::api::core::v1::{PodSpec, Volume};

use super::quantities::{Millis, millis};
use crate::kube::quantity::Quantity;
use crate::value::FieldPath;

pub(super) struct Claim {
    pub volume: String,
    pub storage_class: Option<String>,
    pub storage: Millis,
    /// The path of `storage` in the Deployment.
    pub path: FieldPath,
}

#[rustfmt::skip]
const STORAGE: [&str; 6] = ["ephemeral", "volumeClaimTemplate", "spec", "resources", "requests", "storage"];

pub(super) fn claims(spec: &PodSpec) -> Vec<Claim> {
    let volumes = spec.volumes.iter().flatten().enumerate();
    volumes
        .filter_map(|(index, volume)| claim(index, volume))
        .collect()
}

fn claim(index: usize, volume: &Volume) -> Option<Claim> {
    let template = volume.ephemeral.as_ref()?.volume_claim_template.as_ref()?;
    let requests = template.spec.resources.as_ref()?.requests.as_ref()?;
    let storage = Quantity::parse(&requests.get("storage")?.0)?;
    let volumes = FieldPath::of(&["spec", "template", "spec", "volumes"]);
    Some(Claim {
        volume: volume.name.clone(),
        storage_class: template.spec.storage_class_name.clone(),
        storage: millis(&storage),
        path: volumes.index(index).join(&FieldPath::of(&STORAGE).0),
    })
}
