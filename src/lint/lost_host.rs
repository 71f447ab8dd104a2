//! A workload that still refers to a host which the change removes.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::related::{Planned, RelatedObjects};
use crate::api::networking::StoredRule;
use crate::api::revision::references;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, quote};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::value::{Field, Value};

macro_rules! example {
    ($name:literal) => {
        &[(
            "app.yaml",
            concat!(
                "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: front
spec:
  template:
    spec:
      containers:
      - image: registry.example/front:v1
        args: [--cart=http://cart.default.svc]
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: ",
                $name,
                "
spec:
  template:
    spec:
      containers:
      - image: registry.example/cart:v1
"
            ),
        )]
    };
}

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A workload still refers to a host that the change removes",
    reason: "A host disappears when its Service or DomainMapping is deleted, renamed or moved, when a tag is \
        removed, when the Service becomes private, or when the domain changes. Nothing notifies its callers. knplan \
        looks for the host in the environment variables, command and arguments of each workload in the environment, \
        and in the ConfigMaps that those workloads read. It does not look into Secrets, and cannot tell whether the \
        workload really calls the host.",
    example: Example {
        committed: example!("cart"),
        files: example!("basket"),
        command: "knplan check --base HEAD",
    },
    remedy: "Change the callers too. To move them one at a time, keep the old host until the last has moved.",
};

/// The kinds through which a controller other than Knative's can serve a host.
const ROUTES: [&str; 6] = [
    "Ingress",
    "HTTPRoute",
    "GRPCRoute",
    "VirtualService",
    "IngressRoute",
    "HTTPProxy",
];

pub(super) fn check(related: &RelatedObjects) -> Vec<Diagnostic> {
    let planned = related.planned;
    let lost = lost_hosts(related);
    let mut warnings = Vec::new();
    if lost.is_empty() {
        return warnings;
    }
    // A name without dots counts as a host only in a URL, and is resolved in the caller's namespace.
    let lost_in = |text: Field, namespace: &str| {
        let full = hosts_in(text.str())
            .into_iter()
            .filter_map(|(host, is_in_url)| match host.contains('.') {
                true => Some(host.to_lowercase()),
                false => is_in_url.then(|| format!("{host}.{namespace}")),
            });
        BTreeSet::from_iter(full.filter_map(|host| lost.get_key_value(host.as_str())))
    };
    let config_maps = related.inventory(Kind::ConfigMap);
    let mut scanned = FxHashMap::default();
    let callers = &planned.outside_plan.callers;
    let of_callers: FxHashMap<Key, &Manifest> = callers
        .iter()
        .filter_map(|it| Some((it.key()?, it)))
        .collect();
    for workload in planned
        .manifests
        .iter()
        .chain(callers)
        .filter(|it| it.body["metadata"]["ownerReferences"].is_empty())
    {
        let Some(pod) = pod_spec(Field::root(&workload.body).at("spec")) else {
            continue;
        };
        let mut reported = FxHashSet::default();
        let mut warn = |(host, parent): (&&str, &&Key),
                        what: &str,
                        holder: &Manifest,
                        text: Field| {
            if reported.insert(host.to_string()) {
                let message = format!(
                    "this change takes the host {} away from the {parent}, and {} still has it in {what}",
                    quote(host),
                    workload.title()
                );
                let warning = Diagnostic::warning(Code::LostHost, message)
                    .help("update that value too, or keep the host");
                let mut warning = holder.locate(warning.on(text));
                // The line may have a password beside the host.
                warning.place = warning.place.take().map(|it| it.unquoted());
                warnings.push(warning);
            }
        };
        for (what, text) in texts_of(pod) {
            for host in lost_in(text, &workload.namespace) {
                warn(host, &what, workload, text);
            }
        }
        for used in references(pod)
            .iter()
            .filter(|it| it.kind == Kind::ConfigMap)
        {
            let key = Key::new(Kind::ConfigMap, &workload.namespace, used.name.text());
            let Some(config_map) = config_maps.manifest(&key).or(of_callers.get(&key).copied())
            else {
                continue;
            };
            let found = scanned.entry(key.clone()).or_insert_with(|| {
                let entries = Field::root(&config_map.body).at("data").entries();
                let each = entries.map(|(name, text)| (name, text, lost_in(text, &key.namespace)));
                Vec::from_iter(each.filter(|(.., hosts)| !hosts.is_empty()))
            });
            let items = used.source["items"].items();
            for (name, text, hosts) in found.iter() {
                if used.key.is_none_or(|it| it == *name)
                    && (items.is_empty() || items.iter().any(|it| it["key"].str() == *name))
                {
                    let what = format!("{} of the {key}", quote(name));
                    hosts
                        .iter()
                        .for_each(|host| warn(*host, &what, config_map, *text));
                }
            }
        }
    }
    warnings
}

/// The hosts that the change removes, each with the Knative object that served it.
fn lost_hosts<'a>(related: &RelatedObjects<'a>) -> FxHashMap<&'a str, &'a Key> {
    let Planned { before, after, .. } = *related.planned;
    let mut lost = BTreeMap::from_iter(served_hosts(before));
    if lost.is_empty() {
        return FxHashMap::default();
    }
    let kept: FxHashSet<&str> = served_hosts(after).map(|(host, _)| host).collect();
    lost.retain(|host, ingress| {
        // A Kubernetes Service of the same name takes over the hosts inside the cluster.
        let mut labels = host.split('.');
        let service = ingress
            .key
            .sibling(Kind::Service, labels.next().unwrap_or_default());
        let is_local =
            labels.next() == Some(&service.namespace) && labels.next().is_none_or(|it| it == "svc");
        let is_replaced = is_local && related.has(&service);
        !kept.contains(host) && !is_replaced && !related.may_have(&before.root_of(ingress).key)
    });
    let is_route = |it: &&Manifest| {
        !lost.is_empty() && ROUTES.contains(&it.body["kind"].str()) && it.kind().is_none()
    };
    for route in Vec::from_iter(related.planned.objects().filter(is_route)) {
        let spec = &route.body["spec"];
        let rules = spec["rules"].items().iter().map(|it| &it["host"]);
        let matches = spec["routes"].items().iter().map(|it| &it["match"]);
        let names = spec["hosts"]
            .items()
            .iter()
            .chain(spec["hostnames"].items())
            .chain([&spec["virtualhost"]["fqdn"]]);
        for (host, _) in names
            .chain(rules)
            .chain(matches)
            .flat_map(|it| hosts_in(it.str()))
        {
            lost.remove(host);
        }
    }
    lost.into_iter()
        .map(|(host, ingress)| (host, &before.root_of(ingress).key))
        .collect()
}

fn served_hosts(cluster: &Cluster) -> impl Iterator<Item = (&str, &Object)> {
    cluster.of_kind(Kind::Ingress).flat_map(|ingress| {
        let hosts = StoredRule::all_of(ingress).flat_map(StoredRule::hosts);
        hosts.map(move |host| (host, ingress))
    })
}

/// Finds the pod spec, which each kind of workload nests at a different depth.
fn pod_spec(spec: Field<'_>) -> Option<Field<'_>> {
    if spec["containers"].exists() {
        return Some(spec);
    }
    let templates = ["template", "jobTemplate", "jobTargetRef", "job", "spec"].into_iter();
    templates
        .filter_map(|field| spec.get(field))
        .find_map(pod_spec)
}

/// The variables and arguments of a pod's containers, each with its description for a message.
fn texts_of(pod: Field<'_>) -> impl Iterator<Item = (String, Field<'_>)> {
    let containers = pod
        .at("containers")
        .each()
        .chain(pod.at("initContainers").each());
    containers.flat_map(|container| {
        let variables = container.at("env").each();
        let variables = variables.map(|it| {
            (
                format!("the variable {}", quote(it["name"].str())),
                it.at("value"),
            )
        });
        let arguments = container
            .at("command")
            .each()
            .chain(container.at("args").each());
        variables.chain(arguments.map(|it| ("an argument".into(), it)))
    })
}

pub(super) fn hosts_used_by(pod: &Value) -> impl Iterator<Item = &str> {
    let texts = texts_of(Field::root(pod)).flat_map(|(_, text)| hosts_in(text.str()));
    texts.map(|(host, _)| host)
}

/// Each word that may be a complete host name, and whether it is the host of a URL. Skips comments, paths and email
/// addresses.
fn hosts_in(text: &str) -> Vec<(&str, bool)> {
    let is_in_host = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
    let mut hosts = Vec::new();
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    for word in lines.flat_map(str::split_whitespace) {
        let mut is_in_authority = false;
        let mut start = 0;
        for piece in word.split_inclusive(|c| !is_in_host(c)) {
            let (before, host) = (&word[..start], piece.trim_end_matches(|c| !is_in_host(c)));
            start += piece.len();
            is_in_authority = before.ends_with("://")
                || before.ends_with(":///")
                || (is_in_authority && before.ends_with([':', '@']));
            let is_placeholder = before.ends_with(['$', '}', ')']) || piece.ends_with(['$', '{']);
            if !piece.ends_with('@')
                && !is_placeholder
                && (is_in_authority || !before.ends_with(['/', '@']))
            {
                let follows_colon = before.ends_with(':');
                hosts.push((
                    host.trim_end_matches('.'),
                    is_in_authority && !follows_colon,
                ));
            }
        }
    }
    hosts
}

#[cfg(test)]
mod tests {
    use super::hosts_in;

    #[test]
    fn a_host_is_found_only_whole() {
        for (text, is_found) in [
            ("cart.shop", true),
            ("http://cart.shop./orders", true),
            ("--to=cart.shop:80,till.shop:80", true),
            ("https://user:secret@cart.shop", true),
            ("dns:///cart.shop", true),
            ("{\"url\":\"http://cart.shop\"}", true),
            ("http://mycart.shop", false),
            ("http://old-cart.shop", false),
            ("http://cart.shop.example.org", false),
            ("http://cart.shopping", false),
            ("https://example.org/cart.shop", false),
            ("admin@cart.shop", false),
            ("cart.shop@example.org", false),
            ("http://${PREFIX}cart.shop", false),
            ("# once http://cart.shop", false),
        ] {
            let found = hosts_in(text).iter().any(|(host, _)| *host == "cart.shop");
            assert_eq!(found, is_found, "{text}");
        }
    }
}
