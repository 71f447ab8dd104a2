//! The sum of the resource versions that a Fission Function refers to. Fission puts it in the pod template, so that a
//! changed Secret or ConfigMap rolls the pods.

use std::collections::BTreeSet;

use super::dump::Dump;
use super::fission::{Function, FunctionSpec};
use super::id::Id;
use crate::kube::{Key, Kind};
use crate::value::Text;

pub(super) struct VersionSum {
    pub total: i64,
    pub has_references: bool,
    /// What is referred to and not in the dump. Each adds 0, as it does if the cluster lacks it.
    pub absent: Vec<Key>,
}

impl VersionSum {
    pub(crate) fn of(dump: &Dump, function: &Function, namespace: &Text) -> Self {
        let keys = references(&function.spec, namespace);
        let mut sum = Self {
            total: 0,
            has_references: !keys.is_empty(),
            absent: Vec::new(),
        };
        for key in keys {
            match dump.data_versions.get(&Id::from(&key)) {
                Some(text) => sum.total = sum.total.wrapping_add(version(text)),
                None => sum.absent.push(key),
            }
        }
        sum
    }
}

/// The Secrets and ConfigMaps that go into the sum. Those in `podspec` or in another namespace are left out.
fn references(spec: &FunctionSpec, namespace: &Text) -> BTreeSet<Key> {
    let mut keys = BTreeSet::new();
    let mut add = |kind: Kind, name: &str| {
        if !name.is_empty() {
            keys.insert(Key::new(kind, namespace, name));
        }
    };
    for (kind, mounted) in [
        (Kind::Secret, &spec.secrets),
        (Kind::ConfigMap, &spec.configmaps),
    ] {
        for reference in mounted.iter().filter(|it| it.namespace == *namespace) {
            add(kind, &reference.name);
        }
    }
    for source in spec.env.iter().filter_map(|it| it.value_from.as_ref()) {
        if let Some(secret) = &source.secret_key_ref {
            add(Kind::Secret, &secret.name);
        }
        if let Some(config_map) = &source.config_map_key_ref {
            add(Kind::ConfigMap, &config_map.name);
        }
    }
    for source in &spec.env_from {
        if let Some(secret) = &source.secret_ref {
            add(Kind::Secret, &secret.name);
        }
        if let Some(config_map) = &source.config_map_ref {
            add(Kind::ConfigMap, &config_map.name);
        }
    }
    keys
}

/// Parses as Go's `strconv.ParseInt` does with the error ignored, as in Fission: 0 if invalid, and clamped on overflow.
/// Go stops at the first digit that overflows 64 bits, and so never sees an invalid character after it.
fn version(text: &str) -> i64 {
    let is_negative = text.starts_with('-');
    let mut magnitude: u64 = 0;
    for c in text.strip_prefix(['+', '-']).unwrap_or(text).chars() {
        let Some(digit) = c.to_digit(10) else {
            return 0;
        };
        match magnitude
            .checked_mul(10)
            .and_then(|shifted| shifted.checked_add(digit.into()))
        {
            Some(next) => magnitude = next,
            None => return if is_negative { i64::MIN } else { i64::MAX },
        }
    }
    if is_negative {
        0i64.saturating_sub_unsigned(magnitude)
    } else {
        0i64.saturating_add_unsigned(magnitude)
    }
}
