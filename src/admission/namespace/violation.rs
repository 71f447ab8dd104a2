//! One reason why a namespace refuses a pod.

use crate::kube::Key;
use crate::value::FieldPath;

#[derive(Clone)]
pub(crate) struct Violation {
    /// The object that holds the rule.
    pub rule: Key,
    /// The rule's place in that object.
    pub rule_field: FieldPath,
    /// A clause that names the container, the rule and the values.
    pub problem: String,
    pub remedy: String,
    /// The field of the Deployment that comes from the user's line. None if the user wrote nothing that is to blame.
    pub path: Option<FieldPath>,
    /// The setting of Knative's that would cure it.
    pub setting: Option<String>,
    /// Whether nothing is wrong but that a quota is full.
    pub is_shortage: bool,
}
