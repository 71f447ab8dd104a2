//! The ConfigMaps that reach no child, and that the webhook checks all the same.

use super::reader::{Reader, yaml_map};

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

/// `config-certmanager`.
pub(super) fn check_issuers(reader: &mut Reader) {
    for key in [
        "issuerRef",
        "clusterLocalIssuerRef",
        "systemInternalIssuerRef",
    ] {
        reader.parsed(&[key], "YAML with the issuer's `kind` and `name`", yaml_map);
    }
}
