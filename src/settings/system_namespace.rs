//! The namespace that Knative Serving runs in, which is the only one whose ConfigMaps it reads.

use std::collections::BTreeMap;

use super::evidence::{NAME_LABEL, SYSTEM_NAMESPACE, has_serving_label, is_own_deployment};
use super::header::kind_of;
use super::names::{COMMON, FEATURES, is_modelled};
use super::release::{Release, Releases};
use crate::kube::{Kind, Manifest};
use crate::value::Text;

const PART_OF_LABEL: &str = "app.kubernetes.io/part-of";
/// Products that share Knative's libraries, and with them the names of ConfigMaps.
const RELATED_PRODUCTS: [&str; 2] = ["eventing", "tekton"];

/// The namespace of the KnativeServing, or else of Knative's own Deployments.
pub(super) fn installed_in(manifests: &[&Manifest]) -> Option<Text> {
    let mut of_deployments = None;
    for manifest in manifests.iter().rev() {
        match kind_of(manifest) {
            Some(Kind::KnativeServing) if has_canonical_namespace(manifest) => {
                return Some(SYSTEM_NAMESPACE.into());
            }
            Some(Kind::KnativeServing) => return Some(intended_namespace(manifest)),
            Some(Kind::Deployment) if is_own_deployment(&manifest.body) => {
                of_deployments = Some(intended_namespace(manifest));
            }
            _ => {}
        }
    }
    of_deployments
}

/// From 1.24, the operator installs into `knative-serving` when it installs into another cluster.
fn has_canonical_namespace(knative_serving: &Manifest) -> bool {
    let spec = &knative_serving.body["spec"];
    let release = Release::find(spec["version"].str());
    spec["clusterProfileRef"].exists() && release.is_ok_and(|it| it.is_in(Releases::since("1.24")))
}

/// A manifest of Knative's own that has no namespace is assumed to be applied to `knative-serving`, and not to the
/// Services' default namespace.
pub(super) fn intended_namespace(manifest: &Manifest) -> Text {
    if manifest.has_certain_namespace() {
        manifest.namespace.clone()
    } else {
        SYSTEM_NAMESPACE.into()
    }
}

/// For ConfigMaps from `--config` of which none is in `knative-serving`: the namespace that is most likely Knative's.
pub(super) fn likeliest(config_maps: &[&Manifest]) -> Option<Text> {
    let mut scores: BTreeMap<&Text, (usize, usize)> = BTreeMap::new();
    for manifest in config_maps {
        let name = manifest.name();
        if is_modelled(name) && !belongs_to_another_product(manifest) {
            let is_shared = COMMON.contains(&name) || matches!(name, FEATURES | "config-defaults");
            let (only_servings, all) = scores.entry(&manifest.namespace).or_default();
            *only_servings += usize::from(!is_shared || has_serving_label(manifest));
            *all += 1;
        }
    }
    let (namespace, _) = scores.into_iter().max_by_key(|(_, score)| *score)?;
    Some(namespace.clone())
}

pub(super) fn belongs_to_another_product(manifest: &Manifest) -> bool {
    let labels = &manifest.body["metadata"]["labels"];
    let hints = [
        manifest.namespace.as_str(),
        labels[NAME_LABEL].str(),
        labels[PART_OF_LABEL].str(),
    ];
    let names_related_product =
        |hint: &&str| RELATED_PRODUCTS.iter().any(|name| hint.contains(name));
    !has_serving_label(manifest) && hints.iter().any(names_related_product)
}
