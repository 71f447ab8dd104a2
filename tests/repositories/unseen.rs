//! Changes that deploy something which knplan cannot see. None is "No changes".

use crate::flux_kustomizations::bootstrapped;
use crate::kit::*;

#[track_caller]
fn assert_named(repo: &Repo, reason: &str) {
    let run = repo.json(&format!("{DIFF} --offline"), 1);
    assert_has(&run.told("not-planned"), reason);
    assert_lacks(&run.screen(), "no-effect");
}

#[test]
fn a_kustomization_that_is_resumed() {
    if lacks("kustomize") {
        return;
    }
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
fn values_that_a_chart_is_not_planned_with() {
    if lacks("helm") {
        return;
    }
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
fn values_that_skaffold_sets() {
    if lacks("helm") {
        return;
    }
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
fn another_version_of_a_remote_file() {
    if lacks("kustomize") {
        return;
    }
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
    assert_named(&repo, "the change reaches app.yaml");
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
        &repo.json(DIFF, 1).told("pending-deletion"),
        "another cluster",
    );
}
