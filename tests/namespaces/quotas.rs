use super::kit::*;
use crate::common::settings;

#[test]
fn a_quota_has_to_fit_all_first_pods_and_all_children() {
    let resources =
        "resources: {requests: {cpu: 100m}, limits: {ephemeral-storage: 1Gi, example.com/gpu: 1}}";
    let two_pods = service(&template(
        "autoscaling.knative.dev/min-scale: '2'",
        "",
        resources,
    ));
    #[rustfmt::skip]
    let table: &[(&str, &[&str])] = &[
        ("pods: 2, requests.cpu: 250m, services: 3, count/deployments.apps: 1, count/replicasets.apps: 1", &[]),
        ("pods: 1", &["error[over-quota] spec.template.metadata.annotations.autoscaling.knative.dev/min-scale | `budget` | 2 more pods | `pods` allows 1"]),
        ("count/pods: 1", &["`count/pods` allows 1"]),
        ("cpu: 249m", &["`cpu` allows 249m | each pod takes 125m (100m for `app` and 25m for `queue-proxy`) | to 250m or more | queue-sidecar-cpu-request"]),
        ("requests.ephemeral-storage: 2Gi, limits.ephemeral-storage: 2Gi", &[]),
        ("limits.ephemeral-storage: 1Gi", &["`limits.ephemeral-storage` allows 1Gi"]),
        ("requests.example.com/gpu: 1", &["`requests.example.com/gpu` allows 1"]),
        // Kubernetes takes these names, and never counts anything under them.
        ("limits.example.com/gpu: 1, example.com/gpu: 1", &[]),
        ("pods: null", &[]),
        ("hugepages-2Mi: 0, secrets: 0, services.loadbalancers: 0", &[]),
        ("limits.cpu: 9, memory: 9Gi", &["error[pod-refused] | `app` has no cpu limit and no memory request", "`queue-proxy` | queue-sidecar-cpu-limit | queue-sidecar-memory-request"]),
        ("services: 2", &["error[over-quota] | Kubernetes Service `hello`:"]),
        ("count/services: 0", &["Kubernetes Service `hello-00001-private`"]),
        ("count/deployments.apps: 0", &["Deployment `hello-00001-deployment`"]),
        ("count/replicasets.apps: 0", &["ReplicaSet"]),
        ("count/services.serving.knative.dev: 0", &["no room for the Service `hello`"]),
        ("count/revisions.serving.knative.dev: 0", &["Revision `hello-00001`"]),
        ("count/routes.serving.knative.dev: 0", &["Route `hello`"]),
        ("count/podautoscalers.autoscaling.internal.knative.dev: 0", &["PodAutoscaler"]),
        ("count/ingresses.networking.internal.knative.dev: 0", &["Ingress `hello`"]),
        ("count/ingresses.networking.k8s.io: 0", &[]),
    ];
    for (hard, wanted) in table {
        let manifests = quota(&format!("hard: {{{hard}}}")) + &two_pods;
        check(&manifests, OPEN).finds(hard, wanted);
    }
}

#[test]
fn a_limit_range_supplies_what_a_quota_requires_and_that_counts() {
    let defaults = limit_range("{type: Container, default: {memory: 256Mi}}") + &with_container("");
    let under = |hard| check(&(quota(hard) + &defaults), OPEN);
    under("hard: {limits.memory: 512Mi}").finds("fits", &[]);
    under("hard: {limits.memory: 511Mi}").finds("short", &["each pod takes 512Mi"]);
}

#[test]
fn a_scope_decides_whether_a_pod_counts() {
    let selector = |operator: &str| {
        format!(
            "scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, operator: {operator}}}]}}"
        )
    };
    let high = "priorityClassName: high";
    let cross = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaces: [other]}]}}";
    #[rustfmt::skip]
    let table = [
        ("scopes: [NotTerminating]".into(), "", true),
        ("scopes: [Terminating]".into(), "", false),
        // The queue-proxy's request is enough.
        ("scopes: [NotBestEffort]".into(), "", true),
        ("scopes: [BestEffort]".into(), "", false),
        ("scopes: [NotTerminating, PriorityClass]".into(), "", false),
        ("scopes: [CrossNamespacePodAffinity]".into(), "", false),
        ("scopes: [CrossNamespacePodAffinity]".into(), cross, true),
        (selector("In, values: [high]"), high, true),
        (selector("In, values: [low]"), high, false),
        (selector("In, values: [high]"), "", false),
        (selector("NotIn, values: [high]"), high, false),
        (selector("NotIn, values: [high]"), "", true),
        (selector("Exists"), high, true),
        (selector("DoesNotExist"), high, false),
        (selector("DoesNotExist"), "", true),
    ];
    for (scopes, pod, counts) in table {
        let manifests =
            quota(&format!("hard: {{pods: 0}}, {scopes}")) + &service(&template("", pod, ""));
        let wanted: &[&str] = if counts { &["error[over-quota]"] } else { &[] };
        check(&manifests, OPEN).finds(&manifests, wanted);
    }
    let for_jobs = quota("hard: {limits.memory: 1Gi}, scopes: [Terminating]");
    check(&(for_jobs + &with_container("")), OPEN).finds("requires nothing", &[]);
}

#[test]
fn services_share_a_quota_with_each_other_and_with_plain_deployments() {
    let three = quota("hard: {pods: 3}");
    let two_and = |other: &str| check(&(three.clone() + &with_min_scale("a", 2) + other), OPEN);
    two_and(&with_min_scale("b", 1)).finds("fits", &[]);
    two_and(&with_min_scale("b", 2)).finds("short", &["allows 3, with 2 in use"]);
    // Each gives its first pod back when it scales to zero.
    two_and(&(with_min_scale("b", 0) + &with_min_scale("c", 0))).finds("in turn", &[]);
    let plain = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: db}\nspec: {replicas: 2, template: {spec: {containers: [{name: db}]}}}\n";
    two_and(plain).finds("plain", &["allows 3, with 2 in use"]);
}

#[test]
fn without_settings_a_quota_is_full_only_if_it_is_so_without_the_queue_proxy() {
    let app = with_container("resources: {requests: {cpu: 500m}}");
    let under = |hard| check(&(quota(hard) + &app), "");
    under("hard: {cpu: 500m}").finds(
        "sidecar",
        &["warning[assumed-gate] | queue-sidecar-cpu-request"],
    );
    under("hard: {cpu: 499m}").finds("own", &["error[over-quota] | resources.requests.cpu"]);
}

#[test]
fn an_update_needs_room_beside_the_old_revision() {
    #[rustfmt::skip]
    let table: &[(&str, u32, &[&str])] = &[
        ("pods: 4", 2, &[]),
        ("pods: 3", 2, &["error[over-quota] | with 2 in use | `hello-00001`"]),
        ("pods: 2", 0, &[]),
        ("pods: 1", 0, &["warning[cannot-scale] | only if the old one is idle"]),
        ("services: 5", 0, &[]),
        ("services: 4", 0, &["error[over-quota] | Kubernetes Service `hello-00002`"]),
        ("count/replicasets.apps: 1", 0, &["error[over-quota] | ReplicaSet"]),
    ];
    for (hard, pods, wanted) in table {
        let base = quota(&format!("hard: {{{hard}}}")) + &with_min_scale("hello", *pods);
        check_change(&base, &base.replace(":v1,", ":v2,")).finds(hard, wanted);
    }
}

#[test]
fn quota_that_one_service_frees_is_available_to_another() {
    let five = quota("hard: {pods: 5}");
    let base = five.clone() + &with_min_scale("z", 4);
    let shrunk = five.clone() + &with_min_scale("a", 4) + &with_min_scale("z", 0);
    check_change(&base, &shrunk.replace("pods: 5", "pods: 6")).finds("shrunk", &[]);
    check_change(&base, &(five + &with_min_scale("a", 5))).finds("deleted", &[]);
}

#[test]
fn a_dump_says_what_is_in_use() {
    let dumped = |used: u32| {
        let status = format!("status: {{used: {{pods: '{used}'}}}}\n---");
        quota("hard: {pods: 10}").replace("---", &status)
    };
    let applied = with_min_scale("hello", 2);
    let updated = applied.replace(":v1,", ":v2,");
    check_live(&applied, &dumped(8), &updated).finds("fits", &[]);
    check_live(&applied, &dumped(9), &updated).finds("short", &["allows 10, with 9 in use"]);
    let raised = quota("hard: {pods: 11}") + &updated;
    check_live(&applied, &dumped(9), &raised).finds("raised", &[]);

    let pod = |phase: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: job}}\nspec: {{containers: []}}\nstatus: {{phase: {phase}}}\n---\n"
        )
    };
    let new_quota = quota("hard: {pods: 4}") + &updated;
    check_live(&applied, &pod("Succeeded"), &new_quota).finds("ended", &[]);
    let run = check_live(&applied, &pod("Running"), &new_quota);
    run.finds("running", &["error[over-quota] | with 3 in use"]);
}

#[test]
fn a_revision_that_gets_no_traffic_needs_only_its_initial_scale() {
    let pinned = |service: String| {
        service.replace(
            "spec:\n",
            "spec:\n  traffic: [{revisionName: hello-00001, percent: 100}]\n",
        )
    };
    for (pods, wanted) in [(4, &[][..]), (3, &["error[over-quota] | one more pod"])] {
        let applied = with_min_scale("hello", 3);
        let rule = quota(&format!("hard: {{pods: {pods}}}"));
        let updated = pinned(applied.replace(":v1,", ":v2,"));
        check_live(&applied, &rule, &updated).finds(&rule, wanted);
    }
}

#[test]
fn a_service_at_zero_is_named_when_others_take_its_room() {
    let base = quota("hard: {pods: 3}") + &with_min_scale("a", 0);
    let crowded = base.clone() + &with_min_scale("b", 3);
    let wanted = "warning[cannot-scale] | the Service `a` could not start | with 3 in use";
    check_change(&base, &crowded).finds("added", &[wanted]);
    check(&crowded, OPEN).finds("together", &[wanted]);
    check_change(&base, &(base.clone() + &with_min_scale("b", 2))).finds("room", &[]);
}

#[test]
fn other_workloads_take_what_kubernetes_charges_them() {
    let container = |name: &str, cpu: u32, more: &str| {
        format!("{{name: {name}, resources: {{requests: {{cpu: {cpu}}}}}, {more}}}")
    };
    let main = format!("containers: [{}]", container("db", 2, ""));
    let proxy = container("proxy", 1, "restartPolicy: Always");
    let setup = container("setup", 4, "");
    #[rustfmt::skip]
    let table = [
        ("StatefulSet", main.clone(), 2),
        ("Deployment", format!("{main}, initContainers: [{proxy}]"), 3),
        ("Deployment", format!("{main}, initContainers: [{setup}, {proxy}]"), 4),
        ("Deployment", format!("{main}, initContainers: [{proxy}, {setup}]"), 5),
        ("Deployment", "containers: [{name: db}], resources: {limits: {cpu: 6}}".into(), 6),
    ];
    for (kind, pod, cpu) in table {
        let workload = format!(
            "apiVersion: apps/v1\nkind: {kind}\nmetadata: {{name: db}}\nspec: {{template: {{spec: {{{pod}}}}}}}\n"
        );
        let app = with_container("resources: {requests: {cpu: 9}}");
        let wanted = format!("error[over-quota] | with {cpu} in use");
        check(&(quota("hard: {cpu: 10}") + &app + &workload), OPEN).finds(&workload, &[&wanted]);
    }
}

#[test]
fn a_quota_counts_the_overhead_of_a_runtime_class_and_a_limit_range_does_not() {
    let class = "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: vm}\nhandler: vm\noverhead: {podFixed: {cpu: 250m, ephemeral-storage: 1Gi}}\n---\n";
    let resources = "resources: {requests: {cpu: 100m}, limits: {cpu: 200m}}";
    let app = service(&template("", "runtimeClassName: vm", resources));
    #[rustfmt::skip]
    let table: &[(String, &[&str])] = &[
        (quota("hard: {cpu: 375m}"), &[]),
        (quota("hard: {cpu: 374m}"), &["error[over-quota] | 250m for the RuntimeClass"]),
        // It is added only to a limit that there is.
        (quota("hard: {limits.ephemeral-storage: 0}"), &[]),
        (limit_range("{type: Pod, max: {cpu: 200m}}"), &[]),
    ];
    for (rule, wanted) in table {
        check(&format!("{class}{rule}{app}"), OPEN).finds(rule, wanted);
    }
}

#[test]
fn a_pod_that_names_no_priority_class_is_in_the_scope_of_the_default_one() {
    let class = "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: low}\nvalue: 1\nglobalDefault: true\n---\n";
    let manifests = quota("hard: {pods: 0}, scopes: [PriorityClass]") + class + &with_container("");
    check(&manifests, OPEN).finds("default", &["error[over-quota]"]);
    check(&manifests.replace(": true", ": false"), OPEN).finds("none", &[]);
}

#[test]
fn each_pod_has_claims_of_its_own_for_its_ephemeral_volumes() {
    let volume = "volumes: [{name: cache, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 5Gi}}}}}}]";
    let mount = "volumeMounts: [{name: cache, mountPath: /cache}]";
    let app = service(&template(
        "autoscaling.knative.dev/min-scale: '2'",
        volume,
        mount,
    )) + &settings(
        "config-features",
        "kubernetes.podspec-volumes-ephemeral: enabled",
    );
    #[rustfmt::skip]
    let table: &[(String, &[&str])] = &[
        (quota("hard: {persistentvolumeclaims: 2, requests.storage: 10Gi}"), &[]),
        (quota("hard: {persistentvolumeclaims: 1}"), &["error[over-quota] | `persistentvolumeclaims` allows 1"]),
        (quota("hard: {fast.storageclass.storage.k8s.io/requests.storage: 9Gi}"), &["each pod take 5Gi"]),
        (quota("hard: {slow.storageclass.storage.k8s.io/requests.storage: 0}"), &[]),
        (limit_range("{type: PersistentVolumeClaim, min: {storage: 5Gi}, max: {storage: 5Gi}}"), &[]),
        (limit_range("{type: PersistentVolumeClaim, max: {storage: 1Gi}}"), &["error[pod-refused] | requests.storage | `cache` claims 5Gi"]),
    ];
    for (rule, wanted) in table {
        check(&(rule.clone() + &app), "").finds(rule, wanted);
    }
}
