//! The pod that a Deployment would create, with the defaults that it has when admission checks it.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::claim::{Claim, claims};
use super::classes::Classes;

use super::quantities::{Millis, Quantities, millis, show};
use super::resources::{ContainerResources, Role};
use crate::api::codec::decode_field;
use crate::api::keys::queue_proxy::List;
use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::{all_of, quote};
use crate::kube::quantity::Quantity;
use crate::kube::{Kind, Object};
use crate::value::{FieldPath, Map};

pub(crate) struct Pod {
    pub(super) spec: PodSpec,
    pub(super) annotations: Map,
    /// In the order of [`Pod::containers`].
    pub(super) container_resources: Vec<ContainerResources>,
    pub(super) claims: Vec<Claim>,
    /// The pod overhead of its RuntimeClass.
    overhead: Quantities,
}

impl Pod {
    /// `owner` is a workload with a pod template, or a Pod from a dump. None if its pod spec cannot be decoded.
    /// `set_defaults` fills in the LimitRanges' defaults for one container.
    pub(super) fn of(
        owner: &Object,
        classes: &Classes,
        set_defaults: impl Fn(&mut ContainerResources),
    ) -> Option<Self> {
        let template = match owner.key.kind {
            Kind::Pod => &owner.body,
            _ => &owner.spec()["template"],
        };
        let mut spec: PodSpec = decode_field(template, "spec").ok()?;
        if spec
            .priority_class_name
            .as_ref()
            .is_none_or(String::is_empty)
        {
            spec.priority_class_name = classes.default_priority.as_ref().map(|it| it.to_string());
        }
        let annotations = template["metadata"]["annotations"].map().clone();

        let mut container_resources = Vec::new();
        for (index, container) in spec.init_containers.iter().flatten().enumerate() {
            let path = spec_field("initContainers").index(index);
            let role = match container.restart_policy.as_deref() {
                Some("Always") => Role::NativeSidecar,
                _ => Role::Init,
            };
            container_resources.push(ContainerResources::of(container, role, path));
        }
        let mut serving = None;
        for (index, container) in spec.containers.iter().enumerate() {
            let path = spec_field("containers").index(index);
            if container.name == QUEUE_PROXY {
                let mut resources = ContainerResources::of(container, Role::QueueProxy, path);
                resources.trace_annotations(
                    &annotations,
                    serving.map(|position| &container_resources[position]),
                );
                container_resources.push(resources);
            } else {
                if container.ports.is_some() {
                    serving = Some(container_resources.len());
                }
                container_resources.push(ContainerResources::of(container, Role::Main, path));
            }
        }
        for resources in &mut container_resources {
            resources.default_requests_to_limits();
            set_defaults(resources);
        }
        Some(Self {
            claims: claims(&spec),
            overhead: overhead(&spec, classes),
            spec,
            annotations,
            container_resources,
        })
    }

    /// The init containers, and then the others.
    pub(super) fn containers(&self) -> impl Iterator<Item = (&Container, &ContainerResources)> {
        let init = self.spec.init_containers.iter().flatten();
        init.chain(&self.spec.containers)
            .zip(&self.container_resources)
    }

    /// Mirrors `PodRequests` and `PodLimits`. None if no container has such an amount.
    pub(super) fn total(&self, list: List, resource: &str) -> Option<Millis> {
        self.total_of(list, resource, |_| true)
    }

    /// The part of the total that no setting of Knative's can change.
    pub(super) fn certain_total(&self, list: List, resource: &str) -> Millis {
        let is_certain =
            |resources: &ContainerResources| resources.setting(list, resource).is_none();
        self.total_of(list, resource, is_certain).unwrap_or(0)
    }

    /// A setting that changes the total: the queue-proxy's if there is one.
    pub(super) fn setting(&self, list: List, resource: &str) -> Option<String> {
        let mut last_first = self.container_resources.iter().rev();
        last_first.find_map(|resources| resources.setting(list, resource))
    }

    /// The user's container that has the most of a resource.
    pub(super) fn largest(&self, list: List, resource: &str) -> Option<&ContainerResources> {
        let of_user = self
            .container_resources
            .iter()
            .filter(|it| it.role != Role::QueueProxy);
        of_user.max_by_key(|resources| resources.get(list, resource).map(|amount| &amount.quantity))
    }

    /// The pod overhead, which a quota adds to the total. A LimitRange does not count it.
    pub(super) fn overhead(&self, list: List, resource: &str) -> Millis {
        let has_no_limit = list == List::Limits && self.total(list, resource).unwrap_or(0) == 0;
        match self.overhead.get(resource) {
            Some(quantity) if !has_no_limit => millis(quantity),
            _ => 0,
        }
    }

    /// Whether it has pod-level `resources`, which Knative does not allow in its own pods.
    pub(super) fn has_pod_level_resources(&self) -> bool {
        self.spec.resources.is_some()
    }

    /// Each container's part of a total, as in "200m for `app` and 25m for `queue-proxy`".
    pub(super) fn breakdown(&self, list: List, resource: &str, overhead: Millis) -> String {
        let running = self.total_of(list, resource, |resources| resources.role != Role::Init);
        let is_largest_at_start = self.total(list, resource) > running;
        let mut counted: Vec<&ContainerResources> = self.container_resources.iter().collect();
        if is_largest_at_start {
            counted = Vec::from_iter(self.largest(list, resource));
        } else {
            counted.retain(|resources| resources.role != Role::Init);
        }
        let mut breakdown = Vec::new();
        for resources in counted {
            if let Some(amount) = resources.get(list, resource) {
                breakdown.push(format!(
                    "{} for {}",
                    amount.quantity,
                    quote(&resources.name)
                ));
            }
        }
        if overhead > 0 {
            breakdown.push(format!("{} for the RuntimeClass", show(overhead)));
        }
        all_of(&breakdown)
    }

    /// A line on how to change the queue-proxy's part of a total, to follow a remedy. Empty if it has none.
    pub(super) fn queue_proxy_advice(&self, list: List, resource: &str) -> String {
        let sidecar = self
            .container_resources
            .iter()
            .find(|resources| resources.role == Role::QueueProxy);
        if let Some(sidecar) = sidecar
            && sidecar.get(list, resource).is_some()
            && let Some(what_to_set) = sidecar.what_to_set(&[(list, resource)])
        {
            return format!("\nto size {}, set {what_to_set}", sidecar.title());
        }
        String::new()
    }

    fn total_of(
        &self,
        list: List,
        resource: &str,
        is_counted: impl Fn(&ContainerResources) -> bool,
    ) -> Option<Millis> {
        if let Some(amount) = self.pod_level_amount(list, resource) {
            return Some(amount);
        }
        // Init containers run one at a time, each alongside the native sidecars that started before it. The peak
        // counts.
        let mut running_total = None;
        let mut peak = None;
        for resources in self
            .container_resources
            .iter()
            .filter(|resources| is_counted(resources))
        {
            let Some(amount) = resources.get(list, resource) else {
                continue;
            };
            let sum = Some(running_total.unwrap_or(0) + millis(&amount.quantity));
            peak = peak.max(sum);
            if resources.role != Role::Init {
                running_total = sum;
            }
        }
        peak.or_else(|| self.pod_level_amount(List::Limits, resource))
    }

    fn pod_level_amount(&self, list: List, resource: &str) -> Option<Millis> {
        let pod_resources = self.spec.resources.as_ref()?;
        let amounts = match list {
            List::Requests => pod_resources.requests.as_ref()?,
            List::Limits => pod_resources.limits.as_ref()?,
        };
        Some(millis(&Quantity::parse(&amounts.get(resource)?.0)?))
    }
}

/// A Pod from a dump already has `spec.overhead`.
fn overhead(spec: &PodSpec, classes: &Classes) -> Quantities {
    let mut overhead = Quantities::new();
    for (resource, text) in spec.overhead.iter().flatten() {
        overhead.extend(Quantity::parse(&text.0).map(|quantity| (resource.clone(), quantity)));
    }
    let class = spec.runtime_class_name.as_deref();
    match class.and_then(|name| classes.overhead_of(name)) {
        Some(of_class) if overhead.is_empty() => of_class.clone(),
        _ => overhead,
    }
}

/// A field of the pod's spec, as a path in its Deployment.
pub(super) fn spec_field(name: &str) -> FieldPath {
    FieldPath::of(&["spec", "template", "spec", name])
}
