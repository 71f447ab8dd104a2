//! The functions of a Go template: those of Sprig 3.3 that people use, and Argo CD's own.
//!
//! Those that give something new at each call (time, randomness, keys) are left out, since no plan could predict them.

mod arguments;
mod dicts;
mod encoding;
mod lists;
mod logic;
mod numbers;
mod paths;
mod patterns;
mod printing;
mod strings;

use gotmpl::TemplateError;

use super::budget::Budget;
use super::parameters::Data;
use arguments::Arguments;

const TABLES: &[&[Function]] = &[
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    printing::FUNCTIONS,
    strings::FUNCTIONS,
];

/// Sprig's `mustX` differs from `X` in returning an error where that panics, and either fails a template.
const WITH_MUST: &[&str] = &[
    "append",
    "chunk",
    "compact",
    "deepCopy",
    "first",
    "has",
    "initial",
    "last",
    "merge",
    "mergeOverwrite",
    "prepend",
    "push",
    "regexFind",
    "regexFindAll",
    "regexMatch",
    "regexReplaceAll",
    "regexReplaceAllLiteral",
    "regexSplit",
    "rest",
    "reverse",
    "slice",
    "toJson",
    "toPrettyJson",
    "toRawJson",
    "uniq",
    "without",
];

type Outcome = Result<Data, String>;

pub(super) struct Function {
    pub(super) name: &'static str,
    fewest_arguments: usize,
    most_arguments: usize,
    /// It only chooses among what it is given, so a large argument costs nothing.
    is_lookup: bool,
    body: fn(Arguments) -> Outcome,
}

pub(super) fn find(name: &str) -> Option<&'static Function> {
    let named = |name: &str| {
        TABLES
            .iter()
            .copied()
            .flatten()
            .find(|function| function.name == name)
    };
    named(name).or_else(|| {
        let rest = name.strip_prefix("must")?;
        named(
            WITH_MUST
                .iter()
                .find(|plain| strings::title(plain) == rest)?,
        )
    })
}

impl Function {
    const fn new(name: &'static str, arguments: usize, body: fn(Arguments) -> Outcome) -> Self {
        Self {
            name,
            fewest_arguments: arguments,
            most_arguments: arguments,
            is_lookup: false,
            body,
        }
    }

    const fn or_more(mut self) -> Self {
        self.most_arguments = usize::MAX;
        self
    }

    const fn lookup(mut self) -> Self {
        self.is_lookup = true;
        self
    }

    pub(super) fn call(&self, values: &[Data], budget: &Budget) -> Result<Data, TemplateError> {
        self.run(values, budget)
            .map_err(|why| TemplateError::Exec(format!("in `{}`, {why}", self.name)))
    }

    fn run(&self, values: &[Data], budget: &Budget) -> Outcome {
        if values.len() < self.fewest_arguments {
            return Err("an argument is missing".to_owned());
        }
        if values.len() > self.most_arguments {
            return Err("there are too many arguments".to_owned());
        }
        let arguments = Arguments { values, budget };
        if self.is_lookup {
            return (self.body)(arguments);
        }
        budget.spend_on(values)?;
        let result = (self.body)(arguments)?;
        budget.spend_on(std::slice::from_ref(&result))?;
        Ok(result)
    }
}

fn text(text: impl AsRef<str>) -> Outcome {
    Ok(text.as_ref().into())
}

fn list(items: impl IntoIterator<Item = impl Into<Data>>) -> Outcome {
    Ok(Data::List(items.into_iter().map(Into::into).collect()))
}
