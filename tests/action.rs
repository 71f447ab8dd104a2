//! The GitHub Action, with a script in place of `gh`.

use std::os::unix::fs::PermissionsExt;

use knplan::value::Value;
use serde_json::json;

use crate::common::{HELLO, Run, Scratch, repository};
use crate::tools::{assert_has, assert_lacks, command, path_with, require, run};

/// Answers from `comments.json`, as to a workflow's own token, and keeps what it is sent.
const GH: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
echo "$GH_HOST public=$GH_TOKEN enterprise=$GH_ENTERPRISE_TOKEN" > credentials
case "$2" in
--paginate) cat comments.json ;;
--method) test -e read-only && { echo "gh: Resource not accessible (HTTP 403)" >&2; exit 1; }
          echo "$3 $4" >> requests; cp "$6" sent.json; echo '{}' ;;
*) exit 1 ;;
esac
"#;

/// What GitHub gives as the commit before a new branch.
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
const LOST_COMMIT: &str = "1111111111111111111111111111111111111111";

fn action() -> Value {
    knplan::yaml::read_value(&std::fs::read_to_string(repository().join("action.yml")).unwrap())
        .unwrap()
}

struct Job {
    checkout: Scratch,
    runner: Scratch,
    server: &'static str,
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
        Self {
            checkout,
            runner,
            server: "https://github.com",
        }
    }

    fn commit(&self, from: &str, to: &str) -> &Self {
        self.checkout
            .edit("deploy/my apps/hello.yaml", from, to)
            .commit();
        self
    }

    /// Makes the event a push to a branch, in a repository whose default branch is `main`.
    fn push(&self, branch: &str, before: &str, is_forced: bool) -> &Self {
        let event = json!({
            "ref": format!("refs/heads/{branch}"),
            "before": before.trim(),
            "forced": is_forced,
            "repository": {"default_branch": "main"},
        });
        self.runner.write("event.json", event.to_string());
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
                .env("GITHUB_SERVER_URL", self.server)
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
    assert_eq!(job.runner.read("output"), "changed=false\nrisks=\n");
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
        ["changed=true\nrisks=\n", ""]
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
fn risks_are_an_output_and_fail_the_step_if_they_are_chosen() {
    let job = Job::new();
    job.commit("name: hello", "name: goodbye");
    job.run(&[("fail-on", "traffic")]).exits(0);
    let output = "changed=true\nrisks=public,delete,url-lost\n";
    assert_eq!(job.runner.read("output"), output);
    for input in [
        ("fail-on", "traffic, delete"),
        ("fail-on", "traffic\ndelete\n"),
        ("args", "--fail-on delete"),
    ] {
        let log = job.run(&[input]).exits(4).stdout;
        assert_has(
            &log,
            "::error title=knplan gate::Blocked by the risk `delete`: shop/hello.",
        );
        assert_has(&job.runner.read("summary"), "Blocked by the risk `delete`");
        assert_eq!(job.runner.read("output"), output);
    }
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
    for input in ["paths", "base", "args", "comment", "fail-on"] {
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
    assert_eq!(
        job.runner.read("requests"),
        "",
        "a review without changes creates no comment"
    );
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
fn a_push_is_compared_with_what_it_replaced_or_else_with_the_default_branch() {
    let job = Job::new();
    let before = job.commit(":v1", ":v2").checkout.git("rev-parse HEAD");
    job.commit(":v2", ":v3");
    for (branch, before, is_forced, want) in [
        ("next", &*before, false, "v2 → v3"),
        ("next", NO_COMMIT, false, "v1 → v3"),
        ("next", &before, true, "v1 → v3"),
        ("next", LOST_COMMIT, true, "v1 → v3"),
        ("next", LOST_COMMIT, false, "v1 → v3"),
        ("main", &before, true, "v2 → v3"),
    ] {
        job.push(branch, before, is_forced);
        let log = job.run(&[("comment", "true")]).exits(0).stdout;
        assert_has(&log, want);
        assert_lacks(&log, "::warning");
    }
    job.runner.write("event.json", "{}");
    assert_has(&job.run(&[]).exits(2).stdout, "pass the input `base`");
}

#[test]
fn a_push_without_a_base_commit_is_reported_as_changed() {
    let job = Job::new();
    job.checkout.git("update-ref refs/remotes/origin/main HEAD");
    for (before, is_forced) in [(NO_COMMIT, false), (LOST_COMMIT, true)] {
        let log = job.push("main", before, is_forced).run(&[]).exits(0).stdout;
        assert_has(&log, "anything may have changed");
        assert_eq!(job.runner.read("output"), "changed=true\nrisks=\n");
    }
}

#[test]
fn a_shallow_clone_is_told_to_fetch_its_history() {
    let job = Job::new();
    let tip = job.checkout.git("rev-parse HEAD");
    job.checkout.write(".git/shallow", tip);
    job.checkout.git("update-ref -d refs/remotes/origin/main");
    for before in [NO_COMMIT, LOST_COMMIT] {
        let log = job.push("next", before, false).run(&[]).exits(2).stdout;
        assert_has(&log, "shallow clone");
    }
}

#[test]
fn a_run_that_fails_does_not_say_that_nothing_changed() {
    let job = Job::new();
    job.run(&[("base", "nowhere")]).exits(2);
    assert_eq!(job.runner.read("output"), "");
    job.commit("image:", "imag:").run(&[]).exits(3);
    assert_lacks(&job.runner.read("output"), "false");
}

#[test]
fn the_token_is_offered_to_the_workflows_own_server_alone() {
    let mut job = Job::new();
    job.commit(":v1", ":v2");
    for (server, want) in [
        ("https://github.com", "github.com public=T enterprise=T"),
        ("https://acme.ghe.com", "acme.ghe.com public=T enterprise=T"),
        ("https://git.invalid/", "git.invalid public= enterprise=T"),
    ] {
        job.server = server;
        job.run(&[("comment", "true"), ("token", "T")]).exits(0);
        assert_eq!(job.runner.read("credentials").trim_end(), want);
    }
}

#[test]
fn a_builder_does_not_get_the_token() {
    let job = Job::new();
    let kustomize = "#!/bin/sh\necho \"token=$GH_TOKEN\" > \"$(dirname \"$0\")/seen\"\n";
    job.runner.write("kustomize", kustomize);
    let executable = PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(job.runner.path("kustomize"), executable).unwrap();
    let kustomization = "resources: [hello.yaml]\n";
    job.checkout
        .write("deploy/my apps/kustomization.yaml", kustomization)
        .commit();
    job.run(&[("token", "T")]);
    assert_eq!(job.runner.read("seen"), "token=\n");
}

/// The lines of a log that the runner looks for commands in.
fn lines_obeyed(log: &str) -> Vec<&str> {
    let mut obeyed = Vec::new();
    let mut resume = None;
    for line in log.lines() {
        if let Some(awaited) = &resume {
            if line == awaited {
                resume = None;
            }
        } else if let Some(token) = line.strip_prefix("::stop-commands::") {
            resume = Some(format!("::{token}::"));
        } else {
            obeyed.push(line);
        }
    }
    assert_eq!(resume, None, "later steps could give no commands");
    obeyed
}

#[test]
fn users_text_is_no_command_to_the_runner() {
    let job = Job::new();
    let text = r#""x ##[error]forged\n::error::forged""#;
    let with_value = format!("{HELLO}        env: [{{name: A, value: {text}}}]\n");
    let with_field = format!("{}        {text}: 1\n", HELLO.replace("hello", "bad"));
    job.checkout
        .write("deploy/my apps/hello.yaml", with_value)
        .write("::error::forged/##[error]forged.yaml", with_field)
        .commit();
    let log = job.run(&[]).exits(3).stdout;
    assert_has(&log, "forged");
    assert_lacks(&log, "##[");
    assert_has(&log, "::error file=%3A%3Aerror%3A%3Aforged/");
    for line in lines_obeyed(&log) {
        let command = line.split("::").nth(1).unwrap_or_default();
        assert!(line.starts_with("::"), "{line}");
        assert_has(command, "title=knplan ");
    }
}

#[test]
fn the_comment_fits_and_the_log_has_every_error() {
    let job = Job::new();
    let mut services = Vec::new();
    for number in 0..700 {
        let service = HELLO.replace("hello", &format!("service-{number}"));
        services.push(service + "        ports: [{containerPort: 8012}]\n");
    }
    job.checkout
        .write("deploy/many.yaml", services.join("---\n"))
        .commit();
    let log = job.run(&[("comment", "true")]).exits(3).stdout;
    assert_eq!(log.matches("--> deploy/many.yaml:").count(), 700);
    let sent: serde_json::Value = serde_json::from_str(&job.runner.read("sent.json")).unwrap();
    let body = sent["body"].as_str().unwrap();
    assert_has(body, "700 errors");
    assert!(body.chars().count() <= 65_536);
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_passes_the_workflows_and_the_manuals_use_of_the_action() {
    require("actionlint");
    let read = |name: &str| std::fs::read_to_string(repository().join(name)).unwrap();
    let manual = read("docs/guide.md");
    let examples = manual
        .split("```yaml\n")
        .filter_map(|it| it.split("```").next());
    let examples = examples.filter(|block| block.contains("/knplan@"));
    let examples = Vec::from_iter(examples.map(|it| it.replace("OWNER/knplan@v0.1.0", "./")));
    let scratch = Scratch::with_commit(&[
        ("action.yml", &read("action.yml")),
        (
            ".github/workflows/release.yml",
            &read(".github/workflows/release.yml"),
        ),
        (".github/workflows/review.yml", &examples[0]),
        (".github/workflows/gate.yml", &examples[1]),
    ]);
    run(&mut command(&scratch, "actionlint")).exits(0);
    scratch.edit(".github/workflows/review.yml", "comment:", "coment:");
    assert_has(
        &run(&mut command(&scratch, "actionlint")).exits(1).stdout,
        "coment",
    );
}
