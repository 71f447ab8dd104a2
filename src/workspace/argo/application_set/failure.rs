//! The ways in which a template fails, and how each is put to the user.

use gotmpl::TemplateError;

use super::Skipped;
use super::budget::MOST_ITERATIONS;
use crate::diagnostic::quote;
use crate::value::FieldPath;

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
