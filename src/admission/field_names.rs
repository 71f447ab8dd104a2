//! How a cluster names the field at fault, where that is not its true place in the manifest.

use crate::diagnostic::{Code, Diagnostic};
use crate::value::{FieldPath, Step};

/// For a finding of the decoder.
pub(super) fn of_decoding(finding: &mut Diagnostic) {
    let Some(FieldPath(steps)) = &finding.path else {
        return;
    };
    let is_in = |lists: &[&str]| {
        steps
            .iter()
            .filter_map(Step::as_key)
            .any(|key| lists.contains(&key))
    };
    match finding.code {
        // Inside an init container it is the webhook that objects, and not the schema.
        Code::UnsupportedField if is_in(&["initContainers"]) => of_pod_rule(finding),
        // Go's decoder names no positions. They are kept in the lists whose entries the webhook's own rules number.
        Code::WrongType if !is_in(&["containers", "initContainers", "volumes", "traffic"]) => {
            let keys = steps.iter().filter(|step| step.as_key().is_some());
            finding.reported_as = Some(FieldPath(keys.cloned().collect()));
        }
        _ => {}
    }
}

/// The webhook's paths leave out some steps, and call init containers `containers`.
pub(super) fn of_pod_rule(finding: &mut Diagnostic) {
    let Some(FieldPath(steps)) = &finding.path else {
        return;
    };
    let key = |position: usize| {
        steps
            .get(position)
            .and_then(Step::as_key)
            .unwrap_or_default()
    };
    let is_left_out = |position: usize| match (
        key(position.wrapping_sub(2)),
        key(position.wrapping_sub(1)),
        key(position),
    ) {
        (_, "ports" | "envFrom", "") | (_, "projected", "sources") => true,
        ("volumes", "", "secret" | "configMap") => key(position + 1) == "items",
        _ => false,
    };
    let kept = steps
        .iter()
        .enumerate()
        .filter(|(position, _)| !is_left_out(*position));
    let is_in_init_container =
        |position: usize| key(position) == "initContainers" && position + 1 < steps.len();
    let named = kept.map(|(position, step)| {
        if is_in_init_container(position) {
            Step::Key("containers".into())
        } else {
            step.clone()
        }
    });
    finding.reported_as = Some(FieldPath(named.collect()));
}
