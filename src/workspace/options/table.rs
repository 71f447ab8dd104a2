//! Reading a map of options from YAML, with a place and a remedy for each error.

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::source::Place;
use crate::value::{FieldPath, Value};
use crate::yaml::Origin;

/// A map of options. It remembers which keys were asked for, so that any other can be refused.
pub(crate) struct Table {
    value: Value,
    origin: Origin,
    known: Vec<&'static str>,
    errors: Vec<Diagnostic>,
    /// A ConfigMap has only strings, so there a list is separated by commas or line breaks.
    pub splits_strings: bool,
}

impl Table {
    pub(crate) fn new(value: &Value, origin: Origin) -> Self {
        let mut table = Self {
            value: value.clone(),
            origin,
            known: Vec::new(),
            errors: Vec::new(),
            splits_strings: false,
        };
        if value.exists() && !value.is_map() {
            let place = table.origin.value(&FieldPath::default());
            let message = format!("this must be a map, not {}", value.describe());
            table.refuse(place, message, "write `key: value` lines");
        }
        table
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.value[key].exists()
    }

    /// The place of a key, or of the map if it lacks that key.
    pub(crate) fn place(&self, key: &str) -> Place {
        self.origin.key(&FieldPath::of(&[key]))
    }

    pub(crate) fn refuse(&mut self, place: Place, message: impl Into<String>, help: &str) {
        let error = Diagnostic::error(Code::InvalidOptions, message);
        self.errors.push(error.at(place).help(help));
    }

    pub(crate) fn refuse_key(&mut self, key: &str, message: impl Into<String>, help: &str) {
        self.refuse(self.place(key), message, help);
    }

    /// Reports an error if the map lacks this key.
    pub(super) fn require(&mut self, key: &str, message: &str, help: &str) {
        if !self.has(key) {
            self.refuse_key(key, message, help);
        }
    }

    pub(crate) fn one<T, E: ToString>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        self.known.push(key);
        if !self.has(key) {
            return None;
        }
        let path = FieldPath::of(&[key]);
        let text = self.scalar(&path)?;
        self.parsed(&path, &text, &parse)
    }

    /// A single value stands for a list of one.
    pub(crate) fn list<T, E: ToString>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Vec<T> {
        self.list_with_maps(key, parse, None)
    }

    /// A list whose items are plain values, or maps if there is a `read` for them.
    pub(super) fn list_with_maps<T, E: ToString>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
        read: Option<fn(&mut Self) -> Option<T>>,
    ) -> Vec<T> {
        self.known.push(key);
        let paths = match &self.value[key] {
            Value::Null => Vec::new(),
            Value::List(_) => self.item_paths(key),
            _ => vec![FieldPath::of(&[key])],
        };
        let separators: &[char] = if self.splits_strings {
            &[',', '\n']
        } else {
            &[]
        };
        let mut all = Vec::new();
        for path in paths {
            if let Some(read) = read.filter(|_| path.follow(&self.value).is_map()) {
                all.extend(self.inner(&path, read));
                continue;
            }
            let Some(text) = self.scalar(&path) else {
                continue;
            };
            for part in text.split(separators).map(str::trim) {
                if !part.is_empty() {
                    all.extend(self.parsed(&path, part, &parse));
                }
            }
        }
        all
    }

    /// A map with any keys, such as labels.
    pub(super) fn strings(&mut self, key: &'static str) -> BTreeMap<String, String> {
        let read = |inner: &mut Self| {
            let map = std::mem::take(&mut inner.value);
            let mut strings = BTreeMap::new();
            for (name, value) in map.map().iter() {
                let place = inner.origin.value(&FieldPath::of(&[name]));
                let text = match value {
                    Value::Str(text) => text,
                    Value::Bool(_) | Value::Int(_) | Value::Float(_) => place.text(),
                    other => {
                        let message = format!("{} cannot take {}", quote(name), other.describe());
                        inner.refuse(place, message, "write a string");
                        continue;
                    }
                };
                strings.insert(name.to_string(), text.to_owned());
            }
            strings
        };
        self.table(key, read).unwrap_or_default()
    }

    /// Reads the map under `key`, if there is one.
    pub(super) fn table<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.known.push(key);
        if !self.has(key) {
            return None;
        }
        Some(self.inner(&FieldPath::of(&[key]), read))
    }

    /// Reads each map in the list under `key`.
    pub(super) fn tables<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        self.known.push(key);
        if self.has(key) && !matches!(self.value[key], Value::List(_)) {
            let message = format!("`{key}` must be a list, not {}", self.value[key].describe());
            self.refuse_key(key, message, "start each entry with `- `");
        }
        let paths = self.item_paths(key);
        Vec::from_iter(paths.iter().map(|path| self.inner(path, &mut read)))
    }

    /// All the errors, including one for each unknown key.
    pub(crate) fn errors(mut self) -> Vec<Diagnostic> {
        for key in self.value.clone().map().keys() {
            if self.known.contains(&key.as_str()) {
                continue;
            }
            let help = match nearest(key, self.known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the keys here are {}", self.known.join(", ")),
            };
            self.refuse_key(key, format!("unknown key {}", quote(key)), &help);
        }
        self.errors
    }

    fn item_paths(&self, key: &str) -> Vec<FieldPath> {
        let indices = 0..self.value[key].items().len();
        Vec::from_iter(indices.map(|index| FieldPath::of(&[key]).index(index)))
    }

    fn inner<T>(&mut self, path: &FieldPath, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut inner = Self::new(path.follow(&self.value), self.origin.inner(path));
        let is_map = inner.errors.is_empty();
        let result = read(&mut inner);
        let mut errors = inner.errors();
        if !is_map {
            // It was already rejected for not being a map, so errors for its missing keys add nothing.
            errors.truncate(1);
        }
        self.errors.append(&mut errors);
        result
    }

    fn scalar(&mut self, path: &FieldPath) -> Option<String> {
        let found = match path.follow(&self.value) {
            Value::Str(text) if text.is_empty() => "an empty string",
            Value::Str(text) => return Some(text.to_string()),
            // As it is written, so that the release 1.20 does not become 1.2.
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                return Some(self.origin.value(path).text().into());
            }
            other => other.describe(),
        };
        let message = format!("`{}` cannot take {found} here", path.last_key());
        let help = "write a string, and quote it if it contains `: `";
        self.refuse(self.origin.value(path), message, help);
        None
    }

    fn parsed<T, E: ToString>(
        &mut self,
        path: &FieldPath,
        text: &str,
        parse: &impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        let refuse = |why: E| {
            let message = format!("{} is not valid for `{}`", quote(text), path.last_key());
            self.refuse(self.origin.value(path), message, &why.to_string());
        };
        parse(text).map_err(refuse).ok()
    }
}
