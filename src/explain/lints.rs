//! Codes of the rules in `lint`.

use super::files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

pub(super) const UNKNOWN_ANNOTATION: Explanation = Explanation {
    summary: "A key looks like one of Knative's, and is not",
    reason: "Knative ignores a key that it does not know, so the default stays in force.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            service![
                "    metadata:",
                "      annotations: {autoscaling.knative.dev/min-scael: '1'}"
            ],
        )],
        command: "knplan check",
    },
    remedy: "Correct its spelling, or remove it.",
};

pub(super) const MISPLACED_ANNOTATION: Explanation = Explanation {
    summary: "One of Knative's keys is where it has no effect",
    reason: "\
        Knative reads each key at one level of an object, and either among the labels or among the annotations. \
        Anywhere else, it ignores it.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            lines![
                "apiVersion: serving.knative.dev/v1",
                "kind: Service",
                "metadata:",
                "  name: hello",
                "  annotations: {networking.knative.dev/visibility: cluster-local}",
                "spec:",
                "  template:",
                "    spec:",
                "      containers:",
                "      - image: registry.example/hello:v1"
            ],
        )],
        command: "knplan check",
    },
    remedy: "Move the key to where the message says.",
};

pub(super) const SUSPICIOUS_QUANTITY: Explanation = Explanation {
    summary: "A quantity's unit is probably wrong",
    reason: "\
        The suffix `m` means a thousandth, so `memory: 512m` is half a byte. The cluster accepts it, and the pod \
        cannot run.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            service!["        resources: {limits: {memory: 512m}}"],
        )],
        command: "knplan check",
    },
    remedy: "Write memory with `Mi` or `Gi`, and CPU in cores or with `m`.",
};

pub(super) const LATEST_TAG: Explanation = Explanation {
    summary: "Pushing the tag `latest` again will not roll it out",
    reason: "\
        Knative resolves a tag to a digest once, when it makes the Revision. Only a changed template makes a new \
        Revision, so the old image goes on serving.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: "sed s/:v1/:latest/ service.yaml | knplan check -",
    },
    remedy: "Use a tag that changes with each build, or a digest.",
};

pub(super) const UNHASHED_REFERENCE: Explanation = Explanation {
    summary: "A pod refers to a generated object by its name without the hash",
    reason: "\
        kustomize adds a hash to the name of a generated ConfigMap or Secret. It does not know the references in \
        a Knative Service, so they keep the old name, and the pods cannot start.",
    example: Example {
        committed: &[],
        files: &[
            (
                "service.yaml",
                service!["        envFrom: [{configMapRef: {name: flags}}]"],
            ),
            (
                "kustomization.yaml",
                lines![
                    "resources: [service.yaml]",
                    "configMapGenerator: [{name: flags, literals: [MODE=fast]}]"
                ],
            ),
        ],
        command: "knplan check",
    },
    remedy: "Give kustomize a `nameReference` configuration for Knative's kinds.",
};

pub(super) const LONE_REVISION: Explanation = Explanation {
    summary: "A Revision without a Configuration never becomes ready",
    reason: "Knative's default autoscaler gives up on a Revision that has no Configuration.",
    example: Example {
        committed: &[],
        files: &[(
            "revision.yaml",
            lines![
                "apiVersion: serving.knative.dev/v1",
                "kind: Revision",
                "metadata: {name: hello}",
                "spec:",
                "  containers:",
                "  - image: registry.example/hello:v1"
            ],
        )],
        command: "knplan check",
    },
    remedy: "Write a Service or a Configuration, with this as its template.",
};

pub(super) const OUT_OF_SYNC: Explanation = Explanation {
    summary: "Argo CD would never see the object as synced",
    reason: "\
        Knative drops or respells some fields, such as `value: \"\"` or `cpu: 0.5`. Argo CD compares the \
        manifest with what is stored, and finds a difference after every sync.",
    example: Example {
        committed: &[],
        files: &[
            (
                "application.yaml",
                lines![
                    "apiVersion: argoproj.io/v1alpha1",
                    "kind: Application",
                    "metadata: {name: shop}",
                    "spec:",
                    "  source: {repoURL: https://git.example/shop.git, path: app}",
                    "  destination: {name: prod, namespace: shop}"
                ],
            ),
            (
                "app/service.yaml",
                service!["        resources: {requests: {cpu: 0.5}}"],
            ),
        ],
        command: "knplan check",
    },
    remedy: "Write the field as Knative stores it, or list it under the Application's `ignoreDifferences`.",
};
