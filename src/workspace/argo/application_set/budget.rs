//! The limits that make every template end soon.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::parameters::Data;

/// The most bytes of one filled-in string, or of one value that a function makes.
pub(super) const LARGEST_VALUE: usize = 4 << 20;
/// The most turns of `range` in one filled-in string.
pub(super) const MOST_ITERATIONS: usize = 100_000;
/// The work that one generator and its Applications may take, in about the time or the memory of a byte.
const MOST_WORK: usize = 256 << 20;
/// What a step of a template, or an item of a list or a map, counts as.
pub(super) const STEP: usize = 32;
/// As deep as the YAML reader goes.
const DEEPEST: usize = 128;

/// The work that is left. Clones share it, since a template's functions must own what they use.
#[derive(Clone)]
pub(super) struct Budget(Arc<AtomicUsize>);

impl Budget {
    pub(super) fn new() -> Self {
        Self(Arc::new(AtomicUsize::new(MOST_WORK)))
    }

    pub(super) fn refill(&self) {
        self.0.store(MOST_WORK, Ordering::Relaxed);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }

    pub(super) fn spend(&self, work: usize) -> Result<(), String> {
        let left = self.0.load(Ordering::Relaxed).saturating_sub(work);
        self.0.store(left, Ordering::Relaxed);
        if left == 0 {
            return Err("it takes more work than knplan gives one generator".to_owned());
        }
        Ok(())
    }

    /// Pays for reading or making `values`, which together must be within `LARGEST_VALUE`.
    pub(super) fn spend_on(&self, values: &[Data]) -> Result<(), String> {
        let mut size = 0;
        let measured = values
            .iter()
            .try_for_each(|value| measure(value, 0, &mut size));
        self.spend(size)?;
        measured
    }
}

pub(super) fn check_size(bytes: usize) -> Result<(), String> {
    if bytes > LARGEST_VALUE {
        return Err(format!(
            "it makes a value of more than {} MiB",
            LARGEST_VALUE >> 20
        ));
    }
    Ok(())
}

/// Stops at the limit, since a value that holds another twice over is small in memory and endless to walk.
fn measure(value: &Data, depth: usize, size: &mut usize) -> Result<(), String> {
    if depth > DEEPEST {
        return Err(format!("it nests values more than {DEEPEST} deep"));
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
