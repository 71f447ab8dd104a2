//! The ConfigMaps that affect no child object, but that the webhook still validates.

use super::reader::{Reader, yaml_map};
use crate::diagnostic::quote;
use crate::go::json::field;
use crate::kube::names::{Form, placeholder_help};
use crate::source::Place;
use crate::value::Text;

const MAX_BUCKETS: u32 = 10;

/// `config-leader-election`.
pub(super) fn check_leader_election(reader: &mut Reader) {
    for keys in [
        ["lease-duration", "leaseDuration"],
        ["renew-deadline", "renewDeadline"],
        ["retry-period", "retryPeriod"],
    ] {
        reader.duration(&keys, "a duration, such as `60s`", |_| true);
    }
    let parse = |text: &str| {
        text.parse()
            .ok()
            .filter(|count| (1..=MAX_BUCKETS).contains(count))
    };
    reader.parsed(&["buckets"], "a whole number from 1 to 10", parse);
}

/// The issuer that Knative uses if `config-certmanager` names none.
pub(crate) const SELF_SIGNED_ISSUER: &str = "knative-selfsigned-issuer";

/// One of cert-manager's own issuers, as `config-certmanager` names it.
pub(crate) struct IssuerRef {
    pub key: &'static str,
    pub kind: Text,
    pub name: Text,
    pub place: Place,
}

/// `config-certmanager`.
pub(super) fn issuers(reader: &mut Reader) -> [Option<IssuerRef>; 3] {
    [
        "issuerRef",
        "clusterLocalIssuerRef",
        "systemInternalIssuerRef",
    ]
    .map(|key| issuer(reader, key))
}

fn issuer(reader: &mut Reader, key: &'static str) -> Option<IssuerRef> {
    let written = reader.parsed(&[key], "YAML with the issuer's `kind` and `name`", yaml_map)?;
    let [group, kind, name] =
        ["group", "kind", "name"].map(|it| field(&written, it).scalar_text().unwrap_or_default());
    let kind = if kind.is_empty() {
        "ClusterIssuer".into()
    } else {
        kind
    };
    if written.is_empty()
        || placeholder_help(&name).is_some()
        || !matches!(group.as_str(), "" | "cert-manager.io")
    {
        return None;
    }
    let (problem, help) = if name.is_empty() {
        (
            format!("has no `name`, so Knative uses `{SELF_SIGNED_ISSUER}`"),
            "write `kind` and `name` directly under the key",
        )
    } else if !Form::Subdomain.fits(&name) {
        (
            format!(
                "names {}, which is not a valid name for an issuer",
                quote(&name)
            ),
            "write the issuer's name alone",
        )
    } else if !matches!(kind.as_str(), "Issuer" | "ClusterIssuer") {
        (
            format!(
                "has the kind {}, which is not one of cert-manager's",
                quote(&kind)
            ),
            "write `ClusterIssuer` or `Issuer`, or add the `group` of an external issuer",
        )
    } else {
        let place = reader.place_of(key)?;
        return Some(IssuerRef {
            key,
            kind,
            name,
            place,
        });
    };
    reader.warn_unintended(key, &problem, help);
    None
}
