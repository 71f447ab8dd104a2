//! A Pod against the rules of its namespace, as in Kubernetes 1.34: ServiceAccounts, LimitRanges, Pod Security and
//! ResourceQuotas. These are pure checks. What a quota has left at each moment is known to `controllers`.

mod account;
mod claim;
mod classes;
mod limit_range;
mod pod;
mod quantities;
mod quota;
mod rules;
mod security;
mod size;
mod standard;
mod violation;

pub(crate) use pod::Pod;
pub(crate) use quota::{Cap, Shortage, Usage};
pub(crate) use rules::Rules;
pub(crate) use violation::Violation;
