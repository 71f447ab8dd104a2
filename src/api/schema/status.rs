//! The status of each Knative kind that users write. An apply never stores it, but an export that has one is still checked against this.

use super::{STRING_MAP, TRAFFIC};
use crate::kube::Kind;
use crate::kube::schema::Shape::{self, Any, Int32, Int64, List, Str, Struct};
use crate::kube::schema::{Member, field, unsupported};

/// The shape of an object that has nothing but a status.
pub(crate) fn status_shape_of(kind: Kind) -> &'static Shape {
    macro_rules! with_status {
        ($($member:expr),*) => {
            &const {
                Struct(&const { [field("status", Struct(&const { [GENERATION, CONDITIONS, ANNOTATIONS, $($member),*] }))] })
            }
        };
    }
    match kind {
        Kind::KnativeService => with_status!(
            URL,
            ADDRESS,
            TRAFFIC,
            LATEST_CREATED,
            LATEST_READY,
            DOMAIN,
            LOCAL_DOMAIN
        ),
        Kind::Configuration => with_status!(LATEST_CREATED, LATEST_READY),
        Kind::Revision => with_status!(
            field("actualReplicas", Int32),
            field("desiredReplicas", Int32),
            field("containerStatuses", CONTAINERS),
            field("initContainerStatuses", CONTAINERS),
            field("logUrl", Str),
            unsupported("imageDigest", OUTDATED),
            unsupported("serviceName", OUTDATED)
        ),
        Kind::Route => with_status!(URL, ADDRESS, TRAFFIC, DOMAIN, LOCAL_DOMAIN),
        Kind::DomainMapping => with_status!(URL, ADDRESS),
        _ => &Any,
    }
}

const OUTDATED: &str =
    "this is an export from an older Knative; remove the whole `status`, which an apply never sets";

const GENERATION: Member = field("observedGeneration", Int64);
const ANNOTATIONS: Member = field("annotations", STRING_MAP);
const URL: Member = field("url", Str);
const LATEST_CREATED: Member = field("latestCreatedRevisionName", Str);
const LATEST_READY: Member = field("latestReadyRevisionName", Str);
const DOMAIN: Member = unsupported("domain", OUTDATED);
const LOCAL_DOMAIN: Member = unsupported("domainInternal", OUTDATED);
const CONTAINERS: Shape = List(&Struct(&[field("name", Str), field("imageDigest", Str)]));

const ADDRESS: Member = field(
    "address",
    Struct(&[
        URL,
        field("name", Str),
        field("audience", Str),
        field("CACerts", Str),
        unsupported("hostname", OUTDATED),
    ]),
);

const CONDITIONS: Member = field(
    "conditions",
    List(&Struct(&[
        field("type", Str),
        field("status", Str),
        field("severity", Str),
        field("reason", Str),
        field("message", Str),
        field("lastTransitionTime", Str),
    ])),
);
