//! One YAML document to a value: anchors, merge keys, and the limits that keep hostile input small.

use std::ops::Range;

use libyaml_safer::{EventData, ScalarStyle};
use rustc_hash::FxHashMap;

use super::events::{ErrorAt, Events};
use super::{escapes, scalar, simple};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::value::{Text, Value};

/// Knative's deepest field is 14 levels down, and CRDs that describe it about 30.
const MAX_DEPTH: usize = 128;
/// How much aliases may add to a document, in bytes of JSON. The API server takes no more than 3 MiB in all.
const MAX_ALIASED_BYTES: usize = 16 << 20;
/// Roughly how many bytes a value takes in JSON in addition to its text.
const VALUE_OVERHEAD: usize = 8;

#[derive(Default)]
pub(super) struct Parsed {
    pub value: Value,
    pub warnings: Vec<(Range<usize>, Diagnostic)>,
    /// Where a `...` line ends the document.
    pub explicit_end: Option<usize>,
    has_aliases: bool,
}

pub(super) fn parse(text: &str) -> Result<Parsed, ErrorAt> {
    parse_at_depth(text, 0)
}

/// One value from YAML that is held in a string, such as a selector in a ConfigMap.
pub fn read_value(text: &str) -> Result<Value, Diagnostic> {
    match parse(&format!("{text}\n")) {
        Ok(parsed) => Ok(parsed.value),
        Err(error) => Err(error.diagnostic),
    }
}

/// Parses a part of a document that is nested `depth` levels deep.
///
/// None if the part has an error, a warning, or something that affects the other parts: an alias or a `...` line.
pub(super) fn parse_part(text: &str, depth: usize) -> Option<Value> {
    let parsed = parse_at_depth(text, depth).ok()?;
    let is_plain =
        parsed.warnings.is_empty() && parsed.explicit_end.is_none() && !parsed.has_aliases;
    is_plain.then_some(parsed.value)
}

fn parse_at_depth(text: &str, depth: usize) -> Result<Parsed, ErrorAt> {
    match simple::parse(text, depth) {
        Some(value) => Ok(Parsed {
            value,
            ..Parsed::default()
        }),
        None => parse_in_full(text, depth),
    }
}

fn parse_in_full(text: &str, depth: usize) -> Result<Parsed, ErrorAt> {
    let adapted = escapes::adapt(text);
    if let Some(offset) = adapted.escaped_slash {
        let message = r"kubectl does not take the escape `\/` in YAML";
        let help = r"write `/` alone, or `\\/` to keep the backslash";
        return Err(ErrorAt::syntax(offset, message, help));
    }
    let mut builder = Builder {
        events: Events::new(&adapted.text),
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
                    has_aliases: builder.aliased > 0,
                });
            }
            (event, span) => value = builder.node(event, span.start, depth)?,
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
    /// About how many bytes all the values so far would take as JSON.
    size: usize,
    /// How many of those bytes came from aliases.
    aliased: usize,
    /// The greatest depth inside the value that is being read.
    reached: usize,
}

impl Builder<'_> {
    fn node(&mut self, event: EventData, offset: usize, depth: usize) -> Result<Value, ErrorAt> {
        let size_before = self.size;
        let reached_before = std::mem::take(&mut self.reached);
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
                let help = "if it is text, quote it, with no tag";
                match scalar::resolve(&value, style == ScalarStyle::Plain, tag.as_deref()) {
                    Ok(resolved) => (anchor, resolved),
                    Err(why) => return Err(ErrorAt::syntax(offset, why, help)),
                }
            }
            EventData::SequenceStart { anchor, .. } => (anchor, self.list(depth)?),
            EventData::MappingStart { anchor, .. } => (anchor, self.map(depth)?),
            EventData::Alias { anchor } => (None, self.alias(&anchor, offset, depth)?),
            _ => {
                return Err(ErrorAt::syntax(offset, "a value is missing here", "add it"));
            }
        };
        if let Some(name) = anchor {
            let anchored = Anchored {
                value: value.clone(),
                size: self.size - size_before,
                height: self.reached - depth,
            };
            self.anchors.insert(name, anchored);
        }
        self.reached = self.reached.max(reached_before);
        Ok(value)
    }

    fn descend(&mut self, depth: usize, offset: usize) -> Result<(), ErrorAt> {
        self.reached = self.reached.max(depth);
        if depth > MAX_DEPTH {
            let message = format!("values are nested more than {MAX_DEPTH} levels deep");
            return Err(ErrorAt::new(
                offset,
                Code::Limit,
                message,
                "no Kubernetes object is this deep; check the brackets",
            ));
        }
        Ok(())
    }

    fn alias(&mut self, name: &str, offset: usize, depth: usize) -> Result<Value, ErrorAt> {
        let Some(anchored) = self.anchors.get(name) else {
            let message = "this alias has no finished anchor before it";
            let help = "define the anchor with `&` earlier in the same document, or quote a value that starts with `*`";
            return Err(ErrorAt::syntax(offset, message, help));
        };
        let value = anchored.value.clone();
        let height = anchored.height;
        self.size += anchored.size;
        self.aliased += anchored.size;
        if self.aliased > MAX_ALIASED_BYTES {
            let message = format!(
                "aliases expand this document by more than {} MiB",
                MAX_ALIASED_BYTES >> 20
            );
            return Err(ErrorAt::new(
                offset,
                Code::Limit,
                message,
                "no cluster stores that much; use fewer nested aliases",
            ));
        }
        self.descend(depth + height, offset)?;
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, ErrorAt> {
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

    fn map(&mut self, depth: usize) -> Result<Value, ErrorAt> {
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
                return Err(ErrorAt::syntax(
                    key_span.start,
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
    fn merge(&mut self, value: &Value, offset: usize) -> Result<(), ErrorAt> {
        let maps = if let Value::List(maps) = value {
            maps
        } else {
            std::slice::from_ref(value)
        };
        for map in maps.iter().rev() {
            if !map.is_map() {
                let help = "write `<<: *name` or `<<: [*one, *two]`";
                return Err(ErrorAt::syntax(offset, "`<<` can only merge maps", help));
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
            for pair in entries.windows(2) {
                if pair[0].key == pair[1].key {
                    self.warnings.extend(overridden(&pair[0], &pair[1]));
                }
            }
        }
        let entries = self.entries.drain(first..);
        Value::Map(entries.map(|entry| (entry.key, entry.value)).collect())
    }
}

/// Warns of a key that a later entry sets again. None if `<<` brought it in, since that is what `<<` is for.
fn overridden(earlier: &Entry, later: &Entry) -> Option<(Range<usize>, Diagnostic)> {
    let earlier_span = earlier.written_at.clone()?;
    let key = quote(&earlier.key);
    let Some(later_span) = later.written_at.clone() else {
        let message = format!("kubectl lets the `<<` below override this {key}");
        let warning = Diagnostic::warning(Code::DuplicateKey, message);
        return Some((
            earlier_span,
            warning.help("move the `<<` to the top of the map"),
        ));
    };
    let message = format!("{key} is set twice in this map, so only the later value counts");
    let warning = Diagnostic::warning(Code::DuplicateKey, message);
    Some((later_span, warning.help("merge the two, or remove one")))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;

    /// Returns whether the fast path took the text.
    fn assert_fast_path_agrees(text: &str) -> bool {
        let Some(quick) = simple::parse(text, 0) else {
            return false;
        };
        let Ok(full) = parse_in_full(text, 0) else {
            panic!("libyaml refuses:\n{text}");
        };
        assert_eq!(quick, full.value, "{text}");
        assert!(
            full.warnings.is_empty() && full.explicit_end.is_none(),
            "{text}"
        );
        true
    }

    /// A few lines, mostly valid, with the characters that YAML gives a meaning to in all places.
    fn any_document() -> impl Strategy<Value = String> {
        let key = prop_oneof![8 => "[a-z]{2}", 1 => "[ay1:#<?., \"{-]{1,3}"];
        let word = "[a1 :#,'\"|>?&*!\\[\\]{}.~\\\\-]{0,4}";
        let value = prop_oneof![
            4 => select(vec!["", "x", "1", "no", "~", "|", "|-", "'a'", "\"b\"", "{}", "[]", "# c", ".nan"])
                .prop_map(String::from),
            2 => word,
            1 => (word, word).prop_map(|(a, b)| format!("[{a}, {b}]")),
            1 => (word, word).prop_map(|(a, b)| format!("{{k: {a}, l{b}: [1]}}")),
            1 => (word, word).prop_map(|(a, b)| format!("\"{a}\"{b}")),
        ];
        let indent = select(vec!["", "", "", " ", "  ", "  ", "    "]);
        let dash = select(vec!["", "", "", "- ", "- ", "- - ", "-  ", "-"]);
        let line = (indent, dash, prop::option::weighted(0.8, key), value).prop_map(
            |(indent, dash, key, value)| match key {
                Some(key) => format!("{indent}{dash}{key}: {value}"),
                None => format!("{indent}{dash}{value}"),
            },
        );
        let lines = prop::collection::vec(line, 1..5);
        (lines, select(vec!["\n", "\n", ""])).prop_map(|(lines, end)| lines.join("\n") + end)
    }

    #[test]
    fn the_fast_path_reads_what_libyaml_reads() {
        let mut runner = TestRunner::deterministic();
        let documents = any_document();
        let mut taken = 0;
        for _ in 0..30_000 {
            let text = documents.new_tree(&mut runner).unwrap().current();
            taken += usize::from(assert_fast_path_agrees(&text));
        }
        assert!(taken > 3000, "the fast path took only {taken}");
    }

    #[test]
    fn the_fast_path_takes_a_usual_manifest() {
        let text = "---\n# A comment\nkind: Service\nspec:\n  containers:\n  - image: a.io/b@sha256:0  # pinned\n    args: [-v, \"1\"]\n    env:\n      - {name: A, value: '{\"b\": 1}'}\n      - name: C\n        value: |\n          one\n            # two\n\n  empty:\n";
        assert!(
            !assert_fast_path_agrees(text),
            "a blank line after a literal"
        );
        assert!(assert_fast_path_agrees(&text.replace("\n\n", "\n")));
    }
}
