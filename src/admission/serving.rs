//! Validates the Knative Serving kinds that users write. Mirrors the `Validate` methods of Knative's API types.

use super::{annotations, autoscaling, traffic};
use crate::api::keys;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::Kind;
use crate::kube::names::Form;
use crate::kube::validation::rules::required;
use crate::settings::Settings;
use crate::value::Field;

/// None for a kind that has no pods.
pub(super) fn pod_spec(kind: Kind, object: Field<'_>) -> Option<Field<'_>> {
    match kind {
        Kind::KnativeService | Kind::Configuration => {
            Some(object.at("spec").at("template").at("spec"))
        }
        Kind::Revision => Some(object.at("spec")),
        _ => None,
    }
}

/// All but the pod spec.
pub(super) fn validate(
    kind: Kind,
    object: Field,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    let metadata = object.at("metadata");
    let spec = object.at("spec");
    if kind == Kind::DomainMapping {
        mapped_host(metadata, settings, diagnostics);
        mapping_target(spec.at("ref"), metadata, diagnostics);
        return;
    }
    name(metadata, kind.name(), diagnostics);
    match kind {
        Kind::Revision => {
            owner_label(metadata, keys::CONFIGURATION, "Configuration", diagnostics);
            autoscaling::validate(metadata.at("annotations"), settings, diagnostics);
        }
        _ => annotations::no_autoscaling(metadata.at("annotations"), kind, diagnostics),
    }
    if matches!(kind, Kind::Configuration | Kind::Route) {
        owner_label(metadata, keys::SERVICE, "Service", diagnostics);
    }
    if matches!(kind, Kind::KnativeService | Kind::Configuration) {
        template(
            spec.at("template"),
            metadata["name"].str(),
            settings,
            diagnostics,
        );
    }
    if matches!(kind, Kind::KnativeService | Kind::Route) {
        annotations::whole_seconds(
            keys::ROLLOUT_DURATION,
            metadata.at("annotations"),
            diagnostics,
        );
        traffic::validate(spec.at("traffic"), kind, diagnostics);
    }
}

fn name(metadata: Field, kind: &str, diagnostics: &mut Diagnostics) {
    if metadata["name"].is_empty() && metadata["generateName"].exists() {
        diagnostics.error(
            Code::MissingField,
            metadata.at("name"),
            "`kubectl apply` cannot use `generateName`",
            "give the object a `name`",
        );
    } else {
        Form::LetterFirstLabel.check(
            metadata.at("name"),
            &format!("name for a {kind}"),
            diagnostics,
        );
    }
    name_prefix(metadata, diagnostics);
}

fn name_prefix(metadata: Field, diagnostics: &mut Diagnostics) {
    let Some(prefix) = metadata.get("generateName") else {
        return;
    };
    // A prefix may end in a dash, since more will follow.
    let completed = match prefix.str().strip_suffix('-') {
        Some(stem) => format!("{stem}a"),
        None => prefix.str().to_owned(),
    };
    if !Form::LetterFirstLabel.fits(&completed) {
        let message = format!("a name cannot start with {}", quote(prefix.str()));
        let help = Form::LetterFirstLabel.rule();
        diagnostics.error(Code::InvalidName, prefix, message, help);
    }
}

/// Knative keeps these labels for the objects that it makes itself.
fn owner_label(metadata: Field, label: &str, owner_kind: &str, diagnostics: &mut Diagnostics) {
    let Some(label) = metadata.at("labels").get(label) else {
        return;
    };
    let mut owners = metadata["ownerReferences"].items().iter();
    if !owners.any(|owner| owner["kind"].str() == owner_kind && owner["name"] == *label) {
        let message = format!(
            "this label says that the {owner_kind} {} owns the object, and it does not",
            quote(label.str())
        );
        diagnostics.error(
            Code::Reserved,
            label,
            message,
            "remove the label; Knative sets it on what it creates",
        );
    }
}

fn template(template: Field, parent: &str, settings: &Settings, diagnostics: &mut Diagnostics) {
    let metadata = template.at("metadata");
    name_prefix(metadata, diagnostics);
    if let Some(name) = metadata.get("name") {
        revision_name(name, parent, diagnostics);
    }
    autoscaling::validate(metadata.at("annotations"), settings, diagnostics);
    annotations::of_template(metadata.at("annotations"), settings, diagnostics);
}

fn revision_name(name: Field, parent: &str, diagnostics: &mut Diagnostics) {
    Form::LetterFirstLabel.check(name, "name for a Revision", diagnostics);
    let prefix = format!("{parent}-");
    if Form::LetterFirstLabel.fits(name.str()) && !name.str().starts_with(&prefix) {
        let message = format!("a Revision's name must start with {}", quote(&prefix));
        let corrected = quote(&(prefix + name.str()));
        let help = format!("write {corrected}, or remove the name to have one generated");
        diagnostics.error(Code::InvalidName, name, message, help);
    }
}

/// A DomainMapping's name is the host that it maps.
fn mapped_host(metadata: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let name = metadata.at("name");
    // Knative takes a dot at the end, and Kubernetes then refuses it in a name.
    let form = if name.str().ends_with('.') {
        Form::Subdomain
    } else {
        Form::Host
    };
    form.check(name, "host name to map", diagnostics);
    let cluster_domain = &settings.cluster_domain;
    if name.str().ends_with(&format!(".{cluster_domain}")) {
        let message = format!("a host under `{cluster_domain}` cannot be mapped");
        let help = "use a domain of your own; every Service has a cluster-local name already";
        diagnostics.error(Code::Reserved, name, message, help);
    }
    if let Some(prefix) = metadata.get("generateName") {
        let message = "a DomainMapping's name is its host, and cannot be generated";
        diagnostics.error(
            Code::UnsupportedField,
            prefix,
            message,
            "remove `generateName`",
        );
    }
}

fn mapping_target(reference: Field, metadata: Field, diagnostics: &mut Diagnostics) {
    let parts = ["apiVersion", "kind", "name"].map(|key| reference.at(key));
    if parts.iter().all(|part| part.is_empty()) {
        let message = "this DomainMapping has no target";
        let help = "add `spec.ref`, with the `apiVersion`, `kind` and `name` of a Service";
        diagnostics.error(Code::MissingField, reference, message, help);
    } else {
        for part in parts {
            required(part, diagnostics);
        }
    }
    if let Some(group) = reference.get("group") {
        let message = "a DomainMapping does not take `group`";
        let help = "put the group in `apiVersion`, as in `serving.knative.dev/v1`";
        diagnostics.error(Code::UnsupportedField, group, message, help);
    }
    if reference["namespace"] != metadata["namespace"] {
        let message = "a DomainMapping can only point into its own namespace";
        let help = "remove this, and put the DomainMapping beside its target";
        diagnostics.error(Code::Conflict, reference.at("namespace"), message, help);
    }
}
