//! The Flux Operator's FluxInstance, which takes the place of `flux bootstrap`.

use super::objects::{FluxInstanceSpec, WithSpec};
use crate::kube::Manifest;
use crate::value::object;
use crate::workspace::declared::{Context, Declared, Expanded};

/// From `spec.sync` the operator creates a source and a Kustomization. By default both are named after its namespace.
pub(super) fn expand(context: &Context, declared: &mut Declared) -> Expanded {
    let instance = context.object;
    let FluxInstanceSpec { sync } = context.decode::<WithSpec<_>>(instance)?.spec;
    if sync.kind != "GitRepository" || !context.is_here(&sync.url, &sync.path) {
        return Ok(());
    }
    let name = sync.name.as_deref().unwrap_or(&instance.namespace);
    let kustomization = object! {
        apiVersion: "kustomize.toolkit.fluxcd.io/v1",
        kind: "Kustomization",
        metadata: object! {
            name: name,
            ownerReferences: [object! { kind: "FluxInstance", name: instance.name() }],
        },
        spec: object! {
            path: &sync.path,
            prune: true,
            sourceRef: object! { kind: "GitRepository", name: name },
        },
    };
    let origin = instance.origin.clone();
    let made = Manifest::new(kustomization, origin, &instance.namespace);
    declared.objects.push(made);
    Ok(())
}
