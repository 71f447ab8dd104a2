//! Which settings a plan runs under, and which the cluster had before.

use super::{Baseline, Live, Options};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Manifest;
use crate::settings::{ConfigMaps, DEFAULT_CLUSTER_DOMAIN, Release, Settings};

pub(super) struct Resolved {
    pub settings: Settings,
    /// None unless they are known to differ.
    pub earlier: Option<Settings>,
    /// Also true if the manifests have a ConfigMap of which the cluster's is not known.
    pub may_have_changed: bool,
}

/// Each ConfigMap comes from the first that has it of the manifests, `config` and the live state.
pub(super) fn resolve(
    manifests: &[Manifest],
    config: &[Manifest],
    live: &Live,
    baseline: Baseline,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Resolved {
    let (written, given) = (
        ConfigMaps::find(manifests, false),
        ConfigMaps::find(config, true),
    );
    let known_before = live.config_maps.clone().or(&given);
    let (before, now) = match baseline {
        // Earlier manifests are complete, so a ConfigMap that only they have was deleted.
        Baseline::Predicted => (live.config_maps.clone(), written.or(&given)),
        _ => (
            known_before.clone().or(&written),
            written.or(&given).or(&live.config_maps),
        ),
    };
    let settings = read_settings(now, options, diagnostics);
    if baseline == Baseline::Nothing {
        return Resolved {
            settings,
            earlier: None,
            may_have_changed: false,
        };
    }
    let earlier = read_settings(
        before,
        &Options {
            release: live.release.or(options.release),
            ..options.clone()
        },
        &mut Vec::new(),
    );
    let differs = |maps: &ConfigMaps| !maps.changed_keys(&settings.config_maps).is_empty();
    let earlier = Some(earlier)
        .filter(|earlier| earlier.release != settings.release || differs(&earlier.config_maps));
    Resolved {
        may_have_changed: earlier.is_some() || differs(&known_before),
        settings,
        earlier,
    }
}

fn read_settings(
    config_maps: ConfigMaps,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Settings {
    let of_operator = config_maps
        .version
        .as_ref()
        .filter(|_| options.release.is_none())
        .and_then(|(version, place)| {
            let unknown = |known| {
                Diagnostic::error(
                    Code::InvalidSettings,
                    format!("knplan cannot plan for Knative {}: {known}", quote(version)),
                )
            };
            Release::find(version)
                .map_err(|known| {
                    diagnostics.push(
                        unknown(known)
                            .at(place.clone())
                            .help("choose the nearest with --knative"),
                    )
                })
                .ok()
        });
    let release = options.release.or(of_operator).unwrap_or(Release::NEWEST);
    let mut settings = Settings::read(
        config_maps,
        release,
        options
            .cluster_domain
            .as_deref()
            .unwrap_or(DEFAULT_CLUSTER_DOMAIN),
        diagnostics,
    );
    settings.features.assume_open = settings.config_maps.is_empty()
        && settings.config_maps.version.is_none()
        && !options.default_settings;
    settings
}
