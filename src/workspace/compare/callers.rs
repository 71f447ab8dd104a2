//! Finds the units that may call a host which the change removes. They must be built even if they have not changed.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::is_serving_object;
use crate::kube::{Kind, Manifest};
use crate::settings::may_be_settings;
use crate::value::Value;
use crate::workspace::rendered::Rendered;
use crate::workspace::topology::{Clusters, Pair, Sharing, are_siblings, by_environment};

/// Those of an environment's `members` whose files name a Knative object that may lose a host.
pub(super) fn among(pairs: &[Pair], members: &[usize], shared: &[usize]) -> Vec<usize> {
    let wanted = host_words(pairs, members, shared);
    let may_call = |it: &usize| !mentioned(&pairs[*it], &wanted).is_empty();
    members.iter().copied().filter(may_call).collect()
}

/// For each of the `environments`, the units outside it that may call one of its hosts. Without Argo CD, Flux or a list
/// of environments, each kustomization and chart is planned alone, though those side by side share a cluster.
pub(super) fn outside(
    pairs: &[Pair],
    environments: &BTreeSet<Option<String>>,
    sharing: &Sharing,
) -> BTreeMap<Option<String>, Vec<usize>> {
    let is_member =
        |it: &Pair| it.unit().is_from_layout() && environments.contains(&it.environment);
    let mut wanted = Vec::new();
    for (name, own) in by_environment(pairs, is_member) {
        wanted.push((host_words(pairs, &own, sharing.candidates(&name)), name));
    }
    let all: BTreeSet<&str> = wanted.iter().flat_map(|(it, _)| it).copied().collect();
    let mut holders: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for position in (0..pairs.len()).filter(|it| pairs[*it].unit().is_from_layout()) {
        for word in mentioned(&pairs[position], &all) {
            holders.entry(word).or_default().push(position);
        }
    }
    let clusters = Clusters::new(pairs);
    let mut callers = BTreeMap::new();
    for (words, name) in wanted {
        let found = words.iter().filter_map(|it| holders.get(it)).flatten();
        let mut found = Vec::from_iter(BTreeSet::from_iter(found.copied()));
        let is_beside = |it: &Pair| it.environment != name && clusters.is_beside(it.unit(), &name);
        found.retain(|it| is_beside(&pairs[*it]));
        callers.insert(name, found);
    }
    callers
}

/// The head's objects of the `callers` of a cluster that had the manifests `earlier`. A caller is left out if its own
/// environment has a Service of one of those names, since it then calls that one, or if another unit now serves the
/// name.
pub(super) fn objects(pairs: &[Pair], callers: &[usize], earlier: &[Manifest]) -> Vec<Manifest> {
    let objects = earlier.iter().filter(|it| is_serving_object(it));
    let names: FxHashSet<&str> = objects.map(Manifest::name).collect();
    let is_service = |it: &&Manifest| is_serving_object(it) || it.kind() == Some(Kind::Service);
    let serves = |side: &Rendered| {
        let mut services = side.objects().filter(is_service);
        services.any(|it| names.contains(it.name()))
    };
    let built = callers
        .iter()
        .filter_map(|it| Some((&pairs[*it], pairs[*it].built()?)));
    let (servers, callers): (Vec<_>, Vec<_>) =
        built.partition(|(_, sides)| sides.iter().any(serves));
    let is_served = |caller: &Pair| {
        servers.iter().any(|(server, [base, head])| {
            server.environment == caller.environment
                || (serves(head) && (!serves(base) || are_siblings(server.unit(), caller.unit())))
        })
    };
    let unserved = callers.into_iter().filter(|(it, _)| !is_served(it));
    Vec::from_iter(unserved.flat_map(|(_, [_, head])| head.objects().cloned()))
}

/// A word from the name of each Knative object that may lose a host.
fn host_words<'a>(pairs: &'a [Pair], members: &[usize], shared: &[usize]) -> BTreeSet<&'a str> {
    let mut names = Vec::new();
    let mut are_all_affected = false;
    let all = members.iter().chain(shared).map(|it| &pairs[*it]);
    for [base, head] in all.filter_map(Pair::changes) {
        let later: BTreeMap<_, _> = head.objects().map(|it| (it.identity(), it)).collect();
        for manifest in base.objects().filter(|it| is_serving_object(it)) {
            let later = later.get(&manifest.identity());
            if later.is_none_or(|it| host_fields(it) != host_fields(manifest)) {
                names.push(manifest.name());
            }
        }
        let [then, now] =
            [base, head].map(|side| Vec::from_iter(side.objects().filter_map(domain_settings)));
        are_all_affected |= then != now;
    }
    if are_all_affected {
        let objects = members.iter().flat_map(|it| pairs[*it].objects());
        names.extend(
            objects
                .filter(|it| is_serving_object(it))
                .map(Manifest::name),
        );
    }
    // Every form of a host contains the longest word of its Service's name.
    let longest_word = |name| words(name).max_by_key(|it| it.len());
    names.into_iter().filter_map(longest_word).collect()
}

/// Those of the `wanted` words that a unit's files or its GitOps object have.
fn mentioned<'a>(pair: &Pair, wanted: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let unit = pair.unit();
    let mut found = BTreeSet::new();
    if wanted.is_empty() {
        return found;
    }
    let spec = unit.declaration().map(|it| &it.object.body["spec"]);
    let texts = unit.inputs.paths().map(|file| unit.files.text(file));
    for text in texts.chain(spec.map(Value::to_string)) {
        found.extend(words(&text).filter_map(|it| wanted.get(it).copied()));
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

/// What a Knative object's hosts depend on, besides its name and namespace.
fn host_fields(object: &Manifest) -> Vec<(&str, &Value)> {
    let traffic = object.body["spec"]["traffic"].items();
    let mut fields = Vec::from_iter(traffic.iter().map(|it| ("tag", &it["tag"])));
    for map in ["labels", "annotations"].map(|it| object.body["metadata"][it].map()) {
        fields.extend(map.iter().map(|(key, value)| (key.as_str(), value)));
    }
    // These change with every release, and no domain is chosen by them.
    fields.retain(|(key, _)| !key.ends_with("version") && !key.ends_with("chart"));
    fields
}

fn domain_settings(manifest: &Manifest) -> Option<&Value> {
    if manifest.kind() == Some(Kind::KnativeServing) {
        return Some(&manifest.body["spec"]["config"]);
    }
    let sets_hosts = matches!(manifest.name(), "config-domain" | "config-network");
    (sets_hosts && may_be_settings(manifest)).then_some(&manifest.body["data"])
}
