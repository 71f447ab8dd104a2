//! Values to YAML, laid out as kubectl does it, except that long lines are not folded: a change stays on one line.

use std::fmt::Write;

use super::scalar::resolve_plain;
use crate::byte_set::ByteSet;
use crate::value::{Map, Value};

/// kubectl's YAML emitter writes a longer key as an explicit key, after a `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

static NAME_BYTES: ByteSet = ByteSet::ALPHANUMERIC.and(b"-./_");

/// A value as one document, without a separator.
pub(crate) fn to_string(value: &Value) -> String {
    let mut text = String::new();
    write(value, &mut text);
    text
}

/// Appends a value as one document, without a separator.
pub fn write(value: &Value, out: &mut String) {
    match value {
        Value::Map(map) if !map.is_empty() => write_map(map, 0, out),
        Value::List(items) if !items.is_empty() => write_list(items, 0, out),
        leaf => write_leaf(leaf, 2, out),
    }
}

/// A value on one line, much as in YAML's flow style, for people to read. None if it holds text of several lines.
pub(crate) fn flow_text(value: &Value) -> Option<String> {
    let mut parts = Vec::new();
    match value {
        Value::Str(text) if text.contains('\n') => None,
        Value::Str(text) if text.is_empty() || text.trim() != text => Some(scalar_text(text)),
        Value::Str(text) => Some(text.to_string()),
        Value::List(items) => {
            for item in items {
                parts.push(flow_text(item)?);
            }
            Some(format!("[{}]", parts.join(", ")))
        }
        Value::Map(map) => {
            for (key, value) in map.iter() {
                parts.push(format!("{key}: {}", flow_text(value)?));
            }
            Some(format!("{{{}}}", parts.join(", ")))
        }
        other => Some(other.to_string()),
    }
}

/// A string as YAML on one line, quoted only where it has to be.
pub(crate) fn scalar_text(text: &str) -> String {
    let mut out = String::new();
    write_inline(text, &mut out);
    out
}

/// The caller has already indented the line of the first key.
fn write_map(map: &Map, indent: usize, out: &mut String) {
    for (position, (key, value)) in map.iter().enumerate() {
        if position > 0 {
            pad(indent, out);
        }
        if key.len() > LONGEST_SIMPLE_KEY {
            out.push_str("? ");
            write_inline(key, out);
            out.push('\n');
            pad(indent, out);
        } else {
            write_inline(key, out);
        }
        match value {
            Value::Map(inner) if !inner.is_empty() => {
                out.push_str(":\n");
                pad(indent + 2, out);
                write_map(inner, indent + 2, out);
            }
            Value::List(items) if !items.is_empty() => {
                out.push_str(":\n");
                pad(indent, out);
                write_list(items, indent, out);
            }
            leaf => {
                out.push_str(": ");
                write_leaf(leaf, indent + 2, out);
            }
        }
    }
}

fn write_list(items: &[Value], indent: usize, out: &mut String) {
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            pad(indent, out);
        }
        out.push_str("- ");
        match item {
            Value::Map(map) if !map.is_empty() => write_map(map, indent + 2, out),
            Value::List(inner) if !inner.is_empty() => write_list(inner, indent + 2, out),
            leaf => write_leaf(leaf, indent + 2, out),
        }
    }
}

fn write_leaf(value: &Value, indent: usize, out: &mut String) {
    match value {
        Value::Str(text) if is_plain_name(text) => out.push_str(text),
        Value::Str(text) if suits_a_block(text) => return write_block(text, indent, out),
        Value::Str(text) => write_other_than_a_name(text, out),
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        other => _ = write!(out, "{other}"),
    }
    out.push('\n');
}

fn pad(indent: usize, out: &mut String) {
    // A copy of constant length is inlined, with no call to `memcpy`.
    const SPACES: &str = "                ";
    let end = out.len() + indent;
    while out.len() < end {
        out.push_str(SPACES);
    }
    out.truncate(end);
}

fn suits_a_block(text: &str) -> bool {
    memchr::memchr(b'\n', text.as_bytes()).is_some()
        && !text.starts_with([' ', '\n'])
        && text.split('\n').all(|line| {
            !line.ends_with(' ') && !is_ci_command(line) && line.chars().all(is_printable)
        })
}

/// GitHub Actions runs a line that starts with `::` as a workflow command, so the output must not have one.
fn is_ci_command(line: &str) -> bool {
    line.trim_start().starts_with("::")
}

fn write_block(text: &str, indent: usize, out: &mut String) {
    out.push_str(match text.strip_suffix('\n') {
        None => "|-\n",
        Some(rest) if rest.ends_with('\n') => "|+\n",
        Some(_) => "|\n",
    });
    for line in text.lines() {
        if !line.is_empty() {
            pad(indent, out);
        }
        out.push_str(line);
        out.push('\n');
    }
}

/// Whether a text is a name that no reader can take for anything else. Most keys and values are.
fn is_plain_name(text: &str) -> bool {
    const LONGEST_KEYWORD: usize = "false".len();
    let bytes = text.as_bytes();
    // This compiles to a few vector instructions, where a lookup in `NAME_BYTES` takes each byte on its own.
    let has_only_name_bytes = |chunk: &[u8; 16]| {
        let is_letter = |byte: u8| (byte | 0x20).wrapping_sub(b'a') < 26;
        let fits = |byte: u8| is_letter(byte) | (b'-'..=b'9').contains(&byte) | (byte == b'_');
        chunk.iter().fold(true, |all, &byte| all & fits(byte))
    };
    let is_name = match bytes.last_chunk() {
        Some(last) => {
            has_only_name_bytes(last) && bytes.as_chunks().0.iter().all(has_only_name_bytes)
        }
        None => NAME_BYTES.has_all(bytes),
    };
    is_name
        && match bytes.first() {
            Some(b'a'..=b'z' | b'A'..=b'Z') => {
                text.len() > LONGEST_KEYWORD || resolve_plain(text).is_none()
            }
            // Such as a UID.
            Some(b'0'..=b'9') => text.len() > LONGEST_KEYWORD && !reads_as_another_type(text),
            _ => false,
        }
}

fn write_inline(text: &str, out: &mut String) {
    if is_plain_name(text) {
        out.push_str(text);
    } else {
        write_other_than_a_name(text, out);
    }
}

fn write_other_than_a_name(text: &str, out: &mut String) {
    let is_plain_ascii = text
        .bytes()
        .fold(true, |all, byte| all & (b' '..=b'~').contains(&byte));
    if !(is_plain_ascii || text.chars().all(is_printable)) || reads_as_another_type(text) {
        write_escaped(text, out);
    } else if has_syntax(text) {
        out.push('\'');
        out.push_str(&text.replace('\'', "''"));
        out.push('\'');
    } else {
        out.push_str(text);
    }
}

fn write_escaped(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if is_printable(c) => out.push(c),
            _ => _ = write!(out, "\\u{:04X}", u32::from(c)),
        }
    }
    out.push('"');
}

fn is_printable(c: char) -> bool {
    !c.is_control()
        && !matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
        )
}

/// Whether kubectl or another YAML 1.1 parser reads the unquoted text as a non-string. The others also have dates, base
/// 60, `=` and `<<`.
fn reads_as_another_type(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_date = match text.as_bytes() {
        [a, b, c, d, b'-', month, ..] => [a, b, c, d, month].into_iter().all(u8::is_ascii_digit),
        _ => false,
    };
    let is_base_60 = || {
        text.trim_start_matches(['+', '-']).starts_with(is_digit)
            && text.contains(':')
            && text[1..]
                .chars()
                .all(|c| is_digit(c) || matches!(c, ':' | '.' | '_'))
    };
    resolve_plain(text).is_some() || is_date || is_base_60() || matches!(text, "=" | "<<")
}

fn has_syntax(text: &str) -> bool {
    let bytes = text.as_bytes();
    let starts_with_syntax = match bytes {
        [b'-' | b'?' | b':']
        | [b'-' | b'?' | b':', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..]
        | [b':', b':', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => true,
    };
    starts_with_syntax
        || text.ends_with([' ', ':'])
        || memchr::memchr_iter(b' ', bytes).any(|at| bytes[at - 1] == b':' || bytes[at + 1] == b'#')
}
