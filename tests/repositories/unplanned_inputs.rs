//! What Argo CD or Flux deploys and knplan cannot plan keeps its inputs, and hides nothing from the layout.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

fn matrix_with_clusters(generator: serde_json::Value) -> serde_json::Value {
    json!({"matrix": {"generators": [{"clusters": {}}, {"git": generator}]}})
}

fn folders(pattern: &str) -> serde_json::Value {
    matrix_with_clusters(json!({"repoURL": ORIGIN, "directories": [{"path": pattern}]}))
}

/// Commits, writes the file, and says whether that is a change to something that is not planned.
fn is_named(repo: &Repo, file: &str, content: &str) -> bool {
    repo.commit();
    repo.put(file, content);
    let run = repo.run(&format!("{DIFF} -o json"));
    let changed = run.unplanned().iter().any(|it| it.ends_with("(changed)"));
    changed && run.problems().contains(&"warning[not-planned]".to_owned())
}

fn remote(chart: &str, helm: serde_json::Value) -> Manifest {
    let source = json!({"repoURL": "https://charts.invalid", "chart": chart, "targetRevision": 1.0, "helm": helm});
    application("remote", "").set("spec.source", source)
}

#[test]
#[ignore = "needs helm"]
fn a_generator_that_cannot_run_may_read_what_its_template_can_name() {
    require("helm");
    let template =
        application("{{path.basename}}", "chart").set("spec.destination.name", "{{name}}");
    let with = |helm| {
        application_set(
            folders("services/*/*"),
            &template.clone().set("spec.source.helm", helm),
        )
    };
    let patch = "spec:\n  source:\n    helm:\n      valueFiles:\n{{ if .x }}\n      - /{{ .path.path }}/{{ .x }}.yaml\n{{ end }}\n";
    for set in [
        with(json!({"valueFiles": ["/{{path}}/{{env}}.yaml"]})),
        with(json!({"valueFiles": ["../services/{{x}}.yaml"]})),
        with(json!({"fileParameters": [{"name": "a", "path": "/{{path}}/prod.yaml"}]})),
        with(json!({})).set("spec.templatePatch", patch),
    ] {
        let repo = Repo::new();
        repo.chart("chart", "feed");
        repo.put("services/news/feed/prod.yaml", "tag: v1\n");
        repo.put("set.yaml", &set);
        assert!(
            is_named(&repo, "services/news/feed/prod.yaml", "tag: v2\n"),
            "{set}"
        );
        assert!(
            is_named(&repo, "services/news/new/Makefile", "all:\n"),
            "{set}"
        );
        assert!(
            !is_named(&repo, "services/news/feed/README.md", "Feed\n"),
            "{set}"
        );
        assert!(
            !is_named(&repo, "elsewhere/prod.yaml", "size: 2\n"),
            "{set}"
        );
        assert!(!is_named(&repo, "chart/values.yaml", "tag: v3\n"), "{set}");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_the_layout_does_not_plan_stays_an_input() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "feed");
    repo.put("chart/values-prod.yaml", "tag: v1\n");
    let template = application("{{name}}", "chart").set(
        "spec.source.helm.valueFiles",
        json!(["values-{{name}}.yaml"]),
    );
    repo.put(
        "set.yaml",
        application_set(json!({"clusters": {}}), &template),
    );
    repo.put("dev.yaml", application("dev", "chart"));
    assert!(is_named(&repo, "chart/values-prod.yaml", "tag: v2\n"));
}

#[test]
fn a_word_inside_another_value_is_no_sign_of_knative() {
    let scrape = json!({"job_name": "knative", "namespaces": ["knative-serving"]});
    for (chart, helm, is_a_sign) in [
        (
            "grafana",
            json!({"valuesObject": {"dashboards": {"default": {"knative": {"gnetId": 1}}}}}),
            false,
        ),
        (
            "prometheus",
            json!({"valuesObject": {"jobs": [scrape]}}),
            false,
        ),
        (
            "app",
            json!({"values": "about: runs beside knative-serving\n"}),
            false,
        ),
        ("knative-service", json!({}), true),
        (
            "app",
            json!({"values": "knative:\n  enabled: true\n"}),
            true,
        ),
        ("app", json!({"valuesObject": {"kind": "knative"}}), true),
        (
            "app",
            json!({"valuesObject": {"notes": {"autoscaling.knative.dev/min-scale": "1"}}}),
            true,
        ),
        (
            "app",
            json!({"parameters": [{"name": "ksvc.enabled", "value": true}]}),
            true,
        ),
        (
            "raw",
            json!({"valuesObject": {"resources": [service("feed", "v1").0]}}),
            true,
        ),
    ] {
        let repo = Repo::new();
        let application = remote(chart, helm);
        repo.put("app.yaml", &application);
        let moved = application
            .set("spec.source.targetRevision", "2.0.0")
            .to_string();
        assert_eq!(is_named(&repo, "app.yaml", &moved), is_a_sign, "{moved}");
    }
}

#[test]
fn a_remote_charts_local_values_may_be_a_glob() {
    let repo = Repo::new();
    let chart = remote("app", json!({"valueFiles": ["$here/values/*.yaml"]}));
    let sources = json!([chart.0["spec"]["source"], {"repoURL": ORIGIN, "ref": "here"}]);
    repo.put(
        "app.yaml",
        chart.without("spec", "source").set("spec.sources", sources),
    );
    repo.put("values/a.yaml", "knative: {minScale: 1}\n");
    assert!(is_named(&repo, "values/b.yaml", "tag: v2\n"));
}

#[test]
fn jsonnet_keeps_all_that_it_imports() {
    let repo = Repo::new();
    repo.put("app.yaml", application("feed", "apps"));
    repo.put("apps/main.jsonnet", "import 'feed.libsonnet'\n");
    repo.put(
        "lib/feed.libsonnet",
        "{apiVersion: 'serving.knative.dev/v1', metadata: import '../data/feed.json'}\n",
    );
    repo.put("data/feed.json", "{}\n");
    assert!(is_named(&repo, "data/feed.json", "{\"name\": \"feed\"}\n"));
    assert!(!is_named(&repo, "data/other.json", "{}\n"));
}

#[test]
fn a_source_that_moves_a_knative_chart_is_a_change() {
    for (chart, is_a_sign) in [("knative-service", true), ("redis", false)] {
        let repo = Repo::new();
        let source = |tag: &str| {
            let spec = json!({"url": format!("oci://charts.invalid/{chart}"), "ref": {"tag": tag}});
            let source = object("source.toolkit.fluxcd.io/v1", "OCIRepository", "app");
            source.within("flux-system").set("spec", spec).to_string()
        };
        let release = helm_release("feed", "").without("spec", "chart");
        repo.put(
            "apps/feed.yaml",
            release.set(
                "spec.chartRef",
                json!({"kind": "OCIRepository", "name": "app"}),
            ),
        );
        repo.put("sources/app.yaml", source("1.0.0"));
        assert_eq!(
            is_named(&repo, "sources/app.yaml", &source("2.0.0")),
            is_a_sign,
            "{chart}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn values_that_another_kustomization_deploys_are_a_remote_charts_input() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.put("clusters/prod/values.yaml", flux("values", "./values"));
    let release = helm_release("feed", "knative-service")
        .set(
            "spec.chart.spec.sourceRef",
            json!({"kind": "HelmRepository", "name": "charts"}),
        )
        .set(
            "spec.valuesFrom",
            json!([{"kind": "ConfigMap", "name": "feed"}]),
        );
    repo.put("apps/feed.yaml", release);
    let values = |tag: &str| {
        config_map("feed", json!({"values.yaml": format!("tag: {tag}")})).within("flux-system")
    };
    repo.put("values/feed.yaml", values("v1"));
    assert!(is_named(
        &repo,
        "values/feed.yaml",
        &values("v2").to_string()
    ));
}

#[test]
#[ignore = "needs helm"]
fn a_templated_application_does_not_hide_its_chart() {
    require("helm");
    let plain = application("feed", "chart")
        .set("spec.source.helm.valueFiles", json!(["../envs/prod.yaml"]));
    let with_values = |file: &str| {
        plain
            .clone()
            .set("spec.source.helm.valueFiles", json!([file]))
            .to_string()
    };
    for (file, text) in [
        ("app.yaml", with_values("../envs/${ENV}.yaml")),
        ("app.yaml", with_values("../envs/__ENV__.yaml")),
        (
            "app.yaml",
            plain
                .clone()
                .set("spec.destination.namespace", "<namespace>")
                .to_string(),
        ),
        (
            "app.yaml",
            plain
                .clone()
                .set("spec.source.repoURL", "$REPO")
                .to_string(),
        ),
        (
            "app.yaml",
            format!(
                "{{{{ if .x }}}}\n{}{{{{ end }}}}\n",
                with_values("../envs/prod.yaml")
            ),
        ),
        ("app.yaml.j2", with_values("../envs/{{ env }}.yaml")),
        (
            "apps/templates/app.yaml",
            with_values("../envs/prod.yaml").replace("path: chart", "path: {{ .Values.path }}"),
        ),
        (
            "apps/templates/app.yaml",
            with_values("../envs/prod.yaml") + "{{ fail \"no values\" }}\n",
        ),
        (
            "apps/templates/app.yaml",
            with_values("../envs/{{ .Values.env }}.yaml"),
        ),
    ] {
        let repo = Repo::new();
        repo.chart("chart", "feed");
        repo.put("envs/prod.yaml", "tag: v1\n");
        repo.put(file, &text);
        if file.starts_with("apps/") {
            repo.empty_chart("apps", json!([]));
        }
        assert!(is_named(&repo, "envs/prod.yaml", "tag: v2\n"), "{text}");
        repo.commit();
        repo.put("chart/values.yaml", "tag: v3\n");
        assert_eq!(repo.json(DIFF, 1).changes().len(), 1, "{text}");
    }
}

#[test]
fn a_field_of_the_wrong_type_is_named_with_its_place() {
    for (field, value, problem) in [
        (
            "spec.source.directory.recurse",
            json!("yes"),
            "`recurse` must be a boolean",
        ),
        (
            "spec.source.helm.values",
            json!({"tag": "v1"}),
            "`values` must be a string",
        ),
        (
            "spec.syncPolicy.syncOptions",
            json!("Prune=false"),
            "`syncOptions` must be a list",
        ),
    ] {
        let repo = Repo::new();
        repo.put("apps/feed.yaml", service("feed", "v1"));
        repo.put("app.yaml", application("feed", "apps"));
        repo.commit();
        repo.put("app.yaml", application("feed", "apps").set(field, value));
        let run = repo.json(DIFF, 1);
        assert_eq!(run.changes(), NONE);
        assert_has(&run.diagnostic_text("not-planned"), problem);
        let key = format!("{}:", field.rsplit('.').next().unwrap());
        assert_has(
            &repo.says(DIFF, 1),
            &format!("--> {}:", repo.place_of("app.yaml", &key)),
        );
    }
}

#[test]
fn a_named_application_is_not_followed_and_says_so() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("db/settings.yaml", config_map("db", json!({})));
    repo.put("argo/feed.yaml", application("feed", "apps"));
    repo.put("argo/db.yaml", application("db", "db"));
    repo.commit();
    assert_eq!(repo.json("knplan check argo/db.yaml", 0).problems(), NONE);
    assert_has(
        &repo.says("knplan check argo/feed.yaml", 0),
        "is not followed",
    );
    repo.put("apps/feed.yaml", service("feed", "v2"));
    assert_has(
        &repo.says(&format!("{DIFF} argo/feed.yaml"), 1),
        "is not followed",
    );
}

#[test]
#[ignore = "needs helm"]
fn a_generic_template_for_applications_leaves_their_charts_to_them() {
    require("helm");
    let repo = Repo::new();
    repo.chart("apps/feed", "feed");
    repo.put("feed.yaml", application("feed", "apps/feed"));
    repo.put(
        "new.yaml.jinja",
        application("{{ name }}", "apps/{{ name }}"),
    );
    assert!(!is_named(&repo, "apps/feed/values.yaml", "tag: v2\n"));
}
