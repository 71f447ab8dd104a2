//! The path to a changed field. A list item is identified by its name if it has one, since its index may change.

use std::fmt;

use crate::value::{FieldPath, Step, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Key(Text),
    /// `index` is the item's position on the side that has it, or on the new side if both do.
    Item {
        name: Option<Text>,
        index: usize,
    },
}

impl Segment {
    pub(crate) fn as_key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Item { .. } => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DiffPath(pub Vec<Segment>);

impl DiffPath {
    /// The keys, without the items.
    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(Segment::as_key)
    }

    pub(crate) fn last_key(&self) -> &str {
        self.keys().next_back().unwrap_or_default()
    }

    pub(crate) fn starts_with(&self, keys: &[&str]) -> bool {
        self.keys().take(keys.len()).eq(keys.iter().copied())
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    pub(crate) fn is_in_template(&self) -> bool {
        self.starts_with(&["spec", "template"])
    }

    pub(crate) fn is_in_traffic(&self) -> bool {
        self.starts_with(&["spec", "traffic"])
    }

    pub(crate) fn by_index(&self) -> FieldPath {
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => Step::Key(key.clone()),
            Segment::Item { index, .. } => Step::Index(*index),
        };
        FieldPath(self.0.iter().map(step).collect())
    }

    /// The path without the steps that every field of its kind shares, such as `spec.template.spec`.
    pub(crate) fn short(&self) -> Self {
        let is_below = |keys: &[&str]| self.starts_with(keys) && self.0.len() > keys.len();
        let mut segments = self.0.clone();
        if is_below(&["spec", "template", "spec"]) {
            segments.drain(..3);
        } else if self.starts_with(&["spec", "template", "metadata"]) {
            // `template` stays, to tell the template's labels from the object's own.
            segments.remove(2);
            segments.remove(0);
        } else if is_below(&["spec"]) || is_below(&["metadata"]) {
            segments.remove(0);
        }
        Self(segments)
    }
}

impl fmt::Display for DiffPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if key.contains(['.', '/', ' ']) => write!(f, "[{key}]")?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Item { name, index } => match name {
                    Some(name) => write!(f, "[{name}]")?,
                    None => write!(f, "[{index}]")?,
                },
            }
        }
        Ok(())
    }
}
