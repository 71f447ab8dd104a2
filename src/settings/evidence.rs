//! Which release a cluster runs, as far as its objects show it.

use super::release::Release;
use crate::api::revision::{QUEUE_PROXY, ports};
use crate::kube::{Kind, Manifest};
use crate::value::{FieldPath, Value};

pub(crate) const SYSTEM_NAMESPACE: &str = "knative-serving";
const PRODUCT: &str = "knative-serving";
pub(super) const NAME_LABEL: &str = "app.kubernetes.io/name";
const OPERATOR: &str = "knative-operator";
pub(super) const VERSION_LABEL: &str = "app.kubernetes.io/version";
/// The ingresses run in the same namespace with the same labels, and have versions of their own.
const OWN_DEPLOYMENTS: [&str; 4] = ["activator", "autoscaler", "controller", "webhook"];

/// Where a version is written, from the weakest to the strongest. A ConfigMap is often a copy from an earlier release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    ConfigMapLabel,
    /// The label on the operator's own Deployment, for a KnativeServing without `spec.version`.
    OperatorLabel,
    DeploymentLabel,
    Operator,
}

/// The field in which an object gives Knative's version. The caller must check that a ConfigMap is one of Knative's.
pub(crate) fn version_field(
    kind: Kind,
    namespace: &str,
    object: &Value,
) -> Option<(Evidence, FieldPath)> {
    let metadata = &object["metadata"];
    let evidence = match kind {
        Kind::KnativeServing => return Some((Evidence::Operator, operators_field(object)?)),
        Kind::ConfigMap => Evidence::ConfigMapLabel,
        Kind::Deployment
            if is_own_deployment(object)
                || (namespace == SYSTEM_NAMESPACE
                    && OWN_DEPLOYMENTS.contains(&metadata["name"].str())) =>
        {
            Evidence::DeploymentLabel
        }
        _ => return None,
    };
    // A chart or an overlay may put its own version on all that it deploys.
    let labels = &metadata["labels"];
    let release = Release::find(labels[VERSION_LABEL].as_str()?).ok()?;
    let is_knatives = match labels[NAME_LABEL].as_str() {
        Some(name) => name == PRODUCT,
        None => release.is_known(),
    };
    is_knatives.then(|| {
        let field = FieldPath::of(&["metadata", "labels", VERSION_LABEL]);
        (evidence, field)
    })
}

/// Whether its name and labels make a Deployment one of Knative's own, in whatever namespace.
pub(super) fn is_own_deployment(deployment: &Value) -> bool {
    let metadata = &deployment["metadata"];
    OWN_DEPLOYMENTS.contains(&metadata["name"].str())
        && metadata["labels"][NAME_LABEL].str() == PRODUCT
}

pub(super) fn has_serving_label(manifest: &Manifest) -> bool {
    manifest.body["metadata"]["labels"][NAME_LABEL].str() == PRODUCT
}

pub(super) fn is_operators_deployment(deployment: &Value) -> bool {
    let metadata = &deployment["metadata"];
    metadata["name"].str() == OPERATOR && metadata["labels"][NAME_LABEL].str() == OPERATOR
}

/// Without a version in its spec, the operator installs the newest that it has, and says which in its status.
fn operators_field(operator: &Value) -> Option<FieldPath> {
    let has_explicit_version = |part: &&str| {
        let version = &operator[*part]["version"];
        let is_open = |text: &str| text.is_empty() || text.eq_ignore_ascii_case("latest");
        version.exists() && !version.as_str().is_some_and(is_open)
    };
    let part = ["spec", "status"].into_iter().find(has_explicit_version)?;
    Some(FieldPath::of(&[part, "version"]))
}

/// The newest release that could have created a Revision's Deployment. A guess, for a dump that has no version.
pub(crate) fn release_of_deployment(deployment: &Value) -> Option<&'static Release> {
    let spec = &deployment["spec"];
    let containers = spec["template"]["spec"]["containers"].items();
    let sidecar = containers
        .iter()
        .find(|container| container["name"].str() == QUEUE_PROXY)?;
    if let Some((_, tag)) = sidecar["image"].str().split_once("/queue:")
        && let Ok(release) = Release::find(tag.split('@').next().unwrap_or_default())
        && release.is_known()
    {
        return Some(release);
    }
    let has = |list: &str, name: &str| {
        let mut items = sidecar[list].items().iter();
        items.any(|item| item["name"].str() == name)
    };
    let series = if !has("ports", ports::ADMIN.0) {
        return Some(Release::assumed());
    } else if has("env", "OBSERVABILITY_CONFIG") {
        "1.20"
    } else if spec["revisionHistoryLimit"].as_int() == Some(0) {
        "1.18"
    } else {
        "1.16"
    };
    Release::find(series).ok()
}
