use super::kit::*;
use crate::common::settings;

const HARDENED: &str = "securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";

fn hardened_but(from: &str, to: &str) -> String {
    assert!(HARDENED.contains(from));
    HARDENED.replace(from, to)
}

#[test]
fn baseline_forbids_the_host_and_loosened_profiles() {
    let host_probe = "livenessProbe: {httpGet: {path: /, host: example.com}}";
    let app_armor = "container.apparmor.security.beta.kubernetes.io/app";
    let old_seccomp = "seccomp.security.alpha.kubernetes.io/pod: unconfined";
    #[rustfmt::skip]
    let table: &[(&str, String, &[&str])] = &[
        ("latest", template("", "", ""), &[]),
        ("latest", template("", "securityContext: {runAsUser: 0}", ""), &[]),
        ("latest", template("", "hostNetwork: true", ""), &["error[pod-refused] spec.template.spec.hostNetwork | `baseline`"]),
        ("latest", template("", "hostPID: true, hostIPC: true", ""), &["hostPID", "hostIPC"]),
        ("latest", template("", "volumes: [{name: logs, hostPath: {path: /var/log}}]", "volumeMounts: [{name: logs, mountPath: /logs}]"), &["volumes[0].hostPath | `logs`"]),
        ("latest", template("", "", "securityContext: {capabilities: {add: [CHOWN, KILL]}}"), &[]),
        ("latest", template("", "", "securityContext: {capabilities: {add: [CHOWN, NET_RAW]}}"), &["capabilities.add | `app` adds `NET_RAW` to"]),
        ("latest", template("", "securityContext: {seccompProfile: {type: Unconfined}}", HARDENED), &["spec.template.spec.securityContext.seccompProfile.type | the pod has"]),
        ("v1.18", template("", "securityContext: {seccompProfile: {type: Unconfined}}", ""), &[]),
        ("v1.18", template(old_seccomp, "", ""), &["`unconfined` | `baseline:v1.18`"]),
        ("v1.19", template(old_seccomp, "", ""), &[]),
        ("latest", template(&format!("{app_armor}: runtime/default"), "", ""), &[]),
        ("latest", template(&format!("{app_armor}: unconfined"), "", ""), &["spec.template.metadata.annotations.container.apparmor"]),
        ("v1.34", template("", "", host_probe), &["livenessProbe.httpGet.host | `example.com`"]),
        ("v1.33", template("", "", host_probe), &[]),
        // The queue-proxy makes this probe, and the pod does not have it.
        ("latest", template("", "", &host_probe.replace("liveness", "readiness")), &[]),
    ];
    for (version, template, wanted) in table {
        let labels = format!("enforce=baseline enforce-version={version}");
        check(&(namespace(&labels) + &service(template)), OPEN).finds(template, wanted);
    }
}

#[test]
fn restricted_requires_what_its_version_does() {
    let of_pod = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}";
    let own_only =
        "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";
    let init = "initContainers: [{name: setup, image: registry.example/setup:v1}]";
    let no_drop = hardened_but("drop: [ALL]", "drop: [all]");
    let root = hardened_but("runAsNonRoot: true", "runAsNonRoot: true, runAsUser: 0");
    let chown = hardened_but("drop:", "add: [CHOWN], drop:");
    #[rustfmt::skip]
    let table: &[(&str, &str, &str, &[&str])] = &[
        ("latest", "", HARDENED, &[]),
        ("latest", of_pod, own_only, &[]),
        ("latest", "", "", &["error[pod-refused] | `app` lacks | allowPrivilegeEscalation | drop: [ALL] | runAsNonRoot | seccompProfile | secure-pod-defaults"]),
        ("latest", init, HARDENED, &["initContainers[0].securityContext | `setup` lacks"]),
        ("latest", init, "", &["`setup` and the container `app` lack"]),
        ("latest", "", &hardened_but("Escalation: false", "Escalation: true"), &["securityContext.allowPrivilegeEscalation"]),
        ("latest", of_pod, &hardened_but("Root: true", "Root: false"), &["containers[0].securityContext.runAsNonRoot"]),
        ("latest", "securityContext: {runAsNonRoot: false}", HARDENED, &["the pod has `runAsNonRoot: false`"]),
        ("latest", "", &hardened_but("RuntimeDefault", "Unconfined"), &["`app` has the seccomp profile `Unconfined`"]),
        ("latest", "", &hardened_but("drop:", "add: [NET_BIND_SERVICE], drop:"), &[]),
        ("v1.22", "", &chown, &["`CHOWN`"]),
        ("v1.21", "", &chown, &[]),
        ("v1.22", "", &no_drop, &["lacks `capabilities: {drop: [ALL]}`,"]),
        ("v1.21", "", &no_drop, &[]),
        ("v1.23", "", &root, &["`runAsUser: 0`"]),
        ("v1.22", "", &root, &[]),
        ("v1.7", "", "", &["lacks `runAsNonRoot: true`, which"]),
    ];
    for (version, pod, container, wanted) in table {
        let labels = format!("enforce=restricted enforce-version={version}");
        let manifests = namespace(&labels) + &service(&template("", pod, container));
        check(&manifests, OPEN).finds(&manifests, wanted);
    }
}

#[test]
fn secure_defaults_are_assumed_only_where_they_would_help() {
    let restricted = namespace("enforce=restricted");
    let plain = restricted.clone() + &with_container("");
    check(&plain, "").finds(
        "unknown",
        &["warning[assumed-gate] | `secure-pod-defaults`"],
    );
    let mode = |mode| settings("config-features", &format!("secure-pod-defaults: {mode}"));
    check(&(plain.clone() + &mode("enabled")), "").finds("enabled", &[]);
    check(&(plain + &mode("AllowRootBounded")), "").finds("root", &["lacks `runAsNonRoot: true`,"]);

    let own = restricted + &with_container("securityContext: {capabilities: {drop: [NET_RAW]}}");
    check(&own, "").finds("own capabilities", &["error[pod-refused]"]);
}

#[test]
fn the_warn_mode_warns_of_what_is_not_refused_anyway() {
    let on_host = service(&template("", "hostPID: true", ""));
    #[rustfmt::skip]
    let table: &[(&str, &[&str])] = &[
        ("audit=restricted", &[]),
        ("enforce=privileged warn=baseline", &["warning[pod-security] | hostPID"]),
        ("enforce=baseline warn=restricted", &["error[pod-refused] | hostPID", "warning[pod-security] | lacks"]),
        ("enforce=restricted warn=restricted", &["error[pod-refused] | hostPID", "error[pod-refused] | lacks"]),
    ];
    for (labels, wanted) in table {
        check(&(namespace(labels) + &on_host), OPEN).finds(labels, wanted);
    }
}

#[test]
fn a_revision_that_starts_without_pods_is_ready_and_gets_a_warning() {
    let empty = "autoscaling.knative.dev/initial-scale: '0'";
    let with = |annotations: &str| {
        namespace("enforce=restricted") + &service(&template(annotations, "", ""))
    };
    check(&with(empty), OPEN).finds(
        "no pods",
        &["warning[cannot-scale] | until a request comes"],
    );
    let at_least_one = format!("{empty}, autoscaling.knative.dev/min-scale: '1'");
    check(&with(&at_least_one), OPEN).finds(
        "a minimum",
        &["error[pod-refused]", "warning[ignored-scaling]"],
    );
}

#[test]
fn a_bad_label_that_a_cluster_already_has_enforces_the_most_and_warns_of_nothing() {
    #[rustfmt::skip]
    let table: &[(&str, &[&str])] = &[
        ("enforce=strict", &["error[pod-refused] | `restricted`"]),
        ("enforce=restricted enforce-version=old", &["error[pod-refused] | `restricted` | seccompProfile"]),
        ("enforce=baseline warn=strict audit=strict", &[]),
    ];
    for (labels, wanted) in table {
        let applied = with_min_scale("other", 0);
        check_live(&applied, &namespace(labels), &with_container("")).finds(labels, wanted);
    }
}
