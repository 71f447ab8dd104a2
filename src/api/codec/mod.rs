//! Between untyped values and structs.

mod damage;
mod decoder;
mod encoder;

pub(crate) use damage::Damage;
pub(crate) use decoder::{Decode, RawMap, decode_field};
pub(crate) use encoder::{Encode, is_zero, lay_over};
