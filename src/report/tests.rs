//! How each format reports the files that are not planned.

use serde_json::json;

use super::style::render;
use super::{Detail, json, markdown, summary, text, unified};
use crate::diagnostic::{Code, Diagnostic, UnplannedFile};
use crate::diff::{Coverage, FileUsage, Outcome, Verdict};
use crate::redact::Redacted;

/// Templates, of which some have changed, and changed files that nothing uses.
fn coverage(templates: &[bool], others: &[&str]) -> Coverage {
    let row = |(index, &changed)| UnplannedFile {
        file: format!("ytt/{index}.yaml"),
        reason: "it is a template for ytt".into(),
        changed,
        is_about_knative: true,
    };
    let unplanned: Vec<UnplannedFile> = templates.iter().enumerate().map(row).collect();
    let mut changed: Vec<String> = others.iter().map(ToString::to_string).collect();
    changed.extend(
        unplanned
            .iter()
            .filter(|it| it.changed)
            .map(|it| it.file.clone()),
    );
    let usage = FileUsage {
        in_scope: changed.iter().cloned().collect(),
        unplanned,
        ..FileUsage::default()
    };
    Coverage::of(Some(changed), usage)
}

fn unplanned(templates: &[bool]) -> Coverage {
    coverage(templates, &[])
}

fn as_text(outcome: &Outcome) -> String {
    render(
        &text::lines(&Redacted::new(outcome.clone()), Detail::Fields),
        false,
    )
}

fn as_markdown(outcome: &Outcome) -> String {
    markdown::document(
        &Redacted::new(outcome.clone()),
        Detail::Fields,
        markdown::DEFAULT_MAX_SIZE,
    )
}

#[test]
fn a_changed_file_that_is_not_planned_is_a_difference_in_every_format() {
    let outcome = Outcome::new(Vec::new(), unplanned(&[true]), Vec::new());
    assert!(matches!(outcome.verdict(), Verdict::Incomplete));
    let summary = "1 changed file is not planned. Nothing differs in what was planned.\n";
    assert_eq!(
        as_text(&outcome),
        format!("{summary}Not planned: ytt/0.yaml.\n")
    );
    assert_eq!(as_markdown(&outcome), format!("### knplan: {summary}"));
    assert_eq!(
        render(&unified::lines(&Redacted::new(outcome.clone())), false),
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
    assert_eq!(
        as_text(&outcome),
        "No changes.\n2 files are not planned; `knplan list` says why.\n"
    );

    let outcome = Outcome::new(Vec::new(), unplanned(&[true, true, false]), Vec::new());
    assert_eq!(
        as_text(&outcome),
        "2 changed files are not planned. Nothing differs in what was planned.\n\
         Not planned: ytt/0.yaml, ytt/1.yaml.\n\
         1 unchanged file is not planned; `knplan list` says why.\n"
    );
}

#[test]
fn no_changes_names_three_unread_files_with_yaml_first() {
    let files = ["A.md", "B.md", "deploy.sh", "envs/@all.yaml", "main.go"];
    let outcome = Outcome::new(Vec::new(), coverage(&[], &files), Vec::new());
    assert_eq!(
        as_text(&outcome),
        "No changes.\nChanged, and used by no build: envs/@all.yaml, deploy.sh, main.go and 2 more.\n"
    );
    assert!(as_markdown(&outcome).contains("`envs/@all.yaml`, `deploy.sh`"));
}

#[test]
fn markdown_could_not_plan_only_after_an_error() {
    assert_eq!(
        as_markdown(&Outcome::new(Vec::new(), unplanned(&[]), Vec::new())),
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
        let outcome = Outcome::new(Vec::new(), unplanned(changed), Vec::new());
        let summary = summary::of_check(&[], &outcome, &[]);
        assert_eq!(summary, format!("Checked 0 objects: {want}.\n"));
    }
}
