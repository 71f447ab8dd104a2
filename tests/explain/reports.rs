//! `check -o sarif` and `check -o gitlab`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{HELLO, Scratch, knplan_in, snapshot};
use crate::tools::{assert_has, assert_lacks, require};

const RESERVED_PORT: &str = "        ports: [{containerPort: 8012}]\n";

fn refused() -> String {
    format!("{HELLO}{RESERVED_PORT}")
}

/// The only run of a SARIF log, for a command that is run in `folder`.
fn sarif(scratch: &Scratch, folder: &str, arguments: &str) -> Value {
    let arguments = format!("check -o sarif {arguments}");
    knplan_in(&scratch.path(folder), &arguments, b"").json()["runs"][0].take()
}

fn place(result: &Value) -> &Value {
    &result["locations"][0]["physicalLocation"]
}

fn notifications(run: &Value) -> &[Value] {
    let list = &run["invocations"][0]["toolExecutionNotifications"];
    list.as_array().unwrap()
}

fn fingerprints(scratch: &Scratch) -> Vec<String> {
    let report = scratch.knplan("check -o gitlab").json();
    let violations = report.as_array().unwrap().iter();
    violations
        .map(|violation| violation["fingerprint"].as_str().unwrap().into())
        .collect()
}

/// An error, a warning in two environments, and a file that is not planned.
fn mixed() -> Scratch {
    let project =
        "environments:\n- {name: dev, paths: [apps]}\n- {name: prod, paths: [apps, till.yaml]}\n";
    Scratch::with_commit(&[
        ("knplan.yaml", project),
        ("apps/hello.yaml", &HELLO.replace(":v1", ":latest")),
        (
            "apps/job.yaml",
            &HELLO.replace("name: hello", "name: ${NAME}"),
        ),
        ("till.yaml", &refused().replace("hello", "till")),
    ])
}

#[test]
fn sarif_has_rules_results_and_what_was_not_planned() {
    let mut log = mixed().knplan("check -o sarif").exits(3).json();
    let driver = &mut log["runs"][0]["tool"]["driver"];
    assert_eq!(driver["semanticVersion"].take(), env!("CARGO_PKG_VERSION"));
    // The texts of a rule are tested below, so that a better wording changes no snapshot.
    for rule in driver["rules"].as_array_mut().unwrap() {
        for text in ["shortDescription", "fullDescription", "help"] {
            assert!(rule[text].take()["text"].is_string());
        }
    }
    snapshot("check_sarif", &format!("{log:#}"));
}

#[test]
fn gitlab_has_a_violation_for_each_diagnostic() {
    snapshot("check_gitlab", &mixed().knplan("check -o gitlab").screen());
}

#[test]
fn a_rule_says_what_the_page_of_codes_says() {
    let scratch = Scratch::with_commit(&[("in.yaml", &refused())]);
    let run = sarif(&scratch, "", "");
    let rule = &run["tool"]["driver"]["rules"][0];
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let page = words(&scratch.knplan("explain --all").stdout);
    let summary = rule["shortDescription"]["text"].as_str().unwrap();
    let help = words(rule["help"]["markdown"].as_str().unwrap());
    assert_has(&page, &format!("### reserved {summary}. {help} ###"));
}

#[test]
fn a_clean_run_has_an_empty_report() {
    let scratch = Scratch::with_commit(&[("in.yaml", HELLO)]);
    assert_eq!(scratch.knplan("check -o gitlab").exits(0).json(), json!([]));
    let run = sarif(&scratch, "", "");
    assert_eq!(run["results"], json!([]));
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
}

#[test]
fn a_path_counts_from_the_root_however_it_was_named() {
    let scratch = Scratch::with_commit(&[("my apps/é#1%.yaml", &refused()), ("docs/a.md", "")]);
    std::os::unix::fs::symlink("../my apps/é#1%.yaml", scratch.path("docs/link.yaml")).unwrap();
    for (folder, named) in [
        ("my apps", ""),
        ("my apps", "./é#1%.yaml"),
        ("docs", "link.yaml"),
    ] {
        let run = sarif(&scratch, folder, named);
        let uri = &place(&run["results"][0])["artifactLocation"]["uri"];
        assert_eq!(uri, "my%20apps/%C3%A9%231%25.yaml", "{folder} {named}");

        let arguments = format!("check -o gitlab {named}");
        let report = knplan_in(&scratch.path(folder), &arguments, b"").json();
        assert_eq!(report[0]["location"]["path"], "my apps/é#1%.yaml");
        assert_eq!(report[0]["fingerprint"], fingerprints(&scratch)[0]);

        let arguments = format!("check -o github {named}");
        let annotations = knplan_in(&scratch.path(folder), &arguments, b"").stdout;
        assert_has(&annotations, "file=my apps/é#1%25.yaml,line=11,");
    }
}

#[test]
fn columns_count_code_points() {
    let text = format!("{HELLO}        env: [{{value: 🌍, name: é=}}]\n");
    let run = sarif(&Scratch::with_commit(&[("in.yaml", &text)]), "", "in.yaml");
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    assert_eq!(
        place(&run["results"][0])["region"],
        json!({"startLine": 11, "startColumn": 32, "endLine": 11, "endColumn": 34})
    );
}

#[test]
#[ignore = "needs kustomize"]
fn an_error_in_a_build_is_at_the_line_that_was_written() {
    require("kustomize");
    let scratch = Scratch::with_commit(&[
        ("base/kustomization.yaml", "resources: [in.yaml]\n"),
        ("base/in.yaml", &refused()),
        ("prod/kustomization.yaml", "resources: [../base]\n"),
    ]);
    let run = sarif(&scratch, "prod", "");
    let place = place(&run["results"][0]);
    assert_eq!(place["artifactLocation"]["uri"], "base/in.yaml");
    assert_eq!(place["region"]["startLine"], 11);
}

#[test]
fn what_is_in_no_file_of_the_repository_is_at_its_root() {
    let scratch = Scratch::with_commit(&[]);
    let outside = Scratch::new();
    outside.write("in.yaml", refused());
    let file = outside.path("in.yaml").display().to_string();
    for (named, shown) in [("-", "<stdin>:11: "), (&file, "in.yaml:11: ")] {
        let check = |format: &str| {
            let arguments = format!("check {named} -o {format}");
            knplan_in(&scratch.path(""), &arguments, refused().as_bytes()).json()
        };
        let result = &check("sarif")["runs"][0]["results"][0];
        assert_eq!(place(result)["artifactLocation"]["uri"], ".");
        assert_eq!(place(result)["region"]["startLine"], 1);
        assert_has(result["message"]["text"].as_str().unwrap(), shown);
        let location = json!({"path": ".", "lines": {"begin": 1}});
        assert_eq!(check("gitlab")[0]["location"], location);
    }
}

#[test]
fn a_note_about_the_run_is_no_alert() {
    let scratch = Scratch::with_commit(&[("dev/in.yaml", HELLO), ("prod/in.yaml", HELLO)]);
    let run = sarif(&scratch, "", "");
    assert_eq!(run["results"], json!([]));
    let note = &notifications(&run)[0];
    assert_eq!(note["associatedRule"]["id"], "split-environment");
}

#[test]
fn a_run_that_stops_is_not_reported_as_clean() {
    let scratch = Scratch::with_commit(&[("in.yaml", "a: [\n")]);
    for (file, code) in [("in.yaml", "syntax"), ("missing.yaml", "unreadable")] {
        let run = sarif(&scratch, "", file);
        assert_eq!(run["invocations"][0]["executionSuccessful"], false);
        assert_eq!(notifications(&run)[0]["level"], "error");
        assert_eq!(run["results"][0]["ruleId"], code);

        let gitlab = scratch.knplan(&format!("check {file} -o gitlab")).exits(2);
        assert_eq!(gitlab.json()[0]["severity"], "blocker");
        assert_has(&gitlab.stderr, &format!("error[{code}]"));
    }
}

#[test]
fn a_fingerprint_survives_nearby_edits() {
    let text = format!("{HELLO}        env:\n        - {{name: A, value: yes}}\n");
    // The warning about the second definition has the first one's line in its message.
    let twice = HELLO.replace("hello", "twice");
    let scratch = Scratch::with_commit(&[
        ("in.yaml", &text),
        ("twice.yaml", &format!("{twice}---\n{twice}")),
    ]);
    let before = fingerprints(&scratch);
    assert_eq!(before.len(), 2);

    scratch.edit("in.yaml", "env:\n", "env:\n        - {name: B, value: b}\n");
    scratch.edit("in.yaml", ":v1", ":v2");
    scratch.edit("twice.yaml", "kind:", "# A comment.\nkind:");
    assert_eq!(fingerprints(&scratch), before);

    let run = sarif(&scratch, "", "");
    assert_eq!(
        run["results"][0]["partialFingerprints"]["knplan/v1"],
        before[0]
    );
}

#[test]
fn identical_errors_have_different_fingerprints() {
    let text = format!("{HELLO}        env: [{{name: A, value: yes}}, {{name: B, value: yes}}]\n");
    let other = text.replace("name: hello", "name: other");
    let scratch = Scratch::with_commit(&[("in.yaml", &format!("{text}---\n{other}"))]);
    let all = fingerprints(&scratch);
    assert_eq!(BTreeSet::from_iter(&all).len(), 4);

    // Fixing one object does not pass its fingerprints on to the next.
    scratch.write("in.yaml", format!("{HELLO}---\n{other}"));
    assert_eq!(fingerprints(&scratch), all[2..]);
}

#[test]
fn a_users_text_is_no_link_and_no_placeholder() {
    let text = format!("{HELLO}        '[here](https://a.example) {{0}}': 1\n");
    let run = sarif(&Scratch::with_commit(&[("in.yaml", &text)]), "", "in.yaml");
    let message = run["results"][0]["message"]["text"].as_str().unwrap();
    assert_lacks(message, "](");
    assert_has(message, "{{0}}");
}
