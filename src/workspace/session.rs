//! Planning one of the environments that the user asks for, which may turn out to be several clusters.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::build::Builder;
use super::compare::{Scope, Target, compare};
use super::concealment::Concealment;
use super::declared::Origins;
use super::discovery::{Discovery, discover, split_plain_files};
use super::inputs::{Files, is_searched_for};
use super::ledger::{Omission, some_of};
use super::options::{Choices, Environment};
use super::plans::{Contents, Plans};
use super::render::render;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{Input, Signs, Version, path, read_reference, read_source};
use crate::kube::Manifest;
use crate::plan::{Live, Options, Request, plan, plan_from_base};
use crate::settings::{ConfigMaps, is_settings};
use crate::source::Source;

/// What holds for a whole run.
pub(super) struct Session<'a> {
    pub head: &'a Files,
    pub base: Option<&'a Files>,
    pub builder: &'a Builder,
    /// The only one of the environments that are found to be planned.
    pub only: Option<&'a str>,
    /// Whether all that is found goes to one cluster, since it is compared with one.
    pub is_one_cluster: bool,
    /// Manifests that the caller has in hand. With them, an environment without paths is not searched for.
    pub given: Option<Input>,
    /// Has the last word on the head's options.
    pub adjust: &'a dyn Fn(&mut Options),
}

/// An environment as one tree has it.
#[derive(Default)]
struct Side {
    discovery: Discovery,
    /// What `--config` holds.
    config: Vec<Manifest>,
    options: Options,
}

impl Session<'_> {
    /// `earlier` is the environment at the base. Returns the files that are planned.
    pub fn add(
        &self,
        plans: &mut Plans,
        earlier: &Environment,
        environment: &Environment,
    ) -> BTreeSet<String> {
        self.try_add(plans, earlier, environment)
            .unwrap_or_else(|error| {
                plans.errors.push(error);
                BTreeSet::new()
            })
    }

    fn try_add(
        &self,
        plans: &mut Plans,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<BTreeSet<String>, Diagnostic> {
        let choices = &environment.choices;
        let mut notes = self.caveats(earlier, environment)?;
        let origins = Origins::new(&self.head.tree, &choices.sources);
        let mut head = self.side(
            self.head,
            &self.without_deleted_paths(environment),
            &origins,
            &mut notes,
        )?;
        let mut base = None;
        if let Some(files) = self.base {
            // What one side excludes must not seem to be added or deleted.
            let mut earlier = earlier.clone();
            earlier.choices.exclude.clone_from(&choices.exclude);
            base = Some(self.side(files, &earlier, &origins, &mut Vec::new())?);
            self.add_unseen_changes(files, &mut head.discovery, &mut notes);
        }
        let live = choices.live.as_ref().filter(|_| base.is_none());
        let live = live.map(|path| read_live(path, choices, &mut notes));
        let is_one_cluster = self.is_one_cluster || environment.name.is_some() || live.is_some();
        if !is_one_cluster {
            let mut sides = Vec::from_iter(
                base.iter_mut()
                    .chain([&mut head])
                    .map(|side| &mut side.discovery),
            );
            split_plain_files(&mut sides, self.builder);
        }

        let has_other_digests = base
            .as_ref()
            .is_some_and(|base| base.options.digests != head.options.digests);
        notes.extend(
            choices
                .digests
                .as_deref()
                .filter(|_| has_other_digests)
                .map(digests_note),
        );
        let has_other_config = base
            .as_ref()
            .is_some_and(|base| settings_of(&base.config) != settings_of(&head.config));
        let scope = Scope {
            only: self.only,
            is_one_cluster,
            is_all_reached: has_other_config || !earlier.choices.plans_like(choices),
            has_settings: !head.config.is_empty(),
            is_offline: choices.is_offline(),
        };
        let mut compared = compare(
            base.as_mut().map(|it| &mut it.discovery),
            &mut head.discovery,
            &scope,
            self.builder,
        )?;
        if compared.targets.is_empty() && (base.is_none() || scope.is_all_reached) {
            compared
                .targets
                .push(Target::named(environment.name.clone()));
        }
        let mut live = live;
        for mut target in compared.targets {
            target.head.append(self.given.clone().unwrap_or_default());
            if environment.is_everything() && self.given.is_none() {
                target.set_alternatives_aside();
            }
            plan_target(
                plans,
                target,
                base.as_ref(),
                &head,
                live.take(),
                choices,
                self.adjust,
            );
        }

        notes.append(&mut head.discovery.notes);
        notes.append(&mut compared.notes);
        notes.extend(origins.note());
        choices.silence(&mut notes);
        let (errors, notes): (Vec<_>, Vec<_>) = notes
            .into_iter()
            .chain(compared.errors)
            .partition(Diagnostic::is_error);
        plans.errors.extend(errors);
        plans.notes.extend(notes);
        plans.gaps.append(&mut compared.gaps);
        plans.has_several_environments |= compared.has_several_environments;
        let base_ledger = base
            .as_ref()
            .zip(self.base)
            .map(|(side, files)| (&side.discovery.ledger, &files.tree));
        plans.account.add(
            (&head.discovery.ledger, &self.head.tree),
            base_ledger,
            &compared.planned_files,
            &choices.allow,
        );
        Ok(compared.planned_files)
    }

    fn side(
        &self,
        files: &Files,
        environment: &Environment,
        origins: &Origins,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Side, Diagnostic> {
        let choices = &environment.choices;
        let mut discovery = Discovery::default();
        if self.given.is_none() || !environment.is_everything() {
            discovery = discover(files, environment, self.builder, origins);
        }
        let digests = choices
            .digests
            .as_deref()
            .map(|file| read_digests(files, file));
        let options = match choices.options(digests.transpose()?.flatten().as_ref()) {
            // Nothing that is wrong with the base stops a run.
            Err(_) if !files.tree.is_checkout() => choices.options(None)?,
            options => options?,
        };
        Ok(Side {
            discovery,
            config: self.read_config(files, choices, origins, notes),
            options,
        })
    }

    fn read_config(
        &self,
        files: &Files,
        choices: &Choices,
        origins: &Origins,
        notes: &mut Vec<Diagnostic>,
    ) -> Vec<Manifest> {
        if choices.config.is_empty() {
            return Vec::new();
        }
        // Settings are asked for by name, so it does not matter whether git has them.
        let is_in_git = |typed: &Path| {
            let path = files
                .tree
                .resolve("", &files.tree.checkout.path_of(typed))
                .path;
            files.tree.is_listed(&path) || self.head.tree.is_listed(&path)
        };
        let mut input = Input::default();
        for typed in &choices.config {
            let files = if files.tree.is_checkout() || is_in_git(typed) {
                files
            } else {
                self.head
            };
            let listing = Environment {
                name: Some("settings".into()),
                paths: vec![typed.clone()],
                choices: choices.clone(),
                ..Environment::default()
            };
            let units = discover(&files.with_untracked(), &listing, self.builder, origins).units;
            for unit in units.iter().filter(|unit| {
                unit.is_plain()
                    || unit.is_named()
                    || unit.may_hold_knative()
                    || unit.signs.names_config_map
            }) {
                match self.builder.build(unit, !choices.is_offline()) {
                    Ok(built) => input.append(render(unit, &built).input),
                    Err(failure) => input.diagnostics.push(
                        Diagnostic::error(Code::BuildFailed, failure.reason).help(failure.help),
                    ),
                }
            }
        }
        let found = ConfigMaps::find(&input.manifests, true);
        if input.diagnostics.is_empty() && found.is_empty() {
            let warning = Diagnostic::warning(
                Code::IgnoredSetting,
                "--config holds no settings that reach an object",
            );
            notes.push(warning.help(
                "it takes Knative's `config-*` ConfigMaps, or a KnativeServing with `spec.config`",
            ));
        }
        notes.append(&mut input.diagnostics);
        input.manifests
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
        present.choices.config.retain(|path| !is_deleted(path));
        present.helm.take_if(|chart| is_deleted(&chart.path));
        present.has_listed_paths = !environment.is_everything();
        present
    }

    /// Where the base is not what a reader would take it for. Fails if git has nothing to say about the paths.
    fn caveats(
        &self,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut notes = Vec::new();
        if self.base.is_none() {
            return Ok(notes);
        }
        let tree = &self.head.tree;
        let is_outside = |typed: &&std::path::PathBuf| {
            path::is_outside(&tree.resolve("", &tree.checkout.path_of(typed)).path)
        };
        let outside: Vec<_> = environment.paths.iter().filter(is_outside).collect();
        for path in &outside {
            let message = format!(
                "{} is outside this repository, so git has no earlier version",
                path.display()
            );
            if outside.len() == environment.paths.len() && environment.helm.is_none() {
                let help = "run knplan inside the repository that has it, or compare with --live or --against";
                return Err(Diagnostic::error(Code::Unreadable, message).help(help));
            }
            notes
                .push(Diagnostic::note(Code::Skipped, message).help("it is taken to be unchanged"));
        }
        if let (Some(then), Some(now)) = (&earlier.former_name, &environment.name) {
            let message = format!(
                "the environment {} is taken to be {}, renamed",
                quote(now),
                quote(then)
            );
            let help = "they have the same paths. If it is another cluster, pass --env with each name in turn";
            notes.push(Diagnostic::note(Code::AssumedRename, message).help(help));
        }
        Ok(notes)
    }

    /// Changes that no unit can show: in a submodule or a part of the tree that is not checked out, and to files that
    /// a pinned source or a tool's own filter keeps from being deployed.
    fn add_unseen_changes(&self, base: &Files, head: &mut Discovery, notes: &mut Vec<Diagnostic>) {
        for submodule in base.tree.unread_submodules() {
            let reason = "this submodule is not checked out with both its commits, so nobody can tell what it holds";
            let omission = Omission::new(
                submodule,
                reason,
                "run `git submodule update --init`, and `git fetch` inside it",
            );
            let is_used = head.units.iter().any(|unit| {
                unit.inputs
                    .missing
                    .iter()
                    .any(|it| path::is_within(it, submodule))
            });
            if is_used || head.searches(submodule) {
                head.ledger
                    .leave_out(omission.about_knative(is_used).changed(true));
            }
        }
        for (file, content) in base
            .tree
            .changes_left_out(|file| is_searched_for(file) && head.searches(file))
        {
            if Signs::of(&String::from_utf8_lossy(&content)).defines_knative() {
                let omission = Omission::new(
                    file,
                    "the sparse checkout leaves it out",
                    "add its folder with `git sparse-checkout add`",
                );
                head.ledger.leave_out(omission.changed(true));
            }
        }
        let is_read = |file: &str| {
            head.units
                .iter()
                .any(|unit| unit.files.tree.is_checkout() && unit.inputs.files.contains_key(file))
        };
        let is_idle = |file: &&str| {
            head.held_back.contains(*file)
                && base.tree.version(file) != Version::AsCheckedOut
                && !is_read(file)
        };
        let idle: Vec<String> = base
            .tree
            .touched_files()
            .filter(is_idle)
            .map(|file| base.way_to(file))
            .collect();
        if !idle.is_empty() {
            let names = some_of(&idle.iter().map(String::as_str).collect());
            let message = format!(
                "the change to {names} is not deployed: Argo CD or Flux holds that source at a tag or a commit, or leaves the file out"
            );
            notes.push(
                Diagnostic::note(Code::NoEffect, message)
                    .help("a pinned source changes when its revision does"),
            );
        }
    }
}

fn plan_target(
    plans: &mut Plans,
    target: Target,
    base: Option<&Side>,
    head: &Side,
    live: Option<Live>,
    choices: &Choices,
    adjust: &dyn Fn(&mut Options),
) {
    let [base_settings, head_settings] = target.shared_settings;
    let request = |input: Input, side: &Side, shared: Vec<Manifest>| Request {
        manifests: input.manifests,
        config: [side.config.clone(), shared].concat(),
        options: side.options.clone(),
        diagnostics: input.diagnostics,
    };
    let mut later = request(target.head, head, head_settings);
    adjust(&mut later.options);
    let earlier = base.map(|base| request(target.base, base, base_settings));

    let mut concealment = Concealment::default();
    concealment.add_side(&head.discovery.secrets, &later, "secret");
    if let (Some(base), Some(earlier)) = (base, &earlier) {
        concealment.add_side(&base.discovery.secrets, earlier, "old secret");
    }
    let settings = later.manifests.iter().filter(|it| is_settings(it)).chain(
        later
            .config
            .iter()
            .filter(|it| is_settings(it) || it.name().starts_with("config-")),
    );
    let settings = settings
        .map(|manifest| manifest.origin.file().to_owned())
        .collect();
    let planned = match earlier {
        Some(earlier) => plan_from_base(earlier, later),
        None => plan(later, live),
    };
    match planned {
        Ok(mut plan) => {
            plan.environment = target.name;
            for diagnostic in &mut plan.diagnostics {
                for hint in &target.hints {
                    hint.improve(diagnostic);
                }
            }
            concealment.apply(&mut plan);
            plans.all.push(plan);
            plans.contents.push(Contents {
                units: concealment.units(target.units),
                settings,
                choices: choices.clone(),
                concealment,
            });
        }
        Err(diagnostics) => {
            for mut error in diagnostics.into_iter().filter(Diagnostic::is_error) {
                concealment.diagnostic(&mut error);
                plans.errors.push(error);
            }
        }
    }
}

fn settings_of(config: &[Manifest]) -> Vec<&crate::value::Value> {
    config.iter().map(|manifest| &manifest.body).collect()
}

/// None if an earlier revision lacks the file.
fn read_digests(files: &Files, typed: &Path) -> Result<Option<Arc<Source>>, Diagnostic> {
    if files.tree.is_checkout() {
        return read_source(typed, &typed.display().to_string()).map(Some);
    }
    let file = files
        .tree
        .resolve("", &files.tree.checkout.path_of(typed))
        .path;
    Ok(files.tree.source(&file).ok())
}

fn digests_note(file: &Path) -> Diagnostic {
    let message = format!(
        "the digests in {} change, and that alone makes no new Revision",
        file.display()
    );
    Diagnostic::note(Code::NoEffect, message)
        .help("Knative resolves a tag only when the template changes")
}

fn read_live(dump: &Path, choices: &Choices, notes: &mut Vec<Diagnostic>) -> Live {
    let dump = read_reference(dump, choices.namespace());
    let matters = |it: &Diagnostic| it.is_error() || it.code == Code::EmptyInput;
    notes.extend(dump.diagnostics.into_iter().filter(matters));
    Live::new(&dump.manifests)
}
