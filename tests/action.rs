//! The GitHub Action, with a script in place of `gh`, and what a release is packed from.
#![cfg(unix)]

mod common;
mod tools;

use std::os::unix::fs::PermissionsExt;

use common::{HELLO, Run, Scratch, repository};
use knplan::value::Value;
use serde_json::json;
use tools::{assert_has, assert_lacks, command, lacks, path_with, run};

/// Answers from `comments.json`, as to a workflow's own token, and keeps what it is sent.
const GH: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
case "$2" in
--paginate) cat comments.json ;;
--method) test -e read-only && { echo "gh: Resource not accessible (HTTP 403)" >&2; exit 1; }
          echo "$3 $4" >> requests; cp "$6" sent.json; echo '{}' ;;
*) exit 1 ;;
esac
"#;

fn action() -> Value {
    knplan::yaml::read_value(&std::fs::read_to_string(repository().join("action.yml")).unwrap())
        .unwrap()
}

struct Job {
    checkout: Scratch,
    runner: Scratch,
}

impl Job {
    /// For a pull request whose target has moved on since the branch left it.
    fn new() -> Self {
        let checkout = Scratch::with_commit(&[("deploy/my apps/hello.yaml", HELLO)]);
        checkout
            .write("deploy/other.yaml", HELLO.replace("hello", "other"))
            .commit();
        let tip = checkout.git("rev-parse HEAD");
        checkout.git("update-ref refs/remotes/origin/main HEAD");
        checkout.git("checkout -q HEAD~1");
        let runner = Scratch::new();
        let event =
            json!({"pull_request": {"number": 7, "base": {"ref": "main", "sha": tip.trim()}}});
        runner
            .write("event.json", event.to_string())
            .write("gh", GH)
            .write("comments.json", "[]");
        std::fs::set_permissions(runner.path("gh"), PermissionsExt::from_mode(0o755)).unwrap();
        Self { checkout, runner }
    }

    fn commit(&self, from: &str, to: &str) -> &Self {
        self.checkout
            .edit("deploy/my apps/hello.yaml", from, to)
            .commit();
        self
    }

    /// Runs the steps of `action.yml` as a runner would, with these inputs.
    fn run(&self, inputs: &[(&str, &str)]) -> Run {
        let action = action();
        let filled = |text: &str| {
            let name = text
                .strip_prefix("${{ inputs.")
                .and_then(|rest| rest.strip_suffix(" }}"));
            let given = |name| {
                inputs
                    .iter()
                    .find(|input| input.0 == name)
                    .map(|input| input.1)
            };
            name.map_or(".", |name| {
                given(name).unwrap_or(action["inputs"][name]["default"].str())
            })
            .to_owned()
        };
        self.runner
            .write("summary", "")
            .write("output", "")
            .write("requests", "");
        let step = |step: &Value| {
            let mut shell = command(&self.checkout, "bash -e -c");
            shell
                .arg(step["run"].str())
                .current_dir(self.checkout.path(&filled(step["working-directory"].str())));
            shell.envs(
                step["env"]
                    .map()
                    .iter()
                    .map(|(name, value)| (name.as_str(), filled(value.str()))),
            );
            for (name, file) in [
                ("EVENT_PATH", "event.json"),
                ("STEP_SUMMARY", "summary"),
                ("OUTPUT", "output"),
            ] {
                shell.env(format!("GITHUB_{name}"), self.runner.path(file));
            }
            run(shell
                .env("GITHUB_REPOSITORY", "acme/shop")
                .env("PATH", path_with(&[self.runner.path("")])))
        };
        let [install, review] = action["runs"]["steps"].items() else {
            panic!("the action has two steps")
        };
        step(install).exits(0);
        step(review)
    }
}

#[test]
fn the_review_goes_to_the_summary_and_shows_only_the_branchs_own_changes() {
    let job = Job::new();
    job.run(&[]).exits(0);
    assert_eq!(job.runner.read("output"), "changed=false\n");
    job.commit(":v1", ":v2").run(&[]).exits(0);
    let summary = job.runner.read("summary");
    assert_eq!(
        summary,
        job.checkout
            .knplan("diff --base HEAD~1 -o markdown")
            .exits(1)
            .stdout
    );
    assert_lacks(&summary, "other");
    assert_eq!(
        [job.runner.read("output"), job.runner.read("requests")],
        ["changed=true\n", ""]
    );
}

#[test]
fn an_error_fails_the_step_and_annotates_its_line_from_the_top_of_the_repository() {
    let job = Job::new();
    let failed = job
        .commit("image:", "imag:")
        .run(&[("working-directory", "deploy"), ("paths", "my apps\n")])
        .exits(3);
    assert_has(
        &failed.stdout,
        "::error file=deploy/my apps/hello.yaml,line=10,",
    );
    assert_has(&job.runner.read("summary"), "unknown-field");
}

#[test]
fn inputs_are_flags_and_never_code() {
    let job = Job::new();
    job.commit(":v1", ":latest")
        .run(&[("args", "--knative 1.22\n--deny-warnings\n")])
        .exits(3);
    job.run(&[("args", "--deny-warnings\n--allow latest-tag")])
        .exits(0);
    job.run(&[("args", "--deny-warnings\n--allow 'latest-tag'")])
        .exits(0);
    for input in ["paths", "base", "args", "comment"] {
        assert_has(
            &job.run(&[(input, "$(touch made)")]).exits(2).stdout,
            "touch",
        );
        assert_has(&job.runner.read("summary"), "**1 error**");
        assert!(!job.checkout.path("made").exists(), "{input}");
    }
    assert!(
        action()["runs"]["steps"]
            .items()
            .iter()
            .all(|step| !step["run"].str().contains("${{"))
    );
}

#[test]
fn one_comment_is_kept_up_to_date() {
    let (job, comment) = (Job::new(), [("comment", "true")]);
    job.run(&comment).exits(0);
    assert_eq!(job.runner.read("requests"), "", "no news starts no comment");
    job.commit(":v1", ":v2").run(&comment).exits(0);
    assert_eq!(
        job.runner.read("requests"),
        "POST repos/acme/shop/issues/7/comments\n"
    );

    let body =
        serde_json::from_str::<serde_json::Value>(&job.runner.read("sent.json")).unwrap()["body"]
            .clone();
    assert_has(body.as_str().unwrap(), "v1 → v2");
    let page = |id, author| json!([{"id": id, "body": body, "user": {"type": author}}]);
    job.runner.write(
        "comments.json",
        format!("{}{}", page(1, "User"), page(2, "Bot")),
    );
    job.run(&comment).exits(0);
    assert_eq!(
        job.runner.read("requests"),
        "",
        "the same review is not sent again"
    );
    job.run(&[comment[0], ("comment-key", "edge")]).exits(0);
    assert_has(&job.runner.read("requests"), "POST");
    job.commit(":v2", ":v1").run(&comment).exits(0);
    assert_eq!(
        job.runner.read("requests"),
        "PATCH repos/acme/shop/issues/comments/2\n"
    );
    assert_has(&job.runner.read("sent.json"), "No changes");
}

#[test]
fn a_token_that_cannot_comment_only_warns() {
    let job = Job::new();
    job.runner.write("read-only", "");
    assert_has(
        &job.commit(":v1", ":v2")
            .run(&[("comment", "true")])
            .exits(0)
            .stdout,
        "HTTP 403",
    );
}

#[test]
fn a_push_is_compared_with_what_it_replaced() {
    let job = Job::new();
    let before = job.commit(":v1", ":v2").checkout.git("rev-parse HEAD");
    job.commit(":v2", ":v3");
    for (before, want) in [
        (before.trim(), "v2 → v3"),
        ("0000000000000000000000000000000000000000", "v1 → v3"),
    ] {
        job.runner.write(
            "event.json",
            json!({"before": before, "repository": {"default_branch": "main"}}).to_string(),
        );
        assert_has(&job.run(&[("comment", "true")]).exits(0).stdout, want);
    }
    job.runner.write("event.json", "{}");
    assert_has(&job.run(&[]).exits(2).stdout, "pass the input `base`");
}

#[test]
fn actionlint_passes_the_workflows_and_the_manuals_use_of_the_action() {
    if lacks("actionlint") {
        return;
    }
    let read = |name: &str| std::fs::read_to_string(repository().join(name)).unwrap();
    let manual = read("docs/pull-requests.md");
    let example = manual
        .split("```yaml\n")
        .find(|block| block.contains("OWNER/knplan@"))
        .unwrap();
    let example = example.split("```").next().unwrap().lines();
    let example = example.map(|line| {
        line.split_once("OWNER/knplan@")
            .map_or(line.into(), |(start, _)| format!("{start}./"))
    });
    let scratch = Scratch::with_commit(&[
        ("action.yml", &read("action.yml")),
        (
            ".github/workflows/release.yml",
            &read(".github/workflows/release.yml"),
        ),
        (
            ".github/workflows/review.yml",
            &example.collect::<Vec<String>>().join("\n"),
        ),
    ]);
    run(&mut command(&scratch, "actionlint")).exits(0);
    scratch.edit(".github/workflows/review.yml", "comment:", "coment:");
    assert_has(
        &run(&mut command(&scratch, "actionlint")).exits(1).stdout,
        "coment",
    );
}

#[test]
fn a_release_has_the_binary_the_plugin_link_completions_and_man_pages() {
    let scratch = Scratch::new();
    let pack = repository().join(".github/pack");
    run(command(&scratch, "sh")
        .arg(pack)
        .arg(common::binary())
        .arg("release"))
    .exits(0);
    run(&mut command(&scratch, "tar -xzf release.tar.gz")).exits(0);
    let help =
        run(std::process::Command::new(scratch.path("release/kn-plan")).args(["diff", "--help"]))
            .exits(0);
    assert_has(&help.stdout, "Usage: kn plan diff");
    for file in [
        "man/knplan.1",
        "completions/knplan.bash",
        "completions/_knplan",
        "completions/knplan.fish",
    ] {
        assert_has(&scratch.read(&format!("release/{file}")), "snapshot");
    }
    assert_has(&scratch.read("release/man/knplan-diff.1"), r"\-\-base");
    assert_has(&scratch.knplan("man").exits(0).stdout, ".TH knplan 1");
}
