//! Edits that could be hidden by a parent object, an object of the same name, or a plan with other values.

use super::kit::*;

type SetUp = fn(&Repo);
/// Its name, the repository, and an edit: a file, a text in it, and what that becomes.
type Row = (&'static str, SetUp, [&'static str; 3]);

/// Each edit has to give `code`, and a report with `text` in it.
fn assert_each(code: i32, text: &str, rows: &[Row]) {
    for (case, set_up, [file, from, to]) in rows {
        let repo = Repo::new();
        set_up(&repo);
        repo.commit();
        repo.edit(file, from, to);
        println!("{case}");
        assert_has(&repo.says(&format!("{DIFF} --offline"), code), text);
    }
}

fn in_cluster(name: &str, path: &str) -> Manifest {
    application(name, path).set("spec.destination.name", "in-cluster")
}

fn bootstrap(repo: &Repo) {
    repo.put("hub/sync.yaml", flux_sync("hub"));
}

/// Its Service is off by default.
fn optional_service(repo: &Repo) {
    repo.empty_chart("chart", json!([]));
    repo.put("chart/values.yaml", "serverless: false\ntag: v1\nsize: 1\n");
    let feed = service("feed", "TAG")
        .to_string()
        .replace("TAG", "{{ .Values.tag }}");
    repo.put(
        "chart/templates/feed.yaml",
        format!("{{{{ if .Values.serverless }}}}\n{feed}{{{{ end }}}}\n"),
    );
    repo.put(
        "chart/templates/map.yaml",
        config_map("map", json!({"a": "old"})),
    );
}

fn for_unknown_clusters(repo: &Repo, helm: serde_json::Value) {
    optional_service(repo);
    let template = application("{{name}}", "chart").set("spec.source.helm", helm);
    repo.put(
        "set.yaml",
        application_set(json!({"clusters": {}}), &template),
    );
}

fn with_inline_values(repo: &Repo) {
    for_unknown_clusters(
        repo,
        json!({"values": "serverless: true\nhost: {{name}}\n"}),
    );
}

fn with_encrypted_values(repo: &Repo) {
    optional_service(repo);
    bootstrap(repo);
    let from = json!([{"kind": "Secret", "name": "feed"}]);
    repo.put(
        "hub/feed.yaml",
        helm_release("feed", "./chart").set("spec.valuesFrom", from),
    );
    repo.put(
        "hub/secret.yaml",
        secret("feed", json!({"values.yaml": "ENC[AES256_GCM,data:aa]"})),
    );
}

fn with_helmfile(repo: &Repo) {
    optional_service(repo);
    repo.put("envs/prod/feed.yaml", "serverless: true\n");
    let release =
        "- name: feed\n  chart: ./chart\n  values:\n  - envs/{{ .Environment.Name }}/feed.yaml\n";
    repo.put("helmfile.yaml.gotmpl", format!("releases:\n{release}"));
}

fn app_of_apps(repo: &Repo, revision: &str) {
    repo.put("feed/feed.yaml", service("feed", "v1"));
    repo.put("apps/feed.yaml", application("feed", "feed"));
    repo.put("teams/news.yaml", application("news", "apps"));
    repo.put(
        "root.yaml",
        application("root", "teams").set("spec.source.targetRevision", revision),
    );
}

fn tenants(repo: &Repo) {
    bootstrap(repo);
    repo.put("feed/feed.yaml", service("feed", "v1"));
    repo.put("tenants/feed.yaml", flux("feed", "./feed"));
    repo.put(
        "hub/tenants.yaml",
        flux("tenants", "./tenants").set("spec.suspend", true),
    );
}

#[test]
#[ignore = "needs kustomize and helm"]
fn one_name_may_be_in_several_clusters() {
    require("kustomize");
    require("helm");
    fn spokes(repo: &Repo, parent: fn(&str) -> Manifest) {
        repo.chart("chart", "feed");
        for name in ["east", "west"] {
            let feed = in_cluster("feed", "chart")
                .set("spec.source.helm.valuesObject.tag", format!("{name}-1"));
            repo.put(&format!("{name}/feed.yaml"), feed);
            repo.put(&format!("hub/{name}.yaml"), parent(name));
        }
    }
    fn flux_spokes(repo: &Repo) {
        repo.chart("chart", "feed");
        bootstrap(repo);
        for name in ["east", "west"] {
            let from = json!([{"kind": "ConfigMap", "name": "feed"}]);
            let values = config_map("feed", json!({"values.yaml": format!("tag: {name}-1")}));
            let release = helm_release("feed", "./chart").set("spec.valuesFrom", from);
            repo.put(&format!("{name}/feed.yaml"), documents(&[release, values]));
            let parent = flux(name, name).set("spec.kubeConfig.secretRef.name", name);
            repo.put(&format!("hub/{name}.yaml"), parent);
        }
    }
    let layouts: [(&str, SetUp); 3] = [
        ("Flux's hub", flux_spokes),
        ("Argo CD's hub", |repo| {
            spokes(repo, |it| {
                application(it, it).set("spec.destination.name", it)
            })
        }),
        ("roots that name no cluster", |repo| {
            spokes(repo, |it| in_cluster(it, it))
        }),
    ];
    for (case, set_up) in layouts {
        assert_each(
            1,
            "-1 → new",
            &[
                (case, set_up, ["east/feed.yaml", "east-1", "new"]),
                (case, set_up, ["west/feed.yaml", "west-1", "new"]),
            ],
        );
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn what_happens_to_a_parent_happens_to_what_it_deploys() {
    require("kustomize");
    require("helm");
    assert_each(
        1,
        "warning[not-planned]",
        &[
            (
                "another branch",
                |it| app_of_apps(it, "HEAD"),
                ["root.yaml", "HEAD", "canary"],
            ),
            (
                "another unknown tag",
                |it| app_of_apps(it, "v8.0.0"),
                ["root.yaml", "v8", "v9"],
            ),
            (
                "another repository",
                |it| app_of_apps(it, "HEAD"),
                ["root.yaml", "press/site", "press/other"],
            ),
            (
                "resumed",
                tenants,
                ["hub/tenants.yaml", "suspend: true", "suspend: false"],
            ),
            (
                "Flux's source on a branch",
                tenants,
                ["hub/sync.yaml", "branch: main", "branch: canary"],
            ),
            (
                "Flux's source on a tag",
                tenants,
                ["hub/sync.yaml", "branch: main", "tag: v9.0.0"],
            ),
            (
                "the only source moves away",
                |repo| {
                    repo.put("feed/feed.yaml", service("feed", "v1"));
                    repo.put("app.yaml", application("feed", "feed"));
                },
                ["app.yaml", "press/site", "team/other"],
            ),
            (
                "the values' branch",
                |repo| {
                    repo.chart("chart", "feed");
                    repo.put("prod.yaml", "tag: v2\n");
                    let sources = json!([
                        {"repoURL": ORIGIN, "path": "chart", "helm": {"valueFiles": ["$values/prod.yaml"]}},
                        {"repoURL": ORIGIN, "targetRevision": "HEAD", "ref": "values"},
                    ]);
                    repo.put(
                        "app.yaml",
                        application("feed", "")
                            .without("spec", "source")
                            .set("spec.sources", sources),
                    );
                },
                ["app.yaml", "HEAD", "canary"],
            ),
        ],
    );
}

#[test]
fn what_an_unknown_parent_deployed_is_not_deleted() {
    let repo = Repo::new();
    app_of_apps(&repo, "HEAD");
    repo.commit();
    repo.edit("root.yaml", "HEAD", "v9.0.0");
    assert_eq!(repo.json(DIFF, 1).changes(), NONE);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_plan_with_other_values_hides_no_edit() {
    require("kustomize");
    require("helm");
    let tag = ["chart/values.yaml", "v1", "v2"];
    assert_each(
        1,
        "warning[not-planned]",
        &[
            ("inline values", with_inline_values, tag),
            (
                "a parameter",
                |it| {
                    for_unknown_clusters(
                        it,
                        json!({"parameters": [{"name": "serverless", "value": "{{on}}"}]}),
                    )
                },
                tag,
            ),
            (
                "the second values file",
                |repo| {
                    for_unknown_clusters(repo, json!({"valueFiles": ["/envs/{{name}}.yaml"]}));
                    repo.put("envs/dev.yaml", "host: a\n");
                    repo.put("envs/prod.yaml", "host: b\nserverless: true\n");
                },
                tag,
            ),
            ("encrypted values", with_encrypted_values, tag),
            (
                "a plugin's arguments",
                |repo| {
                    optional_service(repo);
                    let plugin =
                        json!({"env": [{"name": "HELM_ARGS", "value": "--set serverless=true"}]});
                    repo.put(
                        "app.yaml",
                        application("feed", "chart").set("spec.source.plugin", plugin),
                    );
                },
                tag,
            ),
            (
                "helm-secrets",
                |repo| {
                    optional_service(repo);
                    repo.put("chart/secrets.yaml", "key: ENC[aa]\n");
                    repo.put(
                        "app.yaml",
                        application("feed", "chart").set(
                            "spec.source.helm.valueFiles",
                            json!(["secrets://secrets.yaml"]),
                        ),
                    );
                },
                tag,
            ),
            ("helmfile's chart", with_helmfile, tag),
            (
                "helmfile's values",
                with_helmfile,
                ["envs/prod/feed.yaml", "true", "false\nother: 1"],
            ),
            (
                "only an example",
                |repo| {
                    repo.chart("chart", "feed");
                    repo.put("chart/values.example.yaml", "tag: example\n");
                },
                tag,
            ),
            (
                "a values file that no Application has",
                |repo| {
                    repo.chart("chart", "feed");
                    repo.put("chart/values-prod.yaml", "size: 2\n");
                    repo.put(
                        "dev.yaml",
                        application("dev", "chart").set("spec.source.helm.values", "tag: dev"),
                    );
                },
                tag,
            ),
            (
                "a common layer",
                |repo| {
                    optional_service(repo);
                    repo.put("chart/values-common.yaml", "serverless: true\n");
                    repo.put("chart/values-prod.yaml", "tag: p1\n");
                },
                ["chart/values-prod.yaml", "p1", "p2"],
            ),
            (
                "a dependency's own values",
                |repo| {
                    repo.chart("chart", "feed");
                    repo.put("chart/values-prod.yaml", "tag: p1\n");
                    repo.empty_chart(
                        "all",
                        json!([{"name": "chart", "version": "*", "repository": "file://../chart"}]),
                    );
                },
                ["chart/values-prod.yaml", "p1", "p2"],
            ),
            (
                "production builds on staging",
                |repo| {
                    repo.base("base", "feed");
                    repo.kustomization(
                        "staging",
                        json!({"resources": ["../base"], "images": [retag("feed", "s1")]}),
                    );
                    repo.kustomization(
                        "prod",
                        json!({"resources": ["../staging"], "images": [retag("feed", "p1")]}),
                    );
                },
                ["staging/kustomization.yaml", "s1", "s2"],
            ),
            (
                "optional values, applied by hand",
                |repo| {
                    repo.chart("chart", "feed");
                    bootstrap(repo);
                    let from = json!([{"kind": "ConfigMap", "name": "feed", "optional": true}]);
                    repo.put(
                        "hub/feed.yaml",
                        helm_release("feed", "./chart").set("spec.valuesFrom", from),
                    );
                    repo.put(
                        "manual/feed.yaml",
                        config_map("feed", json!({"values.yaml": "tag: p1"})),
                    );
                },
                ["manual/feed.yaml", "p1", "p2"],
            ),
            (
                "a file that only the known Application leaves out",
                |repo| {
                    repo.put("feed/feed.yaml", service("feed", "v1"));
                    repo.put(
                        "dev.yaml",
                        application("dev", "feed")
                            .set("spec.source.directory.exclude", "feed.yaml"),
                    );
                    repo.put(
                        "set.yaml",
                        application_set(json!({"clusters": {}}), &application("{{name}}", "feed")),
                    );
                },
                ["feed/feed.yaml", "feed:v1", "feed:v2"],
            ),
        ],
    );
}

#[test]
#[ignore = "needs kustomize and helm"]
fn an_edit_that_affects_no_helm_release_is_no_change() {
    require("kustomize");
    require("helm");
    let size = ["chart/values.yaml", "size: 1", "size: 2"];
    assert_each(
        0,
        "No changes",
        &[
            ("a value that no template reads", with_inline_values, size),
            ("the same under helmfile", with_helmfile, size),
            (
                "a template of another kind",
                with_encrypted_values,
                ["chart/templates/map.yaml", "old", "new"],
            ),
            (
                "an Application that is a template",
                |repo| {
                    optional_service(repo);
                    repo.put(
                        "app.yaml",
                        application("feed", "chart")
                            .set("spec.source.helm.values", "tag: {{.TAG}}\n"),
                    );
                },
                size,
            ),
            (
                "a default that production overrides",
                |repo| {
                    repo.chart("chart", "feed");
                    repo.put("chart/values-prod.yaml", "tag: p1\n");
                },
                ["chart/values.yaml", "v1", "v2"],
            ),
        ],
    );
}

#[test]
#[ignore = "needs kustomize"]
fn an_object_that_nothing_lists_may_be_applied_by_hand() {
    require("kustomize");
    fn beside(repo: &Repo, content: impl std::fmt::Display) {
        repo.base("feed", "feed");
        repo.put("db/map.yaml", config_map("db", json!({})));
        repo.put("feed/app.yaml", content);
    }
    let edit = ["feed/app.yaml", "10m", "20m"];
    assert_each(
        1,
        "does not list it",
        &[(
            "of a Service",
            |it| beside(it, flux("feed", "./feed")),
            edit,
        )],
    );
    assert_each(
        0,
        "No changes",
        &[("of a database", |it| beside(it, flux("db", "./db")), edit)],
    );
    assert_each(
        1,
        "among its values",
        &[(
            "in values",
            |it| {
                beside(
                    it,
                    yaml(json!({"extraObjects": [flux("feed", "./feed").0]})),
                )
            },
            edit,
        )],
    );
}

#[test]
fn an_edit_behind_a_pinned_tag_is_held_back() {
    let repo = Repo::new();
    repo.put("feed/feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.sh("git tag stable");
    repo.put(
        "app.yaml",
        application("feed", "feed").set("spec.source.targetRevision", "stable"),
    );
    repo.commit();
    repo.put("feed/feed.yaml", service("feed", "v2"));
    assert_has(&repo.says(DIFF, 0), "is not deployed");
}

#[test]
fn a_link_on_the_way_to_a_source_is_planned() {
    let repo = Repo::new();
    repo.put("old/feed.yaml", service("feed", "v1").within("a"));
    repo.put("new/feed.yaml", service("feed", "v1").within("b"));
    repo.put("app.yaml", application("feed", "live"));
    repo.sh("ln -s old live");
    repo.commit();
    repo.sh("ln -sfn new live");
    assert_eq!(
        repo.json(DIFF, 1).list("files"),
        [json!({"file": "live", "state": "planned"})]
    );
}

#[test]
#[cfg(unix)]
#[ignore = "needs helm"]
fn values_behind_a_link_are_read_on_each_side() {
    require("helm");
    let repo = Repo::new();
    let remote = json!({"name": "knative-serving", "version": "1.0.0", "repository": "https://charts.invalid"});
    repo.empty_chart("chart", json!([remote]));
    repo.put("shared.yaml", "knative-serving:\n  domain: a.example\n");
    repo.sh("ln -sf ../shared.yaml chart/values.yaml");
    repo.commit();
    repo.edit("shared.yaml", "a.example", "b.example");
    let report = repo.says(&format!("{DIFF} --offline"), 1);
    assert!(report.contains("not planned"), "{report}");
}

#[test]
#[ignore = "needs helm"]
fn an_edit_of_a_chart_that_nests_without_end_is_not_planned() {
    require("helm");
    let repo = Repo::new();
    repo.empty_chart("chart", json!([]));
    let template = "chart/templates/next.yaml.tpl";
    repo.put(template, application("{{ .Release.Name }}x", "chart"));
    repo.put("argo/first.yaml", application("first", "chart"));
    repo.put("plain/feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.put(template, repo.read(template) + "# edited\n");
    assert!(repo.says(DIFF, 1).contains("levels of nesting"));
}
