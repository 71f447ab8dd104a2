//! Seeded choices, the same on every machine.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut mixed = self.0;
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Runs every case, and then names the seeds that failed.
///
/// `KNPLAN_TEST_CASES` replaces `cases`, and `KNPLAN_TEST_SEED` runs one seed alone.
pub fn for_each_seed(cases: u64, case: impl Fn(&mut Random)) {
    let number = |name| Some(std::env::var(name).ok()?.parse::<u64>().unwrap());
    let seeds = match number("KNPLAN_TEST_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("KNPLAN_TEST_CASES").unwrap_or(cases),
    };
    let mut failed = Vec::new();
    for seed in seeds {
        if catch_unwind(AssertUnwindSafe(|| case(&mut Random(seed)))).is_err() {
            eprintln!("that was KNPLAN_TEST_SEED={seed}");
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
