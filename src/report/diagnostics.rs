//! Diagnostics as rustc prints them, and as annotations for GitHub Actions.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::words::{MAX_NAMES, count, wrapped};
use crate::diagnostic::{
    Diagnostic, DiagnosticGroup, Severity, Subject, escape_invisible, group_by_line, is_invisible,
    merge_across_objects, quote, some_of, split_list,
};
use crate::diff::Outcome;
use crate::redact::Redacted;
use crate::source::Place;

/// The longest namespace and the longest name that a cluster takes, with a slash between them.
const LONGEST_TITLE: usize = 63 + 1 + 253;
/// How many other lines with the same problem are listed.
const MAX_PLACES: usize = 40;

/// How much is printed of each diagnostic.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// Beside a review: an object's name takes the place of the excerpt.
    Brief,
    /// A problem that many objects have is shown once, with a list of them.
    Usual,
    /// Every line with a problem has its own excerpt.
    Log,
}

pub(crate) fn text(diagnostics: &Redacted<Vec<Diagnostic>>, form: Form, colour: bool) -> String {
    let mut groups = group_by_line(diagnostics.iter());
    if form != Form::Log {
        groups = merge_across_objects(groups);
    }
    let paragraph = |group| rendered(group, form, colour) + "\n\n";
    groups.iter().map(paragraph).collect()
}

pub(super) fn rendered(group: &DiagnosticGroup, form: Form, colour: bool) -> String {
    let renderer = if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let text = renderer.render(&[to_snippets(group, form)]);
    if group.first.place.is_some() {
        return text;
    }
    // With no excerpt, the second line would be an empty margin.
    let mut lines: Vec<&str> = text.lines().collect();
    if lines.len() > 2 {
        lines.remove(1);
    }
    lines.join("\n")
}

fn to_snippets<'a>(group: &DiagnosticGroup<'a>, form: Form) -> Group<'a> {
    let diagnostic = group.first;
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(escape_invisible(&diagnostic.message));
    let mut rendering = Group::with_title(title.id(diagnostic.code.name()));
    let mut context = context(group);
    let is_brief = form == Form::Brief && context.is_some();
    if let Some(place) = &diagnostic.place {
        rendering = rendering.element(match context.take_if(|_| is_brief) {
            Some(it) => {
                Origin::path(escape_invisible(&format!("{place:?}, {it}")).into_owned()).into()
            }
            None => location(place),
        });
    }
    if let Some(context) = context {
        rendering = rendering.element(Level::NOTE.message(escape_invisible(&context).into_owned()));
    }
    if !group.elsewhere.is_empty() {
        let list = wrapped("also in ", &elsewhere(group, MAX_PLACES));
        rendering = rendering.element(Level::NOTE.message(list.join("\n")));
    }
    let help = diagnostic.help.iter().flat_map(|help| help.lines());
    let mut lines: Vec<_> = help.map(escape_invisible).collect();
    // Say when the excerpt comes from a build's output, or a reader would search the file for it in vain.
    let shown = diagnostic
        .place
        .as_ref()
        .filter(|it| it.excerpt().is_some() && !is_brief);
    if let Some(place) = shown
        && let Some(build) = place.build().map(escape_invisible)
    {
        let note = match place.excerpt().filter(|_| !place.has_line()) {
            Some((line, _)) => {
                format!("`{build}` prints it as `{}`", escape_invisible(line.trim()))
            }
            None => format!("the text shown is from `{build}`, and may differ from the file"),
        };
        lines.push(note.into());
    }
    if !lines.is_empty() {
        rendering = rendering.element(Level::HELP.message(lines.join("\n")));
    }
    rendering
}

/// The source line with the span underlined, or only the position if the line cannot be shown.
fn location(place: &Place) -> Element<'_> {
    let file = escape_invisible(place.file());
    if !place.has_line() {
        return Origin::path(file).into();
    }
    let Some((line, covered)) = place.excerpt() else {
        return Origin::path(file)
            .line(place.line())
            .char_column(place.column())
            .into();
    };
    let (shown, covered) = visible_excerpt(line, covered);
    Snippet::source(shown)
        .path(file)
        .line_start(place.line())
        .annotation(AnnotationKind::Primary.span(covered))
        .into()
}

/// The line with invisible characters escaped, and `covered` adjusted to match.
fn visible_excerpt(line: &str, covered: Range<usize>) -> (String, Range<usize>) {
    // JSON may be indented with tabs. Do not escape those, unless the diagnostic is about them.
    let tabs = line.len() - line.trim_start_matches('\t').len();
    let (indentation, _) = line.split_at(tabs.min(covered.start));
    let up_to =
        |end: usize| indentation.to_owned() + &escape_invisible(&line[indentation.len()..end]);
    let mut end = covered.end;
    if covered.is_empty()
        && let Some(next) = line[end..].chars().next().filter(|&c| is_invisible(c))
    {
        end += next.len_utf8();
    }
    (
        up_to(line.len()),
        up_to(covered.start).len()..up_to(end).len(),
    )
}

/// "in the Service `shop/till`, in the environment `prod`".
fn context(group: &DiagnosticGroup) -> Option<String> {
    let mut parts = Vec::new();
    parts.extend(objects(&group.subjects));
    parts.extend(environments(&group.environments));
    if group.first.unshown > 0 {
        let kind = format!("more such {}", group.first.severity.name());
        parts.push(format!("with {}", count(group.first.unshown, &kind)));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// "`shop/cart` (cart.yaml:8)", for each other line that has the problem.
fn elsewhere(group: &DiagnosticGroup, most: usize) -> Vec<String> {
    let (listed, rest) = split_list(&group.elsewhere, most);
    let mut entries = Vec::new();
    for other in listed {
        let place = other.first.place.as_ref();
        let mut details = Vec::from_iter(place.map(Place::file_and_line));
        if other.environments != group.environments {
            details.extend(environments(&other.environments));
        }
        let mut entry = some_of(&quoted_titles(&other.subjects), MAX_NAMES);
        if !details.is_empty() {
            entry += &format!(" ({})", details.join(", "));
        }
        entries.push(escape_invisible(&entry).into_owned());
    }
    if !rest.is_empty() {
        entries.push(format!("and {} more, which `-o json` lists", rest.len()));
    }
    entries
}

fn objects(subjects: &[&Subject]) -> Option<String> {
    let first = subjects.first()?;
    let kind = match first.kind.as_str() {
        "" => "object",
        kind => kind,
    };
    let titles = quoted_titles(subjects);
    Some(match titles.as_slice() {
        [_] if first.name.is_empty() => format!("in the {kind} that has no name"),
        [title] => format!("in the {kind} {title}"),
        _ => format!(
            "in {}: {}",
            count(titles.len(), kind),
            some_of(&titles, MAX_NAMES)
        ),
    })
}

fn quoted_titles(subjects: &[&Subject]) -> Vec<String> {
    Vec::from_iter(subjects.iter().map(|it| format!("`{}`", title(it))))
}

/// `shop/till`.
pub(super) fn title(subject: &Subject) -> String {
    let title = match subject.namespace.as_str() {
        "" => subject.name.to_string(),
        namespace => format!("{namespace}/{}", subject.name),
    };
    title.chars().take(LONGEST_TITLE).collect()
}

fn environments(names: &[&str]) -> Option<String> {
    let names: Vec<String> = names.iter().map(|name| quote(name)).collect();
    let listed = some_of(&names, MAX_NAMES);
    match names.len() {
        0 => None,
        1 => Some(format!("in the environment {listed}")),
        2..=MAX_NAMES => Some(format!("in the environments {listed}")),
        number => Some(format!("in {number} environments: {listed}")),
    }
}

pub(super) fn headline(group: &DiagnosticGroup) -> String {
    match context(group) {
        Some(context) => format!("{} ({context})", group.first.message),
        None => group.first.message.clone(),
    }
}

/// `file:line:column: error[code]: message`.
pub(super) fn one_line(group: &DiagnosticGroup) -> String {
    let diagnostic = group.first;
    let severity = diagnostic.severity.name();
    let mut line = format!("{severity}[{}]: {}", diagnostic.code, headline(group));
    if let Some(place) = &diagnostic.place {
        line = format!("{place:?}: {line}");
    }
    if !group.elsewhere.is_empty() {
        line += &format!("; also in {}", elsewhere(group, 2 * MAX_NAMES).join(", "));
    }
    escape_invisible(&line).into_owned()
}

/// "2 errors", "1 warning". A count of zero is left out.
pub(super) fn tally(groups: &[DiagnosticGroup], severities: &[Severity]) -> Vec<String> {
    let mut phrases = Vec::new();
    for &severity in severities {
        let matching = groups
            .iter()
            .filter(|group| group.first.severity == severity);
        let number = matching.map(DiagnosticGroup::number).sum();
        if number > 0 {
            phrases.push(count(number, severity.name()));
        }
    }
    phrases
}

pub(crate) fn github(diagnostics: &Redacted<Vec<Diagnostic>>) -> String {
    group_by_line(diagnostics.iter())
        .iter()
        .map(workflow_command)
        .collect()
}

/// An annotation for each line that says why the gate fails.
pub(crate) fn github_gate(outcome: &Outcome) -> String {
    let level = if outcome.is_blocked() {
        "error"
    } else {
        "warning"
    };
    let command = |line| format!("::{level} title=knplan gate::{}\n", escape_message(line));
    super::gate::text(outcome).lines().map(command).collect()
}

fn workflow_command(group: &DiagnosticGroup) -> String {
    let diagnostic = group.first;
    let level = match diagnostic.severity {
        Severity::Note => "notice",
        severity => severity.name(),
    };
    let mut properties = format!("title=knplan {}", diagnostic.code);
    if let Some(place) = &diagnostic.place {
        let file = escape_property(place.file());
        if place.has_line() {
            properties = format!("line={},col={},{properties}", place.line(), place.column());
        }
        properties = format!("file={file},{properties}");
    }
    let mut message = headline(group);
    if let Some(help) = &diagnostic.help {
        message += &format!("\nhelp: {help}");
    }
    format!("::{level} {properties}::{}\n", escape_message(&message))
}

fn escape_message(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .map(|line| escape_invisible(line).replace('%', "%25"))
        .collect();
    without_log_markers(&lines.join("%0A"))
}

/// GitHub's runner and its log viewer treat `##[` as the start of a command, even in the middle of a line.
pub(crate) fn without_log_markers(text: &str) -> String {
    text.replace("##[", "##\\[")
}

fn escape_property(text: &str) -> String {
    escape_message(&escape_invisible(text))
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// The diagnostics with each file name replaced by the path that `path_of` returns for it, if any.
pub(crate) fn with_paths(
    all: &[Diagnostic],
    path_of: impl Fn(&str) -> Option<String>,
) -> Vec<Diagnostic> {
    let mut renamed = all.to_vec();
    for diagnostic in &mut renamed {
        if let Some(place) = &mut diagnostic.place
            && let Some(path) = path_of(place.file())
        {
            *place = place.in_file(&path);
        }
    }
    renamed
}
