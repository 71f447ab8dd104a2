//! A part of an ApplicationSet, read as strictly as Argo CD reads it.

use super::Skipped;
use crate::diagnostic::quote;
use crate::value::{FieldPath, Value};

/// A value with its path, for errors. A field that is absent has its zero value.
#[derive(Clone)]
pub(super) struct Node {
    pub value: Value,
    pub path: FieldPath,
}

impl Node {
    pub(super) fn root(value: Value) -> Self {
        let path = FieldPath::default();
        Self { value, path }
    }

    pub(super) fn at(&self, key: &str) -> Self {
        let (value, path) = (self.value[key].clone(), self.path.clone().key(key));
        Self { value, path }
    }

    pub(super) fn string(&self, key: &str) -> Result<&str, Skipped> {
        match &self.value[key] {
            text @ (Value::Null | Value::Str(_)) => Ok(text.str()),
            _ => Err(self.at(key).wrong_type("a string")),
        }
    }

    pub(super) fn flag(&self, key: &str) -> Result<bool, Skipped> {
        match &self.value[key] {
            flag @ (Value::Null | Value::Bool(_)) => Ok(flag.is_true()),
            _ => Err(self.at(key).wrong_type("a boolean")),
        }
    }

    pub(super) fn items(&self, key: &str) -> Result<Vec<Self>, Skipped> {
        let list = self.at(key);
        if !matches!(list.value, Value::Null | Value::List(_)) {
            return Err(list.wrong_type("a list"));
        }
        let item = |(index, value): (usize, &Value)| Self {
            value: value.clone(),
            path: list.path.clone().index(index),
        };
        Ok(list.value.items().iter().enumerate().map(item).collect())
    }

    /// The entries of this map of strings.
    pub(super) fn strings(&self) -> Result<Vec<(&str, &str)>, Skipped> {
        self.check_map()?;
        let keys = self.value.map().keys();
        keys.map(|key| Ok((&**key, self.string(key)?))).collect()
    }

    pub(super) fn check_map(&self) -> Result<(), Skipped> {
        match self.value {
            Value::Null | Value::Map(_) => Ok(()),
            _ => Err(self.wrong_type("a map")),
        }
    }

    /// For a string that may not be absent.
    pub(super) fn as_str(&self) -> Result<&str, Skipped> {
        self.value
            .as_str()
            .ok_or_else(|| self.wrong_type("a string"))
    }

    pub(super) fn wrong_type(&self, wanted: &str) -> Skipped {
        let field = quote(self.path.last_key());
        let found = self.value.exists().then(|| self.value.describe());
        let found = found.unwrap_or("nothing");
        let reason = format!("it has {found} in {field}, where Argo CD takes {wanted}");
        self.error(reason, &format!("write {wanted} there"))
    }

    pub(super) fn error(&self, reason: impl Into<String>, remedy: &str) -> Skipped {
        Skipped {
            path: self.path.clone(),
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }
}
