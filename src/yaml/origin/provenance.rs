//! Traces a field of an object that kustomize or Helm built back to the line that the user can edit.

use std::sync::Arc;

use super::patch::{Patch, same_field};
use super::template::{Template, can_make};
use super::{Origin, overrides};
use crate::source::{Place, Source};
use crate::value::{FieldPath, Value};
use crate::yaml::spans::Part;

#[derive(Clone)]
pub(crate) struct Provenance {
    pub built: Value,
    /// The file that the builder names as the object's origin.
    pub file: Arc<Source>,
    /// The object as written in that file. None if the file is a template.
    pub original: Option<(Value, Origin)>,
    /// The patches of each kustomization that the object went through, highest precedence first. Some may target other
    /// objects.
    pub(crate) patches: Vec<Arc<[Patch]>>,
    /// Other documents that may have set a field, highest precedence first: values files, kustomizations, an
    /// Application.
    pub overrides: Vec<(Value, Origin)>,
}

impl Provenance {
    /// The patches that target this object, highest precedence first.
    pub(crate) fn own_patches(&self) -> impl Iterator<Item = &Patch> {
        let original = self.original.as_ref().map_or(&self.built, |(it, _)| it);
        let all = self.patches.iter().flat_map(|list| list.iter());
        all.filter(|patch| patch.is_for(original, &self.built))
    }

    /// The line that gives the field its final value: in a patch, in the original manifest or in an override. If there
    /// is none, the built text is shown with the position of the nearest line.
    pub(super) fn trace(&self, built: Place, path: &FieldPath, part: Part) -> Place {
        // A missing field is attributed to the file that wrote its parent.
        let mut present = path.clone();
        while !present.follow(&self.built).exists() && present.0.pop().is_some() {}
        let missing = &path.0[present.0.len()..];
        let value = present.follow(&self.built);

        if let Part::Change(earlier) = part
            && let Some(place) = self.patched_item(path, earlier)
        {
            return place;
        }
        // The last step that set the field to a different value, which a later step then changed.
        let mut earlier_step = None;
        for patch in self.own_patches() {
            if let Some(field) = patch.path_of(&present, &self.built) {
                let written = field.follow(&patch.body);
                if written == value {
                    return patch.place(&field.join(missing), part);
                }
                if missing.is_empty() && written.scalar_text().is_some() {
                    earlier_step.get_or_insert_with(|| (written, patch.place(&field, part)));
                }
            }
        }
        if let Some((original, origin)) = &self.original
            && let Some(field) = same_field(&present.0, &self.built, original)
        {
            let written = field.follow(original);
            let place = origin.find(&field.join(missing), part);
            if written == value {
                return place;
            }
            earlier_step.get_or_insert((written, place));
        }

        let shown = line_of(&built);
        let nearest = match (&earlier_step, &self.original) {
            (Some((_, place)), _) => place.clone(),
            (None, Some((_, origin))) => origin.find(path, part),
            (None, None) => Template::new(&self.file, &self.built).nearest(&present, shown),
        };
        let (line, earlier) = (line_of(&nearest), part.earlier());
        if missing.is_empty()
            && let Some(place) = overrides::find(&self.overrides, &self.built, path, line, earlier)
        {
            return place;
        }
        let may_be_the_cause = match &earlier_step {
            Some((written, _)) => contributes_to(written, value, earlier),
            None => self.original.is_none() && can_make(line, shown, path.last_key()),
        };
        if matches!(part, Part::Change(_)) && !may_be_the_cause {
            return self.file.as_a_whole();
        }
        built.standing_for(nearest)
    }

    /// A list such as `args` is reported as one change. This finds the patch, if any, that added its first new item.
    fn patched_item(&self, list: &FieldPath, earlier: &str) -> Option<Place> {
        let mut items = list.follow(&self.built).items().iter();
        let new = items.position(|item| !earlier.contains(&item.to_string()))?;
        let item = list.clone().index(new);
        self.own_patches().find_map(|patch| {
            let path = patch.path_of(&item, &self.built)?;
            (path.follow(&patch.body) == item.follow(&self.built)).then(|| patch.key(&path))
        })
    }

    /// The template line that gives a field the wrong type by adding or omitting quotes. `traced` is the position that
    /// the field's value was traced to.
    pub(super) fn wrong_quoting(&self, path: &FieldPath, traced: &Place) -> Option<Place> {
        let value = path.follow(&self.built);
        if let Some((original, origin)) = &self.original {
            let earlier = origin
                .provenance()
                .filter(|_| path.follow(original) == value)?;
            return earlier.wrong_quoting(path, traced);
        }
        let template = Template::new(&self.file, &self.built);
        if value.as_str().is_some() {
            return template.quoted_action(path);
        }
        // The line may be in a named template, which is not looked for.
        let has_lost_quotes =
            traced.text().starts_with(['"', '\'']) && self.file.text().contains("{{");
        let line = template.unquoted_action(path);
        line.or_else(|| has_lost_quotes.then(|| self.file.as_a_whole()))
    }
}

fn line_of(place: &Place) -> &str {
    place.excerpt().map_or("", |(line, _)| line)
}

/// Whether `written` may explain why a value changed from `earlier` to `value`. It may if it has a variable, if it is
/// part of the new value (a name before its hash), or if it has one of the new words (an image whose registry is then
/// replaced).
fn contributes_to(written: &Value, value: &Value, earlier: &str) -> bool {
    let [written, value] =
        [written, value].map(|it| it.scalar_text().unwrap_or_else(|| it.to_string().into()));
    let mut words = value.split(|it: char| !it.is_alphanumeric());
    let has = |text: &str, word: &str| overrides::word_in(text, word).is_some();
    written.contains('$')
        || has(&value, &written)
        || words.any(|word| has(&written, word) && !has(earlier, word))
}
