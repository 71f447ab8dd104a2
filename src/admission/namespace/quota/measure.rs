//! What each name under a quota's `hard` measures, and which names the API server takes.

use super::scope::Scope;
use crate::api::keys::queue_proxy::List;
use crate::diagnostic::{Code, Diagnostics, nearest, quote};
use crate::kube::Kind;
use crate::kube::names::Form;
use crate::kube::quantity::Quantity;
use crate::kube::validation::resources::is_extended;
use crate::value::Field;

/// These, [`COUNTS`] and huge pages are all the resources without a domain that a quota may name.
const AMOUNTS: [&str; 10] = [
    "cpu",
    "memory",
    "ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.storage",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
];
const COUNTS: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "persistentvolumeclaims",
    "configmaps",
    "services.nodeports",
    "services.loadbalancers",
];

const OF_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";

#[derive(Clone, PartialEq)]
pub(super) enum Measure {
    Pods,
    ReplicaSets,
    Objects(Kind),
    Compute(List, String),
    /// Of this StorageClass, or of any.
    Claims(Option<String>),
    Storage(Option<String>),
}

impl Measure {
    /// None if nothing that Knative makes is measured under this name.
    pub(crate) fn named(name: &str) -> Option<Self> {
        if let Some((class, measured)) = name.split_once(OF_STORAGE_CLASS) {
            return Self::of_claims(measured, Some(class.into()));
        }
        match name {
            "pods" | "count/pods" => return Some(Self::Pods),
            "services" => return Some(Self::Objects(Kind::Service)),
            "count/replicasets.apps" => return Some(Self::ReplicaSets),
            "count/persistentvolumeclaims" => return Some(Self::Claims(None)),
            _ => {}
        }
        if let Some(counted) = name.strip_prefix("count/") {
            let mut kinds = Kind::ALL.iter().copied();
            let is_made = |kind: Kind| kind.is_serving() || kind.is_child();
            let kind = kinds.find(|kind| is_made(*kind) && resource_of(*kind) == counted)?;
            return Some(Self::Objects(kind));
        }
        Self::of_claims(name, None).or_else(|| Self::of_containers(name))
    }

    fn of_claims(name: &str, class: Option<String>) -> Option<Self> {
        match name {
            "persistentvolumeclaims" => Some(Self::Claims(class)),
            "requests.storage" => Some(Self::Storage(class)),
            _ => None,
        }
    }

    fn of_containers(name: &str) -> Option<Self> {
        let is_native = |resource: &str| is_required(resource) || resource == "ephemeral-storage";
        if let Some(resource) = name.strip_prefix("limits.") {
            return is_native(resource).then(|| Self::Compute(List::Limits, resource.into()));
        }
        let requested = name.strip_prefix("requests.");
        let resource = requested.unwrap_or(name);
        let is_measured = is_native(resource)
            || requested.is_some_and(is_extended)
            || resource.starts_with("hugepages-");
        is_measured.then(|| Self::Compute(List::Requests, resource.into()))
    }
}

/// A quota for one of these requires every container to have it.
pub(super) fn is_required(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory")
}

/// Mirrors `ValidateResourceQuotaSpec`, for one entry of `hard`.
pub(super) fn validate(
    name: &str,
    hard: &Quantity,
    scopes: &[Scope],
    field: Field,
    diagnostics: &mut Diagnostics,
) {
    let is_count = COUNTS.contains(&name) || (is_extended(name) && !name.starts_with("requests."));
    if is_count && !hard.is_whole() {
        let message = format!("{} cannot be {hard}", quote(name));
        diagnostics.error(Code::InvalidValue, field, message, "use a whole number");
    }
    let is_of_pages = name.starts_with("hugepages-") || name.starts_with("requests.hugepages-");
    if name.contains('/') {
        Form::Qualified.check_text(name, field, "resource name", diagnostics);
    } else if !(AMOUNTS.contains(&name) || COUNTS.contains(&name) || is_of_pages) {
        let help = match nearest(name, AMOUNTS.into_iter().chain(COUNTS)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "to count objects, write `count/` first, as in `count/deployments.apps`".into(),
        };
        let message = format!("a quota has no resource {}", quote(name));
        diagnostics.error(Code::InvalidName, field, message, help);
    } else if !scopes.iter().all(|scope| fits(name, scope)) {
        let message = format!("a quota with these scopes cannot limit {}", quote(name));
        let help = "move it to a ResourceQuota without scopes";
        diagnostics.error(Code::Conflict, field, message, help);
    }
}

/// Mirrors `IsResourceQuotaScopeValidForResource`.
fn fits(name: &str, scope: &Scope) -> bool {
    match (scope, Measure::named(name)) {
        (Scope::NoPods, measure) => {
            matches!(measure, Some(Measure::Claims(_) | Measure::Storage(_)))
        }
        (_, Some(Measure::Pods)) => true,
        (Scope::BestEffort(true), _) => false,
        (_, Some(Measure::Compute(_, resource))) => is_required(&resource),
        _ => false,
    }
}

/// A kind's resource name with its group, as in `deployments.apps`.
fn resource_of(kind: Kind) -> String {
    let plural = match kind {
        Kind::Endpoints => "endpoints".into(),
        Kind::Ingress => "ingresses".into(),
        _ => kind.name().to_lowercase() + "s",
    };
    match kind.group() {
        "" => plural,
        group => format!("{plural}.{group}"),
    }
}
