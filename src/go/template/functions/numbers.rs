//! Arithmetic and conversions. Sprig takes whatever is not a number as zero, and integers wrap around.

use super::{Arguments, Data, Function, Outcome, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function("int", 1, |args| Ok(Data::Int(to_int(args.any(0))))),
    function("int64", 1, |args| Ok(Data::Int(to_int(args.any(0))))),
    function("float64", 1, |args| Ok(Data::Float(to_float(args.any(0))))),
    function("atoi", 1, |args| {
        Ok(Data::Int(args.str(0)?.parse().unwrap_or(0)))
    }),
    function("add", 0, |args| fold(args, i64::wrapping_add)).or_more(),
    function("add1", 1, |args| {
        Ok(Data::Int(to_int(args.any(0)).wrapping_add(1)))
    }),
    function("sub", 2, |args| fold(args, i64::wrapping_sub)),
    function("mul", 1, |args| fold(args, i64::wrapping_mul)).or_more(),
    function("div", 2, |args| divide(args, i64::wrapping_div)),
    function("mod", 2, |args| divide(args, i64::wrapping_rem)),
    function("max", 1, |args| fold(args, i64::max)).or_more(),
    function("min", 1, |args| fold(args, i64::min)).or_more(),
    function("floor", 1, |args| {
        Ok(Data::Float(to_float(args.any(0)).floor()))
    }),
    function("ceil", 1, |args| {
        Ok(Data::Float(to_float(args.any(0)).ceil()))
    }),
    function("round", 2, round).or_more(),
];

pub(super) fn to_int(value: &Data) -> i64 {
    match value {
        Data::Bool(flag) => i64::from(*flag),
        Data::String(text) => parse_int(text).unwrap_or(0),
        other => other.as_int().unwrap_or(0),
    }
}

/// As a literal in Go, so `010` is 8. A fraction is cut off.
fn parse_int(text: &str) -> Option<i64> {
    let whole = match text.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit.is_ascii_digit()) => whole,
        _ => text,
    };
    let (sign, digits) = whole.split_at(usize::from(whole.starts_with(['+', '-'])));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    i64::from_str_radix(&format!("{sign}{}", digits.replace('_', "")), radix).ok()
}

fn to_float(value: &Data) -> f64 {
    match value {
        Data::Bool(flag) => f64::from(*flag),
        Data::String(text) => text.parse().unwrap_or(0.0),
        other => other.as_float().unwrap_or(0.0),
    }
}

fn fold(args: Arguments, operation: fn(i64, i64) -> i64) -> Outcome {
    Ok(Data::Int(
        args.values
            .iter()
            .map(to_int)
            .reduce(operation)
            .unwrap_or(0),
    ))
}

fn divide(args: Arguments, operation: fn(i64, i64) -> i64) -> Outcome {
    if to_int(args.any(1)) == 0 {
        return Err("the divisor is zero".to_owned());
    }
    fold(args, operation)
}

/// `round NUMBER PLACES [THRESHOLD]`
fn round(args: Arguments) -> Outcome {
    let threshold = args.values.get(2).map_or(0.5, to_float);
    let places = args.int(1)?.clamp(i32::MIN.into(), i32::MAX.into());
    // `powf` would be the only use of libm, which every run would then have to load.
    let scale = 10_f64.powi(places as i32);
    let scaled = to_float(args.any(0)) * scale;
    let rounded = if scaled.fract() >= threshold {
        scaled.ceil()
    } else {
        scaled.floor()
    };
    Ok(Data::Float(rounded / scale))
}
