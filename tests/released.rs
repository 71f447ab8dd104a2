//! The promise to users: what release 0.1.0 wrote still opens, and nothing that it offered is gone.
//!
//! `fixtures/released/` was made with that release and is never made again. Additions do not fail these tests.

use std::collections::BTreeSet;

use knplan::value::Value;
use serde_json::Value as Json;

use crate::common::{Scratch, repository};
use crate::tools::{self, require};

/// The files that name no release were written for this one, which was then the newest.
const RELEASE: &str = "--knative 1.23";

fn released(folder: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&format!("fixtures/released/{folder}"));
    scratch
}

fn read(file: &str) -> String {
    std::fs::read_to_string(repository().join(file)).unwrap()
}

fn read_yaml(file: &str) -> Value {
    knplan::yaml::read_value(&read(file)).unwrap()
}

/// The lines of a list, without comments.
fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The snapshot passes as it is, and no longer once `stored` is changed, which shows that it was compared.
#[track_caller]
fn assert_snapshot_holds(scratch: &Scratch, flags: &str, stored: &str) {
    let check = format!("snapshot --check {flags}");
    scratch.knplan(&check).exits(0);
    scratch.edit(
        &format!("snapshots/{stored}/deployment.yaml"),
        "registry.example",
        "other.example",
    );
    scratch.knplan(&check).exits(1);
}

#[test]
fn a_snapshot_without_environments_still_holds() {
    assert_snapshot_holds(&released("plain"), RELEASE, "default/till");
}

#[test]
#[ignore = "needs kustomize"]
fn a_snapshot_of_a_found_kustomization_still_holds() {
    require("kustomize");
    assert_snapshot_holds(&released("found"), RELEASE, "overlay/store/till");
}

#[test]
#[ignore = "needs kustomize"]
fn a_snapshot_of_a_kustomization_moves_to_the_cluster_of_its_application() {
    require("kustomize");
    let application = "\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: till}
spec:
  source: {repoURL: 'https://git.example/shop', path: overlay}
  destination: {name: prod}
";
    for flags in ["", "--env prod"] {
        let scratch = released("found");
        let (old, new) = (
            "overlay/store/till/deployment.yaml",
            "prod/store/till/deployment.yaml",
        );
        let text = scratch.read(&format!("snapshots/{old}"));
        scratch.write("argo/till.yaml", application);
        scratch
            .knplan(&format!("snapshot {RELEASE} {flags}"))
            .exits(1);
        assert_eq!(
            scratch.read(&format!("snapshots/{new}")),
            text.replace(old, new)
        );
        assert!(!scratch.path("snapshots/overlay").exists());
        assert_snapshot_holds(&scratch, RELEASE, "prod/store/till");
    }
}

#[test]
fn a_project_file_with_every_key_still_gives_its_snapshot() {
    assert_snapshot_holds(&released("project"), "--env prod", "prod/store/till");
}

#[test]
#[ignore = "needs helm"]
fn a_project_file_with_every_key_still_gives_the_snapshot_of_its_chart() {
    require("helm");
    assert_snapshot_holds(&released("project"), "", "edge/shop/cart");
}

#[test]
#[ignore = "needs helm"]
fn a_project_file_without_environments_still_plans_its_paths_and_its_chart() {
    require("helm");
    let json = released("chart").knplan("render -o json").exits(0).json();
    let items = json["items"].as_array().unwrap().iter();
    let images: Vec<_> = items
        .filter_map(|item| item["spec"]["image"].as_str())
        .collect();
    assert_eq!(
        images,
        ["registry.example/cart:v2", "registry.example/till:v1"]
    );
}

#[test]
fn the_output_of_render_all_is_still_a_live_state() {
    let scratch = released("plain");
    scratch.write("live.yaml", read("fixtures/released/render-all.yaml"));
    let diff = format!("diff till.yaml --live live.yaml {RELEASE} -o json");
    let json = scratch.knplan(&diff).exits(0).json();
    assert_eq!(json["changes"], serde_json::json!([]));

    scratch.edit("till.yaml", ":v1", ":v2");
    tools::assert_has(&scratch.knplan(&diff).exits(1).stdout, "till-00002");
}

#[test]
fn every_flag_is_still_taken() {
    // Arguments are read in order, so `--help` is reached only if those before it are good.
    let scratch = Scratch::new();
    let is_taken = |line: &str| scratch.knplan(&format!("{line} --help")).code == 0;
    assert!(!is_taken("diff --no-such-flag"));
    assert!(!is_taken("diff --output no-such-format"));

    let list = read("fixtures/released/flags.txt");
    let refused: Vec<_> = entries(&list).filter(|line| !is_taken(line)).collect();
    assert_eq!(refused, [""; 0]);
}

#[test]
fn every_json_field_is_still_written_with_its_type() {
    let scratch = released("change/before");
    scratch.git("init -q -b main");
    scratch.commit();
    scratch.copy("fixtures/released/change/after");
    scratch.write("function.yaml", read("fixtures/released/function.yaml"));

    let mut missing = Vec::new();
    let mut command = "";
    let mut fields = BTreeSet::new();
    let list = read("fixtures/released/json-fields.txt");
    for line in entries(&list) {
        if let Some(arguments) = line.strip_prefix("$ ") {
            for dump in arguments
                .split(' ')
                .filter(|word| word.starts_with("status/"))
            {
                scratch.write(dump, read(&format!("fixtures/{dump}")));
            }
            command = arguments;
            fields.clear();
            collect_fields(&scratch.knplan(command).json(), "", &mut fields);
        } else if !fields.contains(line) {
            missing.push(format!("{command}: {line}"));
        }
    }
    assert_eq!(missing, [""; 0]);
}

/// Each field as `json-fields.txt` would list it: with its type, and with `any`.
fn collect_fields(json: &Json, path: &str, fields: &mut BTreeSet<String>) {
    let kind = match json {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    };
    fields.insert(format!("{path} {kind}"));
    fields.insert(format!("{path} any"));
    for (key, value) in json.as_object().into_iter().flatten() {
        collect_fields(value, &format!("{path}.{key}"), fields);
    }
    for item in json.as_array().into_iter().flatten() {
        let variant = if path == ".consequences" {
            item["type"].as_str().unwrap()
        } else {
            ""
        };
        collect_fields(item, &format!("{path}[{variant}]"), fields);
    }
}

#[test]
fn every_hook_is_still_there() {
    let hooks = read_yaml(".pre-commit-hooks.yaml");
    for id in read_yaml("fixtures/released/integrations.yaml")["hooks"].items() {
        assert!(hooks.items().iter().any(|hook| hook["id"] == *id), "{id}");
    }
}

#[test]
fn the_action_still_has_every_input_and_output_and_demands_no_input() {
    let action = read_yaml("action.yml");
    let promised = read_yaml("fixtures/released/integrations.yaml");
    for side in ["inputs", "outputs"] {
        for name in promised["action"][side].items() {
            assert!(action[side].map().contains(name.str()), "{side}: {name}");
        }
    }
    for (name, input) in action["inputs"].map().iter() {
        assert!(!input["required"].is_true(), "{name}");
    }
}
