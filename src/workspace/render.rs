//! Turns a build's output into the objects that the unit's tool would apply.

use std::sync::Arc;

use super::build::Built;
use super::rendered::Rendered;
use super::undeployable;
use super::unit::{Declaration, Unit};
use crate::input::is_for_serving;
use crate::kube::{Delivery, Fate};
use crate::yaml::Patch;

pub(super) fn render(unit: &Unit, built: &Built) -> Rendered {
    let mut rendered = Rendered {
        is_partial: built.is_partial,
        ..Rendered::default()
    };
    rendered
        .input
        .diagnostics
        .clone_from(&built.input.diagnostics);
    // Nothing says that these are applied as they are, so they may be templates. Plain files were checked for that when
    // they were found.
    let may_be_template = (unit.is_from_layout() && !unit.is_plain())
        || unit.declaration().is_some_and(|it| it.has_plugin);
    for written in &built.input.manifests {
        let manifest = unit.in_namespace(written);
        if may_be_template && is_for_serving(&manifest) {
            let file = unit.files.file_of(&manifest);
            if let Some(unplanned_item) =
                undeployable::unplanned_object(&unit.files, &file, &manifest)
            {
                let evidence = format!("{} {}", unit.id, manifest.body);
                rendered.leave_out(
                    &manifest,
                    unplanned_item
                        .with_fingerprint(evidence, Vec::new())
                        .whole(),
                );
                continue;
            }
        }
        match unit.declaration() {
            Some(declaration) => declaration
                .post_build
                .apply(&unit.files, manifest, &mut rendered),
            None => rendered.input.manifests.push(manifest),
        }
    }
    for manifest in &rendered.input.manifests {
        rendered.secrets.add_object(manifest);
    }
    if let Some(declaration) = unit.declaration() {
        rendered.secrets.extend(&declaration.post_build.secrets);
        let specs = declaration.overrides.iter();
        let patches = specs.flat_map(|it| Patch::listed_in(it, &|_| Vec::new()));
        let patches: Arc<[Patch]> = patches.collect();
        let origins = rendered.input.manifests.iter_mut().map(|it| &mut it.origin);
        for origin in origins.chain(rendered.hints.iter_mut().map(|it| &mut it.origin)) {
            *origin = origin
                .clone()
                .overridden_by(&declaration.overrides, &patches);
        }
        // It goes first, since a manifest of the same Namespace is applied over it.
        let namespace = declaration.namespace.clone();
        rendered.input.manifests.splice(..0, namespace);
        set_delivery(&mut rendered, declaration, Fate::Stays);
    }
    rendered
}

/// Records on each object which GitOps object applies and prunes it.
pub(super) fn set_delivery(rendered: &mut Rendered, declaration: &Declaration, owner_fate: Fate) {
    let delivery = Arc::new(Delivery {
        owner: Arc::clone(&declaration.deployer),
        owner_fate,
    });
    for manifest in &mut rendered.input.manifests {
        manifest.delivery = Some(Arc::clone(&delivery));
    }
}
