//! Functions on maps. Those that change a map in place in Go return a changed copy here, and `rewrite` assigns it back.

use std::sync::Arc;

use super::{Arguments, Data, Function, Outcome, function, list};
use crate::diagnostic::quote;
use crate::go::template::data::{DataMap, overwrite, show};

pub(super) const FUNCTIONS: &[Function] = &[
    function("dict", 0, dict).or_more(),
    function("get", 2, |args| {
        Ok(args.map(0)?.get(args.str(1)?).cloned().unwrap_or("".into()))
    })
    .lookup(),
    function("hasKey", 2, |args| {
        Ok(Data::Bool(args.map(0)?.contains_key(args.str(1)?)))
    })
    .lookup(),
    function("dig", 3, dig).or_more().lookup(),
    function("pluck", 1, pluck).or_more(),
    function("keys", 0, keys).or_more(),
    function("values", 1, |args| list(args.map(0)?.values().cloned())),
    function("pick", 1, pick).or_more(),
    function("omit", 1, omit).or_more(),
    function("set", 3, set),
    function("unset", 2, omit),
    function("merge", 1, |args| merge(args, fill_gaps)).or_more(),
    function("mergeOverwrite", 1, |args| merge(args, overwrite)).or_more(),
];

fn dict(args: Arguments) -> Outcome {
    let mut map = DataMap::new();
    for pair in args.values.chunks(2) {
        map.insert(
            show(&pair[0]).into(),
            pair.get(1).cloned().unwrap_or("".into()),
        );
    }
    Ok(map.into())
}

/// `dig KEY... DEFAULT MAP`
fn dig(args: Arguments) -> Outcome {
    let keys = args.values.len() - 2;
    let mut found = args.any(keys + 1);
    for position in 0..keys {
        let key = args.str(position)?;
        let Data::Map(map) = found else {
            return Err(format!("what should hold {} is not a map", quote(key)));
        };
        match map.get(key) {
            Some(inner) => found = inner,
            None => return Ok(args.any(keys).clone()),
        }
    }
    Ok(found.clone())
}

fn pluck(args: Arguments) -> Outcome {
    let mut found = Vec::new();
    for position in 1..args.values.len() {
        found.extend(args.map(position)?.get(args.str(0)?).cloned());
    }
    list(found)
}

/// Sorted within each map, where Go's order is random.
fn keys(args: Arguments) -> Outcome {
    let mut keys = Vec::new();
    for position in 0..args.values.len() {
        keys.extend(args.map(position)?.keys().cloned());
    }
    list(keys)
}

fn pick(args: Arguments) -> Outcome {
    let mut picked = DataMap::new();
    for position in 1..args.values.len() {
        if let Some((key, value)) = args.map(0)?.get_key_value(args.str(position)?) {
            picked.insert(key.clone(), value.clone());
        }
    }
    Ok(picked.into())
}

fn omit(args: Arguments) -> Outcome {
    let mut map = args.map(0)?.clone();
    for position in 1..args.values.len() {
        map.remove(args.str(position)?);
    }
    Ok(map.into())
}

fn set(args: Arguments) -> Outcome {
    let mut map = args.map(0)?.clone();
    map.insert(args.str(1)?.into(), args.any(2).clone());
    Ok(map.into())
}

fn merge(args: Arguments, add: fn(&mut DataMap, &DataMap)) -> Outcome {
    let mut merged = args.map(0)?.clone();
    for position in 1..args.values.len() {
        add(&mut merged, args.map(position)?);
    }
    Ok(merged.into())
}

/// Mirrors `mergo.Merge`, which treats `false`, `0` and `""` as unset too.
fn fill_gaps(target: &mut DataMap, source: &DataMap) {
    for (key, new) in source {
        match (target.get_mut(key), new) {
            (_, Data::Nil) => {}
            (Some(Data::Map(old)), Data::Map(new)) => fill_gaps(Arc::make_mut(old), new),
            (Some(old), _) if old.is_truthy() => {}
            _ => drop(target.insert(key.clone(), new.clone())),
        }
    }
}
