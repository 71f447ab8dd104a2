//! The Go templates that make host and container names.

use super::reader::{Reader, plain_text};
use crate::diagnostic::quote;
use crate::go::template::PlainTemplate;
use crate::value::{Text, Value, object};

/// Go does not parse a text with one of these as the host of a URL.
const NOT_IN_A_HOST: [char; 10] = ['/', '?', ' ', '\n', '{', '}', '|', '\\', '^', '`'];

/// What a template may refer to.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Domain,
    Tag,
    Metadata,
}

impl Scope {
    /// The sample values with which Knative validates a template.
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
    /// Only text and `{{.Field}}`, like nearly all templates. Each pair is a piece of text and the field after it.
    Simple(Vec<(String, String)>),
    General(Box<PlainTemplate>),
}

impl Template {
    pub(super) fn read(
        reader: &mut Reader,
        keys: &[&'static str],
        default: &str,
        scope: Scope,
    ) -> Self {
        if let Some((key, mut source)) = reader.find(keys) {
            // Knative can trim the templates of `config-network`, but never those of `config-defaults`.
            if !matches!(scope, Scope::Metadata) {
                source = plain_text(source, reader.release);
            }
            match Self::checked(source, scope) {
                Ok(template) => return template,
                Err(why) => {
                    let problem = format!("is not a usable template: {why:.200}");
                    reader.invalid(key, &problem, &format!("the default is `{default}`"));
                }
            }
        }
        Self(Program::Simple(split_simple(default).unwrap_or_default()))
    }

    /// What a container name template sees of its Service or Configuration.
    pub(crate) fn metadata_values(metadata: &Value) -> Value {
        object! {
            Annotations: metadata["annotations"].map(),
            GenerateName: metadata["generateName"].text(),
            Labels: metadata["labels"].map(),
            Name: metadata["name"].text(),
            Namespace: metadata["namespace"].text(),
        }
    }

    pub fn render(&self, values: &Value) -> Result<Text, String> {
        let output = match &self.0 {
            Program::Simple(parts) => {
                let mut output = String::with_capacity(64);
                for (text, field) in parts {
                    output.push_str(text);
                    output.push_str(values[field.as_str()].str());
                }
                output
            }
            Program::General(template) => {
                template.execute(values).map_err(|why| why.to_string())?
            }
        };
        Ok(output.into())
    }

    fn checked(source: &str, scope: Scope) -> Result<Self, String> {
        let sample = scope.sample();
        if let Some(field) = unknown_field(source, &sample) {
            let known: Vec<_> = sample.map().keys().map(|key| format!(".{key}")).collect();
            return Err(format!("there is no .{field}, only {}", known.join(", ")));
        }
        let template = Self(match split_simple(source) {
            Some(parts) => Program::Simple(parts),
            None => Program::General(Box::new(
                PlainTemplate::parse(source).map_err(|why| why.to_string())?,
            )),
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

/// Go fails on a field that its struct lacks, but knplan renders from a map, which would not. Templates with `with` or
/// `range` are not checked, since those change what the dot means.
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
