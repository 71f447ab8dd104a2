//! Where requests go, and by which URLs. Read from the Ingress, which is what the gateway obeys.

use std::collections::{BTreeMap, BTreeSet};

use super::timeline::seconds_until;
use super::{Change, Consequence};
use crate::api::keys::networking::ROLLOUT;
use crate::api::rollout::{ConfigurationRollout, Rollout, Share};
use crate::kube::{Kind, Object};
use crate::plan::Plan;
use crate::settings::Settings;
use crate::value::{Text, Value};

/// How a rollout gets there.
pub struct Pace {
    /// The Revision that it starts from.
    pub from: Text,
    pub step_percent: i64,
    pub seconds: i64,
}

pub(super) fn running_rollouts(ingress: &Object) -> Vec<ConfigurationRollout> {
    let rollout = Rollout::parse(ingress.annotations()[ROLLOUT].str()).unwrap_or_default();
    rollout
        .configurations
        .into_iter()
        .filter(ConfigurationRollout::is_running)
        .collect()
}

/// The splits of the Route's own host, under the empty name, and of each tag's.
fn splits(ingress: &Object) -> BTreeMap<Text, Vec<Share>> {
    let local_rules = ingress.spec()["rules"]
        .items()
        .iter()
        .filter(|rule| rule["visibility"].str() == "ClusterLocal");
    let of_rule = |rule: &Value| {
        let host = rule["hosts"][0]
            .str()
            .split('.')
            .next()
            .filter(|host| host != ingress.name())
            .unwrap_or_default();
        // The paths before the last are those that a header chooses.
        let splits = rule["http"]["paths"]
            .items()
            .last()
            .map(|path| path["splits"].items())
            .unwrap_or_default();
        (
            host.into(),
            splits
                .iter()
                .map(|split| Share {
                    revision_name: split["serviceName"].text(),
                    percent: split["percent"].int(),
                })
                .collect(),
        )
    };
    local_rules.map(of_rule).collect()
}

/// The splits once every rollout has ended, each with the rollout that it waits for.
pub(super) fn final_splits(
    ingress: &Object,
) -> BTreeMap<Text, (Vec<Share>, Option<ConfigurationRollout>)> {
    let running = running_rollouts(ingress);
    let finish = |(host, mut shares): (Text, Vec<Share>)| {
        let mut awaited = None;
        for rollout in running
            .iter()
            .filter(|rollout| rollout.tag.is_empty() == host.is_empty())
        {
            let count = rollout.revisions.len();
            if let Some(at) = shares
                .windows(count)
                .position(|run| run == rollout.revisions)
            {
                shares.drain(at..at + count - 1);
                shares[at].percent = rollout.percent;
                awaited = Some(rollout.clone());
            }
        }
        (host, (merged(shares), awaited))
    };
    splits(ingress).into_iter().map(finish).collect()
}

/// One share for each Revision, by name.
fn merged(shares: Vec<Share>) -> Vec<Share> {
    let mut totals: BTreeMap<Text, i64> = BTreeMap::new();
    for share in shares {
        let total = totals.entry(share.revision_name).or_default();
        *total = total.saturating_add(share.percent);
    }
    totals
        .into_iter()
        .map(|(revision_name, percent)| Share {
            revision_name,
            percent,
        })
        .collect()
}

pub(super) fn shifts(plan: &Plan, change: &Change) -> Vec<Consequence> {
    let Some(ingress) = &change.after else {
        return Vec::new();
    };
    let mut before = change.before.as_ref().map(splits).unwrap_or_default();
    let shift = |(host, (after, awaited)): (Text, (Vec<Share>, Option<ConfigurationRollout>))| {
        let before = merged(before.remove(&host).unwrap_or_default());
        let rollout = awaited.and_then(|rollout| {
            let (end, _) = rollout.future().last()?;
            let (from, seconds) = (
                rollout.revisions[0].revision_name.clone(),
                seconds_until(end, &rollout, plan.clock),
            );
            Some(Pace {
                from,
                step_percent: rollout.step_params.step_size,
                seconds,
            })
        });
        let is_unknown = |name: &Text| {
            plan.after
                .get(&ingress.key.sibling(Kind::Revision, name.clone()))
                .is_none()
                && before.iter().all(|share| share.revision_name != *name)
        };
        let unknown = after
            .iter()
            .map(|share| share.revision_name.clone())
            .filter(is_unknown)
            .collect();
        (before != after).then_some(Consequence::Traffic {
            host,
            before,
            after,
            rollout,
            unknown,
        })
    };
    final_splits(ingress)
        .into_iter()
        .filter_map(shift)
        .collect()
}

/// Each URL, and whether it is public.
fn all_urls(ingress: &Object, settings: &Settings) -> BTreeSet<(bool, String)> {
    let secured: BTreeSet<&str> = ingress.spec()["tls"]
        .items()
        .iter()
        .flat_map(|tls| tls["hosts"].items())
        .map(Value::str)
        .collect();
    let url = |rule: &Value| {
        let (host, is_public) = (
            rule["hosts"].items().last()?.str(),
            rule["visibility"].str() != "ClusterLocal",
        );
        let scheme = if secured.contains(host) {
            "https"
        } else if is_public {
            &settings.network.external_scheme
        } else {
            "http"
        };
        Some((is_public, format!("{scheme}://{host}")))
    };
    ingress.spec()["rules"]
        .items()
        .iter()
        .filter_map(url)
        .collect()
}

pub(super) fn urls(plan: &Plan, change: &Change) -> Vec<Consequence> {
    let before = change
        .before
        .as_ref()
        .map(|ingress| {
            all_urls(
                ingress,
                plan.settings_before.as_ref().unwrap_or(&plan.settings),
            )
        })
        .unwrap_or_default();
    let after = change
        .after
        .as_ref()
        .map(|ingress| all_urls(ingress, &plan.settings))
        .unwrap_or_default();
    let was_private = !before.is_empty() && before.iter().all(|(is_public, _)| !is_public);
    let listed = |ours: &BTreeSet<(bool, String)>, theirs, is_gained| {
        let differing: Vec<_> = ours.difference(theirs).cloned().collect();
        // A cluster-local URL that comes or goes with its public twin is not worth a line.
        let has_twins =
            differing.iter().filter(|(is_public, _)| *is_public).count() * 2 == differing.len();
        let shown = differing
            .into_iter()
            .rev()
            .filter(move |(is_public, _)| *is_public || !has_twins);
        shown.map(move |(is_public, url)| Consequence::Url {
            url,
            is_gained,
            is_public,
            was_private,
        })
    };
    listed(&before, &after, false)
        .chain(listed(&after, &before, true))
        .collect()
}

pub(super) fn target(plan: &Plan, change: &Change) -> Option<Consequence> {
    let name = |mapping: &Object| {
        let reference = &mapping.spec()["ref"];
        let kind = Kind::find(reference["apiVersion"].str(), reference["kind"].str());
        format!(
            "{} {}",
            kind.map(Kind::title).unwrap_or(reference["kind"].str()),
            reference["name"].str()
        )
    };
    let mapping = change.after.as_ref()?;
    let (before, after) = (change.before.as_ref().map(name), name(mapping));
    let ingress = plan.after.get(
        &mapping
            .key
            .sibling(Kind::Ingress, mapping.spec()["ref"]["name"].text()),
    );
    let is_private = ingress.is_some_and(|ingress| {
        all_urls(ingress, &plan.settings)
            .iter()
            .all(|(is_public, _)| !is_public)
    });
    (before.as_ref() != Some(&after)).then_some(Consequence::Target {
        before,
        after,
        is_private,
    })
}
