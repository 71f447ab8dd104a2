//! Reading a struct from a value, as Go does: unknown fields are ignored, and null counts as absent.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::error::DecodeError;
use crate::value::{Step, Text, Value};

/// What can be read from a value. Most types derive `Deserialize` and get this from it.
pub(crate) trait Decode: Sized {
    fn decode(value: &Value) -> Result<Self, DecodeError>;
}

impl<T: DeserializeOwned> Decode for T {
    fn decode(value: &Value) -> Result<Self, DecodeError> {
        T::deserialize(Decoder(value))
    }
}

/// Decodes one field of a map. A struct that is absent has all its zero values.
pub(crate) fn decode_field<T: Decode>(parent: &Value, field: &str) -> Result<T, DecodeError> {
    T::decode(&parent[field]).map_err(|error| error.under(field))
}

/// A map that is passed on as it is written, nulls too: in a chart's values or a patch, a null deletes a key.
#[derive(Clone, Debug, serde::Deserialize)]
pub(crate) struct RawMap(pub Value);

struct Decoder<'a>(&'a Value);

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Str(text) => visitor.visit_str(text),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0 {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        // Kubernetes takes a bare number for a quantity, and k8s-openapi only a string.
        if name == "Quantity" && matches!(self.0, Value::Int(_) | Value::Float(_)) {
            let text = Value::from(self.0.to_string());
            return visitor.visit_newtype_struct(Decoder(&text));
        }
        if name == "RawMap" {
            let json = serde_json::to_value(self.0).ok();
            let map = json.filter(serde_json::Value::is_object);
            let decoded = map.and_then(|map| visitor.visit_newtype_struct(map).ok());
            return decoded.ok_or_else(DecodeError::default);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0 {
            Value::List(_) | Value::Null => {
                visitor.visit_seq(Items(self.0.items().iter().enumerate()))
            }
            _ => Err(DecodeError::default()),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0 {
            Value::Map(_) | Value::Null => visitor.visit_map(Entries {
                rest: self.0.map().iter(),
                current: None,
            }),
            _ => Err(DecodeError::default()),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple
        tuple_struct enum identifier
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        let Some((index, item)) = self.0.next() else {
            return Ok(None);
        };
        match seed.deserialize(Decoder(item)) {
            Ok(decoded) => Ok(Some(decoded)),
            Err(error) => Err(error.within(Step::Index(index))),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Entries<'a, I> {
    rest: I,
    /// The entry whose key was read last.
    current: Option<(&'a Text, &'a Value)>,
}

impl<'de, 'a, I: Iterator<Item = (&'a Text, &'a Value)>> MapAccess<'de> for Entries<'a, I> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, DecodeError> {
        self.current = self.rest.next();
        while let Some((_, Value::Null)) = self.current {
            self.current = self.rest.next();
        }
        match self.current {
            Some((key, _)) => seed.deserialize(StrDeserializer::new(key)).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, DecodeError> {
        let (key, value) = self.current.ok_or_else(DecodeError::default)?;
        seed.deserialize(Decoder(value))
            .map_err(|error| error.under(key))
    }
}
