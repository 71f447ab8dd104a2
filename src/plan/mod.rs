//! The one computation: apply, admit, reconcile. A pure function of manifests, live state, settings and a clock.

mod base;
mod live;
mod sources;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

pub use base::plan_from_base;
pub use live::Live;

use crate::api::rollout::Clock;
use crate::cluster::Cluster;
use crate::controllers::{Engine, LoadBalancer, World};
use crate::diagnostic::{self, Code, Diagnostic, quote};
use crate::kube::{Key, Kind, Manifest, Object, apply};
use crate::lint::Neighbours;
use crate::settings::{ConfigMaps, DEFAULT_CLUSTER_DOMAIN, Release, Settings};
use crate::value::Text;

#[derive(Clone, Default)]
pub struct Options {
    /// By default a KnativeServing's, and else the newest.
    pub release: Option<&'static Release>,
    pub cluster_domain: Option<String>,
    pub apply: apply::Method,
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
        let mut family = cluster.get(root).map(|root| cluster.family(root)).unwrap_or_default();
        family.retain(|member| member.key.kind.is_source() || member.key.kind.is_child());
        family.sort_by_key(|member| &member.key);
        family
    }

    /// What the cluster would hold, root by root.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.ordered_roots().into_iter().flat_map(|root| Self::members(&self.after, root))
    }

    /// By namespace, then name.
    pub fn ordered_roots(&self) -> Vec<&Key> {
        let mut roots: Vec<&Key> = self.roots.iter().collect();
        roots.sort_by_key(|root| (&root.namespace, &root.name));
        roots
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Fails if the input could not be read or the settings are invalid.
pub fn plan(request: Request, live: Option<Live>) -> Result<Plan, Vec<Diagnostic>> {
    let baseline = if live.is_some() { Baseline::Live } else { Baseline::Nothing };
    stop_if_unreadable(run(request, live.unwrap_or_default(), baseline))
}

fn stop_if_unreadable(plan: Plan) -> Result<Plan, Vec<Diagnostic>> {
    let stops = |found: &Diagnostic| found.is_error() && found.code.stops_the_run();
    if plan.diagnostics.iter().any(stops) { Err(plan.diagnostics) } else { Ok(plan) }
}

fn run(request: Request, live: Live, baseline: Baseline) -> Plan {
    let Request { manifests, config, options, mut diagnostics } = request;
    let (written, given) = (ConfigMaps::find(&manifests, false), ConfigMaps::find(&config, true));
    let (known, is_predicted) = (live.config_maps.clone().or(&given), baseline == Baseline::Predicted);
    let now_set =
        if is_predicted { written.clone().or(&given) } else { written.clone().or(&given).or(&live.config_maps) };
    let settings = read_settings(now_set, &options, &mut diagnostics);
    // A ConfigMap that the live state lacks may have changed or not, so all that it could reach is looked at.
    let may_have_changed = baseline != Baseline::Nothing && !known.changed_keys(&settings.config_maps).is_empty();
    let was_set = if is_predicted { live.config_maps.clone() } else { known.or(&written) };
    let earlier = read_settings(
        was_set,
        &Options { release: live.release.or(options.release), ..options.clone() },
        &mut Vec::new(),
    );
    let has_changed = baseline != Baseline::Nothing
        && (earlier.release != settings.release || !earlier.config_maps.changed_keys(&settings.config_maps).is_empty());

    let clock =
        options.now.map_or_else(|| Clock { now: live.newest_time(), runs: false }, |now| Clock { now, runs: true });
    let live_image = || live.queue_proxy_image().filter(|_| !is_predicted && earlier.release == settings.release);
    let world = World {
        settings: &settings,
        clock,
        queue_proxy_image: settings
            .deployment
            .queue_image
            .clone()
            .or_else(live_image)
            .unwrap_or(settings.release.queue_proxy_image.into()),
        digests: live.digests().into_iter().chain(options.digests.clone()).collect(),
        load_balancer: options.load_balancer.clone(),
        assume_absent_exist: baseline != Baseline::Live,
        first_generations: options.first_generations.clone(),
    };

    let sources = sources::collect(&manifests, &mut diagnostics);
    let before = live.cluster;
    let mut after = before.clone();
    live::add_context(&mut after, &manifests, is_predicted);
    let mut engine = Engine::new(&mut after, &world);
    let (neighbours, mut accepted) = (Neighbours::new(&manifests), BTreeSet::new());
    for (key, manifest) in &sources {
        let (admitted, findings) =
            sources::apply(key, manifest, engine.cluster().get(key), &neighbours, &options.apply, &settings);
        diagnostics.extend(findings.into_iter().map(|finding| manifest.locate(finding)));
        accepted.extend(admitted.map(|source| engine.store(source)).map(|()| key));
    }
    let pruned =
        if options.prune || is_predicted { sources::pruned(&before, &sources, is_predicted) } else { Vec::new() };
    pruned.iter().for_each(|key| engine.delete(key));
    sources.keys().for_each(|key| engine.wake(key));
    if may_have_changed || has_changed {
        live::unowned_sources(&before).iter().for_each(|key| engine.wake(key));
    }
    let settled = engine.settle();

    let touched = sources.keys().chain(&pruned).chain(&settled.written);
    let mut roots: BTreeSet<Key> = touched.filter_map(|key| root(key, &after).or_else(|| root(key, &before))).collect();
    roots.extend(shared_certificates(&after, &roots));
    diagnostics.extend(settled.assumptions);
    diagnostics.extend(verdict::judge(&after, &sources, &accepted, settled.troubles));
    diagnostic::sort(&mut diagnostics);
    sources::keep_one_warning_per_gate(&mut diagnostics);
    Plan {
        environment: None,
        baseline,
        before,
        after,
        settings_before: has_changed.then_some(earlier),
        settings,
        clock,
        sources,
        roots,
        diagnostics,
    }
}

fn read_settings(config_maps: ConfigMaps, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Settings {
    let of_operator =
        config_maps.version.as_ref().filter(|_| options.release.is_none()).and_then(|(version, place)| {
            let unknown = |known| {
                Diagnostic::error(
                    Code::InvalidSettings,
                    format!("knplan cannot plan for Knative {}: {known}", quote(version)),
                )
            };
            Release::find(version)
                .map_err(|known| {
                    diagnostics.push(unknown(known).at(place.clone()).help("choose the nearest with --knative"))
                })
                .ok()
        });
    let release = options.release.or(of_operator).unwrap_or(Release::NEWEST);
    let mut settings = Settings::read(
        config_maps,
        release,
        options.cluster_domain.as_deref().unwrap_or(DEFAULT_CLUSTER_DOMAIN),
        diagnostics,
    );
    settings.features.assume_open =
        settings.config_maps.is_empty() && settings.config_maps.version.is_none() && !options.default_settings;
    settings
}

fn root(key: &Key, cluster: &Cluster) -> Option<Key> {
    let topmost_source = cluster.lineage(cluster.get(key)?).filter(|object| object.key.kind.is_source()).last();
    topmost_source.map(|source| source.key.clone())
}

/// The queue-proxy's Certificate belongs to no source, so it is a root of its own.
fn shared_certificates(cluster: &Cluster, roots: &BTreeSet<Key>) -> Vec<Key> {
    let namespaces: BTreeSet<&Text> = roots.iter().map(|root| &root.namespace).collect();
    let is_shared = |key: &Key| {
        cluster.get(key).and_then(Object::controller_key).is_some_and(|owner| owner.kind == Kind::Namespace)
    };
    namespaces
        .into_iter()
        .map(|namespace| Key::new(Kind::Certificate, namespace, crate::api::names::SERVING_CERTS))
        .filter(is_shared)
        .collect()
}
