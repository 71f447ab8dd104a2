//! The message and the remedy for each way in which an ApplicationSet's template can fail.

use super::Skipped;
use crate::diagnostic::quote;
use crate::go::template::Failure;
use crate::go::template::budget::MAX_ITERATIONS;
use crate::value::FieldPath;

impl Failure {
    pub(super) fn at(self, path: FieldPath) -> Skipped {
        let (what, remedy) = match &self {
            Self::Syntax(_) => (format!("cannot be read: {self}"), "correct the template"),
            Self::UnknownFunction(name) => (
                format!(
                    "calls {}, a function that knplan does not have",
                    quote(name)
                ),
                "check the spelling, or do without the function",
            ),
            Self::SharedMap(name) => (
                format!("changes a shared map with `{name}`, which knplan does not follow"),
                "change a copy instead, as in `$copy := deepCopy .values`",
            ),
            Self::MissingKey(key) => (
                format!("reads the key {}, which is missing", quote(key)),
                "give the key in every set of parameters, or read it with `dig` or `index`",
            ),
            Self::TooManyIterations => {
                return Self::Limit(format!("it loops more than {MAX_ITERATIONS} times")).at(path);
            }
            Self::Limit(why) => (
                format!("was stopped: {why}"),
                "make the template smaller, or split the generator into several",
            ),
            Self::NotAMap(_) | Self::Other(_) => (
                format!("fails: {self}"),
                "change the template or the parameters that it is given",
            ),
        };
        Skipped {
            path,
            reason: format!("one of its templates {what}"),
            remedy: remedy.into(),
        }
    }
}
