//! One YAML document to a value: anchors, merge keys, and the limits that keep hostile input small.

use std::ops::Range;

use libyaml_safer::{EventData, ScalarStyle};
use rustc_hash::FxHashMap;

use super::events::{Events, Fault};
use super::scalar;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::value::{Text, Value};

/// Knative's deepest field is 14 levels down, and CRDs that describe it about 30.
const DEEPEST: usize = 128;
/// How much aliases may add to a document, in bytes of JSON. The API server takes no more than 3 MiB in all.
const MOST_ALIASED: usize = 16 << 20;
/// About what a value takes in JSON beside its text.
const VALUE_OVERHEAD: usize = 8;

#[derive(Default)]
pub(super) struct Parsed {
    pub value: Value,
    pub warnings: Vec<(Range<usize>, Diagnostic)>,
    /// Where a `...` line ends the document.
    pub explicit_end: Option<usize>,
}

pub(super) fn parse(text: &str) -> Result<Parsed, Fault> {
    let mut builder = Builder {
        events: Events::new(text),
        anchors: FxHashMap::default(),
        entries: Vec::new(),
        items: Vec::new(),
        warnings: Vec::new(),
        size: 0,
        aliased: 0,
        reached: 0,
    };
    let mut value = Value::Null;
    loop {
        match builder.events.next()? {
            (EventData::StreamStart { .. } | EventData::DocumentStart { .. }, _) => {}
            (EventData::StreamEnd, _) => return Ok(Parsed::default()),
            (EventData::DocumentEnd { implicit }, span) => {
                let explicit_end = (!implicit).then_some(span.end);
                return Ok(Parsed {
                    value,
                    warnings: builder.warnings,
                    explicit_end,
                });
            }
            (event, span) => value = builder.node(event, span.start, 0)?,
        }
    }
}

struct Anchored {
    value: Value,
    size: usize,
    height: usize,
}

struct Entry {
    key: Text,
    value: Value,
    /// The place of the key, unless `<<` brought it in.
    written_at: Option<Range<usize>>,
}

struct Builder<'a> {
    events: Events<'a>,
    anchors: FxHashMap<String, Anchored>,
    /// The unfinished maps and lists, innermost last. Each is then allocated once, at its final size.
    entries: Vec<Entry>,
    items: Vec<Value>,
    warnings: Vec<(Range<usize>, Diagnostic)>,
    size: usize,
    aliased: usize,
    reached: usize,
}

impl Builder<'_> {
    fn node(&mut self, event: EventData, offset: usize, depth: usize) -> Result<Value, Fault> {
        let (size_before, reached_before) = (self.size, std::mem::take(&mut self.reached));
        self.descend(depth, offset)?;
        self.size += VALUE_OVERHEAD;
        let (anchor, value) = match event {
            EventData::Scalar {
                anchor,
                tag,
                value,
                style,
                ..
            } => {
                self.size += value.len();
                let resolved = scalar::resolve(&value, style == ScalarStyle::Plain, tag.as_deref());
                (
                    anchor,
                    resolved.map_err(|why| {
                        Fault::new(
                            offset,
                            Code::Syntax,
                            why,
                            "if it is text, quote it, with no tag",
                        )
                    })?,
                )
            }
            EventData::SequenceStart { anchor, .. } => (anchor, self.list(depth)?),
            EventData::MappingStart { anchor, .. } => (anchor, self.map(depth)?),
            EventData::Alias { anchor } => (None, self.alias(&anchor, offset, depth)?),
            _ => {
                return Err(Fault::new(
                    offset,
                    Code::Syntax,
                    "a value is missing here",
                    "add it",
                ));
            }
        };
        if let Some(name) = anchor {
            let (size, height) = (self.size - size_before, self.reached - depth);
            self.anchors.insert(
                name,
                Anchored {
                    value: value.clone(),
                    size,
                    height,
                },
            );
        }
        self.reached = self.reached.max(reached_before);
        Ok(value)
    }

    fn descend(&mut self, depth: usize, offset: usize) -> Result<(), Fault> {
        self.reached = self.reached.max(depth);
        if depth > DEEPEST {
            let message = format!("values are nested more than {DEEPEST} levels deep");
            return Err(Fault::new(
                offset,
                Code::Limit,
                message,
                "no Kubernetes object is this deep; check the brackets",
            ));
        }
        Ok(())
    }

    fn alias(&mut self, name: &str, offset: usize, depth: usize) -> Result<Value, Fault> {
        let Some(Anchored {
            value,
            size,
            height,
        }) = self.anchors.get(name)
        else {
            let help = "define the anchor with `&` earlier in the same document, or quote a value that starts with `*`";
            return Err(Fault::new(
                offset,
                Code::Syntax,
                "this alias has no finished anchor before it",
                help,
            ));
        };
        let (value, height) = (value.clone(), *height);
        self.size += size;
        self.aliased += size;
        if self.aliased > MOST_ALIASED {
            let message = format!(
                "aliases expand this document by more than {} MiB",
                MOST_ALIASED >> 20
            );
            return Err(Fault::new(
                offset,
                Code::Limit,
                message,
                "no cluster stores that much; use fewer nested aliases",
            ));
        }
        self.descend(depth + height, offset)?;
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Fault> {
        let first = self.items.len();
        loop {
            match self.events.next()? {
                (EventData::SequenceEnd, _) => return Ok(self.items.drain(first..).collect()),
                (event, span) => {
                    let item = self.node(event, span.start, depth + 1)?;
                    self.items.push(item);
                }
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Fault> {
        let first = self.entries.len();
        loop {
            let (event, key_span) = self.events.next()?;
            if matches!(event, EventData::MappingEnd) {
                return Ok(self.finish_map(first));
            }
            let merges = is_merge_key(&event);
            let key = self.node(event, key_span.start, depth + 1)?;
            let Some(key) = key_text(key) else {
                let help = "quote the key; if this is `{{ … }}`, fill in the template first";
                return Err(Fault::new(
                    key_span.start,
                    Code::Syntax,
                    "a key must be text, not a map, a list or null",
                    help,
                ));
            };
            let (event, span) = self.events.next()?;
            let value = self.node(event, span.start, depth + 1)?;
            if merges {
                self.merge(&value, span.start)?;
            } else {
                self.entries.push(Entry {
                    key,
                    value,
                    written_at: Some(key_span),
                });
            }
        }
    }

    /// Unlike the YAML specification, kubectl lets `<<` override the keys written before it.
    fn merge(&mut self, value: &Value, offset: usize) -> Result<(), Fault> {
        let maps = if let Value::List(maps) = value {
            maps
        } else {
            std::slice::from_ref(value)
        };
        for map in maps.iter().rev() {
            if !map.is_map() {
                let help = "write `<<: *name` or `<<: [*one, *two]`";
                return Err(Fault::new(
                    offset,
                    Code::Syntax,
                    "`<<` can only merge maps",
                    help,
                ));
            }
            let merged = map.map().iter().map(|(key, value)| Entry {
                key: key.clone(),
                value: value.clone(),
                written_at: None,
            });
            self.entries.extend(merged);
        }
        Ok(())
    }

    fn finish_map(&mut self, first: usize) -> Value {
        let entries = &mut self.entries[first..];
        if !entries.is_sorted_by(|a, b| a.key < b.key) {
            entries.sort_by(|a, b| a.key.cmp(&b.key));
            let overrides = entries.windows(2).filter(|pair| pair[0].key == pair[1].key);
            self.warnings
                .extend(overrides.filter_map(|pair| overridden(&pair[0], &pair[1])));
        }
        Value::Map(
            self.entries
                .drain(first..)
                .map(|entry| (entry.key, entry.value))
                .collect(),
        )
    }
}

fn overridden(earlier: &Entry, later: &Entry) -> Option<(Range<usize>, Diagnostic)> {
    let (lost, key) = (earlier.written_at.clone()?, quote(&earlier.key));
    Some(match later.written_at.clone() {
        Some(span) => {
            let message =
                format!("{key} is set twice in this map, and kubectl keeps only the later value");
            (
                span,
                Diagnostic::warning(Code::DuplicateKey, message)
                    .help("merge the two, or remove one"),
            )
        }
        None => {
            let message = format!("kubectl lets the `<<` below override this {key}");
            (
                lost,
                Diagnostic::warning(Code::DuplicateKey, message)
                    .help("move the `<<` to the top of the map"),
            )
        }
    })
}

pub(super) fn is_merge_key(event: &EventData) -> bool {
    matches!(event, EventData::Scalar { value, style: ScalarStyle::Plain, .. } if value == "<<")
}

/// Keys are resolved like values and then made text again, so `on` becomes `true`.
pub(super) fn key_text(key: Value) -> Option<Text> {
    match key {
        Value::Str(text) => Some(text),
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(key.to_string().into()),
        Value::Null | Value::List(_) | Value::Map(_) => None,
    }
}
