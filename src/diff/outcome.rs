//! What a whole run has to say about a change: in every environment, and of the files that it could not plan.

use super::review::Review;
use crate::diagnostic::{self, Code, Diagnostic, Unplanned};

#[derive(Clone, Default)]
pub struct Outcome {
    /// One for each environment that was planned.
    pub reviews: Vec<Review>,
    /// Whether there are more environments than one, planned or not, so that each has to be named.
    pub has_several_environments: bool,
    pub unplanned: Vec<Unplanned>,
    /// Those of all the reviews and of the run itself, each once and in file order.
    pub diagnostics: Vec<Diagnostic>,
}

impl Outcome {
    /// `diagnostics` are those that belong to no review.
    pub fn new(
        reviews: Vec<Review>,
        unplanned: Vec<Unplanned>,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Self {
        for review in &reviews {
            diagnostics.extend_from_slice(&review.diagnostics);
        }
        diagnostic::sort(&mut diagnostics);
        Self {
            has_several_environments: reviews.len() > 1,
            reviews,
            unplanned,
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

    pub fn has_failed(&self) -> bool {
        self.reviews.is_empty() && self.has_errors()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The diagnostics that the change brings about, and every error, since that fails the run.
    pub fn touched_diagnostics(&self) -> Vec<Diagnostic> {
        let touched = self.diagnostics.iter().filter(|it| is_touched(it));
        touched.cloned().collect()
    }

    /// The others, which a review only counts.
    pub fn untouched_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|it| !is_touched(it))
    }

    /// Whether the change takes away what a Service needs, which it can do without changing any of its objects.
    pub fn endangers_services(&self) -> bool {
        let is_danger =
            |it: &Diagnostic| matches!(it.code, Code::CannotScale | Code::MissingReference);
        self.diagnostics
            .iter()
            .any(|it| is_touched(it) && is_danger(it))
    }

    /// Whether there is anything to review. A changed file that is not planned may change anything, so it counts.
    pub fn differs(&self) -> bool {
        self.changed_unplanned() > 0 || self.reviews.iter().any(Review::differs)
    }

    /// How many of the files that are not planned have changed.
    pub fn changed_unplanned(&self) -> usize {
        Unplanned::count(&self.unplanned).changed
    }
}

fn is_touched(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error() || !diagnostic.is_inherited
}
