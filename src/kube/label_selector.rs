//! Kubernetes' label selector.

use super::names::Form;
use crate::diagnostic::quote;
use crate::go::json::field;
use crate::value::{Map, Text, Value};

/// The API server gives every namespace this label.
pub(crate) const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

pub struct LabelSelector(pub(crate) Vec<Requirement>);

pub(crate) struct Requirement {
    pub key: Text,
    pub operator: Text,
    pub values: Vec<Text>,
}

/// What is known of one label of an object.
pub(crate) enum Label {
    Is(Text),
    Absent,
    Unknown,
}

impl Label {
    pub(crate) fn of(labels: &Map, key: &str) -> Self {
        labels[key]
            .as_str()
            .map_or(Self::Absent, |it| Self::Is(it.into()))
    }
}

impl LabelSelector {
    /// None if a field has the wrong type. A number or a boolean is read as its text, and an unknown field is dropped.
    pub(crate) fn decode(written: &Value) -> Option<Self> {
        let mut requirements = Vec::new();
        for (key, value) in map(field(written, "matchLabels"))?.iter() {
            requirements.push(Requirement::equal(key, &value.scalar_text()?));
        }
        for expression in list(field(written, "matchExpressions"))? {
            map(expression)?;
            let values = list(field(expression, "values"))?.iter();
            requirements.push(Requirement {
                key: field(expression, "key").scalar_text()?,
                operator: field(expression, "operator").scalar_text()?,
                values: values.map(Value::scalar_text).collect::<Option<_>>()?,
            });
        }
        Some(Self(requirements))
    }

    /// Why Kubernetes cannot use it, as the rest of a sentence. Mirrors `LabelSelectorAsSelector`.
    pub fn why_invalid(&self) -> Option<String> {
        self.0.iter().find_map(Requirement::why_invalid)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn looks_only_at(&self, label: &str) -> bool {
        self.0.iter().all(|requirement| requirement.key == label)
    }

    pub fn matches(&self, labels: &Map) -> bool {
        self.evaluate(|key| Label::of(labels, key)) == Some(true)
    }

    /// None if the answer depends on a label that is unknown.
    pub(crate) fn evaluate(&self, label: impl Fn(&str) -> Label) -> Option<bool> {
        all_hold(self.0.iter().map(|it| it.is_met_by(label(&it.key))))
    }
}

/// Like `Iterator::all`, where None means unknown. One false answer makes the result false.
pub(crate) fn all_hold(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for answer in answers {
        match answer {
            Some(false) => return answer,
            None => result = None,
            Some(true) => {}
        }
    }
    result
}

impl Requirement {
    /// An entry of `matchLabels`.
    pub(crate) fn equal(key: &str, value: &str) -> Self {
        Self {
            key: key.into(),
            operator: "In".into(),
            values: vec![value.into()],
        }
    }

    pub(crate) fn why_operator_is_invalid(&self) -> Option<String> {
        let takes_values = match self.operator.as_str() {
            "In" | "NotIn" => true,
            "Exists" | "DoesNotExist" => false,
            other => return Some(format!("has the unknown operator {}", quote(other))),
        };
        let amount = if takes_values { "no" } else { "some" };
        (takes_values == self.values.is_empty())
            .then(|| format!("gives `{}` {amount} values", self.operator))
    }

    fn why_invalid(&self) -> Option<String> {
        let has_sound_values = self.values.iter().all(|it| Form::LabelValue.fits(it));
        let is_sound = Form::Qualified.fits(&self.key) && has_sound_values;
        let invalid = || format!("asks for the invalid label {}", quote(&self.key));
        self.why_operator_is_invalid()
            .or_else(|| (!is_sound).then(invalid))
    }

    fn is_met_by(&self, label: Label) -> Option<bool> {
        let value = match label {
            Label::Is(value) => Some(value),
            Label::Absent => None,
            Label::Unknown => return None,
        };
        let is_listed = value.as_ref().is_some_and(|it| self.values.contains(it));
        Some(match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        })
    }
}

fn map(value: &Value) -> Option<&Map> {
    matches!(value, Value::Map(_) | Value::Null).then(|| value.map())
}

fn list(value: &Value) -> Option<&[Value]> {
    matches!(value, Value::List(_) | Value::Null).then(|| value.items())
}
