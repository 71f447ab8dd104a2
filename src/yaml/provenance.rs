//! From a field of an object that kustomize or Helm built, back to the line that somebody can edit.

use std::sync::Arc;

use super::Origin;
use crate::source::{Place, Source};
use crate::value::{FieldPath, Value};

pub struct Provenance {
    pub built: Value,
    /// The file that the builder names as the object's origin.
    pub file: Arc<Source>,
    /// The object as that file has it. A template has none.
    pub original: Option<(Value, Origin)>,
    /// The patches that may have been merged into it, in order.
    pub patches: Vec<(Value, Origin)>,
}

impl Provenance {
    /// Where the field is written with the value that it has in the end. If nowhere, the built text is shown under the
    /// original's line.
    pub(super) fn trace(&self, built: Place, path: &FieldPath, find: fn(&Origin, &FieldPath) -> Place) -> Place {
        // A field that is missing is the fault of whoever wrote what is around it.
        let mut present = path.clone();
        while !present.follow(&self.built).exists() && present.0.pop().is_some() {}
        // A patch repeats the name only to say what it is for.
        let patches = self.patches.iter().rev().filter(|_| path.after(&["metadata", "name"]).is_none());
        let mut written = patches.chain(&self.original);
        if let Some((_, origin)) = written.find(|(value, _)| present.follow(value) == present.follow(&self.built)) {
            return find(origin, path);
        }
        let original = self.original.as_ref().map(|(_, origin)| find(origin, path));
        let nearest = original.unwrap_or_else(|| self.line_in_template(&built, present.last_key()));
        built.standing_for(nearest)
    }

    /// The only line that reads the same, else the only one with that key, else the first.
    fn line_in_template(&self, built: &Place, key: &str) -> Place {
        let bare = |line: &str| line.trim_start_matches([' ', '-']).to_owned();
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut found = self.file.text().lines().enumerate().filter(|(_, line)| fits(&bare(line)));
            let (index, line) = found.next().filter(|_| found.next().is_none())?;
            Some(self.file.line_start(index + 1) + line.len() - bare(line).len())
        };
        let (shown, key) = (built.excerpt().map(|(line, _)| bare(line)), format!("{key}:"));
        let offset = only(&|line| Some(line) == shown.as_deref()).or_else(|| only(&|line| line.starts_with(&key)));
        self.file.place(offset.unwrap_or(0))
    }
}
