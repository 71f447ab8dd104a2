//! The pod of a Revision. Mirrors `makePodSpec`.

use super::queue_probes;
use super::queue_proxy::{from_pod_field, queue_proxy, variable};
use crate::api::conditions::Status;
use crate::api::revision::{RevisionSpec, ports};
use crate::api::{keys, names};
use crate::controllers::World;
use crate::diagnostic::Diagnostic;
use crate::kube::Object;
use crate::settings::{Feature, Flag, Settings};
use crate::value::{Map, Value, object};

const VAR_LOG_VOLUME: &str = "knative-var-log";

pub(super) fn pod_spec(
    revision: &Object,
    status: &Status,
    world: &World,
) -> Result<Value, Diagnostic> {
    let settings = world.settings;
    let (volumes, mounts): (Vec<Value>, Vec<Value>) =
        queue_proxy_volumes(revision, settings).unzip();
    let mut sidecar = queue_proxy(revision, world)?;
    sidecar.append("volumeMounts", mounts);
    let containers = RevisionSpec(revision.spec())
        .containers()
        .iter()
        .enumerate();
    let containers = containers.map(|(index, container)| {
        user_container(
            container,
            &status["containerStatuses"][index],
            revision,
            settings,
        )
    });

    let mut pod = revision.spec().clone();
    let timeout = pod.remove("timeoutSeconds");
    [
        "containerConcurrency",
        "responseStartTimeoutSeconds",
        "idleTimeoutSeconds",
    ]
    .into_iter()
    .for_each(|own| drop(pod.remove(own)));
    pod.set("containers", containers.chain([sidecar]).collect::<Value>());
    pod.set("terminationGracePeriodSeconds", timeout);
    pod.append("volumes", volumes);
    pod.append(
        "volumes",
        settings
            .observability
            .collect_var_log
            .then(|| object! { emptyDir: {}, name: VAR_LOG_VOLUME }),
    );
    pod.set_if_absent("enableServiceLinks", settings.defaults.enable_service_links);
    pod.set_if_absent(
        "runtimeClassName",
        settings.deployment.runtime_classes.best(revision.labels()),
    );
    pod.set_if_absent(
        "affinity",
        settings
            .deployment
            .spread_over_nodes
            .then(|| spread_over_nodes(revision)),
    );
    // The CRD fills in an empty name, and Go drops it again.
    pod.each_mut("imagePullSecrets")
        .iter_mut()
        .filter(|secret| secret["name"].is_empty())
        .for_each(|secret| drop(secret.remove("name")));
    Ok(pod)
}

/// Mirrors `makeContainer` and `makeServingContainer`.
fn user_container(
    written: &Value,
    status: &Value,
    revision: &Object,
    settings: &Settings,
) -> Value {
    let spec = RevisionSpec(revision.spec());
    let mut container = written.clone();
    if !status["imageDigest"].is_empty() {
        container.set("image", &status["imageDigest"]);
        if !container["image"].str().contains('@') {
            // The tag only stands in for its digest, and this is the default for one.
            container.set_if_absent("imagePullPolicy", "IfNotPresent");
        }
    }
    if spec.serves(written) {
        container.set(
            "ports",
            [object! { containerPort: spec.user_port(), name: "user-port" }],
        );
        container.append("env", [variable("PORT", spec.user_port().to_string())]);
        let keeps_port =
            settings.release.keeps_liveness_port && queue_probes::probes_sidecars(spec, settings);
        for handler in ["httpGet", "tcpSocket"] {
            let action = container
                .get_mut("livenessProbe")
                .and_then(|probe| probe.get_mut(handler));
            if let Some(action) = action.filter(|action| !keeps_port || action["port"].int() == 0) {
                action.set("port", spec.user_port());
            }
        }
    }
    let labels = revision.labels();
    container.append(
        "env",
        [
            variable("K_REVISION", revision.name()),
            variable("K_CONFIGURATION", &labels[keys::CONFIGURATION]),
            variable("K_SERVICE", &labels[keys::SERVICE]),
        ],
    );
    container.set(
        "lifecycle",
        object! { preStop: { httpGet: { path: "/wait-for-drain", port: ports::QUEUE_ADMIN } } },
    );
    container.set_if_absent("terminationMessagePolicy", "FallbackToLogsOnError");
    // The queue-proxy runs every readiness probe but a command.
    if ["httpGet", "tcpSocket", "grpc"]
        .iter()
        .any(|handler| written["readinessProbe"][*handler].exists())
    {
        container.remove("readinessProbe");
    }
    if settings.observability.collect_var_log {
        let folder = format!(
            "$(K_INTERNAL_POD_NAMESPACE)_$(K_INTERNAL_POD_NAME)_{}",
            written["name"].str()
        );
        container.append(
            "volumeMounts",
            [object! { mountPath: "/var/log", name: VAR_LOG_VOLUME, subPathExpr: folder }],
        );
        container.append(
            "env",
            [
                from_pod_field("K_INTERNAL_POD_NAME", "metadata.name"),
                from_pod_field("K_INTERNAL_POD_NAMESPACE", "metadata.namespace"),
            ],
        );
    }
    container
}

/// Each volume with its mount.
fn queue_proxy_volumes(
    revision: &Object,
    settings: &Settings,
) -> impl Iterator<Item = (Value, Value)> {
    let wants_pod_info = match settings.features.flag(Feature::MountPodInfo) {
        Flag::Allowed => keys::POD_INFO
            .get(revision.annotations())
            .is_some_and(|value| value.eq_ignore_ascii_case("enabled")),
        flag => flag == Flag::Enabled,
    };
    let pod_info = wants_pod_info.then(|| {
        let volume = object! { downwardAPI: { items: [{ fieldRef: { fieldPath: "metadata.annotations" }, path: "annotations" }] }, name: "pod-info" };
        (volume, object! { mountPath: "/etc/podinfo", name: "pod-info", readOnly: true })
    });
    let audiences = &settings.deployment.token_audiences;
    let tokens = (!audiences.is_empty()).then(|| {
        let sources = audiences.iter().map(
            |audience| object! { serviceAccountToken: { audience: audience, expirationSeconds: 3600, path: audience } },
        );
        let volume = object! { name: "knative-token-volume", projected: { sources: sources.collect::<Value>() } };
        (volume, object! { mountPath: "/var/run/secrets/tokens", name: "knative-token-volume" })
    });
    let certificates = settings.network.system_internal_tls.then(|| {
        let volume = object! { name: "server-certs", secret: { secretName: names::SERVING_CERTS } };
        (
            volume,
            object! { mountPath: "/var/lib/knative/certs", name: "server-certs", readOnly: true },
        )
    });
    [pod_info, tokens, certificates].into_iter().flatten()
}

fn spread_over_nodes(revision: &Object) -> Value {
    let term = object! { labelSelector: { matchLabels: Map::new().with(keys::REVISION, revision.name()) }, topologyKey: "kubernetes.io/hostname" };
    object! { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ podAffinityTerm: term, weight: 100 }] } }
}
