//! An environment at the base or at the head: its units, its settings and its options.

use std::collections::BTreeSet;
use std::path::Path;

use super::build::Builder;
use super::declared::RepoResolver;
use super::discovery::{Discovery, discover};
use super::inputs::Files;
use super::not_planned::UnplannedItem;
use super::options::{Environment, FILE_NAME, RunOptions};
use super::render::render;
use super::unit::Unit;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::Input;
use crate::plan::Options;
use crate::settings::ConfigMaps;

pub(super) struct Sides {
    pub base: Option<Side>,
    pub head: Side,
}

pub(super) struct Side {
    pub files: Files,
    pub discovery: Discovery,
    /// What `--config` holds.
    pub config: Input,
    pub options: Options,
    /// `knplan.yaml`, and the files of `--config` and `--digests`.
    pub option_files: BTreeSet<String>,
}

/// What reading a side needs.
pub(super) struct SideReader<'a> {
    pub head: &'a Files,
    pub builder: &'a Builder,
    pub resolver: &'a RepoResolver,
}

impl Sides {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Side> {
        self.base.iter().chain([&self.head])
    }

    /// Empty if there is no base.
    pub(crate) fn changed_paths(&self) -> &BTreeSet<String> {
        let side = self.base.as_ref().unwrap_or(&self.head);
        side.files.tree.changed_paths()
    }
}

impl Side {
    pub(crate) fn unplanned_items(&self) -> impl Iterator<Item = &UnplannedItem> {
        self.discovery.not_planned.iter()
    }

    pub(crate) fn has_same_settings(&self, other: &Self) -> bool {
        let own = self.config.manifests.iter().map(|manifest| &manifest.body);
        own.eq(other.config.manifests.iter().map(|manifest| &manifest.body))
    }
}

impl SideReader<'_> {
    pub(crate) fn head(&self, environment: &Environment) -> Result<Side, Diagnostic> {
        let run_options = &environment.run_options;
        let mut digests = None;
        if let Some(file) = &run_options.digests {
            digests = Some(self.head.tree.named_source(file)?);
        }
        Ok(self.side(
            self.head,
            environment,
            run_options.options(digests.as_ref())?,
        ))
    }

    /// An error at the base never stops a run.
    pub(crate) fn base(
        &self,
        files: &Files,
        environment: &Environment,
    ) -> Result<Side, Diagnostic> {
        let run_options = &environment.run_options;
        let read = |typed: &Path| {
            files
                .tree
                .source(&files.tree.resolve_typed(typed).path)
                .ok()
        };
        let digests = run_options.digests.as_deref().and_then(read);
        let options = run_options
            .options(digests.as_ref())
            .or_else(|_| run_options.options(None))?;
        Ok(self.side(files, environment, options))
    }

    fn side(&self, files: &Files, environment: &Environment, options: Options) -> Side {
        let run_options = &environment.run_options;
        let path_of = |typed: &Path| files.tree.checkout.path_of(typed);
        let mut option_files = BTreeSet::from([path_of(Path::new(FILE_NAME))]);
        option_files.extend(run_options.digests.as_deref().map(path_of));
        let mut config = Vec::new();
        for typed in &run_options.config {
            config.extend(self.config_units(files, typed, run_options));
        }
        for unit in &config {
            option_files.extend(unit.inputs.paths().map(String::from));
        }
        Side {
            files: files.clone(),
            discovery: discover(files, environment, self.builder, self.resolver),
            config: self.config(&config, run_options),
            options,
            option_files,
        }
    }

    fn config(&self, units: &[Unit], run_options: &RunOptions) -> Input {
        let mut input = Input::default();
        for unit in units {
            match self.builder.build(unit, !run_options.is_offline()) {
                Ok(built) => input.append(render(unit, &built).input),
                Err(failure) => input.diagnostics.push(failure.error()),
            }
        }
        let is_given = !run_options.config.is_empty();
        if is_given
            && input.diagnostics.is_empty()
            && !ConfigMaps::given(&input.manifests).has_any_modelled()
        {
            let message = "--config holds no settings that affect any object";
            let help =
                "it takes Knative's `config-*` ConfigMaps, or a KnativeServing with `spec.config`";
            input
                .diagnostics
                .push(Diagnostic::warning(Code::IgnoredSetting, message).help(help));
        }
        input
    }

    /// The user names these files explicitly, so one that git does not track is used for both sides.
    fn config_units(&self, files: &Files, typed: &Path, run_options: &RunOptions) -> Vec<Unit> {
        let mut files = files;
        if !files.tree.is_checkout() {
            let path = files.tree.resolve_typed(typed).path;
            if !files.tree.is_listed(&path) && !self.head.tree.is_listed(&path) {
                files = self.head;
            }
        }
        let environment = Environment {
            name: Some("settings".into()),
            paths: vec![typed.to_owned()],
            run_options: run_options.clone(),
            ..Environment::default()
        };
        let files = files.with_untracked();
        let mut units = discover(&files, &environment, self.builder, self.resolver).units;
        units.retain(|unit| {
            unit.is_named() || unit.may_hold_knative() || unit.hints.names_config_map
        });
        units
    }
}
