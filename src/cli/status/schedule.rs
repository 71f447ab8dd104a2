//! When `status --wait` polls. It uses the same backoff as Fission does when it waits for a Deployment.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(50);
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) trait Clock {
    /// The time since the wait began.
    fn elapsed(&self) -> Duration;
    fn sleep(&self, pause: Duration);
}

impl Clock for Instant {
    fn elapsed(&self) -> Duration {
        Instant::elapsed(self)
    }

    fn sleep(&self, pause: Duration) {
        std::thread::sleep(pause);
    }
}

/// Calls `look` until it returns `Break`: at once, and then after pauses that grow by 50% up to `longest_pause`.
/// `Continue` carries the current timeout, which newly seen objects may have raised. None if the time runs out.
pub(super) fn poll<T>(
    clock: &impl Clock,
    longest_pause: Duration,
    mut look: impl FnMut() -> ControlFlow<T, Duration>,
) -> Option<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        let began = clock.elapsed();
        let timeout = match look() {
            ControlFlow::Break(answer) => return Some(answer),
            ControlFlow::Continue(timeout) => timeout,
        };
        // A slow call that began before the deadline may have seen old data, so make one more.
        if began >= timeout {
            return None;
        }
        clock.sleep(pause.min(timeout.saturating_sub(clock.elapsed())));
        pause = (pause * 3 / 2).min(longest_pause);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use super::*;

    #[derive(Default)]
    struct FakeClock {
        now: Cell<Duration>,
        pauses: RefCell<Vec<Duration>>,
    }

    impl Clock for FakeClock {
        fn elapsed(&self) -> Duration {
            self.now.get()
        }

        fn sleep(&self, pause: Duration) {
            self.now.set(self.now.get() + pause);
            self.pauses.borrow_mut().push(pause);
        }
    }

    /// The start time of each poll, in a wait that times out.
    fn looks(
        clock: &FakeClock,
        cost: Duration,
        timeout: impl Fn(Duration) -> Duration,
    ) -> Vec<Duration> {
        let mut times = Vec::new();
        let answer: Option<()> = poll(clock, LONGEST_PAUSE, || {
            times.push(clock.elapsed());
            clock.now.set(clock.elapsed() + cost);
            ControlFlow::Continue(timeout(clock.elapsed()))
        });
        assert_eq!(answer, None);
        times
    }

    #[test]
    fn pauses_grow_by_half_to_a_second_and_the_last_is_cut_to_the_deadline() {
        let (clock, deadline) = (FakeClock::default(), Duration::from_secs(120));
        let times = looks(&clock, Duration::ZERO, |_| deadline);
        let millis: Vec<f64> = clock
            .pauses
            .borrow()
            .iter()
            .map(|pause| pause.as_nanos() as f64 / 1e6)
            .collect();
        assert_eq!(
            millis[..8],
            [
                50.0, 75.0, 112.5, 168.75, 253.125, 379.6875, 569.53125, 854.296875
            ]
        );
        assert_eq!(millis[8..millis.len() - 1], [1000.0; 117]);
        assert_eq!(millis.last(), Some(&537.109375));
        assert_eq!(
            (times.first(), times.last()),
            (Some(&Duration::ZERO), Some(&deadline))
        );
    }

    #[test]
    fn an_answer_at_the_first_look_or_at_the_deadline_counts() {
        for ready_at in [Duration::ZERO, Duration::from_secs(3)] {
            let clock = FakeClock::default();
            let look = || match clock.elapsed() {
                now if now >= ready_at => ControlFlow::Break(now),
                _ => ControlFlow::Continue(Duration::from_secs(3)),
            };
            assert_eq!(poll(&clock, LONGEST_PAUSE, look), Some(ready_at));
        }
    }

    #[test]
    fn no_time_at_all_is_one_look() {
        assert_eq!(
            looks(&FakeClock::default(), Duration::ZERO, |_| Duration::ZERO),
            [Duration::ZERO]
        );
    }

    #[test]
    fn a_look_that_overruns_the_deadline_is_followed_by_one_more() {
        let times = looks(&FakeClock::default(), Duration::from_secs(2), |_| {
            Duration::from_secs(1)
        });
        assert_eq!(times, [Duration::ZERO, Duration::from_secs(2)]);
    }

    #[test]
    fn an_object_that_appears_later_may_raise_the_timeout() {
        let timeout =
            |now: Duration| Duration::from_secs(if now.as_secs() < 60 { 120 } else { 600 });
        assert_eq!(
            looks(&FakeClock::default(), Duration::ZERO, timeout).last(),
            Some(&Duration::from_secs(600))
        );
    }
}
