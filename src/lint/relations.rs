//! Running the rules that need more than one object.

use rustc_hash::{FxHashMap, FxHashSet};

use super::related::{
    Planned, Purpose, Reference, RelatedObjects, delivers_events, references_of,
    references_of_pinned,
};
use super::written::revision_in;
use super::{
    app_label, blocked_connection, causes, deleted_broker, denied_request, impossible_revision,
    lost_host, missing_reference, renamed_reference, replaced_list, uncertified_host,
    unevaluated_policy, unexpanded_variable, unhashed_reference, unshared_volume, unusable_issuer,
    wrong_address,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Manifest};
use crate::value::Field;

/// Adds to the diagnostics of a plan whose controllers have run.
pub(crate) fn check_relations(planned: &Planned, diagnostics: &mut Vec<Diagnostic>) {
    let related = RelatedObjects::new(planned);
    let mut warnings = Vec::new();
    for (key, parent) in planned.parents {
        let found = check_manifest(key, parent, &related);
        warnings.extend(found.into_iter().map(|warning| parent.locate(warning)));
    }
    for account in accounts_in_use(&related) {
        let found = check_references(account, &related);
        warnings.extend(found.into_iter().map(|warning| account.locate(warning)));
    }
    for manifest in planned.manifests {
        let found = check_other(manifest, &related);
        warnings.extend(found.into_iter().map(|warning| manifest.locate(warning)));
        warnings.extend(app_label::check_selector(manifest, &related));
    }
    // An object that this change does not apply can be broken only by a deletion.
    for manifest in planned.staying.iter().filter(|it| delivers_events(it)) {
        for reference in references_of(manifest, &related) {
            if related.was_there(&reference.target) {
                let found = check_reference(&reference, &related);
                warnings.extend(found.into_iter().map(|warning| manifest.locate(warning)));
            }
        }
    }
    warnings.extend(blocked_connection::check(planned));
    warnings.extend(denied_request::check(planned));
    warnings.extend(unusable_issuer::check(planned));
    warnings.extend(lost_host::check(&related));
    warnings.extend(deleted_broker::check(&related));
    warnings.extend(unevaluated_policy::check(planned));
    for diagnostic in diagnostics.iter_mut() {
        explain_mapping(planned, diagnostic);
    }
    merge(warnings, diagnostics);
}

/// The ServiceAccounts of the input that have pull secrets, and that the pods of a Knative object run as.
fn accounts_in_use<'a>(related: &RelatedObjects<'a>) -> Vec<&'a Manifest> {
    let mut accounts = Vec::new();
    if !related.knows_any_data() {
        return accounts;
    }
    let inventory = related.inventory(Kind::ServiceAccount);
    let mut seen = FxHashSet::default();
    for (key, parent) in related.planned.parents {
        let Some(revision) = revision_in(key.kind, Field::root(&parent.body)) else {
            continue;
        };
        let name = revision["spec"]["serviceAccountName"].as_str();
        let account = key.sibling(Kind::ServiceAccount, name.unwrap_or("default"));
        if let Some(manifest) = inventory.manifest(&account)
            && manifest.body["imagePullSecrets"].exists()
            && seen.insert(account)
        {
            accounts.push(manifest);
        }
    }
    accounts
}

/// Adds the cause to a controller's diagnostic about a DomainMapping, which may give only the symptom.
fn explain_mapping(planned: &Planned, diagnostic: &mut Diagnostic) {
    let key = match &diagnostic.subject {
        Some(subject) if subject.kind == Kind::DomainMapping.name() => Key::new(
            Kind::DomainMapping,
            &subject.namespace,
            subject.name.clone(),
        ),
        _ => return,
    };
    match (diagnostic.code, planned.parents.get(&key)) {
        (Code::ChildRefused, _) => uncertified_host::reword_refusal(&key.name, diagnostic),
        (Code::NotOwned, Some(mapping)) if is_claimed_elsewhere(&key, planned) => {
            causes::blame_namespace(mapping, diagnostic);
        }
        _ => {}
    }
}

fn is_claimed_elsewhere(mapping: &Key, planned: &Planned) -> bool {
    let claim = planned
        .after
        .get(&mapping.with_kind(Kind::ClusterDomainClaim));
    claim.is_some_and(|claim| claim.spec()["namespace"].str() != mapping.namespace)
}

fn check_manifest(key: &Key, parent: &Manifest, related: &RelatedObjects) -> Vec<Diagnostic> {
    let planned = related.planned;
    let mut warnings = check_references(parent, related);
    warnings.extend(app_label::check_own(key, parent, related));
    warnings.extend(replaced_list::check(parent));
    warnings.extend(unexpanded_variable::check(parent));
    warnings.extend(uncertified_host::check(
        key,
        planned.after,
        planned.settings,
    ));
    if key.kind == Kind::DomainMapping {
        warnings.extend(renamed_reference::check_host(parent));
    }
    let traffic = Field::root(&parent.body).at("spec").at("traffic");
    for pin in traffic.at_each("revisionName") {
        warnings.extend(check_pin(key, parent, pin, related));
    }
    warnings
}

/// Checks ConfigMaps and the objects of Knative Eventing.
fn check_other(manifest: &Manifest, related: &RelatedObjects) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if manifest.body["kind"].str() == Kind::ConfigMap.name() {
        let settings = related.planned.settings;
        warnings.extend(renamed_reference::check_settings(manifest, settings));
    } else if delivers_events(manifest) {
        warnings.extend(wrong_address::check(manifest, related));
        warnings.extend(check_references(manifest, related));
    }
    warnings
}

fn check_pin(
    key: &Key,
    parent: &Manifest,
    pin: Field,
    related: &RelatedObjects,
) -> Vec<Diagnostic> {
    let planned = related.planned;
    let Some(revision) = planned.after.get(&key.sibling(Kind::Revision, pin.str())) else {
        if planned.has_dump || pin.str().is_empty() {
            return Vec::new();
        }
        let renamed = renamed_reference::check_pin(parent, pin, related);
        return Vec::from_iter(renamed.or_else(|| impossible_revision::check(key, pin, related)));
    };
    // An older Revision still uses the objects that its template referred to, even if no manifest does any more.
    let mut warnings = Vec::new();
    for reference in references_of_pinned(parent, revision, related) {
        warnings.extend(missing_reference::check_pinned(&reference, related));
    }
    let at_pin = warnings.into_iter().map(|warning| warning.on(pin));
    at_pin.collect()
}

fn check_references(manifest: &Manifest, related: &RelatedObjects) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for reference in references_of(manifest, related) {
        warnings.extend(check_reference(&reference, related));
    }
    warnings
}

fn check_reference(reference: &Reference, related: &RelatedObjects) -> Vec<Diagnostic> {
    if !related.has(&reference.target) {
        if related.may_have(&reference.target) {
            return Vec::new();
        }
        // Prefer a diagnostic that explains why the target is missing.
        let warning = unhashed_reference::check(reference, related)
            .or_else(|| renamed_reference::check(reference, related))
            .or_else(|| missing_reference::check_absent(reference, related));
        return Vec::from_iter(warning);
    }
    let mut warnings = missing_reference::check_contents(reference, related);
    if reference.target.kind == Kind::PersistentVolumeClaim {
        warnings.extend(unshared_volume::check(reference, related));
    }
    if reference.purpose == Purpose::TlsSecret {
        warnings.extend(uncertified_host::check_own(reference, related));
    }
    warnings
}

/// Keeps one diagnostic for each reference. An error wins over a warning, and a warning over `assumed-reference`.
fn merge(warnings: Vec<Diagnostic>, diagnostics: &mut Vec<Diagnostic>) {
    if warnings.is_empty() {
        return;
    }
    let about = |it: &Diagnostic| Some((it.subject.clone()?, it.path.clone()?));
    let mut by_field = FxHashMap::default();
    for (index, diagnostic) in diagnostics.iter().enumerate() {
        if diagnostic.is_error()
            || matches!(
                diagnostic.code,
                Code::MissingReference | Code::AssumedReference
            )
        {
            by_field.extend(about(diagnostic).map(|field| (field, index)));
        }
    }
    for warning in warnings {
        let Some(index) = about(&warning).and_then(|field| by_field.remove(&field)) else {
            diagnostics.push(warning);
            continue;
        };
        let existing = &mut diagnostics[index];
        if existing.code == Code::AssumedReference {
            *existing = warning;
        } else if warning.code == Code::RenamedReference {
            existing.help = Some(format!(
                "{}\n{}",
                warning.message,
                warning.help.as_deref().unwrap_or_default()
            ));
        }
    }
}
