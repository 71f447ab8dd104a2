//! Planning against a cluster's state, and against earlier children.

use serde_json::Value as Json;

use crate::common::{HELLO, Scratch, knplan_in, repository, settings, snapshot};

/// A folder with `in.yaml`, and `live.yaml` as the cluster is after applying it.
fn applied(manifests: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.yaml", manifests);
    scratch.write(
        "live.yaml",
        scratch
            .knplan(&format!("render in.yaml --all {flags}"))
            .exits(0)
            .stdout,
    );
    scratch
}

fn advance(scratch: &Scratch, flags: &str) {
    scratch.write(
        "live.yaml",
        scratch
            .knplan(&format!("render in.yaml --all --live live.yaml {flags}"))
            .exits(0)
            .stdout,
    );
}

/// Each change as "action Kind name".
fn changes(scratch: &Scratch, flags: &str) -> Vec<String> {
    let report = scratch
        .knplan(&format!("diff in.yaml -o json {flags}"))
        .json();
    let words = |change: &Json| {
        ["action", "kind", "name"]
            .map(|field| change[field].as_str().unwrap().to_owned())
            .join(" ")
    };
    report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(words)
        .collect()
}

#[test]
fn the_readme_shows_what_the_examples_print() {
    let run = |command: &str| {
        knplan_in(
            repository(),
            &format!("{command} fixtures/shop --live fixtures/shop.live.yaml"),
            b"",
        )
    };
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    assert!(
        readme.contains(&run("diff").exits(1).stdout),
        "{}",
        run("diff").stdout
    );
    snapshot("live_rollout", &run("rollout").screen());
    snapshot(
        "live_render",
        &knplan_in(repository(), "render fixtures/shop/inventory.yaml", b"").screen(),
    );
}

#[test]
fn only_objects_with_a_manifest_are_reported_and_only_prune_deletes() {
    let scratch = applied(
        &[
            HELLO,
            &HELLO.replace("hello", "bye"),
            &HELLO.replace("shop", "elsewhere"),
        ]
        .join("---\n"),
        "",
    );
    scratch.write("in.yaml", HELLO);
    assert_eq!(changes(&scratch, "--live live.yaml"), [""; 0]);
    assert!(
        !scratch
            .knplan("render in.yaml --live live.yaml")
            .stdout
            .contains("bye")
    );
    let pruned = changes(&scratch, "--live live.yaml --prune");
    assert!(
        pruned.len() == 14
            && pruned
                .iter()
                .all(|change| change.starts_with("delete") && change.contains(" bye")),
        "{pruned:?}"
    );
}

#[test]
fn a_removed_field_is_seen_through_either_record_and_warned_of_without_one() {
    let with_timeout = format!("{HELLO}      idleTimeoutSeconds: 30\n");
    for flag in ["", "--server-side"] {
        let scratch = applied(&with_timeout, flag);
        assert!(
            changes(
                scratch.write("in.yaml", HELLO),
                &format!("--live live.yaml {flag}")
            )
            .contains(&"add Revision hello-00002".into()),
            "{flag}"
        );
    }
    let scratch = applied(&with_timeout, "--server-side");
    scratch.write("in.yaml", HELLO);
    assert!(changes(&scratch, "--live live.yaml").contains(&"add Revision hello-00002".into()));
    let as_another =
        scratch.knplan("diff in.yaml --live live.yaml --server-side --field-manager flux");
    assert!(as_another.exits(0).stderr.contains("no-apply-record"));
}

#[test]
fn a_dump_without_settings_shows_the_ingress_class_and_the_domains() {
    let partner = HELLO
        .replace("hello", "partner")
        .replace("  namespace:", "  labels: {zone: partners}\n  namespace:");
    let manifests = [HELLO, &HELLO.replace("hello", "bye"), &partner].join("---\n");
    let config = [
        settings(
            "config-network",
            "ingress-class: kourier.ingress.networking.knative.dev",
        ),
        settings(
            "config-domain",
            "example.com: \"\"\n  partners.example: \"selector: {zone: partners}\"",
        ),
    ];
    let scratch = Scratch::new();
    scratch
        .write("in.yaml", &manifests)
        .write("config.yaml", config.join("---\n"));
    let dump = scratch
        .knplan("render in.yaml --all --config config.yaml")
        .exits(0)
        .stdout;
    assert!(dump.contains("partner.shop.partners.example"));
    scratch.write("live.yaml", dump);
    scratch.knplan("diff in.yaml --live live.yaml").exits(0);
    scratch
        .knplan("diff in.yaml --live live.yaml --default-settings")
        .exits(1);

    scratch.write("in.yaml", HELLO.replace("hello", "new"));
    let run = scratch
        .knplan("diff in.yaml --live live.yaml --detail full")
        .exits(1);
    assert!(run.stdout.contains("http://new.shop.example.com") && run.stdout.contains("kourier"));
    assert!(
        run.stderr
            .contains("the ingress class and the domain that the dump shows")
    );
}

#[test]
fn a_placeholder_whose_type_cannot_change_is_made_again() {
    let scratch = applied(HELLO, "--load-balancer ip=10.0.0.7");
    assert_eq!(changes(&scratch, "--live live.yaml"), [""; 0]);
    assert_eq!(
        changes(&scratch, "--live live.yaml --load-balancer mesh"),
        ["replace Service hello", "delete Endpoints hello"]
    );
}

#[test]
fn a_tag_is_no_change_against_its_own_digest() {
    let scratch = Scratch::new();
    let digest = format!("sha256:{}", "ab".repeat(32));
    scratch.write("in.yaml", HELLO).write(
        "digests.yaml",
        format!("registry.example/hello:v1: {digest}\n"),
    );
    scratch.write(
        "live.yaml",
        scratch
            .knplan("render in.yaml --all --digests digests.yaml")
            .stdout,
    );
    assert!(
        scratch
            .read("live.yaml")
            .contains(&format!("image: registry.example/hello@{digest}"))
    );
    let review = scratch
        .write("in.yaml", format!("{HELLO}      timeoutSeconds: 60\n"))
        .knplan("diff in.yaml --live live.yaml")
        .exits(1)
        .stdout;
    assert!(!review.contains("image"), "{review}");
}

#[test]
fn an_amount_in_other_units_makes_no_revision() {
    let with_memory =
        |amount: &str| format!("{HELLO}        resources: {{requests: {{memory: {amount}}}}}\n");
    let scratch = applied(&with_memory("1Gi"), "");
    for (amount, code) in [
        ("1073741824", 0),
        ("1024Mi", 0),
        ("1.073741824G", 0),
        ("1G", 1),
    ] {
        scratch
            .write("in.yaml", with_memory(amount))
            .knplan("diff in.yaml --live live.yaml")
            .exits(code);
    }
}

#[test]
fn against_is_blind_to_uids_numbers_and_history() {
    let scratch = applied(HELLO, "");
    advance(scratch.edit("in.yaml", ":v1", ":v2"), "");
    scratch.write(
        "children.yaml",
        scratch.knplan("render in.yaml --live live.yaml").stdout,
    );
    assert_eq!(changes(&scratch, "--against children.yaml"), [""; 0]);
    snapshot(
        "live_against",
        &scratch
            .edit("in.yaml", ":v2", ":v3")
            .knplan("diff in.yaml --against children.yaml")
            .exits(1)
            .screen(),
    );

    // A real cluster has other UIDs, and much that was never rendered.
    let shop = Scratch::new();
    shop.copy("fixtures/shop")
        .edit("checkout.yaml", ":v41", ":v40")
        .edit("checkout.yaml", "500m", "250m");
    shop.write(
        ".dump",
        std::fs::read(repository().join("fixtures/shop.live.yaml")).unwrap(),
    )
    .knplan("diff --against .dump")
    .exits(0);
}

fn rolling_out() -> Scratch {
    let scratch = applied(
        &HELLO.replace(
            "  namespace",
            "  annotations: {serving.knative.dev/rollout-duration: 100s}\n  namespace",
        ),
        "",
    );
    advance(
        scratch.edit("in.yaml", ":v1", ":v2"),
        "--now 2030-01-01T00:00:00Z",
    );
    scratch
}

#[test]
fn a_rollout_moves_only_with_the_clock() {
    let scratch = rolling_out();
    let newest_share = |flags: &str| {
        scratch
            .knplan(&format!("rollout in.yaml --live live.yaml -o json {flags}"))
            .exits(0)
            .json()["rollouts"][0]["steps"][0]["revisions"][1]["percent"]
            .as_i64()
    };
    assert_eq!(newest_share(""), Some(1));
    assert_eq!(newest_share("--now 2030-01-01T00:00:30.5Z"), Some(31));
    assert_eq!(newest_share("--now 2030-01-01T00:02:00Z"), None);
    assert_eq!(changes(&scratch, "--live live.yaml"), [""; 0]);

    advance(&scratch, "--now 2030-01-01T00:00:30.5Z");
    snapshot(
        "live_rollout_overtaken",
        &scratch
            .edit("in.yaml", ":v2", ":v3")
            .knplan("rollout in.yaml --live live.yaml")
            .screen(),
    );
}

#[test]
fn a_change_that_crashes_the_controller_is_an_error() {
    let scratch = rolling_out();
    advance(&scratch, "--now 2030-01-01T00:01:20.5Z");
    let shrunk = scratch.read("in.yaml")
        + "  traffic:\n  - percent: 50\n  - percent: 50\n    revisionName: hello-00001\n";
    snapshot(
        "live_rollout_crash",
        &scratch
            .write("in.yaml", shrunk)
            .knplan("check in.yaml --live live.yaml")
            .exits(3)
            .screen(),
    );
}

#[test]
fn a_corrupt_rollout_is_ignored_with_a_warning() {
    for (from, to) in [
        ("\"percent\":99", "\"percent\":7"),
        ("{\"configurations\":[{", "{broken"),
    ] {
        let run = rolling_out()
            .edit("live.yaml", from, to)
            .knplan("diff in.yaml --live live.yaml")
            .exits(1);
        assert!(
            run.stderr.contains("warning[corrupt-rollout]")
                && run.stdout.contains("→ hello-00002 100%\n"),
            "{}",
            run.screen()
        );
    }
}

#[test]
fn a_failure_in_live_state_stays() {
    let scratch = applied(HELLO, "");
    scratch.edit("live.yaml", "  - status: \"True\"\n    type: LoadBalancerReady\n  - status: \"True\"\n    type: NetworkConfigured\n  - status: \"True\"\n", "  - message: no route to the gateway\n    status: \"False\"\n");
    assert!(
        scratch
            .knplan("check in.yaml --live live.yaml")
            .exits(3)
            .stdout
            .contains("would not become ready: no route to the gateway")
    );
}

#[test]
fn changed_settings_affect_live_objects_without_a_manifest() {
    let scratch = applied(HELLO, "");
    scratch.write("in.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: config-deployment, namespace: knative-serving}\ndata: {progress-deadline: 60s}\n");
    assert_eq!(
        changes(&scratch, "--live live.yaml"),
        ["change Deployment hello-00001-deployment"]
    );
}

#[test]
fn prune_spares_what_an_operator_owns_but_not_a_service_that_its_own_revision_owns() {
    let scratch = applied(HELLO, "");
    let mut dump = scratch.knplan("render in.yaml --all -o json").json();
    scratch.write("in.yaml", HELLO.replace("hello", "other"));
    let items = dump["items"].as_array().unwrap();
    let own = items
        .iter()
        .find(|item| item["kind"] == "Revision")
        .unwrap()["metadata"]["uid"]
        .clone();
    for (kind, uid, is_pruned) in [
        ("Revision", own, true),
        ("InferenceService", "elsewhere".into(), false),
    ] {
        dump["items"][0]["metadata"]["ownerReferences"] = serde_json::json!([
            {"apiVersion": "serving.knative.dev/v1", "kind": kind, "name": "hello-00001", "uid": uid, "controller": true}
        ]);
        scratch.write("live.yaml", dump.to_string());
        let changes = changes(&scratch, "--live live.yaml --prune");
        assert_eq!(
            changes.contains(&"delete Revision hello-00001".into()),
            is_pruned,
            "{kind}: {changes:?}"
        );
    }
}

/// Changes the first live object of a kind.
fn edit_live(scratch: &Scratch, flags: &str, kind: &str, edit: impl FnOnce(&mut Json)) {
    let mut live = scratch
        .knplan(&format!("render in.yaml --all -o json {flags}"))
        .json();
    let is_wanted = |object: &&mut Json| {
        object["kind"] == kind && object["apiVersion"] == "serving.knative.dev/v1"
    };
    edit(
        live["items"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .find(is_wanted)
            .unwrap(),
    );
    scratch.write("live.yaml", live.to_string());
}

#[test]
fn a_server_side_apply_may_not_drop_the_last_annotation() {
    let annotated = |key: &str| {
        HELLO.replace(
            "metadata:\n",
            &format!("metadata:\n  annotations: {{{key}: a}}\n"),
        )
    };
    let scratch = applied(&annotated("team"), "");
    edit_live(&scratch, "--server-side", "Service", |service| {
        service["metadata"]["annotations"]["serving.knative.dev/creator"] = "someone".into();
    });
    let check = |manifest: &str| {
        scratch
            .write("in.yaml", manifest)
            .knplan("check in.yaml --live live.yaml --server-side")
    };
    check(&annotated("owner")).exits(0);
    assert!(
        check(HELLO)
            .exits(3)
            .stdout
            .contains("would remove all annotations")
    );
}

#[test]
fn a_template_edited_by_hand_gets_a_revision_before_it_is_put_back() {
    let scratch = applied(HELLO, "");
    edit_live(&scratch, "", "Configuration", |configuration| {
        configuration["spec"]["template"]["spec"]["timeoutSeconds"] = 9.into();
        configuration["metadata"]["generation"] = 2.into();
    });
    let mut revisions = changes(&scratch, "--live live.yaml");
    revisions.retain(|change| change.starts_with("add Revision"));
    assert_eq!(
        revisions,
        ["add Revision hello-00002", "add Revision hello-00003"]
    );
}

#[test]
fn a_child_that_is_being_deleted_is_made_again() {
    let scratch = applied(HELLO, "");
    edit_live(&scratch, "", "Route", |route| {
        route["metadata"]["deletionTimestamp"] = "2000-01-01T00:00:00Z".into()
    });
    assert!(changes(&scratch, "--live live.yaml").contains(&"replace Ingress hello".into()));
}
