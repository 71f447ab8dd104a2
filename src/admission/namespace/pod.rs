//! The pod that a Deployment asks for, with the defaults that it has when the rules judge it.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::claim::{Claim, claims};
use super::classes::Classes;
use super::limit_range::LimitRange;
use super::quantities::{Millis, Quantities, millis, show};
use super::size::{Role, Size};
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
    pub(super) sizes: Vec<Size>,
    pub(super) claims: Vec<Claim>,
    /// What its RuntimeClass takes beside the containers.
    overhead: Quantities,
}

impl Pod {
    /// `owner` has a template, or is a Pod of a dump. None if it is damaged. Of two defaults, the first range's holds.
    pub(super) fn of(owner: &Object, ranges: &[&LimitRange], classes: &Classes) -> Option<Self> {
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

        let mut sizes = Vec::new();
        for (index, container) in spec.init_containers.iter().flatten().enumerate() {
            let path = spec_field("initContainers").index(index);
            let role = match container.restart_policy.as_deref() {
                Some("Always") => Role::LastingInit,
                _ => Role::Init,
            };
            sizes.push(Size::of(container, role, path));
        }
        let mut serving = None;
        for (index, container) in spec.containers.iter().enumerate() {
            let path = spec_field("containers").index(index);
            if container.name == QUEUE_PROXY {
                let mut size = Size::of(container, Role::QueueProxy, path);
                size.trace_annotations(&annotations, serving.map(|position| &sizes[position]));
                sizes.push(size);
            } else {
                if container.ports.is_some() {
                    serving = Some(sizes.len());
                }
                sizes.push(Size::of(container, Role::Main, path));
            }
        }
        for size in &mut sizes {
            size.request_limits();
            for range in ranges {
                range.fill_in(size);
            }
        }
        Some(Self {
            claims: claims(&spec),
            overhead: overhead(&spec, classes),
            spec,
            annotations,
            sizes,
        })
    }

    /// The init containers, and then the others.
    pub(super) fn containers(&self) -> impl Iterator<Item = (&Container, &Size)> {
        let init = self.spec.init_containers.iter().flatten();
        init.chain(&self.spec.containers).zip(&self.sizes)
    }

    /// Mirrors `PodRequests` and `PodLimits`. None if no container has such an amount.
    pub(super) fn total(&self, list: List, resource: &str) -> Option<Millis> {
        self.total_of(list, resource, |_| true)
    }

    /// The part of the total that no setting of Knative's can change.
    pub(super) fn firm_total(&self, list: List, resource: &str) -> Millis {
        let is_firm = |size: &Size| size.setting(list, resource).is_none();
        self.total_of(list, resource, is_firm).unwrap_or(0)
    }

    /// A setting that changes the total: the queue-proxy's if there is one.
    pub(super) fn setting(&self, list: List, resource: &str) -> Option<String> {
        let mut last_first = self.sizes.iter().rev();
        last_first.find_map(|size| size.setting(list, resource))
    }

    /// The user's container that has the most of a resource.
    pub(super) fn largest(&self, list: List, resource: &str) -> Option<&Size> {
        let of_user = self.sizes.iter().filter(|it| it.role != Role::QueueProxy);
        of_user.max_by_key(|size| size.get(list, resource).map(|amount| &amount.quantity))
    }

    /// What a quota charges beside the total. A LimitRange does not count it.
    pub(super) fn overhead(&self, list: List, resource: &str) -> Millis {
        let has_no_limit = list == List::Limits && self.total(list, resource).unwrap_or(0) == 0;
        match self.overhead.get(resource) {
            Some(quantity) if !has_no_limit => millis(quantity),
            _ => 0,
        }
    }

    /// Whether it has `resources` of its own, which only a pod that is not Knative's can.
    pub(super) fn is_sized_as_a_whole(&self) -> bool {
        self.spec.resources.is_some()
    }

    /// Who takes how much of a total, as in "200m for `app` and 25m for `queue-proxy`".
    pub(super) fn shares(&self, list: List, resource: &str, overhead: Millis) -> String {
        let running = self.total_of(list, resource, |size| size.role != Role::Init);
        let is_largest_at_start = self.total(list, resource) > running;
        let mut counted: Vec<&Size> = self.sizes.iter().collect();
        if is_largest_at_start {
            counted = Vec::from_iter(self.largest(list, resource));
        } else {
            counted.retain(|size| size.role != Role::Init);
        }
        let mut shares = Vec::new();
        for size in counted {
            if let Some(amount) = size.get(list, resource) {
                shares.push(format!("{} for {}", amount.quantity, quote(&size.name)));
            }
        }
        if overhead > 0 {
            shares.push(format!("{} for the RuntimeClass", show(overhead)));
        }
        all_of(&shares)
    }

    /// A line on how to change the queue-proxy's part of a total, to follow a remedy. Empty if it has none.
    pub(super) fn sidecar_remark(&self, list: List, resource: &str) -> String {
        let sidecar = self.sizes.iter().find(|size| size.role == Role::QueueProxy);
        if let Some(sidecar) = sidecar
            && sidecar.get(list, resource).is_some()
            && let Some(knob) = sidecar.knob(&[(list, resource)])
        {
            return format!("\nto size {}, set {knob}", sidecar.title());
        }
        String::new()
    }

    fn total_of(
        &self,
        list: List,
        resource: &str,
        is_counted: impl Fn(&Size) -> bool,
    ) -> Option<Millis> {
        if let Some(amount) = self.own_amount(list, resource) {
            return Some(amount);
        }
        // Init containers run one at a time, each beside the lasting ones before it. The peak counts.
        let mut lasting = None;
        let mut peak = None;
        for size in self.sizes.iter().filter(|size| is_counted(size)) {
            let Some(amount) = size.get(list, resource) else {
                continue;
            };
            let sum = Some(lasting.unwrap_or(0) + millis(&amount.quantity));
            peak = peak.max(sum);
            if size.role != Role::Init {
                lasting = sum;
            }
        }
        peak.or_else(|| self.own_amount(List::Limits, resource))
    }

    fn own_amount(&self, list: List, resource: &str) -> Option<Millis> {
        let resources = self.spec.resources.as_ref()?;
        let amounts = match list {
            List::Requests => resources.requests.as_ref()?,
            List::Limits => resources.limits.as_ref()?,
        };
        Some(millis(&Quantity::parse(&amounts.get(resource)?.0)?))
    }
}

/// A Pod of a dump has it written in.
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
