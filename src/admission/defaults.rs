//! Knative's defaults. Mirrors the `SetDefaults` methods of its API types.

use crate::api::keys::{self, autoscaling};
use crate::api::names;
use crate::api::revision::{RevisionSpec, is_writable_volume};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, Object};
use crate::settings::{Defaults, SecureDefaults, Settings, Template};
use crate::value::{Text, Value, object};

#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Create,
    /// With the object as it was.
    Update(&'a Object),
    /// A controller fills in today's defaults on its own copy, so a default that moves reaches existing children.
    Reconcile,
}

pub fn set_defaults(object: &mut Object, moment: Moment, settings: &Settings) {
    let kind = object.key.kind;
    if matches!(kind, Kind::KnativeService | Kind::Configuration) && !keeps_its_name(object, moment)
    {
        let parent = object["metadata"].clone();
        revision_spec(
            object.entry("spec").entry("template").entry("spec"),
            &parent,
            moment,
            settings,
        );
    }
    match kind {
        Kind::KnativeService | Kind::Route => traffic(object.entry("spec"), kind),
        Kind::Revision if !matches!(moment, Moment::Update(_)) => {
            revision_spec(object.entry("spec"), &Value::Null, moment, settings)
        }
        Kind::DomainMapping if object.spec()["ref"]["namespace"].is_empty() => {
            let namespace = object.namespace().clone();
            object
                .entry("spec")
                .entry("ref")
                .set("namespace", namespace);
        }
        Kind::PodAutoscaler => autoscaler(object, settings),
        _ => {}
    }
    // The webhook names the user who changed the spec. Offline, the last one is as good a guess as any.
    if let Moment::Update(old) = moment
        && super::update::records_users(object)
        && !semantically_equal(old.spec(), object.spec())
    {
        object.set_annotation(keys::LAST_MODIFIER, &old.annotations()[keys::LAST_MODIFIER]);
    }
}

/// A template that keeps its own name stands for a Revision that exists, so it gets no defaults.
fn keeps_its_name(object: &Object, moment: Moment) -> bool {
    let name = |object: &Object| object.spec()["template"]["metadata"]["name"].text();
    matches!(moment, Moment::Update(old) if !name(object).is_empty() && name(old) == name(object))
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
    let class = autoscaling::CLASS
        .get(autoscaler.annotations())
        .map_or(settings.autoscaler.class.clone(), Text::from);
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
fn revision_spec(spec: &mut Value, parent: &Value, moment: Moment, settings: &Settings) {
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
    if matches!(moment, Moment::Create) {
        spec.set_if_absent("enableServiceLinks", defaults.enable_service_links);
    }

    let given = spec.clone();
    for (list, template) in [
        ("containers", &defaults.container_name),
        ("initContainers", &defaults.init_container_name),
    ] {
        let mut containers = given[list].clone();
        if containers
            .items()
            .iter()
            .any(|container| container["name"].is_empty())
        {
            name_containers(
                containers.items_mut(),
                &given,
                &template
                    .render(&Template::metadata_values(parent))
                    .unwrap_or_default(),
            );
        }
        for container in containers.items_mut() {
            if list == "containers" {
                running_container(container, RevisionSpec(&given), defaults);
            }
            security_context(
                container,
                &given["securityContext"],
                settings.features.secure_pod_defaults,
            );
        }
        spec.set(list, containers);
    }
}

/// Mirrors `applyDefaultContainerNames`: one container gets the plain name, and several get numbers.
fn name_containers(containers: &mut [Value], spec: &Value, plain: &Text) {
    let taken: rustc_hash::FxHashSet<&str> = ["containers", "initContainers"]
        .iter()
        .flat_map(|list| spec[*list].items())
        .map(|each| each["name"].str())
        .collect();
    let is_plain_free = containers.len() == 1 && !taken.contains(plain.as_str());
    let numbered = (0..)
        .map(|number| names::child(plain, &format!("-{number}")))
        .filter(|name| !taken.contains(name.as_str()));
    let free_names = is_plain_free
        .then(|| plain.clone())
        .into_iter()
        .chain(numbered);
    for (container, name) in containers
        .iter_mut()
        .filter(|container| container["name"].is_empty())
        .zip(free_names)
    {
        container.set("name", name);
    }
}

fn running_container(container: &mut Value, spec: RevisionSpec, defaults: &Defaults) {
    for (list, amounts) in defaults.resources.map().iter() {
        let merged = amounts
            .map()
            .union(container["resources"][list.as_str()].map());
        container.entry("resources").set(list, merged);
    }
    let mut probe = container["readinessProbe"].clone();
    if spec.serves(container)
        && !["httpGet", "tcpSocket", "exec", "grpc"]
            .iter()
            .any(|handler| probe[*handler].exists())
    {
        probe.set("tcpSocket", object! { port: 0 });
    }
    if probe.exists() {
        probe.set_if_absent("successThreshold", 1);
        // Without a period the queue-proxy probes as fast as it can, and these two have no meaning.
        if probe["periodSeconds"].exists() {
            probe.set_if_absent("failureThreshold", 3);
            probe.set_if_absent("timeoutSeconds", 1);
        }
        container.set("readinessProbe", probe);
    }
    for mount in container.each_mut("volumeMounts") {
        if !spec.0["volumes"]
            .items()
            .iter()
            .any(|volume| volume["name"] == mount["name"] && is_writable_volume(volume))
        {
            mount.set("readOnly", true);
        }
    }
}

fn security_context(container: &mut Value, of_pod: &Value, mode: SecureDefaults) {
    if mode == SecureDefaults::Disabled {
        return;
    }
    let has_low_port = container["ports"]
        .items()
        .iter()
        .any(|port| port["containerPort"].int() < 1024);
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
        context.set_if_absent("runAsNonRoot", true);
    }
}
