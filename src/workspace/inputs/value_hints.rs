//! Guesses whether something that cannot be built deploys Knative objects. The word "knative" inside an unrelated value
//! does not count.

use super::files::Files;
use crate::input::{ContentHints, is_knative_address};
use crate::settings::SYSTEM_NAMESPACE;
use crate::value::{Map, Text, Value};
use crate::yaml;

/// The values that switch a chart to a Knative Service, as in `kind: knative`.
const SWITCHES: [&str; 3] = ["knative", "knativeservice", "ksvc"];
/// A key that contains one of these only names something, and switches nothing on.
const NAMING: [&str; 8] = [
    "name", "folder", "title", "label", "tag", "job", "regex", "team",
];
/// The values under a key that contains one of these monitor Knative, and do not deploy it.
const MONITORING: [&str; 5] = ["dashboard", "scrape", "monitor", "alert", "rules"];

/// Looks at the `spec` of a GitOps object, or at a part of one.
pub(crate) fn in_spec(spec: &Value) -> bool {
    let [chart, path, repo_url, url] = ["chart", "path", "repoURL", "url"].map(|it| spec[it].str());
    // The fields are also judged together, so that the folder `eventing` of the repository `knative/docs` does not
    // count.
    let address = format!("{repo_url} {url} {chart} {path}");
    let has_sign = |(key, value): (&Text, &Value)| match key.as_str() {
        "namespace" | "targetNamespace" => value.str() == SYSTEM_NAMESPACE,
        "values" | "valuesObject" | "patches" | "postRenderers" => in_values(value),
        "parameters" => value.items().iter().any(in_parameter),
        // The parameters of a template may stand for a chart, a path or a namespace.
        "elements" => value.items().iter().any(|element| {
            let mut parameters = element.map().iter();
            parameters.any(|(_, it)| is_knative_address(it.str())) || in_values(element)
        }),
        _ => in_spec(value),
    };
    [chart, path, &address].into_iter().any(is_knative_address)
        || spec.items().iter().any(in_spec)
        || spec.map().iter().any(has_sign)
}

pub(crate) fn in_values_file(files: &Files, file: &str) -> bool {
    files.hints(file).defines_knative() || in_values(&files.value(file))
}

pub(crate) fn in_values(values: &Value) -> bool {
    match values {
        // Values and objects are often YAML in a string.
        Value::Str(text) if text.contains(':') => {
            ContentHints::of(text).defines_knative()
                || yaml::read_value(text).is_ok_and(|it| it.as_str().is_none() && in_values(&it))
        }
        Value::List(items) => items.iter().any(in_values),
        _ => values.map().iter().any(|(key, it)| in_entry(key, it)),
    }
}

fn in_entry(key: &str, value: &Value) -> bool {
    let is_named_for_it = is_knative_address(key);
    let key = key.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| key.contains(word));
    // A key with a dot is an annotation, or else a file's name or a host.
    if is_named_for_it && key.contains(".knative.dev/") {
        return true;
    }
    if has_any(&MONITORING) {
        return ContentHints::of(&value.to_string()).defines_knative();
    }
    let word = value.str().to_lowercase().replace(['-', '_'], "");
    let is_of_serving = value.str().starts_with("serving.knative.dev") || word == "knativeserving";
    (is_named_for_it && !key.contains('.'))
        || (SWITCHES.contains(&word.as_str()) && !has_any(&NAMING))
        || (is_of_serving && matches!(key.as_str(), "apiversion" | "group" | "kind"))
        || in_values(value)
}

fn in_parameter(parameter: &Value) -> bool {
    in_values(&nested(parameter["name"].str(), &parameter["value"]))
}

/// The nested values that Helm makes of `--set a.b.c=value`.
pub(crate) fn nested(name: &str, value: &Value) -> Value {
    let mut values = value.clone();
    for key in name.replace("\\.", "\0").rsplit('.') {
        values = Value::Map(Map::new().with(&key.replace('\0', "."), values));
    }
    values
}
