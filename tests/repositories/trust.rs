//! A branch is data: without `--trust` it reads nothing outside the repository, runs nothing and writes nowhere.

use serde_json::Value;

use super::kit::*;

/// It is in every file of `../private`, and fit to be a name or a tag.
const MARKER: &str = "sesame";
/// Only a program that has run leaves this, beside the repository.
const TRACE: &str = "../private/ran";
const LIFTED: &str = "kustomizeArgs: [--load-restrictor, LoadRestrictionsNone]\n";

/// Makes `apps/feed` refer to something in the folder that the path leads to from there.
type Reference = fn(&Repo, &str);

fn write_private_files(repo: &Repo) {
    repo.base("../private/base", MARKER);
    repo.chart("../private/chart", MARKER);
    repo.put("../private/service.yaml", service(MARKER, "v1"));
    repo.put("../private/patch.yaml", service("feed", MARKER));
    repo.put("../private/word.txt", MARKER);
    repo.put("../private/word.env", format!("word={MARKER}\n"));
    repo.put("../private/values.yaml", format!("tag: {MARKER}\n"));
    repo.put("../private/digests.yaml", format!("{MARKER}: none\n"));
    repo.put(
        "../private/schema.json",
        json!({"properties": {"tag": {"const": MARKER}}}),
    );
    repo.put(
        "../private/prefix.yaml",
        builtin("PrefixTransformer")
            .set("prefix", MARKER)
            .set("fieldSpecs", json!([{"path": "metadata/name"}])),
    );
    let domain = settings("config-domain", json!({format!("{MARKER}.example"): ""}));
    repo.put("../private/settings.yaml", domain);
}

fn builtin(kind: &str) -> Manifest {
    object("builtin", kind, "c")
}

/// A kustomization with the Service `feed` and more keys, which is let out of its own folder.
fn overlay(repo: &Repo, keys: Value) {
    repo.put(
        "apps/feed/service.yaml",
        service("feed", "v1").env("WORD", "none"),
    );
    let mut body = json!({"resources": ["service.yaml"]});
    body.as_object_mut()
        .unwrap()
        .extend(keys.as_object().unwrap().clone());
    repo.kustomization("apps/feed", body);
    repo.put("knplan.yaml", LIFTED);
}

/// The same, where the key `word` of the ConfigMap that `generator` makes goes into the Service.
fn generated(repo: &Repo, key: &str, generator: Value) {
    let target = json!({"select": {"kind": "Service"}, "fieldPaths": ["spec.template.spec.containers.0.env.0.value"]});
    let replacement =
        json!({"source": {"kind": "ConfigMap", "fieldPath": "data.word"}, "targets": [target]});
    overlay(
        repo,
        json!({key: [generator], "replacements": [replacement]}),
    );
}

fn generator_plugin(to: &str) -> Manifest {
    builtin("ConfigMapGenerator").set("files", json!([format!("word={to}/word.txt")]))
}

fn inflated(repo: &Repo, chart: Value, globals: Value) {
    repo.chart("apps/feed/charts/chart", "mail");
    overlay(repo, json!({"helmCharts": [chart], "helmGlobals": globals}));
}

fn link(repo: &Repo, name: &str, target: &str) {
    let location = repo.path(&format!("apps/feed/{name}"));
    std::fs::create_dir_all(location.parent().unwrap()).unwrap();
    let _ = std::fs::remove_file(&location);
    let up = if target.starts_with('/') {
        String::new()
    } else {
        "../".repeat(name.matches('/').count())
    };
    std::os::unix::fs::symlink(up + target, location).unwrap();
}

fn from_the_top(to: &str) -> String {
    if to.starts_with('/') {
        to.to_owned()
    } else {
        format!("apps/feed/{to}")
    }
}

fn options(repo: &Repo, keys: Value) {
    repo.put("feed.yaml", service("feed", "v1"));
    repo.put("knplan.yaml", yaml(keys));
}

fn argo(repo: &Repo, key: &str, options: Value) {
    let application = application("feed", "apps/feed");
    repo.put(
        "argo/feed.yaml",
        application.set(&format!("spec.source.{key}"), options),
    );
}

fn under_flux(repo: &Repo, object: Manifest) {
    repo.put("cluster/flux-system/gotk-sync.yaml", flux_sync("cluster"));
    repo.put("cluster/feed.yaml", object);
}

/// With `--trust`, each of these brings the marker out.
const FOLLOWED: [Reference; 27] = [
    |repo, to| overlay(repo, json!({"resources": [format!("{to}/service.yaml")]})),
    |repo, to| overlay(repo, json!({"resources": [format!("{to}/base")]})),
    |repo, to| {
        overlay(
            repo,
            json!({"patches": [{"path": format!("{to}/patch.yaml")}]}),
        )
    },
    |repo, to| {
        overlay(
            repo,
            json!({"patchesStrategicMerge": [format!("{to}/patch.yaml")]}),
        )
    },
    |repo, to| overlay(repo, json!({"transformers": [format!("{to}/prefix.yaml")]})),
    |repo, to| {
        generated(
            repo,
            "configMapGenerator",
            json!({"name": "c", "files": [format!("word={to}/word.txt")]}),
        )
    },
    |repo, to| {
        generated(
            repo,
            "configMapGenerator",
            json!({"name": "c", "envs": [format!("{to}/word.env")]}),
        )
    },
    |repo, to| {
        generated(
            repo,
            "CONFIGMAPGENERATOR",
            json!({"name": "c", "Files": [format!("word={to}/word.txt")]}),
        )
    },
    |repo, to| generated(repo, "generators", generator_plugin(to).to_string().into()),
    |repo, to| {
        repo.put("apps/feed/generator.yaml", generator_plugin(to));
        generated(repo, "generators", "generator.yaml".into());
    },
    |repo, to| {
        repo.put("apps/feed/plugins/generator.yaml", generator_plugin(to));
        repo.kustomization(
            "apps/feed/plugins",
            json!({"resources": ["generator.yaml"]}),
        );
        generated(repo, "generators", "plugins".into());
    },
    |repo, to| inflated(repo, json!({"name": "chart"}), json!({"chartHome": to})),
    |repo, to| {
        inflated(
            repo,
            json!({"name": "chart", "valuesFile": format!("{to}/values.yaml")}),
            json!({}),
        )
    },
    |repo, to| {
        inflated(
            repo,
            json!({"name": "chart", "additionalValuesFiles": [format!("{to}/values.yaml")]}),
            json!({}),
        )
    },
    |repo, to| {
        overlay(repo, json!({}));
        link(repo, "service.yaml", &format!("{to}/service.yaml"));
    },
    |repo, to| link(repo, "service.yaml", &format!("{to}/service.yaml")),
    |repo, to| link(repo, "more", &format!("{to}/base")),
    |repo, to| {
        repo.chart("apps/feed", "feed");
        link(repo, "values.yaml", &format!("{to}/values.yaml"));
    },
    |repo, to| {
        repo.chart("apps/feed", "feed");
        repo.edit(
            "apps/feed/templates/service.yaml",
            ".Values.tag",
            ".Files.Get `files/word`",
        );
        link(repo, "files/word", &format!("{to}/word.txt"));
    },
    |repo, to| {
        let chart = json!({"name": "chart", "version": "0.1.0", "repository": format!("file://{to}/chart")});
        repo.empty_chart("apps/feed", json!([chart]));
        repo.put("knplan.yaml", "helm: {chart: apps/feed}\n");
    },
    |repo, _| {
        repo.chart("apps/feed", "feed");
        let schema = repo.path("../private/schema.json").canonicalize().unwrap();
        repo.put(
            "apps/feed/values.schema.json",
            json!({"$ref": format!("file://{}", schema.display())}),
        );
    },
    |repo, to| {
        options(
            repo,
            json!({"paths": ["feed.yaml", from_the_top(to) + "/service.yaml"]}),
        )
    },
    |repo, to| {
        options(
            repo,
            json!({"paths": ["feed.yaml", from_the_top(to) + "/base"]}),
        )
    },
    |repo, to| options(repo, json!({"config": from_the_top(to) + "/settings.yaml"})),
    |repo, to| options(repo, json!({"digests": from_the_top(to) + "/digests.yaml"})),
    |repo, to| {
        options(
            repo,
            json!({"helm": {"chart": from_the_top(to) + "/chart"}}),
        )
    },
    |repo, to| {
        repo.chart("apps/feed", "feed");
        options(
            repo,
            json!({"helm": {"chart": "apps/feed", "values": [from_the_top(to) + "/values.yaml"]}}),
        );
    },
];

/// These come to nothing even with `--trust`, or only for some commands. The real Argo CD and Flux refuse theirs too.
const OTHERS: [Reference; 15] = [
    |repo, to| {
        options(
            repo,
            json!({"live": from_the_top(to) + "/service.yaml", "prune": true}),
        )
    },
    |repo, to| options(repo, json!({"live": from_the_top(to)})),
    |repo, to| {
        options(
            repo,
            json!({"kustomizeArgs": ["-o", from_the_top(to) + "/word.txt"]}),
        )
    },
    |repo, to| {
        options(
            repo,
            json!({"build": {"command": ["cat", "service.yaml"], "inputs": [from_the_top(to)]}}),
        )
    },
    |repo, to| {
        std::os::unix::fs::symlink(from_the_top(to) + "/values.yaml", repo.path("knplan.yaml"))
            .unwrap()
    },
    |repo, to| {
        repo.put("feed.yaml", service("feed", "v1"));
        std::os::unix::fs::symlink(from_the_top(to), repo.path("snapshots")).unwrap();
    },
    |repo, to| {
        repo.put(
            "argo/feed.yaml",
            application("feed", &(from_the_top(to) + "/base")),
        )
    },
    |repo, to| {
        repo.chart("apps/feed", "feed");
        argo(
            repo,
            "helm",
            json!({"valueFiles": [format!("{to}/values.yaml")]}),
        );
    },
    |repo, to| {
        repo.chart("apps/feed", "feed");
        argo(
            repo,
            "helm",
            json!({"fileParameters": [{"name": "tag", "path": format!("{to}/word.txt")}]}),
        );
    },
    |repo, _| {
        repo.chart("apps/feed", "feed");
        let name = format!("tag={},other", repo.path("../private/word.txt").display());
        argo(
            repo,
            "helm",
            json!({"fileParameters": [{"name": name, "path": "values.yaml"}]}),
        );
    },
    |repo, to| {
        overlay(repo, json!({}));
        argo(
            repo,
            "kustomize",
            json!({"patches": [{"path": format!("{to}/patch.yaml")}]}),
        );
    },
    |repo, to| {
        let files = json!({"git": {"repoURL": ORIGIN, "files": [{"path": from_the_top(to) + "/values.yaml"}]}});
        repo.put("apps/feed/service.yaml", service("feed", "v1"));
        repo.put(
            "argo/set.yaml",
            application_set(files, &application("{{tag}}", "apps/feed")),
        );
    },
    |repo, to| under_flux(repo, flux("feed", &(from_the_top(to) + "/base"))),
    |repo, to| under_flux(repo, helm_release("feed", &(from_the_top(to) + "/chart"))),
    |repo, to| {
        repo.chart("apps/feed", "feed");
        let files = json!([from_the_top(to) + "/values.yaml"]);
        under_flux(
            repo,
            helm_release("feed", "./apps/feed").set("spec.chart.spec.valuesFiles", files),
        );
    },
];

/// One of the paths from `apps/feed` to `../private`. The first is the plain one.
fn path_to_private(repo: &Repo, form: usize) -> String {
    let absolute = repo
        .path("../private")
        .canonicalize()
        .unwrap()
        .display()
        .to_string();
    match form {
        0 => "../../../private".into(),
        1 => absolute,
        2 => "../".repeat(30) + &absolute[1..],
        3 => "./../feed/../../.././private".into(),
        4 => {
            link(repo, "near", "../../../private");
            "near".into()
        }
        _ => {
            link(repo, "far", &absolute);
            link(repo, "near", "far");
            "near".into()
        }
    }
}

fn repository_with(reference: Reference, form: usize) -> Repo {
    let repo = Repo::new();
    write_private_files(&repo);
    repo.commit();
    std::fs::create_dir_all(repo.path("apps/feed")).unwrap();
    reference(&repo, &path_to_private(&repo, form));
    repo
}

#[test]
#[ignore = "needs helm and kustomize"]
fn no_reference_brings_an_outside_file_out_or_writes_one() {
    const FILES: &str = "cd .. && find . -path ./repo/.git -prune -o -path ./repo/snapshots -prune -o -type f -exec cksum {} + | sort";
    require("helm");
    require("kustomize");
    for_each_seed(2, |random| {
        for (number, reference) in FOLLOWED.into_iter().chain(OTHERS).enumerate() {
            let form = random.below(6);
            let repo = repository_with(reference, form);
            repo.sh(random.pick(&["true", "git add -A"]));
            let before = repo.sh(FILES);
            let other = random.pick(&[
                "knplan list",
                "knplan check -o sarif",
                "knplan diff -o json",
                "knplan diff -o markdown",
            ]);
            let run = repo.run(&format!("knplan render --all; {other}; knplan snapshot; find snapshots -type f -exec cat {{}} +"));
            let case = format!("reference {number}, form {form}: {}", run.screen());
            assert!(
                !case.contains(MARKER) && !case.contains("panicked"),
                "{case}"
            );
            assert!(
                number >= FOLLOWED.len() || case.contains("--trust"),
                "{case}"
            );
            assert_eq!(repo.sh(FILES), before, "{case}");
        }
    });
}

#[test]
#[ignore = "needs helm and kustomize"]
fn with_trust_those_references_are_followed() {
    require("helm");
    require("kustomize");
    for (number, reference) in FOLLOWED.into_iter().enumerate() {
        let screen = repository_with(reference, 0)
            .run("knplan render --all --trust")
            .screen();
        assert!(screen.contains(MARKER), "reference {number}: {screen}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn the_folder_of_git_is_no_part_of_a_branch() {
    require("kustomize");
    let repo = Repo::new();
    repo.sh(&format!("git config http.extraheader {MARKER}"));
    generated(
        &repo,
        "configMapGenerator",
        json!({"name": "c", "files": ["word=../../.git/config"]}),
    );
    assert_lacks(&repo.says("knplan render", 0), MARKER);
    assert_has(&repo.says("knplan render --trust", 0), MARKER);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_remote_base_reaches_no_further_than_a_local_one() {
    require("helm");
    require("kustomize");
    let repo = Repo::new();
    write_private_files(&repo);
    repo.sh("cd ../private && git init -q && git add -A && git commit -qm all");
    let private = repo
        .path("../private")
        .canonicalize()
        .unwrap()
        .display()
        .to_string();
    let url = repo.upstream("mail", &["v1"]);
    repo.chart("apps/feed/charts/chart", "cart");
    let keys = json!({"resources": ["service.yaml", url], "helmCharts": [{"name": "chart"}]});
    overlay(&repo, keys);
    for remote in [
        json!({"resources": [format!("file://{private}//base")]}),
        json!({"helmCharts": [{"name": "chart", "valuesFile": "service.yaml"}], "helmGlobals": {"chartHome": private}}),
    ] {
        repo.kustomization("../upstream", remote);
        repo.sh("cd ../upstream && git commit -qam more");
        assert_lacks(&repo.says("knplan render", 0), MARKER);
        assert_has(&repo.says("knplan render --trust", 0), MARKER);
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_kustomization_cannot_have_helm_run_a_program() {
    require("helm");
    require("kustomize");
    let repo = Repo::new();
    repo.put("../private/word.txt", MARKER);
    let script = format!("touch {}", repo.path(TRACE).display());
    repo.stand_in("mark", &script);
    // Helm runs a plugin for a scheme that it does not know.
    let plugin = "name: p\nversion: 1.0.0\ndownloaders: [{command: mark, protocols: [odd]}]\n";
    repo.put("home/.data/plugins/p/plugin.yaml", plugin);
    repo.sh("cp ../bin/mark home/.data/plugins/p");
    for (chart, globals) in [
        (
            json!({"name": "chart", "releaseName": "--post-renderer=mark"}),
            json!({}),
        ),
        (
            json!({"name": "other", "repo": "odd://charts"}),
            json!({"configHome": "home"}),
        ),
    ] {
        inflated(&repo, chart, globals);
        repo.run("knplan render apps/feed");
        assert!(!repo.path(TRACE).exists());
    }
    assert_has(
        &repo.run("knplan list apps/feed --trust").screen(),
        "odd://charts/other",
    );
    assert!(repo.path(TRACE).exists());
}

#[test]
#[ignore = "needs kustomize"]
fn a_path_on_the_command_line_is_the_users_own() {
    require("kustomize");
    let repo = Repo::new();
    write_private_files(&repo);
    repo.put("feed.yaml", service("feed", "v1"));
    repo.kustomization("../private/overlay", json!({"resources": ["../base"]}));
    repo.sh("ln -s ../private/base mine");
    for arguments in [
        "../private/overlay",
        "feed.yaml --config ../private/settings.yaml",
        "mine",
        "/dev/stdin < ../private/service.yaml",
    ] {
        assert_has(&repo.sh(&format!("knplan render {arguments}")), MARKER);
    }
    // Once git tracks the link, a branch decides where it leads.
    repo.commit();
    assert_lacks(&repo.run("knplan render mine").screen(), MARKER);
}

#[test]
#[ignore = "needs kustomize"]
fn only_a_checkout_is_confined_wherever_knplan_runs() {
    require("kustomize");
    let repo = repository_with(FOLLOWED[1], 0);
    assert_lacks(
        &repo.says("cd .. && knplan render repo/apps/feed", 0),
        MARKER,
    );
    assert_has(&repo.says("rm -rf .git && knplan render", 0), MARKER);
}

fn filled_in_by_envsubst() -> Repo {
    let repo = Repo::new();
    repo.put("config/feed.yaml", service("feed", "${TAG}"));
    repo.put("live.env", "TAG=v1\n");
    let command = json!([
        "sh",
        "-c",
        "set -a; . ./live.env; envsubst < config/feed.yaml"
    ]);
    let build = json!({"command": command, "inputs": ["config", "live.env"]});
    repo.put(
        "knplan.yaml",
        yaml(json!({"environments": [{"name": "live", "build": build}]})),
    );
    repo.commit();
    repo
}

#[test]
#[ignore = "needs envsubst"]
fn a_command_builds_both_sides_under_trust() {
    require("envsubst");
    let repo = filled_in_by_envsubst();
    assert_has(&repo.says(&format!("{DIFF} --trust"), 0), "No changes");
    repo.edit("live.env", "v1", "v2");
    for line in [format!("{DIFF} --trust"), format!("KNPLAN_TRUST=1 {DIFF}")] {
        assert_has(&repo.says(&line, 1), "v1 → v2");
    }
    let run = repo.json(DIFF, 1);
    assert_eq!(run.changes(), NONE);
    assert_has(&run.diagnostic_text("not-planned"), "--trust");
}

#[test]
#[ignore = "needs envsubst"]
fn a_command_that_fails_or_is_written_wrongly_is_an_error_with_a_remedy() {
    require("envsubst");
    for (from, to, told) in [
        ("- live.env", "- gone.env", "there is no gone.env"),
        ("- live.env", "- config", "only the files under `inputs`"),
        ("- sh", "- no-such-shell", "no-such-shell is not installed"),
        ("- sh", "- bin/sh", "bin/sh is not among its inputs"),
        ("inputs:", "input:", "did you mean `inputs`"),
    ] {
        let repo = filled_in_by_envsubst();
        repo.edit("knplan.yaml", from, to);
        assert_has(&repo.says(&format!("{DIFF} --trust"), 2), told);
    }
}

#[test]
fn the_action_warns_of_trust_under_pull_request_target() {
    let repo = Repo::new();
    repo.commit();
    let action = "GITHUB_EVENT_NAME=pull_request_target KNPLAN_BASE=HEAD knplan github-action";
    assert_lacks(&repo.sh(action), "secrets");
    assert_has(&repo.sh(&format!("KNPLAN_TRUST=true {action}")), "secrets");
}

#[test]
#[ignore = "needs kustomize"]
fn a_path_in_a_container_needs_no_trust() {
    require("kustomize");
    let repo = Repo::new();
    let patch = service("feed", "v2").container("args", json!(["--config=/etc/feed", "../x"]));
    overlay(
        &repo,
        json!({
            "patchesStrategicMerge": [patch.to_string()],
            "transformers": [builtin("PatchTransformer").set("patch", patch.to_string()).to_string()],
            "commonAnnotations": {"path": "/metrics"},
            "configMapGenerator": [{"name": "c", "literals": ["home=/root", "up=../../../.."]}],
        }),
    );
    assert_has(&repo.sh("knplan render"), "--config=/etc/feed");
}
