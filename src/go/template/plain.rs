//! A Go template with only the built-in functions, over maps of strings. Knative's settings are of this kind.

use gotmpl::parse::{Expr, ListNode, Node, PipeNode};
use gotmpl::{Template, TemplateError};

use super::data::{Data, DataMap};
use super::engine::{self, MAIN};
use super::failure::Failure;
use crate::value::Value;

/// Far longer than any name, and short enough to stop at once a template that doubles its output.
const MAX_OUTPUT: usize = 4096;
const MAX_ITERATIONS: u64 = 10_000;

const BUILT_IN: [&str; 19] = [
    "and", "call", "eq", "ge", "gt", "html", "index", "js", "le", "len", "lt", "ne", "not", "or",
    "print", "printf", "println", "slice", "urlquery",
];

pub(crate) struct PlainTemplate(Template);

impl PlainTemplate {
    pub(crate) fn parse(source: &str) -> Result<Self, Failure> {
        check_syntax(source)?;
        // A call takes time even if it prints nothing, and each can make two more.
        if source.matches("template").count() + source.matches("block").count() > 1 {
            let why = "knplan follows at most one `template` or `block` call";
            return Err(Failure::Limit(why.into()));
        }
        let template = Template::new(MAIN).max_range_iters(MAX_ITERATIONS);
        Ok(Self(template.func("index", index).parse(source)?))
    }

    pub(crate) fn execute(&self, values: &Value) -> Result<String, Failure> {
        let output = engine::execute(&self.0, &to_strings(values), MAX_OUTPUT)?;
        output.ok_or_else(|| Failure::Limit("its output has no end".into()))
    }
}

/// Go's `index` on a map of strings, where a missing key gives an empty string.
fn index(arguments: &[Data]) -> Result<Data, TemplateError> {
    let [Data::Map(map), Data::String(key)] = arguments else {
        return Err(TemplateError::Exec("`index` takes a map and a key".into()));
    };
    Ok(map.get(key).cloned().unwrap_or("".into()))
}

fn to_strings(value: &Value) -> Data {
    let Value::Map(map) = value else {
        return value.str().into();
    };
    let entries = map
        .iter()
        .map(|(key, inner)| (key.as_str().into(), to_strings(inner)));
    DataMap::from_iter(entries).into()
}

/// Whether Go parses a template. Unlike gotmpl, Go looks up every function as it parses, even in a branch that never runs.
pub(crate) fn check_syntax(source: &str) -> Result<(), Failure> {
    let (main, definitions) = engine::parse(source)?;
    for definition in &definitions {
        check_list(&definition.body)?;
    }
    check_list(&main)
}

fn check_list(list: &ListNode) -> Result<(), Failure> {
    for node in &list.nodes {
        match node {
            Node::List(inner) => check_list(inner)?,
            Node::Define(definition) => check_list(&definition.body)?,
            Node::Action(action) => check_pipe(&action.pipe)?,
            Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                check_pipe(&branch.pipe)?;
                check_list(&branch.body)?;
                if let Some(otherwise) = &branch.else_body {
                    check_list(otherwise)?;
                }
            }
            Node::Template(call) => {
                if let Some(pipe) = &call.pipe {
                    check_pipe(pipe)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_pipe(pipe: &PipeNode) -> Result<(), Failure> {
    for argument in pipe.commands.iter().flat_map(|command| &command.args) {
        check_expression(argument)?;
    }
    Ok(())
}

fn check_expression(expression: &Expr) -> Result<(), Failure> {
    match expression {
        Expr::Identifier(_, name) if !BUILT_IN.contains(&name.as_str()) => {
            Err(Failure::UnknownFunction(name.to_string()))
        }
        Expr::Pipe(_, pipe) => check_pipe(pipe),
        Expr::Chain(_, inner, _) => check_expression(inner),
        _ => Ok(()),
    }
}
