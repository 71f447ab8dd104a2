//! Functions on strings. As in Go, lengths and positions count bytes.

use super::arguments::shown;
use super::{Arguments, Data, Function, Outcome, function, list, text};
use crate::go::template::budget::check_size;
use crate::go::template::data::{DataMap, show};
use crate::go::unicode::{lower, upper};

pub(super) const FUNCTIONS: &[Function] = &[
    function("upper", 1, |args| {
        text(args.str(0)?.chars().map(upper).collect::<String>())
    }),
    function("lower", 1, |args| {
        text(args.str(0)?.chars().map(lower).collect::<String>())
    }),
    function("title", 1, |args| text(title(args.str(0)?))),
    function("snakecase", 1, |args| text(lower_words(args.str(0)?, '_'))),
    function("kebabcase", 1, |args| text(lower_words(args.str(0)?, '-'))),
    function("trim", 1, |args| text(args.str(0)?.trim())),
    function("trimAll", 2, trim_all),
    function("trimPrefix", 2, trim_prefix),
    function("trimSuffix", 2, trim_suffix),
    function("nospace", 1, |args| {
        text(args.str(0)?.replace(char::is_whitespace, ""))
    }),
    function("contains", 2, |args| {
        Ok(Data::Bool(args.str(1)?.contains(args.str(0)?)))
    }),
    function("hasPrefix", 2, |args| {
        Ok(Data::Bool(args.str(1)?.starts_with(args.str(0)?)))
    }),
    function("hasSuffix", 2, |args| {
        Ok(Data::Bool(args.str(1)?.ends_with(args.str(0)?)))
    }),
    function("replace", 3, |args| {
        replace(args.str(2)?, args.str(0)?, args.str(1)?)
    }),
    function("repeat", 2, repeat),
    function("substr", 3, substr),
    function("trunc", 2, trunc),
    function("abbrev", 2, abbrev),
    function("indent", 2, |args| text(indent(args)?)),
    function("nindent", 2, |args| text(format!("\n{}", indent(args)?))),
    function("quote", 0, |args| text(join_shown(args, go_quote))).or_more(),
    function("squote", 0, |args| {
        text(join_shown(args, |word| format!("'{word}'")))
    })
    .or_more(),
    function("cat", 0, |args| text(join_shown(args, str::to_owned))).or_more(),
    function("toString", 1, |args| text(show(args.any(0)))),
    function("toStrings", 1, |args| list(args.strings(0))),
    function("join", 2, join),
    function("splitList", 2, |args| {
        list(split(args.str(1)?, args.str(0)?, usize::MAX))
    }),
    function("split", 2, |args| {
        numbered(split(args.str(1)?, args.str(0)?, usize::MAX))
    }),
    function("splitn", 3, splitn),
];

pub(super) fn title(words: &str) -> String {
    let mut output = String::new();
    let mut starts_a_word = true;
    for letter in words.chars() {
        output.push(if starts_a_word { upper(letter) } else { letter });
        starts_a_word = letter.is_whitespace()
            || letter.is_ascii() && !letter.is_ascii_alphanumeric() && letter != '_';
    }
    output
}

fn trim_all(args: Arguments) -> Outcome {
    let unwanted: std::collections::BTreeSet<char> = args.str(0)?.chars().collect();
    text(
        args.str(1)?
            .trim_matches(|letter| unwanted.contains(&letter)),
    )
}

fn trim_prefix(args: Arguments) -> Outcome {
    let whole = args.str(1)?;
    text(whole.strip_prefix(args.str(0)?).unwrap_or(whole))
}

fn trim_suffix(args: Arguments) -> Outcome {
    let whole = args.str(1)?;
    text(whole.strip_suffix(args.str(0)?).unwrap_or(whole))
}

fn replace(whole: &str, old: &str, new: &str) -> Outcome {
    check_size(whole.matches(old).count().saturating_mul(new.len()))?;
    text(whole.replace(old, new))
}

fn repeat(args: Arguments) -> Outcome {
    let (count, part) = (args.count(0)?, args.str(1)?);
    check_size(count.saturating_mul(part.len()))?;
    text(part.repeat(count))
}

fn bytes(whole: &str, start: i64, end: i64) -> Result<&str, String> {
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let part = range.and_then(|(start, end)| whole.get(start..end));
    part.ok_or_else(|| format!("the string cannot be cut from byte {start} to {end}"))
}

fn substr(args: Arguments) -> Outcome {
    let (start, end, whole) = (args.int(0)?, args.int(1)?, args.str(2)?);
    let length = whole.len() as i64;
    if start < 0 {
        text(bytes(whole, 0, end)?)
    } else if end < 0 || end > length {
        text(bytes(whole, start, length)?)
    } else {
        text(bytes(whole, start, end)?)
    }
}

fn trunc(args: Arguments) -> Outcome {
    let (count, whole) = (args.int(0)?, args.str(1)?);
    let length = whole.len() as i64;
    if count < 0 {
        text(bytes(whole, (length + count).max(0), length)?)
    } else {
        text(bytes(whole, 0, count.min(length))?)
    }
}

fn abbrev(args: Arguments) -> Outcome {
    let (width, whole) = (args.int(0)?, args.str(1)?);
    if width < 4 || whole.len() as i64 <= width {
        return text(whole);
    }
    text(format!("{}...", bytes(whole, 0, width - 3)?))
}

fn indent(args: Arguments) -> Result<String, String> {
    let (width, lines) = (args.count(0)?, args.str(1)?);
    check_size(width.saturating_mul(lines.split('\n').count()))?;
    let margin = " ".repeat(width);
    Ok(format!(
        "{margin}{}",
        lines.replace('\n', &format!("\n{margin}"))
    ))
}

fn join_shown(args: Arguments, wrap: fn(&str) -> String) -> String {
    let words: Vec<_> = shown(args.values).iter().map(|word| wrap(word)).collect();
    words.join(" ")
}

/// Go's `%q`.
fn go_quote(word: &str) -> String {
    let mut quoted = String::from('"');
    for letter in word.chars() {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(letter.escape_default()),
            '\x07' => quoted += "\\a",
            '\x08' => quoted += "\\b",
            '\x0b' => quoted += "\\v",
            '\x0c' => quoted += "\\f",
            _ if letter.is_ascii_control() => quoted += &format!("\\x{:02x}", u32::from(letter)),
            _ if letter.is_control() || letter.is_whitespace() && letter != ' ' => {
                quoted += &format!("\\u{:04x}", u32::from(letter));
            }
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

fn join(args: Arguments) -> Outcome {
    let (separator, words) = (args.str(0)?, args.strings(1));
    check_size(separator.len().saturating_mul(words.len()))?;
    text(words.join(separator))
}

/// Go's `strings.SplitN`, in which an empty separator splits between letters.
fn split<'a>(whole: &'a str, separator: &str, most: usize) -> Vec<&'a str> {
    if !separator.is_empty() {
        return whole.splitn(most, separator).collect();
    }
    let mut parts: Vec<_> = whole.splitn(most.saturating_add(1), "").collect();
    parts.retain(|part| !part.is_empty());
    parts
}

fn splitn(args: Arguments) -> Outcome {
    let most = usize::try_from(args.int(1)?).unwrap_or(usize::MAX);
    numbered(split(args.str(2)?, args.str(0)?, most))
}

fn numbered(parts: Vec<&str>) -> Outcome {
    let entries = parts
        .into_iter()
        .enumerate()
        .map(|(index, part)| (format!("_{index}").into(), part.into()));
    Ok(entries.collect::<DataMap>().into())
}

/// A word starts at a capital, as in `HTTPServer`, and at a number with a unit, as in `http2xx`.
fn lower_words(text: &str, separator: char) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut joined = String::new();
    let mut is_in_a_quantity = false;
    for (position, &character) in characters.iter().enumerate() {
        let before = position.checked_sub(1).map_or(' ', |it| characters[it]);
        let rest = &characters[position + 1..];
        if character.is_numeric() && !before.is_numeric() && !is_in_a_quantity {
            is_in_a_quantity = rest
                .iter()
                .find(|it| !it.is_numeric())
                .is_some_and(|it| it.is_lowercase());
            if is_in_a_quantity && before.is_alphabetic() {
                joined.push(separator);
            }
        } else if character.is_uppercase() {
            let starts_a_word =
                !before.is_uppercase() || rest.first().is_some_and(|it| it.is_lowercase());
            if before.is_alphanumeric() && starts_a_word {
                joined.push(separator);
            }
        }
        is_in_a_quantity &= character.is_lowercase() || character.is_numeric();
        let is_connector = matches!(character, '-' | '_') || character.is_whitespace();
        joined.push(if is_connector {
            separator
        } else {
            lower(character)
        });
    }
    joined
}

#[cfg(test)]
mod tests {
    /// The expected values are those of `helm template`, which has the same Sprig.
    #[test]
    fn words_are_split_as_sprig_splits_them() {
        for (text, want) in [
            ("FirstName", "first_name"),
            ("HTTPServer", "http_server"),
            ("GO PATH", "go_path"),
            ("HTTP20xOK", "http_20x_ok"),
            ("Duration2m3s", "duration_2m3s"),
            ("Bld4Floor3rd", "bld4_floor_3rd"),
            ("v1Beta2x", "v1_beta_2x"),
            ("PR-12-fix", "pr_12_fix"),
            ("a.b/C", "a.b/c"),
            ("_x__y-", "_x__y_"),
            ("ABc_DEF", "a_bc_def"),
        ] {
            assert_eq!(super::lower_words(text, '_'), want);
        }
    }
}
