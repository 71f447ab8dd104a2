//! Where requests go, and by which URLs. Read from the Ingress, which is what the gateway obeys.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::change::Change;
use super::consequence::{Pace, Target, Traffic, Url};
use super::timeline::{running_rollouts, seconds_until};
use crate::api::keys;
use crate::api::networking::StoredRule;
use crate::api::rollout::{Clock, ConfigurationRollout, Share};
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::settings::Settings;
use crate::value::{Text, Value};

/// A host's split once every rollout has ended.
struct FinalSplit {
    shares: Vec<Share>,
    /// The running rollout that leads to this split.
    awaited: Option<ConfigurationRollout>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Address {
    is_public: bool,
    url: String,
}

/// The hosts whose split changes with an Ingress.
pub(super) fn shifts(plan: &Plan, change: &Change) -> Vec<Traffic> {
    let Some(ingress) = &change.after else {
        return Vec::new();
    };
    let mut earlier = change.before.as_ref().map(splits).unwrap_or_default();
    let mut shifts = Vec::new();
    for (host, split) in final_splits(ingress) {
        let before = by_revision(earlier.remove(&host).unwrap_or_default());
        if before == split.shares {
            continue;
        }
        let mut unknown = Vec::new();
        for Share { revision_name, .. } in &split.shares {
            let revision = ingress.key.sibling(Kind::Revision, revision_name.clone());
            let had_traffic = before.iter().any(|old| old.revision_name == *revision_name);
            if !had_traffic && plan.after.get(&revision).is_none() {
                unknown.push(revision.name);
            }
        }
        shifts.push(Traffic {
            host,
            before,
            after: split.shares,
            rollout: split.awaited.and_then(|rollout| pace(&rollout, plan.clock)),
            unknown,
        });
    }
    shifts
}

/// The split that stays in place, if a new Revision gets no traffic. None if it gets some, or if there is no Route.
pub(super) fn pinned(plan: &Plan, root: &Key, revision: &Change) -> Option<Vec<Share>> {
    if root.kind != Kind::KnativeService {
        let is_routed = |key: &Key| {
            let revision = plan.after.get(key);
            revision.is_some_and(|it| it.labels()[keys::ROUTING_STATE].str() == "active")
        };
        return (is_routed(revision.predecessor()?) && !is_routed(&revision.key)).then(Vec::new);
    }
    let ingress = plan.after.get(&root.with_kind(Kind::Ingress))?;
    let shares = final_splits(ingress).remove("")?.shares;
    let is_new = |share: &Share| share.revision_name == revision.key.name;
    (!shares.iter().any(is_new)).then_some(shares)
}

/// The Revisions that an Ingress still sends requests to once every rollout has ended.
pub(super) fn final_revisions(ingress: &Object) -> BTreeSet<Text> {
    let splits = final_splits(ingress).into_values();
    let shares = splits.flat_map(|split| split.shares);
    shares.map(|share| share.revision_name).collect()
}

fn pace(rollout: &ConfigurationRollout, clock: Clock) -> Option<Pace> {
    let (end, _) = rollout.future().last()?;
    Some(Pace {
        from: rollout.revisions[0].revision_name.clone(),
        step_percent: rollout.step_params.step_size,
        seconds: seconds_until(end, rollout, clock),
    })
}

/// The split of each tag's host. The Route's main host has the empty name.
fn splits(ingress: &Object) -> BTreeMap<Text, Vec<Share>> {
    let mut splits = BTreeMap::new();
    // Every target has a cluster-local rule, whether or not it has a public one.
    for rule in StoredRule::all_of(ingress).filter(|rule| !rule.is_public()) {
        let shortest = rule.hosts().next().unwrap_or_default();
        let mut host = shortest.split('.').next().unwrap_or_default();
        if host == ingress.name() {
            host = "";
        }
        let mut shares = Vec::new();
        // The earlier paths are those for tag-header routing.
        if let Some(path) = rule.paths().last() {
            for split in path["splits"].items() {
                shares.push(Share {
                    revision_name: split["serviceName"].text(),
                    percent: split["percent"].int(),
                });
            }
        }
        splits.insert(host.into(), shares);
    }
    splits
}

fn final_splits(ingress: &Object) -> BTreeMap<Text, FinalSplit> {
    let running = running_rollouts(ingress);
    let mut finished = BTreeMap::new();
    for (host, mut shares) in splits(ingress) {
        let mut awaited = None;
        for rollout in &running {
            if rollout.tag.is_empty() != host.is_empty() {
                continue;
            }
            // A rollout's Revisions are adjacent in the split, and the last of them ends up with the whole share.
            let count = rollout.revisions.len();
            if let Some(start) = shares
                .windows(count)
                .position(|run| run == rollout.revisions)
            {
                shares.drain(start..start + count - 1);
                shares[start].percent = rollout.percent;
                awaited = Some(rollout.clone());
            }
        }
        let shares = by_revision(shares);
        finished.insert(host, FinalSplit { shares, awaited });
    }
    finished
}

/// One share for each Revision, sorted by name.
fn by_revision(shares: Vec<Share>) -> Vec<Share> {
    let mut totals: BTreeMap<Text, i64> = BTreeMap::new();
    for share in shares {
        let total = totals.entry(share.revision_name).or_default();
        *total = total.saturating_add(share.percent);
    }
    let share = |(revision_name, percent)| Share {
        revision_name,
        percent,
    };
    totals.into_iter().map(share).collect()
}

/// The URLs that an Ingress loses, and then those that it gains.
pub(super) fn urls(plan: &Plan, change: &Change) -> Vec<Url> {
    let before = addresses(change.before.as_ref(), plan.earlier_settings());
    let after = addresses(change.after.as_ref(), &plan.settings);
    let was_private = !before.is_empty() && !has_public(&before);
    let mut urls = Vec::new();
    for (ours, theirs, is_gained) in [(&before, &after, false), (&after, &before, true)] {
        let differing: Vec<&Address> = ours.difference(theirs).collect();
        // Omit a cluster-local URL that is added or removed together with its public counterpart.
        let public = differing.iter().filter(|address| address.is_public).count();
        let are_paired = public * 2 == differing.len();
        for address in differing.into_iter().rev() {
            if address.is_public || !are_paired {
                urls.push(Url {
                    url: address.url.clone(),
                    is_gained,
                    is_public: address.is_public,
                    was_private,
                });
            }
        }
    }
    urls
}

fn addresses(ingress: Option<&Object>, settings: &Settings) -> BTreeSet<Address> {
    let Some(ingress) = ingress else {
        return BTreeSet::new();
    };
    let mut secured = FxHashSet::default();
    for tls in ingress.spec()["tls"].items() {
        secured.extend(tls["hosts"].items().iter().map(Value::str));
    }
    let mut addresses = BTreeSet::new();
    for (host, is_public) in full_hosts(ingress) {
        let scheme = if secured.contains(host) {
            "https"
        } else if is_public {
            &settings.network.external_scheme
        } else {
            "http"
        };
        let url = format!("{scheme}://{host}");
        addresses.insert(Address { is_public, url });
    }
    addresses
}

/// The host of each rule, and whether it is public.
pub(super) fn full_hosts(ingress: &Object) -> impl Iterator<Item = (&str, bool)> {
    StoredRule::all_of(ingress).filter_map(|rule| Some((rule.full_host()?, rule.is_public())))
}

fn has_public(addresses: &BTreeSet<Address>) -> bool {
    addresses.iter().any(|address| address.is_public)
}

/// None unless a DomainMapping is new, or points at something else.
pub(super) fn target(plan: &Plan, change: &Change) -> Option<Target> {
    let mapping = change.after.as_ref()?;
    let before = change.before.as_ref().map(target_name);
    let after = target_name(mapping);
    if before.as_ref() == Some(&after) {
        return None;
    }
    let name = mapping.spec()["ref"]["name"].text();
    let ingress = plan.after.get(&mapping.key.sibling(Kind::Ingress, name));
    let becomes_public = ingress.is_some() && !has_public(&addresses(ingress, &plan.settings));
    Some(Target {
        before,
        after,
        becomes_public,
    })
}

fn target_name(mapping: &Object) -> String {
    let reference = &mapping.spec()["ref"];
    let written = reference["kind"].str();
    let kind = Kind::find(reference["apiVersion"].str(), written);
    let kind = kind.map_or(written, |kind| kind.title());
    format!("{kind} {}", reference["name"].str())
}
