//! Flux's variable expressions.
