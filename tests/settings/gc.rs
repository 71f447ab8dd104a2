//! Old Revisions: which of them `config-gc` deletes, and what the others cost. The rules are those of `reconciler/gc`.

use serde_json::{Value as Json, json};

use super::kit::{consequences, of_kind, said};
use crate::common::{HELLO, Run, Scratch, settings, snapshot};

const KEEP_NONE: &str = "{min-non-active-revisions: '0', max-non-active-revisions: '0'}";
const KEEP_ONE: &str = "{min-non-active-revisions: '0', max-non-active-revisions: '1'}";
const KEEP_ALL: &str = "{max-non-active-revisions: disabled, retain-since-create-time: disabled, retain-since-last-active-time: disabled}";

fn version(number: usize) -> String {
    HELLO.replace(":v1", &format!(":v{number}"))
}

fn pinned(revision: &str) -> String {
    format!("{HELLO}  traffic: [{{revisionName: {revision}, percent: 100}}]\n")
}

/// The Service's next version is in `hello.yaml`. `live.json` has one Revision for each of the first `hours` hours of
/// 2030, each made at that hour and let go at the next.
fn history(hours: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("gc.yaml", settings("config-gc", KEEP_ALL));
    scratch.write("live.json", r#"{"kind": "List", "items": []}"#);
    for hour in 1..=hours {
        scratch.write("hello.yaml", version(hour));
        let time = format!("2030-01-01T{hour:02}:00:00Z");
        let flags = format!("hello.yaml gc.yaml --live live.json --now {time}");
        let rendered = scratch.knplan(&format!("render --all -o json {flags}"));
        let mut cluster = rendered.exits(0).json();
        for object in cluster["items"].as_array_mut().unwrap() {
            if object["metadata"]["creationTimestamp"].is_null() {
                object["metadata"]["creationTimestamp"] = json!(time);
            }
        }
        scratch.write("live.json", cluster.to_string());
    }
    scratch.write("hello.yaml", version(hours + 1));
    scratch
}

/// The numbers of the Revisions that a diff shows as collected.
fn collected(run: &Run) -> Vec<u32> {
    let found = consequences(&run.json(), "collected");
    let names = found
        .iter()
        .flat_map(|it| it["revisions"].as_array().unwrap());
    let number = |name: &Json| name.as_str().unwrap()["hello-".len()..].parse().unwrap();
    names.map(number).collect()
}

#[test]
fn a_new_revision_pushes_out_those_that_are_too_many_or_too_old() {
    let scratch = history(4);
    for (least, most, since_creation, since_use, want) in [
        ("0", "0", "48h", "15h", &[1, 2, 3, 4][..]),
        ("0", "3", "48h", "15h", &[1]),
        ("0", "Disabled", "disabled", "disabled", &[]),
        ("0", "9", "150m", "disabled", &[1, 2]),
        ("0", "9", "disabled", "150m", &[1]),
        ("0", "9", "1m", "90m", &[1, 2]),
        ("3", "9", "0s", "0s", &[1]),
        ("0", "1", "disabled", "150m", &[1, 2, 3]),
        ("4", "4", "0s", "0s", &[]),
    ] {
        let data = format!(
            "{{min-non-active-revisions: '{least}', max-non-active-revisions: '{most}', retain-since-create-time: {since_creation}, retain-since-last-active-time: {since_use}}}"
        );
        scratch.write("gc.yaml", settings("config-gc", &data));
        let diff = "diff hello.yaml gc.yaml --live live.json --now 2030-01-01T05:00:00Z -o json";
        assert_eq!(collected(&scratch.knplan(diff).exits(1)), want, "{data}");
    }
}

#[test]
fn a_collected_revision_takes_its_children_along_and_one_in_traffic_stays() {
    let scratch = history(3);
    scratch.write("gc.yaml", settings("config-gc", KEEP_NONE));
    let traffic = "  traffic: [{latestRevision: true, percent: 100}, {revisionName: hello-00002, percent: 0}]\n";
    scratch.write("hello.yaml", version(4) + traffic);
    let render = "render --all -o json hello.yaml gc.yaml --live live.json";
    let cluster = scratch.knplan(render).exits(0).json();
    for kind in ["Revision", "Deployment", "PodAutoscaler"] {
        let objects = of_kind(&cluster, kind);
        let generations = objects
            .iter()
            .map(|it| &it["metadata"]["labels"]["serving.knative.dev/configurationGeneration"]);
        assert_eq!(
            json!(Vec::from_iter(generations)),
            json!(["2", "4"]),
            "{kind}"
        );
    }
}

#[test]
fn new_settings_alone_delete_nothing_yet_and_name_what_will_go() {
    let scratch = history(4);
    scratch.write("hello.yaml", version(4));
    scratch.write("new.yaml", settings("config-gc", KEEP_ONE));
    let diff = "diff hello.yaml new.yaml --config gc.yaml --live live.json -o json";
    let run = scratch.knplan(diff).exits(1);
    assert!(collected(&run).is_empty());
    let notes = said(&run, "collected-revision").concat();
    assert!(
        notes.contains("hello-00001") && notes.contains("hello-00002"),
        "{notes}"
    );
}

#[test]
fn a_dump_with_more_than_the_defaults_keep_has_other_settings() {
    let scratch = history(22);
    let diff = "diff hello.yaml --live live.json --now 2030-02-01T00:00:00Z -o json";
    let run = scratch.knplan(diff).exits(1);
    assert!(collected(&run).is_empty());
    assert!(
        said(&run, "assumed-settings")
            .concat()
            .contains("config-gc")
    );

    scratch.write("gc.yaml", settings("config-gc", "_example: ''"));
    let run = scratch.knplan(&format!("{diff} --config gc.yaml")).exits(1);
    assert_eq!(collected(&run), [1, 2]);
}

#[test]
fn a_review_names_the_revision_that_goes() {
    let gc = settings("config-gc", KEEP_NONE);
    let repo = Scratch::with_commit(&[("hello.yaml", HELLO), ("gc.yaml", &gc)]);
    repo.write("hello.yaml", version(2));
    snapshot(
        "settings_collected",
        &repo.knplan("diff --base main").screen(),
    );
}

#[test]
fn a_rollback_is_flagged_only_if_the_revision_cannot_have_been_kept() {
    for (data, revision, is_flagged) in [
        (KEEP_NONE, "hello-00005", true),
        (KEEP_NONE, "hello-00008", false),
        (KEEP_ONE, "hello-00006", false),
        (KEEP_ONE, "hello-00005", true),
        (KEEP_ALL, "hello-00001", false),
        ("_example: ''", "hello-00001", false),
    ] {
        let gc = settings("config-gc", data);
        let repo =
            Scratch::with_commit(&[("hello.yaml", &pinned("hello-00007")), ("gc.yaml", &gc)]);
        repo.write("hello.yaml", pinned(revision));
        let run = repo.knplan("check --base main -o json").exits(0);
        let warnings = said(&run, "collected-revision");
        assert_eq!(
            warnings.len(),
            usize::from(is_flagged),
            "{revision} under {data}"
        );
    }
}

#[test]
fn a_rollback_to_a_revision_that_a_dump_lacks_is_an_error_that_names_the_collector() {
    let scratch = history(2);
    scratch.write("gc.yaml", settings("config-gc", KEEP_NONE));
    let flags = "hello.yaml gc.yaml --live live.json -o json";
    let cluster = scratch.knplan(&format!("render --all {flags}")).exits(0);
    scratch.write("live.json", cluster.stdout);
    scratch.write("hello.yaml", pinned("hello-00001"));
    let run = scratch.knplan(&format!("check {flags}")).exits(3);
    assert!(
        said(&run, "missing-reference")
            .concat()
            .contains("config-gc")
    );
}

#[test]
fn without_scale_to_zero_an_old_revision_keeps_a_pod_until_it_is_collected() {
    let autoscaler = settings("config-autoscaler", "enable-scale-to-zero: 'false'");
    for (data, want) in [(KEEP_ONE, json!([[1, 2]])), (KEEP_NONE, json!([]))] {
        let knative = format!("{autoscaler}---\n{}", settings("config-gc", data));
        let repo = Scratch::with_commit(&[("hello.yaml", HELLO), ("knative.yaml", &knative)]);
        repo.write("hello.yaml", version(2));
        let report = repo.knplan("diff --base main -o json").exits(1).json();
        let changes = consequences(&report, "minPods");
        let pods = changes
            .iter()
            .map(|it| [&it["before"]["pods"], &it["after"]["pods"]]);
        assert_eq!(json!(Vec::from_iter(pods)), want, "{data}");
    }
}
