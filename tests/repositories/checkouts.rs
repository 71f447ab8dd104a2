//! Git as people have it, and `--base auto`.

use super::kit::*;

/// Two commits, the second of which bumps the image, and a clone of them beside the repository.
fn cloned(flags: &str) -> Repo {
    let repo = Repo::new();
    for tag in ["v1", "v2"] {
        repo.put("deploy/feed.yaml", service("feed", tag));
        repo.commit();
    }
    repo.sh(&format!(
        "git config uploadpack.allowFilter true && git clone -q {flags} file://$PWD ../clone"
    ));
    repo
}

#[test]
fn a_bare_diff_starts_where_the_branch_left_the_default_one() {
    let repo = cloned("");
    repo.put("deploy/later.yaml", service("later", "v1"));
    repo.commit();
    repo.put("../clone/deploy/feed.yaml", service("feed", "v3"));
    repo.sh("cd ../clone && git checkout -qb topic && git commit -qam v3 && git fetch -q");
    repo.put("../clone/deploy/mail.yaml", service("mail", "v1"));
    for flags in ["", "--base auto"] {
        let run = repo.json(&format!("cd ../clone && knplan diff {flags}"), 1);
        assert_eq!(run.changes(), ["add default/mail", "change default/feed"]);
    }
}

#[test]
fn the_default_branch_may_have_any_name_on_a_remote_of_any_name() {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.sh("git branch -m trunk && git clone -q -o company . ../clone");
    repo.put("../clone/feed.yaml", service("feed", "v2"));
    let run = repo.json(
        "cd ../clone && git checkout -qb topic && git commit -qam v2 && knplan diff",
        1,
    );
    assert_eq!(run.changes(), ["change default/feed"]);
}

#[test]
fn without_a_remote_branch_the_base_is_head_and_before_a_commit_all_is_new() {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    assert_eq!(repo.json("knplan diff", 1).changes(), ["add default/feed"]);
    repo.commit();
    repo.says("knplan diff", 0);
    repo.put("feed.yaml", service("feed", "v2"));
    assert_eq!(
        repo.json("knplan diff", 1).changes(),
        ["change default/feed"]
    );
}

#[test]
fn an_error_on_the_branch_fails_ci_and_not_the_next_commit() {
    let repo = cloned("");
    let hook = "cd ../clone && git add -A && knplan check --tracked --base auto";
    repo.put("../clone/deploy/mail.yaml", service("mail", "v1").refused());
    repo.says(hook, 3);
    repo.sh("cd ../clone && git checkout -q --detach && git commit -qm mail");
    repo.says(hook, 3);
    repo.put("../clone/README.md", "Words.\n");
    assert_eq!(repo.json(hook, 0).problems(), ["warning[reserved]"]);
    repo.put("../clone/deploy/mail.yaml", service("mail", "v2").refused());
    repo.says(hook, 3);
}

#[test]
fn a_shallow_clone_is_told_how_to_get_the_base() {
    let repo = cloned("--depth 1");
    assert_has(
        &repo.says("cd ../clone && knplan diff --base HEAD~1", 2),
        "git fetch",
    );
    repo.says("cd ../clone && knplan diff", 0);
}

#[test]
fn a_shallow_branch_that_does_not_reach_the_default_one_is_not_called_unchanged() {
    let repo = cloned("");
    repo.put("deploy/feed.yaml", service("feed", "v3"));
    repo.sh("git checkout -qb topic && git commit -qam v3 && git checkout -q main");
    repo.sh("git clone -q --depth 1 --no-single-branch -b topic file://$PWD ../shallow");
    assert_has(
        &repo.run("cd ../shallow && knplan diff").screen(),
        "git fetch",
    );
}

#[test]
fn a_partial_clone_is_compared_or_told_how() {
    for filter in ["blob:none", "tree:0"] {
        let repo = cloned(&format!("--filter={filter}"));
        let line = "cd ../clone && knplan diff --base HEAD~1";
        let run = repo.run(line);
        if run.code == 2 {
            assert_has(&run.screen(), "git fetch");
        } else {
            assert_eq!(repo.json(line, 1).changes(), ["change default/feed"]);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_subfolder_of_a_linked_worktree_sees_a_change_of_its_base_outside() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    repo.kustomization("live/eu", json!({"resources": ["../../base"]}));
    repo.commit();
    repo.sh("git worktree add -q ../linked");
    repo.put("../linked/base/service.yaml", service("feed", "v2"));
    let run = repo.json(&format!("cd ../linked/live && {DIFF}"), 1);
    assert_eq!(run.changes(), ["change default/feed"]);
    repo.says(DIFF, 0);
}

#[test]
fn a_hook_that_changes_folder_checks_a_commit_of_named_paths() {
    let repo = cloned("");
    repo.stand_in(
        "pre-commit",
        "cd deploy && exec knplan check --tracked --base auto",
    );
    repo.sh("cp ../bin/pre-commit .git/hooks/");
    repo.put("deploy/feed.yaml", service("feed", "v3"));
    repo.sh("git commit -qm good deploy/feed.yaml");
    repo.put("deploy/feed.yaml", service("feed", "v3").refused());
    assert_has(
        &repo.says("git commit -qm bad deploy/feed.yaml", 1),
        "K_SERVICE",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn an_overlay_follows_its_base_in_a_submodule() {
    require("kustomize");
    let repo = Repo::new();
    let url = repo.upstream("feed", &["v1", "v2"]);
    repo.sh(&format!(
        "git submodule add -q {url} vendor/feed && git -C vendor/feed checkout -q v1"
    ));
    repo.kustomization(
        "live",
        json!({"resources": ["../vendor/feed"], "namespace": "news"}),
    );
    repo.commit();
    repo.sh("git -C vendor/feed checkout -q v2");
    assert_eq!(repo.changed(), ["change news/feed"]);

    repo.commit();
    repo.sh("git clone -q . ../clone");
    let run = repo.run("cd ../clone && knplan diff --base HEAD~1");
    assert_ne!(run.code, 0, "{}", run.screen());
    assert_has(&run.screen(), "vendor/feed");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_behind_a_link_affects_the_unit_that_uses_the_link() {
    require("kustomize");
    require("helm");
    let repo = Repo::new();
    repo.base("releases/one", "feed");
    repo.kustomization(
        "live",
        json!({"resources": ["current"], "namespace": "news"}),
    );
    repo.chart("mail", "mail");
    repo.put("shared/tags.txt", "tag: v1\n");
    repo.sh("ln -s ../releases/one live/current && ln -sf ../shared/tags.txt mail/values.yaml");
    repo.commit();
    repo.edit("releases/one/service.yaml", "feed:v1", "feed:v2");
    repo.edit("shared/tags.txt", "v1", "v2");
    assert_eq!(repo.changed(), ["change default/mail", "change news/feed"]);
}

#[test]
fn a_link_to_a_file_is_no_second_definition_and_a_dead_one_stops_nothing() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.sh("ln -s feed.yaml apps/alias.yaml && ln -s gone apps/dead.yaml && ln -s .. apps/up");
    repo.commit();
    repo.put("apps/feed.yaml", service("feed", "v2"));
    assert_eq!(repo.changed(), ["change default/feed"]);
}

#[test]
#[ignore = "needs helm"]
fn converted_line_ends_are_no_change_in_a_charts_checksum() {
    require("helm");
    let repo = Repo::new();
    repo.chart("feed", "feed");
    let template = service("feed", "v1").env("SUM", "s{{ .Files.Get `app.ini` | sha256sum }}");
    repo.put("feed/templates/service.yaml", template);
    repo.put("feed/app.ini", "a=1\nb=2\n");
    repo.commit();
    repo.sh("git clone -q -c core.autocrlf=true . ../clone");
    assert_has(&repo.read("../clone/feed/app.ini"), "\r\n");
    repo.edit("../clone/feed/values.yaml", "v1", "unused");
    assert_eq!(
        repo.json(&format!("cd ../clone && {DIFF}"), 0).changes(),
        NONE
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_with_an_odd_name_is_planned() {
    for name in [
        r"caf\351/f\377.yaml",
        r"a b/new\nline.yaml",
        r"./-x/:(q)[1]*.yaml",
    ] {
        let repo = Repo::new();
        let write = |tag| {
            repo.put("../feed.yaml", service("feed", tag));
            repo.sh(&format!(
                r#"f=$(printf '{name}') && mkdir -p "${{f%/*}}" && cp ../feed.yaml "$f""#
            ));
        };
        write("v1");
        repo.commit();
        write("v2");
        assert_eq!(repo.changed(), ["change default/feed"], "{name}");
    }
}

#[test]
fn git_alone_decides_what_is_ignored() {
    let repo = Repo::new();
    for name in ["seen", "local", "built"] {
        repo.put(&format!("{name}/service.yaml"), service(name, "v1"));
    }
    repo.put(".deploy/service.yaml", service("hidden", "v1"));
    repo.put("seen/.ignore", "*.yaml\n");
    repo.put(".rgignore", "seen\n");
    repo.put(".git/info/exclude", "local\n");
    repo.put(".gitignore", "built\n");
    assert_eq!(repo.deployed(), ["default/hidden:v1", "default/seen:v1"]);
}

#[test]
fn an_edit_that_git_is_told_to_overlook_is_no_change() {
    let repo = cloned("");
    repo.sh("git update-index --assume-unchanged deploy/feed.yaml");
    repo.put("deploy/feed.yaml", service("feed", "v3"));
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
}

#[test]
fn the_snapshot_hook_refuses_a_retried_commit_until_its_files_are_added() {
    let repo = Repo::new();
    repo.stand_in("pre-commit", "exec knplan snapshot --tracked --base HEAD");
    repo.put("feed.yaml", service("feed", "v1"));
    repo.sh("cp ../bin/pre-commit .git/hooks/ && git add -A");
    repo.says("git commit -qm first", 1);
    assert_has(&repo.says("git commit -qm again", 1), "git add");
    repo.sh("git add snapshots && git commit -qm added");
}
