//! A Configuration makes a Revision for each generation of its template, and tracks the latest that is ready.

use super::context::{Context, Halt, Outcome};
use crate::api::conditions::{Condition, READY, Status};
use crate::api::{keys, names};
use crate::cluster::Index;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, Object};
use crate::value::{FieldPath, Value, omit_empty};

const REVISION_FAILED: &str = "RevisionFailed";

pub(super) fn reconcile(
    context: &mut Context,
    configuration: &Object,
    status: &mut Status,
) -> Outcome {
    let latest = match existing_revision(context, configuration) {
        Ok(Some(existing)) => existing,
        Ok(None) => create_revision(context, configuration, status)?,
        Err(taken) => {
            status.mark(READY, Condition::failed(REVISION_FAILED, &taken.message));
            return Err(context.fail(taken));
        }
    };
    status.set("latestCreatedRevisionName", latest.name());
    if let Some(ready) = latest_ready(context, configuration, &latest) {
        status.set("latestReadyRevisionName", ready.name());
    }
    let readiness = Condition::of(latest.status(), READY);
    if readiness.is_false() {
        status.mark(
            READY,
            Condition::failed(
                REVISION_FAILED,
                &format!("{} has failed: {}", latest.key, readiness.message),
            ),
        );
    } else if Condition::ready(&latest).is_true() {
        status.mark(READY, Condition::TRUE);
    } else if status["latestReadyRevisionName"].str() != latest.name() {
        status.mark(READY, Condition::default());
    }
    Ok(())
}

pub(super) fn generation_of(revision: &Object) -> Option<i64> {
    revision.labels()[keys::CONFIGURATION_GENERATION]
        .str()
        .parse()
        .ok()
}

/// The Revision for the present template, if there is one. The error is for a name that another Revision has.
pub(super) fn existing_revision(
    context: &mut Context,
    configuration: &Object,
) -> Result<Option<Object>, Diagnostic> {
    let template = &configuration.spec()["template"];
    let is_current =
        |revision: &Object| generation_of(revision) == Some(configuration.generation());
    let Some(name) = template["metadata"]["name"].as_str() else {
        return Ok(context
            .list(Kind::Revision, Index::Configuration, &configuration.key)
            .into_iter()
            .find(is_current));
    };
    let problem = match context.get(&configuration.key.sibling(Kind::Revision, name)) {
        Some(revision) if !revision.is_controlled_by(configuration) => "belongs to something else",
        Some(revision)
            if !is_current(&revision)
                && !semantically_equal(&template["spec"], revision.spec()) =>
        {
            "has another spec"
        }
        found => return Ok(found),
    };
    Err(Diagnostic::error(
        Code::NotOwned,
        format!("the Revision `{name}` exists already, and {problem}"),
    )
    .on(FieldPath::of(&["spec", "template", "metadata", "name"]))
    .help("choose a name that has not been used, or remove the name to have one generated"))
}

fn create_revision(
    context: &mut Context,
    configuration: &Object,
    status: &mut Status,
) -> Outcome<Object> {
    let desired = revision(configuration, context.timestamp());
    if context.get(&desired.key).is_some() {
        let message = format!(
            "the name that Knative generates for the next Revision, `{}`, is taken",
            desired.name()
        );
        let finding =
            Diagnostic::error(Code::NotOwned, message).on(FieldPath::of(&["spec", "template"]));
        return Err(context
            .fail(finding.help("give the template a name of its own, or delete that Revision")));
    }
    if !configuration.spec()["template"]["metadata"]["resourceVersion"].is_empty() {
        let message =
            "the cluster creates no Revision from a template that has a `resourceVersion`";
        status.mark(READY, Condition::failed(REVISION_FAILED, message));
        let field = FieldPath::of(&["spec", "template", "metadata", "resourceVersion"]);
        return Err(context.fail(
            Diagnostic::error(Code::ChildRefused, message)
                .on(field)
                .help("remove it"),
        ));
    }
    context.save(desired).inspect_err(|Halt| {
        status.mark(
            READY,
            Condition::failed(REVISION_FAILED, "the cluster refuses the new Revision"),
        )
    })
}

/// Mirrors `MakeRevision`.
fn revision(configuration: &Object, now: Value) -> Object {
    let template = &configuration.spec()["template"];
    let name = template["metadata"]["name"].as_str().map_or_else(
        || names::revision(configuration.name(), configuration.generation()),
        Into::into,
    );
    let mut revision = Object::new(
        configuration.key.sibling(Kind::Revision, name),
        template.clone(),
    );
    // The API server sets these afresh, whatever the template says.
    for field in ["uid", "generation", "creationTimestamp", "managedFields"] {
        revision.set_metadata(field, Value::Null);
    }
    revision
        .entry("metadata")
        .append("ownerReferences", [configuration.as_controller()]);

    let (labels, annotations) = (configuration.labels(), configuration.annotations());
    let mut own = revision.labels().clone();
    own.set(keys::CONFIGURATION, configuration.name());
    own.set(keys::CONFIGURATION_UID, configuration.uid());
    own.set(
        keys::CONFIGURATION_GENERATION,
        configuration.generation().to_string(),
    );
    own.set(
        keys::ROUTING_STATE,
        if annotations.contains(keys::ROUTES) {
            "active"
        } else {
            "pending"
        },
    );
    let inherited =
        [keys::SERVICE, keys::SERVICE_UID].map(|key| (key.into(), omit_empty(&labels[key])));
    revision.set_labels(
        own.union(
            &inherited
                .into_iter()
                .filter(|(_, value)| value.exists())
                .collect(),
        ),
    );

    let inherited = [
        (keys::CREATOR, &annotations[keys::LAST_MODIFIER]),
        (keys::ROUTES, &annotations[keys::ROUTES]),
        (keys::ROUTING_STATE_MODIFIED, &now),
    ];
    inherited
        .into_iter()
        .filter(|(_, value)| value.exists())
        .for_each(|(key, value)| revision.set_annotation(key, value));
    revision
}

/// Mirrors `findAndSetLatestReadyRevision`: the newest that is ready, and never one older than the last such.
fn latest_ready(context: &mut Context, configuration: &Object, latest: &Object) -> Option<Object> {
    if Condition::ready(latest).is_true() {
        return Some(latest.clone());
    }
    let revisions = context.list(Kind::Revision, Index::Configuration, &configuration.key);
    let previous = revisions.iter().find(|revision| {
        revision.name() == configuration.status()["latestReadyRevisionName"].str()
    });
    let range = previous.map(|previous| {
        generation_of(previous).unwrap_or(configuration.generation())..=configuration.generation()
    });
    let is_in_range = |revision: &Object| {
        range
            .as_ref()
            .is_none_or(|range| generation_of(revision).is_some_and(|each| range.contains(&each)))
    };
    revisions
        .iter()
        .filter(|revision| is_in_range(revision) && Condition::ready(revision).is_true())
        .max_by_key(|revision| generation_of(revision))
        .cloned()
}
