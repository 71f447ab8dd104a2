//! Whatever a builder reads is an input of its unit, whatever the file is called.

use super::kit::*;

/// The real `build` proves that the edit matters.
#[track_caller]
fn assert_bump_is_planned(repo: &Repo, file: &str, build: &str) {
    repo.commit();
    let before = repo.sh(build);
    repo.edit(file, "v1", "v2");
    assert_ne!(repo.sh(build), before, "{file}");
    let run = repo.json(DIFF, 1);
    assert_eq!(run.changes(), ["change default/feed"], "{file}");
    assert_eq!(run.files(&["planned"]), [file]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_has_its_whole_folder() {
    require("helm");
    let helper =
        r#"{{ define "tag" }}{{ (.Files.Glob "config/*").AsConfig | sha256sum }}{{ end }}"#;
    for (library, tag, file) in [
        (
            "feed/charts/common",
            r#"include "tag" ."#,
            "feed/config/app.ini",
        ),
        ("feed/charts/common", "tpl .Values.tag .", "feed/VERSION"),
        ("vendor/common", r#"include "tag" ."#, "feed/config/app.ini"),
        (
            "vendor/common",
            r#"include "own" ."#,
            "vendor/common/templates/_own.tpl",
        ),
    ] {
        let repo = Repo::new();
        repo.chart("feed", "feed");
        repo.edit("feed/templates/service.yaml", ".Values.tag", tag);
        repo.put("feed/values.yaml", "tag: '{{ .Files.Get \"VERSION\" }}'\n");
        repo.put("feed/VERSION", "v1");
        repo.put("feed/config/app.ini", "schema=v1\n");
        let about = "apiVersion: v2\nname: common\nversion: 0.1.0\ntype: library\n";
        repo.put(&format!("{library}/Chart.yaml"), about);
        repo.put(&format!("{library}/templates/_tag.tpl"), helper);
        let own = r#"{{ define "own" }}v1{{ end }}"#;
        repo.put(&format!("{library}/templates/_own.tpl"), own);
        if library.starts_with("vendor") {
            repo.sh("ln -s ../vendor feed/charts");
        }
        assert_bump_is_planned(&repo, file, "helm template feed feed");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_folder_of_transformers_names_a_patch_of_its_user() {
    require("kustomize");
    let repo = Repo::new();
    repo.put("app/service.yaml", service("feed", "v0"));
    let app = json!({"resources": ["service.yaml"], "transformers": ["../edits"]});
    repo.kustomization("app", app);
    let transformer = object("builtin", "PatchTransformer", "tag").set("path", "patch.yaml");
    repo.put("edits/tag.yaml", transformer.set("target.kind", "Service"));
    repo.kustomization("edits", json!({"resources": ["tag.yaml"]}));
    let path = "/spec/template/spec/containers/0/image";
    let patch = json!([{"op": "replace", "path": path, "value": image("feed:v1")}]);
    repo.put("app/patch.yaml", yaml(patch));
    assert_bump_is_planned(&repo, "app/patch.yaml", "kustomize build app");
}

#[test]
#[ignore = "needs kustomize"]
fn a_resource_may_have_any_extension() {
    require("kustomize");
    for name in ["feed.ksvc", "feed.txt", "feed"] {
        let repo = Repo::new();
        let file = format!("app/{name}");
        repo.put(&file, service("feed", "v1"));
        repo.kustomization("app", json!({"resources": [name]}));
        repo.commit();
        repo.put(&file, service("feed", "v2"));
        assert_eq!(repo.changed(), ["change default/feed"], "{name}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_second_kustomization_file_breaks_the_build() {
    require("kustomize");
    for file in ["app/kustomization.yml", "base/Kustomization"] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.kustomization("app", json!({"resources": ["../base"]}));
        repo.commit();
        repo.put(file, "resources: []\n");
        repo.says("kustomize build app", 1);
        assert_has(&repo.says(DIFF, 2), "build-failed");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_generators_file_that_git_ignores_gets_a_placeholder() {
    require("kustomize");
    for (generator, key) in [("secretGenerator", "files"), ("configMapGenerator", "envs")] {
        let repo = Repo::new();
        repo.base("app", "feed");
        let generators = json!([{"name": "login", key: ["private/login"]}]);
        repo.kustomization(
            "app",
            json!({"resources": ["service.yaml"], generator: generators}),
        );
        repo.put(".gitignore", "private/\n");
        repo.commit();
        repo.put("app/service.yaml", service("feed", "v2"));
        assert_eq!(repo.changed(), ["change default/feed"], "{generator}");
        assert_has(&repo.says("knplan check", 0), "app/private/login");
        // A file that is merely missing gets none.
        repo.sh("git rm -q .gitignore && git commit -qm forget");
        assert_eq!(
            repo.json(DIFF, 1).files(&["notPlanned"]),
            ["app/service.yaml"]
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn tracked_notices_a_resource_that_was_never_added() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("app", "feed");
    repo.commit();
    repo.put("app/mail.yaml", service("mail", "v1"));
    repo.kustomization("app", json!({"resources": ["service.yaml", "mail.yaml"]}));
    repo.sh("git add app/kustomization.yaml");
    let hook = "knplan check --tracked --base auto";
    assert_has(&repo.says(hook, 2), "mail.yaml");
    repo.sh("git add app/mail.yaml");
    repo.says(hook, 0);
}

#[test]
#[ignore = "needs kustomize"]
fn knplans_validator_under_transformers_would_drop_every_object() {
    require("kustomize");
    let validator = object("knplan.dev/v1", "Render", "knplan")
        .annotated(
            "config.kubernetes.io/function",
            "exec: {path: knplan, args: [fn]}\n",
        )
        .set("spec.role", "validator");
    let repo = Repo::new();
    repo.base("app", "feed");
    repo.commit();
    repo.put("app/knplan-fn.yaml", validator);
    let list_under = |key: &str| {
        repo.kustomization(
            "app",
            json!({"resources": ["service.yaml"], key: ["knplan-fn.yaml"]}),
        );
    };
    list_under("validators");
    repo.says(DIFF, 0);
    list_under("transformers");
    assert_has(&repo.says(DIFF, 2), "list it under `validators`");
}

#[test]
#[ignore = "needs helm"]
fn a_change_that_shows_only_with_values_that_are_not_planned_is_named() {
    require("helm");
    for (values, text, code) in [
        ("envs/prod.yaml", "canary: true\n", 1),
        ("feed/stages/prod.yaml", "canary: true\n", 1),
        ("envs/prod.yaml", "canary: false\n", 0),
        ("feed/ci/canary-values.yaml", "canary: true\n", 0),
    ] {
        let repo = Repo::new();
        repo.chart("feed", "feed");
        repo.put("feed/values.yaml", "canary: false\n");
        let tag = "{{ if .Values.canary }}next1{{ else }}v1{{ end }}";
        repo.edit("feed/templates/service.yaml", "{{ .Values.tag }}", tag);
        repo.put(values, text);
        repo.commit();
        repo.edit("feed/templates/service.yaml", "next1", "next2");
        let run = repo.json(DIFF, code);
        if code == 1 {
            assert_has(&run.diagnostic_text("not-planned"), values);
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn changed_values_far_from_a_chart_are_named_if_they_alter_its_services() {
    require("helm");
    for (values, code, state) in [
        ("tag: v3\nowner: press\n", 1, "notPlanned"),
        ("tag: v2\nowner: sales\n", 0, "unread"),
    ] {
        let repo = Repo::new();
        repo.chart("charts/feed", "feed");
        repo.put("charts/feed/values.yaml", "tag: v1\nowner: nobody\n");
        repo.put("envs/prod.yaml", "tag: v2\nowner: press\n");
        repo.commit();
        repo.put("envs/prod.yaml", values);
        assert_eq!(repo.json(DIFF, code).files(&[state]), ["envs/prod.yaml"]);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_is_switched_off_is_listed_and_shows_once_it_is_switched_on() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    let file = "feed/templates/service.yaml";
    repo.put(
        file,
        format!(
            "{{{{ if .Values.enabled }}}}\n{}{{{{ end }}}}\n",
            repo.read(file)
        ),
    );
    repo.put("feed/values.yaml", "enabled: false\ntag: v1\n");
    let listed = repo.says("knplan list", 0);
    assert_has(&listed, file);
    assert_lacks(&listed, "no sign of Knative");
    repo.commit();
    repo.edit("feed/values.yaml", "v1", "v2");
    assert_has(
        &repo.json(DIFF, 0).diagnostic_text("no-effect"),
        "feed/values.yaml",
    );
    repo.edit("feed/values.yaml", "false", "true");
    assert_eq!(repo.changed(), ["add default/feed"]);
}
