//! The path to a changed field. An item of a list goes by its name where it has one, since its index may move.

use std::fmt;

use crate::value::{FieldPath, Step, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Key(Text),
    /// The index is the item's on the side that has it, the new one if both do.
    Item {
        name: Option<Text>,
        index: usize,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DiffPath(pub Vec<Segment>);

impl DiffPath {
    /// The keys, without the items.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|segment| {
            if let Segment::Key(key) = segment {
                Some(key.as_str())
            } else {
                None
            }
        })
    }

    pub fn starts_with(&self, keys: &[&str]) -> bool {
        self.keys().take(keys.len()).eq(keys.iter().copied())
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    pub fn by_index(&self) -> FieldPath {
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => Step::Key(key.clone()),
            Segment::Item { index, .. } => Step::Index(*index),
        };
        FieldPath(self.0.iter().map(step).collect())
    }

    /// Without the steps that every field of its kind shares, such as `spec.template.spec`.
    pub fn short(&self) -> Self {
        let prefixes: [(&[&str], usize); 4] = [
            (&["spec", "template", "spec"], 3),
            (&["spec", "template", "metadata"], 1),
            (&["spec"], 1),
            (&["metadata"], 1),
        ];
        let skipped = prefixes
            .iter()
            .find(|(prefix, _)| self.starts_with(prefix) && self.0.len() > prefix.len())
            .map_or(0, |(_, count)| *count);
        let mut segments = self.0[skipped..].to_vec();
        if self.starts_with(&["spec", "template", "metadata"]) && skipped == 1 {
            segments.remove(1);
        }
        Self(segments)
    }
}

impl fmt::Display for DiffPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(position, segment)| match segment {
                Segment::Key(key) if key.contains(['.', '/']) => write!(f, "[{key}]"),
                Segment::Key(key) if position == 0 => f.write_str(key),
                Segment::Key(key) => write!(f, ".{key}"),
                Segment::Item {
                    name: Some(name), ..
                } => write!(f, "[{name}]"),
                Segment::Item { name: None, index } => write!(f, "[{index}]"),
            })
    }
}
