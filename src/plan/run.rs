//! The steps of a plan, in order.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::apply::Applier;
use super::declared::Declared;
use super::garbage_collection::GarbageCollector;
use super::live::{Live, unowned_parents};
use super::namespaces::PolicyReport;
use super::parents::Parents;
use super::reconcile::{Reconciled, Reconciler};
use super::request::{Baseline, Options, Request};
use super::result::Plan;
use super::settings::{self, Resolved};
use super::stages::stages;
use super::{
    cascading_errors, declared, non_knative, numbering, parents, pruning, related, verdict,
};
use crate::api::names;
use crate::api::rollout::Clock;
use crate::cluster::{Cluster, Index};
use crate::controllers::{World, wildcard};
use crate::diagnostic::{self, Code, Diagnostic, Severity};
use crate::kube::{Key, Kind, Object};
use crate::lint::{self, Linter, Planned};
use crate::value::Text;

/// Fails if the input could not be read or the settings are invalid.
pub fn plan(request: Request, live: Option<Live>) -> Result<Plan, Vec<Diagnostic>> {
    let plan = match live {
        Some(live) => run(request, live, Baseline::Live),
        None => without_live_state(request),
    };
    unless_stopped(plan)
}

/// Without a dump nothing is known about the cluster, so Revisions that traffic pins are assumed to exist.
fn without_live_state(mut request: Request) -> Plan {
    let parents = Declared::of(&request).parents();
    let notes = numbering::number_after_pins(&parents, &mut request.options.first_generations);
    let mut plan = run(request, Live::default(), Baseline::Nothing);
    let noted: FxHashSet<_> = notes
        .iter()
        .map(|it| (it.subject.clone(), it.field()))
        .collect();
    plan.diagnostics.retain(|it| {
        it.code != Code::AssumedReference || !noted.contains(&(it.subject.clone(), it.field()))
    });
    plan.diagnostics.extend(notes);
    diagnostic::sort(&mut plan.diagnostics);
    plan
}

/// The plan, or its diagnostics if one of them means that there is no plan.
pub(super) fn unless_stopped(mut plan: Plan) -> Result<Plan, Vec<Diagnostic>> {
    cascading_errors::drop_errors(&mut plan);
    let stops = |diagnostic: &Diagnostic| diagnostic.is_error() && diagnostic.code.stops_the_run();
    if !plan.diagnostics.iter().any(stops) {
        return Ok(plan);
    }
    let mut diagnostics = plan.diagnostics;
    // If the settings are invalid, the other diagnostics were made under the wrong settings and would mislead.
    let is_bad_setting =
        |diagnostic: &Diagnostic| stops(diagnostic) && diagnostic.code == Code::InvalidSettings;
    if diagnostics.iter().any(is_bad_setting) {
        diagnostics.retain(stops);
    }
    // An object that seems to be missing may be in the file that cannot be read. A volume mount refers to its own
    // manifest, so that error stays.
    diagnostics.retain(|it| it.code != Code::MissingReference || is_about_a_mount(it));
    Err(diagnostics)
}

fn is_about_a_mount(diagnostic: &Diagnostic) -> bool {
    let mut steps = diagnostic.path.iter().flat_map(|path| &path.0);
    steps.any(|step| step.as_key() == Some("volumeMounts"))
}

pub(super) fn run(mut request: Request, live: Live, baseline: Baseline) -> Plan {
    let mut diagnostics = std::mem::take(&mut request.diagnostics);
    let resolved = settings::resolve(&request, &live, baseline, &mut diagnostics);
    if request.options.tolerates_invalid_settings {
        for diagnostic in &mut diagnostics {
            if diagnostic.code == Code::InvalidSettings {
                diagnostic.severity = Severity::Warning;
            }
        }
    }
    let plan_under = |settings| run_under(settings, &request, live.clone(), baseline, Vec::new());
    Plan {
        stages: stages(&request, &live, baseline, &resolved, plan_under),
        ..run_under(resolved, &request, live, baseline, diagnostics)
    }
}

fn run_under(
    resolved: Resolved,
    request: &Request,
    mut live: Live,
    baseline: Baseline,
    mut diagnostics: Vec<Diagnostic>,
) -> Plan {
    let Request {
        manifests, options, ..
    } = request;
    let world = world(&resolved, &live, baseline, options);
    let Parents {
        planned: parents,
        mut unmodelled,
    } = parents::collect(manifests, resolved.settings.release, &mut diagnostics);
    let pruned = pruning::pruned(request, &parents, &live, baseline, &mut diagnostics);

    let mut before = std::mem::take(&mut live.cluster);
    let mut after = before.clone();
    if baseline == Baseline::Predicted {
        non_knative::clear(&mut after);
    }
    non_knative::add(&mut after, manifests, &mut diagnostics);

    // Changed settings also affect the live objects that have no manifest.
    let live_roots = if resolved.may_have_changed {
        unowned_parents(&before)
    } else {
        Vec::new()
    };
    let in_use = namespaces_of(parents.keys().chain(&live_roots));
    for namespace in &in_use {
        diagnostics.extend(wildcard::reconcile(&mut after, namespace, &world));
    }

    let reconciler = Reconciler {
        applier: Applier {
            settings: &resolved.settings,
            linter: Linter {
                settings: &resolved.settings,
                digests: &world.digests,
            },
            method: &options.apply,
            baseline,
        },
        world: &world,
        before: &before,
        pruned: &pruned,
        live_roots: &live_roots,
    };
    let Reconciled {
        accepted,
        unmodelled: mut too_new,
        mut settled,
        diagnostics: of_admission,
    } = reconciler.run(&parents, &mut after);
    unmodelled.append(&mut too_new);
    diagnostics.extend(of_admission);
    if baseline != Baseline::Nothing {
        let clusters = [&mut before, &mut after];
        declared::add_unplanned(&live, &pruned, &unmodelled, &resolved.settings, clusters);
    }

    let mut touched: Vec<&Key> = parents
        .keys()
        .chain(unmodelled.keys())
        .chain(&pruned)
        .chain(&settled.written)
        .collect();
    if resolved.changes_min_scale() {
        touched.extend(&live_roots);
    }
    let mut roots = roots(&touched, &before, &after);
    roots.extend(wildcard_certificates(&in_use, &before, &after));

    let collector = GarbageCollector {
        before: &before,
        world: &world,
        resolved: &resolved,
        baseline,
    };
    let candidates = roots.iter().chain(&live_roots);
    let collected = collector.collect(candidates, &mut after, &mut diagnostics);
    for revision in &collected {
        roots.extend(topmost_parent(revision, &before));
    }

    diagnostics.extend(settled.assumptions);
    for &key in &accepted {
        diagnostics.extend(parents::deleted_with_owner(
            &parents[key],
            key,
            &before,
            &after,
        ));
    }
    let policies = PolicyReport {
        namespaces: &settled.namespaces,
        cluster: &after,
        settings: &resolved.settings,
        manifests,
        parents: &parents,
    };
    policies.report(&mut settled.reconcile_diagnostics, &mut diagnostics);
    diagnostics.extend(verdict::diagnose(
        &after,
        &parents,
        &accepted,
        settled.reconcile_diagnostics,
    ));
    let absent = related::absent(&live.related, manifests, baseline);
    let planned = Planned {
        manifests,
        elsewhere: &request.elsewhere,
        outside_plan: &request.outside_plan,
        parents: &parents,
        staying: absent.staying,
        deleted: absent.deleted,
        before: &before,
        after: &after,
        settings: &resolved.settings,
        has_dump: baseline == Baseline::Live,
        has_base: baseline == Baseline::Predicted,
    };
    lint::check_relations(&planned, &mut diagnostics);
    diagnostic::sort(&mut diagnostics);
    keep_one_warning_per_setting(&mut diagnostics);
    Plan {
        environment: None,
        baseline,
        before,
        after,
        clock: world.clock,
        settings: resolved.settings,
        settings_before: resolved.earlier,
        stages: Vec::new(),
        parents,
        unedited: BTreeSet::new(),
        roots,
        collected,
        diagnostics,
    }
}

fn world<'a>(
    resolved: &'a Resolved,
    live: &Live,
    baseline: Baseline,
    options: &Options,
) -> World<'a> {
    let settings = &resolved.settings;
    let clock = Clock {
        now: options.now.unwrap_or_else(|| live.newest_time()),
        runs: options.now.is_some(),
    };
    let mut queue_proxy_image = settings.deployment.queue_image.clone();
    if queue_proxy_image.is_none()
        && baseline == Baseline::Live
        && !resolved.changes_queue_proxy_image()
    {
        queue_proxy_image = live.queue_proxy_image();
    }
    let mut digests = live.digests();
    digests.extend(options.digests.clone());
    World {
        settings,
        clock,
        queue_proxy_image: queue_proxy_image
            .unwrap_or_else(|| settings.release.queue_proxy_image().into()),
        digests,
        load_balancer: options.load_balancer.clone(),
        assume_absent_exist: baseline != Baseline::Live,
        first_generations: options.first_generations.clone(),
        parts: Default::default(),
    }
}

/// The top-level Knative object above each changed object, and the Certificates that their namespaces share.
fn roots(touched: &[&Key], before: &Cluster, after: &Cluster) -> BTreeSet<Key> {
    let mut roots = BTreeSet::new();
    for key in touched {
        roots.extend(topmost_parent(key, after).or_else(|| topmost_parent(key, before)));
    }
    // No Knative object owns the queue-proxy's Certificate, so it is a root itself.
    let namespaces: BTreeSet<Text> = roots.iter().map(|root| root.namespace.clone()).collect();
    for namespace in &namespaces {
        let certificate = Key::new(Kind::Certificate, namespace, names::SERVING_CERTS);
        if after
            .get(&certificate)
            .is_some_and(Object::belongs_to_namespace)
        {
            roots.insert(certificate);
        }
    }
    roots
}

fn namespaces_of<'a>(keys: impl Iterator<Item = &'a Key>) -> BTreeSet<Text> {
    let mut namespaces = BTreeSet::new();
    for key in keys {
        if !namespaces.contains(&key.namespace) {
            namespaces.insert(key.namespace.clone());
        }
    }
    namespaces
}

/// The wildcard Certificates of these namespaces. No Knative object owns them, so each is a root.
fn wildcard_certificates(
    namespaces: &BTreeSet<Text>,
    before: &Cluster,
    after: &Cluster,
) -> Vec<Key> {
    let mut certificates = Vec::new();
    for namespace in namespaces {
        for cluster in [before, after] {
            for key in cluster.keys(Index::Wildcard, namespace, namespace) {
                if cluster.get(key).is_some_and(Object::belongs_to_namespace) {
                    certificates.push(key.clone());
                }
            }
        }
    }
    certificates
}

fn topmost_parent(key: &Key, cluster: &Cluster) -> Option<Key> {
    let lineage = cluster.lineage(cluster.get(key)?);
    let topmost = lineage
        .filter(|object| object.key.kind.is_serving())
        .last()?;
    Some(topmost.key.clone())
}

/// `diagnostics` are in file order, so the first use of each assumed setting is the one that is kept.
fn keep_one_warning_per_setting(diagnostics: &mut Vec<Diagnostic>) {
    let mut gates = FxHashSet::default();
    diagnostics.retain(|diagnostic| {
        let setting = diagnostic.assumed_setting.clone();
        setting.is_none_or(|setting| gates.insert(setting))
    });
}
