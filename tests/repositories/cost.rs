//! What is built for a change, what shows meanwhile, and what is left behind.

use std::time::Duration;

use super::kit::*;
use crate::tools::find;

/// Five overlays, `a` to `e`, each with a base and a namespace of its own.
pub(super) fn with_overlays() -> Repo {
    let repo = Repo::new();
    for name in ["a", "b", "c", "d", "e"] {
        repo.base(&format!("bases/{name}"), &format!("app-{name}"));
        let overlay = json!({"resources": [format!("../../bases/{name}")], "namespace": name});
        repo.kustomization(&format!("live/{name}"), overlay);
    }
    repo
}

fn builds(repo: &Repo, code: i32) -> Vec<String> {
    builds_of(repo, DIFF, code)
}

/// The name of the Service that each run of kustomize built for a command.
pub(super) fn builds_of(repo: &Repo, command: &str, code: i32) -> Vec<String> {
    let real = find("kustomize").unwrap();
    let script = format!(
        "out=$('{}' \"$@\") || exit\necho \"$out\"\necho \"$out\" | sed -n 's/^  name: app-//p' >> '{}'",
        real.display(),
        repo.path("../builds").display()
    );
    repo.stand_in("kustomize", &script);
    repo.put("../builds", "");
    repo.says(command, code);
    repo.sh("sort ../builds")
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
#[ignore = "needs kustomize"]
fn only_the_overlay_that_a_change_reaches_is_built() {
    require("kustomize");
    let repo = with_overlays();
    repo.commit();
    assert_eq!(builds(&repo, 0), NONE);
    repo.put("README.md", "Words.\n");
    assert_eq!(builds(&repo, 0), NONE);
    repo.put("bases/c/service.yaml", service("app-c", "v2"));
    assert_eq!(builds(&repo, 1), ["c", "c"]);
    assert_eq!(repo.sh("ls -A ../tmp"), "");
}

#[test]
#[ignore = "needs kustomize"]
fn an_unchanged_application_is_built_once_and_only_if_it_shares_the_namespace() {
    require("kustomize");
    let repo = Repo::new();
    for (name, namespace) in [("a", "news"), ("b", "news"), ("c", "other")] {
        repo.base(name, &format!("app-{name}"));
        let owner = application(name, name).set("spec.destination.namespace", namespace);
        repo.put(&format!("argo/{name}.yaml"), owner);
    }
    repo.commit();
    repo.put("a/service.yaml", service("app-a", "v2"));
    assert_eq!(builds(&repo, 1), ["a", "a", "b"]);
}

#[test]
#[ignore = "needs kustomize"]
fn changed_settings_build_every_unit_once() {
    require("kustomize");
    let repo = with_overlays();
    repo.put(
        "knative/domain.yaml",
        settings("config-domain", json!({"old.example": ""})),
    );
    repo.commit();
    repo.edit("knative/domain.yaml", "old", "new");
    assert_eq!(builds(&repo, 1), ["a", "b", "c", "d", "e"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_build_gets_a_copy_of_its_inputs_and_not_of_the_repository() {
    require("kustomize");
    let repo = with_overlays();
    repo.put("docs/unrelated.yaml", "pages: 3\n");
    repo.commit();
    repo.put("bases/c/service.yaml", service("app-c", "v2"));
    let script = format!(
        "find '{}' >> '{}' 2>/dev/null\nexec '{}' \"$@\"",
        repo.path("../tmp").display(),
        repo.path("../copied").display(),
        find("kustomize").unwrap().display()
    );
    repo.stand_in("kustomize", &script);
    repo.says(DIFF, 1);
    let copied = repo.read("../copied");
    assert_has(&copied, "bases/c/service.yaml");
    assert_lacks(&copied, "unrelated");
    assert_lacks(&copied, "bases/d");
}

#[test]
fn a_signal_leaves_no_copy_behind() {
    for signal in ["INT", "TERM"] {
        let repo = with_overlays();
        repo.commit();
        repo.put("bases/c/service.yaml", service("app-c", "v2"));
        // It ends by itself once the test's folder is gone.
        let started = repo.path("../started");
        let script = format!(
            "touch '{0}'\nwhile [ -e '{0}' ]; do sleep 0.1; done",
            started.display()
        );
        repo.stand_in("kustomize", &script);

        let mut child = repo.command(&format!("exec {DIFF}")).spawn().unwrap();
        while !started.exists() {
            assert!(child.try_wait().unwrap().is_none(), "kustomize was not run");
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_ne!(repo.sh("ls -A ../tmp"), "");
        repo.sh(&format!("kill -{signal} {}", child.id()));
        let status = child.wait().unwrap();
        assert!(!matches!(status.code(), Some(0 | 1)), "{signal}: {status}");
        assert_eq!(repo.sh("ls -A ../tmp"), "", "{signal}");
    }
}

#[test]
#[ignore = "needs kustomize and script"]
#[cfg(target_os = "linux")]
fn progress_shows_on_a_terminal_and_not_in_a_pipe() {
    require("kustomize");
    require("script");
    let repo = Repo::new();
    repo.base("a", "feed");
    repo.base("b", "mail");
    let real = find("kustomize").unwrap();
    repo.stand_in(
        "kustomize",
        &format!("sleep 1\nexec '{}' \"$@\"", real.display()),
    );
    let terminal = repo.sh("TERM=xterm script -qec 'knplan list' /dev/null");
    assert_has(&terminal.to_lowercase(), "building");
    assert_lacks(&repo.says("knplan list", 0).to_lowercase(), "building");
}
