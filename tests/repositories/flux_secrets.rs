//! A value from a Secret takes part in the plan and is never printed. What SOPS holds is unknown.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

const VARIABLES: &str = "clusters/prod/vars.yaml";

fn with_secret(feed: &Manifest, value: &str) -> Repo {
    let from = json!([{"kind": "Secret", "name": "vars"}]);
    let repo = bootstrapped(&flux("apps", "./apps").set("spec.postBuild.substituteFrom", from));
    repo.put(VARIABLES, secret("vars", json!({"KEY": value})));
    repo.put("apps/feed.yaml", feed.clone().within("news"));
    repo.commit();
    repo
}

#[track_caller]
fn assert_never_printed(repo: &Repo, words: &[&str]) {
    let mut lines = vec![
        "knplan render --all".to_owned(),
        "knplan render -o json".to_owned(),
        "knplan check".to_owned(),
        "knplan check -o json".to_owned(),
        "knplan check -o github".to_owned(),
        "knplan list -o json".to_owned(),
        "knplan rollout --base HEAD".to_owned(),
        "knplan snapshot; grep -r . snapshots; rm -rf snapshots".to_owned(),
    ];
    lines.extend(DIFF_FORMATS.map(|format| format!("{DIFF} --detail full -o {format}")));
    for line in lines {
        let screen = repo.run(&line).screen().to_lowercase();
        for word in words {
            assert!(!screen.contains(word), "`{line}` prints {word}:\n{screen}");
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_secret_changes_the_plan_wherever_it_goes_and_is_not_printed() {
    require("kustomize");
    let feed = || service("feed", "v1");
    for manifest in [
        feed().env("URL", "db://me:${KEY}@db"),
        feed().env("PART", "x${KEY:0:7}${KEY^^}"),
        feed().container("readinessProbe.httpGet.path", "/${KEY}"),
        service("feed", "${KEY}"),
        feed().set(
            "spec.traffic",
            json!([{"latestRevision": true, "percent": 100, "tag": "${KEY}"}]),
        ),
    ] {
        let repo = with_secret(&manifest, "walrus1tusk");
        repo.edit(VARIABLES, "walrus1tusk", "narwhal2horn");
        assert_eq!(repo.changed(), ["change news/feed"], "{manifest}");
        assert_never_printed(&repo, &["walrus", "narwhal"]);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_short_secret_is_hidden_and_the_same_text_elsewhere_is_not() {
    require("kustomize");
    let repo = with_secret(&service("feed", "v1").env("PIN", "pin-${KEY}"), "e");
    repo.put(VARIABLES, secret("vars", json!({"KEY": "v1"})));
    assert_eq!(repo.changed(), ["change news/feed"]);
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
    assert_never_printed(&repo, &["pin-e", "pin-v1"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_refused_secret_is_not_quoted() {
    require("kustomize");
    let scale = json!({"autoscaling.knative.dev/window": "${KEY}"});
    let feed = || service("feed", "v1");
    for (manifest, good, bad) in [
        (
            feed().set("spec.template.metadata.annotations", scale),
            "60s",
            "walrus",
        ),
        (feed().env("PIN", "${KEY}"), "text", "73914682"),
        (feed().env("PIN", "${KEY}"), "text", "*walrus"),
        (feed().env("PIN", "${KEY}"), "text", "{walrus: tusk}"),
    ] {
        let repo = with_secret(&manifest, good);
        repo.put(VARIABLES, secret("vars", json!({"KEY": bad})));
        assert!(matches!(repo.run(CHECK).code, 2 | 3), "{bad}");
        assert_never_printed(&repo, &["walrus", "73914682"]);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn an_encoded_secret_is_the_same_as_a_plain_one() {
    require("kustomize");
    let repo = with_secret(&service("feed", "v1").env("KEY", "${KEY}"), "walrus");
    let encoded = object("v1", "Secret", "vars").within("flux-system");
    repo.put(VARIABLES, encoded.set("data.KEY", "d2FscnVz"));
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
    assert_never_printed(&repo, &["walrus", "d2fscnvz"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_dump_that_holds_the_secret_is_compared_and_not_printed() {
    require("kustomize");
    let repo = with_secret(&service("feed", "v1").env("KEY", "${KEY}"), "walrus");
    repo.put(
        "../feed.yaml",
        service("feed", "v1").within("news").env("KEY", "walrus"),
    );
    repo.sh("knplan render --all ../feed.yaml > ../live.yaml");
    repo.says("knplan diff --live ../live.yaml", 0);

    repo.edit(VARIABLES, "walrus", "narwhal");
    for format in DIFF_FORMATS {
        let screen = repo.says(
            &format!("knplan diff --live ../live.yaml --detail full -o {format}"),
            1,
        );
        assert_lacks(&screen, "narwhal");
        assert_lacks(&screen, "walrus");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn what_sops_holds_is_neither_refused_nor_planned_as_its_cipher() {
    require("kustomize");
    let cipher = |data| format!("ENC[AES256_GCM,data:{data},iv:aXY=,tag:dGFn,type:str]");
    let encrypted =
        |data| secret("vars", json!({"KEY": cipher(data)})).set("sops.mac", cipher("bWFj"));
    let repo = with_secret(&service("feed", "${KEY}"), "unused");
    repo.put(VARIABLES, encrypted("b2xk"));
    repo.commit();
    assert_has(&repo.says("knplan check", 0), "encrypted");
    repo.says(DIFF, 0);
    repo.put(VARIABLES, encrypted("bmV3"));
    assert_lacks(&repo.says(DIFF, 1), "No changes");
    assert_never_printed(&repo, &["aes256"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_releases_values_from_a_secret_are_not_printed() {
    require("kustomize");
    require("helm");
    for (from, old) in [
        (
            json!({"kind": "Secret", "name": "vars", "valuesKey": "KEY"}),
            "key: walrus",
        ),
        (
            json!({"kind": "Secret", "name": "vars", "valuesKey": "KEY", "targetPath": "key"}),
            "walrus",
        ),
    ] {
        let repo =
            bootstrapped(&helm_release("feed", "./chart").set("spec.valuesFrom", json!([from])));
        repo.chart("chart", "feed");
        let template =
            service("feed", "v1").env("KEY", "{{ .Values.key }} {{ .Values.key | b64enc }}");
        repo.put("chart/templates/service.yaml", template);
        repo.put(VARIABLES, secret("vars", json!({"KEY": old})));
        repo.commit();
        repo.edit(VARIABLES, "walrus", "narwhal");
        assert_eq!(repo.changed(), ["change flux-system/feed"]);
        assert_never_printed(&repo, &["walrus", "narwhal", "d2fscnvz"]);
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_secrets_value_stays_hidden_when_the_release_repeats_it() {
    require("kustomize");
    require("helm");
    let from = json!([{"kind": "Secret", "name": "vars", "valuesKey": "KEY"}]);
    let release = helm_release("feed", "./chart")
        .set("spec.valuesFrom", from)
        .set("spec.values", json!({"key": "walrus"}));
    let repo = bootstrapped(&release);
    repo.chart("chart", "feed");
    let template = service("feed", "v1").env("KEY", "{{ .Values.key | replace `a` `4` }}");
    repo.put("chart/templates/service.yaml", template);
    repo.put(VARIABLES, secret("vars", json!({"KEY": "key: walrus\n"})));
    let rendered = repo.says("knplan render", 0);
    assert!(rendered.contains("name: KEY") && !rendered.contains("w4lrus"));
}

#[test]
#[ignore = "needs kustomize"]
fn a_secret_that_passes_through_a_config_map_is_not_printed() {
    require("kustomize");
    let repo = with_secret(&service("mail", "v1"), "walrus");
    let from = json!([{"kind": "ConfigMap", "name": "derived"}]);
    repo.put(
        "apps/derived.yaml",
        config_map("derived", json!({"URL": "db://me${KEY}"})),
    );
    repo.put(
        "apps/inner.yaml",
        flux("inner", "./inner").set("spec.postBuild.substituteFrom", from),
    );
    repo.put(
        "inner/feed.yaml",
        service("feed", "v1").within("news").env("URL", "${URL}"),
    );
    repo.commit();
    repo.edit(VARIABLES, "walrus", "narwhal");
    assert_eq!(repo.changed(), ["change news/feed"]);
    assert_never_printed(&repo, &["walrus", "narwhal"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn what_a_chart_makes_of_a_secret_is_not_printed() {
    require("kustomize");
    require("helm");
    let from = json!([{"kind": "Secret", "name": "vars", "valuesKey": "KEY"}]);
    let repo = bootstrapped(&helm_release("feed", "./chart").set("spec.valuesFrom", from));
    repo.chart("chart", "feed");
    let variables = json!([
        {"name": "CUT", "value": "{{ .Values.key | upper | trunc 9 }}"},
        {"name": "URL", "value": "db://me:{{ .Values.key }}@db"},
        {"name": "TEAM", "value": "press"},
    ]);
    let template = service("feed", "v1").container("env", variables);
    repo.put("chart/templates/service.yaml", template);
    repo.put(
        VARIABLES,
        secret("vars", json!({"KEY": "key: walrus-tusk-1"})),
    );
    repo.commit();
    repo.edit(VARIABLES, "walrus-tusk-1", "narwhal-horn-2");
    assert_eq!(repo.changed(), ["change flux-system/feed"]);
    assert_never_printed(&repo, &["walrus", "narwhal"]);
    let rendered = repo.says("knplan render", 0);
    assert_has(&rendered, "db://me:(secret key)@db");
    assert_has(&rendered, "press");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_changed_ciphertext_is_seen_through_a_release() {
    require("kustomize");
    require("helm");
    let release = helm_release("feed", "./chart").set("spec.values.tag", "${KEY}");
    let repo = with_secret(
        &release.set("spec.chart.spec.sourceRef.namespace", "flux-system"),
        "ENC[old]",
    );
    repo.chart("chart", "feed");
    repo.commit();
    repo.says(DIFF, 0);
    repo.edit(VARIABLES, "old", "new");
    assert_has(&repo.says(DIFF, 1), "unknown-key-");
}
