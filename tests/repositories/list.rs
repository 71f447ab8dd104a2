//! `knplan list`.

use super::kit::*;
use crate::common::snapshot;

fn with_every_kind_of_unit() -> Repo {
    let repo = Repo::new();
    repo.put("plain/ads.yaml", service("ads", "v1"));
    repo.base("bases/blog", "blog");
    repo.kustomization(
        "live/eu",
        json!({"resources": ["../../bases/blog"], "namespace": "eu"}),
    );
    repo.chart("charts/crm", "crm");
    repo.base("apps/feed", "feed");
    repo.put("argo/feed.yaml", application("feed", "apps/feed"));
    repo.put(
        "apps/mail/service.yaml",
        service("mail", "v1").within("post"),
    );
    repo.put("clusters/edge/sync.yaml", flux_sync("clusters/edge"));
    repo.put("clusters/edge/mail.yaml", flux("mail", "./apps/mail"));
    let operator = object(
        "operator.knative.dev/v1beta1",
        "KnativeServing",
        "knative-serving",
    );
    let operator = operator
        .within("knative-serving")
        .set("spec.version", "1.21");
    repo.put("clusters/edge/knative.yaml", operator);
    repo.put("ci/preview.yaml", service("preview", "${TAG}"));
    repo
}

#[test]
#[ignore = "needs kustomize and helm"]
fn the_text_shows_each_environment_and_what_is_not_planned() {
    require("kustomize");
    require("helm");
    snapshot(
        "repositories_list",
        &with_every_kind_of_unit().says("knplan list", 0),
    );
}

#[test]
#[ignore = "needs kustomize and helm"]
fn the_json_has_each_unit_with_its_services() {
    require("kustomize");
    require("helm");
    let run = with_every_kind_of_unit().json("knplan list", 0);
    let mut found = Vec::new();
    for environment in run.list("environments") {
        if environment["name"] == "clusters/edge" {
            assert_eq!(environment["release"], "1.21");
        }
        for unit in environment["units"].as_array().unwrap() {
            assert!(
                unit["name"].is_string() && unit["type"].is_string(),
                "{unit}"
            );
            for source in unit["sources"].as_array().unwrap() {
                assert_eq!(source["kind"], "Service");
                let words = [&source["name"], &source["namespace"], &unit["path"]];
                found.push(words.map(|word| word.as_str().unwrap()).join(" "));
            }
        }
    }
    found.sort();
    assert!(found.remove(0).starts_with("ads default "));
    let want = [
        "blog eu live/eu",
        "crm default charts/crm",
        "feed news apps/feed",
        "mail post apps/mail",
    ];
    assert_eq!(found, want);
    for name in ["main", "clusters/edge", "live/eu"] {
        assert!(run.environments().contains(&name.to_owned()), "{name}");
    }
    assert_eq!(run.unplanned(), ["ci/preview.yaml"]);
}

#[test]
fn a_service_that_would_be_refused_is_still_listed() {
    let repo = Repo::new();
    repo.put("a.yaml", service("feed", "v1").refused());
    assert_has(&repo.says("knplan list", 0), "feed");
}
