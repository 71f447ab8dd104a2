//! A reference to a generated ConfigMap or Secret, without the hash that kustomize adds to its name.

use super::kustomized::Kustomized;
use super::related::{Inventory, Reference, RelatedObjects};
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, quote};
use crate::kube::Kind;
use crate::value::Value;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "The pod refers to `name`, and your manifests have only kustomize's `name-HASH`",
    reason: "kustomize adds a hash to the name of each ConfigMap and Secret that it generates, and updates the \
        references in Kubernetes' own kinds. It knows few of the reference fields in Knative's kinds, so those fields \
        keep the old name, and the pod cannot start.",
    example: Example::check(&[(
        "app.yaml",
        "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning-7g2h5k9m4t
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
    )]),
    remedy: "Teach kustomize the field with a `nameReference` under `configurations`, or set `disableNameSuffixHash: \
        true`.",
};

/// For a reference whose target is not in the input.
pub(super) fn check(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    let inventory = related.inventory(target.kind);
    let Some(hashed) = inventory.hashed(target) else {
        return check_without_namespace(reference, inventory);
    };
    let message = format!("your manifests have no {target}, only {}", quote(hashed));
    let help = "list this field in a `nameReference` under kustomize's `configurations`, or set `disableNameSuffixHash: true`";
    Some(
        Diagnostic::warning(Code::UnhashedReference, message)
            .on(reference.field)
            .help(help),
    )
}

/// If the referring object has a namespace and the generated one has none, kustomize does not update the reference,
/// even in a field that it knows.
fn check_without_namespace(reference: &Reference, inventory: &Inventory) -> Option<Diagnostic> {
    let target = &reference.target;
    let hashed = inventory.hashed_without_namespace(target)?;
    // An object that another build generates is not meant for this reference.
    let generates = |list: &Value| {
        list.items()
            .iter()
            .any(|it| it["name"].str() == target.name)
    };
    let generator = match target.kind {
        Kind::Secret => "secretGenerator",
        _ => "configMapGenerator",
    };
    Kustomized::of(reference.manifest)?.setting(generator, generates)?;
    let message = format!(
        "your manifests have no {target}, only {}, which kustomize generates without a namespace",
        quote(hashed)
    );
    let help = format!(
        "set `namespace: {}` in the kustomization. Outside `secretKeyRef`, it also needs a `nameReference` under `configurations`",
        target.namespace
    );
    let warning = Diagnostic::warning(Code::UnhashedReference, message);
    Some(warning.on(reference.field).help(help))
}
