//! knplan as a KRM function: it reads a ResourceList, and writes it back with the children added.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::config::{Config, Role};
use super::resource_list::ResourceList;
use crate::api::names;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::kustomize::is_inside_a_build;
use crate::input::{Input, Strictness, is_for_serving, is_serving_object};
use crate::kube::{Kind, Manifest};
use crate::plan::Plan;
use crate::report::objects;
use crate::source::Source;
use crate::value::{Value, omit_empty};
use crate::workspace::plan_given;
use crate::yaml;

const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// Annotations that kustomize and kpt add for their own use. Knative would copy these to the children, and kustomize
/// would then mistake each child for its owner.
const ORCHESTRATOR_PREFIXES: [&str; 5] = [
    "internal.config.kubernetes.io/",
    "alpha.config.kubernetes.io/",
    "config.k8s.io/id",
    "kustomize.config.k8s.io/",
    "internal.kpt.dev/",
];
const ORCHESTRATOR_KEYS: [&str; 4] = [
    "config.kubernetes.io/index",
    "config.kubernetes.io/path",
    "config.kubernetes.io/origin",
    LOCAL_CONFIG,
];

#[derive(Default)]
pub(crate) struct Outcome {
    /// For stdout.
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

/// The error means that the function could not run.
pub(crate) fn evaluate(source: &Arc<Source>) -> Result<Outcome, Vec<Diagnostic>> {
    let list = ResourceList::read(source)?;
    let Config { role, environment } = Config::read(&list)?;
    // An outer knplan is running this build and will plan its output, with the original line numbers. This also keeps a
    // generator from calling itself.
    if is_inside_a_build() {
        let mut outcome = Outcome::default();
        if role != Role::Validator {
            outcome.text = list.with(&BTreeSet::new(), &[], &[]);
        }
        return Ok(outcome);
    }
    let namespace = environment.options.namespace();
    let given = if role == Role::Generator {
        Input::default()
    } else {
        input(&list, namespace)
    };
    let plans = plan_given(&environment, given)?;
    let mut diagnostics = plans.diagnostics();
    // kustomize passes a generator nothing but its own configuration. If that is the only item, the function is
    // probably listed under `generators` by mistake.
    let is_own = |item: Manifest| {
        item.name() == list.config().0["metadata"]["name"].str() && !is_for_serving(&item)
    };
    if role == Role::Transformer
        && environment.paths.is_empty()
        && list.items(namespace).all(is_own)
    {
        let help = "if it is listed under `generators`, give it `role: generator` and `paths`";
        diagnostics.push(
            Diagnostic::warning(Code::EmptyInput, "the function was given no resources").help(help),
        );
    }
    if role == Role::Validator {
        return Ok(Outcome {
            text: String::new(),
            diagnostics,
        });
    }
    let children: Vec<_> = plans
        .all
        .iter()
        .flat_map(Plan::objects)
        .filter(|it| it.key.kind.is_child())
        .collect();
    // If a base and its overlay both run this function, the base's children are out of date and must be replaced.
    let planned: FxHashSet<_> = children.iter().map(|child| &child.key).collect();
    let is_replaced = |item: &Manifest| {
        is_made_by_knative(item) && item.key().is_some_and(|it| planned.contains(&it))
    };
    let replaced = list
        .items(namespace)
        .enumerate()
        .filter(|(_, item)| is_replaced(item))
        .map(|(index, _)| index);
    let children: Vec<_> = children.iter().copied().map(objects::manifest).collect();
    let text = list.with(&replaced.collect(), &children, &diagnostics);
    Ok(Outcome { text, diagnostics })
}

/// The items as they would be applied.
fn input(list: &ResourceList, namespace: &str) -> Input {
    let mut input = Input::default();
    for mut item in list
        .items(namespace)
        .filter(|item| !is_made_by_knative(item))
    {
        let is_local = item.body["metadata"]["annotations"][LOCAL_CONFIG]
            .as_str()
            .is_some_and(|it| it != "false");
        strip_annotations(&mut item.body);
        if !is_for_serving(&item) {
            input.manifests.push(item);
        } else if !(is_local && is_serving_object(&item)) {
            // Users never see the ResourceList, so diagnostics give the object's name in place of a file name.
            let mut text = String::new();
            yaml::write(&item.body, &mut text);
            input.add(
                &Source::new(name(&item), text),
                Strictness::Named,
                namespace,
            );
        }
    }
    input
}

fn is_made_by_knative(item: &Manifest) -> bool {
    let mut owners = item.body["metadata"]["ownerReferences"].items().iter();
    // The queue-proxy's Certificate belongs to its namespace.
    let is_shared = item.kind() == Some(Kind::Certificate) && item.name() == names::SERVING_CERTS;
    let is_owned = owners.any(|owner| owner["apiVersion"].str().contains(".knative.dev/"));
    item.kind().is_some_and(Kind::is_child) && (is_owned || is_shared)
}

fn name(item: &Manifest) -> String {
    format!(
        "<{} {}/{}>",
        item.body["kind"].str(),
        item.namespace,
        item.name()
    )
}

fn strip_annotations(body: &mut Value) {
    let is_orchestrators = |key: &str| {
        ORCHESTRATOR_KEYS.contains(&key)
            || ORCHESTRATOR_PREFIXES.iter().any(|it| key.starts_with(it))
    };
    if let Some(metadata) = body
        .get_mut("metadata")
        .filter(|metadata| metadata["annotations"].is_map())
    {
        metadata.set(
            "annotations",
            omit_empty(metadata["annotations"].map().without(is_orchestrators)),
        );
    }
}
