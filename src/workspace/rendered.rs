//! A unit's objects as they would be applied, with what was noticed while rendering them.

use super::not_planned::UnplannedItem;
use crate::diagnostic::Diagnostic;
use crate::input::Input;
use crate::kube::Manifest;
use crate::redact::Secrets;
use crate::value::{FieldPath, Text};
use crate::yaml::Origin;

#[derive(Clone, Default)]
pub(super) struct Rendered {
    pub input: Input,
    /// Whether remote parts of the unit were left out.
    pub is_partial: bool,
    pub unplanned_items: Vec<UnplannedItem>,
    /// The objects that are not in `input`, because they are among `unplanned items`.
    pub left_out: Vec<Manifest>,
    pub secrets: Secrets,
    pub hints: Vec<Hint>,
}

/// A better remedy for an error in one field, should the cluster refuse it.
#[derive(Clone)]
pub(super) struct Hint {
    namespace: Text,
    name: String,
    /// How many lines the field's value takes.
    lines: usize,
    pub origin: Origin,
    path: FieldPath,
    help: String,
}

impl Rendered {
    pub(crate) fn objects(&self) -> std::slice::Iter<'_, Manifest> {
        self.input.manifests.iter()
    }

    pub(crate) fn leave_out(&mut self, manifest: &Manifest, unplanned_item: UnplannedItem) {
        self.left_out.push(manifest.clone());
        self.unplanned_items.push(unplanned_item);
    }
}

impl Hint {
    pub(crate) fn new(manifest: &Manifest, path: FieldPath, help: String) -> Self {
        Self {
            namespace: manifest.namespace.clone(),
            name: manifest.name().to_owned(),
            origin: manifest.origin.clone(),
            lines: path.follow(&manifest.body).str().lines().count(),
            path,
            help,
        }
    }

    pub(crate) fn improve(&self, diagnostics: &mut [Diagnostic]) {
        for error in diagnostics.iter_mut().filter(|it| it.is_error()) {
            let is_about_it = match &error.subject {
                Some(it) => it.namespace == self.namespace && it.name == self.name,
                // An error in the settings has no subject, but it points into the field of its ConfigMap.
                None => error.place.as_ref().is_some_and(|place| {
                    let own = self.origin.value(&self.path);
                    place.file() == own.file()
                        && (own.line()..=own.line() + self.lines).contains(&place.line())
                }),
            };
            if is_about_it && error.path.as_ref() == Some(&self.path) {
                error.help = Some(self.help.clone());
            }
        }
    }
}
