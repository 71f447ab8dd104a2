//! The plans of one run, one for each cluster, and what the run has to say beside them.

use std::collections::BTreeSet;

use super::concealment::Concealment;
use super::inputs::has_kustomization_name;
use super::ledger::Account;
use super::options::Choices;
use super::unit::{Recipe, Unit};
use crate::diagnostic::{self, Diagnostic, Unplanned};
use crate::diff::{Ignore, Outcome, Review};
use crate::input::{is_for_serving, is_source, path};
use crate::kube::{Key, Manifest};
use crate::plan::Plan;
use crate::settings::is_settings;
use crate::source::Place;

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
}

/// What a plan was made of.
pub(crate) struct Contents {
    pub units: Vec<UnitSummary>,
    /// The files that its settings are in.
    pub settings: BTreeSet<String>,
    pub(super) choices: Choices,
    pub(super) concealment: Concealment,
}

/// A unit that has Knative objects or settings.
pub(crate) struct UnitSummary {
    pub name: String,
    pub type_name: &'static str,
    pub path: String,
    pub sources: Vec<Key>,
    pub has_settings: bool,
    /// The environments that the layout alone would put its objects in. A snapshot may still use those names.
    pub layout_names: Vec<Option<String>>,
}

/// A unit whose objects are not all known, because it cannot be built in full.
pub(crate) struct Gap {
    pub name: String,
    /// Its environment, and those of `UnitSummary::layout_names`.
    pub environments: Vec<Option<String>>,
    /// Where its objects may be. None if that is anywhere in those environments.
    pub namespaces: Option<BTreeSet<String>>,
}

impl Plans {
    /// The files that none of the plans covers.
    pub(crate) fn unplanned(&self) -> Vec<Unplanned> {
        self.account.unplanned()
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
            ..Outcome::new(reviews, self.unplanned(), self.own_diagnostics())
        }
    }

    /// Fails, with the errors of every cluster, if any could not be planned.
    pub(super) fn finish(mut self) -> Result<Self, Vec<Diagnostic>> {
        self.has_several_environments |= self.all.len() > 1;
        if self.errors.is_empty() {
            return Ok(self);
        }
        for error in &mut self.errors {
            explain_built_text(error);
        }
        diagnostic::sort(&mut self.errors);
        Err(self.errors)
    }

    fn own_diagnostics(&self) -> Vec<Diagnostic> {
        [self.notes.clone(), self.account.diagnostics()].concat()
    }

    fn presented(
        &self,
        mut diagnostics: Vec<Diagnostic>,
        plan: &Plan,
        contents: &Contents,
    ) -> Vec<Diagnostic> {
        contents.choices.silence(&mut diagnostics);
        for diagnostic in &mut diagnostics {
            contents.concealment.diagnostic(diagnostic);
            explain_built_text(diagnostic);
            // One file may be fine in one environment and refused in another.
            if self.has_several_environments && diagnostic.subject.is_some() {
                diagnostic.environments.extend(plan.environment.clone());
            }
        }
        diagnostics
    }
}

impl UnitSummary {
    /// None if it has nothing for Knative Serving.
    pub(super) fn of(unit: &Unit, manifests: &[Manifest]) -> Option<Self> {
        if !manifests.iter().any(is_for_serving) {
            return None;
        }
        let sources = manifests.iter().filter(|it| is_source(it));
        Some(Self {
            name: unit.name.clone(),
            type_name: unit.type_name(),
            path: unit.files.way_to(&unit.path),
            sources: sources.filter_map(Manifest::key).collect(),
            has_settings: manifests.iter().any(is_settings),
            layout_names: layout_names(unit),
        })
    }
}

impl Gap {
    pub(super) fn of(unit: &Unit) -> Self {
        let mut environments = layout_names(unit);
        environments.push(unit.environment.clone());
        let shares_its_environment = unit.declaration().is_some() || unit.names_its_cluster;
        Self {
            name: unit.name.clone(),
            environments,
            namespaces: unit.namespaces().filter(|_| {
                shares_its_environment && !unit.may_hold_knative() && unit.declaration().is_some()
            }),
        }
    }
}

fn layout_names(unit: &Unit) -> Vec<Option<String>> {
    if unit.declaration().is_none() {
        // Plain files were all in one environment before any were split.
        return Vec::from_iter((unit.is_plain() && !unit.names_its_cluster).then_some(None));
    }
    let mut folders: Vec<&str> = unit
        .inputs
        .paths()
        .filter(|it| has_kustomization_name(it))
        .map(path::parent)
        .collect();
    folders.retain(|folder| path::is_within(folder, &unit.path));
    folders.sort_by_key(|folder| folder.len());
    let has_own_kustomization = folders.first() == Some(&unit.path.as_str());
    if has_own_kustomization || matches!(unit.recipe, Recipe::Helm(_)) {
        return vec![Some(unit.files.way_to(&unit.path))];
    }
    let mut names: Vec<_> = folders
        .into_iter()
        .map(|folder| Some(unit.files.way_to(folder)))
        .collect();
    names.push(None);
    names
}

/// Without this, a reader would look in the file for a line that is not there.
fn explain_built_text(diagnostic: &mut Diagnostic) {
    let shown = diagnostic
        .place
        .as_ref()
        .filter(|place| place.excerpt().is_some());
    let Some(build) = shown.and_then(Place::build) else {
        return;
    };
    let remark = format!("the text shown is from `{build}`, and the file may read otherwise");
    diagnostic.help = Some(match &diagnostic.help {
        Some(help) => format!("{help}\n{remark}"),
        None => remark,
    });
}
