//! Work that is spread over the cores, with its results in the order of its inputs.

use std::panic::resume_unwind;
use std::thread;

/// Below this, a thread saves less of the wait than it costs.
const FEWEST_PER_THREAD: usize = 1024;
/// Each thread reserves address space for its allocations, and more do not shorten the wait.
const MOST_THREADS: usize = 4;

/// Whether so many items are enough for a second thread.
pub fn is_worthwhile(items: usize) -> bool {
    items >= 2 * FEWEST_PER_THREAD
}

pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let work_on = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    if !is_worthwhile(items.len()) {
        return work_on(items);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(items.len() / FEWEST_PER_THREAD).min(MOST_THREADS);
    let mut shares = items.chunks(items.len().div_ceil(threads));
    let own_share = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let mut others = Vec::new();
        for share in shares {
            let thread = thread::Builder::new().spawn_scoped(scope, move || work_on(share));
            others.push((share, thread));
        }
        let mut results = work_on(own_share);
        for (share, thread) in others {
            results.extend(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
                // The system has no thread to spare, so this one does the work.
                Err(_) => work_on(share),
            });
        }
        results
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_the_inputs() {
        for length in [0, 1, 2047, 2048, 5001] {
            let numbers: Vec<usize> = (0..length).collect();
            assert_eq!(
                super::map(&numbers, |number| number + 1),
                (1..=length).collect::<Vec<_>>()
            );
        }
    }
}
