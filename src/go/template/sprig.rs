//! A Go template with Sprig's functions, which runs within a budget.

use gotmpl::{MissingKey, Template, TemplateError};

use super::budget::{Budget, LARGEST_VALUE, MOST_ITERATIONS, too_large};
use super::data::{Data, show};
use super::engine::{self, MAIN};
use super::failure::Failure;
use super::rewrite::{self, Rewriter};

/// gotmpl bounds the nesting of blocks, but its parser also takes stack for each `else if` and `else with`.
const MOST_CHAINED: usize = 150;

pub(crate) struct SprigTemplate(Template);

impl SprigTemplate {
    pub(crate) fn parse(
        source: &str,
        missing_key_fails: bool,
        budget: &Budget,
    ) -> Result<Self, Failure> {
        check_chains(source)?;
        let (mut main, definitions) = engine::parse(source)?;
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

    pub(crate) fn execute(&self, parameters: &Data) -> Result<String, Failure> {
        let output = engine::execute(&self.0, parameters, LARGEST_VALUE)?;
        output.ok_or_else(|| Failure::Limit(too_large()))
    }
}

fn check_chains(source: &str) -> Result<(), Failure> {
    let after_else = source.split("else").skip(1).map(str::trim_start);
    let chained = after_else.filter(|rest| rest.starts_with("if") || rest.starts_with("with"));
    if chained.count() > MOST_CHAINED {
        return Err(Failure::Limit(format!(
            "it has more than {MOST_CHAINED} `else if`"
        )));
    }
    Ok(())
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
