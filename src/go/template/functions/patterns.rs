//! Regular expressions. regex-lite reads Go's syntax, except for Unicode classes and `\Q…\E`.

use regex_lite::{Captures, Regex};

use super::{Arguments, Data, Function, Outcome, function, list, text};
use crate::diagnostic::quote;
use crate::go::template::budget::check_size;

pub(super) const FUNCTIONS: &[Function] = &[
    function("regexMatch", 2, is_match),
    function("regexFind", 2, find),
    function("regexFindAll", 3, find_all),
    function("regexReplaceAll", 3, |args| replace(args, expand)),
    function("regexReplaceAllLiteral", 3, |args| {
        replace(args, |_, new| Ok(new.to_owned()))
    }),
    function("regexSplit", 3, split),
    function("regexQuoteMeta", 1, quote_meta),
];

/// The first argument is the pattern, and the second the text.
fn compile<'a>(args: Arguments<'a>) -> Result<(Regex, &'a str), String> {
    /// Roughly the cost of compiling a pattern, where a byte of output costs 1.
    const COMPILING: usize = 1024;
    let (pattern, haystack) = (args.str(0)?, args.str(1)?);
    args.budget
        .spend(COMPILING + pattern.len().saturating_mul(haystack.len()))?;
    let regex = Regex::new(pattern)
        .map_err(|why| format!("knplan cannot read {}: {why}", quote(pattern)))?;
    Ok((regex, haystack))
}

/// A negative number means no limit.
fn limit(args: Arguments) -> Result<usize, String> {
    Ok(usize::try_from(args.int(2)?).unwrap_or(usize::MAX))
}

fn is_match(args: Arguments) -> Outcome {
    let (regex, haystack) = compile(args)?;
    Ok(Data::Bool(regex.is_match(haystack)))
}

fn find(args: Arguments) -> Outcome {
    let (regex, haystack) = compile(args)?;
    text(regex.find(haystack).map_or("", |found| found.as_str()))
}

fn find_all(args: Arguments) -> Outcome {
    let (regex, haystack) = compile(args)?;
    list(
        regex
            .find_iter(haystack)
            .take(limit(args)?)
            .map(|found| found.as_str()),
    )
}

fn replace(args: Arguments, replacement: fn(&Captures, &str) -> Result<String, String>) -> Outcome {
    let (regex, haystack) = compile(args)?;
    let new = args.str(2)?;
    let mut output = String::new();
    let mut copied = 0;
    for captures in regex.captures_iter(haystack) {
        let Some(found) = captures.get(0) else {
            continue;
        };
        args.budget.spend(new.len())?;
        output += &haystack[copied..found.start()];
        output += &replacement(&captures, new)?;
        check_size(output.len())?;
        copied = found.end();
    }
    text(output + &haystack[copied..])
}

fn expand(captures: &Captures, template: &str) -> Result<String, String> {
    let longest = captures.get(0).map_or(0, |found| found.len());
    check_size(longest.saturating_mul(template.matches('$').count()))?;
    let mut expanded = String::new();
    captures.expand(template, &mut expanded);
    Ok(expanded)
}

/// Mirrors `Regexp.Split`: an empty match at either end makes no empty part.
fn split(args: Arguments) -> Outcome {
    let (regex, haystack) = compile(args)?;
    let most = limit(args)?;
    let mut parts = Vec::new();
    let mut start = 0;
    for found in regex.find_iter(haystack) {
        if parts.len() + 1 >= most {
            break;
        }
        if found.end() > 0 && found.start() < haystack.len() {
            parts.push(&haystack[start..found.start()]);
            start = found.end();
        }
    }
    if most > 0 {
        parts.push(&haystack[start..]);
    }
    list(parts)
}

fn quote_meta(args: Arguments) -> Outcome {
    let mut quoted = String::new();
    for letter in args.str(0)?.chars() {
        if r"\.+*?()|[]{}^$".contains(letter) {
            quoted.push('\\');
        }
        quoted.push(letter);
    }
    text(quoted)
}
