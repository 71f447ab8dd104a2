//! Turns a HelmRelease whose chart is in this repository into a unit.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::canary::{scrambled, scrambled_values};
use super::kustomization::add_patches;
use super::objects::{DataReference, HelmChartSpec, HelmRelease, HelmReleaseSpec, WithSpec};
use super::source::{self, SourceRequest};
use super::{references, validation};
use crate::diagnostic::quote;
use crate::hex::hex;
use crate::input::path;
use crate::kube::{Manifest, tracking};
use crate::value::{Value, object, omit_empty};
use crate::workspace::declared::unreadable::decode;
use crate::workspace::declared::{Context, Declared, Expanded, PathPatterns, located_spec};
use crate::workspace::inputs::Chart;
use crate::workspace::post_build::{DataValue, PostBuild};
use crate::workspace::unit::{Declaration, HelmRecipe, Recipe, Unit, UnitSource, Values};
use crate::yaml::{self, Origin};

/// Helm's limit on the length of a release name.
const MAX_RELEASE_NAME_LENGTH: usize = 53;

/// The parts of a release that each entry of `valuesFrom` adds to.
struct ReleaseParts<'a> {
    recipe: HelmRecipe,
    /// Each values file and `--set` argument that comes from a Secret, with its canary: the same with scrambled values.
    canaries: Vec<(String, String)>,
    post_build: PostBuild,
    overrides: Vec<(Value, Origin)>,
    declared: &'a mut Declared,
    /// The entries whose values cannot be read. Each has a description, and a text and files that change if the values
    /// do.
    unknown: Vec<(String, String, Vec<String>)>,
}

pub(super) fn expand(object: &Manifest, context: &Context, declared: &mut Declared) -> Expanded {
    let helm_release: Arc<HelmRelease> = Arc::new(decode(object, context)?);
    let spec = &helm_release.spec;
    let chart_ref = spec.chart_ref.as_ref();
    let to_helm_chart = chart_ref.filter(|it| it.kind == "HelmChart");
    let helm_chart = to_helm_chart.and_then(|it| source::named(object, it, context));
    let mut referenced: Option<HelmChartSpec> = None;
    if let Some(helm_chart) = &helm_chart {
        let chart = referenced.insert(decode::<WithSpec<_>>(helm_chart, context)?.spec);
        chart.source_ref.namespace = chart_ref.and_then(|it| it.namespace.clone());
    }
    let chart = referenced.as_ref().unwrap_or(&spec.chart.spec);
    let written_path = chart.chart.trim_start_matches('/');
    let request = SourceRequest {
        object,
        reference: chart_ref
            .filter(|_| referenced.is_none())
            .unwrap_or(&chart.source_ref),
        path: written_path,
        helm_chart: helm_chart.as_ref(),
        data: &spec.values_from,
    };
    let cluster = spec.kube_config.cluster();
    let values_files = chart.values_files.iter().chain(&chart.values_file);
    let others = values_files
        .clone()
        .chain(&spec.target_namespace)
        .chain(&cluster)
        .chain([&spec.release_name]);
    request.check_filled_in(others.map(String::as_str), context)?;
    let source = request.find(context, declared)?;
    let files = &source.revision.files;
    let folder = files.tree.resolve("", written_path).path;
    let namespace = spec
        .target_namespace
        .as_deref()
        .unwrap_or(&object.namespace);
    let release = release_name(object.name(), spec);

    let post_build = spec
        .common_metadata
        .post_build(object, tracking::HELM_CONTROLLER);
    let mut parts = ReleaseParts {
        recipe: HelmRecipe {
            chart: folder.clone(),
            release: release.clone(),
            namespace: namespace.to_owned(),
            post_renderers: post_renderers(spec),
            ..HelmRecipe::default()
        },
        post_build: post_build.of_release(&release, namespace),
        overrides: vec![located_spec(object)],
        canaries: Vec::new(),
        declared,
        unknown: Vec::new(),
    };
    for file in values_files {
        parts.recipe.drops_default_values = true;
        if files.tree.is_file("", file) || !chart.ignore_missing_values_files {
            parts.recipe.values.push(Values::File(path::join("", file)));
        }
    }
    for reference in &spec.values_from {
        parts.add_values_from(object, reference, context);
    }
    if let Some(values) = &spec.values {
        let text = yaml::to_string(&values.0);
        parts.recipe.values.push(Values::Text(text));
    }

    let canary = parts.canary();
    let ReleaseParts {
        recipe,
        post_build,
        overrides,
        unknown,
        ..
    } = parts;
    let mut unit = Unit::new(
        files,
        Recipe::Helm(recipe),
        &folder,
        &context.files.file_of(object),
        namespace,
    );
    unit.inputs.add_folder(files, "", written_path);
    for (what, evidence, inputs) in unknown {
        let reason =
            format!("the {helm_release} takes values from {what}, and is planned without them");
        let remedy = "check that they set nothing of a Knative object, then silence this with `allow: [not-planned]`";
        let mut unplanned = context.unplanned(
            object,
            &evidence.into(),
            &PathPatterns::default(),
            reason,
            remedy,
        );
        unplanned.inputs = inputs;
        if !source.revision.is_pinned {
            unplanned = unplanned.with_unknown_values(&folder);
        }
        unplanned.has_knative = unit.may_hold_knative();
        declared.unplanned.push(unplanned);
    }
    if source.revision.is_pinned {
        declared.claim_inputs(context.files, &unit);
    }
    if let Some(recipe) = validation::outside_sparse_checkout(&unit, &source) {
        unit.recipe = recipe;
    }
    let follows_commits = chart.reconcile_strategy == "Revision";
    let declaration = Declaration {
        post_build,
        canary,
        other_branches: source.revision.other_branch.iter().cloned().collect(),
        awaited_version: (!follows_commits)
            .then(|| Chart::read(files, &folder).metadata["version"].clone()),
        ..Declaration::new(helm_release.clone(), object, overrides)
    };
    unit.declare(declaration, cluster);
    declared.units.push(unit);
    Ok(())
}

/// Marks a changed release as an upgrade, which a chart sees in `.Release.IsUpgrade`. This is only for Flux: Argo CD
/// always renders a chart as a first install.
pub(in crate::workspace) fn mark_upgrade(base: &Unit, head: &mut Unit) {
    let (Recipe::Helm(before), Recipe::Helm(after), UnitSource::GitOps(declaration)) =
        (&base.recipe, &mut head.recipe, &mut head.source)
    else {
        return;
    };
    let Some(earlier) = base
        .declaration()
        .filter(|it| it.deployer.is_helm_release())
    else {
        return;
    };
    let is_same_release =
        (&before.release, &before.namespace) == (&after.release, &after.namespace);
    let is_changed = before != after
        || !base.inputs.is_same_as(&head.inputs)
        || earlier.post_build != declaration.post_build;
    if declaration.deployer.is_helm_release() && is_same_release && is_changed {
        for recipe in declaration.canary.iter_mut().chain([after]) {
            recipe.is_upgrade = true;
        }
    }
}

impl ReleaseParts<'_> {
    fn canary(&self) -> Option<HelmRecipe> {
        let mut canary = self.recipe.clone();
        let texts = canary.values.iter_mut().filter_map(|values| match values {
            Values::Text(text) => Some(text),
            Values::File(_) => None,
        });
        for text in texts.chain(&mut canary.arguments) {
            if let Some((_, other)) = self.canaries.iter().find(|(real, _)| real == text) {
                text.clone_from(other);
            }
        }
        (canary != self.recipe).then_some(canary)
    }

    /// Mirrors `ChartValuesFromReferences`.
    fn add_values_from(&mut self, object: &Manifest, reference: &DataReference, context: &Context) {
        let name = reference.title();
        let key = reference.values_key.as_deref().unwrap_or("values.yaml");
        let (target, is_literal) = (reference.target_path.as_deref(), reference.literal);
        let referenced = references::find(object, reference, context);
        if referenced.is_none() {
            self.declared
                .missing_references
                .insert(reference.name.clone());
        }
        let text = match referenced.as_ref().and_then(|it| it.data.get(key)) {
            Some(DataValue::Plain(text)) => text,
            Some(DataValue::Secret(text)) => {
                self.post_build.add_secret_values(target, text);
                self.canaries.push(match target {
                    Some(target) => (
                        assignment(target, text, is_literal),
                        assignment(target, &scrambled(text), is_literal),
                    ),
                    None => (text.clone(), scrambled_values(text)),
                });
                text
            }
            Some(DataValue::Encrypted(ciphertext)) => {
                let what = format!("{name}, which is encrypted");
                let files = referenced.iter().flat_map(|it| it.files.clone()).collect();
                return self.unknown.push((what, ciphertext.clone(), files));
            }
            None if reference.optional => {
                let absent = referenced.is_none().then_some((name, true));
                return self.post_build.absent_sources.extend(absent);
            }
            None => {
                let what = format!("{name}, which no file here has with the key {}", quote(key));
                let evidence = format!("{name} {key} {}", target.unwrap_or_default());
                return self
                    .unknown
                    .push((what, evidence, reference.candidate_files(context)));
            }
        };
        match target {
            Some(target) => self
                .recipe
                .arguments
                .push(assignment(target, text, is_literal)),
            None => self.recipe.values.push(Values::Text(text.clone())),
        }
        let written = referenced.into_iter().flat_map(|it| it.written);
        self.overrides.splice(1..1, written);
    }
}

/// A value in quotes is a string, and any other is read as `--set` reads it.
fn assignment(target: &str, text: &str, is_literal: bool) -> String {
    if is_literal {
        return format!("--set-literal={target}={text}");
    }
    let unquoted = ['\'', '"']
        .into_iter()
        .find_map(|it| text.strip_prefix(it)?.strip_suffix(it));
    match unquoted {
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
