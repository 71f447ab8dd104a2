//! The rules of Knative's Ingress and Certificate that a Route can break.

use crate::diagnostic::{Code, Findings, quote};
use crate::value::Field;

pub(super) fn ingress(spec: Field, findings: &mut Findings) {
    for splits in spec
        .at("rules")
        .each()
        .flat_map(|rule| rule.at("http").at("paths").each())
        .map(|path| path.at("splits"))
    {
        let percents = || splits.each().map(|split| split["percent"].int());
        if percents().any(|percent| !(0..=100).contains(&percent)) || percents().sum::<i64>() != 100
        {
            let message = "its traffic splits do not add up to 100";
            return findings.error(
                Code::InvalidValue,
                splits,
                message,
                "let the running rollout finish before you change the traffic",
            );
        }
    }
    for tls in spec
        .at("tls")
        .each()
        .filter(|tls| tls["secretName"].is_empty())
    {
        findings.error(
            Code::MissingField,
            tls,
            "its TLS entry names no Secret",
            "set `spec.tls.secretName`, or remove `tls`",
        );
    }
}

pub(super) fn certificate(spec: Field, findings: &mut Findings) {
    let domain = spec["domain"].str();
    let is_inside = |name: Field| {
        name.str()
            .strip_suffix(domain)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    if !domain.is_empty() && !spec.at("dnsNames").each().any(is_inside) {
        let message = format!(
            "the host {} is not under its domain, {}",
            quote(spec["dnsNames"][0].str()),
            quote(domain)
        );
        findings.error(
            Code::InvalidValue,
            spec.at("domain"),
            message,
            "end `domain-template` in `config-network` with `.{{.Domain}}`",
        );
    }
}
