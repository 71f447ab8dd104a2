//! Limits on time and memory, so that no template can make a run hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::data::Data;

/// The size limit in bytes for a rendered string, and for any value that a function returns.
pub(crate) const MAX_VALUE_BYTES: usize = 4 << 20;
/// The limit on iterations of `range` in one template.
pub(crate) const MAX_ITERATIONS: usize = 100_000;
/// The work that one generator and its Applications may do. A unit is about what it costs to handle one byte.
const MAX_WORK: usize = 256 << 20;
/// The cost of one step of a template, and of one item of a list or a map.
pub(crate) const STEP: usize = 32;
/// The same limit as in the YAML reader.
const MAX_DEPTH: usize = 128;

/// The work that is left. Clones share it, since a template's functions must own what they use.
#[derive(Clone)]
pub(crate) struct Budget(Arc<AtomicUsize>);

impl Budget {
    pub(crate) fn new() -> Self {
        Self(Arc::new(AtomicUsize::new(MAX_WORK)))
    }

    pub(crate) fn refill(&self) {
        self.0.store(MAX_WORK, Ordering::Relaxed);
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }

    pub(crate) fn spend(&self, work: usize) -> Result<(), String> {
        let left = self.0.load(Ordering::Relaxed).saturating_sub(work);
        self.0.store(left, Ordering::Relaxed);
        if left == 0 {
            return Err("it takes more work than knplan allows for one generator".to_owned());
        }
        Ok(())
    }

    /// Charges for reading or making `values`, which together must fit in `MAX_VALUE_BYTES`.
    pub(crate) fn spend_on(&self, values: &[Data]) -> Result<(), String> {
        let mut size = 0;
        let measured = values
            .iter()
            .try_for_each(|value| measure(value, 0, &mut size));
        self.spend(size)?;
        measured
    }
}

pub(crate) fn check_size(bytes: usize) -> Result<(), String> {
    if bytes > MAX_VALUE_BYTES {
        return Err(too_large());
    }
    Ok(())
}

pub(super) fn too_large() -> String {
    format!(
        "it makes a value of more than {} MiB",
        MAX_VALUE_BYTES >> 20
    )
}

/// Stops at the limit. A value that holds another twice at each level is small in memory, but exponential to walk.
fn measure(value: &Data, depth: usize, size: &mut usize) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err(format!("it nests values more than {MAX_DEPTH} deep"));
    }
    *size += STEP;
    match value {
        Data::String(text) => *size += text.len(),
        Data::List(items) => {
            for item in items.iter() {
                measure(item, depth + 1, size)?;
            }
        }
        Data::Map(entries) => {
            for (key, item) in entries.iter() {
                *size += key.len();
                measure(item, depth + 1, size)?;
            }
        }
        _ => {}
    }
    check_size(*size)
}
