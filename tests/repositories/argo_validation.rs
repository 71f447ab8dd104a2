//! What Argo CD's repo server renders and refuses. The expected values are those of Argo CD 3.4.

use super::argo_applications::with_folder;
use super::kit::*;

fn deploying(application: Manifest) -> Repo {
    let repo = with_folder();
    repo.put("argo/web.yaml", application);
    repo
}

#[test]
fn an_unrelated_file_fails_a_directory_only_if_it_may_be_a_manifest() {
    let config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
    for (file, text, is_refused) in [
        ("apps/a.yaml", format!("{config_map} data: [\n"), true),
        (
            "apps/a.yaml",
            format!("{config_map}---\nreplicas: 2\n"),
            true,
        ),
        ("apps/a.json", r#"{"owner": "me"}"#.to_owned(), true),
        ("apps/a.json", "[]".to_owned(), true),
        ("apps/a.yaml", "replicas: 2\n".to_owned(), false),
        ("apps/a.yaml", "replicas: [\n".to_owned(), false),
        (
            "apps/a.yaml",
            format!("# +argocd:skip-file-rendering\n{config_map} data: [\n"),
            false,
        ),
    ] {
        let repo = deploying(application("web", "apps"));
        repo.commit();
        repo.put(file, &text);
        let run = repo.json(DIFF, if is_refused { 2 } else { 0 });
        assert!(
            !is_refused || run.diagnostic_text("build-failed").contains(file),
            "{text}"
        );
    }
}

#[test]
fn a_broken_override_file_or_a_link_out_of_the_repository_is_refused() {
    for (command, culprit) in [
        (
            "echo 'directory: [' > apps/.argocd-source.yaml",
            ".argocd-source.yaml",
        ),
        ("ln -s ../notes notes", "notes"),
    ] {
        let repo = deploying(application("web", "apps"));
        repo.commit();
        repo.sh(command);
        assert_has(&repo.json(DIFF, 2).diagnostic_text("build-failed"), culprit);
    }
}

#[test]
fn a_service_needs_a_namespace_from_somewhere() {
    let repo = deploying(application("web", "apps").set("spec.destination.namespace", ""));
    assert_has(&repo.json("knplan check", 0).reasons(), "has no namespace");
    repo.put("apps/feed.yaml", service("feed", "v1").within("own"));
    assert_eq!(repo.deployed(), ["own/feed:v1"]);
}

#[test]
fn a_misspelt_path_is_about_knative_if_its_neighbour_is() {
    let run = deploying(application("web", "appss")).json("knplan check", 0);
    assert_eq!(run.problems(), ["warning[not-planned]"]);
    assert_has(&run.diagnostic_text("not-planned"), "did you mean `apps`?");
}

#[test]
fn directory_globs_do_not_treat_slashes_specially() {
    for (exclude, want) in [
        ("**/*.yaml", &["news/feed:v1"][..]),
        ("more/**/*.yaml", &["news/ads:v1", "news/feed:v1"]),
        ("{*ads.yaml,x", &["news/feed:v1"]),
        ("[", &["news/ads:v1", "news/feed:v1"]),
    ] {
        let options = json!({"recurse": true, "exclude": exclude});
        let repo = deploying(application("web", "apps").set("spec.source.directory", options));
        repo.put("apps/more/ads.yaml", service("ads", "v1"));
        assert_eq!(repo.deployed(), want, "{exclude}");
    }
}

#[test]
fn a_null_in_an_override_file_removes_no_option() {
    let repo = deploying(application("web", "apps").set("spec.source.directory.recurse", true));
    repo.put("apps/more/ads.yaml", service("ads", "v1"));
    repo.put("apps/.argocd-source.yaml", "directory: {recurse: null}\n");
    let run = repo.json("knplan render --all --env main", 0);
    assert_eq!(run.services(), ["news/ads:v1", "news/feed:v1"]);
}

#[test]
#[ignore = "needs kustomize"]
fn an_image_needs_something_to_set() {
    require("kustomize");
    let repo =
        deploying(application("web", "apps").set("spec.source.kustomize.images", json!(["feed"])));
    repo.kustomization("apps", json!({"resources": ["feed.yaml"]}));
    assert_has(&repo.run("knplan list").screen(), "without a tag");
}

#[test]
fn an_empty_block_chooses_no_tool() {
    let source = application("web", "apps")
        .set("spec.source.helm", json!({"valueFiles": []}))
        .set("spec.source.kustomize", json!({"forceCommonLabels": true}));
    assert_eq!(deploying(source).deployed(), ["news/feed:v1"]);
}

#[test]
fn outside_argo_cds_namespace_an_application_goes_by_both_names() {
    let repo = deploying(application("web", "apps").within("team"));
    repo.put("apps/more/ads.yaml", service("ads", "v1"));
    repo.put("apps/.argocd-source-web.yaml", "directory: {}\n");
    repo.commit();
    repo.put(
        "apps/.argocd-source-web.yaml",
        "directory: {recurse: true}\n",
    );
    let run = repo.json(DIFF, 1);
    assert_has(
        &run.diagnostic_text("not-planned"),
        ".argocd-source-team_web.yaml",
    );
    repo.put(
        "argo/project.yaml",
        object("argoproj.io/v1alpha1", "AppProject", "news").within("team"),
    );
    assert_eq!(
        repo.json("knplan render --all --env main", 0).services(),
        ["news/ads:v1", "news/feed:v1"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_label_without_selector_joins_an_entry_of_its_kind() {
    require("kustomize");
    let repo = with_folder();
    let labels = json!([{"pairs": {"team": "sales"}}]);
    repo.kustomization(
        "apps",
        json!({"resources": ["feed.yaml"], "labels": labels}),
    );
    let options = json!({"commonLabels": {"team": "stock"}, "labelWithoutSelector": true});
    let web = || application("web", "apps").set("spec.source.kustomize", options.clone());
    repo.put("web.yaml", web());
    assert_has(&repo.json("knplan check", 0).reasons(), "`team`");
    repo.put(
        "web.yaml",
        web().set("spec.source.kustomize.forceCommonLabels", true),
    );
    let service = repo.json("knplan render --all", 0).service();
    assert_eq!(service["metadata"]["labels"]["team"], "stock");
}

#[test]
#[ignore = "needs helm"]
fn a_glob_of_values_files_must_match() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "feed");
    repo.put(
        "web.yaml",
        application("web", "chart").set("spec.source.helm.valueFiles", json!(["envs/*.yaml"])),
    );
    assert_has(&repo.json("knplan check", 0).reasons(), "envs/*.yaml");
}

#[test]
#[ignore = "needs kustomize"]
fn a_component_whose_last_file_is_deleted_is_missing() {
    require("kustomize");
    let options = json!({"components": ["../part"], "ignoreMissingComponents": true});
    let repo = deploying(application("web", "apps").set("spec.source.kustomize", options));
    repo.kustomization("apps", json!({"resources": ["feed.yaml"]}));
    repo.kustomization(
        "part",
        json!({"kind": "Component", "images": [retag("feed", "v2")]}),
    );
    repo.commit();
    repo.sh("rm part/kustomization.yaml");
    assert_eq!(repo.changed(), ["change news/feed"]);
}

#[test]
#[ignore = "needs helm"]
fn api_versions_replace_the_clusters_and_an_unknown_ref_is_refused() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "feed");
    let test = r#"{{ if .Capabilities.APIVersions.Has "serving.knative.dev/v1" }}"#;
    let template = repo.read("chart/templates/service.yaml");
    repo.put(
        "chart/templates/service.yaml",
        format!("{test}\n{template}{{{{ end }}}}\n"),
    );
    let web = application("web", "chart");
    repo.put("argo/web.yaml", &web);
    repo.commit();

    let apis = json!(["example.dev/v1"]);
    repo.put(
        "argo/web.yaml",
        web.clone().set("spec.source.helm.apiVersions", apis),
    );
    assert_eq!(repo.changed(), ["delete news/feed"]);

    let mut source = web.0["spec"]["source"].clone();
    source["helm"] = json!({"valueFiles": ["$other/values.yaml"]});
    repo.put(
        "argo/web.yaml",
        web.without("spec", "source")
            .set("spec.sources", json!([source])),
    );
    assert_has(&repo.says(DIFF, 2), "`ref`");
}
