//! Running the rules that need more than one object.

use rustc_hash::{FxHashMap, FxHashSet};

use super::surroundings::{
    Planned, Purpose, Reference, Surroundings, delivers_events, references_of, references_of_pinned,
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
    let surroundings = Surroundings::new(planned);
    let mut warnings = Vec::new();
    for (key, source) in planned.sources {
        let found = check_source(key, source, &surroundings);
        warnings.extend(found.into_iter().map(|warning| source.locate(warning)));
    }
    for account in accounts_in_use(&surroundings) {
        let found = check_references(account, &surroundings);
        warnings.extend(found.into_iter().map(|warning| account.locate(warning)));
    }
    for manifest in planned.manifests {
        let found = check_other(manifest, &surroundings);
        warnings.extend(found.into_iter().map(|warning| manifest.locate(warning)));
        warnings.extend(app_label::check_neighbour(manifest, &surroundings));
    }
    // What this change does not apply can be broken only by a deletion.
    for manifest in planned.staying.iter().filter(|it| delivers_events(it)) {
        for reference in references_of(manifest, &surroundings) {
            if surroundings.was_there(&reference.target) {
                let found = check_reference(&reference, &surroundings);
                warnings.extend(found.into_iter().map(|warning| manifest.locate(warning)));
            }
        }
    }
    warnings.extend(blocked_connection::check(planned));
    warnings.extend(denied_request::check(planned));
    warnings.extend(unusable_issuer::check(planned));
    warnings.extend(lost_host::check(&surroundings));
    warnings.extend(deleted_broker::check(&surroundings));
    warnings.extend(unevaluated_policy::check(planned));
    for diagnostic in diagnostics.iter_mut() {
        explain_mapping(planned, diagnostic);
    }
    merge(warnings, diagnostics);
}

/// The ServiceAccounts of the input that have pull secrets, and that a source's pods run as.
fn accounts_in_use<'a>(surroundings: &Surroundings<'a>) -> Vec<&'a Manifest> {
    let mut accounts = Vec::new();
    if !surroundings.knows_any_data() {
        return accounts;
    }
    let inventory = surroundings.inventory(Kind::ServiceAccount);
    let mut seen = FxHashSet::default();
    for (key, source) in surroundings.planned.sources {
        let Some(revision) = revision_in(key.kind, Field::root(&source.body)) else {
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

/// The controllers say what happens to a DomainMapping, and not always why.
fn explain_mapping(planned: &Planned, diagnostic: &mut Diagnostic) {
    let key = match &diagnostic.subject {
        Some(subject) if subject.kind == Kind::DomainMapping.name() => Key::new(
            Kind::DomainMapping,
            &subject.namespace,
            subject.name.clone(),
        ),
        _ => return,
    };
    match (diagnostic.code, planned.sources.get(&key)) {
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
        .get(&mapping.namesake(Kind::ClusterDomainClaim));
    claim.is_some_and(|claim| claim.spec()["namespace"].str() != mapping.namespace)
}

fn check_source(key: &Key, source: &Manifest, surroundings: &Surroundings) -> Vec<Diagnostic> {
    let planned = surroundings.planned;
    let mut warnings = check_references(source, surroundings);
    warnings.extend(app_label::check_own(key, source, surroundings));
    warnings.extend(replaced_list::check(source));
    warnings.extend(unexpanded_variable::check(source));
    warnings.extend(uncertified_host::check(
        key,
        planned.after,
        planned.settings,
    ));
    if key.kind == Kind::DomainMapping {
        warnings.extend(renamed_reference::check_host(source));
    }
    let traffic = Field::root(&source.body).at("spec").at("traffic");
    for pin in traffic.at_each("revisionName") {
        warnings.extend(check_pin(key, source, pin, surroundings));
    }
    warnings
}

/// Nothing for a source.
fn check_other(manifest: &Manifest, surroundings: &Surroundings) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if manifest.body["kind"].str() == Kind::ConfigMap.name() {
        let settings = surroundings.planned.settings;
        warnings.extend(renamed_reference::check_settings(manifest, settings));
    } else if delivers_events(manifest) {
        warnings.extend(wrong_address::check(manifest, surroundings));
        warnings.extend(check_references(manifest, surroundings));
    }
    warnings
}

fn check_pin(
    key: &Key,
    source: &Manifest,
    pin: Field,
    surroundings: &Surroundings,
) -> Vec<Diagnostic> {
    let planned = surroundings.planned;
    let Some(revision) = planned.after.get(&key.sibling(Kind::Revision, pin.str())) else {
        if planned.has_dump || pin.str().is_empty() {
            return Vec::new();
        }
        let renamed = renamed_reference::check_pin(source, pin, surroundings);
        return Vec::from_iter(
            renamed.or_else(|| impossible_revision::check(key, pin, surroundings)),
        );
    };
    // An older Revision goes on using what its template named, which no manifest may show any more.
    let mut warnings = Vec::new();
    for reference in references_of_pinned(source, revision, surroundings) {
        warnings.extend(missing_reference::check_pinned(&reference, surroundings));
    }
    let at_pin = warnings.into_iter().map(|warning| warning.on(pin));
    at_pin.collect()
}

fn check_references(manifest: &Manifest, surroundings: &Surroundings) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for reference in references_of(manifest, surroundings) {
        warnings.extend(check_reference(&reference, surroundings));
    }
    warnings
}

fn check_reference(reference: &Reference, surroundings: &Surroundings) -> Vec<Diagnostic> {
    if !surroundings.has(&reference.target) {
        if surroundings.may_have(&reference.target) {
            return Vec::new();
        }
        // A cause says more than the absence does.
        let warning = unhashed_reference::check(reference, surroundings)
            .or_else(|| renamed_reference::check(reference, surroundings))
            .or_else(|| missing_reference::check_absent(reference, surroundings));
        return Vec::from_iter(warning);
    }
    let mut warnings = missing_reference::check_contents(reference, surroundings);
    if reference.target.kind == Kind::PersistentVolumeClaim {
        warnings.extend(unshared_volume::check(reference, surroundings));
    }
    if reference.purpose == Purpose::TlsSecret {
        warnings.extend(uncertified_host::check_own(reference, surroundings));
    }
    warnings
}

/// A field gets one diagnostic about its target. An error wins over a warning, and a warning over an assumption.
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
        let rival = &mut diagnostics[index];
        if rival.code == Code::AssumedReference {
            *rival = warning;
        } else if warning.code == Code::RenamedReference {
            rival.help = Some(format!(
                "{}\n{}",
                warning.message,
                warning.help.as_deref().unwrap_or_default()
            ));
        }
    }
}
