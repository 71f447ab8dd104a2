//! Prepares a parsed template for gotmpl: resolves its functions, adds calls that charge each step to the budget, and
//! rewrites the functions that change a map in place.
//!
//! Go's maps are references and gotmpl's are values, so `set $map "key" 1` becomes `$map = set $map "key" 1`. The two
//! are equivalent only while no other variable refers to the map, so a template that may alias it is refused.

use std::collections::{BTreeMap, BTreeSet};

use gotmpl::parse::{
    ActionNode, BranchNode, CommandNode, Expr, ListNode, Node, Number, PipeNode, Pos, SmolStr,
};

use super::budget::STEP;
use super::failure::Failure;
use super::functions::{self, Function, INDEX_STRINGS};

/// The functions that are added to a template. No template can spell these names.
pub(super) const SPEND: &str = "<spend>";
pub(super) const PRINT: &str = "<print>";

/// Go's own functions that are left to gotmpl. None makes a new string, list or map.
const BUILT_IN: &[&str] = &[
    "and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "len", "index",
];
/// They change their first argument, and return it.
const CHANGE_A_MAP: &[&str] = &["set", "unset", "merge", "mergeOverwrite"];
const MAKE_A_MAP: &[&str] = &["dict", "deepCopy", "fromYaml", "fromJson", "pick", "omit"];
/// Their result never aliases a map that they are given.
const ONLY_READ: &[&str] = &[
    "hasKey",
    "get",
    "index",
    "dig",
    "keys",
    "values",
    "len",
    "empty",
    "not",
    "deepCopy",
    "toYaml",
    "toJson",
    "toRawJson",
    "toPrettyJson",
    "pick",
    "omit",
];

#[derive(Default)]
pub(super) struct Rewriter {
    called: BTreeMap<&'static str, &'static Function>,
    /// The variables whose map has no alias.
    owners: BTreeSet<SmolStr>,
    /// The loops around the current node, innermost last.
    loops: Vec<Loop>,
    steps: usize,
}

#[derive(Default)]
struct Loop {
    declared: BTreeSet<SmolStr>,
    /// The variables from outside the loop whose maps it changes, each with the function that does.
    changed: BTreeMap<SmolStr, SmolStr>,
}

impl Rewriter {
    pub(super) fn called(&self) -> impl Iterator<Item = &'static Function> {
        self.called.values().copied()
    }

    /// Takes the main template, or one that it defines.
    pub(super) fn tree(&mut self, tree: &mut ListNode) -> Result<(), Failure> {
        self.owners.clear();
        self.metered_list(tree)
    }

    /// For a list that may run many times. Each run is charged to the budget.
    fn metered_list(&mut self, list: &mut ListNode) -> Result<(), Failure> {
        let steps_before = self.steps;
        self.list(list)?;
        let work = (self.steps - steps_before + 1) * STEP;
        let mut spend = call(SPEND, list.pos);
        spend
            .args
            .push(Expr::Number(list.pos, Number::Int(work as i64)));
        let pipe = PipeNode {
            pos: list.pos,
            decl: Vec::new(),
            commands: vec![spend],
            is_assign: false,
        };
        list.nodes.insert(
            0,
            Node::Action(ActionNode {
                pos: list.pos,
                pipe,
            }),
        );
        Ok(())
    }

    fn list(&mut self, list: &mut ListNode) -> Result<(), Failure> {
        let outer_owners = self.owners.clone();
        for node in &mut list.nodes {
            self.steps += 1;
            match node {
                Node::Action(action) => {
                    self.pipe(&mut action.pipe)?;
                    if action.pipe.decl.is_empty() {
                        action.pipe.commands.push(call(PRINT, action.pos));
                    }
                }
                Node::If(branch) | Node::With(branch) => self.branch(branch, Self::list)?,
                Node::Range(branch) => self.branch(branch, Self::loop_body)?,
                Node::Template(invocation) => {
                    if let Some(pipe) = &mut invocation.pipe {
                        self.pipe(pipe)?;
                    }
                }
                Node::List(inner) => self.list(inner)?,
                Node::Text(text) => self.steps += text.text.len() / STEP,
                Node::Define(_) | Node::Break(_) | Node::Continue(_) => {}
            }
        }
        self.owners.retain(|name| outer_owners.contains(name));
        Ok(())
    }

    fn branch(
        &mut self,
        branch: &mut BranchNode,
        body: fn(&mut Self, &mut ListNode) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.pipe(&mut branch.pipe)?;
        // In the body, these are aliases of the dot or of a part of an enclosing map.
        for name in &branch.pipe.decl {
            self.owners.remove(name);
        }
        body(self, &mut branch.body)?;
        if let Some(otherwise) = &mut branch.else_body {
            self.list(otherwise)?;
        }
        Ok(())
    }

    /// An alias that is made late in one iteration still exists at the start of the next.
    fn loop_body(&mut self, body: &mut ListNode) -> Result<(), Failure> {
        self.loops.push(Loop::default());
        self.metered_list(body)?;
        for (variable, function) in self.loops.pop().unwrap_or_default().changed {
            self.note_change(&variable, &function)?;
        }
        Ok(())
    }

    fn pipe(&mut self, pipe: &mut PipeNode) -> Result<(), Failure> {
        let makes_a_map = gives_a_new_map(pipe);
        let functions: Vec<_> = pipe.commands.iter().map(function_of).collect();
        let mut changed = None;
        for (position, mut command) in std::mem::take(&mut pipe.commands).into_iter().enumerate() {
            let is_only_read = functions
                .get(position + 1)
                .is_some_and(|next| ONLY_READ.contains(next));
            changed = self.command(&mut command, is_only_read)?;
            pipe.commands.push(command);
            if let Some(variable) = &changed {
                let so_far = std::mem::take(&mut pipe.commands);
                pipe.commands.push(assignment(variable, so_far, pipe.pos));
                // The next command is given the map, and may keep it.
                if position + 1 < functions.len() {
                    self.owners.remove(variable);
                }
            }
        }
        for name in &pipe.decl {
            if let Some(variable) = &changed {
                if variable == name || name == "$_" {
                    continue;
                }
                self.owners.remove(variable);
            }
            if makes_a_map && !pipe.is_assign {
                self.owners.insert(name.clone());
                if let Some(innermost) = self.loops.last_mut() {
                    innermost.declared.insert(name.clone());
                }
            } else if !makes_a_map {
                self.owners.remove(name);
            }
        }
        Ok(())
    }

    /// Gives the variable whose map the command changes.
    fn command(
        &mut self,
        command: &mut CommandNode,
        is_only_read: bool,
    ) -> Result<Option<SmolStr>, Failure> {
        let function = SmolStr::new(function_of(command));
        // Go has a cluster's labels and annotations as maps of strings, in which a missing entry is empty and not nil.
        if let [
            Expr::Identifier(_, name),
            Expr::Field(_, fields) | Expr::Variable(_, _, fields),
            _,
        ] = &mut command.args[..]
            && let [.., outer, inner] = &fields[..]
            && (name == "index" && outer == "metadata")
            && (inner == "labels" || inner == "annotations")
        {
            *name = INDEX_STRINGS.into();
        }
        let mut changed = None;
        if CHANGE_A_MAP.contains(&function.as_str()) {
            match command.args.get(1) {
                Some(Expr::Variable(_, name, fields)) if fields.is_empty() => {
                    changed = Some(name.clone())
                }
                Some(Expr::Identifier(_, name)) if name == "dict" => {}
                Some(Expr::Pipe(_, pipe)) if gives_a_new_map(pipe) => {}
                _ => return Err(Failure::SharedMap(function.to_string())),
            }
        }
        let makes_no_alias =
            ONLY_READ.contains(&function.as_str()) || function.is_empty() && is_only_read;
        for (position, argument) in command.args.iter_mut().enumerate() {
            let is_target = position == 1 && changed.is_some();
            self.expression(argument, makes_no_alias || is_target)?;
        }
        if let Some(variable) = &changed {
            self.note_change(variable, &function)?;
        }
        Ok(changed)
    }

    fn note_change(&mut self, variable: &SmolStr, function: &SmolStr) -> Result<(), Failure> {
        if !self.owners.contains(variable) {
            return Err(Failure::SharedMap(function.to_string()));
        }
        if let Some(innermost) = self.loops.last_mut()
            && !innermost.declared.contains(variable)
        {
            innermost.changed.insert(variable.clone(), function.clone());
        }
        Ok(())
    }

    fn expression(&mut self, expression: &mut Expr, makes_no_alias: bool) -> Result<(), Failure> {
        self.steps += 1;
        match expression {
            Expr::Identifier(_, name) if !BUILT_IN.contains(&name.as_str()) => {
                let Some(function) = functions::find(name) else {
                    return Err(Failure::UnknownFunction(name.to_string()));
                };
                self.called.insert(function.name, function);
                *name = function.name.into();
            }
            Expr::Variable(_, name, fields) if fields.is_empty() && !makes_no_alias => {
                self.owners.remove(name);
            }
            Expr::Pipe(_, pipe) => self.pipe(pipe)?,
            Expr::Chain(_, inner, _) => self.expression(inner, true)?,
            _ => {}
        }
        Ok(())
    }
}

/// The function that a command calls, without Sprig's `must`. Empty if it calls none.
fn function_of(command: &CommandNode) -> &'static str {
    let Some(Expr::Identifier(_, name)) = command.args.first() else {
        return "";
    };
    let built_in = BUILT_IN.iter().copied().find(|known| name == known);
    built_in
        .or_else(|| Some(functions::find(name)?.name))
        .unwrap_or_default()
}

fn gives_a_new_map(pipe: &PipeNode) -> bool {
    let Some(last) = pipe.commands.last() else {
        return false;
    };
    let function = function_of(last);
    match last.args.as_slice() {
        [Expr::Pipe(_, inner)] => gives_a_new_map(inner),
        [_, Expr::Variable(..), ..] if CHANGE_A_MAP.contains(&function) => false,
        _ => MAKE_A_MAP.contains(&function) || CHANGE_A_MAP.contains(&function),
    }
}

fn call(function: &str, pos: Pos) -> CommandNode {
    CommandNode {
        pos,
        args: vec![Expr::Identifier(pos, function.into())],
    }
}

/// `($variable = commands)`
fn assignment(variable: &SmolStr, commands: Vec<CommandNode>, pos: Pos) -> CommandNode {
    let pipe = PipeNode {
        pos,
        decl: vec![variable.clone()],
        commands,
        is_assign: true,
    };
    CommandNode {
        pos,
        args: vec![Expr::Pipe(pos, pipe)],
    }
}
