//! `knplan explain`, the page of codes, and the reports that carry the explanations.

mod reports;

use knplan::diagnostic::{Code, Example, Group};
use knplan::explain::explanation;

use crate::common::{Run, Scratch, repository, snapshot};
use crate::tools::{self, assert_has, require};

/// Whether an example's files call for kustomize or Helm.
fn needs_a_builder(example: &Example) -> bool {
    let mut files = example.committed.iter().chain(example.files);
    files.any(|(path, text)| {
        path.ends_with("kustomization.yaml")
            || path.ends_with("Chart.yaml")
            || text.contains("kustomize.toolkit.fluxcd.io")
    })
}

fn run_example(example: &Example) -> Run {
    let scratch = match example.committed {
        [] => Scratch::new(),
        files => Scratch::with_commit(files),
    };
    for (path, text) in example.files {
        scratch.write(path, text);
    }
    let mut shell = tools::command(&scratch, "sh -ec");
    shell.arg(example.command);
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "test");
        shell.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    tools::run(&mut shell)
}

/// Whether a run shows the code, and ends as the title of the code's group says.
fn shows(run: &Run, code: Code) -> bool {
    let has = |severity: &str| run.screen().contains(&format!("{severity}[{code}]"));
    match code.group() {
        Group::CannotRun => has("error") && run.code == 2,
        Group::Refused | Group::NeverReady => has("error") && run.code == 3,
        Group::Suspicious => has("warning"),
        Group::Assumed => has("note"),
    }
}

fn check_examples(with_builders: bool) {
    let mut failures = String::new();
    for &code in Code::ALL {
        let example = &explanation(code).example;
        if needs_a_builder(example) != with_builders {
            continue;
        }
        let run = run_example(example);
        if !shows(&run, code) {
            let group = code.group();
            failures += &format!("== {code}, in the group {group:?}\n{}\n", run.screen());
        }
    }
    assert!(failures.is_empty(), "examples that fail:\n{failures}");
}

#[test]
fn every_plain_example_gives_its_code() {
    check_examples(false);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn every_built_example_gives_its_code() {
    require("kustomize");
    require("helm");
    check_examples(true);
}

#[test]
fn a_summary_fits_a_row_of_the_index() {
    for &code in Code::ALL {
        let summary = explanation(code).summary;
        assert!(!summary.contains(['\n', '|']), "{code}");
        assert!(!summary.ends_with('.'), "{code}");
    }
}

#[test]
fn a_reason_fits_githubs_limit_for_a_rules_description() {
    for &code in Code::ALL {
        assert!(explanation(code).reason.len() <= 1024, "{code}");
    }
}

#[test]
fn the_page_of_codes_is_up_to_date() {
    let page = std::fs::read_to_string(repository().join("docs/codes.md")).unwrap();
    let fresh = Scratch::new().knplan("explain --all").exits(0).stdout;
    assert!(
        page.lines().eq(fresh.lines()),
        "docs/codes.md is stale; run `cargo run -- explain --all > docs/codes.md`"
    );
}

#[test]
fn a_code_has_a_reason_an_example_and_a_remedy() {
    let run = Scratch::new().knplan("explain immutable");
    snapshot("explain_immutable", &run.screen());
}

#[test]
fn a_code_may_be_copied_with_its_severity() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.knplan("explain error[reserved]:").exits(0).stdout,
        scratch.knplan("explain reserved").exits(0).stdout
    );
}

#[test]
fn without_a_code_all_are_listed() {
    let run = Scratch::new().knplan("explain").exits(0);
    for code in Code::ALL {
        assert_has(&run.stdout, &format!("\n  {code}  "));
    }
}

#[test]
fn a_misspelt_code_gets_a_suggestion() {
    for (typed, help) in [
        ("lastest-tag", "did you mean `latest-tag`?"),
        ("LatestTag", "did you mean `latest-tag`?"),
        ("E0308", "`knplan explain` lists them"),
    ] {
        let run = Scratch::new().knplan(&format!("explain {typed}")).exits(2);
        assert_has(&run.stderr, help);
    }
}
