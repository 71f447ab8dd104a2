//! Whole histories against what a real control plane made of them. See `fixtures/README.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value as Json, json};

use crate::common::{knplan_in, repository};

const UNKNOWABLE_KEYS: [&str; 6] = [
    "serving.knative.dev/creator",
    "serving.knative.dev/lastModifier",
    "serving.knative.dev/routingStateModified",
    "serving.knative.dev/deployment-hash",
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
];
const ROLLOUT: &str = "networking.internal.knative.dev/rollout";

#[test]
fn every_step_comes_out_field_for_field_and_then_shows_no_difference() {
    let mut steps = 0;
    let mut releases = BTreeSet::new();
    for case in std::fs::read_dir(repository().join("fixtures/recorded"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        for entry in std::fs::read_dir(&case).unwrap().flatten() {
            if entry.path().is_dir() {
                let release = entry.file_name().into_string().unwrap();
                steps += replay(&case, &release);
                releases.insert(release);
            }
        }
    }
    assert_eq!(releases.len(), 8, "only {releases:?} were found");
    assert!(steps >= 30, "only {steps} steps were found");
}

/// Returns how many steps there were.
fn replay(case: &Path, release: &str) -> usize {
    let spec: Json =
        serde_json::from_str(&std::fs::read_to_string(case.join("case.json")).unwrap()).unwrap();
    let steps = spec["steps"].as_array().unwrap();
    let mut live = "-".to_owned();
    for (number, step) in (1..).zip(steps) {
        let recorded = |suffix: &str| {
            Some(format!("{release}/{number}.{suffix}")).filter(|name| case.join(name).exists())
        };
        let flags = [
            Some(format!(
                "{number}.yaml --prune --knative {release} -n {}",
                spec["namespace"].as_str().unwrap()
            )),
            Some(format!(
                "--config ../config/{}.yaml",
                step["config"].as_str().unwrap()
            )),
            case.join("digests.yaml")
                .exists()
                .then(|| "--digests digests.yaml".into()),
            step["loadBalancer"]
                .as_str()
                .map(|address| format!("--load-balancer {address}")),
            step["serverSide"].as_bool().map(|_| "--server-side".into()),
            recorded("now").map(|name| {
                format!(
                    "--now {}",
                    std::fs::read_to_string(case.join(name)).unwrap()
                )
            }),
        ];
        let flags = flags.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let run = |command: &str, live: &str| {
            knplan_in(
                case,
                &format!("{command} {flags} --live {live}"),
                b"{\"kind\": \"List\", \"items\": []}",
            )
        };
        let rendered = run(
            "render --all -o json",
            &recorded("before.yaml").unwrap_or(live.clone()),
        );
        let Some(dump) = recorded("yaml") else {
            rendered.exits(3);
            continue;
        };

        let cluster =
            knplan::yaml::read_value(&std::fs::read_to_string(case.join(&dump)).unwrap()).unwrap();
        let cluster = serde_json::to_value(cluster).unwrap();
        let (want, got) = (comparable(&cluster), comparable(&rendered.json()));
        let place = format!("{} on {release}, step {number}", case.display());
        assert_eq!(
            want.keys().collect::<Vec<_>>(),
            got.keys().collect::<Vec<_>>(),
            "{place}"
        );
        want.iter()
            .for_each(|(name, object)| assert_eq!(*object, got[name], "{name} in {place}"));
        if is_healthy(&cluster) {
            rendered.exits(0);
            run("diff", &dump).exits(0);
        } else {
            rendered.exits(3);
        }
        live = dump;
    }
    steps.len()
}

fn is_serving_object(object: &Json) -> bool {
    object["apiVersion"]
        .as_str()
        .unwrap()
        .starts_with("serving.knative.dev/")
}

fn is_healthy(cluster: &Json) -> bool {
    let applied = cluster["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|object| {
            is_serving_object(object) && object["metadata"]["ownerReferences"].is_null()
        });
    let mut readiness = applied
        .flat_map(|source| source["status"]["conditions"].as_array().unwrap())
        .filter(|condition| condition["type"] == "Ready");
    readiness.all(|ready| ready["status"] == "True" || ready["reason"] == "RolloutInProgress")
}

/// Knative's objects by name, with each UID replaced by its object's name, and without what cannot be known offline.
fn comparable(list: &Json) -> BTreeMap<String, Json> {
    let name = |object: &Json| {
        format!(
            "{} {} {}",
            object["apiVersion"], object["kind"], object["metadata"]["name"]
        )
        .replace('"', "")
    };
    let is_knatives = |object: &&Json| {
        is_serving_object(object)
            || object["kind"] == "Certificate"
            || object["metadata"]["ownerReferences"]
                .to_string()
                .contains("knative.dev/")
    };
    let mut objects: Vec<&Json> = list["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_knatives)
        .collect();
    // A Certificate's name holds its Route's UID, so sources go last.
    objects.sort_by_key(|object| is_serving_object(object));
    let text = objects
        .iter()
        .fold(json!(objects).to_string(), |text, object| {
            text.replace(object["metadata"]["uid"].as_str().unwrap(), &name(object))
        });
    serde_json::from_str::<Vec<Json>>(&text)
        .unwrap()
        .into_iter()
        .map(|object| (name(&object), knowable(object)))
        .collect()
}

fn keep(map: &mut Json, wanted: impl Fn(&str, &Json) -> bool) {
    if let Some(map) = map.as_object_mut() {
        map.retain(|key, value| wanted(key, value));
    }
}

fn knowable(mut object: Json) -> Json {
    let is_predicted = is_serving_object(&object);
    object["status"] = json!(
        [
            "url",
            "traffic",
            "latestCreatedRevisionName",
            "latestReadyRevisionName"
        ]
        .map(|field| is_predicted.then(|| object["status"][field].clone()))
    );
    for metadata in ["/metadata", "/spec/template/metadata"] {
        let Some(metadata) = object.pointer_mut(metadata) else {
            continue;
        };
        ["labels", "annotations"].iter().for_each(|field| {
            keep(&mut metadata[field], |key, _| {
                !UNKNOWABLE_KEYS.contains(&key)
            })
        });
        keep(metadata, |key, value| {
            [
                "name",
                "namespace",
                "labels",
                "annotations",
                "ownerReferences",
            ]
            .contains(&key)
                && !value.is_null()
                && *value != json!({})
        });
    }
    let follow_the_load = [
        "replicas",
        "mode",
        "numActivators",
        "clusterIPs",
        "ipFamilies",
        "ipFamilyPolicy",
    ];
    keep(&mut object["spec"], |key, value| {
        !follow_the_load.contains(&key) && (key != "clusterIP" || value == "None")
    });
    match object["metadata"]["ownerReferences"][0]["kind"].as_str() {
        Some("ServerlessService") => keep(&mut object, |key, _| key != "subsets"),
        Some("Namespace") => keep(&mut object["metadata"]["ownerReferences"][0], |key, _| {
            key != "uid"
        }),
        _ => {}
    }
    if let Some(tls) = object.pointer_mut("/spec/tls").and_then(Json::as_array_mut) {
        tls.sort_by_key(|entry| entry["secretName"].to_string());
    }
    // A rollout's times depend on how long the real controllers took.
    if let Some(annotation) = object["metadata"]
        .get_mut("annotations")
        .and_then(|annotations| annotations.get_mut(ROLLOUT))
    {
        *annotation = serde_json::from_str(annotation.as_str().unwrap()).unwrap();
        for each in annotation["configurations"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            keep(&mut each["stepParams"], |key, _| key == "stepSize");
        }
    }
    object
}
