//! Which settings a plan runs under, and which the cluster had before.

use super::inference::infer;
use super::live::Live;
use super::release;
use super::request::{Baseline, Options, Request};
use crate::diagnostic::Diagnostic;
use crate::settings::history::retired;
use crate::settings::{
    ConfigMaps, DEFAULT_CLUSTER_DOMAIN, QUEUE_PROXY_REPOSITORY, Release, Settings,
    dropped_queue_image, ingress_not_chosen, is_modelled, refusal, wrong_type_meta,
};

pub(super) struct Resolved {
    pub settings: Settings,
    /// The settings before the change. None unless they are known to differ.
    pub earlier: Option<Settings>,
    /// Whether live objects without a manifest may change. Also true if the manifests have a settings ConfigMap whose
    /// live version is unknown.
    pub may_have_changed: bool,
}

impl Resolved {
    pub(crate) fn is_upgrade(&self) -> bool {
        self.earlier
            .as_ref()
            .is_some_and(|earlier| earlier.release != self.settings.release)
    }

    /// Whether the queue-proxy's image changes, so that the image in the live pods must not be reused.
    pub(crate) fn changes_queue_proxy_image(&self) -> bool {
        let earlier = self.earlier.as_ref();
        let image = earlier.and_then(|it| it.deployment.queue_image.as_ref());
        let is_reset = self.settings.config_maps.has_operator()
            && image.is_some_and(|it| !it.starts_with(QUEUE_PROXY_REPOSITORY));
        self.is_upgrade() || is_reset
    }

    /// Whether the minimum scale changes for the Revisions that do not set their own.
    pub(crate) fn changes_min_scale(&self) -> bool {
        let Some(earlier) = &self.earlier else {
            return false;
        };
        earlier
            .autoscaler
            .has_another_minimum_than(&self.settings.autoscaler)
    }
}

/// Each ConfigMap is looked up in the manifests, then in `--config`, then in the live state.
pub(super) fn resolve(
    request: &Request,
    live: &Live,
    baseline: Baseline,
    diagnostics: &mut Vec<Diagnostic>,
) -> Resolved {
    let options = &request.options;
    let given = ConfigMaps::given(&request.config);
    let written = match baseline {
        Baseline::Predicted => ConfigMaps::written(&request.manifests, &[&given]),
        _ => ConfigMaps::written(&request.manifests, &[&given, &live.config_maps]),
    };
    diagnostics.extend(dropped_queue_image(&live.config_maps, &written, &given));
    let known_before = live.config_maps.clone().or(&given);
    let (mut before, mut now) = match baseline {
        // The base's manifests are complete, so a ConfigMap that only the base has was deleted.
        Baseline::Predicted => (live.config_maps.clone(), written.applied_to(&given)),
        Baseline::Live | Baseline::Nothing => {
            let mut before = known_before.clone().or(&written);
            before.version = known_before.version.clone().or(before.version);
            (
                before,
                written.applied_to(&given).applied_to(&live.config_maps),
            )
        }
    };

    let mut by_option = options.release;
    if let Some(warning) = refusal(&before, &now) {
        diagnostics.push(warning);
        // If the operator refuses the earlier KnativeServing too, the installed version is unknown.
        if now.has_the_knative_serving_of(&before) && refusal(&before, &before).is_none() {
            now.keep_installation(&mut before);
            by_option = by_option.and(live.release).or(by_option);
        }
    }
    let named = release::named(by_option, &now, diagnostics);
    let chosen = named
        .or(live.release)
        .unwrap_or_else(|| release::assumed(live));
    let all = request.manifests.iter().chain(&request.config);
    diagnostics.extend(all.filter_map(|manifest| wrong_type_meta(manifest, named)));
    let mut settings = read(now, chosen, options, diagnostics);
    settings.is_release_assumed = named.is_none();
    if baseline == Baseline::Live && !options.default_settings {
        infer(&mut settings, live);
    }
    diagnostics.extend(ingress_not_chosen(&settings));
    if baseline == Baseline::Nothing {
        if !settings.is_release_assumed {
            diagnostics.extend(retired(chosen, chosen, &settings.config_maps));
        }
        return Resolved {
            settings,
            earlier: None,
            may_have_changed: false,
        };
    }

    let earlier_release = release::earlier(live, &before, options.release).unwrap_or(chosen);
    let earlier = read(before, earlier_release, options, &mut Vec::new());
    let now = &settings.config_maps;
    let is_upgrade = earlier.release != settings.release;
    if is_upgrade || !settings.is_release_assumed {
        diagnostics.extend(retired(earlier.release, settings.release, now));
    }
    if is_upgrade {
        diagnostics.extend(release::unknown(earlier.release));
    }
    let is_relocated = earlier.config_maps.namespace() != now.namespace()
        || earlier.cluster_domain != settings.cluster_domain;
    let may_have_changed = is_upgrade
        || is_relocated
        || differ_where_modelled(&earlier.config_maps, now)
        || differ_where_modelled(&known_before, now);
    let differs = is_upgrade
        || is_relocated
        || earlier.config_maps.has_another_version_than(now)
        || !earlier.config_maps.changed_keys(now).is_empty()
        || !earlier.config_maps.changed_other_fields(now).is_empty();
    Resolved {
        settings,
        earlier: differs.then_some(earlier),
        may_have_changed,
    }
}

/// The settings for one stage: `config_maps` and `release`, applied to a cluster that had `earlier`.
pub(super) fn variant(
    earlier: &Settings,
    config_maps: &ConfigMaps,
    release: &'static Release,
    request: &Request,
    live: &Live,
    baseline: Baseline,
) -> Resolved {
    let options = &request.options;
    let read = |maps: &ConfigMaps, release| read(maps.clone(), release, options, &mut Vec::new());
    let mut settings = read(config_maps, release);
    if baseline == Baseline::Live && !options.default_settings {
        infer(&mut settings, live);
    }
    Resolved {
        settings,
        earlier: Some(read(&earlier.config_maps, earlier.release)),
        may_have_changed: true,
    }
}

fn differ_where_modelled(before: &ConfigMaps, after: &ConfigMaps) -> bool {
    before
        .changed_keys(after)
        .iter()
        .any(|(name, _)| is_modelled(name))
}

fn read(
    config_maps: ConfigMaps,
    release: &'static Release,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Settings {
    let is_unknown_cluster = config_maps.is_empty() && !config_maps.has_operator();
    let named_domain = options
        .cluster_domain
        .as_deref()
        .or(config_maps.cluster_domain());
    let cluster_domain = named_domain.unwrap_or(DEFAULT_CLUSTER_DOMAIN).to_owned();
    let mut settings = Settings::read(config_maps, release, &cluster_domain, diagnostics);
    settings.features.assume_open = is_unknown_cluster && !options.default_settings;
    settings.domains.is_assumed =
        settings.config_maps.get("config-domain").is_none() && !options.default_settings;
    settings
}
