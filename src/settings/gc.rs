//! `config-gc`: garbage collection. It says how many of a Configuration's non-active Revisions are kept, and for how
//! long.

use super::reader::{Number, Reader};
use crate::kube::duration::Duration;

const MIN_KEY: &str = "min-non-active-revisions";
const MAX_KEY: &str = "max-non-active-revisions";
const SINCE_CREATION: &str = "retain-since-create-time";
const SINCE_LAST_USE: &str = "retain-since-last-active-time";

const DEFAULT_MIN: i64 = 20;
const DEFAULT_MAX: i64 = 1000;
const DEFAULT_SINCE_CREATION: Duration = Duration::from_secs(48 * 3600);
const DEFAULT_SINCE_LAST_USE: Duration = Duration::from_secs(15 * 3600);

/// A bound that is None is `disabled`.
#[derive(PartialEq)]
pub struct GcSettings {
    /// At least this many are kept, regardless of age.
    pub min: usize,
    /// At most this many are kept, regardless of age.
    pub max: Option<usize>,
    since_creation: Option<Duration>,
    since_last_use: Option<Duration>,
}

impl GcSettings {
    /// Mirrors `NewConfigFromConfigMapFunc`.
    pub(super) fn read(reader: &mut Reader) -> Self {
        let min = reader.integer(&[MIN_KEY], 0).unwrap_or(DEFAULT_MIN);
        let max = bound(reader, MAX_KEY, "a whole number", DEFAULT_MAX, unsigned);
        if let Some(max) = max {
            let number = |key, value| Number { key, value };
            reader.require_order(number(MIN_KEY, min), number(MAX_KEY, max));
        }
        let mut retention = |key, default| {
            let parse = |text: &str| Duration::parse(text).filter(|period| period.nanos >= 0);
            let period = bound(reader, key, "a duration, such as `48h`", default, parse);
            let is_own = period.is_some_and(|period| period != default && period.nanos > 0);
            if is_own && max == Some(min) {
                let problem = format!("does nothing while `{MAX_KEY}` equals `{MIN_KEY}`");
                let help = "raise the maximum; Revisions are deleted by age only while their number is between the minimum and the maximum";
                reader.warn_unintended(key, &problem, help);
            }
            period
        };
        let count = |number: i64| usize::try_from(number).unwrap_or(usize::MAX);
        Self {
            min: count(min),
            max: max.map(count),
            since_creation: retention(SINCE_CREATION, DEFAULT_SINCE_CREATION),
            since_last_use: retention(SINCE_LAST_USE, DEFAULT_SINCE_LAST_USE),
        }
    }

    /// Whether a Revision is too old to be kept, given both its ages in nanoseconds. Mirrors `isRevisionStale`.
    pub(crate) fn is_stale(&self, since_creation: i64, since_last_use: i64) -> bool {
        let is_over = |period: Option<Duration>, age| period.is_none_or(|it| age >= it.nanos);
        self.has_age_limit()
            && is_over(self.since_creation, since_creation)
            && is_over(self.since_last_use, since_last_use)
    }

    pub(crate) fn has_age_limit(&self) -> bool {
        self.since_creation.is_some() || self.since_last_use.is_some()
    }
}

/// None for the word `disabled`, in any case. An empty value stands for the default.
fn bound<T: Copy>(
    reader: &mut Reader,
    key: &'static str,
    wanted: &str,
    default: T,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let parse = |text: &str| match text {
        "" => Some(Some(default)),
        _ if text.eq_ignore_ascii_case("disabled") => Some(None),
        _ => parse(text).map(Some),
    };
    let parsed = reader.parsed_text(&[key], &format!("`disabled` or {wanted}"), parse);
    parsed.unwrap_or(Some(default))
}

/// Go's `ParseUint` takes no sign.
fn unsigned(text: &str) -> Option<i64> {
    if text.starts_with(['+', '-']) {
        return None;
    }
    text.parse().ok()
}
