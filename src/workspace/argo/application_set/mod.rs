//! From an ApplicationSet to its Applications.
