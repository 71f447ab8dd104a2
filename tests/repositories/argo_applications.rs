//! What an Argo CD Application deploys.

use super::kit::*;

/// The folder `apps` has one Service.
pub fn with_folder() -> Repo {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo
}

fn with_chart(helm: serde_json::Value) -> Repo {
    let repo = Repo::new();
    repo.chart("chart", "{{ .Release.Name }}");
    repo.put(
        "argo/web.yaml",
        application("web", "chart").set("spec.source.helm", helm),
    );
    repo
}

#[test]
fn directory_options_choose_the_files() {
    let repo = with_folder();
    repo.put("apps/ads.json", service("ads", "v1").0);
    repo.put("apps/sub/mail.yml", service("mail", "v1"));
    let skipped = format!(
        "# +argocd:skip-file-rendering\n{}",
        service("skipped", "v1")
    );
    repo.put("apps/skipped.yaml", skipped);
    repo.put("apps/notes.yaml", "- not\n- kubernetes: [\n");
    for (directory, want) in [
        (json!({}), "ads feed"),
        (json!({"recurse": true}), "ads feed mail"),
        (json!({"recurse": true, "exclude": "sub/*"}), "ads feed"),
        (
            json!({"recurse": true, "include": "{*.yml,feed.yaml}"}),
            "feed mail",
        ),
        (
            json!({"recurse": true, "include": "*.y*", "exclude": "feed.*"}),
            "mail",
        ),
    ] {
        let owner = application("apps", "apps").set("spec.source.directory", directory.clone());
        repo.put("argo/apps.yaml", owner);
        let want: Vec<_> = want
            .split(' ')
            .map(|name| format!("news/{name}:v1"))
            .collect();
        let run = repo.json("knplan render --all --env main", 0);
        assert_eq!(run.services(), want, "{directory}");
    }
}

#[test]
fn a_file_that_the_directory_leaves_out_does_not_change_unreported() {
    let repo = with_folder();
    repo.put("apps/sub/mail.yaml", service("mail", "v1"));
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.commit();
    repo.put("apps/sub/mail.yaml", service("mail", "v2"));
    assert_has(&repo.says(DIFF, 1), "apps/sub/mail.yaml");
}

#[test]
fn the_destination_fills_in_only_a_missing_namespace() {
    let repo = with_folder();
    repo.put("apps/mail.yaml", service("mail", "v1").within("post"));
    repo.put("argo/apps.yaml", application("apps", "./apps/"));
    assert_eq!(repo.deployed(), ["news/feed:v1", "post/mail:v1"]);
}

#[test]
fn an_explicit_directory_turns_detection_off() {
    let repo = with_folder();
    repo.kustomization(
        "apps",
        json!({"resources": ["feed.yaml"], "namePrefix": "k-"}),
    );
    let directory = json!({"exclude": "kustomization.yaml"});
    repo.put(
        "argo/apps.yaml",
        application("apps", "apps").set("spec.source.directory", directory),
    );
    assert_eq!(
        repo.json("knplan render --all --env main", 0).services(),
        ["news/feed:v1"]
    );
}

#[test]
fn a_placeholder_that_argo_cd_would_apply_is_refused() {
    let repo = with_folder();
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.commit();
    repo.put("apps/feed.yaml", service("feed", "${ARGOCD_APP_NAME}"));
    assert_eq!(repo.json(CHECK, 3).problems(), ["error[invalid-value]"]);
}

#[test]
#[ignore = "needs helm"]
fn of_several_sources_the_last_wins_and_one_provides_the_values() {
    require("helm");
    let repo = with_folder();
    repo.chart("chart", "mail");
    repo.put("values/prod.yaml", "tag: lent1\n");
    repo.put("hotfix/feed.yaml", service("feed", "hotfix"));
    let sources = json!([
        {"repoURL": ORIGIN, "path": "apps"},
        {"repoURL": ORIGIN, "path": "chart", "helm": {"valueFiles": ["$top/values/prod.yaml"]}},
        {"repoURL": ORIGIN, "ref": "top"},
        {"repoURL": ORIGIN, "path": "hotfix"},
    ]);
    repo.put(
        "argo/all.yaml",
        application("all", "unused").set("spec.sources", sources),
    );
    assert_eq!(repo.deployed(), ["news/feed:hotfix", "news/mail:lent1"]);
    repo.commit();
    repo.edit("values/prod.yaml", "lent1", "lent2");
    assert_eq!(repo.changed(), ["change news/mail"]);
    assert_eq!(repo.json(DIFF, 1).causes(), ["values/prod.yaml:1"]);
}

#[test]
#[ignore = "needs helm"]
fn helm_options_are_followed() {
    require("helm");
    for (helm, want) in [
        (json!({"releaseName": "daily"}), "news/daily:v1"),
        (
            json!({"valueFiles": ["env/b.yaml", "env/a.yaml"]}),
            "news/web:a",
        ),
        (json!({"valueFiles": ["env/*.yaml"]}), "news/web:b"),
        (
            json!({"valueFiles": ["env/a.yaml", "env/*.yaml"]}),
            "news/web:b",
        ),
        (
            json!({"valueFiles": ["../shared/$ARGOCD_APP_NAMESPACE.yaml"]}),
            "news/web:shared",
        ),
        (
            json!({"valueFiles": ["/shared/news.yaml"]}),
            "news/web:shared",
        ),
        (
            json!({"valueFiles": ["env/a.yaml", "no.yaml"], "ignoreMissingValueFiles": true}),
            "news/web:a",
        ),
        (
            json!({"values": "tag: text", "valuesObject": {"other": 1}}),
            "news/web:v1",
        ),
        (
            json!({"parameters": [{"name": "tag", "value": "1.10", "forceString": true}]}),
            "news/web:1.10",
        ),
        (
            json!({"parameters": [{"name": "x", "value": "1,tag=no"}]}),
            "news/web:v1",
        ),
        (
            json!({"fileParameters": [{"name": "tag", "path": "tag.txt"}]}),
            "news/web:file",
        ),
    ] {
        let repo = with_chart(helm.clone());
        repo.put("chart/env/a.yaml", "tag: a\n");
        repo.put("chart/env/b.yaml", "tag: b\n");
        repo.put("chart/values-unused.yaml", "tag: unused\n");
        repo.put("chart/tag.txt", "file");
        repo.put("shared/news.yaml", "tag: shared\n");
        assert_eq!(repo.deployed(), [want], "{helm}");
    }
}

#[test]
#[ignore = "needs helm"]
fn to_delete_a_values_file_or_the_path_breaks_the_application() {
    require("helm");
    for path in ["chart/prod.yaml", "chart"] {
        let repo = with_chart(json!({"valueFiles": ["prod.yaml"]}));
        repo.put("chart/prod.yaml", "tag: prod\n");
        repo.commit();
        repo.sh(&format!("rm -r {path}"));
        assert_has(&repo.json(CHECK, 2).diagnostic_text("build-failed"), path);
    }
}

#[test]
#[ignore = "needs helm"]
fn override_files_are_laid_over_the_source_in_order() {
    require("helm");
    let tag = |tag| json!({"parameters": [{"name": "tag", "value": tag}]});
    let repo = with_chart(tag("own"));
    repo.put(
        "chart/.argocd-source-other.yaml",
        yaml(json!({"helm": tag("other")})),
    );
    assert_eq!(repo.deployed(), ["news/web:own"]);
    let general = json!({"path": "elsewhere", "helm": {"releaseName": "daily", "parameters": []}});
    repo.put("chart/.argocd-source.yaml", yaml(general));
    assert_eq!(repo.deployed(), ["news/daily:v1"]);
    let file = "chart/.argocd-source-web.yaml";
    repo.put(file, yaml(json!({"helm": tag("bot1")})));
    assert_eq!(repo.deployed(), ["news/daily:bot1"]);
    repo.commit();
    repo.edit(file, "bot1", "bot2");
    assert_eq!(repo.json(DIFF, 1).causes(), [repo.place_of(file, "bot2")]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_parent_patches_the_applications_that_it_deploys() {
    require("kustomize");
    let repo = with_folder();
    repo.put("children/feed.yaml", application("feed", "apps"));
    repo.kustomization("children", json!({"resources": ["feed.yaml"]}));
    let patch = json!([{"op": "replace", "path": "/spec/destination/namespace", "value": "one"}]);
    let patches = json!([{"target": {"kind": "Application"}, "patch": yaml(patch).to_string()}]);
    let root = application("root", "children").set("spec.source.kustomize.patches", patches);
    repo.put("root.yaml", root);
    assert_eq!(repo.deployed(), ["one/feed:v1"]);
    repo.commit();
    repo.edit("root.yaml", "one\\n", "two\\n");
    assert_eq!(repo.changed(), ["add two/feed", "delete one/feed"]);
}

#[test]
fn applications_that_deploy_each_other_end() {
    let repo = with_folder();
    repo.put("a/b.yaml", application("b", "b"));
    repo.put("b/a.yaml", application("a", "a"));
    repo.put("b/self.yaml", application("self", "b"));
    repo.put("b/feed.yaml", application("feed", "apps"));
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_makes_endless_applications_stops_with_a_warning() {
    require("helm");
    let repo = with_chart(json!({}));
    repo.put(
        "chart/templates/next.yaml",
        application("{{ .Release.Name }}x", "chart"),
    );
    assert_has(&repo.run("knplan check").screen(), "not planned");
}

#[test]
fn a_destination_is_named_by_its_host_and_a_move_to_another_is_shown() {
    let repo = with_folder();
    let destination = json!({"server": "https://east.invalid:6443", "namespace": "news"});
    repo.put(
        "argo/apps.yaml",
        application("apps", "apps").set("spec.destination", destination),
    );
    assert_has(
        &repo.json("knplan list", 0).environments().concat(),
        "east.invalid",
    );
    repo.commit();
    repo.edit("argo/apps.yaml", "east", "west");
    assert_eq!(repo.changed(), ["add news/feed", "delete news/feed"]);
}

#[test]
fn both_names_of_argo_cds_own_cluster_are_one_environment() {
    let repo = with_folder();
    repo.put(
        "knative/domain.yaml",
        settings("config-domain", json!({"press.example": ""})),
    );
    let own = json!({"server": "https://kubernetes.default.svc"});
    repo.put(
        "argo/knative.yaml",
        application("knative", "knative").set("spec.destination", own),
    );
    repo.put(
        "argo/apps.yaml",
        application("apps", "apps").set("spec.destination.name", "in-cluster"),
    );
    assert_eq!(repo.json("knplan list", 0).environments().len(), 1);
    assert_has(&repo.sh("knplan render"), "feed.news.press.example");
}

#[test]
fn a_service_that_moves_to_another_application_is_no_change() {
    let repo = with_folder();
    repo.put("argo/a.yaml", application("old", "apps"));
    repo.commit();
    repo.sh("git mv apps services");
    repo.put("argo/a.yaml", application("new", "services"));
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn a_snapshot_moves_once_all_can_be_built_when_applications_take_the_overlays_over() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    for stage in ["eu", "us"] {
        let overlay = json!({"resources": ["../../base"], "namespace": stage});
        repo.kustomization(&format!("live/{stage}"), overlay);
    }
    repo.says("knplan snapshot", 1);
    repo.commit();
    for stage in ["eu", "us"] {
        repo.put(
            &format!("argo/{stage}.yaml"),
            application(stage, &format!("live/{stage}")),
        );
    }
    repo.says("knplan snapshot --check", 1);
    assert_eq!(
        repo.json("knplan render --all --env live/us", 0).services(),
        ["us/feed:v1"]
    );
    repo.edit("live/us/kustomization.yaml", "../../base", "../../lost");
    repo.says("knplan snapshot", 2);
    assert_eq!(repo.sh("git status --porcelain snapshots"), "");
    repo.sh("git checkout live");
    repo.says("knplan snapshot", 1);
    assert_eq!(
        repo.sh("echo snapshots/*/*"),
        "snapshots/main/eu snapshots/main/us\n"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn overlays_of_an_application_are_planned_and_their_base_is_not() {
    require("kustomize");
    let repo = with_folder();
    repo.put("argo/base/apps.yaml", application("apps", "apps"));
    repo.kustomization("argo/base", json!({"resources": ["apps.yaml"]}));
    for stage in ["dev", "prod"] {
        let patch = json!([{"op": "replace", "path": "/spec/destination/name", "value": stage}]);
        let patches = json!([{"target": {"kind": "Application"}, "patch": patch.to_string()}]);
        let overlay = json!({"resources": ["../base"], "patches": patches});
        repo.kustomization(&format!("argo/{stage}"), overlay);
    }
    assert_eq!(repo.json("knplan list", 0).environments(), ["dev", "prod"]);
}

#[test]
fn a_changed_application_is_not_passed_over_from_its_own_folder() {
    let repo = with_folder();
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.commit();
    repo.edit("argo/apps.yaml", "namespace: news", "namespace: other");
    for line in [format!("cd argo && {DIFF}"), format!("{DIFF} argo")] {
        let screen = repo.run(&line).screen();
        assert!(
            screen.contains("other/feed") || screen.contains("apps.yaml"),
            "{screen}"
        );
    }
}

#[test]
fn a_child_that_its_root_no_longer_deploys_is_gone() {
    let repo = with_folder();
    repo.put("next/feed.yaml", service("feed", "v2"));
    repo.put("blue/feed.yaml", application("feed", "apps"));
    repo.put("root.yaml", application("root", "blue"));
    repo.commit();
    let exclude = "spec.source.directory.exclude";
    repo.put(
        "root.yaml",
        application("root", "blue").set(exclude, "feed.yaml"),
    );
    assert_eq!(repo.changed(), ["delete news/feed"]);

    repo.put("green/feed.yaml", application("feed", "next"));
    repo.put("root.yaml", application("root", "green"));
    assert_eq!(repo.changed(), ["change news/feed"]);
}

#[test]
fn an_application_with_a_typo_is_named_without_a_base() {
    let sound = application("apps", "apps").to_string();
    for (text, cause) in [
        (format!("{sound}\n\t: ["), "fix its YAML"),
        (sound.replace("Application", "APPLICATION"), "no kind"),
    ] {
        let repo = Repo::new();
        repo.put("apps/feed.yaml", service("feed", "v1"));
        repo.put("argo/apps.yaml", text);
        let screen = repo.says("knplan check", 0);
        assert_has(&screen, "argo/apps.yaml");
        assert_has(&screen, cause);
        assert_lacks(&screen, "no problems");
    }
}
