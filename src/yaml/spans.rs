//! Where each field of a document is written. Built by a second reading, and only when a diagnostic needs a place.

use std::ops::Range;
use std::sync::Arc;

use libyaml_safer::{EventData, ScalarStyle};
use rustc_hash::FxHashMap;

use super::events::Events;
use super::{parse, scalar};
use crate::value::{Step, Text};

#[derive(Default)]
pub(super) struct Node {
    /// A scalar's text, or the start of a map or a list.
    span: Range<usize>,
    is_scalar: bool,
    entries: Vec<(Text, Range<usize>, Arc<Node>)>,
    items: Vec<Arc<Node>>,
}

/// The spans of a field. One that is not written has those of the nearest field around it.
pub(super) struct Located {
    pub key: Range<usize>,
    /// The value, if the field is written and is a scalar.
    pub scalar: Option<Range<usize>>,
}

impl Node {
    /// `text` must have been read without error, which bounds its depth.
    pub fn of(text: &str) -> Arc<Self> {
        // JSON is YAML, but for surrogate pairs. Escapes of the same length keep every offset.
        let as_yaml = text
            .starts_with('{')
            .then(|| text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"));
        let mut events = Events::new(as_yaml.as_deref().unwrap_or(text));
        let first = std::iter::from_fn(|| events.next().ok()).find(|(event, _)| {
            !matches!(
                event,
                EventData::StreamStart { .. } | EventData::DocumentStart { .. }
            )
        });
        first
            .and_then(|(event, span)| node(event, span, &mut events, &mut FxHashMap::default()))
            .unwrap_or_default()
    }

    pub fn locate<'a>(&self, path: impl Iterator<Item = &'a Step>) -> Located {
        let (mut node, mut key) = (self, self.head());
        for step in path {
            let found = match step {
                Step::Key(name) => node
                    .entries
                    .iter()
                    .rev()
                    .find(|entry| entry.0 == *name)
                    .map(|entry| (entry.1.clone(), &entry.2)),
                Step::Index(index) => node.items.get(*index).map(|item| (item.head(), item)),
            };
            let Some((span, inner)) = found else {
                return Located { key, scalar: None };
            };
            (node, key) = (inner, span);
        }
        Located {
            key,
            scalar: (node.is_scalar && !node.span.is_empty()).then(|| node.span.clone()),
        }
    }

    /// What stands for a value that has no key of its own: its first key, or else its start.
    fn head(&self) -> Range<usize> {
        self.entries
            .first()
            .map(|entry| entry.1.clone())
            .filter(|key| key.start >= self.span.start)
            .unwrap_or(self.span.clone())
    }
}

fn node(
    event: EventData,
    span: Range<usize>,
    events: &mut Events,
    anchors: &mut FxHashMap<String, Arc<Node>>,
) -> Option<Arc<Node>> {
    let mut built = Node {
        span,
        ..Node::default()
    };
    let anchor = match event {
        // A fault in an aliased value is mended where the value is written.
        EventData::Alias { anchor } => return anchors.get(&anchor).cloned(),
        EventData::Scalar { anchor, .. } => {
            built.is_scalar = true;
            anchor
        }
        EventData::SequenceStart { anchor, .. } => {
            while let (event, span) = events.next().ok()?
                && event != EventData::SequenceEnd
            {
                built.items.push(node(event, span, events, anchors)?);
            }
            anchor
        }
        EventData::MappingStart { anchor, .. } => {
            while let (key, key_span) = events.next().ok()?
                && key != EventData::MappingEnd
            {
                let (merges, name) = (parse::is_merge_key(&key), key_name(&key));
                node(key, key_span.clone(), events, anchors)?;
                let (event, span) = events.next().ok()?;
                let value = node(event, span, events, anchors)?;
                if merges {
                    let maps = std::iter::once(&value).chain(value.items.iter().rev());
                    built
                        .entries
                        .extend(maps.flat_map(|map| map.entries.iter().cloned()));
                } else {
                    built
                        .entries
                        .push((name.unwrap_or_default(), key_span, value));
                }
            }
            anchor
        }
        _ => return None,
    };
    let built = Arc::new(built);
    anchors.extend(anchor.map(|name| (name, Arc::clone(&built))));
    Some(built)
}

fn key_name(event: &EventData) -> Option<Text> {
    let EventData::Scalar {
        value, style, tag, ..
    } = event
    else {
        return None;
    };
    parse::key_text(scalar::resolve(value, *style == ScalarStyle::Plain, tag.as_deref()).ok()?)
}
