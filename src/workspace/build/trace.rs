//! Tracing the objects that come out of a build to the files that went in.
//!
//! kustomize can report each object's origin, but only in an annotation, which a replacement may copy into the object.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::input::{is_for_serving, is_serving_object, path};
use crate::kube::{Kind, Manifest};
use crate::lint::{delivers_events, is_admission_policy, is_traffic_policy};
use crate::value::Value;
use crate::workspace::inputs::{
    Chart, DependencySource, Files, KustomizeGraph, Member, dependency_name, is_component,
};
use crate::workspace::unit::{HelmRecipe, Values};
use crate::yaml::{self, Origin, Patch, Provenance};

type Written = (Value, Origin);

/// Whether a diagnostic may point at this object: a Knative object, a policy, or a resource of Argo CD or Flux.
fn is_traced(manifest: &Manifest) -> bool {
    let api_version = manifest.api_version();
    is_for_serving(manifest)
        || delivers_events(manifest)
        || is_traffic_policy(manifest)
        || is_admission_policy(manifest)
        || manifest.kind_name() == "ConfigMap"
        || manifest.body["imagePullSecrets"].exists()
        || api_version.starts_with("argoproj.io/")
        || manifest.body["metadata"]["labels"]["argocd.argoproj.io/secret-type"].exists()
        || api_version.contains(".fluxcd.io/")
        || manifest.kind().is_some_and(Kind::is_policy)
}

pub(super) fn to_kustomization(files: &Files, graph: &KustomizeGraph, manifests: &mut [Manifest]) {
    let (Some(top), true) = (graph.members.last(), manifests.iter().any(is_traced)) else {
        return;
    };
    let mut resources = Vec::new();
    for (position, member) in graph.members.iter().enumerate() {
        let listed = member.resources.iter();
        for file in listed.filter(|file| may_be_traced(files, file)) {
            let manifests = files.manifests(file);
            resources.extend(manifests.iter().map(|it| (file, it.clone(), position)));
        }
    }
    let layers = Layers::of(files, graph);
    let defaults = |chart: &String| files.first_document(&path::join(chart, "values.yaml"));
    let values = Vec::from_iter(graph.charts.iter().filter_map(defaults));

    for manifest in manifests.iter_mut().filter(|manifest| is_traced(manifest)) {
        let original = resources
            .iter()
            .filter(|(_, it, _)| may_have_become(it, manifest))
            .max_by_key(|(_, it, _)| (it.name().len(), it.namespace == manifest.namespace));
        let file = match original {
            Some((file, ..)) => file.as_str(),
            None => only_definition(files, graph, manifest).unwrap_or(&top.file),
        };
        let Some(file) = files.source(file) else {
            continue;
        };
        let passed = layers.layers_that_can_edit(original.map(|(.., position)| *position));
        let kustomizations = passed.iter().filter_map(|it| it.kustomization.as_ref());
        let provenance = Provenance {
            built: manifest.body.clone(),
            file,
            original: original.map(|(_, written, _)| as_written(written)),
            patches: passed.iter().map(|it| Arc::clone(&it.patches)).collect(),
            overrides: kustomizations.chain(&values).cloned().collect(),
        };
        manifest.origin = manifest.origin.clone().built_from(provenance);
    }
}

/// The kustomizations of a build, in the order of its members.
struct Layers(Vec<Layer>);

struct Layer {
    kustomization: Option<Written>,
    patches: Arc<[Patch]>,
    /// The indices of the kustomizations that include this one, and of the components that it includes.
    listed_by: Vec<usize>,
    components: Vec<usize>,
}

impl Layers {
    fn of(files: &Files, graph: &KustomizeGraph) -> Self {
        let members = &graph.members;
        let positions: FxHashMap<_, _> = members.iter().map(|it| &it.folder).zip(0..).collect();
        let mut layers: Vec<Layer> = members.iter().map(|it| Layer::of(files, it)).collect();
        for (position, member) in members.iter().enumerate() {
            for &inner in member.included.iter().filter_map(|it| positions.get(it)) {
                let inner: usize = inner;
                layers[inner].listed_by.push(position);
                if is_component(&members[inner].body) {
                    layers[position].components.push(inner);
                }
            }
        }
        Self(layers)
    }

    /// The kustomizations that can edit a resource of the one at `start`, in reverse order of application. With no
    /// `start`, all of them.
    fn layers_that_can_edit(&self, start: Option<usize>) -> Vec<&Layer> {
        let Some(start) = start else {
            return self.0.iter().rev().collect();
        };
        let mut passed = BTreeSet::new();
        let mut pending = vec![(start, true)];
        while let Some((position, goes_up)) = pending.pop() {
            if passed.insert((position, goes_up)) {
                let layer = &self.0[position];
                pending.extend(layer.components.iter().map(|it| (*it, false)));
                if goes_up {
                    pending.extend(layer.listed_by.iter().map(|it| (*it, true)));
                }
            }
        }
        let positions: BTreeSet<usize> = passed.into_iter().map(|(it, _)| it).collect();
        positions.into_iter().rev().map(|it| &self.0[it]).collect()
    }
}

impl Layer {
    fn of(files: &Files, member: &Member) -> Self {
        let kustomization = files.first_document(&member.file);
        let read_file = |relative: &str| documents(files, &path::join(&member.folder, relative));
        let patches_in = |it| Patch::listed_in(it, &read_file);
        Self {
            patches: kustomization.iter().flat_map(patches_in).collect(),
            kustomization,
            listed_by: Vec::new(),
            components: Vec::new(),
        }
    }
}

/// The templates and values of one chart.
pub(super) struct Templates<'a> {
    pub files: &'a Files,
    pub recipe: &'a HelmRecipe,
}

impl<'a> Templates<'a> {
    /// The file to show in messages for a template. For a packaged chart, that is the chart itself.
    pub(crate) fn file_of(&self, template: &str) -> String {
        let (charts, inside) = self.enclosing_charts(template);
        let chart = charts.last().unwrap_or(&self.recipe.chart);
        let tree = &self.files.tree;
        let mut candidates = [inside, "Chart.yaml"].into_iter();
        let relative = candidates.find(|it| tree.is_file(chart, it));
        tree.name(&relative.map_or(chart.clone(), |relative| tree.resolve(chart, relative).path))
    }

    /// `template` is as Helm names it: `CHART/charts/DEPENDENCY/templates/FILE`.
    pub(crate) fn trace(&self, template: &str, manifests: &mut [Manifest]) {
        if !manifests.iter().any(is_traced) {
            return;
        }
        let (charts, inside) = self.enclosing_charts(template);
        let innermost = charts.last().unwrap_or(&self.recipe.chart);
        // A packaged chart has no file of its own to point at.
        let read = |relative: &str| self.files.source(&path::join(innermost, relative));
        let Some(file) = read(inside).or_else(|| read("Chart.yaml")) else {
            return;
        };
        let given = self.recipe.values.iter().rev().filter_map(Values::file);
        let mut overrides = Vec::from_iter(given.filter_map(|it| self.files.first_document(it)));
        for chart in &charts {
            overrides.extend(self.files.first_document(&path::join(chart, "values.yaml")));
        }
        for manifest in manifests.iter_mut().filter(|manifest| is_traced(manifest)) {
            let provenance = Provenance {
                built: manifest.body.clone(),
                file: Arc::clone(&file),
                original: None,
                patches: Vec::new(),
                overrides: overrides.clone(),
            };
            manifest.origin = manifest.origin.clone().built_from(provenance);
        }
    }

    /// The folders of the chart and of each nested dependency that contains a template, and the template's path in the
    /// innermost chart.
    fn enclosing_charts<'t>(&self, template: &'t str) -> (Vec<String>, &'t str) {
        let mut folder = self.recipe.chart.clone();
        let mut charts = vec![folder.clone()];
        // The path starts with the chart's name, which need not be its folder's.
        let mut rest = template.split_once('/').unwrap_or_default().1;
        while let Some((name, deeper)) = rest
            .strip_prefix("charts/")
            .and_then(|it| it.split_once('/'))
        {
            let chart = Chart::read(self.files, &folder);
            let mut dependencies = chart.dependencies.iter();
            let dependency = dependencies.find(|it| dependency_name(&it.entry) == name);
            let relative = match dependency.map(|it| (&it.source, it.entry["name"].str())) {
                Some((DependencySource::Local(relative), _)) => relative.clone(),
                Some((_, own_name)) => format!("charts/{own_name}"),
                None => format!("charts/{name}"),
            };
            folder = self.files.tree.resolve(&folder, &relative).path;
            if !self.files.is_chart(&folder) {
                break;
            }
            charts.push(folder.clone());
            rest = deeper;
        }
        (charts, rest)
    }
}

/// A post-renderer keeps kinds and names, so each object is found again by those.
pub(super) fn through_post_renderers(files: &Files, before: &[Manifest], after: &mut [Manifest]) {
    for manifest in after.iter_mut().filter(|manifest| is_traced(manifest)) {
        let is_it = |it: &&Manifest| may_have_become(it, manifest) && it.name() == manifest.name();
        if let Some(before) = before.iter().find(is_it) {
            manifest.origin = rebuilt(files, before, manifest);
        }
    }
}

/// The origin of an object that was made of another, which may itself have been built.
pub(crate) fn rebuilt(files: &Files, before: &Manifest, after: &Manifest) -> Origin {
    let file = files.file_of(before);
    let Some(file) = files.source(&file) else {
        return after.origin.clone();
    };
    after.origin.clone().built_from(Provenance {
        built: after.body.clone(),
        file,
        original: Some(as_written(before)),
        patches: Vec::new(),
        overrides: Vec::new(),
    })
}

fn may_be_traced(files: &Files, file: &str) -> bool {
    let hints = files.hints(file);
    hints.mentions_knative
        || hints.has_eventing
        || hints.declares_units
        || hints.defines_config_map
        || hints.defines_policies
        || hints.defines_cluster_objects
}

/// The only file that defines a Knative object, if there is exactly one. It is used for an object whose name is in no
/// file, because a chart or a patch generated it.
fn only_definition<'a>(
    files: &Files,
    graph: &'a KustomizeGraph,
    manifest: &Manifest,
) -> Option<&'a str> {
    let edits = |it: &'a Member| it.patches.iter().chain([&it.file]);
    let is_edit = |file: &str| graph.members.iter().flat_map(edits).any(|it| it == file);
    let is_definition = |file: &&str| files.hints(file).defines_serving_object && !is_edit(file);
    let mut definitions = graph.inputs.paths().filter(is_definition);
    let first = definitions.next()?;
    (is_serving_object(manifest) && definitions.next().is_none()).then_some(first)
}

/// kustomize may have added a prefix and a suffix to the name.
fn may_have_become(written: &Manifest, built: &Manifest) -> bool {
    written.kind() == built.kind()
        && written.body["kind"] == built.body["kind"]
        && built.name().contains(written.name())
}

fn as_written(manifest: &Manifest) -> Written {
    (manifest.body.clone(), manifest.origin.clone())
}

fn documents(files: &Files, file: &str) -> Vec<Written> {
    let read = files.source(file).map(|source| yaml::read(&source));
    let valid = read.into_iter().flatten().flatten();
    valid.map(|it| (it.value, it.origin)).collect()
}
