//! A reference that kustomize does not update when it renames the target or changes its namespace.

use super::kustomized::Kustomized;
use super::related::{Reference, RelatedObjects};
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::settings::{Settings, is_modelled, is_settings};
use crate::value::{Field, FieldPath, Text};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "kustomize renames or moves an object, but does not update the reference to it",
    reason: "`namePrefix`, `nameSuffix` and `namespace` change every object, but only those references that \
        kustomize knows about. In Knative's kinds it knows only `secretKeyRef`. So references to a ConfigMap, a \
        ServiceAccount, a PersistentVolumeClaim, a Revision in `traffic`, or the target of a DomainMapping or a \
        Trigger keep the old name. A DomainMapping's name is its host, which `nameSuffix` breaks. Knative also does \
        not find its `config-*` ConfigMaps if they are renamed.",
    example: Example::check(&[
        (
            "kustomization.yaml",
            "\
namePrefix: prod-
resources:
- app.yaml
",
        ),
        (
            "app.yaml",
            "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
        envFrom:
        - configMapRef:
            name: tuning
",
        ),
    ]),
    remedy: "Teach kustomize the field with a `nameReference` under `configurations`, or write the final name with a \
        patch.",
};

const TEACH_IT: &str =
    "list this field in a `nameReference` under kustomize's `configurations`, or";

/// For a reference whose target is not in the input.
pub(super) fn check(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    renamed(reference, related).or_else(|| moved(reference, related))
}

fn renamed(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    let (name, cause) = renamed_with_referrer(reference, related)
        .or_else(|| renamed_separately(target, related))?;
    let message = format!(
        "{cause} renames {} to {}, but does not update this reference, so {}",
        quote(&target.name),
        quote(&name),
        reference.effect()
    );
    Some(warning(
        reference.field,
        message,
        format!("{TEACH_IT} write the new name"),
    ))
}

/// The target's new name, if it got the same prefix and suffix as the object that refers to it.
fn renamed_with_referrer(
    reference: &Reference,
    related: &RelatedObjects,
) -> Option<(Text, &'static str)> {
    let affixes = Kustomized::of(reference.manifest)?.affixes()?;
    let target = &reference.target;
    let inventory = related.inventory(target.kind);
    let renamed = target.sibling(target.kind, affixes.around(&target.name));
    if inventory.get(&renamed).is_empty() {
        return Some((inventory.hashed(&renamed)?.clone(), affixes.cause()));
    }
    Some((renamed.name, affixes.cause()))
}

/// The target's new name, if it is renamed by a kustomization that does not include the referring object.
fn renamed_separately(target: &Key, related: &RelatedObjects) -> Option<(Text, &'static str)> {
    let inventory = related.inventory(target.kind);
    for name in inventory.names_in_namespace_of(target) {
        if name.contains(target.name.as_str())
            && let Some(presence) = inventory
                .get(&target.sibling(target.kind, name.clone()))
                .first()
            && let Some(built) = Kustomized::of(presence.manifest())
            && built.original_name() == target.name
            && let Some(affixes) = built.affixes()
        {
            return Some((name.clone(), affixes.cause()));
        }
    }
    None
}

/// A reference that still names the target's old namespace, after kustomize has moved the target.
fn moved(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let Reference {
        manifest, target, ..
    } = reference;
    // Admission refuses a DomainMapping that points into another namespace.
    if target.namespace == manifest.namespace
        || reference.may_be_external
        || manifest.kind().is_some()
    {
        return None;
    }
    Kustomized::of(manifest)?.setting("namespace", |namespace| {
        namespace.str() == manifest.namespace
    })?;
    if !related.has(&Key::new(
        target.kind,
        &manifest.namespace,
        target.name.clone(),
    )) {
        return None;
    }
    let message = format!(
        "kustomize's `namespace` moves {} to {}, but this reference still points to the namespace {}, so {}",
        quote(&target.name),
        quote(&manifest.namespace),
        quote(&target.namespace),
        reference.effect()
    );
    Some(warning(
        reference.field,
        message,
        "refer to it by a `ref` without a `namespace`",
    ))
}

/// For a pinned Revision that is not in the plan.
pub(super) fn check_pin(
    parent: &Manifest,
    pin: Field,
    related: &RelatedObjects,
) -> Option<Diagnostic> {
    let built = Kustomized::of(parent)?;
    let affixes = built.affixes()?;
    let (owner, _) = pin.str().rsplit_once('-')?;
    let owner = match parent.kind()? {
        Kind::KnativeService if pin.str().starts_with(&format!("{}-", parent.name())) => {
            return None;
        }
        Kind::KnativeService => built.original_name(),
        _ => owner,
    };
    let rest = pin.str().strip_prefix(owner)?.strip_prefix('-')?;
    let renamed = affixes.around(owner);
    let has_configuration =
        |name: &str| related.has(&Key::new(Kind::Configuration, &parent.namespace, name));
    if has_configuration(owner) || !has_configuration(&renamed) {
        return None;
    }
    let message = format!(
        "{} renames {} to {}, which renames its Revisions too, but does not update this reference",
        affixes.cause(),
        quote(owner),
        quote(&renamed)
    );
    let help = format!(
        "write {} with a patch in that kustomization",
        quote(&format!("{renamed}-{rest}"))
    );
    Some(warning(pin, message, help))
}

/// A prefix usually gives another host in the same domain, which may be intended. A suffix changes the top-level
/// domain.
pub(super) fn check_host(mapping: &Manifest) -> Option<Diagnostic> {
    let built = Kustomized::of(mapping)?;
    let affixes = built.affixes()?;
    let host = built.original_name();
    let is_bare_domain = host.matches('.').count() == 1;
    let breaks_start =
        is_bare_domain && !affixes.prefix.is_empty() && !affixes.prefix.ends_with('.');
    let breaks_end = !affixes.suffix.is_empty() && !affixes.suffix.contains('.');
    if !breaks_start && !breaks_end {
        return None;
    }
    let message = format!(
        "{} turns the host {} into {}, which is in another domain",
        affixes.cause(),
        quote(host),
        quote(mapping.name())
    );
    let help = "keep the DomainMapping in a kustomization that does not rename it";
    Some(warning(FieldPath::of(&["metadata", "name"]), message, help))
}

/// For a ConfigMap. Knative looks for its settings under fixed names.
pub(super) fn check_settings(config_map: &Manifest, settings: &Settings) -> Option<Diagnostic> {
    if config_map.namespace != settings.config_maps.namespace() || is_settings(config_map) {
        return None;
    }
    let built = Kustomized::of(config_map)?;
    let affixes = built.affixes()?;
    if !is_modelled(built.original_name()) {
        return None;
    }
    let message = format!(
        "{} renames {} to {}, which Knative does not read",
        affixes.cause(),
        quote(built.original_name()),
        quote(config_map.name())
    );
    let help = "keep Knative's settings in a kustomization that does not rename them";
    Some(warning(FieldPath::of(&["metadata", "name"]), message, help))
}

fn warning(field: impl Into<FieldPath>, message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic::warning(Code::RenamedReference, message)
        .on(field)
        .help(help)
}
