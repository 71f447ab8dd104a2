//! The sentence that opens a review whose first block does not say all that happens.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::Block;
use super::summary::changed_unplanned;
use super::words::{count, distinct_titles, some_of};
use crate::diagnostic::all_of;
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
        [only] if speaks_for_itself(only) && unplanned.is_none() => return None,
        _ => {}
    }
    let mut settings = BTreeSet::new();
    let mut config_maps = BTreeSet::new();
    let mut by_gist: BTreeMap<Gist, Vec<&Key>> = BTreeMap::new();
    for review in &outcome.reviews {
        for setting in &review.settings {
            settings.insert(format!("{} {}", setting.config_map, setting.key));
            config_maps.insert(show(&setting.config_map));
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
        Some(_) => {
            let number = count(settings.len(), "setting");
            clauses.push(format!(
                "changes {number} of {}",
                listed(&Vec::from_iter(config_maps))
            ));
        }
        None => {}
    }
    for (gist, sources) in by_gist {
        let titles = distinct_titles(sources);
        let names: Vec<String> = titles.iter().map(|title| show(title)).collect();
        clauses.push(clause(gist, &listed(&names)));
    }
    let sentence = format!("This {}.", clauses.join("; "));
    Some(match unplanned {
        Some(unplanned) => format!("{sentence} {unplanned}"),
        None => sentence,
    })
}

fn listed(names: &[String]) -> String {
    match names.len() {
        ..=MOST_NAMES => all_of(names),
        _ => some_of(names, MOST_NAMES),
    }
}

/// A block of several sources names all but the first at its end.
fn speaks_for_itself(block: &Block) -> bool {
    match block.settings.len() {
        0 => block.titles().len() == 1,
        settings => settings <= MOST_SETTINGS,
    }
}

fn clause(gist: Gist, names: &str) -> String {
    match gist {
        Gist::Deleted => format!("deletes {names}"),
        Gist::BecomesPublic => format!("makes {names} public"),
        Gist::Added => format!("adds {names}"),
        Gist::NewRevision => format!("makes a new revision of {names}"),
        Gist::Restart => format!("restarts {names}"),
        Gist::Traffic => format!("moves the traffic of {names}"),
        Gist::Other => format!("updates {names}"),
    }
}
