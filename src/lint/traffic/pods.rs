//! The pods that a request passes on its way to a Revision, and what is known of their labels.

use std::collections::{BTreeMap, BTreeSet};

use super::{SERVICES, is_infrastructure, valid_selector};
use crate::api::keys::{autoscaling, networking};
use crate::api::names;
use crate::api::revision::{Protocol, QUEUE_PROXY};
use crate::kube::label_selector::{Label, LabelSelector, NAMESPACE_NAME};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::lint::related::Planned;
use crate::value::{Map, Text, Value};

const KOURIER_GATEWAY: &str = "3scale-kourier-gateway";

/// Substrings of the label keys that installers and platforms add to a Namespace, even if its manifest lacks them.
#[rustfmt::skip]
const ADDED_TO_NAMESPACES: [&str; 9] = [
    "app.kubernetes.io/", "network.openshift.io/", "knative.openshift.io/part-of", "maistra.io/", "cattle.io/",
    "fluxcd.io/", "hnc.x-k8s.io/", "clastix.io/", "kubernetes.azure.com/",
];

#[derive(Clone)]
pub(in crate::lint) struct Labels {
    known: Map,
    /// Whether the object may have a label that is not among the known ones.
    may_have: fn(&str) -> bool,
}

impl Labels {
    fn open(known: Map) -> Self {
        Self {
            known,
            may_have: |_| true,
        }
    }

    pub(crate) fn get(&self, key: &str) -> Label {
        match Label::of(&self.known, key) {
            Label::Absent if (self.may_have)(key) => Label::Unknown,
            label => label,
        }
    }

    pub(crate) fn value(&self, key: &str) -> Option<&str> {
        self.known[key].as_str()
    }

    pub(crate) fn meet(&self, selector: &LabelSelector) -> Option<bool> {
        selector.evaluate(|key| self.get(key))
    }
}

#[derive(Clone)]
pub(in crate::lint) struct Pods {
    /// For a message, as in "the activator".
    pub title: String,
    /// The name and the labels of each namespace that they may run in. Empty if their namespace is unknown. It is then
    /// assumed not to be a Service's namespace.
    pub namespaces: Vec<(Text, Labels)>,
    pub labels: Labels,
    /// The containers' ports, with their names. Empty if they are unknown.
    pub ports: Vec<(Text, i64)>,
}

/// A Revision that a Route sends requests to.
pub(in crate::lint) struct RoutedRevision<'a> {
    /// The Revision's top-level owner: a Service, or a Configuration or Revision that has its own manifest.
    pub parent: &'a Object,
    pub pods: Pods,
    pub template: &'a Value,
    /// The queue-proxy's port for requests and probes.
    pub port: i64,
    pub gets_requests_from_activator: bool,
    pub gets_requests_from_ingress: bool,
    pub is_scraped: bool,
}

/// Everything that takes part in serving a request.
pub(in crate::lint) struct RequestPath<'a> {
    planned: &'a Planned<'a>,
    /// The namespaces that the NetworkPolicies name.
    named: BTreeSet<Text>,
}

impl<'a> RequestPath<'a> {
    pub(crate) fn new(planned: &'a Planned<'a>, policies: &[&Manifest]) -> Self {
        let mut named = BTreeSet::new();
        for (rules, peers) in [("ingress", "from"), ("egress", "to")] {
            let rules = policies
                .iter()
                .flat_map(|it| it.body["spec"][rules].items());
            for peer in rules.flat_map(|rule| rule[peers].items()) {
                let requirements = valid_selector(&peer["namespaceSelector"])
                    .into_iter()
                    .flat_map(|it| it.0);
                named.extend(
                    requirements
                        .filter(|it| it.key == NAMESPACE_NAME)
                        .flat_map(|it| it.values),
                );
            }
        }
        Self { planned, named }
    }

    /// A Namespace in the input has just its own labels, and those that controllers add.
    fn namespace(&self, name: &str) -> (Text, Labels) {
        let name = Text::from(name);
        let written = self
            .planned
            .after
            .get(&Key::new(Kind::Namespace, &name, name.clone()));
        let known = written.map(|it| it.labels().clone()).unwrap_or_default();
        let mut labels = Labels::open(known.with(NAMESPACE_NAME, &name));
        if written.is_some() {
            labels.may_have = |key| ADDED_TO_NAMESPACES.iter().any(|it| key.contains(it));
        }
        (name, labels)
    }

    /// A Deployment of Knative's own, by its label `app`.
    pub(crate) fn component(&self, title: &str, app: &str, ports: &[(&str, i64)]) -> Pods {
        let settings = &self.planned.settings.config_maps;
        let mut namespaces = vec![self.namespace(settings.namespace())];
        if settings.is_empty()
            && !settings.has_operator()
            && !self.named.contains(settings.namespace())
        {
            // The input does not show Knative's namespace, so also consider the namespaces that the policies name.
            let likely = self
                .named
                .iter()
                .filter(|it| it.contains("knative") && !it.contains("eventing"));
            namespaces.extend(likely.map(|name| self.namespace(name)));
        }
        Pods {
            title: title.into(),
            namespaces,
            labels: Labels::open(
                Map::new()
                    .with("app", app)
                    .with("app.kubernetes.io/component", app),
            ),
            ports: ports
                .iter()
                .map(|(name, port)| (Text::from(*name), *port))
                .collect(),
        }
    }

    pub(crate) fn activator(&self) -> Pods {
        self.component(
            "the activator",
            "activator",
            &[("http1", 8012), ("h2c", 8013)],
        )
    }

    pub(crate) fn autoscaler(&self) -> Pods {
        self.component("the autoscaler", "autoscaler", &[("websocket", 8080)])
    }

    /// The gateways of the ingress class that the settings choose.
    pub(crate) fn ingress(&self) -> Pods {
        let settings = self.planned.settings;
        let mut pods = Pods::outside("the ingress");
        pods.namespaces.clear();
        let mut names = settings.gateway_namespaces();
        if settings.network.ingress_class.starts_with("kourier.") {
            pods.labels = Labels::open(Map::new().with("app", KOURIER_GATEWAY));
            let is_gateway = |it: &&Manifest| {
                it.name() == KOURIER_GATEWAY && it.kind() == Some(Kind::Deployment)
            };
            if let Some(deployment) = self.planned.objects().find(is_gateway) {
                names = vec![deployment.namespace.clone()];
            }
        }
        // A gateway may be installed in any namespace. If a policy names a likely one, treat the namespace as unknown.
        let usual = [
            "istio-system",
            "kourier-system",
            "contour-external",
            "contour-internal",
        ];
        let is_own_choice = |name: &Text| {
            is_infrastructure(name)
                && !names.contains(name)
                && !usual.contains(&name.as_str())
                && !matches!(name.as_str(), "knative-serving" | "knative-eventing")
        };
        if !self.named.iter().any(is_own_choice) {
            pods.namespaces = names.iter().map(|name| self.namespace(name)).collect();
        }
        pods
    }

    /// In the order of their keys.
    pub(crate) fn served(&self) -> Vec<RoutedRevision<'a>> {
        let is_reachable = |it: &&Object| {
            it.key.kind == Kind::PodAutoscaler && it.spec()["reachability"].str() == "Reachable"
        };
        let autoscalers = self.planned.after.objects().filter(is_reachable);
        let sorted: BTreeMap<_, _> = autoscalers.map(|it| (&it.key, it)).collect();
        sorted
            .into_values()
            .filter_map(|it| self.revision(it))
            .collect()
    }

    fn revision(&self, autoscaler: &'a Object) -> Option<RoutedRevision<'a>> {
        let Planned {
            after, settings, ..
        } = *self.planned;
        let key = &autoscaler.key;
        let deployment = after.get(&key.sibling(Kind::Deployment, names::deployment(&key.name)))?;
        let template = &deployment.spec()["template"];
        let containers = template["spec"]["containers"].items();
        containers
            .iter()
            .find(|it| it["name"].str() == QUEUE_PROXY)?;
        let ports = containers.iter().flat_map(|it| it["ports"].items());

        let annotations = autoscaler.annotations();
        let defaults = &settings.autoscaler;
        let burst = autoscaling::BURST_CAPACITY
            .float(annotations)
            .unwrap_or(defaults.target_burst_capacity);
        let least = autoscaling::MIN_SCALE
            .float(annotations)
            .unwrap_or(defaults.min_scale as f64);
        let most = autoscaling::MAX_SCALE
            .float(annotations)
            .unwrap_or(defaults.max_scale as f64);
        let each = match autoscaler.spec()["containerConcurrency"].int() {
            0 => autoscaling::TARGET.float(annotations).unwrap_or(100.0),
            limit => limit as f64,
        };
        let is_kpa = autoscaling::CLASS
            .get(annotations)
            .unwrap_or(&defaults.class)
            == autoscaling::KPA;
        // The activator stays in the path until the pods have room for a burst.
        let keeps_activator = is_kpa && (burst < 0.0 || (most > 0.0 && most * each < burst));
        let parent = after.root_of(autoscaler);
        let class = networking::INGRESS_CLASS.non_empty(parent.annotations());
        let metric = after.get(&key.with_kind(Kind::Metric));
        Some(RoutedRevision {
            parent,
            pods: Pods {
                title: format!("the pods of {SERVICES}"),
                namespaces: vec![self.namespace(&key.namespace)],
                labels: Labels {
                    known: template["metadata"]["labels"].map().clone(),
                    may_have: |key| {
                        key == "pod-template-hash"
                            || key.contains("istio.io/")
                            || key.contains("linkerd.io/")
                    },
                },
                ports: ports
                    .map(|it| (it["name"].text(), it["containerPort"].int()))
                    .collect(),
            },
            template,
            port: Protocol::named(autoscaler.spec()["protocolType"].str())
                .queue_port()
                .into(),
            gets_requests_from_activator: is_kpa
                && (burst != 0.0 || (least == 0.0 && defaults.scale_to_zero)),
            gets_requests_from_ingress: !keeps_activator
                && !settings.network.system_internal_tls
                && class.is_none_or(|class| class == settings.network.ingress_class),
            is_scraped: is_kpa && metric.is_some_and(|it| !it.spec()["scrapeTarget"].is_empty()),
        })
    }
}

impl Pods {
    /// A peer outside the planned namespaces, such as the API server.
    pub(crate) fn outside(title: &str) -> Self {
        Self {
            title: title.into(),
            namespaces: vec![(Text::default(), Labels::open(Map::new()))],
            labels: Labels::open(Map::new()),
            ports: Vec::new(),
        }
    }

    /// Their namespace, if only one is possible.
    pub(crate) fn namespace(&self) -> Option<&(Text, Labels)> {
        match self.namespaces.as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Whether Istio injects its sidecar. None if the namespace's labels decide that, and are unknown.
    ///
    /// Mirrors the selectors of its webhooks, and `injectRequired`.
    pub(crate) fn have_sidecar(&self, annotations: &Value) -> Option<bool> {
        const INJECT: &str = "sidecar.istio.io/inject";
        const REVISION: &str = "istio.io/rev";
        let (_, namespace) = self.namespace()?;
        let label = self.labels.value(INJECT);
        let requested = label.or(annotations[INJECT].as_str());
        let injection = namespace.get("istio-injection");
        match injection {
            _ if requested == Some("false") => Some(false),
            Label::Is(value) => Some(value == "enabled"),
            _ if label == Some("true") => Some(true),
            _ if namespace
                .value(REVISION)
                .or(self.labels.value(REVISION))
                .is_some() =>
            {
                Some(true)
            }
            // The annotation alone injects nothing, but it suggests that the namespace has injection enabled.
            Label::Unknown => (requested == Some("true")).then_some(true),
            Label::Absent => Some(false),
        }
    }
}
