//! The Applications that an ApplicationSet generates.

use serde_json::Value;

use super::kit::*;

/// Each Application deploys one Service to the namespace that the template gives.
fn set(generator: Value, namespace: &str) -> Manifest {
    let template = application(&format!("app-{namespace}"), "apps");
    application_set(
        generator,
        &template.set("spec.destination.namespace", namespace),
    )
}

fn go_set(generator: Value, namespace: &str) -> Manifest {
    set(generator, namespace).set("spec.goTemplate", true)
}

fn with_set(set: Manifest) -> Repo {
    let repo = Repo::new();
    repo.put("apps/feed.yaml", service("feed", "v1"));
    repo.put("argo/set.yaml", set);
    repo
}

#[track_caller]
fn namespaces(repo: &Repo) -> String {
    repo.deployed().join(" ").replace("/feed:v1", "")
}

fn list(elements: Value) -> Value {
    json!({"list": {"elements": elements}})
}

fn git(kind: &str, entries: Value) -> Value {
    json!({"git": {"repoURL": ORIGIN, "revision": "HEAD", kind: entries}})
}

#[test]
fn go_templates_have_the_functions_that_people_use() {
    let element = json!({"name": "My_Site", "parts": ["a", "b"], "deep": {"key": "k"}, "count": 2});
    for (template, want) in [
        ("{{ .name | normalize }}", "my-site"),
        (
            "{{ .name | lower | replace \"_\" \"-\" | trunc 4 }}",
            "my-s",
        ),
        ("{{ .name | slugify }}", "my-site"),
        ("{{ .name | trimPrefix \"My_\" | kebabcase }}", "site"),
        ("{{ join \"-\" .parts }}", "a-b"),
        (
            "{{ index .parts 1 }}{{ first .parts }}{{ last .parts }}",
            "bab",
        ),
        ("{{ dig \"deep\" \"key\" \"none\" . }}", "k"),
        ("{{ .absent | default \"fallback\" }}", "fallback"),
        (
            "{{ if hasKey . \"deep\" }}with{{ else }}without{{ end }}",
            "with",
        ),
        ("{{ ternary \"big\" \"small\" (gt (int .count) 1) }}", "big"),
        ("{{ printf \"%s-%v\" .deep.key .count }}", "k-2"),
        ("{{ regexReplaceAll \"[^a-z]\" .name \"\" }}", "yite"),
        ("{{ index (splitList \"_\" .name) 0 | lower }}", "my"),
        (
            "{{ range $i, $p := .parts }}{{ $p }}{{ $i }}{{ end }}",
            "a0b1",
        ),
        ("{{ coalesce .absent .deep.key }}{{ base \"x/y\" }}", "ky"),
        ("h{{ \"abc\" | sha256sum | substr 0 6 }}", "hba7816"),
    ] {
        let repo = with_set(go_set(list(json!([element])), template));
        assert_eq!(namespaces(&repo), want, "{template}");
    }
}

#[test]
fn a_list_has_values_and_elements_as_yaml() {
    let elements = json!([{"name": "a", "values": {"zone": "one"}}]);
    let repo = with_set(set(list(elements), "{{ name }}-{{values.zone}}"));
    assert_eq!(namespaces(&repo), "a-one");
    let generator = json!({"list": {"elements": [{"name": "a"}], "elementsYaml": "- name: b\n"}});
    assert_eq!(
        namespaces(&with_set(go_set(generator, "{{ .name }}"))),
        "a b"
    );
}

#[test]
fn folders_match_one_level_and_an_exclusion_wins_in_any_order() {
    let entries = json!([{"path": "zones/old", "exclude": true}, {"path": "zones/*"}]);
    let repo = with_set(set(
        git("directories", entries),
        "{{path[0]}}-{{path.basenameNormalized}}",
    ));
    for folder in ["old", "North_1/deeper", "south", ".hidden"] {
        repo.put(&format!("zones/{folder}/README.md"), "A zone.\n");
    }
    assert_eq!(namespaces(&repo), "zones-north-1 zones-south");
    repo.commit();
    repo.sh("git mv zones/south zones/west");
    assert_eq!(
        repo.changed(),
        ["add zones-west/feed", "delete zones-south/feed"]
    );
}

#[test]
fn files_match_at_any_depth_and_may_hold_a_list() {
    let entries = json!([{"path": "zones/*.json"}, {"path": "zones/old/*", "exclude": true}]);
    for set in [
        set(
            git("files", entries.clone()),
            "{{path.basename}}-{{zone.name}}",
        ),
        go_set(
            git("files", entries.clone()),
            "{{.path.basename}}-{{.zone.name}}",
        ),
    ] {
        let repo = with_set(set);
        repo.put("zones/eu/north/a.json", r#"{"zone": {"name": "oslo"}}"#);
        repo.put(
            "zones/us/b.json",
            r#"[{"zone": {"name": "reno"}}, {"zone": {"name": "waco"}}]"#,
        );
        repo.put("zones/old/c.json", r#"{"zone": {"name": "troy"}}"#);
        assert_eq!(namespaces(&repo), "north-oslo us-reno us-waco");
        repo.commit();
        repo.edit("zones/us/b.json", "waco", "yuma");
        assert_eq!(repo.changed(), ["add us-yuma/feed", "delete us-waco/feed"]);
    }
}

#[test]
fn the_second_generator_of_a_matrix_is_filled_in_by_the_first() {
    let mut files = git("files", json!([{"path": "zones/{{ .area }}/*.yaml"}]));
    files["git"]["pathParamPrefix"] = json!("file");
    files["git"]["values"] = json!({"kind": "fixed"});
    let areas = list(json!([{"area": "eu"}, {"area": "us"}]));
    let matrix = json!({"matrix": {"generators": [areas, files]}});
    let template = "{{ .area }}-{{ .city }}-{{ .file.path.basename }}-{{ .values.kind }}";
    let repo = with_set(go_set(matrix, template));
    repo.put("zones/eu/a.yaml", "city: oslo\narea: loses\n");
    repo.put("zones/us/a.yaml", "city: reno\n");
    assert_eq!(namespaces(&repo), "eu-oslo-eu-fixed us-reno-us-fixed");
}

#[test]
fn a_merge_overrides_the_sets_of_its_first_generator_and_adds_none() {
    let first = list(json!([{"id": "a", "size": "small"}, {"id": "b", "size": "small"}]));
    let second = list(json!([{"id": "b", "size": "large"}, {"id": "c", "size": "large"}]));
    let merge = json!({"merge": {"mergeKeys": ["id"], "generators": [first, second]}});
    assert_eq!(
        namespaces(&with_set(set(merge, "{{id}}-{{size}}"))),
        "a-small b-large"
    );
}

#[test]
fn a_selector_has_expressions_over_flattened_keys() {
    let elements = json!([
        {"id": "a", "zone": {"tier": "gold"}}, {"id": "b", "zone": {"tier": "tin"}}, {"id": "c"},
    ]);
    for (operator, values, want) in [
        ("In", json!(["gold"]), "a"),
        ("NotIn", json!(["gold"]), "b c"),
        ("Exists", json!([]), "a b"),
        ("DoesNotExist", json!([]), "c"),
    ] {
        let mut generator = list(elements.clone());
        let expression = json!({"key": "zone.tier", "operator": operator, "values": values});
        generator["selector"] = json!({"matchExpressions": [expression]});
        assert_eq!(
            namespaces(&with_set(go_set(generator, "{{ .id }}"))),
            want,
            "{operator}"
        );
    }
}

#[test]
fn a_generators_template_and_a_template_patch_win() {
    let mut generator = list(json!([{"id": "a"}]));
    generator["list"]["template"] = json!({"metadata": {}, "spec": {"project": "", "destination": {"namespace": "own-{{ .id }}"}}});
    let set = go_set(generator, "{{ .id }}");
    assert_eq!(namespaces(&with_set(set.clone())), "own-a");
    let patch =
        "spec:\n  {{- if eq .id \"a\" }}\n  destination:\n    namespace: patched\n  {{- end }}\n";
    assert_eq!(
        namespaces(&with_set(set.set("spec.templatePatch", patch))),
        "patched"
    );
}

#[test]
fn what_cannot_be_generated_is_named_and_its_folder_is_still_planned() {
    let zones = list(json!([{"id": "a"}]));
    let mut foreign = git("directories", json!([{"path": "*"}]));
    foreign["git"]["repoURL"] = json!("https://git.invalid/vendor/stack");
    for (set, word) in [
        (set(json!({"clusters": {}}), "{{name}}"), "cluster"),
        (
            set(
                json!({"matrix": {"generators": [zones, {"clusters": {}}]}}),
                "{{name}}",
            ),
            "cluster",
        ),
        (
            set(
                json!({"scmProvider": {"gitea": {"owner": "press"}}}),
                "{{repository}}",
            ),
            "scmProvider",
        ),
        (set(foreign, "{{path}}"), "vendor/stack"),
        (go_set(zones, "{{ .id | frobnicate }}"), "frobnicate"),
    ] {
        let repo = with_set(set);
        repo.commit();
        let run = repo.json("knplan list", 0);
        assert_eq!(run.unplanned(), ["argo/set.yaml"], "{word}");
        assert_has(&run.reasons(), word);
        repo.put("apps/feed.yaml", service("feed", "v2"));
        assert_eq!(repo.changed().len(), 1, "{word}");
    }
}

#[test]
fn a_change_that_breaks_the_template_deletes_nothing() {
    let set = go_set(list(json!([{"id": "a"}])), "{{ .id }}");
    let repo = with_set(set.set("spec.goTemplateOptions", json!(["missingkey=error"])));
    repo.commit();
    repo.edit("argo/set.yaml", ".id", ".di");
    let run = repo.run(&format!("{DIFF} -o json"));
    assert_ne!(run.code, 0);
    assert_has(&run.screen(), "argo/set.yaml");
    assert_lacks(&run.screen(), "\"delete\"");
}

#[test]
fn a_generators_output_has_a_stated_limit() {
    let many = |key: &str| list((0..400).map(|n| json!({key: format!("n{n}")})).collect());
    let matrix = json!({"matrix": {"generators": [many("a"), many("b")]}});
    let repo = with_set(set(matrix, "{{a}}-{{b}}"));
    assert_has(&repo.json("knplan list", 0).reasons(), "more than");
}

#[test]
#[ignore = "needs helm"]
fn the_values_of_applications_that_are_not_known_do_not_change_unreported() {
    require("helm");
    let files = json!(["../zones/{{name}}.yaml"]);
    let template = application("{{name}}", "chart").set("spec.source.helm.valueFiles", files);
    let repo = Repo::new();
    repo.chart("chart", "feed");
    repo.put(
        "argo/set.yaml",
        application_set(json!({"clusters": {}}), &template),
    );
    repo.put("zones/eu.yaml", "tag: eu1\n");
    repo.commit();
    repo.put("zones/eu.yaml", "tag: eu2\n");
    assert_has(&repo.says(DIFF, 1), "not planned");
}

#[test]
fn what_a_set_preserves_is_not_deleted() {
    for policy in [
        json!({"preserveResourcesOnDeletion": true}),
        json!({"applicationsSync": "create-update"}),
    ] {
        let with = |elements| set(list(elements), "{{id}}").set("spec.syncPolicy", policy.clone());
        let repo = with_set(with(json!([{"id": "a"}, {"id": "b"}])));
        repo.commit();
        repo.put("argo/set.yaml", with(json!([{"id": "a"}])));
        let run = repo.run(&format!("{DIFF} -o json"));
        assert_eq!(run.changes(), NONE, "{policy}");
        assert_has(&run.diagnostic_text("not-pruned"), "feed");
    }
}

#[test]
fn the_files_of_a_matrix_that_needs_a_cluster_do_not_change_unreported() {
    let files = git("files", json!([{"path": "zones/*.json"}]));
    let matrix = json!({"matrix": {"generators": [{"clusters": {}}, files]}});
    let repo = with_set(set(matrix, "{{city}}"));
    repo.put("zones/eu.json", r#"{"city": "oslo"}"#);
    repo.commit();
    repo.edit("zones/eu.json", "oslo", "bern");
    assert_has(&repo.says(DIFF, 1), "not planned");
}
