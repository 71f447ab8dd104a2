//! How each format owns up to the files that are not planned.

use serde_json::json;

use super::style::render;
use super::{Detail, json, markdown, summary, text, unified};
use crate::diagnostic::{Code, Diagnostic, Unplanned};
use crate::diff::Outcome;

fn unplanned(changed: &[bool]) -> Vec<Unplanned> {
    let file = |(index, &changed)| Unplanned {
        file: format!("ytt/{index}.yaml"),
        reason: "it is a template for ytt".into(),
        changed,
        is_about_knative: true,
    };
    changed.iter().enumerate().map(file).collect()
}

fn as_text(outcome: &Outcome) -> String {
    render(&text::lines(outcome, Detail::Fields), false)
}

fn as_markdown(outcome: &Outcome) -> String {
    markdown::document(outcome, Detail::Fields, markdown::DEFAULT_MAX_SIZE)
}

#[test]
fn a_changed_file_that_is_not_planned_is_a_difference_in_every_format() {
    let outcome = Outcome::new(Vec::new(), unplanned(&[true]), Vec::new());
    assert!(outcome.differs());
    let summary = "1 changed file is not planned. Nothing differs in the rest.\n";
    assert_eq!(as_text(&outcome), summary);
    assert_eq!(as_markdown(&outcome), format!("### knplan: {summary}"));
    assert_eq!(
        render(&unified::lines(&outcome), false),
        "# 1 changed file is not planned.\n"
    );
    assert_eq!(
        serde_json::to_value(json::diff(&outcome)).unwrap()["unplanned"],
        json!([{"file": "ytt/0.yaml", "reason": "it is a template for ytt", "changed": true, "knative": true}])
    );
}

#[test]
fn unchanged_files_that_are_not_planned_are_only_counted() {
    let outcome = Outcome::new(Vec::new(), unplanned(&[false, false]), Vec::new());
    assert!(!outcome.differs());
    assert_eq!(
        as_text(&outcome),
        "No changes.\n2 files are not planned; `knplan list` says why.\n"
    );

    let outcome = Outcome::new(Vec::new(), unplanned(&[true, true, false]), Vec::new());
    assert_eq!(
        as_text(&outcome),
        "2 changed files are not planned. Nothing differs in the rest.\n\
         1 more file is not planned; `knplan list` says why.\n"
    );
}

#[test]
fn markdown_could_not_plan_only_after_an_error() {
    assert_eq!(
        as_markdown(&Outcome::default()),
        "### knplan: No changes.\n"
    );
    let error = Diagnostic::error(Code::BuildFailed, "kustomize is missing");
    assert!(
        as_markdown(&Outcome::failed(vec![error])).starts_with("### knplan: could not plan.\n")
    );
}

#[test]
fn check_never_finds_no_problems_beside_a_file_that_is_not_planned() {
    for (changed, want) in [
        (&[false][..], "1 file not planned"),
        (&[true, true], "2 changed files not planned"),
        (&[true, false], "2 files not planned (1 changed)"),
    ] {
        let summary = summary::of_check(&[], &[], &unplanned(changed), true);
        assert_eq!(summary, format!("Checked 0 objects: {want}.\n"));
    }
}
