//! What a pod has in common with its containers and volumes.

use super::{STRING_MAP, STRINGS};
use crate::kube::schema::Shape::{self, List, Str, Struct};
use crate::kube::schema::{always, field, optional};

pub(super) const NEVER: &str = "remove it; no feature flag allows it";

pub(super) const SECCOMP_PROFILE: Shape =
    Struct(&[always("type", Str), optional("localhostProfile", Str)]);

pub(super) const REQUIREMENTS: Shape = List(&Struct(&[
    always("key", Str),
    always("operator", Str),
    field("values", STRINGS),
]));

pub(super) const LABEL_SELECTOR: Shape = Struct(&[
    field("matchLabels", STRING_MAP),
    field("matchExpressions", REQUIREMENTS),
]);
