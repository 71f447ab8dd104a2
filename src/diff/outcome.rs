//! The result of a whole run: the review of every environment, and the state of every changed file.

use super::coverage::{Coverage, FullCoverage};
use super::review::Review;
use super::risk::Risk;
use super::section::Section;
use crate::diagnostic::{self, Code, Diagnostic, Severity};
use crate::plan::Baseline;

#[derive(Clone, Default)]
pub struct Outcome {
    /// One for each environment that was planned.
    pub reviews: Vec<Review>,
    /// Whether there are several environments, planned or not, so that output has to name them.
    pub has_several_environments: bool,
    /// None if the run stopped with an error.
    pub(crate) coverage: Option<Coverage>,
    /// The risks of all the reviews, and of the files that are not planned.
    pub(crate) risks: Vec<Risk>,
    /// The diagnostics of all the reviews and of the run itself, without duplicates and in file order.
    pub diagnostics: Vec<Diagnostic>,
}

/// The summary, the exit code of `diff` and `check`, and the Action's outputs come from this alone.
#[derive(Clone, Copy)]
pub(crate) enum Verdict<'a> {
    /// knplan could not run.
    Failed,
    /// The cluster would refuse something. `differs` says whether there are other changes too.
    Refused {
        differs: bool,
    },
    /// The change has a risk that `--fail-on` or `failOn` names.
    Blocked,
    Differs,
    /// Nothing that is planned differs, but a changed file is not planned.
    Incomplete,
    NoChanges(FullCoverage<'a>),
}

impl Verdict<'_> {
    /// None if an error makes it unknown. A changed file that is not planned may change anything, so it counts as a
    /// change.
    pub(crate) fn has_changes(self) -> Option<bool> {
        match self {
            Self::Blocked | Self::Differs | Self::Incomplete | Self::Refused { differs: true } => {
                Some(true)
            }
            Self::NoChanges(_) => Some(false),
            Self::Failed | Self::Refused { differs: false } => None,
        }
    }
}

impl Outcome {
    /// `diagnostics` are those that belong to no review.
    pub fn new(reviews: Vec<Review>, coverage: Coverage, mut diagnostics: Vec<Diagnostic>) -> Self {
        let mut risks = Vec::new();
        for review in &reviews {
            risks.extend_from_slice(&review.risks);
            diagnostics.extend_from_slice(&review.diagnostics);
        }
        risks.extend(
            coverage
                .changed_unplanned_files()
                .into_iter()
                .map(Risk::not_planned),
        );
        diagnostic::sort(&mut diagnostics);
        Self {
            has_several_environments: reviews.len() > 1,
            reviews,
            coverage: Some(coverage),
            risks,
            diagnostics,
        }
    }

    /// The outcome of a run that these errors stopped.
    pub fn failed(errors: Vec<Diagnostic>) -> Self {
        Self {
            diagnostics: errors,
            ..Self::default()
        }
    }

    pub(crate) fn verdict(&self) -> Verdict<'_> {
        let Some(coverage) = &self.coverage else {
            return Verdict::Failed;
        };
        let differs = self.differs();
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            let differs = differs || coverage.full().is_none();
            return Verdict::Refused { differs };
        }
        if self.is_blocked() {
            return Verdict::Blocked;
        }
        if differs {
            return Verdict::Differs;
        }
        coverage
            .full()
            .map_or(Verdict::Incomplete, Verdict::NoChanges)
    }

    pub(crate) fn has_warnings(&self) -> bool {
        let mut all = self.diagnostics.iter();
        all.any(|it| it.severity == Severity::Warning)
    }

    pub(crate) fn is_blocked(&self) -> bool {
        self.risks.iter().any(|risk| risk.is_blocking)
    }

    /// Whether anything that is planned differs.
    pub(crate) fn differs(&self) -> bool {
        self.reviews.iter().any(Review::differs)
    }

    pub(crate) fn sections(&self) -> impl Iterator<Item = &Section> {
        self.reviews.iter().flat_map(|review| &review.sections)
    }

    /// Whether there is a base or live state, without which nothing is known of risks.
    pub(crate) fn is_comparison(&self) -> bool {
        let has_base = self.coverage.as_ref().is_none_or(|it| it.files().is_some());
        has_base
            || self
                .reviews
                .iter()
                .any(|it| it.baseline != Baseline::Nothing)
    }

    /// The diagnostics that the change introduces, and every error, since an error fails the run.
    pub(crate) fn reported_diagnostics(&self) -> Vec<Diagnostic> {
        let touched = self.diagnostics.iter().filter(|it| is_reported(it));
        touched.cloned().collect()
    }

    /// The warnings and notes that the base has too. A review prints how many there are, and does not list them.
    pub(crate) fn inherited_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|it| !is_reported(it))
    }

    /// Whether the change removes something that a Service needs. That can happen without changing any Knative object.
    pub(crate) fn endangers_services(&self) -> bool {
        let is_danger = |it: &Diagnostic| {
            it.severity == Severity::Warning
                && matches!(
                    it.code,
                    Code::CannotScale
                        | Code::MissingReference
                        | Code::BlockedConnection
                        | Code::DeniedRequest
                        | Code::UnusableIssuer
                )
        };
        self.diagnostics
            .iter()
            .any(|it| is_reported(it) && is_danger(it))
    }
}

fn is_reported(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error() || !diagnostic.is_inherited
}
