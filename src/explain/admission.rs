//! Codes for what Knative's webhook or the API server refuses.

use crate::diagnostic::example_files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

pub(super) const UNKNOWN_API: Explanation = Explanation {
    summary: "Knative does not serve this kind or API version",
    reason: "\
        The API server has no such resource, so the apply fails. Services, Configurations, Routes and Revisions \
        are in `serving.knative.dev/v1`, and DomainMappings in `serving.knative.dev/v1beta1`. Settings are a \
        `ConfigMap` in `v1`, or a `KnativeServing` in `operator.knative.dev/v1beta1`. An earlier API version is \
        not an error if you name a Knative release that served it.",
    example: Example::check(&[(
        "service.yaml",
        lines![
            "apiVersion: serving.knative.dev/v1alpha1",
            "kind: Service",
            "metadata:",
            "  name: hello"
        ],
    )]),
    remedy: "\
        Use the `apiVersion` and `kind` that the message suggests. A manifest for `v1alpha1` also needs \
        `spec.template` in place of `runLatest` or `release`.",
};

pub(super) const UNKNOWN_FIELD: Explanation = Explanation {
    summary: "The schema has no such field",
    reason: "\
        The cluster refuses an object with a field that it does not know. The field is misspelt, is indented to \
        the wrong level, or comes with a later release of Knative than the release that knplan is checking \
        against.",
    example: Example::check(&[("service.yaml", service!["      timeoutSecond: 60"])]),
    remedy: "Correct the field's name or move it. If the cluster runs a later release, say so with `--knative`.",
};

pub(super) const UNSUPPORTED_FIELD: Explanation = Explanation {
    summary: "Kubernetes has the field, and Knative does not allow it here",
    reason: "\
        A Revision supports only some of a Pod's fields, and no feature flag enables this field. Some fields and \
        annotations are allowed in one place and refused in another. Manifests that began as a Deployment often \
        have such a field.",
    example: Example::check(&[("service.yaml", service!["      restartPolicy: Always"])]),
    remedy: "\
        Remove the field, or move it to where the message says. A workload that needs the field has to be a \
        Deployment.",
};

pub(super) const WRONG_TYPE: Explanation = Explanation {
    summary: "A value has the wrong type",
    reason: "\
        The cluster does not convert between strings, numbers, booleans, lists and maps. kubectl reads an unquoted \
        `8080` as a number and `yes`, `no`, `on` and `off` as booleans, and the values of variables, labels and \
        annotations must be strings.",
    example: Example::check(&[(
        "service.yaml",
        service!["        env: [{name: DEBUG, value: yes}]"],
    )]),
    remedy: "Quote a value that is meant as text, and unquote a number. In a Helm template, use `| quote`.",
};

pub(super) const MISSING_FIELD: Explanation = Explanation {
    summary: "A required field is absent or empty",
    reason: "\
        The cluster has no default for this field, and refuses the object without it. A template that fills in an \
        empty value has the same effect.",
    example: Example::check(&[("service.yaml", service!["        env: [{value: debug}]"])]),
    remedy: "Add the field. If it is there, check its indentation and the value that a template gives it.",
};

pub(super) const INVALID_VALUE: Explanation = Explanation {
    summary: "A value is malformed or out of range",
    reason: "\
        The value has the right type, and breaks a rule of Knative's or of Kubernetes': a number out of bounds, a \
        word that is not among the choices, a malformed duration or image, or shares of traffic that do not add up \
        to 100.",
    example: Example::check(&[(
        "service.yaml",
        service!["  traffic:", "  - {latestRevision: true, percent: 90}"],
    )]),
    remedy: "\
        Use a value of the form that the message gives. Some bounds are settings, so pass the cluster's settings \
        with `--config`.",
};

pub(super) const INVALID_NAME: Explanation = Explanation {
    summary: "A name, a label or a key breaks the naming rules",
    reason: "\
        Names become parts of hosts and values of labels, so most may have only lower-case letters, digits and \
        `-`, and at most 63 of them. A template's own name must also start with the name of its Service or \
        Configuration and a `-`.",
    example: Example::check(&[("service.yaml", service![name: "hello_world"])]),
    remedy: "Change the name. The message gives the rule for this kind of name.",
};

pub(super) const CONFLICT: Explanation = Explanation {
    summary: "Two fields exclude or contradict each other",
    reason: "\
        Each field is valid alone, and the cluster refuses them together: a probe with two handlers, a `min-scale` \
        above the `max-scale`, or a target that both names a Revision and follows the latest.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "  traffic:",
            "  - {revisionName: hello-00001, latestRevision: true, percent: 100}"
        ],
    )]),
    remedy: "\
        Remove one of the fields, or make them agree. After a kustomize patch, one field may come from the base: \
        set it to `null` in the patch.",
};

pub(super) const DUPLICATE: Explanation = Explanation {
    summary: "A name, a tag, a port or a path is used twice",
    reason: "\
        The items of some lists are told apart by one field: containers and volumes by name, traffic targets by \
        tag, and mounts by path. The cluster refuses two items with the same value in that field.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "  traffic:",
            "  - {latestRevision: true, percent: 100, tag: next}",
            "  - {latestRevision: true, percent: 0, tag: next}"
        ],
    )]),
    remedy: "Rename one of the two, or remove it.",
};

pub(super) const RESERVED: Explanation = Explanation {
    summary: "The name, port or path is reserved by Knative or Kubernetes",
    reason: "\
        Knative sets variables such as `K_SERVICE` in each container, and adds a container named `queue-proxy` \
        that listens on ports such as 8012. It refuses a manifest that uses those, a mount at `/` or `/dev`, a \
        label that claims an owner, or a DomainMapping for a host inside the cluster.",
    example: Example::check(&[(
        "service.yaml",
        service!["        ports: [{containerPort: 8012}]"],
    )]),
    remedy: "Choose another name, port or path. Knative tells the program its port in the variable `PORT`.",
};

pub(super) const FEATURE_GATE: Explanation = Explanation {
    summary: "The field needs a feature flag that is off",
    reason: "\
        Knative allows many fields of a Pod only if a flag in the ConfigMap `config-features` is on. In the \
        settings that knplan was given, the flag is off.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", service!["      nodeSelector: {disk: ssd}"])],
        command: "knplan check --default-settings",
    },
    remedy: "\
        Set the flag that the message names to `enabled`, or do without the field. If the cluster has it on \
        already, pass its settings with `--config`.",
};

pub(super) const IMMUTABLE: Explanation = Explanation {
    summary: "An update changes an immutable field",
    reason: "\
        A Revision never changes once it is made, so a template with a `metadata.name` may not change unless that \
        name changes too. Nor may the annotation that records an object's creator, which Argo CD's `Replace=true` \
        removes. knplan sees an update only with `--base` or `--live`.",
    example: Example {
        committed: &[("service.yaml", service!["    metadata: {name: hello-blue}"])],
        files: &[(
            "service.yaml",
            service![
                "        args: [--verbose]",
                "    metadata: {name: hello-blue}"
            ],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Give the template a new name with each change, or remove its name and let Knative number the Revisions. \
        For Argo CD, remove `Replace=true`.",
};

pub(super) const TOO_LARGE: Explanation = Explanation {
    summary: "The object is larger than a cluster stores",
    reason: "\
        An object may take 1.5 MiB, and its annotations 256 KiB together. `kubectl apply` copies the whole \
        manifest into an annotation, so the smaller limit then applies to the whole manifest.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: lines![
            "printf '        args: [x%0300000d]' 0 >> service.yaml",
            "knplan check"
        ],
    },
    remedy: "Move large values to a ConfigMap or a volume. `kubectl apply --server-side` makes no copy.",
};

pub(super) const IGNORED_FIELD: Explanation = Explanation {
    summary: "The cluster silently drops this field",
    reason: "\
        In some parts of an object, the cluster removes a field that it does not know, and accepts the rest. The \
        apply succeeds, and the field has no effect.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "    metadata:",
            "      annotation: {autoscaling.knative.dev/min-scale: '1'}"
        ],
    )]),
    remedy: "Correct the field's name or its indentation, or remove it.",
};

pub(super) const CLOUD_RUN: Explanation = Explanation {
    summary: "A refused file looks like one for Cloud Run",
    reason: "\
        Cloud Run shares Knative's API, and has rules of its own. knplan gives the verdict of Knative Serving, so \
        the errors in this file may not apply where it is deployed.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            service![
                "        ports: [{containerPort: 8012}]",
                "    metadata:",
                "      annotations: {run.googleapis.com/cpu-throttling: 'false'}"
            ],
        )],
        command: "knplan check service.yaml",
    },
    remedy: "\
        If the file is only for Cloud Run, do not name it as a PATH, or list it under `exclude` in `knplan.yaml`.",
};
