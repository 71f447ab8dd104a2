//! One run: from the options, resolved once, to the plans.

mod base;
mod gate;
mod plans;
mod redaction;
mod reduced_scope;
mod scope_checks;
mod session;
mod synced;

use std::path::{Path, PathBuf};

use super::build::{Builder, Progress};
use super::compare::Since;
use super::inputs::Files;
use super::options::{Environment, Project, RunOptions, Versions};
use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::input::{Checkout, Input, Tree, Trust};
use crate::plan::{Options, Plan};
use crate::settings::Release;
use base::AUTO;
use session::Session;

pub(crate) use base::Base;
pub(crate) use plans::{Contents, Plans};
pub(crate) use synced::check_not_synced;

pub(crate) struct Run<'a> {
    pub paths: &'a [PathBuf],
    /// `--env`.
    pub environment: Option<&'a str>,
    pub flags: RunOptions,
    pub tree: Tree,
    pub base: Option<&'a str>,
    pub base_release: Option<&'static Release>,
    /// For a run without a base that plans only what has changed since a commit.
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
    /// Live state, which is then required. The text says what to pass.
    Needed(&'static str),
    /// The generated objects of one cluster, as with `--against`. Live state is not read.
    Children,
}

/// A run, with the head's files and its `knplan.yaml`.
struct Planner<'a> {
    run: &'a Run<'a>,
    head: Files,
    project: Project,
    builder: Builder,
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
    let mut environment = environment.clone();
    environment.skips_discovery = true;
    session
        .plans(&[(environment.clone(), environment)])
        .finish()
}

/// The namespace of the first environment that a run would plan. Errors in `knplan.yaml` are left for that run to
/// report.
pub(crate) fn default_namespace(
    tree: &Tree,
    paths: &[PathBuf],
    environment: Option<&str>,
    flags: &RunOptions,
) -> String {
    let environments = Project::read(tree).select(paths, environment, flags);
    let options = environments.first().map_or(flags, |it| &it.options);
    options.namespace().to_owned()
}

impl Run<'_> {
    /// One plan for each cluster. The error means that knplan could not run.
    pub(crate) fn plans(&self) -> Result<Plans, Vec<Diagnostic>> {
        let planner = Planner {
            run: self,
            head: Files::new(self.tree.clone()),
            project: Project::read(&self.tree),
            builder: Builder::new(self.progress),
        };
        let plans = planner.plans();
        // After a failure of git or of the machine, nothing that was found can be trusted.
        let failure = self.tree.failure().cloned();
        match failure.or(planner.builder.system_failure()) {
            Some(failure) => Err(vec![failure]),
            None => plans,
        }
    }

    fn select(&self, project: &Project) -> Vec<Environment> {
        let mut environments = project.select(self.paths, self.environment, &self.flags);
        if self.comparison == Comparison::Children {
            for environment in &mut environments {
                environment.options.live = None;
            }
        }
        environments
    }

    /// What to compare with in git. Fails unless the flags and `knplan.yaml` make sense together.
    fn base_revision(&self, project: &Project) -> Result<Option<&str>, Diagnostic> {
        let (checkout, environments) = (&self.tree.checkout, self.select(project));
        if checkout.hides_untracked_files("") {
            checkout.git_for("--tracked", "leave the flag out")?;
        }
        let is_one_cluster = self.flags.live.is_some() || self.comparison == Comparison::Children;
        if environments.len() > 1 && is_one_cluster {
            let message =
                "knplan.yaml lists several environments, and this compares with one cluster";
            let help = format!("pass --env with {}", one_of(&project.names()));
            return Err(Diagnostic::error(Code::InvalidOptions, message).help(help));
        }
        let reads_of_stdin = environments.iter().map(Environment::reads_of_stdin).sum();
        let has_any_dump = environments.iter().any(|it| it.options.live.is_some());
        let is_auto = matches!(self.comparison, Comparison::LiveOrAuto(_))
            && !has_any_dump
            && reads_of_stdin == 0
            && checkout.git().is_some();
        let revision = self.base.or(is_auto.then_some(AUTO));

        let needed_flags = match self.comparison {
            Comparison::Needed(flags) | Comparison::LiveOrAuto(flags) => Some(flags),
            _ if self.flags.fail_on.is_empty() => None,
            _ => Some("--base REF or --live FILE: --fail-on is about a change"),
        };
        let lacking = environments.iter().find(|it| it.options.live.is_none());
        if let (Some(flags), Some(lacking), None) = (needed_flags, lacking, revision) {
            let name = lacking.name.as_deref().filter(|_| has_any_dump).map(quote);
            let what = name.map_or_else(String::new, |name| format!("the environment {name} "));
            let message = format!("there is nothing to compare {what}with");
            let help = format!("pass {flags}");
            return Err(Diagnostic::error(Code::InvalidOptions, message).help(help));
        }
        let message = match (revision, reads_of_stdin) {
            (Some(_), 1_usize..) => "git has no earlier version of stdin",
            (None, 2..) => "stdin can be read only once",
            _ => return Ok(revision),
        };
        let help = "name a file or a folder instead of `-`";
        Err(Diagnostic::error(Code::Unreadable, message).help(help))
    }
}

impl Planner<'_> {
    fn plans(&self) -> Result<Plans, Vec<Diagnostic>> {
        let run = self.run;
        if !self.project.errors.is_empty() {
            return Err(self.project.errors.clone());
        }
        let revision = run.base_revision(&self.project)?;
        let base = revision.map(|it| Base::find(&run.tree, it)).transpose()?;
        let mut plans = self.against(base.as_ref())?;
        let has_errors = !plans.errors.is_empty() || plans.all.iter().any(Plan::has_errors);
        let is_branch = base.as_ref().is_some_and(|it| it.is_behind_head);
        // A review shows the whole branch, so only `check` lets the errors of its earlier commits pass.
        if is_branch && has_errors && run.comparison == Comparison::Optional {
            let last_commit = Base::find(&run.tree, "HEAD")?;
            if last_commit.tree.differs_in_tracked_files() {
                gate::downgrade_committed_errors(&mut plans, &self.against(Some(&last_commit))?);
            }
        }
        let mut plans = plans.finish()?;
        if run.reports_risks
            && let Some(base) = base.or_else(|| self.base_replaced_by_live())
            && base.project.text() != self.project.text()
        {
            let pairs =
                gate::with_base_options(&run.select(&base.project), &run.select(&self.project));
            let second = self.plan(Some(&base), &base.project, pairs);
            plans.under_base_options = Some(Box::new(gate::finish_second(second)?));
        }
        Ok(plans)
    }

    /// The base that a plain `diff` would compare with, if the change had not added `live` to `knplan.yaml`.
    fn base_replaced_by_live(&self) -> Option<Base> {
        let run = self.run;
        let is_plain_diff = matches!(run.comparison, Comparison::LiveOrAuto(_))
            && run.flags.live.is_none()
            && run.paths.iter().all(|it| it != Path::new("-"));
        let base = is_plain_diff.then(|| Base::find(&run.tree, AUTO))?.ok()?;
        let had_live = |it: &Environment| it.options.live.is_some();
        (!run.select(&base.project).iter().any(had_live)).then_some(base)
    }

    fn against(&self, base: Option<&Base>) -> Result<Plans, Diagnostic> {
        let Self { run, project, .. } = self;
        // The head's knplan.yaml is used for the base too if the base's is missing or invalid, or if only one of the
        // two lists environments.
        let is_alike =
            |it: &&Project| it.exists() && it.names().is_empty() == project.names().is_empty();
        let earlier = base.map(|it| &it.project).filter(is_alike);
        let environments = run.select(project);
        let pairs = Environment::pair(&run.select(earlier.unwrap_or(project)), &environments);
        // An environment that only the base has may be asked for, to see what its removal deletes.
        if pairs.is_empty() {
            let name = quote(run.environment.unwrap_or_default());
            let message = format!("knplan.yaml has no environment {name}");
            let help = format!("choose {}", one_of(&project.names()));
            return Err(Diagnostic::error(Code::InvalidOptions, message).help(help));
        }

        let mut plans = self.plan(base, project, pairs);
        let options = || environments.iter().map(|it| &it.options);
        let mut notes = base.map_or_else(Vec::new, |it| it.notes.clone());
        if !project.exists() {
            notes.extend(scope_checks::unread_project(&run.tree));
        }
        notes.retain(|note| !options().any(|it| it.allows(note.code)));
        plans.notes.extend(notes);
        if let Some(base) = base {
            if run.environment.is_none() {
                let earlier = run.select(&base.project);
                let notes =
                    reduced_scope::notes(&earlier, &environments, &self.head, &plans.inputs);
                plans.notes.extend(notes);
            }
        } else if run.paths.is_empty() && run.environment.is_none() {
            let reported = options().filter(|it| !it.allows(Code::UnusedAllow));
            plans.allow = reported.flat_map(|it| it.allow.clone()).collect();
        }
        Ok(plans)
    }

    /// Plans each environment of `project` against its version at the base.
    fn plan(&self, base: Option<&Base>, project: &Project, mut pairs: Vec<Versions>) -> Plans {
        let run = self.run;
        if let Some(base) = base {
            let listed = base.project.select(run.paths, None, &run.flags);
            gate::keep_fail_on(&mut pairs, [&base.project, &self.project], &listed);
        }
        for (earlier, _) in &mut pairs {
            earlier.options.knative = run.base_release.or(earlier.options.knative);
            earlier.options.previews_upgrade = run.base_release.is_some();
        }
        let base_files = base.map(|base| self.head.in_tree(base.tree.clone()));
        let is_listed = !project.names().is_empty();
        let session = Session {
            head: &self.head,
            base: base_files.as_ref(),
            since: run.since,
            builder: &self.builder,
            only: run.environment.filter(|_| !is_listed),
            is_one_cluster: run.comparison == Comparison::Children,
            given: Input::default(),
            adjust: run.adjust,
        };
        let mut plans = session.plans(&pairs);
        plans.is_listed = is_listed;
        plans
    }
}
