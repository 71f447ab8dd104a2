//! A number of pods, and the CPU and memory that they request.

use std::ops::AddAssign;

use crate::kube::quantity::{Format, Quantity};
use crate::value::Value;

const MEBIBYTE: i64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub pods: i64,
    cpu_millis: i64,
    memory_bytes: i64,
}

impl Footprint {
    /// The footprint of `pods` pods that each run these containers.
    pub(super) fn of(pods: i64, containers: &[Value]) -> Self {
        let mut cpu_millis: i64 = 0;
        let mut memory_bytes: i64 = 0;
        for container in containers {
            cpu_millis = cpu_millis.saturating_add(requested_millis(container, "cpu"));
            memory_bytes =
                memory_bytes.saturating_add(requested_millis(container, "memory") / 1000);
        }
        Self {
            pods,
            cpu_millis: cpu_millis.saturating_mul(pods),
            memory_bytes: memory_bytes.saturating_mul(pods),
        }
    }

    /// The difference from `before`, which may be negative.
    pub(crate) fn minus(self, before: Self) -> Self {
        Self {
            pods: self.pods.saturating_sub(before.pods),
            cpu_millis: self.cpu_millis.saturating_sub(before.cpu_millis),
            memory_bytes: self.memory_bytes.saturating_sub(before.memory_bytes),
        }
    }

    pub(crate) fn cpu(&self) -> Quantity {
        Quantity::from_millis(self.cpu_millis, Format::Decimal)
    }

    /// Rounded up to whole MiB.
    pub(crate) fn memory(&self) -> Quantity {
        let mebibytes = self
            .memory_bytes
            .saturating_add(MEBIBYTE - 1)
            .div_euclid(MEBIBYTE);
        Quantity::new(mebibytes * MEBIBYTE, 0, Format::Binary)
    }
}

impl AddAssign for Footprint {
    fn add_assign(&mut self, other: Self) {
        self.pods = self.pods.saturating_add(other.pods);
        self.cpu_millis = self.cpu_millis.saturating_add(other.cpu_millis);
        self.memory_bytes = self.memory_bytes.saturating_add(other.memory_bytes);
    }
}

/// If a container has a limit and no request, Kubernetes uses the limit as the request.
fn requested_millis(container: &Value, resource: &str) -> i64 {
    let resources = &container["resources"];
    let request = Quantity::of(&resources["requests"][resource]);
    let limit = Quantity::of(&resources["limits"][resource]);
    request.or(limit).map_or(0, |amount| amount.millis())
}
