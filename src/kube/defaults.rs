//! What the API server fills in on Kubernetes' own kinds. Mirrors the `SetDefaults_*` functions of Kubernetes 1.34.

use super::quantity::Quantity;
use super::{Kind, Object, image};
use crate::value::{Literal, Value, object};

const READABLE_BY_ALL: i64 = 0o644;

pub(crate) fn apply(object: &mut Object) {
    match object.key.kind {
        Kind::Deployment => deployment(object.entry("spec")),
        Kind::HorizontalPodAutoscaler => autoscaler(object.entry("spec")),
        Kind::Service => service(object.entry("spec")),
        Kind::Endpoints => {
            for subset in object.each_mut("subsets") {
                tcp_ports(subset);
            }
        }
        _ => {}
    }
}

/// Sets a field that is absent or has its zero value, since Go cannot tell the two apart.
fn fill(value: &mut Value, key: &'static str, default: impl Literal) {
    if value[key].is_empty() {
        value.set(key, default.value());
    }
}

/// Like calling `fill` for each default, but copies the map only once.
fn fill_all(value: &mut Value, defaults: &mut [(&'static str, Value)]) {
    for (key, default) in &mut *defaults {
        if !value[*key].is_empty() {
            *default = Value::Null;
        }
    }
    *value = value.map().with_all(defaults).into();
}

fn deployment(spec: &mut Value) {
    fill(
        spec.entry("strategy").entry("rollingUpdate"),
        "maxSurge",
        "25%",
    );
    spec.set_if_absent("revisionHistoryLimit", 10);
    let pod = spec.entry("template").entry("spec");
    fill_all(
        pod,
        &mut [
            ("dnsPolicy", "ClusterFirst".value()),
            ("restartPolicy", "Always".value()),
            ("schedulerName", "default-scheduler".value()),
            ("securityContext", Value::EMPTY_MAP),
        ],
    );
    pod.set_if_absent("terminationGracePeriodSeconds", 30);
    // The field's old name is still served beside the new.
    pod.set("serviceAccount", pod["serviceAccountName"].clone());
    for list in ["initContainers", "containers"] {
        for item in pod.each_mut(list) {
            container(item);
        }
    }
    for item in pod.each_mut("volumes") {
        volume(item);
    }
}

fn container(container: &mut Value) {
    let pull_policy = image::default_pull_policy(container["image"].str());
    fill_all(
        container,
        &mut [
            ("imagePullPolicy", pull_policy.into()),
            ("terminationMessagePath", "/dev/termination-log".value()),
            ("terminationMessagePolicy", "File".value()),
        ],
    );
    tcp_ports(container);
    resources(container.entry("resources"));
    for variable in container.each_mut("env") {
        // Checking first avoids copying the variables that need nothing.
        let source = &variable["valueFrom"];
        if source.exists() && source["fieldRef"]["apiVersion"].is_empty() {
            field_reference(variable.entry("valueFrom"));
        }
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        if let Some(probe) = container.get_mut(name) {
            let mut defaults = [
                ("failureThreshold", 3.into()),
                ("periodSeconds", 10.into()),
                ("successThreshold", 1.into()),
                ("timeoutSeconds", 1.into()),
            ];
            fill_all(probe, &mut defaults);
            handler(probe);
        }
    }
    if let Some(hooks) = container.get_mut("lifecycle") {
        for hook in hooks.map_mut().values_mut() {
            handler(hook);
        }
    }
}

fn handler(handler: &mut Value) {
    if let Some(get) = handler.get_mut("httpGet") {
        fill(get, "path", "/");
        fill(get, "scheme", "HTTP");
    }
}

fn tcp_ports(holder: &mut Value) {
    for port in holder.each_mut("ports") {
        fill(port, "protocol", "TCP");
    }
}

fn resources(resources: &mut Value) {
    for list in resources.map_mut().values_mut() {
        for amount in list.map_mut().values_mut() {
            if let Some(quantity) = Quantity::of(amount) {
                *amount = quantity.rounded_to_millis().into();
            }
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
    if let Some(source) = volume.get_mut("projected") {
        projected(source);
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
    if let Some(ephemeral) = volume.get_mut("ephemeral")
        && let Some(claim) = ephemeral.get_mut("volumeClaimTemplate")
    {
        let spec = claim.entry("spec");
        spec.set_if_absent("volumeMode", "Filesystem");
        resources(spec.entry("resources"));
    }
}

fn projected(projected: &mut Value) {
    // The API server stores a Deployment as protobuf, which has no empty list.
    if projected["sources"].is_empty() {
        projected.remove("sources");
    }
    for source in projected.each_mut("sources") {
        downward_api(source);
        if let Some(token) = source.get_mut("serviceAccountToken") {
            token.set_if_absent("expirationSeconds", 3600);
        }
    }
}

fn downward_api(holder: &mut Value) {
    if let Some(source) = holder.get_mut("downwardAPI") {
        for item in source.each_mut("items") {
            field_reference(item);
        }
    }
}

fn service(spec: &mut Value) {
    let traffic_policy = (spec["type"].str() != "ExternalName").then_some("Cluster");
    fill_all(
        spec,
        &mut [
            ("internalTrafficPolicy", traffic_policy.into()),
            ("sessionAffinity", "None".value()),
            ("type", "ClusterIP".value()),
        ],
    );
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
