//! Finding a field in the text of a Helm template, which is not YAML until it is filled in.

use std::sync::Arc;

use crate::source::{Place, Source};
use crate::value::{FieldPath, Step, Value};

pub(super) struct Template<'a> {
    file: &'a Arc<Source>,
    lines: Vec<&'a str>,
    /// The object that it became.
    built: &'a Value,
}

impl<'a> Template<'a> {
    /// `file` may also be a kustomization or a `Chart.yaml`, where the object's own file is not at hand. The keys in
    /// those are not the object's, so none of their lines is taken for it.
    pub fn new(file: &'a Arc<Source>, built: &'a Value) -> Self {
        let mut lines: Vec<&str> = file.text().lines().collect();
        let has_its_kind =
            |line: &&str| line.starts_with("kind:") && line.contains(built["kind"].str());
        if !file.text().contains("{{") && !lines.iter().any(has_its_kind) {
            lines.clear();
        }
        Self { file, lines, built }
    }

    /// The line that made `path`, or else the nearest one around it. `shown` is the line that it became.
    pub fn nearest(&self, path: &FieldPath, shown: &str) -> Place {
        match self.index_of(path, shown) {
            Some(index) => self.place(index),
            None => self.file.as_a_whole(),
        }
    }

    /// The line that prints `path` with no quotes around it, as `{{ .Values.port }}` does.
    pub fn unquoted_action(&self, path: &FieldPath) -> Option<Place> {
        let nearest = self.index_of(path, "")?;
        let is_unquoted = |line: &str| {
            let value = line.split_once(": ").map_or("", |(_, value)| value.trim());
            value.starts_with("{{") && !value.contains("quote") && !value.contains("toYaml")
        };
        if has_key(self.lines[nearest], path.last_key()) {
            return is_unquoted(self.lines[nearest]).then(|| self.place(nearest));
        }
        // In a `range` over a map, the key is an action too.
        let depth = indent(self.lines[nearest]);
        let is_inside =
            |line: &str| indent(line) > depth || !bare(line).contains(':') || is_action(line);
        let below = (nearest + 1..self.lines.len()).take_while(|it| is_inside(self.lines[*it]));
        let mut entries = below.filter(|it| is_action(self.lines[*it]));
        let found = entries.find(|it| is_unquoted(self.lines[*it]))?;
        Some(self.place(found))
    }

    /// The line that prints `path` in quotes.
    pub fn quoted_action(&self, path: &FieldPath) -> Option<Place> {
        let index = self.index_of(path, "")?;
        let line = self.lines[index];
        let is_quoted = line.contains("quote") || line.contains("\"{{") || line.contains("'{{");
        (has_key(line, path.last_key()) && is_quoted).then(|| self.place(index))
    }

    /// The only line that reads the same, else the one below the name of its item, else the only one with the field's
    /// key, else as far as the keys of the path can be followed down the file.
    fn index_of(&self, path: &FieldPath, shown: &str) -> Option<usize> {
        let key = path.last_key();
        let below_its_name = || {
            let (_, around) = path.0.split_last()?;
            let name = FieldPath(around.to_vec()).follow(self.built)["name"].as_str()?;
            // An item whose name is not written out comes from a `range`.
            let in_a_range = || {
                let is_followed = |index: &usize| {
                    let has_action = bare(self.lines[index - 1]).starts_with("name: {{");
                    has_action && has_key(self.lines[*index], key)
                };
                only((1..self.lines.len()).filter(is_followed))
            };
            let is_its_name = |it: &str| it.trim_matches(['"', '\'']) == name;
            let written =
                self.only_line(|line| bare(line).strip_prefix("name: ").is_some_and(is_its_name));
            let next = written.map(|it| it + 1).or_else(in_a_range)?;
            has_key(self.lines.get(next)?, key).then_some(next)
        };
        self.only_line(|line| !shown.is_empty() && bare(line) == bare(shown))
            .or_else(below_its_name)
            .or_else(|| self.only_line(|line| has_key(line, key)))
            .or_else(|| self.follow_keys(path))
    }

    fn only_line(&self, fits: impl Fn(&str) -> bool) -> Option<usize> {
        only((0..self.lines.len()).filter(|&index| fits(self.lines[index])))
    }

    /// Looks for each key of the path below the one before it, and gives the line of the last that is there.
    fn follow_keys(&self, path: &FieldPath) -> Option<usize> {
        let mut last = None;
        for key in path.0.iter().filter_map(Step::as_key) {
            let mut below = last.map_or(0, |index| index + 1)..self.lines.len();
            last = below
                .find(|&index| has_key(self.lines[index], key))
                .or(last);
        }
        last
    }

    fn place(&self, index: usize) -> Place {
        let (start, line) = (self.file.line_start(index + 1), self.lines[index]);
        self.file.span(start + indent(line)..start + line.len())
    }
}

/// Whether a template's line can have made the line `shown`, whose key is `key`.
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
