//! Durations as Go reads and prints them: `1h30m`, `1.5s`.

use std::fmt;

const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration {
    pub nanos: i64,
}

impl Duration {
    pub(crate) const fn from_secs(seconds: i64) -> Self {
        Self {
            nanos: seconds.saturating_mul(SECOND),
        }
    }

    /// Mirrors `time.ParseDuration`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
        if rest == "0" {
            return Some(Self::default());
        }
        let mut total: i128 = 0;
        loop {
            let (number, after) = rest.split_at(rest.find(|c: char| !is_numeric(c))?);
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            total = total.checked_add(term(number, unit)?)?;
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
        if text.starts_with('-') {
            total = -total;
        }
        let nanos = i64::try_from(total).ok()?;
        Some(Self { nanos })
    }

    /// Rounded towards zero.
    pub(crate) fn seconds(self) -> i64 {
        self.nanos / SECOND
    }

    pub(crate) fn is_whole_seconds(self) -> bool {
        self.nanos % SECOND == 0
    }
}

fn is_numeric(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

/// The nanoseconds in one part of a duration, such as `1.5` and `h`.
fn term(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3600 * SECOND,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    let digits = |text: &str| {
        if text.is_empty() {
            Some(0)
        } else {
            text.parse::<u64>().ok()
        }
    };
    // Go keeps as many digits of the fraction as fit an integer, and scales them in floating point.
    let fits =
        |length: &usize| digits(&fraction[..*length]).is_some_and(|number| number <= 1 << 63);
    let fraction = &fraction[..(0..=fraction.len().min(40)).rfind(fits)?];
    let part = digits(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    Some(i128::from(digits(whole)?) * i128::from(unit) + part as i128)
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MINUTE: u64 = 60 * SECOND as u64;
        if self.nanos < 0 {
            f.write_str("-")?;
        }
        let nanos = self.nanos.unsigned_abs();
        match nanos {
            0 => f.write_str("0s"),
            1..1_000 => write!(f, "{nanos}ns"),
            1_000..1_000_000 => write!(f, "{}\u{b5}s", decimal(nanos, 3)),
            1_000_000..1_000_000_000 => write!(f, "{}ms", decimal(nanos, 6)),
            _ => {
                let minutes = nanos / MINUTE;
                if minutes >= 60 {
                    write!(f, "{}h", minutes / 60)?;
                }
                if minutes > 0 {
                    write!(f, "{}m", minutes % 60)?;
                }
                write!(f, "{}s", decimal(nanos % MINUTE, 9))
            }
        }
    }
}

/// A number with a point before its last `places` digits, and no zeros at the end of the fraction.
fn decimal(number: u64, places: usize) -> String {
    let unit = 10u64.pow(places as u32);
    let in_full = format!("{}.{:0places$}", number / unit, number % unit);
    in_full
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}
