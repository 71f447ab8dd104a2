//! The parts of a KnativeServing (the Knative Operator's resource) that affect a Service's children.
//!
//! The operator installs a release's own manifests into the KnativeServing's namespace, after writing each section of
//! `spec.config` into the ConfigMap of that name. `spec.registry` overrides the images of Knative's own pods. It does
//! not override the queue-proxy's image, which is set in `config-deployment`.

use std::collections::BTreeMap;

use super::config_map::ConfigMap;
use super::names::{
    CONTOUR, DEPLOYMENT, FEATURES, ISTIO, KOURIER, KnownIngress, LEGACY_QUEUE_IMAGE, PREFIX,
    QUEUE_IMAGE, without_prefix,
};
use super::release::QUEUE_PROXY_REPOSITORY;
use super::{openshift, patches};
use crate::diagnostic::Diagnostic;
use crate::kube::Manifest;
use crate::value::{FieldPath, Map, Text, Value};

pub(super) const MOUNT_POD_INFO: &str = "queueproxy.mount-podinfo";
/// The queue-proxy image of Security Guard 0.6, which every operator from 1.16 on bundles.
const GUARD_IMAGE: &str = "gcr.io/knative-releases/knative.dev/security-guard/cmd/queue@sha256:540ca11af12029b95df7e7caf59a2657aad2643061a653caba0dd39cf8bcdf57";

#[derive(Clone)]
pub(super) struct Operator {
    pub manifest: Manifest,
    /// By the name of the ConfigMap that each is written into.
    pub sections: BTreeMap<Text, ConfigMap>,
    /// The ConfigMaps with a patch that knplan cannot apply.
    pub unread_patches: Vec<Text>,
    pub is_in_dump: bool,
    /// OpenShift Serverless runs it, with defaults and images of its own.
    pub is_openshift: bool,
}

impl Operator {
    /// Mirrors `ConfigMapTransform`, Security Guard's manifests and `configMapTransform`, and then the patches.
    pub(crate) fn of(manifest: &Manifest, is_in_dump: bool) -> Self {
        let mut operator = Self {
            manifest: manifest.clone(),
            sections: BTreeMap::new(),
            unread_patches: Vec::new(),
            is_in_dump,
            is_openshift: openshift::is_marked(manifest),
        };
        // The API server drops a null, be it a section or a value.
        let config = &manifest.body["spec"]["config"];
        for (key, data) in config.map().iter().filter(|(_, data)| data.exists()) {
            // The prefix is optional. Where both names are written, only the full one counts.
            let name = format!("{PREFIX}{}", without_prefix(key));
            if *key == name || !config[name.as_str()].exists() {
                let field = FieldPath::of(&["spec", "config", key]);
                let mut section = ConfigMap::of(manifest, &field, is_in_dump);
                if data.is_map() {
                    section = section.with_data(data.map().without(|key| !data[key].exists()));
                }
                operator.sections.insert(name.into(), section);
            }
        }
        if operator.has_security_guard() {
            let guard = Map::new()
                .with(QUEUE_IMAGE, GUARD_IMAGE)
                .with("queue-sidecar-token-audiences", "guard-service");
            operator.edit(DEPLOYMENT, "security", |data| Some(guard.union(data)));
            let allow = |data: &Map| Some(data.clone().with(MOUNT_POD_INFO, "allowed"));
            operator.edit(FEATURES, "security", allow);
        }
        for entry in manifest.body["spec"]["patches"].items() {
            if let Some(name) = patches::target(entry)
                && !operator.edit(name, "patches", |data| patches::apply(entry, data))
            {
                operator.unread_patches.push(name.into());
            }
        }
        operator
    }

    /// Changes a section of `spec.config` because of another `field` of the spec. Returns false if `change` gives None.
    fn edit(&mut self, name: &str, field: &str, change: impl Fn(&Map) -> Option<Map>) -> bool {
        let section = self.sections.get(name).cloned().unwrap_or_else(|| {
            let field = FieldPath::of(&["spec", field]);
            ConfigMap::of(&self.manifest, &field, self.is_in_dump).with_data(Map::new())
        });
        let Some(data) = change(section.written.map()) else {
            return false;
        };
        self.sections.insert(name.into(), section.with_data(data));
        true
    }

    pub(crate) fn locate(&self, diagnostic: Diagnostic, field: &[&str]) -> Diagnostic {
        let field = FieldPath::of(field);
        diagnostic.at(self.manifest.origin.key(&field)).on(field)
    }

    pub(crate) fn spec(&self) -> &Value {
        &self.manifest.body["spec"]
    }

    pub(crate) fn has_security_guard(&self) -> bool {
        self.spec()["security"]["securityGuard"]["enabled"].is_true()
    }

    /// Without `spec.ingress`, the operator installs Istio's controller. With it, only what is enabled there.
    /// OpenShift's falls back to Kourier, in `defaultToKourier`.
    pub(crate) fn enables(&self, ingress: &KnownIngress) -> bool {
        let ingresses = &self.spec()["ingress"];
        let is_enabled = |it: &KnownIngress| ingresses[it.field]["enabled"].is_true();
        if self.is_openshift && ![ISTIO, KOURIER, CONTOUR].iter().any(is_enabled) {
            is_enabled(ingress) || ingress.field == KOURIER.field
        } else if ingresses.exists() {
            is_enabled(ingress)
        } else {
            ingress.field == ISTIO.field
        }
    }

    /// Whether it installs a release as it was published, and nothing else.
    pub(crate) fn is_stock(&self) -> bool {
        self.spec()["manifests"].is_empty() && self.spec()["additionalManifests"].is_empty()
    }

    /// The cluster's domain, if the KnativeServing sets `CLUSTER_DOMAIN` on the controller.
    pub(crate) fn cluster_domain(&self) -> Option<&str> {
        let spec = self.spec();
        // A later override wins.
        let workloads = [&spec["deployments"], &spec["workloads"]];
        let workloads = workloads.into_iter().flat_map(Value::items);
        let variable = workloads
            .filter(|it| it["name"].str() == "controller")
            .filter_map(|it| {
                it["env"]
                    .items()
                    .iter()
                    .find(|it| it["container"].str() == "controller")
            })
            .flat_map(|it| it["envVars"].items())
            .rfind(|it| it["name"].str() == "CLUSTER_DOMAIN")?;
        variable["value"].as_str().filter(|name| !name.is_empty())
    }

    /// Takes the sections of `other` that it lacks.
    pub(crate) fn fill_from(&mut self, other: &Self) {
        for (name, section) in &other.sections {
            let entry = self.sections.entry(name.clone());
            entry.or_insert_with(|| section.clone());
        }
    }

    /// What the ConfigMaps hold once the operator has run. It leaves alone the keys that it does not set.
    pub(crate) fn written_over(
        &self,
        plain: &BTreeMap<Text, ConfigMap>,
    ) -> BTreeMap<Text, ConfigMap> {
        let mut maps = plain.clone();
        for (name, section) in &self.sections {
            let merged = match plain.get(name) {
                Some(below) => section.over(below),
                None => section.clone(),
            };
            maps.insert(name.clone(), merged);
        }
        // A release's own ConfigMap sets `queue-sidecar-image`, which takes precedence over the older spelling.
        if self.is_stock()
            && let Some(deployment) = maps.get_mut(DEPLOYMENT)
        {
            deployment.overwritten.push(LEGACY_QUEUE_IMAGE);
            let is_authored = plain.get(DEPLOYMENT).is_some_and(|map| map.is_authored);
            if is_authored && !self.sets(DEPLOYMENT, QUEUE_IMAGE) {
                deployment.overwritten.push(QUEUE_IMAGE);
            }
        }
        maps
    }

    pub(crate) fn sets(&self, name: &str, key: &str) -> bool {
        let section = self.sections.get(name);
        section.is_some_and(|section| section.data.contains(key))
    }

    /// A live ConfigMap without the keys that this KnativeServing wrote, for when `successor` replaces it.
    pub(crate) fn without_own_keys(
        &self,
        name: &str,
        live: &ConfigMap,
        successor: &Self,
    ) -> ConfigMap {
        let is_upgrade = self.spec()["version"] != successor.spec()["version"];
        // The release's own ConfigMap has this key, so an edit by hand does not last.
        let is_edited = successor.is_stock()
            && !(self.is_openshift || successor.is_openshift)
            && !live.data[QUEUE_IMAGE]
                .str()
                .starts_with(QUEUE_PROXY_REPOSITORY);
        let is_own =
            |key: &str| self.sets(name, key) || (key == QUEUE_IMAGE && (is_upgrade || is_edited));
        live.with_data(live.written.map().without(is_own))
    }
}
