//! A key that is misspelt, that belongs in another ConfigMap, or that came with a later release.

use super::{home_of, keys_of};
use crate::diagnostic::{Diagnostic, nearest};
use crate::settings::config_map::{ConfigMap, EXAMPLE};
use crate::settings::history::releases_reading;
use crate::settings::names::{self, DOMAIN, INGRESSES, OBSERVABILITY};
use crate::settings::reader::{KnownKeys, at_key, ignored};
use crate::settings::release::Release;

pub(super) fn check(
    name: &str,
    map: &ConfigMap,
    known: &KnownKeys,
    release: &Release,
    diagnostics: &mut Vec<Diagnostic>,
) {
    // Every key of `config-domain` is a domain.
    if name == DOMAIN || names::all().all(|other| other != name) {
        return;
    }
    for key in map.data.keys() {
        if key != EXAMPLE
            && let Some(warning) = judge(name, key, known, release)
        {
            diagnostics.push(at_key(warning, map, key));
        }
    }
}

fn judge(name: &str, key: &str, known: &KnownKeys, release: &Release) -> Option<Diagnostic> {
    let releases = releases_reading(name, key);
    if let Some(first) = releases.first_after(release) {
        let problem = format!("came with {first}, and this is {}", release.name);
        return Some(ignored(name, key, &problem).help("remove it, or upgrade Knative"));
    }
    let own = keys_of(name, known);
    if !release.is_in(releases) || own.contains(&key) {
        return None;
    }
    if let Some(home) = home_of(key, known) {
        // An ingress has keys of its own for tracing, with the same names.
        let is_of_ingress = INGRESSES.iter().any(|it| it.config_map == name);
        if is_of_ingress && home == OBSERVABILITY {
            return None;
        }
        let problem = format!("is a setting of `{home}`");
        return Some(ignored(name, key, &problem).help(format!("move it to `{home}`")));
    }
    let meant = nearest(key, own.iter().copied()).or_else(|| with_prefix(key, own))?;
    Some(ignored(name, key, "is not a setting").help(format!("did you mean `{meant}`?")))
}

/// The key that `key` is the end of, as `podspec-affinity` is of `kubernetes.podspec-affinity`.
fn with_prefix(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let ends_with_it = |other: &&&str| {
        let prefix = other.strip_suffix(key);
        prefix.is_some_and(|prefix| prefix.ends_with(['.', '-']))
    };
    let mut candidates = known.iter().filter(ends_with_it);
    let only = candidates.next()?;
    candidates.all(|other| other == only).then_some(*only)
}
