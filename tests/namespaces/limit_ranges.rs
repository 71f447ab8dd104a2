use super::kit::*;
use crate::common::settings;

const SIZED: &str = "resources: {requests: {cpu: 200m}, limits: {cpu: 400m}}";

#[test]
fn bounds_hold_for_each_container_and_for_the_pod_once_defaults_are_in() {
    #[rustfmt::skip]
    let table: &[(&str, &str, &[&str])] = &[
        ("{type: Container, min: {cpu: 25m}}", "", &[]),
        ("{type: Container, min: {cpu: 26m}}", "", &["error[pod-refused] | `queue-proxy` has a cpu request of 25m | `sizes` | minimum of 26m | queue-sidecar-cpu-request | /cpu-resource-request"]),
        ("{type: Container, min: {memory: 1Gi}}", "resources: {limits: {memory: 512Mi}}", &["resources.limits.memory | `app` | 512Mi (copied from its limit)"]),
        ("{type: Container, max: {cpu: 400m}}", SIZED, &[]),
        ("{type: Container, max: {cpu: 399m}}", SIZED, &["spec.template.spec.containers[0].resources.limits.cpu | maximum of 399m"]),
        // The maximum is the default limit too, and the request is above both.
        ("{type: Container, max: {cpu: 100m}}", "resources: {requests: {cpu: 200m}}", &["resources.requests.cpu | maximum of 100m"]),
        ("{type: Container, default: {cpu: 100m}}", "resources: {requests: {cpu: 200m}}", &["resources.requests.cpu | lower limit of 100m | set `resources.limits.cpu`"]),
        ("{type: Container, default: {cpu: 20m}}", SIZED, &["`queue-proxy` | lower limit of 20m | queue-sidecar-cpu-limit"]),
        // The request follows the container's own limit, and not the default request.
        ("{type: Container, defaultRequest: {memory: 1Gi}}", "resources: {limits: {memory: 64Mi}}", &[]),
        ("{type: Container, default: {cpu: 50m}, maxLimitRequestRatio: {cpu: 2}}", SIZED, &[]),
        ("{type: Container, default: {cpu: 51m}, maxLimitRequestRatio: {cpu: 2}}", SIZED, &["`queue-proxy` | 51m (the default of | at most 2 times"]),
        ("{type: Container, maxLimitRequestRatio: {cpu: 1.5}}", SIZED, &["`app` | 200m | 400m", "`queue-proxy` has no cpu limit"]),
        // A pod's limit is the sum of those that there are.
        ("{type: Pod, max: {cpu: 400m}}", SIZED, &[]),
        ("{type: Pod, max: {cpu: 400m}}", "resources: {limits: {cpu: 400m}}", &["together have cpu requests of 425m (400m for `app` and 25m for `queue-proxy`) | for each pod | queue-sidecar-cpu-request"]),
        ("{type: Pod, max: {memory: 1Gi}}", "", &["together have no memory limit"]),
        ("{type: Pod, max: {cpu: 700m}}, {type: Container, default: {cpu: 301m}}", SIZED, &["cpu limits of 701m | queue-sidecar-cpu-limit"]),
        ("{type: Pod, min: {cpu: 225m}}", SIZED, &[]),
        ("{type: Pod, min: {cpu: 226m}}", SIZED, &["cpu requests of 225m"]),
        ("{type: Pod, maxLimitRequestRatio: {cpu: 1.7}}", SIZED, &["requests of 225m | limits of 400m | at most 1.7 times"]),
        ("{type: Container, min: {example.com/gpu: 1}}", "resources: {limits: {example.com/gpu: 1}}", &["`queue-proxy` | needs a limit of the same amount"]),
        ("{type: PersistentVolumeClaim, max: {storage: 1Gi}}", "", &[]),
    ];
    for (items, container, wanted) in table {
        let manifests = limit_range(items) + &with_container(container);
        check(&manifests, OPEN).finds(items, wanted);
    }
}

#[test]
fn an_init_container_is_bounded_too_and_counts_for_the_pod_only_if_it_is_the_largest() {
    let init = "initContainers: [{name: setup, image: registry.example/setup:v1, resources: {limits: {cpu: 1}}}]";
    #[rustfmt::skip]
    let table: &[(&str, &[&str])] = &[
        ("{type: Container, max: {cpu: 500m}}", &["initContainers[0].resources.limits.cpu | init container `setup`"]),
        ("{type: Pod, max: {cpu: 1}}", &[]),
        ("{type: Pod, max: {cpu: 999m}}", &["initContainers[0] | cpu limits of 1 (1 for `setup`)"]),
    ];
    for (items, wanted) in table {
        let manifests = limit_range(items) + &service(&template("", init, SIZED));
        check(&manifests, OPEN).finds(items, wanted);
    }
}

#[test]
fn the_annotation_that_sizes_the_queue_proxy_gets_the_blame_whatever_the_settings() {
    let range = limit_range("{type: Container, min: {cpu: 100m}}");
    #[rustfmt::skip]
    let table: &[(&str, &[&str])] = &[
        ("cpu-resource-request: 100m", &[]),
        ("cpu-resource-request: 50m", &["error[pod-refused] spec.template.metadata.annotations.queue.sidecar.serving.knative.dev/cpu-resource-request"]),
        ("resource-percentage: '20'", &["error[pod-refused] spec.template.metadata.annotations.queue.sidecar.serving.knative.dev/resource-percentage | 40m"]),
    ];
    for (annotation, wanted) in table {
        let annotation = format!("queue.sidecar.serving.knative.dev/{annotation}");
        let manifests = range.clone() + &service(&template(&annotation, "", SIZED));
        check(&manifests, "").finds(&annotation, wanted);
    }
}

#[test]
fn without_settings_only_what_no_setting_fixes_is_an_error() {
    let range = limit_range("{type: Container, min: {cpu: 100m}}");
    let two = range.clone() + &with_container("") + &with_min_scale("other", 1);
    check(&two, "").finds(
        "stock",
        &["warning[assumed-gate] | Services `hello` and `other` depend on `queue-sidecar-cpu-request`"],
    );
    check(&two, "--default-settings").finds("known", &["error[pod-refused]"; 2]);
    let sized = settings("config-deployment", "queue-sidecar-cpu-request: 100m");
    check(&(two + &sized), "").finds("cured", &[]);

    let small = range + &with_container("resources: {requests: {cpu: 50m}}");
    check(&small, "").finds(
        "own",
        &["error[pod-refused] | `app`", "warning[assumed-gate]"],
    );
}

#[test]
fn of_two_ranges_with_defaults_either_may_come_first() {
    let small = limit_range("{type: Container, default: {cpu: 100m}}");
    let large = limit_range("{type: Container, default: {cpu: 1}}").replace("sizes", "wide");
    let asking = |cpu: &str| {
        let app = with_container(&format!("resources: {{requests: {{cpu: {cpu}}}}}"));
        check(&format!("{small}{large}{app}"), OPEN)
    };
    asking("500m").finds("fits one", &[]);
    asking("2").finds("fits neither", &["error[pod-refused] | lower limit"]);
}

#[test]
fn a_policy_of_another_namespace_does_not_apply() {
    let range = limit_range("{type: Container, min: {cpu: 1}}");
    let elsewhere = range.replace("name: sizes", "name: sizes, namespace: other");
    check(&(elsewhere + &with_container("")), OPEN).finds("elsewhere", &[]);
}

#[test]
fn a_policy_that_the_cluster_would_refuse_is_named_and_left_out() {
    #[rustfmt::skip]
    let table = [
        (limit_range("{type: Container, min: {cpu: lots}}"), "spec.limits[0].min.cpu | not a quantity"),
        (limit_range("{type: Container, min: 5}"), "`min` is not a map"),
        (limit_range("{type: Container, min: {cpu: 2}, max: {cpu: 1}}"), "`min` is 2, above the `max` of 1"),
        (limit_range("{type: Container, defaultRequests: {cpu: 1}}"), "did you mean `defaultRequest`?"),
        (limit_range("{type: container, min: {cpu: 1}}"), "did you mean `Container`?"),
        (limit_range("{min: {cpu: 1}}"), "no `type`"),
        (limit_range("{type: Pod, min: {cpu: 1}}, {type: Pod}"), "two entries"),
        (limit_range("{type: Pod, default: {cpu: 1}}"), "cannot have a `default`"),
        (limit_range("{type: Container, maxLimitRequestRatio: {cpu: 0.5}}"), "cannot be 500m"),
        (limit_range("{type: Container, max: {Memory: 1Gi}}"), "did you mean `memory`?"),
        (limit_range("{type: Pod, max: {pods: 1}}"), "no resource `pods`"),
        (limit_range("{type: PersistentVolumeClaim, max: {cpu: 1}}"), "must limit `storage`"),
        (limit_range("{type: Container, default: {example.com/gpu: 2}, defaultRequest: {example.com/gpu: 1}}"), "differ"),
        (quota("hard: {pods: 0}").replace("spec:", "sepc:"), "did you mean `spec`?"),
        (quota("").replace("spec: {}", "spec: 5"), "`spec` is not a map"),
        (quota("hard: {pods: 0}, scopeSelector: high"), "`scopeSelector` is not a map"),
        (quota("hard: {pods: 0.5}"), "use a whole number"),
        (quota("hard: {pods: 0, limits.hugepages-2Mi: 0}"), "no resource `limits.hugepages-2Mi`"),
        (quota("hard: {pods: 0, hugepages-2Mi: 0}, scopes: [NotTerminating]"), "cannot limit `hugepages-2Mi`"),
        (quota("hard: {pods: 0}, scopes: [VolumeAttributesClass]"), "cannot limit `pods`"),
        (quota("hard: {pods: 0}, scopes: [Terminating, NotTerminating]"), "two opposites"),
        (quota("hard: {pods: 0, limit.cpu: 1}"), "did you mean `limits.cpu`?"),
        (quota("hard: {pods: -1}"), "spec.hard.pods"),
        (quota("hard: {cpu: 0}, scopes: [BestEffort]"), "cannot limit `cpu`"),
        (quota("hard: {pods: 0}, scopes: NotBestEffort"), "`scopes` is not a list"),
        (quota("hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}"), "need `values`"),
        (namespace("enforce=strict"), "no level `strict`"),
        (namespace("enforce=restricted enforce-version=1.30"), "`v1.34`"),
    ];
    for (rule, pieces) in table {
        let wanted = format!("warning[ignored-rule] | {pieces}");
        check(&(rule.clone() + &with_container("")), OPEN).finds(&rule, &[&wanted]);
    }
}
