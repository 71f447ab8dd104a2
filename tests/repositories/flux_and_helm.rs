//! What Flux refuses, and charts whose output depends on more than their values.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

#[test]
#[ignore = "needs kustomize and helm"]
fn what_flux_refuses_is_named() {
    require("kustomize");
    require("helm");
    let apps = || flux("apps", "./apps").set("spec.targetNamespace", "news");
    let variable = |name: &str| apps().set("spec.postBuild.substitute", json!({name: "a"}));
    let plain = json!({"resources": ["../base"]});
    let inflating = json!({"resources": ["../base"], "helmCharts": [{"name": "db"}]});
    let sparse = |folders| git_repository("own", ORIGIN).set("spec.sparseCheckout", folders);
    let all = json!(["apps", "./base/"]);
    for (owner, kustomization, folders, is_refused, wanted) in [
        (variable("_log2"), &plain, &all, false, ""),
        (variable("log-level"), &plain, &all, true, "`log-level`"),
        (variable("1a"), &plain, &all, true, "`1a`"),
        (apps(), &inflating, &all, true, "`helmCharts`"),
        (apps(), &plain, &json!(["apps"]), true, "`sparseCheckout`"),
        (apps(), &plain, &json!(["base"]), true, "`sparseCheckout`"),
        (
            flux("apps", "./apps"),
            &plain,
            &all,
            true,
            "has no namespace",
        ),
    ] {
        let repo = bootstrapped(&owner.set("spec.sourceRef.name", "own"));
        repo.put("clusters/prod/source.yaml", sparse(folders.clone()));
        repo.base("base", "feed");
        repo.chart("apps/charts/db", "db");
        repo.kustomization("apps", kustomization.clone());
        let code = if is_refused { 3 } else { 0 };
        assert_has(&repo.says("knplan check --deny-warnings", code), wanted);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn substitution_is_named_as_the_cause_of_a_changed_example() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./apps").set("spec.postBuild.substitute.a", "b"));
    let stock = settings(
        "config-observability",
        json!({"_example": "url: ${REVISION_UID}"}),
    );
    repo.put(
        "apps/settings.yaml",
        stock.annotated("knative.dev/example-checksum", "ed0effaa"),
    );
    repo.put("apps/feed.yaml", service("feed", "v1").within("news"));
    assert_has(
        &repo.says("knplan check", 2),
        "Flux's substitution is the cause",
    );
}

/// A chart whose Service has this expression in a field.
fn put_chart(repo: &Repo, folder: &str, field: &str, expression: &str) {
    repo.chart(folder, "feed");
    let template = service("feed", "{{ .Values.tag }}").set(field, "HERE");
    let template = template.to_string().replace("HERE", expression);
    repo.put(&format!("{folder}/templates/service.yaml"), template);
}

const NAME: &str = "spec.template.metadata.name";
const STAMP: &str = "spec.template.metadata.annotations.stamp";

#[test]
#[ignore = "needs kustomize and helm"]
fn a_changed_release_is_an_upgrade() {
    require("kustomize");
    require("helm");
    let repo = bootstrapped(&helm_release("web", "./chart").set("spec.values.tag", "v1"));
    put_chart(
        &repo,
        "chart",
        NAME,
        "feed-{{ $.Release.Revision }}-{{ .Release.IsUpgrade }}",
    );
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "10m", "20m");
    repo.says(DIFF, 0);
    repo.edit("chart/values.yaml", "v1", "v0");
    let output = repo.says(DIFF, 1);
    assert_has(&output, "feed-1-false");
    assert_has(&output, "feed-2-true");
}

#[test]
#[ignore = "needs helm"]
fn a_time_dependent_or_random_field_is_reported_and_hides_no_change() {
    require("helm");
    for (field, expression) in [
        (STAMP, "a{{ now | date `2006` }}-{{ .Values.note }}"),
        (
            STAMP,
            "a{{ print now.Unix uuidv4 .Values.note | sha256sum }}",
        ),
        (
            STAMP,
            "a{{ if gt now.Year 2020 }}{{ .Values.note }}{{ end }}",
        ),
        (NAME, "feed-{{ 5 | randAlpha | lower }}{{ .Values.note }}"),
    ] {
        let repo = Repo::new();
        put_chart(&repo, "chart", field, expression);
        repo.put("chart/values.yaml", "tag: v1\nnote: one\nunused: 1\n");
        repo.says("knplan snapshot", 1);
        repo.commit();
        assert_has(
            &repo
                .json("knplan check", 0)
                .diagnostic_text("unstable-chart"),
            field,
        );
        repo.edit("chart/values.yaml", "unused: 1", "unused: 2");
        repo.says("knplan snapshot --check", 0);
        repo.says(DIFF, 0);
        for (from, to) in [("one", "two"), ("v1", "v2")] {
            repo.edit("chart/values.yaml", from, to);
            repo.says(DIFF, 1);
            repo.edit("chart/values.yaml", to, from);
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn a_call_that_helm_only_passes_on_is_left_alone() {
    require("helm");
    let repo = Repo::new();
    put_chart(&repo, "chart", STAMP, "a{{ .Values.now }}");
    repo.put("chart/values.yaml", "tag: v1\nnow: '{{ now }}'\n");
    assert_has(&repo.says("knplan render", 0), "a{{ now }}");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_behind_another_products_api_is_not_planned() {
    require("kustomize");
    require("helm");
    let has = |api: &str| format!("(.Capabilities.APIVersions.Has `{api}`)");
    let tests = [has("serving.knative.dev/v1"), has("cert-manager.io/v1")].join(" ");
    let expression = format!("a{{{{ if and {tests} }}}}{{{{ .Values.note }}}}{{{{ end }}}}");
    for (entry, is_declared) in [
        (None, false),
        (Some(json!({"name": "feed"})), false),
        (
            Some(json!({"name": "feed", "apiVersions": ["cert-manager.io/v1"]})),
            true,
        ),
    ] {
        let repo = Repo::new();
        put_chart(&repo, "apps/charts/feed", STAMP, &expression);
        repo.put("apps/charts/feed/values.yaml", "tag: v1\nnote: one\n");
        if let Some(entry) = entry {
            repo.kustomization("apps", json!({"helmCharts": [entry]}));
        }
        repo.commit();
        repo.edit("apps/charts/feed/values.yaml", "one", "two");
        let output = repo.says(DIFF, 1);
        assert_eq!(
            output.contains("cert-manager.io/v1"),
            !is_declared,
            "{output}"
        );
        assert_eq!(output.contains("atwo"), is_declared, "{output}");
        assert!(!output.contains("no effect"), "{output}");
    }
}
