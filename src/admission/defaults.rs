//! Knative's defaults. Mirrors the `SetDefaults` methods of its API types.

use rustc_hash::FxHashSet;

use super::autoscaling::class_of;
use super::update::records_users;
use crate::api::keys::{self, autoscaling};
use crate::api::names;
use crate::api::revision::{WrittenSpec, is_writable_volume};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, Object};
use crate::settings::{Defaults, Releases, SecureDefaults, Settings, Template};
use crate::value::{Text, Value, object};

/// The secure defaults then overrule a container's own `runAsNonRoot: false`.
const OVERWRITES_RUN_AS_NON_ROOT: Releases = Releases::before("1.20");

#[derive(Clone, Copy)]
pub(crate) enum Operation<'a> {
    Create,
    /// With the object as it was.
    Update(&'a Object),
    /// A controller fills in the current defaults on its own copy, so a changed default reaches existing children.
    Reconcile,
}

pub(crate) fn set_defaults(object: &mut Object, operation: Operation, settings: &Settings) {
    let kind = object.key.kind;
    if matches!(kind, Kind::KnativeService | Kind::Configuration)
        && !keeps_its_name(object, operation)
    {
        let parent = object["metadata"].clone();
        let spec = object.entry("spec").entry("template").entry("spec");
        revision_spec(spec, &parent, operation, settings);
    }
    match kind {
        Kind::KnativeService | Kind::Route => traffic(object.entry("spec"), kind),
        Kind::Revision if !matches!(operation, Operation::Update(_)) => {
            revision_spec(object.entry("spec"), &Value::Null, operation, settings)
        }
        Kind::DomainMapping if object.spec()["ref"]["namespace"].is_empty() => {
            let namespace = object.namespace().clone();
            let reference = object.entry("spec").entry("ref");
            reference.set("namespace", namespace);
        }
        Kind::PodAutoscaler => autoscaler(object, settings),
        _ => {}
    }
    // The webhook names the user who changed the spec. Offline, the last one is as good a guess as any.
    if let Operation::Update(old) = operation
        && records_users(object)
        && !semantically_equal(old.spec(), object.spec())
    {
        object.set_annotation(keys::LAST_MODIFIER, &old.annotations()[keys::LAST_MODIFIER]);
    }
}

/// A template whose name is unchanged refers to an existing Revision, so it gets no defaults.
fn keeps_its_name(object: &Object, operation: Operation) -> bool {
    let name = |object: &Object| object.spec()["template"]["metadata"]["name"].text();
    matches!(operation, Operation::Update(old) if !name(object).is_empty() && name(old) == name(object))
}

fn traffic(spec: &mut Value, kind: Kind) {
    if kind == Kind::KnativeService && spec["traffic"].is_empty() {
        spec.set("traffic", [object! { percent: 100 }]);
    }
    for target in spec.each_mut("traffic") {
        target.set_if_absent("latestRevision", target["revisionName"].is_empty());
        target.set_if_absent("percent", 0);
    }
}

fn autoscaler(autoscaler: &mut Object, settings: &Settings) {
    let class = Text::from(class_of(autoscaler.annotations(), settings));
    let metric = match class.as_str() {
        autoscaling::KPA => "concurrency",
        autoscaling::HPA => "cpu",
        _ => "",
    };
    autoscaler.set_annotation(autoscaling::CLASS.key(), class);
    if autoscaling::METRIC.get(autoscaler.annotations()).is_none() {
        autoscaler.set_annotation(autoscaling::METRIC.key(), metric);
    }
}

/// `parent` is the metadata that container name templates see.
fn revision_spec(spec: &mut Value, parent: &Value, operation: Operation, settings: &Settings) {
    let defaults = &settings.defaults;
    if spec["timeoutSeconds"].is_empty() {
        spec.set("timeoutSeconds", defaults.timeout_seconds);
    }
    for (key, seconds) in [
        ("idleTimeoutSeconds", defaults.idle_timeout_seconds),
        (
            "responseStartTimeoutSeconds",
            defaults.response_start_timeout_seconds,
        ),
    ] {
        if seconds != 0 && seconds < spec["timeoutSeconds"].int() {
            spec.set_if_absent(key, seconds);
        }
    }
    spec.set_if_absent("containerConcurrency", defaults.container_concurrency);
    if matches!(operation, Operation::Create) {
        spec.set_if_absent("enableServiceLinks", defaults.enable_service_links);
    }

    let given = spec.clone();
    for (list, template) in [
        ("containers", &defaults.container_name),
        ("initContainers", &defaults.init_container_name),
    ] {
        let containers = spec.each_mut(list);
        if containers
            .iter()
            .any(|container| container["name"].is_empty())
        {
            let name = template.render(&Template::metadata_values(parent));
            name_containers(containers, &given, &name.unwrap_or_default());
        }
        for container in containers {
            if list == "containers" {
                resources(container, defaults);
                readiness_probe(container, WrittenSpec(&given));
                read_only_mounts(container, given["volumes"].items());
            }
            security_context(container, &given["securityContext"], settings);
        }
    }
}

/// Mirrors `applyDefaultContainerNames`: one container gets the plain name, and several get numbers.
fn name_containers(containers: &mut [Value], spec: &Value, plain: &Text) {
    let mut taken = FxHashSet::default();
    for list in ["containers", "initContainers"] {
        taken.extend(
            spec[list]
                .items()
                .iter()
                .map(|container| container["name"].str()),
        );
    }
    if let [only] = containers
        && !taken.contains(plain.as_str())
    {
        only.set("name", plain);
        return;
    }
    let numbered = (0..).map(|number| names::child(plain, &format!("-{number}")));
    let mut free_names = numbered.filter(|name| !taken.contains(name.as_str()));
    for container in containers {
        if container["name"].is_empty() {
            container.set("name", free_names.next());
        }
    }
}

fn resources(container: &mut Value, defaults: &Defaults) {
    for (list, amounts) in defaults.resources.map().iter() {
        let own = container["resources"][list.as_str()].map();
        let merged = amounts.map().union(own);
        container.entry("resources").set(list, merged);
    }
}

fn readiness_probe(container: &mut Value, spec: WrittenSpec) {
    let mut probe = container["readinessProbe"].clone();
    let handlers = ["httpGet", "tcpSocket", "exec", "grpc"];
    let has_handler = handlers.into_iter().any(|handler| probe[handler].exists());
    if spec.serves(container) && !has_handler {
        probe.set("tcpSocket", object! { port: 0 });
    }
    if !probe.exists() {
        return;
    }
    probe.set_if_absent("successThreshold", 1);
    // Without a period the queue-proxy probes as fast as it can, and these two have no meaning.
    if probe["periodSeconds"].exists() {
        probe.set_if_absent("failureThreshold", 3);
        probe.set_if_absent("timeoutSeconds", 1);
    }
    container.set("readinessProbe", probe);
}

fn read_only_mounts(container: &mut Value, volumes: &[Value]) {
    for mount in container.each_mut("volumeMounts") {
        let is_writable =
            |volume: &Value| volume["name"] == mount["name"] && is_writable_volume(volume);
        if !volumes.iter().any(is_writable) {
            mount.set("readOnly", true);
        }
    }
}

fn security_context(container: &mut Value, of_pod: &Value, settings: &Settings) {
    let mode = settings.features.secure_pod_defaults;
    if mode == SecureDefaults::Disabled {
        return;
    }
    let mut ports = container["ports"].items().iter();
    let has_low_port = ports.any(|port| port["containerPort"].int() < 1024);
    let context = container.entry("securityContext");
    context.set_if_absent("allowPrivilegeEscalation", false);
    context.set_if_absent(
        "capabilities",
        object! { add: has_low_port.then_some(["NET_BIND_SERVICE"]), drop: ["ALL"] },
    );
    if of_pod["seccompProfile"]["type"].is_empty() && context["seccompProfile"]["type"].is_empty() {
        context
            .entry("seccompProfile")
            .set("type", "RuntimeDefault");
    }
    if mode == SecureDefaults::Enabled && !of_pod["runAsNonRoot"].exists() {
        if settings.release.is_in(OVERWRITES_RUN_AS_NON_ROOT) {
            context.set("runAsNonRoot", true);
        } else {
            context.set_if_absent("runAsNonRoot", true);
        }
    }
}
