//! Renders the template with one set of parameters, which gives an Application.

use super::generator::Generator;
use super::node::Node;
use super::parameters::{Data, Parameters};
use super::render::{Part, Renderer};
use super::{Skipped, patch};
use crate::value::{Value, object};

const RESOURCES_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// All that a template's metadata can hold.
const METADATA: [&str; 5] = ["annotations", "finalizers", "labels", "name", "namespace"];

pub(super) struct Template<'a> {
    set: &'a Node,
    generator: &'a Generator,
    merged: Node,
}

impl<'a> Template<'a> {
    /// Mirrors `mergeGeneratorTemplate` and `GetTempApplication`.
    pub(super) fn new(set: &'a Node, generator: &'a Generator) -> Self {
        let mut merged = generator.spec.value["template"].clone();
        fill_gaps(&mut merged, &set.value["spec"]["template"]);
        let metadata = merged["metadata"].map();
        let metadata = metadata.without(|key| !METADATA.contains(&key));
        let merged = Node::root(object! { metadata: metadata, spec: &merged["spec"] });
        Self {
            set,
            generator,
            merged,
        }
    }

    /// Mirrors `RenderTemplateParams` and `renderTemplatePatch`.
    pub(super) fn fill(
        &self,
        parameters: &Parameters,
        renderer: &Renderer,
    ) -> Result<Value, Skipped> {
        let spec = self.set.at("spec");
        let data = Data::from(parameters.clone());
        let mut application = self.merged.value.clone();
        // With no parameters at all, Argo CD takes the template as it is written, and adds no finalizer.
        if !parameters.is_empty() {
            let filled = renderer.value(&self.merged, &data, Part::Template);
            application = filled.map_err(|skipped| self.place(skipped))?;
            let metadata = application.entry("metadata");
            let preserves = spec.value["syncPolicy"]["preserveResourcesOnDeletion"].is_true();
            if !preserves && metadata["finalizers"].is_empty() {
                metadata.set("finalizers", [RESOURCES_FINALIZER]);
            }
        }
        let patch = spec.at("templatePatch");
        if patch.value.exists() {
            let text = renderer.string(patch.as_str()?, &data);
            let text = text.map_err(|failure| failure.at(patch.path.clone()))?;
            patch::apply(&mut application, &text).map_err(|why| {
                patch.error(format!("its templatePatch {why}"), "correct the patch")
            })?;
        }
        application.set("apiVersion", "argoproj.io/v1alpha1");
        application.set("kind", "Application");
        let namespace = &self.set.value["metadata"]["namespace"];
        application.entry("metadata").set("namespace", namespace);
        Ok(application)
    }

    /// Turns an error's path in the merged template into a path in the ApplicationSet: in its own template, or in the
    /// generator's.
    fn place(&self, mut skipped: Skipped) -> Skipped {
        let mut template = self.generator.spec.at("template");
        if skipped.path.follow(&template.value).is_empty() {
            template = self.set.at("spec").at("template");
        }
        skipped.path = template.path.join(&skipped.path.0);
        skipped
    }
}

/// Mirrors `mergo.Merge` on an Application's fields: an empty field counts as unset, and lists are not merged.
fn fill_gaps(own: &mut Value, base: &Value) {
    if own.is_map() && base.is_map() {
        for (key, item) in base.map().iter() {
            match own.get_mut(key) {
                // Argo CD holds this as bytes, and so does not look inside.
                Some(given) if key == "valuesObject" && given.exists() => {}
                Some(given) => fill_gaps(given, item),
                None => own.set(key, item),
            }
        }
    } else if own.is_empty() && base.exists() {
        *own = base.clone();
    }
}
