//! kustomize's ways of breaking a Service, each named as the cause.

use super::kit::{BASE, READS_LOGIN, TO_HELLO, is_quiet, says_only};
use crate::common::{HELLO, Scratch, settings};
use crate::tools::require;

#[test]
#[ignore = "needs kustomize"]
fn an_error_that_kustomize_causes_names_the_field_that_does() {
    require("kustomize");
    let named = HELLO.replace(
        "  template:\n",
        "  template:\n    metadata: {name: hello-blue}\n",
    );
    for (setting, cause) in [
        ("commonLabels: {team: pay}", "`commonLabels`"),
        (
            "labels: [{pairs: {team: pay}, includeSelectors: true}]",
            "`includeSelectors`",
        ),
        (
            "commonAnnotations: {autoscaling.knative.dev/min-scale: '1'}",
            "`commonAnnotations`",
        ),
        ("namePrefix: prod-", "`namePrefix`"),
        ("namePrefix: prod-", "patch the name to `prod-hello-blue`"),
        (
            r#"patches: [{target: {kind: Service}, patch: '[{"op": "add", "path": "/spec/type", "value": "NodePort"}]'}]"#,
            "`target`",
        ),
        (
            "patches: [{target: {name: hel.*}, patch: '{kind: Service, metadata: {name: a}, spec: {template: {spec: {containers: [{name: app}]}}}}'}]",
            "replaces the whole of `containers`",
        ),
        (
            "patches: [{target: {name: hello}, patch: '{kind: Service, metadata: {name: a}, spec: {template: {spec: {containers: [{image: a/b:1, env: [{name: A, $patch: delete}]}]}}}}'}]",
            "directive",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("hello.yaml", &named);
        scratch.write(
            "kustomization.yaml",
            format!("resources: [hello.yaml]\n{setting}\n"),
        );
        says_only(&scratch, "check --allow replaced-list", &["error", cause]);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn common_annotations_are_named_where_they_miss_the_template() {
    require("kustomize");
    let scratch = Scratch::new();
    scratch.write("hello.yaml", HELLO);
    for key in ["serving.knative.dev/progress-deadline", "linkerd.io/inject"] {
        let kustomization = format!("resources: [hello.yaml]\ncommonAnnotations: {{{key}: 20m}}\n");
        scratch.write("kustomization.yaml", kustomization);
        says_only(&scratch, "check", &["warning", key, "`commonAnnotations`"]);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_generator_needs_the_namespace_of_the_service() {
    require("kustomize");
    let kustomization =
        "resources: [hello.yaml]\nsecretGenerator: [{name: login, literals: [user=a]}]\n";
    let scratch = Scratch::new();
    scratch.write("hello.yaml", format!("{HELLO}{READS_LOGIN}"));
    scratch.write("kustomization.yaml", kustomization);
    says_only(
        &scratch,
        "check",
        &["unhashed-reference", "`namespace: shop`"],
    );
    scratch.write(
        "kustomization.yaml",
        format!("{kustomization}namespace: shop\n"),
    );
    is_quiet(&scratch, "check");
}

#[test]
#[ignore = "needs kustomize"]
fn a_prefix_spoils_settings_and_bare_domains() {
    require("kustomize");
    let mapping = |host: &str| {
        format!(
            "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata: {{name: {host}}}\nspec:\n  {TO_HELLO}\n"
        )
    };
    let scratch = Scratch::new();
    scratch.write(
        "kustomization.yaml",
        "resources: [in.yaml]\nnamePrefix: prod-\n",
    );
    scratch.write("in.yaml", mapping("shop.example.com"));
    is_quiet(&scratch, "check");
    scratch.write("in.yaml", mapping("example.com"));
    says_only(&scratch, "check", &["`namePrefix`", "`prod-example.com`"]);
    let autoscaler = settings("config-autoscaler", "min-scale: '1'");
    scratch.write("in.yaml", format!("{HELLO}---\n{autoscaler}"));
    says_only(
        &scratch,
        "check",
        &["`namePrefix`", "`prod-config-autoscaler`"],
    );
}

#[test]
#[ignore = "needs kustomize"]
fn images_are_named_as_what_changes_a_named_template() {
    require("kustomize");
    let named = HELLO.replace(
        "  template:\n",
        "  template:\n    metadata: {name: hello-blue}\n",
    );
    let kustomization =
        "resources: [hello.yaml]\nimages: [{name: registry.example/hello, newTag: v2}]\n";
    let scratch = Scratch::with_commit(&[
        ("hello.yaml", &named),
        ("kustomization.yaml", kustomization),
    ]);
    scratch.edit("kustomization.yaml", "v2", "v3");
    says_only(
        &scratch,
        BASE,
        &["error[immutable]", "kustomize's `images`"],
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_claim_that_kustomize_leaves_behind_is_named() {
    require("kustomize");
    let mapping = format!(
        "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata: {{name: a.example.com, namespace: shop}}\n\
         spec:\n  {TO_HELLO}\n---\napiVersion: networking.internal.knative.dev/v1alpha1\nkind: ClusterDomainClaim\n\
         metadata: {{name: a.example.com}}\nspec: {{namespace: shop}}\n"
    );
    let scratch = Scratch::new();
    scratch.write("app.yaml", format!("{HELLO}---\n{mapping}"));
    scratch.write(
        "kustomization.yaml",
        "resources: [app.yaml]\nnamespace: prod\n",
    );
    says_only(
        &scratch,
        "check",
        &["error[not-owned]", "kustomize's `namespace`"],
    );
}

#[test]
#[ignore = "needs kustomize"]
fn replicas_are_named_as_the_cause_of_a_failed_build() {
    require("kustomize");
    let scratch = Scratch::new();
    scratch.write("app/hello.yaml", HELLO);
    scratch.write(
        "app/kustomization.yaml",
        "resources: [hello.yaml]\nreplicas: [{name: hello, count: 2}]\n",
    );
    let screen = scratch.knplan("check app").exits(2).screen();
    assert!(
        screen.contains("`replicas` cannot scale the Service `hello`"),
        "{screen}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_replacement_that_creates_a_field_drops_its_quotes() {
    require("kustomize");
    let scratch = Scratch::new();
    let values = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values, namespace: shop}\ndata: {size: '2'}\n";
    scratch.write(
        "hello.yaml",
        format!("{HELLO}        env: [{{name: A}}]\n---\n{values}"),
    );
    scratch.write(
        "kustomization.yaml",
        "resources: [hello.yaml]\nreplacements:\n- source: {kind: ConfigMap, fieldPath: data.size}\n  targets:\n  \
         - {select: {kind: Service}, fieldPaths: [spec.template.spec.containers.0.env.0.value], options: {create: true}}\n",
    );
    says_only(&scratch, "check", &["`replacements`", "placeholder"]);
    scratch.edit("hello.yaml", "{name: A}", "{name: A, value: '0'}");
    is_quiet(&scratch, "check");
}

#[test]
#[ignore = "needs kustomize"]
fn a_volume_that_a_patch_drops_is_not_a_typo() {
    require("kustomize");
    let scratch = Scratch::new();
    let volume = "        volumeMounts: [{name: v, mountPath: /v}]\n      volumes: [{name: v, emptyDir: {}}]\n";
    scratch.write("hello.yaml", format!("{HELLO}{volume}"));
    scratch.write(
        "kustomization.yaml",
        "resources: [hello.yaml]\npatches: [{target: {name: hello}, patch: '{kind: Service, metadata: {name: a}, \
         spec: {template: {spec: {volumes: [{name: w, emptyDir: {}}]}}}}'}]\n",
    );
    says_only(
        &scratch,
        "check --allow replaced-list",
        &["no volume `v`", "repeat the missing field in the patch"],
    );
    scratch.edit(
        "kustomization.yaml",
        "volumes: [{name: w, emptyDir: {}}]",
        "containers: [{image: a/b:1}]",
    );
    says_only(
        &scratch,
        "check --allow replaced-list",
        &["no container mounts", "whole of `containers`"],
    );
}
