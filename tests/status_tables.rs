//! `knplan status` on Gardener's and Fission's objects. The tables were computed by their own code.

use serde_json::{Value, json};

use crate::common::{Run, knplan_in, repository, snapshot};

fn table(name: &str, rows: usize) -> Vec<Value> {
    let text = std::fs::read_to_string(repository().join(format!("fixtures/tables/{name}.jsonl")))
        .unwrap();
    assert_eq!(text.lines().count(), rows);
    text.lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect()
}

fn status<'a>(objects: impl IntoIterator<Item = &'a Value>, arguments: &str) -> Run {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects.into_iter().collect::<Vec<_>>()});
    knplan_in(
        repository(),
        &format!("status - {arguments}"),
        list.to_string().as_bytes(),
    )
}

/// The first object of this kind in the report.
#[track_caller]
fn reported(run: &Run, kind: &str) -> Value {
    run.json()["objects"]
        .as_array()
        .unwrap()
        .iter()
        .find(|object| object["kind"] == kind)
        .unwrap()
        .clone()
}

/// Null if there is none.
fn condition(object: &Value, name: &str) -> Value {
    object["conditions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["type"] == name)
        .cloned()
        .unwrap_or_default()
}

fn truth(flag: &Value) -> &'static str {
    if flag == true { "True" } else { "False" }
}

fn with_objects<'a>(row: &'a Value, first: &str) -> impl Iterator<Item = &'a Value> {
    std::iter::once(&row[first]).chain(row["objects"].as_array().unwrap())
}

/// One that has rolled out, and belongs to the Function `hello`.
fn deployment(replicas: i64, version_count: &str) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "web", "namespace": "shop", "generation": 2, "labels": {"functionName": "hello", "functionNamespace": "shop"}},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": "web", "tier": "front"}},
            "template": {"spec": {"containers": [
                {"name": "fetcher", "env": [{"name": "RESOURCE_VERSION_COUNT", "value": "1"}]},
                {"name": "nodejs", "env": [{"name": "RESOURCE_VERSION_COUNT", "value": version_count}]},
            ]}},
        },
        "status": {
            "observedGeneration": 2, "availableReplicas": replicas,
            "conditions": [{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}],
        },
    })
}

fn function(min_scale: &Value) -> Value {
    json!({
        "apiVersion": "fission.io/v1", "kind": "Function", "metadata": {"name": "hello", "namespace": "shop", "uid": "u1"},
        "spec": {
            "InvokeStrategy": {"ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": min_scale}},
            "environment": {"name": "nodejs"},
            "secrets": [{"name": "token", "namespace": "shop"}],
        },
    })
}

fn secret() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token", "namespace": "shop", "resourceVersion": "42"}, "data": {"key": "aHVudGVyMg=="}})
}

fn managed(class: &str) -> Value {
    json!({
        "apiVersion": "resources.gardener.cloud/v1alpha1", "kind": "ManagedResource",
        "metadata": {"name": "bundle", "namespace": "garden"}, "spec": {"class": class},
        "status": {
            "conditions": [{"type": "ResourcesApplied", "status": "True"}],
            "resources": [{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"}],
        },
    })
}

fn pod(name: &str, status: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "labels": {"app": "web", "tier": "front"}}, "status": status})
}

fn changed(mut object: Value, change: impl FnOnce(&mut Value)) -> Value {
    change(&mut object);
    object
}

#[test]
fn a_workload_is_progressing_when_gardener_says_so() {
    for row in table("gardener-progressing", 210) {
        let run = status([&row["object"]], "-o json").exits(i32::from(row["progressing"] == true));
        let workload = reported(&run, row["object"]["kind"].as_str().unwrap());
        assert_eq!(
            condition(&workload, "Progressing")["status"],
            truth(&row["progressing"]),
            "{row}"
        );
    }
}

#[test]
fn a_managed_resource_gets_the_condition_that_gardener_writes() {
    for row in table("gardener-reconcile", 60) {
        let run = status(with_objects(&row, "managedResource"), "-o json");
        let (got, want) = (
            condition(&reported(&run, "ManagedResource"), "ResourcesProgressing"),
            &row["condition"],
        );
        assert_eq!(
            (&got["status"], &got["reason"]),
            (&want["status"], &want["reason"]),
            "{row}"
        );
        if let Some(object) = want["object"].as_str() {
            assert!(
                got["message"]
                    .as_str()
                    .unwrap()
                    .contains(&format!("`{object}`")),
                "{got}"
            );
        }
    }
}

#[test]
fn a_function_is_available_when_fission_says_so() {
    for row in table("fission-ready", 84)
        .into_iter()
        .filter(|row| row["replicas"] != 0)
    {
        let labels = &row["deployment"]["metadata"]["labels"];
        let function = changed(function(&row["replicas"]), |it| {
            it["metadata"] =
                json!({"name": labels["functionName"], "namespace": labels["functionNamespace"]});
        });
        let run = status([&function, &row["deployment"]], "-o json");
        assert_eq!(
            condition(&reported(&run, "Function"), "Available")["status"],
            truth(&row["ready"]),
            "{row}"
        );
    }
}

#[test]
fn the_sum_of_resource_versions_is_fissions() {
    for row in table("fission-rvsum", 48) {
        let run = status(with_objects(&row, "function"), "-o json");
        assert_eq!(
            reported(&run, "Function")["resourceVersionSum"],
            row["sum"],
            "{row}"
        );
    }
}

#[test]
fn class_chooses_the_managed_resources() {
    for (own, arguments, is_checked) in [
        ("seed", "", false),
        ("seed", "--class seed", true),
        ("", "--class seed", false),
        ("seed", "--class *", true),
    ] {
        let run = status(
            [&managed(own), &deployment(1, "42")],
            &format!("-o json {arguments}"),
        )
        .exits(0);
        let written = condition(&reported(&run, "ManagedResource"), "ResourcesProgressing");
        assert_eq!(!written.is_null(), is_checked, "{own:?} {arguments}");
    }
}

#[test]
fn a_managed_resource_that_is_not_applied_or_not_seen_has_not_landed() {
    let unapplied = changed(managed(""), |it| {
        it["status"]["conditions"][0]["status"] = json!("Progressing")
    });
    let unseen = changed(managed(""), |it| {
        (
            it["metadata"]["generation"],
            it["status"]["observedGeneration"],
        ) = (json!(2), json!(1))
    });
    for managed in [unapplied, unseen] {
        status([&managed, &deployment(1, "42")], "").exits(1);
    }
}

#[test]
fn old_pods_must_go() {
    let other = |status: Value| pod("old", status);
    let stopped = |kind: &str, status: &str, reason: &str| {
        other(json!({"conditions": [{"type": kind, "status": status, "reason": reason}]}))
    };
    for (case, second, is_counted) in [
        ("running", other(json!({"phase": "Running"})), true),
        (
            "terminating",
            changed(other(json!({})), |it| {
                it["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z")
            }),
            true,
        ),
        (
            "not ready",
            stopped("Ready", "False", "ContainersNotReady"),
            true,
        ),
        (
            "elsewhere",
            changed(other(json!({})), |it| {
                it["metadata"]["namespace"] = json!("other")
            }),
            false,
        ),
        (
            "one label differs",
            changed(other(json!({})), |it| {
                it["metadata"]["labels"]["tier"] = json!("back")
            }),
            false,
        ),
        ("succeeded", other(json!({"phase": "Succeeded"})), false),
        ("failed", other(json!({"phase": "Failed"})), false),
        ("out of room", other(json!({"reason": "OutOfcpu"})), false),
        ("evicted", other(json!({"reason": "Evicted"})), false),
        ("affinity", other(json!({"reason": "NodeAffinity"})), false),
        ("lost", other(json!({"reason": "NodeLost"})), false),
        ("preempting", other(json!({"reason": "Preempting"})), false),
        (
            "completed",
            stopped("Ready", "False", "PodCompleted"),
            false,
        ),
        ("disrupted", stopped("DisruptionTarget", "True", ""), false),
    ] {
        let run = status(
            [
                &managed(""),
                &deployment(1, "42"),
                &pod("new", json!({})),
                &second,
            ],
            "-o json",
        );
        let written = condition(&reported(&run, "ManagedResource"), "ResourcesProgressing");
        assert_eq!(
            (run.code, &written["status"]),
            (i32::from(is_counted), &json!(truth(&json!(is_counted)))),
            "{case}"
        );
    }
    let too_few = status([&deployment(2, "42"), &pod("new", json!({}))], "-o json").exits(1);
    assert_eq!(
        condition(&reported(&too_few, "Deployment"), "Progressing")["reason"],
        "PodsMissing"
    );
}

#[test]
fn a_function_wants_at_least_one_replica_and_reports_the_scale_up() {
    for (min_scale, replicas, scale_up) in [
        (0, 0, json!({"from": 0, "to": 1})),
        (3, 2, json!({"from": 2, "to": 3})),
        (0, 1, Value::Null),
        (2, 5, Value::Null),
    ] {
        let run = status(
            [
                &function(&json!(min_scale)),
                &deployment(replicas, "42"),
                &secret(),
            ],
            "-o json",
        );
        assert_eq!(reported(&run, "Function")["scaleUp"], scale_up);
        run.exits(i32::from(!scale_up.is_null()));
    }
}

#[test]
fn config_is_current_when_the_main_container_has_the_sum() {
    let label = |key: &str, value: &str| {
        changed(deployment(1, "42"), |it| {
            it["metadata"]["labels"][key] = json!(value)
        })
    };
    let unrelated = changed(secret(), |it| it["metadata"]["name"] = json!("other"));
    let redirected = changed(deployment(1, "42"), |it| {
        it["metadata"]["namespace"] = json!("fission-function")
    });
    for (case, objects, want) in [
        ("equal", vec![deployment(1, "42"), secret()], "True"),
        ("in another namespace", vec![redirected, secret()], "True"),
        ("stale", vec![deployment(1, "41"), secret()], "False"),
        (
            "the Secret is gone",
            vec![deployment(1, "42"), unrelated],
            "False",
        ),
        ("no Secret was dumped", vec![deployment(1, "42")], "Unknown"),
        (
            "a published version",
            vec![label("fission.io/function-version", "v1"), secret()],
            "Unknown",
        ),
        (
            "an earlier Function's",
            vec![label("functionUid", "u0"), secret()],
            "Unknown",
        ),
    ] {
        let run = status(objects.iter().chain([&function(&json!(1))]), "-o json");
        assert_eq!(
            condition(&reported(&run, "Function"), "ConfigCurrent")["status"],
            want,
            "{case}"
        );
        assert!(!run.screen().contains("aHVudGVy"), "{case}");
        run.exits(i32::from(want != "True"));
    }
}

#[test]
fn a_pooled_function_has_nothing_to_wait_for() {
    let pooled = changed(function(&json!(0)), |it| {
        it["spec"]["InvokeStrategy"]["ExecutionStrategy"]["ExecutorType"] = json!("poolmgr")
    });
    let function = reported(
        &status([&pooled, &secret()], "-o json").exits(0),
        "Function",
    );
    assert_eq!(
        (&function["state"], &function["resourceVersionSum"]),
        (&json!("skipped"), &json!(42))
    );
}

#[test]
fn the_text_shows_workloads_under_what_they_belong_to() {
    let with_absent = changed(managed(""), |it| {
        let absent = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "namespace": "kube-system", "name": "agent"});
        it["status"]["resources"]
            .as_array_mut()
            .unwrap()
            .push(absent);
    });
    let seed = changed(managed("seed"), |it| {
        it["metadata"]["name"] = json!("seed-bundle")
    });
    let gardener = [
        with_absent,
        seed,
        deployment(1, "42"),
        pod("new", json!({})),
        pod("old", json!({})),
    ];
    snapshot("status_gardener", &status(&gardener, "").screen());
    snapshot(
        "status_fission",
        &status(&[function(&json!(3)), deployment(2, "41"), secret()], "").screen(),
    );
}
