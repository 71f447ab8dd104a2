//! Is it ready, and is it still rolling out: conditions worked out from the objects underneath.

pub mod revision;
