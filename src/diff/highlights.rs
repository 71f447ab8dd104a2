//! The short summaries of a change that the first line of a review shows.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::change::Action;
use super::outcome::Outcome;
use super::risk::RiskKind;
use super::section::Section;
use crate::kube::Key;

/// In the order in which they are printed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Highlight {
    Deleted,
    BecomesPublic,
    NewAndPublic,
    GainsPublicUrl,
    LosesUrl,
    ShiftsTraffic,
    Restarts,
    New,
    GetsNoTraffic,
    NewImage,
    NewRevision,
    GainsHttps,
    LosesHttps,
    Updated,
}

impl Highlight {
    pub(crate) fn is_risk(self) -> bool {
        self <= Self::Restarts
    }

    fn of_risk(risk: RiskKind, section: Option<&Section>) -> Option<Self> {
        let urls = section.into_iter().flat_map(|it| &it.urls);
        let mut public = urls.filter(|url| url.is_new_and_public());
        Some(match (risk, section.and_then(|it| it.action)) {
            (RiskKind::Public, Some(Action::Add)) => Self::NewAndPublic,
            (RiskKind::Public, _) if public.any(|url| !url.was_private) => Self::GainsPublicUrl,
            (RiskKind::Public, _) => Self::BecomesPublic,
            (RiskKind::Delete, _) => Self::Deleted,
            (RiskKind::UrlLost, Some(Action::Delete)) | (RiskKind::NotPlanned, _) => return None,
            (RiskKind::UrlLost, _) => Self::LosesUrl,
            (RiskKind::Traffic, _) => Self::ShiftsTraffic,
            (RiskKind::Restart, _) => Self::Restarts,
        })
    }

    fn of_section(section: &Section) -> Option<Self> {
        let schemes = section.scheme_changes();
        Some(match (section.new_revisions.first(), schemes.first()) {
            _ if section.action == Some(Action::Add) => Self::New,
            (Some(new), _) if new.pinned.is_some() => Self::GetsNoTraffic,
            (Some(_), _) if section.causes().any(|it| it.is_image()) => Self::NewImage,
            (Some(_), _) => Self::NewRevision,
            (None, Some((_, new))) if new.url.starts_with("https:") => Self::GainsHttps,
            (None, Some(_)) => Self::LosesHttps,
            _ if section.action == Some(Action::Change) && section.is_edited => Self::Updated,
            _ => return None,
        })
    }
}

/// A Knative object that a highlight applies to.
pub(crate) struct Affected<'a> {
    pub parent: &'a Key,
    pub environment: Option<&'a str>,
    /// None for a risk whose fields are all ignored, or that comes with no changed object.
    pub section: Option<&'a Section>,
}

/// The risks, or the other highlights if there is no risk.
pub(crate) fn main_highlights(outcome: &Outcome) -> BTreeMap<Highlight, Vec<Affected<'_>>> {
    let mut highlights: BTreeMap<Highlight, Vec<Affected>> = BTreeMap::new();
    let mut add = |highlight: Option<Highlight>, (environment, parent), section| {
        if let Some(highlight) = highlight {
            let affected = Affected {
                parent,
                environment,
                section,
            };
            highlights.entry(highlight).or_default().push(affected);
        }
    };
    let mut sections = FxHashMap::default();
    for review in &outcome.reviews {
        for section in &review.sections {
            let key = (review.environment.as_deref(), &section.parent);
            sections.insert(key, section);
            add(Highlight::of_section(section), key, Some(section));
        }
    }
    for risk in &outcome.risks {
        let Some(parent) = &risk.object else { continue };
        let key = (risk.environment.as_deref(), parent);
        let section = sections.get(&key).copied();
        add(Highlight::of_risk(risk.kind, section), key, section);
    }
    if highlights.keys().any(|highlight| highlight.is_risk()) {
        highlights.retain(|highlight, _| highlight.is_risk());
    }
    highlights
}
