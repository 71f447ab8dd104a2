//! Hints about a file's content, from a quick scan of its text. A template cannot be parsed, and most files are not
//! worth parsing.
//!
//! A hint may cause an unchanged unit to be built, or a changed file to be reported as not planned. It never keeps a
//! changed unit from being built.

use std::collections::BTreeSet;

use memchr::memmem;

use super::SNAPSHOT_MARK;
use crate::kube::Kind;
use crate::settings::config_map_names;
use crate::source::Source;
use crate::yaml;

const EVENTING_GROUPS: [&str; 4] = [
    "eventing.knative.dev/",
    "flows.knative.dev/",
    "messaging.knative.dev/",
    "sources.knative.dev/",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ContentHints {
    /// It mentions Knative Serving anywhere, even if only in a reference or a patch's target.
    pub mentions_knative: bool,
    /// It contains the word "knative" anywhere, as the values of a generic chart may.
    pub has_the_word: bool,
    /// It contains `serving.knative` or `KnativeServing`. The namespace `knative-serving` alone does not count.
    pub names_serving_api: bool,
    /// It defines a Service or another of Knative Serving's kinds.
    pub defines_serving_object: bool,
    /// It defines a KnativeServing, or a `config-*` ConfigMap in `knative-serving`.
    pub defines_settings: bool,
    pub defines_config_map: bool,
    /// It has the name of a `config-*` ConfigMap, whose namespace may be set elsewhere.
    pub names_config_map: bool,
    /// It has a name that Knative's settings use, or something that shows the Knative version, such as the operator's
    /// Deployment.
    pub may_be_settings: bool,
    /// It has an object of which another product's controller makes Knative Services.
    pub makes_services: bool,
    /// It has a cluster-scoped object that affects Services, such as a ClusterDomainClaim.
    pub defines_cluster_objects: bool,
    /// It has a LimitRange, a ResourceQuota, a traffic policy, or a Namespace's label for Pod Security or for Istio.
    pub defines_policies: bool,
    /// It has a NetworkPolicy of any product, or one of Istio's security policies.
    pub defines_traffic_policy: bool,
    pub defines_issuer: bool,
    /// It has an object of Argo CD's or Flux's that may deploy something of this repository.
    pub declares_units: bool,
    pub defines_helm_release: bool,
    pub defines_git_repository: bool,
    /// It has an object of Knative Eventing's, which may deliver to a Service.
    pub has_eventing: bool,
    /// It has a Secret, or makes one.
    pub holds_secret: bool,
    /// It holds data values or an overlay for ytt.
    pub is_for_ytt: bool,
    /// knplan wrote it, so it is never input.
    pub is_snapshot: bool,
    /// There is no such file.
    pub is_absent: bool,
}

impl ContentHints {
    pub(crate) fn of(text: &str) -> Self {
        let hints = Self::search(text);
        // A real snapshot file holds only a child. Pasting its header onto another manifest must not hide that
        // manifest.
        let may_deploy = hints.defines_knative() || hints.declares_units || hints.makes_services;
        if text.starts_with(SNAPSHOT_MARK) && (!may_deploy || has_only_children(text)) {
            return Self {
                is_snapshot: true,
                ..Self::default()
            };
        }
        hints
    }

    fn search(text: &str) -> Self {
        // memmem is faster on a long text, but most files are so short that setting it up would cost more.
        let has = |word: &str| match text.len() {
            ..4096 => text.contains(word),
            _ => memmem::find(text.as_bytes(), word.as_bytes()).is_some(),
        };
        let has_group = |group: &str| {
            has(group) && values_of(text, "apiVersion").any(|(_, value)| value.starts_with(group))
        };
        let has_kind = |kind: &str| has(kind) && values_of(text, "kind").any(|(_, it)| it == kind);

        let defines_config_map = has_kind("ConfigMap");
        let has_config_name =
            has("config-") && values_of(text, "name").any(|(_, name)| name.starts_with("config-"));
        let names_servings_config_map = has("config-") && config_map_names().any(has);
        let defines_serving_object = (has("serving.knative.dev/") && has_serving_object(text))
            || (has("template:") && has_service_with_template(text));
        let defines_settings = (has_kind("KnativeServing") && has_group("operator.knative.dev/"))
            || (has_config_name
                && defines_config_map
                && values_of(text, "namespace").any(|(_, name)| name == "knative-serving"));
        let names_serving_api = has("serving.knative") || has("KnativeServing");
        let mentions_knative = defines_serving_object
            || names_serving_api
            || has("knative-serving")
            || has("autoscaling.knative.dev/")
            || (has("chart") && values_of(text, "chart").any(|(_, it)| is_knative_address(it)));

        // Without the slash, so that an object whose version is missing does not look deleted.
        let defines_helm_release = has_group("helm.toolkit.fluxcd.io");
        let declares_units = ((has("Application") || has("repoURL")) && has_group("argoproj.io"))
            || has_group("kustomize.toolkit.fluxcd.io")
            || (has_kind("FluxInstance") && has("GitRepository"))
            || (defines_helm_release
                && (has("GitRepository") || has("HelmChart") || mentions_knative));
        let defines_traffic_policy = has_group("security.istio.io/")
            || (has("NetworkPolicy")
                && values_of(text, "kind").any(|(_, it)| it.ends_with("NetworkPolicy")));
        // A Certificate's `issuerRef` has a kind too, but never at the start of a line.
        let starts_line = |offset: usize| offset == 0 || text[..offset].ends_with('\n');
        let defines_issuer = has_group("cert-manager.io/")
            && values_of(text, "kind")
                .any(|(offset, it)| it.ends_with("Issuer") && starts_line(offset));
        let defines_admission_policy = (has("AdmissionPolicy")
            && has_group("admissionregistration.k8s.io/"))
            || [
                "kyverno.io/",
                "policies.kyverno.io/",
                "constraints.gatekeeper.sh/",
                "mutations.gatekeeper.sh/",
            ]
            .into_iter()
            .any(has_group);
        Self {
            mentions_knative,
            has_the_word: has("knative"),
            names_serving_api,
            defines_serving_object,
            defines_settings,
            defines_config_map,
            names_config_map: has_config_name || names_servings_config_map,
            may_be_settings: names_servings_config_map
                || has("KnativeServing")
                || has("serverless-operator")
                || (has("app.kubernetes.io/version")
                    && (has("knative-serving") || has("knative-operator"))),
            makes_services: [
                "serving.kserve.io",
                "serving.kubeflow.org",
                "camel.apache.org/",
            ]
            .into_iter()
            .any(has)
                && text.split("\n---").any(makes_services),
            defines_cluster_objects: [
                "ClusterDomainClaim",
                "PriorityClass",
                "RuntimeClass",
                "PersistentVolume",
                "AdminNetworkPolicy",
                "CiliumClusterwideNetworkPolicy",
                "GlobalNetworkPolicy",
            ]
            .into_iter()
            .any(has_kind)
                || defines_issuer
                || defines_admission_policy,
            defines_policies: has_kind("LimitRange")
                || has_kind("ResourceQuota")
                || has("pod-security.kubernetes.io/")
                || defines_traffic_policy
                || ((has("istio-injection") || has("istio.io/rev")) && has_kind("Namespace")),
            defines_traffic_policy,
            defines_issuer,
            declares_units,
            defines_helm_release,
            defines_git_repository: has("GitRepository") && has_group("source.toolkit.fluxcd.io/"),
            has_eventing: has(".knative.dev/") && EVENTING_GROUPS.into_iter().any(has_group),
            holds_secret: has("secretGenerator") || has_kind("Secret"),
            is_for_ytt: has("#@data/values") || has("#@overlay/"),
            is_snapshot: false,
            is_absent: false,
        }
    }

    /// Whether it defines a Knative Serving object or settings.
    pub(crate) fn defines_knative(self) -> bool {
        self.defines_serving_object || self.defines_settings
    }

    /// Whether a change to it may change a Knative Service.
    pub(crate) fn shows_knative(self) -> bool {
        self.defines_knative() || self.makes_services
    }

    /// Whether it has an Application, an ApplicationSet, a Flux Kustomization or a HelmRelease of any chart.
    pub(crate) fn has_gitops_objects(self) -> bool {
        self.declares_units || self.defines_helm_release
    }

    /// Combines the hints of two texts.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            mentions_knative: self.mentions_knative || other.mentions_knative,
            has_the_word: self.has_the_word || other.has_the_word,
            names_serving_api: self.names_serving_api || other.names_serving_api,
            defines_serving_object: self.defines_serving_object || other.defines_serving_object,
            defines_settings: self.defines_settings || other.defines_settings,
            defines_config_map: self.defines_config_map || other.defines_config_map,
            names_config_map: self.names_config_map || other.names_config_map,
            defines_policies: self.defines_policies || other.defines_policies,
            defines_traffic_policy: self.defines_traffic_policy || other.defines_traffic_policy,
            defines_issuer: self.defines_issuer || other.defines_issuer,
            declares_units: self.declares_units || other.declares_units,
            defines_helm_release: self.defines_helm_release || other.defines_helm_release,
            defines_git_repository: self.defines_git_repository || other.defines_git_repository,
            has_eventing: self.has_eventing || other.has_eventing,
            holds_secret: self.holds_secret || other.holds_secret,
            may_be_settings: self.may_be_settings || other.may_be_settings,
            makes_services: self.makes_services || other.makes_services,
            defines_cluster_objects: self.defines_cluster_objects || other.defines_cluster_objects,
            is_snapshot: self.is_snapshot && other.is_snapshot,
            is_for_ytt: self.is_for_ytt || other.is_for_ytt,
            is_absent: self.is_absent && other.is_absent,
        }
    }
}

/// Whether the name of a chart, a path or a URL suggests Knative Serving. Eventing, the operator and the CRDs do not
/// count, since they have nothing that knplan plans.
pub(crate) fn is_knative_address(address: &str) -> bool {
    // `stocksvc` is a Service of any kind.
    let starts_a_word =
        |(start, _): (usize, &str)| !address[..start].ends_with(char::is_alphabetic);
    let has_ksvc = address.match_indices("ksvc").any(starts_a_word)
        || address.contains("Ksvc")
        || address.contains("KSVC");
    let address = address.to_lowercase();
    let is_other_part = ["eventing", "operator", "crds"]
        .iter()
        .any(|it| address.contains(it));
    (address.contains("knative") || has_ksvc) && !is_other_part
}

/// The product whose controller makes Knative Services of this kind of object.
pub(crate) fn service_creator(api_version: &str, kind: &str) -> Option<&'static str> {
    match (api_version.split('/').next()?, kind) {
        ("serving.kserve.io" | "serving.kubeflow.org", "InferenceService" | "InferenceGraph") => {
            Some("KServe")
        }
        ("camel.apache.org", "Integration" | "Pipe" | "KameletBinding") => Some("Camel K"),
        _ => None,
    }
}

/// Whether this `serving.kserve.io/deploymentMode` does without Knative.
pub(crate) fn is_mode_without_knative(mode: &str) -> bool {
    matches!(mode, "RawDeployment" | "Standard" | "ModelMesh")
}

fn makes_services(document: &str) -> bool {
    let values = |key| BTreeSet::from_iter(values_of(document, key).map(|(_, it)| it));
    let kinds = values("kind");
    let has_creator = values("apiVersion").iter().any(|version| {
        kinds
            .iter()
            .any(|kind| service_creator(version, kind).is_some())
    });
    has_creator
        && document.contains("spec")
        && !values_of(document, "deploymentMode").any(|(_, mode)| is_mode_without_knative(mode))
}

/// The values of `namespace`, `targetNamespace` and the like, and the names of Namespaces. For a templated value the
/// result has `{{`. A plain `.Release.Namespace` is skipped.
pub(crate) fn namespaces_in(text: &str) -> BTreeSet<String> {
    let is_the_releases = |offset: usize| {
        let line = text[offset..].lines().next().unwrap_or_default();
        line.contains(".Release.Namespace") && line.matches('.').count() == 2
    };
    let mut values: Vec<&str> = values_of(text, "amespace")
        .filter_map(|(offset, value)| (!is_the_releases(offset)).then_some(value))
        .collect();
    if text.contains("Namespace") {
        for document in text.split("\n---") {
            if values_of(document, "kind").any(|(_, kind)| kind == "Namespace") {
                values.extend(values_of(document, "name").map(|(_, name)| name));
            }
        }
    }
    if text.contains(".knative.dev/") {
        // Events may be sent to `http://NAME.NAMESPACE.svc`.
        let uris = values_of(text, "uri").map(|(_, uri)| uri);
        values.extend(uris.filter_map(|uri| uri.split(['.', '/', ':']).nth(4)));
    }
    values
        .into_iter()
        .filter(|value| !value.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Each place where `key` is followed by a colon, with the word after that. This fits YAML, JSON and Jsonnet.
fn values_of<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let is_padding = |it: char| it.is_whitespace() || matches!(it, '"' | '\'');
    let ends_word = move |it: char| is_padding(it) || matches!(it, ',' | '}');
    memmem::find_iter(text.as_bytes(), key).filter_map(move |offset| {
        let after_key = text[offset + key.len()..].trim_start_matches(['"', '\'', ' ']);
        let value = after_key.strip_prefix(':')?.trim_start_matches(is_padding);
        Some((offset, value.split(ends_word).next()?))
    })
}

/// A reference, as in a Trigger, has an `apiVersion` too. Only an object has `metadata` beside it, or in Jsonnet
/// gets that from a mixin.
fn has_serving_object(text: &str) -> bool {
    for (offset, value) in values_of(text, "apiVersion") {
        if !value.starts_with("serving.knative.dev/") {
            continue;
        }
        let line_start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
        let before = text[line_start..offset].trim_end_matches(['"', '\'']);
        let is_reference = before
            .trim_end_matches(['{', ' ', '"', ':'])
            .ends_with("ref");
        if is_reference || before.trim_start().starts_with('#') {
            continue;
        }
        let rest = &text[offset..];
        let end = rest[1..].find("apiVersion").map_or(rest.len(), |it| it + 1);
        let (inside, after) = rest[..end].split_once('}').unwrap_or_default();
        let has_mixin = !inside.contains("name") && after.trim_start().starts_with('+');
        if before.is_empty() || before == "\u{FEFF}" || has_mixin {
            return true;
        }
        if before.contains('{') {
            // In flow style the object is on this line, which may be the whole file.
            return text[line_start..].contains("metadata")
                || (inside.contains("spec") && !inside.contains("name"));
        }
        let depth = before.len();
        let is_inside = |line: &&str| indent(line) >= depth || line.trim().is_empty();
        let is_metadata = |line: &str| {
            line.get(depth..)
                .is_some_and(|rest| rest.trim_start_matches(['"', '\'']).starts_with("metadata"))
        };
        let mut below = text[line_start..].lines().skip(1).take_while(is_inside);
        let mut above = text[..line_start].lines().rev().take_while(is_inside);
        if below.any(is_metadata) || (!before.contains('-') && above.any(is_metadata)) {
            return true;
        }
    }
    false
}

fn has_only_children(text: &str) -> bool {
    let is_child = |it: yaml::Document| {
        Kind::find(it.value["apiVersion"].str(), it.value["kind"].str()).is_some_and(Kind::is_child)
    };
    let documents = yaml::read(&Source::new("", text.to_owned()));
    documents.into_iter().all(|it| it.is_ok_and(is_child))
}

/// Kubernetes' own Service has no template, so this is a Knative Service whatever its `apiVersion` says.
fn has_service_with_template(text: &str) -> bool {
    text.split("\n---").any(|document| {
        let is_kind = |line: &str| {
            line.strip_prefix("kind:")
                .is_some_and(|kind| kind.trim().trim_matches(['"', '\'']) == "Service")
        };
        let is_template = |line: &str| indent(line) <= 4 && line.trim() == "template:";
        document.lines().any(is_kind) && document.lines().any(is_template)
    })
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::ContentHints;

    #[test]
    fn an_object_is_told_from_a_reference_to_one() {
        for (text, defines_serving_object) in [
            ("apiVersion: serving.knative.dev/v1\nkind: Service\n", true),
            ("apiVersion:\u{A0} serving.knative.dev/v1\n", true),
            (
                "- apiVersion: serving.knative.dev/v1\n  metadata: {}\n",
                true,
            ),
            (
                "{\"apiVersion\":\"serving.knative.dev/v1\",\"metadata\":{}}",
                true,
            ),
            (
                "{\n  metadata+: {},\n  apiVersion: 'serving.knative.dev/v1',\n}",
                true,
            ),
            (
                "apiVersion: apps/v1\nkind: Service\nspec:\n  template:\n",
                true,
            ),
            (
                "metadata: {}\nref:\n  apiVersion: serving.knative.dev/v1\n  name: a\n",
                false,
            ),
            ("# apiVersion: serving.knative.dev/v1\n", false),
            (
                "kind: Service\n---\nkind: Deployment\nspec:\n  template:\n",
                false,
            ),
        ] {
            assert_eq!(
                ContentHints::of(text).defines_serving_object,
                defines_serving_object,
                "{text}"
            );
        }
    }
}
