//! Everything that determines the objects of a remote base or chart. If the remote part is not fetched, comparing these
//! inputs is the only way to tell whether a change affects it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::input::{ContentHints, is_knative_address, path};
use crate::kube::Manifest;
use crate::value::Value;
use crate::workspace::build::read_patch;
use crate::workspace::declared::RepoResolver;
use crate::workspace::inputs::{
    Files, KustomizeGraph, Member, RESOURCE_KEYS, Remote, dependency_name, in_values,
    in_values_file, is_component, kustomization_in, nested,
};
use crate::workspace::unit::{Recipe, Unit, Values};
use crate::yaml::{self, PATCH_KEYS};

/// Kinds that are often patched in an installation of Knative, and that do not affect the plan.
const UNPLANNED_KINDS: [&str; 3] = [
    "Deployment",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
];

#[derive(Default)]
pub(super) struct RemoteInputs {
    /// It is only compared, and may hold secrets.
    pub content: Vec<Value>,
    /// The files that `content` comes from.
    pub files: Vec<String>,
    /// Whether a patch is for a Knative object that the unit itself lacks.
    pub has_knative_patch: bool,
}

/// Whether its address, its name or its values show a sign of Knative.
pub(super) fn shows_knative(unit: &Unit, remote: &Remote) -> bool {
    let layers = value_layers(unit, remote);
    let mut values = layers
        .iter()
        .flat_map(|it| find(it, dependency_name(&remote.entry)));
    let mut files = remote.local_files.iter();
    remote.has_knative_address()
        || is_knative_address(dependency_name(&remote.entry))
        || in_values(&remote.entry["valuesInline"])
        || values.any(in_values)
        || files.any(|file| in_values_file(&unit.files, file))
        || is_a_knative_folder_here(&unit.files, &remote.address)
}

/// A kustomization may pin a base of its own repository, as in `URL//base?ref=v1`.
fn is_a_knative_folder_here(files: &Files, address: &str) -> bool {
    let address = address.split('?').next().unwrap_or_default();
    address.match_indices('/').any(|(end, _)| {
        let (url, folder) = (&address[..end], address[end..].trim_start_matches('/'));
        let graph = || KustomizeGraph::read(files, folder, None, false);
        kustomization_in(files, folder).is_some()
            && graph().inputs.hints(files).shows_knative()
            && RepoResolver::new(&files.tree, &[]).is_this_repository(files, url, folder)
    })
}

impl RemoteInputs {
    /// What is fetched, and the files that its entry names.
    pub(crate) fn of(files: &Files, remote: &Remote) -> Self {
        let mut inputs = Self::default();
        inputs.content.push(remote.entry.clone());
        inputs.files.push(remote.file.clone());
        for file in &remote.local_files {
            inputs.add_file(files, file);
        }
        if remote.is_dependency() {
            // Where the entry gives a range of versions, the lock file picks one.
            let lock = remote.file.trim_end_matches("yaml").to_owned() + "lock";
            let locked = files.value(&lock);
            let entries = locked["dependencies"].items().iter();
            let own = entries.filter(|it| it["name"] == remote.entry["name"]);
            inputs.content.extend(own.map(|it| it["version"].clone()));
            inputs.files.push(lock);
        }
        inputs
    }

    /// Like `of`, plus all the values and edits that the unit applies to the remote part. `built` are the unit's other
    /// objects.
    pub(crate) fn with_edits(unit: &Unit, remote: &Remote, built: &[Manifest]) -> Self {
        let mut inputs = Self::of(&unit.files, remote);
        inputs.content.push(unit.namespace.as_str().into());
        inputs.files.push(unit.declared_in.clone());
        inputs.add_values(unit, remote);
        match &unit.recipe {
            Recipe::Kustomize(recipe) => {
                let graph = recipe.graph(&unit.files);
                inputs.add_kustomizations(&unit.files, &graph, remote, built);
            }
            Recipe::Helm(recipe) => {
                inputs.content.push(recipe.release.as_str().into());
                inputs.content.extend(recipe.post_renderers.clone());
                let files = recipe.all_values().filter_map(Values::file);
                inputs.files.extend(files.map(String::from));
                inputs.files.push(path::join(&recipe.chart, "values.yaml"));
            }
            _ => {}
        }
        if let Some(post_build) = unit.declaration().map(|it| &it.post_build) {
            let metadata = [&post_build.labels, &post_build.annotations];
            // The labels that name the owner change when a folder only moves to another Kustomization.
            let names_owner = |key: &str| key.contains(".toolkit.fluxcd.io/name");
            let metadata = metadata.map(|it| Value::Map(it.without(names_owner)));
            inputs.content.extend(metadata);
            // Knative's own releases have no variables in them.
            let is_release = remote.address.contains("/releases/download/");
            let edits = inputs.to_text();
            for (name, value) in &post_build.variables {
                if !is_release || edits.contains(name) {
                    inputs
                        .content
                        .push(format!("{name}={}", value.text()).into());
                }
            }
        }
        inputs
    }

    pub(crate) fn to_text(&self) -> String {
        Value::from_iter(&self.content).to_string()
    }

    fn add_file(&mut self, files: &Files, file: &str) {
        self.content.push(files.text(file).into());
        self.files.push(file.to_owned());
    }

    /// A dependency gets its own values and the global ones, and its `condition` or `tags` may disable it.
    fn add_values(&mut self, unit: &Unit, remote: &Remote) {
        let entry = &remote.entry;
        let mut key_paths = vec![
            dependency_name(&remote.entry).to_owned(),
            "global".to_owned(),
        ];
        let conditions = entry["condition"].str().split(',');
        key_paths.extend(conditions.map(|it| it.trim().into()));
        let tags = entry["tags"].items().iter();
        key_paths.extend(tags.map(|tag| format!("tags.{}", tag.str())));
        for layer in value_layers(unit, remote) {
            for key_path in &key_paths {
                let found = find(&layer, key_path).into_iter();
                self.content.extend(found.map(|it| nested(key_path, it)));
            }
        }
        if remote.is_dependency() {
            let defaults = path::join(path::parent(&remote.file), "values.yaml");
            self.files.push(defaults);
        }
    }

    fn add_kustomizations(
        &mut self,
        files: &Files,
        graph: &KustomizeGraph,
        remote: &Remote,
        built: &[Manifest],
    ) {
        let written = graph.objects(files);
        let local = BTreeSet::from_iter(written.iter().map(|it| (it.kind_name(), it.name())));
        for member in modifying_members(graph, remote) {
            let mut edits = member.body.clone();
            for key in RESOURCE_KEYS.into_iter().chain(["apiVersion", "kind"]) {
                edits.remove(key);
            }
            if !remote.is_dependency() {
                edits.remove("helmCharts");
            }
            for key in PATCH_KEYS {
                for patch in edits.remove(key).items() {
                    self.add_patch(files, member, patch, &local, built);
                }
            }
            // These copy fields from any object.
            if edits["replacements"].exists() || edits["vars"].exists() {
                graph.resources().for_each(|it| self.add_file(files, it));
            }
            let named = KustomizeGraph::read(files, &member.folder, Some(&edits), false).inputs;
            for file in named.paths().filter(|it| *it != member.file) {
                self.add_file(files, file);
            }
            self.files.push(member.file.clone());
            self.content.extend((!edits.is_empty()).then_some(edits));
        }
    }

    /// Ignores a patch whose target is one of the `local` objects, which are given by kind and name.
    fn add_patch(
        &mut self,
        files: &Files,
        member: &Member,
        entry: &Value,
        local: &BTreeSet<(&str, &str)>,
        built: &[Manifest],
    ) {
        let (file, documents) = read_patch(files, member, entry);
        let target = &entry["target"];
        for patch in documents.into_iter().map(|it| it.body) {
            let (kind, name) = match target.exists() {
                true => (target["kind"].str(), target["name"].str()),
                false => (patch["kind"].str(), patch["metadata"]["name"].str()),
            };
            let fits = |it: &&Manifest| it.kind_name() == kind;
            // When the remote base is skipped, a patch of one of its `config-*` ConfigMaps is output as the ConfigMap
            // itself, unless the patch has a target.
            let is_built = built.iter().filter(fits).any(|it| it.name() == name);
            let is_local = local.contains(&(kind, name)) || (is_built && !target.exists());
            if is_local || UNPLANNED_KINDS.contains(&kind) {
                continue;
            }
            let hints = ContentHints::of(&format!("{target} {patch}"));
            self.has_knative_patch |= !name.is_empty()
                && !is_built
                && (hints.names_serving_api || (kind == "Service" && hints.mentions_knative));
            self.content.extend([target.clone(), patch]);
            self.files.extend(file.clone());
        }
    }
}

/// The kustomization that lists a remote part, those that include it, and the components.
fn modifying_members<'a>(graph: &'a KustomizeGraph, remote: &Remote) -> Vec<&'a Member> {
    let lists_it = |it: &&Member| {
        it.file == remote.file || (remote.is_dependency() && it.body["helmCharts"].exists())
    };
    let members = || graph.members.iter();
    let mut pending = Vec::from_iter(members().filter(lists_it));
    let mut folders = FxHashSet::default();
    while let Some(inner) = pending.pop() {
        if folders.insert(&inner.folder) {
            pending.extend(members().filter(|outer| outer.included.contains(&inner.folder)));
        }
    }
    Vec::from_iter(members().filter(|it| folders.contains(&it.folder) || is_component(&it.body)))
}

/// The values of the chart that depends on a remote one, and those that its release is given.
fn value_layers(unit: &Unit, remote: &Remote) -> Vec<Value> {
    if !remote.is_dependency() {
        return Vec::new();
    }
    let defaults = unit.files.default_values(path::parent(&remote.file));
    [vec![defaults], release_values(unit)].concat()
}

/// Each values file, text and `--set` of a release, with its chart's defaults.
pub(super) fn release_values(unit: &Unit) -> Vec<Value> {
    let (Some(recipe), files) = (unit.recipe.helm(), &unit.files) else {
        return Vec::new();
    };
    let mut layers = vec![files.default_values(&recipe.chart)];
    layers.extend(recipe.values.iter().map(|values| match values {
        Values::File(file) => files.value(file),
        Values::Text(text) => yaml::read_value(text).unwrap_or_default(),
    }));
    for (name, values) in &recipe.value_files {
        layers.push(nested(name, &values.text(files).into()));
    }
    for argument in &recipe.arguments {
        let setting = argument.split_once('=').and_then(|it| it.1.split_once('='));
        layers.extend(setting.map(|(name, value)| nested(name, &value.into())));
    }
    layers
}

/// The values at a dotted path, from any depth, since the chart that has the dependency may be a subchart.
fn find<'a>(values: &'a Value, key_path: &str) -> Vec<&'a Value> {
    let own = key_path.split('.').fold(values, |it, key| &it[key]);
    if own.exists() {
        return vec![own];
    }
    let inner = values.map().iter();
    inner.flat_map(|(_, it)| find(it, key_path)).collect()
}
