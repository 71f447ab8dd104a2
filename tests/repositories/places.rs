//! A change or a diagnostic points at the line that caused it.

use super::flux_kustomizations::bootstrapped;
use super::kit::*;

/// `file` has the tag `old`, and a new one has to be traced to that line.
#[track_caller]
fn assert_traced_to(repo: &Repo, file: &str) {
    repo.commit();
    let place = repo.place_of(file, "old");
    repo.edit(file, "old", "fresh");
    assert_eq!(repo.json(DIFF, 1).causes(), [place.as_str()]);
    assert_has(&repo.says(DIFF, 1), &place);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_an_applications_image_or_parameter_or_values() {
    require("kustomize");
    require("helm");
    for (path, field, value) in [
        (
            "base",
            "kustomize.images",
            json!([format!("{}:old", image("feed"))]),
        ),
        (
            "chart",
            "helm.parameters",
            json!([{"name": "tag", "value": "old"}]),
        ),
        ("chart", "helm.valuesObject.tag", json!("old")),
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.chart("chart", "mail");
        repo.put(
            "app.yaml",
            application("app", path).set(&format!("spec.source.{field}"), value),
        );
        assert_traced_to(&repo, "app.yaml");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_change_is_traced_to_a_values_file() {
    require("helm");
    let repo = Repo::new();
    repo.chart("chart", "mail");
    repo.put(
        "chart/values-prod.yaml",
        "# Production.\nreplicas: 2\ntag: old\n",
    );
    assert_traced_to(&repo, "chart/values-prod.yaml");
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_a_patch_or_an_image_inside_a_kustomization() {
    require("kustomize");
    for edit in [
        "images:\n- name: registry.example/app/feed\n  newTag: old\n",
        "patches:\n- target: {kind: Service}\n  patch: |\n    - op: add\n      path: /spec/template/spec/serviceAccountName\n      value: old\n",
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.put(
            "live/kustomization.yaml",
            format!("resources: [../base]\n{edit}"),
        );
        assert_traced_to(&repo, "live/kustomization.yaml");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_an_element_of_an_application_set() {
    require("kustomize");
    let repo = Repo::new();
    repo.base("base", "feed");
    let images = json!([image("feed:{{tag}}")]);
    let template = application("app", "base").set("spec.source.kustomize.images", images);
    repo.put(
        "set.yaml",
        application_set(json!({"list": {"elements": [{"tag": "old"}]}}), &template),
    );
    assert_traced_to(&repo, "set.yaml");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_a_flux_variable_or_a_releases_values() {
    require("kustomize");
    require("helm");
    let repo = bootstrapped(&flux("apps", "apps").set("spec.postBuild.substitute.TAG", "old"));
    repo.put("apps/feed.yaml", service("feed", "${TAG}").within("news"));
    assert_traced_to(&repo, "clusters/prod/apps.yaml");

    let repo = bootstrapped(&helm_release("web", "chart").set("spec.values.tag", "old"));
    repo.chart("chart", "mail");
    assert_traced_to(&repo, "clusters/prod/apps.yaml");
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_the_manifest_itself_under_an_owner() {
    require("kustomize");
    for owner in [
        application("apps", "apps"),
        flux("apps", "apps").set("spec.namePrefix", "a-"),
    ] {
        let repo = Repo::new();
        repo.put("clusters/prod/apps.yaml", owner);
        repo.put("apps/feed.yaml", service("feed", "old").within("news"));
        assert_traced_to(&repo, "apps/feed.yaml");
        repo.put(
            "apps/feed.yaml",
            service("feed", "v1").within("news").refused(),
        );
        assert_has(
            &repo.says("knplan check", 3),
            &repo.place_of("apps/feed.yaml", "K_SERVICE"),
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_the_part_of_an_image_that_changes() {
    require("kustomize");
    for (tag, edit, file) in [
        (
            "old",
            json!({"newName": "mirror.example/feed"}),
            "base/service.yaml",
        ),
        (
            "v1",
            json!({"newName": "old.example/feed", "newTag": "v2"}),
            "prod/kustomization.yaml",
        ),
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        repo.put("base/service.yaml", service("feed", tag));
        let mut entry = edit;
        entry["name"] = image("feed").into();
        repo.kustomization("prod", json!({"resources": ["../base"], "images": [entry]}));
        assert_traced_to(&repo, file);
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_what_a_config_map_of_values_or_variables_is_generated_from() {
    require("kustomize");
    require("helm");
    let generating = |repo: &Repo, mut generator: serde_json::Value, resource: &str| {
        generator["name"] = "tags".into();
        generator["namespace"] = "flux-system".into();
        generator["options"] = json!({"disableNameSuffixHash": true});
        let body = json!({"resources": [resource], "configMapGenerator": [generator]});
        repo.kustomization("apps", body);
    };
    let from = json!([{"kind": "ConfigMap", "name": "tags"}]);

    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.chart("chart", "feed");
    let release = helm_release("feed", "./chart").set("spec.valuesFrom", from.clone());
    repo.put("apps/release.yaml", release);
    repo.put("apps/tags.yaml", "size: 1\ntag: old\n");
    generating(
        &repo,
        json!({"files": ["values.yaml=tags.yaml"]}),
        "release.yaml",
    );
    assert_traced_to(&repo, "apps/tags.yaml");

    let repo = bootstrapped(&flux("apps", "./apps"));
    repo.put("feed/feed.yaml", service("feed", "${TAG}"));
    let feed = flux("feed", "./feed").set("spec.postBuild.substituteFrom", from);
    repo.put("apps/feed.yaml", feed);
    generating(&repo, json!({"literals": ["TAG=old"]}), "feed.yaml");
    assert_traced_to(&repo, "apps/kustomization.yaml");
}

const SET_B: &str =
    "- op: replace\n  path: /spec/template/spec/containers/0/env/1/value\n  value: old\n";
const ADD_C: &str = "- op: add\n  path: /spec/template/spec/containers/0/env/-\n  value:\n    name: C\n    value: old\n";
const ADD_ARGUMENT: &str =
    "- op: add\n  path: /spec/template/spec/containers/0/args/-\n  value: old\n";
const MERGE: &str = "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: feed}\nspec:\n  template:\n    spec:\n      serviceAccountName: old\n";

fn with_two_variables(name: &str) -> Manifest {
    let variables = json!([{"name": "A", "value": "fresh"}, {"name": "B", "value": "b"}]);
    service(name, "v1")
        .container("env", variables)
        .container("args", ["serve"])
}

/// An entry of `patches` for the Service `name`, with the patch as a literal block, indented by `margin`.
fn inline(name: &str, patch: &str, margin: &str) -> String {
    let lines = patch.lines().map(|line| format!("{margin}    {line}\n"));
    format!(
        "{margin}- target: {{name: {name}}}\n{margin}  patch: |\n{}",
        String::from_iter(lines)
    )
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_is_traced_to_its_own_patch_though_others_have_the_same_value() {
    require("kustomize");
    for patch in [SET_B, ADD_C, ADD_ARGUMENT, MERGE] {
        for file in ["live/kustomization.yaml", "live/patch.yaml"] {
            let repo = Repo::new();
            repo.base("base", "feed");
            repo.put(
                "base/service.yaml",
                documents(&["feed", "mail"].map(with_two_variables)),
            );
            let own = match file {
                "live/patch.yaml" => "- {target: {name: feed}, path: patch.yaml}\n".into(),
                _ => inline("feed", patch, ""),
            };
            let other = inline("mail", &patch.replace("old", "fresh"), "");
            repo.put("live/patch.yaml", patch);
            repo.put(
                "live/kustomization.yaml",
                format!("resources: [../base]\npatches:\n{own}{other}"),
            );
            assert_traced_to(&repo, file);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_patch_of_a_kustomization_beside_the_services_own_is_not_blamed() {
    require("kustomize");
    let repo = Repo::new();
    for (name, value) in [("feed", "old"), ("mail", "fresh")] {
        repo.put(
            &format!("all/{name}/service.yaml"),
            with_two_variables(name),
        );
        repo.put(
            &format!("all/{name}/patch.yaml"),
            SET_B.replace("old", value),
        );
        let patches = json!([{"target": {"kind": "Service"}, "path": "patch.yaml"}]);
        repo.kustomization(
            &format!("all/{name}"),
            json!({"resources": ["service.yaml"], "patches": patches}),
        );
    }
    repo.kustomization("all", json!({"resources": ["feed", "mail"]}));
    assert_traced_to(&repo, "all/feed/patch.yaml");
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_change_is_traced_to_a_patch_of_argo_cd_or_flux() {
    require("kustomize");
    require("helm");
    let patches = |patch: &str| json!([{"target": {"kind": "Service"}, "patch": patch}]);
    for owner in [
        application("apps", "base").set("spec.source.kustomize.patches", patches(MERGE)),
        flux("apps", "base")
            .set("spec.patches", patches(MERGE))
            .set("spec.targetNamespace", "news"),
        helm_release("web", "chart").set(
            "spec.postRenderers",
            json!([{"kustomize": {"patches": patches(MERGE)}}]),
        ),
    ] {
        let repo = bootstrapped(&owner);
        repo.base("base", "feed");
        repo.chart("chart", "feed");
        assert_traced_to(&repo, "clusters/prod/apps.yaml");
    }
}

#[test]
fn a_removed_value_or_setting_has_no_line() {
    let repo = Repo::new();
    let put = |service: Manifest, data| {
        repo.put(
            "all.yaml",
            documents(&[service, settings("config-autoscaler", data)]),
        )
    };
    put(
        service("feed", "v1").env("A", "b"),
        json!({"min-scale": "1", "max-scale": "4"}),
    );
    repo.commit();
    put(service("feed", "v1"), json!({"min-scale": "1"}));
    let run = repo.json(DIFF, 1);
    assert_eq!(run.causes(), ["-:null"]);
    assert!(run.list("settings")[0]["line"].is_null());
}

#[test]
#[ignore = "needs helm"]
fn a_missing_quote_is_traced_to_the_template() {
    require("helm");
    let repo = Repo::new();
    repo.empty_chart("chart", json!([]));
    repo.put(
        "chart/values.yaml",
        "port: 80\nnotes: {size: '5'}\nenv: [{name: C, value: '1'}]\n",
    );
    let file = "chart/templates/service.yaml";
    let template = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: feed
  annotations:
    {{- range $key, $note := .Values.notes }}
    {{ $key }}: {{ $note }}
    {{- end }}
spec:
  template:
    spec:
      containers:
      - image: registry.example/feed:v1
        env:
        - name: A
          value: {{ .Values.port | quote }}
        - name: B
          value: {{ .Values.port }}
        {{- range .Values.env }}
        - name: {{ .name }}
          value: {{ .value }}
        {{- end }}
";
    repo.put(file, template);
    let said = repo.says("knplan check", 3);
    assert_eq!(said.matches("add `| quote`").count(), 3, "{said}");
    for action in ["$note }}", ".port }}", ".value }}"] {
        assert_has(&said, &repo.place_of(file, action));
        repo.edit(file, action, &action.replace("}}", "| quote }}"));
    }
    repo.says("knplan check", 0);

    let ports = "        ports:\n        - containerPort: {{ .Values.port | quote }}\n";
    repo.put(file, repo.read(file) + ports);
    let said = repo.says("knplan check", 3);
    assert_has(&said, &repo.place_of(file, "containerPort"));
    assert_has(&said, "remove `| quote`");
}

#[test]
fn a_place_in_what_a_command_prints_has_its_file_and_no_line() {
    let repo = Repo::new();
    repo.put("feed.txt", service("feed", "v1").refused());
    repo.put(
        "knplan.yaml",
        "build: {command: [cat, feed.txt], inputs: [feed.txt]}\n",
    );
    let error = repo
        .json("knplan check --trust", 3)
        .list("diagnostics")
        .remove(0);
    assert_eq!(
        (&error["file"], &error["line"]),
        (&json!("knplan.yaml"), &json!(null))
    );
    for format in ["text", "github", "sarif", "gitlab"] {
        let said = repo.says(&format!("knplan check --trust -o {format}"), 3);
        assert_has(&said, "knplan.yaml");
        assert_lacks(&said, "feed.txt:");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn kustomizes_images_are_blamed_only_if_an_image_changes() {
    require("kustomize");
    let repo = Repo::new();
    let named = service("feed", "v1").set("spec.template.metadata.name", "feed-b");
    let retagged = |tag| json!({"resources": ["feed.yaml"], "images": [retag("feed", tag)]});
    repo.put("app/feed.yaml", &named);
    repo.kustomization("app", retagged("v2"));
    repo.commit();
    repo.put("app/feed.yaml", named.env("A", "b"));
    assert_lacks(&repo.says(CHECK, 3), "`images`");
    repo.kustomization("app", retagged("v3"));
    assert_has(&repo.says(CHECK, 3), "`images`");
}

#[test]
fn a_path_that_is_missing_or_too_narrow_is_not_called_a_missing_environment() {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put(
        "argo.yaml",
        application("apps", "apps").set("spec.destination.name", "prod"),
    );
    assert_has(
        &repo.says("knplan render --env prod news/feed", 2),
        "cannot read news/feed",
    );
    assert_has(
        &repo.says("knplan render --env prod apps", 2),
        "leave them out",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_setting_is_traced_to_a_patch_or_a_generators_literal() {
    require("kustomize");
    for edit in [
        "patches:\n- target: {kind: ConfigMap}\n  patch: |\n    - op: add\n      path: /data/max-scale\n      value: '77'\n",
        "configMapGenerator:\n- name: config-autoscaler\n  namespace: knative-serving\n  behavior: merge\n  literals:\n  - max-scale=77\n",
    ] {
        let repo = Repo::new();
        repo.base("base", "feed");
        let autoscaler = settings("config-autoscaler", json!({"max-scale": "5"}));
        repo.put(
            "base/service.yaml",
            documents(&[service("feed", "v1"), autoscaler]),
        );
        let file = "live/kustomization.yaml";
        repo.put(file, format!("resources: [../base]\n{edit}"));
        repo.commit();
        repo.edit(file, "77", "88");
        assert_has(&repo.says(DIFF, 1), &repo.place_of(file, "88"));
    }
}
