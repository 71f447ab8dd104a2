//! Work that is spread over the cores, with its results in the order of its inputs.

use std::hash::Hash;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use rustc_hash::FxHashMap;

/// For fewer small items than this, a thread saves less of the wait than it costs.
const ITEMS_PER_TASK: usize = 1024;
/// The main thread's on Linux, so that no input is too deep for one thread and not for another.
const STACK_BYTES: usize = 8 << 20;

/// How many more threads may start. Tasks that start tasks share the cores through this.
static IDLE_CORES: LazyLock<AtomicUsize> =
    LazyLock::new(|| AtomicUsize::new(thread::available_parallelism().map_or(1, usize::from) - 1));

/// Whether so many small items are enough for a second thread.
pub(crate) fn is_worthwhile(items: usize) -> bool {
    items >= 2 * ITEMS_PER_TASK
}

/// For many small items, such as documents to parse.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let work_on = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    if !is_worthwhile(items.len()) {
        return work_on(items);
    }
    let shares = map_tasks(items.chunks(ITEMS_PER_TASK).collect(), &work_on);
    shares.into_iter().flatten().collect()
}

/// For tasks that are each worth a thread, such as builds and plans.
pub(crate) fn map_tasks<T: Send, R: Send>(tasks: Vec<T>, work: &(dyn Fn(T) -> R + Sync)) -> Vec<R> {
    let count = tasks.len();
    let results = Vec::from_iter((0..count).map(|_| Mutex::new(None)));
    let waiting = Mutex::new(tasks.into_iter().zip(&results));
    let next = || locked(&waiting).next();
    on_idle_cores(count.saturating_sub(1), &|| {
        while let Some((task, result)) = next() {
            *locked(result) = Some(work(task));
        }
    });
    results.iter().filter_map(|it| locked(it).take()).collect()
}

/// Runs `work` on this thread, and on up to `most_others` more.
fn on_idle_cores(most_others: usize, work: &(dyn Fn() + Sync)) {
    let take_core = || {
        let one_less = |idle: usize| idle.checked_sub(1);
        IDLE_CORES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_less)
    };
    thread::scope(|scope| {
        let mut others = Vec::new();
        while others.len() < most_others && take_core().is_ok() {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            // If the system has no thread to spare, this one does the work.
            others.extend(builder.spawn_scoped(scope, || {
                work();
                IDLE_CORES.fetch_add(1, Ordering::Relaxed);
            }));
        }
        work();
        for thread in others {
            thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
    });
}

/// A panic ends the run, so a lock that one has poisoned needs no care.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Results that are worked out once, and shared between threads.
pub(crate) struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// A thread that asks for a key which another is working on waits for that result.
    pub(crate) fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(locked(&self.0).entry(key).or_default());
        cell.get_or_init(work).clone()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_inputs() {
        for length in [0, 1, 2047, 2048, 5001] {
            let numbers: Vec<usize> = (0..length).collect();
            assert_eq!(
                map(&numbers, |number| number + 1),
                (1..=length).collect::<Vec<_>>()
            );
        }
    }

    #[test]
    fn a_task_may_start_tasks() {
        let row = |row: usize| map_tasks(vec![1, 2, 3], &|column| row * 10 + column);
        let rows = map_tasks(vec![1, 2, 3], &row);
        assert_eq!(rows.concat(), [11, 12, 13, 21, 22, 23, 31, 32, 33]);
    }
}
