//! A duration reads back as it was printed.
#![no_main]

use knplan::kube::duration::Duration;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(duration) = Duration::parse(text) {
        assert_eq!(Duration::parse(&duration.to_string()), Some(duration));
    }
});
