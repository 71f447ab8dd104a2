//! Which Knative release is planned for, and what an upgrade shows. `recorded.rs` checks each release field for field.

use crate::common::{HELLO, Scratch, knplan_in, repository, settings, snapshot};

fn operator(version: &str) -> String {
    format!(
        "apiVersion: operator.knative.dev/v1beta1\nkind: KnativeServing\nmetadata: {{name: knative-serving}}\nspec: {{version: '{version}'}}\n"
    )
}

fn labelled_settings(application: &str, version: &str) -> String {
    let labels = format!(
        "  labels:\n    app.kubernetes.io/name: {application}\n    app.kubernetes.io/version: '{version}'\ndata:"
    );
    settings("config-domain", "example.com: ''").replace("data:\n  ex", &format!("{labels}\n  ex"))
}

fn hello_with(knative: &str) -> Scratch {
    Scratch::with_commit(&[("hello.yaml", HELLO), ("knative.yaml", knative)])
}

#[test]
fn an_upgrade_says_what_restarts_and_why() {
    let shop = Scratch::with_commit(&[]);
    shop.copy("fixtures/shop").commit();
    let upgrade = "diff --base HEAD --base-knative 1.16 --knative 1.23";
    snapshot("upgrade-1.16-to-1.23", &shop.knplan(upgrade).screen());
    let full = shop.knplan(&format!("{upgrade} --detail full")).exits(1);
    assert!(full.stdout.contains("OBSERVABILITY_CONFIG"));
}

#[test]
fn an_upgrade_names_the_settings_that_stop_having_an_effect() {
    let tracing = settings("config-tracing", "sample-rate: '0.25'");
    let scratch = hello_with(&format!("{}---\n{tracing}", operator("1.18.2")));
    assert!(
        !scratch
            .knplan("check")
            .exits(0)
            .screen()
            .contains("warning")
    );

    scratch.edit("knative.yaml", "1.18.2", "1.19.9");
    let warnings = scratch.knplan("diff --base HEAD").exits(1).stderr;
    assert!(warnings.contains("`sample-rate` in `config-tracing` has no effect from Knative 1.19"));
    assert!(warnings.contains("`tracing-sampling-rate` in `config-observability` replaces it"));
}

#[test]
fn a_patch_release_has_only_what_came_by_then() {
    let has_tls_settings = |version| {
        let children = hello_with(&operator(version)).knplan("render").exits(0);
        children.stdout.contains("QUEUE_PROXY_TLS_MIN_VERSION")
    };
    assert!(!has_tls_settings("1.21.1"));
    assert!(has_tls_settings("1.21.2"));
}

#[test]
fn the_version_label_of_the_settings_gives_the_release_if_it_is_knatives() {
    let checked = |application| {
        let scratch = hello_with(&labelled_settings(application, "1.17.2"));
        scratch.knplan("check").exits(0).stdout
    };
    assert!(checked("knative-serving").contains("Knative 1.17"));
    assert!(checked("our-platform").contains("Knative 1.23 (assumed)"));
}

#[test]
fn an_unknown_release_is_planned_as_the_nearest() {
    for (version, nearest) in [("1.9.0", "1.16"), ("1.40.1", "1.24")] {
        let run = hello_with(&operator(version)).knplan("check").exits(0);
        let warning = format!("[unknown-release]: Knative {version} is planned as {nearest}");
        assert!(run.screen().contains(&warning), "{}", run.screen());
    }
}

#[test]
fn a_version_that_is_no_number_is_an_error() {
    let scratch = hello_with(&operator("newest"));
    let error = scratch.knplan("check").exits(2).screen();
    assert!(error.contains("knative.yaml:4"), "{error}");
    scratch.knplan("check --knative newest").exits(2);
}

#[test]
fn an_upgrade_between_unknown_releases_is_a_change() {
    let scratch = hello_with(&operator("1.40.0"));
    scratch.edit("knative.yaml", "1.40.0", "1.41.0");
    let diff = scratch.knplan("diff --base HEAD").exits(1).stdout;
    assert!(diff.contains("1.40.0 → 1.41.0"), "{diff}");
}

#[test]
fn writing_down_the_release_is_not_an_upgrade() {
    let scratch = hello_with(&settings("config-domain", "example.com: ''"));
    scratch.write(
        "knative.yaml",
        labelled_settings("knative-serving", "1.17.2"),
    );
    let diff = scratch.knplan("diff --base HEAD").stdout;
    assert!(!diff.contains("restart"), "{diff}");
}

#[test]
fn a_later_field_is_refused_with_the_release_that_it_needs() {
    let case = repository().join("fixtures/recorded/telemetry-001");
    let check = "check 1.yaml --config ../config/open.yaml --knative 1.16";
    let errors = knplan_in(&case, check, b"").exits(3).screen();
    assert!(
        errors.contains("`csi`") && errors.contains("1.18"),
        "{errors}"
    );
}

#[test]
fn a_later_setting_is_reported_with_the_release_that_it_needs() {
    let scratch = hello_with(&settings("config-observability", "tracing-protocol: grpc"));
    let warnings = scratch.knplan("check --knative 1.18").exits(0).screen();
    assert!(warnings.contains("[ignored-setting]") && warnings.contains("1.19"));
}

#[test]
fn the_pod_dry_run_turns_a_refused_child_into_a_refused_service() {
    let dry_run = settings("config-features", "kubernetes.podspec-dryrun: enabled");
    let scratch = hello_with(&dry_run);
    let resources = "        resources: {requests: {cpu: 2}, limits: {cpu: 1}}\n";
    scratch.write("hello.yaml", format!("{HELLO}{resources}"));
    let errors = |release| {
        let run = scratch.knplan(&format!("check --knative {release}"));
        run.exits(3).screen()
    };
    assert!(errors("1.19").contains("the dry run of the pod fails"));
    assert!(errors("1.20").contains("[child-refused]"));
}

#[test]
fn a_dump_that_names_no_release_is_taken_for_the_newest_that_could_have_made_it() {
    for (recording, assumed) in [
        ("telemetry-005/1.16", "1.16"),
        ("drift-autoscaler-notes/1.17", "1.18"),
        ("telemetry-005/1.18", "1.18"),
        ("telemetry-005/1.19", "1.20"),
        ("settings-016/1.20", "1.20"),
        ("service-039/1.21", "1.23"),
        ("service-039/1.23", "1.23"),
    ] {
        let arguments = format!("check - --live fixtures/recorded/{recording}/1.yaml");
        let run = knplan_in(repository(), &arguments, HELLO.as_bytes());
        let summary = format!("against Knative {assumed}");
        assert!(
            run.stdout.contains(&summary),
            "{recording}: {}",
            run.screen()
        );
    }
}
