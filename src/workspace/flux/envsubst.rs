//! Flux's variable expressions: `${NAME}` and its operators.
//!
//! Mirrors `fluxcd/pkg/envsubst`, which looks like a shell and differs from one in many corners. An operator's
//! arguments are always evaluated, even a default that is not needed, so one pass both reads and evaluates.

mod operator;
mod pattern;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::diagnostic::quote;
use operator::{End, Extent, Operator, Place};

/// How many expressions may stand inside one another.
const DEEPEST: usize = 64;
/// The most bytes that variables may add to a text. The API server takes no object above 3 MiB.
const MOST_ADDED: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Substituted {
    pub text: String,
    /// The variables that were used with no value and no default, in order, each once. Strict mode fails on these.
    pub unset: Vec<String>,
    /// The variables that were looked up and found, each once.
    pub used: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadExpression {
    /// Where the expression's `${` is in the text, in bytes.
    pub offset: usize,
    /// Never holds a variable's value, which may come from a Secret.
    pub reason: String,
}

/// Mirrors `Eval`. A variable that `lookup` does not know is empty.
pub fn substitute(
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
        if self.open.len() > DEEPEST {
            return Err(self.bad(format!("expressions are nested more than {DEEPEST} deep")));
        }
        self.take("${");
        let is_length = self.take("#");
        let name = self.take_while(|c| c.is_alphanumeric() || c == '_');
        if name.is_empty() {
            return Err(self.expected("a variable's name"));
        }
        let operator = if is_length {
            Operator::Length
        } else {
            self.operator()?
        };
        if !self.take("}") {
            return Err(self.expected("`}`"));
        }
        let value = self.value_of(name, &operator);
        let result = operator
            .apply(value, MOST_ADDED - self.added)
            .map_err(|reason| self.bad(reason))?;
        self.added += result.len();
        self.open.pop();
        Ok(result)
    }

    fn value_of(&mut self, name: &'a str, operator: &Operator) -> String {
        let value = (self.lookup)(name);
        let list = match (&value, operator) {
            (Some(_), _) => &mut self.used,
            (None, Operator::Default(_)) => return String::new(),
            (None, _) => &mut self.unset,
        };
        if self.listed.insert(name) {
            list.push(name.to_owned());
        }
        value.unwrap_or_default()
    }

    fn operator(&mut self) -> Result<Operator, BadExpression> {
        // Of two signs that start alike, the longer comes first.
        const SIGNS: &[&str] = &[
            ":=", ":-", ":?", ":+", "=", ":", "^^", ",,", "^,", ",^", "^", ",", "##", "#", "%%",
            "%", "//", "/#", "/%", "/",
        ];
        match self.take_any(SIGNS) {
            // Unlike a shell, Flux reads `:?` and `:+` as defaults too.
            ":=" | ":-" | ":?" | ":+" | "=" => self.default(),
            ":" => self.substring(),
            "^^" => Ok(Operator::Upper),
            ",," => Ok(Operator::Lower),
            "^" => Ok(Operator::UpperFirst),
            "," => Ok(Operator::LowerFirst),
            "##" => self.trim(End::Front, Extent::Longest),
            "#" => self.trim(End::Front, Extent::Shortest),
            "%%" => self.trim(End::Back, Extent::Longest),
            "%" => self.trim(End::Back, Extent::Shortest),
            "//" => self.replace(Place::Everywhere),
            "/#" => self.replace(Place::At(End::Front)),
            "/%" => self.replace(Place::At(End::Back)),
            "/" => self.replace(Place::First),
            "" if self.rest.starts_with('-') => {
                Err(self.bad("Flux has no `-` operator, only `:-`"))
            }
            _ => Ok(Operator::Unchanged),
        }
    }

    /// The only argument in which text and expressions may be mixed.
    fn default(&mut self) -> Result<Operator, BadExpression> {
        let mut default = String::new();
        while !self.rest.is_empty() && !self.rest.starts_with('}') {
            default += &self.argument("a default", &['}'], Escapes::Kept)?;
        }
        Ok(Operator::Default(default))
    }

    fn substring(&mut self) -> Result<Operator, BadExpression> {
        let start = self.argument("a position", &[':', '}'], Escapes::Kept)?;
        let mut length = None;
        if !self.take_while(|c| c == ':').is_empty() {
            length = Some(self.argument("a length", &['}'], Escapes::Kept)?);
        }
        Ok(Operator::Substring { start, length })
    }

    fn trim(&mut self, end: End, extent: Extent) -> Result<Operator, BadExpression> {
        let pattern = self.argument("a pattern", &['}'], Escapes::Kept)?;
        Ok(Operator::Trim {
            end,
            extent,
            pattern,
        })
    }

    fn replace(&mut self, place: Place) -> Result<Operator, BadExpression> {
        let old = self.argument("the text to replace", &['/'], Escapes::Read)?;
        if self.take_while(|c| c == '/').is_empty() {
            return Err(self.expected("a second `/`"));
        }
        let mut new = None;
        if !self.rest.starts_with('}') {
            new = Some(self.argument("`}`", &['}'], Escapes::Read)?);
        }
        Ok(Operator::Replace { place, old, new })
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
