//! Works out which setting changes which object, when several settings change at once.
//!
//! The same manifests are planned under the old settings, and again after applying each changed setting in turn. An
//! effect that needs two settings is attributed to the later one.

use std::collections::BTreeSet;

use super::live::Live;
use super::request::{Baseline, Request};
use super::result::{Plan, Stage};
use super::settings::{Resolved, variant};
use crate::kube::Kind;
use crate::settings::{Settings, is_modelled};
use crate::value::Text;

/// The most objects that all stages together may plan. Ten settings in a cluster of 1,000 Services come close.
const MAX_OBJECTS: usize = 200_000;

/// Empty if fewer than two settings change, or if planning every stage would take too long.
pub(super) fn stages(
    request: &Request,
    live: &Live,
    baseline: Baseline,
    resolved: &Resolved,
    plan_under: impl Fn(Resolved) -> Plan,
) -> Vec<Stage> {
    let (Some(earlier), later) = (&resolved.earlier, &resolved.settings) else {
        return Vec::new();
    };
    let steps = steps(earlier, later);
    if steps.len() < 2 || steps.len() * live.cluster.objects().count() > MAX_OBJECTS {
        return Vec::new();
    }
    let plan = |config_maps: &_, release| {
        let resolved = variant(earlier, config_maps, release, request, live, baseline);
        plan_under(resolved)
    };

    let mut config_maps = earlier.config_maps.clone();
    let mut previous = plan(&config_maps, earlier.release);
    let mut stages = Vec::new();
    for keys in steps {
        for (name, key) in &keys {
            config_maps.copy_key(&later.config_maps, name, key);
        }
        let next = plan(&config_maps, later.release);
        stages.push(stage(keys, &previous, &next));
        previous = next;
    }
    stages
}

/// The release comes first, since it decides which keys are read. Removed keys come last, so that a key that is only
/// renamed is never missing in between.
fn steps(earlier: &Settings, later: &Settings) -> Vec<Vec<(Text, Text)>> {
    let mut keys = earlier.config_maps.changed_keys(&later.config_maps);
    keys.retain(|(name, _)| is_modelled(name));
    keys.sort_by_key(|(name, key)| !later.config_maps.value(name, key).exists());
    let mut steps = Vec::new();
    if earlier.release != later.release {
        steps.push(Vec::new());
    }
    // The keys of `config-domain` together choose a domain, so they are applied as one step.
    let domains: Vec<_> = keys
        .extract_if(.., |(name, _)| name == "config-domain")
        .collect();
    if !domains.is_empty() {
        steps.push(domains);
    }
    steps.extend(keys.into_iter().map(|key| vec![key]));
    steps
}

fn stage(keys: Vec<(Text, Text)>, earlier: &Plan, later: &Plan) -> Stage {
    let broken = &later.broken_parents() - &earlier.broken_parents();
    let (before, after) = (&earlier.after, &later.after);
    let mut changed = BTreeSet::new();
    let mut restarted = BTreeSet::new();
    for object in before.objects() {
        let Some(later) = after.get(&object.key) else {
            changed.insert(object.key.clone());
            continue;
        };
        if object.spec() != later.spec()
            || object.labels() != later.labels()
            || object.annotations() != later.annotations()
        {
            changed.insert(object.key.clone());
        }
        if object.key.kind == Kind::Deployment
            && object.spec()["template"] != later.spec()["template"]
        {
            restarted.insert(object.key.clone());
        }
    }
    let added = after.objects().filter(|it| before.get(&it.key).is_none());
    changed.extend(added.map(|object| object.key.clone()));
    Stage {
        keys,
        changed,
        restarted,
        broken,
    }
}
