//! Converts between untyped values and structs.

mod decoder;
mod encoder;
mod error;

pub(crate) use decoder::{Decode, RawMap, decode_field};
pub(crate) use encoder::{Encode, is_zero, merge_changes};
pub(crate) use error::DecodeError;
