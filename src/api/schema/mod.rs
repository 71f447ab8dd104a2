//! Which fields Knative's kinds have, and of what types. Follows the CRDs and the Go types behind them.

mod common;
mod container;
mod pod;
mod status;
mod volume;

pub(crate) use status::status_shape_of;

use crate::kube::Kind;
use crate::kube::schema::Shape::{self, Any, Bool, Int64, List, Map, Open, Str, Struct};
use crate::kube::schema::{Member, always, field, optional, unsupported};

/// The schema of a Knative kind that users write.
pub(crate) fn shape_of(kind: Kind) -> &'static Shape {
    macro_rules! with_spec {
        ($spec:expr) => {
            &const {
                Struct(
                    &const {
                        [
                            field("apiVersion", Str),
                            field("kind", Str),
                            always("metadata", METADATA),
                            always("spec", $spec),
                            field("status", Any),
                        ]
                    },
                )
            }
        };
    }
    match kind {
        Kind::KnativeService => with_spec!(SERVICE),
        Kind::Configuration => with_spec!(CONFIGURATION),
        Kind::Revision => with_spec!(pod::REVISION),
        Kind::Route => with_spec!(ROUTE),
        Kind::DomainMapping => with_spec!(DOMAIN_MAPPING),
        _ => &Any,
    }
}

const STRINGS: Shape = List(&Str);
const STRING_MAP: Shape = Map(&Str);

const METADATA: Shape = Struct(&[
    field("name", Str),
    field("generateName", Str),
    field("namespace", Str),
    field("labels", STRING_MAP),
    field("annotations", STRING_MAP),
    field("finalizers", STRINGS),
    field("ownerReferences", List(&OWNER)),
    field("uid", Str),
    field("resourceVersion", Str),
    field("generation", Int64),
    field("selfLink", Str),
    field("creationTimestamp", Str),
    field("deletionTimestamp", Str),
    optional("deletionGracePeriodSeconds", Int64),
    field("managedFields", Any),
]);

const OWNER: Shape = Struct(&[
    always("apiVersion", Str),
    always("kind", Str),
    always("name", Str),
    always("uid", Str),
    optional("controller", Bool),
    optional("blockOwnerDeletion", Bool),
]);

const TEMPLATE: Member = always(
    "template",
    Struct(&[
        always("metadata", Open(&METADATA)),
        always("spec", pod::REVISION),
    ]),
);

const TRAFFIC: Member = field(
    "traffic",
    List(&Struct(&[
        field("tag", Str),
        field("revisionName", Str),
        field("configurationName", Str),
        optional("latestRevision", Bool),
        optional("percent", Int64),
        optional("url", Str),
    ])),
);

const SCALE_WITH_ANNOTATIONS: &str = "Knative scales by itself; set `autoscaling.knative.dev/min-scale` and `max-scale` in the template's annotations";
const SINCE_V1: &str = "this is the old v1alpha1 form; v1 has `spec.template` and `spec.traffic`";

const SERVICE: Shape = Struct(&[
    TEMPLATE,
    TRAFFIC,
    unsupported("replicas", SCALE_WITH_ANNOTATIONS),
    unsupported("selector", "remove it; Knative finds its own pods"),
    unsupported(
        "ports",
        "give the container one `ports` entry; Knative serves it on port 80",
    ),
    unsupported("runLatest", SINCE_V1),
    unsupported("release", SINCE_V1),
    unsupported("pinned", SINCE_V1),
]);

const CONFIGURATION: Shape = Struct(&[
    TEMPLATE,
    unsupported(
        "traffic",
        "traffic belongs to a Route; use a Service to have both in one object",
    ),
    unsupported("replicas", SCALE_WITH_ANNOTATIONS),
    unsupported("revisionTemplate", SINCE_V1),
]);

const ROUTE: Shape = Struct(&[TRAFFIC]);

const DOMAIN_MAPPING: Shape = Struct(&[
    always(
        "ref",
        Struct(&[
            field("apiVersion", Str),
            always("kind", Str),
            always("name", Str),
            field("namespace", Str),
            field("group", Str),
            optional("address", Str),
        ]),
    ),
    optional("tls", Struct(&[always("secretName", Str)])),
]);
