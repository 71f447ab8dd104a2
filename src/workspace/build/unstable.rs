//! Charts that differ from one build to the next, because they read the clock or draw random values.
//!
//! In the temporary copy, each such call is replaced with a fixed value. A second build with other values shows which
//! fields depend on the calls. No field is excluded from a comparison, so a real change shows even inside such a field.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::UNIX_EPOCH;

use k8s_openapi::jiff::Timestamp;
use regex_lite::{Captures, Regex};

use super::outcome::{BuildFailure, Built, bodies};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{TempCopy, is_for_serving};
use crate::kube::Manifest;
use crate::value::{FieldPath, Value};
use crate::workspace::inputs::Inputs;
use crate::workspace::placeholder::regex;
use crate::workspace::unit::{Recipe, Unit, Values};

/// Which values replace the calls.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seed {
    /// The calls are not replaced.
    None,
    First,
    /// Other random values, and the time at which this run began.
    Second,
}

/// Each replacement starts with one of these, or is a plain function.
const MARKS: [&str; 3] = ["printf `%.[2]*[1]s`", "(toDate `", "(print `"];

/// Text to put in the place of a function's name, which takes the same arguments. None if its result is always the
/// same. It has no quotes, since it may be inside a YAML string that goes to `tpl`.
fn replacement(function: &str, seed: Seed) -> Option<String> {
    static NOW: LazyLock<String> = LazyLock::new(|| {
        let elapsed = UNIX_EPOCH.elapsed().unwrap_or_default();
        let now = Timestamp::from_second(elapsed.as_secs().cast_signed());
        now.unwrap_or_default().to_string()
    });
    let pick = |first, second| if seed == Seed::Second { second } else { first };
    let run_of = |letter| format!("{} (repeat 4096 `{letter}`)", MARKS[0]);
    Some(match function {
        "randAlphaNum" | "randAlpha" | "randAscii" | "randBytes" => run_of(pick("x", "z")),
        "randNumeric" => run_of(pick("1", "2")),
        "randInt" => pick("min", "max").into(),
        "uuidv4" => format!(
            "(print `{}-0000-4000-8000-000000000000`)",
            pick("aaaaaaaa", "bbbbbbbb")
        ),
        "now" => format!(
            "(toDate `2006-01-02T15:04:05Z07:00` `{}`)",
            pick("2000-01-01T00:00:00Z", NOW.as_str())
        ),
        // A fixed result would hide a change to their arguments, or show a password. They get only the warning.
        "ago" | "bcrypt" | "encryptAES" | "genCA" | "genPrivateKey" | "genSelfSignedCert"
        | "genSignedCert" | "htpasswd" | "shuffle" => function.into(),
        _ => return None,
    })
}

/// A template with the calls replaced. None if it has none.
fn seeded(text: &str, seed: Seed) -> Option<String> {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)\{\{.*?\}\}"));
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?s)/\*.*?\*/|"(?:[^"\\]|\\.)*"|`[^`]*`|[.$]?\w+"#));
    if !text.contains("{{") {
        return None;
    }

    let mut has_calls = false;
    let replaced = ACTION.replace_all(text, |action: &Captures| {
        let token = |token: &Captures| {
            let other = replacement(&token[0], seed);
            has_calls |= other.is_some();
            other.unwrap_or_else(|| token[0].to_owned())
        };
        TOKEN.replace_all(&action[0], token).into_owned()
    });
    has_calls.then(|| replaced.into_owned())
}

impl Seed {
    /// Rewrites the templates and the values files of a copy, with the dependencies that were put there.
    pub(super) fn apply_to_copy(self, copy: &TempCopy) -> io::Result<()> {
        if self == Self::None {
            return Ok(());
        }
        let mut walk = ignore::WalkBuilder::new(copy.location(""));
        let all = walk.standard_filters(false).build().flatten();
        for entry in all.filter(|it| it.file_type().is_some_and(|it| it.is_file())) {
            let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
            if let Some(text) = seeded(&text, self) {
                std::fs::write(entry.path(), text)?;
            }
        }
        Ok(())
    }
}

/// Runs `build` once, or twice if the unit has a chart with such a call, and Knative objects.
pub(super) fn build(
    unit: &Unit,
    inputs: &Inputs,
    build: impl Fn(&Recipe, Seed) -> Result<Built, BuildFailure>,
) -> Result<Built, BuildFailure> {
    let with = |seed| {
        let mut recipe = unit.recipe.clone();
        if let Recipe::Helm(recipe) = &mut recipe {
            for text in recipe.values.iter_mut().filter_map(Values::text_mut) {
                *text = seeded(text, seed).unwrap_or(text.clone());
            }
        }
        recipe
    };
    let has_chart = !unit.is_plain() && inputs.has_chart();
    let has_calls = |file| seeded(&unit.files.text(file), Seed::First).is_some();
    if !has_chart || !(inputs.paths().any(has_calls) || with(Seed::First) != unit.recipe) {
        return build(&unit.recipe, Seed::None);
    }
    // What looks like a call may be text for another program, which Helm only passes on.
    let attempt = |seed| build(&with(seed), seed).ok().filter(|it| !has_marks(it));
    let Some(mut first) = attempt(Seed::First) else {
        return build(&unit.recipe, Seed::None);
    };
    if !first.has_knative() && !unit.hints.defines_serving_object {
        return Ok(first);
    }
    let Some(mut second) = attempt(Seed::Second) else {
        return build(&unit.recipe, Seed::None);
    };
    // If the time decides which objects or fields exist, the build with the current time is the right one.
    if shape(&first) != shape(&second) {
        std::mem::swap(&mut first, &mut second);
    }
    let mut warnings = Vec::new();
    for (one, other) in first.knative_objects().zip(second.knative_objects()) {
        let one = Manifest::new(one.body.clone(), one.origin.clone(), &unit.namespace);
        let fields = one.body.leaves().into_iter();
        let unstable = fields.filter(|(path, value)| path.follow(&other.body) != *value);
        warnings.extend(unstable.map(|(path, _)| one.locate(warning(path))));
    }
    first.input.diagnostics.extend(warnings);
    second.input.diagnostics = first.input.diagnostics.clone();
    first.second = Some(Arc::new(second));
    Ok(first)
}

/// Chooses the builds to compare: the first build of each side, unless that would hide a change or give two Revisions
/// the same name.
pub(crate) fn comparable(base: &mut Arc<Built>, head: &mut Arc<Built>) {
    let Some(second) = head.second.clone() else {
        return;
    };
    let earlier = base.second.clone().unwrap_or_else(|| base.clone());
    let are_alike =
        |a: &Built, b: &Built| bodies(a.knative_objects()).eq(bodies(b.knative_objects()));
    if are_alike(base, head) {
        if !are_alike(&earlier, &second) {
            (*base, *head) = (earlier, second);
        }
        return;
    }
    let template = |manifest: &Manifest| manifest.body["spec"]["template"].clone();
    let name = |manifest: &Manifest| template(manifest)["metadata"]["name"].text();
    let manifests = Arc::make_mut(head).input.manifests.iter_mut();
    let manifests = manifests.filter(|it| is_for_serving(it));
    for (manifest, other) in manifests.zip(second.knative_objects()) {
        let is_reused = |old: &Manifest| {
            old.identity() == manifest.identity()
                && name(old) == name(manifest)
                && template(old) != template(manifest)
        };
        if name(manifest) != name(other)
            && other.identity() == manifest.identity()
            && base.knative_objects().any(is_reused)
        {
            *manifest = other.clone();
        }
    }
}

fn shape(built: &Built) -> Vec<FieldPath> {
    let fields = built.knative_objects().flat_map(|it| it.body.leaves());
    fields.map(|(path, _)| path).collect()
}

fn has_marks(built: &Built) -> bool {
    let mut fields = built.objects().flat_map(|it| it.body.leaves());
    let has_mark = |value: &Value| MARKS.iter().any(|mark| value.str().contains(mark));
    fields.any(|(_, value)| has_mark(value))
}

fn warning(field: FieldPath) -> Diagnostic {
    let message = format!(
        "the chart gives `{field}` another value at every build, from the time or a random function"
    );
    let help = "each upgrade or sync changes the value, and in a template that creates a new Revision. knplan plans with a placeholder; derive the value from the chart's values instead";
    let warning = Diagnostic::warning(Code::UnstableChart, message);
    warning.on(field).help(help)
}
