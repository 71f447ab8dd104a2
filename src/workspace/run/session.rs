//! Planning one of the environments that the user asks for, which may turn out to be several clusters.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::plans::{Contents, Plans};
use super::{redaction, scope_checks};
use crate::diagnostic::{Code, Diagnostic, mark_inherited};
use crate::input::{Input, read_reference};
use crate::kube::{Key, Manifest};
use crate::parallel;
use crate::plan::{Live, Options, Plan, Request, plan, plan_from_base};
use crate::redact::Redactor;
use crate::settings::is_settings;
use crate::workspace::build::Builder;
use crate::workspace::compare::{Compared, Earlier, Scope, Since, Target, compare};
use crate::workspace::declared::RepoResolver;
use crate::workspace::inputs::Files;
use crate::workspace::options::{Environment, RunOptions, Versions};
use crate::workspace::side::{Side, SideReader, Sides};
use crate::workspace::topology::drop_alternatives;
use crate::workspace::unplanned::Unplanned;

/// What is shared by a whole run.
pub(super) struct Session<'a> {
    pub head: &'a Files,
    pub base: Option<&'a Files>,
    /// For a run without a base that plans only what has changed since a commit.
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
    plans: Vec<Result<(Plan, Contents), Stopped>>,
    diagnostics: Vec<Diagnostic>,
}

/// The errors that stop a plan, and the changed units that it would have had.
type Stopped = (Vec<Diagnostic>, Vec<Unplanned>);

impl Session<'_> {
    pub(super) fn plans(&self, environments: &[Versions]) -> Plans {
        let mut plans = Plans::default();
        plans.has_several_environments = environments.len() > 1;
        let plan = |(earlier, environment): &Versions| self.plan(earlier, environment);
        let results = parallel::map_tasks(environments.iter().collect(), &plan);
        for (result, (_, environment)) in results.into_iter().zip(environments) {
            plans.fail_on.extend(&environment.options.fail_on);
            match result {
                Ok(planned) => planned.add_to(&mut plans, environment),
                Err(error) => plans.errors.push(error),
            }
        }
        plans
    }

    /// Both sides, and the diagnostics from reading them.
    fn read(
        &self,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<(Sides, Vec<Diagnostic>), Diagnostic> {
        let (options, tree) = (&environment.options, &self.head.tree);
        let trees = Vec::from_iter(self.base.into_iter().chain([self.head]).map(|it| &it.tree));
        scope_checks::empty_folders(&trees, environment)?;
        let mut diagnostics = Vec::new();
        if self.base.is_some() {
            diagnostics = scope_checks::outside_paths(tree, environment)?;
        }
        let resolver = &RepoResolver::new(tree, &options.sources);
        let reader = SideReader {
            head: self.head,
            builder: self.builder,
            resolver,
        };
        let present = self.without_deleted_paths(environment);
        if self.only.is_some() {
            scope_checks::missing_paths(tree, &present)?;
        }
        let mut head = reader.head(&present)?;
        diagnostics.append(&mut head.config.diagnostics);
        let mut base = None;
        if let Some(files) = self.base {
            // What only one side excludes must not seem to be added or deleted.
            let mut earlier = earlier.clone();
            earlier.options.exclude.clone_from(&options.exclude);
            let had_match = resolver.has_match();
            let side = base.insert(reader.base(files, &earlier));
            // If only the base shows which URL is this repository, the head was searched under a wrong guess.
            if !had_match && resolver.has_match() && resolver.drop_fork_assumption() {
                head.discovery = reader.head(&present)?.discovery;
            }
            if side.options.digests != head.options.digests {
                diagnostics.extend(
                    options
                        .digests
                        .as_deref()
                        .map(scope_checks::changed_digests),
                );
            }
            mark_inherited(&mut diagnostics, &side.config.diagnostics);
            diagnostics.extend(scope_checks::renaming(&earlier));
            let unseen = scope_checks::unseen_changes(&files.tree, &head.discovery);
            head.discovery.unplanned.extend(unseen);
        }
        diagnostics.extend(resolver.fork_note());
        diagnostics.extend(scope_checks::other_branches(tree, &head.discovery));
        Ok((Sides { base, head }, diagnostics))
    }

    fn plan(
        &self,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<Planned, Diagnostic> {
        let (mut sides, mut diagnostics) = self.read(earlier, environment)?;
        let options = &environment.options;
        let mut live = None;
        if let (Some(dump), None) = (&options.live, self.base) {
            let dump = read_reference(&self.head.tree, dump, options.namespace());
            let matters = |it: &Diagnostic| it.is_error() || it.code == Code::EmptyInput;
            diagnostics.extend(dump.diagnostics.into_iter().filter(matters));
            live = Some(Live::new(&dump.manifests));
        }
        let read_earlier = |since| Earlier::read(since, &sides.head, environment, self.builder);
        let at_commit = self.since.map(read_earlier);
        let scope = Scope {
            builder: self.builder,
            changed: self.base.unwrap_or(self.head).tree.changed_paths(),
            earlier: at_commit.as_ref(),
            only: self.only,
            is_one_cluster: self.is_one_cluster || environment.name.is_some() || live.is_some(),
            affects_everything: !sides.have_same_settings() || !earlier.options.plans_like(options),
            has_settings: !sides.head.config.manifests.is_empty(),
            has_paths: !environment.paths.is_empty(),
            has_base: self.base.is_some(),
            has_dump: live.is_some(),
            is_offline: options.is_offline(),
        };
        let mut compared = compare(&mut sides, &scope)?;
        let mut targets = std::mem::take(&mut compared.targets);
        if targets.is_empty() && (self.base.is_none() || scope.affects_everything) {
            // A dump, the caller's manifests and settings are planned even if there is no unit.
            targets.push(Target::named(environment.name.clone()));
        }
        let known = [sides.base.as_ref(), Some(&sides.head)].map(|side| {
            side.map_or_else(|| Redactor::of([]), |it| it.discovery.secrets.redactor())
        });
        let tasks = targets.into_iter().map(|it| (it, live.take())).collect();
        let plans = parallel::map_tasks(tasks, &|(mut target, live): (Target, _)| {
            target.sides[1].append(self.given.clone());
            if environment.is_everything() && target.name.is_none() {
                target.sides.iter_mut().for_each(drop_alternatives);
            }
            let unplanned = std::mem::take(&mut target.unplanned_on_error);
            let planned = self.plan_target(target, &sides, &known, live, options);
            planned.map_err(|errors| (errors, unplanned))
        });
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
        options: &RunOptions,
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
            target
                .hints
                .iter()
                .for_each(|it| it.apply_help(&mut errors));
            for error in &mut errors {
                redaction::diagnostic(error, &redactor);
            }
            errors
        })?;
        plan.environment = target.name;
        hide(&mut plan, &target.unchosen);
        for hint in &target.hints {
            hint.apply_help(&mut plan.diagnostics);
        }
        old_secrets.extend(redaction::live_secrets(&plan, &redactor));
        let redactor = Redactor::of_change(&secrets, &old_secrets);
        redaction::plan(&mut plan, &mut target.units, &redactor);
        let contents = Contents {
            units: target.units,
            settings,
            options: options.clone(),
            redactor,
        };
        Ok((plan, contents))
    }

    /// A path that only the base has was deleted, and is no error.
    fn without_deleted_paths(&self, environment: &Environment) -> Environment {
        let is_deleted = |typed: &Path| {
            let was_there = |base: &Files| base.tree.resolve_typed(typed).node.is_some();
            self.base.is_some_and(was_there) && !typed.exists()
        };
        let mut present = environment.clone();
        present.paths.retain(|path| !is_deleted(path));
        present.options.config.retain(|path| !is_deleted(path));
        present.helm.take_if(|chart| is_deleted(&chart.path));
        present.skips_discovery = !environment.is_everything();
        present
    }
}

impl Planned {
    fn add_to(mut self, plans: &mut Plans, environment: &Environment) {
        let options = &environment.options;
        for result in self.plans {
            match result {
                Ok((plan, contents)) => {
                    plans.all.push(plan);
                    plans.contents.push(contents);
                }
                Err((errors, unplanned)) => {
                    plans.errors.extend(errors);
                    self.sides.head.discovery.unplanned.extend(unplanned);
                }
            }
        }
        let (sides, mut compared, mut found) = (&self.sides, self.compared, self.diagnostics);
        for side in sides.all() {
            plans.secrets.extend(&side.discovery.secrets);
        }
        found.append(&mut compared.diagnostics);
        found.extend(plans.coverage_builder.add(sides, &compared, options));
        options.silence(&mut found, environment.name.as_deref());
        plans
            .errors
            .extend(found.extract_if(.., |it| it.is_error()));
        plans.notes.extend(found);
        plans.incomplete.extend(compared.incomplete);
        plans.affected.extend(compared.affected);
        plans.has_several_environments |= compared.has_several_environments;
        let (files, head) = (&sides.head.files, &sides.head.discovery);
        let inputs = head.units.iter().flat_map(|it| it.inputs.paths());
        plans.inputs.extend(inputs.map(String::from));
        plans.has_no_gitops |= !plans.affected.is_empty()
            && head.searches("")
            && options.exclude.is_empty()
            && !head.files.iter().any(|it| files.hints(it).declares_units);
    }
}

fn request(input: Input, target: &Target, side: &Side) -> Request {
    Request {
        manifests: input.manifests,
        config: side.config.manifests.clone(),
        elsewhere: target.elsewhere.clone(),
        outside_plan: target.outside_plan.clone(),
        options: side.options.clone(),
        diagnostics: input.diagnostics,
    }
}

/// Removes from the result the objects that were planned only as context for the selected ones.
fn hide(plan: &mut Plan, keys: &BTreeSet<Key>) {
    let subjects: FxHashSet<_> = keys.iter().map(Key::subject).collect();
    plan.roots.retain(|key| !keys.contains(key));
    plan.parents.retain(|key, _| !keys.contains(key));
    plan.diagnostics
        .retain(|it| it.subject.as_ref().is_none_or(|it| !subjects.contains(it)));
}

fn settings_files(request: &Request) -> BTreeSet<String> {
    // The ConfigMaps of `--config` count in any namespace.
    let counts = |it: &&Manifest| is_settings(it) || it.name().starts_with("config-");
    let written = request.manifests.iter().filter(|it| is_settings(it));
    let all = written.chain(request.config.iter().filter(counts));
    all.map(|it| it.origin.file().to_owned()).collect()
}
