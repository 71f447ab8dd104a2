//! A Configuration makes a Revision for each generation of its template, and tracks the latest that is ready.

use std::rc::Rc;

use super::context::{Context, Halt, Outcome};
use crate::api::conditions::{Condition, Conditions, READY};
use crate::api::keys::routing_state;
use crate::api::serving::{Configuration, ConfigurationStatus, Revision, RevisionSpec};
use crate::api::{Metadata, Status, keys, names};
use crate::cluster::Index;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Kind, Object};
use crate::readiness::configuration::{REVISION_FAILED, is_current, latest_ready};
use crate::value::{FieldPath, Text, Value, omit_empty};

pub(super) fn reconcile(
    context: &mut Context,
    configuration: &Configuration,
    status: &mut Status<ConfigurationStatus>,
) -> Outcome {
    let latest = match existing_revision(context, configuration) {
        Ok(Some(existing)) => existing,
        Ok(None) => create_revision(context, configuration, &mut status.conditions)?,
        Err(taken) => {
            mark_failed(&mut status.conditions, &taken.message);
            return Err(context.fail(taken));
        }
    };
    status.latest_created_revision_name = Some(latest.name().clone());
    if let Some(name) = latest_ready_name(context, configuration, &latest) {
        status.latest_ready_revision_name = Some(name);
    }

    let stored = latest.status.conditions.get(READY);
    if stored.is_false() {
        let message = format!("{} has failed: {}", latest.key(), stored.message);
        mark_failed(&mut status.conditions, &message);
    } else if latest.ready().is_true() {
        status.conditions.mark(READY, Condition::TRUE);
    } else if status.latest_ready_revision_name != status.latest_created_revision_name {
        status.conditions.mark(READY, Condition::UNKNOWN);
    }
    Ok(())
}

/// The Revision for the current template, if there is one. It is an error if the template has a name that another
/// Revision uses.
pub(super) fn existing_revision(
    context: &mut Context,
    configuration: &Configuration,
) -> Result<Option<Rc<Revision>>, Diagnostic> {
    let template = &configuration.spec.template;
    let Some(name) = template.own_name() else {
        let mut revisions = revisions(context, configuration).into_iter();
        return Ok(revisions.find(|revision| is_current(revision, configuration)));
    };
    let key = configuration.metadata.sibling(Kind::Revision, name.clone());
    let (Some(revision), Some(stored)) = (context.get(&key), context.get_stored(&key)) else {
        return Ok(None);
    };
    let problem = if !revision.is_controlled_by(configuration) {
        "belongs to something else"
    } else if !is_current(&revision, configuration) && !template.has_spec_of(&stored) {
        "has a different spec"
    } else {
        return Ok(Some(revision));
    };
    let message = format!("the Revision `{name}` exists already, and {problem}");
    Err(Diagnostic::error(Code::NotOwned, message)
        .on(FieldPath::of(&["spec", "template", "metadata", "name"]))
        .help("choose a name that has not been used, or remove the name to have one generated"))
}

fn create_revision(
    context: &mut Context,
    configuration: &Configuration,
    conditions: &mut Conditions,
) -> Outcome<Rc<Revision>> {
    let desired = revision(configuration, context.world.timestamp());
    let key = desired.key.clone();
    if context.get_stored(&key).is_some() {
        let message = format!(
            "the name that Knative generates for the next Revision, `{}`, is taken",
            key.name
        );
        let error = Diagnostic::error(Code::NotOwned, message)
            .on(FieldPath::of(&["spec", "template"]))
            .help("give the template a name of its own, or delete that Revision");
        return Err(context.fail(error));
    }
    let template = &configuration.spec.template;
    if !template.metadata.resource_version.is_empty() {
        let message =
            "the cluster creates no Revision from a template that has a `resourceVersion`";
        mark_failed(conditions, message);
        let field = FieldPath::of(&["spec", "template", "metadata", "resourceVersion"]);
        let error = Diagnostic::error(Code::ChildRefused, message)
            .on(field)
            .help("remove it");
        return Err(context.fail(error));
    }
    if context.save(desired).is_err() {
        mark_failed(conditions, "the cluster refuses the new Revision");
        return Err(Halt);
    }
    context.get(&key).ok_or(Halt)
}

/// Mirrors `MakeRevision`.
fn revision(configuration: &Configuration, now: Value) -> Object {
    let own = &configuration.metadata;
    let template = &configuration.spec.template;
    let name = match template.own_name() {
        Some(name) => name.clone(),
        None => names::revision(&own.name, own.generation),
    };
    let state = if own.annotations.contains(keys::ROUTES) {
        routing_state::ACTIVE
    } else {
        routing_state::PENDING
    };

    let inherited = |key: &str| omit_empty(&own.labels[key]);
    let generation = own.generation.to_string();
    let labels = template.metadata.labels.with_all(&mut [
        (keys::CONFIGURATION, own.name.clone().into()),
        (keys::CONFIGURATION_GENERATION, generation.into()),
        (keys::CONFIGURATION_UID, own.uid.clone().into()),
        (keys::ROUTING_STATE, state.into()),
        (keys::SERVICE, inherited(keys::SERVICE)),
        (keys::SERVICE_UID, inherited(keys::SERVICE_UID)),
    ]);
    let annotations = template.metadata.annotations.with_all(&mut [
        (keys::CREATOR, own.annotations[keys::LAST_MODIFIER].clone()),
        (keys::ROUTES, own.annotations[keys::ROUTES].clone()),
        (keys::ROUTING_STATE_MODIFIED, now),
    ]);

    template.to_revision(Metadata {
        labels,
        annotations,
        ..configuration.child(name)
    })
}

fn latest_ready_name(
    context: &mut Context,
    configuration: &Configuration,
    latest: &Revision,
) -> Option<Text> {
    if latest.ready().is_true() {
        return Some(latest.name().clone());
    }
    let revisions = revisions(context, configuration);
    let revisions: Vec<&Revision> = revisions.iter().map(Rc::as_ref).collect();
    let ready = latest_ready(configuration, &revisions, |each| each.ready().is_true())?;
    Some(ready.name().clone())
}

fn revisions(context: &mut Context, configuration: &Configuration) -> Vec<Rc<Revision>> {
    context.list::<RevisionSpec>(Index::Configuration, configuration.name())
}

fn mark_failed(conditions: &mut Conditions, message: &str) {
    conditions.mark(READY, Condition::failed(REVISION_FAILED, message));
}
