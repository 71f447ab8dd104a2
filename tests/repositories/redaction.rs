//! No format for people prints a credential, and no format at all prints a Secret's data. Each has `sesame` in it.

use super::kit::*;

const ACTION: &str =
    "GITHUB_STEP_SUMMARY=../summary KNPLAN_BASE=HEAD knplan github-action; cat ../summary";

/// Writes a repository that has the credential in one kind of place. With `refused`, there is an error on its line.
type Place = fn(&Repo, &str, bool);

/// In JSON, so that the whole Service is one line.
fn put(repo: &Repo, manifest: Manifest, refused: bool) {
    let port = if refused { 8012 } else { 8080 };
    let manifest = manifest.container("ports", json!([{"containerPort": port}]));
    repo.put("feed.json", manifest.0);
}

fn feed() -> Manifest {
    service("feed", "v1")
}

/// The chart's one line of values has the credential under `key`, beside the port.
fn chart(repo: &Repo, manifests: &[Manifest], key: &str, word: &str, refused: bool) {
    let port = if refused { 8012 } else { 8080 };
    repo.empty_chart("app", json!([]));
    repo.put(
        "app/values.yaml",
        format!("db: {{{key}: {word}, port: {port}}}\n"),
    );
    let mut manifests = manifests.to_vec();
    manifests[0] = manifests[0]
        .clone()
        .container("ports", json!([{"containerPort": 1234}]));
    let template = documents(&manifests).replace("1234", "{{ .Values.db.port }}");
    repo.put("app/templates/all.yaml", template);
}

const CREDENTIALS: [Place; 7] = [
    |repo, word, refused| put(repo, feed().env("DB_PASSWORD", word), refused),
    |repo, word, refused| {
        put(
            repo,
            feed().env("DSN", &format!("pg://app:{word}@db/shop")),
            refused,
        )
    },
    |repo, word, refused| {
        put(
            repo,
            feed().container("args", json!(["--token", word])),
            refused,
        )
    },
    |repo, word, refused| put(repo, feed().annotated("example.com/api-key", word), refused),
    |repo, word, refused| {
        let headers = json!([{"name": "Authorization", "value": word}]);
        put(
            repo,
            feed().container("readinessProbe.httpGet.httpHeaders", headers),
            refused,
        );
    },
    |repo, word, refused| {
        let protocol = if refused { "pigeon" } else { "http/protobuf" };
        let endpoint = format!("https://app:{word}@metrics.example");
        let data =
            json!({"request-metrics-protocol": protocol, "request-metrics-endpoint": endpoint});
        repo.put("settings.json", settings("config-observability", data).0);
        put(repo, feed(), false);
    },
    |repo, word, refused| {
        let manifest = feed().env("DB_PASSWORD", "{{ .Values.db.password }}");
        chart(repo, &[manifest], "password", word, refused);
    },
];

/// No name here says that the value is a credential.
const SECRETS: [Place; 6] = [
    |repo, word, refused| {
        let manifest = if refused { feed().refused() } else { feed() };
        let items = json!([secret("db", json!({"w": word})).0, manifest.0]);
        repo.put(
            "all.json",
            object("v1", "List", "all").set("items", items).0,
        );
    },
    |repo, word, refused| {
        let data = secret("db", json!({"w": "{{ .Values.db.w }}"}));
        chart(repo, &[feed(), data], "w", word, refused);
    },
    |repo, word, refused| {
        let data = object("v1", "Secret", "db").set("data.w", "{{ .Values.db.w | b64enc }}");
        chart(repo, &[feed(), data], "w", word, refused);
    },
    |repo, word, refused| {
        let data = secret("db", json!({"w": "app/{{ .Values.db.w }}/shop"}));
        chart(repo, &[feed(), data], "w", word, refused);
    },
    |repo, word, refused| {
        let data = secret("db", json!({"password": "{{ .Values.db.w }}"}));
        chart(
            repo,
            &[feed().env("W", "{{ .Values.db.w }}"), data],
            "w",
            word,
            refused,
        );
    },
    |repo, word, refused| {
        let variables =
            json!([{"name": "W", "valueFrom": {"secretKeyRef": {"name": "db", "key": "w"}}}]);
        repo.put("app/feed.yaml", feed().container("env", variables));
        let kustomization = json!({
            "resources": ["feed.yaml"],
            "secretGenerator": [{"name": "db", "literals": [format!("w={word}")]}],
            "images": [retag("feed", if refused { "v 2" } else { "v2" })],
        });
        repo.put("app/kustomization.yaml", kustomization);
    },
];

/// Each command in each of its formats. They are asked for, so that a new format is tried too.
fn lines(repo: &Repo) -> Vec<String> {
    let mut lines = vec![ACTION.to_owned(), "knplan snapshot --check".to_owned()];
    for command in [
        "diff --base HEAD --detail full",
        "diff --base HEAD",
        "check",
        "rollout --base HEAD",
        "list",
    ] {
        let error = repo.says(&format!("knplan {command} -o none"), 2);
        let (_, formats) = error.split_once("[possible values: ").unwrap();
        let formats = formats.split(']').next().unwrap().split(", ");
        lines.extend(formats.map(|format| format!("knplan {command} -o {format}")));
    }
    lines
}

/// A repository whose credential has changed since its commit and its snapshot.
fn rotated(place: Place, random: &mut Random, refused: bool) -> Repo {
    let mut word = |age: &str| {
        let end = random.pick(&["word", "_4711", "-Open", ".and.more"]);
        format!("{age}{}sesame{end}", random.pick(&["", "-", "2"]))
    };
    let repo = Repo::new();
    place(&repo, &word("old"), false);
    repo.run("knplan snapshot").exits(1);
    repo.commit();
    place(&repo, &word("new"), refused);
    assert_eq!(repo.run("knplan check").code >= 2, refused);
    repo
}

#[track_caller]
fn assert_hidden(repo: &Repo, line: &str) {
    let screen = repo.run(line).screen();
    assert!(!screen.contains("sesame"), "`{line}` prints it:\n{screen}");
}

#[test]
#[ignore = "needs helm"]
fn only_data_formats_print_a_credential_and_its_change_still_shows() {
    require("helm");
    for_each_seed(1, |random| {
        for (place, refused) in CREDENTIALS.iter().flat_map(|it| [(it, false), (it, true)]) {
            let repo = rotated(*place, random, refused);
            for line in lines(&repo).iter().filter(|it| !it.ends_with("json")) {
                assert_hidden(&repo, line);
            }
            if !refused {
                for format in DIFF_FORMATS {
                    let shown = repo.says(&format!("{DIFF} -o {format}"), 1);
                    assert_has(
                        &shown,
                        if format == "json" {
                            "sesame"
                        } else {
                            "(hidden old value)"
                        },
                    );
                }
                assert_has(&repo.sh("knplan render --all"), "sesame");
            }
        }
    });
}

#[test]
#[ignore = "needs kustomize and helm"]
fn no_format_prints_a_secrets_data() {
    require("kustomize");
    require("helm");
    for_each_seed(1, |random| {
        for (place, refused) in SECRETS.iter().flat_map(|it| [(it, false), (it, true)]) {
            let repo = rotated(*place, random, refused);
            let data = [
                "knplan render --all",
                "knplan snapshot; grep -r . snapshots",
            ];
            for line in lines(&repo).iter().map(String::as_str).chain(data) {
                assert_hidden(&repo, line);
            }
        }
    });
}

#[test]
#[ignore = "needs helm"]
fn a_secrets_data_stays_out_of_a_message_and_other_lines_are_shown() {
    require("helm");
    let repo = Repo::new();
    let manifest = feed().container("imagePullPolicy", "{{ .Values.db.w }}");
    let data = secret("db", json!({"w": "{{ .Values.db.w }}", "database": "feed"}));
    chart(&repo, &[manifest, data], "w", "open2sesame", false);
    let report = repo.says("knplan check -o json", 3);
    assert_has(&report, "(secret w)");
    assert_lacks(&report, "sesame");

    repo.put("app/values.yaml", "db:\n  w: Always\n  port: 8012\n");
    assert_has(&repo.says("knplan check", 3), "port: 8012");
}

#[test]
fn a_unified_diff_shows_which_credential_changed() {
    let repo = Repo::new();
    let with = |a: &str, b: &str| {
        let variables = json!([{"name": "A_TOKEN", "value": a}, {"name": "B_TOKEN", "value": b}]);
        repo.put("feed.yaml", feed().container("env", variables));
    };
    with("open", "sesame");
    repo.commit();
    with("open", "open");
    let diff = repo.says(&format!("{DIFF} -o unified"), 1);
    let old: Vec<&str> = diff.lines().collect();
    let changed = old
        .windows(2)
        .filter(|it| it[1].contains("(hidden old value)"));
    let names = Vec::from_iter(changed.map(|it| it[0]));
    assert!(
        !names.is_empty() && names.iter().all(|it| it.contains("B_TOKEN")),
        "{diff}"
    );
}

#[test]
fn the_function_and_status_hide_one_in_their_messages() {
    let repo = Repo::new();
    let refused = feed().container("imagePullPolicy", "https://app:sesame@db");
    let config = object("knplan.dev/v1", "Render", "knplan");
    let list = json!({"kind": "ResourceList", "items": [refused.0], "functionConfig": config.0});
    repo.put("list.json", list);
    let run = repo.run("knplan fn < list.json").exits(3);
    let (_, results) = run.stdout.split_once("results:").unwrap();
    for text in [results, &run.stderr] {
        assert_has(text, "https://app:(hidden value)@db");
        assert_lacks(text, "sesame");
    }

    let message = "cannot reach pg://app:sesame@db/shop";
    let conditions = json!([{"type": "Progressing", "status": "False", "message": message}]);
    let deployment = object("apps/v1", "Deployment", "feed").within("news");
    repo.put("dump.yaml", deployment.set("status.conditions", conditions));
    let screen = repo.run("knplan status dump.yaml").screen();
    assert_has(&screen, "pg://app:(hidden value)@db");
}
