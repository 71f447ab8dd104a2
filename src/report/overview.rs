//! The sentence that opens a review whose first block does not say all that happens.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::Block;
use super::summary::changed_unplanned;
use super::words::{count, distinct_titles, some_of};
use crate::diff::{Gist, Outcome};
use crate::kube::Key;

const MOST_NAMES: usize = 3;
/// Beyond this many, the settings push what they do out of the first lines.
const MOST_SETTINGS: usize = 3;

/// "This deletes shop/cart; makes a new revision of shop/till." `show` writes a name.
pub(super) fn sentence(
    outcome: &Outcome,
    blocks: &[Block],
    show: fn(&str) -> String,
) -> Option<String> {
    let unplanned = changed_unplanned(outcome);
    match blocks {
        [] => return None,
        [only] if only.settings.len() <= MOST_SETTINGS && unplanned.is_none() => return None,
        _ => {}
    }
    let mut settings = BTreeSet::new();
    let mut by_gist: BTreeMap<Gist, Vec<&Key>> = BTreeMap::new();
    for review in &outcome.reviews {
        for setting in &review.settings {
            settings.insert(format!("{} {}", setting.config_map, setting.key));
        }
        for section in &review.sections {
            by_gist
                .entry(section.gist())
                .or_default()
                .push(&section.source);
        }
    }

    let mut clauses = Vec::new();
    match settings.first() {
        Some(only) if settings.len() == 1 => clauses.push(format!("changes {}", show(only))),
        Some(_) => clauses.push(format!("changes {}", count(settings.len(), "setting"))),
        None => {}
    }
    for (gist, sources) in by_gist {
        let titles = distinct_titles(sources);
        let names: Vec<String> = titles.iter().map(|title| show(title)).collect();
        clauses.push(format!("{} {}", verb(gist), some_of(&names, MOST_NAMES)));
    }
    let sentence = format!("This {}.", clauses.join("; "));
    Some(match unplanned {
        Some(unplanned) => format!("{sentence} {unplanned}"),
        None => sentence,
    })
}

fn verb(gist: Gist) -> &'static str {
    match gist {
        Gist::Deleted => "deletes",
        Gist::BecomesPublic => "makes public",
        Gist::Added => "adds",
        Gist::NewRevision => "makes a new revision of",
        Gist::Restart => "restarts",
        Gist::Traffic => "moves the traffic of",
        Gist::Other => "updates",
    }
}
