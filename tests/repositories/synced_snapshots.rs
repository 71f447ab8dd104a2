//! A snapshot is refused where Argo CD or Flux would apply it.

use super::kit::*;

fn with_service() -> Repo {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    repo
}

#[track_caller]
fn assert_refused(repo: &Repo, line: &str, tool: &str) {
    assert_has(&repo.says(line, 2), &format!("{tool} would apply"));
    assert!(!repo.path("snapshots").exists());
}

#[test]
fn argo_cds_options_decide_whether_it_syncs_the_folder() {
    for (directory, is_applied) in [
        (json!({}), false),
        (json!({"recurse": true}), true),
        (json!({"recurse": true, "exclude": "snapshots/*"}), false),
        (json!({"recurse": true, "include": "feed.yaml"}), false),
        (
            json!({"recurse": true, "include": "{feed.yaml,*/ingress.yaml}"}),
            true,
        ),
    ] {
        let repo = with_service();
        repo.put(
            "argo/all.yaml",
            application("all", ".").set("spec.source.directory", directory),
        );
        if is_applied {
            for line in [
                "knplan snapshot",
                "knplan snapshot --check",
                "knplan snapshot feed.yaml",
            ] {
                assert_refused(&repo, line, "Argo CD");
            }
            repo.says("knplan snapshot --dir ../elsewhere", 1);
            repo.put(".gitignore", "snapshots/\n");
        }
        repo.says("knplan snapshot", 1);
    }
}

#[test]
fn a_generator_would_make_an_application_of_the_new_folder() {
    let repo = Repo::new();
    repo.put("feed/feed.yaml", service("feed", "v1"));
    let template =
        application("{{path.basename}}", "{{path}}").set("spec.source.directory.recurse", true);
    let generator =
        json!({"git": {"repoURL": ORIGIN, "revision": "HEAD", "directories": [{"path": "*"}]}});
    repo.put("set.yaml", application_set(generator, &template));
    assert_refused(&repo, "knplan snapshot", "Argo CD");
    assert_refused(&repo, "cd feed && knplan snapshot", "Argo CD");
}

#[test]
#[ignore = "needs kustomize"]
fn flux_is_kept_out_by_a_sourceignore_or_a_kustomization() {
    require("kustomize");
    for (file, text) in [
        (".sourceignore", "snapshots/\n"),
        ("kustomization.yaml", "resources: [feed.yaml]\n"),
    ] {
        let repo = with_service();
        repo.put("flux/all.yaml", flux("all", "./"));
        assert_refused(&repo, "knplan snapshot", "Flux");
        repo.put(file, text);
        repo.says("knplan snapshot", 1);
    }
}
