//! Making values: the `object!` macro, and conversions from Rust's types.

use super::{Map, Text, Value};

/// A map, written like the JSON that it stands for. Fields that are `None` or null are left out.
///
/// `object! { name: "http", port: number, selector: { app: name } }`
macro_rules! object {
    (@[$(($key:expr, $value:expr),)*]) => {
        $crate::value::Value::Map($crate::value::Map::from_fields(
            const { &[$($crate::value::Text::from_static_str($key)),*] },
            const { &$crate::value::in_order([$($key),*]) },
            &mut [$($value),*],
        ))
    };
    (@[$($done:tt)*] $key:ident: { $($inner:tt)* } $(, $($rest:tt)*)?) => {
        object!(@[$($done)* (stringify!($key), object!($($inner)*)),] $($($rest)*)?)
    };
    (@[$($done:tt)*] $key:ident: [$({ $($inner:tt)* }),+ $(,)?] $(, $($rest:tt)*)?) => {
        object!(@[$($done)* (stringify!($key), $crate::value::Value::from([$(object!($($inner)*)),+])),] $($($rest)*)?)
    };
    (@[$($done:tt)*] $key:ident: $value:literal $(, $($rest:tt)*)?) => {
        object!(@[$($done)* (stringify!($key), $crate::value::Literal::value($value)),] $($($rest)*)?)
    };
    (@[$($done:tt)*] $key:ident: $value:expr $(, $($rest:tt)*)?) => {
        object!(@[$($done)* (stringify!($key), $crate::value::Value::from($value)),] $($($rest)*)?)
    };
    ($($key:ident: $($rest:tt)*)?) => {
        object!(@[] $($key: $($rest)*)?)
    };
}
pub(crate) use object;

/// The positions of an `object!`'s keys, sorted by key at compile time.
pub(crate) const fn in_order<const N: usize>(keys: [&str; N]) -> [usize; N] {
    const fn is_before(a: &[u8], b: &[u8]) -> bool {
        match (a, b) {
            ([a, rest_of_a @ ..], [b, rest_of_b @ ..]) => {
                *a < *b || *a == *b && is_before(rest_of_a, rest_of_b)
            }
            _ => !b.is_empty(),
        }
    }
    // An insertion sort, since a constant function has no other.
    let mut sorted = [0; N];
    let mut written = 0;
    while written < N {
        let mut at = written;
        while at > 0 && is_before(keys[written].as_bytes(), keys[sorted[at - 1]].as_bytes()) {
            sorted[at] = sorted[at - 1];
            at -= 1;
        }
        sorted[at] = written;
        written += 1;
    }
    sorted
}

/// Go's `omitempty`: null for a zero value, so that the field is left out.
pub(crate) fn omit_empty(value: impl Into<Value>) -> Value {
    let value = value.into();
    if value.is_empty() { Value::Null } else { value }
}

/// Lets `object!` point at a string literal instead of copying it.
pub(crate) trait Literal {
    fn value(self) -> Value;
}

impl Literal for &'static str {
    fn value(self) -> Value {
        Value::Str(Text::from_static_str(self))
    }
}

impl Literal for i64 {
    fn value(self) -> Value {
        Value::Int(self)
    }
}

impl Literal for bool {
    fn value(self) -> Value {
        Value::Bool(self)
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
conversions!(bool => Bool, i32 => Int, i64 => Int, &str => Str, String => Str, Text => Str, Map => Map);

impl<T: Clone + Into<Self>> From<&T> for Value {
    fn from(value: &T) -> Self {
        value.clone().into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Self::List(items.map(Into::into).into())
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        // An `EcoVec` that is filled item by item asks each time whether it is shared.
        let items: Vec<Self> = items.into_iter().map(Into::into).collect();
        Self::List(items.into())
    }
}
