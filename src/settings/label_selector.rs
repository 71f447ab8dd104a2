//! Kubernetes' label selector, written as YAML inside a setting.

use super::reader::field;
use crate::diagnostic::quote;
use crate::kube::names::Form;
use crate::value::{Map, Text, Value};

pub struct LabelSelector(Vec<Requirement>);

struct Requirement {
    key: Text,
    operator: Text,
    values: Vec<Text>,
}

impl LabelSelector {
    /// None if a field has the wrong type. A number or a boolean is read as its text, and an unknown field is dropped.
    pub(super) fn decode(written: &Value) -> Option<Self> {
        let mut requirements = Vec::new();
        for (key, value) in map(field(written, "matchLabels"))?.iter() {
            requirements.push(Requirement {
                key: key.clone(),
                operator: "In".into(),
                values: vec![value.scalar_text()?],
            });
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
    pub fn fault(&self) -> Option<String> {
        self.0.iter().find_map(Requirement::fault)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn looks_only_at(&self, label: &str) -> bool {
        self.0.iter().all(|requirement| requirement.key == label)
    }

    pub fn matches(&self, labels: &Map) -> bool {
        self.0
            .iter()
            .all(|requirement| requirement.is_met_by(labels))
    }
}

impl Requirement {
    fn fault(&self) -> Option<String> {
        let takes_values = match self.operator.as_str() {
            "In" | "NotIn" => true,
            "Exists" | "DoesNotExist" => false,
            other => return Some(format!("has the unknown operator {}", quote(other))),
        };
        if takes_values == self.values.is_empty() {
            let amount = if takes_values { "no" } else { "some" };
            return Some(format!("gives `{}` {amount} values", self.operator));
        }
        let has_sound_values = self.values.iter().all(|it| Form::LabelValue.fits(it));
        if !Form::Qualified.fits(&self.key) || !has_sound_values {
            return Some(format!("asks for the invalid label {}", quote(&self.key)));
        }
        None
    }

    fn is_met_by(&self, labels: &Map) -> bool {
        let value = labels[self.key.as_str()].as_str();
        let is_listed = self.values.iter().any(|it| Some(it.as_str()) == value);
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    }
}

fn map(value: &Value) -> Option<&Map> {
    matches!(value, Value::Map(_) | Value::Null).then(|| value.map())
}

fn list(value: &Value) -> Option<&[Value]> {
    matches!(value, Value::List(_) | Value::Null).then(|| value.items())
}
