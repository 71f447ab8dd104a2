//! Functions on maps. Those that change one in Go return a changed copy here, which `rewrite` stores.

use std::sync::Arc;

use super::super::parameters::{Parameters, overwrite, show};
use super::{Arguments, Data, Function, Outcome, list};
use crate::diagnostic::quote;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("dict", 0, dict).or_more(),
    Function::new("get", 2, |args| {
        Ok(args.map(0)?.get(args.str(1)?).cloned().unwrap_or("".into()))
    })
    .lookup(),
    Function::new("hasKey", 2, |args| {
        Ok(Data::Bool(args.map(0)?.contains_key(args.str(1)?)))
    })
    .lookup(),
    Function::new("dig", 3, dig).or_more().lookup(),
    Function::new("pluck", 1, pluck).or_more(),
    Function::new("keys", 0, keys).or_more(),
    Function::new("values", 1, |args| list(args.map(0)?.values().cloned())),
    Function::new("pick", 1, pick).or_more(),
    Function::new("omit", 1, omit).or_more(),
    Function::new("set", 3, set),
    Function::new("unset", 2, omit),
    Function::new("merge", 1, |args| merge(args, fill_gaps)).or_more(),
    Function::new("mergeOverwrite", 1, |args| merge(args, overwrite)).or_more(),
];

fn dict(args: Arguments) -> Outcome {
    let mut map = Parameters::new();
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
    let mut picked = Parameters::new();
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

fn merge(args: Arguments, add: fn(&mut Parameters, &Parameters)) -> Outcome {
    let mut merged = args.map(0)?.clone();
    for position in 1..args.values.len() {
        add(&mut merged, args.map(position)?);
    }
    Ok(merged.into())
}

/// Mirrors `mergo.Merge`, to which `false`, `0` and `""` are gaps too.
fn fill_gaps(target: &mut Parameters, source: &Parameters) {
    for (key, new) in source {
        match (target.get_mut(key), new) {
            (_, Data::Nil) => {}
            (Some(Data::Map(old)), Data::Map(new)) => fill_gaps(Arc::make_mut(old), new),
            (Some(old), _) if old.is_truthy() => {}
            _ => drop(target.insert(key.clone(), new.clone())),
        }
    }
}
