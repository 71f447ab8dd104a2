//! Parsing and executing with gotmpl, for both kinds of template.

use std::fmt;

use gotmpl::Template;
use gotmpl::parse::{DefineNode, ListNode, Node, Parser};

use super::data::Data;
use super::failure::Failure;

/// The name of the main template, as opposed to those that it defines. Argo CD uses the same.
pub(super) const MAIN: &str = "base";
/// gotmpl limits the nesting of blocks, but its parser also recurses for each `else if` and `else with`.
const MAX_ELSE_IFS: usize = 150;

/// The main tree, and those of each `define`.
pub(super) fn parse(source: &str) -> Result<(ListNode, Vec<DefineNode>), Failure> {
    check_chains(source)?;
    let trees = Parser::new(source, "{{", "}}")?.parse()?;
    // gotmpl accepts a block that is never closed, where Go does not. An action that is appended to the source lands at
    // the top level of the tree only if every block was closed.
    let probe = format!("{source} {{{{.}}}}");
    match Parser::new(&probe, "{{", "}}")?.parse()?.0.nodes.last() {
        Some(Node::Action(action)) if action.pos.offset >= source.len() => Ok(trees),
        _ => Err(Failure::Syntax(
            "it has too few or too many `{{ end }}`".into(),
        )),
    }
}

/// None if the output grows beyond `max_bytes`, at which point the template is stopped.
pub(super) fn execute(
    template: &Template,
    data: &Data,
    max_bytes: usize,
) -> Result<Option<String>, Failure> {
    let mut output = Bounded {
        text: String::new(),
        max_bytes,
    };
    let result = template.execute_template_fmt(&mut output, MAIN, data);
    if output.text.len() > max_bytes {
        return Ok(None);
    }
    result?;
    Ok(Some(output.text))
}

struct Bounded {
    text: String,
    max_bytes: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if self.text.len() > self.max_bytes {
            return Err(fmt::Error);
        }
        Ok(())
    }
}

fn check_chains(source: &str) -> Result<(), Failure> {
    let after_else = source.split("else").skip(1).map(str::trim_start);
    let chained = after_else.filter(|rest| rest.starts_with("if") || rest.starts_with("with"));
    if chained.count() > MAX_ELSE_IFS {
        return Err(Failure::Limit(format!(
            "it has more than {MAX_ELSE_IFS} `else if`"
        )));
    }
    Ok(())
}
