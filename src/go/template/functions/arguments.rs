//! A function's arguments, with the types that Go demands of them.

use crate::go::template::budget::Budget;
use crate::go::template::data::{Data, DataMap, show, to_value};

/// The caller has already checked that there are neither too few nor too many.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub(super) values: &'a [Data],
    pub(super) budget: &'a Budget,
}

impl<'a> Arguments<'a> {
    pub(super) fn any(self, position: usize) -> &'a Data {
        self.values.get(position).unwrap_or(&Data::Nil)
    }

    pub(super) fn str(self, position: usize) -> Result<&'a str, String> {
        self.any(position)
            .as_str()
            .ok_or_else(|| self.wrong_type(position, "a string"))
    }

    pub(super) fn int(self, position: usize) -> Result<i64, String> {
        match self.any(position) {
            Data::Int(number) => Ok(*number),
            Data::Float(_) => Err(format!(
                "argument {} is a float, and needs `int` before it",
                position + 1
            )),
            _ => Err(self.wrong_type(position, "an integer")),
        }
    }

    pub(super) fn count(self, position: usize) -> Result<usize, String> {
        usize::try_from(self.int(position)?)
            .map_err(|_| format!("argument {} is negative", position + 1))
    }

    pub(super) fn bool(self, position: usize) -> Result<bool, String> {
        match self.any(position) {
            Data::Bool(flag) => Ok(*flag),
            _ => Err(self.wrong_type(position, "a boolean")),
        }
    }

    pub(super) fn list(self, position: usize) -> Result<&'a [Data], String> {
        match self.any(position) {
            Data::List(items) => Ok(items),
            _ => Err(self.wrong_type(position, "a list")),
        }
    }

    /// Go passes a missing value as a map with no entries.
    pub(super) fn map(self, position: usize) -> Result<&'a DataMap, String> {
        static EMPTY: DataMap = DataMap::new();
        match self.any(position) {
            Data::Map(entries) => Ok(entries),
            Data::Nil => Ok(&EMPTY),
            _ => Err(self.wrong_type(position, "a map")),
        }
    }

    /// Mirrors Sprig's `strslice`: a list's items or a single value as text, without nulls.
    pub(super) fn strings(self, position: usize) -> Vec<String> {
        match self.any(position) {
            Data::List(items) => shown(items),
            single => shown(std::slice::from_ref(single)),
        }
    }

    fn wrong_type(self, position: usize, wanted: &str) -> String {
        let found = match self.any(position) {
            Data::Nil => "missing",
            other => to_value(other).describe(),
        };
        format!("argument {} is {found}, and must be {wanted}", position + 1)
    }
}

/// As text, without nulls.
pub(super) fn shown(values: &[Data]) -> Vec<String> {
    values
        .iter()
        .filter(|value| **value != Data::Nil)
        .map(show)
        .collect()
}
