//! Replaces known secrets with placeholders, in one pass over a text however many there are.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{replace_quoted, splice};
use crate::diagnostic::Diagnostic;
use crate::kube::LAST_APPLIED;
use crate::value::{Map, Text, Value, go_json};

/// A shorter value would be found inside other text by chance, so it is looked for only as a whole field.
pub(crate) const SHORTEST_PART: usize = 4;
/// A match of at least this length is no coincidence, even inside a longer word.
pub(super) const UNMISTAKABLE: usize = 12;
/// Quoted text that shares this many bytes with a secret is that secret, truncated or escaped.
const PIECE: usize = 8;
/// A message quotes no more than the start of a value.
const MAX_PIECES: usize = 32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Secret {
    /// The name of the variable, the chart's value or the Secret's key.
    pub name: String,
    pub text: String,
    /// A number or boolean that equals `text` is redacted only in a field whose name contains this key.
    pub key: String,
}

pub(crate) struct Redactor {
    /// One for each distinct text. Its index is that of its pattern in `automaton`.
    entries: Vec<Entry>,
    by_text: FxHashMap<String, usize>,
    by_piece: FxHashMap<Vec<u8>, usize>,
    automaton: AhoCorasick,
}

struct Entry {
    /// All that have this text.
    secrets: Vec<Secret>,
    mark: String,
}

impl Redactor {
    pub(crate) fn of(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let labelled = secrets.into_iter().map(|it| (it, "secret"));
        Self::new(labelled, |label| format!("({label})"))
    }

    /// Each distinct text gets its own placeholder, so that a change still shows. A text that only `old` has is
    /// labelled as old.
    pub(crate) fn of_change(current: &[Secret], old: &[Secret]) -> Self {
        let current = current.iter().map(|it| (it.clone(), "secret"));
        let old = old.iter().map(|it| (it.clone(), "old secret"));
        let mut label_counts: FxHashMap<String, usize> = FxHashMap::default();
        Self::new(current.chain(old), |label| {
            let count = label_counts.entry(label.clone()).or_default();
            *count += 1;
            match count {
                1 => format!("({label})"),
                _ => format!("({label} {count})"),
            }
        })
    }

    fn new(
        labelled: impl Iterator<Item = (Secret, &'static str)>,
        mut mark: impl FnMut(String) -> String,
    ) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut by_text = FxHashMap::default();
        let mut by_piece = FxHashMap::default();
        for (secret, kind) in labelled.filter(|(it, _)| !it.text.is_empty()) {
            let index = *by_text.entry(secret.text.clone()).or_insert(entries.len());
            if index == entries.len() {
                let mark = mark(format!("{kind} {}", secret.name));
                let pieces = secret.text.as_bytes().windows(PIECE).step_by(PIECE / 2);
                by_piece.extend(pieces.take(MAX_PIECES).map(|it| (it.to_vec(), index)));
                let secrets = Vec::new();
                entries.push(Entry { secrets, mark });
            }
            entries[index].secrets.push(secret);
        }
        Self {
            automaton: automaton(entries.iter().map(|it| &it.secrets[0].text)),
            entries,
            by_text,
            by_piece,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The secrets in the value of the field `key`, in the order in which they occur.
    pub(crate) fn found_in(&self, value: &Value, key: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        self.rewrite(value, key, &mut found);
        let mut seen = FxHashSet::default();
        found.retain(|entry| seen.insert(&entry.secrets[0].text));
        let secrets = found.into_iter().flat_map(|it| &it.secrets);
        secrets.cloned().collect()
    }

    pub(crate) fn value(&self, value: &Value) -> Value {
        self.rewrite(value, "", &mut Vec::new())
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.rewrite_text(text, &mut Vec::new())
    }

    /// Replaces each secret in the text with what `other` returns for it.
    pub(crate) fn replace(&self, text: &str, other: impl Fn(&str) -> String) -> String {
        let found = self.find(text, SHORTEST_PART).into_iter();
        splice(text, found.map(|(it, _)| (it.clone(), other(&text[it]))))
    }

    /// Rewrites the message and the help, where a value may be cut short or escaped. Secrets of fewer than `shortest`
    /// bytes are not redacted.
    pub(crate) fn messages(&self, diagnostic: &mut Diagnostic, shortest: usize) {
        let mark_of = |quoted: &str| {
            let mut pieces = quoted.as_bytes().windows(PIECE);
            let entry = &self.entries[*pieces.find_map(|it| self.by_piece.get(it))?];
            quoted.contains(['…', '\\']).then_some(entry.mark.as_str())
        };
        let details = &mut **diagnostic;
        for text in details.help.iter_mut().chain([&mut details.message]) {
            let found = self.find(text, shortest).into_iter();
            let marked = splice(text, found.map(|(range, it)| (range, &it.mark)));
            *text = replace_quoted(&marked, mark_of);
        }
    }

    fn find(&self, text: &str, shortest: usize) -> Vec<(Range<usize>, &Entry)> {
        if let Some(&index) = self.by_text.get(text) {
            return vec![(0..text.len(), &self.entries[index])];
        }
        let found = matches(&self.automaton, text, char::is_alphanumeric).into_iter();
        let found = found.filter(|(range, _)| range.len() >= shortest);
        found
            .map(|(range, it)| (range, &self.entries[it]))
            .collect()
    }

    fn rewrite_text<'a>(&'a self, text: &str, found: &mut Vec<&'a Entry>) -> String {
        let here = self.find(text, SHORTEST_PART);
        found.extend(here.iter().map(|(_, entry)| entry));
        splice(text, here.into_iter().map(|(range, it)| (range, &it.mark)))
    }

    fn rewrite<'a>(&'a self, value: &Value, key: &str, found: &mut Vec<&'a Entry>) -> Value {
        match value {
            Value::Map(map) => {
                let entry = |(key, inner): (&Text, &Value)| {
                    // Knative's own keys are the same in every cluster.
                    let shown = if key.contains('.') && !key.contains("knative.dev/") {
                        self.rewrite_text(key, found).into()
                    } else {
                        key.clone()
                    };
                    (shown, self.rewrite(inner, key, found))
                };
                map.iter().map(entry).collect::<Map>().into()
            }
            Value::List(items) => items
                .iter()
                .map(|it| self.rewrite(it, key, found))
                .collect(),
            Value::Null => Value::Null,
            Value::Str(_) if matches!(key, "apiVersion" | "kind") => value.clone(),
            Value::Str(_) if key.ends_with("Generation") => value.clone(),
            Value::Str(text) if key == LAST_APPLIED => match serde_json::from_str::<Value>(text) {
                Ok(record) => (go_json(&self.rewrite(&record, "", found)) + "\n").into(),
                Err(_) => self.rewrite_text(text, found).into(),
            },
            Value::Str(text) => self.rewrite_text(text, found).into(),
            Value::Int(_) | Value::Float(_) | Value::Bool(_) => {
                let is_its_key = |it: &Secret| key.to_lowercase().contains(&it.key.to_lowercase());
                let entry = self.by_text.get(&value.to_string());
                let entry = entry.map(|&index| &self.entries[index]);
                let entry = entry.filter(|it| it.secrets.iter().any(is_its_key));
                found.extend(entry);
                entry.map_or_else(|| value.clone(), |it| (&it.mark).into())
            }
        }
    }
}

/// Whether a text may have the mark of a secret, as in `(secret password)`.
pub(crate) fn has_secret_mark(text: &str) -> bool {
    text.contains("(secret ")
}

pub(super) fn automaton(patterns: impl IntoIterator<Item = impl AsRef<[u8]>>) -> AhoCorasick {
    // The other kinds take longer to build than these short texts take to search.
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    let built = AhoCorasick::builder().kind(kind).build(patterns);
    built.expect("the limit is two gigabytes of patterns")
}

/// Each match and its pattern, sorted by start and then longest first. Short matches inside a longer word are dropped.
pub(super) fn matches(
    automaton: &AhoCorasick,
    text: &str,
    is_in_word: fn(char) -> bool,
) -> Vec<(Range<usize>, usize)> {
    let mut found = Vec::new();
    for it in automaton.find_overlapping_iter(text) {
        let touches_a_word =
            text[..it.start()].ends_with(is_in_word) || text[it.end()..].starts_with(is_in_word);
        if it.len() >= UNMISTAKABLE || !touches_a_word {
            found.push((it.range(), it.pattern().as_usize()));
        }
    }
    found.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
    found
}
