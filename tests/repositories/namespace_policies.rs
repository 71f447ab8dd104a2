//! A namespace's policies apply to its Services, wherever the repository keeps them.

use serde_json::json;

use super::kit::*;
use crate::tools::require;

const KNOWN: &str = "--default-settings";

fn quota(pods: u32) -> Manifest {
    let quota = object("v1", "ResourceQuota", "budget").within("news");
    quota.set("spec.hard.pods", pods)
}

fn restricted() -> serde_json::Value {
    json!({"pod-security.kubernetes.io/enforce": "restricted"})
}

fn namespace() -> Manifest {
    object("v1", "Namespace", "news").set("metadata.labels", restricted())
}

fn feed(tag: &str) -> Manifest {
    let annotations = json!({"autoscaling.knative.dev/min-scale": "2"});
    let service = service("feed", tag).within("news");
    service.set("spec.template.metadata.annotations", annotations)
}

fn problems(repo: &Repo, command: &str, code: i32) -> Vec<String> {
    repo.json(&format!("{command} {KNOWN}"), code).problems()
}

/// The repository applies `apps/feed.yaml` and `platform/rules.yaml`, in whatever way.
fn assert_policies_apply_to_the_service(repo: &Repo) {
    repo.put("apps/feed.yaml", feed("v1"));
    repo.put("platform/rules.yaml", quota(3));
    repo.commit();
    assert_eq!(problems(repo, "knplan check", 0), NONE);

    repo.put("apps/feed.yaml", feed("v2"));
    assert_eq!(problems(repo, CHECK, 3), ["error[over-quota]"]);

    repo.put("apps/feed.yaml", feed("v1"));
    for rules in [quota(2), namespace()] {
        repo.put("platform/rules.yaml", rules);
        let run = repo.json(&format!("{CHECK} {KNOWN}"), 0);
        assert_has(&run.diagnostic_text("cannot-scale"), "platform/rules.yaml");
        assert_has(&run.diagnostic_text("cannot-scale"), "`feed`");
    }
    assert_eq!(problems(repo, "knplan check", 3), ["error[pod-refused]"]);
}

#[test]
fn in_plain_files() {
    assert_policies_apply_to_the_service(&Repo::new());
}

#[test]
fn in_another_application() {
    let repo = Repo::new();
    repo.put("argo/apps.yaml", application("apps", "apps"));
    let platform = application("platform", "platform");
    repo.put(
        "argo/platform.yaml",
        platform.set("spec.destination.namespace", "kube-system"),
    );
    assert_policies_apply_to_the_service(&repo);

    let chosen = problems(&repo, "knplan check --env apps", 3);
    assert_eq!(chosen, ["error[pod-refused]"]);
}

#[test]
#[ignore = "needs kustomize"]
fn in_files_or_a_kustomization_apart_from_that_of_the_service() {
    require("kustomize");
    for is_kustomization in [false, true] {
        let repo = Repo::new();
        repo.kustomization("apps", json!({"resources": ["feed.yaml"]}));
        if is_kustomization {
            repo.kustomization("platform", json!({"resources": ["rules.yaml"]}));
        }
        assert_policies_apply_to_the_service(&repo);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn policies_that_differ_between_overlays_are_not_guessed_at() {
    require("kustomize");
    let repo = Repo::new();
    repo.put("apps/feed.yaml", feed("v1"));
    for (stage, pods) in [("dev", 1), ("prod", 9)] {
        let folder = format!("platform/{stage}");
        repo.put(&format!("{folder}/quota.yaml"), quota(pods));
        repo.kustomization(&folder, json!({"resources": ["quota.yaml"]}));
    }
    assert_eq!(problems(&repo, "knplan check", 0), NONE);
    repo.sh("rm -r platform/prod");
    assert_eq!(problems(&repo, "knplan check", 3), ["error[over-quota]"]);
}

#[test]
fn policies_above_folders_that_are_split_hold_for_each() {
    let repo = Repo::new();
    repo.put("eu/feed.yaml", feed("v1"));
    repo.put("us/feed.yaml", feed("v2"));
    repo.put("quota.yaml", quota(1));
    assert_eq!(problems(&repo, "knplan check", 3), ["error[over-quota]"; 2]);
}

#[test]
fn an_application_may_label_the_namespace_that_it_creates() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", feed("v1"));
    repo.put("argo/apps.yaml", application("apps", "apps"));
    repo.commit();
    let labelling = application("apps", "apps").set(
        "spec.syncPolicy.managedNamespaceMetadata.labels",
        restricted(),
    );
    repo.put("argo/apps.yaml", &labelling);
    assert_eq!(problems(&repo, "knplan check", 0), NONE);

    let creating = labelling.set(
        "spec.syncPolicy.syncOptions",
        json!(["CreateNamespace=true"]),
    );
    repo.put("argo/apps.yaml", creating);
    let run = repo.json(&format!("{CHECK} {KNOWN}"), 0);
    assert_has(&run.diagnostic_text("cannot-scale"), "argo/apps.yaml");
    assert_eq!(problems(&repo, "knplan check", 3), ["error[pod-refused]"]);
}
