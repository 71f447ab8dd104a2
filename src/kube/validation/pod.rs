//! A pod template. Mirrors `ValidatePodTemplateSpec`.

use std::net::IpAddr;

use super::rules::{choice, required, unique};
use super::{container, scheduling, volume};
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::names::Form;
use crate::value::Field;

pub(super) fn validate(template: Field, findings: &mut Findings) {
    let pod = template.at("spec");
    let containers = pod.at("containers").each().chain(pod.at("initContainers").each());
    annotations(template, findings);
    unique(containers.clone().map(|container| container.at("name")), "container name", findings);
    containers.for_each(|each| container::validate(each, pod, findings));
    unique(pod.at("volumes").each().map(|volume| volume.at("name")), "volume name", findings);
    pod.at("volumes").each().for_each(|each| volume::validate(each, findings));
    scheduling::validate(pod, findings);
    dns(pod, findings);
    container::seccomp_profile(pod.at("securityContext").at("seccompProfile"), findings);
    if pod["shareProcessNamespace"].is_true() && pod["hostPID"].is_true() {
        let message = "`shareProcessNamespace` and `hostPID` cannot both be true";
        findings.error(Code::Conflict, pod.at("shareProcessNamespace"), message, "keep one of them");
    }
    Form::Subdomain.check_if_set(pod.at("priorityClassName"), "priority class name", findings);
    if let Some(class) = pod.get("runtimeClassName") {
        Form::Subdomain.check(class, "runtime class name", findings);
    }
}

/// The annotations that Kubernetes itself reads from a pod. Mirrors `ValidatePodSpecificAnnotations`.
fn annotations(template: Field, findings: &mut Findings) {
    let pod = template.at("spec");
    let has_container = |name: &str| {
        ["containers", "initContainers"]
            .iter()
            .flat_map(|list| pod[*list].items())
            .any(|each| each["name"].str() == name)
    };
    for (key, value) in template.at("metadata").at("annotations").entries() {
        let text = value.str();
        let is_profile = |builtin: &[&str]| text.starts_with("localhost/") || builtin.contains(&text);
        let help = match key.split_once('/').unwrap_or_default() {
            ("container.apparmor.security.beta.kubernetes.io", name) if !has_container(name) => {
                "end the key with the name of a container in this pod"
            }
            ("container.apparmor.security.beta.kubernetes.io", _)
                if !is_profile(&["", "runtime/default", "unconfined"]) =>
            {
                PROFILES
            }
            ("seccomp.security.alpha.kubernetes.io", "pod") | ("container.seccomp.security.alpha.kubernetes.io", _)
                if !is_profile(&["runtime/default", "docker/default", "unconfined"]) =>
            {
                PROFILES
            }
            ("controller.kubernetes.io", "pod-deletion-cost")
                if text.parse::<i32>().is_err() || (text != "0" && text.starts_with(['+', '0'])) =>
            {
                "use a whole number, with no `+` or zero in front"
            }
            ("kubernetes.io", "config.mirror") => "remove it; only the kubelet sets this",
            _ => continue,
        };
        findings.error(
            Code::InvalidValue,
            value,
            format!("a pod cannot have the annotation {} set to {}", quote(key), quote(text)),
            help,
        );
    }
}

const PROFILES: &str = "use `runtime/default`, `unconfined` or `localhost/NAME`";

fn dns(pod: Field, findings: &mut Findings) {
    choice(pod.at("dnsPolicy"), &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"], findings);
    let config = pod.at("dnsConfig");
    if pod["dnsPolicy"].str() == "None" && config["nameservers"].is_empty() {
        let help = "add `dnsConfig.nameservers`, or choose another policy";
        findings.error(
            Code::MissingField,
            pod.at("dnsPolicy"),
            "with `dnsPolicy: None` a pod needs a name server of its own",
            help,
        );
    }
    for (key, most) in [("nameservers", 3), ("searches", 32)] {
        if config[key].items().len() > most {
            findings.error(
                Code::InvalidValue,
                config.at(key),
                format!("`{key}` can have at most {most} entries"),
                "remove some",
            );
        }
    }
    for search in config.at("searches").each().filter(|search| search.str() != ".") {
        // A search domain may have underscores, and a dot at its end.
        let domain = search.str().strip_suffix('.').unwrap_or(search.str());
        let labels: Vec<_> =
            domain.split('.').map(|label| label.strip_prefix('_').unwrap_or(label).replace('_', "-")).collect();
        if !Form::Subdomain.fits(&labels.join(".")) {
            Form::Subdomain.check(search, "search domain", findings);
        }
    }
    for option in config.at("options").each() {
        required(option.at("name"), findings);
    }
    let aliases = pod.at("hostAliases").each();
    aliases
        .clone()
        .flat_map(|alias| alias.at("hostnames").each())
        .for_each(|name| Form::Subdomain.check(name, "host name", findings));
    for address in config.at("nameservers").each().chain(aliases.map(|alias| alias.at("ip"))) {
        // Kubernetes still takes zeros in front of an IPv4 address's numbers.
        let is_padded_v4 = address
            .str()
            .split('.')
            .map(|part| part.bytes().all(|b| b.is_ascii_digit()) && part.parse::<u8>().is_ok())
            .eq([true; 4]);
        if address.str().parse::<IpAddr>().is_err() && !is_padded_v4 {
            findings.error(
                Code::InvalidValue,
                address,
                format!("{} is not an IP address", quote(address.str())),
                "write one such as `10.0.0.10`",
            );
        }
    }
}
