//! Places inside a value.

use std::fmt;
use std::ops::Deref;

use super::{Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(Text),
    Index(usize),
}

/// The path from an object to one of its fields. Prints as Knative writes it: `spec.containers[0].image`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|&key| Step::Key(key.into())).collect())
    }

    pub fn key(mut self, key: &str) -> Self {
        self.0.push(Step::Key(key.into()));
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Step::Index(index));
        self
    }

    pub fn join(mut self, rest: &[Step]) -> Self {
        self.0.extend_from_slice(rest);
        self
    }

    /// What follows the given keys, if the path starts with them.
    pub fn after(&self, keys: &[&str]) -> Option<&[Step]> {
        self.0.strip_prefix(Self::of(keys).0.as_slice())
    }

    pub(crate) fn last_key(&self) -> &str {
        self.0
            .iter()
            .rev()
            .find_map(Step::as_key)
            .unwrap_or_default()
    }

    pub(crate) fn follow<'a>(&self, root: &'a Value) -> &'a Value {
        let mut value = root;
        for step in &self.0 {
            value = match step {
                Step::Key(key) => &value[key.as_str()],
                Step::Index(index) => &value[*index],
            };
        }
        value
    }
}

impl Step {
    pub(crate) fn as_key(&self) -> Option<&str> {
        if let Self::Key(key) = self {
            Some(key)
        } else {
            None
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// A value that knows where it is in its object, so that a rule need not spell out paths.
///
/// It holds only the root and the value. The path is searched for when a rule fails, which is rare.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    root: &'a Value,
    value: &'a Value,
    /// The innermost value on the path here that exists, and the absent keys that follow it.
    anchor: &'a Value,
    absent: [Option<&'a str>; 3],
}

impl<'a> Field<'a> {
    /// Paths are found by address, so no two fields of the value may share their contents. That holds for anything
    /// decoded against a schema.
    pub fn root(root: &'a Value) -> Self {
        Self {
            root,
            value: root,
            anchor: root,
            absent: [None; 3],
        }
    }

    pub fn value(&self) -> &'a Value {
        self.value
    }

    pub fn str(&self) -> &'a str {
        self.value.str()
    }

    pub(crate) fn at(&self, key: &'a str) -> Self {
        if let Some(value) = self.value.map().get(key) {
            return self.inner(value);
        }
        let mut absent = self.absent;
        if let Some(free) = absent.iter_mut().find(|slot| slot.is_none()) {
            *free = Some(key);
        }
        Self {
            value: &super::NULL,
            absent,
            ..*self
        }
    }

    /// The field under `key`, if it is set.
    pub fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.map().get(key)?;
        value.exists().then(|| self.inner(value))
    }

    pub fn each(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.value
            .items()
            .iter()
            .map(move |value| self.inner(value))
    }

    /// The field under `key` in each item of this list.
    pub(crate) fn at_each(self, key: &'a str) -> impl Iterator<Item = Self> + Clone {
        self.each().map(move |item| item.at(key))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.value
            .map()
            .iter()
            .map(move |(key, value)| (key.as_str(), self.inner(value)))
    }

    pub fn path(&self) -> FieldPath {
        let mut steps = Vec::new();
        find(self.root, self.anchor, &mut steps);
        steps.reverse();
        for &key in self.absent.iter().flatten() {
            steps.push(Step::Key(key.into()));
        }
        FieldPath(steps)
    }

    fn inner(&self, value: &'a Value) -> Self {
        Self {
            root: self.root,
            value,
            anchor: value,
            absent: [None; 3],
        }
    }
}

/// Whether `wanted` is inside `here`. If so, pushes the steps that lead to it, last first.
fn find(here: &Value, wanted: &Value, steps: &mut Vec<Step>) -> bool {
    if std::ptr::eq(here, wanted) {
        return true;
    }
    for (index, item) in here.items().iter().enumerate() {
        if find(item, wanted, steps) {
            steps.push(Step::Index(index));
            return true;
        }
    }
    for (key, value) in here.map().iter() {
        if find(value, wanted, steps) {
            steps.push(Step::Key(key.clone()));
            return true;
        }
    }
    false
}

impl Deref for Field<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

impl From<Field<'_>> for FieldPath {
    fn from(field: Field) -> Self {
        field.path()
    }
}
