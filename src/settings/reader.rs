//! Reading typed values from one ConfigMap, with errors that name the key and its line.

use super::config_maps::{ConfigMap, ConfigMaps};
use super::history::releases_reading;
use super::release::{Release, Releases};
use crate::diagnostic::{Code, Diagnostic, nearest, one_of, quote};
use crate::kube::duration::Duration;
use crate::kube::go;
use crate::kube::quantity::Quantity;
use crate::value::{FieldPath, Map, NULL, Text, Value};
use crate::yaml;

/// Knative trims what it reads as plain text, and nothing that it reads as a number, a flag or a mode.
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
    diagnostics: &'a mut Vec<Diagnostic>,
    known_keys: Vec<&'static str>,
}

/// What the readers of all ConfigMaps share.
pub(super) struct Readers<'a> {
    pub config_maps: &'a ConfigMaps,
    pub release: &'static Release,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

impl Readers<'_> {
    /// Runs `read` on the ConfigMap of this name, and then warns of keys that were probably meant to have an effect.
    pub fn run<T>(&mut self, name: &'static str, read: impl FnOnce(&mut Reader) -> T) -> T {
        let mut reader = Reader {
            map: self.config_maps.get(name),
            name,
            release: self.release,
            diagnostics: self.diagnostics,
            known_keys: Vec::new(),
        };
        reader.check_types();
        let settings = read(&mut reader);
        reader.check_keys();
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
            }
        }
    }

    fn check_keys(&mut self) {
        for key in self.data().keys() {
            let releases = releases_reading(self.name, key);
            if let Some(first) = releases.first_after(self.release) {
                let problem = format!("came with {first}, and this is {}", self.release.name);
                self.ignored(key, &problem, "remove it, or upgrade Knative");
            } else if self.release.is_in(releases)
                && !self.known_keys.contains(&key.as_str())
                && let Some(near) = nearest(key, self.known_keys.iter().copied())
            {
                self.ignored(key, "is not a setting", &format!("did you mean `{near}`?"));
            }
        }
    }

    fn written(&self) -> &'a Value {
        self.map.map_or(&NULL, |map| &map.written)
    }

    /// Whether a value is no string. That has been reported, and needs no second error.
    pub fn has_wrong_type(&self, key: &str) -> bool {
        !matches!(self.written()[key], Value::Str(_) | Value::Null)
    }

    pub fn data(&self) -> &'a Map {
        self.map.map_or(NULL.map(), |map| &map.data)
    }

    /// The key that is present, and its value. A key that came with a later release counts as absent.
    pub fn find(&mut self, keys: &[&'static str]) -> Option<(&'static str, &'a str)> {
        self.known_keys.extend(keys);
        let data = self.data();
        let (key, text) = keys
            .iter()
            .find_map(|&key| Some((key, data[key].as_str()?)))?;
        let came_later = releases_reading(self.name, key).first_after(self.release);
        came_later.is_none().then_some((key, text))
    }

    pub fn text(&mut self, keys: &[&'static str]) -> Option<Text> {
        let (_, text) = self.find(keys)?;
        Some(plain_text(text, self.release).into())
    }

    /// `wanted` describes a good value: "a whole number".
    pub fn parsed<T>(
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
        }
        parsed
    }

    /// Like `parsed`, for a value that Knative reads as plain text first.
    pub fn parsed_text<T>(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let release = self.release;
        self.parsed(keys, wanted, |text| parse(plain_text(text, release)))
    }

    pub fn flag(&mut self, keys: &[&'static str]) -> Option<bool> {
        self.parsed(keys, "\"true\" or \"false\"", go::parse_bool)
    }

    pub fn integer(&mut self, keys: &[&'static str], least: i64) -> Option<i64> {
        let wanted = match least {
            i64::MIN => "a whole number".into(),
            _ => format!("a whole number, {least} or more"),
        };
        let parse = |text: &str| text.parse().ok().filter(|number| *number >= least);
        self.parsed(keys, &wanted, parse)
    }

    pub fn float(
        &mut self,
        key: &'static str,
        wanted: &str,
        fits: impl Fn(f64) -> bool,
    ) -> Option<f64> {
        let parse = |text| go::parse_float(text).filter(|number| fits(*number));
        self.parsed(&[key], wanted, parse)
    }

    pub fn duration(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        fits: impl Fn(Duration) -> bool,
    ) -> Option<Duration> {
        let parse = |text| Duration::parse(text).filter(|duration| fits(*duration));
        self.parsed(keys, wanted, parse)
    }

    pub fn quantity(&mut self, keys: &[&'static str]) -> Option<Quantity> {
        self.parsed(
            keys,
            "a quantity, such as `250m` or `512Mi`",
            Quantity::parse,
        )
    }

    /// One of a few words, trimmed and in exactly that case.
    pub fn choice(
        &mut self,
        keys: &[&'static str],
        choices: &[&'static str],
    ) -> Option<&'static str> {
        let parse = |text| choices.iter().copied().find(|choice| *choice == text);
        self.parsed_text(keys, &one_of(choices), parse)
    }

    /// One of a few words, in any case. An empty value stands for the default.
    pub fn mode(&mut self, keys: &[&'static str], modes: &[&'static str]) -> Option<&'static str> {
        let parse = |text: &str| match text {
            "" => Some(""),
            _ => modes
                .iter()
                .copied()
                .find(|mode| mode.eq_ignore_ascii_case(text)),
        };
        self.parsed(keys, &one_of(modes), parse)
    }

    /// `problem` completes a sentence that starts with the key: "must be a string".
    pub fn invalid(&mut self, key: &str, problem: &str, help: &str) {
        let message = format!("{} in `{}` {problem}", quote(key), self.name);
        self.report(
            key,
            Diagnostic::error(Code::InvalidSettings, message).help(help),
        );
    }

    /// Reports it if `lower` is above `upper`, on whichever of the two is written.
    pub fn require_order(&mut self, lower: Number, upper: Number) {
        if lower.value <= upper.value {
            return;
        }
        let message = format!(
            "in `{}`, `{}` is {}, which is above `{}`, {}",
            self.name, lower.key, lower.value, upper.key, upper.value
        );
        let key = if self.data().contains(lower.key) {
            lower.key
        } else {
            upper.key
        };
        let help = "change one of the two";
        self.report(
            key,
            Diagnostic::error(Code::InvalidSettings, message).help(help),
        );
    }

    pub fn ignored(&mut self, key: &str, problem: &str, help: &str) {
        if self.has_wrong_type(key) && self.known_keys.contains(&key) {
            return;
        }
        let message = format!(
            "{} in `{}` {problem}, so Knative ignores it",
            quote(key),
            self.name
        );
        self.report(
            key,
            Diagnostic::warning(Code::IgnoredSetting, message).help(help),
        );
    }

    fn report(&mut self, key: &str, mut diagnostic: Diagnostic) {
        diagnostic.place = self.map.map(|map| map.origin.value(&FieldPath::of(&[key])));
        self.diagnostics
            .push(diagnostic.on(FieldPath::of(&["data", key])));
    }
}
