//! A merge patch that replaces a list, where in a Deployment it would be merged.

use super::kustomized::Kustomized;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, all_of, quote};
use crate::kube::Manifest;
use crate::source::Place;
use crate::value::{FieldPath, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A kustomize patch replaces a whole list, and drops the items of the base",
    reason: "kustomize merges a Deployment's containers, environment variables and volumes by name. It has no \
        schema for Knative's kinds, so there a patch replaces the whole list. Everything that the patch does not \
        repeat is lost: other variables, resources, probes and sidecars.",
    example: Example::check(&[
        (
            "kustomization.yaml",
            "\
resources:
- service.yaml
patches:
- path: patch.yaml
",
        ),
        (
            "service.yaml",
            service![
                "        env:",
                "        - name: DATABASE",
                "          value: orders",
            ],
        ),
        (
            "patch.yaml",
            "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v2
",
        ),
    ]),
    remedy: "Use a JSON patch, or `images` for a tag, or give kustomize Knative's schema under `openapi`. To drop a field \
        on purpose, write it empty in the patch.",
};

/// The lists of a pod that kustomize merges by name in Kubernetes' own kinds.
const LISTS: [&str; 4] = [
    "containers",
    "initContainers",
    "volumes",
    "imagePullSecrets",
];
/// The same in a container, each with the field that names an item.
const INNER_LISTS: [(&str, &str); 2] = [("env", "name"), ("volumeMounts", "mountPath")];

/// A message names at most this many dropped items.
const MAX_NAMED: usize = 6;

pub(super) fn check(parent: &Manifest) -> Vec<Diagnostic> {
    let Some(built) = Kustomized::of(parent) else {
        return Vec::new();
    };
    LISTS
        .into_iter()
        .filter_map(|list| check_list(&built, list))
        .collect()
}

fn check_list(built: &Kustomized, list: &str) -> Option<Diagnostic> {
    let of_patches = built.provenance.own_patches().map(|patch| &patch.body);
    let mut layers: Vec<&Value> = of_patches.chain([built.original]).collect();
    layers.reverse();
    let result = items(&built.provenance.built, list);
    let mut dropped = losses(&layers, list, result);
    if dropped.is_empty() || built.setting("openapi", |_| true).is_some() {
        return None;
    }
    // Something that a JSON patch removes is removed on purpose.
    let (patch, place) = merge_patch(built, list)?;
    let not_in_patch = losses(&layers, list, items(&patch, list));
    dropped.retain(|loss| not_in_patch.contains(loss));
    if dropped.is_empty() {
        return None;
    }
    if dropped.len() > MAX_NAMED {
        let more = dropped.split_off(MAX_NAMED - 1).len();
        dropped.push(format!("{more} more"));
    }
    let message = format!(
        "this patch replaces the whole of `{list}`, and so drops {}",
        all_of(&dropped)
    );
    let help = "kustomize cannot merge the lists of Knative's kinds. Use a JSON patch, or repeat what should stay";
    Some(
        Diagnostic::warning(Code::ReplacedList, message)
            .on(path_of(list))
            .at(place)
            .help(help),
    )
}

fn path_of(list: &str) -> FieldPath {
    FieldPath::of(&["spec", "template", "spec", list])
}

fn items<'a>(object: &'a Value, list: &str) -> &'a [Value] {
    object["spec"]["template"]["spec"][list].items()
}

/// The last merge patch whose list ended up in the result, and the position of that list in the patch.
pub(super) fn merge_patch(built: &Kustomized, list: &str) -> Option<(Value, Place)> {
    let result = items(&built.provenance.built, list);
    let is_in_result = |(item, made): (&Value, &Value)| {
        item["name"] == made["name"] && item.map().keys().all(|key| made.map().contains(key))
    };
    for patch in built.provenance.own_patches() {
        let own = items(&patch.body, list);
        if (1..=result.len()).contains(&own.len()) && own.iter().zip(result).all(is_in_result) {
            let place = patch.key(&path_of(list));
            return Some((patch.body.clone(), place));
        }
    }
    None
}

/// Describes each item or field that any of `layers` has in `list`, and that `later` lacks.
fn losses(layers: &[&Value], list: &str, later: &[Value]) -> Vec<String> {
    let mut losses = Vec::new();
    for layer in layers {
        let earlier = items(layer, list);
        for item in earlier {
            for loss in losses_of(item, list, earlier.len(), later) {
                if !losses.contains(&loss) {
                    losses.push(loss);
                }
            }
        }
    }
    losses
}

/// `count` is the length of the list that `item` is in.
fn losses_of(item: &Value, list: &str, count: usize, later: &[Value]) -> Vec<String> {
    let has_containers = matches!(list, "containers" | "initContainers");
    let counterpart = match later {
        // A Service's only container often has no name.
        [only] if has_containers && count == 1 => Some(only),
        _ => later.iter().find(|other| other["name"] == item["name"]),
    };
    let Some(counterpart) = counterpart else {
        return vec![quote(item["name"].as_str().unwrap_or(item["image"].str()))];
    };
    let mut losses = Vec::new();
    if !has_containers {
        return losses;
    }
    for (key, value) in item.map().iter() {
        if key != "name" && !value.is_empty() && !counterpart.map().contains(key) {
            losses.push(quote(key));
        }
    }
    for (inner, name) in INNER_LISTS {
        let kept = counterpart[inner].items();
        // An empty list is intentional, and a missing list was reported above.
        if kept.is_empty() {
            continue;
        }
        for entry in item[inner].items() {
            if !kept.iter().any(|other| other[name] == entry[name]) {
                losses.push(format!("{} from `{inner}`", quote(entry[name].str())));
            }
        }
    }
    losses
}
