//! How Argo CD, Flux and Helm apply and prune, and what that makes of a plan.

use std::sync::Arc;

use knplan::diagnostic::{Code, Diagnostic};
use knplan::diff::Review;
use knplan::kube::{Deployer, DeployerChange, Key, Kind, ManagedBy, Manifest, Object};
use knplan::plan::{Live, Plan, Request, plan, plan_from_base};
use knplan::source::Source;
use knplan::value::Value;
use knplan::{Application, HelmRelease, Kustomization, yaml};
use serde::de::DeserializeOwned;

const PLAIN: &str = "{image: app:v1}";
const NEWER: &str = "{image: app:v2}";
const PRUNING: &str = "spec: {syncPolicy: {automated: {prune: true}}}";

/// The Service `shop/till`. Each argument is YAML in flow style: more fields of `metadata`, and the container.
fn till(metadata: &str, container: &str) -> String {
    format!(
        "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {{name: till, namespace: shop, {metadata}}}\n\
         spec: {{template: {{spec: {{containers: [{container}]}}}}}}\n"
    )
}

fn cart() -> String {
    till("", PLAIN).replace("till", "cart")
}

/// An owner called `apps`, with these other fields.
fn owner<T: Deployer + DeserializeOwned + 'static>(fields: &str) -> Option<ManagedBy> {
    let mut owner = yaml::read_value(fields).unwrap();
    owner.entry("metadata").set("name", "apps");
    owner.entry("metadata").set("namespace", "gitops");
    Some(ManagedBy {
        deployer: Arc::new(serde_json::from_str::<T>(&owner.to_string()).unwrap()),
        deployer_change: DeployerChange::Stays,
    })
}

fn argo(fields: &str) -> Option<ManagedBy> {
    owner::<Application>(fields)
}

fn flux(spec: &str) -> Option<ManagedBy> {
    owner::<Kustomization>(&format!("spec: {{{spec}}}"))
}

fn helm(spec: &str) -> Option<ManagedBy> {
    owner::<HelmRelease>(&format!("spec: {{{spec}}}"))
}

fn removed(managed_by: Option<ManagedBy>) -> Option<ManagedBy> {
    managed_by.map(|managed_by| ManagedBy {
        deployer_change: DeployerChange::Removed,
        ..managed_by
    })
}

fn request(text: &str, managed_by: &Option<ManagedBy>) -> Request {
    let mut request = Request::default();
    for document in yaml::read(&Source::new("in.yaml", text.into())) {
        let document = document.unwrap();
        let mut manifest = Manifest::new(document.value, document.origin, "default");
        manifest.managed_by = managed_by.clone().map(Arc::new);
        request.manifests.push(manifest);
    }
    request
}

fn from_base(base: &str, head: &str, managed_by: &Option<ManagedBy>) -> Plan {
    plan_from_base(request(base, managed_by), request(head, managed_by)).unwrap()
}

/// The cluster after `text` is applied, as `kubectl get` would show it, with `edit` applied to each object.
fn dump_with(text: &str, managed_by: &Option<ManagedBy>, edit: impl Fn(&mut Object)) -> Live {
    let mut documents = String::new();
    for object in plan(request(text, managed_by), None).unwrap().objects() {
        let mut object = object.clone();
        edit(&mut object);
        documents += &object.body.to_string();
    }
    Live::new(&request(&documents, &None).manifests)
}

fn dump(text: &str, managed_by: &Option<ManagedBy>) -> Live {
    dump_with(text, managed_by, |_| {})
}

fn onto(live: Live, text: &str, managed_by: &Option<ManagedBy>) -> Plan {
    let mut request = request(text, managed_by);
    request.options.prune = true;
    plan(request, Some(live)).unwrap()
}

fn key(kind: Kind, name: &str) -> Key {
    Key::new(kind, &"shop".into(), name)
}

fn service(plan: &Plan) -> Option<&Object> {
    plan.after.get(&key(Kind::KnativeService, "till"))
}

fn differs(plan: &Plan) -> bool {
    Review::of(plan, &[]).differs()
}

fn with_code(plan: &Plan, code: Code) -> Vec<Diagnostic> {
    let mut diagnostics = Review::of(plan, &[]).diagnostics;
    diagnostics.retain(|diagnostic| diagnostic.code == code);
    diagnostics
}

#[track_caller]
fn assert_says(plan: &Plan, code: Code, words: &str) {
    let diagnostics = with_code(plan, code);
    assert!(
        matches!(&diagnostics[..], [only] if only.message.contains(words)),
        "wanted {words:?} in {:?}",
        plan.diagnostics
    );
}

const ARGO_KEEPS: &str =
    "annotations: {argocd.argoproj.io/sync-options: 'Validate=false, Prune=false'}";
const HELM_KEEPS: &str = "annotations: {helm.sh/resource-policy: keep}";

#[test]
fn what_is_not_pruned_stays_and_is_named() {
    for (metadata, managed_by, reason) in [
        (ARGO_KEEPS, None, "Prune=false"),
        (ARGO_KEEPS, argo(PRUNING), "Prune=false"),
        (
            "annotations: {argocd.argoproj.io/sync-options: Prune=confirm}",
            None,
            "Prune=confirm",
        ),
        (
            "labels: {kustomize.toolkit.fluxcd.io/prune: disabled}",
            None,
            "prune: disabled",
        ),
        (
            "annotations: {kustomize.toolkit.fluxcd.io/prune: Disabled}",
            flux("prune: true"),
            "prune: disabled",
        ),
        (HELM_KEEPS, None, "keep"),
        (HELM_KEEPS, helm(""), "keep"),
        (HELM_KEEPS, removed(argo(PRUNING)), "keep"),
        (
            "",
            argo("spec: {syncPolicy: {automated: {}}}"),
            "lacks `prune: true`",
        ),
        (
            "",
            argo("spec: {syncPolicy: {syncOptions: [Prune=false]}}"),
            "Prune=false",
        ),
        (
            "",
            removed(argo("spec: {syncPolicy: {syncOptions: [Delete=false]}}")),
            "Delete=false",
        ),
        ("", flux("prune: false"), "lacks `prune: true`"),
        ("", flux("prune: true, suspend: true"), "suspended"),
        (
            "",
            removed(flux("prune: true, deletionPolicy: Orphan")),
            "Orphan",
        ),
        ("", removed(flux("prune: false")), "lacks `prune: true`"),
        ("", removed(helm("suspend: true")), "suspended"),
    ] {
        let plan = from_base(&till(metadata, PLAIN), "", &managed_by);
        assert!(
            service(&plan).is_some() && !differs(&plan),
            "{metadata} {managed_by:?}"
        );
        assert_says(&plan, Code::NotPruned, reason);
    }
}

#[test]
fn what_is_pruned_is_deleted_with_a_note_of_what_that_takes() {
    let with_finalizer =
        "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io/background]}";
    for (metadata, managed_by, note) in [
        ("", None, None),
        ("", argo(PRUNING), None),
        ("", flux("prune: true, deletionPolicy: Orphan"), None),
        (
            "",
            removed(flux("prune: false, deletionPolicy: Delete")),
            None,
        ),
        ("", helm(""), None),
        // One tool ignores another tool's annotation.
        (ARGO_KEEPS, flux("prune: true"), None),
        (HELM_KEEPS, argo(PRUNING), None),
        ("", argo("spec: {}"), Some("a sync with prune")),
        (
            "",
            argo("spec: {syncPolicy: {automated: {enabled: false}}}"),
            Some("a sync with prune"),
        ),
        (
            "",
            removed(argo(PRUNING)),
            Some("only if it has the finalizer"),
        ),
        (
            "",
            removed(argo(with_finalizer)),
            Some("its finalizer deletes"),
        ),
    ] {
        let plan = from_base(&till(metadata, PLAIN), "", &managed_by);
        assert!(service(&plan).is_none(), "{metadata} {managed_by:?}");
        match note {
            Some(words) => assert_says(&plan, Code::PendingDeletion, words),
            None => assert!(plan.diagnostics.is_empty(), "{:?}", plan.diagnostics),
        }
    }
}

#[test]
fn a_dump_is_pruned_by_its_own_marks_and_by_the_owner_that_tracks_it() {
    let tracked = "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: gitops}";
    for (metadata, managed_by, stays) in [
        (HELM_KEEPS, None, true),
        (tracked, flux("prune: false"), true),
        (tracked, flux("prune: true"), false),
    ] {
        let plan = onto(dump(&till(metadata, PLAIN), &None), &cart(), &managed_by);
        assert_eq!(service(&plan).is_some(), stays, "{metadata} {managed_by:?}");
    }
}

#[test]
fn a_config_map_that_is_not_pruned_is_not_missed() {
    let reader = till(
        "",
        "{image: app:v1, envFrom: [{configMapRef: {name: tuning}}]}",
    );
    let base = format!(
        "{reader}---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: tuning, namespace: shop}}\n"
    );
    for (spec, warnings) in [("prune: true", 1), ("prune: false", 0)] {
        let plan = from_base(&base, &reader, &flux(spec));
        assert_eq!(
            with_code(&plan, Code::MissingReference).len(),
            warnings,
            "{spec}"
        );
    }
}

#[test]
fn tracking_is_no_change_whichever_side_has_it() {
    let sides = [
        "",
        "annotations: {argocd.argoproj.io/tracking-id: 'apps:serving.knative.dev/Service:shop/till'}",
        "labels: {kustomize.toolkit.fluxcd.io/name: one, kustomize.toolkit.fluxcd.io/namespace: gitops}",
        "labels: {kustomize.toolkit.fluxcd.io/name: two, kustomize.toolkit.fluxcd.io/namespace: gitops}",
        "labels: {helm.toolkit.fluxcd.io/name: apps, app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: apps}",
    ];
    for before in sides.map(|metadata| till(metadata, PLAIN)) {
        for after in sides.map(|metadata| till(metadata, PLAIN)) {
            for managed_by in [None, flux("")] {
                assert!(
                    !differs(&from_base(&before, &after, &managed_by)),
                    "{before}{after}"
                );
                assert!(
                    !differs(&onto(dump(&before, &managed_by), &after, &managed_by)),
                    "{before}{after}"
                );
            }
        }
    }
}

#[test]
fn labels_that_users_write_too_are_a_change_unless_a_tool_wrote_them() {
    let instance = |value: &str| format!("labels: {{app.kubernetes.io/instance: {value}}}");
    let of_a_set = "labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/name: till}";
    let by_make = "labels: {app.kubernetes.io/managed-by: make}";
    for (live, written, managed_by, is_change) in [
        (instance("apps"), String::new(), argo(PRUNING), false),
        (
            instance("gitops_apps"),
            instance("blue"),
            argo(PRUNING),
            false,
        ),
        (instance("apps"), String::new(), None, false),
        (instance("blue"), String::new(), argo(PRUNING), true),
        (instance("blue"), instance("green"), None, true),
        (
            of_a_set.into(),
            "labels: {app.kubernetes.io/name: till}".into(),
            None,
            true,
        ),
        (by_make.into(), String::new(), None, true),
    ] {
        let plan = onto(
            dump(&till(&live, PLAIN), &None),
            &till(&written, PLAIN),
            &managed_by,
        );
        assert_eq!(differs(&plan), is_change, "{live} to {written}");
    }
    // Git holds only what users wrote.
    assert!(differs(&from_base(
        &till(&instance("apps"), PLAIN),
        &till("", PLAIN),
        &argo(PRUNING)
    )));
}

#[test]
fn each_tool_applies_under_its_own_manager() {
    let server_side = "spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}";
    let own_option = |value: &str| {
        format!("annotations: {{argocd.argoproj.io/sync-options: ServerSideApply={value}}}")
    };
    for (metadata, managed_by, manager) in [
        (String::new(), flux(""), Some("kustomize-controller")),
        (String::new(), helm(""), Some("helm-controller")),
        (String::new(), argo(server_side), Some("argocd-controller")),
        (own_option("true"), argo(PRUNING), Some("argocd-controller")),
        (own_option("false"), argo(server_side), None),
        (String::new(), argo(PRUNING), None),
    ] {
        let plan = plan(request(&till(&metadata, PLAIN), &managed_by), None).unwrap();
        let managers = &service(&plan).unwrap()["metadata"]["managedFields"];
        assert_eq!(
            managers[0]["manager"].as_str(),
            manager,
            "{metadata} {managed_by:?}"
        );
    }
}

#[test]
fn flux_takes_over_what_kubectl_has_set_unless_asked_to_merge() {
    let labelled_by_hand = |object: &mut Object| {
        if object.key.kind == Kind::KnativeService {
            let entry = "{manager: kubectl-label, operation: Update, fieldsV1: {f:metadata: {f:labels: {f:debug: {}}}}}";
            object.set_label("debug", "on");
            object
                .entry("metadata")
                .append("managedFields", [yaml::read_value(entry).unwrap()]);
        }
    };
    for (metadata, stays) in [
        ("", false),
        (
            "annotations: {kustomize.toolkit.fluxcd.io/ssa: Merge}",
            true,
        ),
    ] {
        let manifest = till(metadata, PLAIN);
        let plan = onto(
            dump_with(&manifest, &flux(""), labelled_by_hand),
            &manifest,
            &flux(""),
        );
        assert_eq!(
            service(&plan).unwrap().labels().contains("debug"),
            stays,
            "{metadata}"
        );
    }
}

#[test]
fn a_controller_that_applies_only_the_traffic_is_not_the_main_field_manager() {
    let split_by_a_controller = |object: &mut Object| {
        if object.key.kind == Kind::KnativeService {
            let entry =
                "[{manager: canary, operation: Apply, fieldsV1: {f:spec: {f:traffic: {}}}}]";
            object.set_metadata("managedFields", yaml::read_value(entry).unwrap());
        }
    };
    let live = dump_with(
        &till("labels: {team: pay}", PLAIN),
        &None,
        split_by_a_controller,
    );
    let plan = onto(live, &till("", PLAIN), &None);
    assert!(!service(&plan).unwrap().labels().contains("team"));
}

#[test]
fn what_flux_does_not_apply_is_named_and_changes_nothing() {
    let mark = |mark: &str| format!("annotations: {{kustomize.toolkit.fluxcd.io/{mark}}}");
    for (metadata, managed_by, reason) in [
        (mark("ssa: Ignore"), flux(""), "Ignore"),
        (mark("ssa: IfNotPresent"), flux(""), "IfNotPresent"),
        (mark("reconcile: disabled"), flux(""), "reconcile: disabled"),
        (String::new(), flux("suspend: true"), "suspended"),
        (String::new(), helm("suspend: true"), "suspended"),
    ] {
        let base = till(&metadata, PLAIN);
        let plan = from_base(&base, &till(&metadata, NEWER), &managed_by);
        assert!(!differs(&plan), "{reason}");
        assert_says(&plan, Code::NotApplied, reason);
        assert!(
            from_base(&base, &base, &managed_by).diagnostics.is_empty(),
            "{reason}"
        );
    }
    assert!(differs(&from_base(
        "",
        &till(&mark("ssa: IfNotPresent"), PLAIN),
        &flux("")
    )));
    let paused_by_hand = dump(&till(&mark("reconcile: disabled"), PLAIN), &None);
    assert!(!differs(&onto(paused_by_hand, &till("", NEWER), &flux(""))));
}

#[test]
fn a_suspended_manifest_is_still_checked() {
    let refused = till("", "{image: app:v1, ports: [{containerPort: 8012}]}");
    assert!(from_base(&till("", PLAIN), &refused, &flux("suspend: true")).has_errors());
}

fn is_recreated(plan: &Plan) -> bool {
    let before = plan.before.get(&key(Kind::KnativeService, "till")).unwrap();
    !plan.has_errors() && service(plan).unwrap().uid() != before.uid()
}

#[test]
fn force_recreates_only_for_a_refusal_that_flux_recognises() {
    let by = |user: &str| {
        till(
            &format!("annotations: {{serving.knative.dev/creator: {user}}}"),
            PLAIN,
        )
    };
    assert!(from_base(&by("ann"), &by("bob"), &flux("")).has_errors());
    assert!(is_recreated(&from_base(
        &by("ann"),
        &by("bob"),
        &flux("force: true")
    )));

    let named = |container| {
        till("", container).replace("template: {", "template: {metadata: {name: till-a}, ")
    };
    let plan = from_base(&named(PLAIN), &named(NEWER), &flux("force: true"));
    let help = with_code(&plan, Code::Immutable)[0].help.clone().unwrap();
    assert!(help.contains("`force` does not help"), "{help}");
}

#[test]
fn replace_is_refused_unless_it_is_forced() {
    let replacing = argo("spec: {syncPolicy: {syncOptions: [Replace=true]}}");
    let (base, head) = (till("", PLAIN), till("", NEWER));
    assert_says(
        &from_base(&base, &head, &replacing),
        Code::Immutable,
        "Replace=true",
    );
    let unchanged = from_base(&base, &base, &replacing);
    assert!(!unchanged.has_errors() && !differs(&unchanged));

    let forcing = argo("spec: {syncPolicy: {syncOptions: [Replace=true, Force=true]}}");
    assert!(from_base(&base, &head, &forcing).has_errors());
    let forced = till(
        "annotations: {argocd.argoproj.io/sync-options: Force=true}",
        NEWER,
    );
    assert!(is_recreated(&from_base(&base, &forced, &replacing)));
}

#[test]
fn a_replaced_revision_keeps_no_label_that_others_gave_it() {
    let revision = |labels: &str| {
        format!(
            "apiVersion: serving.knative.dev/v1\nkind: Revision\nmetadata: {{name: r, namespace: shop, labels: {labels}}}\n\
             spec: {{timeoutSeconds: 300, containerConcurrency: 0, enableServiceLinks: false, containers: \
             [{{name: app, image: app:v1, readinessProbe: {{successThreshold: 1, tcpSocket: {{port: 0}}}}}}]}}\n"
        )
    };
    let replacing = argo("spec: {syncPolicy: {syncOptions: [Replace=true]}}");
    let live = dump_with(&revision("{team: pay}"), &None, |object| {
        object.set_label("debug", "on")
    });
    let plan = onto(live, &revision("{team: ship}"), &replacing);
    let labels = plan.after.get(&key(Kind::Revision, "r")).unwrap().labels();
    assert_eq!(
        [&labels["team"], &labels["debug"]],
        [&"ship".into(), &Value::Null]
    );
}

fn out_of_sync(container: &str, managed_by: &Option<ManagedBy>) -> Vec<String> {
    let plan = plan(request(&till("", container), managed_by), None).unwrap();
    assert!(!plan.has_errors(), "{:?}", plan.diagnostics);
    let warnings = with_code(&plan, Code::OutOfSync);
    warnings
        .iter()
        .map(|warning| warning.message.clone())
        .collect()
}

#[test]
fn a_field_that_the_webhook_drops_or_respells_stays_out_of_sync() {
    for (field, words) in [
        ("env: [{name: A, value: ''}]", "does not keep `value: \"\"`"),
        ("args: []", "does not keep `args: []`"),
        ("env: null", "does not keep `env: null`"),
        (
            "resources: {requests: {cpu: 0.5}}",
            "stores `cpu: 0.5` as `\"500m\"`",
        ),
        (
            "resources: {limits: {cpu: 1}}",
            "stores `cpu: 1` as `\"1\"`",
        ),
        ("resources: {limits: {memory: 1024Mi}}", "as `\"1Gi\"`"),
        (
            "readinessProbe: {periodSeconds: 0, httpGet: {path: /}}",
            "`periodSeconds: 0`",
        ),
    ] {
        let container = format!("{{image: app:v1, {field}}}");
        let warnings = out_of_sync(&container, &argo(PRUNING));
        assert!(
            matches!(&warnings[..], [only] if only.contains(words) && only.contains("OutOfSync")),
            "{field}: {warnings:?}"
        );
        assert!(
            out_of_sync(&container, &flux("")).is_empty()
                && out_of_sync(&container, &None).is_empty()
        );
    }
    let with_defaults = "{image: app:v1, resources: {}, ports: [{containerPort: 80}], readinessProbe: {httpGet: {path: /}}}";
    assert_eq!(out_of_sync(with_defaults, &argo(PRUNING)), [""; 0]);
}

#[test]
fn an_application_can_ignore_the_difference() {
    let container = "{image: app:v1, env: [{name: A, value: ''}]}";
    let rule = |fields: &str| {
        format!(
            "spec: {{ignoreDifferences: [{{group: '*.knative.dev', kind: Service, {fields}}}]}}"
        )
    };
    let jq = |expression: &str| rule(&format!("jqPathExpressions: ['{expression}']"));
    for (application, is_ignored) in [
        (
            rule("jsonPointers: [/spec/template/spec/containers/0/env]"),
            true,
        ),
        (
            rule("jsonPointers: [/spec/template/spec/containers/1/env]"),
            false,
        ),
        (rule("name: cart, jsonPointers: [/spec]"), false),
        (
            rule("jsonPointers: [/spec]").replace("*.knative.dev", ""),
            false,
        ),
        (
            jq(".spec.template.spec.containers[]?.env[] | select(.name == \"A\") | .value"),
            true,
        ),
        (jq(".spec[\"template\"].spec.containers[0].env"), true),
        (jq(".spec.template.spec.containers[].resources"), false),
        (
            "metadata: {annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=true}}"
                .into(),
            true,
        ),
    ] {
        assert_eq!(
            out_of_sync(container, &argo(&application)).is_empty(),
            is_ignored,
            "{application}"
        );
    }
}
