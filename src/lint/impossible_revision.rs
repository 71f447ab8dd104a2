//! Traffic for a Revision that cannot exist.

use super::related::{RelatedObjects, is_typo};
use crate::api::names;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, quote};
use crate::kube::{Key, Kind};
use crate::readiness::route::CHECKS_OWNERSHIP;
use crate::value::{Field, Text};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Traffic goes to a Revision that cannot exist",
    reason: "Git does not show which Revisions a cluster has, but it shows which names are possible. A Revision's \
        name starts with the name of its Service or Configuration, and a generated name ends in five digits. A Route \
        waits for every Revision that it names, even one that gets no traffic, and applies no change until they are \
        all ready.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "  traffic:",
            "  - revisionName: helo-00001",
            "    percent: 100",
        ],
    )]),
    remedy: "Correct the name. `kubectl get revisions` lists the existing Revisions, and `--live` checks against a \
        dump of the cluster.",
};

/// Why a name cannot be right, and what to do.
type Problem = (String, String);

/// `pin` is a `revisionName` in `traffic`, and names a Revision that is not in the plan.
pub(super) fn check(parent: &Key, pin: Field, related: &RelatedObjects) -> Option<Diagnostic> {
    let name = pin.str();
    let (reason, help) = of_another_service(parent, name, related)
        .or_else(|| of_deleted_owner(parent, name, related))
        .or_else(|| misnumbered(parent, name, related))
        .or_else(|| misspelt(parent, name, related))
        .or_else(|| without_history(parent, name, related))?;
    let message = format!(
        "the Route would never become ready, because it waits for the Revision {}: {reason}",
        quote(name)
    );
    Some(
        Diagnostic::warning(Code::ImpossibleRevision, message)
            .on(pin)
            .help(help),
    )
}

fn of_another_service(parent: &Key, name: &str, related: &RelatedObjects) -> Option<Problem> {
    let release = related.planned.settings.release;
    if parent.kind != Kind::KnativeService
        || !release.is_in(CHECKS_OWNERSHIP)
        || may_belong_to(name, &parent.name)
    {
        return None;
    }
    let reason = format!(
        "a Service routes only to its own Revisions, whose names start with `{}-`",
        parent.name
    );
    let help = match generated(name) {
        _ if name == "latest" => "write `latestRevision: true` instead".into(),
        Some((_, generation)) => {
            suggest(&parent.with_kind(Kind::Configuration), generation, related)
        }
        None => {
            "correct the name; to reach another Service's Revision, write a separate Route".into()
        }
    };
    Some((reason, help))
}

/// Deleting a Configuration deletes its Revisions.
fn of_deleted_owner(parent: &Key, name: &str, related: &RelatedObjects) -> Option<Problem> {
    let planned = related.planned;
    let mut deleted = None;
    for (end, _) in name.match_indices('-') {
        let owner = parent.sibling(Kind::Configuration, &name[..end]);
        if related.has(&owner) || related.may_have(&owner) {
            return None;
        }
        deleted = planned.before.get(&owner).or(deleted);
    }
    let written = &planned.before.root_of(deleted?).key;
    let reason = format!("this change deletes the {written}, and with it its Revisions");
    Some((
        reason,
        "keep it, or take the Revision out of `traffic`".into(),
    ))
}

/// A number with the wrong count of digits, as in `till-0002`.
fn misnumbered(parent: &Key, name: &str, related: &RelatedObjects) -> Option<Problem> {
    let (owner, number) = name.rsplit_once('-')?;
    let generation: i64 = number.parse().ok()?;
    let configuration = parent.sibling(Kind::Configuration, owner);
    let own_name = template_name(&configuration, related)?;
    let meant = names::revision(owner, generation.max(1));
    if !number.starts_with('0') || meant == name || !own_name.is_empty() {
        return None;
    }
    let reason = "Knative numbers Revisions with five digits, from 00001".into();
    Some((reason, suggest(&configuration, generation.max(1), related)))
}

/// A typo in a Configuration's name, or in the name that a template gives its Revision.
fn misspelt(parent: &Key, name: &str, related: &RelatedObjects) -> Option<Problem> {
    let inventory = related.inventory(Kind::Configuration);
    if let Some((owner, generation)) = generated(name) {
        let owner = parent.sibling(Kind::Configuration, owner);
        if related.has(&owner) || related.may_have(&owner) {
            return None;
        }
        let near = inventory.near(&owner)?;
        let reason = format!("your manifests have no {owner} to create it");
        let meant = parent.sibling(Kind::Configuration, near.clone());
        return Some((reason, suggest(&meant, generation, related)));
    }
    for owner in inventory.names_in_namespace_of(&parent.with_kind(Kind::Configuration)) {
        if name.starts_with(owner.as_str())
            && let Some(own_name) =
                template_name(&parent.sibling(Kind::Configuration, owner.clone()), related)
            && is_typo(name, &own_name)
        {
            return Some(("no template has that name".into(), did_you_mean(&own_name)));
        }
    }
    None
}

/// A Service that the change adds has only the Revision of its template.
fn without_history(parent: &Key, name: &str, related: &RelatedObjects) -> Option<Problem> {
    let planned = related.planned;
    let is_added = planned.has_base && planned.before.get(parent).is_none();
    if parent.kind != Kind::KnativeService || !is_added || !may_belong_to(name, &parent.name) {
        return None;
    }
    let first = planned.after.get(parent)?.status()["latestCreatedRevisionName"].as_str()?;
    let reason = format!(
        "this change adds the Service, which starts with only {}",
        quote(first)
    );
    let help = "name that Revision, or write `latestRevision: true`. If the cluster has the Service already, check with --live";
    Some((reason, help.into()))
}

fn may_belong_to(name: &str, owner: &str) -> bool {
    let has_prefix = name
        .strip_prefix(owner)
        .is_some_and(|rest| rest.starts_with('-'));
    has_prefix || names::generation_of(name, owner).is_some()
}

/// Splits a generated Revision name, such as `hello-00002`, into the Configuration's name and the generation.
fn generated(name: &str) -> Option<(&str, i64)> {
    let (owner, _) = name.rsplit_once('-')?;
    Some((owner, names::generation_of(name, owner)?))
}

/// The Revision name in a Configuration's template. Empty if Knative generates the names, and None if the input has no
/// such Configuration.
fn template_name(configuration: &Key, related: &RelatedObjects) -> Option<Text> {
    let presence = related
        .inventory(Kind::Configuration)
        .get(configuration)
        .last()?;
    Some(presence.manifest().body["spec"]["template"]["metadata"]["name"].text())
}

/// Suggests the Revision of this generation, or the first Revision if the change only now adds the Configuration.
fn suggest(configuration: &Key, generation: i64, related: &RelatedObjects) -> String {
    let planned = related.planned;
    let meant = names::revision(&configuration.name, generation);
    if planned.has_base
        && planned.before.get(configuration).is_none()
        && let Some(added) = planned.after.get(configuration)
        && let Some(first) = added.status()["latestCreatedRevisionName"].as_str()
        && first != meant
    {
        return format!(
            "this change adds {}, which starts with only {}. Name that Revision, or write `latestRevision: true`",
            quote(&configuration.name),
            quote(first)
        );
    }
    did_you_mean(&meant)
}

fn did_you_mean(name: &str) -> String {
    format!("did you mean {}?", quote(name))
}
