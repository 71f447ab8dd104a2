//! Charts that are found with no configuration, and remote parts that cannot be had.

use super::kit::*;

#[test]
#[ignore = "needs helm"]
fn a_packed_dependency_is_the_only_sign_of_knative() {
    require("helm");
    let repo = Repo::new();
    repo.chart("../lib", "feed");
    repo.empty_chart("site", json!([{"name": "lib", "version": "0.1.0"}]));
    repo.sh("helm package ../lib -d site/charts");
    repo.put("site/values.yaml", "lib: {tag: mine}\n");
    assert_eq!(repo.deployed(), ["default/feed:mine"]);
    repo.commit();

    repo.edit("../lib/templates/service.yaml", "name: feed", "name: mail");
    repo.sh("helm package ../lib -d site/charts");
    assert_eq!(repo.changed(), ["add default/mail", "delete default/feed"]);
}

#[test]
#[ignore = "needs helm"]
fn a_change_deep_in_local_dependencies_reaches_each_user() {
    require("helm");
    let local =
        |name| json!([{"name": name, "version": "0.x", "repository": format!("file://../{name}")}]);
    let repo = Repo::new();
    repo.chart("charts/inner", "{{ .Values.global.name }}");
    repo.empty_chart("charts/middle", local("inner"));
    for name in ["feed", "mail"] {
        repo.empty_chart(&format!("charts/{name}"), local("middle"));
        repo.put(
            &format!("charts/{name}/values.yaml"),
            format!("global: {{name: {name}}}\n"),
        );
    }
    repo.commit();
    repo.edit("charts/inner/values.yaml", "v1", "v2");
    assert_eq!(
        repo.changed(),
        ["change default/feed", "change default/mail"]
    );
    assert_eq!(
        repo.sh("git status --porcelain --ignored"),
        " M charts/inner/values.yaml\n"
    );
}

#[test]
#[ignore = "needs helm"]
fn an_unpacked_subchart_is_not_planned_a_second_time() {
    require("helm");
    let repo = Repo::new();
    repo.empty_chart("site", json!([]));
    repo.chart("site/charts/feed", "feed");
    repo.put("site/values.yaml", "feed: {tag: parent}\n");
    assert_eq!(repo.deployed(), ["default/feed:parent"]);
}

#[test]
#[ignore = "needs helm"]
fn values_files_of_both_spellings_replace_the_run_with_defaults() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    repo.put("feed/values.eu.yaml", "tag: eu\n");
    repo.put("feed/values-us.yaml", "tag: us\n");
    repo.put("feed/values.schema.json", "{}");
    assert_eq!(repo.deployed(), ["default/feed:eu", "default/feed:us"]);
    repo.commit();
    repo.put("feed/values.asia.yaml", "tag: asia\n");
    assert_eq!(repo.changed(), ["add default/feed"]);
}

#[test]
fn a_chart_without_a_sign_of_knative_is_not_run() {
    let repo = Repo::new();
    repo.stand_in("helm", "exit 1");
    repo.put("feed.yaml", service("feed", "v1"));
    repo.empty_chart("redis", json!([]));
    repo.put(
        "redis/templates/map.yaml",
        "{{ required \"a size\" .Values.size }}\n",
    );
    assert_eq!(repo.json("knplan check", 0).problems(), NONE);
}

#[test]
#[ignore = "needs helm"]
fn a_service_that_the_defaults_switch_off_is_not_passed_in_silence() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    let template = repo.read("feed/templates/service.yaml");
    let template = format!("{{{{ if .Values.knative }}}}\n{template}{{{{ end }}}}\n");
    repo.put("feed/templates/service.yaml", template);
    repo.commit();
    repo.edit("feed/templates/service.yaml", "app/chart", "app/other");
    assert_has(&repo.run(DIFF).screen(), "feed/templates/service.yaml");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_whose_defaults_leave_the_image_empty_is_not_refused() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    repo.put("feed/values.yaml", "image: \"\"\n");
    let template = service("feed", "v1").container("image", "{{ .Values.image }}");
    repo.put("feed/templates/service.yaml", template);
    assert_eq!(
        repo.json("knplan check", 0).problems(),
        ["warning[not-planned]"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_in_a_kustomization_is_built_with_its_values_file_and_only_there() {
    require("helm");
    require("kustomize");
    let repo = Repo::new();
    repo.chart("live/helm/feed", "{{ .Release.Name }}");
    repo.put("live/feed-values.yaml", "tag: live1\n");
    let kustomization = json!({
        "helmGlobals": {"chartHome": "helm"},
        "helmCharts": [{"name": "feed", "releaseName": "daily", "valuesFile": "feed-values.yaml"}],
    });
    repo.kustomization("live", kustomization);
    assert_eq!(repo.deployed(), ["default/daily:live1"]);
    repo.commit();
    for (file, from, to) in [
        ("live/feed-values.yaml", "live1", "live2"),
        (
            "live/helm/feed/templates/service.yaml",
            "app/chart",
            "app/other",
        ),
    ] {
        repo.edit(file, from, to);
        assert_eq!(repo.changed(), ["change default/daily"], "{file}");
        repo.commit();
    }
}

#[test]
#[ignore = "needs helm"]
fn a_remote_dependency_does_not_hide_the_charts_own_service() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    let remote =
        json!([{"name": "redis", "version": "1.0.0", "repository": "oci://charts.invalid/all"}]);
    repo.empty_chart("feed", remote);
    repo.commit();
    repo.edit("feed/values.yaml", "v1", "v2");
    let run = repo.json(&format!("{DIFF} --offline"), 1);
    assert_eq!(run.changes(), ["change default/feed"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_remote_base_that_is_missing_does_not_hide_the_service_beside_it() {
    require("kustomize");
    let repo = Repo::new();
    let remote = format!("file://{}?ref=v1", repo.path("nowhere.git").display());
    repo.base("base", "feed");
    repo.kustomization("base", json!({"resources": ["service.yaml", remote]}));
    repo.kustomization(
        "live",
        json!({"resources": ["../base"], "namespace": "news"}),
    );
    repo.commit();
    repo.edit("base/service.yaml", "feed:v1", "feed:v2");
    assert_eq!(repo.changed(), ["change news/feed"]);
    assert_has(&repo.says("knplan check", 0), "nowhere.git");
}

#[test]
#[ignore = "needs kustomize"]
fn offline_a_remote_base_is_left_out_and_its_change_is_named() {
    require("kustomize");
    let repo = Repo::new();
    let url = repo.upstream("mail", &["v1", "v2"]);
    repo.base("live", "feed");
    repo.kustomization(
        "live",
        json!({"resources": ["service.yaml", format!("{url}?ref=v1")]}),
    );
    repo.commit();
    repo.edit("live/kustomization.yaml", "=v1", "=v2");
    assert_eq!(repo.changed(), ["change default/mail"]);

    let run = repo.json(&format!("{DIFF} --offline"), 1);
    assert_eq!(run.changes(), NONE);
    assert_eq!(run.problems(), ["warning[not-planned]"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_remote_base_that_only_one_side_can_fetch_deletes_nothing() {
    require("kustomize");
    let repo = Repo::new();
    let url = repo.upstream("mail", &["v1"]);
    repo.base("live", "feed");
    repo.kustomization(
        "live",
        json!({"resources": ["service.yaml", format!("{url}?ref=v1")]}),
    );
    repo.commit();
    repo.edit("live/kustomization.yaml", "=v1", "=v404");
    let screen = repo.says(DIFF, 2);
    assert_has(&screen, "v404");
    assert_lacks(&screen, "deleted");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn helms_stderr_is_shown_without_values_or_secrets() {
    require("helm");
    require("kustomize");
    let generator =
        "resources: [service.yaml]\nsecretGenerator:\n- {name: s, literals: [swordfish]}\n";
    let patch = "resources: [service.yaml]\npatches:\n- patch: |\n    apiVersion: v1\n    kind: Secret\n    stringData: {key: swordfish}\n";
    for (file, content) in [
        (
            "chart/templates/more.yaml",
            "{{ fail (printf \"bad %s\" .Values.db.password) }}\n",
        ),
        (
            "chart/templates/more.yaml",
            "a: *{{ .Values.db.password }}\n",
        ),
        ("chart/values.yaml", "tag: v1\ndb: {password: *swordfish}\n"),
        (
            "chart/values.schema.json",
            r#"{"properties": {"db": {"properties": {"password": {"pattern": "^[A-Z]"}}}}}"#,
        ),
        ("app/kustomization.yaml", generator),
        ("app/kustomization.yaml", patch),
    ] {
        let repo = Repo::new();
        repo.chart("chart", "feed");
        repo.put("chart/values.yaml", "tag: v1\ndb: {password: swordfish}\n");
        repo.base("app", "mail");
        repo.commit();
        repo.put(file, content);
        for line in [
            DIFF,
            "knplan diff --base HEAD -o json",
            "knplan check",
            "knplan list",
        ] {
            let screen = repo.run(line).screen();
            assert_has(&screen, file.split('/').next().unwrap());
            assert_lacks(&screen, "swordfish");
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn values_that_no_environment_uses_do_not_change_in_silence() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    repo.put("feed/stages/prod.yaml", "tag: p1\n");
    repo.commit();
    repo.put("feed/stages/prod.yaml", "tag: p2\n");
    assert_has(&repo.run(DIFF).screen(), "feed/stages/prod.yaml");
}

#[test]
#[ignore = "needs helm"]
fn a_library_charts_template_reaches_the_chart_that_includes_it() {
    require("helm");
    let repo = Repo::new();
    repo.put(
        "lib/Chart.yaml",
        "apiVersion: v2\nname: lib\nversion: 0.1.0\ntype: library\n",
    );
    let helper = format!(
        "{{{{ define `service` }}}}\n{}{{{{ end }}}}\n",
        service("feed", "v1")
    );
    repo.put("lib/templates/_service.tpl", helper);
    let local = json!([{"name": "lib", "version": "0.1.0", "repository": "file://../lib"}]);
    repo.empty_chart("site", local);
    repo.put("site/templates/all.yaml", "{{ include `service` . }}\n");
    // What `helm dependency build` left behind goes stale with the edit.
    repo.put(".gitignore", "*.tgz\n");
    repo.sh("helm package lib -d site/charts");
    repo.commit();
    repo.edit("lib/templates/_service.tpl", "feed:v1", "feed:v2");
    assert_eq!(repo.changed(), ["change default/feed"]);
}

#[test]
#[ignore = "needs helm"]
fn a_values_file_that_is_only_a_layer_is_not_refused() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    let template = service("feed", "v1").container("image", "{{ .Values.image }}");
    repo.put("feed/templates/service.yaml", template);
    repo.put("feed/values.yaml", "image: \"\"\n");
    repo.put("feed/values-common.yaml", "team: press\n");
    repo.put("feed/values-prod.yaml", "image: registry.example/feed:p1\n");
    assert_eq!(repo.deployed(), ["default/feed:p1"]);
}

#[test]
#[ignore = "needs helm"]
fn an_old_download_of_a_dependency_stays_out_of_the_build() {
    require("helm");
    let packed = "helm package ../old/lib --version 0.0.9 -d site/charts";
    let unpacked = "mkdir -p site/charts && cp -r ../old/lib site/charts/";
    let downloaded = "helm package lib -d site/charts";
    for (repository, downloads) in [
        ("file://../lib", vec![packed]),
        ("file://../lib", vec![unpacked]),
        ("https://charts.invalid", vec![packed, downloaded]),
    ] {
        let repo = Repo::new();
        repo.chart("../old/lib", "retired");
        repo.sh("mv ../old/lib/templates/service.yaml ../old/lib/templates/retired.yaml");
        repo.chart("lib", "feed");
        let dependency = json!({"name": "lib", "version": "0.1.0", "repository": repository});
        repo.empty_chart("site", json!([dependency]));
        repo.put(".gitignore", "site/charts\n");
        for download in &downloads {
            repo.sh(download);
        }
        let deployed = repo.json("knplan render site --all --offline", 0);
        assert_eq!(deployed.services(), ["default/feed:v1"], "{downloads:?}");
    }
}
