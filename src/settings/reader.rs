//! Reading typed values from one ConfigMap, with errors that name the key and its line.

use super::config_map::ConfigMap;
use super::config_maps::ConfigMaps;
use super::history::releases_reading;
use super::names::is_read_by_serving;
use super::release::{Release, Releases};
use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::go::strconv;
use crate::kube::duration::Duration;
use crate::kube::quantity::Quantity;
use crate::source::Place;
use crate::value::{FieldPath, Map, NULL, Text, Value};
use crate::yaml;

/// These releases trim whitespace from string settings, but not from numbers, booleans or modes.
const TRIMS_TEXT: Releases = Releases::since("1.19");

/// Parses a setting that holds a map in YAML, or nothing.
pub(super) fn yaml_map(text: &str) -> Option<Value> {
    let value = yaml::read_value(text).ok()?;
    (value.is_map() || !value.exists()).then_some(value)
}

pub(super) fn plain_text<'a>(written: &'a str, release: &Release) -> &'a str {
    if release.is_in(TRIMS_TEXT) {
        written.trim()
    } else {
        written
    }
}

/// A whole number with the key that sets it, so that an error can name both.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub key: &'static str,
    pub value: i64,
}

/// Where a method takes several keys, they are spellings of one setting, and the first that is present wins.
///
/// A method gives None if the setting is absent, or if its value is bad and has been reported.
pub(super) struct Reader<'a> {
    map: Option<&'a ConfigMap>,
    name: &'static str,
    pub release: &'static Release,
    diagnostics: Vec<Diagnostic>,
    known_keys: Vec<&'static str>,
    /// The keys that count as absent.
    left_out: Vec<Text>,
    /// The keys for which this pass has found an error.
    refused: Vec<Text>,
    /// The keys whose values could not be read, so that their defaults stand in for them.
    unparsed: Vec<&'static str>,
}

/// The name of each ConfigMap, with the keys that Knative reads there.
pub(super) type KnownKeys = Vec<(&'static str, Vec<&'static str>)>;

/// What the readers of all ConfigMaps share.
pub(super) struct Readers<'a> {
    pub config_maps: &'a ConfigMaps,
    pub release: &'static Release,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub known_keys: KnownKeys,
}

impl Readers<'_> {
    /// Runs `read` on the ConfigMap of this name.
    ///
    /// A cluster never runs with values that Knative refuses, such as a timeout above the maximum timeout. So the
    /// ConfigMap is read again without them, until the remaining values are valid together.
    pub(crate) fn run<T>(&mut self, name: &'static str, read: impl Fn(&mut Reader) -> T) -> T {
        let map = self.config_maps.get(name);
        let overwritten = map.iter().flat_map(|map| &map.overwritten);
        let mut reader = Reader {
            map,
            name,
            release: self.release,
            diagnostics: Vec::new(),
            known_keys: Vec::new(),
            left_out: overwritten.map(|key| Text::from(*key)).collect(),
            refused: Vec::new(),
            unparsed: Vec::new(),
        };
        // Wrong types in an ingress's section of `spec.config` are reported by `operator_schema` instead.
        let operator = self.config_maps.operator.as_ref();
        if is_read_by_serving(name) || !operator.is_some_and(|it| it.sections.contains_key(name)) {
            reader.check_types();
        }
        // A value of the wrong type is still used, since it is clear what was meant.
        reader.refused.clear();
        let mut settings = read(&mut reader);
        self.diagnostics.append(&mut reader.diagnostics);
        self.known_keys
            .push((name, std::mem::take(&mut reader.known_keys)));
        while reader.leave_out_refused() {
            settings = read(&mut reader);
        }
        settings
    }
}

impl<'a> Reader<'a> {
    fn check_types(&mut self) {
        let written = self.written();
        if written.exists() && !written.is_map() {
            let message = format!("the data of `{}` must be a map", self.name);
            let help = "write `key: \"value\"` lines";
            self.report(
                "",
                Diagnostic::error(Code::InvalidSettings, message).help(help),
            );
        }
        for (key, value) in written.map().iter() {
            if self.has_wrong_type(key) {
                let problem = format!("must be a string, but kubectl reads {}", value.describe());
                self.invalid(key, &problem, "put the value in quotes");
                if let (Some(map), Some(error)) = (self.map, self.diagnostics.last_mut())
                    && value.scalar_text().is_some()
                {
                    let origin = map.origin_of(key);
                    origin.blame_template(&FieldPath::of(&[key]), error);
                }
            }
            if !key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            {
                let help = "use only letters, digits, `-`, `_` and `.`";
                self.invalid(key, "cannot be a key of a ConfigMap", help);
            }
        }
    }

    /// Returns false if there is no more to leave out.
    fn leave_out_refused(&mut self) -> bool {
        let mut refused = std::mem::take(&mut self.refused);
        refused.retain(|key| !self.left_out.contains(key));
        let has_more = !refused.is_empty();
        self.left_out.append(&mut refused);
        has_more
    }

    /// The text of a key, unless it counts as absent.
    fn value_of(&self, key: &str) -> Option<&'a str> {
        let text = self.data()[key].as_str()?;
        let is_left_out = self.left_out.iter().any(|other| other == key);
        (!is_left_out).then_some(text)
    }

    /// Marks keys as known. For keys that affect no object, and whose values Knative does not validate.
    pub(crate) fn accept(&mut self, keys: &[&'static str]) {
        self.known_keys.extend(keys);
    }

    /// Knative also parses a key's older spelling, even when the newer one overrides it.
    fn check_older_spellings(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        parses: fn(&str) -> bool,
    ) {
        let mut is_overruled = false;
        for key in keys {
            let Some(text) = self.value_of(key) else {
                continue;
            };
            if is_overruled && !parses(text) && !self.has_wrong_type(key) {
                let help = format!(
                    "remove it, or use {wanted}; Knative parses it even when `{}` is set",
                    keys[0]
                );
                self.invalid(key, &format!("cannot be {}", quote(text)), &help);
            }
            is_overruled = true;
        }
    }

    fn written(&self) -> &'a Value {
        self.map.map_or(&NULL, |map| &map.written)
    }

    /// Whether a value is not a string. That has already been reported, and needs no second error.
    pub(crate) fn has_wrong_type(&self, key: &str) -> bool {
        !matches!(self.written()[key], Value::Str(_) | Value::Null)
    }

    pub(crate) fn place_of(&self, key: &str) -> Option<Place> {
        Some(self.map?.origin_of(key).key(&FieldPath::of(&[key])))
    }

    pub(crate) fn data(&self) -> &'a Map {
        self.map.map_or(NULL.map(), |map| &map.data)
    }

    /// The key that is present, and its value. A key that only a later release reads counts as absent.
    pub(crate) fn find(&mut self, keys: &[&'static str]) -> Option<(&'static str, &'a str)> {
        self.known_keys.extend(keys);
        let (key, text) = keys
            .iter()
            .find_map(|&key| Some((key, self.value_of(key)?)))?;
        for other in keys {
            let differs = |its: &str| !its.eq_ignore_ascii_case(text);
            if self.value_of(other).is_some_and(differs)
                && !self.refused.iter().any(|it| it == other)
            {
                let help = format!("remove it, and set only `{key}`");
                self.ignored(other, &format!("is overruled by `{key}`"), &help);
            }
        }
        let came_later = releases_reading(self.name, key).first_after(self.release);
        came_later.is_none().then_some((key, text))
    }

    pub(crate) fn text(&mut self, keys: &[&'static str]) -> Option<Text> {
        let (_, text) = self.find(keys)?;
        Some(plain_text(text, self.release).into())
    }

    /// `wanted` describes a good value: "a whole number".
    pub(crate) fn parsed<T>(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let (key, text) = self.find(keys)?;
        let parsed = parse(text);
        if parsed.is_none() && !self.has_wrong_type(key) {
            let problem = format!("cannot be {}", quote(text));
            self.invalid(key, &problem, &format!("use {wanted}"));
            self.unparsed.push(key);
        }
        parsed
    }

    /// Like `parsed`, but trims the value first in the releases that trim strings.
    pub(crate) fn parsed_text<T>(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let release = self.release;
        self.parsed(keys, wanted, |text| parse(plain_text(text, release)))
    }

    pub(crate) fn flag(&mut self, keys: &[&'static str]) -> Option<bool> {
        let wanted = "\"true\" or \"false\"";
        self.check_older_spellings(keys, wanted, |text| strconv::parse_bool(text).is_some());
        self.parsed(keys, wanted, strconv::parse_bool)
    }

    pub(crate) fn integer(&mut self, keys: &[&'static str], min: i64) -> Option<i64> {
        let wanted = match min {
            i64::MIN => "a whole number".into(),
            _ => format!("a whole number, {min} or more"),
        };
        self.check_older_spellings(keys, &wanted, |text| text.parse::<i64>().is_ok());
        let parse = |text: &str| text.parse().ok().filter(|number| *number >= min);
        self.parsed(keys, &wanted, parse)
    }

    pub(crate) fn float(
        &mut self,
        key: &'static str,
        wanted: &str,
        fits: impl Fn(f64) -> bool,
    ) -> Option<f64> {
        let parse = |text| strconv::parse_float(text).filter(|number| fits(*number));
        self.parsed(&[key], wanted, parse)
    }

    pub(crate) fn duration(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        fits: impl Fn(Duration) -> bool,
    ) -> Option<Duration> {
        self.check_older_spellings(keys, wanted, |text| Duration::parse(text).is_some());
        let parse = |text| Duration::parse(text).filter(|duration| fits(*duration));
        self.parsed(keys, wanted, parse)
    }

    pub(crate) fn quantity(&mut self, keys: &[&'static str]) -> Option<Quantity> {
        let wanted = "a quantity, such as `250m` or `512Mi`";
        self.check_older_spellings(keys, wanted, |text| Quantity::parse(text).is_some());
        self.parsed(keys, wanted, Quantity::parse)
    }

    /// One of a few words, trimmed and in exactly that case.
    pub(crate) fn choice(
        &mut self,
        keys: &[&'static str],
        choices: &[&'static str],
    ) -> Option<&'static str> {
        let parse = |text| choices.iter().copied().find(|choice| *choice == text);
        self.lenient_if_release_unknown(|reader| reader.parsed_text(keys, &one_of(choices), parse))
    }

    /// One of a few words, in any case. An empty value stands for the default.
    pub(crate) fn mode(
        &mut self,
        keys: &[&'static str],
        modes: &[&'static str],
    ) -> Option<&'static str> {
        let parse = |text: &str| match text {
            "" => Some(""),
            _ => modes
                .iter()
                .copied()
                .find(|mode| mode.eq_ignore_ascii_case(text)),
        };
        self.lenient_if_release_unknown(|reader| reader.parsed(keys, &one_of(modes), parse))
    }

    /// The allowed values differ between releases, so with a release that knplan does not know, an unknown value is
    /// only a warning.
    fn lenient_if_release_unknown<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.diagnostics.len();
        let word = read(self);
        for diagnostic in &mut self.diagnostics[first..] {
            if diagnostic.is_error() && !self.release.is_known() {
                self.release.downgrade_to_warning(diagnostic);
            }
        }
        word
    }

    /// `problem` completes a sentence that starts with the key: "must be a string".
    pub(crate) fn invalid(&mut self, key: &str, problem: &str, help: &str) {
        let message = format!("{} in `{}` {problem}", quote(key), self.name);
        self.report(
            key,
            Diagnostic::error(Code::InvalidSettings, message).help(help),
        );
    }

    /// Like `invalid`, for a value that is wrong only together with that of `other`.
    pub(crate) fn conflict(&mut self, key: &str, other: &'static str, problem: &str, help: &str) {
        if self.unparsed.contains(&other) {
            // `other` has its own error, and the conflict is only with the default that replaced it.
            self.refused.push(key.into());
        } else {
            self.invalid(key, problem, help);
        }
    }

    /// Reports it if `lower` is above `upper`, on whichever of the two is written.
    pub(crate) fn require_order(&mut self, lower: Number, upper: Number) {
        if lower.value <= upper.value {
            return;
        }
        let message = format!(
            "in `{}`, `{}` is {}, which is above `{}`, {}",
            self.name, lower.key, lower.value, upper.key, upper.value
        );
        let (key, help) = match self.value_of(lower.key) {
            Some(_) => (lower.key, "change one of the two".to_owned()),
            None => {
                let help = format!(
                    "the {} is a default; also set `{}`, to {} or less",
                    lower.value, lower.key, upper.value
                );
                (upper.key, help)
            }
        };
        if self.unparsed.contains(&lower.key) || self.unparsed.contains(&upper.key) {
            // As in `conflict`.
            self.refused.push(key.into());
            return;
        }
        self.report(
            key,
            Diagnostic::error(Code::InvalidSettings, message).help(help),
        );
    }

    pub(crate) fn ignored(&mut self, key: &str, problem: &str, help: &str) {
        if self.has_wrong_type(key) && self.known_keys.contains(&key) {
            return;
        }
        self.report(key, ignored(self.name, key, problem).help(help));
    }

    /// Warns of a key that Knative reads, but that does not do what its author meant. `problem` is as in `invalid`.
    pub(crate) fn warn_unintended(&mut self, key: &str, problem: &str, help: &str) {
        let message = format!("{} in `{}` {problem}", quote(key), self.name);
        self.report(
            key,
            Diagnostic::warning(Code::IgnoredSetting, message).help(help),
        );
    }

    fn report(&mut self, key: &str, diagnostic: Diagnostic) {
        if diagnostic.is_error() {
            self.refused.push(key.into());
        }
        if let Some(map) = self.map {
            self.diagnostics.push(at_key(diagnostic, map, key));
        }
    }
}

/// `problem` completes a sentence that starts with the key: "is not a setting".
pub(super) fn ignored(name: &str, key: &str, problem: &str) -> Diagnostic {
    let message = format!(
        "{} in {} {problem}, so Knative ignores it",
        quote(key),
        quote(name)
    );
    Diagnostic::warning(Code::IgnoredSetting, message)
}

pub(super) fn at_key(diagnostic: Diagnostic, map: &ConfigMap, key: &str) -> Diagnostic {
    let place = map.origin_of(key).value(&FieldPath::of(&[key]));
    diagnostic.at(place).on(FieldPath::of(&["data", key]))
}
