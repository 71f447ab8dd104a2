//! A generator's `selector`: a label selector whose values may be any text.

use super::Skipped;
use super::node::Node;
use super::parameters::{Data, Parameters, show};
use crate::diagnostic::quote;
use crate::kube::label_selector::{Label, LabelSelector, Requirement};

pub(super) struct Selector(LabelSelector);

impl Selector {
    /// Mirrors `LabelSelectorAsSelector` in `applicationset/utils`.
    pub(super) fn read(selector: &Node) -> Result<Self, Skipped> {
        selector.check_map()?;
        let mut requirements = Vec::new();
        for (key, value) in selector.at("matchLabels").strings()? {
            requirements.push(Requirement::equal(key, value));
        }
        for expression in selector.items("matchExpressions")? {
            requirements.push(requirement(&expression)?);
        }
        if let Some(bad) = requirements.iter().find(|it| !is_label_key(&it.key)) {
            let key = quote(&bad.key);
            let reason = format!("its selector has the key {key}, which Argo CD refuses");
            let remedy = "select by a parameter whose name could be a label's";
            return Err(selector.error(reason, remedy));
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

fn requirement(expression: &Node) -> Result<Requirement, Skipped> {
    let mut values = Vec::new();
    for value in expression.items("values")? {
        values.push(value.as_str()?.into());
    }
    let requirement = Requirement {
        operator: expression.string("operator")?.into(),
        key: expression.string("key")?.into(),
        values,
    };
    if requirement.why_operator_is_invalid().is_some() {
        let operator = quote(&requirement.operator);
        let reason = format!("its selector has an expression with {operator} that Argo CD refuses");
        let remedy = "use `In` or `NotIn` with values, or `Exists` or `DoesNotExist` without";
        return Err(expression.error(reason, remedy));
    }
    Ok(requirement)
}

/// What the flattened parameters would have under `key`. They may hold whole files, so they are not flattened.
fn find(parameters: &Parameters, key: &str) -> Option<String> {
    let mut all = parameters.iter();
    all.find_map(|(name, value)| find_below(value, key.strip_prefix(name.as_ref())?))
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
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let is_word = |word: &str, longest: usize| {
        word.len() <= longest
            && word.starts_with(is_plain)
            && word.ends_with(is_plain)
            && word.chars().all(|c| is_plain(c) || "-_.".contains(c))
    };
    match key.split_once('/') {
        Some((prefix, name)) => is_word(prefix, 253) && is_word(name, 63),
        None => is_word(key, 63),
    }
}
