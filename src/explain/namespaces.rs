//! Codes for what a namespace's policies do to a Revision's pods and objects.

use crate::diagnostic::example_files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

const AT_LEAST_100M: &str = lines![
    "apiVersion: v1",
    "kind: LimitRange",
    "metadata: {name: sizes}",
    "spec:",
    "  limits:",
    "  - {type: Container, min: {cpu: 100m}}"
];

const ROOM_FOR_ONE_REVISION: &str = lines![
    "apiVersion: v1",
    "kind: ResourceQuota",
    "metadata: {name: budget}",
    "spec:",
    "  hard: {services: 3}"
];

pub(super) const POD_REFUSED: Explanation = Explanation {
    summary: "The namespace would refuse the Revision's pods",
    reason: "\
        Knative accepts the Service and Kubernetes accepts the Deployment. Only the Pod is checked against the \
        namespace's policies: its LimitRanges, its Pod Security level, the requests and limits that its \
        ResourceQuotas require, and its ServiceAccounts. The policies also apply to the queue-proxy, which Knative \
        adds to each pod, and which by default requests 25m of CPU and has no limits. The new Revision \
        fails, and the previous Revision keeps the traffic.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE), ("sizes.yaml", AT_LEAST_100M)],
        command: "knplan check --default-settings",
    },
    remedy: "\
        Fix the container that is named, or relax the policy. The queue-proxy is sized by the `queue-sidecar-*` \
        keys of `config-deployment`, or for one Service by the template's `queue.sidecar.serving.knative.dev/*` \
        annotations. `secure-pod-defaults: enabled` in `config-features` gives new Revisions the fields that the \
        level `restricted` requires.",
};

pub(super) const OVER_QUOTA: Explanation = Explanation {
    summary: "A ResourceQuota has no room for the pods or for an object",
    reason: "\
        A new Revision is ready only once it has its minimum number of pods, and the previous Revision keeps its \
        pods until then. So an update needs room for both. Each Revision also adds a Deployment, a ReplicaSet and \
        two Kubernetes Services, which stay until the Revision is garbage-collected.",
    example: Example {
        committed: &[
            ("service.yaml", SERVICE),
            ("budget.yaml", ROOM_FOR_ONE_REVISION),
        ],
        files: &[("service.yaml", service!["        args: [--verbose]"])],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Raise the quota, or ask for fewer or smaller pods. If old Revisions use up the quota, delete them, or have \
        `config-gc` collect them sooner.",
};

pub(super) const CANNOT_SCALE: Explanation = Explanation {
    summary: "A Revision is ready, and could not start another pod",
    reason: "\
        A stricter policy does not affect running pods, but refuses the next pod: when the load rises, when a node \
        is drained, or at the first request after the Revision has scaled to zero. This warning also covers three \
        other cases. A Revision with an initial scale of zero is ready before any of its pods has been checked. An \
        update may fit a quota only while the old Revision has no pods. And a Revision cannot scale up from zero \
        if other pods use up the quota.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[("sizes.yaml", AT_LEAST_100M)],
        command: "knplan check --base HEAD --default-settings",
    },
    remedy: "Fix the Services that the message names, in the same change or earlier, or relax the policy.",
};

pub(super) const POD_SECURITY: Explanation = Explanation {
    summary: "A pod violates the Pod Security level that its namespace warns about",
    reason: "\
        The label `pod-security.kubernetes.io/warn` does not block the pod. Kubernetes sends the warning to \
        whoever creates the Deployment, and that is Knative's controller, so `kubectl apply` shows nothing. The \
        pods are refused once the namespace enforces that level.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "namespace.yaml",
            lines![
                "apiVersion: v1",
                "kind: Namespace",
                "metadata:",
                "  name: default",
                "  labels: {pod-security.kubernetes.io/warn: restricted}"
            ],
        ),
    ]),
    remedy: "\
        Change the fields that are named. `secure-pod-defaults: enabled` in `config-features` fills in those that \
        are missing.",
};

pub(super) const IGNORED_RULE: Explanation = Explanation {
    summary: "A LimitRange, a ResourceQuota or a Namespace is itself invalid",
    reason: "\
        The API server would refuse the object, so knplan plans the namespace's pods without this policy, or with \
        the version of it that the base or the dump has. Once the policy is fixed, it may refuse the pods.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "budget.yaml",
            lines![
                "apiVersion: v1",
                "kind: ResourceQuota",
                "metadata: {name: budget}",
                "spec:",
                "  hard: {limit.memory: 4Gi}"
            ],
        ),
    ]),
    remedy: "Fix the field that is shown.",
};
