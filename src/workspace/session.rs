//! Planning one of the environments that the user asks for, which may turn out to be several clusters.

use std::collections::BTreeSet;
use std::path::Path;

use super::build::Builder;
use super::compare::{Compared, Earlier, Scope, Since, Target, compare};
use super::declared::RepoResolver;
use super::inputs::Files;
use super::options::{Environment, RunOptions};
use super::plans::{Contents, Plans};
use super::redaction;
use super::scope_checks;
use super::side::{Side, SideReader, Sides};
use super::topology::drop_alternatives;
use crate::diagnostic::{Code, Diagnostic, mark_inherited};
use crate::input::{Input, Tree, read_reference};
use crate::kube::Key;
use crate::parallel;
use crate::plan::{Live, Options, Plan, Request, plan, plan_from_base};
use crate::redact::Redactor;
use crate::settings::is_settings;

/// What is shared by a whole run.
pub(super) struct Session<'a> {
    pub head: &'a Files,
    pub base: Option<&'a Files>,
    /// Without a base: only what has changed since this is planned.
    pub since: Option<&'a Since<'a>>,
    pub builder: &'a Builder,
    /// `--env`, if it selects one of the discovered environments.
    pub only: Option<&'a str>,
    /// Whether everything is planned as one cluster, because it is compared with one cluster.
    pub is_one_cluster: bool,
    /// Manifests that the caller supplies.
    pub given: Input,
    /// Applied last to the head's options.
    pub adjust: &'a (dyn Fn(&mut Options) + Sync),
}

/// An environment, planned.
struct Planned {
    sides: Sides,
    compared: Compared,
    /// For each of its clusters.
    plans: Vec<Result<(Plan, Contents), Vec<Diagnostic>>>,
    diagnostics: Vec<Diagnostic>,
}

impl Session<'_> {
    /// Each of `environments` is given as it is at the base, and then at the head. Returns the files that the head's units
    /// have.
    pub(crate) fn add(
        &self,
        plans: &mut Plans,
        environments: &[(Environment, Environment)],
    ) -> BTreeSet<String> {
        let tasks = environments.iter().collect();
        let results = parallel::map_tasks(tasks, &|(earlier, environment)| {
            self.plan(earlier, environment)
        });
        let mut files = BTreeSet::new();
        for (result, (_, environment)) in results.into_iter().zip(environments) {
            match result {
                Ok(planned) => {
                    let units = planned.sides.head.discovery.units.iter();
                    files.extend(units.flat_map(|it| it.inputs.paths()).map(String::from));
                    planned.add_to(plans, environment);
                }
                Err(error) => plans.errors.push(error),
            }
        }
        files
    }

    /// Both sides, the dump of the cluster if there is one, and the diagnostics from reading them.
    fn read(
        &self,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<(Sides, Option<Live>, Vec<Diagnostic>), Diagnostic> {
        let run_options = &environment.run_options;
        let trees = Vec::from_iter(self.base.into_iter().chain([self.head]).map(|it| &it.tree));
        scope_checks::empty_folders(&trees, environment)?;
        let mut diagnostics = Vec::new();
        if self.base.is_some() {
            diagnostics = scope_checks::outside_paths(&self.head.tree, environment)?;
        }
        let reader = SideReader {
            head: self.head,
            builder: self.builder,
            resolver: &RepoResolver::new(&self.head.tree, &run_options.sources),
        };
        let present = self.without_deleted_paths(environment);
        if self.only.is_some() {
            scope_checks::missing_paths(&self.head.tree, &present)?;
        }
        let mut head = reader.head(&present)?;
        diagnostics.append(&mut head.config.diagnostics);
        let mut base = None;
        let mut live = None;
        if let Some(files) = self.base {
            // What only one side excludes must not seem to be added or deleted.
            let mut earlier = earlier.clone();
            earlier.run_options.exclude.clone_from(&run_options.exclude);
            let had_match = reader.resolver.has_match();
            let side = reader.base(files, &earlier)?;
            if !had_match && reader.resolver.has_match() && reader.resolver.drop_fork_assumption() {
                head.discovery = reader.head(&present)?.discovery;
            }
            if let Some(file) = &run_options.digests
                && side.options.digests != head.options.digests
            {
                diagnostics.push(scope_checks::changed_digests(file));
            }
            mark_inherited(&mut diagnostics, &side.config.diagnostics);
            diagnostics.extend(scope_checks::renaming(&earlier));
            let unseen = scope_checks::unseen_changes(&files.tree, &head.discovery);
            head.discovery.not_planned.record_all(unseen);
            base = Some(side);
        } else if let Some(dump) = &run_options.live {
            live = Some(read_live(
                &self.head.tree,
                dump,
                run_options,
                &mut diagnostics,
            ));
        }
        diagnostics.extend(reader.resolver.fork_note());
        diagnostics.extend(scope_checks::other_branches(
            &self.head.tree,
            &head.discovery,
        ));
        Ok((Sides { base, head }, live, diagnostics))
    }

    fn plan(
        &self,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<Planned, Diagnostic> {
        let (mut sides, mut live, diagnostics) = self.read(earlier, environment)?;
        let run_options = &environment.run_options;
        let has_other_settings = sides
            .base
            .as_ref()
            .is_some_and(|it| !it.has_same_settings(&sides.head));
        let read_earlier = |since| Earlier::read(since, &sides.head, environment, self.builder);
        let at_commit = self.since.map(read_earlier);
        let scope = Scope {
            earlier: at_commit.as_ref(),
            only: self.only,
            is_one_cluster: self.is_one_cluster || environment.name.is_some() || live.is_some(),
            affects_everything: has_other_settings || !earlier.run_options.plans_like(run_options),
            has_settings: !sides.head.config.manifests.is_empty(),
            has_paths: !environment.paths.is_empty(),
            has_base: self.base.is_some(),
            has_dump: live.is_some(),
            is_offline: run_options.is_offline(),
        };
        let mut compared = compare(&mut sides, &scope, self.builder)?;
        let mut targets = std::mem::take(&mut compared.targets);
        if targets.is_empty() && (self.base.is_none() || scope.affects_everything) {
            // A dump, the caller's manifests and settings are planned even if there is no unit.
            targets.push(Target::named(environment.name.clone()));
        }
        let known = [sides.base.as_ref(), Some(&sides.head)].map(|side| match side {
            Some(side) => side.discovery.secrets.redactor(),
            None => Redactor::of([]),
        });
        let tasks = targets.into_iter().map(|it| (it, live.take())).collect();
        let results = parallel::map_tasks(tasks, &|(mut target, live): (Target, _)| {
            target.sides[1].append(self.given.clone());
            if environment.is_everything() && target.name.is_none() {
                target.sides.iter_mut().for_each(drop_alternatives);
            }
            let unplanned_on_error = std::mem::take(&mut target.unplanned_on_error);
            let result = self.plan_target(target, &sides, &known, live, run_options);
            (result, unplanned_on_error)
        });
        let mut plans = Vec::new();
        for (result, unplanned_on_error) in results {
            if result.is_err() {
                sides
                    .head
                    .discovery
                    .not_planned
                    .record_all(unplanned_on_error);
            }
            plans.push(result);
        }
        Ok(Planned {
            sides,
            compared,
            plans,
            diagnostics,
        })
    }

    fn plan_target(
        &self,
        mut target: Target,
        sides: &Sides,
        [known_in_base, known]: &[Redactor; 2],
        live: Option<Live>,
        run_options: &RunOptions,
    ) -> Result<(Plan, Contents), Vec<Diagnostic>> {
        let [earlier, later] = std::mem::take(&mut target.sides);
        let mut later = request(later, &target, &sides.head);
        (self.adjust)(&mut later.options);
        let settings = settings_files(&later);
        let secrets = redaction::secrets_in(&later, known);
        let mut old_secrets = Vec::new();
        let planned = match &sides.base {
            Some(base) => {
                let earlier = request(earlier, &target, base);
                old_secrets = redaction::secrets_in(&earlier, known_in_base);
                plan_from_base(earlier, later)
            }
            None => plan(later, live),
        };
        let redactor = Redactor::of_change(&secrets, &old_secrets);
        let mut plan = planned.map_err(|mut errors| {
            errors.retain(Diagnostic::is_error);
            target.hints.iter().for_each(|it| it.improve(&mut errors));
            errors
                .iter_mut()
                .for_each(|it| redaction::diagnostic(it, &redactor));
            errors
        })?;
        plan.environment = target.name;
        hide(&mut plan, &target.unchosen);
        for hint in &target.hints {
            hint.improve(&mut plan.diagnostics);
        }
        old_secrets.extend(redaction::live_secrets(&plan, &redactor));
        let redactor = Redactor::of_change(&secrets, &old_secrets);
        redaction::plan(&mut plan, &mut target.units, &redactor);
        let contents = Contents {
            units: target.units,
            settings,
            run_options: run_options.clone(),
            redactor,
        };
        Ok((plan, contents))
    }

    /// A path that only the base has was deleted, and is no error.
    fn without_deleted_paths(&self, environment: &Environment) -> Environment {
        let Some(base) = self.base else {
            return environment.clone();
        };
        let is_deleted = |typed: &Path| {
            let path = base.tree.checkout.path_of(typed);
            !typed.exists() && base.tree.resolve("", &path).node.is_some()
        };
        let mut present = environment.clone();
        present.paths.retain(|path| !is_deleted(path));
        present.run_options.config.retain(|path| !is_deleted(path));
        present.helm.take_if(|chart| is_deleted(&chart.path));
        present.is_never_searched = !environment.is_everything();
        present
    }
}

impl Planned {
    fn add_to(self, plans: &mut Plans, environment: &Environment) {
        let run_options = &environment.run_options;
        let Self {
            sides,
            mut compared,
            plans: results,
            mut diagnostics,
        } = self;
        for side in sides.all() {
            plans.secrets.extend(&side.discovery.secrets);
        }
        for result in results {
            match result {
                Ok((plan, contents)) => {
                    plans.all.push(plan);
                    plans.contents.push(contents);
                }
                Err(mut errors) => plans.errors.append(&mut errors),
            }
        }
        diagnostics.append(&mut compared.diagnostics);
        diagnostics.extend(plans.coverage_builder.add(&sides, &compared, run_options));
        run_options.silence(&mut diagnostics, environment.name.as_deref());
        plans
            .errors
            .extend(diagnostics.extract_if(.., |it| it.is_error()));
        plans.notes.append(&mut diagnostics);
        plans.gaps.append(&mut compared.gaps);
        plans.affected.append(&mut compared.affected);
        let (files, found) = (&sides.head.files, &sides.head.discovery);
        plans.has_no_gitops |= !plans.affected.is_empty()
            && found.searches("")
            && run_options.exclude.is_empty()
            && !found.files.iter().any(|it| files.hints(it).declares_units);
        plans.has_several_environments |= compared.has_several_environments;
    }
}

fn request(input: Input, target: &Target, side: &Side) -> Request {
    Request {
        manifests: input.manifests,
        config: side.config.manifests.clone(),
        elsewhere: target.elsewhere.clone(),
        unseen: target.unseen.clone(),
        options: side.options.clone(),
        diagnostics: input.diagnostics,
    }
}

/// Removes from the result the objects that were planned only as context for the selected ones.
fn hide(plan: &mut Plan, keys: &BTreeSet<Key>) {
    let subjects: BTreeSet<_> = keys.iter().map(Key::subject).collect();
    plan.roots.retain(|key| !keys.contains(key));
    plan.sources.retain(|key, _| !keys.contains(key));
    plan.diagnostics
        .retain(|it| it.subject.as_ref().is_none_or(|it| !subjects.contains(it)));
}

fn settings_files(request: &Request) -> BTreeSet<String> {
    let written = request.manifests.iter().filter(|it| is_settings(it));
    // The ConfigMaps of `--config` count in any namespace.
    let given = request
        .config
        .iter()
        .filter(|it| is_settings(it) || it.name().starts_with("config-"));
    written
        .chain(given)
        .map(|manifest| manifest.origin.file().to_owned())
        .collect()
}

fn read_live(
    tree: &Tree,
    dump: &Path,
    run_options: &RunOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Live {
    let dump = read_reference(tree, dump, run_options.namespace());
    let matters = |it: &Diagnostic| it.is_error() || it.code == Code::EmptyInput;
    diagnostics.extend(dump.diagnostics.into_iter().filter(matters));
    Live::new(&dump.manifests)
}
