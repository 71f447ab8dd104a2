//! Reading typed values from one ConfigMap, with errors that name the key and its line.

use super::config_maps::ConfigMap;
use crate::diagnostic::{Code, Diagnostic, nearest, one_of, quote};
use crate::kube::duration::Duration;
use crate::kube::go;
use crate::kube::quantity::Quantity;
use crate::value::{FieldPath, Map, NULL, Text, Value};
use crate::yaml;

/// For a setting that holds a map in YAML, or nothing.
pub(super) fn yaml_map(text: &str) -> Option<Value> {
    yaml::read_value(text)
        .ok()
        .filter(|value| value.is_map() || !value.exists())
}

/// Several keys mean several spellings of one setting. The first that is present wins.
pub(super) struct Reader<'a> {
    map: Option<&'a ConfigMap>,
    name: &'static str,
    diagnostics: &'a mut Vec<Diagnostic>,
    asked: Vec<&'static str>,
}

impl<'a> Reader<'a> {
    pub fn run<T>(
        map: Option<&'a ConfigMap>,
        name: &'static str,
        diagnostics: &'a mut Vec<Diagnostic>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut reader = Self {
            map,
            name,
            diagnostics,
            asked: Vec::new(),
        };
        if map.is_some_and(|map| map.data.exists() && !map.data.is_map()) {
            reader.report(
                "",
                Diagnostic::error(
                    Code::InvalidSettings,
                    format!("the data of `{name}` must be a map"),
                )
                .help("write `key: \"value\"` lines"),
            );
        }
        for (key, value) in reader
            .data()
            .iter()
            .filter(|(_, value)| value.exists() && value.as_str().is_none())
        {
            reader.invalid(
                key,
                &format!("must be a string, but kubectl reads {}", value.describe()),
                "put the value in quotes",
            );
        }
        let settings = read(&mut reader);
        for key in reader
            .data()
            .keys()
            .filter(|key| !reader.asked.contains(&key.as_str()))
            .collect::<Vec<_>>()
        {
            if let Some(near) = nearest(key, reader.asked.iter().copied()) {
                reader.ignored(key, "is not a setting", &format!("did you mean `{near}`?"));
            }
        }
        settings
    }

    pub fn data(&self) -> &'a Map {
        self.map.map_or(&NULL, |map| &map.data).map()
    }

    /// The key that is present, and its value.
    pub fn find(&mut self, keys: &[&'static str]) -> Option<(&'static str, &'a str)> {
        self.asked.extend(keys);
        let data = self.data();
        keys.iter().find_map(|&key| {
            data.get(key)
                .filter(|value| matches!(value, Value::Str(_) | Value::Null))
                .map(|value| (key, value.str()))
        })
    }

    /// Knative trims what it reads as plain text, and nothing that it reads as a number, a flag or a mode.
    pub fn text(&mut self, keys: &[&'static str]) -> Option<Text> {
        self.find(keys).map(|(_, text)| text.trim().into())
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
        if parsed.is_none() {
            self.invalid(
                key,
                &format!("cannot be {}", quote(text)),
                &format!("use {wanted}"),
            );
        }
        parsed
    }

    /// A `text` that has to parse.
    pub fn parsed_text<T>(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        self.parsed(keys, wanted, |text| parse(text.trim()))
    }

    pub fn flag(&mut self, keys: &[&'static str]) -> Option<bool> {
        self.parsed(keys, "\"true\" or \"false\"", go::parse_bool)
    }

    pub fn integer(&mut self, keys: &[&'static str], least: i64) -> Option<i64> {
        let wanted = if least == i64::MIN {
            "a whole number".into()
        } else {
            format!("a whole number, {least} or more")
        };
        self.parsed(keys, &wanted, |text| {
            text.parse().ok().filter(|number| *number >= least)
        })
    }

    pub fn float(
        &mut self,
        key: &'static str,
        wanted: &str,
        fits: impl Fn(f64) -> bool,
    ) -> Option<f64> {
        self.parsed(&[key], wanted, |text| {
            go::parse_float(text).filter(|number| fits(*number))
        })
    }

    pub fn duration(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        fits: impl Fn(Duration) -> bool,
    ) -> Option<Duration> {
        self.parsed(keys, wanted, |text| {
            Duration::parse(text).filter(|duration| fits(*duration))
        })
    }

    pub fn quantity(&mut self, keys: &[&'static str]) -> Option<Quantity> {
        self.parsed(
            keys,
            "a quantity, such as `250m` or `512Mi`",
            Quantity::parse,
        )
    }

    /// A `text` that must be one of a few.
    pub fn choice(
        &mut self,
        keys: &[&'static str],
        choices: &[&'static str],
    ) -> Option<&'static str> {
        self.parsed_text(keys, &one_of(choices), |text| {
            choices.iter().copied().find(|choice| *choice == text)
        })
    }

    /// One of a few words, in any case, and with an empty value standing for the default.
    pub fn mode(&mut self, keys: &[&'static str], modes: &[&'static str]) -> Option<&'static str> {
        self.parsed(keys, &one_of(modes), |text| {
            modes
                .iter()
                .chain(&[""])
                .copied()
                .find(|mode| mode.eq_ignore_ascii_case(text))
        })
    }

    /// `problem` completes a sentence that starts with the key: "must be a string".
    pub fn invalid(&mut self, key: &str, problem: &str, help: &str) {
        let message = format!("{} in `{}` {problem}", quote(key), self.name);
        self.report(
            key,
            Diagnostic::error(Code::InvalidSettings, message).help(help),
        );
    }

    /// Reports that the setting `lower` is above `upper`, on whichever of the two is written.
    pub fn require_order(&mut self, lower: (&str, i64), upper: (&str, i64)) {
        if lower.1 > upper.1 {
            let message = format!(
                "in `{}`, `{}` is {}, which is above `{}`, {}",
                self.name, lower.0, lower.1, upper.0, upper.1
            );
            let key = if self.data().contains(lower.0) {
                lower.0
            } else {
                upper.0
            };
            self.report(
                key,
                Diagnostic::error(Code::InvalidSettings, message).help("change one of the two"),
            );
        }
    }

    pub fn ignored(&mut self, key: &str, problem: &str, help: &str) {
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
