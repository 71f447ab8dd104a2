//! Each rule of `src/lint`: a fixture in, and a snapshot out.
//!
//! A fixture is a file or a folder in `fixtures/lint`, named after the rule's code. Each Knative object in it shows one
//! fault, but for those whose names start with `quiet`, which are near misses.

mod common;

use common::{Scratch, repository, snapshot};

/// Checks a fixture, which must give warnings or errors with its own code and no other.
fn check_fixture(code: &str) {
    let scratch = Scratch::new();
    let fixture = format!("fixtures/lint/{code}");
    match std::fs::read(repository().join(format!("{fixture}.yaml"))) {
        Ok(text) => scratch.write("in.yaml", text),
        Err(_) => scratch.copy(&fixture),
    };
    let report = scratch.knplan("check -o json").json();
    let mut lines = Vec::new();
    for found in report["diagnostics"].as_array().unwrap() {
        if found["severity"] == "note" {
            continue;
        }
        let text = |key: &str| found[key].as_str().unwrap();
        let name = text("name");
        assert_eq!(text("code"), code, "{found}");
        assert!(!name.starts_with("quiet"), "{found}");
        lines.push(format!(
            "{} in {name}, at {}:{}\n  {}\n  {}",
            text("severity"),
            text("file"),
            found["line"],
            text("message"),
            text("help")
        ));
    }
    assert!(!lines.is_empty(), "the fixture gives no {code}");
    snapshot(&format!("lint_{code}"), &lines.join("\n"));
}

macro_rules! rules {
    ($($(#[$attribute:meta])* $rule:ident,)*) => {
        const RULES: &[&str] = &[$(stringify!($rule),)*];
        $(
            #[test]
            $(#[$attribute])*
            fn $rule() {
                check_fixture(&stringify!($rule).replace('_', "-"));
            }
        )*
    };
}

rules! {
    latest_tag,
    lone_revision,
    misplaced_annotation,
    out_of_sync,
    suspicious_quantity,
    unhashed_reference,
    unknown_annotation,
}

#[test]
fn every_rule_has_a_fixture() {
    for entry in std::fs::read_dir(repository().join("src/lint")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        if text.contains("const EXPLANATION") {
            let rule = path.file_stem().unwrap().to_str().unwrap();
            assert!(RULES.contains(&rule), "{rule} is not tested");
        }
    }
}
