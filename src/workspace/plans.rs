//! The plans of one run, one for each cluster, and what the run has to say beside them.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::coverage::Account;
use super::options::Choices;
use super::redaction;
use super::summary::{Gap, UnitSummary};
use crate::diagnostic::{self, Diagnostic};
use crate::diff::{Coverage, Ignore, Outcome, Review};
use crate::plan::Plan;
use crate::redact::{Redactor, SecretData, Secrets};

#[derive(Default)]
pub(crate) struct Plans {
    pub all: Vec<Plan>,
    /// For each of `all`.
    pub contents: Vec<Contents>,
    /// Whether the repository has more environments than one, so that each has to be named.
    pub has_several_environments: bool,
    pub gaps: Vec<Gap>,
    /// The diagnostics that belong to no plan.
    pub(super) notes: Vec<Diagnostic>,
    pub(super) account: Account,
    /// What stops the run.
    pub(super) errors: Vec<Diagnostic>,
    /// Those of every build, on both sides.
    pub(super) secrets: Secrets,
    secret_data: OnceLock<SecretData>,
}

/// What a plan was made of.
pub(crate) struct Contents {
    pub units: Vec<UnitSummary>,
    /// The files that its settings are in.
    pub settings: BTreeSet<String>,
    pub(super) choices: Choices,
    pub(super) redactor: Redactor,
}

impl Plans {
    pub(crate) fn coverage(&self) -> Coverage {
        self.account.coverage()
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics_with(|_| Vec::new())
    }

    /// Those of the run, of each plan, and what `more` finds in each. Each comes once, and those that are allowed not.
    pub(crate) fn diagnostics_with(
        &self,
        more: impl Fn(&Plan) -> Vec<Diagnostic>,
    ) -> Vec<Diagnostic> {
        let mut all = self.own_diagnostics();
        for (plan, contents) in self.all.iter().zip(&self.contents) {
            let found = [plan.diagnostics.clone(), more(plan)].concat();
            all.extend(self.presented(found, plan, contents));
        }
        diagnostic::sort(&mut all);
        all
    }

    /// `review` is given `ignores` together with those of the plan's environment.
    pub(crate) fn outcome(
        &self,
        ignores: &[Ignore],
        review: impl Fn(&Plan, &[Ignore]) -> Review,
    ) -> Outcome {
        let mut reviews = Vec::new();
        for (plan, contents) in self.all.iter().zip(&self.contents) {
            let listed = contents.choices.ignore.iter().map(|(_, ignore)| ignore);
            let ignores: Vec<Ignore> = listed.chain(ignores).cloned().collect();
            let mut review = review(plan, &ignores);
            review.diagnostics = self.presented(review.diagnostics, plan, contents);
            reviews.push(review);
        }
        Outcome {
            has_several_environments: self.has_several_environments,
            ..Outcome::new(reviews, self.coverage(), self.own_diagnostics())
        }
    }

    /// Fails, with the errors of every cluster, if any could not be planned.
    pub(super) fn finish(mut self) -> Result<Self, Vec<Diagnostic>> {
        self.has_several_environments |= self.all.len() > 1;
        if self.errors.is_empty() {
            return Ok(self);
        }
        let errors = std::mem::take(&mut self.errors);
        let mut errors = self.without_secret_data(errors);
        diagnostic::sort(&mut errors);
        Err(errors)
    }

    fn own_diagnostics(&self) -> Vec<Diagnostic> {
        self.without_secret_data([self.notes.clone(), self.account.diagnostics()].concat())
    }

    fn without_secret_data(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        for diagnostic in &mut diagnostics {
            let data = self
                .secret_data
                .get_or_init(|| SecretData::of(&self.secrets));
            data.diagnostic(diagnostic);
        }
        diagnostics
    }

    fn presented(
        &self,
        mut diagnostics: Vec<Diagnostic>,
        plan: &Plan,
        contents: &Contents,
    ) -> Vec<Diagnostic> {
        contents.choices.silence(&mut diagnostics);
        for diagnostic in &mut diagnostics {
            redaction::diagnostic(diagnostic, &contents.redactor);
            // One file may be fine in one environment and refused in another.
            if self.has_several_environments && diagnostic.subject.is_some() {
                diagnostic.environments.extend(plan.environment.clone());
            }
        }
        self.without_secret_data(diagnostics)
    }
}
