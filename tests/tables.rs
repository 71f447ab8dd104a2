//! Single functions against the results that upstream's own code gave. See `fixtures/README.md`.

use knplan::api::names;
use knplan::api::rollout::{Clock, Rollout};
use knplan::kube::duration::Duration;
use knplan::kube::image::Reference;
use knplan::kube::quantity::Quantity;
use knplan::value::{Map, Value};
use knplan::yaml;
use serde_json::Value as Json;

use crate::common;

fn lines(name: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(common::repository().join("fixtures/tables").join(name)).unwrap();
    assert!(text.lines().count() > 5, "{name} is nearly empty");
    text.lines().map(str::to_owned).collect()
}

fn rows<const N: usize>(name: &str, has_header: bool) -> Vec<[String; N]> {
    let cells = |line: &String| {
        line.split('\t')
            .map(str::to_owned)
            .collect::<Vec<_>>()
            .try_into()
            .unwrap()
    };
    lines(name)
        .iter()
        .skip(has_header.into())
        .map(cells)
        .collect()
}

#[test]
fn quantities_are_spelt_and_valued_as_the_api_server_does() {
    for [input, canonical, millis] in rows("quantities.tsv", true) {
        let quantity = Quantity::parse(&input);
        assert_eq!(
            quantity
                .as_ref()
                .map_or("error".into(), Quantity::to_string),
            canonical,
            "{input:?}"
        );
        // Go's result overflows above this, and loses its sign below a billionth.
        if let Some(quantity) = quantity
            .filter(|quantity| quantity.millis().abs() < i64::MAX && input != "-0.0000000001")
        {
            assert_eq!(quantity.millis().to_string(), millis, "{input:?}");
        }
    }
}

#[test]
fn durations_are_read_and_printed_as_go_does() {
    for [input, nanos, printed] in rows("durations.tsv", true) {
        let got = Duration::parse(&input).map_or(["error".into(), "-".into()], |it| {
            [it.nanos.to_string(), it.to_string()]
        });
        assert_eq!(got, [nanos, printed], "{input:?}");
    }
}

#[test]
fn long_child_names_are_shortened_around_a_hash() {
    for [parent, suffix, child] in rows("child-names.tsv", true) {
        assert_eq!(names::child(&parent, &suffix), child, "{parent} {suffix}");
    }
}

#[test]
fn image_references_are_read_as_knative_reads_them() {
    for [input, valid, registry, digest] in rows("image-refs.tsv", true) {
        let reference = Reference::parse(&input).ok();
        assert_eq!(reference.is_some().to_string(), valid, "{input:?}");
        assert_eq!(
            reference.as_ref().map_or("-", |it| it.registry),
            registry,
            "{input:?}"
        );
        assert_eq!(
            reference
                .and_then(|it| Some(it.with_digest(it.digest?)))
                .as_deref()
                .unwrap_or("-"),
            digest,
            "{input:?}"
        );
    }
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    for [text, expected] in rows("yaml-scalars.tsv", false) {
        let expected = serde_json::from_str::<Value>(&expected)
            .ok()
            .map(|value| match value {
                // JSON has rounded the integers that do not fit.
                Value::Float(number) => Value::number(number),
                other => other,
            });
        assert_eq!(
            yaml::read_value(&format!("v: {text}"))
                .ok()
                .map(|read| read["v"].clone()),
            expected,
            "{text:?}"
        );
    }
}

#[test]
fn escapes_are_read_as_kubectl_reads_them() {
    for line in lines("yaml-escapes.jsonl") {
        let (text, expected): (String, Option<Value>) = serde_json::from_str(&line).unwrap();
        let read = yaml::read_value(&format!("v: {text}")).ok();
        assert_eq!(read.map(|it| it["v"].clone()), expected, "{text}");
    }
}

#[test]
fn every_scalar_as_an_env_value_is_planned_or_refused_as_in_a_cluster() {
    for [text, expected] in rows("yaml-scalars.tsv", false) {
        let manifest = format!(
            "{}        env:\n        - name: V\n          value: {text}\n",
            common::HELLO
        );
        let run = common::knplan_in(
            common::repository(),
            "render - -o json",
            manifest.as_bytes(),
        );
        match serde_json::from_str::<Json>(&expected) {
            Err(_) => assert_eq!(run.code, 2, "{text:?}"),
            Ok(Json::Bool(_) | Json::Number(_)) => {
                assert!(
                    run.code == 3 && run.stderr.contains("put it in quotes"),
                    "{text:?}: {}",
                    run.stderr
                );
            }
            Ok(value) => {
                let variable = &run.exits(0).json()["items"][0]["spec"]["template"]["spec"]["containers"]
                    [0]["env"][0];
                assert_eq!(
                    (&variable["name"], &variable["value"]),
                    (&"V".into(), &value),
                    "{text:?}"
                );
            }
        }
    }
}

#[test]
fn strings_are_quoted_wherever_kubectl_quotes_them_and_read_back() {
    for [input, by_kubectl] in rows("yaml-emit.tsv", false) {
        let [input, by_kubectl] =
            [input, by_kubectl].map(|json| serde_json::from_str::<String>(&json).unwrap());
        let value = Value::from(Map::new().with("v", input.as_str()));
        let mut written = String::new();
        yaml::write(&value, &mut written);
        assert_eq!(
            yaml::read_value(written.strip_suffix('\n').unwrap()).unwrap(),
            value,
            "{input:?} as {written:?}"
        );
        // Another YAML reader may take these for something else. kubectl also escapes emoji, for no such reason.
        if by_kubectl.starts_with(['"', '\'']) && input.is_ascii() {
            assert!(
                written.starts_with("v: \"") || written.starts_with("v: '"),
                "{input:?} as {written:?}"
            );
        }
    }
}

fn rollout(json: &Json) -> Rollout {
    serde_json::from_value::<Option<Rollout>>(json.clone())
        .unwrap()
        .unwrap_or_default()
}

fn step(row: &Json) -> Option<Rollout> {
    rollout(&row["current"])
        .step(
            &rollout(&row["previous"]),
            Clock {
                now: row["now"].as_i64().unwrap(),
                runs: true,
            },
        )
        .ok()
}

#[test]
fn rollouts_step_exactly_as_in_knative() {
    for line in lines("rollout-steps.jsonl") {
        let row: Json = serde_json::from_str(&line).unwrap();
        let as_json =
            |rollout: &Rollout| serde_json::from_str::<Json>(&rollout.to_annotation()).unwrap();
        let got = match row["op"].as_str().unwrap() {
            "validate" => rollout(&row["rollout"]).is_valid().into(),
            "observeReady" => {
                let mut observed = rollout(&row["rollout"]);
                observed.observe_ready(
                    row["now"].as_i64().unwrap(),
                    row["durationSeconds"].as_f64().unwrap(),
                );
                as_json(&observed)
            }
            _ => {
                let stepped = step(&row).unwrap();
                let times = stepped
                    .configurations
                    .iter()
                    .map(|each| each.step_params.next_step_time);
                assert_eq!(
                    row["next"],
                    times.filter(|time| *time > 0).min().unwrap_or(0),
                    "{line}"
                );
                as_json(&stepped)
            }
        };
        assert_eq!(got, row["result"], "{line}");
    }
}

#[test]
fn the_steps_that_crash_knative_are_recognised() {
    for line in lines("rollout-panics.jsonl") {
        assert_eq!(step(&serde_json::from_str(&line).unwrap()), None, "{line}");
    }
}
