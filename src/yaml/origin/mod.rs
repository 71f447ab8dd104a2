//! Where a value was read from. For an object that kustomize or Helm built, that leads back to other documents, each of
//! which has an `Origin` too.

mod overrides;
mod patch;
mod provenance;
mod template;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::spans::{Located, Node, Part};
use crate::diagnostic::Diagnostic;
use crate::source::{Place, Source};
use crate::value::{FieldPath, Value};
use overrides::Leaves;

pub(crate) use patch::Patch;
pub(crate) use provenance::Provenance;

/// The lists of patches, in the order in which kustomize applies them.
pub(crate) const PATCH_KEYS: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];

/// Finds the file and line of any field inside a value.
#[derive(Clone)]
pub struct Origin {
    document: Arc<DocumentText>,
    within: FieldPath,
    provenance: Option<Arc<Provenance>>,
}

struct DocumentText {
    source: Arc<Source>,
    range: Range<usize>,
    spans: OnceLock<Arc<Node>>,
    leaves: OnceLock<Arc<Leaves>>,
}

impl Origin {
    pub(super) fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let document = Arc::new(DocumentText {
            source: Arc::clone(source),
            range,
            spans: OnceLock::new(),
            leaves: OnceLock::new(),
        });
        Self {
            document,
            within: FieldPath::default(),
            provenance: None,
        }
    }

    /// Marks an object as the output of kustomize or Helm, so that its positions point into the files that it was built
    /// from.
    pub(crate) fn built_from(self, provenance: Provenance) -> Self {
        Self {
            provenance: Some(Arc::new(provenance)),
            ..self
        }
    }

    /// Adds overrides and patches that take precedence over the existing ones. Does nothing unless the object was
    /// built.
    pub(crate) fn overridden_by(
        self,
        overrides: &[(Value, Origin)],
        patches: &Arc<[Patch]>,
    ) -> Self {
        let Some(provenance) = &self.provenance else {
            return self;
        };
        let mut provenance = Provenance::clone(provenance);
        provenance.overrides = [overrides, &provenance.overrides].concat();
        provenance.patches.insert(0, Arc::clone(patches));
        // An object that is built in two steps, as by Helm and a post-renderer, may get a value in either step.
        let original = provenance.original.take();
        provenance.original =
            original.map(|(value, it)| (value, it.overridden_by(overrides, patches)));
        self.built_from(provenance)
    }

    /// None unless a program built the object.
    pub(crate) fn provenance(&self) -> Option<&Provenance> {
        self.provenance.as_deref()
    }

    /// The origin of a value inside this one.
    pub fn inner(&self, path: &FieldPath) -> Self {
        Self {
            within: self.within.clone().join(&path.0),
            ..self.clone()
        }
    }

    pub fn file(&self) -> &str {
        match &self.provenance {
            Some(provenance) => provenance.file.name(),
            None => self.document.source.file(),
        }
    }

    /// The position of a field's key. If the field is absent, that of its nearest ancestor.
    pub fn key(&self, path: &FieldPath) -> Place {
        self.find(path, Part::Key)
    }

    /// Like `key`, for a field whose value used to be `earlier`. If several files contribute to the value, this finds
    /// the line that changed. None if that line is unknown.
    pub(crate) fn changed_key(&self, path: &FieldPath, earlier: &str) -> Option<Place> {
        Some(self.find(path, Part::Change(earlier))).filter(Place::has_line)
    }

    /// The value of a field if it is a scalar, and else its key.
    pub fn value(&self, path: &FieldPath) -> Place {
        self.find(path, Part::Value)
    }

    /// Points a type error at the Helm template that printed the value, since changing the quotes in the values file
    /// would not help.
    pub(crate) fn blame_template(&self, path: &FieldPath, diagnostic: &mut Diagnostic) {
        let whole_path = self.within.clone().join(&path.0);
        if let Some(provenance) = &self.provenance
            && let Some(place) = provenance.wrong_quoting(&whole_path, &self.value(path))
        {
            let help = match whole_path.follow(&provenance.built) {
                Value::Str(_) => {
                    "remove `| quote`, or the quotes, where the template prints this value"
                }
                _ => {
                    "add `| quote` where the template prints this value; Helm leaves out the quotes that it has in the values"
                }
            };
            diagnostic.place = Some(place);
            diagnostic.help = Some(help.into());
        }
    }

    /// For a built object, follows the position in the output back to the input file.
    fn find(&self, path: &FieldPath, part: Part) -> Place {
        let place = self.place(self.locate(path).span(part));
        match &self.provenance {
            Some(provenance) => provenance.trace(place, &self.within.clone().join(&path.0), part),
            None => place,
        }
    }

    /// The scalars of `value`, which was read from this document. Cached, since every traced field searches them.
    fn leaves(&self, value: &Value) -> Arc<Leaves> {
        let read = || Arc::new(Leaves::of(value));
        match self.document.leaves.get_or_init(read) {
            kept if kept.root == *value => Arc::clone(kept),
            _ => read(),
        }
    }

    fn locate(&self, path: &FieldPath) -> Located {
        let DocumentText {
            source,
            range,
            spans,
            ..
        } = &*self.document;
        let root = spans.get_or_init(|| Node::of(&source.text()[range.clone()]));
        root.locate(self.within.0.iter().chain(&path.0))
    }

    /// `span` counts from the start of the document.
    pub(super) fn place(&self, span: Range<usize>) -> Place {
        let start = self.document.range.start;
        self.document
            .source
            .span(start + span.start..start + span.end)
    }
}
