//! A reference to something that, on the evidence, is not there.

use super::surroundings::{
    Listed, Purpose, Reference, Surroundings, made_keys, may_be_made_elsewhere, references_of,
};
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, nearest, one_of, quote};
use crate::kube::names::{Form, placeholder_help};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Something that the object refers to is not there",
    reason: "A Route waits for the Revision or Configuration that it names, and a DomainMapping for its target and for a \
        claim on its domain. A mount of a volume that is not declared is refused at once. Those are \
        errors.\n\nAnything else that is absent from the input may be in the cluster, so it takes evidence, and is a \
        warning: the change deletes the object, a name is one letter off or is one that no object can have, the name \
        is only in another namespace, or the object lacks the key. That goes for what pods use, also those of an older Revision in `traffic`, for a \
        DomainMapping's TLS Secret, and for the Services that events are delivered to. An ExternalSecret, a \
        SealedSecret or a Certificate counts as its Secret, under the name that it gives it, and the first two with \
        their keys if they list them all. A Flux variable without a value is a warning too, and so is deleting \
        the Broker or the Channel that a Service gets its events from.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
        volumeMounts:
        - name: cache
          mountPath: /cache
",
        )],
        command: "knplan check",
    },
    remedy: "Correct the name, or add what is missing to the same namespace. Mark it `optional: true` if the pod can do \
        without. If the cluster has it, see that the dump for `--live` does too.",
};

const PULL_SECRET_TYPES: [&str; 2] = ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"];

/// An annotation with one of these in its key asks a controller to add data.
const FILLED_IN_BY: [&str; 4] = [
    "secret-generator.",
    "replicator.",
    "inject",
    "service-account.name",
];

/// How many of an object's keys a remedy lists.
const MOST_KEYS: usize = 8;

/// For a reference whose target is not in the input.
pub(super) fn check_absent(
    reference: &Reference,
    surroundings: &Surroundings,
) -> Option<Diagnostic> {
    if reference.is_optional {
        return None;
    }
    if surroundings.was_there(&reference.target) {
        return Some(deleted(reference, surroundings));
    }
    if let Some(warning) = impossible_name(reference) {
        return Some(warning);
    }
    let warning = of_its_maker(reference, surroundings)
        .or_else(|| misspelt(reference, surroundings))
        .or_else(|| of_another_kind(reference, surroundings))
        .or_else(|| in_another_namespace(reference, surroundings))?;
    let is_service = matches!(
        reference.purpose,
        Purpose::Requests | Purpose::Events | Purpose::Binding
    );
    if !is_service && may_be_made_elsewhere(&reference.target, surroundings) {
        return None;
    }
    Some(warning)
}

/// An older Revision has run, so only what the change takes away is evidence against it.
pub(super) fn check_pinned(reference: &Reference, surroundings: &Surroundings) -> Vec<Diagnostic> {
    if surroundings.has(&reference.target) {
        return check_contents(reference, surroundings);
    }
    let target = &reference.target;
    if reference.is_optional || !surroundings.was_there(target) || surroundings.may_have(target) {
        return Vec::new();
    }
    vec![deleted(reference, surroundings)]
}

fn deleted(reference: &Reference, surroundings: &Surroundings) -> Diagnostic {
    let Reference { target, .. } = reference;
    let planned = surroundings.planned;
    // Nobody wrote the Kubernetes Service behind an address.
    let written = match planned.before.get(target) {
        Some(object) => &planned.before.root_of(object).key,
        None => target,
    };
    let what = match planned.after.get(written) {
        Some(_) => format!("the address {} of the {written}", quote(&target.name)),
        None => format!("the {written}"),
    };
    let help = match reference.purpose {
        Purpose::Events | Purpose::Binding => "keep it, or change or remove this too",
        Purpose::PinnedPod => "keep it for as long as the Revision is in `traffic`",
        _ => "keep it, or see that something else puts it in the cluster",
    };
    let message = format!("this change deletes {what}, and {}", reference.effect());
    warning(reference.field, message, help)
}

/// Nothing checks the name in most references, so `NAMESPACE/NAME` is accepted, and finds nothing.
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

/// The name of an ExternalSecret or the like, in place of that of its Secret.
fn of_its_maker(reference: &Reference, surroundings: &Surroundings) -> Option<Diagnostic> {
    let target = &reference.target;
    let (maker, name) = surroundings.inventory(target.kind).maker_called(target)?;
    // A maker is often named after its application, and so is a Secret that is kept out of git.
    let made = target.sibling(target.kind, name.clone());
    let uses = references_of(reference.manifest, surroundings);
    let is_certificate = maker.body["kind"].str() == "Certificate";
    let fits = match made_keys(maker) {
        Some(keys) => reference.keys.iter().all(|key| keys.contains(&key.str())),
        None => !is_certificate || reference.purpose == Purpose::TlsSecret,
    };
    if name.is_empty() || !fits || uses.iter().any(|other| other.target == made) {
        return None;
    }
    let message = format!(
        "the input has no {target}: {} makes one called {}",
        maker.title(),
        quote(name)
    );
    let help = format!(
        "write that name. Unless something else makes this one, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

fn misspelt(reference: &Reference, surroundings: &Surroundings) -> Option<Diagnostic> {
    let target = &reference.target;
    let near = surroundings.inventory(target.kind).near(target)?;
    if is_meant_apart(
        reference,
        &target.sibling(target.kind, near.clone()),
        surroundings,
    ) {
        return None;
    }
    let message = format!(
        "the input has no {}, but it has {}",
        described(reference),
        quote(near)
    );
    let help = format!(
        "correct the name. Unless something else makes it, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

/// Whether the manifest uses the `near` object too, for something that this reference would only repeat or could not read.
fn is_meant_apart(reference: &Reference, near: &Key, surroundings: &Surroundings) -> bool {
    let mut uses = references_of(reference.manifest, surroundings);
    uses.retain(|other| other.target == *near);
    if uses.is_empty() || reference.purpose != Purpose::Pod {
        return false;
    }
    if reference.keys.is_empty() {
        return uses.iter().any(|other| other.keys.is_empty());
    }
    let Some(manifest) = surroundings.inventory(near.kind).manifest(near) else {
        return false;
    };
    let present = keys_of(&manifest.body);
    !reference
        .keys
        .iter()
        .any(|key| present.contains(&key.str()))
}

/// A Secret for a ConfigMap, or a plain Service for a Knative one.
fn of_another_kind(reference: &Reference, surroundings: &Surroundings) -> Option<Diagnostic> {
    let target = &reference.target;
    // An application often has both a ConfigMap and a Secret of its name, and only the ConfigMap is in git.
    let (other, help) = match target.kind {
        Kind::ConfigMap => (Kind::Secret, "refer to it as a Secret"),
        Kind::KnativeService => (Kind::Service, "write `apiVersion: v1`"),
        _ => return None,
    };
    surroundings
        .inventory(other)
        .manifest(&target.namesake(other))?;
    let message = format!(
        "the input has no {}, but it has a {} of that name",
        described(reference),
        other.title()
    );
    let help = format!(
        "{help}. Unless something else makes it, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

fn in_another_namespace(reference: &Reference, surroundings: &Surroundings) -> Option<Diagnostic> {
    let target = &reference.target;
    let namesakes = surroundings.inventory(target.kind).namesakes(target);
    let other = namesakes.first()?.manifest();
    // What names no namespace goes to whichever `kubectl apply` is given.
    let all_are_placed = namesakes
        .iter()
        .all(|namesake| namesake.manifest().has_certain_namespace());
    if reference.is_doubtful || !all_are_placed || !reference.manifest.has_certain_namespace() {
        return None;
    }
    let message = format!(
        "the input has the {} in {}, and not in {}",
        described(reference),
        quote(&other.namespace),
        quote(&target.namespace)
    );
    let remedy = match reference.purpose {
        Purpose::Events => "name its namespace here",
        _ => "put the two in one namespace",
    };
    let help = format!(
        "{remedy}. Unless something else makes it, {}",
        reference.effect()
    );
    Some(warning(reference.field, message, help))
}

/// An address stands for a Service of either kind.
fn described(reference: &Reference) -> String {
    let target = &reference.target;
    match target.kind {
        Kind::Service => format!("Service {}", quote(&target.name)),
        Kind::KnativeService => format!("Knative {target}"),
        _ => target.to_string(),
    }
}

/// For a reference whose target is in the input.
pub(super) fn check_contents(
    reference: &Reference,
    surroundings: &Surroundings,
) -> Vec<Diagnostic> {
    let target = &reference.target;
    if reference.is_optional || !matches!(target.kind, Kind::ConfigMap | Kind::Secret) {
        return Vec::new();
    }
    let inventory = surroundings.inventory(target.kind);
    if let [Listed::MadeFor(maker)] = inventory.get(target) {
        return check_made(reference, maker);
    }
    let is_also_made = inventory
        .get(target)
        .iter()
        .any(|listed| matches!(listed, Listed::MadeFor(_)));
    let Some(manifest) = inventory.manifest(target).filter(|_| !is_also_made) else {
        return Vec::new();
    };
    if reference.purpose == Purpose::PullSecret {
        return Vec::from_iter(wrong_type(reference, &manifest.body));
    }
    let mut present = keys_of(&manifest.body);
    let earlier = surroundings.planned.before.get(target);
    // One that has always been empty is there to be filled.
    let is_placeholder = present.is_empty() && earlier.is_none_or(|it| keys_of(it).is_empty());
    if is_placeholder || is_filled_in(&manifest.body) {
        return Vec::new();
    }
    if surroundings.planned.has_dump
        && let Some(live) = earlier
    {
        // An apply leaves the keys that others have added.
        present.extend(keys_of(live));
    }
    check_keys(reference, &format!("the {target}"), present)
}

fn check_made(reference: &Reference, maker: &Manifest) -> Vec<Diagnostic> {
    let is_added_to = is_filled_in(&maker.body) || is_filled_in(&maker.body["spec"]["template"]);
    match made_keys(maker) {
        Some(keys) if !is_added_to && reference.purpose != Purpose::PullSecret => {
            check_keys(reference, &maker.title(), keys)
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
        None if (1..=MOST_KEYS).contains(&present.len()) => {
            format!("add the key, or read {}", one_of(present))
        }
        None => "add the key, or do without it".into(),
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

/// Whether what the cluster gets is not what is written: SOPS decrypts it, or a controller adds to it.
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
