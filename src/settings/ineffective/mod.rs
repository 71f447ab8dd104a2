//! Settings that have no effect where they are written.
//!
//! Knative accepts all of these silently. Conflicts between the keys of one ConfigMap are checked by the code that
//! parses that ConfigMap.

mod example;
mod keys;
mod operator;
mod unread_config_maps;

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
            diagnostics.extend(unread_config_maps::misnamed(name, map, known));
            example::check(name, map, keys_of(name, known), diagnostics);
        }
    }
    for manifest in &settings.in_other_namespaces {
        diagnostics.extend(unread_config_maps::misplaced(
            manifest,
            settings.namespace(),
            known,
        ));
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
fn config_map_of(key: &str, known: &KnownKeys) -> Option<&'static str> {
    // A single word such as `debug` is too generic to identify a ConfigMap.
    if key.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let (name, _) = known.iter().find(|(_, keys)| keys.contains(&key))?;
    Some(name)
}
