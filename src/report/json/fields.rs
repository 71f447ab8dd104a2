//! JSON objects that keep their fields in the order in which they are written, and keep those that are null. A
//! `Value` does neither.

use json_patch::Patch;
use serde::{Serialize, Serializer};

use crate::value::Value;

/// `fields! { name: name, ..others, line: 3 }`, where `..` inserts the fields of another object.
macro_rules! fields {
    (@add $object:expr;) => { $object };
    (@add $object:expr; ..$others:expr $(, $($rest:tt)*)?) => {
        fields!(@add $object.and($others); $($($rest)*)?)
    };
    (@add $object:expr; $key:ident: $value:expr $(, $($rest:tt)*)?) => {
        fields!(@add $object.with(stringify!($key), $value); $($($rest)*)?)
    };
    ($($fields:tt)*) => {
        fields!(@add $crate::report::json::Fields::default(); $($fields)*)
    };
}
pub(crate) use fields;

#[derive(Default)]
pub(crate) struct Fields(Vec<(&'static str, Json)>);

impl Fields {
    pub(crate) fn with(mut self, key: &'static str, value: impl Into<Json>) -> Self {
        self.0.push((key, value.into()));
        self
    }

    pub(crate) fn and(mut self, others: Self) -> Self {
        self.0.extend(others.0);
        self
    }
}

/// A field that is left out if there is no value.
pub(crate) fn if_some(key: &'static str, value: Option<impl Into<Json>>) -> Fields {
    match value {
        Some(value) => Fields::default().with(key, value),
        None => Fields::default(),
    }
}

/// A list that is left out if it is empty.
pub(crate) fn if_any<T>(key: &'static str, items: Vec<T>) -> Fields
where
    Vec<T>: Into<Json>,
{
    if_some(key, (!items.is_empty()).then_some(items))
}

/// A list with one object for each item.
pub(crate) fn each<T>(
    items: impl IntoIterator<Item = T>,
    object: impl FnMut(T) -> Fields,
) -> Vec<Fields> {
    items.into_iter().map(object).collect()
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// What a field can hold. None is written as null.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Json {
    Value(Value),
    Count(Option<usize>),
    Object(Option<Fields>),
    Objects(Option<Vec<Fields>>),
    Patch(Patch),
}

impl<T: Into<Value>> From<T> for Json {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident,)*) => {$(
        impl From<$from> for Json {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
conversions! {
    usize => Count,
    Option<usize> => Count,
    Fields => Object,
    Option<Fields> => Object,
    Vec<Fields> => Objects,
    Option<Vec<Fields>> => Objects,
    Patch => Patch,
}
