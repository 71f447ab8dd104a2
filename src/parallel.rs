//! Work that is spread over the cores, with its results in the order of its inputs.

use std::panic::resume_unwind;
use std::thread;

/// Below this, a thread saves less of the wait than it costs.
const FEWEST_PER_THREAD: usize = 1024;
/// Each thread reserves address space for its allocations, and more do not shorten the wait.
const MOST_THREADS: usize = 4;

pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let work_on = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    let wanted = (items.len() / FEWEST_PER_THREAD).min(MOST_THREADS);
    if wanted < 2 {
        return work_on(items);
    }
    let threads = thread::available_parallelism().map_or(1, |cores| wanted.min(cores.get()));
    let mut shares = items.chunks(items.len().div_ceil(threads));
    thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let spawn = |share| {
            (
                share,
                thread::Builder::new().spawn_scoped(scope, move || work_on(share)),
            )
        };
        let others: Vec<_> = shares.map(spawn).collect();
        let mut results = work_on(own);
        for (share, thread) in others {
            results.extend(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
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
