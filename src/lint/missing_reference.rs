//! A reference to an object that the input shows to be missing.

use super::related::{
    Presence, Purpose, Reference, RelatedObjects, may_be_made_elsewhere, produced_keys,
    references_of,
};
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, nearest, one_of, quote};
use crate::kube::names::{Form, placeholder_help};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "The object refers to something that is missing",
    reason: "A Route waits for the Revision or Configuration that it names. A DomainMapping waits for its target \
        and for a claim on its domain. A mount of an undeclared volume is rejected at once. These cases are \
        errors.\n\nAny other object that is not in your manifests may still be in the cluster. So knplan warns only if it \
        has evidence: the change deletes the object, the name looks like a typo or is not a valid name, the object \
        exists only in another namespace, or it lacks the key. knplan checks what pods use (including the pods of an \
        older Revision in `traffic`), a DomainMapping's TLS Secret, and the Services that events are delivered \
        to.\n\nAn ExternalSecret, a SealedSecret or a Certificate counts as the Secret that it creates. The keys of an \
        ExternalSecret or a SealedSecret are checked if it lists them all. knplan also warns of a Flux variable \
        without a value, and of deleting the Broker or Channel that a Service gets its events from.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "        volumeMounts:",
            "        - name: cache",
            "          mountPath: /cache",
        ],
    )]),
    remedy: "Correct the name, or add the missing object to the same namespace. Mark the reference `optional: \
        true` if the pod can run without it. If the cluster has the object, make sure that the dump for `--live` \
        includes it.",
};

const PULL_SECRET_TYPES: [&str; 2] = ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"];

/// An annotation with one of these in its key asks a controller to add data.
const FILLED_IN_BY: [&str; 4] = [
    "secret-generator.",
    "replicator.",
    "inject",
    "service-account.name",
];

/// The help lists an object's keys only if there are at most this many.
const MAX_KEYS: usize = 8;

/// For a reference whose target is not in the input.
pub(super) fn check_absent(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    if reference.is_optional {
        return None;
    }
    if related.was_there(&reference.target) {
        return Some(deleted(reference, related));
    }
    if let Some(warning) = impossible_name(reference) {
        return Some(warning);
    }
    let warning = names_the_producer(reference, related)
        .or_else(|| misspelt(reference, related))
        .or_else(|| of_another_kind(reference, related))
        .or_else(|| in_another_namespace(reference, related))?;
    let is_service = matches!(
        reference.purpose,
        Purpose::Requests | Purpose::Events | Purpose::Binding
    );
    if !is_service && may_be_made_elsewhere(&reference.target, related) {
        return None;
    }
    Some(warning)
}

/// An older Revision has already run, so its references are reported only if the change breaks them.
pub(super) fn check_pinned(reference: &Reference, related: &RelatedObjects) -> Vec<Diagnostic> {
    if related.has(&reference.target) {
        return check_contents(reference, related);
    }
    let target = &reference.target;
    if reference.is_optional || !related.was_there(target) || related.may_have(target) {
        return Vec::new();
    }
    vec![deleted(reference, related)]
}

fn deleted(reference: &Reference, related: &RelatedObjects) -> Diagnostic {
    let Reference { target, .. } = reference;
    let planned = related.planned;
    // Name the Knative object that the user wrote, and not the Kubernetes Service that Knative created for it.
    let written = match planned.before.get(target) {
        Some(object) => &planned.before.root_of(object).key,
        None => target,
    };
    let what = match planned.after.get(written) {
        Some(_) => format!("the address {} of the {written}", quote(&target.name)),
        None => format!("the {written}"),
    };
    let help = match reference.purpose {
        Purpose::Events | Purpose::Binding => "keep it, or change or remove this reference too",
        Purpose::PinnedPod => "keep it for as long as the Revision is in `traffic`",
        _ => "keep it, or make sure that something else puts it in the cluster",
    };
    let message = format!("this change deletes {what}, and {}", reference.effect());
    warning(reference.field, message, help)
}

/// The name in most references is not validated, so `NAMESPACE/NAME` is accepted but matches no object.
fn impossible_name(reference: &Reference) -> Option<Diagnostic> {
    let Key { kind, name, .. } = &reference.target;
    let is_placeholder = placeholder_help(name).is_some() || name.contains('%');
    if reference.field.str() != name || Form::Subdomain.fits(name) || is_placeholder {
        return None;
    }
    let message = format!(
        "no {} can have the name {}, so {}",
        kind.title(),
        quote(name),
        reference.effect()
    );
    let help = match name.contains('/') {
        true => "write the name alone, and put the two objects in one namespace",
        false => Form::Subdomain.rule(),
    };
    Some(warning(reference.field, message, help))
}

/// The reference names an ExternalSecret or a similar resource, instead of the Secret that it creates.
fn names_the_producer(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    let (producer, name) = related.inventory(target.kind).producer_named(target)?;
    // The match may be a coincidence: an ExternalSecret and an unrelated Secret that is not in git are often both named
    // after the application.
    let made = target.sibling(target.kind, name.clone());
    let uses = references_of(reference.manifest, related);
    let is_certificate = producer.body["kind"].str() == "Certificate";
    let fits = match produced_keys(producer) {
        Some(keys) => reference.keys.iter().all(|key| keys.contains(&key.str())),
        None => !is_certificate || reference.purpose == Purpose::TlsSecret,
    };
    if name.is_empty() || !fits || uses.iter().any(|other| other.target == made) {
        return None;
    }
    let message = format!(
        "your manifests have no {target}: {} creates a Secret called {}",
        producer.title(),
        quote(name)
    );
    let help = format!(
        "write that name. Unless something else creates this Secret, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

fn misspelt(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    let near = related.inventory(target.kind).near(target)?;
    if is_intentionally_different(
        reference,
        &target.sibling(target.kind, near.clone()),
        related,
    ) {
        return None;
    }
    let message = format!(
        "your manifests have no {}, but they have {}",
        described(reference),
        quote(near)
    );
    let help = format!(
        "correct the name. Unless something else creates the missing object, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

/// Whether the similar name is probably not a typo: the manifest already uses the `near` object, and pointing this
/// reference at it would be redundant or would find none of the keys.
fn is_intentionally_different(reference: &Reference, near: &Key, related: &RelatedObjects) -> bool {
    let mut uses = references_of(reference.manifest, related);
    uses.retain(|other| other.target == *near);
    if uses.is_empty() || reference.purpose != Purpose::Pod {
        return false;
    }
    if reference.keys.is_empty() {
        return uses.iter().any(|other| other.keys.is_empty());
    }
    let Some(manifest) = related.inventory(near.kind).manifest(near) else {
        return false;
    };
    let present = keys_of(&manifest.body);
    !reference
        .keys
        .iter()
        .any(|key| present.contains(&key.str()))
}

/// The reference asks for a ConfigMap but the input has a Secret, or for a Knative Service but it has a Kubernetes one.
fn of_another_kind(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    // A missing Secret is not matched to a ConfigMap: an application often has both under one name, with only the
    // ConfigMap in git.
    let (other, help) = match target.kind {
        Kind::ConfigMap => (Kind::Secret, "refer to it as a Secret"),
        Kind::KnativeService => (Kind::Service, "write `apiVersion: v1`"),
        _ => return None,
    };
    related
        .inventory(other)
        .manifest(&target.with_kind(other))?;
    let message = format!(
        "your manifests have no {}, but they have a {} of that name",
        described(reference),
        other.title()
    );
    let help = format!(
        "{help}. Unless something else creates the missing object, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

fn in_another_namespace(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    let same_name = related.inventory(target.kind).in_any_namespace(target);
    let other = same_name.first()?.manifest();
    // An object without a namespace goes to the namespace that `kubectl apply` is given.
    let all_have_namespaces = same_name
        .iter()
        .all(|it| it.manifest().has_certain_namespace());
    if reference.may_be_external
        || !all_have_namespaces
        || !reference.manifest.has_certain_namespace()
    {
        return None;
    }
    let message = format!(
        "your manifests have the {} in {}, and not in {}",
        described(reference),
        quote(&other.namespace),
        quote(&target.namespace)
    );
    let remedy = match reference.purpose {
        Purpose::Events => "name its namespace here",
        _ => "put the two objects in one namespace",
    };
    let help = format!(
        "{remedy}. Unless something else creates the missing object, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

/// A URL may point at a Kubernetes Service or a Knative Service.
fn described(reference: &Reference) -> String {
    let target = &reference.target;
    match target.kind {
        Kind::Service => format!("Service {}", quote(&target.name)),
        Kind::KnativeService => format!("Knative {target}"),
        _ => target.to_string(),
    }
}

/// For a reference whose target is in the input.
pub(super) fn check_contents(reference: &Reference, related: &RelatedObjects) -> Vec<Diagnostic> {
    let target = &reference.target;
    if reference.is_optional || !matches!(target.kind, Kind::ConfigMap | Kind::Secret) {
        return Vec::new();
    }
    let inventory = related.inventory(target.kind);
    if let [Presence::CreatedFor(producer)] = inventory.get(target) {
        return check_generated_secret(reference, producer);
    }
    let is_also_made = inventory
        .get(target)
        .iter()
        .any(|presence| matches!(presence, Presence::CreatedFor(_)));
    let Some(manifest) = inventory.manifest(target).filter(|_| !is_also_made) else {
        return Vec::new();
    };
    if reference.purpose == Purpose::PullSecret {
        return Vec::from_iter(wrong_type(reference, &manifest.body));
    }
    let mut present = keys_of(&manifest.body);
    let earlier = related.planned.before.get(target);
    // An object that has always been empty is probably filled in by something else.
    let is_placeholder = present.is_empty() && earlier.is_none_or(|it| keys_of(it).is_empty());
    if is_placeholder || is_filled_in(&manifest.body) {
        return Vec::new();
    }
    if related.planned.has_dump
        && let Some(live) = earlier
    {
        // An apply leaves the keys that others have added.
        present.extend(keys_of(live));
    }
    check_keys(reference, &format!("the {target}"), present)
}

fn check_generated_secret(reference: &Reference, producer: &Manifest) -> Vec<Diagnostic> {
    let is_added_to =
        is_filled_in(&producer.body) || is_filled_in(&producer.body["spec"]["template"]);
    match produced_keys(producer) {
        Some(keys) if !is_added_to && reference.purpose != Purpose::PullSecret => {
            check_keys(reference, &producer.title(), keys)
        }
        _ => Vec::new(),
    }
}

/// `holder` names the object in which the `present` keys are written.
fn check_keys(reference: &Reference, holder: &str, mut present: Vec<&str>) -> Vec<Diagnostic> {
    present.sort_unstable();
    present.dedup();

    let mut warnings = Vec::new();
    let is_lacking = |key: &&Field| !matches!(key.str(), "" | ".") && !present.contains(&key.str());
    for key in reference.keys.iter().filter(is_lacking) {
        warnings.push(missing_key(
            reference,
            holder,
            *key,
            &reference.effect(),
            &present,
        ));
    }
    for key in reference.mounted_keys.iter().filter(is_lacking) {
        let effect = "an empty directory is mounted in its place";
        warnings.push(missing_key(reference, holder, *key, effect, &present));
    }
    // Istio also reads `cert`.
    if reference.purpose == Purpose::TlsSecret
        && !present.contains(&"tls.crt")
        && !present.contains(&"cert")
    {
        let message = format!("{holder} has no key `tls.crt`, so {}", reference.effect());
        warnings.push(warning(
            reference.field,
            message,
            "use a Secret of the type `kubernetes.io/tls`",
        ));
    }
    warnings
}

fn missing_key(
    reference: &Reference,
    holder: &str,
    key: Field,
    effect: &str,
    present: &[&str],
) -> Diagnostic {
    let message = format!("{holder} has no key {}, and {effect}", quote(key.str()));
    let help = match nearest(key.str(), present.iter().copied()) {
        Some(near) => format!("did you mean {}?", quote(near)),
        None if reference.purpose == Purpose::PinnedPod => {
            "keep the key for as long as the Revision is in `traffic`".into()
        }
        None if (1..=MAX_KEYS).contains(&present.len()) => {
            format!("add the key, or refer to {}", one_of(present))
        }
        None => "add the key, or remove this reference".into(),
    };
    warning(key, message, help)
}

fn wrong_type(reference: &Reference, secret: &Value) -> Option<Diagnostic> {
    let written = secret["type"].as_str().unwrap_or("Opaque");
    if PULL_SECRET_TYPES.contains(&written) || is_filled_in(secret) {
        return None;
    }
    let message = format!(
        "the {} has the type {}, so it is not used to pull images",
        reference.target,
        quote(written)
    );
    let help = format!(
        "give it the type `{}`, and the key `.dockerconfigjson`",
        PULL_SECRET_TYPES[0]
    );
    Some(warning(reference.field, message, help))
}

fn keys_of(object: &Value) -> Vec<&str> {
    let mut keys = Vec::new();
    for field in ["data", "stringData", "binaryData"] {
        keys.extend(object[field].map().keys().map(|key| key.as_str()));
    }
    keys
}

/// Whether the data in the cluster differs from the manifest's, because SOPS decrypts it or a controller adds keys.
fn is_filled_in(object: &Value) -> bool {
    let mut annotations = object["metadata"]["annotations"].map().keys();
    object["sops"].exists()
        || annotations.any(|key| FILLED_IN_BY.iter().any(|sign| key.contains(sign)))
}

fn warning(field: Field, message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic::warning(Code::MissingReference, message)
        .on(field)
        .help(help)
}
