//! A Route's targets, resolved to Revisions. Mirrors `route/traffic/traffic.go`.

use std::collections::BTreeMap;

use super::hosts::Hosts;
use crate::api::conditions::{ALL_TRAFFIC_ASSIGNED, Condition, READY, Status};
use crate::api::revision::{Protocol, RevisionSpec};
use crate::api::rollout::{ConfigurationRollout, Rollout, Share};
use crate::api::{keys, names};
use crate::cluster::Index;
use crate::controllers::configuration::generation_of;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Key, Kind, Object};
use crate::value::{Field, Text, Value, object, omit_empty};

#[derive(Clone)]
pub(super) struct Target {
    pub tag: Text,
    pub revision: Text,
    /// The Configuration whose latest Revision this follows. None if the Revision is pinned.
    pub follows: Option<Text>,
    pub percent: i64,
    pub protocol: Protocol,
}

impl Target {
    pub fn share(&self) -> Share {
        Share {
            revision_name: self.revision.clone(),
            percent: self.percent,
        }
    }
}

#[derive(Default)]
pub(super) struct Traffic {
    /// As the status lists them.
    listed: Vec<Target>,
    /// Where each tag's host goes, with one target for each Revision. The empty tag is the Route's own host.
    pub by_tag: BTreeMap<Text, Vec<Target>>,
}

impl Traffic {
    fn add(&mut self, target: Target) {
        let is_twin = |other: &&mut Target| {
            other.tag.is_empty()
                && other.revision == target.revision
                && other.follows.is_some() == target.follows.is_some()
        };
        match target
            .tag
            .is_empty()
            .then(|| self.listed.iter_mut().find(is_twin))
            .flatten()
        {
            Some(twin) => twin.percent = twin.percent.saturating_add(target.percent),
            None => self.listed.push(target.clone()),
        }
        if !target.tag.is_empty() {
            self.by_tag.insert(
                target.tag.clone(),
                vec![Target {
                    percent: 100,
                    ..target.clone()
                }],
            );
        }
        // Of two targets with one Revision, the first decides whether it counts as pinned.
        let main = self.by_tag.entry(Text::default()).or_default();
        match main
            .iter_mut()
            .find(|other| other.revision == target.revision)
        {
            Some(first) => first.percent = first.percent.saturating_add(target.percent),
            None => main.push(target),
        }
    }

    /// Where every rollout ends. Mirrors `BuildRollout`.
    pub fn rollout(&self) -> Rollout {
        let targets = self
            .by_tag
            .iter()
            .flat_map(|(tag, targets)| targets.iter().map(move |target| (tag, target)));
        let configurations = targets
            .filter(|(_, target)| target.percent != 0)
            .filter_map(|(tag, target)| {
                let configuration_name = target.follows.clone()?;
                Some(ConfigurationRollout {
                    configuration_name,
                    tag: tag.clone(),
                    percent: target.percent,
                    revisions: vec![target.share()],
                    ..Default::default()
                })
            });
        let mut rollout = Rollout {
            configurations: configurations.collect(),
        };
        rollout.sort();
        rollout
    }

    /// The `traffic` of the status. Mirrors `GetRevisionTrafficTargets`.
    pub fn status(&self, rollout: &Rollout, hosts: &Hosts) -> Result<Value, Diagnostic> {
        let mut entries = Vec::new();
        for target in &self.listed {
            let url = (!target.tag.is_empty())
                .then(|| hosts.url(&target.tag))
                .transpose()?;
            let rolling = rollout
                .for_tag(&target.tag)
                .find(|each| target.follows.as_ref() == Some(&each.configuration_name));
            entries.extend(
                rolling
                    .map_or(vec![target.share()], |rolling| rolling.revisions.clone())
                    .into_iter()
                    .map(|share| {
                        object! {
                            latestRevision: target.follows.is_some(),
                            percent: share.percent,
                            revisionName: share.revision_name,
                            tag: omit_empty(&target.tag),
                            url: url.as_deref(),
                        }
                    }),
            );
        }
        Ok(entries.into())
    }
}

/// Why a target cannot get traffic.
struct Obstacle {
    reason: &'static str,
    message: String,
    has_failed: bool,
}

/// Halts unless every target has a ready Revision. Mirrors `BuildTrafficConfiguration`.
pub(super) fn resolve(
    context: &mut Context,
    route: &Object,
    status: &mut Status,
) -> Outcome<Traffic> {
    let (mut traffic, mut obstacle) = (Traffic::default(), None::<Obstacle>);
    for written in Field::root(route).at("spec").at("traffic").each() {
        let found = match written.get("revisionName") {
            Some(name) => pinned(context, route, name),
            None => latest(context, route, written.at("configurationName")),
        };
        match found {
            Ok((revision, protocol)) => traffic.add(Target {
                tag: written["tag"].text(),
                revision,
                follows: written["latestRevision"]
                    .is_true()
                    .then(|| written["configurationName"].text()),
                percent: written["percent"].int(),
                protocol,
            }),
            Err(next) if obstacle.is_none() || next.has_failed => obstacle = Some(next),
            Err(_) => {}
        }
    }
    let Some(Obstacle {
        reason,
        message,
        has_failed,
    }) = obstacle
    else {
        return Ok(traffic);
    };
    status.mark(
        ALL_TRAFFIC_ASSIGNED,
        if has_failed {
            Condition::failed(reason, &message)
        } else {
            Condition::unknown(reason, &message)
        },
    );
    Err(Halt)
}

type Found = Result<(Text, Protocol), Obstacle>;

fn pinned(context: &mut Context, route: &Object, name: Field) -> Found {
    let key = route.key.sibling(Kind::Revision, name.text());
    let Some(revision) = context.get(&key) else {
        return absent(context, route, &key, name).map(|()| (key.name, Protocol::Http1));
    };
    let service = &route.labels()[keys::SERVICE];
    if !service.is_empty() && revision.labels()[keys::SERVICE] != *service {
        let message = format!("the {key} is not one of this Service's");
        context.report(
            Diagnostic::error(Code::NotOwned, &message)
                .on(name)
                .help("a Service routes only to its own Revisions; a Route can reach any"),
        );
        return Err(Obstacle {
            reason: "RevisionNotOwned",
            message,
            has_failed: true,
        });
    }
    ready(&revision)
}

fn latest(context: &mut Context, route: &Object, name: Field) -> Found {
    let key = route.key.sibling(Kind::Configuration, name.text());
    let Some(configuration) = context.get(&key) else {
        // Revisions that were exported without their Configuration still say which it was.
        return match context
            .list(Kind::Revision, Index::Configuration, &key)
            .into_iter()
            .max_by_key(generation_of)
        {
            Some(newest) => ready(&newest),
            None => absent(context, route, &key, name)
                .map(|()| (names::revision(&key.name, 1), Protocol::Http1)),
        };
    };
    let revision = configuration.status()["latestReadyRevisionName"]
        .as_str()
        .and_then(|name| context.get(&key.sibling(Kind::Revision, name)));
    revision.as_ref().map_or_else(
        || Err(not_ready(&configuration, "has no Revision that is ready")),
        ready,
    )
}

fn ready(revision: &Object) -> Found {
    if Condition::ready(revision).is_true() {
        Ok((
            revision.name().clone(),
            RevisionSpec(revision.spec()).protocol(),
        ))
    } else {
        Err(not_ready(revision, "is not ready"))
    }
}

fn not_ready(object: &Object, state: &str) -> Obstacle {
    Obstacle {
        reason: "RevisionMissing",
        message: format!("the {} {state}", object.key),
        has_failed: Condition::of(object.status(), READY).is_false(),
    }
}

/// Passes if the target is taken to exist.
fn absent(context: &mut Context, route: &Object, key: &Key, name: Field) -> Result<(), Obstacle> {
    if context.is_taken_to_exist(key) {
        let note = Diagnostic::note(
            Code::AssumedReference,
            format!(
                "the input has no valid {key}, so the cluster is taken to have one that speaks HTTP/1"
            ),
        );
        context.report(note.on(name).help("pass --live to check it"));
        return Ok(());
    }
    let own = context
        .cluster
        .list(Index::Configuration, route.namespace(), route.name())
        .map(|revision| revision.name().as_str());
    let help = match nearest(&key.name, own).filter(|_| key.kind == Kind::Revision) {
        Some(near) => format!(
            "correct the name; the nearest that exists is {}",
            quote(near)
        ),
        None => {
            "create it first, or correct the name; even a target with no traffic must exist".into()
        }
    };
    let message = format!("there is no {key} in `{}`", key.namespace);
    context.report(
        Diagnostic::error(Code::MissingReference, &message)
            .on(name)
            .help(help),
    );
    Err(Obstacle {
        reason: if key.kind == Kind::Revision {
            "RevisionMissing"
        } else {
            "ConfigurationMissing"
        },
        message,
        has_failed: true,
    })
}
