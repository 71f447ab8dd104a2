//! Codes for an object that the cluster accepts, and that never becomes Ready.

use crate::diagnostic::example_files::{SERVICE, lines, service, settings};
use crate::diagnostic::{Example, Explanation};

const GRADUAL: &str = lines![
    "apiVersion: serving.knative.dev/v1",
    "kind: Service",
    "metadata:",
    "  name: hello",
    "  annotations: {serving.knative.dev/rollout-duration: 600s}",
    "spec:",
    "  template:",
    "    spec:",
    "      containers:",
    "      - image: registry.example/hello:v1"
];

pub(super) const CHILD_REFUSED: Explanation = Explanation {
    summary: "The cluster would refuse one of the object's children",
    reason: "\
        Knative's webhook checks less than Kubernetes does. The apply succeeds, and then the API server refuses \
        something that Knative makes, such as a Deployment whose requests are above its limits. The cause shows \
        only in a status or in the controller's log.",
    example: Example::check(&[(
        "service.yaml",
        service!["        resources: {requests: {cpu: 2}, limits: {cpu: 1}}"],
    )]),
    remedy: "\
        Fix the field that is shown. If the manifest does not have that field, the value comes from a default in \
        the settings.",
};

pub(super) const INVALID_HOST: Explanation = Explanation {
    summary: "A host that Knative makes is not a DNS name",
    reason: "\
        A Route's hosts are made from its name, namespace, tags and domain, by the templates in `config-network`. \
        Each part between dots may have 63 characters. A tag and a name that are valid alone can be too long \
        together.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "  traffic:",
            "  - latestRevision: true",
            "    percent: 100",
            "    tag: preview-of-the-branch-that-moves-the-checkout-to-the-new-api"
        ],
    )]),
    remedy: "\
        Shorten the tag or the name. If a template or the domain is the cause, correct `config-network` or \
        `config-domain`.",
};

pub(super) const HOST_CONFLICT: Explanation = Explanation {
    summary: "Two objects use the same host",
    reason: "\
        Only one of them can get the requests for that host, although Knative may report both as Ready. A \
        `domain-template` without the namespace has this effect, as does a DomainMapping for a Service's own host.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "network.yaml",
            settings!("config-network", "domain-template: '{{.Name}}.{{.Domain}}'"),
        ),
        ("domain.yaml", settings!("config-domain", "example.com: ''")),
        (
            "other.yaml",
            lines![
                "apiVersion: serving.knative.dev/v1",
                "kind: Service",
                "metadata:",
                "  name: hello",
                "  namespace: other",
                "spec:",
                "  template:",
                "    spec:",
                "      containers:",
                "      - image: registry.example/hello:v1"
            ],
        ),
    ]),
    remedy: "Rename one of them, or use a `domain-template` that keeps them apart.",
};

pub(super) const NOT_OWNED: Explanation = Explanation {
    summary: "A name that Knative needs is taken by an object that it does not own",
    reason: "\
        Knative makes children under fixed names, and never takes over an object that it does not own. The usual \
        cause is a Kubernetes Service left over from when the app was a Deployment. A Service also may not send \
        traffic to another Service's Revision.\n\n\
        This is a warning if a manifest takes the name of a child that exists already.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "---",
            "apiVersion: v1",
            "kind: Service",
            "metadata: {name: hello}",
            "spec: {ports: [{port: 80}]}"
        ],
    )]),
    remedy: "Delete the other object, or rename one of the two.",
};

pub(super) const ROLLOUT_CRASH: Explanation = Explanation {
    summary: "This change, during this rollout, crashes Knative's controller",
    reason: "\
        When a Configuration's share of the traffic is reduced in the middle of a gradual rollout, Knative takes \
        the traffic from the oldest Revisions. If that leaves a Revision with 0%, the controller panics while it \
        reconciles the Route.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", GRADUAL)],
        command: lines![
            "sed s/:v1/:v0/ service.yaml | knplan render - --all > before.yaml",
            "knplan render service.yaml --all --live before.yaml --now 2030-01-01T00:00:00Z > begun.yaml",
            "knplan render service.yaml --all --live begun.yaml --now 2030-01-01T00:08:00Z > live.yaml",
            "echo '  traffic: [{percent: 50}, {percent: 50, revisionName: hello-00001}]' >> service.yaml",
            "knplan check service.yaml --live live.yaml"
        ],
    },
    remedy: "Let the rollout finish first. `knplan rollout --live FILE` shows how long it has to go.",
};

pub(super) const CORRUPT_ROLLOUT: Explanation = Explanation {
    summary: "Knative ignores the Ingress's record of a rollout",
    reason: "\
        Knative keeps the state of a gradual rollout in an annotation of the Ingress. If the annotation is \
        malformed or inconsistent, Knative ignores it, and moves all traffic to the new Revision at once.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", GRADUAL)],
        command: lines![
            "knplan render service.yaml --all | sed s/:100,/:101,/ > live.yaml",
            "sed s/:v1/:v2/ service.yaml | knplan check - --live live.yaml"
        ],
    },
    remedy: "\
        Knative rewrites the annotation. If this change must roll out gradually, wait until it has done so, and \
        find out what edits the Ingress.",
};

pub(super) const NOT_READY: Explanation = Explanation {
    summary: "The object would not become Ready, for another reason",
    reason: "\
        The message says what the object is waiting for: traffic goes to a Revision that has failed, no autoscaler \
        has the class that the object names, or an HPA would have to start from zero.\n\n\
        As a note, this says that `status --wait` ran out of time or of input.",
    example: Example::check(&[
        (
            "service.yaml",
            service![
                "    metadata:",
                "      annotations:",
                "        autoscaling.knative.dev/class: hpa.autoscaling.knative.dev",
                "        autoscaling.knative.dev/initial-scale: '0'"
            ],
        ),
        (
            "settings.yaml",
            settings!("config-autoscaler", "allow-zero-initial-scale: 'true'"),
        ),
    ]),
    remedy: "\
        Fix the cause that the message gives. If the object is already failing in the cluster, `knplan status` on \
        a dump says why.",
};

pub(super) const ASSUMED_REFERENCE: Explanation = Explanation {
    summary: "A referenced object is not in your manifests, and is assumed to exist",
    reason: "\
        Manifests often refer to objects that exist only in the cluster: an earlier Revision, the target of a \
        DomainMapping, or a ClusterDomainClaim. Without `--live`, knplan cannot tell such a reference from a typo, \
        and plans as if the object existed.",
    example: Example::check(&[(
        "service.yaml",
        service!["  traffic:", "  - {revisionName: hello-blue, percent: 100}"],
    )]),
    remedy: "Pass a dump of the cluster with `--live` to check the reference, or add the object to your manifests.",
};
