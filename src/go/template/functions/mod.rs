//! The functions of a Go template: those of Sprig 3.3 that people use, and Argo CD's own.
//!
//! Functions whose result differs on each call (time, randomness, keys) are left out, since no plan could predict them.

mod argo;
mod arguments;
mod dicts;
mod encoding;
mod lists;
mod logic;
mod numbers;
mod patterns;
mod printing;
mod strings;

use gotmpl::TemplateError;

use super::budget::Budget;
use super::data::Data;
use crate::go::path;
use arguments::Arguments;

pub(crate) use argo::sanitize_name;

/// `index` for a map of strings, where a missing key gives an empty string. No template can spell this name.
pub(super) const INDEX_STRINGS: &str = "<index>";

const PATH_FUNCTIONS: &[Function] = &[
    function("base", 1, |args| text(path::base(args.str(0)?))),
    function("dir", 1, |args| text(path::dir(args.str(0)?))),
    function("ext", 1, |args| text(path::ext(args.str(0)?))),
    function("clean", 1, |args| text(path::clean(args.str(0)?))),
    function("isAbs", 1, |args| {
        Ok(Data::Bool(args.str(0)?.starts_with('/')))
    }),
];

const TABLES: &[&[Function]] = &[
    argo::FUNCTIONS,
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    numbers::FUNCTIONS,
    PATH_FUNCTIONS,
    patterns::FUNCTIONS,
    printing::FUNCTIONS,
    strings::FUNCTIONS,
];

/// The functions that also have a `must` form. `mustX` returns an error where `X` panics, and either fails the
/// template.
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
    min_arguments: usize,
    max_arguments: usize,
    /// Whether it only picks from or tests its arguments, so that their size is not charged to the budget.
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

const fn function(
    name: &'static str,
    arguments: usize,
    body: fn(Arguments) -> Outcome,
) -> Function {
    Function {
        name,
        min_arguments: arguments,
        max_arguments: arguments,
        is_lookup: false,
        body,
    }
}

impl Function {
    const fn or_more(mut self) -> Self {
        self.max_arguments = usize::MAX;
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
        if values.len() < self.min_arguments {
            return Err("an argument is missing".to_owned());
        }
        if values.len() > self.max_arguments {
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
