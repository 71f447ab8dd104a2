//! Finding the settings among objects: the `config-*` ConfigMaps, or the operator's KnativeServing resource.

use std::collections::{BTreeMap, BTreeSet};

use super::config_map::{ConfigMap, EXAMPLE};
use super::evidence::{
    Evidence, SYSTEM_NAMESPACE, VERSION_LABEL, is_operators_deployment, version_field,
};
use super::header::{kind_of, meant_kind};
use super::names::{CENTRAL, NETWORK, PREFIX, is_modelled, is_read_by_serving, without_prefix};
use super::openshift;
use super::operator::Operator;
use super::other_fields::OtherFields;
use super::release::Release;
use super::system_namespace;
use crate::diagnostic::quote;
use crate::kube::{Kind, Manifest};
use crate::source::Place;
use crate::value::{FieldPath, Map, Text, Value};

const OPERATOR: &str = "KnativeServing";

/// Whether a manifest holds settings of Knative Serving, whether knplan models them or not, or names its release. Its
/// `apiVersion` or `kind` may be misspelt.
pub(crate) fn is_settings(manifest: &Manifest) -> bool {
    if meant_kind(manifest).is_some() {
        return true;
    }
    match manifest.kind() {
        Some(Kind::ConfigMap) => {
            manifest.namespace == SYSTEM_NAMESPACE && manifest.name().starts_with(PREFIX)
        }
        Some(Kind::KnativeServing) => true,
        Some(Kind::Deployment) => FoundVersion::of(manifest).is_some(),
        _ => false,
    }
}

/// Like [`is_settings`], but also true for objects that matter only if there is a KnativeServing: a ConfigMap in the
/// namespace that it installs into, and the operator's own Deployment or Subscription.
pub(crate) fn may_be_settings(manifest: &Manifest) -> bool {
    let counts_beside_operator = match manifest.kind() {
        Some(Kind::ConfigMap) => {
            is_read_by_serving(manifest.name())
                && !system_namespace::belongs_to_another_product(manifest)
        }
        Some(Kind::Deployment) => is_operators_deployment(&manifest.body),
        Some(_) => false,
        None => openshift::is_subscription(manifest),
    };
    counts_beside_operator || is_settings(manifest)
}

/// The settings among the manifests of one cluster.
pub(crate) fn settings_among<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> Vec<Manifest> {
    let mut found: Vec<&Manifest> = manifests.filter(|it| may_be_settings(it)).collect();
    let namespace = system_namespace::installed_in(&found);
    found.retain(|manifest| match (&namespace, manifest.kind()) {
        _ if is_settings(manifest) => true,
        (Some(namespace), Some(Kind::ConfigMap)) => manifest.namespace == *namespace,
        (namespace, _) => namespace.is_some(),
    });
    found.into_iter().cloned().collect()
}

/// A version of Knative that was found in an object.
#[derive(Clone)]
pub struct FoundVersion {
    pub text: Text,
    pub evidence: Evidence,
    pub place: Place,
}

impl FoundVersion {
    fn of(manifest: &Manifest) -> Option<Self> {
        let (evidence, field) =
            version_field(kind_of(manifest)?, &manifest.namespace, &manifest.body)?;
        let place = manifest.origin.value(&field);
        // An unquoted `1.20` is the number 1.2, so then the text in the file is what was meant.
        let text = field
            .follow(&manifest.body)
            .as_str()
            .unwrap_or(place.text());
        Some(Self {
            text: text.into(),
            evidence,
            place,
        })
    }

    /// The operator's own minor release, which is also the newest Knative that it can install.
    fn of_operator(deployment: &Manifest) -> Option<Self> {
        if !is_operators_deployment(&deployment.body) {
            return None;
        }
        let field = FieldPath::of(&["metadata", "labels", VERSION_LABEL]);
        let release = Release::find(field.follow(&deployment.body).str()).ok()?;
        Some(Self {
            text: release.series().into(),
            evidence: Evidence::OperatorLabel,
            place: deployment.origin.value(&field),
        })
    }

    /// If labels on objects of the same kind disagree, the older version is a leftover from before an upgrade.
    fn outranks(&self, other: &Self) -> bool {
        if self.evidence != other.evidence || self.evidence == Evidence::Operator {
            return self.evidence >= other.evidence;
        }
        match (Release::find(&self.text), Release::find(&other.text)) {
            (Ok(ours), Ok(theirs)) => ours.is_newer_than(theirs),
            _ => false,
        }
    }
}

/// How many minor releases apart two versions are. Zero if either does not parse.
fn series_between(one: &str, other: &str) -> i64 {
    match (Release::find(one), Release::find(other)) {
        (Ok(one), Ok(other)) => one.series_after(other).abs(),
        _ => 0,
    }
}

/// Where a list of objects comes from.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    /// To be applied.
    Manifests,
    /// Passed with `--config`, so they count as Knative's settings even in another namespace.
    Config,
    Dump,
}

#[derive(Clone, Default)]
pub struct ConfigMaps {
    /// What Knative reads.
    pub(super) maps: BTreeMap<Text, ConfigMap>,
    /// The ConfigMaps before the operator writes into them.
    pub(super) plain: BTreeMap<Text, ConfigMap>,
    pub(super) operator: Option<Operator>,
    /// The `config-*` ConfigMaps of other namespaces, which may belong to other software.
    pub(super) in_other_namespaces: Vec<Manifest>,
    /// By the name of the ConfigMap, or the title of the KnativeServing.
    others: BTreeMap<Text, OtherFields>,
    /// None unless something shows where Knative is installed.
    namespace: Option<Text>,
    /// Knative's version, from the most reliable source.
    pub version: Option<FoundVersion>,
    /// The minor release of the operator itself.
    operators_version: Option<FoundVersion>,
}

impl ConfigMaps {
    /// The settings that `manifests` apply. Where they do not show Knative's namespace, one of `others` may.
    pub fn written(manifests: &[Manifest], others: &[&Self]) -> Self {
        let namespace = others.iter().find_map(|other| other.namespace.clone());
        Self::find(manifests, Input::Manifests, namespace)
    }

    /// The settings that are passed with `--config`.
    pub fn given(config: &[Manifest]) -> Self {
        Self::find(config, Input::Config, None)
    }

    pub(crate) fn of_dump(dump: &[Manifest]) -> Self {
        Self::find(dump, Input::Dump, None)
    }

    fn find(manifests: &[Manifest], input: Input, namespace: Option<Text>) -> Self {
        let mut config_maps = Vec::new();
        let mut installers = Vec::new();
        for manifest in manifests {
            match kind_of(manifest) {
                Some(Kind::ConfigMap) if manifest.name().starts_with(PREFIX) => {
                    config_maps.push(manifest);
                }
                Some(Kind::KnativeServing | Kind::Deployment) => installers.push(manifest),
                _ => {}
            }
        }
        let mut found = Self {
            namespace: system_namespace::installed_in(&installers).or(namespace),
            ..Self::default()
        };
        found.add_config_maps(config_maps, input);
        for manifest in &installers {
            found.add_version(FoundVersion::of(manifest));
            if kind_of(manifest) == Some(Kind::KnativeServing) {
                let mut operator = Operator::of(manifest, input == Input::Dump);
                if let Some(earlier) = &found.operator {
                    operator.fill_from(earlier);
                    let title = format!("{OPERATOR} {}", earlier.manifest.name());
                    let fields = OtherFields::of_operator(earlier, false);
                    found.others.insert(title.into(), fields);
                }
                found.operator = Some(operator);
            }
        }
        if let Some(operator) = &mut found.operator {
            operator.is_openshift |= manifests.iter().any(openshift::is_subscription);
        }
        found.operators_version = installers.into_iter().find_map(FoundVersion::of_operator);
        if found.operator.as_ref().is_some_and(Operator::is_stock) {
            found.add_version(found.operators_version.clone());
        }
        if input == Input::Dump {
            found.prefer_installed_version();
        }
        found.run_operator();
        found
    }

    /// If the operator refuses the version in the spec, the status has the version that is running.
    fn prefer_installed_version(&mut self) {
        if let (Some(operator), Some(found)) = (&self.operator, &mut self.version) {
            let installed = operator.manifest.body["status"]["version"].text();
            if series_between(&installed, &found.text) > 1 {
                found.text = installed;
            }
        }
    }

    fn add_config_maps(&mut self, manifests: Vec<&Manifest>, input: Input) {
        let (own, others): (Vec<&Manifest>, Vec<&Manifest>) = manifests
            .into_iter()
            .partition(|manifest| manifest.namespace == self.namespace());
        let mut likely_namespace = None;
        if input == Input::Config && own.is_empty() && self.namespace.is_none() {
            likely_namespace = system_namespace::likeliest(&others);
        }
        for manifest in others {
            if input == Input::Dump || system_namespace::belongs_to_another_product(manifest) {
                continue;
            }
            let may_be_own = !manifest.has_certain_namespace()
                || likely_namespace.as_ref() == Some(&manifest.namespace);
            if input == Input::Config && may_be_own && is_modelled(manifest.name()) {
                self.add_config_map(manifest, input);
            } else {
                self.in_other_namespaces.push(manifest.clone());
            }
        }
        for manifest in own {
            self.add_config_map(manifest, input);
        }
    }

    fn add_config_map(&mut self, manifest: &Manifest, input: Input) {
        let map = ConfigMap::of(manifest, &FieldPath::of(&["data"]), input == Input::Dump);
        self.plain.insert(manifest.name().into(), map);
        let fields = OtherFields::of_config_map(manifest);
        self.others.insert(manifest.name().into(), fields);
        self.add_version(FoundVersion::of(manifest));
    }

    fn add_version(&mut self, found: Option<FoundVersion>) {
        let Some(found) = found else {
            return;
        };
        let best = self.version.as_ref();
        if best.is_none_or(|best| found.outranks(best)) {
            self.version = Some(found);
        }
    }

    fn run_operator(&mut self) {
        self.maps = match &self.operator {
            Some(operator) => operator.written_over(&self.plain),
            None => self.plain.clone(),
        };
        if let Some(operator) = &self.operator {
            let fields = OtherFields::of_operator(operator, true);
            self.others.insert(OPERATOR.into(), fields);
        }
    }

    /// Takes from `fallback` each ConfigMap that is not here, and the version if it has better evidence.
    pub(crate) fn or(mut self, fallback: &Self) -> Self {
        for (name, map) in &fallback.maps {
            self.maps.entry(name.clone()).or_insert_with(|| map.clone());
        }
        for (name, fields) in &fallback.others {
            let entry = self.others.entry(name.clone());
            entry.or_insert_with(|| fields.clone());
        }
        self.operator = self.operator.or_else(|| fallback.operator.clone());
        self.namespace = self.namespace.or_else(|| fallback.namespace.clone());
        self.operators_version = self
            .operators_version
            .or_else(|| fallback.operators_version.clone());
        if fallback.evidence() > self.evidence() {
            self.version = fallback.version.clone();
        }
        self
    }

    /// The settings of a cluster that has `existing`, once these are applied to it and its operator has run.
    pub(crate) fn applied_to(mut self, existing: &Self) -> Self {
        for (name, map) in &existing.plain {
            let kept = match (&self.operator, &existing.operator) {
                _ if map.is_authored => map.clone(),
                (Some(new), Some(old)) => old.without_own_keys(name, map, new),
                // It is unknown which of its keys an earlier KnativeServing set, so all are assumed to come from one.
                (Some(new), None) if new.sections.contains_key(name) => continue,
                _ => map.clone(),
            };
            self.plain.entry(name.clone()).or_insert(kept);
        }
        if let (Some(new), Some(old)) = (&mut self.operator, &existing.operator) {
            new.is_openshift |= old.is_openshift;
            if old.is_in_dump {
                // A ConfigMap whose section is removed is known to be empty, which differs from being unknown.
                for (name, section) in &old.sections {
                    let entry = self.plain.entry(name.clone());
                    entry.or_insert_with(|| section.with_data(Map::new()));
                }
            } else {
                new.fill_from(old);
            }
        }
        self.in_other_namespaces
            .extend_from_slice(&existing.in_other_namespaces);
        let leaves_version_to_operator = self.operator.as_ref().is_some_and(Operator::is_stock)
            && self.evidence() != Some(Evidence::Operator);
        let mut merged = self.or(existing);
        // Without `spec.version`, the operator installs its own release, whichever one is installed now.
        if let (Some(own), Some(found)) = (&merged.operators_version, &merged.version)
            && leaves_version_to_operator
            && series_between(&own.text, &found.text) > 0
        {
            merged.version = Some(own.clone());
        }
        merged.run_operator();
        merged
    }

    /// Restores what the operator had installed `before`, since it refuses this KnativeServing. The difference between
    /// the two manifests is still reported.
    pub(crate) fn keep_installation(&mut self, before: &mut Self) {
        let (Some(old), Some(new)) = (&before.operator, &self.operator) else {
            return;
        };
        let [then, now] = [(old, &*before), (new, &*self)].map(|(operator, settings)| {
            let mut fields = OtherFields::of_operator(operator, false);
            let own = settings.operators_version.as_ref().map(|it| &it.text);
            fields.values.set("version of the operator", own);
            fields
        });
        let authored = std::mem::take(&mut self.plain)
            .into_iter()
            .filter(|(_, map)| map.is_authored);
        self.plain = before.plain.clone();
        self.plain.retain(|_, map| !map.is_authored);
        self.plain.extend(authored);
        self.operator = before.operator.clone();
        self.version = before.version.clone();
        self.run_operator();
        before.others.insert(OPERATOR.into(), then);
        self.others.insert(OPERATOR.into(), now);
    }

    /// Whether both have a KnativeServing, with the same name and namespace.
    pub(crate) fn has_the_knative_serving_of(&self, other: &Self) -> bool {
        let name = |it: &Self| it.other_value(OPERATOR, "metadata.name");
        self.has_operator() && name(self) == name(other)
    }

    pub(super) fn operators_release(&self) -> Option<&'static Release> {
        Release::find(&self.operators_version.as_ref()?.text).ok()
    }

    /// Gives one key the value that it has in `other`, or removes it.
    pub(crate) fn copy_key(&mut self, other: &Self, name: &str, key: &str) {
        let Some(map) = self.get(name).or(other.get(name)) else {
            return;
        };
        let data = self.get(name).map(|own| own.data.clone());
        let data = data.unwrap_or_default().with(key, other.value(name, key));
        self.maps.insert(name.into(), map.with_data(data));
    }

    /// Changes each ConfigMap's data for display. The settings that were parsed from it stay the same.
    pub(crate) fn rewrite(&mut self, change: impl Fn(&Value) -> Value) {
        for config_map in self.maps.values_mut() {
            config_map.data = change(&config_map.data.clone().into()).map().clone();
        }
        for fields in self.others.values_mut() {
            fields.values = change(&fields.values.clone().into()).map().clone();
        }
    }

    /// Whether all of the `CENTRAL` ConfigMaps are missing. Others may be present.
    pub fn is_empty(&self) -> bool {
        !CENTRAL.iter().any(|name| self.maps.contains_key(*name))
    }

    /// The ConfigMaps and the KnativeServing that a plan depends on, as a message names them.
    pub(crate) fn modelled_names(&self) -> Vec<String> {
        let names = self.maps.keys().filter(|name| is_modelled(name));
        let operator = self.has_operator().then(|| "the KnativeServing".into());
        names
            .map(|name| format!("`{name}`"))
            .chain(operator)
            .collect()
    }

    pub(crate) fn has_operator(&self) -> bool {
        self.operator.is_some()
    }

    /// Whether OpenShift Serverless's default applies to a setting in `config-network`. `keys` are its spellings.
    pub(super) fn is_left_to_openshift(&self, keys: &[&str]) -> bool {
        let is_set = |key: &&str| self.value(NETWORK, key).exists();
        self.is_openshift() && !keys.iter().any(is_set)
    }

    pub(crate) fn is_openshift(&self) -> bool {
        self.operator.as_ref().is_some_and(|it| it.is_openshift)
    }

    /// Where a user writes the settings of the ConfigMap of this name, for a remedy.
    pub(crate) fn where_to_write(&self, name: &str) -> String {
        if self.has_operator() {
            format!(
                "`spec.config.{}` of the KnativeServing",
                without_prefix(name)
            )
        } else {
            format!("the ConfigMap `{name}` in {}", quote(self.namespace()))
        }
    }

    /// The namespace that Knative runs in.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(SYSTEM_NAMESPACE)
    }

    /// The cluster's domain, if a KnativeServing names it.
    pub(crate) fn cluster_domain(&self) -> Option<&str> {
        self.operator.as_ref()?.cluster_domain()
    }

    pub fn get(&self, name: &str) -> Option<&ConfigMap> {
        self.maps.get(name)
    }

    /// The value of a key. Null if it is not set.
    pub fn value(&self, name: &str, key: &str) -> Value {
        self.get(name).map(|map| &map.data[key]).into()
    }

    /// The sorted (ConfigMap name, key) pairs whose values differ.
    pub(crate) fn changed_keys(&self, other: &Self) -> Vec<(Text, Text)> {
        let mut changed = BTreeSet::new();
        for (name, map) in self.maps.iter().chain(&other.maps) {
            for key in map.data.keys() {
                if key != EXAMPLE && self.value(name, key) != other.value(name, key) {
                    changed.insert((name.clone(), key.clone()));
                }
            }
        }
        changed.into_iter().collect()
    }

    pub(crate) fn other_fields(&self, name: &str) -> Option<&OtherFields> {
        self.others.get(name)
    }

    /// Like [`Self::value`], for [`OtherFields`].
    pub(crate) fn other_value(&self, name: &str, path: &str) -> Value {
        self.others.get(name).map(|it| &it.values[path]).into()
    }

    /// Like [`Self::changed_keys`], for [`OtherFields`].
    pub(crate) fn changed_other_fields(&self, other: &Self) -> BTreeSet<(Text, Text)> {
        let mut changed = BTreeSet::new();
        for (name, fields) in self.others.iter().chain(&other.others) {
            for path in fields.values.keys() {
                if self.other_value(name, path) != other.other_value(name, path) {
                    changed.insert((name.clone(), path.clone()));
                }
            }
        }
        changed
    }

    pub(crate) fn evidence(&self) -> Option<Evidence> {
        self.version.as_ref().map(|found| found.evidence)
    }

    /// Whether the same field names a different version. Adding or removing a KnativeServing's `spec.version` counts
    /// too.
    pub(crate) fn has_another_version_than(&self, other: &Self) -> bool {
        match (&self.version, &other.version) {
            (Some(ours), Some(theirs)) if ours.evidence == theirs.evidence => {
                ours.text.trim_start_matches('v') != theirs.text.trim_start_matches('v')
            }
            (Some(only), None) | (None, Some(only)) => only.evidence == Evidence::Operator,
            _ => false,
        }
    }
}
