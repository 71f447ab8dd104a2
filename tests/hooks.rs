//! The hooks of `.pre-commit-hooks.yaml`, run by the real pre-commit from real commits.

use crate::common::{HELLO, Run, Scratch, repository};
use crate::tools::{assert_has, command, require, run};

const MANIFEST: &str = ".pre-commit-hooks.yaml";

struct Project {
    files: Scratch,
    /// The repository that offers the hooks, which also keeps pre-commit's own store.
    hooks: Scratch,
}

impl Project {
    /// It has no commit yet.
    fn with_hook(id: &str) -> Self {
        let hooks = Scratch::with_commit(&[(
            MANIFEST,
            &std::fs::read_to_string(repository().join(MANIFEST)).unwrap(),
        )]);
        let (url, revision) = (hooks.path(""), hooks.git("rev-parse HEAD"));
        let config = format!(
            "repos:\n- repo: {}\n  rev: '{}'\n  hooks:\n  - id: {id}\n",
            url.display(),
            revision.trim()
        );
        let project = Self {
            files: Scratch::new(),
            hooks,
        };
        project
            .files
            .write(".pre-commit-config.yaml", config)
            .write("apps/hello.yaml", HELLO)
            .git("init -q -b main");
        project.run("pre-commit install").exits(0);
        project
    }

    fn run(&self, line: &str) -> Run {
        run(command(&self.files, line).env("PRE_COMMIT_HOME", self.hooks.path("store")))
    }

    fn commit_staged(&self) -> Run {
        self.run("git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m change")
    }

    fn commit(&self) -> Run {
        self.files.git("add -A");
        self.commit_staged()
    }
}

#[test]
#[ignore = "needs pre-commit"]
fn the_check_hook_guards_the_first_commit_and_then_checks_updates() {
    require("pre-commit");
    let project = Project::with_hook("knplan-check-system");
    project.files.edit("apps/hello.yaml", "image:", "imag:");
    assert_has(&project.commit().exits(1).stderr, "apps/hello.yaml:10");

    project.files.write(
        "apps/hello.yaml",
        HELLO.replace(
            "  template:\n",
            "  template:\n    metadata: {name: hello-a}\n",
        ),
    );
    project.commit().exits(0);
    // Only as an update is this wrong: the template changes and keeps its name.
    project
        .files
        .edit("apps/hello.yaml", ":v1", ":v2")
        .knplan("check")
        .exits(0);
    assert_has(&project.commit().exits(1).stderr, "apps/hello.yaml");

    project
        .files
        .edit("apps/hello.yaml", "hello-a", "hello-b")
        .git("add -A");
    project
        .files
        .write("apps/draft.yaml", HELLO.replace("image:", "imag:"));
    project.commit_staged().exits(0);
}

#[test]
#[ignore = "needs pre-commit"]
fn the_snapshot_hook_follows_additions_and_deletions() {
    require("pre-commit");
    let project = Project::with_hook("knplan-snapshot-system");
    assert_has(
        &project.commit().exits(1).stderr,
        "+ snapshots/shop/hello/deployment.yaml",
    );
    project.commit().exits(0);
    assert_has(
        &project.files.git("ls-files"),
        "snapshots/shop/hello/deployment.yaml",
    );

    project.files.git("rm -q apps/hello.yaml");
    assert_has(
        &project.commit().exits(1).stderr,
        "- snapshots/shop/hello/deployment.yaml",
    );
    project.commit().exits(0);
    assert_eq!(project.files.git("ls-files"), ".pre-commit-config.yaml\n");
}

#[test]
#[ignore = "needs pre-commit and kustomize"]
fn the_check_hook_builds_kustomizations_during_a_commit() {
    require("pre-commit");
    require("kustomize");
    let project = Project::with_hook("knplan-check-system");
    project
        .files
        .write("apps/kustomization.yaml", "resources: [hello.yaml]\n");
    project.commit().exits(0);
    project.files.write(
        "apps/kustomization.yaml",
        "resources: [hello.yaml]\nnamePrefix: 1-\n",
    );
    assert_has(&project.commit().exits(1).stderr, "name: 1-hello");
}

/// The hooks that build knplan take minutes to install, so this only compares them with the `-system` hooks.
#[test]
fn each_hook_has_a_matching_system_hook() {
    let text = std::fs::read_to_string(repository().join(MANIFEST)).unwrap();
    let hooks = knplan::yaml::read_value(&text).unwrap();
    let hook = |id: &str| {
        hooks
            .items()
            .iter()
            .find(|hook| hook["id"].str() == id)
            .unwrap()
    };
    for id in ["knplan-check", "knplan-snapshot"] {
        let (built, installed) = (hook(id), hook(&format!("{id}-system")));
        assert_eq!(
            [built["language"].str(), installed["language"].str()],
            ["rust", "system"]
        );
        let differs = |key: &str| ["id", "description", "language"].contains(&key);
        assert_eq!(
            built.map().without(differs),
            installed.map().without(differs)
        );
    }
}
