//! One typo in a repository is reported once, where it is, and does not show as a deletion.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

#[test]
#[ignore = "needs kustomize"]
fn a_typo_in_a_base_is_one_error_that_names_its_overlays() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    for region in ["eu", "us"] {
        repo.kustomization(region, json!({"resources": ["../base"]}));
    }
    repo.commit();
    let the_error = || {
        let errors = repo.json(CHECK, 2).list("diagnostics");
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert_eq!(errors[0]["environments"], json!(["eu", "us"]));
        errors[0].clone()
    };
    repo.put(
        "base/service.yaml",
        "kind: Service\nmetadata:\n  name: a\n b: c\n",
    );
    assert_eq!(the_error()["file"], "base/service.yaml");
    assert_eq!(the_error()["line"], 4);
    repo.sh("rm base/service.yaml");
    assert_has(&the_error().to_string(), "there is no base/service.yaml");
}

#[test]
#[ignore = "needs helm"]
fn a_typo_in_a_template_is_one_error_at_its_line() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "feed");
    for stage in ["dev", "prod"] {
        repo.put(&format!("chart/values-{stage}.yaml"), "tag: v2\n");
    }
    repo.commit();
    let template = "chart/templates/service.yaml";
    repo.edit(template, ".Values.tag", ".Values.image.tag");
    assert_eq!(repo.json(CHECK, 2).problems(), ["error[build-failed]"]);
    assert_has(
        &repo.says(CHECK, 2),
        &format!("--> {}:", repo.place_of(template, ".image.tag")),
    );
}

#[test]
fn a_typo_in_what_an_application_deploys_deletes_nothing() {
    for (right, wrong, remedy) in [
        ("source:", "sorce:", "`source`?"),
        ("source:", "sources:", "must be a list"),
        ("path:", "pth:", "`path`?"),
        ("destination:", "destinaton:", "`destination`?"),
    ] {
        let repo = Repo::new();
        repo.put("apps/feed.yaml", service("feed", "v1"));
        repo.put("app.yaml", application("feed", "apps"));
        repo.commit();
        repo.edit("app.yaml", right, wrong);
        let run = repo.json(DIFF, 1);
        assert_eq!(run.changes(), NONE);
        assert_eq!(run.problems(), ["warning[not-planned]"]);
        assert_has(&run.diagnostic_text("not-planned"), remedy);
    }
}

#[test]
fn an_application_without_a_version_deletes_nothing() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("app.yaml", application("feed", "apps"));
    repo.commit();
    repo.edit("app.yaml", "argoproj.io/v1alpha1", "argoproj.io");
    assert_eq!(repo.json(DIFF, 0).changes(), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn a_typo_in_what_flux_deploys_deletes_nothing() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.edit("clusters/prod/apps.yaml", "path:", "paht:");
    let run = repo.json(DIFF, 1);
    assert_eq!(run.changes(), NONE);
    assert_has(&run.diagnostic_text("not-planned"), "`path`?");
}

#[test]
fn what_a_file_that_cannot_be_read_held_is_not_missed() {
    let repo = Repo::new();
    let target = json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": "feed"});
    let mapping = object("serving.knative.dev/v1beta1", "DomainMapping", "a.example");
    repo.put("mapping.yaml", mapping.set("spec.ref", target));
    repo.put("feed.yaml", service("feed", "v1"));
    repo.commit();
    repo.put("feed.yaml", repo.read("feed.yaml") + " b: c\n");
    assert_eq!(repo.json(CHECK, 2).problems(), ["error[syntax]"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_listed_file_that_the_source_ignores_breaks_the_build() {
    require("kustomize");
    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.base("apps", "feed");
    repo.commit();
    repo.put(".sourceignore", "service.yaml\n");
    assert_has(
        &repo.json(CHECK, 2).diagnostic_text("build-failed"),
        "apps/service.yaml",
    );
    // Flux goes by the last pattern that matches, be it only a folder's.
    repo.put(".sourceignore", "**/*\n!/apps/\n!/clusters/\n");
    repo.says(DIFF, 0);
}
