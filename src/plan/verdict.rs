//! After the controllers have run: which sources did not become Ready, and which line of the manifest is to blame.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::api::conditions::{Condition, ROLLOUT_IN_PROGRESS};
use crate::api::keys;
use crate::cluster::Cluster;
use crate::controllers::Trouble;
use crate::diagnostic::{Code, Diagnostic, Severity, quote};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::value::{FieldPath, Step};

/// `accepted` are the sources that admission let through.
pub(super) fn judge(
    cluster: &Cluster,
    sources: &BTreeMap<Key, Manifest>,
    accepted: &BTreeSet<&Key>,
    troubles: Vec<(Key, Trouble)>,
) -> Vec<Diagnostic> {
    let (mut diagnostics, mut explained) = (Vec::new(), BTreeSet::new());
    for (key, Trouble { kind, mut finding }) in troubles.into_iter().chain(host_conflicts(cluster))
    {
        let Some(troubled) = cluster.get(&key) else {
            continue;
        };
        let lineage: Vec<&Object> = cluster.lineage(troubled).collect();
        let named = lineage
            .iter()
            .position(|object| sources.contains_key(&object.key));
        let source = named.map_or(cluster.root_of(troubled), |depth| lineage[depth]);
        let is_retired = lineage.iter().any(|object| {
            object.labels()[keys::ROUTING_STATE].str() == "reserve" && !is_newest(object, source)
        });
        if is_retired
            || (named.is_some() && !accepted.contains(&source.key))
            || (named.is_none() && !finding.is_error())
        {
            continue;
        }
        // The source goes on serving with what it has, unless the fault is one that Knative does not even notice.
        let is_fatal =
            matches!(finding.code, Code::HostConflict | Code::RolloutCrash) || !has_landed(source);
        if finding.is_error() && !(is_fatal && named.is_some()) {
            finding.severity = Severity::Warning;
        }
        if finding.is_error() {
            explained.extend(lineage.iter().map(|object| &object.key));
        }
        // A path is first within the child that was refused, if there was one, and then within each owner in turn.
        let owned = &lineage[..named.unwrap_or(0)];
        let is_from_manifest = owned
            .iter()
            .all(|object| object.key.kind != Kind::Revision || is_newest(object, source));
        let kinds = (kind != key.kind)
            .then_some(kind)
            .into_iter()
            .chain(owned.iter().map(|object| object.key.kind));
        finding.path = finding
            .path
            .take()
            .filter(|_| is_from_manifest && named.is_some())
            .and_then(|path| { kinds }.try_fold(path, in_owner));
        finding.subject = Some(source.key.subject());
        diagnostics.push(match sources.get(&source.key) {
            Some(manifest) => manifest.locate(finding),
            None => finding,
        });
    }
    for source in accepted
        .iter()
        .filter(|key| !explained.contains(**key))
        .filter_map(|key| cluster.get(key))
        .filter(|source| !has_landed(source))
    {
        let why = Some(Condition::ready(source).message)
            .filter(|why| !why.is_empty())
            .unwrap_or("it waits for its newest Revision");
        let finding = Diagnostic::error(
            Code::NotReady,
            format!(
                "the {} would not become ready: {}",
                source.key,
                why.lines().next().unwrap_or_default()
            ),
        );
        let help = "mend what it waits for. If that is already failing in the cluster, `knplan status` on the dump says why";
        diagnostics.push(sources[&source.key].locate(finding.help(help)));
    }
    diagnostics
}

fn has_landed(source: &Object) -> bool {
    let ready = Condition::ready(source);
    ready.is_true() || ready.reason == ROLLOUT_IN_PROGRESS
}

/// Whether a Revision is the one that the source's template describes.
fn is_newest(revision: &Object, source: &Object) -> bool {
    revision.key == source.key
        || source.status()["latestCreatedRevisionName"].str() == revision.name()
}

/// The field of its owner that a field of an object of this kind comes from.
fn in_owner(path: FieldPath, kind: Kind) -> Option<FieldPath> {
    let annotations = FieldPath::of(&["metadata", "annotations"]);
    let is_inherited = matches!(path.0.get(..2), Some([Step::Key(first), Step::Key(second)]) if first == "metadata" && second != "name");
    match kind {
        Kind::Configuration | Kind::Route => Some(path),
        Kind::Revision => Some(FieldPath::of(&["spec", "template"]).join(&path.0)),
        _ if is_inherited => Some(path),
        Kind::Deployment => Some(match path.after(&["spec", "template"]) {
            Some(in_pod) => FieldPath(in_pod.to_vec()),
            None if path.last_key() == "progressDeadlineSeconds" => {
                annotations.key(keys::PROGRESS_DEADLINE.key())
            }
            None => annotations,
        }),
        Kind::HorizontalPodAutoscaler => Some(annotations),
        Kind::PodAutoscaler => Some(path),
        _ => None,
    }
}

/// Two Ingresses with one host. Knative makes both, and the gateway then serves only one.
fn host_conflicts(cluster: &Cluster) -> Vec<(Key, Trouble)> {
    let mut by_host: FxHashMap<&str, Vec<&Object>> = FxHashMap::default();
    for ingress in cluster
        .objects()
        .filter(|object| object.key.kind == Kind::Ingress)
    {
        for host in ingress.spec()["rules"]
            .items()
            .iter()
            .filter_map(|rule| rule["hosts"].items().last())
        {
            let claimants = by_host.entry(host.str()).or_default();
            if claimants.last().is_none_or(|last| last.key != ingress.key) {
                claimants.push(ingress);
            }
        }
    }
    let mut conflicts = Vec::new();
    for (host, claimants) in by_host
        .iter_mut()
        .filter(|(_, claimants)| claimants.len() > 1)
    {
        claimants.sort_by_key(|ingress| &ingress.key);
        for (position, ingress) in claimants.iter().enumerate() {
            let other = &cluster.root_of(claimants[usize::from(position == 0)]).key;
            let message = format!(
                "the host {} is also that of the {other} in `{}`, and only one of them can have it",
                quote(host),
                other.namespace
            );
            let finding = Diagnostic::error(Code::HostConflict, message)
                .help("rename one, or use a `domain-template` that keeps them apart");
            conflicts.push((
                ingress.key.clone(),
                Trouble {
                    kind: Kind::Ingress,
                    finding,
                },
            ));
        }
    }
    conflicts
}
