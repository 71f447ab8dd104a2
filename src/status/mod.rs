//! Works out for each object of a dump whether it is ready and whether it is still rolling out, by the rules in
//! `readiness`.

mod cluster_status;
mod dump;
mod fission;
mod function;
mod gardener;
mod id;
mod managed_resource;
mod serving;
#[cfg(test)]
mod tables;
mod verdict;
mod version_sum;
mod workload;

pub(crate) use cluster_status::{ClusterStatus, StatusOptions};
pub(crate) use dump::Dump;
pub(crate) use function::CONFIG_CURRENT;
pub(crate) use id::{DumpKind, Id};
pub(crate) use managed_resource::DEFAULT_CLASS;
pub(crate) use verdict::{Progress, State, Verdict};
