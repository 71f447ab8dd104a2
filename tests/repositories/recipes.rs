//! The guide's recipes, run as they are written there.

use super::kit::*;
use crate::common::repository;

/// The guide's code blocks in this language that have this text.
fn blocks(language: &str, text: &str) -> Vec<String> {
    let guide = std::fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    let fence = format!("```{language}\n");
    let all = guide
        .split(&fence)
        .skip(1)
        .filter_map(|it| it.split("```").next());
    all.filter(|it| it.contains(text))
        .map(String::from)
        .collect()
}

#[test]
#[ignore = "needs conftest"]
fn conftest_judges_the_change_and_the_children() {
    require("conftest");
    let repo = Repo::new();
    for package in ["change", "children"] {
        repo.put(
            &format!("policy/{package}.rego"),
            &blocks("rego", &format!("package {package}"))[0],
        );
    }
    let feed = |pods| {
        let feed = service("feed", "v1").set(
            "spec.template.metadata.annotations",
            json!({"autoscaling.knative.dev/min-scale": pods}),
        );
        feed.container("resources.limits.memory", "1Gi")
    };
    repo.put("feed.yaml", feed("1"));
    repo.commit();
    repo.put("../recipe", &blocks("sh", "conftest")[0]);
    let recipe = "bash -e ../recipe";

    assert_has(
        &repo.says(recipe, 1),
        "queue-proxy in feed-00001-deployment has no memory limit",
    );
    repo.put("knative.yaml", settings("config-deployment", json!({"queue-sidecar-memory-limit": "200Mi", "queue-sidecar-image": "registry.example/queue:v1"})));
    repo.says(recipe, 0);
    repo.put("feed.yaml", feed("11"));
    assert_has(&repo.says(recipe, 1), "feed would keep 11 pods running");
    repo.put("feed.yaml", feed("1").refused());
    repo.says(recipe, 3);
}

#[test]
fn the_gitlab_job_comments_on_a_change_and_fails_on_a_risk() {
    let job = knplan::yaml::read_value(&blocks("yaml", "CI_PIPELINE_SOURCE")[0]).unwrap();
    let repo = Repo::new();
    repo.put(
        "../job",
        job["knplan"]["script"].items()[0]
            .str()
            .replace("/tmp/", "../"),
    );
    repo.stand_in("curl", r#"for word; do case "$word" in body@*) cat "${word#body@}";; */notes) echo "to $word";; esac; done"#);
    repo.put("feed.yaml", service("feed", "v1"));
    repo.commit();
    let job = "rm -f knplan.json; CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD CI_API_V4_URL=api CI_PROJECT_ID=3 CI_MERGE_REQUEST_IID=7 sh -e ../job";

    assert_lacks(&repo.says(job, 0), "/notes");
    assert_eq!(repo.read("knplan.json").trim(), "[]");
    repo.edit("feed.yaml", ":v1", ":v2");
    let said = repo.says(job, 0);
    assert_has(&said, "### knplan");
    assert_has(&said, "to api/projects/3/merge_requests/7/notes");
    repo.sh("rm feed.yaml");
    assert_has(&repo.says(job, 1), "**Blocked by the risk `delete`");
}
