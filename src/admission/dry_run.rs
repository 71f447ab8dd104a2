//! The pod dry run: the webhook asks the API server whether it would create a pod from the user's containers. What
//! Kubernetes refuses is then a refusal of the Service, and not of its Deployment later on.

use crate::api::keys;
use crate::api::revision::{WrittenSpec, ports};
use crate::diagnostic::Diagnostics;
use crate::kube::{self, Kind, Object};
use crate::settings::{Flag, Settings};
use crate::value::{FieldPath, Value, object};

/// Mirrors `validateRevisionTemplate`. The object has passed all other rules.
pub(super) fn validate(
    knative_object: &Object,
    old: Option<&Object>,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    let template = &knative_object.spec()["template"];
    let is_unchanged = old.is_some_and(|old| old.spec()["template"] == *template);
    if !is_wanted(knative_object, settings) || is_unchanged {
        return;
    }
    // The pod template has the same path in a Deployment as in a Service, so the diagnostics' paths are right for the
    // manifest.
    let spec = object! {
        progressDeadlineSeconds: 1,
        replicas: 1,
        template: { spec: pod(&template["spec"]) },
    };
    let key = knative_object.key.with_kind(Kind::Deployment);
    let mut deployment = Object::new(key, object! { spec: spec });
    kube::defaults::apply(&mut deployment);
    let mut refusals = kube::validation::validate_pods(&deployment);
    kube::validation::validate(&deployment, &mut refusals);
    for mut refusal in refusals.0 {
        refusal.message = format!("the dry run of the pod fails: {}", refusal.message);
        refusal.reported_as = Some(FieldPath::of(&["spec", "template"]));
        diagnostics.0.push(refusal);
    }
}

fn is_wanted(knative_object: &Object, settings: &Settings) -> bool {
    let has_own_template = match knative_object.key.kind {
        Kind::KnativeService => true,
        Kind::Configuration => knative_object.labels()[keys::SERVICE].is_empty(),
        _ => false,
    };
    let mode = keys::POD_DRY_RUN.get(knative_object.annotations());
    match settings.features.pod_dry_run {
        Flag::Enabled => has_own_template,
        Flag::Allowed => has_own_template && matches!(mode, Some("enabled" | "strict")),
        Flag::Disabled => false,
    }
}

/// The parts of `BuildUserContainers` that can change the API server's answer. There is no queue-proxy.
fn pod(written: &Value) -> Value {
    let mut pod = written.clone();
    pod.set("terminationGracePeriodSeconds", &written["timeoutSeconds"]);
    for container in pod.each_mut("containers") {
        if WrittenSpec(written).serves(container) {
            aim_at_user_port(container);
        }
        if !container["readinessProbe"]["exec"].exists() {
            container.remove("readinessProbe");
        }
    }
    pod
}

fn aim_at_user_port(container: &mut Value) {
    let port = match container["ports"][0]["containerPort"].int() {
        0 => ports::DEFAULT_USER.into(),
        declared => declared,
    };
    container.set(
        "ports",
        [object! { containerPort: port, name: "user-port" }],
    );
    if let Some(probe) = container.get_mut("livenessProbe") {
        for handler in ["httpGet", "tcpSocket"] {
            if let Some(action) = probe.get_mut(handler) {
                action.set("port", port);
            }
        }
    }
}
