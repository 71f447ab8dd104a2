//! Repositories in which the checkout and a revision differ for other reasons than the change.

use crate::common::{HELLO, Scratch};
use crate::tools::{assert_has, changed_services};

const NOTHING: [&str; 0] = [];

fn changes(scratch: &Scratch, flags: &str) -> Vec<String> {
    changed_services(&scratch.knplan(&format!("diff -o json {flags}")))
}

#[test]
fn a_base_that_has_moved_on_is_noted_and_three_dots_leave_that_out() {
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO)]);
    scratch.git("branch mine");
    scratch.write("README.md", "text").commit();
    scratch.git("checkout -q mine");
    assert_eq!(scratch.knplan("diff --base main").exits(0).stderr, "");

    scratch.git("checkout -q main");
    scratch
        .write("theirs.yaml", HELLO.replace("hello", "theirs"))
        .commit();
    scratch.git("checkout -q mine");
    scratch.edit("hello.yaml", ":v1", ":v2");
    assert_has(
        &scratch.knplan("diff --base main").stderr,
        "note[base-ahead]",
    );
    assert_eq!(
        changes(&scratch, "--base main"),
        ["- change shop/hello", "- delete shop/theirs"]
    );
    for base in ["main...", "main...HEAD"] {
        assert_eq!(
            changes(&scratch, &format!("--base {base}")),
            ["- change shop/hello"]
        );
    }
    assert_has(
        &scratch.knplan("diff --base nowhere...").exits(2).stderr,
        "git has no revision",
    );
}

#[test]
fn a_path_outside_the_repository_is_not_passed_off_as_unchanged() {
    let (scratch, elsewhere) = (
        Scratch::with_commit(&[("hello.yaml", HELLO)]),
        Scratch::new(),
    );
    let outside = elsewhere
        .write("other.yaml", HELLO.replace("hello", "other"))
        .path("other.yaml");
    let alone = scratch.knplan(&format!("diff --base main {}", outside.display()));
    assert_has(&alone.exits(2).stderr, "is outside this repository");
    let beside = scratch.knplan(&format!(
        "diff --base main hello.yaml {}",
        outside.display()
    ));
    assert_has(&beside.exits(0).stderr, "it is assumed to be unchanged");
}

#[test]
fn a_tracked_file_is_read_even_if_gitignore_names_it() {
    let scratch = Scratch::with_commit(&[("apps/build/hello.yaml", HELLO)]);
    scratch
        .write(".gitignore", "build/\n")
        .write("apps/build/stray.yaml", HELLO.replace("hello", "stray"));
    assert_eq!(changes(&scratch, "--base main"), NOTHING);
    scratch.commit();
    assert_eq!(changes(&scratch, "--base main"), NOTHING);
    for flags in ["", "--tracked", "apps"] {
        assert_has(
            &scratch.knplan(&format!("check {flags}")).exits(0).stdout,
            "Checked 1 object",
        );
    }
    assert_has(
        &scratch
            .write("knplan.yaml", "exclude: [build]\n")
            .knplan("check")
            .stdout,
        "Found no Knative objects",
    );
}

#[test]
fn a_submodule_is_compared_with_its_own_earlier_commit() {
    let (scratch, vendor) = (
        Scratch::with_commit(&[]),
        Scratch::with_commit(&[("hello.yaml", HELLO)]),
    );
    scratch.git(&format!(
        "-c protocol.file.allow=always submodule -q add {} vendor",
        vendor.path("").display()
    ));
    scratch.commit();
    assert_eq!(changes(&scratch, "--base main"), NOTHING);
    scratch.edit("vendor/hello.yaml", ":v1", ":v2");
    assert_eq!(
        changes(&scratch, "--base main vendor"),
        ["- change shop/hello"]
    );
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_deleted() {
    let scratch = Scratch::with_commit(&[
        ("a/hello.yaml", HELLO),
        ("b/bye.yaml", &HELLO.replace("hello", "bye")),
    ]);
    scratch.git("sparse-checkout set a");
    assert_eq!(changes(&scratch, "--base main"), NOTHING);
    scratch.git("rm -q a/hello.yaml");
    assert_eq!(changes(&scratch, "--base main"), ["- delete shop/hello"]);
}
