//! Finding a field in the text of a Helm template, which is not YAML until it is filled in.

use std::sync::Arc;

use crate::source::{Place, Source};
use crate::value::{FieldPath, Step, Value};

pub(super) struct Template<'a> {
    file: &'a Arc<Source>,
    /// The rendered object.
    built: &'a Value,
}

impl<'a> Template<'a> {
    pub(crate) fn new(file: &'a Arc<Source>, built: &'a Value) -> Self {
        Self { file, built }
    }

    /// The template line that renders `path`, or else its nearest ancestor. `shown` is the rendered line.
    pub(crate) fn nearest(&self, path: &FieldPath, shown: &str) -> Place {
        match self.index_of(path, shown) {
            Some(index) => self.place(index),
            None => self.file.as_a_whole(),
        }
    }

    /// The line that prints `path` with no quotes around it, as `{{ .Values.port }}` does.
    pub(crate) fn unquoted_action(&self, path: &FieldPath) -> Option<Place> {
        let nearest = self.index_of(path, "")?;
        let is_unquoted = |line: &str| {
            let value = line.split_once(": ").map_or("", |(_, value)| value.trim());
            value.starts_with("{{") && !value.contains("quote") && !value.contains("toYaml")
        };
        if has_key(self.line(nearest), path.last_key()) {
            return is_unquoted(self.line(nearest)).then(|| self.place(nearest));
        }
        // In a `range` over a map, the key is an action too.
        let depth = indent(self.line(nearest));
        let is_inside =
            |line: &str| indent(line) > depth || !bare(line).contains(':') || is_action(line);
        let below =
            (nearest + 1..self.file.line_count()).take_while(|it| is_inside(self.line(*it)));
        let mut entries = below.filter(|it| is_action(self.line(*it)));
        let found = entries.find(|it| is_unquoted(self.line(*it)))?;
        Some(self.place(found))
    }

    /// The line that prints `path` in quotes.
    pub(crate) fn quoted_action(&self, path: &FieldPath) -> Option<Place> {
        let index = self.index_of(path, "")?;
        let line = self.line(index);
        let is_quoted = line.contains("quote") || line.contains("\"{{") || line.contains("'{{");
        (has_key(line, path.last_key()) && is_quoted).then(|| self.place(index))
    }

    /// Finds the line of `path`. Tries, in order: the only line equal to `shown`, the line below the list item's
    /// `name`, the only line with the field's key, and the result of `follow_keys`.
    fn index_of(&self, path: &FieldPath, shown: &str) -> Option<usize> {
        if !self.can_make_the_object() {
            return None;
        }
        let key = path.last_key();
        let below_its_name = || {
            let (_, around) = path.0.split_last()?;
            let name = FieldPath(around.to_vec()).follow(self.built)["name"].as_str()?;
            // An item whose name is not written out comes from a `range`.
            let in_a_range = || {
                let names = self.file.lines_starting_with("name: {{").iter();
                only(
                    names
                        .map(|it| it + 1)
                        .filter(|it| has_key(self.line(*it), key)),
                )
            };
            let forms = ["", "\"", "'"].map(|quote| format!("name: {quote}{name}{quote}"));
            let written = only(forms.iter().flat_map(|it| self.lines_like(it)));
            let next = written.map(|it| it + 1).or_else(in_a_range)?;
            has_key(self.line(next), key).then_some(next)
        };
        only(self.lines_like(bare(shown)).filter(|_| !shown.is_empty()))
            .or_else(below_its_name)
            .or_else(|| only(self.lines_with_key(key)))
            .or_else(|| self.follow_keys(path))
    }

    /// If the object's own file is not available, `file` is a kustomization or a `Chart.yaml`. The keys in those are
    /// not the object's, so their lines must not be matched.
    fn can_make_the_object(&self) -> bool {
        let has_its_kind =
            |line: &str| line.starts_with("kind:") && line.contains(self.built["kind"].str());
        let mut kinds = self.lines_with_key("kind").map(|it| self.line(it));
        self.file.text().contains("{{") || kinds.any(has_its_kind)
    }

    fn line(&self, index: usize) -> &'a str {
        self.file.line(index)
    }

    fn lines_like(&self, text: &str) -> impl Iterator<Item = usize> {
        let lines = self.file.lines_starting_with(text).iter().copied();
        lines.take_while(move |it| bare(self.line(*it)) == text)
    }

    fn lines_with_key(&self, key: &str) -> impl Iterator<Item = usize> {
        let lines = self.file.lines_starting_with(&format!("{key}:"));
        lines.iter().copied()
    }

    /// Looks for each key of the path below the one before it, and gives the line of the last that is there.
    fn follow_keys(&self, path: &FieldPath) -> Option<usize> {
        let mut last = None;
        for key in path.0.iter().filter_map(Step::as_key) {
            let below = self.lines_with_key(key).filter(|it| Some(*it) > last);
            last = below.min().or(last);
        }
        last
    }

    fn place(&self, index: usize) -> Place {
        let (start, line) = (self.file.line_start(index + 1), self.line(index));
        self.file.span(start + indent(line)..start + line.len())
    }
}

/// Whether a template's line could have rendered as `shown`, whose key is `key`.
pub(super) fn can_make(line: &str, shown: &str, key: &str) -> bool {
    bare(line) == bare(shown) || (has_key(line, key) && line.contains("{{"))
}

fn only(mut indexes: impl Iterator<Item = usize>) -> Option<usize> {
    indexes.next().filter(|_| indexes.next().is_none())
}

/// A line without its indentation, and without the dash of a list's item.
fn bare(line: &str) -> &str {
    line.trim_start_matches([' ', '-'])
}

fn indent(line: &str) -> usize {
    line.len() - bare(line).len()
}

fn is_action(line: &str) -> bool {
    bare(line).starts_with("{{")
}

fn has_key(line: &str, key: &str) -> bool {
    bare(line)
        .strip_prefix(key)
        .is_some_and(|rest| rest.starts_with(':'))
}
