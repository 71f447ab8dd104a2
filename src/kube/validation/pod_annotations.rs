//! The annotations that Kubernetes itself reads from a pod. Mirrors `ValidatePodSpecificAnnotations`.

use crate::diagnostic::{Code, Diagnostics, quote};
use crate::value::{Field, Value};

const PROFILES: &str = "use `runtime/default`, `unconfined` or `localhost/NAME`";

pub(super) fn validate(template: Field, diagnostics: &mut Diagnostics) {
    for (key, value) in template.at("metadata").at("annotations").entries() {
        if let Some(help) = remedy(key, value.str(), &template["spec"]) {
            let message = format!(
                "a pod cannot have the annotation {} set to {}",
                quote(key),
                quote(value.str())
            );
            diagnostics.error(Code::InvalidValue, value, message, help);
        }
    }
}

/// None if the annotation is fine.
fn remedy(key: &str, text: &str, pod: &Value) -> Option<&'static str> {
    match key.split_once('/')? {
        ("container.apparmor.security.beta.kubernetes.io", name) => {
            apparmor_remedy(text, container(pod, name))
        }
        ("seccomp.security.alpha.kubernetes.io", "pod") => seccomp_remedy(text, Some(pod)),
        ("container.seccomp.security.alpha.kubernetes.io", name) => {
            seccomp_remedy(text, container(pod, name))
        }
        ("controller.kubernetes.io", "pod-deletion-cost")
            if text.parse::<i32>().is_err() || (text != "0" && text.starts_with(['+', '0'])) =>
        {
            Some("use a whole number, with no `+` or zero in front")
        }
        ("scheduler.alpha.kubernetes.io", "tolerations")
            if !text.is_empty() && serde_json::from_str::<Option<Vec<Value>>>(text).is_err() =>
        {
            Some("write a JSON list, or use the field `tolerations` instead")
        }
        ("kubernetes.io", "config.mirror") => Some("remove it; only the kubelet sets this"),
        _ => None,
    }
}

fn container<'a>(pod: &'a Value, name: &str) -> Option<&'a Value> {
    let running = pod["containers"].items().iter();
    let mut all = running.chain(pod["initContainers"].items());
    all.find(|container| container["name"].str() == name)
}

fn apparmor_remedy(text: &str, container: Option<&Value>) -> Option<&'static str> {
    if container.is_none() {
        return Some("end the key with the name of a container in this pod");
    }
    let is_profile =
        text.starts_with("localhost/") || matches!(text, "" | "runtime/default" | "unconfined");
    (!is_profile).then_some(PROFILES)
}

/// `holder` is the pod or the container that the annotation is about.
fn seccomp_remedy(text: &str, holder: Option<&Value>) -> Option<&'static str> {
    let (kind, file) = match text {
        "runtime/default" | "docker/default" => ("RuntimeDefault", None),
        "unconfined" => ("Unconfined", None),
        _ if text.starts_with("localhost/") => ("Localhost", text.strip_prefix("localhost/")),
        _ => return Some(PROFILES),
    };
    let profile = &holder?["securityContext"]["seccompProfile"];
    let agrees = profile["type"].str() == kind && profile["localhostProfile"].as_str() == file;
    if agrees || !profile.exists() {
        return None;
    }
    Some(
        "remove it; `securityContext.seccompProfile` names another profile, and the two must agree",
    )
}
