//! What the API server fills in on Kubernetes' own kinds. Mirrors the `SetDefaults_*` functions of Kubernetes 1.34.

use super::quantity::Quantity;
use super::{Kind, Object, image};
use crate::value::{Literal, Value, object};

const READABLE_BY_ALL: i64 = 0o644;

pub fn apply(object: &mut Object) {
    match object.key.kind {
        Kind::Deployment => deployment(object.entry("spec")),
        Kind::HorizontalPodAutoscaler => autoscaler(object.entry("spec")),
        Kind::Service => service(object.entry("spec")),
        Kind::Endpoints => object.each_mut("subsets").iter_mut().for_each(tcp_ports),
        _ => {}
    }
}

fn fill(value: &mut Value, key: &'static str, default: impl Literal) {
    if value[key].is_empty() {
        value.set(key, default.value());
    }
}

fn deployment(spec: &mut Value) {
    fill(
        spec.entry("strategy").entry("rollingUpdate"),
        "maxSurge",
        "25%",
    );
    let pod = spec.entry("template").entry("spec");
    fill(pod, "dnsPolicy", "ClusterFirst");
    fill(pod, "restartPolicy", "Always");
    fill(pod, "schedulerName", "default-scheduler");
    pod.set_if_absent("securityContext", Value::EMPTY_MAP);
    pod.set_if_absent("terminationGracePeriodSeconds", 30);
    // The field's old name is still served beside the new.
    pod.set("serviceAccount", pod["serviceAccountName"].clone());
    for list in ["initContainers", "containers"] {
        pod.each_mut(list).iter_mut().for_each(container);
    }
    pod.each_mut("volumes").iter_mut().for_each(volume);
}

fn container(container: &mut Value) {
    if container["imagePullPolicy"].is_empty() {
        container.set(
            "imagePullPolicy",
            image::default_pull_policy(container["image"].str()),
        );
    }
    fill(container, "terminationMessagePath", "/dev/termination-log");
    fill(container, "terminationMessagePolicy", "File");
    tcp_ports(container);
    resources(container.entry("resources"));
    container
        .each_mut("env")
        .iter_mut()
        .filter(|var| var["valueFrom"].exists())
        .for_each(|var| field_reference(var.entry("valueFrom")));
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        if let Some(probe) = container.get_mut(name) {
            fill(probe, "timeoutSeconds", 1);
            fill(probe, "periodSeconds", 10);
            fill(probe, "successThreshold", 1);
            fill(probe, "failureThreshold", 3);
            handler(probe);
        }
    }
    container
        .get_mut("lifecycle")
        .into_iter()
        .flat_map(|hooks| hooks.map_mut().values_mut())
        .for_each(handler);
}

fn handler(handler: &mut Value) {
    if let Some(get) = handler.get_mut("httpGet") {
        fill(get, "path", "/");
        fill(get, "scheme", "HTTP");
    }
}

fn tcp_ports(holder: &mut Value) {
    holder
        .each_mut("ports")
        .iter_mut()
        .for_each(|port| fill(port, "protocol", "TCP"));
}

fn resources(resources: &mut Value) {
    for amount in resources
        .map_mut()
        .values_mut()
        .flat_map(|list| list.map_mut().values_mut())
    {
        if let Some(quantity) = Quantity::of(amount) {
            *amount = quantity.rounded_to_millis().into();
        }
    }
}

fn field_reference(holder: &mut Value) {
    if let Some(reference) = holder.get_mut("fieldRef") {
        fill(reference, "apiVersion", "v1");
    }
}

fn volume(volume: &mut Value) {
    for name in ["secret", "configMap", "projected", "downwardAPI"] {
        if let Some(source) = volume.get_mut(name) {
            source.set_if_absent("defaultMode", READABLE_BY_ALL);
        }
    }
    downward_api(volume);
    // The API server stores a Deployment as protobuf, which has no empty list.
    if let Some(projected) = volume
        .get_mut("projected")
        .filter(|projected| projected["sources"].is_empty())
    {
        projected.remove("sources");
    }
    for source in volume
        .get_mut("projected")
        .map(|projected| projected.each_mut("sources"))
        .unwrap_or_default()
    {
        downward_api(source);
        if let Some(token) = source.get_mut("serviceAccountToken") {
            token.set_if_absent("expirationSeconds", 3600);
        }
    }
    if let Some(host_path) = volume.get_mut("hostPath") {
        host_path.set_if_absent("type", "");
    }
    if let Some(source) = volume.get_mut("image") {
        fill(
            source,
            "pullPolicy",
            image::default_pull_policy(source["reference"].str()),
        );
    }
    if let Some(claim) = volume
        .get_mut("ephemeral")
        .and_then(|ephemeral| ephemeral.get_mut("volumeClaimTemplate"))
    {
        claim
            .entry("spec")
            .set_if_absent("volumeMode", "Filesystem");
        resources(claim.entry("spec").entry("resources"));
    }
}

fn downward_api(holder: &mut Value) {
    holder
        .get_mut("downwardAPI")
        .into_iter()
        .flat_map(|source| source.each_mut("items"))
        .for_each(field_reference);
}

fn service(spec: &mut Value) {
    fill(spec, "type", "ClusterIP");
    fill(spec, "sessionAffinity", "None");
    if spec["type"].str() != "ExternalName" {
        fill(spec, "internalTrafficPolicy", "Cluster");
    }
    tcp_ports(spec);
    for port in spec.each_mut("ports") {
        fill(port, "targetPort", port["port"].int());
    }
}

fn autoscaler(spec: &mut Value) {
    spec.set_if_absent("minReplicas", 1);
    let cpu = object! { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 80 } } };
    spec.set_if_absent("metrics", [cpu]);
    if let Some(behavior) = spec.get_mut("behavior") {
        let four_pods = object! { type: "Pods", value: 4, periodSeconds: 15 };
        let all_pods = object! { type: "Percent", value: 100, periodSeconds: 15 };
        for (direction, policies) in [
            ("scaleUp", vec![four_pods, all_pods.clone()]),
            ("scaleDown", vec![all_pods]),
        ] {
            behavior
                .entry(direction)
                .set_if_absent("policies", policies);
            fill(behavior.entry(direction), "selectPolicy", "Max");
        }
    }
}
