//! What a HelmRelease of a chart in this repository deploys.

use sha2::{Digest, Sha256};

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

fn release() -> Manifest {
    helm_release("web", "./chart").set("spec.targetNamespace", "news")
}

fn with_release(release: &Manifest) -> Repo {
    let repo = bootstrapped(release);
    repo.chart("chart", "{{ .Release.Name }}");
    repo
}

#[test]
#[ignore = "needs kustomize and helm"]
fn values_are_merged_in_fluxs_order() {
    require("kustomize");
    require("helm");
    let from = |key| json!({"kind": "ConfigMap", "name": "values", "valuesKey": key});
    let single =
        json!({"kind": "ConfigMap", "name": "values", "valuesKey": "one", "targetPath": "tag"});
    let optional = json!({"kind": "ConfigMap", "name": "absent", "optional": true});
    for (values_from, values, want) in [
        (json!([optional]), json!({}), "file"),
        (json!([from("a"), from("b")]), json!({}), "b"),
        (json!([from("b"), from("a")]), json!({"other": 1}), "a"),
        (json!([from("a")]), json!({"tag": "own"}), "own"),
        (json!([single]), json!({"tag": "own"}), "single"),
    ] {
        let release = release()
            .set(
                "spec.chart.spec.valuesFiles",
                json!(["chart/values.yaml", "./env/prod.yaml"]),
            )
            .set("spec.valuesFrom", values_from)
            .set("spec.values", values);
        let repo = with_release(&release);
        repo.put("env/prod.yaml", "tag: file\n");
        let data = json!({"a": "tag: a", "b": "tag: b", "one": "single"});
        repo.put("clusters/prod/values.yaml", config_map("values", data));
        assert_eq!(
            repo.deployed(),
            [format!("news/news-web:{want}")],
            "{release}"
        );
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn values_files_replace_the_charts_own() {
    require("kustomize");
    require("helm");
    let repo =
        with_release(&release().set("spec.chart.spec.valuesFiles", json!(["chart/prod.yaml"])));
    repo.put("chart/prod.yaml", "other: 1\n");
    repo.edit(
        "chart/templates/service.yaml",
        ".Values.tag",
        ".Values.tag | default `unset`",
    );
    assert_eq!(repo.deployed(), ["news/news-web:unset"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn the_release_is_named_as_flux_names_it() {
    require("kustomize");
    require("helm");
    let long = "w".repeat(50);
    let whole = format!("news-{long}");
    let digest = Sha256::digest(&whole);
    let digits: String = digest[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    for (release, want) in [
        (helm_release("web", "chart"), "flux-system/web".to_owned()),
        (
            release().set("spec.releaseName", "daily"),
            "news/daily".to_owned(),
        ),
        (
            release().set("metadata.name", long),
            format!("news/{}-{digits}", &whole[..40]),
        ),
    ] {
        assert_eq!(with_release(&release).deployed(), [format!("{want}:v1")]);
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn post_renderers_run_in_order_and_common_metadata_follows() {
    require("kustomize");
    require("helm");
    let patch = json!([
        {"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image("patched")},
        {"op": "add", "path": "/metadata/labels", "value": {"tier": "patched"}},
    ]);
    let renderers = json!([
        {"kustomize": {"patches": [{"target": {"kind": "Service"}, "patch": patch.to_string()}]}},
        {"kustomize": {"images": [retag("patched", "second")]}},
    ]);
    let release = release().set("spec.postRenderers", renderers);
    let repo = with_release(&release.set("spec.commonMetadata.labels.tier", "common"));
    let run = repo.json("knplan render --all", 0);
    assert_eq!(run.services(), ["news/news-web:second"]);
    assert_eq!(run.service()["metadata"]["labels"]["tier"], "common");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_release_is_patched_and_substituted_by_its_kustomization() {
    require("kustomize");
    require("helm");
    let owner = flux("apps", "./apps")
        .set("spec.targetNamespace", "team")
        .set("spec.postBuild.substitute.TAG", "first");
    let repo = with_release(&owner);
    let release = helm_release("web", "./chart")
        .set("spec.chart.spec.sourceRef.namespace", "flux-system")
        .set("spec.values.tag", "${TAG}");
    repo.put("apps/release.yaml", release);
    assert_eq!(repo.deployed(), ["team/web:first"]);
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "first", "second");
    assert_eq!(repo.changed(), ["change team/web"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn only_a_chart_that_changes_and_keeps_its_version_is_stale() {
    require("kustomize");
    require("helm");
    let release = release().set("spec.chart.spec.reconcileStrategy", "ChartVersion");
    let repo = with_release(&release);
    repo.commit();
    repo.put(
        "clusters/prod/apps.yaml",
        release.set("spec.values.tag", "v2"),
    );
    assert_eq!(repo.json(DIFF, 1).problems(), NONE);
    repo.commit();

    repo.edit("chart/templates/service.yaml", "app/chart", "app/other");
    assert_eq!(repo.json(CHECK, 0).problems(), ["warning[stale-chart]"]);
    repo.edit("chart/Chart.yaml", "0.1.0", "0.1.1");
    assert_eq!(repo.json(DIFF, 1).problems(), NONE);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn values_that_only_the_cluster_has_are_named() {
    require("kustomize");
    require("helm");
    let from = json!([{"kind": "Secret", "name": "by-hand"}]);
    let repo = with_release(&release().set("spec.valuesFrom", from));
    assert_has(&repo.says("knplan check", 0), "by-hand");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_release_of_a_remote_chart_is_named_when_it_changes() {
    require("kustomize");
    require("helm");
    let chart = json!({
        "chart": "chart", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository", "name": "all"}
    });
    let repo = bootstrapped(&release().set("spec.chart.spec", chart));
    repo.put(
        "clusters/prod/feed.yaml",
        service("feed", "v1").within("news"),
    );
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "1.0.0", "2.0.0");
    assert_has(
        &repo.run(&format!("{DIFF} --offline")).screen(),
        "clusters/prod/apps.yaml",
    );
}

#[test]
#[ignore = "needs kustomize and helm"]
fn values_follow_the_hashed_name_of_a_generated_config_map() {
    require("kustomize");
    require("helm");
    let repo = with_release(&flux("apps", "./apps"));
    let from = json!([{"kind": "ConfigMap", "name": "values"}]);
    repo.put("apps/release.yaml", release().set("spec.valuesFrom", from));
    let field = json!({"kind": "HelmRelease", "path": "spec/valuesFrom/name"});
    let references = json!({"nameReference": [{"kind": "ConfigMap", "fieldSpecs": [field]}]});
    repo.put("apps/references.yaml", yaml(references));
    let kustomization = json!({
        "namespace": "flux-system", "resources": ["release.yaml"],
        "configurations": ["references.yaml"],
        "configMapGenerator": [{"name": "values", "files": ["values.yaml"]}],
    });
    repo.kustomization("apps", kustomization);
    repo.put("apps/values.yaml", "tag: first\n");
    assert_eq!(repo.deployed(), ["news/news-web:first"]);
    repo.commit();
    repo.put("apps/values.yaml", "tag: second\n");
    assert_eq!(repo.changed(), ["change news/news-web"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_release_that_refers_to_a_helm_chart_object_does_not_change_unreported() {
    require("kustomize");
    require("helm");
    let chart = object("source.toolkit.fluxcd.io/v1", "HelmChart", "web")
        .within("flux-system")
        .set("spec", release().0["spec"]["chart"]["spec"].clone());
    let release = release()
        .without("spec", "chart")
        .set("spec.chartRef", json!({"kind": "HelmChart", "name": "web"}))
        .set("spec.values.tag", "first");
    let repo = with_release(&release);
    repo.put("clusters/prod/chart.yaml", chart);
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "first", "second");
    assert_has(&repo.says(DIFF, 1), "first → second");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_post_renderer_of_a_beta_release_has_its_patch_as_yaml() {
    require("kustomize");
    require("helm");
    let patch = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image("feed") + ":patched"}]);
    let target = json!({"group": "serving.knative.dev", "version": "v1", "kind": "Service", "name": "news-web"});
    let renderers =
        json!([{"kustomize": {"patchesJson6902": [{"target": target, "patch": patch}]}}]);
    let release = release().set("apiVersion", "helm.toolkit.fluxcd.io/v2beta1");
    let repo = with_release(&release.set("spec.postRenderers", renderers));
    assert_eq!(repo.deployed(), ["news/news-web:patched"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_to_a_service_in_a_releases_values_is_not_called_harmless() {
    require("kustomize");
    require("helm");
    let values = json!({"object": service("feed", "v1").0});
    let repo = super::flux_kustomizations::bootstrapped(
        &helm_release("raw", "./raw").set("spec.values", values),
    );
    repo.empty_chart("raw", json!([]));
    repo.put("raw/templates/object.yaml", "{{ toYaml .Values.object }}\n");
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "feed:v1", "feed:v2");
    let shown = repo.says(DIFF, 1);
    assert_has(&shown, "v1 → v2");
    assert_lacks(&shown, "no-effect");
}
