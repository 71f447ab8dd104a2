//! What git and the builders may do besides giving an answer: filter, fail, flood and hang.

use std::time::{Duration, Instant};

use super::kit::*;

const SEAL: &str =
    "git config filter.seal.clean base64 && git config filter.seal.smudge 'base64 -d'";

/// On the branch `topic`, one commit after `origin/main`.
fn on_a_branch() -> Repo {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.sh("git update-ref refs/remotes/origin/main HEAD && git checkout -qb topic");
    repo.put("feed.yaml", service("feed", "v2"));
    repo.commit();
    repo
}

/// A git that runs `script` in place of one command.
fn break_git(repo: &Repo, command: &str, script: &str) {
    let real = repo.sh("PATH=${PATH#*:} command -v git");
    let wrapper = format!(
        "case \" $* \" in *' {command} '*) {script};; esac\nexec {} \"$@\"",
        real.trim()
    );
    repo.stand_in("git", &wrapper);
}

#[test]
fn a_failure_of_any_git_command_stops_the_run() {
    for command in [
        "ls-files",
        "remote",
        "symbolic-ref",
        "rev-parse",
        "merge-base",
        "diff-index",
        "hash-object",
        "config",
        "cat-file",
    ] {
        for script in ["echo 'fatal: broken' >&2; exit 128", "kill -KILL $$"] {
            let repo = on_a_branch();
            repo.put("feed.yaml", service("feed", "v33"));
            break_git(&repo, command, script);
            let run = repo.run("knplan diff");
            assert_eq!(run.code, 2, "{command}, {script}: {}", run.screen());
        }
    }
}

#[test]
fn a_refused_flag_names_the_oldest_git() {
    let repo = on_a_branch();
    break_git(
        &repo,
        "merge-base",
        "echo 'error: unknown option' >&2; exit 129",
    );
    assert_has(&repo.says("knplan diff", 2), "git 2.15 or later");
}

#[test]
fn a_repository_of_another_owner_gets_gits_remedy() {
    let repo = on_a_branch();
    for command in ["diff", "check", "list"] {
        let line =
            format!("GIT_TEST_ASSUME_DIFFERENT_OWNER=1 GIT_CONFIG_NOSYSTEM=1 knplan {command}");
        assert_has(&repo.says(&line, 2), "--add safe.directory");
    }
}

#[test]
fn a_head_whose_commit_is_lost_is_not_an_empty_base() {
    let repo = on_a_branch();
    repo.sh("git rev-parse HEAD | tr 0-9a-f 1-9a-f0 > .git/refs/heads/topic");
    repo.says("knplan diff --base HEAD", 2);
}

#[test]
fn the_base_is_a_guess_only_where_the_default_branch_is_not_known() {
    let rename = "git update-ref refs/remotes/origin/develop origin/main && git update-ref -d refs/remotes/origin/main";
    let no_remote = "git update-ref -d refs/remotes/origin/main";
    for (setup, code, is_guess) in [
        ("true".to_owned(), 1, false),
        (rename.to_owned(), 1, false),
        (
            format!("{rename} && git update-ref refs/remotes/origin/topic HEAD"),
            0,
            true,
        ),
        (
            format!("{no_remote} && git update-ref refs/remotes/origin/topic HEAD"),
            0,
            true,
        ),
        (
            "git checkout -q --orphan new && git commit -qm new".to_owned(),
            0,
            true,
        ),
        (no_remote.to_owned(), 0, true),
        (format!("{no_remote} && git branch -qD main"), 0, false),
        (format!("{no_remote} && git checkout -q main"), 0, false),
    ] {
        let repo = on_a_branch();
        repo.sh(&setup);
        let text = repo.says("knplan diff", code);
        let markdown = repo.run("knplan diff -o markdown").exits(code).stdout;
        for said in [text, markdown] {
            assert_eq!(said.contains("--base"), is_guess, "{setup}: {said}");
        }
    }
}

#[test]
fn changed_and_deleted_files_are_read_through_the_bases_filters() {
    let repo = Repo::new();
    repo.sh(SEAL);
    repo.put("live/.gitattributes", "*.yaml filter=seal\n");
    repo.put(".gitattributes", "\" odd.yaml\" filter=seal\n");
    for (file, name) in [
        ("live/feed.yaml", "feed"),
        ("live/mail.yaml", "mail"),
        (" odd.yaml", "odd"),
    ] {
        repo.put(file, service(name, "v1"));
    }
    repo.commit();
    repo.sh("touch -t 200101010000 live/*.yaml");
    repo.says("knplan diff", 0);
    repo.edit("live/feed.yaml", ":v1", ":v2");
    repo.sh("rm live/mail.yaml ' odd.yaml'");
    let changes = [
        "change default/feed",
        "delete default/mail",
        "delete default/odd",
    ];
    assert_eq!(repo.changed(), changes);

    repo.sh("git config filter.seal.smudge false");
    assert_has(&repo.says("knplan diff", 2), "filter seal failed");
}

#[test]
fn a_file_of_a_submodule_is_read_through_its_own_filters() {
    let repo = Repo::new();
    repo.put("vendor/.gitattributes", "*.yaml filter=seal\n");
    repo.put("vendor/feed.yaml", service("feed", "v1"));
    repo.sh(&format!(
        "cd vendor && git init -q && {SEAL} && git add -A && git commit -qm first"
    ));
    repo.commit();
    repo.edit("vendor/feed.yaml", ":v1", ":v2");
    assert_eq!(repo.changed(), ["change default/feed"]);
}

#[test]
fn many_changed_files_take_no_more_processes_than_one() {
    let calls = |files: usize| {
        let repo = Repo::new();
        repo.put(".gitattributes", "*.yaml text eol=crlf ident\n");
        for tag in ["v1", "v22"] {
            repo.commit();
            for name in (0..files).map(|number| format!("s{number}")) {
                repo.put(&format!("{name}.yaml"), service(&name, tag));
            }
        }
        repo.says("GIT_TRACE=$PWD/../trace knplan diff --base HEAD", 1);
        repo.read("../trace").lines().count()
    };
    assert_eq!(calls(20), calls(1));
}

fn with_builder(script: &str) -> Repo {
    let repo = Repo::new();
    repo.base("base", "feed");
    repo.stand_in("kustomize", script);
    repo
}

fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(20), "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A script that starts a child, and writes its id to `../child`.
fn child(repo: &Repo, redirections: &str) -> String {
    format!(
        "sleep 100 {redirections} & echo $! > {}",
        repo.path("../child").display()
    )
}

fn wait_for_the_child_to_end(repo: &Repo) {
    wait_until("the builder's child still runs", || {
        // A container may have nothing that collects an ended process.
        let line = "id=$(cat ../child); kill -0 $id && ! grep -qs zombie /proc/$id/status";
        repo.run(line).code != 0
    });
}

#[test]
fn a_limit_ends_the_builder_and_its_children() {
    for (rest, reason) in [
        ("yes", "printed 256 MiB"),
        ("exit 0", "keeps its output open"),
    ] {
        let repo = with_builder("");
        repo.stand_in("kustomize", &format!("{}\n{rest}", child(&repo, "")));
        assert_has(&repo.says("knplan check base", 2), reason);
        wait_for_the_child_to_end(&repo);
    }
}

#[test]
fn an_interrupt_ends_the_builder_and_its_children() {
    for (signal, redirections, rest) in [
        ("INT", "", "wait"),
        ("TERM", ">&- 2>&-", "exec >&- 2>&-; wait"),
        ("HUP", "", "exit 0"),
    ] {
        let repo = with_builder("");
        repo.stand_in(
            "kustomize",
            &format!("{}\n{rest}", child(&repo, redirections)),
        );
        let mut knplan = repo.command("exec knplan check base").spawn().unwrap();
        wait_until("the builder does not start", || {
            repo.run("test -s ../child").code == 0
        });
        repo.sh(&format!("kill -{signal} {}", knplan.id()));
        assert_eq!(knplan.wait().unwrap().code(), Some(130), "{signal}");
        wait_for_the_child_to_end(&repo);
    }
}
