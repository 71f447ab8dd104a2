//! Whether a change affects something that is not planned. In each case the first `v5` of one file becomes `v6`.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

/// The edited file comes first.
type Files<'a> = &'a [(&'a str, &'a str)];

const KUSTOMIZATION: &str = "app/kustomization.yaml";
const BASE: &str = "resources: ['https://git.invalid/all//knative-service?ref=v1']\n";
const OTHER_BASE: &str = "resources: ['https://git.invalid/all//api?ref=v1']\n";
const IMAGES: &str = "images: [{name: api, newTag: v5}]\n";
const OPERATION: &str = "- {op: add, path: /metadata/labels/a, value: v5}";
const CHART: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:
- {name: knative-service, alias: api, version: ^1, repository: 'https://charts.invalid', condition: wanted}
- {name: generic, version: 1.0.0, repository: 'https://charts.invalid'}\n";

fn edited(files: Files) -> Repo {
    let repo = Repo::new();
    for (file, text) in files {
        repo.put(file, text);
    }
    repo.commit();
    let (file, text) = files[0];
    repo.put(file, text.replacen("v5", "v6", 1));
    repo
}

/// The exit code and the edited file's state.
fn outcome(files: Files) -> (bool, String) {
    let repo = edited(files);
    let line = format!("{DIFF} --offline -o json");
    let differs = repo.sh(&format!("{line} >/dev/null 2>&1; echo $?")) != "0\n";
    let state = repo.run(&line).list("files")[0]["state"].clone();
    (differs, state.as_str().unwrap().to_owned())
}

#[track_caller]
fn assert_not_planned(cases: &[Files]) {
    for files in cases {
        assert_eq!(outcome(files), (true, "notPlanned".into()), "{files:#?}");
    }
}

#[track_caller]
fn assert_quiet(cases: &[Files]) {
    for files in cases {
        assert!(!outcome(files).0, "{files:#?}");
    }
}

fn remote_application(chart: &str, version: &str) -> Manifest {
    let source =
        json!({"repoURL": "https://charts.invalid", "chart": chart, "targetRevision": version});
    application(chart, "").set("spec.source", source)
}

#[test]
#[ignore = "needs kustomize"]
fn what_a_kustomization_does_to_a_remote_knative_part_is_not_planned() {
    require("kustomize");
    let overlay = format!("resources: [../app]\n{IMAGES}");
    let patched =
        format!("{OTHER_BASE}patches: [{{path: p.yaml, target: {{group: serving.knative.dev}}}}]");
    let inflated = "helmCharts: [{name: generic, repo: 'https://charts.invalid', version: 1.0.0, valuesFile: v.yaml}]";
    let argo = application("a", "app").set("spec.source.kustomize.images", json!(["api:v5"]));
    let encrypted = service("feed", "v5").to_string();
    let ksops = "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: s}, files: [feed.yaml]}";
    assert_not_planned(&[
        &[(KUSTOMIZATION, &format!("{BASE}{IMAGES}"))],
        &[("prod/kustomization.yaml", &overlay), (KUSTOMIZATION, BASE)],
        &[("app/p.yaml", OPERATION), (KUSTOMIZATION, &patched)],
        &[
            ("app/v.yaml", "{knative: {enabled: true}, tag: v5}"),
            (KUSTOMIZATION, inflated),
        ],
        &[("argo.yaml", &argo.to_string()), (KUSTOMIZATION, BASE)],
        &[
            ("app/feed.yaml", &encrypted),
            ("app/g.yaml", ksops),
            (KUSTOMIZATION, "generators: [g.yaml]"),
        ],
        &[(
            KUSTOMIZATION,
            &format!("resources: [../vendor/knative-base]\n{IMAGES}"),
        )],
    ]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_remote_parts_sign_may_be_in_how_it_is_listed() {
    require("kustomize");
    let feed = service("feed", "v1").to_string();
    let [feed, base] = [
        ("base/feed.yaml", feed.as_str()),
        ("base/kustomization.yaml", "resources: [feed.yaml]"),
    ];
    let component = "resources: [../base]\ncomponents: ['https://git.invalid/all//scale?ref=v5']";
    let generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g},
  name: knative-service, repo: 'https://charts.invalid', version: v5}";
    assert_not_planned(&[
        &[(KUSTOMIZATION, component), feed, base],
        &[
            (
                KUSTOMIZATION,
                &format!("resources: ['{ORIGIN}//base?ref=v5']"),
            ),
            feed,
            base,
        ],
        &[
            ("app/g.yaml", generator),
            (KUSTOMIZATION, "generators: [g.yaml]"),
        ],
    ]);
    let unrelated = "resources: ['https://git.invalid/redis//base?ref=v5']";
    assert_quiet(&[&[(KUSTOMIZATION, unrelated), feed, base]]);
}

#[test]
#[ignore = "needs kustomize"]
fn what_cannot_touch_a_remote_knative_part_is_quiet() {
    require("kustomize");
    let both = ("prod/kustomization.yaml", "resources: [../app, ../other]");
    let role = object("v1", "ServiceAccount", "a")
        .annotated("a", "v5")
        .to_string();
    let patched = format!("{BASE}patches: [{{path: p.yaml, target: {{kind: Deployment}}}}]");
    let other = format!("resources: [a.yaml]\n{IMAGES}");
    let [in_other, app] = [("other/a.yaml", role.as_str()), (KUSTOMIZATION, BASE)];
    assert_quiet(&[
        &[(KUSTOMIZATION, &format!("{OTHER_BASE}{IMAGES}"))],
        &[(KUSTOMIZATION, &format!("{BASE}# v5"))],
        &[("app/p.yaml", OPERATION), (KUSTOMIZATION, &patched)],
        &[("other/kustomization.yaml", &other), in_other, app, both],
        &[in_other, ("other/kustomization.yaml", &other), app, both],
    ]);
}

#[test]
#[ignore = "needs helm"]
fn what_a_chart_gives_a_remote_knative_dependency_is_not_planned() {
    require("helm");
    let (chart, values) = (("app/Chart.yaml", CHART), "app/values.yaml");
    let parameters = json!([{"name": "api.tag", "value": "v5"}]);
    let argo = application("a", "app").set("spec.source.helm.parameters", parameters);
    let lock = "dependencies: [{name: knative-service, version: v5}]";
    assert_not_planned(&[
        &[(values, "api: {tag: v5}"), chart],
        &[(values, "global: {tag: v5}"), chart],
        &[(values, "wanted: v5"), chart],
        &[
            (values, "generic: {knative: {enabled: true}, tag: v5}"),
            chart,
        ],
        &[("app/Chart.lock", lock), chart],
        &[("app/envs/prod.yaml", "api: {tag: v5}"), chart],
        &[("argo.yaml", &argo.to_string()), chart],
    ]);
    let switched_off = format!("{{{{ if false }}}}\n{}{{{{ end }}}}", service("feed", "v1"));
    let database = "apiVersion: v2\nname: app\nversion: 1.0.0
dependencies: [{name: redis, version: v5, repository: 'https://charts.invalid'}]";
    assert_quiet(&[
        &[(values, "generic: {tag: v5}"), chart],
        &[
            ("app/Chart.yaml", database),
            ("app/templates/feed.yaml", &switched_off),
        ],
    ]);
}

#[test]
#[ignore = "needs helm"]
fn a_template_that_needs_values_a_cluster_or_a_remote_library_is_not_planned() {
    require("helm");
    let bare = "apiVersion: v2\nname: app\nversion: 1.0.0\n";
    let with_library = format!(
        "{bare}dependencies: [{{name: common, version: 1.0.0, repository: 'https://charts.invalid'}}]"
    );
    let looks_up = "{{ if lookup \"v1\" \"Namespace\" \"\" \"news\" }}\n";
    let reading = service("feed", "{{ .Files.Get (required `a` .Values.file) }}");
    let waiting = format!("{looks_up}{}{{{{ end }}}}", service("feed", "v5"));
    assert_not_planned(&[
        &[
            ("app/conf/tag", "v5"),
            ("app/templates/a.yaml", &reading.to_string()),
            ("app/Chart.yaml", bare),
        ],
        &[("app/templates/a.yaml", &waiting), ("app/Chart.yaml", bare)],
        &[
            ("app/values.yaml", "{tag: v5, knative: {enabled: true}}"),
            ("app/templates/a.yaml", "{{ include \"common.all\" . }}"),
            ("app/Chart.yaml", &with_library),
        ],
    ]);
}

#[test]
#[ignore = "needs helm"]
fn a_value_that_another_environment_has_is_still_a_change() {
    require("helm");
    let repo = edited(&[
        ("app/values-us.yaml", "api: {tag: v5}"),
        ("app/values-eu.yaml", "api: {tag: v5}"),
        ("app/values-dev.yaml", "api: {tag: v6}"),
        ("app/Chart.yaml", CHART),
    ]);
    let diff = format!("{DIFF} --offline");
    assert_has(&repo.says(&diff, 1), "values-us.yaml");
    repo.edit("app/values-dev.yaml", "v6", "v5");
    assert_has(&repo.says(&diff, 1), "values-dev.yaml");
    repo.commit();
    repo.sh("git mv app site");
    repo.says(&diff, 0);
}

#[test]
#[ignore = "needs kustomize"]
fn a_remote_part_that_moves_to_another_kustomization_of_flux_is_the_same() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./app"));
    repo.put(KUSTOMIZATION, BASE);
    repo.commit();
    repo.put("clusters/prod/apps.yaml", flux("site", "./app"));
    repo.says(&format!("{DIFF} --offline"), 0);
}

#[test]
fn a_sign_of_knative_counts_in_any_tools_file() {
    let terraform = "manifest = {\n  \"apiVersion\" = \"serving.knative.dev/v1\"
  \"metadata\" = {\n    name = \"a\"\n  }\n  spec = {\n    image = \"a:v5\"\n  }\n}\n";
    let script = format!(
        "TAG=v5\nkubectl apply -f - <<EOF\n{}EOF\n",
        service("feed", "$TAG")
    );
    let k3s = object("helm.cattle.io/v1", "HelmChart", "a")
        .set("spec", json!({"chart": "knative-service", "version": "v5"}));
    let resource_set = object("fluxcd.controlplane.io/v1", "ResourceSet", "a").set("spec.resources", json!([{"kind": "HelmRelease", "spec": {"chart": {"spec": {"chart": "knative-service", "version": "v5"}}}}]));
    let header = "apiVersion: 'serving.knative.dev/v1', kind: 'Service'";
    let imports = format!("{{{header}, spec: importstr 'tag.txt'}}");
    let in_jsonnet = application("a", "app").set("spec.destination.namespace", "v5");
    assert_not_planned(&[
        &[("envs/test/feed.tf", terraform)],
        &[("deploy.sh", &script)],
        &[("prod/values.yaml", "{knative: {enabled: true}, tag: v5}")],
        &[(
            "helmfile.yaml",
            "releases:\n- {name: a, version: v5,\n   chart: acme/knative-service}",
        )],
        &[("set.yaml", &resource_set.to_string())],
        &[("k3s.yaml", &k3s.to_string())],
        &[("app/main.jsonnet", &format!("{{{header}}} + named('v5')"))],
        &[("app/tag.txt", "v5"), ("app/main.jsonnet", &imports)],
        &[
            ("argo.yaml", &in_jsonnet.to_string()),
            ("app/main.jsonnet", &imports),
        ],
    ]);
    let releases = "releases:\n- name: a\n  chart: acme/knative-service\n- {name: b, chart: acme/redis, version: v5}";
    assert_quiet(&[
        &[("test/e2e.sh", &script)],
        &[("helmfile.yaml", releases)],
        &[(
            "argo.yaml",
            &remote_application("stocksvc", "v5").to_string(),
        )],
    ]);
}

#[test]
fn settings_that_may_be_knatives_are_not_planned() {
    let feed = service("feed", "v1").to_string();
    let loose = |name| {
        object("v1", "ConfigMap", name)
            .set("data.a", "v5")
            .to_string()
    };
    let operator = remote_application("knative-operator", "v5").to_string();
    let serving =
        object("operator.knative.dev/v1beta1", "KnativeServing", "a").within("knative-serving");
    let pinned = serving.clone().set("spec.version", "1.20").to_string();
    assert_not_planned(&[
        &[
            ("a.yaml", &loose("config-autoscaler")),
            ("feed.yaml", &feed),
        ],
        &[
            ("argo.yaml", &operator),
            ("serving.yaml", &serving.to_string()),
        ],
    ]);
    assert_quiet(&[
        &[("a.yaml", &loose("config-logging")), ("feed.yaml", &feed)],
        &[("argo.yaml", &operator), ("serving.yaml", &pinned)],
    ]);
}

#[test]
fn an_object_whose_file_no_longer_parses_is_not_deleted() {
    let repo = Repo::new();
    let from = json!([{"configMapRef": {"name": "options"}}]);
    repo.put(
        "feed.yaml",
        service("feed", "v1").container("envFrom", from),
    );
    repo.put("options.yaml", object("v1", "ConfigMap", "options"));
    repo.commit();
    repo.edit("options.yaml", "kind", "{{ broken: [\nkind");
    let run = repo.json(DIFF, 1);
    assert_eq!(run.problems(), ["warning[not-planned]"]);
    assert_has(&run.reasons(), "can no longer be read");
}

#[test]
fn the_application_of_the_chosen_environment_is_planned() {
    let repo = edited(&[
        (
            "argo.yaml",
            &application("a", "app").annotated("a", "v5").to_string(),
        ),
        ("app/feed.yaml", &service("feed", "v1").to_string()),
    ]);
    let run = repo.json(&format!("{DIFF} --env main"), 0);
    assert_eq!(run.list("files")[0]["state"], "planned");
}

#[test]
fn check_does_not_call_a_changed_setting_untouched() {
    let domains = settings("config-domain", json!({"v5.example": ""}));
    let repo = edited(&[("a.yaml", &domains.to_string())]);
    assert_has(&repo.says(CHECK, 0), "edits settings");
}

#[test]
fn remote_charts_with_no_sign_of_knative_take_one_line() {
    let repo = Repo::new();
    let put = |version: &str| {
        let charts = ["logs", "dns", "knative-serving"].map(|name| {
            let source = json!({"repoURL": "https://charts.invalid", "chart": name, "targetRevision": version});
            application(name, "").set("spec.source", source)
        });
        repo.put("tools.yaml", documents(&charts[..2]));
        repo.put("serving.yaml", &charts[2]);
    };
    put("1.0.0");
    repo.commit();
    put("2.0.0");
    let said = repo.says(DIFF, 1);
    assert_has(&said, "warning[not-planned]");
    assert_eq!(said.matches("note[not-planned]").count(), 1, "{said}");
    assert_has(&said, "are not planned: `dns`, `logs` (in tools.yaml)\n");
}
