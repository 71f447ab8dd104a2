//! Checks a Pod against the policies of its namespace, as Kubernetes 1.34 does: ServiceAccounts, LimitRanges, Pod
//! Security and ResourceQuotas. These are pure checks. `controllers::namespaces` tracks how much of each quota is left.

mod claim;
mod classes;
mod limit_range;
mod pod;
mod pod_security;
mod policies;
mod quantities;
mod quota;
mod resources;
mod service_account;
mod standard;
mod violation;

pub(crate) use pod::Pod;
pub(crate) use policies::Policies;
pub(crate) use quota::{HardLimit, Shortage, Usage, set_demand};
pub(crate) use violation::Violation;
