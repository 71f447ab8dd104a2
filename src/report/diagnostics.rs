//! Diagnostics as rustc prints them, and as annotations for GitHub Actions.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use super::count;
use super::style::{inert, is_active};
use crate::diagnostic::{Diagnostic, Severity, quote};

/// A longer line is a whole document in JSON or in flow style, and no help to look at.
const LONGEST_EXCERPT: usize = 400;

pub fn text(diagnostics: &[Diagnostic], colour: bool) -> String {
    let renderer = if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    diagnostics
        .iter()
        .map(|diagnostic| one(diagnostic, &renderer) + "\n\n")
        .collect()
}

fn one(diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = annotate_snippets::Group::with_title(
        level
            .primary_title(inert(&diagnostic.message))
            .id(diagnostic.code.name()),
    );
    if let Some(place) = &diagnostic.place {
        group = match place
            .excerpt()
            .filter(|(line, _)| line.len() <= LONGEST_EXCERPT)
        {
            Some((line, covered)) => {
                // One byte for each, so that the span stays where it is.
                let shown: String = line
                    .chars()
                    .map(|c| {
                        if is_active(c) && c != '\t' {
                            "?".repeat(c.len_utf8())
                        } else {
                            c.into()
                        }
                    })
                    .collect();
                group.element(
                    Snippet::source(shown)
                        .path(inert(place.file()))
                        .line_start(place.line())
                        .annotation(AnnotationKind::Primary.span(covered)),
                )
            }
            None => group.element(
                Origin::path(inert(place.file()))
                    .line(place.line())
                    .char_column(place.column()),
            ),
        };
    }
    if let Some(within) = environments(diagnostic) {
        group = group.element(Level::NOTE.message(inert(&within).into_owned()));
    }
    if let Some(help) = &diagnostic.help {
        group = group
            .element(Level::HELP.message(help.lines().map(inert).collect::<Vec<_>>().join("\n")));
    }
    renderer.render(&[group])
}

/// "in the environment `prod`".
fn environments(diagnostic: &Diagnostic) -> Option<String> {
    let names: Vec<String> = diagnostic
        .environments
        .iter()
        .map(|name| quote(name))
        .collect();
    let plural = if names.len() > 1 { "s" } else { "" };
    (!names.is_empty()).then(|| format!("in the environment{plural} {}", names.join(", ")))
}

fn headline(diagnostic: &Diagnostic) -> String {
    environments(diagnostic).map_or(diagnostic.message.clone(), |within| {
        format!("{} ({within})", diagnostic.message)
    })
}

/// `file:line:column: error[code]: message`.
pub fn one_line(diagnostic: &Diagnostic) -> String {
    let place = diagnostic
        .place
        .as_ref()
        .map_or(String::new(), |place| format!("{place:?}: "));
    inert(&format!(
        "{place}{}[{}]: {}",
        diagnostic.severity.name(),
        diagnostic.code,
        headline(diagnostic)
    ))
    .into_owned()
}

/// "2 errors, 1 warning". Empty if there are neither.
pub fn tally(diagnostics: &[Diagnostic]) -> String {
    let of = |severity: Severity| {
        diagnostics
            .iter()
            .filter(|found| found.severity == severity)
            .count()
    };
    let counts = [Severity::Error, Severity::Warning]
        .into_iter()
        .filter(|severity| of(*severity) > 0);
    counts
        .map(|severity| count(of(severity), severity.name()))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn github(diagnostics: &[Diagnostic]) -> String {
    let data = |text: &str| {
        text.lines()
            .map(|line| inert(line).replace('%', "%25"))
            .collect::<Vec<_>>()
            .join("%0A")
    };
    let property = |text: &str| data(&inert(text)).replace(':', "%3A").replace(',', "%2C");
    let annotation = |diagnostic: &Diagnostic| {
        let level = if diagnostic.severity == Severity::Note {
            "notice"
        } else {
            diagnostic.severity.name()
        };
        let place = diagnostic.place.as_ref().map(|at| {
            format!(
                "file={},line={},col={},",
                property(at.file()),
                at.line(),
                at.column()
            )
        });
        let help = diagnostic
            .help
            .as_ref()
            .map(|help| format!("\nhelp: {help}"))
            .unwrap_or_default();
        format!(
            "::{level} {}title=knplan {}::{}\n",
            place.unwrap_or_default(),
            diagnostic.code,
            data(&format!("{}{help}", headline(diagnostic)))
        )
    };
    diagnostics.iter().map(annotation).collect()
}
