//! Placeholders that another tool replaces with a value, such as `${TAG}` or `<image>`.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// Of two forms that start alike, the longer comes first.
const FORMS: [&str; 15] = [
    r"\{\{\{.*?\}\}\}",
    r"\$?\{\{.*?\}\}",
    r"\$\{(?:[^{}\n]|\{[^{}\n]*\})+\}",
    r"\$\([^()\n]+\)",
    r"\$[A-Za-z_]\w*",
    r"\{%.*?%\}",
    r"#\{[^{}\n]+\}#?",
    r"\{\w[\w.-]*\}",
    r"<<.+?>>|<%.*?%>",
    r"<\+?[A-Za-z_][^<>\n]*>",
    r"\[\[.+?\]\]",
    r"\(\(.+?\)\)",
    r"%%[\w.-]+%%|%[A-Za-z_][\w.]*%",
    r"@@[\w.-]+@@|@[A-Za-z_][\w.]*@",
    r"__[A-Za-z][\w.-]*?__",
];
const BRACKETS: [(char, char); 4] = [('{', '}'), ('(', ')'), ('[', ']'), ('<', '>')];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| regex(&FORMS.join("|")));

/// For a pattern that is written in the code.
pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) fn has_placeholder(text: &str) -> bool {
    // This runs on every string of every Service, and most have none of these characters.
    let may_have_one = text.contains(['$', '{', '<', '[', '(', '%', '@']) || text.contains("__");
    may_have_one && placeholders(text).next().is_some()
}

/// The placeholders in `text`. One with an unbalanced bracket, as in `{{x}`, is a typo and does not count.
pub(super) fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_typo = |found: &Range<usize>| {
        BRACKETS.iter().any(|&(open, close)| {
            let is_beside =
                text[..found.start].ends_with(open) || text[found.end..].starts_with(close);
            is_beside && text.matches(open).count() != text.matches(close).count()
        })
    };
    let found = PLACEHOLDER.find_iter(text).map(|found| found.range());
    found.filter(move |found| !is_typo(found))
}

#[cfg(test)]
mod tests {
    use super::{has_placeholder, placeholders};

    #[test]
    fn any_tools_brackets_are_a_placeholder() {
        let forms = "${X} ${X:-${Y}} $X $(X) {{x}} ${{x}} {%x%} {x} <x> <+a.b> <%=x%> <<x>> [[x]] ((x)) #{x}# %X% \
                     %%X%% @X@ __X__ __X_Y__";
        for form in forms.split(' ') {
            let text = format!("shop/{form}/app");
            let found: Vec<&str> = placeholders(&text).map(|it| &text[it]).collect();
            assert_eq!(found, [form]);
        }
    }

    #[test]
    fn a_typo_is_no_placeholder() {
        let texts =
            "${X {{x} {x}} ${X}} $(X <x x> [[x] ((x) 50% a__b {a,b} app@sha256:ab git@host:a $";
        for text in texts.split(' ') {
            assert!(!has_placeholder(text), "{text}");
        }
    }
}
