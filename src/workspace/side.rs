//! An environment at the base or at the head: its units, its settings and its options.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::build::Builder;
use super::declared::RepoResolver;
use super::discovery::{Discovery, discover};
use super::inputs::Files;
use super::options::{Environment, FILE_NAME, RunOptions};
use super::render::render;
use super::unit::Unit;
use super::unplanned::Unplanned;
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

    pub(crate) fn unplanned(&self) -> impl Iterator<Item = &Unplanned> {
        self.all().flat_map(|side| &side.discovery.unplanned)
    }

    /// Empty if there is no base.
    pub(crate) fn changed_paths(&self) -> &BTreeSet<String> {
        let side = self.base.as_ref().unwrap_or(&self.head);
        side.files.tree.changed_paths()
    }

    pub(crate) fn have_same_settings(&self) -> bool {
        let settings =
            |side: &Side| Vec::from_iter(side.config.manifests.iter().map(|it| it.body.clone()));
        self.base
            .iter()
            .all(|it| settings(it) == settings(&self.head))
    }
}

impl SideReader<'_> {
    pub(crate) fn head(&self, environment: &Environment) -> Result<Side, Diagnostic> {
        let read = |typed: &Path| self.head.tree.named_source(typed);
        let digests = environment.options.digests.as_deref().map(read);
        let options = environment.options.for_plan(digests.transpose()?)?;
        Ok(self.side(self.head, environment, options))
    }

    /// An error at the base never stops a run.
    pub(crate) fn base(&self, files: &Files, environment: &Environment) -> Side {
        let read = |typed: &Path| files.source(&files.path_of(typed));
        let given = &environment.options;
        let options = given.for_plan(given.digests.as_deref().and_then(read));
        let options = options.or_else(|_| given.for_plan(None));
        self.side(files, environment, options.unwrap_or_default())
    }

    fn side(&self, files: &Files, environment: &Environment, options: Options) -> Side {
        let given = &environment.options;
        let mut option_files = BTreeSet::from([files.path_of(Path::new(FILE_NAME))]);
        option_files.extend(given.digests.as_deref().map(|it| files.path_of(it)));
        let mut config = Input::default();
        let units_at = |typed: &PathBuf| self.config_units(files, typed, given);
        for unit in given.config.iter().flat_map(units_at) {
            option_files.extend(unit.inputs.paths().map(String::from));
            match self.builder.build(&unit, !given.is_offline()) {
                Ok(built) => render(&unit, &built).add_to(&mut config),
                Err(failure) => config.diagnostics.push(failure.error()),
            }
        }
        let is_read = !given.config.is_empty() && config.diagnostics.is_empty();
        if is_read
            && ConfigMaps::given(&config.manifests)
                .modelled_names()
                .is_empty()
        {
            let message = "--config holds no settings that affect any object";
            let help =
                "it takes Knative's `config-*` ConfigMaps, or a KnativeServing with `spec.config`";
            let warning = Diagnostic::warning(Code::IgnoredSetting, message);
            config.diagnostics.push(warning.help(help));
        }
        Side {
            files: files.clone(),
            discovery: discover(files, environment, self.builder, self.resolver),
            config,
            options,
            option_files,
        }
    }

    /// The user names these files explicitly, so one that git does not track is used for both sides.
    fn config_units(&self, files: &Files, typed: &Path, options: &RunOptions) -> Vec<Unit> {
        let is_listed = |it: &Files| it.tree.is_listed(&files.tree.resolve_typed(typed).path);
        let is_own = files.tree.is_checkout() || is_listed(files) || is_listed(self.head);
        let files = if is_own { files } else { self.head }.with_untracked();
        let environment = Environment {
            name: Some("settings".into()),
            paths: vec![typed.to_owned()],
            options: options.clone(),
            ..Environment::default()
        };
        let mut units = discover(&files, &environment, self.builder, self.resolver).units;
        units.retain(|it| it.is_named() || it.may_hold_knative() || it.hints.names_config_map);
        units
    }
}
