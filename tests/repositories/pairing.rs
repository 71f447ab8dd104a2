//! Base and head are paired by what is deployed where.

use super::kit::*;
use crate::tools::changed_services;

fn with_overlays() -> Repo {
    let repo = Repo::new();
    repo.base("base", "feed");
    for stage in ["eu", "us"] {
        let overlay = json!({"resources": ["../../base"], "images": [retag("feed", stage)]});
        repo.kustomization(&format!("live/{stage}"), overlay);
    }
    repo.commit();
    repo
}

#[test]
#[ignore = "needs kustomize"]
fn a_renamed_overlay_is_no_change_and_an_edit_in_it_is_one() {
    require("kustomize");
    let repo = with_overlays();
    repo.sh("git mv live/eu live/west");
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
    repo.edit("live/west/kustomization.yaml", "newTag: eu", "newTag: west");
    assert_eq!(
        changed_services(&repo.json(DIFF, 1)),
        ["live/west change default/feed"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn two_overlays_that_swap_their_images_both_change() {
    require("kustomize");
    let repo = with_overlays();
    repo.sh("mv live/eu x && mv live/us live/eu && mv x live/us");
    assert_eq!(
        repo.changed(),
        ["change default/feed", "change default/feed"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn the_base_that_the_last_overlays_leave_behind_is_not_added() {
    require("kustomize");
    let repo = with_overlays();
    repo.sh("rm -r live");
    assert_eq!(
        repo.changed(),
        ["delete default/feed", "delete default/feed"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_service_that_moves_to_another_overlay_is_deleted_and_added() {
    require("kustomize");
    let repo = with_overlays();
    repo.base("mail", "mail");
    repo.edit(
        "live/eu/kustomization.yaml",
        "resources:",
        "resources:\n  - ../../mail",
    );
    repo.commit();
    repo.edit("live/eu/kustomization.yaml", "\n  - ../../mail", "");
    repo.edit(
        "live/us/kustomization.yaml",
        "resources:",
        "resources:\n  - ../../mail",
    );
    let mut changes = changed_services(&repo.json(DIFF, 1));
    changes.sort();
    assert_eq!(
        changes,
        ["live/eu delete default/mail", "live/us add default/mail"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_patch_that_deletes_a_service_is_a_deletion() {
    require("kustomize");
    let repo = with_overlays();
    let patch = object("serving.knative.dev/v1", "Service", "feed").set("$patch", "delete");
    repo.put("live/us/drop.yaml", patch);
    let overlay = json!({"resources": ["../../base"], "patches": [{"path": "drop.yaml"}]});
    repo.kustomization("live/us", overlay);
    assert_eq!(
        changed_services(&repo.json(DIFF, 1)),
        ["live/us delete default/feed"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_file_that_a_kustomization_stops_listing_is_deleted() {
    require("kustomize");
    let repo = Repo::new();
    repo.put("shared/mail.yaml", service("mail", "v1"));
    repo.put("feed.yaml", service("feed", "v1"));
    repo.kustomization(".", json!({"resources": ["feed.yaml", "shared/mail.yaml"]}));
    repo.commit();
    repo.kustomization(".", json!({"resources": ["feed.yaml"]}));
    assert_eq!(repo.changed(), ["delete default/mail"]);
}

#[test]
#[ignore = "needs helm"]
fn a_plain_file_that_becomes_a_chart_is_no_change() {
    require("helm");
    let repo = Repo::new();
    repo.put("k8s/feed.yaml", service("chart", "v1"));
    repo.commit();
    repo.sh("rm -r k8s");
    repo.chart("helm/feed", "chart");
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
}

#[test]
fn neither_of_two_sibling_files_hides_the_other() {
    let repo = Repo::new();
    let files = ["k8s/feed-blue.yaml", "k8s/feed-green.yaml"];
    for file in files {
        repo.put(file, service("feed", "v1"));
    }
    repo.put("k8s/mail.yaml", service("mail", "v1"));
    repo.commit();
    let warning = repo
        .json("knplan check", 0)
        .diagnostic_text("duplicate-object");
    for file in files {
        assert_has(&warning, file);
        repo.put(file, service("feed", "v2"));
        assert_eq!(repo.changed(), ["change default/feed"], "{file}");
        repo.put(file, service("feed", "v1").refused());
        repo.says(CHECK, 3);
        repo.put(file, service("feed", "v1"));
    }
    repo.put("k8s/mail.yaml", service("mail", "v2"));
    assert_eq!(repo.changed(), ["change default/mail"]);
}

#[test]
fn a_copy_in_a_second_folder_is_one_addition_and_the_split_is_noted() {
    let repo = Repo::new();
    repo.put("prod/feed.yaml", service("feed", "v1"));
    repo.put("prod/mail.yaml", service("mail", "v1"));
    repo.commit();
    repo.put("dev/feed.yaml", service("feed", "v2"));
    assert_eq!(
        changed_services(&repo.json(DIFF, 1)),
        ["dev add default/feed"]
    );
    let note = repo
        .json("knplan check", 0)
        .diagnostic_text("split-environment");
    assert_has(&note, "dev/feed.yaml");
    assert_has(&note, "prod/feed.yaml");
}

#[test]
fn shared_settings_apply_to_a_service_in_each_of_its_folders() {
    let repo = Repo::new();
    repo.put("dev/feed.yaml", service("feed", "v1"));
    repo.put("prod/feed.yaml", service("feed", "v1"));
    repo.put(
        "platform/domain.yaml",
        settings("config-domain", json!({"old.example": ""})),
    );
    repo.commit();
    repo.edit("platform/domain.yaml", "old.example", "new.example");
    let consequences = repo.json(DIFF, 1).list("consequences");
    let gained = consequences
        .iter()
        .filter(|it| it["url"] == "http://feed.default.new.example");
    assert_eq!(gained.count(), 2);
}

#[test]
fn a_snapshot_holds_both_definitions_of_a_service() {
    let repo = Repo::new();
    repo.put("prod/feed.yaml", service("feed", "v1"));
    repo.says("knplan snapshot", 1);
    repo.put("dev/feed.yaml", service("feed", "v2"));
    repo.says("knplan snapshot", 1);
    for tag in ["feed:v1", "feed:v2"] {
        repo.sh(&format!("grep -rq {tag} snapshots"));
    }
}

#[test]
fn environments_that_move_together_are_no_change_before_git_knows_of_the_move() {
    let repo = Repo::new();
    let services = ["ads", "feed", "mail"].map(|name| service(name, "v1"));
    repo.put("old/dev/all.yaml", documents(&services));
    repo.put("old/prod/all.yaml", documents(&services));
    repo.put("old/qa/all.yaml", &services[0]);
    repo.commit();
    repo.sh("mv old new");
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
}
