//! The Go templates that make host and container names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::reader::Reader;
use crate::value::{Text, Value, object};

/// Far above any name, and low enough that a template that doubles its output stops at once.
const LONGEST_OUTPUT: usize = 4096;
const MOST_ITERATIONS: u64 = 10_000;

/// What a template may refer to.
#[derive(Clone, Copy)]
pub enum Scope {
    Domain,
    Tag,
    Metadata,
}

impl Scope {
    /// The values with which Knative tries a template out.
    fn sample(self) -> Value {
        match self {
            Self::Domain => {
                object! { Name: "foo", Namespace: "bar", Domain: "baz.com", Annotations: {}, Labels: {} }
            }
            Self::Tag => object! { Name: "foo", Tag: "v2" },
            Self::Metadata => Template::metadata_values(&Value::Null),
        }
    }
}

pub struct Template(Program);

enum Program {
    /// Only text and `{{.Field}}`, as nearly all are: each text with the field that follows it.
    Simple(Vec<(String, String)>),
    General(Box<gotmpl::Template>),
}

impl Template {
    pub(super) fn read(
        reader: &mut Reader,
        keys: &[&'static str],
        default: &str,
        scope: Scope,
    ) -> Self {
        if let Some((key, source)) = reader.find(keys) {
            let source = if matches!(scope, Scope::Metadata) {
                source
            } else {
                source.trim()
            };
            match Self::checked(source, scope) {
                Ok(template) => return template,
                Err(why) => {
                    let why: String = why.chars().take(200).collect();
                    reader.invalid(
                        key,
                        &format!("is not a usable template: {why}"),
                        &format!("the default is `{default}`"),
                    );
                }
            }
        }
        Self(Program::Simple(split_simple(default).unwrap_or_default()))
    }

    /// What a container name template sees of its Service or Configuration.
    pub fn metadata_values(metadata: &Value) -> Value {
        object! {
            Annotations: metadata["annotations"].map(),
            GenerateName: metadata["generateName"].text(),
            Labels: metadata["labels"].map(),
            Name: metadata["name"].text(),
            Namespace: metadata["namespace"].text(),
        }
    }

    pub fn render(&self, values: &Value) -> Result<Text, String> {
        let mut out = Bounded(String::new());
        match &self.0 {
            Program::Simple(parts) => {
                for (text, field) in parts {
                    out.0.push_str(text);
                    out.0.push_str(values[field.as_str()].str());
                }
            }
            Program::General(template) => template
                .execute_fmt(&mut out, &to_template(values))
                .map_err(|error| {
                    if out.0.len() > LONGEST_OUTPUT {
                        "its output has no end".into()
                    } else {
                        error.to_string()
                    }
                })?,
        }
        Ok(out.0.into())
    }

    fn checked(source: &str, scope: Scope) -> Result<Self, String> {
        let sample = scope.sample();
        if let Some(field) = unknown_field(source, &sample) {
            let known: Vec<_> = sample.map().keys().map(|key| format!(".{key}")).collect();
            return Err(format!("there is no .{field}, only {}", known.join(", ")));
        }
        let template = Self(match split_simple(source) {
            Some(parts) => Program::Simple(parts),
            None => Program::General(Box::new(compile(source)?)),
        });
        let output = template.render(&sample)?;
        if matches!(scope, Scope::Domain)
            && (output.is_empty()
                || output.contains(['/', '?', ' ', '\n', '{', '}', '|', '\\', '^', '`']))
        {
            return Err(format!(
                "it gives {}, which is not a host name",
                crate::diagnostic::quote(&output)
            ));
        }
        Ok(template)
    }
}

fn compile(source: &str) -> Result<gotmpl::Template, String> {
    // A call takes time even if it prints nothing, and each can make two more.
    if source.matches("template").count() + source.matches("block").count() > 1 {
        return Err("knplan follows at most one `template` or `block` call".into());
    }
    gotmpl::Template::new("name")
        .max_range_iters(MOST_ITERATIONS)
        // In Go the maps hold strings, so a missing key gives an empty one.
        .func("index", |arguments| match arguments {
            [gotmpl::Value::Map(map), gotmpl::Value::String(key)] => Ok(map
                .get(key)
                .cloned()
                .unwrap_or(gotmpl::Value::String("".into()))),
            _ => Err(gotmpl::TemplateError::Exec(
                "`index` takes a map and a key".into(),
            )),
        })
        .parse(source)
        .map_err(|error| error.to_string())
}

fn split_simple(mut source: &str) -> Option<Vec<(String, String)>> {
    let mut parts = Vec::new();
    while let Some((text, rest)) = source.split_once("{{") {
        let (action, rest) = rest.split_once("}}")?;
        let field = action
            .trim()
            .strip_prefix('.')
            .filter(|field| !matches!(*field, "" | "Labels" | "Annotations"))?;
        field
            .bytes()
            .all(|b| b.is_ascii_alphanumeric())
            .then(|| parts.push((text.to_owned(), field.to_owned())))?;
        source = rest;
    }
    parts.push((source.to_owned(), String::new()));
    Some(parts)
}

/// Go refuses a field that its struct lacks, where a map would just give nothing. Inside `with` and `range` the dot
/// is something else, so those templates are not looked at.
fn unknown_field<'a>(source: &'a str, sample: &Value) -> Option<&'a str> {
    let actions = source
        .split("{{")
        .skip(1)
        .filter_map(|rest| rest.split("}}").next());
    let unquoted = actions.flat_map(|action| action.split('"').step_by(2));
    let words = unquoted
        .flat_map(|code| code.split([' ', '(', ')', '|']))
        .take_while(|word| !matches!(*word, "with" | "range" | "define"));
    let mut fields = words.filter_map(|word| word.strip_prefix('.')?.split('.').next());
    fields.find(|field| {
        !field.is_empty()
            && field.bytes().all(|b| b.is_ascii_alphabetic())
            && !sample.map().contains(field)
    })
}

fn to_template(value: &Value) -> gotmpl::Value {
    match value {
        Value::Map(map) => {
            let entries = map
                .iter()
                .map(|(key, value)| (Arc::from(key.as_str()), to_template(value)));
            gotmpl::Value::Map(Arc::new(entries.collect::<BTreeMap<_, _>>()))
        }
        other => gotmpl::Value::String(other.str().into()),
    }
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_OUTPUT {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}
