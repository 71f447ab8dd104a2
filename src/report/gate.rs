//! The closing lines that say which risks fail the gate.

use std::collections::{BTreeMap, BTreeSet};

use super::words::title;
use crate::diagnostic::{escape_invisible, some_of};
use crate::diff::{Outcome, Risk, RiskKind};

const MAX_NAMES: usize = 3;

/// A line for each kind of risk that blocks the change, or that the rest of the review cannot show. `show` formats a
/// name.
pub(crate) fn lines(outcome: &Outcome, show: fn(&str) -> String) -> Vec<String> {
    let mut groups: BTreeMap<(bool, RiskKind, bool), Vec<&Risk>> = BTreeMap::new();
    for risk in &outcome.risks {
        if risk.is_blocking || risk.is_hidden_by_options {
            let key = (!risk.is_blocking, risk.kind, risk.is_hidden_by_options);
            groups.entry(key).or_default().push(risk);
        }
    }
    let line = |((passes, kind, is_hidden), risks): (_, Vec<&Risk>)| {
        let start = if passes { "Has" } else { "Blocked by" };
        let hidden = match is_hidden {
            true => ", which the edit of knplan.yaml hides from this review",
            false => "",
        };
        let objects = objects(&risks, outcome.has_several_environments, show);
        format!("{start} the risk `{kind}`{hidden}: {objects}.")
    };
    groups.into_iter().map(line).collect()
}

/// The same for a terminal or a log.
pub(crate) fn text(outcome: &Outcome) -> String {
    let lines = lines(outcome, |name| escape_invisible(name).into_owned());
    lines.into_iter().map(|line| line + "\n").collect()
}

/// "shop/till (till.shop.example), shop/cart (in prod-eu, prod-us)".
fn objects(risks: &[&Risk], names_environments: bool, show: fn(&str) -> String) -> String {
    let mut by_name: BTreeMap<String, Vec<&Risk>> = BTreeMap::new();
    for risk in risks {
        let name = risk.object.as_ref().map(title).or(risk.file.clone());
        by_name
            .entry(name.unwrap_or_default())
            .or_default()
            .push(risk);
    }
    let list =
        |names: BTreeSet<&str>| some_of(&Vec::from_iter(names.into_iter().map(show)), MAX_NAMES);
    let describe = |(name, risks): (&String, &Vec<&Risk>)| {
        let environments = risks.iter().filter_map(|it| it.environment.as_deref());
        let environments = list(environments.filter(|_| names_environments).collect());
        let details = risks.iter().flat_map(|it| &it.details);
        let details = list(details.map(|it| it.as_str()).collect());
        let name = show(name);
        if !environments.is_empty() {
            format!("{name} (in {environments})")
        } else if !details.is_empty() && by_name.len() == 1 {
            format!("{name} ({details})")
        } else if details.is_empty() && risks[0].kind == RiskKind::Public {
            format!("{name} (no cluster-local label, and no config-domain is known)")
        } else {
            name
        }
    };
    some_of(&Vec::from_iter(by_name.iter().map(describe)), MAX_NAMES)
}
