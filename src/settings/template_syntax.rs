//! Whether Go parses a template. Unlike gotmpl, it then also looks up each function, even in a branch that never runs.

use gotmpl::parse::{Expr, ListNode, Node, Parser, PipeNode};

use crate::diagnostic::quote;

/// A parser's complaint may quote the whole template.
pub(super) const LONGEST_COMPLAINT: usize = 200;

/// Knative adds no function of its own to its templates.
const BUILT_IN: [&str; 19] = [
    "and", "call", "eq", "ge", "gt", "html", "index", "js", "le", "len", "lt", "ne", "not", "or",
    "print", "printf", "println", "slice", "urlquery",
];

pub(super) fn check_syntax(source: &str) -> Result<(), String> {
    // gotmpl closes at the end whatever is still open. An action after the source is at the top only if nothing was.
    let probe = format!("{source} {{{{.}}}}");
    let (main, definitions) = Parser::new(source, "{{", "}}")
        .and_then(Parser::parse)
        .and_then(|_| Parser::new(&probe, "{{", "}}")?.parse())
        .map_err(|error| format!("{:.LONGEST_COMPLAINT$}", error.to_string()))?;
    match main.nodes.last() {
        Some(Node::Action(action)) if action.pos.offset >= source.len() => {}
        _ => return Err("it has too few or too many `{{end}}`".into()),
    }
    for definition in &definitions {
        check_list(&definition.body)?;
    }
    check_list(&main)
}

fn check_list(list: &ListNode) -> Result<(), String> {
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

fn check_pipe(pipe: &PipeNode) -> Result<(), String> {
    for argument in pipe.commands.iter().flat_map(|command| &command.args) {
        check_expression(argument)?;
    }
    Ok(())
}

fn check_expression(expression: &Expr) -> Result<(), String> {
    match expression {
        Expr::Identifier(_, name) if !BUILT_IN.contains(&name.as_str()) => {
            Err(format!("Go has no function {}", quote(name)))
        }
        Expr::Pipe(_, pipe) => check_pipe(pipe),
        Expr::Chain(_, inner, _) => check_expression(inner),
        _ => Ok(()),
    }
}
