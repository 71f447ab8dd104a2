//! Go's own functions that make text. gotmpl has them, but without limits and with floats as Rust prints them.

use super::{Arguments, Data, Function, Outcome, function, text};
use crate::go::template::budget::{STEP, check_size};
use crate::go::template::data::show;

/// gotmpl pads to no more than this.
const MAX_WIDTH: usize = u16::MAX as usize;

pub(super) const FUNCTIONS: &[Function] = &[
    function("print", 0, |args| text(print(args.values))).or_more(),
    function("println", 0, println).or_more(),
    function("printf", 1, printf).or_more(),
    function("html", 1, |args| {
        text(gotmpl::html_escape(&printed(args.any(0))))
    }),
    function("js", 1, |args| {
        text(gotmpl::js_escape(&printed(args.any(0))))
    }),
    function("urlquery", 1, |args| {
        text(gotmpl::url_encode(&printed(args.any(0))))
    }),
];

fn printed(value: &Data) -> String {
    match value {
        Data::Nil => "<no value>".to_owned(),
        other => show(other),
    }
}

/// A space goes between two values only if neither is a string.
fn print(values: &[Data]) -> String {
    let mut output = String::new();
    let mut follows_a_string = true;
    for value in values {
        let is_string = value.as_str().is_some();
        if !is_string && !follows_a_string {
            output.push(' ');
        }
        output += &show(value);
        follows_a_string = is_string;
    }
    output
}

fn println(args: Arguments) -> Outcome {
    let words: Vec<_> = args.values.iter().map(show).collect();
    text(words.join(" ") + "\n")
}

fn printf(args: Arguments) -> Outcome {
    let mut values = args.values.to_vec();
    values[0] = prepare(args.str(0)?, &mut values[1..])?.into();
    // gotmpl offers its `printf` only to templates.
    let operands: String = (0..values.len())
        .map(|index| format!(" (index . {index})"))
        .collect();
    args.budget.spend(values.len() * STEP * 4)?;
    let output = gotmpl::execute(&format!("{{{{printf{operands}}}}}"), &values.into());
    text(output.map_err(|error| error.to_string())?)
}

/// Gives a format, and changes the operands, so that gotmpl prints floats as Go does. Fails if the output may be large.
fn prepare(format: &str, operands: &mut [Data]) -> Result<String, String> {
    let mut prepared = String::new();
    let mut rest = format;
    let mut next = 0;
    let mut size = 0;
    while let Some((plain, directive)) = rest.split_once('%') {
        let Some(end) = directive.find(|c: char| c.is_ascii_alphabetic() || c == '%') else {
            break;
        };
        let (options, verb) = (&directive[..end], &directive[end..=end]);
        rest = &directive[end + 1..];
        prepared += plain;
        if verb == "%" {
            prepared += "%%";
            continue;
        }
        let after_index = match options
            .rsplit_once('[')
            .and_then(|(_, index)| index.split_once(']'))
        {
            Some((index, after)) => {
                next = index
                    .parse::<u16>()
                    .map_or(0, usize::from)
                    .saturating_sub(1);
                after
            }
            None => options,
        };
        next += after_index.matches('*').count();
        if options.contains('*') || options.matches(char::is_numeric).count() > 3 {
            size += MAX_WIDTH;
        }
        let mut directive = format!("%{options}{verb}");
        if let Some(operand) = operands.get_mut(next) {
            let shown = show(operand);
            size += shown.len();
            let is_float = matches!(operand, Data::Float(_));
            if is_float && "cdoU".contains(verb) {
                directive = format!("%%!{verb}(float64=%{options}v)");
            }
            if !"eEfFgG".contains(verb) && shown != operand.to_string() {
                *operand = shown.into();
            }
        }
        check_size(size)?;
        prepared += &directive;
        next += 1;
    }
    Ok(prepared + rest)
}
