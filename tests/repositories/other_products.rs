//! What becomes a Knative Service through another product or tool is named, and never planned.

use super::kit::*;

/// The state of `file` once its `v5` has become `v6`.
#[track_caller]
fn state_after_a_bump(repo: &Repo, file: &str) -> String {
    repo.put("mail.yaml", service("mail", "v1"));
    repo.commit();
    repo.edit(file, "v5", "v6");
    let run = repo.run(&format!("{DIFF} -o json"));
    let state = run.list("files")[0]["state"].as_str().unwrap().to_owned();
    run.exits(i32::from(state == "notPlanned"));
    state
}

/// Each with whether a controller makes a Knative Service of it.
fn objects() -> Vec<(Manifest, bool)> {
    let model = object("serving.kserve.io/v1beta1", "InferenceService", "ranker")
        .set("spec.predictor.model.storageUri", "s3://models/v5");
    let in_mode = |mode| {
        model
            .clone()
            .annotated("serving.kserve.io/deploymentMode", mode)
    };
    let camel = object("camel.apache.org/v1", "Integration", "route");
    let wrapper = object("kubernetes.crossplane.io/v1alpha2", "Object", "feed");
    let sink = json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": "v5"});
    let trigger = object("eventing.knative.dev/v1", "Trigger", "orders");
    vec![
        (model.clone(), true),
        (in_mode("Serverless"), true),
        (in_mode("Knative"), true),
        (in_mode("RawDeployment"), false),
        (in_mode("Standard"), false),
        (
            camel.set("spec.traits.container.image", image("route:v5")),
            true,
        ),
        (
            wrapper.set("spec.forProvider.manifest", service("feed", "v5").0),
            true,
        ),
        (trigger.set("spec.subscriber.ref", sink), false),
    ]
}

fn assert_service_creators_are_reported(is_kustomized: bool) {
    for (manifest, is_named) in objects() {
        let repo = Repo::new();
        repo.put("app/object.yaml", &manifest);
        if is_kustomized {
            repo.kustomization("app", json!({"resources": ["object.yaml"]}));
        }
        let state = state_after_a_bump(&repo, "app/object.yaml");
        assert_eq!(state == "notPlanned", is_named, "{state}:\n{manifest}");
    }
}

#[test]
fn an_object_that_makes_a_service_is_named() {
    assert_service_creators_are_reported(false);
}

#[test]
#[ignore = "needs kustomize"]
fn an_object_that_makes_a_service_is_named_in_a_kustomization() {
    require("kustomize");
    assert_service_creators_are_reported(true);
}

#[test]
fn a_service_in_a_script_or_in_terraform_is_named_and_one_in_prose_is_not() {
    let feed = service("feed", "v5");
    let terraform = r#"resource "kubernetes_manifest" "feed" {
  manifest = {
    apiVersion = "serving.knative.dev/v1"
    kind       = "Service"
    metadata   = { name = "feed" }
    spec = {
      template = { spec = { containers = [{ image = "registry.example/app/feed:v5" }] } }
    }
  }
}
"#;
    let function = "specVersion: 0.36.0\nname: resize\nruntime: go\ncreated: 2025-01-01T00:00:00Z\nimage: resize:v5\n";
    let script = |body: &Manifest| format!("kubectl apply -f - <<EOF\n{body}EOF\n");
    let elsewhere = format!("echo v5\n{}", script(&service("feed", "v1")));
    for (file, text, want) in [
        ("resize/func.yaml", function.to_owned(), "notPlanned"),
        ("deploy.sh", script(&feed), "notPlanned"),
        ("main.tf", terraform.to_owned(), "notPlanned"),
        ("deploy.sh", elsewhere, "unread"),
        ("tests/smoke.sh", script(&feed), "unread"),
        ("README.md", format!("```yaml\n{feed}```\n"), "unread"),
    ] {
        let repo = Repo::new();
        repo.put(file, &text);
        assert_eq!(state_after_a_bump(&repo, file), want, "{file}:\n{text}");
    }
}

#[test]
fn a_placeholder_in_any_brackets_makes_a_template() {
    for form in [
        "<+stage.id>",
        "#{Stage}#",
        "((stage))",
        "[[ stage ]]",
        "__STAGE__",
        "@STAGE@",
        "%STAGE%",
    ] {
        let repo = Repo::new();
        let feed = service("feed", "v5").set("metadata.name", format!("feed-{form}"));
        repo.put("feed.yaml", feed);
        assert_eq!(
            state_after_a_bump(&repo, "feed.yaml"),
            "notPlanned",
            "{form}"
        );
    }
}

#[test]
fn what_jsonnet_imports_is_its_input_with_no_application_too() {
    for (file, want) in [
        ("lib/tag.libsonnet", "notPlanned"),
        ("lib/tag.txt", "notPlanned"),
        ("lib/other.libsonnet", "unread"),
    ] {
        let repo = Repo::new();
        let main = "{apiVersion: 'serving.knative.dev/v1', kind: 'Service', metadata: {name: 'feed'},\n spec: import '../lib/tag.libsonnet'}\n";
        repo.put("apps/main.jsonnet", main);
        repo.put(
            "lib/tag.libsonnet",
            "{one: 'v5', other: importstr 'tag.txt'}\n",
        );
        repo.put("lib/tag.txt", "v5");
        repo.put("lib/other.libsonnet", "{tag: 'v5'}\n");
        assert_eq!(state_after_a_bump(&repo, file), want, "{file}");
    }
}
