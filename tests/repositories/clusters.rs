//! Settings and policies in folders of their own apply only to the Services of the same cluster, as far as folder names
//! tell.

use serde_json::json;

use super::kit::*;
use crate::tools::require;

fn feed() -> Manifest {
    let service = service("feed", "v1").within("news");
    service.set("spec.template.spec.timeoutSeconds", 200)
}

/// A kustomization of one object.
fn put(repo: &Repo, folder: &str, manifest: &Manifest) {
    repo.put(&format!("{folder}/object.yaml"), manifest);
    repo.kustomization(folder, json!({"resources": ["object.yaml"]}));
}

/// A policy and a setting, each of which refuses `feed`.
fn obstacles() -> [Manifest; 2] {
    let quota = object("v1", "ResourceQuota", "budget").within("news");
    let timeouts = json!({"max-revision-timeout-seconds": "100", "revision-timeout-seconds": "100",
        "revision-response-start-timeout-seconds": "100"});
    [
        quota.set("spec.hard.pods", 0),
        settings("config-defaults", timeouts),
    ]
}

/// The files that have an error.
fn refused(repo: &Repo, code: i32) -> Vec<String> {
    let run = repo.json("knplan check --default-settings", code);
    let mut errors = run.list("diagnostics");
    errors.retain(|it| it["severity"] == "error");
    let files = errors.iter().map(|it| it["file"].as_str().unwrap().into());
    files.collect()
}

#[test]
#[ignore = "needs kustomize"]
fn a_policy_or_setting_in_one_clusters_folder_applies_to_no_other() {
    require("kustomize");
    for (shared_folder, own, other) in [
        ("clusters/eu/infra", "clusters/eu/apps", "clusters/us/apps"),
        ("policy/production", "apps/prod", "apps/dev"),
    ] {
        for obstacle in obstacles() {
            let repo = Repo::new();
            put(&repo, shared_folder, &obstacle);
            put(&repo, own, &feed());
            put(&repo, other, &feed());
            assert_eq!(refused(&repo, 3), [format!("{own}/object.yaml")]);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn what_is_named_after_one_overlay_is_not_for_another() {
    require("kustomize");
    let repo = Repo::new();
    put(&repo, "base", &feed());
    put(&repo, "policy/eu", &obstacles()[0]);
    for overlay in ["overlays/eu", "overlays/us"] {
        repo.kustomization(overlay, json!({"resources": ["../../base"]}));
    }
    repo.says("knplan check --default-settings --env overlays/eu", 3);
    let said = repo.says("knplan check --default-settings", 3);
    assert_has(&said, "overlays/eu");
    assert_lacks(&said, "overlays/us");
}

#[test]
#[ignore = "needs kustomize"]
fn what_is_named_after_one_application_is_for_the_others_of_its_namespace_too() {
    require("kustomize");
    let repo = Repo::new();
    put(&repo, "policy/feed", &obstacles()[0]);
    put(&repo, "apps/feed", &feed());
    put(&repo, "apps/mail", &service("mail", "v1").within("news"));
    assert_eq!(refused(&repo, 3).len(), 2);
}

#[test]
#[ignore = "needs kustomize"]
fn a_secret_that_moves_to_a_kustomization_of_its_own_is_not_deleted() {
    require("kustomize");
    let login = secret("login", json!({"user": "a"})).within("news");
    let reader = feed().container("envFrom", json!([{"secretRef": {"name": "login"}}]));
    for (folder, problems) in [
        ("secrets", &[][..]),
        ("secrets/dev", &["warning[missing-reference]"]),
    ] {
        let repo = Repo::new();
        put(&repo, "apps/prod", &reader);
        repo.put(
            "apps/prod/object.yaml",
            documents(&[reader.clone(), login.clone()]),
        );
        repo.commit();
        put(&repo, "apps/prod", &reader);
        put(&repo, folder, &login);
        assert_eq!(repo.json(CHECK, 0).problems(), problems);
    }
}
