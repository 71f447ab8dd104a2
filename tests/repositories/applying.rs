//! How Argo CD and Flux apply: what they leave alone, and what they add to a dump.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

fn feed() -> Manifest {
    service("feed", "v1").within("news")
}

/// `owner` deploys the folder `apps`, which has `feed` and one other Service.
fn deployed_by(owner: &Manifest, feed: &Manifest) -> Repo {
    let repo = if owner.0["kind"] == "Application" {
        Repo::new()
    } else {
        bootstrapped(owner)
    };
    repo.put("clusters/prod/apps.yaml", owner);
    repo.put("apps/feed.yaml", feed);
    repo.put("apps/mail.yaml", service("mail", "v1").within("news"));
    repo.commit();
    repo
}

#[test]
#[ignore = "needs kustomize"]
fn what_is_not_pruned_is_named_and_not_deleted() {
    require("kustomize");
    let options = "argocd.argoproj.io/sync-options";
    let label = json!({"kustomize.toolkit.fluxcd.io/prune": "disabled"});
    for (owner, feed) in [
        (
            application("apps", "apps"),
            feed().annotated(options, "Validate=false, Prune=false"),
        ),
        (flux("apps", "apps").set("spec.prune", false), feed()),
        (
            flux("apps", "apps"),
            feed().set("metadata.labels", label.clone()),
        ),
        (
            flux("apps", "apps").set("spec.commonMetadata.annotations", label),
            feed(),
        ),
    ] {
        let repo = deployed_by(&owner, &feed);
        repo.sh("rm apps/feed.yaml");
        let run = repo.run(&format!("{DIFF} -o json"));
        assert_eq!(run.list("changes").len(), 0, "{owner}{feed}");
        assert_has(&run.diagnostic_text("not-pruned"), "feed");
        assert_has(&repo.run(&format!("{DIFF} -o markdown")).stdout, "feed");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn another_tools_mark_does_not_stop_the_pruning() {
    require("kustomize");
    let marked = feed().annotated("argocd.argoproj.io/sync-options", "Prune=false");
    let repo = deployed_by(&flux("apps", "apps"), &marked);
    repo.sh("rm apps/feed.yaml");
    assert_eq!(repo.changed(), ["delete news/feed"]);
}

#[test]
fn a_deletion_that_waits_for_a_sync_by_hand_says_so() {
    let repo = deployed_by(
        &application("apps", "apps").without("spec", "syncPolicy"),
        &feed(),
    );
    repo.sh("rm apps/feed.yaml");
    assert_has(
        &repo.json(DIFF, 1).diagnostic_text("pending-deletion"),
        "prune",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn an_edit_that_flux_will_not_apply_says_so() {
    require("kustomize");
    let marked =
        |key, value| feed().annotated(&format!("kustomize.toolkit.fluxcd.io/{key}"), value);
    for (owner, feed) in [
        (flux("apps", "apps").set("spec.suspend", true), feed()),
        (flux("apps", "apps"), marked("ssa", "IfNotPresent")),
        (flux("apps", "apps"), marked("reconcile", "disabled")),
    ] {
        let repo = deployed_by(&owner, &feed);
        repo.edit("apps/feed.yaml", "feed:v1", "feed:v2");
        assert_has(
            &repo
                .run(&format!("{DIFF} -o json"))
                .diagnostic_text("not-applied"),
            "feed",
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn tracking_labels_in_a_dump_are_no_change() {
    require("kustomize");
    let tracking_id =
        json!({"argocd.argoproj.io/tracking-id": "apps:serving.knative.dev/Service:news/feed"});
    let by_flux = json!({
        "kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"
    });
    for (owner, field, marks) in [
        (application("apps", "apps"), "annotations", tracking_id),
        (
            application("apps", "apps"),
            "labels",
            json!({"app.kubernetes.io/instance": "apps"}),
        ),
        (flux("apps", "apps"), "labels", by_flux),
    ] {
        let repo = deployed_by(&owner, &feed());
        repo.put(
            "../applied.yaml",
            feed().set(&format!("metadata.{field}"), marks),
        );
        repo.sh("rm apps/mail.yaml && knplan render --all ../applied.yaml > ../live.yaml");
        repo.says("knplan diff --live ../live.yaml", 0);
        repo.edit("apps/feed.yaml", "feed:v1", "feed:v2");
        let run = repo.json("knplan diff --live ../live.yaml", 1);
        assert_eq!(run.changes(), ["change news/feed"]);
    }
}

#[test]
fn a_dump_of_argo_cds_server_side_apply_shows_a_removed_field() {
    let repo = deployed_by(&application("apps", "apps"), &feed().env("MODE", "calm"));
    repo.sh(
        "knplan render --all apps --server-side --field-manager argocd-controller > ../live.yaml",
    );
    assert_eq!(
        repo.json("knplan diff --live ../live.yaml", 0).problems(),
        NONE
    );
    repo.put("apps/feed.yaml", feed());
    let run = repo.json("knplan diff --live ../live.yaml", 1);
    assert_eq!(run.changes(), ["change news/feed"]);
    assert_eq!(run.problems(), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn only_argo_cd_is_warned_of_a_field_that_stays_out_of_sync() {
    require("kustomize");
    let empty = feed().env("MODE", "");
    let repo = deployed_by(&application("apps", "apps"), &empty);
    assert_eq!(
        repo.json("knplan check", 0).problems(),
        ["warning[out-of-sync]"]
    );

    let pointers = json!(["/spec/template/spec/containers/0/env"]);
    let ignored =
        json!([{"group": "serving.knative.dev", "kind": "Service", "jsonPointers": pointers}]);
    for owner in [
        flux("apps", "apps"),
        application("apps", "apps").set("spec.ignoreDifferences", ignored),
    ] {
        assert_eq!(
            deployed_by(&owner, &empty)
                .json("knplan check", 0)
                .problems(),
            NONE,
            "{owner}"
        );
    }
}

#[test]
fn with_no_settings_a_limit_is_taken_to_be_raised() {
    let repo = Repo::new();
    for (field, value) in [("timeoutSeconds", 1800), ("containerConcurrency", 5000)] {
        repo.put(
            "feed.yaml",
            feed().set(&format!("spec.template.spec.{field}"), value),
        );
        assert_eq!(
            repo.json("knplan check --allow short-timeout", 0)
                .problems(),
            ["warning[assumed-gate]"],
            "{field}"
        );
        repo.says("knplan check --default-settings", 3);
    }
    repo.put(
        "defaults.yaml",
        settings("config-defaults", json!({"revision-timeout-seconds": "60"})),
    );
    repo.says("knplan check", 3);
}

#[test]
#[ignore = "needs kustomize"]
fn an_owner_that_can_no_longer_be_read_deletes_nothing() {
    require("kustomize");
    for owner in [application("apps", "apps"), flux("apps", "apps")] {
        let repo = deployed_by(&owner, &feed());
        repo.put("clusters/prod/apps.yaml", format!("{owner} typo: [\n"));
        let screen = repo.says(DIFF, 2);
        assert_has(&screen, "apps.yaml");
        assert_lacks(&screen, "deleted");
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn an_owner_that_its_parent_stops_listing_takes_its_services_along() {
    require("kustomize");
    require("helm");
    let root = flux("root", "owners");
    for (root, owner) in [
        (application("root", "owners"), application("apps", "apps")),
        (root.clone(), flux("apps", "apps")),
        (
            root,
            helm_release("apps", "chart").set("spec.targetNamespace", "news"),
        ),
    ] {
        let repo = Repo::new();
        if owner.0["kind"] == "HelmRelease" {
            repo.chart("chart", "feed");
        } else {
            repo.put("apps/feed.yaml", feed());
        }
        repo.put("clusters/prod/root.yaml", root);
        repo.put("owners/apps.yaml", &owner);
        repo.put("owners/other.yaml", config_map("other", json!({})));
        repo.kustomization("owners", json!({"resources": ["other.yaml", "apps.yaml"]}));
        repo.commit();
        repo.edit("owners/kustomization.yaml", "- apps", "# - apps");
        assert_eq!(repo.changed(), ["delete news/feed"], "{owner}");
        repo.commit();
        repo.edit("owners/kustomization.yaml", "# - apps", "- apps");
        assert_eq!(repo.changed(), ["add news/feed"], "{owner}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_removed_owner_that_orphans_its_objects_deletes_nothing() {
    require("kustomize");
    let repo = deployed_by(
        &flux("apps", "apps").set("spec.deletionPolicy", "Orphan"),
        &feed(),
    );
    repo.sh("rm clusters/prod/apps.yaml");
    let run = repo.run(&format!("{DIFF} -o json"));
    assert_eq!(run.changes(), NONE);
    assert_has(&run.diagnostic_text("not-pruned"), "feed");
}
