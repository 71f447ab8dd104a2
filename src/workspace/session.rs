//! Planning one of the environments that the user asks for, which may turn out to be several clusters.

use std::collections::BTreeSet;
use std::path::Path;

use super::build::Builder;
use super::caveats;
use super::compare::{Scope, Target, compare};
use super::concealment::Concealment;
use super::declared::Origins;
use super::discovery::split_plain_files;
use super::inputs::Files;
use super::options::{Choices, Environment};
use super::plans::{Contents, Plans};
use super::side::{Side, SideReader};
use crate::diagnostic::{Code, Diagnostic, mark_inherited};
use crate::input::{Input, read_reference};
use crate::kube::Manifest;
use crate::plan::{Live, Options, Request, plan, plan_from_base};
use crate::settings::is_settings;

/// What holds for a whole run.
pub(super) struct Session<'a> {
    pub head: &'a Files,
    pub base: Option<&'a Files>,
    pub builder: &'a Builder,
    /// The only one of the environments that are found to be planned.
    pub only: Option<&'a str>,
    /// Whether all that is found goes to one cluster, since it is compared with one.
    pub is_one_cluster: bool,
    /// Manifests that the caller has in hand.
    pub given: Input,
    /// Has the last word on the head's options.
    pub adjust: &'a dyn Fn(&mut Options),
}

/// An environment on both sides, read.
struct Sides {
    base: Option<Side>,
    head: Side,
    live: Option<Live>,
    /// What reading them has to say.
    diagnostics: Vec<Diagnostic>,
}

impl Session<'_> {
    /// `earlier` is the environment at the base. Returns the files that are planned.
    pub fn add(
        &self,
        plans: &mut Plans,
        earlier: &Environment,
        environment: &Environment,
    ) -> BTreeSet<String> {
        let sides = self.read(earlier, environment);
        match sides.and_then(|sides| self.plan(plans, sides, earlier, environment)) {
            Ok(planned) => planned,
            Err(error) => {
                plans.errors.push(error);
                BTreeSet::new()
            }
        }
    }

    fn read(&self, earlier: &Environment, environment: &Environment) -> Result<Sides, Diagnostic> {
        let choices = &environment.choices;
        let mut diagnostics = Vec::new();
        if self.base.is_some() {
            diagnostics = caveats::outside_paths(&self.head.tree, environment)?;
        }
        let reader = SideReader {
            head: self.head,
            builder: self.builder,
            origins: &Origins::new(&self.head.tree, &choices.sources),
        };
        let mut head = reader.head(&self.without_deleted_paths(environment))?;
        diagnostics.append(&mut head.config.diagnostics);
        let mut base = None;
        let mut live = None;
        if let Some(files) = self.base {
            // What only one side excludes must not seem to be added or deleted.
            let mut earlier = earlier.clone();
            earlier.choices.exclude.clone_from(&choices.exclude);
            let side = reader.base(files, &earlier, &head)?;
            if side.options.digests != head.options.digests {
                diagnostics.extend(choices.digests.as_deref().map(caveats::changed_digests));
            }
            mark_inherited(&mut diagnostics, &side.config.diagnostics);
            mark_inherited(&mut head.discovery.notes, &side.discovery.notes);
            diagnostics.extend(caveats::renaming(&earlier));
            diagnostics.extend(caveats::held_back(files, &head.discovery));
            let unseen = caveats::unseen_changes(&files.tree, &head.discovery);
            head.discovery.ledger.leave_all_out(unseen);
            base = Some(side);
        } else if let Some(dump) = &choices.live {
            live = Some(read_live(dump, choices, &mut diagnostics));
        }
        diagnostics.extend(reader.origins.fork_note());
        diagnostics.extend(caveats::other_branches(&self.head.tree, &head.discovery));
        Ok(Sides {
            base,
            head,
            live,
            diagnostics,
        })
    }

    fn plan(
        &self,
        plans: &mut Plans,
        mut sides: Sides,
        earlier: &Environment,
        environment: &Environment,
    ) -> Result<BTreeSet<String>, Diagnostic> {
        let choices = &environment.choices;
        let has_other_settings = sides
            .base
            .as_ref()
            .is_some_and(|base| !base.has_settings_like(&sides.head));
        let scope = Scope {
            only: self.only,
            is_one_cluster: self.is_one_cluster
                || environment.name.is_some()
                || sides.live.is_some(),
            is_all_reached: has_other_settings || !earlier.choices.plans_like(choices),
            has_settings: !sides.head.config.manifests.is_empty(),
            has_dump: sides.live.is_some(),
            is_offline: choices.is_offline(),
        };
        let mut base = sides.base.as_mut().map(|side| &mut side.discovery);
        if !scope.is_one_cluster {
            split_plain_files(base.as_deref_mut(), &mut sides.head.discovery, self.builder);
        }
        let (mut targets, mut compared) =
            compare(base, &mut sides.head.discovery, &scope, self.builder)?;
        if targets.is_empty() && (self.base.is_none() || scope.is_all_reached) {
            // A dump, given manifests and settings are planned even beside no unit.
            targets.push(Target::named(environment.name.clone()));
        }
        for mut target in targets {
            target.head.append(self.given.clone());
            if environment.is_everything() {
                target.set_alternatives_aside();
            }
            self.plan_target(plans, target, &mut sides, choices);
        }

        let mut diagnostics = sides.diagnostics;
        diagnostics.append(&mut sides.head.discovery.notes);
        diagnostics.append(&mut compared.diagnostics);
        choices.silence(&mut diagnostics);
        plans
            .errors
            .extend(diagnostics.extract_if(.., |it| it.is_error()));
        plans.notes.append(&mut diagnostics);
        plans.gaps.append(&mut compared.gaps);
        plans.has_several_environments |= compared.has_several_environments;
        let head_ledger = (&sides.head.discovery.ledger, &self.head.tree);
        let base_ledger = sides.base.as_ref().zip(self.base);
        let base_ledger = base_ledger.map(|(side, files)| (&side.discovery.ledger, &files.tree));
        plans.account.add(
            head_ledger,
            base_ledger,
            &compared.planned_files,
            &choices.allow,
        );
        Ok(compared.planned_files)
    }

    fn plan_target(&self, plans: &mut Plans, target: Target, sides: &mut Sides, choices: &Choices) {
        let [base_settings, head_settings] = target.shared_settings;
        let mut later = request(target.head, head_settings, &sides.head);
        (self.adjust)(&mut later.options);
        let settings = settings_files(&later);
        let mut concealment = Concealment::default();
        concealment.add_head(&sides.head.discovery.secrets, &later);
        let planned = match &sides.base {
            Some(base) => {
                let earlier = request(target.base, base_settings, base);
                concealment.add_base(&base.discovery.secrets, &earlier);
                plan_from_base(earlier, later)
            }
            None => plan(later, sides.live.take()),
        };
        let mut plan = match planned {
            Ok(plan) => plan,
            Err(diagnostics) => {
                for mut error in diagnostics.into_iter().filter(Diagnostic::is_error) {
                    concealment.diagnostic(&mut error);
                    plans.errors.push(error);
                }
                return;
            }
        };
        plan.environment = target.name;
        for hint in &target.hints {
            hint.improve(&mut plan.diagnostics);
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
        present.is_never_searched = !environment.is_everything();
        present
    }
}

fn request(input: Input, shared_settings: Vec<Manifest>, side: &Side) -> Request {
    Request {
        manifests: input.manifests,
        config: [side.config.manifests.clone(), shared_settings].concat(),
        elsewhere: Vec::new(),
        options: side.options.clone(),
        diagnostics: input.diagnostics,
    }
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

fn read_live(dump: &Path, choices: &Choices, diagnostics: &mut Vec<Diagnostic>) -> Live {
    let dump = read_reference(dump, choices.namespace());
    let matters = |it: &Diagnostic| it.is_error() || it.code == Code::EmptyInput;
    diagnostics.extend(dump.diagnostics.into_iter().filter(matters));
    Live::new(&dump.manifests)
}
