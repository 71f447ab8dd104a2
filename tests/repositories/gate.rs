//! Risks, and the gate that fails on them.

use super::kit::*;

const LABEL: &str = "networking.knative.dev/visibility";

fn private(manifest: Manifest) -> Manifest {
    manifest.set("metadata.labels", json!({LABEL: "cluster-local"}))
}

fn feed(tag: &str, traffic: serde_json::Value) -> Manifest {
    service("feed", tag).set("spec.traffic", traffic)
}

fn pin(revision: &str, percent: i64) -> serde_json::Value {
    json!({"revisionName": revision, "percent": percent})
}

fn latest(percent: i64) -> serde_json::Value {
    json!({"latestRevision": true, "percent": percent})
}

fn tagged(mut target: serde_json::Value, tag: &str) -> serde_json::Value {
    target["tag"] = tag.into();
    target
}

fn domain(name: &str) -> Manifest {
    settings("config-domain", json!({name: ""}))
}

fn mapping(target: &str) -> Manifest {
    let reference =
        json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": target});
    object(
        "serving.knative.dev/v1beta1",
        "DomainMapping",
        "www.example.org",
    )
    .set("spec.ref", reference)
}

/// Each as `RISK NAME`, with the file in place of the name where it has none.
fn risks(repo: &Repo, line: &str) -> Vec<String> {
    let run = repo.run(&format!("{line} -o json"));
    assert!(![2, 3].contains(&run.code), "{}", run.screen());
    let name = |it: &serde_json::Value| {
        let name = it["name"].as_str().or(it["file"].as_str()).unwrap();
        format!("{} {name}", it["risk"].as_str().unwrap())
    };
    run.list("risks").iter().map(name).collect()
}

fn changed(before: &[Manifest], after: &[Manifest]) -> Repo {
    let repo = Repo::new();
    repo.put("all.yaml", documents(before));
    repo.commit();
    repo.put("all.yaml", documents(after));
    repo
}

type Row = (
    &'static str,
    Vec<Manifest>,
    Vec<Manifest>,
    &'static [&'static str],
);

fn assert_each(context: &[Manifest], rows: Vec<Row>) {
    for (case, before, after, want) in rows {
        let repo = changed(&[context, &before].concat(), &[context, &after].concat());
        assert_eq!(risks(&repo, DIFF), want, "{case}");
        assert_eq!(risks(&repo, CHECK), want, "{case}");
    }
}

#[test]
fn hosts_that_come_and_go_are_risks_whether_or_not_the_domain_is_known() {
    let plain = || service("feed", "v1");
    let with_tag = || feed("v1", json!([tagged(latest(100), "blue")]));
    let other = || service("other", "v1");
    let claims = settings(
        "config-network",
        json!({"autocreate-cluster-domain-claims": "true"}),
    );
    for context in [
        vec![other(), claims.clone(), domain("example.org")],
        vec![other(), claims],
    ] {
        #[rustfmt::skip]
        let rows: Vec<Row> = vec![
            ("a new image", vec![plain()], vec![service("feed", "v2")], &[]),
            ("born private", vec![], vec![private(plain())], &[]),
            ("born public", vec![], vec![plain()], &["public feed"]),
            ("label dropped", vec![private(plain())], vec![plain()], &["public feed"]),
            ("label added", vec![plain()], vec![private(plain())], &["url-lost feed"]),
            ("tag added", vec![plain()], vec![with_tag()], &["public feed"]),
            ("private tag added", vec![private(plain())], vec![private(with_tag())], &[]),
            ("private tag removed", vec![private(with_tag())], vec![private(plain())], &["url-lost feed"]),
            ("deleted", vec![plain()], vec![], &["delete feed", "url-lost feed"]),
            ("moved", vec![private(plain())], vec![private(plain()).within("else")], &["delete feed", "url-lost feed"]),
            ("mapped", vec![private(plain())], vec![private(plain()), mapping("feed")], &["public www.example.org"]),
            ("unmapped", vec![plain(), mapping("feed")], vec![plain()], &["delete www.example.org", "url-lost www.example.org"]),
            ("pointed at a private Service", vec![private(plain()), mapping("other")], vec![private(plain()), mapping("feed")], &["public www.example.org"]),
            ("pointed at a public Service", vec![plain(), mapping("other")], vec![plain(), mapping("feed")], &[]),
        ];
        assert_each(&context, rows);
    }
}

#[test]
fn settings_expose_hosts_and_take_them_away() {
    let tls = |value| settings("config-network", json!({"external-domain-tls": value}));
    let queue = |image| settings("config-deployment", json!({"queue-sidecar-image": image}));
    #[rustfmt::skip]
    let rows: Vec<Row> = vec![
        ("first domain", vec![domain("svc.cluster.local")], vec![domain("example.org")], &["public feed"]),
        ("other domain", vec![domain("example.org")], vec![domain("example.net")], &["public feed", "url-lost feed"]),
        ("https", vec![domain("example.org"), tls("Disabled")], vec![domain("example.org"), tls("Enabled")], &[]),
        ("no public domain", vec![domain("svc.cluster.local")], vec![domain("svc.cluster.local"), service("new", "v1")], &[]),
        ("queue-proxy", vec![queue("registry.example/queue:v1")], vec![queue("registry.example/queue:v2")], &["restart feed"]),
    ];
    assert_each(&[service("feed", "v1")], rows);
    let repo = changed(&[private(service("feed", "v1"))], &[service("feed", "v1")]);
    assert_eq!(risks(&repo, &format!("{DIFF} --default-settings")), NONE);
}

#[test]
fn traffic_is_a_risk_unless_it_follows_the_latest() {
    let old = "feed-00007";
    let one = |tag, traffic| vec![private(feed(tag, traffic))];
    let canary = |percent: i64| json!([pin(old, 100 - percent), latest(percent)]);
    let blue = |revision| json!([latest(100), tagged(pin(revision, 0), "blue")]);
    #[rustfmt::skip]
    let rows: Vec<Row> = vec![
        ("a canary starts", one("v1", json!([latest(100)])), one("v2", canary(10)), &["traffic feed"]),
        ("a canary grows", one("v2", canary(10)), one("v2", canary(50)), &["traffic feed"]),
        ("a canary ends", one("v2", canary(10)), one("v2", json!([latest(100)])), &["traffic feed"]),
        ("a new image in a canary", one("v2", canary(10)), one("v3", canary(10)), &[]),
        ("a new image with no traffic", one("v1", json!([latest(100)])), one("v2", canary(0)), &[]),
        ("a rollback", one("v2", json!([latest(100)])), one("v2", json!([pin(old, 100)])), &["traffic feed"]),
        ("reordered", one("v2", canary(10)), one("v2", json!([latest(10), pin(old, 90)])), &[]),
        ("a tag moves", one("v2", blue(old)), one("v2", blue("feed-00005")), &["traffic feed"]),
    ];
    assert_each(&[], rows);
}

#[test]
fn the_gate_fails_on_the_chosen_risks_after_errors() {
    let repo = changed(
        &[domain("example.org"), private(service("feed", "v1"))],
        &[domain("example.org"), service("feed", "v1")],
    );
    repo.says(&format!("{DIFF} --fail-on delete,traffic"), 1);
    repo.says(&format!("{CHECK} --fail-on delete"), 0);
    for command in [DIFF, CHECK] {
        let formats = if command == DIFF {
            &DIFF_FORMATS[..]
        } else {
            &["text", "json", "github", "sarif", "gitlab"]
        };
        for format in formats {
            let said = repo.says(&format!("{command} --fail-on delete,public -o {format}"), 4);
            assert_has(&said, "Blocked by the risk `public`: ");
            assert_has(&said, ".example.org)");
        }
    }
    repo.says(
        &format!("{DIFF} --fail-on public --exit-zero --ignore '*'"),
        4,
    );
    assert_has(
        &repo.says("knplan check --fail-on public", 2),
        "nothing to compare with",
    );
    assert_has(
        &repo.says(&format!("{DIFF} --fail-on pubic"), 2),
        "`url-lost`",
    );
    assert!(repo.json("knplan check", 0).json().get("risks").is_none());
    repo.put("bad.yaml", service("bad", "v1").refused());
    repo.says(&format!("{DIFF} --fail-on public"), 3);
    repo.says(&format!("{CHECK} --fail-on public"), 3);
}

#[test]
fn live_state_has_risks_too() {
    let repo = Repo::new();
    repo.put(
        "app/feed.yaml",
        documents(&[domain("example.org"), private(service("feed", "v1"))]),
    );
    repo.sh("knplan render --all app > ../live.yaml");
    let diff = "knplan diff app --live ../live.yaml";
    assert_eq!(risks(&repo, diff), NONE);
    repo.put(
        "app/feed.yaml",
        documents(&[domain("example.org"), service("feed", "v1")]),
    );
    assert_eq!(risks(&repo, diff), ["public feed"]);
    repo.says(&format!("{diff} --fail-on public"), 4);
}

#[test]
fn a_file_that_is_not_planned_is_a_risk() {
    let repo = changed(&[service("feed", "${A}")], &[service("feed", "${B}")]);
    assert_eq!(risks(&repo, DIFF), ["not-planned all.yaml"]);
    assert_has(
        &repo.says(
            &format!("{DIFF} --fail-on not-planned --allow not-planned"),
            4,
        ),
        "all.yaml",
    );
}

/// A private Service in `prod`, which the working tree makes public.
fn exposing(options: &str) -> Repo {
    let repo = Repo::new();
    repo.put("prod/feed.yaml", private(service("feed", "v1")));
    repo.put("calm/other.yaml", private(service("other", "v1")));
    repo.put("knplan.yaml", options);
    repo.commit();
    repo.put("prod/feed.yaml", service("feed", "v1"));
    repo
}

#[test]
fn no_edit_of_the_options_opens_the_gate() {
    let bases = [
        "failOn: [public]",
        "{failOn: public, paths: [prod, calm]}",
        "environments: [{name: prod, paths: [prod, calm], failOn: [public]}]",
        "{failOn: [public], unknownKey: 1}",
    ];
    let heads = [
        "",
        "failOn: [delete]",
        "exclude: [prod]",
        "ignore: ['*']",
        "paths: [calm]",
        "defaultSettings: true",
        "config: [local.txt]",
        "environments: [{name: prod, paths: [calm]}]",
        "environments: [{name: renamed, paths: [prod, calm]}]",
        "environments: [{name: other, paths: [calm]}]",
    ];
    for base in bases {
        let repo = exposing(base);
        repo.put("local.txt", domain("svc.cluster.local"));
        for head in heads {
            println!("{base} -> {head}");
            repo.put("knplan.yaml", head);
            let said = repo.says(DIFF, 4);
            assert_has(&said, "Blocked by the risk `public`");
            assert_lacks(&said, "No changes");
        }
        repo.sh("rm knplan.yaml");
        repo.says(CHECK, 4);
    }
}

#[test]
fn a_new_list_of_environments_does_not_hide_one_that_was_found() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", private(service("feed", "v1")));
    repo.put("calm/other.yaml", private(service("other", "v1")));
    repo.put(
        "argo/feed.yaml",
        application("feed", "apps").set(
            "spec.destination",
            json!({"name": "prod", "namespace": "shop"}),
        ),
    );
    repo.commit();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put(
        "knplan.yaml",
        "environments: [{name: prod, paths: [calm]}, {name: new, paths: [calm]}]",
    );
    repo.says(&format!("{DIFF} --env prod --fail-on public"), 4);
    repo.says(&format!("{DIFF} --env new --fail-on public"), 0);
}

#[test]
fn a_new_dump_does_not_take_the_place_of_the_base() {
    let repo = exposing("failOn: [public]");
    repo.sh("knplan render --all > dump.txt");
    repo.put("knplan.yaml", "live: dump.txt");
    repo.says("knplan diff", 4);
    repo.commit();
    repo.says("knplan diff", 0);
}

#[test]
fn the_header_of_a_snapshot_hides_only_a_child() {
    let repo = Repo::new();
    // Tools such as kapp keep a copy of the manifest in an annotation, which reaches the children.
    let copy = r#"{"apiVersion":"serving.knative.dev/v1","kind":"Service","metadata":{}}"#;
    repo.put(
        "other.yaml",
        service("other", "v1").annotated("example.org/original", copy),
    );
    repo.commit();
    repo.says("knplan snapshot", 1);
    repo.says(DIFF, 0);
    let child = repo.read("snapshots/default/other/ingress.yaml");
    assert_has(&child, copy);
    let (header, feed) = (child.lines().next().unwrap(), service("feed", "v1"));
    for text in [format!("{header}\n{feed}"), format!("{child}---\n{feed}")] {
        repo.put("feed.yaml", text);
        repo.says(&format!("{DIFF} --fail-on public"), 4);
    }
}

#[test]
fn a_hidden_risk_is_named_even_with_no_gate() {
    let repo = exposing("");
    repo.put("knplan.yaml", "exclude: [prod]");
    assert_eq!(risks(&repo, DIFF), ["public feed"]);
    assert_has(
        &repo.run(DIFF).stdout,
        "which the edit of knplan.yaml hides",
    );
    repo.commit();
    repo.put("prod/feed.yaml", "");
    assert_eq!(risks(&repo, DIFF), NONE);
}

#[test]
fn an_error_cannot_stop_the_second_plan_in_silence() {
    let repo = exposing("failOn: [public]");
    repo.put(
        "prod/broken.yaml",
        format!("{}  : [", service("broken", "v1")),
    );
    repo.put("knplan.yaml", "{failOn: [public], exclude: [prod]}");
    assert_has(&repo.says(DIFF, 2), "with the base's knplan.yaml");
}

#[test]
fn moving_listed_files_is_no_risk() {
    let options = |paths, config| {
        format!(
            "failOn: [public, delete, url-lost, not-planned]\nenvironments: [{{name: prod, paths: {paths}, config: [{config}]}}]"
        )
    };
    let repo = Repo::new();
    repo.put("old/feed.yaml", service("feed", "v1"));
    repo.put("old/other.yaml", service("other", "v1"));
    repo.put("a.yaml", domain("example.org"));
    repo.put("knplan.yaml", options("[old]", "a.yaml"));
    repo.commit();
    repo.sh("mkdir new && mv old/feed.yaml new && mv a.yaml b.yaml");
    repo.put("knplan.yaml", options("[old, new]", "b.yaml"));
    repo.says(DIFF, 0);
    repo.sh("mv old/other.yaml new && rmdir old");
    repo.put("knplan.yaml", options("[new]", "b.yaml"));
    repo.says(DIFF, 0);
}

#[test]
fn an_environment_has_a_gate_of_its_own() {
    let repo = Repo::new();
    for name in ["dev", "prod"] {
        repo.put(&format!("{name}/feed.yaml"), private(service("feed", "v1")));
    }
    repo.put(
        "knplan.yaml",
        "environments: [{name: dev, paths: [dev]}, {name: prod, paths: [prod], failOn: [public]}]",
    );
    repo.commit();
    repo.put("dev/feed.yaml", service("feed", "v1"));
    repo.says(DIFF, 1);
    repo.put("prod/feed.yaml", service("feed", "v1"));
    assert_has(&repo.says(DIFF, 4), "/feed (in prod).");
    let blocks = |it: &serde_json::Value| format!("{} {}", it["environment"], it["blocks"]);
    let found = Vec::from_iter(repo.json(DIFF, 4).list("risks").iter().map(blocks));
    assert_eq!(found, [r#""dev" false"#, r#""prod" true"#]);
}

#[test]
fn a_warning_is_allowed_for_some_objects() {
    let repo = Repo::new();
    let nightly =
        ["nightly-a", "nightly-b", "feed"].map(|name| service(name, "latest").within("shop"));
    repo.put("dev/all.yaml", documents(&nightly));
    repo.put("prod/all.yaml", documents(&nightly));
    let check = |entry: &str, flags: &str| {
        let environments = "environments: [{name: dev, paths: [dev]}, {name: prod, paths: [prod]}]";
        repo.put(
            "knplan.yaml",
            format!("{environments}\nallow:\n- assumed-settings\n- {{reason: why, {entry}}}\n"),
        );
        let describe = |it: &serde_json::Value| match it["name"].as_str() {
            Some(name) => format!("{name} {}", it["environments"][0].as_str().unwrap_or("-")),
            None => format!("{} {}", it["code"].as_str().unwrap(), it["line"]),
        };
        Vec::from_iter(
            repo.json(&format!("knplan check {flags}"), 0)
                .list("diagnostics")
                .iter()
                .map(describe),
        )
    };
    assert_eq!(check("code: latest-tag", ""), NONE);
    assert_eq!(check("code: latest-tag, object: shop/*", ""), NONE);
    assert_eq!(
        check("code: latest-tag, object: shop/nightly-*", ""),
        ["feed dev", "feed prod"]
    );
    assert_eq!(
        check("code: latest-tag, object: nightly-*", ""),
        ["feed dev", "feed prod"]
    );
    assert_eq!(
        check("code: latest-tag, object: '*', environment: d*", ""),
        ["nightly-a prod", "nightly-b prod", "feed prod"]
    );
    for unused in [
        "code: latest-tag, object: else/feed",
        "code: slow-start, object: feed",
        "code: latest-tag, object: feed, environment: edge",
    ] {
        assert_eq!(
            check(unused, "").last().unwrap(),
            "unused-allow 4",
            "{unused}"
        );
        assert_eq!(check(unused, "--env dev").len(), 3, "{unused}");
    }
    assert_eq!(check("code: stale-pods, object: feed", "").len(), 6);
}

#[test]
fn a_bad_entry_of_allow_is_refused() {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1").refused());
    for (entry, text) in [
        ("{code: latest-tag, object: feed}", "has no `reason`"),
        ("{object: feed, reason: why}", "has no `code`"),
        ("{code: latest-tag, environment: prod}", "has no `object`"),
        (
            "{code: latest-tag, object: Service/shop/feed, reason: why}",
            "NAMESPACE/NAME",
        ),
        (
            "{code: latest-tag, objects: feed}",
            "did you mean `object`?",
        ),
        ("{code: latest-tga}", "did you mean `latest-tag`?"),
    ] {
        repo.put("knplan.yaml", format!("allow: [{entry}]"));
        assert_has(&repo.says("knplan check", 2), text);
    }
    repo.put(
        "knplan.yaml",
        "allow: [{code: reserved, object: feed, reason: an error stays}]",
    );
    repo.says("knplan check", 3);
}

#[test]
fn check_counts_the_errors_of_the_base_in_one_line() {
    let old =
        Vec::from_iter((0..20).map(|number| service(&format!("old-{number}"), "v1").refused()));
    let with = |tag| [&old[..], &[service("feed", tag)]].concat();
    let said = changed(&with("v1"), &with("v2")).says(CHECK, 0);
    assert_has(&said, "20 errors");
    assert!(said.lines().count() <= 3, "{said}");
}

#[test]
fn moved_files_keep_the_gate_of_their_environment() {
    let calm = "{name: calm, paths: [calm]}";
    let repo = exposing(&format!(
        "environments: [{calm}, {{name: prod, paths: [prod], failOn: [public]}}]"
    ));
    repo.sh("mv prod live");
    for options in [
        format!("environments: [{calm}, {{name: live, paths: [live]}}]"),
        "environments: [{name: calm, paths: [calm, live]}]".to_owned(),
    ] {
        repo.put("knplan.yaml", options);
        assert_has(&repo.says(DIFF, 4), "Blocked by the risk `public`");
    }
}

#[test]
fn a_removed_environment_leaves_no_file_unplanned() {
    let dev = "{name: dev, paths: [apps]}";
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("eu/other.yaml", service("other", "v1"));
    repo.put(
        "knplan.yaml",
        format!("environments: [{dev}, {{name: eu, paths: [apps, eu]}}]"),
    );
    repo.commit();
    repo.sh("rm -r eu");
    repo.put("apps/feed.yaml", service("feed", "v2"));
    repo.put("knplan.yaml", format!("environments: [{dev}]"));
    repo.says(&format!("{DIFF} --fail-on not-planned"), 1);
}

#[test]
fn a_deleted_service_loses_its_url_even_if_knative_would_refuse_it() {
    let refused = service("feed", "v1").set("spec.template.spec.containerConcurrency", json!(-1));
    let other = service("other", "v1");
    let repo = changed(&[refused, other.clone()], &[other]);
    assert_eq!(risks(&repo, DIFF), ["delete feed", "url-lost feed"]);
}

#[test]
fn the_heads_fail_on_covers_an_environment_that_the_change_removes() {
    let repo = Repo::new();
    repo.put("a/feed.yaml", service("feed", "v1"));
    repo.put("b/mail.yaml", service("mail", "v1"));
    let first = "environments:\n- {name: a, paths: [a]}\n";
    repo.put("knplan.yaml", format!("{first}- {{name: b, paths: [b]}}\n"));
    repo.commit();
    repo.put("knplan.yaml", format!("failOn: [delete]\n{first}"));
    assert!(repo.says(DIFF, 4).contains("`delete`"));
}
