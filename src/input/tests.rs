//! Tests that `Checkout` and `Tree` agree with git about changed and ignored paths.

use std::collections::BTreeSet;
use std::process::Command;

use tempfile::TempDir;

use super::{Checkout, Tree};

#[track_caller]
fn sh(folder: &TempDir, script: &str) -> String {
    let prelude = "set -e; commit() { git add -A; git -c user.name=t -c user.email=t@example.com commit -qm t; }";
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{prelude}\n{script}")])
        .current_dir(folder)
        .env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_changed_paths_are_those_of_git_diff() {
    let folder = TempDir::new().unwrap();
    sh(
        &folder,
        r#"
        git init -q
        for file in touched edited staged undone mode renamed deleted sparse unlisted 'odd "name'; do echo "$file" > "$file"; done
        printf 'a\r\n' > crlf
        ln -s touched link; ln -s touched relinked
        for module in moved dirty back; do (git init -q $module; cd $module; echo 1 > file; echo 1 > same; commit); done
        commit
        echo 'crlf text=auto' > .gitattributes; commit; git tag base

        echo 2 > sparse; echo 2 > undone; git mv renamed new-name
        for module in moved back; do (cd $module; echo 2 > file; commit); done
        commit
        git update-index --skip-worktree sparse; rm sparse deleted link relinked
        echo undone > undone; echo 2 > edited; echo 2 > staged; git add staged; git rm -q --cached unlisted
        echo 2 > dirty/file; echo 1 > untracked; chmod +x mode
        ln -s touched link; ln -s edited relinked
        (cd back; git checkout -q HEAD~1)
        touch -t 200101010000 touched crlf odd* moved/same
        "#,
    );
    let head = Tree::new(Checkout::around(folder.path().to_owned(), false));
    let base = head.at(head.checkout.git().unwrap(), "base", Some("base"));
    let found = base.unwrap().changed_paths().clone();

    let listed = sh(
        &folder,
        "git diff --name-only --no-renames --ignore-submodules=dirty base",
    );
    let others = ["untracked", "moved/file", "dirty/file"];
    let wanted: BTreeSet<String> = listed.lines().chain(others).map(String::from).collect();
    assert_eq!(found, wanted);
    assert!(head.changed_paths().is_empty() && head.failure().is_none());
}

#[test]
fn a_path_is_ignored_whether_or_not_it_is_there() {
    let folder = TempDir::new().unwrap();
    sh(
        &folder,
        "git init -q; echo 1 > tracked.env; ln -s module link
        (git init -q module; cd module; echo '*.key' > .gitignore; commit)
        commit; echo '*.env' > .gitignore",
    );
    let checkout = Checkout::around(folder.path().to_owned(), false);
    for (path, is_ignored) in [
        ("absent/a.env", true),
        (":a.env", true),
        ("a.key", false),
        ("tracked.env", false),
        ("module/a.key", true),
        ("module/a.env", false),
        ("link/a.env", false),
        ("../a.env", false),
    ] {
        assert_eq!(checkout.is_ignored(path), is_ignored, "{path}");
    }
    assert!(checkout.failure().is_none());
}

#[test]
fn a_failure_of_the_disk_is_not_an_absent_file() {
    use rustix::io::Errno;

    for (errno, is_failure) in [
        (Errno::NOENT, false),
        (Errno::LOOP, false),
        (Errno::IO, true),
        (Errno::MFILE, true),
    ] {
        let checkout = Checkout::new(false);
        checkout.fail_unless_absent("a.yaml", &errno.into());
        assert_eq!(checkout.failure().is_some(), is_failure, "{errno}");
    }
}
