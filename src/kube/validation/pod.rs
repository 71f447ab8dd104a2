//! A pod template. Mirrors `ValidatePodTemplateSpec`.

use std::net::IpAddr;

use super::rules::{choice, required, unique};
use super::{container, pod_annotations, scheduling, volume};
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::names::Form;
use crate::value::Field;

pub(super) fn validate(template: Field, findings: &mut Findings) {
    let pod = template.at("spec");
    let containers = pod
        .at("containers")
        .each()
        .chain(pod.at("initContainers").each());
    pod_annotations::validate(template, findings);
    unique(
        containers.clone().map(|container| container.at("name")),
        "container name",
        findings,
    );
    containers.for_each(|each| container::validate(each, pod, findings));
    unique(
        pod.at("volumes").each().map(|volume| volume.at("name")),
        "volume name",
        findings,
    );
    pod.at("volumes")
        .each()
        .for_each(|each| volume::validate(each, findings));
    scheduling::validate(pod, findings);
    dns(pod, findings);
    container::seccomp_profile(pod.at("securityContext").at("seccompProfile"), findings);
    if pod["shareProcessNamespace"].is_true() && pod["hostPID"].is_true() {
        let message = "`shareProcessNamespace` and `hostPID` cannot both be true";
        findings.error(
            Code::Conflict,
            pod.at("shareProcessNamespace"),
            message,
            "keep one of them",
        );
    }
    Form::Subdomain.check_if_set(pod.at("priorityClassName"), "priority class name", findings);
    if let Some(class) = pod.get("runtimeClassName") {
        Form::Subdomain.check(class, "runtime class name", findings);
    }
}

/// The rules that a template passes and its pods can still break, since they get more defaults.
pub(super) fn validate_instance(template: Field, findings: &mut Findings) {
    let pod = template.at("spec");
    scheduling::validate_merged_selectors(pod, template["metadata"]["labels"].map(), findings);
    if pod["hostNetwork"].is_true() {
        let ports: Vec<Field> = pod
            .at("containers")
            .each()
            .flat_map(|each| each.at("ports").each())
            .collect();
        for (position, port) in ports.iter().enumerate() {
            let number = port.at("containerPort");
            if ports[position + 1..]
                .iter()
                .any(|later| later["containerPort"] == *number)
            {
                let message = format!(
                    "with `hostNetwork`, two containers would take port {} of the node",
                    number.int()
                );
                findings.error(
                    Code::Duplicate,
                    number,
                    message,
                    "listen on a port that the queue-proxy does not use",
                );
            }
        }
    }
}

fn dns(pod: Field, findings: &mut Findings) {
    choice(
        pod.at("dnsPolicy"),
        &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"],
        findings,
    );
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
    for search in config
        .at("searches")
        .each()
        .filter(|search| search.str() != ".")
    {
        // A search domain may have underscores, and a dot at its end.
        let domain = search.str().strip_suffix('.').unwrap_or(search.str());
        let labels: Vec<_> = domain
            .split('.')
            .map(|label| label.strip_prefix('_').unwrap_or(label).replace('_', "-"))
            .collect();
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
    for address in config
        .at("nameservers")
        .each()
        .chain(aliases.map(|alias| alias.at("ip")))
    {
        // Kubernetes still takes zeros in front of an IPv4 address's numbers.
        let is_padded_v4 = address
            .str()
            .split('.')
            .map(|part| part.bytes().all(|b| b.is_ascii_digit()) && part.parse::<u8>().is_ok())
            .eq([true; 4]);
        if required(address, findings) && address.str().parse::<IpAddr>().is_err() && !is_padded_v4
        {
            findings.error(
                Code::InvalidValue,
                address,
                format!("{} is not an IP address", quote(address.str())),
                "write one such as `10.0.0.10`",
            );
        }
    }
}
