//! Renders each string of a template, with Go templates or with Argo CD's default `{{key}}` syntax.

use std::cell::RefCell;

use gotmpl::MissingKey;
use rustc_hash::FxHashMap;

use super::Skipped;
use super::node::Node;
use super::parameters::{Data, Parameters, flatten};
use crate::diagnostic::quote;
use crate::go::template::budget::{Budget, STEP, check_size};
use crate::go::template::{Failure, SprigTemplate};
use crate::value::{FieldPath, Step, Text, Value};

/// Mirrors `Render` in `applicationset/utils`, for one ApplicationSet.
pub(super) struct Renderer {
    /// Whether it has `goTemplate: true`.
    pub is_go: bool,
    missing_key_fails: bool,
    pub budget: Budget,
    /// By source, and by whether a missing key fails.
    parsed: RefCell<FxHashMap<(Text, bool), Result<SprigTemplate, Failure>>>,
}

/// What is being filled in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Template,
    /// The second generator of a matrix. Its `values` may also refer to parameters that it has not produced yet.
    Generator,
}

impl Renderer {
    pub(super) fn new(spec: &Node) -> Result<Self, Skipped> {
        let is_go = spec.flag("goTemplate")?;
        let mut missing_key_fails = false;
        for option in spec.items("goTemplateOptions")? {
            let text = option.value.str();
            match text.strip_prefix("missingkey=").map(str::parse) {
                Some(Ok(choice)) => missing_key_fails = MissingKey::Error == choice,
                _ if !is_go => {}
                _ => {
                    let reason = format!("its template option {} is not one of Go's", quote(text));
                    let remedy =
                        "use `missingkey=error`, `missingkey=zero` or `missingkey=default`";
                    return Err(option.error(reason, remedy));
                }
            }
        }
        Ok(Self {
            is_go,
            missing_key_fails,
            budget: Budget::new(),
            parsed: RefCell::default(),
        })
    }

    /// Go templates take nested parameters as they are. The default syntax needs them flattened.
    pub(super) fn shape(&self, nested: Parameters) -> Parameters {
        if self.is_go { nested } else { flatten(&nested) }
    }

    /// Mirrors `Replace`.
    pub(super) fn string(&self, source: &str, parameters: &Data) -> Result<Text, Failure> {
        self.fill(source, parameters, self.missing_key_fails)
    }

    /// Mirrors `deeplyReplace`: keys are filled in too, and entries that are null are dropped.
    pub(super) fn value(&self, node: &Node, data: &Data, part: Part) -> Result<Value, Skipped> {
        // After a failure, this is the path of the string that failed.
        let mut path = node.path.clone();
        let filled = self.walk(&node.value, data, part, &mut path);
        filled.map_err(|failure| failure.at(path))
    }

    fn walk(
        &self,
        value: &Value,
        parameters: &Data,
        part: Part,
        path: &mut FieldPath,
    ) -> Result<Value, Failure> {
        self.budget.spend(STEP).map_err(Failure::Limit)?;
        match value {
            Value::Str(text) if !text.contains("{{") => Ok(value.clone()),
            Value::Str(text) if part == Part::Generator && is_in_values(path) => {
                match self.fill(text, parameters, true) {
                    Err(Failure::MissingKey(_) | Failure::NotAMap(_)) => Ok(value.clone()),
                    other => other.map(Value::Str),
                }
            }
            Value::Str(text) => self.string(text, parameters).map(Value::Str),
            Value::List(items) => {
                let mut filled = Vec::with_capacity(items.len());
                for (index, item) in items.iter().enumerate() {
                    path.0.push(Step::Index(index));
                    filled.push(self.walk(item, parameters, part, path)?);
                    path.0.pop();
                }
                Ok(filled.into())
            }
            Value::Map(entries) => {
                let mut filled = Vec::with_capacity(entries.len());
                for (key, item) in entries.iter().filter(|(_, item)| item.exists()) {
                    path.0.push(Step::Key(key.clone()));
                    let key = self.string(key, parameters)?;
                    filled.push((key, self.walk(item, parameters, part, path)?));
                    path.0.pop();
                }
                Ok(Value::Map(filled.into_iter().collect()))
            }
            other => Ok(other.clone()),
        }
    }

    fn fill(&self, source: &str, data: &Data, missing_key_fails: bool) -> Result<Text, Failure> {
        if !source.contains("{{") {
            return Ok(source.into());
        }
        let filled = if self.is_go {
            let mut parsed = self.parsed.borrow_mut();
            let template = parsed
                .entry((source.into(), missing_key_fails))
                .or_insert_with(|| SprigTemplate::parse(source, missing_key_fails, &self.budget));
            template.as_ref().map_err(Failure::clone)?.execute(data)?
        } else {
            fill_flat(source, data)?
        };
        let spent = self.budget.spend(source.len() + filled.len());
        spent.map(|()| filled.into()).map_err(Failure::Limit)
    }
}

/// Whether a path ends in `generators[N].git.values.KEY`, or in the same for `clusters`.
fn is_in_values(path: &FieldPath) -> bool {
    let [.., list, Step::Index(_), kind, field, Step::Key(_)] = &path.0[..] else {
        return false;
    };
    let keys = [list, kind, field].map(|it| it.as_key().unwrap_or_default());
    matches!(keys, ["generators", "git" | "clusters", "values"])
}

/// The default syntax. A tag that does not name a string stays as it is written.
fn fill_flat(source: &str, parameters: &Data) -> Result<String, Failure> {
    let has_tag = |line: &str| {
        line.split_once("{{")
            .is_some_and(|(_, rest)| rest.contains("}}"))
    };
    if !source.lines().any(has_tag) {
        return Ok(source.to_owned());
    }
    let mut filled = String::new();
    let mut rest = source;
    while let Some((text, opened)) = rest.split_once("{{") {
        let Some((tag, after)) = opened.split_once("}}") else {
            return Err(Failure::Syntax("a `{{` is never closed".to_owned()));
        };
        filled.push_str(text);
        match parameters.field(tag.trim()) {
            Some(Data::String(value)) if !tag.trim().is_empty() => filled.push_str(value),
            _ => filled.extend(["{{", tag, "}}"]),
        }
        check_size(filled.len()).map_err(Failure::Limit)?;
        rest = after;
    }
    filled.push_str(rest);
    Ok(filled)
}
