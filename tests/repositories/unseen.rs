//! Changes that deploy something which knplan cannot see. None is "No changes".

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

#[track_caller]
fn assert_named(repo: &Repo, reason: &str) {
    let run = repo.json(&format!("{DIFF} --offline"), 1);
    assert_has(&run.diagnostic_text("not-planned"), reason);
    assert_lacks(&run.screen(), "no-effect");
}

#[test]
#[ignore = "needs kustomize"]
fn a_kustomization_that_is_resumed() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./apps").set("spec.suspend", true));
    repo.base("apps", "feed");
    repo.commit();
    repo.put("clusters/prod/apps.yaml", flux("apps", "./apps"));
    assert_named(&repo, "is resumed");
}

#[test]
fn an_application_that_follows_another_branch() {
    let repo = Repo::new();
    let following = |branch| application("feed", "apps").set("spec.source.targetRevision", branch);
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("app.yaml", following("main"));
    repo.commit();
    repo.put("app.yaml", following("HEAD"));
    repo.says(DIFF, 0);
    repo.put("app.yaml", following("next"));
    assert_named(&repo, "moves to the branch `next`");
    repo.commit();
    repo.put("app.yaml", following("main"));
    assert_named(&repo, "leaves the branch `next`");
}

#[test]
#[ignore = "needs helm"]
fn values_that_a_chart_is_not_planned_with() {
    require("helm");
    for reads_files in [false, true] {
        for file in ["helm/feed/values/prod.yaml", "helm/values-prod.yaml"] {
            let repo = Repo::new();
            repo.chart("helm/feed", "feed");
            if reads_files {
                repo.put("helm/feed/templates/NOTES.txt", "{{ .Files.Get \"a\" }}");
            }
            repo.put(file, "tag: v2\n");
            repo.put("helm/values-database.yaml", "size: 1\n");
            repo.commit();
            repo.put("helm/values-database.yaml", "size: 2\n");
            repo.says(DIFF, 0);
            repo.put(file, "tag: v3\n");
            assert_named(&repo, "may hold values for the chart helm/feed");
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn values_that_skaffold_sets() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "feed");
    let releases =
        "deploy:\n  helm:\n    releases:\n    - chartPath: chart\n      setValues: {tag: v2}\n";
    repo.put("skaffold.yaml", releases);
    repo.commit();
    repo.edit("skaffold.yaml", "v2", "v3");
    assert_named(&repo, "skaffold installs chart");
}

#[test]
#[ignore = "needs kustomize"]
fn another_version_of_a_remote_file() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("app", "feed");
    let remote = "https://files.invalid/knative/serving/knative-v1.17.0/serving-core.yaml";
    repo.kustomization("app", json!({"resources": ["service.yaml", remote]}));
    repo.commit();
    repo.edit("app/kustomization.yaml", "1.17", "1.18");
    assert_named(&repo, "serving-core.yaml");
}

#[test]
fn the_values_of_a_remote_chart() {
    let repo = Repo::new();
    let sources = json!([
        {"repoURL": "https://charts.invalid", "chart": "knative-service", "targetRevision": "1.0.0",
            "helm": {"valueFiles": ["$own/feed/values.yaml"]}},
        {"repoURL": ORIGIN, "ref": "own"},
    ]);
    let application = application("feed", "").without("spec", "source");
    repo.put("app.yaml", application.set("spec.sources", sources));
    repo.put("feed/values.yaml", "tag: v1\n");
    repo.commit();
    repo.put("feed/values.yaml", "tag: v2\n");
    assert_named(&repo, "the change affects app.yaml");
}

#[test]
fn what_an_application_leaves_in_its_old_cluster_is_said_to_stay() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("app.yaml", application("feed", "apps"));
    repo.commit();
    let moved = application("feed", "apps").set("spec.destination.name", "edge");
    repo.put("app.yaml", moved);
    assert_has(
        &repo.json(DIFF, 1).diagnostic_text("pending-deletion"),
        "another cluster",
    );
}

/// The tag `v5` in `file` becomes `v6`.
#[track_caller]
fn assert_bump_is_named(repo: &Repo, file: &str, reason: &str) {
    repo.commit();
    repo.says(&format!("{DIFF} --offline"), 0);
    repo.edit(file, "v5", "v6");
    assert_named(repo, reason);
    repo.edit(file, "v6", "v5");
}

#[test]
#[ignore = "needs helm"]
fn values_for_a_remote_dependency_that_is_about_knative() {
    require("helm");
    let scaled = json!({"tag": "v5", "annotations": {"autoscaling.knative.dev/min-scale": "1"}});
    for (name, values) in [("knative-service", json!({"tag": "v5"})), ("app", scaled)] {
        let repo = Repo::new();
        let remote = |name| json!({"name": name, "version": "1.0.0", "repository": "https://charts.invalid"});
        repo.empty_chart("site", json!([remote(name), remote("redis")]));
        repo.put(
            "site/values.yaml",
            yaml(json!({name: values, "redis": {"size": "1Gi"}})),
        );
        assert_bump_is_named(&repo, "site/values.yaml", "leaves out the remote chart");
        if name == "knative-service" {
            repo.edit("site/values.yaml", "1Gi", "2Gi");
            repo.says(&format!("{DIFF} --offline"), 0);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn values_for_a_release_of_a_remote_chart_that_is_about_knative() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./apps"));
    let release = helm_release("feed", "knative-service")
        .set("spec.chart.spec.sourceRef.kind", "HelmRepository")
        .set("spec.values.tag", "v5")
        .set(
            "spec.valuesFrom",
            json!([{"kind": "ConfigMap", "name": "more"}]),
        );
    repo.put("apps/release.yaml", release);
    let more = config_map("more", json!({"values.yaml": "other: v5"}));
    repo.put("apps/more.yaml", more.within("flux-system"));
    for file in ["apps/release.yaml", "apps/more.yaml"] {
        assert_bump_is_named(&repo, file, "from the HelmRepository");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn variables_that_nothing_deploys() {
    require("kustomize");
    let repo = Repo::new();
    let sources = json!([{"kind": "ConfigMap", "name": "vars"}]);
    let apps = flux("apps", "./apps").set("spec.postBuild.substituteFrom", sources);
    repo.put("cluster/apps.yaml", apps);
    repo.put("apps/feed.yaml", service("feed", "${TAG}"));
    let variables = config_map("vars", json!({"TAG": "v5"}));
    repo.put("by-hand/vars.yaml", variables.within("flux-system"));
    assert_bump_is_named(
        &repo,
        "by-hand/vars.yaml",
        "may take variables or values from",
    );
}

#[test]
fn parameters_of_a_template_that_cannot_be_filled_in() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("tenants/a.yaml", "tag: v5\n");
    let files = json!({"git": {"repoURL": ORIGIN, "revision": "main", "files": [{"path": "tenants/*.yaml"}]}});
    let list = json!({"list": {"elements": [{"tag": "v5"}]}});
    for (generator, file) in [(files, "tenants/a.yaml"), (list, "set.yaml")] {
        let template = application("{{ .tag | sha1sum }}", "apps");
        repo.put(
            "set.yaml",
            application_set(generator, &template).set("spec.goTemplate", true),
        );
        assert_bump_is_named(&repo, file, "sha1sum");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn inputs_of_a_set_for_each_cluster() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("apps", "feed");
    let template = application("feed-{{name}}", "apps")
        .set("spec.source.kustomize.components", json!(["../parts/tag"]));
    repo.put(
        "set.yaml",
        application_set(json!({"clusters": {}}), &template),
    );
    repo.kustomization(
        "parts/tag",
        json!({"kind": "Component", "images": [retag("feed", "v5")]}),
    );
    let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "tag": "v5"});
    repo.put(
        "prod.yaml",
        secret("prod", json!({})).set("metadata.labels", labels),
    );
    for file in ["parts/tag/kustomization.yaml", "prod.yaml"] {
        assert_bump_is_named(&repo, file, "makes Applications that are not known");
    }
    let overrides = "apps/.argocd-source-feed-prod.yaml";
    repo.put(overrides, "kustomize: {images: ['feed:v5']}\n");
    assert_bump_is_named(&repo, overrides, "an Application that is not known here");
}

#[test]
#[ignore = "needs helm"]
fn values_that_a_plugin_reads() {
    require("helm");
    let arguments = json!([{"name": "HELM_ARGS", "value": "-f ../prod.yaml"}]);
    for (field, value, reason) in [
        (
            "helm.valueFiles",
            json!(["secrets://../prod.yaml"]),
            "not a file in this repository",
        ),
        ("plugin.env", arguments, "uses a plugin"),
    ] {
        let repo = Repo::new();
        repo.chart("chart", "feed");
        repo.put("prod.yaml", "tag: v5\n");
        let field = format!("spec.source.{field}");
        repo.put("app.yaml", application("feed", "chart").set(&field, value));
        assert_bump_is_named(&repo, "prod.yaml", reason);
    }
}

#[test]
#[ignore = "needs helm"]
fn options_of_other_deployers() {
    require("helm");
    let artifact = flux("apps", "./chart")
        .set("spec.sourceRef.kind", "ExternalArtifact")
        .set("spec.postBuild.substitute.TAG", "v5");
    let set = object("fluxcd.controlplane.io/v1", "ResourceSet", "apps")
        .set("spec.inputs", json!([{"tag": "v5"}]))
        .set(
            "spec.resources",
            json!([helm_release("feed", "./feed/chart").0]),
        );
    let fleet = yaml(json!({"helm": {"chart": "./chart", "values": {"tag": "v5"}}}));
    for (file, content, reason) in [
        ("feed/fleet.yaml", fleet, "Fleet deploys feed/chart"),
        ("set.yaml", set, "its ResourceSet deploys feed/chart"),
        ("apps.yaml", artifact, "from the ExternalArtifact"),
    ] {
        let repo = Repo::new();
        repo.chart("feed/chart", "feed");
        repo.put(file, content);
        assert_bump_is_named(&repo, file, reason);
    }
}

#[test]
fn a_retargeted_symlink_is_reported() {
    for (old, new) in [("old", "new"), ("old/feed.yaml", "new/feed.yaml")] {
        let repo = Repo::new();
        repo.put("old/feed.yaml", service("feed", "v1"));
        repo.put("new/feed.yaml", service("feed", "v2"));
        repo.sh(&format!("ln -s {old} live.yaml"));
        repo.commit();
        repo.says(DIFF, 0);
        repo.sh(&format!("ln -sfn {new} live.yaml"));
        assert_has(&repo.says(DIFF, 1), "live.yaml");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_changed_overlay_that_a_sparse_checkout_leaves_out_is_named() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    let overlay = json!({"resources": ["../base"], "images": [retag("feed", "v2")]});
    repo.kustomization("live", overlay);
    repo.put("other/notes.yaml", "a: b\n");
    repo.commit();
    repo.edit("live/kustomization.yaml", "v2", "v3");
    repo.commit();
    repo.sh("git sparse-checkout set live");
    assert_has(&repo.says("knplan diff --base HEAD~1", 1), "not planned");
    repo.sh("git sparse-checkout set other");
    assert_has(
        &repo.says("knplan diff --base HEAD~1", 1),
        "sparse checkout",
    );
}

#[test]
fn a_move_between_two_environments_that_stay_is_a_promotion() {
    let repo = Repo::new();
    repo.put("dev/feed.yaml", service("feed", "v1"));
    repo.put("dev/mail.yaml", service("mail", "v1"));
    repo.put("live/mail.yaml", service("mail", "v1"));
    repo.commit();
    repo.sh("mv dev/feed.yaml live");
    assert_has(&repo.says(DIFF, 1), "deleted");
}

#[test]
#[ignore = "needs kustomize"]
fn a_release_gets_its_sign_of_knative_from_generated_values() {
    require("kustomize");
    let repo = Repo::new();
    repo.put("cluster/sync.yaml", flux_sync("cluster"));
    repo.put("cluster/apps.yaml", flux("apps", "./apps"));
    let release = helm_release("feed", "generic")
        .set("spec.chart.spec.sourceRef.kind", "HelmRepository")
        .set(
            "spec.valuesFrom",
            json!([{"kind": "ConfigMap", "name": "feed"}]),
        );
    repo.put("apps/release.yaml", release);
    repo.put("apps/feed.yaml", "knative: {enabled: true}\ntag: v1\n");
    let generator = json!({"name": "feed", "namespace": "flux-system", "files": ["values.yaml=feed.yaml"], "options": {"disableNameSuffixHash": true}});
    repo.kustomization(
        "apps",
        json!({"resources": ["release.yaml"], "configMapGenerator": [generator]}),
    );
    repo.commit();
    repo.edit("apps/feed.yaml", "v1", "v2");
    assert_has(&repo.says(DIFF, 1), "not planned");
}
