//! Policies and settings that change while Services are running.

use super::kit::*;
use crate::common::{Scratch, knplan_in, repository, settings};

const AT_LEAST_100M: &str = "{type: Container, min: {cpu: 100m}}";

#[test]
fn a_tightened_policy_is_one_warning_that_names_the_services() {
    let large = "queue.sidecar.serving.knative.dev/cpu-resource-request: 100m";
    let services = with_min_scale("a", 1)
        + &with_min_scale("b", 0)
        + &named_service("c", &template(large, "", ""));
    #[rustfmt::skip]
    let table: &[(String, &[&str])] = &[
        (limit_range(AT_LEAST_100M), &["warning[cannot-scale] spec.limits[0].min.cpu the Services `a` and `b` could not start another pod | 25m | `sizes`"]),
        (namespace("enforce=restricted"), &["warning[cannot-scale] metadata.labels.pod-security.kubernetes.io/enforce | Services `a`, `b` and `c`"]),
        (namespace("warn=restricted"), &["warning[pod-security] | Services `a`, `b` and `c`"]),
        (namespace("enforce=baseline"), &[]),
        (quota("hard: {pods: 1}"), &["warning[cannot-scale] spec.hard.pods | `pods` allows 1, with 1 in use"]),
        (quota("hard: {pods: 2}"), &[]),
    ];
    for (rule, wanted) in table {
        check_change(&services, &(rule.clone() + &services)).finds(rule, wanted);
    }
}

#[test]
fn a_review_that_endangers_a_service_does_not_say_no_changes() {
    let service = with_min_scale("a", 1);
    let scratch = Scratch::with_commit(&[("app.yaml", &service)]);
    for (level, headline) in [
        ("baseline", "No changes."),
        ("restricted", "a Service is at risk"),
    ] {
        scratch.write("rule.yaml", namespace(&format!("enforce={level}")));
        let run = scratch.knplan("diff --base HEAD");
        assert!(run.stdout.contains(headline), "{level}: {}", run.stdout);
    }
}

#[test]
fn an_unchanged_policy_reports_nothing_about_unchanged_services() {
    let base = quota("hard: {pods: 1}") + &namespace("warn=restricted") + &with_min_scale("a", 1);
    let head = base.replace("{name: a}", "{name: a, labels: {team: pay}}");
    check_change(&base, &head).finds("labelled", &[]);
}

#[test]
fn a_tightened_policy_is_checked_against_services_that_only_a_dump_has() {
    let run = check_live(&with_min_scale("a", 1), "", &limit_range(AT_LEAST_100M));
    run.finds("dump", &["warning[cannot-scale] | the Service `a`"]);
}

#[test]
fn a_manifest_without_labels_leaves_those_of_the_live_namespace() {
    let bare = "apiVersion: v1\nkind: Namespace\nmetadata: {name: default}\n---\n";
    let applied = with_min_scale("a", 1);
    let manifests = bare.to_owned() + &applied.replace(":v1,", ":v2,");
    let run = check_live(&applied, &namespace("enforce=restricted"), &manifests);
    run.finds("kept", &["error[pod-refused]", "warning[cannot-scale]"]);
}

#[test]
fn refused_pods_start_once_the_policy_or_the_setting_is_fixed() {
    let app = with_min_scale("a", 1);
    let broken = limit_range(AT_LEAST_100M) + &app;
    let sized = settings("config-deployment", "queue-sidecar-cpu-request: 100m");
    check_change(&broken, &app).finds("removed", &[]);
    check_change(&broken, &broken.replace("100m", "10m")).finds("relaxed", &[]);
    check_change(&broken, &(broken.clone() + &sized)).finds("sized", &[]);

    // The Route gets its Ingress only once the Revision is ready.
    let diff = on_change(&broken, &app, "diff --default-settings").exits(1);
    assert!(diff.stdout.contains(r#""kind": "Ingress""#));
}

#[test]
fn a_refusal_that_the_base_has_too_is_not_blamed_on_the_change() {
    for rule in [limit_range(AT_LEAST_100M), quota("hard: {pods: 2}")] {
        let base = rule + &with_min_scale("a", 3);
        let head = base.clone() + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\n";
        check_change(&base, &head).finds(&base, &["warning | the base has this error too"]);
    }
}

#[test]
fn a_setting_that_restarts_pods_has_them_admitted_again() {
    let size = |cpu: &str| {
        settings(
            "config-deployment",
            &format!("queue-sidecar-cpu-request: {cpu}"),
        )
    };
    let app = limit_range(AT_LEAST_100M) + &with_min_scale("a", 1);
    let base = app.clone() + &size("100m");
    check_change(&base, &(app.clone() + &size("200m"))).finds("larger", &[]);
    check_change(&base, &(app + &size("50m"))).finds("smaller", &["error[pod-refused] | 50m"]);
}

#[test]
fn a_policy_stays_as_it_was_if_its_new_version_is_refused() {
    let base = quota("hard: {pods: 3}") + &with_min_scale("a", 2);
    let head = base.replace("pods: 3", "pod: 9").replace(":v1,", ":v2,");
    let wanted = [
        "warning[ignored-rule] | did you mean `pods`?",
        "error[over-quota] | allows 3",
    ];
    check_change(&base, &head).finds("misspelt", &wanted);
}

#[test]
fn a_restart_needs_room_for_a_second_replica_set() {
    let app = quota("hard: {count/replicasets.apps: 1}") + &with_min_scale("a", 1);
    let size = |cpu: &str| {
        settings(
            "config-deployment",
            &format!("queue-sidecar-cpu-request: {cpu}"),
        )
    };
    let run = check_change(&(app.clone() + &size("50m")), &(app + &size("60m")));
    run.finds("restart", &["error[over-quota] | ReplicaSet"]);
}

#[test]
fn larger_defaults_may_leave_no_room_for_the_next_pod() {
    let with_default = |memory: &str| {
        let item = format!("{{type: Container, default: {{memory: {memory}}}}}");
        quota("hard: {limits.memory: 1Gi}") + &limit_range(&item) + &with_min_scale("a", 1)
    };
    let base = with_default("128Mi");
    check_change(&base, &with_default("384Mi")).finds("fits", &[]);
    let wanted = "warning[cannot-scale] | with 256Mi in use, and each pod takes 770Mi";
    check_change(&base, &with_default("385Mi")).finds("too large", &[wanted]);
}

#[test]
fn without_settings_a_running_pod_is_as_large_as_the_dump_says() {
    let app = with_min_scale("a", 1);
    let applied = app.clone() + &settings("config-deployment", "queue-sidecar-cpu-request: 100m");
    let under = |item| check_live_with("", &applied, "", &(limit_range(item) + &app));
    under(AT_LEAST_100M).finds("fits", &[]);
    let wanted = "warning[cannot-scale] | `queue-proxy` has a cpu request of 100m";
    under("{type: Container, min: {cpu: 101m}}").finds("too small", &[wanted]);
}

#[test]
fn unknown_settings_do_not_fix_what_a_dump_shows_to_be_refused() {
    let case = repository().join("fixtures/recorded/policy-ranges-06");
    let run = knplan_in(
        &case,
        "check 1.yaml --live 1.23/1.yaml -n ns-806e5 -o json",
        b"",
    );
    assert_eq!(run.code, 3);
    assert!(run.stdout.contains("pod-refused"), "{}", run.stdout);
}
