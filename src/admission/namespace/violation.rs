//! One reason why a namespace refuses a pod.

use crate::kube::Key;
use crate::value::FieldPath;

#[derive(Clone)]
pub(crate) struct Violation {
    /// The ResourceQuota, LimitRange, Namespace or ServiceAccount that is violated.
    pub policy: Key,
    /// The violated field of that object.
    pub policy_field: FieldPath,
    /// A clause that names the container, the policy and the values.
    pub problem: String,
    pub remedy: String,
    /// The field of the Deployment to trace back to the user's manifest. None if nothing that the user wrote is the
    /// cause.
    pub path: Option<FieldPath>,
    /// The Knative setting that could fix it.
    pub setting: Option<String>,
    /// Whether the only problem is that a quota is full.
    pub exceeds_quota: bool,
}
