//! Explains diagnostics that kustomize causes, where the original manifest looks correct.

use super::known_keys::belongs_on_template;
use super::kustomized::Kustomized;
use super::replaced_list;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Manifest, Object};
use crate::value::{FieldPath, Step, Text, Value};

/// If kustomize caused a diagnostic, says so in it. The diagnostic came from applying `manifest` over `live`.
pub(crate) fn name_the_cause(
    manifest: &Manifest,
    live: Option<&Object>,
    diagnostic: &mut Diagnostic,
) {
    let Some(built) = Kustomized::of(manifest) else {
        return;
    };
    let path = diagnostic.path.clone().unwrap_or_default();
    let keys: Vec<&str> = path.0.iter().filter_map(Step::as_key).collect();
    let is_written = path.follow(built.original).exists();
    if !is_written && diagnostic.code == Code::WrongType {
        blame_created_field(&built, &path, diagnostic);
    }
    match keys.as_slice() {
        ["spec", "selector"] if !is_written => blame_labels(&built, diagnostic),
        ["spec", key] if !is_written => {
            blame_target(&built, key, diagnostic);
        }
        [.., "$patch"] => {
            diagnostic.help = Some("use a JSON patch: kustomize copies the lists of Knative's kinds from a merge patch, with any directive in them".into());
        }
        ["spec", "template", "spec", list, ..]
            if is_written && diagnostic.code == Code::MissingField =>
        {
            blame_replacement(&built, list, diagnostic);
        }
        ["spec", "template", "spec", _, "volumeMounts", "name"]
            if diagnostic.code == Code::MissingReference =>
        {
            let name = path.follow(&manifest.body);
            let mut volumes = built.original["spec"]["template"]["spec"]["volumes"]
                .items()
                .iter();
            if volumes.any(|volume| volume["name"] == *name) {
                blame_replacement(&built, "volumes", diagnostic);
            }
        }
        ["spec", "template", "spec", "volumes", "name"]
            if diagnostic.code == Code::InvalidValue =>
        {
            let name = path.follow(&manifest.body);
            if mounts(built.original, name) && !mounts(&manifest.body, name) {
                blame_replacement(&built, "containers", diagnostic);
            }
        }
        ["metadata", "annotations", key] if !is_written => {
            blame_annotations(&built, key, diagnostic)
        }
        ["spec", "template", "metadata", "name"] if diagnostic.code == Code::InvalidName => {
            rename_template(&built, diagnostic);
            blame_affixes(&built, "but not to the template's name", diagnostic);
        }
        ["spec", "template", "metadata", "name"] if diagnostic.code == Code::Immutable => {
            blame_images(&built, live, diagnostic);
        }
        ["metadata", "name"] if diagnostic.code == Code::InvalidName => {
            blame_affixes(&built, "as it does for objects of every kind", diagnostic);
        }
        ["spec", "ref", "namespace"] if built.setting("namespace", |_| true).is_some() => {
            diagnostic.help = Some("remove `ref.namespace`: kustomize's `namespace` moves the DomainMapping, but does not update its `ref`".into());
        }
        _ => {}
    }
}

fn mounts(parent: &Value, volume: &Value) -> bool {
    let containers = parent["spec"]["template"]["spec"]["containers"].items();
    let mut mounts = containers.iter().flat_map(|it| it["volumeMounts"].items());
    mounts.any(|mount| mount["name"] == *volume)
}

fn blame_labels(built: &Kustomized, diagnostic: &mut Diagnostic) {
    let has_selectors = |labels: &Value| {
        labels
            .items()
            .iter()
            .any(|entry| entry["includeSelectors"].is_true())
    };
    let (cause, place, help) = if let Some(place) = built.setting("commonLabels", |_| true) {
        (
            "`commonLabels`",
            place,
            "write `labels: [{pairs: {…}}]` instead, which adds no selector. In an Application, set `labelWithoutSelector: true`",
        )
    } else if let Some(place) = built.setting("labels", has_selectors) {
        (
            "`labels` with `includeSelectors`",
            place,
            "remove `includeSelectors`, or keep the Knative Service in a kustomization without it",
        )
    } else if let Some(place) = built.setting("transformers", |_| true) {
        (
            "`transformers`",
            place,
            "keep the Knative Service in a kustomization without the transformer that labels selectors",
        )
    } else {
        return blame_target(built, "selector", diagnostic);
    };
    diagnostic.message = format!(
        "with {cause}, kustomize treats this as a Kubernetes Service, and adds `spec.selector`, which Knative refuses"
    );
    diagnostic.help = Some(help.into());
    diagnostic.place = Some(place);
}

/// A patch that targets `kind: Service` applies to Knative Services as well as Kubernetes Services.
fn blame_target(built: &Kustomized, key: &str, diagnostic: &mut Diagnostic) {
    const OF_KUBERNETES_SERVICE: [&str; 9] = [
        "clusterIP",
        "externalTrafficPolicy",
        "internalTrafficPolicy",
        "ipFamilies",
        "ipFamilyPolicy",
        "ports",
        "selector",
        "sessionAffinity",
        "type",
    ];
    if !OF_KUBERNETES_SERVICE.contains(&key) {
        return;
    }
    for patch in built.provenance.own_patches() {
        if patch.target.exists() && patch.target["group"].is_empty() && patch.writes_to_spec(key) {
            diagnostic.message +=
                ", from a kustomize patch whose `target` treats this as a Kubernetes Service";
            diagnostic.help = Some("narrow the `target` with a `name` or a `labelSelector`; `kind: Service` also matches Knative Services".into());
            let field = FieldPath::of(&["spec", key]);
            diagnostic.place = Some(patch.key(&field));
            return;
        }
    }
}

fn blame_replacement(built: &Kustomized, list: &str, diagnostic: &mut Diagnostic) {
    if let Some((_, place)) = replaced_list::merge_patch(built, list) {
        diagnostic.message += &format!(
            ", since a kustomize patch replaces the whole of {}",
            quote(list)
        );
        diagnostic.help = Some("repeat the missing field in the patch, or use a JSON patch".into());
        diagnostic.place = Some(place);
    }
}

/// `replacements` keeps the type of a value that it replaces, but writes a field that it creates without quotes.
fn blame_created_field(built: &Kustomized, path: &FieldPath, diagnostic: &mut Diagnostic) {
    let is_bare = matches!(
        path.follow(&built.provenance.built),
        Value::Bool(_) | Value::Int(_) | Value::Float(_)
    );
    let keys: Vec<&str> = path.0.iter().filter_map(Step::as_key).collect();
    let is_text = matches!(
        keys.as_slice(),
        [.., "annotations" | "labels" | "nodeSelector", _] | [.., "env" | "httpHeaders", "value"]
    );
    let is_patched = || {
        let mut patches = built.provenance.own_patches();
        patches.any(|patch| {
            path.follow(&patch.body).exists() || patch.body.items().iter().any(adds_a_bare_value)
        })
    };
    let creates_it = |replacements: &Value| {
        replacements
            .items()
            .iter()
            .any(|it| may_create(it, path.last_key()))
    };
    if is_bare
        && is_text
        && let Some(place) = built.setting("replacements", creates_it)
        && !is_patched()
    {
        diagnostic.message +=
            ", since kustomize's `replacements` drops the quotes in a field that it creates";
        diagnostic.help = Some("write the field in the manifest, with a placeholder in quotes; a value that replaces a string stays a string".into());
        diagnostic.place = Some(place);
    }
}

/// A replacement in a separate file is not read here, so it is assumed to create the field.
fn may_create(replacement: &Value, key: &str) -> bool {
    let ends_in_key = |path: &Value| path.str().trim_end_matches(']').ends_with(key);
    let mut targets = replacement["targets"].items().iter();
    replacement["path"].exists()
        || targets.any(|target| target["fieldPaths"].items().iter().any(ends_in_key))
}

/// Whether there is a number or a boolean in an operation of a JSON patch.
fn adds_a_bare_value(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_))
        || value.items().iter().any(adds_a_bare_value)
        || value
            .map()
            .iter()
            .any(|(_, inner)| adds_a_bare_value(inner))
}

fn blame_annotations(built: &Kustomized, key: &str, diagnostic: &mut Diagnostic) {
    let has_template = built.original["spec"]["template"].exists();
    if has_template
        && matches!(
            diagnostic.code,
            Code::UnsupportedField | Code::MisplacedAnnotation
        )
        && belongs_on_template(key)
        && let Some(place) = built.setting("commonAnnotations", |all| all[key].exists())
    {
        diagnostic.message += ", where kustomize's `commonAnnotations` puts it";
        diagnostic.help = Some(format!(
            "kustomize does not annotate the template of a Knative Service; add {} to `spec.template.metadata.annotations` with a patch",
            quote(key)
        ));
        diagnostic.place = Some(place);
    }
}

/// If the template's name is valid in the base, other overlays depend on it, so the remedy is a patch.
fn rename_template(built: &Kustomized, diagnostic: &mut Diagnostic) {
    let name = |object: &Value| object["spec"]["template"]["metadata"]["name"].text();
    let written = name(built.original);
    if let Some(affixes) = built.affixes()
        && written == name(&built.provenance.built)
        && let Some(ending) = written.strip_prefix(&format!("{}-", built.original_name()))
    {
        let corrected = format!("{}-{ending}", affixes.around(built.original_name()));
        diagnostic.help = Some(format!(
            "patch the name to {} in the kustomization, or remove it to have one generated",
            quote(&corrected)
        ));
    }
}

fn blame_affixes(built: &Kustomized, detail: &str, diagnostic: &mut Diagnostic) {
    if let (Some(affixes), Some(help)) = (built.affixes(), &mut diagnostic.help) {
        let name = quote(built.original_name());
        *help += &format!(
            "\n{} adds to the object's name, {name}, {detail}",
            affixes.cause()
        );
    }
}

fn blame_images(built: &Kustomized, live: Option<&Object>, diagnostic: &mut Diagnostic) {
    let images = |object: &Value| -> Vec<Text> {
        let containers = object["spec"]["template"]["spec"]["containers"].items();
        containers.iter().map(|it| it["image"].text()).collect()
    };
    let applied = images(&built.provenance.built);
    if images(built.original) != applied
        && live.is_some_and(|live| images(&live.body) != applied)
        && built.setting("images", |_| true).is_some()
        && let Some(help) = &mut diagnostic.help
    {
        *help += "\nkustomize's `images` changes the template, but not the template's name";
    }
}

/// For a DomainMapping whose host is claimed for another namespace.
pub(super) fn blame_namespace(mapping: &Manifest, diagnostic: &mut Diagnostic) {
    if let Some(built) = Kustomized::of(mapping)
        && built.original["metadata"]["namespace"].str() != mapping.namespace
        && built.setting("namespace", |_| true).is_some()
        && let Some(help) = &mut diagnostic.help
    {
        *help += "\nkustomize's `namespace` moves the DomainMapping, but does not update `spec.namespace` of a ClusterDomainClaim";
    }
}
