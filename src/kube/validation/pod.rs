//! A pod template. Mirrors `ValidatePodTemplateSpec`.

use std::net::IpAddr;

use super::rules::{choice, required, unique};
use super::{container, pod_annotations, scheduling, volume};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::names::Form;
use crate::value::Field;

pub(super) fn validate(template: Field, diagnostics: &mut Diagnostics) {
    let pod = template.at("spec");
    let running = pod.at("containers").each();
    let containers = running.chain(pod.at("initContainers").each());
    pod_annotations::validate(template, diagnostics);
    let names = containers.clone().map(|container| container.at("name"));
    unique(names, "container name", diagnostics);
    for field in containers {
        container::validate(field, pod, diagnostics);
    }
    unique(
        pod.at("volumes").at_each("name"),
        "volume name",
        diagnostics,
    );
    for field in pod.at("volumes").each() {
        volume::validate(field, diagnostics);
    }
    scheduling::validate(pod, diagnostics);
    dns(pod, diagnostics);
    host_aliases(pod.at("hostAliases"), diagnostics);
    container::seccomp_profile(pod.at("securityContext").at("seccompProfile"), diagnostics);
    if pod["shareProcessNamespace"].is_true() && pod["hostPID"].is_true() {
        let message = "`shareProcessNamespace` and `hostPID` cannot both be true";
        diagnostics.error(
            Code::Conflict,
            pod.at("shareProcessNamespace"),
            message,
            "keep one of them",
        );
    }
    Form::Subdomain.check_if_set(
        pod.at("priorityClassName"),
        "priority class name",
        diagnostics,
    );
    if let Some(class) = pod.get("runtimeClassName") {
        Form::Subdomain.check(class, "runtime class name", diagnostics);
    }
}

/// The rules that a valid template's pods can still break, because a Pod gets more defaults than a template.
pub(super) fn validate_instance(template: Field, diagnostics: &mut Diagnostics) {
    let pod = template.at("spec");
    scheduling::validate_merged_selectors(pod, template["metadata"]["labels"].map(), diagnostics);
    if pod["hostNetwork"].is_true() {
        host_ports(pod.at("containers"), diagnostics);
    }
}

/// On the node's own network, each container's port is a port of the node.
fn host_ports(containers: Field, diagnostics: &mut Diagnostics) {
    let mut ports = Vec::new();
    for list in containers.at_each("ports") {
        ports.extend(list.at_each("containerPort"));
    }
    for (position, &port) in ports.iter().enumerate() {
        if ports[position + 1..].iter().any(|later| **later == *port) {
            let message = format!(
                "with `hostNetwork`, two containers would take port {} of the node",
                port.int()
            );
            let help = "listen on a port that the queue-proxy does not use";
            diagnostics.error(Code::Duplicate, port, message, help);
        }
    }
}

fn dns(pod: Field, diagnostics: &mut Diagnostics) {
    choice(
        pod.at("dnsPolicy"),
        &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"],
        diagnostics,
    );
    let config = pod.at("dnsConfig");
    if pod["dnsPolicy"].str() == "None" && config["nameservers"].is_empty() {
        let help = "add `dnsConfig.nameservers`, or choose another policy";
        diagnostics.error(
            Code::MissingField,
            pod.at("dnsPolicy"),
            "with `dnsPolicy: None` a pod needs a name server of its own",
            help,
        );
    }
    for (key, most) in [("nameservers", 3), ("searches", 32)] {
        if config[key].items().len() > most {
            diagnostics.error(
                Code::InvalidValue,
                config.at(key),
                format!("`{key}` can have at most {most} entries"),
                "remove some",
            );
        }
    }
    for search in config.at("searches").each() {
        if !is_search_domain(search.str()) {
            Form::Subdomain.check(search, "search domain", diagnostics);
        }
    }
    for name in config.at("options").at_each("name") {
        required(name, diagnostics);
    }
    for address in config.at("nameservers").each() {
        ip_address(address, diagnostics);
    }
}

/// Unlike other domains, a search domain may have underscores and a trailing dot.
fn is_search_domain(text: &str) -> bool {
    let mut labels = Vec::new();
    for label in text.strip_suffix('.').unwrap_or(text).split('.') {
        labels.push(label.strip_prefix('_').unwrap_or(label).replace('_', "-"));
    }
    text == "." || Form::Subdomain.fits(&labels.join("."))
}

fn host_aliases(aliases: Field, diagnostics: &mut Diagnostics) {
    for alias in aliases.each() {
        ip_address(alias.at("ip"), diagnostics);
        for name in alias.at("hostnames").each() {
            Form::Subdomain.check(name, "host name", diagnostics);
        }
    }
}

fn ip_address(address: Field, diagnostics: &mut Diagnostics) {
    if !required(address, diagnostics) {
        return;
    }
    // Unlike Rust, Kubernetes still accepts leading zeros in an IPv4 address.
    let is_byte = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    let parts: Vec<&str> = address.str().split('.').collect();
    let is_v4 = parts.len() == 4 && parts.into_iter().all(is_byte);
    if !is_v4 && address.str().parse::<IpAddr>().is_err() {
        let message = format!("{} is not an IP address", quote(address.str()));
        let help = "write one such as `10.0.0.10`";
        diagnostics.error(Code::InvalidValue, address, message, help);
    }
}
