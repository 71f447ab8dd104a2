//! Where each field of a document is written. Built by a second reading, and only when a diagnostic needs a place.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use libyaml_safer::{EventData, ScalarStyle};
use rustc_hash::FxHashMap;

use super::events::Events;
use super::{escapes, parse, scalar};
use crate::value::{Step, Text};

/// The part of a field to point at.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Key,
    /// Its value if that is a scalar, and else its key.
    Value,
    /// The edit that changed it from this text.
    Change(&'a str),
}

impl<'a> Part<'a> {
    pub(crate) fn earlier(self) -> &'a str {
        match self {
            Self::Change(earlier) => earlier,
            Self::Key | Self::Value => "",
        }
    }
}

#[derive(Default)]
pub(super) struct Node {
    /// A scalar's text, or the start of a map or a list.
    span: Range<usize>,
    is_scalar: bool,
    entries: Vec<Entry>,
    items: Vec<Arc<Node>>,
}

#[derive(Clone)]
struct Entry {
    key: Text,
    key_span: Range<usize>,
    value: Arc<Node>,
}

/// The spans of a field. An absent field gets those of its nearest ancestor.
pub(super) struct Located {
    pub key: Range<usize>,
    /// The value, if the field is written and is a scalar.
    pub scalar: Option<Range<usize>>,
}

impl Located {
    pub(crate) fn span(self, part: Part) -> Range<usize> {
        let value = self.scalar.filter(|_| matches!(part, Part::Value));
        value.unwrap_or(self.key)
    }
}

impl Node {
    /// `text` must have been read without error, which bounds its depth.
    pub(crate) fn of(text: &str) -> Arc<Self> {
        // JSON is valid YAML, except for surrogate pairs. Replace them with escapes of equal length to keep the
        // offsets.
        let mut text = Cow::Borrowed(text);
        if text.starts_with('{') {
            text = text.replace("\\ud", "\\u0").replace("\\uD", "\\u0").into();
        }
        let adapted = escapes::adapt(&text);
        let mut builder = Builder {
            events: Events::new(&adapted.text),
            anchors: FxHashMap::default(),
        };
        builder.document().unwrap_or_default()
    }

    pub(crate) fn locate<'a>(&self, path: impl Iterator<Item = &'a Step>) -> Located {
        let mut node = self;
        let mut key = self.head();
        for step in path {
            let Some((span, inner)) = node.step(step) else {
                return Located { key, scalar: None };
            };
            node = inner;
            key = span;
        }
        let is_written = node.is_scalar && !node.span.is_empty();
        Located {
            key,
            scalar: is_written.then(|| node.span.clone()),
        }
    }

    /// Returns the span to point at for a child (its key, or an item's `head`), and the child.
    fn step(&self, step: &Step) -> Option<(Range<usize>, &Self)> {
        match step {
            Step::Key(key) => {
                // Of two entries with one key, the later counts.
                let entry = self.entries.iter().rfind(|entry| entry.key == *key)?;
                Some((entry.key_span.clone(), &entry.value))
            }
            Step::Index(index) => {
                let item = self.items.get(*index)?;
                Some((item.head(), item))
            }
        }
    }

    /// The span to point at for a value that has no key of its own: its first key, or else its start.
    fn head(&self) -> Range<usize> {
        match self.entries.first() {
            // A key that `<<` brought in is written further up.
            Some(first) if first.key_span.start >= self.span.start => first.key_span.clone(),
            _ => self.span.clone(),
        }
    }
}

/// Each method gives None if the text does not parse after all.
struct Builder<'a> {
    events: Events<'a>,
    anchors: FxHashMap<String, Arc<Node>>,
}

impl Builder<'_> {
    fn document(&mut self) -> Option<Arc<Node>> {
        loop {
            match self.events.next().ok()? {
                (EventData::StreamStart { .. } | EventData::DocumentStart { .. }, _) => {}
                (event, span) => return self.node(event, span),
            }
        }
    }

    fn node(&mut self, event: EventData, span: Range<usize>) -> Option<Arc<Node>> {
        let mut node = Node {
            span,
            ..Node::default()
        };
        let anchor = match event {
            // An error in an aliased value has to be fixed where the value is written.
            EventData::Alias { anchor } => return self.anchors.get(&anchor).cloned(),
            EventData::Scalar { anchor, .. } => {
                node.is_scalar = true;
                anchor
            }
            EventData::SequenceStart { anchor, .. } => {
                node.items = self.items()?;
                anchor
            }
            EventData::MappingStart { anchor, .. } => {
                node.entries = self.entries()?;
                anchor
            }
            _ => return None,
        };
        let node = Arc::new(node);
        if let Some(name) = anchor {
            self.anchors.insert(name, Arc::clone(&node));
        }
        Some(node)
    }

    fn items(&mut self) -> Option<Vec<Arc<Node>>> {
        let mut items = Vec::new();
        loop {
            match self.events.next().ok()? {
                (EventData::SequenceEnd, _) => return Some(items),
                (event, span) => items.push(self.node(event, span)?),
            }
        }
    }

    fn entries(&mut self) -> Option<Vec<Entry>> {
        let mut entries = Vec::new();
        loop {
            let (event, key_span) = self.events.next().ok()?;
            if event == EventData::MappingEnd {
                return Some(entries);
            }
            let merges = parse::is_merge_key(&event);
            let key = key_name(&event).unwrap_or_default();
            // A key may have an anchor too.
            self.node(event, key_span.clone())?;
            let (event, span) = self.events.next().ok()?;
            let value = self.node(event, span)?;
            if merges {
                // The value is a map, or a list of maps of which the first wins.
                entries.extend_from_slice(&value.entries);
                for map in value.items.iter().rev() {
                    entries.extend_from_slice(&map.entries);
                }
            } else {
                entries.push(Entry {
                    key,
                    key_span,
                    value,
                });
            }
        }
    }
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
