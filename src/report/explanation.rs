//! The explanations of the codes: for a terminal, and as the Markdown of `docs/codes.md`.

use textwrap::{Options, WordSplitter};

use super::style::{BOLD, DIM, LABEL, Line};
use crate::diagnostic::{Code, Example, Group};
use crate::explain::explanation;

const TERMINAL_WIDTH: usize = 80;
const PAGE_WIDTH: usize = 120;

const INTRODUCTION: &str = "\
<!-- Made from src/explain/ by `knplan explain --all > docs/codes.md`. -->

# Diagnostic codes

Each diagnostic has a code, as in `warning[latest-tag]`. `knplan explain CODE` prints its section of this page.

`--allow CODE`, or `allow:` in `knplan.yaml`, silences the warnings and notes that have a code. Errors cannot be
silenced. `check --deny-warnings` exits with 3 on any warning. With `--base`, an error that the base has too, in an
object that has not changed, is a warning.
";

fn title(group: Group) -> &'static str {
    match group {
        Group::CannotRun => "knplan cannot run (exit 2)",
        Group::Refused => "The cluster refuses the object (exit 3)",
        Group::NeverReady => "The object is accepted, and never becomes Ready (exit 3)",
        Group::Suspicious => "Legal, and probably not what was meant (warning)",
        Group::Assumed => "What knplan could not know, and assumed (note)",
    }
}

/// The codes of each group, by name.
fn groups() -> Vec<(Group, Vec<Code>)> {
    let mut codes = Code::ALL.to_vec();
    codes.sort_by_key(|code| (code.group(), code.name()));
    let chunks = codes.chunk_by(|a, b| a.group() == b.group());
    chunks
        .map(|codes| (codes[0].group(), codes.to_vec()))
        .collect()
}

/// A file or the commands of an example.
struct Listing {
    caption: String,
    language: &'static str,
    text: &'static str,
}

fn listings(example: &Example) -> Vec<Listing> {
    let has_history = !example.committed.is_empty();
    let mut listings = Vec::new();
    for (files, state) in [
        (example.committed, ", as committed"),
        (example.files, if has_history { ", now" } else { "" }),
    ] {
        for (path, text) in files {
            listings.push(Listing {
                caption: format!("`{path}`{state}:"),
                language: "yaml",
                text,
            });
        }
    }
    listings.push(Listing {
        caption: "Run:".into(),
        language: "sh",
        text: example.command,
    });
    listings
}

/// A flag or a path is never broken, so that it can be copied.
fn wrap(text: &str, width: usize) -> String {
    let options = Options::new(width)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(text, options)
}

/// Every code with its summary.
pub(crate) fn index() -> Vec<Line> {
    let names = Code::ALL.iter().map(|code| code.name().len());
    let column = names.max().unwrap_or_default() + 4;
    let mut lines = Vec::new();
    for (group, codes) in groups() {
        lines.push(Line::styled(BOLD, title(group)));
        for code in codes {
            let name = Line::indented(2).add(LABEL, code.name());
            lines.push(name.pad_to(column).plain(explanation(code).summary));
        }
        lines.push(Line::default());
    }
    let hint = "`knplan explain CODE` gives the reason, an example and the remedy.";
    lines.push(Line::of(hint));
    lines
}

/// All about one code.
pub(crate) fn lines(code: Code) -> Vec<Line> {
    let explanation = explanation(code);
    let name = Line::styled(LABEL, code.name());
    let mut lines = vec![
        name.plain(": ").add(BOLD, explanation.summary),
        Line::styled(DIM, title(code.group())),
    ];

    add_heading(&mut lines, "Reason");
    add_prose(&mut lines, explanation.reason);

    add_heading(&mut lines, "Example");
    for listing in listings(&explanation.example) {
        lines.push(Line::indented(2).add(DIM, listing.caption));
        add_text(&mut lines, 4, listing.text);
    }

    add_heading(&mut lines, "Remedy");
    add_prose(&mut lines, explanation.remedy);
    lines
}

fn add_heading(lines: &mut Vec<Line>, heading: &str) {
    lines.push(Line::default());
    lines.push(Line::styled(BOLD, heading));
}

fn add_prose(lines: &mut Vec<Line>, prose: &str) {
    add_text(lines, 2, &wrap(prose, TERMINAL_WIDTH - 2));
}

fn add_text(lines: &mut Vec<Line>, indent: usize, text: &str) {
    for line in text.lines() {
        lines.push(Line::indented(indent).plain(line));
    }
}

/// The text of `docs/codes.md`.
pub(crate) fn page() -> String {
    let groups = groups();
    let mut page = String::from(INTRODUCTION);
    for (group, codes) in &groups {
        page += &format!("\n## {}\n\n| Code | Meaning |\n|---|---|\n", title(*group));
        for &code in codes {
            page += &format!("| [`{code}`](#{code}) | {} |\n", explanation(code).summary);
        }
    }
    page += "\n## Reasons, examples and remedies\n";
    for &code in groups.iter().flat_map(|(_, codes)| codes) {
        page += &format!("\n### {code}\n\n{}.\n\n", explanation(code).summary);
        page += &markdown(code, |prose| wrap(prose, PAGE_WIDTH));
    }
    page
}

/// The reason, the example and the remedy. `lay_out` is given the prose.
pub(super) fn markdown(code: Code, lay_out: fn(&str) -> String) -> String {
    let explanation = explanation(code);
    let mut text = lay_out(explanation.reason);
    text += "\n\n<details><summary>Example</summary>\n\n";
    for listing in listings(&explanation.example) {
        let body = listing.text.trim_end();
        text += &format!("{}\n\n", listing.caption);
        text += &format!("```{}\n{body}\n```\n\n", listing.language);
    }
    text += "</details>\n\n";
    text += &lay_out(&format!("**Remedy.** {}", explanation.remedy));
    text + "\n"
}
