//! Knative's objects, judged from the bottom up: Revisions, then Configurations, Routes and Services.
//!
//! Stored conditions are read only for a failure that leaves no other trace, such as a tag that the registry lacks.

mod configuration;
mod ingress;
mod pod;
mod revision;
mod route;
mod service;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::dump::{Dump, Id, Resource};
use super::verdict::{NOT_IN_DUMP, Verdict};
use crate::api::conditions::{Condition, NOT_OWNED, Status};
use crate::api::keys;
use crate::diagnostic::quote;
use crate::kube::{Key, Kind, Object};
use crate::value::object;

type Verdicts = BTreeMap<Id, Verdict>;

const OUT_OF_DATE: &str = "OutOfDate";

pub(super) fn judge_all(dump: &Dump) -> Verdicts {
    let mut verdicts = Verdicts::new();
    let always_schedulable = pod::is_always_schedulable(dump);
    for object in dump.of_kind(Kind::Revision) {
        verdicts.insert(
            (&object.key).into(),
            revision::judge(dump, object, always_schedulable),
        );
    }
    for object in dump.of_kind(Kind::Configuration) {
        verdicts.insert(
            (&object.key).into(),
            configuration::judge(dump, object, &verdicts),
        );
    }
    for object in dump.of_kind(Kind::Route) {
        verdicts.insert((&object.key).into(), route::judge(dump, object, &verdicts));
        for (name, traffic) in ingress::traffic(dump, object) {
            if let Some(revision) =
                verdicts.get_mut(&(&object.key.sibling(Kind::Revision, name)).into())
            {
                revision.traffic.push(traffic);
            }
        }
    }
    for object in dump.of_kind(Kind::KnativeService) {
        verdicts.insert(
            (&object.key).into(),
            service::judge(dump, object, &verdicts),
        );
    }
    for object in dump.of_kind(Kind::DomainMapping) {
        verdicts.insert((&object.key).into(), ingress::judge_mapping(dump, object));
    }
    discount_the_past(dump, &mut verdicts);
    verdicts
}

/// A failure that a newer spec has left behind must not fail the change that mends it.
fn discount_the_past(dump: &Dump, verdicts: &mut Verdicts) {
    let outdated: FxHashSet<Id> = verdicts
        .values()
        .filter(|it| it.is_outdated)
        .map(|it| it.id.clone())
        .collect();
    let is_of_an_older_spec = |object: &Object| {
        dump.cluster
            .lineage(object)
            .skip(1)
            .any(|owner| outdated.contains(&(&owner.key).into()))
    };
    let routers = dump
        .of_kind(Kind::Route)
        .chain(dump.of_kind(Kind::KnativeService));
    let pinned: FxHashSet<Key> = routers
        .filter(|router| !is_of_an_older_spec(router))
        .flat_map(|router| {
            let names = router.spec()["traffic"]
                .items()
                .iter()
                .filter_map(|target| target["revisionName"].as_str());
            names.map(|name| router.key.sibling(Kind::Revision, name))
        })
        .collect();
    let superseded = configuration::superseded(dump);
    for kind in [Kind::Configuration, Kind::Route, Kind::Revision] {
        for object in dump.of_kind(kind) {
            // Without the Routes, only the label tells that an older Revision is still wanted.
            let may_be_pinned = !dump.holds(Kind::Route, object.namespace())
                && !dump.holds(Kind::KnativeService, object.namespace())
                && object.labels()[keys::ROUTING_STATE].str() == "active";
            let is_past = !pinned.contains(&object.key)
                && ((superseded.contains(&object.key) && !may_be_pinned)
                    || is_of_an_older_spec(object));
            if let Some(verdict) = verdicts.get_mut(&(&object.key).into()) {
                verdict.counts = !is_past;
            }
        }
    }
}

/// The Revision that controls a Deployment.
pub(super) fn revision_of(dump: &Dump, workload: &Id) -> Option<Id> {
    let key = Key::new(Kind::Deployment, &workload.namespace, workload.name.clone());
    let deployment = dump
        .cluster
        .get(&key)
        .filter(|_| workload.resource == Resource::DEPLOYMENT)?;
    let owner = dump.cluster.lineage(deployment).nth(1)?;
    (owner.key.kind == Kind::Revision).then(|| (&owner.key).into())
}

/// A verdict that is shown under the object's owner, and a status with `conditions` undecided.
fn begin(dump: &Dump, object: &Object, conditions: &[&str]) -> (Verdict, Status) {
    let mut verdict = Verdict::new((&object.key).into(), object);
    let is_parent = |owner: &&Object| match object.key.kind {
        Kind::Revision => owner.key.kind == Kind::Configuration,
        Kind::Configuration | Kind::Route => owner.key.kind == Kind::KnativeService,
        _ => false,
    };
    verdict.parent = dump
        .cluster
        .lineage(object)
        .nth(1)
        .filter(is_parent)
        .map(|owner| (&owner.key).into());
    let mut status = Status::of(&Object {
        key: object.key.clone(),
        body: object! {},
    });
    conditions
        .iter()
        .for_each(|name| status.mark(name, Condition::default()));
    (verdict, status)
}

/// The object that `owner` needs under this key. If it is absent or somebody else's, `condition` says so.
fn child<'a>(
    dump: &'a Dump,
    owner: &Object,
    key: &Key,
    condition: &str,
    verdict: &mut Verdict,
    status: &mut Status,
) -> Option<&'a Object> {
    match dump.cluster.get(key) {
        Some(child) if child.is_controlled_by(owner) => return Some(child),
        Some(child) => mark_not_owned(child, condition, verdict, status),
        None => mark_absent(dump, key, condition, verdict, status),
    }
    None
}

fn mark_not_owned(child: &Object, condition: &str, verdict: &mut Verdict, status: &mut Status) {
    let holder = child
        .controller()
        .map_or("was not made by Knative".into(), |holder| {
            format!(
                "belongs to another object, the {} {}",
                holder["kind"].str(),
                quote(holder["name"].str())
            )
        });
    status.mark(
        condition,
        Condition::failed(
            NOT_OWNED,
            &format!("it needs the {}, which {holder}", child.key),
        ),
    );
    verdict.details.push(format!(
        "Knative never takes over an object; delete the {}, or use another name",
        child.key
    ));
}

/// Undecided, unless the condition has failed already.
fn mark_absent(
    dump: &Dump,
    key: &Key,
    condition: &str,
    verdict: &mut Verdict,
    status: &mut Status,
) {
    let (reason, message) = if dump.holds(key.kind, &key.namespace) {
        ("Deploying", format!("the {key} is not there yet"))
    } else {
        (NOT_IN_DUMP, verdict.lack(key.kind))
    };
    if !status.condition(condition).is_false() {
        status.mark(condition, Condition::unknown(reason, &message));
    }
}

/// A failure that the controller stored for the present spec.
fn stored_failure<'a>(object: &'a Object, condition: &str) -> Option<Condition<'a>> {
    Condition::find(object.status(), condition)
        .filter(|stored| stored.is_false() && object.is_observed())
}

fn unseen(object: &Object) -> String {
    format!(
        "Knative has not seen generation {} of the {} yet",
        object.generation(),
        object.key
    )
}
