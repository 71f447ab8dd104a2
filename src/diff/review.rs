//! All that one plan changes.

use super::change::Change;
use super::consequence::NewRevision;
use super::ignore::Ignore;
use super::pods::{self, Total};
use super::risk::{self, Risk};
use super::section::Section;
use super::settings::{self, SettingChange};
use super::{parents, warnings};
use crate::diagnostic::{self, Diagnostic, GENERATED_DIGITS, Severity};
use crate::plan::{Baseline, Plan};

#[derive(Clone)]
pub struct Review {
    pub environment: Option<String>,
    pub(crate) sections: Vec<Section>,
    pub(crate) settings: Vec<SettingChange>,
    pub(crate) risks: Vec<Risk>,
    /// None if no minimum of pods changes.
    pub(crate) total: Option<Total>,
    pub diagnostics: Vec<Diagnostic>,
    pub baseline: Baseline,
}

impl Review {
    pub fn of(plan: &Plan, ignores: &[Ignore]) -> Self {
        let mut sections = Vec::new();
        for root in plan.ordered_roots() {
            sections.extend(parents::compare(plan, root, ignores));
        }
        Self::with_sections(plan, sections, Vec::new())
    }

    pub(super) fn with_sections(
        plan: &Plan,
        sections: Vec<Section>,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Self {
        diagnostics.extend_from_slice(&plan.diagnostics);
        diagnostics.extend(warnings::warnings(plan, &sections));
        diagnostic::sort(&mut diagnostics);
        Self {
            environment: plan.environment.clone(),
            settings: settings::compare(plan, &sections),
            risks: risk::risks(plan, &sections),
            total: pods::total(plan, &sections),
            sections,
            diagnostics,
            baseline: plan.baseline,
        }
    }

    /// What `check` reports: the diagnostics of the plan, and the warnings and risks that only a comparison can find.
    pub(crate) fn for_check(plan: &Plan, ignores: &[Ignore]) -> Self {
        let mut review = match plan.baseline {
            Baseline::Nothing => Self::empty(plan),
            Baseline::Live | Baseline::Predicted => Self::of(plan, ignores),
        };
        review
            .diagnostics
            .retain(|it| it.severity == Severity::Warning);
        review.diagnostics.extend_from_slice(&plan.diagnostics);
        review
    }

    fn empty(plan: &Plan) -> Self {
        Self {
            total: None,
            environment: plan.environment.clone(),
            sections: Vec::new(),
            settings: Vec::new(),
            risks: Vec::new(),
            diagnostics: Vec::new(),
            baseline: plan.baseline,
        }
    }

    /// A changed setting counts even if it changes no object, since Knative reads its settings at runtime.
    pub fn differs(&self) -> bool {
        !self.sections.is_empty() || !self.settings.is_empty()
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.sections.iter().flat_map(|section| &section.changes)
    }

    pub(crate) fn new_revisions(&self) -> impl Iterator<Item = &NewRevision> {
        self.sections.iter().flat_map(|it| &it.new_revisions)
    }

    /// Whether a new Revision's number is a guess, because only the cluster knows the number of its predecessor.
    pub(crate) fn guesses_number(&self, revision: &NewRevision) -> bool {
        self.baseline == Baseline::Predicted
            && revision.predecessor.as_deref().is_some_and(is_generated)
    }
}

fn is_generated(revision: &str) -> bool {
    let mut last = revision.bytes().rev().take(GENERATED_DIGITS);
    revision.len() > GENERATED_DIGITS && last.all(|byte| byte.is_ascii_digit())
}
