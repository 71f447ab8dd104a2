//! Codes that come from a comparison with what the cluster holds.

use crate::diagnostic::example_files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

pub(super) const FROZEN_REAPPLY: Explanation = Explanation {
    summary: "An unchanged manifest would be refused if it were applied again",
    reason: "\
        Knative fills in defaults inside a Revision's lists, and a second `kubectl apply` drops them. For a \
        Revision, or a template with a name of its own, that is a change to an immutable field. knplan plans as if \
        the manifest were skipped.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", service!["    metadata: {name: hello-blue}"])],
        command: lines![
            "knplan render service.yaml --all > live.yaml",
            "knplan check service.yaml --live live.yaml"
        ],
    },
    remedy: "\
        Spell out each container's `name`, `readinessProbe` and `resources` as the cluster has them, or remove the \
        template's name.",
};

pub(super) const NO_APPLY_RECORD: Explanation = Explanation {
    summary: "The live object has no record of its last apply",
    reason: "\
        An apply removes the fields that the previous apply set and the manifest now lacks. It finds those fields \
        in the annotation `kubectl.kubernetes.io/last-applied-configuration`, or in `managedFields`. If the object \
        has neither, the plan keeps a field that was removed from the manifest.",
    example: Example {
        committed: &[],
        files: &[
            ("service.yaml", SERVICE),
            (
                "live.yaml",
                service![
                    "        args: [--verbose]",
                    "    metadata: {labels: {team: shop}}"
                ],
            ),
        ],
        command: "knplan check service.yaml --live live.yaml",
    },
    remedy: "Make the dump with `kubectl get --show-managed-fields`, and do not strip its metadata.",
};

pub(super) const STALE_PODS: Explanation = Explanation {
    summary: "A ConfigMap or Secret changes under pods that will not restart",
    reason: "\
        Only a changed template makes a new Revision. Running pods keep the old values of their variables while \
        new pods get the new ones, so one Revision behaves in two ways. Mounted files change under the running \
        process.",
    example: Example {
        committed: &[
            (
                "service.yaml",
                service!["        envFrom: [{configMapRef: {name: flags}}]"],
            ),
            (
                "flags.yaml",
                lines![
                    "apiVersion: v1",
                    "kind: ConfigMap",
                    "metadata: {name: flags}",
                    "data: {MODE: safe}"
                ],
            ),
        ],
        files: &[(
            "flags.yaml",
            lines![
                "apiVersion: v1",
                "kind: ConfigMap",
                "metadata: {name: flags}",
                "data: {MODE: fast}"
            ],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Change the template in the same commit, or put a hash of the data in the name, as kustomize's generators \
        do.",
};

pub(super) const STILL_ROLLING: Explanation = Explanation {
    summary: "A Deployment that the change touches has not finished rolling out",
    reason: "\
        The dump shows that the previous change is still rolling out. A second change on top of it makes it hard \
        to tell which of the two has failed.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: lines![
            "knplan render service.yaml --all | sed s/NewReplicaSetAvailable/ReplicaSetUpdated/ > live.yaml",
            "sed s/:v1/:v2/ service.yaml | knplan check - --live live.yaml"
        ],
    },
    remedy: "\
        Unless this change is the fix, let the rollout finish first. `knplan status` on the dump says what it \
        waits for.",
};

pub(super) const DEPLOYMENT_DRIFT: Explanation = Explanation {
    summary: "A live Deployment differs from the one that Knative would make",
    reason: "\
        The cause is a manual edit, or cluster settings that differ from those that knplan was given. Since 1.22, \
        Knative keeps a manual edit until its desired Deployment changes. knplan cannot tell the two causes apart, \
        and shows the difference as a change.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: lines![
            "knplan render service.yaml --all | sed 's/cpu: 25m/cpu: 50m/' > live.yaml",
            "knplan diff service.yaml --live live.yaml"
        ],
    },
    remedy: "\
        Pass the cluster's settings with `--config`. If the difference stays, move the edit into the manifest, or \
        undo it.",
};

pub(super) const INCOMPLETE_DUMP: Explanation = Explanation {
    summary: "The dump lacks objects that `status` needs",
    reason: "\
        `status` follows a Service down through its children to find why it is not ready. Where the dump lacks a \
        kind, the search ends early. A dump with no objects that `status` can check gets this warning too.",
    example: Example {
        committed: &[],
        files: &[(
            "dump.yaml",
            lines!["apiVersion: v1", "kind: List", "items: []"],
        )],
        command: "knplan status dump.yaml",
    },
    remedy: "\
        Run the `kubectl get` that the message gives, and pass that file too. `knplan status --help` has the \
        command for a whole dump.",
};

pub(super) const ASSUMED_DIGEST: Explanation = Explanation {
    summary: "A tag is assumed to resolve to the digest that is deployed",
    reason: "\
        Knative resolves an image's tag to a digest, which knplan cannot do offline. With `--against`, a tag and a \
        deployed digest of the same repository count as the same image, so a new image can be missed.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: lines![
            r#"sed "s/:v1/@sha256:$(printf %064d 0)/" service.yaml | knplan render - > deployed.yaml"#,
            "knplan diff service.yaml --against deployed.yaml"
        ],
    },
    remedy: "Give the digest of each tag with `--digests`, or compare with `--live`.",
};

pub(super) const MOVED_PIN: Explanation = Explanation {
    summary: "A moved Service pins its first Revision, which now runs a different image",
    reason: "\
        Revisions stay behind when a Service moves to another namespace, name or cluster. The numbers start again, \
        so the first Revision is made from the current template. If the pin was a rollback, the traffic then goes \
        to the image that was rolled back. For a new Service that is not known to have moved, this is a note.",
    example: Example {
        committed: &[(
            "service.yaml",
            service![
                "  traffic:",
                "  - {revisionName: hello-00001, percent: 100}"
            ],
        )],
        files: &[(
            "service.yaml",
            "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
  namespace: retail
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
  traffic:
  - {revisionName: hello-00001, percent: 100}
",
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Put the image that is to get the traffic in the template, and replace the pin with `latestRevision: true`.",
};

pub(super) const ASSUMED_NUMBER: Explanation = Explanation {
    summary: "The number of a template's Revision is guessed from those that traffic pins",
    reason: "\
        Knative numbers Revisions as it makes them, and git does not record the current number. When a change pins \
        traffic to a numbered Revision, knplan assumes that this Revision is the current one, and continues from \
        its number. With no base and no dump, knplan assumes that a pinned Revision is older than the template, \
        and gives the template the next number. If traffic names several Revisions and not the latest, the \
        template is assumed to be the last of them.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[(
            "service.yaml",
            service![
                "        args: [--verbose]",
                "  traffic:",
                "  - {revisionName: hello-00007, percent: 90}",
                "  - {latestRevision: true, percent: 10}"
            ],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "Check the number with `kubectl get revisions`, or compare with `--live`.",
};
