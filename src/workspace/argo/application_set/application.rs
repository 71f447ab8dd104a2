//! Renders the template with one set of parameters, which gives an Application.

use super::generator::Generator;
use super::parameters::{Data, Parameters};
use super::render::{Part, Renderer};
use super::{Skipped, patch, string_at};
use crate::value::{FieldPath, Value, object};

const RESOURCES_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// All that a template's metadata can hold.
const METADATA: [&str; 5] = ["annotations", "finalizers", "labels", "name", "namespace"];

pub(super) struct Template<'a> {
    set: &'a Value,
    generator: &'a Generator,
    merged: Value,
}

impl<'a> Template<'a> {
    /// Mirrors `mergeGeneratorTemplate` and `GetTempApplication`.
    pub(super) fn new(set: &'a Value, generator: &'a Generator) -> Self {
        let mut merged = generator.spec["template"].clone();
        fill_gaps(&mut merged, &set["spec"]["template"]);
        let metadata = merged["metadata"]
            .map()
            .without(|key| !METADATA.contains(&key));
        let merged = object! { metadata: metadata, spec: &merged["spec"] };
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
        let spec = &self.set["spec"];
        let data = Data::from(parameters.clone());
        let mut application = self.merged.clone();
        // With no parameters at all, Argo CD takes the template as it is written, and adds no finalizer.
        if !parameters.is_empty() {
            application = renderer
                .value(&self.merged, &data, Part::Template, &FieldPath::default())
                .map_err(|skipped| self.place(skipped))?;
            let preserves = spec["syncPolicy"]["preserveResourcesOnDeletion"].is_true();
            if !preserves && application["metadata"]["finalizers"].is_empty() {
                application
                    .entry("metadata")
                    .set("finalizers", [RESOURCES_FINALIZER]);
            }
        }
        if spec["templatePatch"].exists() {
            let path = FieldPath::of(&["spec"]);
            let source = string_at(spec, "templatePatch", &path)?;
            let path = path.key("templatePatch");
            let text = renderer
                .string(source, &data)
                .map_err(|failure| failure.at(path.clone()))?;
            patch::apply(&mut application, &text).map_err(|why| {
                Skipped::new(
                    path,
                    format!("its templatePatch {why}"),
                    "correct the patch",
                )
            })?;
        }
        application.set("apiVersion", "argoproj.io/v1alpha1");
        application.set("kind", "Application");
        application
            .entry("metadata")
            .set("namespace", &self.set["metadata"]["namespace"]);
        Ok(application)
    }

    /// Turns an error's path in the merged template into a path in the ApplicationSet: in its own template, or in the
    /// generator's.
    fn place(&self, mut skipped: Skipped) -> Skipped {
        let template = if skipped
            .path
            .follow(&self.generator.spec["template"])
            .is_empty()
        {
            FieldPath::of(&["spec", "template"])
        } else {
            self.generator.path.clone().key("template")
        };
        skipped.path = template.join(&skipped.path.0);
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
