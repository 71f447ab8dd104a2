//! From a HelmRelease whose chart is in this repository to its unit.

use sha2::{Digest, Sha256};

use super::decoy::{scrambled, scrambled_values};
use super::kustomization::add_patches;
use super::references;
use super::source;
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::{Manifest, Tool};
use crate::value::{FieldPath, Value, object};
use crate::workspace::declared::{Context, Declared, title};
use crate::workspace::inputs::Chart;
use crate::workspace::post_build::{Datum, PostBuild};
use crate::workspace::unit::{Declaration, HelmRecipe, Recipe, Unit, UnitSource, Values};
use crate::yaml::{self, Origin};

/// Helm allows a release's name no more characters.
const LONGEST_RELEASE_NAME: usize = 53;

/// What `valuesFrom` adds to.
struct Gathered<'a> {
    recipe: HelmRecipe,
    /// Each values file and argument that comes from a Secret, with one that has other values.
    decoys: Vec<(String, String)>,
    post_build: PostBuild,
    overrides: Vec<(Value, Origin)>,
    declared: &'a mut Declared,
    /// The sources whose values are not known, each with what tells whether it has changed.
    unknown: Vec<(String, String)>,
}

pub(super) fn expand(object: &Manifest, context: &Context) -> Declared {
    let spec = &object.body["spec"];
    let (chart, reference) = chart_and_source(object, context);
    let written_path = chart["chart"].str().trim_start_matches('/');
    let mut declared = Declared::default();
    let Some(source) = source::find(object, &reference, written_path, context, &mut declared)
    else {
        return declared;
    };
    let files = &source.revision.files;
    let folder = files.tree.resolve("", written_path).path;
    let namespace = spec["targetNamespace"]
        .as_str()
        .unwrap_or(&object.namespace);
    let release = release_name(object);

    let mut gathered = Gathered {
        recipe: HelmRecipe {
            chart: folder.clone(),
            release: release.clone(),
            namespace: namespace.to_owned(),
            post_renderers: post_renderers(spec),
            ..HelmRecipe::default()
        },
        post_build: PostBuild::labelling(object, "helm.toolkit.fluxcd.io")
            .of_release(&release, namespace),
        overrides: vec![(spec.clone(), object.origin.inner(&FieldPath::of(&["spec"])))],
        decoys: Vec::new(),
        declared: &mut declared,
        unknown: Vec::new(),
    };
    for file in chart["valuesFiles"]
        .items()
        .iter()
        .chain(chart["valuesFile"].as_str().map(|_| &chart["valuesFile"]))
    {
        gathered.recipe.drops_default_values = true;
        if files.tree.is_file("", file.str()) || !chart["ignoreMissingValuesFiles"].is_true() {
            gathered
                .recipe
                .values
                .push(Values::File(path::join("", file.str())));
        }
    }
    for reference in spec["valuesFrom"].items() {
        gathered.add_values_from(object, reference, context);
    }
    if spec["values"].is_map() {
        let mut text = String::new();
        yaml::write(&spec["values"], &mut text);
        gathered.recipe.values.push(Values::Text(text));
    }

    let decoy = gathered.decoy();
    let Gathered {
        recipe,
        post_build,
        overrides,
        unknown,
        ..
    } = gathered;
    let mut unit = Unit::new(
        files,
        Recipe::Helm(recipe),
        &folder,
        &context.file_of(object),
        namespace,
    );
    for (what, evidence) in unknown {
        let reason = format!(
            "{} takes values from {what}, and is planned without them",
            title(object)
        );
        let remedy = "check that they set nothing of a Knative object, then silence this with `allow: [not-planned]`";
        let omission = context.omission(object, &evidence.into(), Vec::new(), reason, remedy);
        declared
            .omissions
            .push(omission.about_knative(unit.may_hold_knative()));
    }
    if source.revision.is_pinned {
        declared.reserve_inputs(context.files, &unit);
    }
    let follows_commits = chart["reconcileStrategy"].str() == "Revision";
    unit.id = format!("HelmRelease {}/{}", object.namespace, object.name());
    unit.name = object.name().to_owned();
    unit.environment = source::remote_cluster(spec);
    unit.names_its_cluster = unit.environment.is_some();
    unit.source = UnitSource::GitOps(Box::new(Declaration {
        post_build,
        decoy,
        other_branch: source.revision.other_branch.clone(),
        awaited_version: (!follows_commits)
            .then(|| Chart::read(files, &folder).metadata["version"].clone()),
        ..Declaration::new(Tool::FluxHelmRelease, object, overrides)
    }));
    declared.units.push(unit);
    declared
}

/// The `spec` of the release's chart, and the reference to the source that has it.
fn chart_and_source(object: &Manifest, context: &Context) -> (Value, Value) {
    let spec = &object.body["spec"];
    let reference = &spec["chartRef"];
    if !reference.exists() {
        let chart = &spec["chart"]["spec"];
        return (chart.clone(), chart["sourceRef"].clone());
    }
    let Some(helm_chart) = source::named(object, reference, "HelmChart", context) else {
        return (Value::Null, reference.clone());
    };
    let chart = &helm_chart.body["spec"];
    let mut source = chart["sourceRef"].clone();
    if reference["namespace"].exists() {
        source.set("namespace", &reference["namespace"]);
    }
    (chart.clone(), source)
}

impl Gathered<'_> {
    fn decoy(&self) -> Option<HelmRecipe> {
        let mut decoy = self.recipe.clone();
        let texts = decoy.values.iter_mut().filter_map(|values| match values {
            Values::Text(text) => Some(text),
            Values::File(_) => None,
        });
        for text in texts.chain(&mut decoy.arguments) {
            if let Some((_, other)) = self.decoys.iter().find(|(real, _)| real == text) {
                text.clone_from(other);
            }
        }
        (decoy != self.recipe).then_some(decoy)
    }

    /// Mirrors `ChartValuesFromReferences`.
    fn add_values_from(&mut self, object: &Manifest, reference: &Value, context: &Context) {
        let name = format!(
            "the {} {}",
            reference["kind"].str(),
            quote(reference["name"].str())
        );
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        let is_literal = reference["literal"].is_true();
        let referred = references::find(object, reference, context);
        if referred.is_none() {
            self.declared
                .wanted
                .insert(reference["name"].str().to_owned());
        }
        let text = match referred.as_ref().and_then(|it| it.data.get(key)) {
            Some(Datum::Plain(text)) => text,
            Some(Datum::Secret(text)) => {
                let target = reference["targetPath"].as_str();
                self.post_build.add_secret_values(target, text);
                self.decoys.push(match target {
                    Some(target) => (
                        assignment(target, text, is_literal),
                        assignment(target, &scrambled(text), is_literal),
                    ),
                    None => (text.clone(), scrambled_values(text)),
                });
                text
            }
            Some(Datum::Encrypted(ciphertext)) => {
                return self
                    .unknown
                    .push((format!("{name}, which is encrypted"), ciphertext.clone()));
            }
            None if reference["optional"].is_true() => return,
            None => {
                return self.unknown.push((
                    format!("{name}, which no file here has with the key {}", quote(key)),
                    name,
                ));
            }
        };
        match reference["targetPath"].as_str() {
            Some(target) => self
                .recipe
                .arguments
                .push(assignment(target, text, is_literal)),
            None => self.recipe.values.push(Values::Text(text.clone())),
        }
        let written = referred.into_iter().flat_map(|it| it.written);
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

fn post_renderers(spec: &Value) -> Vec<Value> {
    let mut kustomizations = Vec::new();
    for renderer in spec["postRenderers"].items() {
        let edits = &renderer["kustomize"];
        if edits.is_map() {
            let mut kustomization = object! { images: &edits["images"] };
            add_patches(&mut kustomization, edits);
            kustomizations.push(kustomization);
        }
    }
    kustomizations
}

/// Mirrors `GetReleaseName` and `ShortenName`.
fn release_name(object: &Manifest) -> String {
    let spec = &object.body["spec"];
    let name = match (spec["releaseName"].str(), spec["targetNamespace"].str()) {
        ("", "") => object.name().to_owned(),
        ("", target) => format!("{target}-{}", object.name()),
        (given, _) => given.to_owned(),
    };
    if name.len() <= LONGEST_RELEASE_NAME {
        return name;
    }
    let start: String = name.chars().take(40).collect();
    let hash: String = Sha256::digest(&name)[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("{start}-{hash}")
}
