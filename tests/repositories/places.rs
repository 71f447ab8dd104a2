//! A change and a fault point at the line that made them.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

/// `file` has the tag `old`, and a new one has to be traced to that line.
#[track_caller]
fn assert_traced_to(repo: &Repo, file: &str) {
    repo.commit();
    let place = repo.place_of(file, "old");
    repo.edit(file, "old", "fresh");
    assert_eq!(repo.json(DIFF, 1).causes(), [place.as_str()]);
    assert_has(&repo.says(DIFF, 1), &place);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_an_applications_image_or_parameter_or_values() {
    require("kustomize");
    require("helm");
    for (path, field, value) in [
        (
            "base",
            "kustomize.images",
            json!([format!("{}:old", image("feed"))]),
        ),
        (
            "chart",
            "helm.parameters",
            json!([{"name": "tag", "value": "old"}]),
        ),
        ("chart", "helm.valuesObject.tag", json!("old")),
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.chart("chart", "mail");
        repo.put(
            "app.yaml",
            application("app", path).set(&format!("spec.source.{field}"), value),
        );
        assert_traced_to(&repo, "app.yaml");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_change_is_traced_to_a_values_file() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "mail");
    repo.put(
        "chart/values-prod.yaml",
        "# Production.\nreplicas: 2\ntag: old\n",
    );
    assert_traced_to(&repo, "chart/values-prod.yaml");
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_a_patch_or_an_image_inside_a_kustomization() {
    require("kustomize");
    for edit in [
        "images:\n- name: registry.example/app/feed\n  newTag: old\n",
        "patches:\n- target: {kind: Service}\n  patch: |\n    - op: add\n      path: /spec/template/spec/serviceAccountName\n      value: old\n",
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.put(
            "live/kustomization.yaml",
            format!("resources: [../base]\n{edit}"),
        );
        assert_traced_to(&repo, "live/kustomization.yaml");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_an_element_of_an_application_set() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    let images = json!([image("feed:{{tag}}")]);
    let template = application("app", "base").set("spec.source.kustomize.images", images);
    repo.put(
        "set.yaml",
        application_set(json!({"list": {"elements": [{"tag": "old"}]}}), &template),
    );
    assert_traced_to(&repo, "set.yaml");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_a_flux_variable_or_a_releases_values() {
    require("kustomize");
    require("helm");
    let repo = bootstrapped(&flux("apps", "apps").set("spec.postBuild.substitute.TAG", "old"));
    repo.put("apps/feed.yaml", service("feed", "${TAG}").within("news"));
    assert_traced_to(&repo, "clusters/prod/apps.yaml");

    let repo = bootstrapped(&helm_release("web", "chart").set("spec.values.tag", "old"));
    repo.chart("chart", "mail");
    assert_traced_to(&repo, "clusters/prod/apps.yaml");
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_the_manifest_itself_under_an_owner() {
    require("kustomize");
    for owner in [
        application("apps", "apps"),
        flux("apps", "apps").set("spec.namePrefix", "a-"),
    ] {
        let repo = Repo::new();
        repo.put("clusters/prod/apps.yaml", owner);
        repo.put("apps/feed.yaml", service("feed", "old").within("news"));
        assert_traced_to(&repo, "apps/feed.yaml");
        repo.put(
            "apps/feed.yaml",
            service("feed", "v1").within("news").refused(),
        );
        assert_has(
            &repo.says("knplan check", 3),
            &repo.place_of("apps/feed.yaml", "K_SERVICE"),
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_the_part_of_an_image_that_changes() {
    require("kustomize");
    for (tag, edit, file) in [
        (
            "old",
            json!({"newName": "mirror.example/feed"}),
            "base/service.yaml",
        ),
        (
            "v1",
            json!({"newName": "old.example/feed", "newTag": "v2"}),
            "prod/kustomization.yaml",
        ),
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.put("base/service.yaml", service("feed", tag));
        let mut entry = edit;
        entry["name"] = image("feed").into();
        repo.kustomization("prod", json!({"resources": ["../base"], "images": [entry]}));
        assert_traced_to(&repo, file);
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_what_a_config_map_of_values_or_variables_is_generated_from() {
    require("kustomize");
    require("helm");
    let generating = |repo: &Repo, mut generator: serde_json::Value, resource: &str| {
        generator["name"] = "tags".into();
        generator["namespace"] = "flux-system".into();
        generator["options"] = json!({"disableNameSuffixHash": true});
        let body = json!({"resources": [resource], "configMapGenerator": [generator]});
        repo.kustomization("apps", body);
    };
    let from = json!([{"kind": "ConfigMap", "name": "tags"}]);

    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.chart("chart", "feed");
    let release = helm_release("feed", "./chart").set("spec.valuesFrom", from.clone());
    repo.put("apps/release.yaml", release);
    repo.put("apps/tags.yaml", "size: 1\ntag: old\n");
    generating(
        &repo,
        json!({"files": ["values.yaml=tags.yaml"]}),
        "release.yaml",
    );
    assert_traced_to(&repo, "apps/tags.yaml");

    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.put("feed/feed.yaml", service("feed", "${TAG}"));
    let feed = flux("feed", "./feed").set("spec.postBuild.substituteFrom", from);
    repo.put("apps/feed.yaml", feed);
    generating(&repo, json!({"literals": ["TAG=old"]}), "feed.yaml");
    assert_traced_to(&repo, "apps/kustomization.yaml");
}
