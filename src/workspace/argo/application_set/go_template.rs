//! One string as a Go template, with Sprig's functions and within the budget.

use std::fmt;

use gotmpl::parse::{Node, Parser};
use gotmpl::{MissingKey, Template, TemplateError};

use super::Skipped;
use super::budget::{Budget, LARGEST_VALUE, MOST_ITERATIONS, check_size};
use super::parameters::{Data, show};
use super::rewrite::{self, Rewriter};
use crate::diagnostic::quote;
use crate::value::FieldPath;

/// The name of the string's own tree among those that it defines, as in Argo CD.
const MAIN: &str = "base";

/// gotmpl bounds the nesting of blocks, but its parser also takes stack for each `else if` and `else with`.
const MOST_CHAINED: usize = 150;

pub(super) struct GoTemplate(Template);

/// Why a string could not be filled in.
#[derive(Clone, Debug)]
pub(super) enum Failure {
    Syntax(String),
    UnknownFunction(String),
    /// This function would change a map that has other names too.
    SharedMap(String),
    MissingKey(String),
    NotAMap(String),
    Limit(String),
    Other(String),
}

impl GoTemplate {
    pub(super) fn parse(
        source: &str,
        missing_key_fails: bool,
        budget: &Budget,
    ) -> Result<Self, Failure> {
        check_chains(source)?;
        let (mut main, definitions) = Parser::new(source, "{{", "}}")?.parse()?;
        check_balance(source)?;
        let mut rewriter = Rewriter::default();
        rewriter.tree(&mut main)?;
        let mut template = Template::new(MAIN).max_range_iters(MOST_ITERATIONS as u64);
        if missing_key_fails {
            template = template.missing_key(MissingKey::Error);
        }
        for mut definition in definitions {
            rewriter.tree(&mut definition.body)?;
            template = template.add_parse_tree(&definition.name, definition.body);
        }
        for function in rewriter.called() {
            let budget = budget.clone();
            template = template.func(function.name, move |arguments| {
                function.call(arguments, &budget)
            });
        }
        let (for_steps, for_output) = (budget.clone(), budget.clone());
        let template = template
            .func(rewrite::SPEND, move |arguments| {
                spend(arguments, &for_steps)
            })
            .func(rewrite::PRINT, move |arguments| {
                print(arguments, &for_output)
            })
            .add_parse_tree(MAIN, main);
        Ok(Self(template))
    }

    pub(super) fn execute(&self, parameters: &Data) -> Result<String, Failure> {
        let mut output = Bounded(String::new());
        let outcome = self.0.execute_template_fmt(&mut output, MAIN, parameters);
        check_size(output.0.len()).map_err(Failure::Limit)?;
        outcome?;
        Ok(output.0)
    }
}

fn check_chains(source: &str) -> Result<(), Failure> {
    let followers = source.split("else").skip(1).map(str::trim_start);
    let chained = followers.filter(|rest| rest.starts_with("if") || rest.starts_with("with"));
    if chained.count() > MOST_CHAINED {
        return Err(Failure::Limit(format!(
            "it has more than {MOST_CHAINED} `else if`"
        )));
    }
    Ok(())
}

/// gotmpl closes at the end whatever is still open, where Go refuses it. An action that is added after the source ends
/// up at the top of the tree only if nothing was open.
fn check_balance(source: &str) -> Result<(), Failure> {
    let probe = format!("{source} {{{{.}}}}");
    let (tree, _) = Parser::new(&probe, "{{", "}}")?.parse()?;
    match tree.nodes.last() {
        Some(Node::Action(action)) if action.pos.offset >= source.len() => Ok(()),
        _ => Err(Failure::Syntax(
            "it has too few or too many `{{ end }}`".to_owned(),
        )),
    }
}

fn spend(arguments: &[Data], budget: &Budget) -> Result<Data, TemplateError> {
    let work = arguments.first().and_then(Data::as_int).unwrap_or_default();
    budget.spend(work as usize).map_err(TemplateError::Exec)?;
    Ok("".into())
}

/// gotmpl alone would print floats as Rust does.
fn print(arguments: &[Data], budget: &Budget) -> Result<Data, TemplateError> {
    budget.spend_on(arguments).map_err(TemplateError::Exec)?;
    Ok(match arguments {
        [value @ (Data::Float(_) | Data::List(_) | Data::Map(_))] => show(value).into(),
        [value] => value.clone(),
        _ => Data::Nil,
    })
}

impl Failure {
    pub(super) fn at(self, path: FieldPath) -> Skipped {
        let (reason, remedy) = match self {
            Self::Syntax(why) => (
                format!("one of its templates cannot be read: {}", one_line(&why)),
                "correct the template",
            ),
            Self::UnknownFunction(name) => (
                format!(
                    "one of its templates calls {}, a function that knplan does not have",
                    quote(&name)
                ),
                "check the spelling, or do without the function",
            ),
            Self::SharedMap(name) => (
                format!(
                    "one of its templates changes a shared map with `{name}`, which knplan does not follow"
                ),
                "change a copy instead, as in `$copy := deepCopy .values`",
            ),
            Self::MissingKey(key) => (
                format!(
                    "one of its templates reads the key {}, which is missing",
                    quote(&key)
                ),
                "give the key in every set of parameters, or read it with `dig` or `index`",
            ),
            Self::Limit(why) => (
                format!("one of its templates was stopped: {why}"),
                "make the template smaller, or split the generator into several",
            ),
            Self::NotAMap(why) | Self::Other(why) => (
                format!("one of its templates fails: {}", one_line(&why)),
                "change the template or the parameters that it is given",
            ),
        };
        Skipped::new(path, reason, remedy)
    }
}

impl From<TemplateError> for Failure {
    fn from(error: TemplateError) -> Self {
        match error {
            TemplateError::Parse {
                line: 0, message, ..
            } => Self::Syntax(message),
            TemplateError::Parse { line, message, .. }
            | TemplateError::Lex { line, message, .. } => {
                Self::Syntax(format!("{message}, in its line {line}"))
            }
            TemplateError::MissingKey { key } => Self::MissingKey(key),
            TemplateError::RangeIterLimit => {
                Self::Limit(format!("it loops more than {MOST_ITERATIONS} times"))
            }
            TemplateError::RecursionLimit => Self::Limit("it calls itself too deeply".to_owned()),
            TemplateError::Exec(why) if why.starts_with("can't evaluate field") => {
                Self::NotAMap(why)
            }
            TemplateError::Exec(why) => Self::Other(why),
            other => Self::Other(other.to_string()),
        }
    }
}

/// gotmpl's messages may hold a user's text of any length.
fn one_line(message: &str) -> String {
    const LONGEST: usize = 200;
    let letters = message.chars().take(LONGEST);
    letters
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect()
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LARGEST_VALUE {
            return Err(fmt::Error);
        }
        Ok(())
    }
}
