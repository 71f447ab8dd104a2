//! A Go template with Sprig's functions, which runs within a budget.

use gotmpl::{MissingKey, Template, TemplateError};

use super::budget::{Budget, MAX_ITERATIONS, MAX_VALUE_BYTES, too_large};
use super::data::{Data, show};
use super::engine::{self, MAIN};
use super::failure::Failure;
use super::rewrite::{self, Rewriter};

pub(crate) struct SprigTemplate(Template);

impl SprigTemplate {
    pub(crate) fn parse(
        source: &str,
        missing_key_fails: bool,
        budget: &Budget,
    ) -> Result<Self, Failure> {
        let (mut main, definitions) = engine::parse(source)?;
        let mut rewriter = Rewriter::default();
        rewriter.tree(&mut main)?;
        let mut template = Template::new(MAIN).max_range_iters(MAX_ITERATIONS as u64);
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
        let output = engine::execute(&self.0, parameters, MAX_VALUE_BYTES)?;
        output.ok_or_else(|| Failure::Limit(too_large()))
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
