//! The plans of one run, one for each cluster, and the diagnostics of the run itself.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::redaction;
use crate::diagnostic::{self, Diagnostic};
use crate::diff::{Coverage, Ignore, Outcome, Review, Risk, RiskKind};
use crate::plan::{Plan, check_moved_pins};
use crate::redact::{Redactor, SecretData, Secrets};
use crate::workspace::compare::AffectedPart;
use crate::workspace::coverage::CoverageBuilder;
use crate::workspace::options::{Allow, RunOptions};
use crate::workspace::summary::{IncompleteUnit, UnitSummary};

#[derive(Default)]
pub(crate) struct Plans {
    pub all: Vec<Plan>,
    /// For each of `all`.
    pub contents: Vec<Contents>,
    /// Whether the repository has more environments than one, so that each has to be named.
    pub has_several_environments: bool,
    /// The units whose objects are not all known.
    pub incomplete: Vec<IncompleteUnit>,
    /// For a run that plans only what has changed, the affected part of each environment.
    pub affected: Vec<(Option<String>, AffectedPart)>,
    /// Whether such a run has searched the whole repository, and found no object of Argo CD's or Flux's.
    pub(super) has_no_gitops: bool,
    /// The files that the head's units read.
    pub(super) inputs: BTreeSet<String>,
    /// The diagnostics that belong to no plan.
    pub(super) notes: Vec<Diagnostic>,
    pub(super) coverage_builder: CoverageBuilder,
    /// What stops the run.
    pub(super) errors: Vec<Diagnostic>,
    /// The secrets of every build, on both sides.
    pub(super) secrets: Secrets,
    /// The risks that any environment fails on.
    pub(super) fail_on: BTreeSet<RiskKind>,
    /// Whether `knplan.yaml` names the environments.
    pub(super) is_listed: bool,
    /// The same change under the base's `knplan.yaml`, if it edits that.
    pub(super) under_base_options: Option<Box<Self>>,
    /// The entries of `allow`, if the run covers the whole repository and so can tell which are unused.
    pub(super) allow: Vec<Allow>,
    secret_data: OnceLock<SecretData>,
}

/// What a plan was made of.
pub(crate) struct Contents {
    pub units: Vec<UnitSummary>,
    /// The files that its settings are in.
    pub settings: BTreeSet<String>,
    pub(super) options: RunOptions,
    pub(super) redactor: Redactor,
}

impl Contents {
    /// Whether a Knative object has a value that comes from a Secret.
    pub(crate) fn has_secret_values(&self) -> bool {
        !self.redactor.is_empty()
    }
}

impl Plans {
    pub(crate) fn coverage(&self) -> Coverage {
        self.coverage_builder.coverage()
    }

    /// The diagnostics of the run and of each plan, without duplicates and without those that are allowed.
    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut all = self.own_diagnostics();
        for (plan, contents) in self.all.iter().zip(&self.contents) {
            all.extend(self.presented(plan.diagnostics.clone(), plan, contents));
        }
        diagnostic::sort(&mut all);
        all
    }

    /// A note for each entry of `allow` that has silenced nothing so far.
    pub(crate) fn unused_allow_notes(&self) -> Vec<Diagnostic> {
        let mut notes: Vec<_> = self.allow.iter().filter_map(Allow::unused_note).collect();
        diagnostic::sort(&mut notes);
        notes
    }

    /// `review` is given `ignores` together with those of the plan's environment.
    pub(crate) fn outcome(
        &self,
        ignores: &[Ignore],
        review: &dyn Fn(&Plan, &[Ignore]) -> Review,
    ) -> Outcome {
        let mut reviews = Vec::new();
        for (plan, contents) in self.all.iter().zip(&self.contents) {
            let listed = contents.options.ignore.iter().map(|(_, ignore)| ignore);
            let ignores: Vec<Ignore> = listed.chain(ignores).cloned().collect();
            let mut review = review(plan, &ignores);
            review.diagnostics = self.presented(review.diagnostics, plan, contents);
            for risk in &mut review.risks {
                risk.is_blocking = contents.options.fail_on.contains(&risk.kind);
            }
            reviews.push(review);
        }
        let mut outcome = Outcome::new(reviews, self.coverage(), self.own_diagnostics());
        outcome.has_several_environments = self.has_several_environments;
        // A file that is not planned may be for any environment.
        for risk in outcome.risks.iter_mut().filter(|it| it.object.is_none()) {
            risk.is_blocking = self.fail_on.contains(&risk.kind);
        }
        if let Some(second) = &self.under_base_options {
            let risks = second.outcome(ignores, review).risks;
            let names_agree = self.is_listed == second.is_listed;
            add_hidden_risks(&mut outcome.risks, risks, names_agree);
        }
        outcome.risks.sort_by_key(|risk| risk.kind);
        outcome
    }

    /// Fails, with the errors of every cluster, if any could not be planned.
    pub(super) fn finish(mut self) -> Result<Self, Vec<Diagnostic>> {
        self.has_several_environments |= self.all.len() > 1;
        check_moved_pins(&mut self.all);
        if self.errors.is_empty() {
            return Ok(self);
        }
        let errors = std::mem::take(&mut self.errors);
        let mut errors = self.without_secret_data(errors);
        diagnostic::sort(&mut errors);
        Err(errors)
    }

    fn own_diagnostics(&self) -> Vec<Diagnostic> {
        self.without_secret_data([self.notes.clone(), self.coverage_builder.diagnostics()].concat())
    }

    fn without_secret_data(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let find = || SecretData::of(&self.secrets);
        for diagnostic in &mut diagnostics {
            self.secret_data.get_or_init(find).diagnostic(diagnostic);
        }
        diagnostics
    }

    fn presented(
        &self,
        mut found: Vec<Diagnostic>,
        plan: &Plan,
        contents: &Contents,
    ) -> Vec<Diagnostic> {
        let environment = plan.environment.as_deref();
        contents.options.silence(&mut found, environment);
        for diagnostic in &mut found {
            redaction::diagnostic(diagnostic, &contents.redactor);
            // One file may be fine in one environment and refused in another.
            if self.has_several_environments && diagnostic.subject.is_some() {
                diagnostic.environments.extend(plan.environment.clone());
            }
        }
        self.without_secret_data(found)
    }
}

/// Adds the risks of the second plan. `names_agree` is false if only one of the two files names its environments.
fn add_hidden_risks(risks: &mut Vec<Risk>, second: Vec<Risk>, names_agree: bool) {
    let identity = |risk: &Risk| (risk.kind, risk.object.clone(), risk.file.clone());
    let mut known: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, risk) in risks.iter().enumerate() {
        known.entry(identity(risk)).or_default().push(index);
    }
    for mut risk in second {
        let mut is_shown = false;
        for &index in known.get(&identity(&risk)).into_iter().flatten() {
            let shown = &mut risks[index];
            let is_unnamed = shown.environment.is_none() || risk.environment.is_none();
            if !names_agree || is_unnamed || shown.environment == risk.environment {
                shown.is_blocking |= risk.is_blocking;
                is_shown = true;
            }
        }
        if !is_shown {
            risk.is_hidden_by_options = true;
            risks.push(risk);
        }
    }
}
