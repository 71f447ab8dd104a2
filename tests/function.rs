//! `knplan fn`, on its own and in each of its roles under the real kustomize.

use crate::common::{HELLO, Run, Scratch, knplan_in, repository, snapshot};
use crate::tools::{assert_has, assert_lacks, command, require, run};

const BUILD: &str = "kustomize build --enable-alpha-plugins --enable-exec";
const METADATA: &str = "\
metadata:
  name: knplan
  annotations:
    config.kubernetes.io/function: |
      exec: {path: knplan, args: [fn]}
";

fn render(spec: &str) -> String {
    format!("apiVersion: knplan.dev/v1\nkind: Render\n{METADATA}spec: {spec}\n")
}

fn app(kustomization: &str, function: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("app/hello.yaml", HELLO)
        .write("app/kustomization.yaml", kustomization)
        .write("app/fn.yaml", function);
    scratch
}

fn build(scratch: &Scratch, folder: &str) -> Run {
    run(&mut command(scratch, &format!("{BUILD} {folder}")))
}

/// What kustomize prints for these files with no function, which puts the objects in its order and its style.
fn build_without_function(scratch: &Scratch, texts: &[&str]) -> String {
    scratch
        .write("plain/all.yaml", texts.join("---\n"))
        .write("plain/kustomization.yaml", "resources: [all.yaml]\n");
    build(scratch, "plain").exits(0).stdout
}

#[test]
#[ignore = "needs kustomize"]
fn a_transformer_passes_everything_through_and_adds_the_children() {
    require("kustomize");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  a: yes\n  b: |+\n    - x\n\n";
    let scratch = app(
        "resources: [hello.yaml, db.yaml]\ntransformers: [fn.yaml]\n",
        &render("{knative: '1.22'}"),
    );
    scratch.write("app/db.yaml", secret);
    let children = scratch
        .knplan("render app/hello.yaml --knative 1.22")
        .exits(0)
        .stdout;
    assert_eq!(
        build(&scratch, "app").exits(0).stdout,
        build_without_function(&scratch, &[HELLO, secret, &children])
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_generator_reads_its_paths() {
    require("kustomize");
    let config_map = format!(
        "apiVersion: v1\nkind: ConfigMap\n{METADATA}data: {{role: generator, paths: hello.yaml}}\n"
    );
    for function in [render("{role: generator, paths: [hello.yaml]}"), config_map] {
        let scratch = app("generators: [fn.yaml]\n", &function);
        let children = scratch.knplan("render app/hello.yaml").exits(0).stdout;
        assert_eq!(
            build(&scratch, "app").exits(0).stdout,
            build_without_function(&scratch, &[&children])
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_validator_changes_nothing() {
    require("kustomize");
    let scratch = app(
        "resources: [hello.yaml]\nvalidators: [fn.yaml]\n",
        &render("{role: validator}"),
    );
    let built = build(scratch.edit("app/hello.yaml", ":v1", ":latest"), "app").exits(0);
    assert_eq!(built.stdout, HELLO.replace(":v1", ":latest"));
    assert_has(&built.stderr, "warning[latest-tag]");
    scratch.write(
        "knplan.yaml",
        "kustomizeArgs: [--enable-alpha-plugins, --enable-exec]\n",
    );
    assert_has(
        &run(&mut command(&scratch, "knplan check app"))
            .exits(0)
            .stdout,
        "app/hello.yaml:10",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn an_error_fails_the_build_in_every_role() {
    require("kustomize");
    for (kustomization, spec) in [
        ("resources: [hello.yaml]\ntransformers: [fn.yaml]\n", "{}"),
        (
            "resources: [hello.yaml]\nvalidators: [fn.yaml]\n",
            "{role: validator}",
        ),
        (
            "generators: [fn.yaml]\n",
            "{role: generator, paths: [hello.yaml]}",
        ),
    ] {
        let scratch = app(kustomization, &render(spec));
        let failed = build(scratch.edit("app/hello.yaml", "image:", "imag:"), "app").exits(1);
        assert_has(&failed.stderr, "error[unknown-field]");
        assert_eq!(failed.stdout, "", "{spec}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn an_overlay_replaces_the_children_that_its_base_added() {
    require("kustomize");
    let scratch = app(
        "resources: [hello.yaml]\ntransformers: [fn.yaml]\n",
        &render("{}"),
    );
    let patch = "{target: {group: serving.knative.dev}, patch: '- {op: add, path: /spec/template/spec/timeoutSeconds, value: 7}'}";
    scratch.write(
        "top/kustomization.yaml",
        format!("resources: [../app]\npatches: [{patch}]\ntransformers: [fn.yaml]\n"),
    );
    scratch.write("top/fn.yaml", render("{}"));
    let built = build(&scratch, "top").exits(0).stdout;
    assert_eq!(built.matches("\nkind: Deployment\n").count(), 1);
    assert_has(&built, "terminationGracePeriodSeconds: 7");
}

#[test]
#[ignore = "needs kustomize"]
fn knplan_can_build_a_kustomization_that_runs_it() {
    require("kustomize");
    let spec =
        "{role: generator, paths: [.], kustomizeArgs: [--enable-alpha-plugins, --enable-exec]}";
    let scratch = app(
        "resources: [hello.yaml]\ngenerators: [fn.yaml]\n",
        &render(spec),
    );
    assert_has(
        &build(&scratch, "app").exits(0).stdout,
        "hello-00001-deployment",
    );
    scratch.write(
        "knplan.yaml",
        "kustomizeArgs: [--enable-alpha-plugins, --enable-exec]\n",
    );
    assert_has(
        &run(&mut command(&scratch, "knplan check app"))
            .exits(0)
            .stdout,
        "no problems",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn knplan_needs_no_flags_for_its_own_function_and_skips_no_other() {
    require("kustomize");
    for (key, spec) in [("transformers", "{}"), ("generators", "{role: generator}")] {
        let scratch = app(
            &format!("resources: [hello.yaml]\n{key}: [fn.yaml]\n"),
            &render(spec),
        );
        assert_eq!(
            scratch.knplan("render app").exits(0).stdout,
            scratch.knplan("render app/hello.yaml").stdout,
            "{key}"
        );
        let other = render("{}")
            .replace("name: knplan", "name: other")
            .replace("path: knplan", "path: cat");
        scratch.write("app/fn.yaml", format!("{}---\n{other}", render(spec)));
        let (code, said) = match key {
            "generators" => (0, "is a plugin, which is not run"),
            _ => (2, "it runs a function or a plugin"),
        };
        assert_has(&scratch.knplan("render app").exits(code).stderr, said);
    }
}

fn list(item: &str, config: &str) -> String {
    let item = item.trim_end().replace('\n', "\n  ");
    format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n- {item}\nfunctionConfig: {config}\n"
    )
}

fn function(input: &str) -> Run {
    knplan_in(repository(), "fn", input.as_bytes())
}

#[test]
fn the_orchestrators_annotations_stay_on_the_item_and_are_not_copied_to_children() {
    let annotations = "  annotations: {config.kubernetes.io/path: a.yaml, internal.config.kubernetes.io/id: '1', team: ours}";
    let item = HELLO.replace(
        "spec:\n  template",
        &format!("{annotations}\n# A comment.\nspec:\n  template"),
    );
    let printed = function(&list(&item, "null")).exits(0).stdout;
    assert_has(&printed, "# A comment.");
    assert_eq!(printed.matches("config.kubernetes.io/path").count(), 1);
    assert_eq!(printed.matches("internal.config.kubernetes.io").count(), 1);
    assert!(printed.matches("team: ours").count() > 1);
}

#[test]
fn a_list_in_json_is_read_too() {
    let item = r#"{"apiVersion": "serving.knative.dev/v1", "kind": "Service", "metadata": {"name": "a"},
        "spec": {"template": {"spec": {"containers": [{"image": "app:v1"}]}}}}"#;
    let config = r#"{"apiVersion": "v1", "kind": "ConfigMap", "data": {"namespace": "shop", "allow": "latest-tag, skipped"}}"#;
    let printed = function(&format!(
        r#"{{"kind": "ResourceList", "items": [{item}], "functionConfig": {config}}}"#
    ));
    let printed = printed.exits(0).stdout;
    assert_has(
        &printed,
        "- apiVersion: serving.knative.dev/v1\n  kind: Service\n  metadata:\n    name: a\n",
    );
    assert_has(&printed, "a.shop.svc.cluster.local");
}

#[test]
fn an_error_goes_to_stderr_and_into_the_results() {
    snapshot(
        "function-error",
        &function(&list(&HELLO.replace("image:", "imag:"), "null"))
            .exits(3)
            .screen(),
    );
}

#[test]
fn a_bad_configuration_is_refused() {
    for (config, want) in [
        ("spec: {role: mutator}", "the roles are"),
        ("spec: {role: generator}", "a generator needs `paths`"),
        ("spec: {paths: [a.yaml]}", "only a generator reads `paths`"),
        ("spec: {knativ: '1.22'}", "did you mean `knative`?"),
        ("spec: {config: ['-']}", "stdin"),
        ("role: validator", "the options go under `spec`"),
    ] {
        let failed = function(&list(
            HELLO,
            &format!("{{apiVersion: knplan.dev/v1, kind: Render, {config}}}"),
        ))
        .exits(2);
        assert_has(&failed.stderr, want);
        assert_eq!(failed.stdout, "", "{config}");
    }
    assert_has(
        &function(&list(HELLO, "{apiVersion: v1, kind: Pod}"))
            .exits(2)
            .stderr,
        "`kind: Render`",
    );
    assert_has(&function(HELLO).exits(2).stderr, "knplan render -");
    assert_has(&function("").exits(2).stderr, "ResourceList");
}

#[test]
fn a_secret_in_the_list_is_not_quoted() {
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {key: @correct-horse}\n";
    assert_lacks(
        &function(&list(secret, "null")).exits(2).screen(),
        "correct-horse",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_transformer_that_is_listed_as_a_generator_says_that_it_got_nothing() {
    require("kustomize");
    let scratch = app(
        "resources: [hello.yaml]\ngenerators: [fn.yaml]\n",
        &render("{}"),
    );
    assert_has(
        &build(&scratch, "app").exits(0).stderr,
        "give it `role: generator`",
    );
}
