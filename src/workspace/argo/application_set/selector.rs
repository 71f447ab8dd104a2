//! A generator's `selector`: a label selector whose values may be any text.

use super::parameters::{Data, Parameters, show};
use super::{Skipped, list_at, string_at, strings_at};
use crate::diagnostic::quote;
use crate::kube::label_selector::{Label, LabelSelector, Requirement};
use crate::value::{FieldPath, Value};

pub(super) struct Selector(LabelSelector);

impl Selector {
    /// Mirrors `LabelSelectorAsSelector` in `applicationset/utils`.
    pub(super) fn read(selector: &Value, path: &FieldPath) -> Result<Self, Skipped> {
        if selector.exists() && !selector.is_map() {
            return Err(Skipped::wrong_type(path.clone(), selector, "a map"));
        }
        let mut requirements = Vec::new();
        for (key, value) in strings_at(selector, "matchLabels", path)? {
            requirements.push(Requirement::equal(key, value));
        }
        for (index, expression) in list_at(selector, "matchExpressions", path)?
            .iter()
            .enumerate()
        {
            let path = path.clone().key("matchExpressions").index(index);
            requirements.push(requirement(expression, &path)?);
        }
        if let Some(bad) = requirements
            .iter()
            .find(|requirement| !is_label_key(&requirement.key))
        {
            return Err(Skipped::new(
                path.clone(),
                format!(
                    "its selector has the key {}, which Argo CD refuses",
                    quote(&bad.key)
                ),
                "select by a parameter whose name could be a label's",
            ));
        }
        Ok(Self(LabelSelector(requirements)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn matches(&self, parameters: &Parameters) -> bool {
        let label =
            |key: &str| find(parameters, key).map_or(Label::Absent, |it| Label::Is(it.into()));
        self.0.evaluate(label) == Some(true)
    }
}

fn requirement(expression: &Value, path: &FieldPath) -> Result<Requirement, Skipped> {
    let mut values = Vec::new();
    for (index, value) in list_at(expression, "values", path)?.iter().enumerate() {
        let Some(text) = value.as_str() else {
            let path = path.clone().key("values").index(index);
            return Err(Skipped::wrong_type(path, value, "a string"));
        };
        values.push(text.into());
    }
    let requirement = Requirement {
        operator: string_at(expression, "operator", path)?.into(),
        key: string_at(expression, "key", path)?.into(),
        values,
    };
    if requirement.operator_fault().is_some() {
        let operator = quote(&requirement.operator);
        return Err(Skipped::new(
            path.clone(),
            format!("its selector has an expression with {operator} that Argo CD refuses"),
            "use `In` or `NotIn` with values, or `Exists` or `DoesNotExist` without",
        ));
    }
    Ok(requirement)
}

/// What the flattened parameters would have under `key`. They may hold whole files, so they are not flattened.
fn find(parameters: &Parameters, key: &str) -> Option<String> {
    parameters
        .iter()
        .find_map(|(name, value)| find_below(value, key.strip_prefix(name.as_ref())?))
}

fn find_below(value: &Data, rest: &str) -> Option<String> {
    match value {
        Data::Map(entries) => find(entries, rest.strip_prefix('.')?),
        Data::List(items) => {
            let rest = rest.strip_prefix('.')?;
            let (index, rest) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
            find_below(items.get(index.parse::<usize>().ok()?)?, rest)
        }
        leaf => rest.is_empty().then(|| show(leaf)),
    }
}

fn is_label_key(key: &str) -> bool {
    let is_word = |word: &str, longest: usize| {
        word.len() <= longest
            && word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.ends_with(|c: char| c.is_ascii_alphanumeric())
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match key.split_once('/') {
        Some((prefix, name)) => is_word(prefix, 253) && is_word(name, 63),
        None => is_word(key, 63),
    }
}
