//! Diagnostics as rustc prints them, and as annotations for GitHub Actions.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::style::{inert, is_active};
use super::words::count;
use crate::diagnostic::{Diagnostic, Severity, quote};
use crate::source::Place;

pub(crate) fn text(diagnostics: &[Diagnostic], colour: bool) -> String {
    let renderer = if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let mut text = String::new();
    for diagnostic in diagnostics {
        text += &renderer.render(&[group(diagnostic)]);
        text += "\n\n";
    }
    text
}

fn group(diagnostic: &Diagnostic) -> Group<'_> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(inert(&diagnostic.message));
    let mut group = Group::with_title(title.id(diagnostic.code.name()));
    if let Some(place) = &diagnostic.place {
        group = group.element(location(place));
    }
    if let Some(environments) = environments(diagnostic) {
        group = group.element(Level::NOTE.message(inert(&environments).into_owned()));
    }
    if let Some(help) = &diagnostic.help {
        let lines: Vec<_> = help.lines().map(inert).collect();
        group = group.element(Level::HELP.message(lines.join("\n")));
    }
    group
}

/// The place's line with the place marked, or only its position if the line cannot be shown.
fn location(place: &Place) -> Element<'_> {
    let file = inert(place.file());
    let Some((line, covered)) = place.excerpt() else {
        return Origin::path(file)
            .line(place.line())
            .char_column(place.column())
            .into();
    };
    let mut shown = String::new();
    for c in line.chars() {
        if is_active(c) && c != '\t' {
            // One byte for each, so that the mark stays where it is.
            shown += &"?".repeat(c.len_utf8());
        } else {
            shown.push(c);
        }
    }
    Snippet::source(shown)
        .path(file)
        .line_start(place.line())
        .annotation(AnnotationKind::Primary.span(covered))
        .into()
}

/// "in the environment `prod`".
fn environments(diagnostic: &Diagnostic) -> Option<String> {
    let names: Vec<String> = diagnostic
        .environments
        .iter()
        .map(|name| quote(name))
        .collect();
    match names.as_slice() {
        [] => None,
        [name] => Some(format!("in the environment {name}")),
        _ => Some(format!("in the environments {}", names.join(", "))),
    }
}

pub(super) fn headline(diagnostic: &Diagnostic) -> String {
    match environments(diagnostic) {
        Some(environments) => format!("{} ({environments})", diagnostic.message),
        None => diagnostic.message.clone(),
    }
}

/// `file:line:column: error[code]: message`.
pub(crate) fn one_line(diagnostic: &Diagnostic) -> String {
    let severity = diagnostic.severity.name();
    let mut line = format!("{severity}[{}]: {}", diagnostic.code, headline(diagnostic));
    if let Some(place) = &diagnostic.place {
        line = format!("{place:?}: {line}");
    }
    inert(&line).into_owned()
}

/// "2 errors", "1 warning": one phrase for each of the two that there is.
pub(super) fn tally(diagnostics: &[Diagnostic]) -> Vec<String> {
    let mut phrases = Vec::new();
    for severity in [Severity::Error, Severity::Warning] {
        let matching = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity == severity);
        let number = matching.count();
        if number > 0 {
            phrases.push(count(number, severity.name()));
        }
    }
    phrases
}

pub(crate) fn github(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(workflow_command).collect()
}

fn workflow_command(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Note => "notice",
        severity => severity.name(),
    };
    let mut properties = format!("title=knplan {}", diagnostic.code);
    if let Some(place) = &diagnostic.place {
        let file = escape_property(place.file());
        properties = format!(
            "file={file},line={},col={},{properties}",
            place.line(),
            place.column()
        );
    }
    let mut message = headline(diagnostic);
    if let Some(help) = &diagnostic.help {
        message += &format!("\nhelp: {help}");
    }
    format!("::{level} {properties}::{}\n", escape_message(&message))
}

fn escape_message(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .map(|line| inert(line).replace('%', "%25"))
        .collect();
    lines.join("%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(&inert(text))
        .replace(':', "%3A")
        .replace(',', "%2C")
}
