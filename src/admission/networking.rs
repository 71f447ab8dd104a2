//! The rules of Knative's Ingress and Certificate that a Route can break.

use crate::diagnostic::{Code, Diagnostics, quote};
use crate::value::Field;

pub(super) fn ingress(spec: Field, diagnostics: &mut Diagnostics) {
    for rule in spec.at("rules").each() {
        for splits in rule.at("http").at("paths").at_each("splits") {
            if !add_up(splits) {
                let message = "its traffic splits do not add up to 100";
                let help = "let the running rollout finish before you change the traffic";
                diagnostics.error(Code::InvalidValue, splits, message, help);
                return;
            }
        }
    }
    for tls in spec.at("tls").each() {
        if tls["secretName"].is_empty() {
            let help = "set `spec.tls.secretName`, or remove `tls`";
            diagnostics.error(
                Code::MissingField,
                tls,
                "its TLS entry names no Secret",
                help,
            );
        }
    }
}

fn add_up(splits: Field) -> bool {
    let percents = splits.items().iter().map(|split| split["percent"].int());
    percents.clone().all(|percent| (0..=100).contains(&percent)) && percents.sum::<i64>() == 100
}

pub(super) fn certificate(spec: Field, diagnostics: &mut Diagnostics) {
    let domain = spec["domain"].str();
    let is_inside = |name: Field| match name.str().strip_suffix(domain) {
        Some(prefix) => prefix.is_empty() || prefix.ends_with('.'),
        None => false,
    };
    if !domain.is_empty() && !spec.at("dnsNames").each().any(is_inside) {
        let message = format!(
            "the host {} is not under its domain, {}",
            quote(spec["dnsNames"][0].str()),
            quote(domain)
        );
        diagnostics.error(
            Code::InvalidValue,
            spec.at("domain"),
            message,
            "end `domain-template` in `config-network` with `.{{.Domain}}`",
        );
    }
}
