//! What the Ingress and the Certificates of a Route or a DomainMapping say: whether they work, and where traffic goes.

use std::collections::BTreeMap;

use super::{OUT_OF_DATE, begin, mark_absent, stored_failure, unseen};
use crate::api::conditions::{
    CERTIFICATE_PROVISIONED, Condition, DOMAIN_CLAIMED, INGRESS_READY, NOT_OWNED, READY,
    REFERENCE_RESOLVED, Status,
};
use crate::api::keys::networking::{CERTIFICATE_TYPE, ROLLOUT};
use crate::api::names;
use crate::api::rollout::{ConfigurationRollout, Rollout};
use crate::kube::duration::Duration;
use crate::kube::{Key, Kind, Object};
use crate::status::dump::Dump;
use crate::status::verdict::{Progress, State, Traffic, Verdict, because};
use crate::value::{Text, Value};

pub(super) const NOT_CONFIGURED: &str = "IngressNotConfigured";

fn key_for(owner: &Object) -> Key {
    owner
        .key
        .sibling(Kind::Ingress, names::child(owner.name(), ""))
}

/// Marks `IngressReady`, and returns the Ingress if traffic is up to it.
pub(super) fn observe<'a>(
    dump: &'a Dump,
    owner: &Object,
    verdict: &mut Verdict,
    status: &mut Status,
) -> Option<&'a Object> {
    let key = key_for(owner);
    let lacks_placeholders = !dump.holds(Kind::Service, owner.namespace());
    if let Some(taken) = stored_failure(owner, INGRESS_READY)
        .filter(|it| it.reason == NOT_OWNED && lacks_placeholders)
    {
        status.mark(INGRESS_READY, taken);
        return None;
    }
    let Some(ingress) = dump.cluster.get(&key) else {
        mark_absent(dump, &key, INGRESS_READY, verdict, status);
        return None;
    };
    let ready = Condition::ready(ingress);
    let what = format!(
        "the {key} {}",
        if ready.is_false() {
            "has failed"
        } else {
            "is not ready"
        }
    );
    let reason = if ready.reason.is_empty() {
        NOT_CONFIGURED
    } else {
        ready.reason
    };
    let message = because(what, ready.message);
    status.mark(
        INGRESS_READY,
        if ready.is_true() {
            Condition::TRUE
        } else {
            Condition {
                reason,
                message: &message,
                ..ready
            }
        },
    );
    Some(ingress)
}

/// Marks `CertificateProvisioned`.
pub(super) fn observe_certificates(
    dump: &Dump,
    owner: &Object,
    verdict: &mut Verdict,
    status: &mut Status,
) {
    let certificates: Vec<&Object> = dump
        .cluster
        .owned_by(owner)
        .filter(|it| it.key.kind == Kind::Certificate)
        .collect();
    // With none in the dump, only the owner knows whether it waits for one, such as its namespace's wildcard.
    let stored = Condition::of(owner.status(), CERTIFICATE_PROVISIONED);
    let is_waiting = certificates.is_empty()
        && owner.is_observed()
        && !stored.is_true()
        && !stored.reason.is_empty();
    status.mark(
        CERTIFICATE_PROVISIONED,
        if is_waiting { stored } else { Condition::TRUE },
    );
    for certificate in certificates
        .into_iter()
        .filter(|certificate| !Condition::ready(certificate).is_true())
    {
        let ready = Condition::ready(certificate);
        let message = because(
            format!("the {} is not ready", certificate.key),
            ready.message,
        );
        let is_external = certificate.labels()[CERTIFICATE_TYPE].str() != "cluster-local-domain";
        if is_external && owner.status()["url"].str().starts_with("http://") {
            verdict
                .details
                .push(format!("it serves plain HTTP, as {message}"));
        } else if ready.is_false() {
            status.mark(
                CERTIFICATE_PROVISIONED,
                Condition::failed("CertificateProvisionFailed", &message),
            );
        } else if !status.condition(CERTIFICATE_PROVISIONED).is_false() {
            status.mark(
                CERTIFICATE_PROVISIONED,
                Condition::unknown("CertificateNotReady", &message),
            );
        }
    }
}

/// A claim is not namespaced and a target may be of any kind, so for those two the controller's word is taken.
pub(super) fn judge_mapping(dump: &Dump, mapping: &Object) -> Verdict {
    let (mut verdict, mut status) = begin(dump, mapping, &[INGRESS_READY, CERTIFICATE_PROVISIONED]);
    for name in [DOMAIN_CLAIMED, REFERENCE_RESOLVED] {
        status.mark(
            name,
            stored_failure(mapping, name).unwrap_or(Condition::TRUE),
        );
    }
    if !mapping.is_observed() {
        status.mark(
            INGRESS_READY,
            Condition::unknown(OUT_OF_DATE, &unseen(mapping)),
        );
    } else if !status.condition(READY).is_false() {
        observe_certificates(dump, mapping, &mut verdict, &mut status);
        observe(dump, mapping, &mut verdict, &mut status);
    }
    let reference = &mapping.spec()["ref"];
    let target =
        Kind::find(reference["apiVersion"].str(), reference["kind"].str()).and_then(|kind| {
            dump.cluster
                .get(&mapping.key.sibling(kind, reference["name"].text()))
        });
    // A Service has no address until its first Revision is ready, and its own verdict tells whether that will come.
    let awaits_target = target.is_some_and(|target| target.key.kind.is_source())
        && status.condition(REFERENCE_RESOLVED).is_false()
        && !status.condition(DOMAIN_CLAIMED).is_false();
    verdict.adopt(status.into_value());
    if awaits_target {
        verdict.state = State::Pending;
    } else if verdict.state == State::Landed {
        verdict.summary = mapping.status()["url"].str().into();
    }
    verdict
}

fn running(ingress: &Object) -> impl Iterator<Item = ConfigurationRollout> {
    // Knative ignores an annotation that it cannot read.
    let rollout = Rollout::parse(ingress.annotations()[ROLLOUT].str()).unwrap_or_default();
    rollout
        .configurations
        .into_iter()
        .filter(ConfigurationRollout::is_running)
}

pub(super) fn rollouts(ingress: &Object) -> Vec<Progress> {
    let progress = |each: ConfigurationRollout| {
        let (steps, newest) = (each.future().count(), each.revisions.last()?);
        let seconds = Duration {
            nanos: each.step_params.step_duration.saturating_mul(steps as i64),
        }
        .seconds();
        Some(Progress {
            revision: newest.revision_name.clone(),
            tag: each.tag.clone(),
            percent: newest.percent,
            goal: each.percent,
            left: (steps > 0).then_some((steps, seconds)),
        })
    };
    running(ingress).filter_map(progress).collect()
}

/// From the start of the longest rollout to its last step. Its duration may come from settings that the dump lacks.
pub(super) fn rollout_seconds(ingress: &Object) -> i64 {
    let length = |each: ConfigurationRollout| {
        Some(
            each.future()
                .last()?
                .0
                .saturating_sub(each.step_params.start_time),
        )
    };
    let started = running(ingress).filter(|each| each.step_params.start_time > 0);
    Duration {
        nanos: started.filter_map(length).max().unwrap_or(0),
    }
    .seconds()
}

pub(super) fn reaches(ingress: &Object, revision: &str) -> bool {
    let paths = ingress.spec()["rules"]
        .items()
        .iter()
        .flat_map(|rule| rule["http"]["paths"].items());
    paths
        .flat_map(|path| path["splits"].items())
        .any(|split| split["serviceName"].str() == revision)
}

/// What each Revision gets of a Route's own host, and the tags that reach it.
pub(super) fn traffic(dump: &Dump, route: &Object) -> BTreeMap<Text, Traffic> {
    let host = Value::from(format!("{}.{}", route.name(), route.namespace()));
    let rules = dump
        .cluster
        .get(&key_for(route))
        .map_or(&[][..], |ingress| ingress.spec()["rules"].items());
    // The paths before the last are for requests that name a tag in a header.
    let path = rules
        .iter()
        .find(|rule| rule["hosts"].items().contains(&host))
        .and_then(|rule| rule["http"]["paths"].items().last());
    let listed = route.status()["traffic"].items();
    // In a rollout the status gives a tagged target's shares of the tag's own host, so the Ingress is the better source.
    let (shares, name) = path.map_or((listed, "revisionName"), |path| {
        (path["splits"].items(), "serviceName")
    });

    let mut by_revision = BTreeMap::new();
    let none = || Traffic {
        route: route.name().clone(),
        percent: 0,
        tags: Vec::new(),
    };
    for share in shares {
        let traffic = by_revision.entry(share[name].text()).or_insert_with(none);
        traffic.percent = traffic.percent.saturating_add(share["percent"].int());
    }
    for target in listed.iter().filter(|target| !target["tag"].is_empty()) {
        by_revision
            .entry(target["revisionName"].text())
            .or_insert_with(none)
            .tags
            .push(target["tag"].text());
    }
    by_revision
}
