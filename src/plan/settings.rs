//! Which settings a plan runs under, and which the cluster had before.

use super::inference::infer;
use super::live::Live;
use super::request::{Baseline, Options, Request};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::settings::{ConfigMaps, DEFAULT_CLUSTER_DOMAIN, Release, Settings, is_modelled};

pub(super) struct Resolved {
    pub settings: Settings,
    /// None unless they are known to differ.
    pub earlier: Option<Settings>,
    /// Whether the sources that no manifest names may change. That is so too if the manifests have a ConfigMap of
    /// which the cluster's is not known.
    pub may_have_changed: bool,
}

impl Resolved {
    pub fn is_upgrade(&self) -> bool {
        self.earlier
            .as_ref()
            .is_some_and(|earlier| earlier.release != self.settings.release)
    }

    /// Whether the least number of pods changes for the Revisions that do not set their own.
    pub fn moves_the_minimum(&self) -> bool {
        let Some(earlier) = &self.earlier else {
            return false;
        };
        earlier
            .autoscaler
            .has_another_minimum_than(&self.settings.autoscaler)
    }
}

/// Each ConfigMap comes from the first that has it of the manifests, `--config` and the live state.
pub(super) fn resolve(
    request: &Request,
    live: &Live,
    baseline: Baseline,
    diagnostics: &mut Vec<Diagnostic>,
) -> Resolved {
    let options = &request.options;
    let written = ConfigMaps::find(&request.manifests, false);
    let given = ConfigMaps::find(&request.config, true);
    let known_before = live.config_maps.clone().or(&given);
    let (before, now) = match baseline {
        // Earlier manifests are complete, so a ConfigMap that only they have was deleted.
        Baseline::Predicted => (live.config_maps.clone(), written.or(&given)),
        Baseline::Live | Baseline::Nothing => {
            let before = known_before.clone().or(&written);
            (before, written.or(&given).or(&live.config_maps))
        }
    };

    let mut settings = read(now, options.release, options, diagnostics);
    if baseline == Baseline::Nothing {
        return Resolved {
            settings,
            earlier: None,
            may_have_changed: false,
        };
    }
    if baseline == Baseline::Live && !options.default_settings {
        infer(&mut settings, live);
    }

    let earlier = read(
        before,
        live.release.or(options.release),
        options,
        &mut Vec::new(),
    );
    let now = &settings.config_maps;
    let is_upgrade = earlier.release != settings.release;
    let may_have_changed = is_upgrade
        || differ_where_modelled(&earlier.config_maps, now)
        || differ_where_modelled(&known_before, now);
    let differs = is_upgrade
        || earlier.config_maps.has_another_version_than(now)
        || !earlier.config_maps.changed_keys(now).is_empty();
    Resolved {
        settings,
        earlier: differs.then_some(earlier),
        may_have_changed,
    }
}

fn differ_where_modelled(before: &ConfigMaps, after: &ConfigMaps) -> bool {
    before
        .changed_keys(after)
        .iter()
        .any(|(name, _)| is_modelled(name))
}

/// Without a `release`, the operator's version chooses one, or else it is the newest.
fn read(
    config_maps: ConfigMaps,
    release: Option<&'static Release>,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Settings {
    let release = release.or_else(|| operators_release(&config_maps, diagnostics));
    let release = release.unwrap_or(Release::NEWEST);
    let is_unknown_cluster = config_maps.is_empty() && config_maps.version.is_none();
    let cluster_domain = options
        .cluster_domain
        .as_deref()
        .unwrap_or(DEFAULT_CLUSTER_DOMAIN);
    let mut settings = Settings::read(config_maps, release, cluster_domain, diagnostics);
    settings.features.assume_open = is_unknown_cluster && !options.default_settings;
    settings
}

fn operators_release(
    config_maps: &ConfigMaps,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<&'static Release> {
    let (version, place) = config_maps.version.as_ref()?;
    match Release::find(version) {
        Ok(release) => Some(release),
        Err(known) => {
            let message = format!("knplan cannot plan for Knative {}: {known}", quote(version));
            let error = Diagnostic::error(Code::InvalidSettings, message)
                .at(place.clone())
                .help("choose the nearest with --knative");
            diagnostics.push(error);
            None
        }
    }
}
