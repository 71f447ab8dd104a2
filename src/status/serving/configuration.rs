//! The verdict on a Configuration.

use super::common::{
    Verdicts, begin, foreign, generation_not_observed, mark_absent, mark_not_owned, state_of,
    stored_failure,
};
use crate::api::conditions::{Condition, READY};
use crate::api::names;
use crate::api::serving::{Configuration, Revision};
use crate::cluster::Index;
use crate::kube::{Key, Kind};
use crate::readiness::configuration::{self as rules, REVISION_FAILED, is_current};
use crate::readiness::service::OUT_OF_DATE;
use crate::readiness::words::because;
use crate::status::dump::Dump;
use crate::status::id::Id;
use crate::status::verdict::{State, Verdict};

pub(super) fn evaluate(dump: &Dump, configuration: &Configuration, verdicts: &Verdicts) -> Verdict {
    let mut verdict = begin(dump, configuration, &[READY]);
    let key = newest(dump, configuration);
    if !configuration.is_observed() {
        verdict.is_outdated = true;
        let message = generation_not_observed(configuration);
        verdict.mark(READY, Condition::unknown(OUT_OF_DATE, &message));
    } else if let Some(taken) = foreign(dump, &configuration.key(), &key) {
        mark_not_owned(REVISION_FAILED, taken, READY, &mut verdict);
    } else if let Some(refusal) = refusal(configuration) {
        verdict.mark(READY, refusal);
    } else if let Some(of_revision) = verdicts.get(&Id::from(&key)) {
        follow(&key, of_revision, &mut verdict);
    } else {
        mark_absent(dump, &key, READY, &mut verdict);
    }
    verdict.conclude_from_ready();
    verdict
}

/// The Revision that the current template has or will have.
pub(super) fn newest(dump: &Dump, configuration: &Configuration) -> Key {
    let own = &configuration.metadata;
    if let Some(name) = configuration.spec.template.own_name() {
        return own.sibling(Kind::Revision, name.clone());
    }
    let revisions = revisions(dump, configuration);
    match revisions.iter().find(|it| is_current(it, configuration)) {
        Some(current) => current.key(),
        None => own.sibling(Kind::Revision, names::revision(&own.name, own.generation)),
    }
}

/// Where a Route that follows this Configuration sends its traffic.
pub(super) fn latest_ready(
    dump: &Dump,
    configuration: &Configuration,
    verdicts: &Verdicts,
) -> Option<Key> {
    let has_landed = |key: &Key| state_of(verdicts, key) == Some(State::Landed);
    let newest = newest(dump, configuration);
    if has_landed(&newest) {
        return Some(newest);
    }
    let revisions = revisions(dump, configuration);
    if let Some(ready) = rules::latest_ready(configuration, &revisions, |it| has_landed(&it.key()))
    {
        return Some(ready.key());
    }
    let last = configuration.status.latest_ready_revision_name.clone()?;
    Some(configuration.metadata.sibling(Kind::Revision, last))
}

/// The stored failure to create a Revision, because it was rejected or its name is taken by a different spec. Only the
/// message tells this from a Revision that was created and then failed: both have the same reason.
fn refusal(configuration: &Configuration) -> Option<Condition<'_>> {
    stored_failure(configuration, READY)
        .filter(|stored| stored.message.starts_with("Revision creation failed"))
}

/// Takes the Configuration's `Ready` from the verdict on its newest Revision.
fn follow(revision: &Key, of_revision: &Verdict, verdict: &mut Verdict) {
    verdict.is_root_cause = false;
    let say = |state: &str| because(format!("the {revision} {state}"), &of_revision.summary);
    match of_revision.state {
        State::Failed => {
            let message = say("has failed");
            verdict.mark(READY, Condition::failed(REVISION_FAILED, &message));
        }
        State::Pending => {
            let reason = of_revision.ready().reason;
            verdict.mark(READY, Condition::unknown(reason, &say("is not ready")));
        }
        State::Landed | State::Skipped => verdict.mark(READY, Condition::TRUE),
    }
}

fn revisions<'a>(dump: &'a Dump, configuration: &Configuration) -> Vec<&'a Revision> {
    let own = &configuration.metadata;
    let cluster = &dump.cluster;
    let keys = cluster.keys(Index::Configuration, &own.namespace, &own.name);
    let revisions = keys.iter().filter_map(|key| dump.revisions.get(key));
    revisions.collect()
}
