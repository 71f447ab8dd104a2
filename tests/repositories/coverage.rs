//! Every changed file has a state, and "No changes" requires full coverage.

use super::kit::*;

const STATES: [&str; 4] = ["planned", "notPlanned", "unread", "excluded"];

#[test]
fn each_changed_file_has_one_of_four_states() {
    let repo = Repo::new();
    let put_all = |tag: &str| {
        repo.put("apps/feed.yaml", service("feed", tag));
        repo.put(
            "jobs/mail.yaml",
            service("mail", &format!("{tag}-${{BUILD}}")),
        );
        repo.put("examples/demo.yaml", service("demo", tag));
    };
    put_all("v1");
    repo.put("old.md", "Site\n");
    repo.put("knplan.yaml", "exclude: [examples/**]\n");
    repo.commit();
    put_all("v2");
    repo.sh("git mv old.md new.md && echo true > untracked.sh");
    for run in [repo.json(DIFF, 1), repo.json(CHECK, 0)] {
        let want = [
            "apps/feed.yaml",
            "jobs/mail.yaml",
            "new.md old.md untracked.sh",
            "examples/demo.yaml",
        ];
        assert_eq!(STATES.map(|state| run.files(&[state]).join(" ")), want);
    }
    let named = repo.json(&format!("{DIFF} apps"), 1);
    assert_eq!(named.files(&STATES[..3]), ["apps/feed.yaml"]);
}

#[test]
fn no_changes_names_three_unread_files_and_counts_the_rest() {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    repo.commit();
    assert_lacks(&repo.says(DIFF, 0), "used by no build");
    for file in ["a.md", "b.md", "deploy.sh", "envs/prod.yaml", "Makefile"] {
        repo.put(file, "tag: v2\n");
    }
    for format in ["text", "markdown"] {
        let said = repo
            .says(&format!("{DIFF} -o {format}"), 0)
            .replace('`', "");
        assert_has(&said, "No changes");
        assert_has(&said, "envs/prod.yaml, Makefile, deploy.sh and 2 more");
    }
}

#[test]
fn env_excludes_the_files_of_other_environments_and_keeps_what_is_not_planned_in_its_own() {
    let repo = Repo::new();
    let on = |stage: &str, name: &str| application(name, stage).set("spec.destination.name", stage);
    let put_all = |tag: &str| {
        repo.put("dev/feed.yaml", service("feed", tag));
        let source = json!({
            "repoURL": "https://charts.invalid", "chart": "knative-service", "targetRevision": "1.0.0",
            "helm": {"valuesObject": {"tag": tag}},
        });
        repo.put(
            "argo/cart.yaml",
            on("prod", "cart").set("spec.source", source),
        );
    };
    for stage in ["dev", "prod", "qa"] {
        repo.put(&format!("{stage}/feed.yaml"), service("feed", "v1"));
        repo.put(&format!("argo/{stage}.yaml"), on(stage, stage));
    }
    put_all("v1");
    repo.commit();
    put_all("v2");
    for (stage, code, want) in [
        ("dev", 1, ["dev/feed.yaml", "", "", "argo/cart.yaml"]),
        ("prod", 1, ["", "argo/cart.yaml", "", "dev/feed.yaml"]),
        ("qa", 0, ["", "", "", "argo/cart.yaml dev/feed.yaml"]),
    ] {
        let run = repo.json(&format!("{DIFF} --offline --env {stage}"), code);
        assert_eq!(STATES.map(|it| run.files(&[it]).join(" ")), want, "{stage}");
    }
}

#[test]
fn an_error_of_an_earlier_commit_is_not_no_changes() {
    let refused = service("feed", "v2").refused();
    for broken in [
        refused.to_string(),
        format!("{}  bad: [\n", service("feed", "v2")),
    ] {
        let repo = Repo::new();
        repo.put("feed.yaml", service("feed", "v1"));
        repo.commit();
        repo.sh("git update-ref refs/remotes/origin/main HEAD && git checkout -qb next");
        repo.put("feed.yaml", &broken);
        repo.commit();
        repo.put("README.md", "Site\n");
        for format in ["text", "markdown"] {
            let run = repo.run(&format!("knplan diff -o {format}"));
            assert_ne!(run.code, 0, "{}", run.screen());
            assert_lacks(&run.screen(), "No changes");
        }
    }
}

#[test]
fn a_file_that_cannot_be_read_at_the_base_is_not_no_changes() {
    let feed = |tag| service("feed", tag).to_string().into_bytes();
    for fault in [&b"# caf\xe9\n"[..], b"bad: [\n"] {
        let broken = |tag| [feed(tag), fault.to_vec()].concat();
        for (case, head) in [
            ("fixed", Some(feed("v1"))),
            ("edited", Some(broken("v2"))),
            ("deleted", None),
        ] {
            let repo = Repo::new();
            repo.put("mail.yaml", service("mail", "v1"));
            std::fs::write(repo.path("feed.yaml"), broken("v1")).unwrap();
            repo.commit();
            match head {
                Some(bytes) => std::fs::write(repo.path("feed.yaml"), bytes).unwrap(),
                None => std::fs::remove_file(repo.path("feed.yaml")).unwrap(),
            }
            let run = repo.run(DIFF);
            assert!(matches!(run.code, 1 | 2), "{case}: {}", run.screen());
            assert_has(&run.screen(), "feed.yaml");
        }
    }
}

#[test]
fn a_named_folder_with_nothing_to_read_is_an_error() {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "v1"));
    repo.put("dump/feed.ksvc", service("feed", "v1"));
    repo.sh("mkdir empty");
    repo.commit();
    for folder in ["empty", "dump"] {
        for command in ["knplan check", CHECK, DIFF] {
            let said = repo.says(&format!("{command} {folder}"), 2);
            assert_has(&said, folder);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_failure_of_the_machine_stops_the_run_though_both_sides_fail_alike() {
    require("kustomize");
    for (case, variables, builder) in [
        ("no temporary folder", "TMPDIR=$PWD/../gone", None),
        ("a killed builder", "", Some("kill -KILL $$")),
    ] {
        let repo = Repo::new();
        repo.base("app", "feed");
        repo.commit();
        repo.put("app/service.yaml", service("feed", "v1").refused());
        if let Some(script) = builder {
            repo.stand_in("kustomize", script);
        }
        for command in [DIFF, CHECK, "knplan check --tracked --base auto"] {
            let run = repo.run(&format!("{variables} {command}"));
            assert_eq!(run.code, 2, "{case}: {}", run.screen());
        }
    }
}

#[test]
fn an_application_is_planned_in_the_environment_that_it_deploys_to() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("app.yaml", application("feed", "apps"));
    repo.commit();
    repo.edit("app.yaml", "news", "shop");
    let run = repo.json(&format!("{DIFF} --env main"), 1);
    assert_eq!(run.files(&["planned"]), ["app.yaml"]);
}
