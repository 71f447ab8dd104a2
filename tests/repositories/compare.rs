//! `knplan compare`.

use super::kit::*;
use crate::common::snapshot;

const COMPARE: &str = "knplan compare staging prod";

fn environments(staging: &[Manifest], prod: &[Manifest]) -> Repo {
    let repo = Repo::new();
    let listed = ["staging", "prod"].map(|name| json!({"name": name, "paths": [name]}));
    repo.put("knplan.yaml", yaml(json!({"environments": listed})));
    repo.put("staging/all.yaml", documents(staging));
    repo.put("prod/all.yaml", documents(prod));
    repo
}

#[test]
fn it_shows_what_only_one_has_and_the_fields_and_settings_that_differ() {
    let repo = environments(
        &[
            service("feed", "v2")
                .env("DB_PASSWORD", "hunter2-staging")
                .within("news-staging"),
            service("mail", "v1").within("news-staging"),
            service("beta", "v1").within("news-staging"),
        ],
        &[
            service("feed", "v1")
                .env("DB_PASSWORD", "hunter2-prod")
                .within("news-prod"),
            service("mail", "v1").within("news-prod"),
            service("old", "v1").within("news-prod").refused(),
            settings("config-autoscaler", json!({"min-scale": "2"})),
        ],
    );
    let shown = ["text", "markdown"].map(|it| repo.says(&format!("{COMPARE} -o {it}"), 1));
    snapshot("compare", &shown.join("\n"));

    let report = repo.json(COMPARE, 1).json();
    assert_eq!(report["environments"][0]["only"][0]["name"], "beta");
    assert_eq!(report["environments"][1]["refused"][0]["name"], "old");
    assert_eq!(
        report["differences"][0]["objects"][1]["namespace"],
        "news-prod"
    );
    assert_eq!(
        report["differences"][0]["fields"][0]["after"],
        "hunter2-prod"
    );
    assert_eq!(report["settings"][0]["key"], "min-scale");
    assert_eq!(report["same"], 1);
    repo.says("knplan compare prod prod", 0);
}

#[test]
fn neither_a_namespace_nor_a_default_that_is_spelt_out_is_a_difference() {
    let spelt_out = service("feed", "v1").set("spec.template.spec.timeoutSeconds", 300);
    let repo = environments(
        &[service("feed", "v1").within("a")],
        &[spelt_out.within("b")],
    );
    assert_has(&repo.says(COMPARE, 0), "no differences");
}

#[test]
fn services_of_one_name_are_paired_by_namespace() {
    let api = |namespace: &str, tag| service("api", tag).within(namespace);
    for [shop, blog, other_shop, other_blog] in [
        ["shop", "blog", "shop", "blog"],
        ["shop-staging", "blog-staging", "shop-prod", "blog-prod"],
        ["stg-shop", "stg-blog", "shop", "blog"],
    ] {
        let staging = [api(shop, "v1"), api(blog, "v2")];
        let repo = environments(&staging, &[api(other_blog, "v2"), api(other_shop, "v1")]);
        repo.says(COMPARE, 0);
    }
    let repo = environments(
        &[api("shop", "v1"), api("blog", "v1")],
        &[api("shop", "v1")],
    );
    assert_has(&repo.says(COMPARE, 1), "Only in staging\n  blog/api");
}

#[test]
fn what_is_not_planned_is_named_and_is_not_assumed_to_be_the_same() {
    let repo = environments(&[service("feed", "v1")], &[service("feed", "v1")]);
    repo.put("prod/mail.yaml", service("mail", "${TAG}"));
    assert_has(
        &repo.says(COMPARE, 1),
        "Not planned in prod\n  prod/mail.yaml",
    );
}

#[test]
fn an_unknown_environment_is_an_error_that_names_the_known_ones() {
    let repo = environments(&[service("feed", "v1")], &[service("feed", "v1")]);
    assert_has(
        &repo.says("knplan compare staging live", 2),
        "choose `staging` or `prod`",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn overlays_go_by_their_last_names_and_their_prefixes_do_not_keep_services_apart() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    for name in ["staging", "prod"] {
        let overlay = json!({"resources": ["../../base"], "namePrefix": format!("{name}-")});
        repo.kustomization(&format!("overlays/{name}"), overlay);
    }
    assert_has(&repo.says(COMPARE, 1), "name  staging-feed → prod-feed");
}
