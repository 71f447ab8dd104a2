//! Codes about Knative's settings and its release.

use crate::diagnostic::example_files::{SERVICE, lines, service, settings};
use crate::diagnostic::{Example, Explanation};

pub(super) const INVALID_SETTINGS: Explanation = Explanation {
    summary: "Knative would refuse a key of a `config-*` ConfigMap",
    reason: "\
        Knative checks its ConfigMaps, and refuses a ConfigMap with a value that it cannot read or that is out of \
        range. Every child depends on the settings, so knplan stops.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "settings.yaml",
            settings!("config-autoscaler", "max-scale: many"),
        ),
    ]),
    remedy: "Correct the value. The message gives the form that the key takes.",
};

pub(super) const IGNORED_SETTING: Explanation = Explanation {
    summary: "Knative ignores this setting",
    reason: "\
        Knative silently ignores unknown keys and some values, and uses the default. The key is misspelt, is in \
        the wrong ConfigMap or inside `_example`, belongs to another release, or is overridden by another key. Or \
        the ConfigMap has the wrong name or namespace.\n\n\
        The operator overwrites each key that its KnativeServing sets. Its `registry` does not affect the \
        queue-proxy, and enabling an ingress does not make Routes use it. A `config-deployment` that loses its \
        `queue-sidecar-image` is refused entirely, unless it is only a patch. The operator ignores a whole \
        KnativeServing whose version it cannot move to, or whose options for Kourier contradict each other.\n\n\
        An annotation gets this warning if the settings leave it without effect: `queueproxy-podinfo` with its \
        feature flag off, a `resource-percentage` for a container without resources, or an `ingress-class` that \
        the operator does not install.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "settings.yaml",
            settings!("config-autoscaler", "max-scael: '10'"),
        ),
    ]),
    remedy: "Correct or remove the setting. If the cluster runs another release, say so with `--knative`.",
};

const KEEP_NONE: &str = settings!(
    "config-gc",
    "{min-non-active-revisions: '0', max-non-active-revisions: '0'}"
);

pub(super) const COLLECTED_REVISION: Explanation = Explanation {
    summary: "`config-gc` does not keep this Revision",
    reason: "\
        Knative deletes the Revisions that no Route refers to, according to their count and age. A rollback to a \
        deleted Revision is accepted, but the Route then stops updating until that `revisionName` is removed.\n\n\
        As a note, this says what a new `config-gc` deletes. New settings do not trigger garbage collection, so \
        the Revisions are deleted at their Configuration's next change, or within ten hours.",
    example: Example {
        committed: &[
            ("settings.yaml", KEEP_NONE),
            (
                "service.yaml",
                service![
                    "  traffic:",
                    "  - {revisionName: hello-00007, percent: 100}"
                ],
            ),
        ],
        files: &[(
            "service.yaml",
            service![
                "  traffic:",
                "  - {revisionName: hello-00005, percent: 100}"
            ],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Roll back by restoring the earlier template. To keep a Revision for a rollback, leave it in `traffic` with \
        0 percent, or give it the annotation `serving.knative.dev/no-gc: \"true\"`.",
};

pub(super) const UNKNOWN_RELEASE: Explanation = Explanation {
    summary: "knplan does not know this release of Knative",
    reason: "\
        The release is older or newer than those that knplan was tested against, and is planned as the nearest of \
        them. What differs between the two is not predicted. An object with a field that may exist only in your \
        release gets no children, and is compared as it is written.\n\n\
        A DomainMapping gets this warning under `domainmapping-direct-route-traffic`, which came with 1.24.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "knative.yaml",
            lines![
                "apiVersion: operator.knative.dev/v1beta1",
                "kind: KnativeServing",
                "metadata: {name: knative-serving, namespace: knative-serving}",
                "spec: {version: '1.10'}"
            ],
        ),
    ]),
    remedy: "\
        For a newer release, update knplan. If the release was found wrongly, give it with `--knative`, or with \
        `knative` in `knplan.yaml`.",
};

pub(super) const ASSUMED_GATE: Explanation = Explanation {
    summary: "A manifest needs a feature flag or a setting that is not the default",
    reason: "\
        knplan found no settings, and assumes that the cluster allows what the manifests use. If it does not, the \
        apply is refused. The same applies to a pod that its namespace admits only with a certain setting, such as \
        the size of the queue-proxy: without that setting, no pod starts.",
    example: Example::check(&[("service.yaml", service!["      nodeSelector: {disk: ssd}"])]),
    remedy: "\
        Pass the cluster's `config-*` ConfigMaps with `--config`, or plan with Knative's defaults by passing \
        `--default-settings`.",
};

pub(super) const ASSUMED_SETTINGS: Explanation = Explanation {
    summary: "The cluster's settings are guessed",
    reason: "\
        Hosts, the queue-proxy and many defaults come from the `config-*` ConfigMaps. If it finds none, \
        knplan uses the release's defaults, and the ingress class and the domain that a dump shows. If the \
        repository has just one set of these ConfigMaps, knplan uses that set for the environments that have none.\n\n\
        Without `config-gc`, no Revision is shown as garbage-collected if the dump has more than the defaults \
        keep. If your manifests lack a Namespace object, the namespace is assumed to have no label that asks for \
        wildcard Certificates.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[("service.yaml", service!["        args: [--verbose]"])],
        command: "knplan diff --base HEAD",
    },
    remedy: "\
        Save the output of `kubectl get -n knative-serving -o yaml configmaps`, and name it with `--config`, or \
        with `config` in `knplan.yaml`.",
};

pub(super) const ASSUMED_GATEWAY: Explanation = Explanation {
    summary: "The address of the ingress is not known",
    reason: "\
        A Route's Kubernetes Services point at the gateway of the ingress. knplan knows the usual address for the \
        common ingress classes. For any other class it uses Istio's address, so those Services may differ in the \
        cluster.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "settings.yaml",
            settings!("config-network", "ingress-class: ingress.example.com"),
        ),
    ]),
    remedy: "\
        Give the address with `--load-balancer domain-internal=HOST`, or with `loadBalancer` in `knplan.yaml`.",
};
