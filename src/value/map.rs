//! A map with sorted keys, the order in which kubectl prints them.

use std::ops::Index;

use ecow::EcoVec;

use super::{NULL, Text, Value};

/// Up to this size a scan for an equal key, which mostly compares lengths, beats a binary search.
const SCAN_LIMIT: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Map(EcoVec<(Text, Value)>);

impl Map {
    pub const fn new() -> Self {
        Self(EcoVec::new())
    }

    /// For `object!`, whose keys are distinct and have this `order`. Null values are left out, but keep their room.
    pub(crate) fn from_fields(keys: &[Text], order: &[usize], values: &mut [Value]) -> Self {
        let mut entries = EcoVec::with_capacity(keys.len());
        for &at in order {
            if values[at].exists() {
                entries.push((keys[at].clone(), std::mem::take(&mut values[at])));
            }
        }
        Self(entries)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.make_mut().iter_mut().map(|(_, value)| value)
    }

    /// Unlike indexing, this tells an explicit null from an absent key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.0[at].1)
    }

    /// Like indexing, for the few lookups that every step of a plan makes. Each use gets its own copy of the scan.
    #[inline(always)]
    pub(crate) fn get_inlined(&self, key: &'static str) -> &Value {
        let found = self.0.iter().find(|(name, _)| is_same(name, key));
        found.map_or(&NULL, |(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.0.make_mut()[at].1)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// The value under `key`, which starts as an empty map.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let at = self
            .position(key)
            .unwrap_or_else(|| self.insert_new(key, Value::EMPTY_MAP));
        &mut self.0.make_mut()[at].1
    }

    /// Sets a field. Null removes it. Setting what is there already keeps the contents shared.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        match self.position(key) {
            _ if !value.exists() => _ = self.remove(key),
            Some(at) if self.0[at].1 == value => {}
            Some(at) => self.0.make_mut()[at].1 = value,
            None => _ = self.insert_new(key, value),
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set(key, value);
        self
    }

    /// A copy with these fields set, made in one step. Null leaves a field as it is.
    pub(crate) fn with_all(&self, fields: &mut [(&'static str, Value)]) -> Self {
        let count = fields.iter().filter(|(_, value)| value.exists()).count();
        let mut entries = self.copy_with_room(count);
        for (key, value) in fields {
            if value.exists() {
                let (at, value) = (insertion_point(key, &entries), std::mem::take(value));
                match entries.get(at) {
                    Some((name, _)) if is_same(name, key) => entries.make_mut()[at].1 = value,
                    _ => entries.insert(at, (Text::from_static_str(key), value)),
                }
            }
        }
        Self(entries)
    }

    pub fn remove(&mut self, key: &str) -> Value {
        self.position(key)
            .map_or(Value::Null, |at| self.0.remove(at).1)
    }

    pub fn without(&self, unwanted: impl Fn(&str) -> bool) -> Self {
        if !self.keys().any(|key| unwanted(key)) {
            return self.clone();
        }
        let mut kept = Vec::with_capacity(self.len());
        kept.extend(self.0.iter().filter(|(key, _)| !unwanted(key)).cloned());
        Self(kept.into())
    }

    /// Whether this map has every entry of `other`, with the same value.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        other
            .iter()
            .all(|(key, value)| self.get(key) == Some(value))
    }

    /// The entries of both maps. Where both have a key, `other` wins.
    pub(crate) fn union(&self, other: &Self) -> Self {
        if self.includes(other) {
            return self.clone();
        }
        self.0.iter().chain(&other.0).cloned().collect()
    }

    #[inline(always)]
    fn position(&self, key: &str) -> Option<usize> {
        if self.0.len() <= SCAN_LIMIT {
            self.0.iter().position(|(name, _)| is_same(name, key))
        } else {
            self.search(key)
        }
    }

    #[inline(never)]
    fn search(&self, key: &str) -> Option<usize> {
        let found = self.0.binary_search_by(|(name, _)| name.as_str().cmp(key));
        found.ok()
    }

    fn insert_new(&mut self, key: &str, value: Value) -> usize {
        // A plan is mostly small maps that gain a field or two. Doubling each would waste a fifth of its memory.
        if self.len() == self.0.capacity() && self.len() <= SCAN_LIMIT {
            self.0 = self.copy_with_room(1);
        }
        let at = insertion_point(key, &self.0);
        self.0.insert(at, (key.into(), value));
        at
    }

    fn copy_with_room(&self, more: usize) -> EcoVec<(Text, Value)> {
        let mut entries = EcoVec::with_capacity(self.len() + more);
        entries.extend_from_slice(&self.0);
        entries
    }
}

/// Reading a `Text`'s length needs no branch, unlike reading its bytes. Names are short, so comparing them a word at a
/// time is faster than calling `memcmp`.
#[inline(always)]
pub(crate) fn is_same(name: &Text, key: &str) -> bool {
    if name.len() != key.len() {
        return false;
    }
    let (mut a, mut b) = (name.as_bytes(), key.as_bytes());
    let have_same_end = match b.len() {
        0 => return true,
        1..4 => return a[0] == b[0] && a.get(1) == b.get(1) && a.last() == b.last(),
        4..8 => {
            return a.first_chunk::<4>() == b.first_chunk()
                && a.last_chunk::<4>() == b.last_chunk();
        }
        _ => a.last_chunk::<8>() == b.last_chunk(),
    };
    while have_same_end && b.len() > 8 && a.first_chunk::<8>() == b.first_chunk() {
        (a, b) = (&a[8..], &b[8..]);
    }
    have_same_end && b.len() <= 8
}

/// Where a key is or belongs among sorted entries.
fn insertion_point(key: &str, entries: &[(Text, Value)]) -> usize {
    entries.partition_point(|(name, _)| is_before(name, key))
}

/// Most keys differ in their first letter, which spares a call.
#[inline]
fn is_before(a: &str, b: &str) -> bool {
    match (a.as_bytes().first(), b.as_bytes().first()) {
        (Some(first), Some(other)) if first != other => first < other,
        _ => a < b,
    }
}

/// Of two entries with one key, the later wins.
impl From<EcoVec<(Text, Value)>> for Map {
    fn from(mut entries: EcoVec<(Text, Value)>) -> Self {
        if !entries.is_sorted_by(|a, b| is_before(&a.0, &b.0)) {
            // The sort is stable.
            entries.make_mut().sort_by(|a, b| a.0.cmp(&b.0));
            let runs = entries.chunk_by(|a, b| is_same(&a.0, &b.0));
            if runs.clone().count() < entries.len() {
                entries = runs.filter_map(<[_]>::last).cloned().collect();
            }
        }
        Self(entries)
    }
}

impl From<Vec<(Text, Value)>> for Map {
    fn from(entries: Vec<(Text, Value)>) -> Self {
        EcoVec::from(entries).into()
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice())
            || self.0.as_slice() == other.0.as_slice()
    }
}

impl Index<&str> for Map {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.position(key).map_or(&NULL, |at| &self.0[at].1)
    }
}
