//! The data of a template, held as Go holds what it has decoded from JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use gotmpl::Value as Data;

use crate::value::{Text, Value};
use crate::yaml;

pub(crate) type DataMap = BTreeMap<Arc<str>, Data>;

/// Every number becomes a float, so `eq .replicas 3` fails and a million prints as `1e+06`, as in Argo CD.
pub(crate) fn to_data(value: &Value) -> Data {
    match value {
        Value::Null => Data::Nil,
        Value::Bool(flag) => Data::Bool(*flag),
        Value::Int(number) => Data::Float(*number as f64),
        Value::Float(number) => Data::Float(*number),
        Value::Str(text) => text.as_str().into(),
        Value::List(items) => Data::List(items.iter().map(to_data).collect()),
        Value::Map(_) => to_data_map(value).into(),
    }
}

pub(crate) fn to_data_map(map: &Value) -> DataMap {
    let entries = map.map().iter();
    entries
        .map(|(key, value)| (key.as_str().into(), to_data(value)))
        .collect()
}

pub(crate) fn to_value(data: &Data) -> Value {
    match data {
        Data::Bool(flag) => Value::Bool(*flag),
        Data::Int(number) => Value::Int(*number),
        Data::Float(number) => Value::number(*number),
        Data::String(text) => text.as_ref().into(),
        Data::List(items) => items.iter().map(to_value).collect(),
        Data::Map(entries) => {
            let entries = entries
                .iter()
                .map(|(key, item)| (Text::from(key.as_ref()), to_value(item)));
            Value::Map(entries.collect())
        }
        _ => Value::Null,
    }
}

/// YAML or JSON. The error is the reader's message.
pub(crate) fn read_yaml(text: &str) -> Result<Value, String> {
    // JSON may be indented with tabs and escape surrogate pairs, which YAML may not.
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    // The reader adds a line break, which would become part of a block scalar at the end.
    let text = text.strip_suffix('\n').unwrap_or(text);
    yaml::read_value(text).map_err(|error| error.message.clone())
}

/// Go's `%v`.
pub(crate) fn show(data: &Data) -> String {
    match data {
        Data::Float(number) => show_float(*number),
        Data::List(items) => {
            let items: Vec<_> = items.iter().map(show).collect();
            format!("[{}]", items.join(" "))
        }
        Data::Map(entries) => {
            let entries: Vec<_> = entries
                .iter()
                .map(|(key, item)| format!("{key}:{}", show(item)))
                .collect();
            format!("map[{}]", entries.join(" "))
        }
        other => other.to_string(),
    }
}

fn show_float(number: f64) -> String {
    let scientific = format!("{number:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific;
    };
    match exponent.parse::<i32>() {
        Ok(exponent) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

/// Mirrors `mergo.Merge` with `WithOverride`: maps merge, and anything else in `winner` replaces, even if it is empty.
pub(crate) fn overwrite(target: &mut DataMap, winner: &DataMap) {
    for (key, new) in winner {
        if let (Some(Data::Map(old)), Data::Map(new)) = (target.get_mut(key), new) {
            overwrite(Arc::make_mut(old), new);
        } else {
            target.insert(key.clone(), new.clone());
        }
    }
}
