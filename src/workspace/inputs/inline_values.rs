//! The inline Helm values of a release that cannot be planned. Each placeholder in them is replaced with a fixed word.

use crate::value::Value;
use crate::workspace::placeholder::placeholders;
use crate::yaml;

pub(crate) const UNKNOWN: &str = "unknown";

#[derive(Clone, Default)]
pub(crate) struct InlineValues {
    /// YAML documents. A later one overrides an earlier one.
    pub texts: Vec<String>,
    /// Helm's `--set`.
    pub arguments: Vec<String>,
    /// Whether the release has other values too, which cannot be read.
    pub is_partial: bool,
}

impl InlineValues {
    /// Reads the `spec` of an Application or a HelmRelease, or one source of an Application.
    pub(crate) fn of(spec: &Value) -> Self {
        let mut inline = Self {
            is_partial: !spec["valuesFrom"].is_empty(),
            ..Self::default()
        };
        for options in [spec, &spec["helm"]] {
            inline.add(&options["values"]);
            inline.add(&options["valuesObject"]);
            inline.set(&options["parameters"]);
        }
        let single = [&spec["source"], &spec["template"]["spec"]].into_iter();
        let inner = single.chain(spec["sources"].items());
        for part in inner.filter(|it| it.is_map()) {
            inline.extend(Self::of(part));
        }
        inline
    }

    /// Reads a template, which is not valid YAML until it is filled in.
    pub(crate) fn of_text(text: &str) -> Self {
        let mut inline = Self::default();
        for document in text.split("\n---") {
            match yaml::read_value(&filled_in(document)) {
                Ok(object) => inline.extend(Self::of(&object["spec"])),
                Err(_) => inline.is_partial |= document.contains("values"),
            }
        }
        inline
    }

    /// Adds a map of values, or a string of YAML that holds one.
    pub(crate) fn add(&mut self, values: &Value) {
        let values = match values.as_str() {
            Some(text) => yaml::read_value(&filled_in(text))
                .ok()
                .filter(|it| it.exists() || text.is_empty()),
            None => Some(values.replace_strings(&|text| Some(filled_in(text).into()))),
        };
        match values {
            Some(values) if values.is_map() => self.texts.push(yaml::to_string(&values)),
            Some(Value::Null) => {}
            _ => self.is_partial = true,
        }
    }

    /// Adds a list of parameters, each with a `name` and a `value`.
    pub(crate) fn set(&mut self, parameters: &Value) {
        for parameter in parameters.items() {
            let (name, value) = (parameter["name"].str(), parameter["value"].scalar_string());
            let assignment = format!("--set={name}={value}");
            self.arguments.push(filled_in(&assignment));
        }
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.texts.extend(other.texts);
        self.arguments.extend(other.arguments);
        self.is_partial |= other.is_partial;
    }
}

/// Replaces each placeholder with `UNKNOWN`. In a text of several lines, a line with nothing but a placeholder, such as
/// `{{ end }}`, is dropped.
pub(crate) fn filled_in(text: &str) -> String {
    let mut filled = String::new();
    for line in text.split_inclusive('\n') {
        let mut own = line.to_owned();
        for found in Vec::from_iter(placeholders(line)).into_iter().rev() {
            own.replace_range(found, UNKNOWN);
        }
        if own == line || own.trim() != UNKNOWN || !text.contains('\n') {
            filled.push_str(&own);
        }
    }
    filled
}
