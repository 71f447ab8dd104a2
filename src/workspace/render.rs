//! Turns a build's output into the objects that the unit's tool would apply.

use std::sync::Arc;

use super::build::Built;
use super::rendered::Rendered;
use super::unit::{Declaration, Unit};
use super::unplanned::{Change, undeployable};
use crate::input::is_for_serving;
use crate::kube::{DeployerChange, ManagedBy};
use crate::yaml::Patch;

pub(super) fn render(unit: &Unit, built: &Built) -> Rendered {
    let mut rendered = Rendered {
        is_partial: built.is_partial,
        diagnostics: built.input.diagnostics.clone(),
        ..Rendered::default()
    };
    let (files, declaration) = (&unit.files, unit.declaration());
    // Nothing says that these are applied as they are, so they may be templates. Plain files were checked for that when
    // they were found.
    let may_be_template =
        (unit.is_from_layout() && !unit.is_plain()) || declaration.is_some_and(|it| it.has_plugin);
    for manifest in built.objects().map(|it| unit.in_namespace(it)) {
        if may_be_template
            && is_for_serving(&manifest)
            && let Some(mut item) =
                undeployable::unplanned_object(files, &files.file_of(&manifest), &manifest)
        {
            item.change = Change::InputsOr(format!("{} {}", unit.id, manifest.body));
            rendered.leave_out(&manifest, item.with_inputs(Vec::new()));
        } else if let Some(declaration) = declaration {
            declaration.post_build.apply(files, manifest, &mut rendered);
        } else {
            rendered.manifests.push(manifest);
        }
    }
    for manifest in &rendered.manifests {
        rendered.secrets.add_object(manifest);
    }
    if let Some(declaration) = declaration {
        rendered.secrets.extend(&declaration.post_build.secrets);
        let overrides = &declaration.overrides;
        let patches_in = |spec| Patch::listed_in(spec, &|_| Vec::new());
        let patches: Arc<[Patch]> = overrides.iter().flat_map(patches_in).collect();
        let origins = rendered.manifests.iter_mut().map(|it| &mut it.origin);
        for origin in origins.chain(rendered.hints.iter_mut().map(|it| &mut it.origin)) {
            *origin = origin.clone().overridden_by(overrides, &patches);
        }
        // It goes first, since a manifest of the same Namespace is applied over it.
        rendered
            .manifests
            .splice(..0, declaration.namespace.clone());
        set_managed_by(&mut rendered, declaration, DeployerChange::Stays);
    }
    rendered
}

/// Records on each object which GitOps object applies and prunes it.
pub(super) fn set_managed_by(
    rendered: &mut Rendered,
    declaration: &Declaration,
    deployer_change: DeployerChange,
) {
    let deployer = Arc::clone(&declaration.deployer);
    let managed_by = Arc::new(ManagedBy {
        deployer,
        deployer_change,
    });
    for manifest in &mut rendered.manifests {
        manifest.managed_by = Some(Arc::clone(&managed_by));
    }
}
