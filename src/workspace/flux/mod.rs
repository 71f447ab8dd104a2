//! Flux as a source of units.

pub mod envsubst;
