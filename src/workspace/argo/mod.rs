//! Argo CD as a source of units.

pub mod application_set;
