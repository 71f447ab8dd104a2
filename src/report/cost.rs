//! The pods that keep running without traffic, and the CPU and memory that they request.

use super::effect::Effect;
use super::style::{BOLD, DIM, Line, PLAIN, words};
use crate::diff::{Block, MinPods, Outcome, Total};

/// The header of the totals. With a base, unaffected units are not built, so a total says how many Services it covers.
pub(super) const HEAD: [&str; 6] = [
    "Totals at minimum scale",
    "Services counted",
    "Pods",
    "CPU",
    "Memory",
    "",
];

/// The sum over a block's members. None if the totals of the environments already show it.
pub(super) fn effect(block: &Block) -> Option<Effect> {
    let sum = block.min_pods()?;
    let is_group = block.members.len() > 1;
    let mut totals = block.members.iter().flat_map(|it| &it.review.total);
    if is_group
        && block.has_all_min_pod_changes
        && totals.next().is_some()
        && sum.during_rollout.is_none()
    {
        return None;
    }
    let mut text = format!("{} → {}", sum.before.pods, sum.after.pods);
    if is_group {
        text += " in all";
    }
    if let Some(during) = sum.during_rollout {
        text += &format!(", and {} during the rollout", during.pods);
    }
    let mut line = words(text);
    if let Some(uncounted) = uncounted(&sum) {
        line = line.unescaped(", ").join(uncounted);
    }
    let named = ["cpu", "memory"].into_iter().zip(requests(&sum));
    let requests = Vec::from_iter(named.filter_map(|(name, it)| Some(format!("{name} {}", it?))));
    if sum.before != sum.after && !requests.is_empty() {
        line = line.add_unescaped(DIM, format!("  ({})", requests.join(", ")));
    }
    Some(("min pods", line))
}

/// CPU and memory, each as "1 → 2", or as one figure if unchanged. None for a resource that no pod requests.
fn requests(MinPods { before, after, .. }: &MinPods) -> [Option<String>; 2] {
    let sides = [
        (before.cpu(), after.cpu()),
        (before.memory(), after.memory()),
    ];
    sides.map(|(old, new)| match old == new {
        true => (!new.is_zero()).then(|| new.to_string()),
        false => Some(format!("{old} → {new}")),
    })
}

fn uncounted(pods: &MinPods) -> Option<Line> {
    let line = words("not counting ").names(PLAIN, &pods.uncounted, 2);
    (!pods.uncounted.is_empty()).then_some(line)
}

/// "+2 pods, +450m CPU". None if nothing changes permanently, or if the pods of a pinned Revision are unknown.
pub(super) fn difference(sum: &MinPods) -> Option<String> {
    let change = sum.after.minus(sum.before);
    let is_one = change.pods.unsigned_abs() == 1;
    let pods = if is_one { "pod" } else { "pods" };
    let amounts = [
        (change.pods.to_string(), pods),
        (change.cpu().to_string(), "CPU"),
        (change.memory().to_string(), "memory"),
    ];
    let mut parts = Vec::new();
    for (amount, unit) in amounts.into_iter().filter(|(amount, _)| amount != "0") {
        let sign = if amount.starts_with('-') { "" } else { "+" };
        parts.push(format!("{sign}{amount} {unit}"));
    }
    (!parts.is_empty() && sum.uncounted.is_empty()).then(|| parts.join(", "))
}

/// A row for each environment whose minimum changes. Environments with equal figures share a row. Empty if the totals
/// would only repeat the figures of the one changed object.
pub(super) fn totals(outcome: &Outcome) -> Vec<[Line; 6]> {
    let mut groups: Vec<(&Total, Vec<&str>)> = Vec::new();
    for review in &outcome.reviews {
        let Some(total) = &review.total else { continue };
        let name = review.environment.as_deref();
        match groups.iter_mut().find(|(other, _)| *other == total) {
            Some((_, names)) => names.extend(name),
            None => groups.push((total, Vec::from_iter(name))),
        }
    }
    if let ([(total, _)], [only]) = (&groups[..], &Vec::from_iter(outcome.sections())[..])
        && let Some(only) = &only.min_pods
        && (total.minimum.before, total.minimum.after) == (only.before, only.after)
    {
        return Vec::new();
    }
    let changed = outcome.changed_environments().len();
    let row = |(Total { services, minimum }, names): (&Total, Vec<&str>)| {
        let place = match names.len() {
            number if number == 0 || changed == 0 => words("the cluster"),
            number @ 3.. if number == changed => {
                words(format!("each of the {number} environments"))
            }
            1 => Line::styled(BOLD, names[0]),
            number => words("each of ").names(BOLD, &names, number),
        };
        let pods = words(format!("{} → {}", minimum.before.pods, minimum.after.pods));
        let [cpu, memory] = requests(minimum).map(|it| words(it.unwrap_or_default()));
        let uncounted = uncounted(minimum).unwrap_or_default();
        [
            place,
            words(services.to_string()),
            pods,
            cpu,
            memory,
            uncounted,
        ]
    };
    groups.into_iter().map(row).collect()
}
