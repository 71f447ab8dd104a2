//! Pure rules that work out an object's conditions from the objects underneath it.
//!
//! The controllers apply them to a planned cluster, and `status` to a dump. Where the two need different messages, the
//! rule decides the condition's status and reason, and the caller supplies the message.

pub(crate) mod autoscaler;
pub(crate) mod configuration;
pub(crate) mod network;
pub(crate) mod pod;
pub(crate) mod revision;
pub(crate) mod route;
pub(crate) mod service;
pub(crate) mod words;
pub(crate) mod workload;
