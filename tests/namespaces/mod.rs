//! A Revision's pods and objects against the policies of their namespace.
//!
//! The verdicts are those of Kubernetes 1.34's admission plugins. `tests/recorded.rs` has the recordings of some.

mod kit;

mod changes;
mod limit_ranges;
mod pod_security;
mod quotas;
mod remedies;
mod service_accounts;
