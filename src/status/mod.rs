//! Is it ready, and is it still rolling out: a verdict on each object of a dump, by the rules in `readiness`.

mod dump;
mod fission;
mod function;
mod gardener;
mod id;
mod managed_resource;
mod serving;
mod survey;
#[cfg(test)]
mod tables;
mod verdict;
mod version_sum;
mod workload;

pub(crate) use dump::Dump;
pub(crate) use function::CONFIG_CURRENT;
pub(crate) use id::{DumpKind, Id};
pub(crate) use managed_resource::DEFAULT_CLASS;
pub(crate) use survey::{Criteria, Survey};
pub(crate) use verdict::{Progress, ScaleUp, State, Traffic, Verdict};
