//! Decoding a manifest against the shape of its kind.
//!
//! A cluster does this twice: the API server checks fields against the CRD's schema, and the webhook reads the object
//! into Go types and writes it back. The result here is what is left after both: zero values dropped, quantities
//! respelt, and the schema's defaults filled in.

use super::names::placeholder_help;
use super::quantity::Quantity;
use crate::diagnostic::{Code, Diagnostics, Severity, nearest, quote};
use crate::value::{FieldPath, Map, Step, Text, Value, object};

#[derive(Clone, Copy)]
pub enum Shape {
    Str,
    Bool,
    Int32,
    Int64,
    IntOrStr,
    Quantity,
    List(&'static Shape),
    Map(&'static Shape),
    Struct(&'static [Member]),
    /// The CRD does not describe this part, so an unknown field in it is dropped without a word.
    Open(&'static Shape),
    Any,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub name: &'static str,
    pub shape: Shape,
    presence: Presence,
}

#[derive(Clone, Copy)]
enum Presence {
    OmitEmpty,
    Optional,
    Always,
    Default(&'static str),
    Unsupported(&'static str),
}

/// A field whose zero value is dropped.
pub const fn field(name: &'static str, shape: Shape) -> Member {
    Member {
        name,
        shape,
        presence: Presence::OmitEmpty,
    }
}

/// A field whose zero value is kept: a pointer in Go.
pub const fn optional(name: &'static str, shape: Shape) -> Member {
    Member {
        name,
        shape,
        presence: Presence::Optional,
    }
}

/// A field that Go writes even if it was absent.
pub const fn always(name: &'static str, shape: Shape) -> Member {
    Member {
        name,
        shape,
        presence: Presence::Always,
    }
}

/// A string for which the CRD has a default.
pub const fn defaulted(name: &'static str, default: &'static str) -> Member {
    Member {
        name,
        shape: Shape::Str,
        presence: Presence::Default(default),
    }
}

/// A field that is refused, and what to do instead.
pub const fn unsupported(name: &'static str, help: &'static str) -> Member {
    Member {
        name,
        shape: Shape::Any,
        presence: Presence::Unsupported(help),
    }
}

impl Shape {
    pub fn members(&self) -> &'static [Member] {
        match self {
            Self::Struct(members) => members,
            Self::Open(inner) | Self::List(inner) => inner.members(),
            _ => &[],
        }
    }

    fn describe(&self) -> &'static str {
        match self {
            Self::Str => "a string",
            Self::Bool => "true or false",
            Self::Int32 | Self::Int64 => "a whole number",
            Self::IntOrStr => "a number or a name",
            Self::Quantity => "a quantity",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Struct(_) | Self::Any => "a map",
            Self::Open(inner) => inner.describe(),
        }
    }
}

/// A field that cannot be decoded is reported, and then mended or dropped, so that later rules can still run.
pub fn decode(value: &Value, shape: &Shape, diagnostics: &mut Diagnostics) -> Value {
    Decoder {
        diagnostics,
        path: Vec::new(),
        open: false,
        parents: Vec::new(),
    }
    .value(value, shape)
}

struct Decoder<'a> {
    diagnostics: &'a mut Diagnostics,
    path: Vec<Step>,
    open: bool,
    /// The structs around the value, outermost first.
    parents: Vec<&'static [Member]>,
}

impl Decoder<'_> {
    fn value(&mut self, value: &Value, shape: &Shape) -> Value {
        match (shape, value) {
            (Shape::Open(inner), _) => {
                let was_open = std::mem::replace(&mut self.open, true);
                let decoded = self.value(value, inner);
                self.open = was_open;
                decoded
            }
            (Shape::Struct(members), Value::Map(_) | Value::Null) => {
                self.members(value.map(), members)
            }
            (Shape::Str, Value::Null) => "".into(),
            (Shape::Int32 | Shape::Int64 | Shape::IntOrStr, Value::Null) => 0.into(),
            (Shape::Quantity, Value::Null) => "0".into(),
            (_, Value::Null) => Value::Null,
            (Shape::Int32 | Shape::IntOrStr, Value::Int(number))
                if i32::try_from(*number).is_err() =>
            {
                self.mismatch(value, shape)
            }
            (Shape::Str | Shape::IntOrStr, Value::Str(_))
            | (Shape::Int32 | Shape::Int64 | Shape::IntOrStr, Value::Int(_))
            | (Shape::Bool, Value::Bool(_))
            | (Shape::Any, _) => value.clone(),
            (Shape::Quantity, _) => {
                Quantity::of(value).map_or_else(|| self.mismatch(value, shape), Value::from)
            }
            (Shape::List(inner), Value::List(items)) => items
                .iter()
                .enumerate()
                .map(|(index, item)| self.inside(Step::Index(index), item, inner))
                .collect(),
            (Shape::Map(inner), Value::Map(map)) => {
                let set = map.iter().filter(|(_, value)| value.exists());
                Value::Map(
                    set.map(|(key, value)| {
                        (
                            key.clone(),
                            self.inside(Step::Key(key.clone()), value, inner),
                        )
                    })
                    .collect(),
                )
            }
            _ => self.mismatch(value, shape),
        }
    }

    fn inside(&mut self, step: Step, value: &Value, shape: &Shape) -> Value {
        self.path.push(step);
        let decoded = self.value(value, shape);
        self.path.pop();
        decoded
    }

    fn members(&mut self, map: &Map, members: &'static [Member]) -> Value {
        self.parents.push(members);
        let mut decoded: Vec<(Text, Value)> = Vec::with_capacity(map.len() + 2);
        for (key, value) in map.iter() {
            // Where only Go reads a field, its case does not matter.
            let member = members.iter().find(|member| member.name == key);
            let member = member.or_else(|| {
                members
                    .iter()
                    .find(|member| self.open && member.name.eq_ignore_ascii_case(key))
            });
            match member.map(|member| (member, member.presence)) {
                None => self.unknown(key, members),
                Some((_, Presence::Unsupported(_)))
                    if self.open && value.is_empty() && !value.is_map() => {}
                Some((_, Presence::Unsupported(help))) => {
                    let message = format!("Knative does not support {} here", quote(key));
                    self.diagnostics.error(
                        Code::UnsupportedField,
                        self.here().key(key),
                        message,
                        help,
                    );
                }
                Some(_) if !value.exists() => {}
                Some((member, presence)) => {
                    let value = self.inside(Step::Key(key.clone()), value, &member.shape);
                    // Go drops an empty string, and the CRD then fills in its default.
                    let is_dropped = matches!(presence, Presence::OmitEmpty | Presence::Default(_));
                    if value.exists() && !(is_dropped && value.is_empty()) {
                        decoded.push((Text::new_static(member.name), value));
                    }
                }
            }
        }
        for member in members {
            let is_absent = || decoded.iter().all(|(name, _)| name != member.name);
            let value = match member.presence {
                Presence::Always if is_absent() => self.value(&Value::Null, &member.shape),
                Presence::Default(default) if !self.open && is_absent() => {
                    Text::new_static(default).into()
                }
                _ => continue,
            };
            decoded.push((Text::new_static(member.name), value));
        }
        self.parents.pop();
        Value::Map(decoded.into_iter().collect())
    }

    fn unknown(&mut self, key: &str, members: &[Member]) {
        let supported = |member: &&Member| !matches!(member.presence, Presence::Unsupported(_));
        let has_key = |members: &[Member]| {
            members
                .iter()
                .filter(supported)
                .any(|member| member.name == key)
        };
        let below = members
            .iter()
            .find_map(|member| match member.shape.members() {
                inner if has_key(inner) => Some(member.name.to_owned()),
                inner => inner
                    .iter()
                    .find(|next| has_key(next.shape.members()))
                    .map(|next| format!("{}.{}", member.name, next.name)),
            });
        let above = self.parents.iter().rposition(|members| has_key(members));
        let help = if let Some(near) = nearest(
            key,
            members.iter().filter(supported).map(|member| member.name),
        ) {
            format!("did you mean `{near}`?")
        } else if let Some(depth) = above {
            let mut keys = self
                .path
                .iter()
                .enumerate()
                .filter(|(_, step)| step.as_key().is_some());
            match keys.nth(depth).map_or(0, |(position, _)| position) {
                0 => "it belongs at the top level; indent it less".into(),
                length => format!(
                    "it belongs in `{}`; indent it less",
                    FieldPath(self.path[..length].to_vec())
                ),
            }
        } else if let Some(below) = below {
            format!("it belongs further in, under `{below}`")
        } else {
            let known: Vec<_> = members
                .iter()
                .filter(supported)
                .map(|member| member.name)
                .collect();
            format!("remove it; the fields here are {}", known.join(", "))
        };
        let (severity, code, message) = if self.open {
            (
                Severity::Warning,
                Code::IgnoredField,
                format!(
                    "the cluster drops the unknown field {} without a word",
                    quote(key)
                ),
            )
        } else {
            (
                Severity::Error,
                Code::UnknownField,
                format!("unknown field {}", quote(key)),
            )
        };
        self.diagnostics
            .add(severity, code, self.here().key(key), message, help);
    }

    /// Reports a value of the wrong type, and returns what was most likely meant.
    fn mismatch(&mut self, value: &Value, shape: &Shape) -> Value {
        let path = self.here();
        let name = quote(path.last_key());
        let name = if matches!(path.0.last(), Some(Step::Index(_))) {
            format!("each item of {name}")
        } else {
            name
        };
        let mut message = format!(
            "{name} must be {}, but kubectl reads {} here",
            shape.describe(),
            value.describe()
        );
        let (help, meant): (String, Value) = match (shape, value) {
            (Shape::Str, Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
                (QUOTE_IT.into(), value.to_string().into())
            }
            (Shape::Quantity, Value::Str(text)) => {
                message = format!("{} is not a quantity", quote(text));
                (quantity_help(text), Value::Null)
            }
            (_, Value::Str(text))
                if placeholder_help(text).is_some() && !matches!(shape, Shape::Bool) =>
            {
                (
                    placeholder_help(text).unwrap_or_default().into(),
                    Value::Null,
                )
            }
            (Shape::Int32 | Shape::Int64, Value::Str(text)) if text.parse::<i32>().is_ok() => (
                format!("remove the quotes: {text}"),
                text.parse::<i32>().ok().into(),
            ),
            (Shape::Bool, Value::Str(_)) => {
                ("write true or false, without quotes".into(), Value::Null)
            }
            (Shape::Int32 | Shape::Int64 | Shape::IntOrStr, Value::Int(_) | Value::Float(_)) => {
                let is_fraction = matches!(value, Value::Float(number) if number.fract() != 0.0);
                message = format!(
                    "{name} {}",
                    if is_fraction {
                        "must be a whole number"
                    } else {
                        "is too large"
                    }
                );
                (
                    format!(
                        "use a{} whole number",
                        if is_fraction { "" } else { " smaller" }
                    ),
                    Value::Null,
                )
            }
            (Shape::List(inner), Value::Map(_))
                if inner.members().iter().any(|member| member.name == "value") =>
            {
                (
                    "write each entry as `- name: …` with its `value: …` below".into(),
                    Value::Null,
                )
            }
            (Shape::List(_), _) => (
                "start each item with `- `, or put the items in `[…]`".into(),
                Value::Null,
            ),
            (Shape::Map(_) | Shape::Struct(_), Value::List(_)) => {
                ("remove the `- ` before its fields".into(), Value::Null)
            }
            (Shape::Map(_) | Shape::Struct(_), _) | (_, Value::Map(_) | Value::List(_)) => (
                format!("write {}; check the indentation", shape.describe()),
                Value::Null,
            ),
            _ => (format!("write {}", shape.describe()), Value::Null),
        };
        self.diagnostics.error(Code::WrongType, path, message, help);
        if matches!(shape, Shape::Struct(_)) {
            object!()
        } else {
            meant
        }
    }

    fn here(&self) -> FieldPath {
        FieldPath(self.path.clone())
    }
}

/// A remedy that is completed with the text as it was written, once its place is known.
pub const QUOTE_IT: &str = "put it in quotes";

pub fn quantity_help(text: &str) -> String {
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let meant = match unit.trim().to_ascii_lowercase().as_str() {
        _ if number.is_empty() => None,
        "k" | "kb" | "ki" | "kib" => Some("Ki"),
        "mb" | "mi" | "mib" => Some("Mi"),
        "g" | "gb" | "gi" | "gib" => Some("Gi"),
        "core" | "cores" | "cpu" | "vcpu" => Some(""),
        _ => None,
    };
    match (meant, placeholder_help(text)) {
        (Some(suffix), _) => format!("did you mean {}?", quote(&format!("{number}{suffix}"))),
        (None, Some(help)) => help.into(),
        (None, None) => {
            "write a number with a suffix, such as `250m` of CPU or `512Mi` of memory".into()
        }
    }
}
