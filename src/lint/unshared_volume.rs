//! A claim that the pods of two Revisions cannot mount at once.

use super::related::{Reference, RelatedObjects};
use super::written::revision_in;
use crate::api::keys;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Two Revisions cannot mount this claim at once",
    reason: "Knative keeps the old Revision running until the new Revision is ready, even with `max-scale: 1`. A \
        `ReadWriteOnce` volume attaches to one node. If the new pod is scheduled to another node, it waits for the old \
        pod to release the volume, and the rollout deadlocks. With `ReadWriteOncePod`, this happens on every update.",
    example: Example::check(&[(
        "app.yaml",
        "\
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: files
spec:
  accessModes: [ReadWriteOnce]
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      volumes:
      - name: files
        persistentVolumeClaim:
          claimName: files
          readOnly: true
      containers:
      - image: registry.example/hello:v1
        volumeMounts:
        - name: files
          mountPath: /files
          readOnly: true
",
    )]),
    remedy: "Use a `ReadWriteMany` or `ReadOnlyMany` claim. `ReadWriteOnce` works if all pods are kept on one \
        node, by their own affinity or by the PersistentVolume's.",
};

/// A storage class with one of these in its name is a node's own disk, so every pod is scheduled to that node.
const ON_ONE_NODE: [&str; 3] = ["local", "hostpath", "lvm"];

/// For a reference to a claim that is in the input.
pub(super) fn check(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let target = &reference.target;
    let claim = &related
        .inventory(Kind::PersistentVolumeClaim)
        .manifest(target)?
        .body["spec"];
    let has = |mode: &str| {
        claim["accessModes"]
            .items()
            .iter()
            .any(|it| it.str() == mode)
    };
    let is_shared = has("ReadWriteMany") || (has("ReadOnlyMany") && only_reads(reference));
    let (mode, effect) = if has("ReadWriteOncePod") {
        (
            "ReadWriteOncePod",
            "a new Revision cannot start while the old one has a pod",
        )
    } else if has("ReadWriteOnce")
        && !is_shared
        && !is_on_one_node(claim, reference.manifest)
        && !has_harmless_volume(target, claim, related)
    {
        (
            "ReadWriteOnce",
            "a new Revision, or a second pod, cannot start on another node",
        )
    } else {
        return None;
    };
    let message = format!("the {target} is `{mode}`, so {effect}");
    let help = "use a `ReadWriteMany` claim, or `ReadOnlyMany` if the pods only read; an update runs two Revisions at once, whatever `max-scale` is";
    Some(
        Diagnostic::warning(Code::UnsharedVolume, message)
            .on(reference.field)
            .help(help),
    )
}

fn only_reads(reference: &Reference) -> bool {
    let mut volume = reference.field.path();
    volume.0.pop();
    volume.follow(&reference.manifest.body)["readOnly"].is_true()
}

fn is_on_one_node(claim: &Value, parent: &Manifest) -> bool {
    let class = claim["storageClassName"].str();
    if ON_ONE_NODE.iter().any(|sign| class.contains(sign)) {
        return true;
    }
    let Some(revision) = parent
        .kind()
        .and_then(|kind| revision_in(kind, Field::root(&parent.body)))
    else {
        return false;
    };
    let pod = &revision["spec"];
    let required = |affinity: &str| &pod["affinity"][affinity]["requiredDuringSchedulingIgnoredDuringExecution"];
    let mut pod_terms = required("podAffinity").items().iter();
    let node_terms = required("nodeAffinity")["nodeSelectorTerms"].items().iter();
    let mut expressions = node_terms.flat_map(|term| term["matchExpressions"].items());
    pod["nodeSelector"][keys::HOSTNAME].exists()
        || pod_terms.any(|term| term["topologyKey"].str() == keys::HOSTNAME)
        || expressions.any(names_one_node)
}

/// Whether the input has the PersistentVolumes that the claim may be bound to, and none of them can block a pod.
fn has_harmless_volume(key: &Key, claim: &Value, related: &RelatedObjects) -> bool {
    let class = &claim["storageClassName"];
    let mut named = Vec::new();
    let mut of_its_class = Vec::new();
    for volume in related.volumes() {
        let spec = &volume.body["spec"];
        let reserved_for = &spec["claimRef"];
        let is_reserved = reserved_for["name"].str() == key.name
            && reserved_for["namespace"].str() == key.namespace;
        if is_reserved || claim["volumeName"].str() == volume.name() {
            named.push(spec);
        } else if class.exists()
            && spec["storageClassName"].str() == class.str()
            && !reserved_for.exists()
        {
            of_its_class.push(spec);
        }
    }
    let is_chosen = !named.is_empty() || !claim["volumeName"].is_empty();
    let candidates = if is_chosen { named } else { of_its_class };
    !candidates.is_empty() && candidates.into_iter().all(cannot_block_rollout)
}

/// Whether a volume pins every pod to one node, or is never attached to a node, so that its access mode is not
/// enforced.
fn cannot_block_rollout(volume: &Value) -> bool {
    let is_pinned = match volume["nodeAffinity"]["required"]["nodeSelectorTerms"].items() {
        [term] => term["matchExpressions"].items().iter().any(names_one_node),
        _ => false,
    };
    is_pinned
        || ["local", "hostPath", "nfs"]
            .iter()
            .any(|it| volume[*it].exists())
}

fn names_one_node(expression: &Value) -> bool {
    expression["key"].str() == keys::HOSTNAME
        && expression["operator"].str() == "In"
        && expression["values"].items().len() == 1
}
