//! One run: from the options, resolved once, to the plans.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::base::{AUTO, Base};
use super::build::{Builder, Progress};
use super::compare::Since;
use super::inputs::Files;
use super::options::{Environment, Project, RunOptions};
use super::plans::Plans;
use super::session::Session;
use super::{gate, reduced_scope};
use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::input::{Checkout, Input, Tree, Trust};
use crate::plan::Options;
use crate::settings::Release;

pub(crate) struct Run<'a> {
    pub paths: &'a [PathBuf],
    /// `--env`.
    pub environment: Option<&'a str>,
    pub flags: RunOptions,
    pub tree: Tree,
    pub base: Option<&'a str>,
    pub base_release: Option<&'static Release>,
    /// Without a base: only what has changed since this is planned.
    pub since: Option<&'a Since<'a>>,
    pub comparison: Comparison,
    /// Whether the command reports risks, for which an edit of `knplan.yaml` takes a second plan.
    pub reports_risks: bool,
    pub progress: Progress,
    /// Applied last to the options of each plan.
    pub adjust: &'a (dyn Fn(&mut Options) + Sync),
}

/// What a command compares the manifests with when it has no `--base`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    /// Live state, if there is any.
    Optional,
    /// Live state, or else `--base auto`. The text names the flags to suggest if there is neither.
    LiveOrAuto(&'static str),
    /// Live state, without which the command makes no sense.
    Needed(&'static str),
    /// The children of one cluster, and no live state.
    Children,
}

/// Plans the caller's manifests as one cluster, together with any that `environment` lists.
pub(crate) fn plan_given(
    environment: &Environment,
    given: Input,
) -> Result<Plans, Vec<Diagnostic>> {
    let session = Session {
        // Whoever lets kustomize run this function lets it run any program.
        head: &Files::new(Tree::new(Checkout::new(false).with_trust(Trust::GIVEN))),
        base: None,
        since: None,
        builder: &Builder::new(|_, _| {}),
        only: None,
        is_one_cluster: true,
        given,
        adjust: &|_| {},
    };
    let mut plans = Plans::default();
    let environment = Environment {
        is_never_searched: true,
        ..environment.clone()
    };
    session.add(&mut plans, &[(environment.clone(), environment)]);
    plans.finish()
}

/// The namespace of the first environment that a run would plan. Errors in `knplan.yaml` are left for that run to
/// report.
pub(crate) fn default_namespace(
    tree: &Tree,
    paths: &[PathBuf],
    environment: Option<&str>,
    flags: &RunOptions,
) -> String {
    let environments = Project::read_or_default(tree).select(paths, environment, flags);
    environments
        .first()
        .map_or(flags, |it| &it.run_options)
        .namespace()
        .to_owned()
}

impl Run<'_> {
    /// One plan for each cluster. The error means that knplan could not run.
    pub(crate) fn plans(&self) -> Result<Plans, Vec<Diagnostic>> {
        let head = Files::new(self.tree.clone());
        let builder = Builder::new(self.progress);
        let plans = self.plans_of(&head, &builder);
        // After a failure of git or of the machine, nothing that was found can be trusted.
        match head.tree.failure().cloned().or(builder.system_failure()) {
            Some(failure) => Err(vec![failure]),
            None => plans,
        }
    }

    fn plans_of(&self, head: &Files, builder: &Builder) -> Result<Plans, Vec<Diagnostic>> {
        let project = Project::read(&head.tree)?.unwrap_or_default();
        let environments = self.select(&project);
        let revision = self
            .base_revision(head, &project, &environments)
            .map_err(|error| vec![error])?;
        let select = |project: &Project| self.select(project);
        let under_base_options = |base: &Base| {
            gate::plan_under_base_options(base, &head.tree, &project, &select, |project, pairs| {
                self.plan_pairs(Some(base), head, project, pairs, builder).0
            })
        };
        let Some(revision) = revision else {
            let mut plans = self.against(None, head, &project, builder)?.finish()?;
            if self.reports_risks
                && matches!(self.comparison, Comparison::LiveOrAuto(_))
                && self.flags.live.is_none()
                && self.paths.iter().all(|it| it != Path::new("-"))
                && let Some(base) = gate::base_replaced_by_live(&head.tree, &select)
            {
                plans.under_base_options = under_base_options(&base)?;
            }
            return Ok(plans);
        };

        let base = Base::find(&head.tree, revision).map_err(|error| vec![error])?;
        let mut plans = self.against(Some(&base), head, &project, builder)?;
        let has_errors = !plans.errors.is_empty() || plans.all.iter().any(|plan| plan.has_errors());
        // A review shows the whole branch, so only `check` lets the errors of its earlier commits pass.
        if base.is_behind_head && has_errors && self.comparison == Comparison::Optional {
            let last_commit = Base::find(&head.tree, "HEAD").map_err(|error| vec![error])?;
            if last_commit.tree.differs_in_tracked_files() {
                let this_commit = self.against(Some(&last_commit), head, &project, builder)?;
                gate::downgrade_committed_errors(&mut plans, &this_commit);
            }
        }
        let mut plans = plans.finish()?;
        if self.reports_risks {
            plans.under_base_options = under_base_options(&base)?;
        }
        Ok(plans)
    }

    /// Plans each environment against itself at the base. Also returns the files that the head's units have.
    fn plan_pairs(
        &self,
        base: Option<&Base>,
        head: &Files,
        project: &Project,
        mut pairs: Vec<(Environment, Environment)>,
        builder: &Builder,
    ) -> (Plans, BTreeSet<String>) {
        let base_files = base.map(|base| head.in_tree(base.tree.clone()));
        let session = Session {
            head,
            base: base_files.as_ref(),
            since: self.since,
            builder,
            only: self.environment.filter(|_| project.names().is_empty()),
            is_one_cluster: self.comparison == Comparison::Children,
            given: Input::default(),
            adjust: self.adjust,
        };
        let base_fail_on = base
            .map(|it| Project::fail_on(&it.tree))
            .unwrap_or_default();
        let mut plans = Plans::default();
        plans.has_several_environments = pairs.len() > 1;
        plans.is_listed = !project.names().is_empty();
        for (earlier, environment) in &mut pairs {
            earlier.run_options.knative = self.base_release.or(earlier.run_options.knative);
            earlier.run_options.previews_upgrade = self.base_release.is_some();
            let fail_on = &mut environment.run_options.fail_on;
            fail_on.extend(earlier.run_options.fail_on.iter().chain(&base_fail_on));
            plans.fail_on.extend(fail_on.iter());
        }
        let planned = session.add(&mut plans, &pairs);
        (plans, planned)
    }

    fn against(
        &self,
        base: Option<&Base>,
        head: &Files,
        project: &Project,
        builder: &Builder,
    ) -> Result<Plans, Vec<Diagnostic>> {
        let environments = self.select(project);
        let base_project = base.map(|base| Project::read(&base.tree).ok().flatten());
        // Where the base has no such list, or a broken one, it is read as the head is.
        let is_alike =
            |earlier: &&Project| earlier.names().is_empty() == project.names().is_empty();
        let earlier = self.select(
            base_project
                .iter()
                .flatten()
                .find(is_alike)
                .unwrap_or(project),
        );
        // An environment that only the base has may be asked for, to see what its removal deletes.
        if environments.is_empty() && earlier.is_empty() {
            let message = format!(
                "knplan.yaml has no environment {}",
                quote(self.environment.unwrap_or_default())
            );
            let help = format!("choose {}", one_of(&project.names()));
            return Err(vec![
                Diagnostic::error(Code::InvalidOptions, message).help(help),
            ]);
        }

        let mut pairs = Environment::pair(&earlier, &environments);
        if let Some(Some(base_project)) = &base_project {
            let listed = base_project.select(self.paths, None, &self.flags);
            gate::follow_moved_files(&listed, &mut pairs);
        }
        let (mut plans, planned) = self.plan_pairs(base, head, project, pairs, builder);
        if base.is_none() && self.paths.is_empty() && self.environment.is_none() {
            let all = environments.iter().map(|it| &it.run_options);
            let reported = all.filter(|it| !it.allows(Code::UnusedAllow));
            plans.allow = reported.flat_map(|it| it.allow.clone()).collect();
        }
        if let (Some(base), Some(base_project)) = (base, base_project) {
            let mut notes = base.notes.clone();
            notes.retain(|note| {
                environments
                    .iter()
                    .all(|it| !it.run_options.allows(note.code))
            });
            plans.notes.append(&mut notes);
            if self.environment.is_none() {
                let as_written = self.select(&base_project.unwrap_or_default());
                plans.notes.extend(reduced_scope::notes(
                    &as_written,
                    &environments,
                    head,
                    &planned,
                ));
            }
        }
        Ok(plans)
    }

    fn select(&self, project: &Project) -> Vec<Environment> {
        let mut environments = project.select(self.paths, self.environment, &self.flags);
        if self.comparison == Comparison::Children {
            for environment in &mut environments {
                environment.run_options.live = None;
            }
        }
        environments
    }

    /// What to compare with in git. Fails unless the flags and `knplan.yaml` make sense together.
    fn base_revision(
        &self,
        head: &Files,
        project: &Project,
        environments: &[Environment],
    ) -> Result<Option<&str>, Diagnostic> {
        let checkout = &head.tree.checkout;
        if checkout.hides_untracked_files("") {
            checkout.git_for("--tracked", "leave the flag out")?;
        }
        if environments.len() > 1
            && (self.flags.live.is_some() || self.comparison == Comparison::Children)
        {
            let message =
                "knplan.yaml lists several environments, and this compares with one cluster";
            let help = format!("pass --env with {}", one_of(&project.names()));
            return Err(Diagnostic::error(Code::InvalidOptions, message).help(help));
        }
        let inputs = environments.iter().flat_map(|it| {
            it.paths
                .iter()
                .chain(&it.run_options.config)
                .chain(&it.run_options.live)
        });
        let reads_of_stdin = inputs.filter(|path| *path == Path::new("-")).count();
        let has_any_dump = environments.iter().any(|it| it.run_options.live.is_some());
        let mut revision = self.base;
        if let Comparison::LiveOrAuto(_) = self.comparison
            && !has_any_dump
            && reads_of_stdin == 0
            && checkout.git().is_some()
        {
            revision = revision.or(Some(AUTO));
        }

        let lacking = environments
            .iter()
            .find(|it| revision.is_none() && it.run_options.live.is_none());
        let comparison = match self.comparison {
            Comparison::Optional | Comparison::Children if !self.flags.fail_on.is_empty() => {
                Comparison::Needed("--base REF or --live FILE: --fail-on is about a change")
            }
            comparison => comparison,
        };
        if let (Comparison::Needed(flags) | Comparison::LiveOrAuto(flags), Some(lacking)) =
            (comparison, lacking)
        {
            let message = match &lacking.name {
                Some(name) if has_any_dump => format!(
                    "there is nothing to compare the environment {} with",
                    quote(name)
                ),
                _ => "there is nothing to compare with".to_owned(),
            };
            return Err(
                Diagnostic::error(Code::InvalidOptions, message).help(format!("pass {flags}"))
            );
        }
        let refusal = match (revision, reads_of_stdin) {
            (Some(_), 1..) => "git has no earlier version of stdin",
            (None, 2..) => "stdin can be read only once",
            _ => return Ok(revision),
        };
        Err(Diagnostic::error(Code::Unreadable, refusal)
            .help("name a file or a folder instead of `-`"))
    }
}
