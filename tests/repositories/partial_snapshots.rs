//! `snapshot --base` builds only what a change affects, and writes what a full run would.

use super::cost::{builds_of, with_overlays};
use super::invariants::{commit_any_site, edit_any_file};
use super::kit::*;
use super::random_edits::write_and_edit;

const FULL: &str = "knplan snapshot --offline";
const PARTIAL: &str = "knplan snapshot --offline --base HEAD";
const LISTED: &str = "environments:\n- {name: dev, paths: [dev]}\n- {name: prod, paths: [prod]}\n";

fn commit_with_snapshot(repo: &Repo) {
    repo.sh(&format!("{FULL} --exit-zero"));
    repo.commit();
}

/// A full run finds nothing left to do. Where it refuses to write, there is nothing to compare with.
#[track_caller]
fn assert_writes_the_same(repo: &Repo, flags: &str, failure_context: &str) {
    let partial = repo.run(&format!("{PARTIAL} {flags}"));
    let full = repo.run(&format!("{FULL} --check {flags}"));
    let status = repo.sh("git status --short");
    let failure_context = format!(
        "{failure_context}\n{status}{}\n{}",
        partial.screen(),
        full.screen()
    );
    assert!(!full.stdout.contains("out of date"), "{failure_context}");
    assert!(
        !full.stdout.contains("There is no snapshot"),
        "{failure_context}"
    );
    assert!(full.code > 1 || partial.code <= 1, "{failure_context}");
    assert!(full.code != 3 || partial.code > 1, "{failure_context}");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn any_edit_of_a_layout_gives_the_files_of_a_full_run() {
    require("kustomize");
    require("helm");
    for_each_seed(24, |random| {
        let repo = Repo::new();
        let failure_context = write_and_edit(&repo, random, || commit_with_snapshot(&repo));
        repo.sh(random.pick(&["git add -A", "git reset -q"]));
        assert_writes_the_same(&repo, "", &failure_context);
    });
}

#[test]
#[ignore = "needs kustomize and helm"]
fn any_edit_of_any_file_gives_the_files_of_a_full_run() {
    for_each_seed(6, |random| {
        let repo = Repo::new();
        commit_any_site(&repo, random);
        commit_with_snapshot(&repo);
        for _ in 0..4 {
            // What the last run wrote may stay, as after an edit that is undone.
            let kept = random.pick(&["nothing", "snapshots"]);
            repo.sh(&format!(
                "git reset -q && git checkout -q -- . :^{kept} && git clean -qfd -- . :^{kept}"
            ));
            edit_any_file(&repo, random);
            let flags = random.pick(&["", "--tracked"]);
            assert_writes_the_same(&repo, flags, &repo.sh("git diff HEAD -- . :^snapshots"));
        }
    });
}

#[test]
#[ignore = "needs kustomize"]
fn only_what_a_change_affects_is_built() {
    require("kustomize");
    let repo = with_overlays();
    commit_with_snapshot(&repo);
    repo.put("README.md", "Words.\n");
    assert_eq!(builds_of(&repo, PARTIAL, 0), NONE);
    repo.put("bases/c/service.yaml", service("app-c", "v2"));
    assert_eq!(builds_of(&repo, PARTIAL, 1), ["c", "c"]);
    assert_has(&repo.says(PARTIAL, 0), "is up to date with this change");
    repo.sh("git checkout -q bases");
    assert_eq!(builds_of(&repo, PARTIAL, 1), ["c"]);
    repo.sh("git rm -qr live/d bases/d && rm -r snapshots/live/e");
    assert_eq!(builds_of(&repo, PARTIAL, 1), ["d", "e"]);
    repo.sh(&format!("{FULL} --check"));
}

#[test]
#[ignore = "needs kustomize"]
fn of_a_cluster_only_the_namespace_is_built() {
    require("kustomize");
    let repo = Repo::new();
    for (name, namespace) in [("a", "news"), ("b", "news"), ("c", "other")] {
        repo.base(name, &format!("app-{name}"));
        let owner = application(name, name).set("spec.destination.namespace", namespace);
        repo.put(&format!("argo/{name}.yaml"), owner);
    }
    commit_with_snapshot(&repo);
    repo.put("a/service.yaml", service("app-a", "v2"));
    assert_eq!(builds_of(&repo, PARTIAL, 1), ["a", "a", "b"]);
    repo.sh(&format!("{FULL} --check"));
}

#[test]
fn settings_options_and_environments_may_change() {
    let domain = |name: &str| settings("config-domain", json!({name: ""})).to_string();
    for (case, before, after) in [
        (
            "settings",
            ("knative/a.yaml", domain("a.example")),
            Some(domain("b.example")),
        ),
        (
            "deleted settings",
            ("knative/a.yaml", domain("a.example")),
            None,
        ),
        (
            "an option",
            ("knplan.yaml", "namespace: a\n".into()),
            Some("namespace: b\n".into()),
        ),
        (
            "a rename",
            ("knplan.yaml", LISTED.into()),
            Some(LISTED.replace("name: dev", "name: test")),
        ),
        (
            "no list",
            ("knplan.yaml", LISTED.replace("name: dev", "name: test")),
            None,
        ),
        (
            "a Service",
            ("dev/more.yaml", service("more", "v1").to_string()),
            None,
        ),
    ] {
        let repo = Repo::new();
        for stage in ["dev", "prod"] {
            repo.put(&format!("{stage}/feed.yaml"), service("feed", stage));
        }
        repo.put(before.0, before.1);
        commit_with_snapshot(&repo);
        match after {
            Some(text) => repo.put(before.0, text),
            None => std::fs::remove_file(repo.path(before.0)).unwrap(),
        }
        assert_eq!(repo.run(PARTIAL).code, 1, "{case}");
        assert_eq!(repo.run(&format!("{FULL} --check")).code, 0, "{case}");
    }
}

#[test]
fn with_no_change_a_stale_snapshot_is_found() {
    let repo = Repo::new();
    repo.put("knplan.yaml", LISTED);
    for stage in ["dev", "prod"] {
        repo.put(&format!("{stage}/feed.yaml"), service("feed", "v1"));
    }
    commit_with_snapshot(&repo);
    repo.put("prod/feed.yaml", service("feed", "v2"));
    repo.commit();
    assert_has(
        &repo.says(&format!("{PARTIAL} --check"), 1),
        "snapshots/prod/",
    );
    repo.put("dev/feed.yaml", service("feed", "v3"));
    let said = repo.says(PARTIAL, 1);
    assert!(
        said.contains("snapshots/dev/") && !said.contains("snapshots/prod/"),
        "{said}"
    );
}
