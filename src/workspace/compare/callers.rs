//! Finds the units that may call a host which the change removes. They must be built even if they have not changed.

use std::collections::{BTreeMap, BTreeSet};

use crate::input::is_source;
use crate::kube::{Kind, Manifest};
use crate::settings::may_be_settings;
use crate::value::Value;
use crate::workspace::topology::Pair;

/// Those of an environment's `members` whose files name a Knative object that may lose a host.
pub(super) fn among(pairs: &[Pair], members: &[usize], shared: &[usize]) -> Vec<usize> {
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
    let wanted: BTreeSet<&str> = names
        .iter()
        .filter_map(|name| words(name).max_by_key(|it| it.len()))
        .collect();
    let may_call = |position: &usize| {
        let unit = pairs[*position].unit();
        let declared = unit
            .declaration()
            .map(|it| it.object.body["spec"].to_string());
        let mut texts = unit
            .inputs
            .paths()
            .map(|file| unit.files.text(file))
            .chain(declared);
        texts.any(|text| words(&text).any(|it| wanted.contains(it)))
    };
    members
        .iter()
        .copied()
        .filter(|it| !wanted.is_empty() && may_call(it))
        .collect()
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
