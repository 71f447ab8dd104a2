//! What must hold for any input. The seed is fixed, so every run tries the same cases.

use knplan::api::keys::networking::ROLLOUT;
use knplan::api::rollout::{Clock, ConfigurationRollout, Rollout, Share, StepParams};
use knplan::diff::{Outcome, Review, timelines};
use knplan::input::{Input, Strictness};
use knplan::kube::{Kind, Manifest};
use knplan::plan::{Live, Options, Plan, Request, plan};
use knplan::redact::Redacted;
use knplan::report::{Detail, objects, rollout, text};
use knplan::source::Source;
use knplan::value::Value;
use knplan::yaml;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

const SECOND: i64 = 1_000_000_000;
const START: i64 = 1_800_000_000 * SECOND;

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn read(text: String) -> Vec<Manifest> {
    let mut input = Input::default();
    input.add(&Source::new("in.yaml", text), Strictness::Named, "shop");
    assert!(input.diagnostics.is_empty(), "{:?}", input.diagnostics);
    input.manifests
}

fn planned(documents: &[serde_json::Value], live: Option<String>, now: Option<i64>) -> Plan {
    let manifests = read(
        documents
            .iter()
            .map(|document| format!("{document}\n"))
            .collect(),
    );
    let request = Request {
        manifests,
        options: Options {
            now,
            ..Options::default()
        },
        ..Request::default()
    };
    plan(request, live.map(|dump| Live::new(&read(dump))))
        .unwrap_or_else(|faults| panic!("{faults:?}"))
}

/// As `render --all` prints it.
fn dump(plan: &Plan) -> String {
    let mut text = Vec::new();
    objects::write_yaml(plan.objects().map(|object| object.body.clone()), &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn service(name: &str, version: u8, traffic: serde_json::Value) -> serde_json::Value {
    json!({
        "apiVersion": "serving.knative.dev/v1", "kind": "Service",
        "metadata": {"name": name, "annotations": {"serving.knative.dev/rollout-duration": "300s"}},
        "spec": {"template": {"spec": {"containers": [{"image": format!("registry.example/app:v{version}")}]}}, "traffic": traffic},
    })
}

prop_compose! {
    fn any_service()(
        name in "[a-z][a-z0-9]{1,8}(-[a-z]{40,45})?",
        class in prop::sample::select(&["kpa", "hpa"][..]),
        value in any::<String>(),
        cpu in prop::sample::select(&["0.5", "1000m", "1.500", "250m"][..]),
        port in prop::sample::select(&["h2c", "http1"][..]),
        tagged in 0..=100,
        is_private in any::<bool>(),
    ) -> serde_json::Value {
        let mut service = service(&name, 1, json!([{"percent": 100 - tagged}, {"percent": tagged, "tag": "next"}]));
        service["metadata"]["labels"] = if is_private { json!({"networking.knative.dev/visibility": "cluster-local"}) } else { json!({}) };
        let template = &mut service["spec"]["template"];
        template["metadata"] = json!({"annotations": {"autoscaling.knative.dev/class": format!("{class}.autoscaling.knative.dev")}});
        let container = &mut template["spec"]["containers"][0];
        container["env"] = json!([{"name": "VALUE", "value": value}]);
        container["resources"] = json!({"requests": {"cpu": cpu}});
        container["ports"] = json!([{"name": port, "containerPort": 3000}]);
        service
    }
}

/// Services with different names, and settings.
fn any_input() -> impl Strategy<Value = Vec<serde_json::Value>> {
    (vec(any_service(), 1..4), prop::sample::select(&["Enabled", "Disabled"][..])).prop_map(|(mut documents, tls)| {
        documents.sort_by_key(|service| service["metadata"]["name"].to_string());
        documents.dedup_by_key(|service| service["metadata"]["name"].to_string());
        let settings = |name, data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "knative-serving"}, "data": data});
        documents.push(settings("config-domain", json!({"example.com": ""})));
        documents.push(settings("config-network", json!({"external-domain-tls": tls, "cluster-local-domain-tls": tls, "system-internal-tls": tls})));
        documents
    })
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || {
        prop_oneof![
            any::<String>(),
            "[-+0-9a-fxoeE_.:~yn# \n\t'\"\\[\\]{}&*!|>%@`<=?,]{0,8}",
            "[a-z ]{120,140}"
        ]
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        prop::num::f64::NORMAL.prop_map(Value::number),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        let entries = vec((text(), inner.clone()), 0..5).prop_map(|entries| {
            Value::Map(
                entries
                    .into_iter()
                    .map(|(key, value)| (key.into(), value))
                    .collect(),
            )
        });
        prop_oneof![vec(inner, 0..5).prop_map(Value::from), entries]
    })
}

fn any_rollout() -> impl Strategy<Value = Rollout> {
    let number = || {
        prop_oneof![
            0..=100i64,
            -5..5i64,
            Just(i64::MAX),
            Just(i64::MIN),
            any::<i64>()
        ]
    };
    let share = (1..4, number()).prop_map(|(n, percent)| Share {
        revision_name: format!("web-0000{n}").into(),
        percent,
    });
    let pace = [number(), number(), number(), number()].prop_map(
        |[start_time, next_step_time, step_duration, step_size]| StepParams {
            start_time,
            next_step_time,
            step_duration,
            step_size,
        },
    );
    let each = (vec(share, 0..4), pace, "(next)?", 0..=100i64).prop_map(
        |(mut revisions, step_params, tag, percent)| {
            // Shares that add up get past the first check, however odd each of them is.
            let missing = revisions
                .iter()
                .fold(percent, |rest, share| rest.wrapping_sub(share.percent));
            revisions
                .iter_mut()
                .take(1)
                .for_each(|share| share.percent = share.percent.wrapping_add(missing));
            ConfigurationRollout {
                configuration_name: "web".into(),
                tag: tag.into(),
                percent,
                revisions,
                step_params,
            }
        },
    );
    vec(each, 0..3).prop_map(|configurations| Rollout { configurations })
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn planning_twice_changes_nothing(documents in any_input()) {
        let first = planned(&documents, None, None);
        prop_assert!(!first.has_errors(), "{:?}", first.diagnostics);
        let second = planned(&documents, Some(dump(&first)), None);
        prop_assert!(!Review::of(&second, &[]).differs());
        prop_assert_eq!(dump(&second), dump(&first));
    }

    #[test]
    fn the_order_of_the_input_does_not_matter((documents, shuffled) in any_input().prop_flat_map(|documents| (Just(documents.clone()), Just(documents).prop_shuffle()))) {
        prop_assert_eq!(dump(&planned(&documents, None, None)), dump(&planned(&shuffled, None, None)));
    }

    /// Each step is a new version or not, a share for the latest Revision, and a pause.
    #[test]
    fn over_any_history_the_splits_sum_to_100_and_the_rollout_ends(history in vec((any::<bool>(), 1..=100i64, 0..200i64), 1..6)) {
        let mut live = dump(&planned(&[service("web", 1, json!([]))], None, Some(START)));
        live = dump(&planned(&[service("web", 2, json!([]))], Some(live), Some(START)));
        let (mut version, mut now, mut applied) = (2, START + 400 * SECOND, service("web", 2, json!([])));
        for (is_new, share, pause) in history {
            let next = service("web", version + u8::from(is_new), json!([{"percent": share}, {"revisionName": "web-00001", "percent": 100 - share}]));
            now += pause * SECOND;
            let plan = planned(std::slice::from_ref(&next), Some(live.clone()), Some(now));
            // A change that would crash the controller is not applied.
            if plan.diagnostics.iter().any(|found| found.code.name() == "rollout-crash") {
                continue;
            }
            prop_assert!(!plan.has_errors(), "{:?}", plan.diagnostics);
            let ingress = plan.objects().find(|object| object.key.kind == Kind::Ingress).unwrap();
            let splits = ingress.spec()["rules"][0]["http"]["paths"][0]["splits"].items();
            prop_assert_eq!(splits.iter().map(|split| split["percent"].int()).sum::<i64>(), 100);
            for timeline in timelines(&plan) {
                prop_assert!(timeline.steps.iter().all(|(_, split)| split.iter().map(|each| each.percent).sum::<i64>() == share));
                prop_assert_eq!(timeline.steps.last().unwrap().1.len(), 1);
            }
            (version, live, applied) = (version + u8::from(is_new), dump(&plan), next);
        }
        let later = planned(&[applied], Some(live), Some(now + 3600 * SECOND));
        prop_assert!(timelines(&later).is_empty() && !later.has_errors());
    }

    #[test]
    fn no_live_annotation_causes_a_panic(stored in any_rollout(), version in 1..3u8, now in prop::option::of(Just(START))) {
        let first = planned(&[service("web", 1, json!([]))], None, None);
        let mut text = Vec::new();
        let damaged = first.objects().cloned().map(|mut object| {
            object.set_annotation(ROLLOUT, (object.key.kind == Kind::Ingress).then(|| stored.to_annotation()));
            object.body
        });
        objects::write_yaml(damaged, &mut text).unwrap();
        let plan = planned(&[service("web", version, json!([]))], String::from_utf8(text).ok(), now);
        let outcome = Outcome::new(vec![Review::of(&plan, &[])], Default::default(), Vec::new());
        prop_assert!(!text::lines(&Redacted::new(outcome.clone()), Detail::Full).is_empty());
        prop_assert!(!rollout::lines(&timelines(&plan)).is_empty());
    }
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn what_is_written_reads_back(value in any_value()) {
        let wrapped = Value::Map([("v".into(), value)].into_iter().collect());
        let mut text = String::new();
        yaml::write(&wrapped, &mut text);
        let documents = yaml::read(&Source::new("in.yaml", text.clone()));
        prop_assert_eq!(documents.into_iter().map(|document| document.unwrap().value).collect::<Vec<_>>(), [wrapped], "{}", text);
    }

    #[test]
    fn any_rollout_steps_to_an_end(goal in any_rollout(), mut previous in any_rollout(), now in any::<i64>()) {
        previous.observe_ready(now, 300.0);
        previous.catch_up(now);
        for each in goal.step(&previous, Clock { now, runs: true }).unwrap_or_default().configurations {
            prop_assert!(each.future().count() <= 100);
        }
    }
}
