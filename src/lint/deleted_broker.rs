//! `missing-reference`: the change deletes a Broker or a Channel that a Service gets its events from.

use rustc_hash::FxHashSet;

use super::related::{Purpose, RelatedObjects, references_of};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Kind, Manifest};
use crate::value::{Field, Step};

/// Whether an object is a Broker or a Channel of any implementation.
pub(crate) fn is_broker_or_channel(manifest: &Manifest) -> bool {
    let kind = manifest.body["kind"].str();
    (kind == "Broker" || kind.ends_with("Channel")) && manifest.group().ends_with(".knative.dev")
}

pub(crate) fn is_subscriber(manifest: &Manifest) -> bool {
    matches!(manifest.body["kind"].str(), "Trigger" | "Subscription")
        && manifest.group().ends_with(".knative.dev")
}

pub(super) fn check(related: &RelatedObjects) -> Vec<Diagnostic> {
    let planned = related.planned;
    let deleted = planned.deleted.iter().filter(|it| is_broker_or_channel(it));
    let deleted: FxHashSet<_> = deleted
        .map(|it| (it.body["kind"].str(), it.namespace.as_str(), it.name()))
        .collect();
    let mut warnings = Vec::new();
    for manifest in planned
        .objects()
        .filter(|it| !deleted.is_empty() && is_subscriber(it))
    {
        let spec = Field::root(&manifest.body).at("spec");
        let (kind, namespace, field) = match spec.get("channel").or(spec.get("brokerRef")) {
            Some(reference) => (
                reference.at("kind").str(),
                reference.at("namespace").str(),
                reference.at("name"),
            ),
            None => ("Broker", "", spec.at("broker")),
        };
        let name = field.value().as_str().unwrap_or("default");
        let namespace = if namespace.is_empty() {
            &manifest.namespace
        } else {
            namespace
        };
        // Eventing's sugar controller makes such a Broker again.
        let is_injected = manifest.body["metadata"]["annotations"]["eventing.knative.dev/injection"]
            .str() == "enabled";
        if is_injected || !deleted.contains(&(kind, namespace, name)) {
            continue;
        }
        for reference in references_of(manifest, related) {
            let is_the_subscriber =
                reference.field.path().0.get(1).and_then(Step::as_key) == Some("subscriber");
            let target = &reference.target;
            let is_knative_service =
                target.kind != Kind::Service || related.has(&target.with_kind(Kind::Route));
            if reference.purpose == Purpose::Events && is_the_subscriber && is_knative_service {
                let message = format!(
                    "this change deletes the {} {}, so the Service {} gets no more events from {}",
                    kind.escape_default(),
                    quote(name),
                    quote(&target.name),
                    manifest.title()
                );
                let warning = Diagnostic::warning(Code::MissingReference, message)
                    .help("keep it, or change or remove this reference too");
                warnings.push(manifest.locate(warning.on(field)));
            }
        }
    }
    warnings
}
