//! `rewritten-name`: a selector that expects the `app` label of a Service's pods to be the Service's name.
//!
//! `makeLabels` sets that label to the Revision's name, unless the template has it.

use super::related::RelatedObjects;
use crate::api::keys;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Value};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Checks the spread constraints and affinities in a Knative object's own template.
pub(super) fn check_own(key: &Key, parent: &Manifest, related: &RelatedObjects) -> Vec<Diagnostic> {
    let spec = Field::root(&parent.body)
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
            && misses(key, parent, related)
        {
            warnings.push(warning("this selects", key).on(app));
        }
    }
    warnings
}

/// Checks a PodDisruptionBudget, a PodMonitor or a NetworkPolicy. The warning points at the Service whose pods it
/// misses, because knplan knows the file and line of a Service even after a build.
pub(super) fn check_selector(manifest: &Manifest, related: &RelatedObjects) -> Option<Diagnostic> {
    let app = app_selected_by(manifest)?;
    for kind in [Kind::KnativeService, Kind::Configuration] {
        let key = Key::new(kind, &manifest.namespace, app.str());
        if let Some(parent) = related.planned.parents.get(&key)
            && misses(&key, parent, related)
        {
            let name = Field::root(&parent.body).at("metadata").at("name");
            let subject = format!("{} selects", manifest.title());
            return Some(parent.locate(warning(&subject, &key).on(name)));
        }
    }
    None
}

/// The value of `app` that an object selects among the pods of its own namespace.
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

fn looks_elsewhere(term: &Value) -> bool {
    !term["namespaces"].is_empty() || term["namespaceSelector"].exists()
}

/// The value that a selector requires of `app`, if it allows exactly one.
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

/// Whether `app: NAME` selects no pod. Another workload may have that label, and be the intended target.
fn misses(key: &Key, parent: &Manifest, related: &RelatedObjects) -> bool {
    let labels = &parent.body["spec"]["template"]["metadata"]["labels"];
    !labels[keys::APP].exists() && !related.has_app(&key.namespace, &key.name)
}

fn warning(subject: &str, key: &Key) -> Diagnostic {
    let label = quote(&format!("app: {}", key.name));
    let message = format!(
        "{subject} {label}, which matches none of these pods, since Knative sets their `app` to the Revision's name"
    );
    let own_label = match key.kind {
        Kind::KnativeService => keys::SERVICE,
        _ => keys::CONFIGURATION,
    };
    let help =
        format!("select by `{own_label}`, or add {label} to `spec.template.metadata.labels`");
    Diagnostic::warning(Code::RewrittenName, message).help(help)
}
