//! Istio's policies that refuse the activator's probes or the autoscaler's scrapes.

use super::related::Planned;
use super::traffic::{Findings, Pods, Policies, RequestPath, RoutedRevision};
use crate::api::revision::ports;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, all_of, quote};
use crate::kube::label_selector::all_hold;
use crate::kube::{Kind, Manifest};
use crate::value::Value;
use crate::yaml;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Istio refuses the activator's probes or the autoscaler's scrapes",
    reason: "The activator sends requests to a pod only after `GET /healthz` has succeeded there, and the \
        autoscaler reads `/metrics` on port 9090. Both requests come from Knative's namespace, without a token. An \
        Istio sidecar denies them if a `DENY` policy matches, or if there are `ALLOW` policies and none matches. \
        Policies in the mesh's root namespace apply too. With `STRICT` mutual TLS, the sidecar also denies them if \
        Knative's own pods have no sidecar.\n\nknplan checks this where a label or an annotation shows that the pods \
        get a sidecar. It does not evaluate `CUSTOM` policies or ambient mode. If the repository may have policies \
        that are not in the plan, this is only a note.",
    example: Example::check(&[(
        "app.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    metadata:
      labels:
        sidecar.istio.io/inject: 'true'
    spec:
      containers:
      - image: registry.example/hello:v1
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: signed-in
spec:
  rules:
  - from:
    - source:
        requestPrincipals: ['*']
",
    )]),
    remedy: "Allow the paths `/healthz` and `/metrics`, or leave them out of a `DENY` policy with `notPaths`. For mutual \
        TLS, label Knative's namespace `istio-injection: enabled`.",
};

/// A request from the activator or the autoscaler to a queue-proxy.
#[derive(Clone, Copy)]
struct Request<'a> {
    title: &'static str,
    effect: &'static str,
    path: &'static str,
    port: i64,
    /// The namespace and the ServiceAccount of the sender. None if it has no sidecar to prove them.
    identity: Option<(&'a str, &'a str)>,
}

pub(super) fn check<'a>(planned: &'a Planned<'a>) -> Vec<Diagnostic> {
    let [authorizations, authentications] =
        ["AuthorizationPolicy", "PeerAuthentication"].map(|kind| {
            let is_for_sidecars = |it: &&Manifest| {
                let spec = &it.body["spec"];
                it.body["kind"].str() == kind
                    && it.group() == "security.istio.io"
                    && spec["targetRef"].is_empty()
                    && spec["targetRefs"].is_empty()
                    && it.body["metadata"]["annotations"]["istio.io/dry-run"].str() != "true"
            };
            Policies::of(planned.objects().filter(is_for_sidecars), "selector")
        });
    if authorizations.is_empty() && authentications.is_empty() {
        return Vec::new();
    }
    let path = RequestPath::new(planned, &[]);
    let root = root_namespace(planned);
    let system_namespace = planned.settings.config_maps.namespace();
    let has_sidecars = knative_has_sidecars(planned, &path.activator());
    let mut findings = Findings::default();
    for revision in path.served() {
        let annotations = &revision.template["metadata"]["annotations"];
        if revision.pods.have_sidecar(annotations) != Some(true) {
            continue;
        }
        let mut requests = requests(&revision, system_namespace);
        requests.retain(|it| is_intercepted(it.port, annotations));
        let mut report =
            |policies: &[&'a Manifest], verb: &str, refused: &[&Request], help: String| {
                if let Some(first) = refused.first() {
                    let titles = all_of(&Vec::from_iter(
                        refused.iter().map(|it| it.title.to_owned()),
                    ));
                    let rest = format!(
                        "{} {verb} {titles}, so {}",
                        revision.pods.title, first.effect
                    );
                    findings.add(policies, &rest, help, Some(&revision.parent.key));
                }
            };
        let paths =
            |refused: &[&Request]| all_of(&Vec::from_iter(refused.iter().map(|it| quote(it.path))));
        // If it is unknown whether Knative's pods have sidecars, report only a request that is denied in both cases.
        let refused_by = |refuses: &dyn Fn(&Request) -> bool| {
            let is_refused = |it: &&Request| {
                (has_sidecars == Some(false) || refuses(it))
                    && (has_sidecars == Some(true)
                        || refuses(&Request {
                            identity: None,
                            ..**it
                        }))
            };
            Vec::from_iter(requests.iter().filter(is_refused))
        };
        let applying = |policies: &Policies<'a>| {
            let mut namespaces = vec![revision.parent.namespace().as_str(), &root];
            namespaces.dedup();
            let selecting = namespaces
                .into_iter()
                .flat_map(|it| policies.selecting(it, &revision.pods.labels));
            Vec::from_iter(selecting.map(|(it, is_certain)| (it.manifest, is_certain)))
        };

        let policies = applying(&authorizations);
        let has_action = |policy: &Manifest, action| {
            policy.body["spec"]["action"].as_str().unwrap_or("ALLOW") == action
        };
        let rules = |policy: &'a Manifest| policy.body["spec"]["rules"].items().iter();
        for (policy, _) in policies
            .iter()
            .filter(|(it, is_certain)| *is_certain && has_action(it, "DENY"))
        {
            let refused =
                refused_by(&|request| rules(policy).any(|rule| request.meets(rule) == Some(true)));
            let help = format!(
                "leave {} out of the policy's rules, with `notPaths`",
                paths(&refused)
            );
            report(&[policy], "deny", &refused, help);
        }
        let allowing = policies.iter().filter(|(it, _)| has_action(it, "ALLOW"));
        let refused = refused_by(&|request| {
            let mut all = allowing.clone().flat_map(|(it, _)| rules(it));
            all.all(|rule| request.meets(rule) == Some(false))
        });
        let certain = Vec::from_iter(
            allowing
                .filter(|(_, is_certain)| *is_certain)
                .map(|(it, _)| *it),
        );
        let mut help = format!(
            "add a rule that allows {} under `to.operation.paths`",
            paths(&refused)
        );
        if has_sidecars == Some(false) {
            help += &format!(
                "; the pods in {} have no sidecar, so no rule can identify them by their namespace",
                quote(system_namespace)
            );
        }
        report(&certain, "do not allow", &refused, help);

        if has_sidecars == Some(false)
            && let Some(strict) = strict_policy(applying(&authentications), &root)
        {
            let help = format!(
                "Knative's pods need sidecars too: label the Namespace {} `istio-injection: enabled`",
                quote(system_namespace)
            );
            let verb = "require mutual TLS, and refuse";
            report(&[strict], verb, &Vec::from_iter(&requests), help);
        }
    }
    findings.diagnostics(Code::DeniedRequest, planned)
}

fn requests<'a>(revision: &RoutedRevision, system_namespace: &'a str) -> Vec<Request<'a>> {
    let probe = Request {
        title: "the activator's probes",
        effect: "requests time out in the activator",
        path: "/healthz",
        port: revision.port,
        identity: Some((system_namespace, "activator")),
    };
    let scrape = Request {
        title: "the autoscaler's scrapes",
        effect: "the autoscaler cannot measure their load",
        path: "/metrics",
        port: ports::AUTOSCALER_METRICS.1.into(),
        identity: Some((system_namespace, "controller")),
    };
    let all = [
        (revision.gets_requests_from_activator, probe),
        (revision.is_scraped, scrape),
    ];
    all.into_iter()
        .filter_map(|(is_sent, it)| is_sent.then_some(it))
        .collect()
}

fn root_namespace(planned: &Planned) -> String {
    let written = planned.objects().find_map(|it| {
        let mesh = match (it.body["kind"].str(), it.name()) {
            ("IstioOperator", _) => it.body["spec"]["meshConfig"].clone(),
            ("ConfigMap", "istio") => yaml::read_value(it.body["data"]["mesh"].str()).ok()?,
            _ => return None,
        };
        mesh["rootNamespace"].as_str().map(str::to_owned)
    });
    written.unwrap_or("istio-system".into())
}

/// None if the activator's Deployment or a KnativeServing has Istio settings, which may override the namespace's.
fn knative_has_sidecars(planned: &Planned, activator: &Pods) -> Option<bool> {
    let asks = |it: &Manifest| {
        let kind = it.kind();
        (kind == Some(Kind::KnativeServing)
            || (kind == Some(Kind::Deployment) && it.name() == "activator"))
            && it.body["spec"].to_string().contains("istio.io/")
    };
    activator
        .have_sidecar(&Value::Null)
        .filter(|_| !planned.objects().any(asks))
}

fn is_intercepted(port: i64, annotations: &Value) -> bool {
    let port = port.to_string();
    let has_port = |list: &str| list.split(',').any(|it| it.trim() == port || it == "*");
    !has_port(annotations["traffic.sidecar.istio.io/excludeInboundPorts"].str())
        && annotations["traffic.sidecar.istio.io/includeInboundPorts"]
            .as_str()
            .is_none_or(has_port)
}

/// A workload's PeerAuthentication wins over its namespace's, and that over the mesh's.
fn strict_policy<'a>(mut policies: Vec<(&'a Manifest, bool)>, root: &str) -> Option<&'a Manifest> {
    let spec = |policy: &'a Manifest| &policy.body["spec"];
    policies.retain(|(it, _)| it.namespace != root || spec(it)["selector"].is_empty());
    if policies
        .iter()
        .any(|(it, is_certain)| !is_certain || spec(it)["portLevelMtls"].exists())
    {
        return None;
    }
    let mode = |policy| {
        spec(policy)["mtls"]["mode"]
            .as_str()
            .filter(|it| *it != "UNSET")
    };
    let with_mode = policies
        .into_iter()
        .map(|(it, _)| it)
        .filter(|it| mode(it).is_some());
    let winner =
        with_mode.min_by_key(|it| (spec(it)["selector"].is_empty(), it.namespace == root))?;
    (mode(winner) == Some("STRICT")).then_some(winner)
}

impl Request<'_> {
    /// Whether the request matches a rule. None if that depends on something unknown, such as an IP address.
    fn meets(&self, rule: &Value) -> Option<bool> {
        let has_fields =
            |fields: &Value| {
                all_hold(fields.map().iter().map(
                    |(name, patterns)| match name.strip_prefix("not") {
                        Some(name) => self.lacks(name, patterns),
                        None => self.has(name, patterns),
                    },
                ))
            };
        let any_of = |list: &str, field: &str| match rule[list].items() {
            [] => Some(true),
            items => any_holds(items.iter().map(|it| has_fields(&it[field]))),
        };
        let conditions = rule["when"].items().iter().flat_map(|it| {
            let key = it["key"].str();
            [
                self.has(key, &it["values"]),
                self.lacks(key, &it["notValues"]),
            ]
        });
        all_hold(
            [any_of("from", "source"), any_of("to", "operation")]
                .into_iter()
                .chain(conditions),
        )
    }

    fn has(&self, attribute: &str, patterns: &Value) -> Option<bool> {
        let attribute = attribute.to_lowercase();
        match patterns.items() {
            [] => Some(true),
            all => any_holds(
                all.iter()
                    .map(|it| self.matches(&attribute, &it.scalar_text()?)),
            ),
        }
    }

    fn lacks(&self, attribute: &str, patterns: &Value) -> Option<bool> {
        self.has(attribute, patterns)
            .map(|has| !has || patterns.is_empty())
    }

    /// `attribute` is a field of a source or of an operation, or the key of a condition, in lower case.
    fn matches(&self, attribute: &str, pattern: &str) -> Option<bool> {
        if pattern.contains(['{', '$']) {
            return None;
        }
        let fits = |pattern: &str, value: &str| match (
            pattern.strip_prefix('*'),
            pattern.strip_suffix('*'),
        ) {
            (Some(end), _) => value.ends_with(end),
            (_, Some(start)) => value.starts_with(start),
            _ => value == pattern,
        };
        let of_sender = |test: &dyn Fn(&str, &str) -> bool| {
            Some(
                self.identity
                    .is_some_and(|(namespace, account)| test(namespace, account)),
            )
        };
        match attribute {
            "paths" => Some(fits(pattern, self.path)),
            "methods" => Some(fits(pattern, "GET")),
            "ports" | "destination.port" => Some(pattern == self.port.to_string()),
            // The host is the pod's IP address, or the name or address of the Revision's private Service.
            "hosts" => {
                let may_fit = pattern.contains('*')
                    || pattern.contains("-private")
                    || pattern.starts_with(|c: char| c.is_ascii_digit());
                (!may_fit || pattern == "*").then_some(may_fit)
            }
            "namespaces" | "source.namespace" => {
                of_sender(&|namespace, _| fits(pattern, namespace))
            }
            "serviceaccounts" => {
                of_sender(&|namespace, account| pattern == format!("{namespace}/{account}"))
            }
            // The trust domain is assumed to be the one in the pattern.
            "principals" | "source.principal" => of_sender(&|namespace, account| {
                let domain = pattern.split(['/', '*']).next().filter(|it| !it.is_empty());
                fits(
                    pattern,
                    &format!(
                        "{}/ns/{namespace}/sa/{account}",
                        domain.unwrap_or("cluster.local")
                    ),
                )
            }),
            "requestprincipals" | "request.headers[authorization]" | "request.headers[cookie]" => {
                Some(false)
            }
            _ if attribute.starts_with("request.auth.") => Some(false),
            _ => None,
        }
    }
}

fn any_holds(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    all_hold(answers.map(|it| it.map(|holds| !holds))).map(|none| !none)
}
