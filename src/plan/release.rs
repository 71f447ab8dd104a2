//! Which release a plan runs under, and which the cluster had before.
//!
//! If nothing names a release, one is assumed. An assumed release never counts as one end of an upgrade, since that
//! would show an upgrade that nobody asked for.

use super::live::Live;
use super::request::Request;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Kind;
use crate::settings::{ConfigMaps, Evidence, Release, release_of_deployment};

/// The release that the options name, or else the settings.
pub(super) fn named(
    by_option: Option<&'static Release>,
    settings: &ConfigMaps,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<&'static Release> {
    if let Some(given) = by_option {
        diagnostics.extend(unknown(given));
        return Some(with_patch_of(given, settings));
    }
    let found = settings.version.as_ref()?;
    match Release::find(&found.text) {
        Ok(release) => {
            diagnostics.extend(unknown(release).map(|warning| warning.at(found.place.clone())));
            Some(release)
        }
        Err(help) => {
            let message = format!("{} is not the number of a release", quote(&found.text));
            let error = Diagnostic::error(Code::InvalidSettings, message)
                .at(found.place.clone())
                .help(format!("{help}, or choose one with --knative"));
            diagnostics.push(error);
            None
        }
    }
}

/// The release that the dump's newest Deployment resembles, or else the default release.
pub(super) fn assumed(live: &Live) -> &'static Release {
    let mut newest_first = live.oldest_first(Kind::Deployment).into_iter().rev();
    let resembled = newest_first.find_map(|deployment| release_of_deployment(deployment));
    resembled.unwrap_or_else(Release::assumed)
}

/// The release before the change. None unless it is known.
pub(super) fn earlier(
    live: &Live,
    settings: &ConfigMaps,
    by_option: Option<&'static Release>,
) -> Option<&'static Release> {
    if live.release.is_some() {
        return live.release;
    }
    // `--knative` overrides a ConfigMap's version label, which may be stale, but not the release that a dump shows
    // running.
    let is_running = live.config_maps.evidence() > Some(Evidence::ConfigMapLabel);
    if by_option.is_some() && !is_running {
        return None;
    }
    Release::find(&settings.version.as_ref()?.text).ok()
}

/// If only one side of a diff names its release, uses that release for both.
pub(super) fn align(base: &mut Request, head: &mut Request) {
    match (of_request(base), of_request(head)) {
        (None, Some(release)) => base.options.release = Some(release),
        // `--base-knative` alone previews an upgrade to the default release.
        (Some(_), None) if base.options.previews_upgrade => {
            head.options.release = Some(Release::assumed());
        }
        (Some(release), None) => head.options.release = Some(release),
        _ => {}
    }
}

/// The warning for a release that knplan does not know.
pub(super) fn unknown(release: &Release) -> Option<Diagnostic> {
    if release.is_known() {
        return None;
    }
    let message = format!(
        "Knative {} is planned as {}, the nearest release that knplan knows",
        release.written, release.name
    );
    let help = format!(
        "differences between the two releases are missing from the plan; knplan knows {}",
        Release::known_range()
    );
    Some(Diagnostic::warning(Code::UnknownRelease, message).help(help))
}

fn of_request(request: &Request) -> Option<&'static Release> {
    let given = ConfigMaps::given(&request.config);
    let settings = ConfigMaps::written(&request.manifests, &[&given]).or(&given);
    named(request.options.release, &settings, &mut Vec::new())
}

/// If the option gives only a minor version, such as 1.22, the patch version comes from the settings.
fn with_patch_of(given: &'static Release, settings: &ConfigMaps) -> &'static Release {
    let found = settings.version.as_ref();
    match found.map(|found| Release::find(&found.text)) {
        Some(Ok(found)) if given.is_series() && found.is_of_series(given) => found,
        _ => given,
    }
}
