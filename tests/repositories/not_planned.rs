//! What is not planned is named, in every format and in the exit code.

use super::kit::*;

fn with_template() -> Repo {
    let repo = Repo::new();
    repo.put("plain/feed.yaml", service("feed", "v1"));
    repo.put("ci/mail.yaml", service("mail", "${CI_COMMIT_SHA}"));
    repo.commit();
    repo
}

#[track_caller]
fn assert_every_format_names(repo: &Repo, word: &str, diff: i32, check: i32) {
    for format in DIFF_FORMATS {
        assert_has(&repo.says(&format!("{DIFF} -o {format}"), diff), word);
    }
    for format in ["text", "json", "github"] {
        assert_has(&repo.says(&format!("{CHECK} -o {format}"), check), word);
    }
    // A pull request's comment is the standard output alone.
    assert_has(&repo.run(&format!("{DIFF} -o markdown")).stdout, word);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_that_breaks_a_build_stops_both_commands() {
    require("kustomize");
    require("helm");
    for (unit, file, text) in [
        (
            "live/eu",
            "live/eu/kustomization.yaml",
            "resources: [../../base\n",
        ),
        (
            "live/eu",
            "live/eu/kustomization.yaml",
            "resources: [../../bass]\n",
        ),
        (
            "live/eu",
            "base/kustomization.yaml",
            "resource: [service.yaml]\n",
        ),
        (
            "helm/mail",
            "helm/mail/templates/_names.tpl",
            "{{ define \"x\" }}\n",
        ),
        (
            "helm/mail",
            "helm/mail/templates/service.yaml",
            "{{ fail \"stop\" }}\n",
        ),
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.kustomization("live/eu", json!({"resources": ["../../base"]}));
        repo.chart("helm/mail", "mail");
        repo.commit();
        repo.put(file, text);
        assert_every_format_names(&repo, unit, 2, 2);
        assert_eq!(
            repo.json(CHECK, 2).problems(),
            ["error[build-failed]"],
            "{text}"
        );
        assert_lacks(&repo.says(DIFF, 2), "No changes");
    }
}

#[test]
fn a_missing_program_stops_only_a_change_that_needs_it() {
    let repo = Repo::new();
    repo.put("plain/feed.yaml", service("feed", "v1").within("news"));
    repo.chart("helm/mail", "mail");
    repo.commit();
    repo.sh("ln -s $(command -v knplan) $(command -v git) ../bin");
    let without_helm = |line| format!("PATH=$PWD/../bin {line}");

    repo.edit("plain/feed.yaml", "v1\n", "v1 # The first.\n");
    repo.says(&without_helm(DIFF), 0);
    repo.edit("helm/mail/values.yaml", "v1", "v2");
    for line in [DIFF, CHECK] {
        assert_has(&repo.says(&without_helm(line), 2), "helm is not installed");
    }
}

#[test]
fn a_changed_file_that_is_not_planned_is_a_difference_and_a_warning() {
    let repo = with_template();
    repo.edit("ci/mail.yaml", "app/mail", "app/post");
    assert_every_format_names(&repo, "ci/mail.yaml", 1, 0);
    for run in [repo.json(DIFF, 1), repo.json(CHECK, 0)] {
        assert_eq!(run.problems(), ["warning[not-planned]"]);
        assert_eq!(run.unplanned(), ["ci/mail.yaml (changed)"]);
    }
    for format in ["text", "markdown"] {
        let report = repo.run(&format!("{DIFF} -o {format}")).stdout;
        assert_has(&report, "not planned");
        assert_lacks(&report, "No changes");
    }
    assert_lacks(&repo.says(CHECK, 0), "no problems");
    repo.says(&format!("{CHECK} --deny-warnings"), 3);
}

#[test]
fn to_delete_or_add_a_file_that_is_not_planned_is_a_difference() {
    let repo = with_template();
    repo.sh("rm ci/mail.yaml");
    assert_eq!(repo.json(DIFF, 1).unplanned(), ["ci/mail.yaml (changed)"]);
    repo.commit();
    repo.put("ci/post.yaml", service("post", "${TAG}"));
    assert_eq!(repo.json(DIFF, 1).unplanned(), ["ci/post.yaml (changed)"]);
}

#[test]
fn a_service_that_becomes_a_template_is_not_called_deleted() {
    let repo = with_template();
    repo.edit("plain/feed.yaml", "feed:v1", "feed:${TAG}");
    let run = repo.json(DIFF, 1);
    assert_eq!(run.changes(), NONE);
    assert_eq!(
        run.unplanned(),
        ["ci/mail.yaml", "plain/feed.yaml (changed)"]
    );
}

#[test]
fn an_unchanged_file_that_is_not_planned_is_only_counted() {
    let repo = with_template();
    for run in [repo.json(DIFF, 0), repo.json(CHECK, 0)] {
        assert_eq!(run.problems(), NONE);
        assert_eq!(run.unplanned(), ["ci/mail.yaml"]);
    }
    for line in [DIFF, CHECK, "knplan diff --base HEAD -o markdown"] {
        let screen = repo.says(line, 0);
        assert_eq!(screen.matches("not planned").count(), 1, "{screen}");
        assert_lacks(&screen, "ci/mail.yaml");
    }
}

#[test]
fn without_a_base_what_is_not_planned_is_a_warning() {
    let repo = with_template();
    assert_eq!(
        repo.json("knplan check", 0).problems(),
        ["warning[not-planned]"]
    );
    assert_lacks(&repo.says("knplan check", 0), "no problems");
    for line in ["check", "check -o github", "render", "list"] {
        assert_has(&repo.says(&format!("knplan {line}"), 0), "ci/mail.yaml");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_new_unit_that_lacks_a_file_is_not_planned() {
    require("kustomize");
    let repo = with_template();
    repo.kustomization("live/us", json!({"resources": ["forgotten.yaml"]}));
    assert_every_format_names(&repo, "live/us", 1, 0);
    assert_eq!(repo.json(DIFF, 1).problems(), ["warning[not-planned]"]);
}

#[test]
#[ignore = "needs kustomize"]
fn an_unrelated_unit_that_was_broken_already_is_skipped() {
    require("kustomize");
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    repo.put(
        "redis/map.yaml",
        config_map("redis", json!({"size": "small"})),
    );
    repo.kustomization("redis", json!({"resources": ["map.yaml", "lost.yaml"]}));
    repo.commit();
    repo.edit("redis/map.yaml", "small", "large");
    for line in [DIFF, CHECK] {
        assert_eq!(repo.json(line, 0).list("diagnostics").len(), 0);
        assert_has(&repo.says(line, 0), "used by no build: redis/map.yaml");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_that_fixes_a_build_is_not_called_no_change() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("app", "feed");
    repo.kustomization("app", json!({"resources": ["service.yaml", "lost.yaml"]}));
    repo.commit();
    repo.base("app", "feed");
    assert_has(&repo.says(DIFF, 1), "app");
    repo.says(CHECK, 0);
}

#[test]
#[ignore = "needs kustomize"]
fn a_changed_input_with_no_effect_is_named() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    let overlay = json!({"resources": ["../base"], "images": [retag("feed", "held")]});
    repo.kustomization("live", overlay);
    repo.commit();
    repo.edit("base/service.yaml", "feed:v1", "feed:v2");
    assert_every_format_names(&repo, "base/service.yaml", 0, 0);
    assert_eq!(repo.json(DIFF, 0).problems(), NONE);
}

#[test]
fn a_change_that_widens_what_is_hidden_is_named() {
    for (project, word) in [
        ("exclude: [apps/**]\n", "exclude"),
        ("ignore: ['Deployment:spec.replicas']\n", "spec.replicas"),
        ("allow: [latest-tag]\n", "latest-tag"),
    ] {
        let repo = Repo::new();
        repo.put("apps/feed.yaml", service("feed", "v1"));
        repo.put("mail.yaml", service("mail", "v1"));
        repo.commit();
        repo.put("knplan.yaml", project);
        assert_every_format_names(&repo, word, 0, 0);
    }
}

#[test]
fn a_change_cannot_allow_its_own_warning_that_it_is_not_planned() {
    let repo = with_template();
    repo.edit("ci/mail.yaml", "app/mail", "app/post");
    repo.put("knplan.yaml", "allow: [not-planned, no-effect, skipped]\n");
    let report = repo.run(&format!("{DIFF} -o markdown")).stdout;
    assert_has(&report, "allow");
    assert_lacks(&report, "No changes");
}

#[test]
#[ignore = "needs kustomize"]
fn a_foreign_remote_part_that_cannot_be_fetched_is_a_note() {
    require("kustomize");
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    let remote = "https://git.invalid/other/redis//deploy?ref=v6";
    repo.kustomization("redis", json!({"resources": [remote]}));
    repo.commit();
    repo.edit("redis/kustomization.yaml", "=v6", "=v7");
    for line in [DIFF, CHECK] {
        let run = repo.json(&format!("{line} --offline"), 0);
        assert_eq!(run.problems(), NONE);
        assert_has(&json!(run.list("diagnostics")).to_string(), "redis");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_knative_file_that_its_kustomization_does_not_list_is_not_planned() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("app", "feed");
    repo.commit();
    repo.put("app/mail.yaml", service("mail", "v1"));
    let run = repo.json(DIFF, 1);
    assert_eq!(run.changes(), NONE);
    assert_eq!(run.unplanned(), ["app/mail.yaml (changed)"]);
}

#[test]
fn what_the_user_excludes_is_not_listed_as_unplanned() {
    let repo = with_template();
    assert_eq!(repo.json("knplan check plain", 0).unplanned(), NONE);
    for project in ["exclude: [ci]\n", "paths: [plain]\n"] {
        repo.put("knplan.yaml", project);
        assert_eq!(repo.json("knplan check", 0).unplanned(), NONE, "{project}");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_snapshot_keeps_the_files_of_what_it_cannot_build() {
    require("helm");
    let repo = Repo::new();
    repo.chart("mail", "mail");
    repo.says("knplan snapshot", 1);
    repo.commit();
    repo.put("mail/templates/broken.yaml", "{{ end }}\n");
    repo.says("knplan snapshot", 2);
    assert_eq!(repo.sh("git status --porcelain snapshots"), "");
}

#[test]
#[ignore = "needs helm"]
fn the_json_of_a_diff_has_the_build_that_failed() {
    require("helm");
    let repo = Repo::new();
    repo.chart("mail", "mail");
    repo.commit();
    repo.put("mail/templates/broken.yaml", "{{ end }}\n");
    assert_eq!(repo.json(DIFF, 2).problems(), ["error[build-failed]"]);
}
