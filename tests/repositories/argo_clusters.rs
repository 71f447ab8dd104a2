//! The `clusters` generator of an ApplicationSet.

use super::kit::*;

const TYPE: &str = "argocd.argoproj.io/secret-type";

fn cluster(name: &str, stage: &str) -> Manifest {
    let server = format!("https://{name}.invalid");
    let data = json!({"name": name, "server": server, "project": "hushed", "config": "hunter2"});
    let labels = json!({TYPE: "cluster", "stage": stage});
    secret(name, data)
        .within("argocd")
        .set("metadata.labels", labels)
}

/// Each cluster gets the folder of its stage, in a namespace of the cluster's name.
fn fleet(generator: serde_json::Value) -> Repo {
    let repo = Repo::new();
    for stage in ["dev", "prod"] {
        repo.put(&format!("{stage}/feed.yaml"), service("feed", stage));
    }
    let destination = json!({"name": "{{name}}", "namespace": "{{name}}"});
    let template =
        application("{{name}}", "{{metadata.labels.stage}}").set("spec.destination", destination);
    repo.put("argo/set.yaml", application_set(generator, &template));
    repo
}

fn staged() -> serde_json::Value {
    json!({"clusters": {"selector": {"matchExpressions": [{"key": "stage", "operator": "Exists"}]}}})
}

#[test]
fn secrets_and_the_list_of_knplan_yaml_give_the_clusters() {
    let repo = fleet(staged());
    repo.put("clusters/east.yaml", cluster("east", "prod"));
    let encoded = json!({"name": "bGFi", "server": "aHR0cHM6Ly9sYWIuaW52YWxpZA=="});
    repo.put(
        "clusters/lab.yaml",
        cluster("lab", "dev")
            .set("stringData", json!({}))
            .set("data", encoded),
    );
    repo.put(
        "clusters/stray.yaml",
        cluster("stray", "dev").within("news"),
    );
    repo.put(
        "knplan.yaml",
        "clusters: [{name: west, server: 'https://west.invalid', labels: {stage: prod}}]",
    );
    assert_eq!(
        repo.deployed(),
        ["east/feed:prod", "lab/feed:dev", "west/feed:prod"]
    );
    repo.commit();
    repo.edit("clusters/east.yaml", "prod", "dev");
    repo.edit("knplan.yaml", "prod", "dev");
    assert_eq!(repo.changed(), ["change east/feed", "change west/feed"]);
}

#[test]
fn a_cluster_of_knplan_yaml_needs_a_server_and_plain_labels() {
    let repo = fleet(staged());
    repo.put(
        "knplan.yaml",
        "clusters: [{name: west, labels: {stage: [prod]}}]",
    );
    let said = repo.says("knplan check", 2);
    assert_has(&said, "has no `server`");
    assert_has(&said, "`stage` cannot take a list");
}

#[test]
fn with_no_cluster_known_the_remedy_gives_both_options() {
    let told = fleet(staged())
        .json("knplan check", 0)
        .diagnostic_text("not-planned");
    assert_has(&told, "`clusters` in knplan.yaml");
    assert_has(&told, "cluster Secrets");
}

#[test]
fn a_cluster_that_cannot_be_read_is_named_beside_those_that_can() {
    let sealed = object("bitnami.com/v1alpha1", "SealedSecret", "lab").set(
        "spec.template.metadata.labels",
        json!({TYPE: "cluster", "stage": "dev"}),
    );
    for unreadable in [sealed, cluster("lab", "dev").set("sops.version", "3")] {
        let repo = fleet(staged());
        repo.put("clusters/east.yaml", cluster("east", "prod"));
        repo.put("clusters/lab.yaml", unreadable);
        repo.commit();
        repo.edit("clusters/lab.yaml", "dev", "prod");
        assert_has(&repo.json(DIFF, 1).reasons(), "clusters/lab.yaml");
    }
}

#[test]
fn a_set_that_matches_no_secret_is_named_when_its_clusters_change() {
    let repo = fleet(json!({"clusters": {"selector": {"matchLabels": {"stage": "prod"}}}}));
    repo.put("clusters/east.yaml", cluster("east", "prod"));
    repo.commit();
    repo.edit("clusters/east.yaml", "prod", "dev");
    let run = repo.json(DIFF, 1);
    assert!(
        run.changes().contains(&"delete east/feed".into()),
        "{}",
        run.screen()
    );
    assert_has(&run.diagnostic_text("not-planned"), "matches none");
    repo.commit();
    assert_eq!(repo.json("knplan check", 0).problems(), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn a_generated_secret_registers_a_cluster() {
    require("kustomize");
    let repo = fleet(staged());
    let server = format!("server=https://{}.invalid", "e".repeat(60));
    let generator = json!({"name": "east", "literals": ["name=east", server]});
    let labels = json!([{"pairs": {TYPE: "cluster", "stage": "prod"}}]);
    repo.kustomization(
        "clusters",
        json!({"secretGenerator": [generator], "labels": labels}),
    );
    repo.put("argo/clusters.yaml", application("clusters", "clusters"));
    assert_eq!(
        repo.json("knplan render --all --env east", 0).services(),
        ["east/feed:prod"]
    );
    assert_eq!(repo.json("knplan check", 0).problems(), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn a_secret_counts_as_another_application_deploys_it() {
    require("kustomize");
    let repo = fleet(staged());
    repo.put("clusters/east.yaml", cluster("east", "dev"));
    let labels = json!([{"pairs": {"stage": "prod"}}]);
    repo.kustomization(
        "clusters",
        json!({"resources": ["east.yaml"], "labels": labels}),
    );
    repo.put("argo/clusters.yaml", application("clusters", "clusters"));
    let run = repo.json("knplan render --all --env east", 0);
    assert_eq!(run.services(), ["east/feed:prod"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_template_cannot_print_the_rest_of_a_secret() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("app", "feed");
    let template = application("{{.name}}", "app").set(
        "spec.source.kustomize.commonAnnotations.all",
        "{{toJson .}}",
    );
    repo.put(
        "argo/set.yaml",
        application_set(staged(), &template).set("spec.goTemplate", true),
    );
    let record = "kubectl.kubernetes.io/last-applied-configuration";
    repo.put(
        "argo/east.yaml",
        cluster("east", "prod").annotated(record, "hunter2"),
    );
    let said = repo.says("knplan render --all", 0);
    assert_has(&said, "east.invalid");
    assert!(
        !said.contains("hunter2") && !said.contains("hushed"),
        "{said}"
    );
}
