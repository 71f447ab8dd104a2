//! Untyped JSON data, the form in which every object is held.
//!
//! Clones share their contents until one is written to, so the cluster before and after a plan cost one copy, and
//! whatever a plan leaves alone compares by pointer. Reading follows Go: a field that is absent has its zero value.

mod build;
mod field;
mod json;
mod map;

use std::hash::{Hash, Hasher};
use std::ops::Index;

use ecow::EcoVec;

pub(crate) use build::{Literal, in_order, object, omit_empty};
pub use field::FieldPath;
pub(crate) use field::{Field, Step};
pub(crate) use json::go_json;
pub use map::Map;
pub(crate) use map::is_same;

/// An immutable string that is cheap to clone, and takes two words.
pub(crate) type Text = lean_string::LeanStr;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Text),
    List(EcoVec<Value>),
    Map(Map),
}

pub(crate) static NULL: Value = Value::Null;

impl Value {
    pub(crate) const EMPTY_MAP: Self = Self::Map(Map::new());

    /// A number as it is after a trip through JSON, where `1.0` and `1` are the same.
    pub fn number(float: f64) -> Self {
        if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
            Self::Int(float as i64)
        } else {
            Self::Float(float)
        }
    }

    pub fn exists(&self) -> bool {
        !matches!(self, Self::Null)
    }

    /// Whether Go's `omitempty` would leave this out.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) | Self::Int(0) => true,
            Self::Bool(true) | Self::Int(_) | Self::Float(_) => false,
            Self::Str(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.is_empty(),
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub(crate) fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub fn text(&self) -> Text {
        if let Self::Str(text) = self {
            text.clone()
        } else {
            Text::default()
        }
    }

    /// A scalar as Go reads it into a string, in which null is empty. None for a list or a map.
    pub(crate) fn scalar_text(&self) -> Option<Text> {
        match self {
            Self::Null | Self::Str(_) => Some(self.text()),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => Some(self.to_string().into()),
            Self::List(_) | Self::Map(_) => None,
        }
    }

    /// Like `scalar_text`, with a list or a map as the empty string.
    pub(crate) fn scalar_string(&self) -> String {
        self.scalar_text().unwrap_or_default().into()
    }

    pub fn int(&self) -> i64 {
        self.as_int().unwrap_or_default()
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }

    pub fn map(&self) -> &Map {
        static EMPTY: Map = Map::new();
        if let Self::Map(map) = self {
            map
        } else {
            &EMPTY
        }
    }

    /// The items of a list, or the values of a map.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.items()
            .iter()
            .chain(self.map().iter().map(|(_, value)| value))
    }

    /// Every scalar in it with its path, from the last to the first.
    pub(crate) fn leaves(&self) -> Vec<(FieldPath, &Self)> {
        let mut leaves = Vec::new();
        let mut pending = vec![(FieldPath::default(), self)];
        while let Some((path, value)) = pending.pop() {
            let (fields, items) = (value.map().iter(), value.items().iter().enumerate());
            pending.extend(fields.map(|(key, inner)| (path.clone().key(key), inner)));
            pending.extend(items.map(|(index, inner)| (path.clone().index(index), inner)));
            if !matches!(value, Self::Null | Self::List(_) | Self::Map(_)) {
                leaves.push((path, value));
            }
        }
        leaves
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Self] {
        if let Self::List(items) = self {
            items.make_mut()
        } else {
            &mut []
        }
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        if let Self::Map(map) = self {
            map.get_mut(key)
        } else {
            None
        }
    }

    /// The items of the list under `key`; none if there is no such list.
    pub(crate) fn each_mut(&mut self, key: &str) -> &mut [Self] {
        self.get_mut(key).map_or(&mut [], Self::items_mut)
    }

    /// This value as a map. Anything else is replaced by an empty one.
    pub(crate) fn map_mut(&mut self) -> &mut Map {
        if !self.is_map() {
            *self = Self::EMPTY_MAP;
        }
        match self {
            Self::Map(map) => map,
            _ => unreachable!("made a map above"),
        }
    }

    /// The value under `key`, which starts as an empty map.
    pub fn entry(&mut self, key: &str) -> &mut Self {
        self.map_mut().entry(key)
    }

    /// Sets a field. Null removes it.
    pub fn set(&mut self, key: &str, value: impl Into<Self>) {
        self.map_mut().set(key, value);
    }

    /// Applies a JSON merge patch (RFC 7386) that is a map.
    pub(crate) fn merge_patch(&mut self, patch: &Self) {
        let target = self.map_mut();
        for (key, value) in patch.map().iter() {
            if value.is_map() {
                target.entry(key).merge_patch(value);
            } else {
                target.set(key, value);
            }
        }
    }

    pub(crate) fn set_if_absent(&mut self, key: &str, value: impl Into<Self>) {
        if !self[key].exists() {
            self.set(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) -> Self {
        if let Self::Map(map) = self {
            map.remove(key)
        } else {
            Self::Null
        }
    }

    /// Adds to the list under `key`, which is made only if there is something to add.
    pub fn append(&mut self, key: &str, more: impl IntoIterator<Item = Self>) {
        let mut items = if let Self::List(items) = self.remove(key) {
            items
        } else {
            EcoVec::new()
        };
        items.extend(more);
        self.set(key, omit_empty(Self::List(items)));
    }

    /// A copy in which each string is what `replace` makes of it. Keys stay, and so do strings for which it gives None.
    pub(crate) fn replace_strings(&self, replace: &impl Fn(&str) -> Option<Text>) -> Self {
        match self {
            Self::Str(text) => Self::Str(replace(text).unwrap_or_else(|| text.clone())),
            Self::List(items) => items
                .iter()
                .map(|item| item.replace_strings(replace))
                .collect(),
            Self::Map(map) => {
                let mut map = map.clone();
                for value in map.values_mut() {
                    *value = value.replace_strings(replace);
                }
                Self::Map(map)
            }
            _ => self.clone(),
        }
    }

    /// What kind of value this is, in a user's words.
    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Str(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Str(a), Self::Str(b)) => is_same(a, b),
            (Self::List(a), Self::List(b)) => {
                std::ptr::eq(a.as_slice(), b.as_slice()) || a.as_slice() == b.as_slice()
            }
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

/// JSON has no NaN, so every value equals itself.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // 0.0 and -0.0 are equal, and their bits are not.
            Self::Null | Self::Float(_) => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Str(text) => text.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(map) => map.iter().for_each(|entry| entry.hash(state)),
        }
    }
}

impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        &self.map()[key]
    }
}

impl Index<usize> for Value {
    type Output = Self;

    fn index(&self, index: usize) -> &Self {
        self.items().get(index).unwrap_or(&NULL)
    }
}
