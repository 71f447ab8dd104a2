//! Functions on lists. None changes the list that it is given.

use super::numbers::to_int;
use super::{Arguments, Data, Function, Outcome, function, list};
use crate::go::template::budget::{STEP, check_size};

pub(super) const FUNCTIONS: &[Function] = &[
    function("list", 0, |args| list(args.values.to_vec())).or_more(),
    function("tuple", 0, |args| list(args.values.to_vec())).or_more(),
    function("first", 1, |args| {
        Ok(args.list(0)?.first().cloned().unwrap_or(Data::Nil))
    })
    .lookup(),
    function("last", 1, |args| {
        Ok(args.list(0)?.last().cloned().unwrap_or(Data::Nil))
    })
    .lookup(),
    function("rest", 1, |args| {
        list(args.list(0)?.iter().skip(1).cloned())
    }),
    function("initial", 1, initial),
    function("append", 2, append),
    function("push", 2, append),
    function("prepend", 2, |args| {
        list([&args.values[1..], args.list(0)?].concat())
    }),
    function("concat", 0, concat).or_more(),
    function("reverse", 1, |args| {
        list(args.list(0)?.iter().rev().cloned())
    }),
    function("compact", 1, |args| {
        list(
            args.list(0)?
                .iter()
                .filter(|item| item.is_truthy())
                .cloned(),
        )
    }),
    function("uniq", 1, uniq),
    function("without", 1, without).or_more(),
    function("has", 2, has),
    function("sortAlpha", 1, sort_alpha),
    function("slice", 1, slice).or_more(),
    function("chunk", 2, chunk),
    function("until", 1, until),
    function("untilStep", 3, |args| {
        count(args.int(0)?, args.int(1)?, args.int(2)?)
    }),
];

fn initial(args: Arguments) -> Outcome {
    let items = args.list(0)?;
    list(items[..items.len().saturating_sub(1)].to_vec())
}

fn append(args: Arguments) -> Outcome {
    list([args.list(0)?, &args.values[1..]].concat())
}

fn concat(args: Arguments) -> Outcome {
    let mut items = Vec::new();
    for position in 0..args.values.len() {
        items.extend_from_slice(args.list(position)?);
    }
    list(items)
}

fn uniq(args: Arguments) -> Outcome {
    let mut distinct = Vec::new();
    for item in args.list(0)? {
        args.budget.spend(distinct.len())?;
        if !distinct.contains(item) {
            distinct.push(item.clone());
        }
    }
    list(distinct)
}

fn without(args: Arguments) -> Outcome {
    let (items, unwanted) = (args.list(0)?, &args.values[1..]);
    args.budget.spend(items.len() * unwanted.len())?;
    list(
        items
            .iter()
            .filter(|item| !unwanted.contains(item))
            .cloned(),
    )
}

fn has(args: Arguments) -> Outcome {
    Ok(Data::Bool(
        *args.any(1) != Data::Nil && args.list(1)?.contains(args.any(0)),
    ))
}

fn sort_alpha(args: Arguments) -> Outcome {
    let mut words = args.strings(0);
    words.sort();
    list(words)
}

/// Sprig's `slice` takes the place of Go's, and so does not take a string.
fn slice(args: Arguments) -> Outcome {
    let items = args.list(0)?;
    if items.is_empty() {
        return Ok(Data::Nil);
    }
    let position = |argument: usize, default: usize| match args.values.get(argument) {
        Some(value) => usize::try_from(to_int(value)).unwrap_or(usize::MAX),
        None => default,
    };
    match items.get(position(1, 0)..position(2, items.len())) {
        Some(part) => list(part.to_vec()),
        None => Err("the range is outside the list".to_owned()),
    }
}

fn chunk(args: Arguments) -> Outcome {
    let size = args.count(0)?;
    if size == 0 {
        return Err("the size is zero".to_owned());
    }
    list(args.list(1)?.chunks(size).map(<[Data]>::to_vec))
}

fn until(args: Arguments) -> Outcome {
    let stop = args.int(0)?;
    count(0, stop, stop.signum())
}

fn count(start: i64, stop: i64, step: i64) -> Outcome {
    let mut numbers = Vec::new();
    let mut next = start;
    while step > 0 && next < stop || step < 0 && next > stop {
        numbers.push(Data::Int(next));
        check_size(numbers.len() * STEP)?;
        next = next.saturating_add(step);
    }
    list(numbers)
}
