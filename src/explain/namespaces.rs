//! Codes for what the rules of a namespace do to a Revision's pods and objects.

use super::files::{SERVICE, lines, service};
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
        Knative accepts the Service and Kubernetes the Deployment. Only the Pod meets the rules of the namespace: \
        its LimitRanges, its level of Pod Security, what its ResourceQuotas require of every container, and its \
        ServiceAccounts. They also hold for the queue-proxy, which Knative adds to each pod, and which on a stock \
        cluster requests 25m of CPU and has no limits. The new Revision fails, and an earlier one keeps the traffic.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE), ("sizes.yaml", AT_LEAST_100M)],
        command: "knplan check --default-settings",
    },
    remedy: "\
        Mend the container that is named, or relax the rule. The queue-proxy is sized by the `queue-sidecar-*` keys \
        of `config-deployment`, or for one Service by the template's `queue.sidecar.serving.knative.dev/*` \
        annotations. `secure-pod-defaults: enabled` in `config-features` gives new Revisions what the level \
        `restricted` requires.",
};

pub(super) const OVER_QUOTA: Explanation = Explanation {
    summary: "A ResourceQuota has no room for the pods or for an object",
    reason: "\
        A new Revision is ready only once it has its minimum of pods, and the one before it keeps its own until \
        then. So an update needs room for both. Each Revision also adds a Deployment, a ReplicaSet and two \
        Kubernetes Services, which stay until it is collected.",
    example: Example {
        committed: &[
            ("service.yaml", SERVICE),
            ("budget.yaml", ROOM_FOR_ONE_REVISION),
        ],
        files: &[("service.yaml", service!["        args: [--verbose]"])],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Raise the quota, or ask for fewer or smaller pods. If old Revisions fill it, delete them, or have \
        `config-gc` collect them sooner.",
};

pub(super) const CANNOT_SCALE: Explanation = Explanation {
    summary: "A Revision is ready, and could not start another pod",
    reason: "\
        A rule that is tightened leaves running pods alone. It refuses the next one: when the load rises, when a \
        node is drained, or at the first request after the Revision has scaled to zero. A Revision with an \
        initial scale of zero is ready without ever having had a pod. And an update that fits a quota only while \
        the old Revision is idle fails if that has traffic. A Revision at zero cannot wake if other pods fill the quota.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[("sizes.yaml", AT_LEAST_100M)],
        command: "knplan check --base HEAD --default-settings",
    },
    remedy: "Mend the Services that are named in the same change or before it, or relax the rule.",
};

pub(super) const POD_SECURITY: Explanation = Explanation {
    summary: "A pod breaks the level of Pod Security that its namespace warns of",
    reason: "\
        The label `pod-security.kubernetes.io/warn` lets the pod in. Kubernetes sends the warning to whoever \
        creates the Deployment, and that is Knative's controller, so `kubectl apply` shows nothing. The pods are \
        refused once the namespace enforces that level.",
    example: Example {
        committed: &[],
        files: &[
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
        ],
        command: "knplan check",
    },
    remedy: "\
        Change the fields that are named. `secure-pod-defaults: enabled` in `config-features` fills in those that \
        are missing.",
};

pub(super) const IGNORED_RULE: Explanation = Explanation {
    summary: "A LimitRange, a ResourceQuota or a Namespace is itself invalid",
    reason: "\
        The API server would refuse the object, so knplan plans the namespace's pods without it, or under the \
        version that the base or the dump has. Once it is mended, it may refuse them.",
    example: Example {
        committed: &[],
        files: &[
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
        ],
        command: "knplan check",
    },
    remedy: "Mend the field that is shown.",
};
