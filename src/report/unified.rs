//! A review as a unified diff of YAML, for tools that read those.

use anstyle::Style;
use similar::TextDiff;

use super::style::{ADDED, BOLD, LABEL, Line, PLAIN, REMOVED};
use super::summary;
use super::values::{DIFF_TIME_LIMIT, as_text};
use crate::diff::{Outcome, Review, SettingChange};
use crate::kube::Key;
use crate::redact::Redacted;
use crate::value::{Map, Value};

/// An object, or some settings, as one side of a diff.
struct File {
    path: String,
    content: Value,
}

pub(crate) fn lines(outcome: &Redacted<Outcome>) -> Vec<Line> {
    let mut text = String::new();
    // Tools that read diffs skip everything before the first file.
    if let Some(unplanned) = summary::changed_unplanned(outcome) {
        text += &format!("# {unplanned}\n");
    }
    for review in &outcome.reviews {
        for settings in review
            .settings
            .chunk_by(|a, b| a.config_map == b.config_map)
        {
            let before = settings_file(settings, |setting| &setting.before);
            let after = settings_file(settings, |setting| &setting.after);
            text += &file_diff(review, before, after);
        }
        for change in review.changes() {
            let [old, new] = change.redacted_objects();
            let before = change.before.as_ref().map(|it| object_file(&it.key, old));
            let after = change.after.as_ref().map(|it| object_file(&it.key, new));
            text += &file_diff(review, before, after);
        }
    }
    let styled = |line| Line::styled(style(line), line);
    text.lines().map(styled).collect()
}

/// The changed keys of one ConfigMap, with their values on one side. None if that side has none of them.
fn settings_file(settings: &[SettingChange], side: fn(&SettingChange) -> &Value) -> Option<File> {
    let mut values = Map::new();
    for setting in settings {
        values.set(&setting.key, side(setting));
    }
    if values.is_empty() {
        return None;
    }
    Some(File {
        path: format!("settings/{}", settings[0].config_map),
        content: values.into(),
    })
}

fn object_file(key: &Key, content: Value) -> File {
    let kind = key.kind;
    let kind = [kind.name(), kind.group()].join(".");
    let kind = kind.trim_end_matches('.');
    File {
        path: format!("{}/{kind}/{}", key.namespace, key.name),
        content,
    }
}

fn file_diff(review: &Review, before: Option<File>, after: Option<File>) -> String {
    let side = |prefix: &str, file: Option<File>| {
        let Some(File { path, content }) = file else {
            return ("/dev/null".to_owned(), String::new());
        };
        let name = match &review.environment {
            Some(environment) => format!("{prefix}/{environment}/{path}"),
            None => format!("{prefix}/{path}"),
        };
        (name, as_text(&content))
    };
    let (old_name, old) = side("a", before);
    let (new_name, new) = side("b", after);
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME_LIMIT)
        .diff_lines(&old, &new);
    diff.unified_diff().header(&old_name, &new_name).to_string()
}

fn style(line: &str) -> Style {
    if line.starts_with("--- ") || line.starts_with("+++ ") {
        return BOLD;
    }
    match line.chars().next() {
        Some('#') => BOLD,
        Some('@') => LABEL,
        Some('+') => ADDED,
        Some('-') => REMOVED,
        _ => PLAIN,
    }
}
