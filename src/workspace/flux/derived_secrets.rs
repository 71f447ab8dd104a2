//! Finds the fields that a chart derives from a Secret's values. It may cut them up or hash them, so searching for
//! their text is not enough. The chart is built a second time with those values scrambled, and every field that
//! differs is secret.

use rustc_hash::FxHashSet;

use crate::redact::{Redactor, Secrets};
use crate::value::{Text, Value};
use crate::workspace::build::{Builder, Built};
use crate::workspace::unit::{Recipe, Unit};
use crate::yaml;

/// The name under which such a field is redacted, since it is not known which value went into it.
const NAME: &str = "values";

/// Each letter and digit becomes the next, so that the text keeps its shape and a chart still accepts it.
pub(super) fn scrambled(text: &str) -> String {
    let next = |character: char| match character {
        'z' => 'a',
        'Z' => 'A',
        '9' => '1',
        _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
        _ => character,
    };
    text.chars().map(next).collect()
}

/// The same values file, with each of its strings scrambled.
pub(super) fn scrambled_values(text: &str) -> String {
    let values = yaml::read_value(text).unwrap_or_default();
    let others = values.replace_strings(&|text| Some(Text::from(scrambled(text))));
    yaml::to_string(&others)
}

/// Adds the fields of `built` that were made from `secrets`, and that do not hold one of them as it is.
pub(crate) fn add_derived_secrets(
    unit: &Unit,
    built: &Built,
    builder: &Builder,
    secrets: &mut Secrets,
) {
    let Some(recipe) = unit.declaration().and_then(|it| it.scrambled.clone()) else {
        return;
    };
    let mut unit = unit.clone();
    unit.recipe = Recipe::Helm(recipe);
    let Ok(other) = builder.build(&unit, !built.is_partial) else {
        return;
    };
    let fields = other.objects().flat_map(|it| it.body.leaves());
    let public = FxHashSet::from_iter(fields.filter_map(|(_, value)| value.as_str()));
    let known = Redactor::of(secrets.used.iter().cloned());
    for (manifest, counterpart) in built.knative_objects().zip(other.knative_objects()) {
        for (path, value) in manifest.body.leaves() {
            let Value::Str(text) = value else { continue };
            // A field that only one build has is one that a value has switched on.
            let differs =
                path.follow(&counterpart.body).exists() && !public.contains(text.as_str());
            // A field that contains the secrets unaltered can be shown with just those redacted.
            if differs && !public.contains(known.replace(text, scrambled).as_str()) {
                secrets.add(NAME, NAME, text);
            }
        }
    }
}
