//! Flux's variable expressions: `${NAME}` and its operators.
//!
//! Mirrors `fluxcd/pkg/envsubst`, which looks like a shell and differs from one in many corners. An operator's
//! arguments are always evaluated, even a default that is not needed, so one pass both reads and evaluates.

mod operator;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::diagnostic::quote;
use crate::go::unicode::{lower, upper};
use operator::{change_first, replace, substring, trim};

/// How deeply expressions may be nested.
const MAX_DEPTH: usize = 64;
/// The limit on the bytes that variables may add to a text. The API server takes no object above 3 MiB.
const MAX_ADDED_BYTES: usize = 16 << 20;

/// An operator comes before any that is a prefix of it.
const OPERATORS: &[&str] = &[
    ":=", ":-", ":?", ":+", "=", ":", "^^", ",,", "^,", ",^", "^", ",", "##", "#", "%%", "%", "//",
    "/#", "/%", "/",
];
/// The operators that give a default. Unlike a shell, Flux counts `:?` and `:+` among them.
const DEFAULTS: [&str; 5] = [":=", ":-", ":?", ":+", "="];
/// Stands for the `#` of `${#NAME}`, which comes before the name.
const LENGTH: &str = "length";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Substituted {
    pub text: String,
    /// The variables that were used with no value and no default, in order, each once. Strict mode fails on these.
    pub unset: Vec<String>,
    /// The variables that were looked up and found, each once.
    pub used: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BadExpression {
    /// Where the expression's `${` is in the text, in bytes.
    pub offset: usize,
    /// Never holds a variable's value, which may come from a Secret.
    pub reason: String,
}

/// Mirrors `Eval`. A variable that `lookup` does not know is empty.
pub(crate) fn substitute(
    text: &str,
    lookup: &dyn Fn(&str) -> Option<String>,
) -> Result<Substituted, BadExpression> {
    let mut reader = Reader {
        text,
        rest: text,
        lookup,
        open: Vec::new(),
        added: 0,
        listed: BTreeSet::new(),
        unset: Vec::new(),
        used: Vec::new(),
    };
    let mut output = String::with_capacity(text.len());
    while let Some(dollar) = reader.rest.find('$') {
        output.push_str(&reader.rest[..dollar]);
        reader.rest = &reader.rest[dollar..];
        if reader.rest.starts_with("${") {
            output.push_str(&reader.expression()?);
        } else {
            reader.take_any(&["$$", "$"]);
            output.push('$');
        }
    }
    output.push_str(reader.rest);
    Ok(Substituted {
        text: output,
        unset: reader.unset,
        used: reader.used,
    })
}

/// Whether `$$`, `\/` and `\\` stand for their second character.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Read,
    Kept,
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    lookup: &'a dyn Fn(&str) -> Option<String>,
    /// The offsets of the unfinished expressions, innermost last.
    open: Vec<usize>,
    added: usize,
    /// The names that are in `unset` or `used`.
    listed: BTreeSet<&'a str>,
    unset: Vec<String>,
    used: Vec<String>,
}

impl<'a> Reader<'a> {
    fn expression(&mut self) -> Result<String, BadExpression> {
        self.open.push(self.text.len() - self.rest.len());
        if self.open.len() > MAX_DEPTH {
            return Err(self.bad(format!("expressions are nested more than {MAX_DEPTH} deep")));
        }
        self.take("${");
        let is_length = self.take("#");
        let name = self.take_while(|c| c.is_alphanumeric() || c == '_');
        if name.is_empty() {
            return Err(self.expected("a variable's name"));
        }
        let value = (self.lookup)(name);
        let is_set = value.is_some();
        let operator = if is_length {
            LENGTH
        } else {
            self.take_any(OPERATORS)
        };
        let result = self.apply(operator, value.unwrap_or_default())?;
        if !self.take("}") {
            return Err(self.expected("`}`"));
        }
        if (is_set || !DEFAULTS.contains(&operator)) && self.listed.insert(name) {
            let list = if is_set {
                &mut self.used
            } else {
                &mut self.unset
            };
            list.push(name.to_owned());
        }
        self.check_room(result.len())?;
        self.added += result.len();
        self.open.pop();
        Ok(result)
    }

    /// Reads the operator's arguments, and applies it to the variable's value.
    fn apply(&mut self, operator: &str, value: String) -> Result<String, BadExpression> {
        Ok(match operator {
            LENGTH => value.len().to_string(),
            "^^" => value.chars().map(upper).collect(),
            ",," => value.chars().map(lower).collect(),
            "^" => change_first(&value, upper),
            "," => change_first(&value, lower),
            ":" => {
                let start = self.argument("a position", &[':', '}'], Escapes::Kept)?;
                let mut length = None;
                if !self.take_while(|c| c == ':').is_empty() {
                    length = Some(self.argument("a length", &['}'], Escapes::Kept)?);
                }
                substring(&value, &start, length.as_deref())
                    .map_err(|why| self.bad(why))?
                    .to_owned()
            }
            "#" | "##" | "%" | "%%" => {
                let pattern = self.argument("a pattern", &['}'], Escapes::Kept)?;
                trim(&value, operator, &pattern).map_err(|why| self.bad(why))?
            }
            "/" | "//" | "/#" | "/%" => {
                let old = self.argument("the text to replace", &['/'], Escapes::Read)?;
                if self.take_while(|c| c == '/').is_empty() {
                    return Err(self.expected("a second `/`"));
                }
                let mut new = None;
                if !self.rest.starts_with('}') {
                    new = Some(self.argument("`}`", &['}'], Escapes::Read)?);
                }
                if let ("//", Some(new)) = (operator, &new) {
                    // This multiplies lengths, so the size is checked before the result is made.
                    self.check_room(value.matches(&old).count().saturating_mul(new.len()))?;
                }
                replace(&value, operator, &old, new.as_deref()).unwrap_or(value)
            }
            "" if self.rest.starts_with('-') => {
                return Err(self.bad("Flux has no `-` operator, only `:-`"));
            }
            _ if DEFAULTS.contains(&operator) => {
                // This is the only argument in which text and expressions may be mixed.
                let mut default = String::new();
                while !self.rest.is_empty() && !self.rest.starts_with('}') {
                    default += &self.argument("a default", &['}'], Escapes::Kept)?;
                }
                if value.is_empty() { default } else { value }
            }
            _ => value,
        })
    }

    fn check_room(&self, bytes: usize) -> Result<(), BadExpression> {
        if bytes > MAX_ADDED_BYTES - self.added {
            let limit = MAX_ADDED_BYTES >> 20;
            return Err(self.bad(format!("variables add more than {limit} MiB to the text")));
        }
        Ok(())
    }

    /// One expression, or some text up to the next expression or one of `ends`.
    fn argument(
        &mut self,
        what: &str,
        ends: &[char],
        escapes: Escapes,
    ) -> Result<String, BadExpression> {
        if self.rest.starts_with("${") {
            return self.expression();
        }
        let mut argument = String::new();
        while let Some(next) = self.rest.chars().next() {
            if next == '$' && self.rest.starts_with("${") || ends.contains(&next) {
                break;
            }
            if escapes == Escapes::Read {
                let escape = self.take_any(&["$$", "\\/", "\\\\"]);
                if !escape.is_empty() {
                    argument.push_str(&escape[1..]);
                    continue;
                }
            }
            argument.push(next);
            self.rest = &self.rest[next.len_utf8()..];
        }
        if argument.is_empty() {
            return Err(self.expected(what));
        }
        Ok(argument)
    }

    fn take(&mut self, prefix: &'static str) -> bool {
        !self.take_any(&[prefix]).is_empty()
    }

    /// The first of `prefixes` that comes next, or an empty string.
    fn take_any(&mut self, prefixes: &[&'static str]) -> &'static str {
        for prefix in prefixes {
            if let Some(rest) = self.rest.strip_prefix(prefix) {
                self.rest = rest;
                return prefix;
            }
        }
        ""
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> BadExpression {
        let found = match self.rest.chars().next() {
            Some(next) => quote(&next.to_string()),
            None => "the end of the text".to_owned(),
        };
        self.bad(format!("the expression needs {what} before {found}"))
    }

    fn bad(&self, reason: impl Into<String>) -> BadExpression {
        BadExpression {
            offset: self.open.last().copied().unwrap_or_default(),
            reason: reason.into(),
        }
    }
}
