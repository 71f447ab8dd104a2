//! Resource quantities, such as `100m` and `1.5Gi`: their value, and the spelling that the API server stores.

use std::cmp::Ordering;
use std::fmt;

use crate::value::{Text, Value};

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO: i64 = -9;
const MILLI: i64 = -3;
const DIGITS_OF_I64: usize = 19;

/// The family of suffixes in which a quantity is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Decimal,
    Binary,
    Exponent,
}

/// Mirrors `resource.Quantity`. Comparison goes by value alone.
#[derive(Clone, Debug)]
pub struct Quantity {
    negative: bool,
    /// Decimal digits, most significant first, with no zero at either end. Empty for zero.
    digits: Vec<u8>,
    exponent: i64,
    format: Format,
    /// The original text, if Go assumes it is already canonical. Go's test is approximate: it keeps `+1` and `1.500`.
    spelling: Option<Text>,
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned.trim_start_matches('0'));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (format, power) = parse_suffix(suffix)?;
        let mut digits = Vec::with_capacity(whole.len() + fraction.len() + DIGITS_OF_I64);
        digits.extend(digits_of(whole));
        digits.extend(digits_of(fraction));
        let exponent = -(fraction.len() as i64);
        let mut quantity = Self {
            negative: text.starts_with('-'),
            digits,
            exponent,
            format,
            spelling: None,
        };
        if format == Format::Binary {
            for _ in 0..power {
                quantity.multiply(1024);
            }
        } else {
            quantity.exponent += power;
        }
        quantity.round_up(NANO);
        // Go caps a binary quantity at what an integer holds.
        let whole_digits = quantity.digits.len() as i64 + quantity.exponent;
        if format == Format::Binary && whole_digits >= DIGITS_OF_I64 as i64 {
            let largest = Self::new(i64::MAX, 0, format);
            if quantity.cmp_magnitude(&largest).is_gt() {
                quantity = Self {
                    negative: quantity.negative,
                    ..largest
                };
            }
        }
        quantity.spelling = looks_canonical(whole, fraction, format, power).then(|| text.into());
        Some(quantity)
    }

    /// A quantity in an object, where it may be a string or a number.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Str(text) => Self::parse(text.trim()),
            Value::Int(number) => Self::parse(&number.to_string()),
            // Go writes a float with an exponent only outside this range.
            Value::Float(number) if (1e-6..1e21).contains(&number.abs()) => {
                Self::parse(&number.to_string())
            }
            Value::Float(number) => Self::parse(&format!("{number:e}")),
            _ => None,
        }
    }

    /// `mantissa` times ten to the `exponent`.
    pub fn new(mantissa: i64, exponent: i64, format: Format) -> Self {
        let digits = digits_of(&mantissa.unsigned_abs().to_string()).collect();
        let mut quantity = Self {
            negative: mantissa < 0,
            digits,
            exponent,
            format,
            spelling: None,
        };
        quantity.trim();
        quantity
    }

    pub(crate) fn from_millis(millis: i64, format: Format) -> Self {
        Self::new(millis, MILLI, format)
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.negative
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.exponent >= 0
    }

    /// In thousandths, rounded away from zero. Where Go overflows, this saturates.
    pub fn millis(&self) -> i64 {
        let mut rounded = self.clone();
        rounded.round_up(MILLI);
        let magnitude = rounded.scaled(MILLI).unwrap_or(i64::MAX);
        if self.negative { -magnitude } else { magnitude }
    }

    /// Rounded up to thousandths, as the defaulting of a Pod does.
    pub fn rounded_to_millis(mut self) -> Self {
        if self.exponent < MILLI {
            self.round_up(MILLI);
            self.spelling = None;
        }
        self
    }

    /// The magnitude in units of ten to the `unit`, if that is a whole number that fits.
    fn scaled(&self, unit: i64) -> Option<i64> {
        let mut mantissa: i64 = 0;
        for &digit in &self.digits {
            mantissa = mantissa.checked_mul(10)?.checked_add(digit.into())?;
        }
        let zeros = u32::try_from(self.exponent - unit).ok()?;
        mantissa.checked_mul(10i64.checked_pow(zeros)?)
    }

    fn multiply(&mut self, factor: u32) {
        let mut carry = 0;
        for digit in self.digits.iter_mut().rev() {
            carry += u32::from(*digit) * factor;
            *digit = (carry % 10) as u8;
            carry /= 10;
        }
        while carry > 0 {
            self.digits.insert(0, (carry % 10) as u8);
            carry /= 10;
        }
    }

    /// Rounds away from zero, to a multiple of ten to the `unit`.
    fn round_up(&mut self, unit: i64) {
        self.trim();
        if self.is_zero() || self.exponent >= unit {
            return;
        }
        let kept = usize::try_from(self.digits.len() as i64 - (unit - self.exponent)).unwrap_or(0);
        let nines = count_at_end(&self.digits[..kept], 9);
        self.digits.truncate(kept - nines);
        self.exponent = unit + nines as i64;
        match self.digits.last_mut() {
            Some(last) => *last += 1,
            None => self.digits.push(1),
        }
    }

    fn trim(&mut self) {
        let trailing = count_at_end(&self.digits, 0);
        self.digits.truncate(self.digits.len() - trailing);
        let leading = self.digits.iter().take_while(|&&digit| digit == 0).count();
        self.digits.drain(..leading);
        self.exponent = if self.is_zero() {
            0
        } else {
            self.exponent + trailing as i64
        };
        self.negative &= !self.is_zero();
    }

    fn cmp_magnitude(&self, other: &Self) -> Ordering {
        let size = |quantity: &Self| {
            (
                !quantity.is_zero(),
                quantity.digits.len() as i64 + quantity.exponent,
            )
        };
        size(self)
            .cmp(&size(other))
            .then_with(|| self.digits.cmp(&other.digits))
    }
}

fn digits_of(number: &str) -> impl Iterator<Item = u8> {
    number.bytes().map(|byte| byte - b'0')
}

fn count_at_end(digits: &[u8], wanted: u8) -> usize {
    digits
        .iter()
        .rev()
        .take_while(|&&digit| digit == wanted)
        .count()
}

/// The digits at the start of a text, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_digit());
    text.split_at(end.unwrap_or(text.len()))
}

/// The format, and the power of ten or of 1024.
fn parse_suffix(suffix: &str) -> Option<(Format, i64)> {
    if let Some(position) = DECIMAL_SUFFIXES.iter().position(|&known| known == suffix) {
        return Some((Format::Decimal, NANO + 3 * position as i64));
    }
    if let Some(position) = BINARY_SUFFIXES.iter().position(|&known| known == suffix) {
        return Some((Format::Binary, position as i64));
    }
    // Go reads 64 bits of exponent, and keeps 32.
    let exponent: i64 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((Format::Exponent, i64::from(exponent as i32)))
}

/// The test by which `ParseQuantity` decides to keep the text that it was given.
fn looks_canonical(whole: &str, fraction: &str, format: Format, power: i64) -> bool {
    if format == Format::Binary {
        let fits = whole.len().max(1) as i64 + 3 * power <= 14;
        return fraction.is_empty()
            && fits
            && whole.parse::<i64>().is_ok_and(|number| number % 8 != 0);
    }
    let scale = power - fraction.len() as i64;
    let digits = whole.bytes().chain(fraction.bytes());
    let ends_in_a_thousand = digits.rev().take(3).eq(*b"000");
    !whole.is_empty()
        && whole.len() + fraction.len() <= 18
        && scale >= NANO
        && scale % 3 == 0
        && !ends_in_a_thousand
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(spelling) = &self.spelling {
            return f.write_str(spelling);
        }
        if self.is_zero() {
            return f.write_str("0");
        }
        if self.negative {
            f.write_str("-")?;
        }
        if self.format == Format::Binary
            && let Some(whole) = self.scaled(0)
            && whole >= 1024
        {
            let power = whole.trailing_zeros() / 10;
            return write!(
                f,
                "{}{}",
                whole >> (10 * power),
                BINARY_SUFFIXES[power as usize]
            );
        }
        let zeros = self.exponent.rem_euclid(3);
        for digit in &self.digits {
            write!(f, "{digit}")?;
        }
        for _ in 0..zeros {
            f.write_str("0")?;
        }
        match self.exponent - zeros {
            0 => Ok(()),
            power if self.format == Format::Exponent => write!(f, "e{power}"),
            // Beyond `E` Go has no suffix, and prints none.
            power => f.write_str(
                DECIMAL_SUFFIXES
                    .get(((power - NANO) / 3) as usize)
                    .unwrap_or(&""),
            ),
        }
    }
}

impl From<Quantity> for Value {
    fn from(quantity: Quantity) -> Self {
        Self::Str(
            quantity
                .spelling
                .clone()
                .unwrap_or_else(|| quantity.to_string().into()),
        )
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => self.cmp_magnitude(other),
            (true, true) => other.cmp_magnitude(self),
            (mine, theirs) => theirs.cmp(&mine),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

/// Whether the field `key` holds a quantity. `parent` is the key of the enclosing map.
pub(crate) fn is_quantity_field(parent: &str, key: &str) -> bool {
    matches!(parent, "limits" | "requests")
        || matches!(key, "sizeLimit" | "divisor" | "averageValue")
}

/// Mirrors `equality.Semantic.DeepEqual`: quantities are equal if their values are.
pub(crate) fn semantically_equal(a: &Value, b: &Value) -> bool {
    // Do not pass one parameter in another's position, as in `equal(a, b, key, inner_key)`: with link-time
    // optimisation, LLVM 22 (Rust 1.95) can then wrongly treat the first as a constant.
    fn equal(a: &Value, b: &Value, parent: &str) -> bool {
        let are_same_amount = |a, b| Quantity::of(a).is_some_and(|a| Some(a) == Quantity::of(b));
        a == b
            || match (a, b) {
                (Value::List(a), Value::List(b)) => {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b, parent))
                }
                (Value::Map(a), Value::Map(b)) => {
                    a.keys().eq(b.keys())
                        && a.iter().zip(b.iter()).all(|((key, a), (_, b))| {
                            equal(a, b, key)
                                || is_quantity_field(parent, key) && are_same_amount(a, b)
                        })
                }
                _ => false,
            }
    }
    equal(a, b, "")
}
