//! Reading a map of options from YAML, with a place and a remedy for each fault.

use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::source::Place;
use crate::value::{FieldPath, Value};
use crate::yaml::Origin;

/// A map of options. It remembers which keys were asked for, so that any other can be refused.
pub struct Table {
    value: Value,
    origin: Origin,
    known: Vec<&'static str>,
    faults: Vec<Diagnostic>,
    /// A ConfigMap has only strings, so there a list is separated by commas or line breaks.
    pub splits_strings: bool,
}

impl Table {
    pub fn new(value: &Value, origin: Origin) -> Self {
        let mut table = Self {
            value: value.clone(),
            origin,
            known: Vec::new(),
            faults: Vec::new(),
            splits_strings: false,
        };
        if value.exists() && !value.is_map() {
            let place = table.origin.value(&FieldPath::default());
            table.refuse(
                place,
                format!("this must be a map, not {}", value.describe()),
                "write `key: value` lines",
            );
        }
        table
    }

    pub fn has(&self, key: &str) -> bool {
        self.value[key].exists()
    }

    /// The place of a key, or of the map if it lacks that key.
    pub fn place(&self, key: &str) -> Place {
        self.origin.key(&FieldPath::of(&[key]))
    }

    pub fn refuse(&mut self, place: Place, message: impl Into<String>, help: impl Into<String>) {
        self.faults.push(
            Diagnostic::error(Code::InvalidOptions, message)
                .at(place)
                .help(help),
        );
    }

    pub fn one<T, E: ToString>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        self.known.push(key);
        let path = Some(FieldPath::of(&[key])).filter(|_| self.has(key))?;
        let text = self.scalar(&path)?;
        self.parsed(&path, &text, &parse)
    }

    /// A single value stands for a list of one.
    pub fn list<T, E: ToString>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Vec<T> {
        self.known.push(key);
        let paths = match &self.value[key] {
            Value::Null => Vec::new(),
            Value::List(items) => (0..items.len())
                .map(|index| FieldPath::of(&[key]).index(index))
                .collect(),
            _ => vec![FieldPath::of(&[key])],
        };
        let (mut all, splits) = (Vec::new(), self.splits_strings);
        for path in paths {
            let Some(text) = self.scalar(&path) else {
                continue;
            };
            let parts = text
                .split(|c| splits && matches!(c, ',' | '\n'))
                .map(str::trim)
                .filter(|it| !it.is_empty());
            all.extend(parts.filter_map(|part| self.parsed(&path, part, &parse)));
        }
        all
    }

    /// Reads the map under `key`, if there is one.
    pub fn table<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.known.push(key);
        self.has(key)
            .then(|| self.inner(&FieldPath::of(&[key]), read))
    }

    /// Reads each map in the list under `key`.
    pub fn tables<T>(&mut self, key: &'static str, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.known.push(key);
        if self.has(key) && !matches!(self.value[key], Value::List(_)) {
            let message = format!("`{key}` must be a list, not {}", self.value[key].describe());
            self.refuse(self.place(key), message, "start each entry with `- `");
        }
        let indices = 0..self.value[key].items().len();
        indices
            .map(|index| self.inner(&FieldPath::of(&[key]).index(index), &mut read))
            .collect()
    }

    /// All that is wrong, which includes each key that nobody asked for.
    pub fn faults(mut self) -> Vec<Diagnostic> {
        for key in self.value.clone().map().keys() {
            if !self.known.contains(&key.as_str()) {
                let help = match nearest(key, self.known.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("the keys here are {}", self.known.join(", ")),
                };
                self.refuse(self.place(key), format!("unknown key {}", quote(key)), help);
            }
        }
        self.faults
    }

    fn inner<T>(&mut self, path: &FieldPath, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut inner = Self::new(path.follow(&self.value), self.origin.inner(path));
        // What is no map has been refused, and lacks every key.
        let kept = if inner.faults.is_empty() {
            usize::MAX
        } else {
            1
        };
        let result = read(&mut inner);
        self.faults.extend(inner.faults().into_iter().take(kept));
        result
    }

    fn scalar(&mut self, path: &FieldPath) -> Option<String> {
        match path.follow(&self.value) {
            Value::Str(text) if !text.is_empty() => return Some(text.to_string()),
            // As it is written, so that the release 1.20 does not become 1.2.
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                return Some(self.origin.value(path).text().into());
            }
            other => {
                let found = if other.as_str().is_some() {
                    "an empty string"
                } else {
                    other.describe()
                };
                let message = format!("`{}` cannot take {found} here", path.last_key());
                self.refuse(
                    self.origin.value(path),
                    message,
                    "write a plain value, in quotes if it has a `: ` in it",
                );
            }
        }
        None
    }

    fn parsed<T, E: ToString>(
        &mut self,
        path: &FieldPath,
        text: &str,
        parse: &impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        let message = || format!("{} is not valid for `{}`", quote(text), path.last_key());
        parse(text)
            .map_err(|why| self.refuse(self.origin.value(path), message(), why.to_string()))
            .ok()
    }
}
