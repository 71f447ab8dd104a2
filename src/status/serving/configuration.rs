//! A Configuration is as ready as the Revision of its present template.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{OUT_OF_DATE, Verdicts, begin, mark_absent, mark_not_owned, stored_failure, unseen};
use crate::api::conditions::{Condition, READY};
use crate::api::{keys, names};
use crate::cluster::Index;
use crate::kube::{Key, Kind, Object};
use crate::status::dump::Dump;
use crate::status::verdict::{State, Verdict, because};

const REVISION_FAILED: &str = "RevisionFailed";

pub(super) fn judge(dump: &Dump, configuration: &Object, verdicts: &Verdicts) -> Verdict {
    let (mut verdict, mut status) = begin(dump, configuration, &[READY]);
    let key = newest(dump, configuration);
    let revision = dump.cluster.get(&key).zip(verdicts.get(&(&key).into()));
    // A Revision that was refused, or whose name has another spec, is known only from what the controller stored.
    let refusal = stored_failure(configuration, READY)
        .filter(|it| it.message.starts_with("Revision creation failed"));
    match (revision, refusal) {
        _ if !configuration.is_observed() => {
            verdict.is_outdated = true;
            status.mark(
                READY,
                Condition::unknown(OUT_OF_DATE, &unseen(configuration)),
            );
        }
        (Some((revision, _)), _) if !revision.is_controlled_by(configuration) => {
            mark_not_owned(revision, READY, &mut verdict, &mut status);
            let message = status.condition(READY).message.to_owned();
            status.mark(READY, Condition::failed(REVISION_FAILED, &message));
        }
        (_, Some(refusal)) => status.mark(READY, refusal),
        (Some((_, revision)), None) => {
            verdict.is_cause = false;
            let says = |what: &str| because(format!("the {key} {what}"), &revision.summary);
            match revision.state {
                State::Failed => status.mark(
                    READY,
                    Condition::failed(REVISION_FAILED, &says("has failed")),
                ),
                State::Pending => status.mark(
                    READY,
                    Condition::unknown(revision.ready().reason, &says("is not ready")),
                ),
                State::Landed | State::Skipped => status.mark(READY, Condition::TRUE),
            }
        }
        (None, None) => mark_absent(dump, &key, READY, &mut verdict, &mut status),
    }
    verdict.adopt(status.into_value());
    verdict
}

/// The Revision that the present template has or will have.
pub(super) fn newest(dump: &Dump, configuration: &Object) -> Key {
    let own_name = configuration.spec()["template"]["metadata"]["name"].text();
    let name = Some(own_name)
        .filter(|name| !name.is_empty())
        .or_else(|| {
            let current = revisions(dump, configuration)
                .find(|it| generation_of(it) == configuration.generation());
            current.map(|revision| revision.name().clone())
        })
        .unwrap_or_else(|| names::revision(configuration.name(), configuration.generation()));
    configuration.key.sibling(Kind::Revision, name)
}

/// Where a Route that follows this Configuration sends its traffic. Mirrors `findAndSetLatestReadyRevision`, which
/// never goes back to an older Revision, even if the last one to be ready has failed since.
pub(super) fn latest_ready(
    dump: &Dump,
    configuration: &Object,
    verdicts: &Verdicts,
) -> Option<Key> {
    let is_ready = |key: &Key| {
        verdicts
            .get(&key.into())
            .is_some_and(|verdict| verdict.state == State::Landed)
    };
    Some(newest(dump, configuration))
        .filter(is_ready)
        .or_else(|| {
            let last = configuration.status()["latestReadyRevisionName"].as_str();
            let candidates = revisions(dump, configuration)
                .filter(|it| is_ready(&it.key) || Some(it.name().as_str()) == last);
            let best = candidates
                .max_by_key(|revision| generation_of(revision))
                .map(|revision| revision.key.clone());
            best.or_else(|| Some(configuration.key.sibling(Kind::Revision, last?)))
        })
}

/// The Revisions of earlier templates. Where the dump lacks the Configuration, those that have a newer sibling.
pub(super) fn superseded(dump: &Dump) -> FxHashSet<&Key> {
    let mut families: FxHashMap<Key, Vec<&Object>> = FxHashMap::default();
    for revision in dump.of_kind(Kind::Revision) {
        if let Some(name) = revision.labels()[keys::CONFIGURATION].as_str() {
            families
                .entry(revision.key.sibling(Kind::Configuration, name))
                .or_default()
                .push(revision);
        }
    }
    let mut older = FxHashSet::default();
    for (key, family) in families {
        let current = match dump.cluster.get(&key) {
            Some(configuration) => Some(newest(dump, configuration)),
            None => family
                .iter()
                .max_by_key(|revision| generation_of(revision))
                .map(|revision| revision.key.clone()),
        };
        older.extend(
            family
                .into_iter()
                .map(|revision| &revision.key)
                .filter(|key| Some(*key) != current.as_ref()),
        );
    }
    older
}

fn revisions<'a>(
    dump: &'a Dump,
    configuration: &Object,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    dump.cluster.list(
        Index::Configuration,
        configuration.namespace(),
        configuration.name(),
    )
}

fn generation_of(revision: &Object) -> i64 {
    revision.labels()[keys::CONFIGURATION_GENERATION]
        .str()
        .parse()
        .unwrap_or(0)
}
