//! Files that only look like Services, and Services that do not look like one.

use super::kit::*;

fn text() -> String {
    service("feed", "v1").to_string()
}

#[test]
fn a_template_of_another_tool_is_named_and_not_refused() {
    let ytt = text().replace("name: feed", "name: #@ data.values.name");
    let concurrency = service("feed", "v1").set("spec.template.spec.containerConcurrency", "MOST");
    for (file, content) in [
        (
            "config/feed.yml",
            format!("#@ load(\"@ytt:data\", \"data\")\n---\n{ytt}"),
        ),
        (
            "feed.yaml",
            text().replace("name: feed", "name: feed-${BRANCH}"),
        ),
        ("feed.yaml", text().replace("registry.example", "$REGISTRY")),
        (
            "feed.yaml",
            service("feed", "v1").within("${NAMESPACE}").to_string(),
        ),
        (
            "feed.yaml",
            concurrency.to_string().replace("MOST", "${MOST}"),
        ),
        ("feed.json", service("feed", "${TAG}").0.to_string()),
        (
            "feed.yaml",
            text().replace("name: feed", "name: {{ name }}"),
        ),
        ("feed.yaml.tmpl", text().replace("feed:v1", "feed:${TAG}")),
        ("feed.yaml.j2", text().replace("feed:v1", "feed:{{ tag }}")),
        (
            "helmfile.d/feed.gotmpl",
            format!("{{{{ if .Values.on }}}}\n{}{{{{ end }}}}\n", text()),
        ),
    ] {
        let repo = Repo::new();
        repo.put(file, &content);
        let run = repo.json("knplan check", 0);
        assert_eq!(run.problems(), ["warning[not-planned]"], "{content}");
        assert_has(&run.unplanned().concat(), file);
    }
}

#[test]
fn a_placeholder_that_the_cluster_takes_hides_no_error() {
    let notes = json!({"example.com/summary": "{{ $labels.pod }} is ${STATE}"});
    let feed = service("feed", "v1")
        .container("args", json!(["--listen=${HOST}:$(PORT)"]))
        .set("spec.template.metadata.annotations", notes);
    let repo = Repo::new();
    repo.put(
        "feed.yaml",
        format!("# Once made by envsubst from ${{TAG}}.\n{feed}"),
    );
    assert_eq!(repo.deployed(), ["default/feed:v1"]);
    repo.put("feed.yaml", feed.refused());
    assert_eq!(repo.json("knplan check", 3).problems(), ["error[reserved]"]);
}

#[test]
fn a_template_does_not_hide_the_service_in_the_next_file() {
    let repo = Repo::new();
    repo.put("k8s/feed.yaml", service("feed", "${TAG}"));
    repo.put("k8s/mail.yaml", service("mail", "v1"));
    assert_eq!(repo.deployed(), ["default/mail:v1"]);
}

#[test]
fn each_sign_of_cloud_run_takes_a_file_out_of_the_plan() {
    let feed = || service("feed", "v1").refused();
    let notes = json!({"run.googleapis.com/cpu-throttling": "false"});
    let skaffold = "apiVersion: skaffold/v4beta7\nkind: Config\ndeploy:\n  cloudrun: {}\n";
    for (sign, manifest) in [
        (
            "annotation",
            feed().set("spec.template.metadata.annotations", notes),
        ),
        ("project", feed().within("481516234200")),
        ("skaffold", feed()),
    ] {
        let repo = Repo::new();
        repo.put("run/deploy/feed.yaml", manifest);
        repo.put("cluster/mail.yaml", service("mail", "v1"));
        if sign == "skaffold" {
            repo.put("run/skaffold.yaml", skaffold);
        }
        let run = repo.json("knplan check", 0);
        assert_eq!(run.unplanned(), ["run/deploy/feed.yaml"], "{sign}");
        assert_has(&run.reasons(), "Cloud Run");
        repo.says("knplan check run/deploy/feed.yaml", 3);
    }
}

#[test]
fn a_skaffold_file_for_a_cluster_is_no_sign_of_cloud_run() {
    let repo = Repo::new();
    repo.put(
        "skaffold.yaml",
        "apiVersion: skaffold/v4beta7\nkind: Config\ndeploy:\n  kubectl: {}\n",
    );
    repo.put("feed.yaml", service("feed", "v1").within("2024").refused());
    repo.says("knplan check", 3);
}

#[test]
fn a_template_that_is_named_gets_the_clusters_verdict() {
    let repo = Repo::new();
    repo.put("feed.yaml", service("feed", "${TAG}"));
    assert_eq!(
        repo.json("knplan check feed.yaml", 3).problems(),
        ["error[invalid-value]"]
    );
}

#[test]
fn a_typo_in_the_header_is_never_passed_silently() {
    let mut silent = Vec::new();
    for (from, to) in [
        ("serving.knative.dev/v1", "serving.knative.dev"),
        ("serving.knative.dev", "serving.knative.io"),
        ("serving.knative.dev", "servng.knative.dev"),
        ("serving.knative.dev", "serving.kantive.dev"),
        ("serving.knative.dev", "Serving.Knative.dev"),
        ("serving.knative.dev", "eventing.knative.dev"),
        ("serving.knative.dev/v1", "v1"),
        ("apiVersion: serving.knative.dev/v1\n", ""),
        ("apiVersion:", "apiversion:"),
        ("apiVersion: ", "apiVersion:"),
        ("apiVersion:", "\u{200b}apiVersion:"),
        ("kind: Service", "kind: service"),
        ("kind: Service", "kind: KService"),
        ("kind: Service", "Kind: Service"),
        ("kind: Service\n", ""),
    ] {
        let repo = Repo::new();
        repo.put("apps/feed.yaml", text());
        repo.put("apps/mail.yaml", service("mail", "v1"));
        repo.commit();
        repo.edit("apps/feed.yaml", from, to);
        for line in ["knplan check", CHECK] {
            let run = repo.run(&format!("{line} --deny-warnings"));
            if run.code == 0 || !run.screen().contains("apps/feed.yaml") {
                silent.push(format!("{line}: {from:?} as {to:?}"));
            }
        }
    }
    assert_eq!(silent, NONE);
}

#[test]
fn objects_that_are_someone_elses_raise_nothing() {
    let repo = Repo::new();
    let pod = service("feed", "v1").0["spec"].clone();
    let sink = json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": "feed"});
    let rules = json!([{"apiGroups": ["serving.knative.dev"], "resources": ["services"]}]);
    repo.put("feed.yaml", text());
    repo.put(
        "db.yaml",
        object("v1", "Service", "db").set("spec.ports", json!([{"port": 5432}])),
    );
    repo.put(
        "worker.yaml",
        object("apps/v1", "Deployment", "worker").set("spec", pod),
    );
    repo.put(
        "role.yaml",
        object("rbac.authorization.k8s.io/v1", "Role", "r").set("rules", rules),
    );
    let trigger = object("eventing.knative.dev/v1", "Trigger", "t");
    repo.put("trigger.yaml", trigger.set("spec.subscriber.ref", sink));
    repo.put("mkdocs.yml", "nav:\n- Knative: serving.knative.dev.md\n");
    assert_eq!(repo.json("knplan check", 0).problems(), NONE);
}

#[test]
fn the_values_of_a_ytt_template_are_its_input() {
    let repo = Repo::new();
    let template = text().replace("name: feed", "name: #@ data.values.name");
    repo.put("config/feed.yaml", template);
    repo.put("config/values.yaml", "#@data/values\n---\nname: feed\n");
    repo.commit();
    repo.edit("config/values.yaml", "feed", "mail");
    assert_eq!(repo.json(DIFF, 1).problems(), ["warning[not-planned]"]);
}
