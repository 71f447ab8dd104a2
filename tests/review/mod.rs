//! `diff --base` on real git repositories: what a reviewer reads.

mod causes;
mod credentials;
mod errors;
mod fleet;
mod groups;
mod impact;
mod kit;
mod repeats;

use serde_json::{Value as Json, json};

use crate::common::{HELLO, Scratch, knplan_in, repository, settings, snapshot};

fn shop() -> Scratch {
    let shop = Scratch::with_commit(&[]);
    shop.copy("fixtures/shop").commit();
    shop
}

fn apply(shop: &Scratch, pull_request: &str) {
    shop.write(
        ".git/change.patch",
        std::fs::read(repository().join(format!("fixtures/pull-requests/{pull_request}.patch")))
            .unwrap(),
    );
    shop.git("apply .git/change.patch");
}

fn shop_with(pull_request: &str) -> Scratch {
    let shop = shop();
    apply(&shop, pull_request);
    shop
}

#[test]
fn each_pull_request_matches_its_snapshot() {
    let names = [
        "canary",
        "deletion",
        "domain-change",
        "going-public",
        "image-bump",
        "mistakes",
        "new-service",
        "new-sidecar",
        "options-change",
        "queue-proxy-resize",
        "resize",
        "rollback",
        "tidy-up",
    ];
    for name in names {
        snapshot(
            &format!("review_{name}"),
            &shop_with(name).knplan("diff --base main").screen(),
        );
    }
    snapshot(
        "review_upgrade",
        &shop_with("upgrade")
            .knplan("diff --base main --base-knative 1.21 --knative 1.23")
            .screen(),
    );

    let shop = shop_with("canary");
    shop.commit();
    apply(&shop, "promotion");
    snapshot(
        "review_promotion",
        &shop.knplan("diff --base main").screen(),
    );
}

#[test]
fn an_image_bump_is_short_and_leaves_the_queue_proxy_out() {
    let screen = shop_with("image-bump")
        .knplan("diff --base main")
        .exits(1)
        .screen();
    assert!(
        screen.lines().count() <= 30 && !screen.contains("queue-proxy"),
        "{screen}"
    );
}

#[test]
fn every_format_and_level_of_detail() {
    let shop = shop_with("canary");
    for (name, flags) in [
        ("summary", "--detail summary"),
        ("markdown", "-o markdown"),
        ("colour", "--color always"),
    ] {
        snapshot(
            &format!("review_as_{name}"),
            &shop
                .knplan(&format!("diff --base main {flags}"))
                .exits(1)
                .stdout
                .replace('\x1b', "␛"),
        );
    }
    let shop = shop_with("going-public");
    for (name, flags) in [
        ("full", "--detail full"),
        ("unified", "-o unified"),
        ("json", "-o json"),
    ] {
        snapshot(
            &format!("review_as_{name}"),
            &shop
                .knplan(&format!("diff --base main {flags}"))
                .exits(1)
                .stdout,
        );
    }
    shop.knplan("diff --base main --exit-zero").exits(0);
}

#[test]
fn long_values_are_compared_by_word_and_by_line() {
    let env = |flags: &str, port: u16| {
        let config: String = (1..9).map(|n| format!("            line {n}\n")).collect();
        format!(
            "{HELLO}        env:\n        - name: FLAGS\n          value: -Dcache.directory=/var/cache/hello {flags} -Dfile.encoding=UTF-8\n        - name: CONFIG\n          value: |\n{config}            port {port}\n"
        )
    };
    let repo = Scratch::with_commit(&[("hello.yaml", &env("-Xmx512m", 80))]);
    snapshot(
        "review_long_values",
        &repo
            .write("hello.yaml", env("-Xmx2g", 8080))
            .knplan("diff --base main")
            .screen(),
    );
}

#[test]
fn each_patch_turns_the_old_object_into_the_new() {
    for pull_request in ["canary", "resize", "new-sidecar", "going-public"] {
        let shop = shop();
        shop.write(".git/live.json", shop.knplan("render --all -o json").stdout);
        apply(&shop, pull_request);
        shop.write(
            "checkout.yaml",
            shop.read("checkout.yaml").replace("00007", "00001"),
        );
        let before: Json = serde_json::from_str(&shop.read(".git/live.json")).unwrap();
        let after = shop
            .knplan("render --all -o json --live .git/live.json")
            .exits(0)
            .json();
        let changes = shop
            .knplan("diff -o json --live .git/live.json")
            .exits(1)
            .json()["changes"]
            .clone();
        assert!(changes.as_array().unwrap().len() > 3);
        for change in changes.as_array().unwrap() {
            let find = |list: &Json, name: &Json| {
                let is_it = |object: &&Json| {
                    object["apiVersion"] == change["apiVersion"]
                        && object["kind"] == change["kind"]
                        && object["metadata"]["name"] == *name
                };
                list["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(is_it)
                    .cloned()
                    .unwrap_or_default()
            };
            let mut patched = find(
                &before,
                if change["predecessor"].is_null() {
                    &change["name"]
                } else {
                    &change["predecessor"]
                },
            );
            json_patch::patch(
                &mut patched,
                &serde_json::from_value::<json_patch::Patch>(change["patch"].clone()).unwrap(),
            )
            .unwrap();
            let meaning = |object: &Json| {
                json!([
                    object["spec"],
                    object["metadata"]["name"],
                    object["metadata"]["labels"],
                    object["metadata"]["ownerReferences"]
                ])
            };
            assert_eq!(
                meaning(&patched),
                meaning(&find(&after, &change["name"])),
                "{pull_request}: {change}"
            );
        }
    }
}

#[test]
fn a_patch_leaves_out_what_is_ignored() {
    let labelled = |team: &str, tier: &str| {
        let labels = format!("  labels: {{team: {team}, tier: {tier}}}\n  namespace:");
        HELLO.replace("  namespace:", &labels)
    };
    let repo = Scratch::with_commit(&[("hello.yaml", &labelled("pay", "gold"))]);
    repo.write("hello.yaml", labelled("ship", "tin"));
    let report = repo
        .knplan("diff --base main -o json --ignore labels.tier")
        .exits(1)
        .json();
    assert_eq!(
        report["changes"][0]["patch"],
        json!([{"op": "replace", "path": "/metadata/labels/team", "value": "ship"}])
    );
}

#[test]
fn ignored_fields_are_hidden_and_not_counted() {
    let shop = shop_with("queue-proxy-resize");
    for (pattern, is_hidden) in [
        ("spec.template.spec.containers[queue-proxy].resources", true),
        (
            "spec.template.spec.containers[1].resources.requests.cpu",
            true,
        ),
        ("Deployment:spec.*.cpu", true),
        ("containers[*].resources", true),
        ("Ingress:spec.*.cpu", false),
        ("spec.template.spec.containers[app]", false),
        ("spec.temp", false),
    ] {
        // The setting itself is a difference either way.
        let report = shop
            .knplan(&format!("diff --base main -o json --ignore {pattern}"))
            .exits(1)
            .json();
        assert_eq!(report["changes"] == json!([]), is_hidden, "{pattern}");
    }
    shop.knplan("diff --base main --ignore Deploymnet:spec")
        .exits(2);
    // If the only cause of a new Revision is ignored, the Revision is hidden too.
    shop_with("image-bump")
        .knplan("diff --base main --ignore *.image")
        .exits(0);
}

fn fleet(count: usize) -> String {
    let service = |n: usize| {
        let traffic = if n.is_multiple_of(3) {
            format!("  traffic:\n  - percent: 100\n    tag: t{}\n", n % 7)
        } else {
            String::new()
        };
        format!(
            "---\n{}        name: c{}\n{traffic}",
            HELLO.replace("hello", &format!("app{n}")),
            n % 5
        )
    };
    (0..count).map(service).collect()
}

#[test]
fn one_key_across_200_services_is_shown_once() {
    let repo = shop();
    repo.write("fleet.yaml", fleet(198)).commit();
    for (name, from, to) in [
        ("queue_proxy", "queue:v1", "queue:v2"),
        ("domain", "example.com", "example.org"),
        (
            "tls",
            "  ingress-class",
            "  system-internal-tls: Enabled\n  ingress-class",
        ),
        (
            "default",
            "name: config-domain",
            "name: config-defaults\n  namespace: knative-serving\ndata:\n  revision-cpu-request: 100m\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: config-domain",
        ),
    ] {
        let screen = repo
            .edit("knative.yaml", from, to)
            .knplan("diff --base main")
            .exits(1)
            .screen();
        assert!(screen.lines().count() <= 40, "{screen}");
        snapshot(&format!("review_impact_{name}"), &screen);
        repo.git("checkout -q .");
    }
}

#[test]
fn an_upgrade_and_an_edit_of_many_services_are_each_shown_once() {
    let repo = Scratch::with_commit(&[("fleet.yaml", &fleet(30))]);
    snapshot(
        "review_impact_upgrade",
        &repo
            .knplan("diff --base main --base-knative 1.21")
            .exits(1)
            .screen(),
    );
    let repo = Scratch::with_commit(&[(
        "fleet.yaml",
        &(0..30)
            .map(|n| format!("---\n{}", HELLO.replace("hello", &format!("app{n:02}"))))
            .collect::<String>(),
    )]);
    snapshot(
        "review_same_edit",
        &repo
            .edit("fleet.yaml", ":v1\n", ":v2\n")
            .knplan("diff --base main")
            .exits(1)
            .screen(),
    );
}

#[test]
fn markdown_is_cut_to_size_and_keeps_the_errors_first() {
    let repo = Scratch::with_commit(&[("fleet.yaml", &fleet(400))]);
    let edited = (0..400).fold(fleet(400), |text, n| {
        text.replace(
            &format!("app{n}:v1\n"),
            &format!("app{n}:build-{}\n", n * 7919),
        )
    });
    repo.write("fleet.yaml", edited)
        .write("broken.yaml", HELLO.replace("image:", "imgae:"));
    for (flag, most) in [("--max-size 20000", 20_000), ("--max-size 2000", 2000)] {
        let comment = repo
            .knplan(&format!("diff --base main -o markdown {flag}"))
            .exits(3)
            .stdout;
        assert!(
            comment.chars().count() <= most
                && comment.contains("unknown field `imgae`")
                && comment.contains("Cut to fit"),
            "{comment}"
        );
    }
    snapshot(
        "review_markdown_cut",
        &repo
            .knplan("diff --base main -o markdown --max-size 1500")
            .stdout,
    );
}

#[test]
fn a_subfolder_sees_only_itself_and_the_checkout_is_not_touched() {
    let repo = Scratch::with_commit(&[
        ("apps/hello.yaml", HELLO),
        ("other/bye.yaml", &HELLO.replace("hello", "bye")),
    ]);
    repo.edit("apps/hello.yaml", ":v1", ":v2")
        .edit("other/bye.yaml", ":v1", ":v2")
        .git("add other");
    let state = || {
        (
            repo.git("status --porcelain"),
            std::fs::read(repo.path(".git/index")).unwrap(),
        )
    };
    let before = state();
    snapshot(
        "review_subfolder",
        &knplan_in(&repo.path("apps"), "diff --base HEAD", b"")
            .exits(1)
            .screen(),
    );
    assert_eq!(state(), before);
}

#[test]
fn a_path_that_is_gone_is_a_deletion_and_one_that_never_was_is_an_error() {
    let repo = Scratch::with_commit(&[("apps/hello.yaml", HELLO)]);
    repo.git("rm -qr apps");
    assert_eq!(
        repo.knplan("diff apps --base main -o json").exits(1).json()["changes"][0]["action"],
        "delete"
    );
    assert!(
        repo.knplan("diff aps --base main")
            .exits(2)
            .stderr
            .contains("cannot read aps")
    );
}

#[test]
fn a_missing_revision_comes_with_its_remedy() {
    let repo = Scratch::with_commit(&[("hello.yaml", HELLO)]);
    repo.commit();
    repo.git(&format!(
        "clone -q --depth 1 file://{} shallow",
        repo.path("").display()
    ));
    let screens = [
        repo.knplan("diff hello.yaml --base mian"),
        knplan_in(&repo.path("shallow"), "diff --base HEAD~1", b""),
        Scratch::new().knplan("diff --base main"),
    ];
    let [unknown, shallow, outside] = screens.map(|run| run.exits(2).screen());
    snapshot("review_missing_revision", &[unknown, shallow].join("\n"));
    assert!(
        outside.contains("--base needs a git repository"),
        "{outside}"
    );
}

#[test]
fn errors_in_the_base_block_neither_their_fix_nor_another_change() {
    let broken = HELLO.replace("hello", "broken").replace("image:", "imgae:");
    let unreadable = format!("{}  : [\n", HELLO.replace("hello", "unreadable"));
    let repo = Scratch::with_commit(&[
        ("hello.yaml", HELLO),
        ("broken.yaml", &broken),
        ("unreadable.yaml", &unreadable),
    ]);
    snapshot(
        "review_inherited_errors",
        &repo
            .edit("hello.yaml", ":v1", ":v2")
            .knplan("diff --base main --detail summary")
            .exits(1)
            .screen(),
    );
    repo.knplan("check --base main").exits(0);
    // A change that edits a broken Service gets its error, even though the base has it too.
    repo.edit("broken.yaml", ":v1", ":v2")
        .knplan("check --base main")
        .exits(3);
    repo.edit("broken.yaml", "imgae", "image")
        .edit("unreadable.yaml", "  : [\n", "")
        .knplan("check --base main --deny-warnings")
        .exits(0);
}

#[test]
fn the_rules_for_updates_apply_against_the_base() {
    let named = HELLO.replace(
        "  template:\n",
        "  template:\n    metadata:\n      name: hello-blue\n",
    );
    let repo = Scratch::with_commit(&[("hello.yaml", &named)]);
    repo.knplan("check --base main --deny-warnings").exits(0);
    let traffic_only = repo
        .write(
            "hello.yaml",
            format!("{named}  traffic:\n  - percent: 100\n    tag: blue\n"),
        )
        .knplan("check --base main")
        .exits(3)
        .screen();
    let new_image = repo
        .write("hello.yaml", named.replace(":v1", ":v2"))
        .knplan("check --base main")
        .exits(3)
        .screen();
    snapshot(
        "review_frozen_template",
        &[traffic_only, new_image].join("\n"),
    );
}

#[test]
fn a_changed_secret_is_noticed_and_not_shown() {
    let manifests = |password: &str| {
        format!(
            "{HELLO}        envFrom:\n        - secretRef:\n            name: db\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  namespace: shop\nstringData:\n  password: {password}\n"
        )
    };
    let repo = Scratch::with_commit(&[("hello.yaml", &manifests("first-secret"))]);
    let screen = repo
        .write("hello.yaml", manifests("second-secret"))
        .knplan("diff --base main --detail full")
        .exits(0)
        .screen();
    assert!(
        screen.contains("warning[stale-pods]: the Secret `db` changes")
            && !screen.contains("-secret"),
        "{screen}"
    );
    // A new Revision's pods read the new value.
    assert!(
        !repo
            .edit("hello.yaml", ":v1", ":v2")
            .knplan("diff --base main")
            .exits(1)
            .screen()
            .contains("stale-pods")
    );
}

#[test]
fn a_setting_that_adds_pods_and_changes_no_object_is_a_difference() {
    let autoscaler = settings("config-autoscaler", "min-scale: '0'");
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO), ("settings.yaml", &autoscaler)]);
    scratch.write(
        ".dump",
        scratch.knplan("render --all").stdout + "---\n" + &autoscaler,
    );
    scratch.edit("settings.yaml", "'0'", "'3'");
    snapshot(
        "review_min_scale",
        &scratch.knplan("diff --base main").exits(1).screen(),
    );
    let report = scratch
        .knplan("diff settings.yaml --live .dump -o json")
        .exits(1)
        .json();
    assert_eq!(
        (
            &report["changes"],
            &report["consequences"][0]["after"]["pods"]
        ),
        (&json!([]), &json!(3))
    );

    scratch.write(
        "settings.yaml",
        settings("config-autoscaler", "min-scale: '0'\n  max-scale: '9'"),
    );
    snapshot(
        "review_max_scale",
        &scratch.knplan("diff --base main").exits(1).screen(),
    );
}

#[test]
fn the_restarts_of_a_setting_count_an_edited_service_too() {
    let scratch = Scratch::with_commit(&[
        ("hello.yaml", HELLO),
        ("bye.yaml", &HELLO.replace("hello", "bye")),
    ]);
    scratch.write(
        "settings.yaml",
        settings(
            "config-deployment",
            "queue-sidecar-image: registry.example/queue:v2",
        ),
    );
    scratch.edit(
        "hello.yaml",
        "  namespace",
        "  labels: {team: a}\n  namespace",
    );
    let review = scratch.knplan("diff --base main").exits(1).stdout;
    assert!(
        review.contains("in addition to 1 Service that the change edits")
            && review.contains("the pods of 2 Services"),
        "{review}"
    );
}

#[test]
fn to_ignore_a_services_template_hides_the_revision_that_it_makes() {
    shop_with("image-bump")
        .knplan("diff --base main --ignore Service:spec.template")
        .exits(0);
}
