//! The pod that a Deployment asks for, with the defaults that it has when the rules judge it.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::limit_range::LimitRange;
use super::quantities::{Millis, millis};
use super::size::{Role, Size};
use crate::api::codec::decode_field;
use crate::api::keys::queue_proxy::List;
use crate::api::revision::QUEUE_PROXY;
use crate::kube::{Kind, Object};
use crate::value::{FieldPath, Map};

pub(crate) struct Pod {
    pub(super) spec: PodSpec,
    pub(super) annotations: Map,
    /// In the order of [`Pod::containers`].
    pub(super) sizes: Vec<Size>,
}

impl Pod {
    /// `owner` is a Deployment, or a Pod of a dump. None if it is damaged.
    pub(super) fn of(owner: &Object, ranges: &[LimitRange]) -> Option<Self> {
        let template = match owner.key.kind {
            Kind::Pod => &owner.body,
            _ => &owner.spec()["template"],
        };
        let spec: PodSpec = decode_field(template, "spec").ok()?;
        let annotations = template["metadata"]["annotations"].map().clone();

        let mut sizes = Vec::new();
        for (index, container) in spec.init_containers.iter().flatten().enumerate() {
            let path = spec_field("initContainers").index(index);
            sizes.push(Size::of(container, Role::Init, path));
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

    /// A sentence on the queue-proxy's part of a total, to follow a remedy. Empty if it has none.
    pub(super) fn sidecar_remark(&self, list: List, resource: &str) -> String {
        let sidecar = self.sizes.iter().find(|size| size.role == Role::QueueProxy);
        if let Some(sidecar) = sidecar
            && sidecar.get(list, resource).is_some()
            && let Some(knob) = sidecar.knob(list, resource)
        {
            let amount = sidecar.describe(list, resource);
            let title = sidecar.title();
            return format!("\n{title} counts too, with {amount}; to change that, set {knob}");
        }
        String::new()
    }

    /// Init containers run one at a time before the others, so the largest of them counts if it is above their sum.
    fn total_of(
        &self,
        list: List,
        resource: &str,
        is_counted: impl Fn(&Size) -> bool,
    ) -> Option<Millis> {
        let mut sum = None;
        let mut largest_init = None;
        for size in self.sizes.iter().filter(|size| is_counted(size)) {
            let Some(amount) = size.get(list, resource) else {
                continue;
            };
            let amount = millis(&amount.quantity);
            if size.role == Role::Init {
                largest_init = largest_init.max(Some(amount));
            } else {
                sum = Some(sum.unwrap_or(0) + amount);
            }
        }
        sum.max(largest_init)
    }
}

/// A field of the pod's spec, as a path in its Deployment.
pub(super) fn spec_field(name: &str) -> FieldPath {
    FieldPath::of(&["spec", "template", "spec", name])
}
