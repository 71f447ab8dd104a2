//! Settings, policies and cluster-scoped objects that are kept apart from the Services all apply to them by the same
//! rules.

use super::kit::*;

/// An object that `feed` can live with, one that it cannot, and what the notes call them.
fn shared() -> [(Manifest, Manifest, &'static str); 3] {
    let limit = |most: &str| {
        let data = json!({"container-concurrency-max-limit": most});
        settings("config-defaults", data)
    };
    let quota = |pods: u32| {
        let quota = object("v1", "ResourceQuota", "budget").within("news");
        quota.set("spec.hard.pods", pods)
    };
    let claim = |namespace: &str| {
        let version = "networking.internal.knative.dev/v1alpha1";
        object(version, "ClusterDomainClaim", "feed.press.example").set("spec.namespace", namespace)
    };
    [
        (limit("100"), limit("10"), "settings"),
        (quota(10), quota(0), "namespace policies"),
        (claim("news"), claim("shop"), "cluster-scoped objects"),
    ]
}

fn put(repo: &Repo, folder: &str, manifests: &[Manifest]) {
    repo.put(&format!("{folder}/objects.yaml"), documents(manifests));
    repo.kustomization(folder, json!({"resources": ["objects.yaml"]}));
}

fn with_feed(folder: &str) -> Repo {
    require("kustomize");
    let repo = Repo::new();
    let feed = service("feed", "v1").set("spec.template.spec.containerConcurrency", 50);
    let to = json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": "feed"});
    let host = object(
        "serving.knative.dev/v1beta1",
        "DomainMapping",
        "feed.press.example",
    );
    put(
        &repo,
        folder,
        &[feed.within("news"), host.within("news").set("spec.ref", to)],
    );
    repo
}

/// Whether to replace `good` with `bad` in `folder` gives a new error or warning, and the notes on sharing.
fn causes_a_diagnostic(
    repo: &Repo,
    folder: &str,
    good: &Manifest,
    bad: &Manifest,
) -> (bool, String) {
    put(repo, folder, std::slice::from_ref(good));
    repo.commit();
    put(repo, folder, std::slice::from_ref(bad));
    let run = repo.run(&format!("{CHECK} -o json"));
    let mut notes = run.list("diagnostics");
    notes.retain(|it| it["code"] == "assumed-settings");
    (!run.problems().is_empty(), json!(notes).to_string())
}

#[test]
#[ignore = "needs kustomize"]
fn a_folder_without_services_shares_with_all_but_another_clusters() {
    for (good, bad, noun) in shared() {
        for (folder, is_shared, note) in [
            ("platform", true, "are assumed to apply to all Services"),
            (
                "platform/dev",
                false,
                "are not applied to Services whose folder",
            ),
        ] {
            let (is_harmed, notes) =
                causes_a_diagnostic(&with_feed("apps/prod"), folder, &good, &bad);
            assert_eq!(is_harmed, is_shared, "{noun} in {folder}");
            assert_has(&notes, &format!("the {noun} in {folder} {note}"));
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn of_two_folders_that_differ_the_nearer_wins_or_else_neither() {
    for (good, bad, noun) in shared() {
        for (folder, is_shared, note) in [
            ("site/platform", true, "site/platform are assumed to"),
            ("platform", false, "differ, so Services in other folders"),
        ] {
            let repo = with_feed("site/apps");
            put(&repo, "infra", std::slice::from_ref(&good));
            let (is_harmed, notes) = causes_a_diagnostic(&repo, folder, &good, &bad);
            assert_eq!(is_harmed, is_shared, "{noun} in {folder}");
            assert_has(&notes, note);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn an_application_shares_with_its_own_cluster_and_a_loose_folder_with_any() {
    for (good, bad, noun) in shared() {
        for (cluster, is_shared) in [(Some("main"), true), (Some("edge"), false), (None, true)] {
            let repo = with_feed("apps");
            repo.put("argo/feed.yaml", application("feed", "apps"));
            if let Some(cluster) = cluster {
                let platform = application("platform", "platform");
                repo.put(
                    "argo/platform.yaml",
                    platform.set("spec.destination.name", cluster),
                );
            }
            let (is_harmed, notes) = causes_a_diagnostic(&repo, "platform", &good, &bad);
            assert_eq!(is_harmed, is_shared, "{noun} in {cluster:?}");
            // Only a guess is noted.
            assert_eq!(
                notes.contains(noun),
                cluster.is_none(),
                "{cluster:?}: {notes}"
            );
        }
    }
}
