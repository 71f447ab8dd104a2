//! `knplan status` on Knative's objects. The dumps are recordings, and their stored conditions are the truth.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::common::{self, Run, Scratch, knplan_in, repository, snapshot};

/// A recording, to be changed as the cluster might have.
struct Dump(Vec<Value>);

impl Dump {
    fn of(name: &str) -> Self {
        let text =
            std::fs::read_to_string(repository().join(format!("fixtures/status/{name}.yaml")))
                .unwrap();
        let list = serde_json::to_value(knplan::yaml::read_value(&text).unwrap()).unwrap();
        Self(list["items"].as_array().unwrap().clone())
    }

    /// The first object of this kind whose name starts so.
    #[track_caller]
    fn object(&mut self, kind: &str, name: &str) -> &mut Value {
        let is_named = |it: &&mut Value| {
            it["kind"] == kind && it["metadata"]["name"].as_str().unwrap().starts_with(name)
        };
        self.0.iter_mut().find(is_named).unwrap()
    }

    /// Sets the field at a path such as `status/conditions/0/reason`.
    #[track_caller]
    fn set(mut self, kind: &str, name: &str, path: &str, value: Value) -> Self {
        let field = path
            .split('/')
            .fold(self.object(kind, name), |inner, step| {
                match step.parse::<usize>() {
                    Ok(index) => &mut inner[index],
                    Err(_) => &mut inner[step],
                }
            });
        *field = value;
        self
    }

    fn without(mut self, kinds: &[&str]) -> Self {
        self.0
            .retain(|object| !kinds.contains(&object["kind"].as_str().unwrap()));
        self
    }

    fn with(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    fn without_stored_conditions(mut self) -> Self {
        for source in self.0.iter_mut().filter(|object| is_serving_object(object)) {
            source["status"]
                .as_object_mut()
                .unwrap()
                .remove("conditions");
        }
        self
    }

    fn run(&self, arguments: &str) -> Run {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": self.0});
        knplan_in(
            repository(),
            &format!("status - {arguments}"),
            list.to_string().as_bytes(),
        )
    }

    /// The exit code, and an object's `Ready` as "False ExitCode3".
    #[track_caller]
    fn ready(&self, kind: &str, name: &str) -> (i32, String) {
        let run = self.run("-o json");
        let mut report = Self(run.json()["objects"].as_array().unwrap().clone());
        report
            .0
            .retain(|object| object["kind"] == kind && object["name"] == name);
        let ready = condition(&report.0[0], "Ready");
        (
            run.code,
            format!(
                "{} {}",
                ready["status"].as_str().unwrap(),
                ready["reason"].as_str().unwrap()
            )
            .trim()
            .into(),
        )
    }
}

fn is_serving_object(object: &Value) -> bool {
    object["apiVersion"]
        .as_str()
        .unwrap()
        .starts_with("serving.knative.dev/")
}

#[track_caller]
fn condition<'a>(holder: &'a Value, name: &str) -> &'a Value {
    holder["conditions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|condition| condition["type"] == name)
        .unwrap()
}

fn gives(code: i32, ready: &str) -> (i32, String) {
    (code, ready.into())
}

fn crashed(name: &str, code: i64, message: &str) -> Value {
    json!({"name": name, "lastState": {"terminated": {"exitCode": code, "message": message}}})
}

fn timed_out() -> Value {
    json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}])
}

#[test]
fn conditions_are_those_that_the_controllers_stored() {
    for (name, code) in [
        ("healthy", 0),
        ("mapping", 0),
        ("never-ready", 1),
        ("unpullable", 1),
        ("update-never-ready", 1),
        ("rollout", 1),
        ("exits-0", 3),
        ("exits-3", 3),
        ("sidecar-exits", 3),
        ("unschedulable", 3),
        ("never-ready-past-deadline", 3),
        ("unpullable-past-deadline", 3),
        ("update-exits-3", 3),
        ("update-unschedulable", 3),
        ("deployment-not-owned", 3),
        ("configuration-not-owned", 3),
        ("service-not-owned", 3),
        ("tag-service-not-owned", 3),
    ] {
        // The reason of an undecided condition depends on which controller spoke last.
        let essence = |holder: &Value, kind: &str| {
            let names: &[&str] = if kind == "Revision" {
                &["Ready", "ResourcesAvailable", "ContainerHealthy"]
            } else {
                &["Ready"]
            };
            let each = names.iter().map(|name| condition(holder, name));
            each.map(|it| {
                (
                    it["status"].clone(),
                    (it["status"] == "False").then(|| it["reason"].clone()),
                )
            })
            .collect::<Vec<_>>()
        };
        let entry = |object: &Value, name: &Value, holder: &Value| {
            (
                format!("{} {name}", object["kind"]),
                essence(holder, object["kind"].as_str().unwrap()),
            )
        };
        let recorded = Dump::of(name);
        let want: BTreeMap<_, _> = recorded
            .0
            .iter()
            .filter(|it| is_serving_object(it))
            .map(|it| entry(it, &it["metadata"]["name"], &it["status"]))
            .collect();
        let report = recorded
            .without_stored_conditions()
            .run("-o json")
            .exits(code)
            .json();
        let objects = report["objects"].as_array().unwrap();
        let got: BTreeMap<_, _> = objects
            .iter()
            .filter(|it| is_serving_object(it))
            .map(|it| entry(it, &it["name"], it))
            .collect();
        assert_eq!(got, want, "{name}");
        assert_eq!(report["diagnostics"], json!([]), "{name}");
    }
}

#[test]
fn the_text_puts_the_root_cause_before_the_tree() {
    for name in [
        "update-exits-3",
        "unpullable",
        "never-ready-past-deadline",
        "service-not-owned",
        "rollout",
        "mapping",
    ] {
        let run = knplan_in(
            repository(),
            &format!("status fixtures/status/{name}.yaml"),
            b"",
        );
        snapshot(&format!("status_{}", name.replace('-', "_")), &run.screen());
    }
}

#[test]
fn the_json_has_traffic_and_the_progress_of_a_rollout() {
    snapshot(
        "status_rollout_json",
        &Dump::of("rollout").run("-o json").exits(1).stdout,
    );
}

#[test]
fn stored_conditions_are_not_repeated() {
    let lie = |status: &str| json!([{"type": "Ready", "status": status}, {"type": "ContainerHealthy", "status": status}]);
    let crashing = Dump::of("exits-3").set("Revision", "shop", "status/conditions", lie("True"));
    assert_eq!(
        crashing.ready("Revision", "shop-00001"),
        gives(3, "False ExitCode3")
    );
    let healthy = Dump::of("healthy").set("Revision", "shop", "status/conditions", lie("False"));
    assert_eq!(healthy.ready("Revision", "shop-00001"), gives(0, "True"));
}

#[test]
fn a_failure_with_no_other_trace_is_taken_from_the_stored_condition() {
    let missing = json!([{"type": "ContainerHealthy", "status": "False", "reason": "ContainerMissing", "message": "no such tag"}]);
    let no_image = Dump::of("never-ready")
        .without(&["Deployment", "Pod", "PodAutoscaler"])
        .set("Revision", "shop", "status/conditions", missing);
    assert_eq!(
        no_image.ready("Revision", "shop-00001"),
        gives(3, "False ContainerMissing")
    );

    let refused = json!([{"type": "Ready", "status": "False", "reason": "RevisionFailed", "message": "Revision creation failed with message: quota."}]);
    let no_revision = Dump::of("never-ready").without(&["Revision"]).set(
        "Configuration",
        "shop",
        "status/conditions",
        refused,
    );
    assert_eq!(
        no_revision.ready("Configuration", "shop"),
        gives(3, "False RevisionFailed")
    );

    assert!(
        Dump::of("host-too-long")
            .run("")
            .exits(3)
            .stdout
            .contains("ErrorConfig")
    );
}

#[test]
fn each_branch_of_the_revision_controller_is_followed() {
    let waiting =
        json!({"name": "a", "state": {"waiting": {"reason": "CreateContainerConfigError"}}});
    let containers =
        |list: Value| Dump::of("never-ready").set("Pod", "shop", "status/containerStatuses", list);
    let late = |dump: Dump| dump.set("Deployment", "shop", "status/conditions", timed_out());
    let quota = json!([{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}]);
    let inactive = json!([{"type": "Ready", "status": "False", "reason": "TimedOut"}]);
    let settings = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": {"pod-is-always-schedulable": "true"},
        "metadata": {"name": "config-deployment", "namespace": "knative-serving"},
    });
    let mut later_pod = Dump::of("never-ready").object("Pod", "shop").clone();
    later_pod["metadata"]["name"] = json!("shop-zzz");
    later_pod["status"]["containerStatuses"] = json!([crashed("a", 1, "")]);
    for (case, dump, want) in [
        (
            "the queue-proxy does not count",
            containers(json!([crashed("queue-proxy", 1, "")])),
            gives(1, "Unknown Deploying"),
        ),
        (
            "the first exit counts",
            containers(json!([crashed("a", 7, ""), crashed("b", 8, "")])),
            gives(3, "False ExitCode7"),
        ),
        (
            "a wait in time is passed over",
            containers(json!([waiting, crashed("b", 8, "")])),
            gives(3, "False ExitCode8"),
        ),
        (
            "a late wait is not",
            late(containers(json!([waiting, crashed("b", 8, "")]))),
            gives(3, "False CreateContainerConfigError"),
        ),
        (
            "an exit beats the deadline",
            late(Dump::of("exits-3")),
            gives(3, "False ExitCode3"),
        ),
        (
            "so does having no node",
            late(Dump::of("unschedulable")),
            gives(3, "False Unschedulable"),
        ),
        (
            "the cluster may grow",
            Dump::of("unschedulable").with(settings),
            gives(1, "Unknown Deploying"),
        ),
        (
            "only the first pod counts",
            Dump::of("never-ready").with(later_pod),
            gives(1, "Unknown Deploying"),
        ),
        (
            "no pod can be made",
            Dump::of("never-ready").set("Deployment", "shop", "status/conditions", quota),
            gives(3, "False FailedCreate"),
        ),
        (
            "scaled to zero before it was ever ready",
            Dump::of("never-ready")
                .without(&["Pod"])
                .set("Deployment", "shop", "spec/replicas", json!(0))
                .set("PodAutoscaler", "shop", "status/conditions", inactive),
            gives(3, "False ProgressDeadlineExceeded"),
        ),
        (
            "an old exit of a pod that serves",
            Dump::of("healthy").set(
                "Pod",
                "shop",
                "status/containerStatuses",
                json!([crashed("a", 1, "")]),
            ),
            gives(0, "True"),
        ),
        (
            "another's autoscaler",
            Dump::of("healthy").set(
                "PodAutoscaler",
                "shop",
                "metadata/ownerReferences/0/uid",
                json!("other"),
            ),
            gives(3, "False NotOwned"),
        ),
    ] {
        assert_eq!(dump.ready("Revision", "shop-00001"), want, "{case}");
    }
}

#[test]
fn a_route_needs_its_targets_its_ingress_and_its_certificates() {
    let healthy = || Dump::of("healthy");
    let pinned = |name: &str| {
        healthy().set(
            "Route",
            "shop",
            "spec/traffic",
            json!([{"revisionName": name, "percent": 100}]),
        )
    };
    let certificate = |status: &str, url: &str| {
        let mut dump = healthy().set("Route", "shop", "status/url", json!(url));
        let metadata = dump.object("Ingress", "shop")["metadata"].clone();
        let status = json!({"observedGeneration": metadata["generation"], "conditions": [{"type": "Ready", "status": status}]});
        dump.with(json!({"apiVersion": "networking.internal.knative.dev/v1alpha1", "kind": "Certificate", "metadata": metadata, "status": status}))
    };
    let broken = json!([{"type": "Ready", "status": "False", "reason": "DomainConflict"}]);
    for (case, dump, want) in [
        ("pinned", pinned("shop-00001"), gives(0, "True")),
        (
            "no such Revision",
            pinned("shop-00009"),
            gives(3, "False RevisionMissing"),
        ),
        (
            "a Revision that is about to be made",
            pinned("shop-blue").set(
                "Configuration",
                "shop",
                "spec/template/metadata/name",
                json!("shop-blue"),
            ),
            gives(1, "Unknown Deploying"),
        ),
        (
            "another Service's Revision",
            pinned("shop-00001").set("Revision", "shop", "metadata/labels", json!({})),
            gives(3, "False RevisionNotOwned"),
        ),
        (
            "a new spec",
            healthy().set("Route", "shop", "metadata/generation", json!(9)),
            gives(1, "Unknown IngressNotConfigured"),
        ),
        (
            "a new Ingress",
            healthy().set("Ingress", "shop", "metadata/generation", json!(9)),
            gives(1, "Unknown IngressNotConfigured"),
        ),
        (
            "an old Ingress",
            healthy().set("Ingress", "shop", "spec/rules", json!([])),
            gives(1, "Unknown IngressNotConfigured"),
        ),
        (
            "a failed Ingress",
            healthy().set("Ingress", "shop", "status/conditions", broken),
            gives(3, "False DomainConflict"),
        ),
        (
            "a certificate to come",
            certificate("Unknown", "https://a"),
            gives(1, "Unknown CertificateNotReady"),
        ),
        (
            "a failed certificate",
            certificate("False", "https://a"),
            gives(3, "False CertificateProvisionFailed"),
        ),
        (
            "plain HTTP meanwhile",
            certificate("Unknown", "http://a"),
            gives(0, "True"),
        ),
    ] {
        assert_eq!(dump.ready("Route", "shop"), want, "{case}");
    }
}

#[test]
fn an_earlier_failure_does_not_fail_the_change_that_fixes_it() {
    let break_first =
        |dump: Dump| dump.set("Deployment", "shop-00001", "status/conditions", timed_out());
    // The old Revision still has all the traffic, so Knative fails the Route.
    assert_eq!(
        break_first(Dump::of("update-never-ready")).ready("Route", "shop"),
        gives(1, "False RevisionMissing")
    );

    let unseen = Dump::of("exits-3").set("Service", "shop", "metadata/generation", json!(2));
    assert_eq!(
        unseen.ready("Service", "shop"),
        gives(1, "Unknown OutOfDate")
    );

    let retired =
        || Dump::of("mapping").set("Deployment", "cart-00001", "status/conditions", timed_out());
    assert_eq!(
        retired().ready("Revision", "cart-00001"),
        gives(0, "False ProgressDeadlineExceeded")
    );
    retired()
        .set(
            "Route",
            "cart",
            "spec/traffic/0/revisionName",
            json!("cart-00001"),
        )
        .run("")
        .exits(3);
}

#[test]
fn a_ready_revision_whose_deployment_rolls_has_not_landed() {
    let dump = Dump::of("healthy").set("Deployment", "shop", "metadata/generation", json!(9));
    assert_eq!(dump.ready("Revision", "shop-00001"), gives(1, "True"));
}

#[test]
fn what_the_dump_lacks_is_unknown_and_comes_with_the_command() {
    for (name, kind, wanted) in [
        ("healthy", "Deployment", "deployments"),
        ("healthy", "PodAutoscaler", "podautoscalers"),
        ("healthy", "Revision", "revisions"),
        ("healthy", "Configuration", "configurations"),
        ("healthy", "Route", "routes.serving.knative.dev"),
        ("healthy", "Ingress", "kingress"),
        ("exits-3", "Pod", "pods"),
    ] {
        let dump = Dump::of(name).without(&[kind]);
        assert!(
            dump.ready("Service", "shop").1.starts_with("Unknown"),
            "{kind}"
        );
        let stderr = dump.run("").exits(1).stderr;
        assert!(
            stderr.contains("kubectl get -n ns-")
                && stderr.contains(&format!("-o yaml {wanted} >")),
            "{stderr}"
        );
    }
    let only_services = Dump(Dump::of("healthy").0[..1].to_vec());
    snapshot("status_only_services", &only_services.run("").screen());
    assert!(
        Dump(Vec::new())
            .run("")
            .exits(1)
            .stderr
            .contains("incomplete-dump")
    );
}

#[test]
fn a_containers_message_stays_inert_and_short() {
    let message = format!(
        "\u{1b}[2Jgone\n::error::injected\u{202e}{}",
        "x".repeat(4000)
    );
    let dump = Dump::of("exits-3").set(
        "Pod",
        "shop",
        "status/containerStatuses",
        json!([crashed("a; rm", 3, &message)]),
    );
    let text = dump.run("").exits(3).stdout;
    assert!(
        text.contains("\\u{1b}[2Jgone\\n::error::injected\\u{202e}x"),
        "{text}"
    );
    assert!(
        text.len() < 1000 && !text.contains("kubectl logs"),
        "{text}"
    );
    assert!(dump.run("-o json").stdout.contains(&"x".repeat(4000)));
}

#[test]
fn a_field_of_the_wrong_type_is_no_panic() {
    fn scramble(value: &mut Value, junk: &Value, countdown: &mut usize) {
        *countdown = countdown.checked_sub(1).unwrap_or(22);
        match value {
            _ if *countdown == 0 => *value = junk.clone(),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| scramble(item, junk, countdown)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| scramble(field, junk, countdown)),
            _ => {}
        }
    }
    for (offset, junk) in [
        json!(null),
        json!(i64::MIN),
        json!(i64::MAX),
        json!("é"),
        json!([[]]),
        json!({}),
    ]
    .iter()
    .enumerate()
    {
        for name in ["rollout", "update-exits-3"] {
            let (mut dump, mut countdown) = (Dump::of(name), offset + 2);
            dump.0
                .iter_mut()
                .for_each(|object| scramble(object, junk, &mut countdown));
            let run = dump.run("");
            assert!((0..=3).contains(&run.code), "{}", run.stderr);
        }
    }
}

#[test]
fn unreadable_input_cannot_run() {
    let scratch = Scratch::new();
    scratch
        .write("empty.yaml", "")
        .write("cut.yaml", "apiVersion: v1\nitems:\n- kind: Pod\n");
    let stderr = scratch
        .knplan("status absent.yaml empty.yaml cut.yaml")
        .exits(2)
        .stderr;
    for expected in [
        "cannot read absent.yaml",
        "empty.yaml is empty",
        "cut short",
    ] {
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn diff_warns_of_a_live_deployment_that_is_still_rolling_out() {
    let scratch = Scratch::new();
    scratch.write("hello.yaml", common::HELLO);
    scratch.write(
        "settled.yaml",
        scratch.knplan("render hello.yaml --all").exits(0).stdout,
    );
    scratch
        .write("rolling.yaml", scratch.read("settled.yaml"))
        .edit(
            "rolling.yaml",
            "NewReplicaSetAvailable",
            "ReplicaSetUpdated",
        );
    let warns = |live: &str| {
        scratch
            .knplan(&format!("diff hello.yaml --live {live}"))
            .stderr
            .contains("warning[still-rolling]")
    };
    assert!(!warns("rolling.yaml"), "nothing is touched");
    scratch.edit("hello.yaml", "hello:v1", "hello:v2");
    assert!(warns("rolling.yaml"));
    assert!(!warns("settled.yaml"));
}

#[test]
fn an_object_that_cannot_be_decoded_is_an_error_and_not_a_zero() {
    let dump = Dump::of("healthy").set("Deployment", "shop", "status/readyReplicas", json!("1"));
    let stderr = dump.run("").exits(2).stderr;
    assert!(
        stderr.contains("is damaged: `status.readyReplicas` is a string"),
        "{stderr}"
    );

    let scratch = Scratch::new();
    scratch.write("hello.yaml", common::HELLO);
    let settled = scratch.knplan("render hello.yaml --all").exits(0).stdout;
    scratch
        .write("live.yaml", settled)
        .edit("live.yaml", "readyReplicas: 1", "readyReplicas: [1]");
    let run = scratch.knplan("diff hello.yaml --live live.yaml").exits(2);
    assert!(
        run.stderr.contains("`hello-00001-deployment`")
            && run.stderr.contains("`status.readyReplicas` is a list"),
        "{}",
        run.stderr
    );
}

/// A Pod with no node, and a setting that says to wait for one. Knative reads it from 1.21 on.
fn waiting_for_a_node() -> Dump {
    Dump::of("unschedulable").with(json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": {"pod-is-always-schedulable": "true"},
        "metadata": {"name": "config-deployment", "namespace": "knative-serving"},
    }))
}

fn with_sidecar(dump: Dump, sidecar: Value) -> Dump {
    let path = "spec/template/spec/containers";
    dump.set("Deployment", "shop", path, json!([sidecar]))
}

fn sidecar_with_tag(tag: &str) -> Value {
    json!({"name": "queue-proxy", "image": format!("registry.example/queue:{tag}")})
}

fn operator(version: &str) -> Value {
    json!({
        "apiVersion": "operator.knative.dev/v1beta1", "kind": "KnativeServing", "spec": {"version": version},
        "metadata": {"name": "knative-serving", "namespace": "knative-serving"},
    })
}

#[test]
fn the_flag_names_the_release_whatever_the_dump_says() {
    let dump = |version| waiting_for_a_node().with(operator(version));
    dump("1.21").run("--knative 1.20").exits(3);
    dump("1.20").run("--knative 1.21").exits(1);
    dump("1.20").run("--knative soon").exits(2);
}

#[test]
fn without_the_flag_the_release_is_the_one_that_the_dump_names_or_looks_like() {
    let with_admin_port = json!({
        "name": "queue-proxy",
        "ports": [{"name": "http-queueadm", "containerPort": 8022}],
    });
    let looks_old = || with_sidecar(waiting_for_a_node(), with_admin_port.clone());
    let tagged = |tag| with_sidecar(waiting_for_a_node(), sidecar_with_tag(tag));
    for (case, dump, exit) in [
        ("no sign, so the newest", waiting_for_a_node(), 1),
        (
            "the operator",
            waiting_for_a_node().with(operator("1.20")),
            3,
        ),
        ("an old tag", tagged("v1.20.3"), 3),
        ("a new tag", tagged("v1.21.3"), 1),
        ("a port that 1.21 dropped", looks_old(), 3),
        ("a name beats a look", looks_old().with(operator("1.21")), 1),
    ] {
        assert_eq!(dump.run("").code, exit, "{case}");
    }
}
