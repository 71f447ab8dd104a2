//! The rules of each kind that users write. Mirrors the `Validate` methods of Knative's API types.

use super::{annotations, autoscaling, pod, traffic};
use crate::api::keys;
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::Kind;
use crate::kube::names::Form;
use crate::kube::validation::rules::required;
use crate::settings::Settings;
use crate::value::Field;

pub(super) fn validate(
    kind: Kind,
    object: Field,
    is_update: bool,
    settings: &Settings,
    findings: &mut Findings,
) {
    let (metadata, spec) = (object.at("metadata"), object.at("spec"));
    if kind == Kind::DomainMapping {
        return domain_mapping(metadata, spec, settings, findings);
    }
    name(metadata, kind.name(), findings);
    match kind {
        Kind::Revision => {
            owner_label(metadata, keys::CONFIGURATION, "Configuration", findings);
            autoscaling::validate(metadata.at("annotations"), &settings.autoscaler, findings);
            if !is_update {
                pod::validate(spec, settings, findings);
            }
        }
        _ => annotations::no_autoscaling(metadata.at("annotations"), kind, findings),
    }
    if matches!(kind, Kind::Configuration | Kind::Route) {
        owner_label(metadata, keys::SERVICE, "Service", findings);
    }
    if matches!(kind, Kind::KnativeService | Kind::Configuration) {
        template(
            spec.at("template"),
            metadata["name"].str(),
            settings,
            findings,
        );
    }
    if matches!(kind, Kind::KnativeService | Kind::Route) {
        annotations::whole_seconds(keys::ROLLOUT_DURATION, metadata.at("annotations"), findings);
        traffic::validate(spec.at("traffic"), kind, findings);
    }
}

fn name(metadata: Field, kind: &str, findings: &mut Findings) {
    if metadata["name"].is_empty() && metadata["generateName"].exists() {
        findings.error(
            Code::MissingField,
            metadata.at("name"),
            "`kubectl apply` cannot use `generateName`",
            "give the object a `name`",
        );
    } else {
        Form::LetterFirstLabel.check(metadata.at("name"), &format!("name for a {kind}"), findings);
    }
    name_prefix(metadata, findings);
}

fn name_prefix(metadata: Field, findings: &mut Findings) {
    if let Some(prefix) = metadata.get("generateName") {
        let completed = prefix
            .str()
            .strip_suffix('-')
            .map_or(prefix.str().to_owned(), |stem| format!("{stem}a"));
        if !Form::LetterFirstLabel.fits(&completed) {
            let message = format!("a name cannot start with {}", quote(prefix.str()));
            findings.error(
                Code::InvalidName,
                prefix,
                message,
                Form::LetterFirstLabel.rule(),
            );
        }
    }
}

/// Knative keeps these labels for the objects that it makes itself.
fn owner_label(metadata: Field, label: &str, owner_kind: &str, findings: &mut Findings) {
    let Some(label) = metadata.at("labels").get(label) else {
        return;
    };
    if !metadata["ownerReferences"]
        .items()
        .iter()
        .any(|owner| owner["kind"].str() == owner_kind && owner["name"] == *label)
    {
        let message = format!(
            "this label says that the {owner_kind} {} owns the object, and it does not",
            quote(label.str())
        );
        findings.error(
            Code::Reserved,
            label,
            message,
            "remove the label; Knative sets it on what it creates",
        );
    }
}

fn template(template: Field, parent: &str, settings: &Settings, findings: &mut Findings) {
    let metadata = template.at("metadata");
    name_prefix(metadata, findings);
    if let Some(name) = metadata.get("name") {
        Form::LetterFirstLabel.check(name, "name for a Revision", findings);
        if Form::LetterFirstLabel.fits(name.str())
            && !name
                .str()
                .strip_prefix(parent)
                .is_some_and(|rest| rest.starts_with('-'))
        {
            let message = format!(
                "a Revision's name must start with {}",
                quote(&format!("{parent}-"))
            );
            let help = format!(
                "write {}, or remove the name to have one generated",
                quote(&format!("{parent}-{}", name.str()))
            );
            findings.error(Code::InvalidName, name, message, help);
        }
    }
    autoscaling::validate(metadata.at("annotations"), &settings.autoscaler, findings);
    annotations::of_template(metadata.at("annotations"), findings);
    pod::validate(template.at("spec"), settings, findings);
}

fn domain_mapping(metadata: Field, spec: Field, settings: &Settings, findings: &mut Findings) {
    let name = metadata.at("name");
    let form = if name.str().ends_with('.') {
        Form::Subdomain
    } else {
        Form::Host
    };
    form.check(name, "host name to map", findings);
    if name
        .str()
        .ends_with(&format!(".{}", settings.cluster_domain))
    {
        let message = format!(
            "a host under `{}` cannot be mapped",
            settings.cluster_domain
        );
        findings.error(
            Code::Reserved,
            name,
            message,
            "use a domain of your own; every Service has a cluster-local name already",
        );
    }
    if let Some(prefix) = metadata.get("generateName") {
        findings.error(
            Code::UnsupportedField,
            prefix,
            "a DomainMapping's name is its host, and cannot be generated",
            "remove `generateName`",
        );
    }
    let reference = spec.at("ref");
    let parts = ["apiVersion", "kind", "name"].map(|key| reference.at(key));
    if parts.iter().all(|part| part.is_empty()) {
        let help = "add `spec.ref`, with the `apiVersion`, `kind` and `name` of a Service";
        findings.error(
            Code::MissingField,
            reference,
            "this DomainMapping has no target",
            help,
        );
    } else {
        parts
            .into_iter()
            .for_each(|part| _ = required(part, findings));
    }
    if let Some(group) = reference.get("group") {
        findings.error(
            Code::UnsupportedField,
            group,
            "a DomainMapping does not take `group`",
            "put the group in `apiVersion`, as in `serving.knative.dev/v1`",
        );
    }
    if reference["namespace"] != metadata["namespace"] {
        let message = "a DomainMapping can only point into its own namespace";
        findings.error(
            Code::Conflict,
            reference.at("namespace"),
            message,
            "remove this, and put the DomainMapping beside its target",
        );
    }
}
