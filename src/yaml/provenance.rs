//! From a field of an object that kustomize or Helm built, back to the line that somebody can edit.

use std::sync::Arc;

use super::{Origin, overrides};
use crate::source::{Place, Source};
use crate::value::{FieldPath, Step, Value};

#[derive(Clone)]
pub struct Provenance {
    pub built: Value,
    /// The file that the builder names as the object's origin.
    pub file: Arc<Source>,
    /// The object as that file has it. A template has none.
    pub original: Option<(Value, Origin)>,
    /// The patches that may have been merged into it, in order.
    pub patches: Vec<(Value, Origin)>,
    /// What else may have set a field, strongest first: values files, kustomizations, an Application.
    pub overrides: Vec<(Value, Origin)>,
}

impl Provenance {
    /// Where the field is written with the value that it has in the end, or else the override that gave it that value.
    /// If there is neither, the built text is shown under the original's line.
    pub(super) fn trace(
        &self,
        built: Place,
        path: &FieldPath,
        find: fn(&Origin, &FieldPath) -> Place,
        earlier: &str,
    ) -> Place {
        // A field that is missing is put down to whoever wrote what is around it.
        let mut present = path.clone();
        while !present.follow(&self.built).exists() && present.0.pop().is_some() {}
        // A patch repeats the name only to say what it is for.
        let patches = self
            .patches
            .iter()
            .rev()
            .filter(|_| path.after(&["metadata", "name"]).is_none());
        let mut written = patches.chain(&self.original);
        if let Some((_, origin)) =
            written.find(|(value, _)| present.follow(value) == present.follow(&self.built))
        {
            return find(origin, path);
        }
        let original = self.original.as_ref().map(|(_, origin)| find(origin, path));
        let nearest = original.unwrap_or_else(|| self.line_in_template(&built, &present));
        if present == *path {
            let written = nearest.excerpt().map_or("", |(line, _)| line);
            if let Some(place) =
                overrides::find(&self.overrides, &self.built, path, written, earlier)
            {
                return place;
            }
        }
        built.standing_for(nearest)
    }

    /// The only line that reads the same, else the only one with the field's key, else as far as the keys of the path
    /// can be followed down the file.
    fn line_in_template(&self, built: &Place, path: &FieldPath) -> Place {
        let lines: Vec<&str> = self.file.text().lines().collect();
        let shown = built.excerpt().map(|(line, _)| bare(line));
        let index = only_line(&lines, |line| Some(bare(line)) == shown)
            .or_else(|| only_line(&lines, |line| has_key(line, path.last_key())))
            .or_else(|| follow_keys(&lines, path));
        let Some(index) = index else {
            return self.file.place(0);
        };
        let indent = lines[index].len() - bare(lines[index]).len();
        self.file.place(self.file.line_start(index + 1) + indent)
    }
}

/// A line without its indentation, and without the dash of a list's item.
fn bare(line: &str) -> &str {
    line.trim_start_matches([' ', '-'])
}

fn has_key(line: &str, key: &str) -> bool {
    bare(line)
        .strip_prefix(key)
        .is_some_and(|rest| rest.starts_with(':'))
}

/// The index of the line that fits, if exactly one does.
fn only_line(lines: &[&str], fits: impl Fn(&str) -> bool) -> Option<usize> {
    let mut fitting = (0..lines.len()).filter(|&index| fits(lines[index]));
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}

/// Looks for each key of the path below the one before it, and gives the line of the last that is there.
fn follow_keys(lines: &[&str], path: &FieldPath) -> Option<usize> {
    let mut last = None;
    for key in path.0.iter().filter_map(Step::as_key) {
        let start = last.map_or(0, |index| index + 1);
        if let Some(index) = (start..lines.len()).find(|&index| has_key(lines[index], key)) {
            last = Some(index);
        }
    }
    last
}
