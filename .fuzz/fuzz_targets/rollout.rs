//! From any rollout annotation, the next step can be worked out, and the rollout ends.
#![no_main]

use knplan::api::rollout::{Clock, Rollout};

const NOW: i64 = 1_800_000_000_000_000_000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (previous, goal) = text.split_once('\n').unwrap_or((text, text));
    let (Ok(mut previous), Ok(goal)) = (Rollout::parse(previous), Rollout::parse(goal)) else {
        return;
    };
    assert_eq!(
        Rollout::parse(&previous.to_annotation()).as_ref(),
        Ok(&previous)
    );
    previous.observe_ready(NOW, 300.0);
    previous.catch_up(NOW);
    for each in goal
        .step(
            &previous,
            Clock {
                now: NOW,
                runs: true,
            },
        )
        .unwrap_or_default()
        .configurations
    {
        assert!(each.future().count() <= 100);
    }
});
