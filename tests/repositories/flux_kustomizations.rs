//! What a Flux Kustomization deploys.

use super::kit::*;

/// The layout that `flux bootstrap` makes, with `owner` in its cluster.
pub fn bootstrapped(owner: &Manifest) -> Repo {
    let repo = Repo::new();
    let system = "clusters/prod/flux-system";
    repo.put(
        &format!("{system}/gotk-sync.yaml"),
        flux_sync("clusters/prod"),
    );
    repo.put(
        &format!("{system}/gotk-components.yaml"),
        object("v1", "Namespace", "flux-system"),
    );
    repo.kustomization(
        system,
        json!({"resources": ["gotk-components.yaml", "gotk-sync.yaml"]}),
    );
    repo.put("clusters/prod/apps.yaml", owner);
    repo
}

fn apps() -> Manifest {
    flux("apps", "./apps").set("spec.targetNamespace", "news")
}

fn with_variables(post_build: serde_json::Value) -> Repo {
    let repo = bootstrapped(&apps().set("spec.postBuild", post_build));
    repo.put("apps/feed.yaml", service("feed", "${TAG}"));
    repo
}

#[test]
#[ignore = "needs kustomize"]
fn a_bootstrapped_cluster_is_one_environment_with_its_own_settings() {
    require("kustomize");
    let repo = bootstrapped(&apps());
    repo.base("apps", "feed");
    repo.put("clusters/prod/infra.yaml", flux("infra", "infra"));
    repo.put("infra/knative.yaml", flux("knative", "./knative/"));
    repo.put(
        "knative/domain.yaml",
        settings("config-domain", json!({"press.example": ""})),
    );
    assert_eq!(
        repo.json("knplan list", 0).environments(),
        ["clusters/prod"]
    );
    assert_has(&repo.sh("knplan render"), "feed.news.press.example");
    assert_has(&repo.says("knplan check", 0), "no problems");
}

#[test]
#[ignore = "needs kustomize"]
fn a_generated_kustomization_takes_yaml_at_any_depth_and_no_json() {
    require("kustomize");
    let repo = bootstrapped(&apps());
    repo.put("apps/a/b/feed.yml", service("feed", "v1"));
    repo.put("apps/ads.json", service("ads", "v1").0);
    repo.base("apps/mail", "mail");
    repo.put("apps/mail/unlisted.yaml", service("unlisted", "v1"));
    let run = repo.json("knplan render --all --env clusters/prod", 0);
    assert_eq!(run.services(), ["news/feed:v1", "news/mail:v1"]);
    repo.commit();
    repo.put("apps/new/crm.yaml", service("crm", "v1"));
    assert_eq!(repo.changed(), ["add news/crm"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_file_that_is_no_manifest_breaks_the_build_unless_the_source_lacks_it() {
    require("kustomize");
    let repo = bootstrapped(&apps());
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.put("apps/.sops.yaml", "creation_rules: []\n");
    repo.says(DIFF, 0);
    repo.put("apps/notes.yaml", "owner: press\n");
    assert_has(
        &repo.json(CHECK, 2).diagnostic_text("build-failed"),
        "notes.yaml",
    );
    repo.put("apps/.sourceignore", "notes.yaml\n");
    repo.says(DIFF, 0);
}

#[test]
#[ignore = "needs kustomize"]
fn what_the_source_starts_to_ignore_is_deleted() {
    require("kustomize");
    let repo = bootstrapped(&apps());
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("apps/drafts/mail.yaml", service("mail", "v1"));
    repo.commit();
    repo.put(".sourceignore", "drafts/\n");
    assert_eq!(repo.changed(), ["delete news/mail"]);
    repo.sh("rm .sourceignore");
    let sync = "clusters/prod/flux-system/gotk-sync.yaml";
    repo.edit(
        sync,
        "  interval: \"1m\"",
        "  interval: 1m\n  ignore: /apps/drafts",
    );
    assert_eq!(repo.changed(), ["delete news/mail"]);
}

#[test]
#[ignore = "needs kustomize"]
fn images_merge_with_the_files_entry_of_the_same_name() {
    require("kustomize");
    let mirror = json!([{"name": image("feed"), "newName": "mirror.example/feed"}]);
    let repo = bootstrapped(&apps().set("spec.images", mirror));
    repo.base("apps", "feed");
    repo.kustomization(
        "apps",
        json!({"resources": ["service.yaml"], "images": [retag("feed", "own")]}),
    );
    assert_has(&repo.sh("knplan render"), "mirror.example/feed:own");
}

#[test]
#[ignore = "needs kustomize"]
fn later_variables_win_and_those_written_in_place_win_over_all() {
    require("kustomize");
    let map = |name| json!({"kind": "ConfigMap", "name": name});
    let optional = json!({"kind": "Secret", "name": "absent", "optional": true});
    for (post_build, want) in [
        (json!({"substituteFrom": [map("a"), map("b")]}), "b"),
        (
            json!({"substituteFrom": [map("b"), map("a"), optional]}),
            "a",
        ),
        (
            json!({"substituteFrom": [map("a")], "substitute": {"TAG": "own"}}),
            "own",
        ),
    ] {
        let repo = with_variables(post_build.clone());
        repo.put("clusters/prod/vars.yaml", flux("vars", "./vars"));
        let foreign = config_map("a", json!({"TAG": "foreign"})).within("other");
        repo.put(
            "vars/a.yaml",
            documents(&[config_map("a", json!({"TAG": "a\n"})), foreign]),
        );
        repo.put("vars/b.yaml", config_map("b", json!({"TAG": "b"})));
        assert_eq!(
            repo.deployed(),
            [format!("news/feed:{want}")],
            "{post_build}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_variable_in_a_generated_config_map_affects_the_service() {
    require("kustomize");
    let repo = with_variables(json!({"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}));
    let generator = json!({
        "namespace": "flux-system", "generatorOptions": {"disableNameSuffixHash": true},
        "configMapGenerator": [{"name": "vars", "envs": ["vars.env"]}],
    });
    repo.kustomization("clusters/prod/vars", generator);
    repo.put("clusters/prod/vars/vars.env", "TAG=v1\n");
    repo.commit();
    repo.put("clusters/prod/vars/vars.env", "TAG=v2\n");
    assert_eq!(repo.changed(), ["change news/feed"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_parents_variables_fill_in_its_children() {
    require("kustomize");
    let parent = flux("tenants", "./tenants").set("spec.postBuild.substitute.STAGE", "blue");
    let repo = bootstrapped(&parent);
    repo.put(
        "tenants/feed.yaml",
        flux("feed", "./apps/${STAGE}").set("spec.targetNamespace", "${STAGE}"),
    );
    repo.put("apps/blue/feed.yaml", service("feed", "v1"));
    assert_eq!(repo.deployed(), ["blue/feed:v1"]);
}

#[test]
#[ignore = "needs kustomize"]
fn variables_that_only_the_cluster_has_are_unknown_and_not_refused() {
    require("kustomize");
    let repo =
        with_variables(json!({"substituteFrom": [{"kind": "ConfigMap", "name": "by-hand"}]}));
    repo.put("apps/mail.yaml", service("mail", "v1"));
    repo.commit();
    assert_has(&repo.says("knplan check", 0), "by-hand");
    repo.put("apps/mail.yaml", service("mail", "v2"));
    assert_eq!(repo.changed(), ["change news/mail"]);
    repo.commit();
    repo.edit("apps/feed.yaml", "app/feed", "app/food");
    assert_has(&repo.says(DIFF, 1), "feed");
}

#[test]
#[ignore = "needs kustomize"]
fn a_variable_that_a_change_leaves_unset_is_warned_of() {
    require("kustomize");
    let repo = with_variables(json!({"substitute": {"TAG": "v1"}}));
    repo.commit();
    repo.put(
        "apps/feed.yaml",
        service("feed", "v1").env("MODE", "a${MDOE}"),
    );
    // Whether Flux fails or fills in nothing depends on its version.
    assert_has(&repo.says(&format!("{CHECK} --deny-warnings"), 3), "MDOE");
}

#[test]
#[ignore = "needs kustomize"]
fn without_variables_a_default_is_not_filled_in() {
    require("kustomize");
    let repo = with_variables(json!({}));
    repo.put(
        "apps/feed.yaml",
        service("feed", "v1").env("MODE", "${MODE:=calm}"),
    );
    assert_has(&repo.sh("knplan render"), "${MODE:=calm}");
    repo.put(
        "clusters/prod/apps.yaml",
        apps().set("spec.postBuild.substituteStrategy", "Always"),
    );
    assert_has(&repo.sh("knplan render"), "value: calm");
}

#[test]
#[ignore = "needs kustomize"]
fn a_path_in_another_source_is_not_this_repositorys() {
    require("kustomize");
    let repo = bootstrapped(&apps());
    repo.put("apps/feed.yaml", service("feed", "v1"));
    let oci =
        object("source.toolkit.fluxcd.io/v1", "OCIRepository", "vendor").within("flux-system");
    for source in [
        git_repository("vendor", "https://git.invalid/vendor/stack"),
        oci,
    ] {
        let reference = json!({"kind": source.0["kind"], "name": "vendor"});
        let theirs = flux("theirs", "./apps").set("spec.sourceRef", reference);
        repo.put("clusters/prod/theirs.yaml", documents(&[source, theirs]));
        assert_eq!(repo.deployed(), ["news/feed:v1"]);
        assert_has(&repo.says("knplan list", 0), "theirs");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_source_that_is_pinned_to_a_tag_does_not_follow_the_branch() {
    require("kustomize");
    let repo = bootstrapped(&apps().set("spec.sourceRef.name", "stable"));
    let stable = git_repository("stable", ORIGIN).set("spec.ref", json!({"tag": "r1"}));
    repo.put("clusters/prod/stable.yaml", stable);
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.sh("git tag r1");
    repo.put("apps/feed.yaml", service("feed", "v2"));
    assert_lacks(
        &repo.run(&format!("{DIFF} -o json")).changes().concat(),
        "news/feed",
    );
    assert_has(&repo.run(DIFF).screen(), "apps/feed.yaml");
    repo.commit();
    repo.sh("git tag r2");
    repo.edit("clusters/prod/stable.yaml", "r1", "r2");
    assert_eq!(repo.changed(), ["change news/feed"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_file_outside_the_kustomizations_folder_may_be_loaded() {
    require("kustomize");
    let owner = apps().set("spec.components", json!(["../absent"]));
    let repo = bootstrapped(&owner.set("spec.ignoreMissingComponents", true));
    repo.put("shared/feed.yaml", service("feed", "v1"));
    repo.kustomization("apps", json!({"resources": ["../shared/feed.yaml"]}));
    assert_eq!(repo.deployed(), ["news/feed:v1"]);
}

#[test]
fn an_artifact_whose_path_has_services_here_does_not_change_unreported() {
    let owner = flux("apps", "./apps")
        .set("spec.sourceRef.kind", "OCIRepository")
        .set("spec.targetNamespace", "news");
    let repo = bootstrapped(&owner);
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "news", "sport");
    assert_has(&repo.says(DIFF, 1), "OCIRepository");
}

#[test]
#[ignore = "needs kustomize"]
fn a_flux_instance_deploys_its_folder_as_a_bootstrap_does() {
    require("kustomize");
    let repo = Repo::new();
    let sync = json!({"kind": "GitRepository", "url": ORIGIN, "path": "clusters/prod"});
    let instance = object("fluxcd.controlplane.io/v1", "FluxInstance", "flux");
    let instance = instance.within("flux-system").set("spec.sync", sync);
    repo.put("clusters/prod/flux-system/instance.yaml", instance);
    let sources = json!([{"kind": "ConfigMap", "name": "vars"}]);
    repo.put(
        "clusters/prod/apps.yaml",
        flux("apps", "./apps").set("spec.postBuild.substituteFrom", sources),
    );
    let variables = config_map("vars", json!({"TAG": "v5"}));
    repo.put(
        "clusters/prod/config/vars.yaml",
        variables.within("flux-system"),
    );
    repo.put("apps/feed.yaml", service("feed", "${TAG}").within("news"));
    assert_eq!(repo.deployed(), ["news/feed:v5"]);
}
