//! The field path that a real cluster reports in an error, where that differs from the field's path in the manifest.

use crate::diagnostic::{Code, Diagnostic};
use crate::value::{FieldPath, Step};

/// The lists for which the webhook's own errors include the index.
const NUMBERED_LISTS: [&str; 4] = ["containers", "initContainers", "volumes", "traffic"];

/// Names the field of a diagnostic from decoding a manifest.
pub(super) fn rename_as_decoder(diagnostic: &mut Diagnostic) {
    let Some(path) = &diagnostic.path else {
        return;
    };
    let keys: Vec<&str> = path.0.iter().filter_map(Step::as_key).collect();
    let is_numbered = keys.iter().any(|key| NUMBERED_LISTS.contains(key));
    match diagnostic.code {
        // Inside an init container it is the webhook that objects, and not the schema.
        Code::UnsupportedField if keys.contains(&"initContainers") => rename_as_webhook(diagnostic),
        // Go's decoder names no positions in lists.
        Code::WrongType if !is_numbered => diagnostic.reported_as = Some(FieldPath::of(&keys)),
        _ => {}
    }
}

/// Names a field of a pod as the webhook does, which leaves out some steps and calls init containers `containers`.
pub(super) fn rename_as_webhook(diagnostic: &mut Diagnostic) {
    let Some(FieldPath(steps)) = &diagnostic.path else {
        return;
    };
    let mut renamed = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let (before, rest) = steps.split_at(position);
        if is_left_out(before, rest) {
            continue;
        }
        if step.as_key() == Some("initContainers") && rest.len() > 1 {
            renamed.push(Step::Key("containers".into()));
        } else {
            renamed.push(step.clone());
        }
    }
    // A rule may have said already that the webhook blames another field.
    diagnostic.reported_as.get_or_insert(FieldPath(renamed));
}

/// Whether the webhook leaves out the first step of `rest`.
fn is_left_out(before: &[Step], rest: &[Step]) -> bool {
    match (before, rest) {
        ([.., Step::Key(list)], [Step::Index(_), ..]) => list == "ports" || list == "envFrom",
        ([.., Step::Key(parent)], [Step::Key(key), ..]) => {
            parent == "projected" && key == "sources"
        }
        ([.., Step::Key(list), Step::Index(_)], [Step::Key(source), Step::Key(key), ..]) => {
            list == "volumes" && (source == "secret" || source == "configMap") && key == "items"
        }
        _ => false,
    }
}
