//! One container's requests and limits, with where each comes from and what would change it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Container;

use crate::api::keys::Annotation;
use crate::api::keys::queue_proxy::{List, RESOURCE_PERCENTAGE, RESOURCES};
use crate::diagnostic::{all_of, quote};
use crate::kube::Key;
use crate::kube::quantity::Quantity;
use crate::value::{FieldPath, Map};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Init,
    /// An init container with `restartPolicy: Always`. Knative does not allow one, so only other workloads have it.
    NativeSidecar,
    /// One of the user's containers that run side by side.
    Main,
    QueueProxy,
}

#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    /// In this field of the Deployment: the container's own, or an annotation that sizes the queue-proxy.
    Written(FieldPath),
    /// Knative's settings for the queue-proxy.
    Settings,
    /// The default of this LimitRange.
    Default(Key),
}

#[derive(Clone)]
pub(super) struct Amount {
    pub quantity: Quantity,
    pub origin: Origin,
    /// Whether this is a request that Kubernetes has copied from the limit.
    pub follows_limit: bool,
}

pub(super) struct ContainerResources {
    pub name: String,
    pub role: Role,
    /// The container's path in the Deployment.
    pub path: FieldPath,
    requests: BTreeMap<String, Amount>,
    limits: BTreeMap<String, Amount>,
}

impl ContainerResources {
    pub(crate) fn of(container: &Container, role: Role, path: FieldPath) -> Self {
        let mut resources = Self {
            name: container.name.clone(),
            role,
            path,
            requests: BTreeMap::new(),
            limits: BTreeMap::new(),
        };
        let Some(requirements) = &container.resources else {
            return resources;
        };
        for (list, written) in [
            (List::Requests, &requirements.requests),
            (List::Limits, &requirements.limits),
        ] {
            for (resource, text) in written.iter().flatten() {
                let origin = match role {
                    Role::QueueProxy => Origin::Settings,
                    _ => Origin::Written(resources.own_field(list, resource)),
                };
                if let Some(quantity) = Quantity::parse(&text.0) {
                    resources.set_if_absent(list, resource, quantity, origin);
                }
            }
        }
        resources
    }

    /// Traces the queue-proxy's amounts to the annotations that set them. `serving` is the container that gets requests.
    pub(crate) fn trace_annotations(&mut self, annotations: &Map, serving: Option<&Self>) {
        for (annotation, list, resource) in RESOURCES {
            let has_share = resource != "ephemeral-storage"
                && serving.is_some_and(|user| user.get(list, resource).is_some());
            let mut found = annotation.find(annotations);
            if found.is_none() && has_share {
                found = RESOURCE_PERCENTAGE.find(annotations);
            }
            if let Some((key, _)) = found
                && let Some(amount) = self.list_mut(list).get_mut(resource)
            {
                amount.origin = Origin::Written(FieldPath::of(&["metadata", "annotations", key]));
            }
        }
    }

    /// Mirrors `SetDefaults_Pod`: a limit without a request is the request too.
    pub(crate) fn default_requests_to_limits(&mut self) {
        for (resource, limit) in &self.limits {
            self.requests
                .entry(resource.clone())
                .or_insert_with(|| Amount {
                    follows_limit: true,
                    ..limit.clone()
                });
        }
    }

    pub(crate) fn set_if_absent(
        &mut self,
        list: List,
        resource: &str,
        quantity: Quantity,
        origin: Origin,
    ) {
        let amount = Amount {
            quantity,
            origin,
            follows_limit: false,
        };
        self.list_mut(list).entry(resource.into()).or_insert(amount);
    }

    pub(crate) fn list(&self, list: List) -> &BTreeMap<String, Amount> {
        match list {
            List::Requests => &self.requests,
            List::Limits => &self.limits,
        }
    }

    pub(crate) fn get(&self, list: List, resource: &str) -> Option<&Amount> {
        self.list(list).get(resource)
    }

    /// The container, as the subject of a sentence.
    pub(crate) fn title(&self) -> String {
        let name = quote(&self.name);
        match self.role {
            Role::Init | Role::NativeSidecar => format!("the init container {name}"),
            Role::Main => format!("the container {name}"),
            Role::QueueProxy => format!("Knative's sidecar {name}"),
        }
    }

    /// As in "a cpu request of 25m" or "no memory limit".
    pub(crate) fn describe(&self, list: List, resource: &str) -> String {
        let noun = noun(list);
        let Some(amount) = self.get(list, resource) else {
            return format!("no {resource} {noun}");
        };
        let source = match &amount.origin {
            Origin::Default(range) => format!(" (the default of the {range})"),
            _ if amount.follows_limit => " (copied from its limit)".into(),
            _ => String::new(),
        };
        let article = if resource.starts_with('e') { "an" } else { "a" };
        format!("{article} {resource} {noun} of {}{source}", amount.quantity)
    }

    /// Where the user has written an amount, or would. None for the queue-proxy, unless an annotation sizes it.
    pub(crate) fn field(&self, list: List, resource: &str) -> Option<FieldPath> {
        if let Some(path) = self.written_field(list, resource) {
            return Some(path.clone());
        }
        (self.role != Role::QueueProxy).then(|| self.own_field(list, resource))
    }

    pub(crate) fn written_field(&self, list: List, resource: &str) -> Option<&FieldPath> {
        match &self.get(list, resource)?.origin {
            Origin::Written(path) => Some(path),
            Origin::Settings | Origin::Default(_) => None,
        }
    }

    /// The Knative setting that decides an amount which the user has not set.
    pub(crate) fn setting(&self, list: List, resource: &str) -> Option<String> {
        if self.written_field(list, resource).is_some() {
            return None;
        }
        // Knative has settings for just the resources that it has annotations for.
        annotation_for(list, resource)?;
        match self.role {
            Role::Init | Role::NativeSidecar => None,
            Role::Main => Some(format!("revision-{resource}-{}", noun(list))),
            Role::QueueProxy => Some(format!("queue-sidecar-{resource}-{}", noun(list))),
        }
    }

    /// What to set to change some amounts, as the object of "set". None if nothing can.
    pub(crate) fn what_to_set(&self, amounts: &[(List, &str)]) -> Option<String> {
        if self.role != Role::QueueProxy {
            let mut fields = Vec::new();
            for &(list, resource) in amounts {
                fields.push(quote(&format!("resources.{}.{resource}", list_name(list))));
            }
            return Some(format!("{} of {}", all_of(&fields), quote(&self.name)));
        }
        let mut annotations = Vec::new();
        let mut settings = Vec::new();
        for &(list, resource) in amounts {
            annotations.push(quote(annotation_for(list, resource)?.key()));
            settings.extend(self.setting(list, resource).map(|it| quote(&it)));
        }
        let plural = if amounts.len() > 1 { "s" } else { "" };
        let annotations = format!("the template's annotation{plural} {}", all_of(&annotations));
        if settings.is_empty() {
            return Some(annotations);
        }
        Some(format!(
            "{} in `config-deployment` (or {annotations})",
            all_of(&settings)
        ))
    }

    fn own_field(&self, list: List, resource: &str) -> FieldPath {
        let resources = self.path.clone().key("resources");
        resources.key(list_name(list)).key(resource)
    }

    fn list_mut(&mut self, list: List) -> &mut BTreeMap<String, Amount> {
        match list {
            List::Requests => &mut self.requests,
            List::Limits => &mut self.limits,
        }
    }
}

/// "request" or "limit".
pub(super) fn noun(list: List) -> &'static str {
    match list {
        List::Requests => "request",
        List::Limits => "limit",
    }
}

fn list_name(list: List) -> &'static str {
    match list {
        List::Requests => "requests",
        List::Limits => "limits",
    }
}

fn annotation_for(list: List, resource: &str) -> Option<Annotation> {
    let mut all = RESOURCES.into_iter();
    let (annotation, ..) =
        all.find(|(_, its_list, name)| *its_list == list && *name == resource)?;
    Some(annotation)
}
