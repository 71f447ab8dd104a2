//! A change that takes the queue-proxy's image out of `config-deployment`, which `NewConfigFromMap` refuses.
//!
//! A ConfigMap that merely lacks the key may be a patch, so this warns only if the same ConfigMap had the key before.

use super::config_map::ConfigMap;
use super::config_maps::ConfigMaps;
use super::names::{DEPLOYMENT, LEGACY_QUEUE_IMAGE, QUEUE_IMAGE};
use crate::diagnostic::{Code, Diagnostic};
use crate::value::{FieldPath, Map};
use crate::yaml;

/// `earlier` comes from the base or a dump. `given` comes from `--config`, which describes the cluster and is not
/// applied to it.
pub(crate) fn dropped_queue_image(
    earlier: &ConfigMaps,
    written: &ConfigMaps,
    given: &ConfigMaps,
) -> Option<Diagnostic> {
    let old = earlier.get(DEPLOYMENT)?;
    let new = match written.get(DEPLOYMENT) {
        // `earlier` includes the settings from `--config`, so the key may have come from there and not the manifest.
        Some(_)
            if given.get(DEPLOYMENT).is_some_and(|it| has_image(&it.data)) && old.is_authored =>
        {
            return None;
        }
        Some(new) => new,
        // Settings that are shared from another folder arrive in `given`, and may differ from the base's.
        None if old.is_authored => given.get(DEPLOYMENT)?,
        None => return None,
    };
    // The operator fills the key in.
    let has_operator = [earlier, written, given].iter().any(|it| it.has_operator());
    if has_operator || has_image(&new.data) || !was_applied_with_image(old) {
        return None;
    }
    let message = format!(
        "this change drops `{QUEUE_IMAGE}` from `{DEPLOYMENT}`, and Knative refuses the whole ConfigMap without it"
    );
    let help = "keep the key; for the default image, copy it from the release. The plan is right only if this manifest patches the release's ConfigMap";
    let warning = Diagnostic::warning(Code::IgnoredSetting, message)
        .at(new.origin.key(&FieldPath::default()))
        .on(FieldPath::of(&["data"]))
        .help(help);
    Some(warning)
}

/// The live ConfigMap always has the key, but an apply removes it only if the previous apply set it.
fn was_applied_with_image(map: &ConfigMap) -> bool {
    if map.is_authored {
        return has_image(&map.data);
    }
    let record = yaml::read_value(&map.last_applied).unwrap_or_default();
    has_image(record["data"].map())
}

fn has_image(data: &Map) -> bool {
    data.contains(QUEUE_IMAGE) || data.contains(LEGACY_QUEUE_IMAGE)
}
