//! Which of an Application's sources are this work tree, and what is said of the others.

use super::argo_applications::with_folder;
use super::kit::*;
use crate::tools::changed_services;

const ELSEWHERE: &str = "https://git.invalid/vendor/stack.git";

#[test]
fn a_pinned_source_follows_its_tag_and_not_the_branch() {
    let repo = with_folder();
    repo.commit();
    repo.put("apps/feed.yaml", service("feed", "v2"));
    repo.sh("git tag r1 && git commit -qam v2 && git tag r2");
    repo.put(
        "argo/prod.yaml",
        application("prod", "apps").set("spec.source.targetRevision", "r1"),
    );
    repo.put(
        "argo/dev.yaml",
        application("dev", "apps").set("spec.destination.name", "dev"),
    );
    repo.commit();
    assert_eq!(
        repo.json("knplan render --all --env main", 0).services(),
        ["news/feed:v1"]
    );

    repo.put("apps/feed.yaml", service("feed", "v3"));
    assert_eq!(
        changed_services(&repo.json(DIFF, 1)),
        ["dev change news/feed"]
    );
    repo.commit();
    repo.edit("argo/prod.yaml", "r1", "r2");
    assert_eq!(
        changed_services(&repo.json(DIFF, 1)),
        ["main change news/feed"]
    );
    repo.edit("argo/prod.yaml", "r2", "v9.9.9");
    let run = repo.json(DIFF, 1);
    assert_eq!(run.changes(), NONE);
    assert_has(&run.reasons(), "v9.9.9");
}

#[test]
fn a_source_on_the_default_branch_follows_a_topic_branch() {
    let repo = with_folder();
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.commit();
    repo.put("apps/feed.yaml", service("feed", "v2"));
    repo.sh("git checkout -qb topic && git commit -qam v2");
    assert_eq!(
        repo.json("knplan diff --base main", 1).changes(),
        ["change news/feed"]
    );
}

#[test]
fn every_spelling_of_the_remote_is_this_repository() {
    let repo = with_folder();
    for url in [
        "ssh://git@git.invalid/press/site",
        "git@git.invalid:Press/Site.git",
        "http://bot@GIT.invalid/press/site/",
    ] {
        repo.put(
            "argo/ours.yaml",
            application("ours", "apps").set("spec.source.repoURL", url),
        );
        assert_eq!(repo.deployed(), ["news/feed:v1"], "{url}");
        assert_lacks(&repo.says("knplan check", 0), "assumed-source");
    }
}

#[test]
fn a_fork_is_planned_with_a_note_until_its_sources_are_listed() {
    let repo = with_folder();
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.sh("git remote set-url origin https://git.invalid/me/fork.git");
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
    assert_has(
        &repo
            .json("knplan check", 0)
            .diagnostic_text("assumed-source"),
        "press/site",
    );
    repo.put("knplan.yaml", format!("sources: [{ORIGIN}]\n"));
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
    assert_lacks(&repo.says("knplan check", 0), "assumed-source");
}

#[test]
fn a_plugins_folder_is_named_when_it_changes() {
    let repo = with_folder();
    let plugin = json!({"name": "vault"});
    repo.put(
        "argo/apps.yaml",
        application("apps", "apps").set("spec.source.plugin", plugin),
    );
    repo.commit();
    repo.says(DIFF, 0);
    repo.put("apps/feed.yaml", service("feed", "v2"));
    assert_has(&repo.json(DIFF, 1).reasons(), "plugin");
}

#[test]
fn jsonnet_is_named_and_the_yaml_beside_it_is_planned() {
    let repo = with_folder();
    repo.put("apps/mail.jsonnet", service("mail", "v1").0);
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.commit();
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
    repo.edit("apps/mail.jsonnet", "mail:v1", "mail:v2");
    assert_has(&repo.json(DIFF, 1).reasons(), "Jsonnet");
}

#[test]
fn a_change_to_a_source_that_is_not_here_is_named_and_deletes_nothing() {
    for source in [
        json!({"repoURL": "https://charts.invalid", "chart": "knative-app", "targetRevision": "1.0.0"}),
        json!({"repoURL": ELSEWHERE, "path": "apps", "targetRevision": "1.0.0"}),
    ] {
        let repo = with_folder();
        repo.put("argo/ours.yaml", application("ours", "apps"));
        repo.put(
            "argo/theirs.yaml",
            application("theirs", "").set("spec.source", source),
        );
        repo.commit();
        assert_has(&repo.says("knplan list --offline", 0), "theirs");
        repo.edit("argo/theirs.yaml", "1.0.0", "2.0.0");
        let line = format!("{DIFF} --offline");
        assert_has(&repo.run(&line).screen(), "argo/theirs.yaml");
        assert_eq!(repo.run(&format!("{line} -o json")).changes(), NONE);
    }
}

#[test]
fn the_values_of_a_remote_chart_do_not_change_unreported() {
    let repo = with_folder();
    let sources = json!([
        {"repoURL": "https://charts.invalid", "chart": "web", "targetRevision": "1.0.0",
         "helm": {"valueFiles": ["$top/values/web.yaml"]}},
        {"repoURL": ORIGIN, "ref": "top"},
    ]);
    repo.put("values/web.yaml", "knative: {minScale: 1}\n");
    repo.put(
        "argo/web.yaml",
        application("web", "")
            .without("spec", "source")
            .set("spec.sources", sources),
    );
    repo.commit();
    repo.edit("values/web.yaml", "1", "5");
    assert_has(&repo.run(&format!("{DIFF} --offline")).screen(), "web.yaml");
}

#[test]
fn a_source_of_two_types_is_named() {
    let repo = with_folder();
    let owner = application("apps", "apps").set("spec.source.helm.releaseName", "apps");
    repo.put(
        "argo/apps.yaml",
        owner.set("spec.source.directory.recurse", true),
    );
    assert_has(&repo.run("knplan check").screen(), "argo/apps.yaml");
}

#[test]
#[ignore = "needs helm"]
fn a_service_in_the_inline_values_of_a_generic_chart_is_planned() {
    require("helm");
    let repo = Repo::new();
    repo.empty_chart("raw", json!([]));
    let template = "{{ range .Values.resources }}\n---\n{{ toYaml . }}\n{{ end }}\n";
    repo.put("raw/templates/all.yaml", template);
    let values = json!({"resources": [service("feed", "v1").0]});
    repo.put(
        "app.yaml",
        application("feed", "raw").set("spec.source.helm.valuesObject", values),
    );
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
}

#[test]
#[ignore = "needs helm"]
fn the_image_updaters_file_for_an_application_in_another_namespace_is_read() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "feed");
    repo.edit(
        "chart/templates/service.yaml",
        ".Values.tag",
        ".Values.tag | trunc 7",
    );
    repo.put("app.yaml", application("feed", "chart").within("team"));
    let written = "helm:\n  parameters:\n  - {name: tag, value: '12345678', forcestring: true}\n";
    repo.put("chart/.argocd-source-team_feed.yaml", written);
    assert_eq!(repo.deployed(), ["news/feed:1234567"]);
}
