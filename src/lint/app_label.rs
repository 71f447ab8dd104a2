//! A selector that takes a Service's pods to have its name as their label `app`. Its code is `rewritten-name`.
//!
//! `makeLabels` sets that label to the Revision's name, unless the template has it.

use super::surroundings::Surroundings;
use crate::api::keys;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Value};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// The spread constraints and the affinities of a source's own pods.
pub(super) fn check_own(
    key: &Key,
    source: &Manifest,
    surroundings: &Surroundings,
) -> Vec<Diagnostic> {
    let spec = Field::root(&source.body)
        .at("spec")
        .at("template")
        .at("spec");
    let mut terms: Vec<Field> = spec.at("topologySpreadConstraints").each().collect();
    if let Some(affinity) = spec.get("affinity") {
        for kind in ["podAffinity", "podAntiAffinity"] {
            terms.extend(affinity.at(kind).at(REQUIRED).each());
            terms.extend(affinity.at(kind).at(PREFERRED).at_each("podAffinityTerm"));
        }
    }
    let mut warnings = Vec::new();
    for term in terms {
        if !looks_elsewhere(&term)
            && let Some(app) = selected_app(term.at("labelSelector"))
            && app.str() == key.name
            && misses(key, source, surroundings)
        {
            warnings.push(warning("this selects", key).on(app));
        }
    }
    warnings
}

/// For an object that selects pods. The warning is placed in the source that it misses, which a builder has traced.
pub(super) fn check_neighbour(
    manifest: &Manifest,
    surroundings: &Surroundings,
) -> Option<Diagnostic> {
    let app = app_selected_by(manifest)?;
    for kind in [Kind::KnativeService, Kind::Configuration] {
        let key = Key::new(kind, &manifest.namespace, app.str());
        if let Some(source) = surroundings.planned.sources.get(&key)
            && misses(&key, source, surroundings)
        {
            let name = Field::root(&source.body).at("metadata").at("name");
            let subject = format!("{} selects", manifest.title());
            return Some(source.locate(warning(&subject, &key).on(name)));
        }
    }
    None
}

/// The `app` of the pods in its own namespace that an object applies to.
pub(super) fn app_selected_by(manifest: &Manifest) -> Option<Field<'_>> {
    let field = match manifest.body["kind"].str() {
        "PodDisruptionBudget" | "PodMonitor" => "selector",
        "NetworkPolicy" => "podSelector",
        _ => return None,
    };
    let spec = Field::root(&manifest.body).at("spec");
    if looks_elsewhere(&spec) {
        return None;
    }
    selected_app(spec.get(field)?)
}

/// The values of `app` among the labels that a manifest may give to pods.
pub(super) fn apps_of(manifest: &Manifest) -> Vec<&str> {
    let mut apps = Vec::new();
    if manifest.body["kind"].str() == "Pod" {
        collect_apps(&manifest.body, &mut apps);
    } else {
        collect_apps(&manifest.body["spec"], &mut apps);
    }
    apps
}

/// Each kind of workload has its pods' labels at a depth of its own.
fn collect_apps<'a>(value: &'a Value, apps: &mut Vec<&'a str>) {
    for labels in ["labels", "podLabels"] {
        apps.extend(value[labels][keys::APP].as_str());
    }
    for (_, inner) in value.map().iter() {
        collect_apps(inner, apps);
    }
}

fn looks_elsewhere(term: &Value) -> bool {
    !term["namespaces"].is_empty() || term["namespaceSelector"].exists()
}

/// The one value that a selector asks of `app`.
fn selected_app(selector: Field<'_>) -> Option<Field<'_>> {
    if let Some(app) = selector.at("matchLabels").get(keys::APP) {
        return Some(app);
    }
    let mut expressions = selector.at("matchExpressions").each();
    let of_app =
        expressions.find(|it| it["key"].str() == keys::APP && it["operator"].str() == "In")?;
    let mut values = of_app.at("values").each();
    if values.len() == 1 {
        values.next()
    } else {
        None
    }
}

/// Another workload may have the label, and be the one that is meant.
fn misses(key: &Key, source: &Manifest, surroundings: &Surroundings) -> bool {
    let labels = &source.body["spec"]["template"]["metadata"]["labels"];
    !labels[keys::APP].exists() && !surroundings.has_app(&key.namespace, &key.name)
}

fn warning(subject: &str, key: &Key) -> Diagnostic {
    let label = quote(&format!("app: {}", key.name));
    let message = format!(
        "{subject} {label}, and so none of these pods: Knative sets their `app` to the Revision's name"
    );
    let own_label = match key.kind {
        Kind::KnativeService => keys::SERVICE,
        _ => keys::CONFIGURATION,
    };
    let help =
        format!("select by `{own_label}`, or add {label} to `spec.template.metadata.labels`");
    Diagnostic::warning(Code::RewrittenName, message).help(help)
}
