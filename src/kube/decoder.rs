//! Decodes a manifest against the schema of its kind.
//!
//! A cluster does this twice: the API server checks fields against the CRD's schema, and the webhook reads the object
//! into Go types and writes it back. The result here is what is left after both: zero values dropped, quantities
//! in canonical form, and the schema's defaults filled in.

use super::names::placeholder_help;
use super::quantity::Quantity;
use super::schema::{Member, Presence, Shape, has_member};
use super::unknown_fields::{self, Parent};
use crate::diagnostic::{Code, Diagnostics, FieldProblem, all_of, quote};
use crate::value::{FieldPath, Map, Step, Text, Value};

/// A field that cannot be decoded is reported, and then corrected or dropped, so that validation can still run.
pub(crate) fn decode(value: &Value, shape: &Shape, diagnostics: &mut Diagnostics) -> Value {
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
    /// Whether the value is inside a `Shape::Open`.
    open: bool,
    /// The structs around the value, outermost first.
    parents: Vec<Parent>,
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
            (Shape::Quantity, _) => match Quantity::of(value) {
                Some(quantity) => quantity.into(),
                None => self.mismatch(value, shape),
            },
            (Shape::List(inner), Value::List(items)) => self.items(items, inner),
            (Shape::Map(inner), Value::Map(map)) => self.entries(map, inner),
            _ => self.mismatch(value, shape),
        }
    }

    fn items(&mut self, items: &[Value], shape: &Shape) -> Value {
        let mut decoded = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            decoded.push(self.inside(Step::Index(index), item, shape));
        }
        decoded.into()
    }

    fn entries(&mut self, map: &Map, shape: &Shape) -> Value {
        let mut decoded = Vec::with_capacity(map.len());
        for (key, value) in map.iter() {
            if value.exists() {
                decoded.push((
                    key.clone(),
                    self.inside(Step::Key(key.clone()), value, shape),
                ));
            }
        }
        Value::Map(decoded.into())
    }

    fn inside(&mut self, step: Step, value: &Value, shape: &Shape) -> Value {
        self.path.push(step);
        let decoded = self.value(value, shape);
        self.path.pop();
        decoded
    }

    fn members(&mut self, map: &Map, members: &'static [Member]) -> Value {
        self.parents.push(Parent {
            members,
            written: map.clone(),
            depth: self.path.len(),
        });
        let mut unknown = Vec::new();
        let mut decoded: Vec<(Text, Value)> = Vec::with_capacity(map.len() + 2);
        for (key, value) in map.iter() {
            let Some(member) = self.member_named(key, members) else {
                unknown.push(key.as_str());
                continue;
            };
            if let Presence::Unsupported(help) = member.presence {
                self.unsupported(key, value, help);
            } else if value.exists() {
                let value = self.inside(Step::Key(key.clone()), value, &member.shape);
                // Go drops an empty string, and the CRD then fills in its default.
                let drops_zero =
                    matches!(member.presence, Presence::OmitEmpty | Presence::Default(_));
                if value.exists() && !(drops_zero && value.is_empty()) {
                    decoded.push((Text::from_static_str(member.name), value));
                }
            }
        }
        for member in members {
            let is_absent = || decoded.iter().all(|(name, _)| name != member.name);
            let value = match member.presence {
                Presence::Always if is_absent() => self.value(&Value::Null, &member.shape),
                Presence::Default(default) if !self.open && is_absent() => {
                    Text::from_static_str(default).into()
                }
                _ => continue,
            };
            decoded.push((Text::from_static_str(member.name), value));
        }
        self.parents.pop();
        if !unknown.is_empty() {
            self.unknown(&unknown, members);
        }
        Value::Map(decoded.into())
    }

    fn member_named(&self, key: &str, members: &'static [Member]) -> Option<&'static Member> {
        let exact = members.iter().find(|member| member.name == key);
        if exact.is_some() || !self.open {
            return exact;
        }
        // In a part that the CRD does not describe, only Go's decoder reads the fields, and that ignores case.
        members
            .iter()
            .find(|member| member.name.eq_ignore_ascii_case(key))
    }

    fn unsupported(&mut self, key: &str, value: &Value, help: &str) {
        // In a part that the CRD does not describe, only Go reads the fields, and it cannot tell a zero value from an
        // absent one.
        if self.open && value.is_empty() && !value.is_map() {
            return;
        }
        let message = format!("Knative does not support {} here", quote(key));
        let field = self.here().key(key);
        self.diagnostics
            .error(Code::UnsupportedField, field, message, help);
    }

    fn unknown(&mut self, keys: &[&str], members: &'static [Member]) {
        for typo in unknown_fields::typos(keys, members, &self.parents, &self.path) {
            let field = self.here().key(typo.keys[0]);
            let names: Vec<String> = typo.keys.iter().map(|key| quote(key)).collect();
            let noun = if names.len() == 1 { "field" } else { "fields" };
            let what = format!("unknown {noun} {}", all_of(&names));
            if self.open {
                let message = format!("the cluster silently drops the {what}");
                self.diagnostics
                    .warning(Code::IgnoredField, field, message, typo.help());
            } else {
                let problem = typo
                    .is_unlike_any_known()
                    .then_some(FieldProblem::UnlikeAnyKnown);
                self.diagnostics
                    .field_error(problem, Code::UnknownField, field, what, typo.help());
            }
        }
    }

    /// Reports a value of the wrong type, and returns what was most likely meant.
    fn mismatch(&mut self, value: &Value, shape: &Shape) -> Value {
        let path = self.here();
        let message = mismatch_message(&path, value, shape);
        let help = mismatch_help(value, shape);
        let problem = needs_quotes(value, shape).then_some(FieldProblem::NeedsQuotes);
        self.diagnostics
            .field_error(problem, Code::WrongType, path, message, help);
        match (shape, value) {
            (Shape::Struct(_), _) => Value::EMPTY_MAP,
            (Shape::Str, Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
                value.to_string().into()
            }
            (Shape::Int32 | Shape::Int64, Value::Str(text)) => text.parse::<i32>().ok().into(),
            _ => Value::Null,
        }
    }

    fn here(&self) -> FieldPath {
        FieldPath(self.path.clone())
    }
}

fn needs_quotes(value: &Value, shape: &Shape) -> bool {
    matches!(
        (shape, value),
        (Shape::Str, Value::Bool(_) | Value::Int(_) | Value::Float(_))
    )
}

fn is_fraction(value: &Value) -> bool {
    matches!(value, Value::Float(number) if number.fract() != 0.0)
}

fn mismatch_message(path: &FieldPath, value: &Value, shape: &Shape) -> String {
    let mut name = quote(path.last_key());
    if let Some(Step::Index(_)) = path.0.last() {
        name = format!("each item of {name}");
    }
    match (shape, value) {
        (Shape::Quantity, Value::Str(text)) => format!("{} is not a quantity", quote(text)),
        (Shape::Int32 | Shape::Int64 | Shape::IntOrStr, Value::Int(_) | Value::Float(_)) => {
            if is_fraction(value) {
                format!("{name} must be a whole number")
            } else {
                format!("{name} is too large")
            }
        }
        _ => format!(
            "{name} must be {}, but kubectl reads {} here",
            shape.describe(),
            value.describe()
        ),
    }
}

fn mismatch_help(value: &Value, shape: &Shape) -> String {
    if !matches!(shape, Shape::Bool | Shape::Quantity)
        && let Some(help) = placeholder_help(value.str())
    {
        return help.into();
    }
    match (shape, value) {
        (Shape::Str, Value::Bool(_) | Value::Int(_) | Value::Float(_)) => QUOTE_IT.into(),
        (Shape::Quantity, Value::Str(text)) => quantity_help(text),
        (Shape::Int32 | Shape::Int64, Value::Str(text)) if text.parse::<i32>().is_ok() => {
            format!("remove the quotes: {text}")
        }
        (Shape::Int32 | Shape::Int64, Value::Str(text))
            if without_unit(text).parse::<i32>().is_ok() =>
        {
            format!("write the number alone: {}", without_unit(text))
        }
        (Shape::Bool, Value::Str(_)) => "write true or false, without quotes".into(),
        (Shape::Int32 | Shape::Int64 | Shape::IntOrStr, Value::Int(_) | Value::Float(_)) => {
            if is_fraction(value) {
                "use a whole number".into()
            } else {
                "use a smaller whole number".into()
            }
        }
        (Shape::List(inner), Value::Map(_)) if has_member(inner.members(), "value") => {
            "write each entry as `- name: …` with its `value: …` below".into()
        }
        (Shape::List(_), _) => "start each item with `- `, or put the items in `[…]`".into(),
        (Shape::Map(_) | Shape::Struct(_), Value::List(_)) => {
            "remove the `- ` before its fields".into()
        }
        (Shape::Map(_) | Shape::Struct(_), _) | (_, Value::Map(_) | Value::List(_)) => {
            format!("write {}; check the indentation", shape.describe())
        }
        _ => format!("write {}", shape.describe()),
    }
}

/// Integer fields are often percentages or seconds, and people add the unit by mistake.
fn without_unit(text: &str) -> &str {
    text.trim_end_matches(['%', 's'])
}

/// The help for a [`FieldProblem::NeedsQuotes`].
pub(crate) const QUOTE_IT: &str = "put it in quotes";

pub(crate) fn quantity_help(text: &str) -> String {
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
