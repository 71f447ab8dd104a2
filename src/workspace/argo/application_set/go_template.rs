//! One string as a Go template, with Sprig's functions and within the budget.

use std::fmt;

use gotmpl::parse::{Node, Parser};
use gotmpl::{MissingKey, Template, TemplateError};

use super::budget::{Budget, LARGEST_VALUE, MOST_ITERATIONS, check_size};
use super::failure::Failure;
use super::parameters::{Data, show};
use super::rewrite::{self, Rewriter};

/// The name of the string's own tree among those that it defines, as in Argo CD.
const MAIN: &str = "base";

/// gotmpl bounds the nesting of blocks, but its parser also takes stack for each `else if` and `else with`.
const MOST_CHAINED: usize = 150;

pub(super) struct GoTemplate(Template);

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
