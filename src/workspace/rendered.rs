//! A unit's objects as they would be applied, with what was noticed while rendering them.

use rustc_hash::FxHashSet;

use super::build::bodies;
use super::unplanned::Unplanned;
use crate::diagnostic::Diagnostic;
use crate::input::Input;
use crate::kube::Manifest;
use crate::redact::Secrets;
use crate::value::{FieldPath, Text};
use crate::yaml::Origin;

#[derive(Clone, Default)]
pub(super) struct Rendered {
    pub manifests: Vec<Manifest>,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether remote parts of the unit were left out.
    pub is_partial: bool,
    pub unplanned: Vec<Unplanned>,
    /// The objects that are not in `manifests`, because they are among `unplanned`.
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
        self.manifests.iter()
    }

    /// The objects that `other` lacks.
    pub(crate) fn not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Manifest> {
        let others = FxHashSet::from_iter(other.objects().map(Manifest::identity));
        self.objects()
            .filter(move |it| !others.contains(&it.identity()))
    }

    /// Whether the objects that pass the test are the same in both.
    pub(crate) fn has_same(&self, other: &Self, test: fn(&Manifest) -> bool) -> bool {
        let [own, others] = [self, other].map(|side| side.objects().filter(|it| test(it)));
        bodies(own).eq(bodies(others))
    }

    pub(crate) fn add_to(&self, input: &mut Input) {
        input.manifests.extend_from_slice(&self.manifests);
        input.diagnostics.extend_from_slice(&self.diagnostics);
    }

    pub(crate) fn leave_out(&mut self, manifest: &Manifest, item: Unplanned) {
        self.left_out.push(manifest.clone());
        self.unplanned.push(item);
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

    pub(crate) fn apply_help(&self, diagnostics: &mut [Diagnostic]) {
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
