//! A review as a unified diff of YAML, for tools that read those.

use std::fmt::Write;

use similar::TextDiff;

use super::style::{ADDED, BOLD, LABEL, Line, PLAIN, REMOVED};
use crate::diff::{Review, comparable};
use crate::kube::Object;
use crate::yaml;

pub fn lines(reviews: &[Review]) -> Vec<Line> {
    let mut text = String::new();
    for (review, change) in reviews
        .iter()
        .flat_map(|review| review.changes().map(move |change| (review, change)))
    {
        let side = |object: &Option<Object>, prefix: &str| {
            let Some(object) = object else {
                return ("/dev/null".to_owned(), String::new());
            };
            let environment = review
                .environment
                .as_ref()
                .map_or(String::new(), |name| format!("{name}/"));
            let kind = [object.key.kind.name(), object.key.kind.group()].join(".");
            let mut body = String::new();
            yaml::write(&comparable(object), &mut body);
            (
                format!(
                    "{prefix}/{environment}{}/{}/{}",
                    object.namespace(),
                    kind.trim_end_matches('.'),
                    object.name()
                ),
                body,
            )
        };
        let ((old_name, old), (new_name, new)) =
            (side(&change.before, "a"), side(&change.after, "b"));
        let _ = write!(
            text,
            "{}",
            TextDiff::configure()
                .timeout(super::values::DIFF_TIME_LIMIT)
                .diff_lines(&old, &new)
                .unified_diff()
                .header(&old_name, &new_name)
        );
    }
    let style = |line: &str| match line.as_bytes() {
        [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => BOLD,
        [b'@', ..] => LABEL,
        [b'+', ..] => ADDED,
        [b'-', ..] => REMOVED,
        _ => PLAIN,
    };
    text.lines()
        .map(|line| Line::default().add(style(line), line))
        .collect()
}
