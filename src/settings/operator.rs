//! A KnativeServing, as far as what the operator makes of it reaches a Service's children.
//!
//! The operator installs a release's own manifests into the KnativeServing's namespace, after writing each section of
//! `spec.config` into the ConfigMap of that name. `spec.registry` reaches the images of Knative's own pods, and not the
//! queue-proxy's, which is a setting.

use std::collections::BTreeMap;

use super::config_map::ConfigMap;
use super::names::{
    CONTOUR, DEPLOYMENT, FEATURES, ISTIO, KOURIER, KnownIngress, PREFIX, without_prefix,
};
use super::openshift;
use crate::kube::Manifest;
use crate::value::{FieldPath, Text, Value};

pub(super) const QUEUE_IMAGE: &str = "queue-sidecar-image";
pub(super) const LEGACY_QUEUE_IMAGE: &str = "queueSidecarImage";
pub(super) const MOUNT_POD_INFO: &str = "queueproxy.mount-podinfo";

#[derive(Clone)]
pub(super) struct Operator {
    pub manifest: Manifest,
    /// By the name of the ConfigMap that each is written into.
    pub sections: BTreeMap<Text, ConfigMap>,
    pub is_in_dump: bool,
    /// OpenShift Serverless runs it, with defaults and images of its own.
    pub is_openshift: bool,
}

impl Operator {
    /// Mirrors `ConfigMapTransform`, and Security Guard's `configMapTransform`.
    pub fn of(manifest: &Manifest, is_in_dump: bool) -> Self {
        let section = |key: &str| {
            let field = FieldPath::of(&["spec", "config", key]);
            ConfigMap::of(manifest, &field, is_in_dump)
        };
        let mut operator = Self {
            manifest: manifest.clone(),
            sections: BTreeMap::new(),
            is_in_dump,
            is_openshift: openshift::is_marked(manifest),
        };
        let config = manifest.body["spec"]["config"].map();
        for key in config.keys() {
            // The prefix is optional. Where both names are written, only the full one counts.
            let name = format!("{PREFIX}{}", without_prefix(key));
            if *key == name || !config.contains(&name) {
                operator.sections.insert(name.into(), section(key));
            }
        }
        if operator.has_security_guard() {
            let features = operator.sections.entry(FEATURES.into());
            let features = features.or_insert_with(|| section(FEATURES));
            let data = features.written.map().clone();
            *features = features.with_data(data.with(MOUNT_POD_INFO, "allowed"));
        }
        operator
    }

    pub fn spec(&self) -> &Value {
        &self.manifest.body["spec"]
    }

    pub fn has_security_guard(&self) -> bool {
        self.spec()["security"]["securityGuard"]["enabled"].is_true()
    }

    /// Without `spec.ingress`, the operator installs Istio's controller. With it, only what is enabled there.
    /// OpenShift's falls back to Kourier, in `defaultToKourier`.
    pub fn enables(&self, ingress: &KnownIngress) -> bool {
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
    pub fn is_stock(&self) -> bool {
        self.spec()["manifests"].is_empty() && self.spec()["additionalManifests"].is_empty()
    }

    /// The cluster's domain, if the controller is told it.
    pub fn cluster_domain(&self) -> Option<&str> {
        let spec = self.spec();
        let workloads = [&spec["workloads"], &spec["deployments"]];
        let mut workloads = workloads.into_iter().flat_map(Value::items);
        let controller = workloads.find(|it| it["name"].str() == "controller")?;
        let mut containers = controller["env"].items().iter();
        let container = containers.find(|it| it["container"].str() == "controller")?;
        let mut variables = container["envVars"].items().iter();
        let variable = variables.find(|it| it["name"].str() == "CLUSTER_DOMAIN")?;
        variable["value"].as_str().filter(|name| !name.is_empty())
    }

    /// Takes the sections of `other` that it lacks.
    pub fn fill_from(&mut self, other: &Self) {
        for (name, section) in &other.sections {
            let entry = self.sections.entry(name.clone());
            entry.or_insert_with(|| section.clone());
        }
    }

    /// What the ConfigMaps hold once the operator has run. It leaves alone the keys that it does not set.
    pub fn written_over(&self, plain: &BTreeMap<Text, ConfigMap>) -> BTreeMap<Text, ConfigMap> {
        let mut maps = plain.clone();
        for (name, section) in &self.sections {
            let merged = match plain.get(name) {
                Some(below) => section.over(below),
                None => section.clone(),
            };
            maps.insert(name.clone(), merged);
        }
        // A release's own ConfigMap names the queue-proxy's image, under the key that wins.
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

    pub fn sets(&self, name: &str, key: &str) -> bool {
        let section = self.sections.get(name);
        section.is_some_and(|section| section.data.contains(key))
    }

    /// A live ConfigMap without what this KnativeServing has put there, now that `successor` takes its place.
    pub fn withdrawn_from(&self, name: &str, live: &ConfigMap, successor: &Self) -> ConfigMap {
        let is_upgrade = self.spec()["version"] != successor.spec()["version"];
        let is_own = |key: &str| self.sets(name, key) || (is_upgrade && key == QUEUE_IMAGE);
        live.with_data(live.written.map().without(is_own))
    }
}
