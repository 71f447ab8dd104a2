//! Finding the Revision behind each of a Route's targets. Mirrors `BuildTrafficConfiguration`.

use super::traffic::{Target, Traffic};
use crate::api::conditions::{ALL_TRAFFIC_ASSIGNED, Conditions, READY};
use crate::api::revision::Protocol;
use crate::api::serving::{ConfigurationSpec, Revision, RevisionSpec, Route};
use crate::api::{Planned, Resource, names};
use crate::cluster::Index;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Key, Kind};
use crate::readiness::route::{Obstacle, is_foreign};
use crate::settings::CONFIG_GC;
use crate::value::{FieldPath, Text};

/// A Revision that can take traffic.
struct Backend {
    revision: Text,
    protocol: Protocol,
}

/// A target that cannot get traffic.
struct Blocked {
    obstacle: Obstacle,
    key: Key,
    message: String,
}

/// Halts unless every target has a ready Revision.
pub(super) fn resolve(
    context: &mut Context,
    route: &Route,
    conditions: &mut Conditions,
) -> Outcome<Traffic> {
    let mut traffic = Traffic::default();
    let mut reported: Option<Blocked> = None;
    for (index, written) in route.spec.traffic.iter().enumerate() {
        let mut lookup = Lookup {
            context,
            route,
            index,
        };
        let found = if written.revision_name.is_empty() {
            lookup.latest(&written.configuration_name)
        } else {
            lookup.pinned(&written.revision_name)
        };
        match found {
            Ok(backend) => traffic.add(Target {
                tag: written.tag.clone(),
                revision: backend.revision,
                follows: written
                    .follows_latest()
                    .then(|| written.configuration_name.clone()),
                percent: written.percent.unwrap_or(0),
                protocol: backend.protocol,
            }),
            Err(blocked) if reported.is_none() || blocked.obstacle.replaces_earlier() => {
                reported = Some(blocked);
            }
            Err(_) => {}
        }
    }
    let Some(blocked) = reported else {
        return Ok(traffic);
    };
    let condition = blocked.obstacle.condition(&blocked.key, &blocked.message);
    conditions.mark(ALL_TRAFFIC_ASSIGNED, condition);
    Err(Halt)
}

/// The search for one target's Revision.
struct Lookup<'a, 'context, 'cluster> {
    context: &'a mut Context<'context, 'cluster>,
    route: &'a Route,
    /// The target's index in `spec.traffic`.
    index: usize,
}

impl Lookup<'_, '_, '_> {
    fn pinned(&mut self, name: &Text) -> Result<Backend, Blocked> {
        let key = self.route.metadata.sibling(Kind::Revision, name.clone());
        let Some(revision) = self.context.get::<RevisionSpec>(&key) else {
            return self.absent(key, name.clone());
        };
        if is_foreign(&revision, self.route, self.context.settings.release) {
            let message = format!("the {key} does not belong to this Service");
            let help = "a Service routes only to its own Revisions; to reach others, write a separate Route";
            let error = Diagnostic::error(Code::NotOwned, &message).help(help);
            self.report(&key, error);
            return Err(Blocked {
                obstacle: Obstacle::Foreign,
                key,
                message,
            });
        }
        backend(&revision)
    }

    fn latest(&mut self, name: &Text) -> Result<Backend, Blocked> {
        let metadata = &self.route.metadata;
        let key = metadata.sibling(Kind::Configuration, name.clone());
        let Some(configuration) = self.context.get::<ConfigurationSpec>(&key) else {
            // Revisions that were exported without their Configuration still say which it was.
            let orphans = self
                .context
                .list::<RevisionSpec>(Index::Configuration, name);
            let newest = orphans
                .iter()
                .max_by_key(|it| it.configuration_generation());
            return match newest {
                Some(revision) => backend(revision),
                None => self.absent(key, names::revision(name, 1)),
            };
        };
        if let Some(latest) = &configuration.status.latest_ready_revision_name {
            let key = metadata.sibling(Kind::Revision, latest.clone());
            if let Some(revision) = self.context.get::<RevisionSpec>(&key) {
                return backend(&revision);
            }
        }
        Err(not_ready(&configuration, "has no Revision that is ready"))
    }

    /// If the object is assumed to exist, traffic goes to `assumed_revision`.
    fn absent(&mut self, key: Key, assumed_revision: Text) -> Result<Backend, Blocked> {
        if self.context.is_assumed_to_exist(&key) {
            let message = format!(
                "your manifests do not create the {key}, so knplan assumes that it exists in the cluster, and that it serves HTTP/1 rather than h2c"
            );
            let note = Diagnostic::note(Code::AssumedReference, message);
            self.report(&key, note.help("pass --live to check it"));
            return Ok(Backend {
                revision: assumed_revision,
                protocol: Protocol::Http1,
            });
        }
        let message = format!("there is no {key} in `{}`", key.namespace);
        let error = Diagnostic::error(Code::MissingReference, &message).help(self.remedy(&key));
        self.report(&key, error);
        Err(Blocked {
            obstacle: Obstacle::Missing,
            key,
            message,
        })
    }

    fn remedy(&self, missing: &Key) -> String {
        let own = &self.route.metadata;
        let cluster = self.context.cluster();
        let revisions = cluster.keys(Index::Configuration, &own.namespace, &own.name);
        let generation = |name: &str| names::generation_of(name, &own.name);
        if let Some(wanted) = generation(&missing.name)
            && revisions
                .iter()
                .any(|it| generation(&it.name) > Some(wanted))
        {
            return format!(
                "later Revisions exist, so this one was probably garbage-collected under `{CONFIG_GC}`; to roll back, restore its template"
            );
        }
        let names = revisions.iter().map(|revision| revision.name.as_str());
        match nearest(&missing.name, names) {
            Some(near) if missing.kind == Kind::Revision => {
                let near = quote(near);
                format!("correct the name; the nearest that exists is {near}")
            }
            _ => "create it first, or correct the name; even a target with no traffic must exist"
                .into(),
        }
    }

    /// Reports on the field in which the target names `named`.
    fn report(&mut self, named: &Key, diagnostic: Diagnostic) {
        let target = FieldPath::of(&["spec", "traffic"]).index(self.index);
        let field = match named.kind {
            Kind::Revision => target.key("revisionName"),
            _ => target.key("configurationName"),
        };
        self.context.report(diagnostic.on(field));
    }
}

fn backend(revision: &Revision) -> Result<Backend, Blocked> {
    if !revision.ready().is_true() {
        return Err(not_ready(revision, "is not ready"));
    }
    Ok(Backend {
        revision: revision.name().clone(),
        protocol: revision.spec.protocol(),
    })
}

fn not_ready<S: Planned>(object: &Resource<S>, state: &str) -> Blocked {
    let key = object.key();
    Blocked {
        obstacle: Obstacle::of_unready(object.status.conditions.get(READY).is_false()),
        message: format!("the {key} {state}"),
        key,
    }
}
