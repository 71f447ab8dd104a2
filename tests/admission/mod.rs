//! Each admission rule and feature gate, against the verdict that a real cluster gave on Knative 1.23.
//!
//! A row of a table under `admission/` is a change to a plain manifest, a tab, and the verdict. `@NAME` chooses the
//! settings of the rows below it.
//!
//! A change is an optional kind, then `PLACE YAML` pairs joined by `&&`. The YAML is merged in at the place, and `DEL`
//! removes a key. `>>` separates a first apply from a second. `<a*64>` stands for 64 times `a`.
//!
//! The verdict is `ready`, `fails` for what is accepted and never becomes ready, or `refused` with a field that the
//! cluster named, if it named any. There, `pod` stands for `spec.template.spec`.

use serde_json::{Value, json};

use crate::common::Scratch;

const IMAGE: &str = "registry.example/shop:v1";
const KINDS: [&str; 5] = [
    "Service",
    "Configuration",
    "Revision",
    "Route",
    "DomainMapping",
];

#[test]
fn containers_get_the_clusters_verdict() {
    check_table(include_str!("containers.tsv"));
}

#[test]
fn pods_get_the_clusters_verdict() {
    check_table(include_str!("pods.tsv"));
}

#[test]
fn volumes_get_the_clusters_verdict() {
    check_table(include_str!("volumes.tsv"));
}

#[test]
fn metadata_gets_the_clusters_verdict() {
    check_table(include_str!("metadata.tsv"));
}

#[test]
fn traffic_and_mappings_get_the_clusters_verdict() {
    check_table(include_str!("routing.tsv"));
}

#[test]
fn updates_get_the_clusters_verdict() {
    check_table(include_str!("updates.tsv"));
}

fn check_table(table: &str) {
    let scratch = Scratch::new();
    let mut wrong = Vec::new();
    for line in table.lines() {
        if let Some(name) = line.strip_prefix('@') {
            scratch.write("settings.json", list(settings(name)));
            continue;
        }
        let (change, want) = line.split_once('\t').unwrap();
        let (verdict, fields) = verdict(&scratch, change);
        let (want_verdict, want_field) = want.split_once(' ').unwrap_or((want, ""));
        if verdict != want_verdict
            || !(want_field.is_empty() || fields.iter().any(|got| same_place(want_field, got)))
        {
            wrong.push(format!(
                "{change}\n    want {want}, got {verdict} {fields:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// With the fields of the errors.
fn verdict(scratch: &Scratch, change: &str) -> (&'static str, Vec<String>) {
    let run = |command: &str| {
        scratch.knplan(&format!(
            "{command} app.json -o json --config settings.json --live live.json"
        ))
    };
    scratch.write("live.json", list(Vec::new()));
    let (earlier, last) = change
        .split_once(" >> ")
        .map_or((None, change), |(first, last)| (Some(first), last));
    if let Some(earlier) = earlier {
        scratch.write("app.json", list(manifests(earlier)));
        scratch.write("live.json", run("render --all").stdout);
    }
    let manifests = manifests(last);
    let subject = manifests.last().unwrap().clone();
    scratch.write("app.json", list(manifests));

    let report = run("check").json();
    let errors = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["severity"] == "error");
    let fields: Vec<String> = errors
        .map(|found| found["field"].as_str().unwrap_or_default().to_owned())
        .collect();
    if fields.is_empty() {
        return ("ready", fields);
    }
    let applied = |objects: &Value| {
        let is_subject = |object: &&Value| {
            ["apiVersion", "kind"]
                .iter()
                .all(|key| object[key] == subject[key])
        };
        let stored = objects["items"].as_array().unwrap().iter().find(is_subject);
        stored.map(|stored| stored["metadata"]["annotations"].clone())
    };
    let before = serde_json::from_str(&scratch.read("live.json")).unwrap();
    (
        if applied(&run("render --all").json()) == applied(&before) {
            "refused"
        } else {
            "fails"
        },
        fields,
    )
}

/// The cluster's field, something inside it, or its parent. A star stands for any position.
fn same_place(want: &str, got: &str) -> bool {
    let want = want
        .strip_prefix("pod")
        .map_or(want.to_owned(), |rest| format!("spec.template.spec{rest}"));
    let got = got.replace('[', ".").replace([']', '"'], "");
    let (want, got): (Vec<_>, Vec<_>) = (want.split('.').collect(), got.split('.').collect());
    got.len() + 1 >= want.len()
        && want
            .iter()
            .zip(&got)
            .all(|(want, got)| want == got || *want == "*")
}

/// The changed object comes last, after what it refers to.
fn manifests(change: &str) -> Vec<Value> {
    let kind = KINDS
        .into_iter()
        .find(|kind| change.starts_with(kind))
        .unwrap_or("Service");
    let mut object = plain(kind);
    for edit in change
        .trim_start_matches(kind)
        .trim()
        .split(" && ")
        .filter(|edit| !edit.is_empty())
    {
        let (place, yaml) = edit.split_once(' ').unwrap();
        let mut keys = place.split('.');
        let start = keys.next().unwrap();
        let value = serde_json::to_value(knplan::yaml::read_value(&repeat(yaml)).unwrap()).unwrap();
        edit_at(
            &mut object,
            start,
            keys.rfold(value, |inner, key| json!({ key: inner })),
        );
    }
    match kind {
        "Route" => vec![plain("Configuration"), object],
        "DomainMapping" => vec![plain("Service"), object],
        _ => vec![object],
    }
}

fn repeat(yaml: &str) -> String {
    let Some((before, rest)) = yaml.split_once('<') else {
        return yaml.into();
    };
    let ((text, count), after) = rest
        .split_once('>')
        .map(|(run, after)| (run.split_once('*').unwrap(), after))
        .unwrap();
    format!(
        "{before}{}{}",
        text.repeat(count.parse().unwrap()),
        repeat(after)
    )
}

fn plain(kind: &str) -> Value {
    let pod = json!({ "containers": [{ "image": IMAGE }] });
    let (version, name, spec) = match kind {
        "Revision" => ("v1", "shop", pod),
        "Route" => (
            "v1",
            "shop",
            json!({ "traffic": [{ "configurationName": "shop", "percent": 100 }] }),
        ),
        "DomainMapping" => {
            let target = json!({ "apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": "shop" });
            ("v1beta1", "shop.example.org", json!({ "ref": target }))
        }
        _ => ("v1", "shop", json!({ "template": { "spec": pod } })),
    };
    json!({ "apiVersion": format!("serving.knative.dev/{version}"), "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn edit_at(object: &mut Value, place: &str, change: Value) {
    match place {
        "root" => return merge(object, change),
        "metadata" | "spec" => return merge(&mut object[place], change),
        _ => {}
    }
    let template = if object["kind"] == "Revision" {
        object
    } else {
        &mut object["spec"]["template"]
    };
    match place {
        "template" => merge(&mut template["metadata"], change),
        "scaling" => {
            for (key, value) in change.as_object().unwrap() {
                let text = value.as_str().map_or(value.to_string(), str::to_owned);
                template["metadata"]["annotations"][format!("autoscaling.knative.dev/{key}")] =
                    text.into();
            }
        }
        _ => edit_pod(&mut template["spec"], place, change),
    }
}

fn edit_pod(pod: &mut Value, place: &str, change: Value) {
    let set_if_absent =
        |slot: &mut Value, value: Value| *slot = if slot.is_null() { value } else { slot.take() };
    match place {
        "pod" => merge(pod, change),
        "container" => merge(&mut pod["containers"][0], change),
        "init" | "sidecar" => {
            if place == "sidecar" {
                set_if_absent(
                    &mut pod["containers"][0]["ports"],
                    json!([{ "containerPort": 8080 }]),
                );
            }
            let mut container = json!({ "image": IMAGE });
            merge(&mut container, change);
            let list = &mut pod[if place == "init" {
                "initContainers"
            } else {
                "containers"
            }];
            set_if_absent(list, json!([]));
            list.as_array_mut().unwrap().push(container);
        }
        "volume" | "mount" => {
            set_if_absent(
                &mut pod["containers"][0]["volumeMounts"],
                json!([{ "name": "v", "mountPath": "/v" }]),
            );
            if place == "volume" {
                set_if_absent(&mut pod["volumes"], json!([{ "name": "v" }]));
                merge(&mut pod["volumes"][0], change);
            } else {
                set_if_absent(
                    &mut pod["volumes"],
                    json!([{ "name": "v", "secret": { "secretName": "s" } }]),
                );
                merge(&mut pod["containers"][0]["volumeMounts"][0], change);
            }
        }
        _ => panic!("there is no place {place}"),
    }
}

/// Unlike a merge patch, this keeps nulls.
fn merge(target: &mut Value, change: Value) {
    match (target.as_object_mut(), change) {
        (Some(fields), Value::Object(changes)) => {
            for (key, value) in changes {
                if value == "DEL" {
                    drop(fields.remove(&key))
                } else {
                    merge(fields.entry(key).or_insert(Value::Null), value)
                }
            }
        }
        (_, change) => *target = change,
    }
}

fn settings(name: &str) -> Vec<Value> {
    let every_gate = |flag: &str| {
        let keys = knplan::settings::Feature::ALL
            .iter()
            .map(|feature| feature.key());
        keys.map(|key| (key, flag)).collect::<Value>()
    };
    let maps = match name {
        "default" => json!({}),
        "allowed" => json!({ "features": every_gate("allowed") }),
        "open" => json!({
            "features": every_gate("enabled"),
            "autoscaler": { "allow-zero-initial-scale": "true" },
            "network": { "autocreate-cluster-domain-claims": "true" },
        }),
        "strict" => json!({
            "features": {
                "multi-container": "disabled",
                "kubernetes.podspec-volumes-emptydir": "disabled",
                "kubernetes.podspec-persistent-volume-claim": "enabled",
                "secure-pod-defaults": "AllowRootBounded",
            },
            "defaults": {
                "allow-container-concurrency-zero": "false",
                "container-concurrency": "10",
                "container-concurrency-max-limit": "100",
            },
            "autoscaler": { "min-scale": "1", "max-scale": "10", "max-scale-limit": "10" },
        }),
        _ => panic!("there are no settings {name}"),
    };
    let registries = (
        "deployment",
        &json!({ "registries-skipping-tag-resolving": "registry.example" }),
    );
    let all = maps
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, data)| (name.as_str(), data))
        .chain([registries]);
    all.map(|(name, data)| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": format!("config-{name}") }, "data": data }))
        .collect()
}

fn list(items: Vec<Value>) -> String {
    json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string()
}
