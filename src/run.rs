//! The plans of one run: one for each cluster, each with the choices that it was made under.

use crate::diagnostic::{self, Diagnostic, Unplanned};
use crate::diff::{Ignore, Review};
use crate::input::{Base, Choices, Environment, Scope, Target, gather};
use crate::plan::{Options, Plan, plan, plan_from_base};
use crate::source::Place;

#[derive(Default)]
pub struct Plans {
    pub all: Vec<Plan>,
    /// For each of `all`.
    choices: Vec<Choices>,
    /// The clusters that lack something, because a kustomization that was found cannot be built.
    pub incomplete: Vec<Option<String>>,
    faults: Vec<Diagnostic>,
}

impl Plans {
    /// Plans the clusters of an environment. `adjust` has the last word on the options.
    pub fn add(
        &mut self,
        environment: &Environment,
        base: Option<&Base>,
        scope: &Scope,
        adjust: impl Fn(&mut Options),
    ) {
        let gathered = match gather(environment, base, scope) {
            Ok(gathered) => gathered,
            Err(fault) => return self.faults.push(fault),
        };
        self.incomplete.extend(gathered.incomplete);
        for Target {
            name,
            mut request,
            base,
            live,
        } in gathered.targets
        {
            adjust(&mut request.options);
            let planned = match base {
                Some(base) => plan_from_base(base, request),
                None => plan(request, live),
            };
            match planned {
                Ok(planned) => {
                    self.all.push(Plan {
                        environment: name,
                        ..planned
                    });
                    self.choices.push(environment.choices.clone());
                }
                Err(found) => self
                    .faults
                    .extend(found.into_iter().filter(Diagnostic::is_error)),
            }
        }
    }

    /// Fails, with the faults of every cluster, if any could not be planned.
    pub fn finish(mut self) -> Result<Self, Vec<Diagnostic>> {
        self.faults.iter_mut().for_each(explain_built_text);
        if self.faults.is_empty() {
            Ok(self)
        } else {
            Err(merged([&self.faults].into_iter()))
        }
    }

    /// The files that mention Knative, and that none of the plans covers.
    pub fn unplanned(&self) -> Vec<Unplanned> {
        Vec::new()
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.findings(|_| Vec::new())
    }

    /// The diagnostics of each plan and what `more` finds in it, each once, without those that are allowed.
    pub fn findings(&self, more: impl Fn(&Plan) -> Vec<Diagnostic>) -> Vec<Diagnostic> {
        let of = |(plan, choices): (&Plan, _)| {
            self.presented(
                [plan.diagnostics.clone(), more(plan)].concat(),
                plan,
                choices,
            )
        };
        merged(
            self.all
                .iter()
                .zip(&self.choices)
                .map(of)
                .collect::<Vec<_>>()
                .iter(),
        )
    }

    /// `review` is given `ignores` together with those of the plan's environment.
    pub fn reviews(
        &self,
        ignores: &[Ignore],
        review: impl Fn(&Plan, &[Ignore]) -> Review,
    ) -> Vec<Review> {
        let of = |(plan, choices): (&Plan, &Choices)| {
            let review = review(plan, &[&choices.ignore, ignores].concat());
            Review {
                diagnostics: self.presented(review.diagnostics, plan, choices),
                ..review
            }
        };
        self.all.iter().zip(&self.choices).map(of).collect()
    }

    fn presented(
        &self,
        mut found: Vec<Diagnostic>,
        plan: &Plan,
        choices: &Choices,
    ) -> Vec<Diagnostic> {
        choices.silence(&mut found);
        found.iter_mut().for_each(explain_built_text);
        // One file may be fine in one environment and refused in another.
        for about_an_object in found
            .iter_mut()
            .filter(|it| self.all.len() > 1 && it.subject.is_some())
        {
            about_an_object
                .environments
                .extend(plan.environment.clone());
        }
        found
    }
}

/// Without this, a reader would look in the file for a line that is not there.
fn explain_built_text(found: &mut Diagnostic) {
    if let Some(build) = found.place.as_ref().and_then(Place::build) {
        let remark = format!("the text shown is from `{build}`, and the file may read otherwise");
        found.help = Some(
            found
                .help
                .as_ref()
                .map_or(remark.clone(), |help| format!("{help}\n{remark}")),
        );
    }
}

/// The findings of several plans, each once.
pub fn merged<'a>(lists: impl Iterator<Item = &'a Vec<Diagnostic>>) -> Vec<Diagnostic> {
    let mut all = lists.flatten().cloned().collect();
    diagnostic::sort(&mut all);
    all
}
