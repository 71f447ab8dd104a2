//! Each rule of `src/lint`: a fixture in, and a snapshot out.
//!
//! A fixture is a file or a folder in `fixtures/lint`, named after the rule's code. Each Knative object in it shows one
//! fault, but for those whose names start with `quiet`, which are near misses. `CODE.base.yaml` is committed first.

mod kit;
mod kustomize;
mod reachability;
mod references;
mod settings;

use crate::common::{Scratch, repository, snapshot};
use crate::tools::require;

/// Checks a fixture, which must give its own code, and no warning or error with another.
fn check_fixture(code: &str) {
    let fixture = format!("fixtures/lint/{code}");
    let (scratch, check) =
        match std::fs::read_to_string(repository().join(format!("{fixture}.base.yaml"))) {
            Ok(text) => (Scratch::with_commit(&[("in.yaml", &text)]), kit::BASE),
            Err(_) => (Scratch::new(), "check"),
        };
    match std::fs::read(repository().join(format!("{fixture}.yaml"))) {
        Ok(text) => scratch.write("in.yaml", text),
        Err(_) => scratch.copy(&fixture),
    };
    if scratch.path("kustomization.yaml").exists() {
        require("kustomize");
    }
    let report = scratch.knplan(&format!("{check} -o json")).json();
    let mut lines = Vec::new();
    for found in report["diagnostics"].as_array().unwrap() {
        if found["severity"] == "note" && found["code"] != code {
            continue;
        }
        let text = |key: &str| found[key].as_str().unwrap();
        let name = found["name"].as_str().unwrap_or("the settings");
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
    assumed_autoscaler,
    blocked_connection,
    denied_request,
    ignored_scaling,
    impossible_revision,
    latest_tag,
    lone_revision,
    lost_host,
    misplaced_annotation,
    missing_reference,
    out_of_sync,
    public_mapping,
    #[ignore = "needs kustomize"]
    renamed_reference,
    #[ignore = "needs kustomize"]
    replaced_list,
    rewritten_name,
    short_timeout,
    slow_start,
    suspicious_quantity,
    uncertified_host,
    #[ignore = "needs kustomize"]
    unexpanded_variable,
    unevaluated_policy,
    unhashed_reference,
    unknown_annotation,
    unresolvable_image,
    unshared_volume,
    unusable_issuer,
    wrong_address,
}

#[test]
fn every_rule_is_tested() {
    for entry in std::fs::read_dir(repository().join("src/lint")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        if text.contains("const EXPLANATION") {
            let rule = path.file_stem().unwrap().to_str().unwrap();
            assert!(RULES.contains(&rule), "{rule} is not tested");
        }
    }
}

#[test]
fn every_fixture_has_a_near_miss() {
    for entry in std::fs::read_dir(repository().join("fixtures/lint")).unwrap() {
        let path = entry.unwrap().path();
        let mut files = ignore::Walk::new(&path).map(Result::unwrap);
        let has_one = files.any(|file| {
            let text = std::fs::read_to_string(file.path()).unwrap_or_default();
            text.contains("name: quiet")
        });
        assert!(has_one, "{}", path.display());
    }
}
