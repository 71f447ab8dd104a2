//! Knative's settings: how they are found and read, what they do, and where they do nothing.

mod kit;

mod changes;
mod gc;
mod ineffective;
mod operator;
mod operator_refusals;
mod refusals;
mod wildcards;
