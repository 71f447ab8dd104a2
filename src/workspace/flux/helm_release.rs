//! Turns a HelmRelease whose chart is in this repository into a unit.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::derived_secrets::{scrambled, scrambled_values};
use super::kustomization::add_patches;
use super::objects::{DataReference, HelmChartSpec, HelmRelease, HelmReleaseSpec, WithSpec};
use super::source::{self, SourceRequest};
use super::{references, validation};
use crate::diagnostic::quote;
use crate::hex::hex;
use crate::input::path;
use crate::kube::tracking;
use crate::value::{Value, object, omit_empty};
use crate::workspace::declared::{Context, Declared, Expanded};
use crate::workspace::inputs::{Chart, PathPatterns};
use crate::workspace::unit::{DataValue, Declaration, FoundBy, HelmRecipe, Recipe, Unit, Values};
use crate::workspace::unplanned::Unplanned;
use crate::yaml;

/// Helm's limit on the length of a release name.
const MAX_RELEASE_NAME_LENGTH: usize = 53;

/// The parts of a release that each entry of `valuesFrom` adds to.
struct ReleaseParts<'a> {
    context: &'a Context<'a>,
    declared: &'a mut Declared,
    declaration: Declaration,
    recipe: HelmRecipe,
    /// Each values file and `--set` argument that comes from a Secret, with its scrambled form.
    scrambled: BTreeMap<String, String>,
    /// For the entries whose values cannot be read.
    unknown: Vec<Unplanned>,
}

pub(super) fn expand(context: &Context, declared: &mut Declared) -> Expanded {
    let object = context.object;
    let helm_release: Arc<HelmRelease> = Arc::new(context.decode(object)?);
    let spec = &helm_release.spec;
    let chart_ref = spec.chart_ref.as_ref();
    let to_helm_chart = chart_ref.filter(|it| it.kind == "HelmChart");
    let helm_chart = to_helm_chart.and_then(|it| source::named(it, context));
    let mut referenced: Option<HelmChartSpec> = None;
    if let Some(helm_chart) = &helm_chart {
        let chart = referenced.insert(context.decode::<WithSpec<_>>(helm_chart)?.spec);
        chart.source_ref.namespace = chart_ref.and_then(|it| it.namespace.clone());
    }
    let chart = referenced.as_ref().unwrap_or(&spec.chart.spec);
    let written_path = chart.chart.trim_start_matches('/');
    let direct = chart_ref.filter(|_| referenced.is_none());
    let request = SourceRequest {
        context,
        reference: direct.unwrap_or(&chart.source_ref),
        path: written_path,
        helm_chart: helm_chart.as_ref(),
        data: &spec.values_from,
    };
    let (cluster, target) = (spec.kube_config.cluster(), &spec.target_namespace);
    let values_files = chart.values_files.iter().chain(&chart.values_file);
    let others = target.iter().chain(&cluster).chain([&spec.release_name]);
    request.check_filled_in(values_files.clone().chain(others))?;
    let source = request.find(declared)?;
    let files = &source.revision.files;
    let folder = files.real_path(written_path);
    let namespace = target.as_deref().unwrap_or(&object.namespace);

    let mut recipe = HelmRecipe::new(&folder, &release_name(object.name(), spec), namespace);
    recipe.post_renderers = post_renderers(spec);
    for file in values_files {
        recipe.drops_default_values = true;
        if files.is_file(file) || !chart.ignore_missing_values_files {
            recipe.values.push(Values::File(path::join("", file)));
        }
    }
    let mut declaration = Declaration::new(helm_release.clone(), object);
    let metadata = &spec.common_metadata;
    declaration.post_build = metadata.post_build(object, tracking::HELM_CONTROLLER);
    declaration
        .post_build
        .add_release(&recipe.release, namespace);
    if chart.reconcile_strategy != "Revision" {
        declaration.chart_version = Some(Chart::read(files, &folder).metadata["version"].clone());
    }
    let mut parts = ReleaseParts {
        context,
        declared,
        declaration,
        recipe,
        scrambled: BTreeMap::new(),
        unknown: Vec::new(),
    };
    for reference in &spec.values_from {
        parts.add_values_from(reference);
    }
    if let Some(values) = &spec.values {
        let text = yaml::to_string(&values.0);
        parts.recipe.values.push(Values::Text(text));
    }
    parts.declaration.scrambled = parts.scrambled_recipe();

    let recipe = Recipe::Helm(parts.recipe);
    let mut unit = context.unit(files, recipe, written_path, Some(namespace));
    let declared = parts.declared;
    for mut item in parts.unknown {
        if !source.revision.is_pinned {
            item = item.with_unknown_values(&folder);
        }
        declared
            .unplanned
            .push(item.about_knative(unit.may_hold_knative()));
    }
    if let Some(recipe) = validation::outside_sparse_checkout(&unit, &source) {
        unit.recipe = recipe;
    }
    declared.add_unit(unit, parts.declaration, cluster, &source.revision, context);
    Ok(())
}

/// Marks a changed release as an upgrade, which a chart sees in `.Release.IsUpgrade`. This is only for Flux: Argo CD
/// always renders a chart as a first install.
pub(crate) fn mark_upgrade(base: &Unit, head: &mut Unit) {
    let (Some(before), Some(earlier), Recipe::Helm(after), FoundBy::GitOps(later)) = (
        base.recipe.helm(),
        base.declaration(),
        &mut head.recipe,
        &mut head.found_by,
    ) else {
        return;
    };
    let is_same_release = earlier.deployer.is_helm_release()
        && later.deployer.is_helm_release()
        && (&before.release, &before.namespace) == (&after.release, &after.namespace);
    let is_changed = before != after
        || !base.inputs.is_same_as(&head.inputs)
        || earlier.post_build != later.post_build;
    for recipe in later.scrambled.iter_mut().chain([after]) {
        recipe.is_upgrade |= is_same_release && is_changed;
    }
}

impl ReleaseParts<'_> {
    /// A ConfigMap may repeat a Secret's text, so every occurrence is replaced.
    fn scrambled_recipe(&self) -> Option<HelmRecipe> {
        let mut recipe = self.recipe.clone();
        let texts = recipe.values.iter_mut().filter_map(Values::text_mut);
        for text in texts.chain(&mut recipe.arguments) {
            if let Some(other) = self.scrambled.get(text) {
                text.clone_from(other);
            }
        }
        (recipe != self.recipe).then_some(recipe)
    }

    /// Mirrors `ChartValuesFromReferences`.
    fn add_values_from(&mut self, reference: &DataReference) {
        let (name, post_build) = (reference.title(), &mut self.declaration.post_build);
        let key = reference.values_key.as_deref().unwrap_or("values.yaml");
        let target = reference.target_path.as_deref();
        let referenced = references::find(reference, self.context);
        if referenced.is_none() {
            self.declared
                .missing_references
                .insert(reference.name.clone());
        }
        let argument = |text: &str| Some(assignment(target?, text, reference.literal));
        let text = match referenced.as_ref().and_then(|it| it.data.get(key)) {
            Some(DataValue::Plain(text)) => text,
            Some(DataValue::Secret(text)) => {
                post_build.add_secret_values(target, text);
                let arguments = argument(text).zip(argument(&scrambled(text)));
                let (real, other) =
                    arguments.unwrap_or_else(|| (text.clone(), scrambled_values(text)));
                self.scrambled.insert(real, other);
                text
            }
            Some(DataValue::Encrypted(ciphertext)) => {
                let files = referenced.iter().flat_map(|it| it.files.clone()).collect();
                return self.add_unknown(format!("{name}, which is encrypted"), ciphertext, files);
            }
            None if reference.optional => {
                let absent = referenced.is_none().then_some((name, true));
                return post_build.absent_sources.extend(absent);
            }
            None => {
                let what = format!("{name}, which no file here has with the key {}", quote(key));
                let fingerprint = format!("{name} {key} {}", target.unwrap_or_default());
                return self.add_unknown(
                    what,
                    &fingerprint,
                    reference.candidate_files(self.context),
                );
            }
        };
        match argument(text) {
            Some(argument) => self.recipe.arguments.push(argument),
            None => self.recipe.values.push(Values::Text(text.clone())),
        }
        let written = referenced.into_iter().flat_map(|it| it.written);
        self.declaration.overrides.splice(1..1, written);
    }

    /// `fingerprint` and `inputs` change if the values do.
    fn add_unknown(&mut self, what: String, fingerprint: &str, inputs: Vec<String>) {
        let name = self.context.object.title();
        let reason = format!("{name} takes values from {what}, and is planned without them");
        let remedy = "check that they set nothing of a Knative object, then silence this with `allow: [not-planned]`";
        let (part, paths) = (fingerprint.into(), PathPatterns::default());
        let item = self.context.unplanned(&part, paths, &reason, remedy);
        self.unknown.push(item.with_inputs(inputs));
    }
}

/// A value in quotes is a string, and any other is read as `--set` reads it.
fn assignment(target: &str, text: &str, is_literal: bool) -> String {
    if is_literal {
        return format!("--set-literal={target}={text}");
    }
    let unquoted = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    match unquoted('\'').or(unquoted('"')) {
        Some(string) => format!("--set-string={target}={string}"),
        None => format!("--set={target}={text}"),
    }
}

fn post_renderers(spec: &HelmReleaseSpec) -> Vec<Value> {
    let mut kustomizations = Vec::new();
    for edits in spec.post_renderers.iter().flat_map(|it| &it.kustomize) {
        let images: Value = edits.images.iter().map(|it| &it.0).collect();
        let mut kustomization = object! { images: omit_empty(images) };
        add_patches(&mut kustomization, edits);
        kustomizations.push(kustomization);
    }
    kustomizations
}

/// Mirrors `GetReleaseName` and `ShortenName`.
fn release_name(own: &str, spec: &HelmReleaseSpec) -> String {
    let target = spec.target_namespace.as_deref().unwrap_or_default();
    let name = match (spec.release_name.as_str(), target) {
        ("", "") => own.to_owned(),
        ("", target) => format!("{target}-{own}"),
        (given, _) => given.to_owned(),
    };
    if name.len() <= MAX_RELEASE_NAME_LENGTH {
        return name;
    }
    let start: String = name.chars().take(40).collect();
    format!("{start}-{}", hex(&Sha256::digest(&name)[..6]))
}
