//! What a new child inherits from an owner that has just been admitted. That is known to be valid, so it is not checked
//! again.

use super::serving::pod_spec;
use crate::kube::Object;
use crate::value::{Field, Map};

#[derive(Default)]
pub(super) struct Inherited {
    /// The owner's metadata. None if nothing is inherited.
    pub metadata: Option<Map>,
    /// Whether the child is a Configuration or a Revision with its owner's pod spec, which has every default.
    pub has_pod_spec: bool,
}

impl Inherited {
    pub(crate) fn between(owner: &Object, child: &Object) -> Self {
        let of_owner = pod_spec(owner.key.kind, Field::root(owner));
        let of_child = pod_spec(child.key.kind, Field::root(child));
        Self {
            metadata: Some(owner.metadata().clone()),
            has_pod_spec: matches!((of_owner, of_child), (Some(a), Some(b)) if *a == *b),
        }
    }
}
