//! The parameters that a generator produces for one Application.

pub(super) use crate::go::template::data::{Data, DataMap as Parameters, show};

/// The form that parameters have without `goTemplate`: each scalar as a string, under its keys and indexes joined with
/// dots. Empty maps and lists leave nothing.
pub(super) fn flatten(parameters: &Parameters) -> Parameters {
    let mut flat = Parameters::new();
    for (key, value) in parameters {
        flatten_into(&mut flat, key, value);
    }
    flat
}

fn flatten_into(flat: &mut Parameters, key: &str, value: &Data) {
    match value {
        Data::Map(entries) => {
            for (name, item) in entries.iter() {
                flatten_into(flat, &format!("{key}.{name}"), item);
            }
        }
        Data::List(items) => {
            for (index, item) in items.iter().enumerate() {
                flatten_into(flat, &format!("{key}.{index}"), item);
            }
        }
        leaf => {
            flat.insert(key.into(), show(leaf).into());
        }
    }
}
