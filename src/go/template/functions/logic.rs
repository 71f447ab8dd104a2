//! Defaults, choices and types.

use super::INDEX_STRINGS;
use super::{Arguments, Data, Function, Outcome, function, text};
use crate::diagnostic::quote;
use crate::go::semver::is_in_range;

pub(super) const FUNCTIONS: &[Function] = &[
    function("default", 1, default).or_more().lookup(),
    function("empty", 1, |args| Ok(Data::Bool(!args.any(0).is_truthy()))).lookup(),
    function("coalesce", 0, coalesce).or_more().lookup(),
    function("all", 0, |args| {
        Ok(Data::Bool(args.values.iter().all(Data::is_truthy)))
    })
    .or_more()
    .lookup(),
    function("any", 0, |args| {
        Ok(Data::Bool(args.values.iter().any(Data::is_truthy)))
    })
    .or_more()
    .lookup(),
    function(INDEX_STRINGS, 2, index_strings).lookup(),
    function("ternary", 3, ternary).lookup(),
    function("fail", 1, |args| {
        Err(format!("it says {}", quote(args.str(0)?)))
    }),
    function("kindOf", 1, |args| text(kind(args.any(0)))).lookup(),
    function("kindIs", 2, |args| {
        Ok(Data::Bool(args.str(0)? == kind(args.any(1))))
    })
    .lookup(),
    function("typeOf", 1, |args| text(go_type(args.any(0)))).lookup(),
    function("typeIs", 2, |args| {
        Ok(Data::Bool(args.str(0)? == go_type(args.any(1))))
    })
    .lookup(),
    function("deepEqual", 2, |args| {
        Ok(Data::Bool(args.any(0) == args.any(1)))
    }),
    function("semverCompare", 2, |args| {
        is_in_range(args.str(0)?, args.str(1)?).map(Data::Bool)
    }),
    function("deepCopy", 1, |args| Ok(args.any(0).clone())).lookup(),
];

fn default(args: Arguments) -> Outcome {
    let chosen = if args.any(1).is_truthy() { 1 } else { 0 };
    Ok(args.any(chosen).clone())
}

fn coalesce(args: Arguments) -> Outcome {
    let first = args.values.iter().find(|value| value.is_truthy());
    Ok(first.cloned().unwrap_or(Data::Nil))
}

fn index_strings(args: Arguments) -> Outcome {
    if *args.any(0) == Data::Nil {
        return Err("the map is missing".to_owned());
    }
    let found = args.map(0)?.get(args.str(1)?);
    Ok(found.cloned().unwrap_or_else(|| "".into()))
}

fn ternary(args: Arguments) -> Outcome {
    let chosen = if args.bool(2)? { 0 } else { 1 };
    Ok(args.any(chosen).clone())
}

fn kind(value: &Data) -> &'static str {
    match value {
        Data::Nil => "invalid",
        Data::List(_) => "slice",
        other => other.type_name(),
    }
}

fn go_type(value: &Data) -> &'static str {
    match value {
        Data::Nil => "<nil>",
        Data::List(_) => "[]interface {}",
        Data::Map(_) => "map[string]interface {}",
        other => other.type_name(),
    }
}
