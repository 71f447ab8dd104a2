//! Settings that have no effect where they are written.
//!
//! Knative takes each of these without a word. What one key of a ConfigMap does to another is left to its reader.

mod example;
mod keys;
mod operator;
mod strays;

pub(crate) use operator::{ingress_not_chosen, ingress_not_installed};

use super::config_maps::ConfigMaps;
use super::reader::KnownKeys;
use super::release::Release;
use crate::diagnostic::Diagnostic;

pub(super) fn check(
    settings: &ConfigMaps,
    known: &KnownKeys,
    release: &Release,
    diagnostics: &mut Vec<Diagnostic>,
) {
    for (name, map) in &settings.maps {
        keys::check(name, map, known, release, diagnostics);
    }
    for (name, map) in &settings.plain {
        if map.is_authored {
            diagnostics.extend(strays::misnamed(name, map, known));
            example::check(name, map, keys_of(name, known), diagnostics);
        }
    }
    for manifest in &settings.in_other_namespaces {
        diagnostics.extend(strays::misplaced(manifest, settings.namespace(), known));
    }
    if let Some(operator) = &settings.operator {
        operator::check(operator, settings, release, diagnostics);
    }
}

/// The keys that Knative reads in the ConfigMap of this name.
fn keys_of<'a>(name: &str, known: &'a KnownKeys) -> &'a [&'static str] {
    let found = known.iter().find(|(other, _)| *other == name);
    found.map_or(&[], |(_, keys)| keys)
}

/// The ConfigMap in which Knative reads a key.
fn home_of(key: &str, known: &KnownKeys) -> Option<&'static str> {
    // A bare word such as `debug` could be anybody's.
    if key.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let (name, _) = known.iter().find(|(_, keys)| keys.contains(&key))?;
    Some(name)
}
