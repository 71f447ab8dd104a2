//! Finds the units that may call a host which the change removes. They must be built even if they have not changed.

use std::collections::{BTreeMap, BTreeSet};

use crate::input::is_source;
use crate::kube::{Kind, Manifest};
use crate::settings::may_be_settings;
use crate::value::Value;
use crate::workspace::rendered::Rendered;
use crate::workspace::topology::{Clusters, Pair, Sharing, are_siblings};

/// Those of an environment's `members` whose files name a Knative object that may lose a host.
pub(super) fn among(pairs: &[Pair], members: &[usize], shared: &[usize]) -> Vec<usize> {
    let wanted = host_words(pairs, members, shared);
    let may_call = |it: &usize| !wanted.is_empty() && !mentioned(&pairs[*it], &wanted).is_empty();
    members.iter().copied().filter(may_call).collect()
}

/// For each of the `environments`, the units outside it that may call one of its hosts. Without Argo CD, Flux or a list
/// of environments, each kustomization and chart is planned alone, though those side by side share a cluster.
pub(super) fn outside(
    pairs: &[Pair],
    environments: &BTreeSet<Option<String>>,
    sharing: &Sharing,
) -> BTreeMap<Option<String>, Vec<usize>> {
    let from_layout = || (0..pairs.len()).filter(|it| pairs[*it].unit().is_from_layout());
    let mut members: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for position in from_layout().filter(|it| environments.contains(&pairs[*it].environment)) {
        let own = members.entry(&pairs[position].environment);
        own.or_default().push(position);
    }
    let each = members.iter();
    let wanted =
        Vec::from_iter(each.map(|(it, own)| (*it, host_words(pairs, own, sharing.candidates(it)))));
    let all: BTreeSet<&str> = wanted.iter().flat_map(|(_, it)| it).copied().collect();
    let mut holders: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for position in from_layout().filter(|_| !all.is_empty()) {
        for word in mentioned(&pairs[position], &all) {
            holders.entry(word).or_default().push(position);
        }
    }
    let clusters = Clusters::new(pairs);
    let mut callers = BTreeMap::new();
    for (name, words) in wanted {
        let found = words.iter().filter_map(|it| holders.get(it)).flatten();
        let mut found = Vec::from_iter(BTreeSet::from_iter(found.copied()));
        found.retain(|it| {
            pairs[*it].environment != *name && clusters.is_beside(pairs[*it].unit(), name)
        });
        callers.insert(name.clone(), found);
    }
    callers
}

/// The head's objects of the `callers` of a cluster that had the manifests `earlier`. An environment that has one of the
/// same Services is another cluster, or else it serves the host from now on.
pub(super) fn objects(pairs: &[Pair], callers: &[usize], earlier: &[Manifest]) -> Vec<Manifest> {
    let sources = earlier.iter().filter(|it| is_source(it));
    let names: BTreeSet<&str> = sources.map(Manifest::name).collect();
    let serves = |side: &Rendered| {
        let mut all = side.input.manifests.iter();
        all.any(|it| {
            (is_source(it) || it.kind() == Some(Kind::Service)) && names.contains(it.name())
        })
    };
    let built = callers.iter().map(|it| &pairs[*it]);
    let (servers, callers): (Vec<_>, Vec<_>) = built
        .filter_map(|it| Some((it, it.built()?)))
        .partition(|(_, sides)| sides.iter().any(serves));
    let is_served = |caller: &Pair| {
        servers.iter().any(|(server, [base, head])| {
            server.environment == caller.environment
                || (serves(head) && (!serves(base) || are_siblings(server.unit(), caller.unit())))
        })
    };
    let unserved = callers.into_iter().filter(|(it, _)| !is_served(it));
    unserved
        .flat_map(|(_, [_, head])| head.input.manifests.clone())
        .collect()
}

/// A word from the name of each Knative object that may lose a host.
fn host_words<'a>(pairs: &'a [Pair], members: &[usize], shared: &[usize]) -> BTreeSet<&'a str> {
    let mut names = Vec::new();
    let mut are_all_affected = false;
    let all = members.iter().chain(shared).map(|it| &pairs[*it]);
    for [base, head] in all.filter(|it| it.is_changed).filter_map(Pair::built) {
        let later: BTreeMap<_, _> = head.objects().map(|it| (it.identity(), it)).collect();
        for manifest in base.objects().filter(|it| is_source(it)) {
            if later.get(&manifest.identity()).map(|it| host_fields(it))
                != Some(host_fields(manifest))
            {
                names.push(manifest.name());
            }
        }
        let [then, now] =
            [base, head].map(|side| Vec::from_iter(side.objects().filter_map(domain_settings)));
        are_all_affected |= then != now;
    }
    if are_all_affected {
        let objects = members.iter().flat_map(|it| pairs[*it].objects());
        names.extend(objects.filter(|it| is_source(it)).map(Manifest::name));
    }
    // Every form of a host contains the longest word of its Service's name.
    names
        .iter()
        .filter_map(|name| words(name).max_by_key(|it| it.len()))
        .collect()
}

/// Those of the `wanted` words that a unit's files or its GitOps object have.
fn mentioned<'a>(pair: &Pair, wanted: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let unit = pair.unit();
    let declared = unit
        .declaration()
        .map(|it| it.object.body["spec"].to_string());
    let texts = unit.inputs.paths().map(|file| unit.files.text(file));
    let mut found = BTreeSet::new();
    for text in texts.chain(declared) {
        found.extend(words(&text).filter_map(|it| wanted.get(it).copied()));
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

/// What a Knative object's hosts depend on, besides its name and namespace.
fn host_fields(source: &Manifest) -> Vec<(&str, &Value)> {
    let metadata = &source.body["metadata"];
    let tags = source.body["spec"]["traffic"]
        .items()
        .iter()
        .map(|it| &it["tag"]);
    // These change with every release, and no domain is chosen by them.
    let entries = metadata["labels"]
        .map()
        .iter()
        .chain(metadata["annotations"].map().iter());
    let entries = entries.filter(|(key, _)| !key.ends_with("version") && !key.ends_with("chart"));
    tags.map(|it| ("tag", it))
        .chain(entries.map(|(key, it)| (key.as_str(), it)))
        .collect()
}

fn domain_settings(manifest: &Manifest) -> Option<&Value> {
    match manifest.kind() {
        Some(Kind::KnativeServing) => Some(&manifest.body["spec"]["config"]),
        _ if matches!(manifest.name(), "config-domain" | "config-network")
            && may_be_settings(manifest) =>
        {
            Some(&manifest.body["data"])
        }
        _ => None,
    }
}
