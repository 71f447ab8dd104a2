//! NetworkPolicies that block a connection which Knative needs.

use rustc_hash::FxHashSet;

use super::lost_host::hosts_used_by;
use super::related::Planned;
use super::traffic::{
    Findings, Pods, Policies, RequestPath, RoutedRevision, is_traffic_policy, valid_selector,
};
use crate::api::networking::StoredRule;
use crate::api::revision::ports;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, all_of, quote};
use crate::kube::names::Form;
use crate::kube::{Key, Kind, Manifest};
use crate::value::Value;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "NetworkPolicies block a connection that Knative needs",
    reason: "Every request comes to a Revision from the activator or the ingress, even a request from a pod in the \
        same namespace. It arrives at the queue-proxy, never at the container's own port: on port 8012, on 8013 for \
        HTTP/2, or on 8112 with `system-internal-tls`. The autoscaler scrapes port 9090. Probes come from the node, so \
        the Service can be Ready while requests are blocked.\n\nknplan combines the ingress and egress policies of \
        each namespace. It also checks the connections from clients to the ingress, from the ingress to the activator, \
        from the activator to the autoscaler, and from the API server to the webhook. A rule that depends on an IP \
        range or on unknown labels is assumed to allow the connection. The check is skipped where Cilium, Calico or a \
        similar product has policies too. If the repository may have policies for the namespace that are not in the \
        plan, this is only a note.",
    example: Example::check(&[(
        "app.yaml",
        service![
            "---",
            "apiVersion: networking.k8s.io/v1",
            "kind: NetworkPolicy",
            "metadata:",
            "  name: same-namespace",
            "spec:",
            "  podSelector: {}",
            "  ingress:",
            "  - from:",
            "    - podSelector: {}",
        ],
    )]),
    remedy: "Allow traffic from the namespaces of Knative and of the ingress, with a `namespaceSelector` on \
        `kubernetes.io/metadata.name`. If the rule lists ports, list the queue-proxy's ports.",
};

/// Istio's ambient mode and Linkerd carry a connection to any port through one of these.
const TUNNEL_PORTS: [i64; 2] = [15008, 4143];
const NO_REQUESTS: &str = "requests get no answer";

#[derive(Clone, Copy)]
struct Connection<'a> {
    from: &'a Pods,
    to: &'a Pods,
    /// None if it is not known.
    port: Option<i64>,
    /// The consequence if the connection is blocked. Completes "so …".
    effect: &'static str,
}

struct Checker<'a> {
    policies: Policies<'a>,
    /// The namespaces that are not checked, because Cilium, Calico or a similar product has policies there too.
    undecided: FxHashSet<&'a str>,
    findings: Findings<'a>,
}

pub(super) fn check<'a>(planned: &'a Planned<'a>) -> Vec<Diagnostic> {
    let all = planned
        .objects()
        .filter(|it| is_traffic_policy(it) && it.group() != "security.istio.io");
    let (own, others): (Vec<_>, Vec<_>) = all.partition(|it| it.group() == "networking.k8s.io");
    let is_cluster_wide = |it: &&Manifest| {
        !matches!(
            it.body["kind"].str(),
            "NetworkPolicy" | "CiliumNetworkPolicy"
        )
    };
    // Kyverno and Capsule generate policies for other namespaces. So may the values of a chart that is not rendered.
    let generates = |it: &Manifest| {
        let spec = &it.body["spec"];
        let has_templates = matches!(
            it.body["kind"].str(),
            "Tenant" | "HelmRelease" | "Application" | "ApplicationSet"
        );
        spec["rules"]
            .items()
            .iter()
            .any(|rule| rule["generate"]["kind"].str().ends_with("NetworkPolicy"))
            || (has_templates && spec.to_string().contains("policyTypes"))
    };
    if own.is_empty() || others.iter().any(is_cluster_wide) || planned.objects().any(generates) {
        return Vec::new();
    }
    let mut checker = Checker {
        policies: Policies::of(own.iter().copied(), "podSelector"),
        undecided: others.iter().map(|it| it.namespace.as_str()).collect(),
        findings: Findings::default(),
    };
    let path = RequestPath::new(planned, &own);
    let (activator, autoscaler, ingress) = (path.activator(), path.autoscaler(), path.ingress());
    let has_tls = planned.settings.network.system_internal_tls;
    let ingresses = planned.after.of_kind(Kind::Ingress);
    let rules = ingresses.flat_map(StoredRule::all_of);
    let local_rules = rules.filter(|it| !it.is_public());
    let local_hosts: FxHashSet<&str> = local_rules.flat_map(StoredRule::hosts).collect();
    for revision in path.served() {
        let RoutedRevision { pods, port, .. } = &revision;
        let is_proxied = revision.gets_requests_from_activator;
        let needs = [
            (is_proxied, &activator, *port, NO_REQUESTS),
            (
                is_proxied && has_tls,
                &activator,
                ports::QUEUE_HTTPS.into(),
                NO_REQUESTS,
            ),
            (
                revision.gets_requests_from_ingress,
                &ingress,
                *port,
                "requests fail unless they go through the activator",
            ),
            (
                revision.is_scraped,
                &autoscaler,
                ports::AUTOSCALER_METRICS.1.into(),
                "the autoscaler cannot measure their load",
            ),
        ];
        let needed = needs.into_iter().filter(|(is_needed, ..)| *is_needed);
        let connections = Vec::from_iter(needed.map(|(_, from, port, effect)| Connection {
            from,
            to: pods,
            port: Some(port),
            effect,
        }));
        let service = Some(&revision.parent.key);
        checker.check(&connections, service);

        // With an Istio sidecar, a request bypasses the ingress.
        let calls =
            || hosts_used_by(&revision.template["spec"]).any(|host| local_hosts.contains(host));
        if pods.have_sidecar(&revision.template["metadata"]["annotations"]) != Some(true) && calls()
        {
            let effect = "their calls to other Knative Services fail";
            checker.check_side(
                &[Connection {
                    from: pods,
                    to: &ingress,
                    port: None,
                    effect,
                }],
                true,
                service,
            );
        }
    }
    // OpenShift's operator makes policies of its own for Knative's namespaces.
    if !planned.settings.config_maps.is_openshift() {
        let webhook = path.component("the webhook", "webhook", &[("https-webhook", 8443)]);
        let (api_server, clients) = (Pods::outside("the API server"), Pods::outside("clients"));
        let activators_port = if has_tls {
            ports::QUEUE_HTTPS.into()
        } else {
            8012
        };
        for (from, to, port, effect) in [
            (&clients, &ingress, None, NO_REQUESTS),
            (&ingress, &activator, Some(activators_port), NO_REQUESTS),
            (
                &activator,
                &autoscaler,
                Some(8080),
                "the activator never becomes ready",
            ),
            (
                &api_server,
                &webhook,
                Some(8443),
                "an API server on another node cannot validate Knative's objects, and refuses them",
            ),
        ] {
            checker.check(
                &[Connection {
                    from,
                    to,
                    port,
                    effect,
                }],
                None,
            );
        }
    }
    checker
        .findings
        .diagnostics(Code::BlockedConnection, planned)
}

impl Checker<'_> {
    /// All the connections go to the same pods.
    fn check(&mut self, connections: &[Connection], service: Option<&Key>) {
        self.check_side(connections, false, service);
        for connection in connections {
            self.check_side(&[*connection], true, service);
        }
    }

    /// Checks the egress policies of the connections' common origin, or the ingress policies of their common
    /// destination.
    fn check_side(&mut self, connections: &[Connection], is_egress: bool, service: Option<&Key>) {
        let (rules, peers) = if is_egress {
            ("egress", "to")
        } else {
            ("ingress", "from")
        };
        let Some(own) = connections.first().map(|it| it.ends(is_egress).0) else {
            return;
        };
        let Some((namespace, _)) = own
            .namespace()
            .filter(|(it, _)| !self.undecided.contains(it.as_str()))
        else {
            return;
        };
        let mut policies = self.policies.selecting(namespace, &own.labels);
        policies.retain(|(it, _)| governs(&it.manifest.body["spec"], is_egress));
        let is_admitted = |connection: &&Connection| {
            let mut all = policies
                .iter()
                .flat_map(|(it, _)| it.manifest.body["spec"][rules].items());
            let peer = connection.ends(is_egress).1;
            all.any(|rule| {
                is_empty_or_any(&rule[peers], |it| may_be_peer(it, namespace, peer))
                    && is_empty_or_any(&rule["ports"], |it| may_be_port(it, connection))
            })
        };
        let cut = Vec::from_iter(connections.iter().filter(|it| !is_admitted(it)));
        let Some(first) = cut.first() else {
            return;
        };
        let certain = policies.iter().filter(|(_, is_certain)| *is_certain);
        let mut isolating = Vec::from_iter(certain.map(|(it, _)| it.manifest));
        // A policy with rules is more likely to be the cause than a default-deny policy.
        isolating.sort_by_key(|it| (it.body["spec"][rules].is_empty(), it.name()));

        let described = cut.iter().map(|it| {
            let port = it.port.map(|port| format!(" on port {port}"));
            it.ends(is_egress).1.title.clone() + &port.unwrap_or_default()
        });
        let (own, others, effect) = (&own.title, all_of(&Vec::from_iter(described)), first.effect);
        let rest = match is_egress {
            true => format!("no rule lets {own} reach {others}, so {effect}"),
            false => format!("no rule allows traffic to {own} from {others}, so {effect}"),
        };
        let mut namespaces = Vec::new();
        for (name, _) in cut.iter().flat_map(|it| &it.ends(is_egress).1.namespaces) {
            if !name.is_empty() && !namespaces.contains(&quote(name)) {
                namespaces.push(quote(name));
            }
        }
        let mut help = match namespaces.is_empty() {
            true => format!("add an `{rules}` rule for that connection"),
            false => format!(
                "add an `{rules}` rule whose `namespaceSelector` matches {}",
                all_of(&namespaces)
            ),
        };
        match (service, first.port) {
            (Some(_), Some(_)) => {
                help += "; the ports above are the queue-proxy's, so a rule for your container's port does not help"
            }
            (Some(_), None) => help += "; a call to a Knative Service goes through the ingress",
            _ => {}
        }
        self.findings.add(&isolating, &rest, help, service);
    }
}

impl<'a> Connection<'a> {
    /// The pods whose policies are checked, and the pods at the other end.
    fn ends(&self, is_egress: bool) -> (&'a Pods, &'a Pods) {
        if is_egress {
            (self.from, self.to)
        } else {
            (self.to, self.from)
        }
    }
}

/// Mirrors `SetDefaults_NetworkPolicy`.
fn governs(spec: &Value, is_egress: bool) -> bool {
    let wanted = if is_egress { "Egress" } else { "Ingress" };
    match spec["policyTypes"].items() {
        [] => !is_egress || !spec["egress"].is_empty(),
        types => types.iter().any(|it| it.str() == wanted),
    }
}

fn is_empty_or_any(list: &Value, test: impl Fn(&Value) -> bool) -> bool {
    list.items().is_empty() || list.items().iter().any(test)
}

/// `namespace` is the policy's.
fn may_be_peer(peer: &Value, namespace: &str, pods: &Pods) -> bool {
    let selectors = ["namespaceSelector", "podSelector"].map(|it| valid_selector(&peer[it]));
    let [Some(of_namespaces), Some(of_pods)] = selectors else {
        return true;
    };
    let is_in_namespace = if peer["namespaceSelector"].exists() {
        let mut namespaces = pods.namespaces.iter();
        pods.namespaces.is_empty()
            || namespaces.any(|(_, it)| it.meet(&of_namespaces) != Some(false))
    } else if pods.namespaces.is_empty() {
        // The operator installs Kourier beside the activator.
        namespace.contains("knative")
    } else {
        pods.namespaces.iter().any(|(name, _)| name == namespace)
    };
    peer["ipBlock"].exists() || (is_in_namespace && pods.labels.meet(&of_pods) != Some(false))
}

fn may_be_port(entry: &Value, connection: &Connection) -> bool {
    let is_it = |port: i64| match &entry["port"] {
        // A string that is not a valid port name is either rejected by the API server or is a placeholder.
        Value::Str(name) => {
            !Form::PortName.fits(name) || connection.to.ports.contains(&(name.clone(), port))
        }
        Value::Null => true,
        first => {
            let range = first.int()..=entry["endPort"].as_int().unwrap_or(first.int());
            range.contains(&port) || TUNNEL_PORTS.contains(&first.int())
        }
    };
    !matches!(entry["protocol"].str(), "UDP" | "SCTP") && connection.port.is_none_or(is_it)
}
