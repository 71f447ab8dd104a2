//! The first line of a review: how many Services change and where, the risks, and the cost.

use std::collections::{BTreeMap, BTreeSet};

use super::detail::Detail;
use super::style::{ALARM, BOLD, Line, PLAIN, words};
use super::summary::changed_unplanned;
use super::values::show;
use super::words::{count, counted, distinct_titles, in_environments};
use super::{cost, settings};
use crate::diagnostic::{DiagnosticGroup, group_by_line};
use crate::diff::{Affected, Highlight, Impact, MinPods, Outcome, Section, main_highlights};

/// With more objects or environments than this, only their number is shown.
const MAX_NAMES: usize = 2;
const MAX_ENVIRONMENTS: usize = 12;

/// The headline, and a line of environment names if the headline only counts them. Empty if nothing planned differs.
pub(super) fn lines(outcome: &Outcome) -> Vec<Line> {
    if !outcome.differs() {
        return Vec::new();
    }
    let environments = outcome.changed_environments();
    let mut line = Line::default();
    let errors = group_by_line(outcome.diagnostics.iter().filter(|it| it.is_error()));
    if !errors.is_empty() {
        let number = DiagnosticGroup::total(&errors);
        line = line
            .add_unescaped(ALARM, count(number, "error"))
            .unescaped(". ");
    }
    let (subject, parents) = subject(outcome, &environments);
    line = line.join(subject);
    let highlights = main_highlights(outcome);
    line = match highlights.keys().next() {
        Some(first) if !first.is_risk() => line.unescaped(": "),
        Some(_) if highlights.len() == 1 => line
            .unescaped(". ")
            .add_unescaped(ALARM, "Risk:")
            .unescaped(" "),
        Some(_) => line
            .unescaped(". ")
            .add_unescaped(ALARM, "Risks:")
            .unescaped(" "),
        None => line,
    };
    line = line.join(clauses(&highlights, parents, environments.len()));
    line = line.unescaped(".");
    let pods = MinPods::sum(outcome.sections().flat_map(|it| &it.min_pods));
    let cost = cost::difference(&pods).map(|it| format!("At minimum scale: {it}."));
    for sentence in cost.into_iter().chain(changed_unplanned(outcome)) {
        line = line.unescaped(format!(" {sentence}"));
    }
    let mut lines = vec![line];
    if environments.len() > MAX_NAMES {
        lines.push(words("Environments: ").names(PLAIN, &environments, MAX_ENVIRONMENTS));
    }
    lines
}

/// "3 Services change in prod, along with 2 settings", and the number of those Knative objects.
fn subject(outcome: &Outcome, environments: &[&str]) -> (Line, usize) {
    let mut all = Impact::default();
    let mut settings = BTreeMap::new();
    for setting in outcome.reviews.iter().flat_map(|it| &it.settings) {
        settings.insert((&setting.config_map, &setting.key), setting);
        setting.impact.iter().for_each(|impact| all.add(impact));
    }
    let edited = outcome.sections().map(|it| it.parent.clone());
    all.parents.extend(edited);
    let parents = settings::named(&all);
    let (what, number) = match parents.len() {
        0 => (count(settings.len(), "setting"), settings.len()),
        number => (counted(parents.iter().copied()), number),
    };
    let verb = if number == 1 { "changes" } else { "change" };
    let mut line = Line::styled_unescaped(BOLD, format!("{what} {verb}"));
    if !environments.is_empty() {
        let place = in_environments(environments, MAX_NAMES);
        line = line.unescaped(" ").join(place);
    }
    let lead = if parents.is_empty() {
        ": "
    } else {
        ", along with "
    };
    let settings = Vec::from_iter(settings.into_values());
    line = match (settings.iter().find(|it| it.is_release()), &settings[..]) {
        (Some(release), _) => {
            let releases = show("", &release.before, &release.after, Detail::Fields);
            line.unescaped(lead)
                .unescaped("Knative ")
                .join(releases.beside)
        }
        (None, [only]) => {
            let noun = if parents.is_empty() {
                ""
            } else {
                "the setting "
            };
            line = line.unescaped(lead).unescaped(noun).plain(&only.key);
            line.unescaped(" in ").plain(&only.config_map)
        }
        (None, all) if all.is_empty() || parents.is_empty() => line,
        (None, all) => line.unescaped(lead).unescaped(count(all.len(), "setting")),
    };
    (line, parents.len())
}

/// "shop/cart loses a URL and shifts traffic; 3 Services restart". `parents` and `environments` are the review's
/// totals.
fn clauses(
    highlights: &BTreeMap<Highlight, Vec<Affected>>,
    parents: usize,
    environments: usize,
) -> Line {
    let mut line = Line::default();
    let mut previous = Vec::new();
    for (&highlight, affected) in highlights {
        let keys = affected.iter().map(|it| it.parent);
        let titles = distinct_titles(keys.clone());
        if !previous.is_empty() {
            line = line.unescaped(if previous == titles { " and" } else { "; " });
        }
        line = match &titles[..] {
            same if same == previous => line,
            [only] => line.add(BOLD, only),
            [first, second] => line.add(BOLD, first).unescaped(" and ").add(BOLD, second),
            all if all.len() == parents => line.unescaped(format!("all {parents}")),
            _ => line.unescaped(counted(keys)),
        };
        let (one, several, rest) = verb(highlight);
        let verb = if titles.len() == 1 { one } else { several };
        line = line.unescaped(format!(" {verb}{rest}"));
        let mut each = affected.iter().map(|it| details(highlight, it.section?));
        if let Some(Some(first)) = each.next()
            && each.all(|other| other.is_some_and(|it| it.text() == first.text()))
        {
            line = line.unescaped(" (").join(first).unescaped(")");
        }
        let names = BTreeSet::from_iter(affected.iter().filter_map(|it| it.environment));
        if (1..environments).contains(&names.len()) {
            let place = in_environments(&Vec::from_iter(names), MAX_NAMES);
            line = line.unescaped(" ").join(place);
        }
        previous = titles;
    }
    line
}

/// The singular verb, the plural verb, and the rest of the phrase.
fn verb(highlight: Highlight) -> (&'static str, &'static str, &'static str) {
    match highlight {
        Highlight::Deleted => ("is", "are", " deleted"),
        Highlight::BecomesPublic => ("becomes", "become", " public"),
        Highlight::NewAndPublic => ("is", "are", " new and public"),
        Highlight::GainsPublicUrl => ("gains", "gain", " a public URL"),
        Highlight::LosesUrl => ("loses", "lose", " a URL"),
        Highlight::ShiftsTraffic => ("shifts", "shift", " traffic"),
        Highlight::Restarts => ("restarts", "restart", ""),
        Highlight::New => ("is", "are", " new"),
        Highlight::GetsNoTraffic => ("gets", "get", " a new revision with no traffic"),
        Highlight::NewImage => ("gets", "get", " a new image"),
        Highlight::NewRevision => ("gets", "get", " a new revision"),
        Highlight::GainsHttps => ("moves", "move", " from http to https"),
        Highlight::LosesHttps => ("moves", "move", " from https to http"),
        Highlight::Updated => ("is", "are", " updated with no new revision"),
    }
}

/// A few words that say more, such as "v1 → v2".
fn details(highlight: Highlight, section: &Section) -> Option<Line> {
    if highlight == Highlight::ShiftsTraffic {
        let shift = section.main_shift()?;
        let share = shift.largest_gain()?;
        let line = words(format!("{}% to ", share.percent));
        let mut new = section.new_revisions.iter();
        return Some(match new.any(|it| it.name == share.revision_name) {
            true => line.unescaped("a new revision"),
            false => line.plain(&share.revision_name),
        });
    }
    let images = Vec::from_iter(section.causes().filter(|it| it.is_image()));
    let (Highlight::NewImage | Highlight::GetsNoTraffic, [image]) = (highlight, &images[..]) else {
        return None;
    };
    let shown = show(
        "image",
        &image.field.before,
        &image.field.after,
        Detail::Fields,
    );
    shown.below.is_empty().then_some(shown.beside)
}
