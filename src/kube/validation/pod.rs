//! A pod template. Mirrors `ValidatePodTemplateSpec`.

use std::net::IpAddr;

use super::rules::{choice, required, unique};
use super::{container, pod_annotations, scheduling, volume};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::names::Form;
use crate::value::Field;

pub(super) fn validate(template: Field, diagnostics: &mut Diagnostics) {
    let pod = template.at("spec");
    let containers = pod
        .at("containers")
        .each()
        .chain(pod.at("initContainers").each());
    pod_annotations::validate(template, diagnostics);
    unique(
        containers.clone().map(|container| container.at("name")),
        "container name",
        diagnostics,
    );
    containers.for_each(|each| container::validate(each, pod, diagnostics));
    unique(
        pod.at("volumes").each().map(|volume| volume.at("name")),
        "volume name",
        diagnostics,
    );
    pod.at("volumes")
        .each()
        .for_each(|each| volume::validate(each, diagnostics));
    scheduling::validate(pod, diagnostics);
    dns(pod, diagnostics);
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

/// The rules that a template passes and its pods can still break, since they get more defaults.
pub(super) fn validate_instance(template: Field, diagnostics: &mut Diagnostics) {
    let pod = template.at("spec");
    scheduling::validate_merged_selectors(pod, template["metadata"]["labels"].map(), diagnostics);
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
                diagnostics.error(
                    Code::Duplicate,
                    number,
                    message,
                    "listen on a port that the queue-proxy does not use",
                );
            }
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
            Form::Subdomain.check(search, "search domain", diagnostics);
        }
    }
    for option in config.at("options").each() {
        required(option.at("name"), diagnostics);
    }
    let aliases = pod.at("hostAliases").each();
    aliases
        .clone()
        .flat_map(|alias| alias.at("hostnames").each())
        .for_each(|name| Form::Subdomain.check(name, "host name", diagnostics));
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
        if required(address, diagnostics)
            && address.str().parse::<IpAddr>().is_err()
            && !is_padded_v4
        {
            diagnostics.error(
                Code::InvalidValue,
                address,
                format!("{} is not an IP address", quote(address.str())),
                "write one such as `10.0.0.10`",
            );
        }
    }
}
