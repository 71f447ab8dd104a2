//! The Go templates that make host and container names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::reader::{Reader, plain_text};
use super::template_syntax::{LONGEST_COMPLAINT, check_syntax};
use crate::diagnostic::quote;
use crate::value::{Text, Value, object};

/// Far above any name, and low enough that a template that doubles its output stops at once.
const LONGEST_OUTPUT: usize = 4096;
const MOST_ITERATIONS: u64 = 10_000;
/// With one of these, Go does not parse a text as the host of a URL.
const NOT_IN_A_HOST: [char; 10] = ['/', '?', ' ', '\n', '{', '}', '|', '\\', '^', '`'];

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
        if let Some((key, mut source)) = reader.find(keys) {
            // Knative reads the templates of `config-network` as plain text, and not those of `config-defaults`.
            if !matches!(scope, Scope::Metadata) {
                source = plain_text(source, reader.release);
            }
            match Self::checked(source, scope) {
                Ok(template) => return template,
                Err(why) => {
                    let problem = format!("is not a usable template: {why:.LONGEST_COMPLAINT$}");
                    reader.invalid(key, &problem, &format!("the default is `{default}`"));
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
            Program::General(template) => {
                let result = template.execute_fmt(&mut out, &to_template(values));
                if out.0.len() > LONGEST_OUTPUT {
                    return Err("its output has no end".into());
                }
                result.map_err(|error| error.to_string())?;
            }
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
        if matches!(scope, Scope::Domain) && !names_a_host(&output) {
            return Err(format!(
                "it gives {}, which is not a host name",
                quote(&output)
            ));
        }
        Ok(template)
    }
}

/// Whether Go finds a host, and no path, in `https://` followed by this. Mirrors `checkDomainTemplate`.
fn names_a_host(output: &str) -> bool {
    let authority = output.split('#').next().unwrap_or_default();
    if authority.contains(NOT_IN_A_HOST) || authority.contains(|c: char| c.is_ascii_control()) {
        return false;
    }
    let address = authority.rsplit('@').next().unwrap_or_default();
    let is_port = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    let host = match address.rsplit_once(':') {
        Some((host, port)) if is_port(port) => host,
        Some(_) if !address.ends_with(']') => return false,
        _ => address,
    };
    match host.strip_prefix('[') {
        Some(rest) => rest
            .strip_suffix(']')
            .is_some_and(|inner| !inner.is_empty()),
        None => !host.is_empty() && !host.contains('%'),
    }
}

fn compile(source: &str) -> Result<gotmpl::Template, String> {
    check_syntax(source)?;
    // A call takes time even if it prints nothing, and each can make two more.
    if source.matches("template").count() + source.matches("block").count() > 1 {
        return Err("knplan follows at most one `template` or `block` call".into());
    }
    gotmpl::Template::new("name")
        .max_range_iters(MOST_ITERATIONS)
        .func("index", index)
        .parse(source)
        .map_err(|error| error.to_string())
}

/// Go's `index`. Its maps hold strings there, so a missing key gives an empty one.
fn index(arguments: &[gotmpl::Value]) -> Result<gotmpl::Value, gotmpl::TemplateError> {
    let [gotmpl::Value::Map(map), gotmpl::Value::String(key)] = arguments else {
        return Err(gotmpl::TemplateError::Exec(
            "`index` takes a map and a key".into(),
        ));
    };
    let empty = gotmpl::Value::String("".into());
    Ok(map.get(key).cloned().unwrap_or(empty))
}

/// None unless the template has only text and `{{.Field}}`, with fields that are strings.
fn split_simple(mut source: &str) -> Option<Vec<(String, String)>> {
    let mut parts = Vec::new();
    while let Some((text, rest)) = source.split_once("{{") {
        let (action, rest) = rest.split_once("}}")?;
        let field = action.trim().strip_prefix('.')?;
        let is_a_name = field.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_a_name || matches!(field, "" | "Labels" | "Annotations") {
            return None;
        }
        parts.push((text.to_owned(), field.to_owned()));
        source = rest;
    }
    parts.push((source.to_owned(), String::new()));
    Some(parts)
}

/// Go refuses a field that its struct lacks, where a map would just give nothing. Inside `with` and `range` the dot
/// is something else, so those templates are not looked at.
fn unknown_field<'a>(source: &'a str, sample: &Value) -> Option<&'a str> {
    for word in words_of_code(source) {
        if matches!(word, "with" | "range" | "define") {
            return None;
        }
        let Some(path) = word.strip_prefix('.') else {
            continue;
        };
        let field = path.split('.').next().unwrap_or_default();
        let is_a_name = !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_alphabetic());
        if is_a_name && !sample.map().contains(field) {
            return Some(field);
        }
    }
    None
}

/// The words between a template's braces, without its quoted strings.
fn words_of_code(source: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for after_braces in source.split("{{").skip(1) {
        let action = after_braces.split("}}").next().unwrap_or_default();
        for unquoted in action.split('"').step_by(2) {
            words.extend(unquoted.split([' ', '(', ')', '|']));
        }
    }
    words
}

fn to_template(value: &Value) -> gotmpl::Value {
    let Value::Map(map) = value else {
        return gotmpl::Value::String(value.str().into());
    };
    let mut entries = BTreeMap::new();
    for (key, inner) in map.iter() {
        entries.insert(Arc::from(key.as_str()), to_template(inner));
    }
    gotmpl::Value::Map(Arc::new(entries))
}

/// Output that fails once it is too long, which stops the template.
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
