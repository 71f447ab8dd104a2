//! Where a value was read from.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::overrides::Leaves;
use super::provenance::Provenance;
use super::spans::{Located, Node};
use crate::source::{Place, Source};
use crate::value::{FieldPath, Value};

/// It finds the place of any field inside the value.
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

    /// For an object that a program built, so that its places are those of the files that it was built from.
    pub fn built_from(self, provenance: Provenance) -> Self {
        Self {
            provenance: Some(Arc::new(provenance)),
            ..self
        }
    }

    /// With more overrides, which are stronger than those that it has. Only a built object can have any.
    pub fn overridden_by(self, overrides: &[(Value, Origin)]) -> Self {
        let Some(provenance) = &self.provenance else {
            return self;
        };
        let provenance = Provenance {
            overrides: [overrides, &provenance.overrides].concat(),
            ..Provenance::clone(provenance)
        };
        self.built_from(provenance)
    }

    /// None unless a program built the object.
    pub fn provenance(&self) -> Option<&Provenance> {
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
            None => self.document.source.name(),
        }
    }

    /// The key of a field. If the field is not written, the key of the nearest one around it.
    pub fn key(&self, path: &FieldPath) -> Place {
        let span = self.locate(path).key;
        self.traced(self.place(span), path, Self::key, "")
    }

    /// Like `key`, for a field whose text was `earlier`. Of the edits that make up the text, it finds the one that changed.
    pub fn changed_key(&self, path: &FieldPath, earlier: &str) -> Place {
        let span = self.locate(path).key;
        self.traced(self.place(span), path, Self::key, earlier)
    }

    /// The value of a field if it is a scalar, and else its key.
    pub fn value(&self, path: &FieldPath) -> Place {
        let located = self.locate(path);
        let span = located.scalar.unwrap_or(located.key);
        self.traced(self.place(span), path, Self::value, "")
    }

    /// Follows a place in built text back to the file that it came from. `find` looks the field up in such a file.
    fn traced(
        &self,
        place: Place,
        path: &FieldPath,
        find: fn(&Self, &FieldPath) -> Place,
        earlier: &str,
    ) -> Place {
        let Some(provenance) = &self.provenance else {
            return place;
        };
        let path = self.within.clone().join(&path.0);
        provenance.trace(place, &path, find, earlier)
    }

    /// The scalars of `value`, which was read from here. Every field that is traced searches them, so they are kept.
    pub(super) fn leaves(&self, value: &Value) -> Arc<Leaves> {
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
