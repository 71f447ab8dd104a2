//! Why a template cannot be parsed or executed.

use std::fmt;

use gotmpl::TemplateError;

use crate::diagnostic::quote;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    Syntax(String),
    UnknownFunction(String),
    /// This function would change, in place, a map that has an alias.
    SharedMap(String),
    MissingKey(String),
    NotAMap(String),
    TooManyIterations,
    Limit(String),
    Other(String),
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
            TemplateError::RangeIterLimit => Self::TooManyIterations,
            TemplateError::RecursionLimit => Self::Limit("it calls itself too deeply".to_owned()),
            TemplateError::Exec(why) if why.starts_with("can't evaluate field") => {
                Self::NotAMap(why)
            }
            TemplateError::Exec(why) => Self::Other(why),
            other => Self::Other(other.to_string()),
        }
    }
}

/// On one line and cut short, since gotmpl's messages may quote a user's text of any length.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MAX_LENGTH: usize = 200;
        match self {
            Self::UnknownFunction(name) => write!(f, "Go has no function {}", quote(name)),
            Self::SharedMap(name) => write!(f, "`{name}` changes a shared map"),
            Self::MissingKey(key) => write!(f, "the key {} is missing", quote(key)),
            Self::TooManyIterations => f.write_str("it loops too many times"),
            Self::Syntax(why) | Self::NotAMap(why) | Self::Limit(why) | Self::Other(why) => {
                write!(f, "{:.MAX_LENGTH$}", why.replace(char::is_control, " "))
            }
        }
    }
}
