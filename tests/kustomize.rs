//! Folders with kustomizations as input, built by the real kustomize.

use crate::common::{HELLO, Scratch, settings, snapshot};
use crate::tools::{self, assert_has, assert_lacks, changed_services, command, require, run};

/// Read as a Service, this would be refused: it has no containers.
const PATCH: &str = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
  namespace: shop
spec:
  template:
    spec:
      containerConcurrency: 10
";

const SETTINGS: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: config-domain}
data: {shop.example: ''}
";

fn overlays() -> Scratch {
    Scratch::with_commit(&[
        ("base/kustomization.yaml", "resources: [hello.yaml]\n"),
        ("base/hello.yaml", HELLO),
        (
            "overlays/dev/kustomization.yaml",
            "resources: [../../base]\nnamePrefix: dev-\n",
        ),
        (
            "overlays/prod/kustomization.yaml",
            "resources: [../../base]\npatches: [{path: busy.yaml}]\n",
        ),
        ("overlays/prod/busy.yaml", PATCH),
        // It would fail, and has nothing to do with Knative.
        ("other/kustomization.yaml", "resources: [missing.yaml]\n"),
    ])
}

#[test]
#[ignore = "needs kustomize"]
fn a_named_kustomization_renders_as_its_build_does() {
    require("kustomize");
    let scratch = overlays();
    scratch.write(
        "built.txt",
        run(&mut command(&scratch, "kustomize build overlays/prod"))
            .exits(0)
            .stdout,
    );
    let piped = scratch.knplan("render built.txt --all").exits(0).stdout;
    assert_has(&piped, "containerConcurrency: 10");
    for path in [
        "overlays/prod",
        "overlays/prod/kustomization.yaml",
        "--env overlays/prod",
    ] {
        assert_eq!(
            scratch
                .knplan(&format!("render {path} --all"))
                .exits(0)
                .stdout,
            piped,
            "{path}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_search_plans_each_outermost_kustomization_that_reaches_knative() {
    require("kustomize");
    let scratch = overlays();
    scratch
        .write("overlays/prod/old-patch.yaml", PATCH)
        .write("plain/hello.yaml", HELLO);
    snapshot(
        "kustomize-search",
        &scratch.knplan("check").exits(0).screen(),
    );
}

#[test]
#[ignore = "needs kustomize"]
fn both_sides_of_base_are_built() {
    require("kustomize");
    let scratch = overlays();
    assert_eq!(
        scratch.knplan("diff --base HEAD").exits(0).stdout,
        "No changes.\n"
    );
    scratch.edit("overlays/prod/busy.yaml", "10", "20");
    let diff = scratch.knplan("diff --base HEAD -o json").exits(1);
    assert_eq!(changed_services(&diff), ["overlays/prod change shop/hello"]);
    assert_has(
        &scratch
            .knplan("diff overlays/prod --base HEAD")
            .exits(1)
            .stdout,
        "overlays/prod/busy.yaml:9",
    );

    scratch.git("checkout .");
    scratch.git("rm -rq overlays/dev");
    let diff = scratch.knplan("diff --base HEAD -o json").exits(1);
    assert_eq!(
        changed_services(&diff),
        ["overlays/dev delete shop/dev-hello"]
    );
    let named = scratch
        .knplan("diff overlays/dev --base HEAD -o json")
        .exits(1);
    assert_eq!(changed_services(&named), ["- delete shop/dev-hello"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_service_that_moves_into_a_kustomization_does_not_change() {
    require("kustomize");
    let scratch = Scratch::with_commit(&[("app/hello.yaml", HELLO)]);
    scratch.write("app/kustomization.yaml", "resources: [hello.yaml]\n");
    assert_eq!(
        scratch.knplan("diff --base HEAD").exits(0).stdout,
        "No changes.\n"
    );
    scratch.commit();
    scratch.git("mv app renamed");
    assert_eq!(
        scratch.knplan("diff --base HEAD").exits(0).stdout,
        "No changes.\n"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_diagnostic_points_at_the_file_that_set_the_field() {
    require("kustomize");
    let scratch = overlays();
    scratch.edit(
        "base/hello.yaml",
        "      containers:",
        "      timeoutSecond: 5\n      containers:",
    );
    scratch.edit("overlays/prod/busy.yaml", "10", "-1");
    let unknown = scratch.knplan("check overlays/dev").exits(3).screen();
    scratch.git("checkout base");
    scratch.edit(
        "overlays/dev/kustomization.yaml",
        "dev-\n",
        "dev-\nimages: [{name: registry.example/hello, newName: 'a b'}]\n",
    );
    snapshot(
        "kustomize-places",
        &format!("{unknown}\n\n{}", scratch.knplan("check").exits(3).screen()),
    );
}

#[test]
#[ignore = "needs kustomize"]
fn the_file_is_found_even_if_a_patch_drops_the_origin() {
    require("kustomize");
    let scratch = overlays();
    let patch = "{target: {name: hello}, patch: '- {op: add, path: /metadata/annotations, value: {team: ours}}'}";
    scratch.write(
        "overlays/dev/kustomization.yaml",
        format!("resources: [../../base]\npatches: [{patch}]\n"),
    );
    scratch.edit("base/hello.yaml", "image:", "imag:");
    assert_has(
        &scratch.knplan("check overlays/dev").exits(3).stdout,
        "base/hello.yaml:10",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn the_base_has_every_file_that_its_build_may_read() {
    require("kustomize");
    let unrestricted = "kustomizeArgs: [--load-restrictor, LoadRestrictionsNone]\n";
    for (file, extra) in [
        ("app/deep/a.txt", ("README", "")),
        ("shared/a.txt", ("knplan.yaml", unrestricted)),
    ] {
        let kustomization = format!(
            "resources: [hello.yaml]\nconfigMapGenerator: [{{name: a, files: [../{file}]}}]\n"
        );
        let files = [
            ("app/kustomization.yaml", kustomization.as_str()),
            ("app/hello.yaml", HELLO),
            (file, "a"),
            extra,
        ];
        assert_eq!(
            Scratch::with_commit(&files)
                .knplan("diff --base HEAD")
                .screen(),
            "No changes.\n[exit 0]",
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_build_that_the_change_breaks_is_an_error_and_deletes_nothing() {
    require("kustomize");
    let scratch = overlays();
    scratch.knplan("snapshot").exits(1);
    scratch.git("rm -q base/hello.yaml");
    let diff = scratch.knplan("diff --base HEAD").exits(2);
    let error =
        "error[build-failed]: kustomize cannot build overlays/prod: there is no base/hello.yaml";
    assert_has(&diff.stderr, &error.replace("prod", "dev"));
    assert_has(&diff.stderr, "`overlays/dev`, `overlays/prod`");
    assert_has(
        &scratch.knplan("check overlays/prod").exits(2).stdout,
        error,
    );

    scratch.git("checkout HEAD base");
    scratch.edit("overlays/prod/busy.yaml", "name: hello", "name: nobody");
    let checked = scratch.knplan("check").exits(0).stdout;
    assert_has(&checked, "warning[not-planned]");
    assert_lacks(&checked, "knplan-");
    assert_has(
        &scratch.knplan("snapshot").exits(2).stderr,
        "overlays/prod cannot be built in full",
    );
    assert!(
        scratch
            .path("snapshots/overlays/prod/shop/hello/deployment.yaml")
            .exists()
    );
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_args_are_passed_and_asked_for() {
    require("kustomize");
    let scratch = Scratch::new();
    scratch
        .write("hello.yaml", HELLO)
        .write("prod/kustomization.yaml", "resources: [../hello.yaml]\n");
    let arguments = "kustomizeArgs: [--load-restrictor, LoadRestrictionsNone]";
    assert_has(&scratch.knplan("check prod").exits(2).stdout, arguments);
    scratch.write("knplan.yaml", arguments);
    for line in ["check prod", "check"] {
        assert_has(
            &scratch.knplan(line).exits(0).stdout,
            "Checked 1 object against",
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn the_only_settings_hold_for_every_kustomization() {
    require("kustomize");
    let scratch = overlays();
    scratch.write(
        "platform/kustomization.yaml",
        "namespace: knative-serving\nresources: [domain.yaml]\n",
    );
    scratch.write("platform/domain.yaml", SETTINGS);
    let found = scratch.knplan("render").exits(0);
    assert_has(
        &found.stderr,
        "the settings in platform are assumed to apply to all",
    );
    assert_has(&found.stdout, "dev-hello.shop.shop.example");
    assert_has(
        &scratch
            .knplan("render overlays/prod --config platform")
            .exits(0)
            .stdout,
        "hello.shop.shop.example",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn origins_that_the_user_asks_for_stay() {
    require("kustomize");
    let scratch = overlays();
    scratch.write(
        "overlays/dev/kustomization.yaml",
        "resources: [../../base]\nbuildMetadata: [originAnnotations]\n",
    );
    assert_has(
        &scratch.knplan("render overlays/dev --all").exits(0).stdout,
        "path: ../../base/hello.yaml",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn kustomizations_that_include_each_other_are_reported() {
    require("kustomize");
    let scratch = Scratch::new();
    scratch
        .write("a/kustomization.yaml", "resources: [../b, hello.yaml]\n")
        .write("a/hello.yaml", HELLO);
    scratch.write("b/kustomization.yaml", "resources: [../a]\n");
    assert_has(&scratch.knplan("check").exits(0).stdout, "cycle detected");
}

#[test]
#[ignore = "needs kustomize"]
fn stderr_that_quotes_a_secret_is_not_shown() {
    require("kustomize");
    let scratch = Scratch::new();
    scratch.write(
        "app/kustomization.yaml",
        "secretGenerator: [{name: db, literals: [correct-horse]}]\n",
    );
    assert_has(
        &run(&mut command(&scratch, "kustomize build app"))
            .exits(1)
            .stderr,
        "correct-horse",
    );
    assert_lacks(
        &scratch.knplan("check app").exits(2).screen(),
        "correct-horse",
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs kubectl"]
fn kubectl_stands_in_for_kustomize() {
    require("kubectl");
    let scratch = overlays();
    scratch.write("bin/.keep", "");
    std::os::unix::fs::symlink(tools::find("kubectl").unwrap(), scratch.path("bin/kubectl"))
        .unwrap();
    let rendered =
        run(command(&scratch, "knplan render overlays/dev").env("PATH", scratch.path("bin")))
            .exits(0);
    assert_has(&rendered.stdout, "dev-hello-00001-deployment");
}

#[test]
fn without_kustomize_a_kustomization_cannot_be_checked() {
    let scratch = overlays();
    for line in ["knplan check overlays/prod", "knplan check"] {
        assert_has(
            &run(command(&scratch, line).env("PATH", "")).exits(2).stdout,
            "neither kustomize nor kubectl is installed",
        );
    }
}

#[test]
fn a_flux_kustomization_is_only_an_object() {
    let scratch = Scratch::new();
    scratch.write("apps/hello.yaml", HELLO);
    scratch.write(
        "apps/kustomization.yaml",
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n",
    );
    assert_has(
        &run(command(&scratch, "knplan check apps").env("PATH", ""))
            .exits(0)
            .stdout,
        "Checked 1 object",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn to_list_plain_files_in_a_kustomization_changes_nothing_and_to_break_it_is_not_called_no_change()
{
    require("kustomize");
    let domain = settings("config-domain", "example.com: ''");
    let scratch =
        Scratch::with_commit(&[("app/hello.yaml", HELLO), ("app/settings.yaml", &domain)]);
    scratch.write(
        "app/kustomization.yaml",
        "resources: [hello.yaml, settings.yaml]\n",
    );
    assert_eq!(
        scratch.knplan("diff --base main").screen(),
        "No changes.\n[exit 0]"
    );
    scratch.commit();
    scratch.write("app/kustomization.yaml", "resources: [absent.yaml]\n");
    assert_has(
        &scratch.knplan("diff --base main").exits(2).stderr,
        "there is no app/absent.yaml",
    );
}
