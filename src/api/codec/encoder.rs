//! Writing a struct as a value, as Go would write it. A field that is `None` is left out.

use std::fmt::Error;

use ecow::EcoVec;
use serde::Serialize;
use serde::ser::{Impossible, SerializeMap, SerializeSeq, SerializeStruct, Serializer};

use crate::value::{Text, Value};

/// Go leaves out an empty `name` in these, and k8s-openapi writes it.
const OMIT_EMPTY_NAME: [&str; 8] = [
    "ConfigMapEnvSource",
    "ConfigMapKeySelector",
    "ConfigMapProjection",
    "ConfigMapVolumeSource",
    "LocalObjectReference",
    "SecretEnvSource",
    "SecretKeySelector",
    "SecretProjection",
];

/// What can be written as a value. Most types derive `Serialize` and get this from it.
pub(crate) trait Encode {
    fn encode(&self) -> Value;
}

impl<T: Serialize> Encode for T {
    fn encode(&self) -> Value {
        self.serialize(Encoder)
            .expect("the API's types hold only what JSON has")
    }
}

/// Go's `omitempty`, for `skip_serializing_if`.
pub(crate) fn is_zero<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}

/// Writes into `stored` the fields in which `after` differs from `before`. All others stay as they are, and so do
/// those that the struct does not know.
pub(crate) fn merge_changes<T: Encode>(stored: &mut Value, before: &T, after: &T) {
    let before = before.encode();
    let after = after.encode();
    for field in before.map().keys().chain(after.map().keys()) {
        let field = field.as_str();
        if before[field] != after[field] {
            stored.set(field, &after[field]);
        }
    }
}

struct Encoder;

macro_rules! integers {
    ($($method:ident($type:ty)),*) => {$(
        fn $method(self, number: $type) -> Result<Value, Error> {
            Ok(Value::Int(number.into()))
        }
    )*};
}

/// The parts of serde's data model that no type of the API uses.
macro_rules! unsupported {
    ($($method:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$result, Error> {
            Err(Error)
        }
    )*};
}

impl Serializer for Encoder {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = ListBuilder;
    type SerializeMap = MapBuilder;
    type SerializeStruct = MapBuilder;
    type SerializeTuple = Impossible<Value, Error>;
    type SerializeTupleStruct = Impossible<Value, Error>;
    type SerializeTupleVariant = Impossible<Value, Error>;
    type SerializeStructVariant = Impossible<Value, Error>;

    fn serialize_bool(self, flag: bool) -> Result<Value, Error> {
        Ok(Value::Bool(flag))
    }

    integers!(
        serialize_i8(i8),
        serialize_i16(i16),
        serialize_i32(i32),
        serialize_i64(i64),
        serialize_u8(u8),
        serialize_u16(u16),
        serialize_u32(u32)
    );

    fn serialize_u64(self, number: u64) -> Result<Value, Error> {
        Ok(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
    }

    fn serialize_f64(self, number: f64) -> Result<Value, Error> {
        Ok(Value::number(number))
    }

    fn serialize_str(self, text: &str) -> Result<Value, Error> {
        Ok(text.into())
    }

    fn serialize_unit(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn serialize_none(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, inner: &T) -> Result<Value, Error> {
        inner.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _name: &'static str,
        inner: &T,
    ) -> Result<Value, Error> {
        inner.serialize(self)
    }

    fn serialize_unit_variant(
        self,
        _name: &'static str,
        _index: u32,
        variant: &'static str,
    ) -> Result<Value, Error> {
        Ok(Text::from_static_str(variant).into())
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<ListBuilder, Error> {
        Ok(ListBuilder(EcoVec::with_capacity(length.unwrap_or(0))))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<MapBuilder, Error> {
        self.serialize_struct("", length.unwrap_or(0))
    }

    fn serialize_struct(self, name: &'static str, length: usize) -> Result<MapBuilder, Error> {
        let entries = EcoVec::with_capacity(length);
        Ok(MapBuilder { entries, name })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _name: &'static str,
        _index: u32,
        _variant: &'static str,
        _inner: &T,
    ) -> Result<Value, Error> {
        Err(Error)
    }

    unsupported! {
        serialize_f32(f32) -> Value;
        serialize_char(char) -> Value;
        serialize_bytes(&[u8]) -> Value;
        serialize_unit_struct(&'static str) -> Value;
        serialize_tuple(usize) -> Self::SerializeTuple;
        serialize_tuple_struct(&'static str, usize) -> Self::SerializeTupleStruct;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self::SerializeTupleVariant;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self::SerializeStructVariant;
    }
}

struct ListBuilder(EcoVec<Value>);

/// A map or a struct that is being written.
struct MapBuilder {
    entries: EcoVec<(Text, Value)>,
    /// The type's name, if it is a struct.
    name: &'static str,
}

impl MapBuilder {
    /// Apart from `serialize_field`, which is compiled once for each type of field.
    #[inline(never)]
    fn add_field(&mut self, field: &'static str, value: Value) {
        let is_empty_name =
            field == "name" && value.is_empty() && OMIT_EMPTY_NAME.contains(&self.name);
        if value.exists() && !is_empty_name {
            self.entries.push((Text::from_static_str(field), value));
        }
    }
}

impl SerializeSeq for ListBuilder {
    type Ok = Value;
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
        let item = item.serialize(Encoder)?;
        self.0.push(item);
        Ok(())
    }

    fn end(self) -> Result<Value, Error> {
        Ok(Value::List(self.0))
    }
}

impl SerializeMap for MapBuilder {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        let Value::Str(key) = key.serialize(Encoder)? else {
            return Err(Error);
        };
        self.entries.push((key, Value::Null));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let value = value.serialize(Encoder)?;
        self.entries.make_mut().last_mut().ok_or(Error)?.1 = value;
        Ok(())
    }

    fn end(self) -> Result<Value, Error> {
        Ok(Value::Map(self.entries.into()))
    }
}

impl SerializeStruct for MapBuilder {
    type Ok = Value;
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        field: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        self.add_field(field, value.serialize(Encoder)?);
        Ok(())
    }

    fn end(mut self) -> Result<Value, Error> {
        // Go writes an absent `apiGroup` as null in these, and k8s-openapi leaves it out.
        if let "TypedLocalObjectReference" | "TypedObjectReference" = self.name {
            // Of two entries with one key the later wins, so a group that is set replaces this.
            let absent = (Text::from_static_str("apiGroup"), Value::Null);
            self.entries.insert(0, absent);
        }
        Ok(Value::Map(self.entries.into()))
    }
}
