//! What a sync of Argo CD's applies and prunes, and from which revision.

use super::argo_applications::with_folder;
use super::kit::*;

const HOOK: &str = "argocd.argoproj.io/hook";

/// `feed` is committed, and its image is then changed.
fn retagged(application: Manifest, feed: Manifest) -> Repo {
    let repo = Repo::new();
    repo.put("argo/web.yaml", application);
    repo.put("apps/feed.yaml", feed);
    repo.commit();
    repo.edit("apps/feed.yaml", "feed:v1", "feed:v2");
    repo
}

#[test]
fn a_hook_that_is_no_part_of_a_sync_is_not_applied() {
    for (key, value) in [
        (HOOK, "Skip"),
        (HOOK, "PostDelete"),
        ("helm.sh/hook", "test"),
    ] {
        let repo = retagged(
            application("web", "apps"),
            service("feed", "v1").annotated(key, value),
        );
        let run = repo.json(DIFF, 0);
        assert_has(&run.diagnostic_text("not-applied"), value);
    }
}

#[test]
fn a_hook_is_recreated_and_never_pruned() {
    let repo = retagged(
        application("web", "apps"),
        service("feed", "v1").annotated(HOOK, "PostSync"),
    );
    assert_eq!(repo.changed(), ["replace news/feed"]);
    assert_has(
        &repo.json(DIFF, 1).diagnostic_text("not-applied"),
        "PostSync",
    );
    repo.put("apps/feed.yaml", "");
    assert_has(
        &repo
            .run(&format!("{DIFF} -o json"))
            .diagnostic_text("not-pruned"),
        "PostSync",
    );
}

#[test]
fn only_an_exact_and_respected_rule_holds_a_field_back() {
    let image = json!({"jsonPointers": ["/spec/template/spec/containers/0/image"]});
    let jq = |path: &str| json!({"jqPathExpressions": [format!(".spec.template.spec.containers{path}")]});
    for (mut rule, is_respected, is_held) in [
        (image.clone(), true, true),
        (jq("[].image"), true, true),
        (jq(r#"[] | select(.name == "other") | .image"#), true, false),
        (image, false, false),
    ] {
        rule["group"] = "*.knative.dev".into();
        rule["kind"] = "Service".into();
        let options = json!([format!("RespectIgnoreDifferences={is_respected}")]);
        let web = application("web", "apps")
            .set("spec.ignoreDifferences", json!([rule]))
            .set("spec.syncPolicy.syncOptions", options);
        let repo = retagged(web, service("feed", "v1"));
        let run = repo.run(&format!("{DIFF} -o json"));
        assert_eq!(run.changes().is_empty(), is_held, "{rule}");
        assert_has(&run.diagnostic_text("not-applied"), "ignoreDifferences");
        repo.put("apps/feed.yaml", service("feed", "v1").env("MODE", "loud"));
        assert_eq!(repo.changed(), ["change news/feed"], "{rule}");
    }
}

#[test]
fn the_deletion_of_the_last_object_waits_for_allow_empty() {
    let other = object("v1", "ServiceAccount", "feed").to_string();
    for (allows_empty, left, waits) in
        [(false, "", true), (true, "", false), (false, &other, false)]
    {
        let web =
            application("web", "apps").set("spec.syncPolicy.automated.allowEmpty", allows_empty);
        let repo = retagged(web, service("feed", "v1"));
        repo.put("apps/feed.yaml", left);
        assert_eq!(repo.changed(), ["delete news/feed"]);
        assert_eq!(repo.says(DIFF, 1).contains("allowEmpty"), waits, "{left}");
    }
}

#[test]
fn a_range_of_versions_takes_its_highest_tag() {
    let repo = with_folder();
    for tag in ["v1.9.0", "v1.10.0", "v1.11.0-rc1", "v2.0.0", "web-3.0.0"] {
        repo.put("apps/feed.yaml", service("feed", tag));
        repo.commit();
        repo.sh(&format!("git tag {tag}"));
    }
    for (range, prefix, tag) in [
        ("1.*", "", "v1.10.0"),
        (">=1.0.0", "", "v2.0.0"),
        ("~1.9", "", "v1.9.0"),
        ("*", "web-", "web-3.0.0"),
    ] {
        let web = application("web", "apps").set("spec.source.targetRevision", range);
        repo.put("web.yaml", web.set("spec.source.tagPrefix", prefix));
        assert_eq!(repo.deployed(), [format!("news/feed:{tag}")], "{range}");
    }
}

#[test]
fn a_remote_behind_instead_of_is_this_repository() {
    let repo = with_folder();
    repo.sh(&format!(
        "git remote set-url origin work: && git config url.{ORIGIN}.insteadOf work:"
    ));
    let theirs = application("theirs", "apps")
        .set(
            "spec.source.repoURL",
            "https://git.invalid/vendor/stack.git",
        )
        .set("spec.destination.namespace", "theirs");
    repo.put(
        "argo/both.yaml",
        documents(&[application("ours", "apps"), theirs]),
    );
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
}
