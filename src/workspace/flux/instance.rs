//! The Flux Operator's FluxInstance, which takes the place of `flux bootstrap`.

use crate::kube::Manifest;
use crate::value::object;
use crate::workspace::declared::{Context, Declared};

/// The operator makes a source and a Kustomization of `sync`, and calls both after its own namespace by default.
pub(super) fn expand(instance: &Manifest, context: &Context) -> Declared {
    let sync = &instance.body["spec"]["sync"];
    let mut declared = Declared::default();
    let is_here = sync["kind"].str() == "GitRepository"
        && context
            .origins
            .is_this_repository(context.files, sync["url"].str(), sync["path"].str());
    if !is_here {
        return declared;
    }
    let name = sync["name"].as_str().unwrap_or(&instance.namespace);
    let kustomization = object! {
        apiVersion: "kustomize.toolkit.fluxcd.io/v1",
        kind: "Kustomization",
        metadata: object! {
            name: name,
            ownerReferences: [object! { kind: "FluxInstance", name: instance.name() }],
        },
        spec: object! {
            path: &sync["path"],
            prune: true,
            sourceRef: object! { kind: "GitRepository", name: name },
        },
    };
    let origin = instance.origin.clone();
    let made = Manifest::new(kustomization, origin, &instance.namespace);
    declared.objects.push(made);
    declared
}
