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

    /// For `object!`, whose keys are distinct and sorted. Null values are left out, but keep their room.
    pub(crate) fn from_fields(keys: &[(&'static str, usize)], values: &mut [Value]) -> Self {
        let mut entries = EcoVec::with_capacity(keys.len());
        for &(key, at) in keys {
            if values[at].exists() {
                entries.push((Text::from_static_str(key), std::mem::take(&mut values[at])));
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
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.0[at].1)
    }

    /// Like indexing, for the few lookups that every step of a plan makes. Each use gets its own copy of the scan.
    #[inline(always)]
    pub(crate) fn hot(&self, key: &'static str) -> &Value {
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
        if !value.exists() {
            self.remove(key);
            return;
        }
        match self.position(key) {
            Some(at) if self.0[at].1 == value => {}
            Some(at) => self.0.make_mut()[at].1 = value,
            None => {
                self.insert_new(key, value);
            }
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set(key, value);
        self
    }

    /// A copy with these fields set, made in one step. Null leaves a field as it is.
    pub(crate) fn with_all<const N: usize>(&self, fields: [(&'static str, Value); N]) -> Self {
        let mut entries = Vec::with_capacity(self.len() + N);
        entries.extend_from_slice(&self.0);
        for (key, value) in fields {
            if !value.exists() {
                continue;
            }
            let at = place_of(key, &entries);
            match entries.get_mut(at) {
                Some((name, earlier)) if name == key => *earlier = value,
                _ => entries.insert(at, (Text::from_static_str(key), value)),
            }
        }
        Self(entries.into())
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

    #[inline]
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
        let at = place_of(key, &self.0);
        let entry = (Text::from(key), value);
        if self.len() < self.0.capacity() || self.len() > SCAN_LIMIT {
            self.0.insert(at, entry);
            return at;
        }
        // A plan is mostly small maps that gain a field or two. Doubling each would waste a fifth of its memory.
        let mut entries = Vec::with_capacity(self.len() + 1);
        entries.extend(std::mem::take(&mut self.0));
        entries.insert(at, entry);
        self.0 = entries.into();
        at
    }
}

/// Reading a `Text`'s length needs no branch, unlike reading its bytes. If `key` is a constant, the comparison is
/// inlined.
#[inline(always)]
fn is_same(name: &Text, key: &str) -> bool {
    name.len() == key.len() && name.as_str() == key
}

/// Where a key is or belongs among sorted entries.
fn place_of(key: &str, entries: &[(Text, Value)]) -> usize {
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
impl From<Vec<(Text, Value)>> for Map {
    fn from(mut entries: Vec<(Text, Value)>) -> Self {
        if !entries.is_sorted_by(|a, b| is_before(&a.0, &b.0)) {
            // The sort is stable, and `dedup_by` keeps the first of its kind.
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self(entries.into())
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
