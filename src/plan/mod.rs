//! The one computation: apply, admit, reconcile. A pure function of manifests, live state, settings and a clock.

mod apply;
mod base;
mod live;
mod settings;
mod sources;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

pub use base::plan_from_base;
pub use live::Live;

use crate::api::rollout::Clock;
use crate::cluster::Cluster;
use crate::controllers::{Engine, LoadBalancer, World};
use crate::diagnostic::{self, Code, Diagnostic};
use crate::kube::{Key, Kind, Manifest, Object, apply::Method};
use crate::lint::Neighbours;
use crate::settings::{Release, Settings};
use crate::value::Text;
use settings::Resolved;

#[derive(Clone, Default)]
pub struct Options {
    /// By default a KnativeServing's, and else the newest.
    pub release: Option<&'static Release>,
    pub cluster_domain: Option<String>,
    pub apply: Method,
    pub prune: bool,
    /// With no settings, plan for a stock cluster, and do not assume that feature gates are open.
    pub default_settings: bool,
    pub digests: FxHashMap<Text, Text>,
    pub load_balancer: Option<LoadBalancer>,
    /// Nanoseconds since 1970.
    pub now: Option<i64>,
    /// The number of the first Revision of each Configuration that is known to have a history.
    pub first_generations: FxHashMap<Key, i64>,
}

#[derive(Clone, Default)]
pub struct Request {
    pub manifests: Vec<Manifest>,
    /// Where settings are looked for, after the manifests.
    pub config: Vec<Manifest>,
    pub options: Options,
    /// What reading the input found.
    pub diagnostics: Vec<Diagnostic>,
}

/// What the manifests are applied onto.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    Nothing,
    /// A dump, which is taken to be complete.
    Live,
    /// A plan of earlier manifests.
    Predicted,
}

pub struct Plan {
    /// The name under which `knplan.yaml` lists this cluster.
    pub environment: Option<String>,
    pub baseline: Baseline,
    pub before: Cluster,
    pub after: Cluster,
    pub settings: Settings,
    /// None unless the settings or the release change.
    pub settings_before: Option<Settings>,
    pub clock: Clock,
    /// The Knative objects in the manifests.
    pub sources: BTreeMap<Key, Manifest>,
    /// The objects without an owner that are reported, each with all that it owns.
    pub roots: BTreeSet<Key>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Plan {
    /// The sources and children under a root, in the cluster before or after. Sorted by key.
    pub fn members<'a>(cluster: &'a Cluster, root: &Key) -> Vec<&'a Object> {
        let mut family = cluster
            .get(root)
            .map(|root| cluster.family(root))
            .unwrap_or_default();
        family.retain(|member| member.key.kind.is_source() || member.key.kind.is_child());
        family.sort_by_key(|member| &member.key);
        family
    }

    /// What the cluster would hold, root by root.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.ordered_roots()
            .into_iter()
            .flat_map(|root| Self::members(&self.after, root))
    }

    /// By namespace, then name.
    pub fn ordered_roots(&self) -> Vec<&Key> {
        let mut roots: Vec<&Key> = self.roots.iter().collect();
        roots.sort_by_key(|root| (&root.namespace, &root.name));
        roots
    }

    /// The settings that the cluster had before, which are mostly those that it keeps.
    pub fn earlier_settings(&self) -> &Settings {
        self.settings_before.as_ref().unwrap_or(&self.settings)
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Fails if the input could not be read or the settings are invalid.
pub fn plan(request: Request, live: Option<Live>) -> Result<Plan, Vec<Diagnostic>> {
    let baseline = if live.is_some() {
        Baseline::Live
    } else {
        Baseline::Nothing
    };
    stop_if_unreadable(run(request, live.unwrap_or_default(), baseline))
}

fn stop_if_unreadable(plan: Plan) -> Result<Plan, Vec<Diagnostic>> {
    let stops = |found: &Diagnostic| found.is_error() && found.code.stops_the_run();
    if !plan.diagnostics.iter().any(stops) {
        return Ok(plan);
    }
    // A verdict under settings that are not the cluster's would mislead.
    let has_bad_settings = plan
        .diagnostics
        .iter()
        .any(|found| stops(found) && found.code == Code::InvalidSettings);
    Err(plan
        .diagnostics
        .into_iter()
        .filter(|found| stops(found) || !has_bad_settings)
        .collect())
}

fn run(request: Request, live: Live, baseline: Baseline) -> Plan {
    let Request {
        manifests,
        config,
        options,
        mut diagnostics,
    } = request;
    let Resolved {
        settings,
        earlier,
        may_have_changed,
    } = settings::resolve(
        &manifests,
        &config,
        &live,
        baseline,
        &options,
        &mut diagnostics,
    );
    let world = world(&settings, earlier.as_ref(), &live, baseline, &options);
    let sources = sources::collect(&manifests, &mut diagnostics);
    let (before, is_predicted) = (live.cluster, baseline == Baseline::Predicted);
    let mut after = before.clone();
    live::add_context(&mut after, &manifests, is_predicted, &mut diagnostics);

    let mut engine = Engine::new(&mut after, &world);
    engine.catch_up(sources.keys());
    let (neighbours, mut accepted) = (Neighbours::new(&manifests), BTreeSet::new());
    for (key, manifest) in &sources {
        let (admitted, findings) = apply::apply(
            key,
            manifest,
            engine.cluster().get(key),
            &neighbours,
            &options.apply,
            &settings,
        );
        diagnostics.extend(findings.into_iter().map(|finding| manifest.locate(finding)));
        if let Some(source) = admitted {
            engine.store(source);
            accepted.insert(key);
        }
    }
    let pruned = if options.prune || is_predicted {
        sources::pruned(&before, &sources, &manifests, is_predicted)
    } else {
        Vec::new()
    };
    pruned.iter().for_each(|key| engine.delete(key));
    sources.keys().for_each(|key| engine.inspect(key));
    let bystanders = if may_have_changed {
        live::unowned_sources(&before)
    } else {
        Vec::new()
    };
    bystanders.iter().for_each(|key| engine.inspect(key));
    let settled = engine.finish();

    let are_rescaled = earlier.as_ref().is_some_and(|earlier| {
        earlier
            .autoscaler
            .has_another_minimum_than(&settings.autoscaler)
    });
    let touched = sources
        .keys()
        .chain(&pruned)
        .chain(&settled.written)
        .chain(bystanders.iter().filter(|_| are_rescaled));
    let mut roots: BTreeSet<Key> = touched
        .filter_map(|key| root(key, &after).or_else(|| root(key, &before)))
        .collect();
    roots.extend(shared_certificates(&after, &roots));
    diagnostics.extend(settled.assumptions);
    diagnostics.extend(
        accepted
            .iter()
            .filter_map(|key| sources::deleted_with_owner(&sources[*key], key, &before, &after)),
    );
    diagnostics.extend(verdict::judge(
        &after,
        &sources,
        &accepted,
        settled.troubles,
    ));
    diagnostic::sort(&mut diagnostics);
    sources::keep_one_warning_per_gate(&mut diagnostics);
    let clock = world.clock;
    Plan {
        environment: None,
        baseline,
        before,
        after,
        settings,
        settings_before: earlier,
        clock,
        sources,
        roots,
        diagnostics,
    }
}

fn world<'a>(
    settings: &'a Settings,
    earlier: Option<&Settings>,
    live: &Live,
    baseline: Baseline,
    options: &Options,
) -> World<'a> {
    let keeps_release = baseline == Baseline::Live
        && earlier.is_none_or(|earlier| earlier.release == settings.release);
    let queue_proxy_image = settings
        .deployment
        .queue_image
        .clone()
        .or_else(|| live.queue_proxy_image().filter(|_| keeps_release));
    World {
        settings,
        clock: options.now.map_or_else(
            || Clock {
                now: live.newest_time(),
                runs: false,
            },
            |now| Clock { now, runs: true },
        ),
        queue_proxy_image: queue_proxy_image.unwrap_or(settings.release.queue_proxy_image.into()),
        digests: live
            .digests()
            .into_iter()
            .chain(options.digests.clone())
            .collect(),
        load_balancer: options.load_balancer.clone(),
        assume_absent_exist: baseline != Baseline::Live,
        first_generations: options.first_generations.clone(),
    }
}

fn root(key: &Key, cluster: &Cluster) -> Option<Key> {
    let topmost_source = cluster
        .lineage(cluster.get(key)?)
        .filter(|object| object.key.kind.is_source())
        .last();
    topmost_source.map(|source| source.key.clone())
}

/// The queue-proxy's Certificate belongs to no source, so it is a root of its own.
fn shared_certificates(cluster: &Cluster, roots: &BTreeSet<Key>) -> Vec<Key> {
    let namespaces: BTreeSet<&Text> = roots.iter().map(|root| &root.namespace).collect();
    let is_shared = |key: &Key| {
        cluster
            .get(key)
            .and_then(Object::controller_key)
            .is_some_and(|owner| owner.kind == Kind::Namespace)
    };
    namespaces
        .into_iter()
        .map(|namespace| {
            Key::new(
                Kind::Certificate,
                namespace,
                crate::api::names::SERVING_CERTS,
            )
        })
        .filter(is_shared)
        .collect()
}
