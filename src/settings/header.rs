//! Settings whose `apiVersion` or `kind` is wrong.
//!
//! They get an error, and are then read as if both were right, so that one typo causes no further errors and no
//! deletion.

use super::evidence::{SYSTEM_NAMESPACE, has_serving_label};

use super::names::PREFIX;
use super::release::Release;
use crate::diagnostic::{Code, Diagnostic, Severity, nearest, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::FieldPath;

/// `KnativeEventing` is four edits from `KnativeServing`.
const MAX_EDITS: usize = 2;

/// The operator's first API, which has the same schema.
const OLD_OPERATOR_API: &str = "operator.knative.dev/v1alpha1";

/// The kind of a manifest, or of the settings that it is meant to be.
pub(super) fn kind_of(manifest: &Manifest) -> Option<Kind> {
    meant_kind(manifest).or_else(|| manifest.kind())
}

/// The key that settings with a wrong `apiVersion` or `kind` were meant to have. None for any other manifest.
pub(crate) fn misspelt_key(manifest: &Manifest) -> Option<Key> {
    let kind = meant_kind(manifest)?;
    Some(Key::new(kind, &manifest.namespace, manifest.name()))
}

/// The diagnostic for a wrong `apiVersion` or `kind`. `release` is None if it is unknown.
pub(crate) fn wrong_type_meta(
    manifest: &Manifest,
    release: Option<&Release>,
) -> Option<Diagnostic> {
    let kind = meant_kind(manifest)?;
    let (field, right) = if manifest.body["kind"].str() == kind.name() {
        ("apiVersion", kind.api_version())
    } else {
        ("kind", kind.name())
    };
    let written = manifest.body[field].str();
    let severity = match release {
        _ if written != OLD_OPERATOR_API || kind != Kind::KnativeServing => Severity::Error,
        Some(release) if release.is_older_than_known() => return None,
        Some(_) => Severity::Error,
        // The operator may be one that is old enough.
        None => Severity::Warning,
    };
    let name = kind.name();
    let message = match (written, field) {
        ("", _) => format!("this {name} has no `{field}`"),
        (_, "kind") => format!("there is no kind {}", quote(written)),
        (OLD_OPERATOR_API, _) => format!("the operator no longer serves {}", quote(written)),
        _ => format!("there is no {name} in the API version {}", quote(written)),
    };
    let diagnostic = Diagnostic::new(severity, Code::UnknownApi, message)
        .on(FieldPath::of(&[field]))
        .help(format!("write `{field}: {right}`"));
    Some(manifest.locate(diagnostic))
}

/// None if `apiVersion` and `kind` are right, or belong to some other API.
pub(super) fn meant_kind(manifest: &Manifest) -> Option<Kind> {
    let body = &manifest.body;
    let (api_version, kind) = (body["apiVersion"].str(), body["kind"].str());
    let group = api_version.split('/').next().unwrap_or_default();

    let resembles = |meant: Kind| {
        kind.len().abs_diff(meant.name().len()) <= MAX_EDITS
            && strsim::osa_distance(&kind.to_lowercase(), &meant.name().to_lowercase()) <= MAX_EDITS
    };
    let is_operators_group = || nearest(group, [Kind::KnativeServing.group()]).is_some();

    let is_named_as_settings = manifest.name().starts_with(PREFIX)
        && (manifest.namespace == SYSTEM_NAMESPACE || has_serving_label(manifest));
    let is_config_map = is_named_as_settings
        && (resembles(Kind::ConfigMap) || (kind.is_empty() && body["data"].exists()))
        && !manifest.has_third_party_group();
    let is_operator = match kind {
        "" => manifest.name().contains("serving") && is_operators_group(),
        // This is close enough to be a typo of `KnativeServing`, but more likely means a Knative Service.
        "KnativeService" => is_operators_group(),
        _ => {
            resembles(Kind::KnativeServing)
                && (!manifest.has_third_party_group() || is_operators_group())
        }
    };
    let meant = match (is_config_map, is_operator) {
        (true, _) => Kind::ConfigMap,
        (_, true) => Kind::KnativeServing,
        _ => return None,
    };
    (kind != meant.name() || api_version != meant.api_version()).then_some(meant)
}
