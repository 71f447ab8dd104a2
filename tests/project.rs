//! `knplan.yaml`, Helm charts, and searches of a whole repository.

use crate::common::{HELLO, Scratch, knplan_in, snapshot};
use crate::tools::{assert_has, assert_lacks, changed_services, require};

const TWO_CLUSTERS: &str = "\
environments:
- name: prod
  paths: [apps]
  knative: 1.22
  namespace: prod
- name: dev
  paths: [apps]
  clusterDomain: dev.local
namespace: shared
";

fn two_clusters() -> Scratch {
    let hello = HELLO.replace("  namespace: shop\n", "");
    Scratch::with_commit(&[
        ("knplan.yaml", TWO_CLUSTERS),
        ("apps/hello.yaml", &hello),
        ("unlisted/hello.yaml", HELLO),
    ])
}

#[test]
fn a_file_in_a_parent_folder_is_named_and_not_read() {
    let scratch = two_clusters();
    let run = knplan_in(&scratch.path("apps"), "check", b"").exits(0);
    assert_has(&run.stdout, "note[skipped]: ../knplan.yaml is not read");
    assert_has(&run.stdout, "Checked 1 object ");
    assert_lacks(&scratch.knplan("check").screen(), "is not read");
}

#[test]
fn flags_win_over_an_environment_and_that_over_the_top_of_the_file() {
    let scratch = two_clusters();
    assert_has(
        &scratch.knplan("check").exits(0).stdout,
        "2 objects in 2 environments against Knative 1.22 and 1.23",
    );
    assert_has(
        &scratch.knplan("render").exits(0).stdout,
        "---\n# Environment dev\napiVersion",
    );
    for (flags, host) in [
        ("--env prod", "hello.prod.svc.cluster.local"),
        ("--env dev", "hello.shared.svc.dev.local"),
        ("--env dev -n mine", "hello.mine.svc.dev.local"),
        ("apps", "hello.shared.svc.cluster.local"),
        ("unlisted --env dev", "hello.shop.svc.dev.local"),
    ] {
        let rendered = scratch.knplan(&format!("render {flags}")).exits(0).stdout;
        assert_has(&rendered, host);
        assert_eq!(
            rendered.matches("\nkind: Deployment\n").count(),
            1,
            "{flags}"
        );
    }
}

#[test]
fn every_error_in_the_file_has_a_line_and_a_remedy() {
    let scratch = Scratch::new();
    scratch.write(
        "knplan.yaml",
        "\
environments:
- name: ../../x
  paths: [apps]
  knative: latest
- name: edge
  helm: {chrat: charts/shop}
- name: Edge
  allow: [latest-tags]
- prod
exlude: [examples]
prune: maybe
prune: true
config: {a: b}
",
    );
    snapshot("project-errors", &scratch.knplan("check").exits(2).screen());
}

#[test]
fn a_later_version_of_the_file_is_refused_for_that_alone() {
    let scratch = Scratch::new();
    scratch
        .write("hello.yaml", HELLO)
        .write("knplan.yaml", "version: 1\n")
        .knplan("check")
        .exits(0);
    let refusal = scratch
        .write("knplan.yaml", "version: 2\nnovelty: true\n")
        .knplan("check")
        .exits(2)
        .stdout;
    assert_has(&refusal, "needs a newer knplan");
    assert_lacks(&refusal, "unknown key");
}

#[test]
fn one_cluster_has_to_be_chosen_for_one_dump() {
    let scratch = two_clusters();
    scratch.write(
        "prod.dump",
        scratch.knplan("render --all --env prod").exits(0).stdout,
    );
    assert_has(
        &scratch.knplan("diff --live prod.dump").exits(2).stderr,
        "pass --env with `prod` or `dev`",
    );
    assert_has(
        &scratch.knplan("check --env stage").exits(2).stdout,
        "no environment `stage`",
    );
    scratch.knplan("diff --live prod.dump --env prod").exits(0);

    assert_eq!(scratch.knplan("diff").exits(0).stdout, "No changes.\n");
    scratch.edit(
        "knplan.yaml",
        "  namespace: prod\n",
        "  namespace: prod\n  live: prod.dump\n",
    );
    assert_has(
        &scratch.knplan("diff").exits(2).stderr,
        "nothing to compare the environment `dev` with",
    );
    scratch.edit("apps/hello.yaml", ":v1", ":v2");
    assert_eq!(
        changed_services(&scratch.knplan("diff --env prod -o json").exits(1)),
        ["prod change prod/hello"]
    );
}

#[test]
fn allowed_codes_and_ignored_fields_hold_for_their_environment() {
    let scratch = two_clusters();
    scratch.edit("apps/hello.yaml", ":v1", ":latest");
    scratch.edit(
        "knplan.yaml",
        "- name: dev\n",
        "- name: dev\n  allow: [latest-tag]\n  ignore: ['*.image', 'Image:*']\n",
    );
    scratch.knplan("check --env dev --deny-warnings").exits(0);
    scratch.knplan("check --env prod --deny-warnings").exits(3);
    assert_eq!(
        changed_services(&scratch.knplan("diff --base HEAD -o json").exits(1)),
        ["prod change prod/hello"]
    );
}

#[test]
fn the_base_is_read_by_its_own_file() {
    for (case, from, to, want) in [
        ("renamed", "name: dev", "name: staging", &[][..]),
        (
            "removed",
            "- name: dev\n  paths: [apps]\n  clusterDomain: dev.local\n",
            "",
            &["dev delete shared/hello"],
        ),
        (
            "added",
            "environments:\n",
            "environments:\n- {name: edge, paths: [apps]}\n",
            &["edge add shared/hello"],
        ),
        (
            "moved",
            "namespace: prod",
            "namespace: store",
            &["prod delete prod/hello", "prod add store/hello"],
        ),
    ] {
        let scratch = two_clusters();
        scratch.edit("knplan.yaml", from, to);
        let diff = scratch
            .knplan("diff --base HEAD -o json")
            .exits(i32::from(!want.is_empty()));
        assert_eq!(changed_services(&diff), want, "{case}");
    }
    let scratch = two_clusters();
    scratch.edit("knplan.yaml", "1.22", "1.23");
    assert_has(
        &scratch.knplan("diff --base HEAD").exits(1).stdout,
        "1.22 → 1.23",
    );
}

#[test]
fn adding_the_file_changes_nothing() {
    let scratch = Scratch::with_commit(&[("apps/hello.yaml", HELLO)]);
    scratch.write("knplan.yaml", TWO_CLUSTERS);
    assert_eq!(
        scratch.knplan("diff --base HEAD").exits(0).stdout,
        "No changes.\n"
    );
}

#[test]
fn what_is_excluded_is_not_searched_and_can_still_be_named() {
    let scratch = Scratch::with_commit(&[
        ("knplan.yaml", "exclude: [examples/**]\n"),
        ("hello.yaml", HELLO),
        (
            "examples/deep/bad.yaml",
            &HELLO.replace("image:", "imag:").replace("hello", "bad"),
        ),
    ]);
    assert_has(&scratch.knplan("check").exits(0).stdout, "Checked 1 object");
    scratch.edit("examples/deep/bad.yaml", ":v1", ":v2");
    assert_eq!(
        scratch.knplan("diff --base HEAD").screen(),
        "No changes.\n[exit 0]"
    );
    scratch.knplan("check examples/deep/bad.yaml").exits(3);
}

#[test]
fn a_plain_service_in_another_folder_collides_only_if_both_are_named() {
    let plain = "apiVersion: v1\nkind: Service\nmetadata: {name: hello, namespace: shop}\n";
    let scratch = Scratch::new();
    scratch
        .write("knative/hello.yaml", HELLO)
        .write("plain/hello.yaml", plain);
    assert_has(
        &scratch.knplan("check").exits(0).stdout,
        "plain/hello.yaml is assumed to be for another cluster",
    );
    assert_has(
        &scratch.knplan("check knative plain").exits(3).stdout,
        "not-owned",
    );
    assert_has(
        &scratch
            .write("knative/plain.yaml", plain)
            .knplan("check")
            .exits(3)
            .stdout,
        "not-owned",
    );
}

fn chart() -> Scratch {
    let template = HELLO
        .replace("hello:v1", "hello:{{ .Values.tag }}")
        .replace("name: hello", "name: {{ .Release.Name }}");
    let template = format!(
        "{{{{- if .Capabilities.APIVersions.Has \"serving.knative.dev/v1\" }}}}\n{template}{{{{- end }}}}\n"
    );
    Scratch::with_commit(&[
        (
            "charts/shop/Chart.yaml",
            "apiVersion: v2\nname: store\nversion: 1.0.0\n",
        ),
        ("charts/shop/values.yaml", "tag: v1\n"),
        ("charts/shop/templates/service.yaml", &template),
        (
            "charts/shop/templates/other.yaml",
            &template.replace("name: {{", "name: other-{{"),
        ),
        ("edge.yaml", "tag: v2\n"),
    ])
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_is_found_is_filled_in_with_its_defaults() {
    require("helm");
    let rendered = chart().knplan("render").exits(0).stdout;
    assert_has(&rendered, "name: store-00001-deployment");
    assert_has(&rendered, "name: other-store-00001-deployment");
}

#[test]
#[ignore = "needs helm"]
fn a_listed_chart_is_filled_in_on_both_sides() {
    require("helm");
    let scratch = chart();
    scratch.git("rm -q charts/shop/templates/other.yaml");
    scratch.write(
        "knplan.yaml",
        "environments:\n- name: edge\n  helm: {chart: charts/shop, release: shop, values: [edge.yaml]}\n",
    );
    scratch.commit();
    scratch.write("edge.yaml", "tag: v3\n");
    let diff = scratch.knplan("diff --base HEAD").exits(1).stdout;
    assert_has(&diff, "edge.yaml:1 ");
    assert_has(&diff, "v2 → v3");

    scratch.write("edge.yaml", "tag: not a tag\n");
    snapshot(
        "project-helm-place",
        &scratch.knplan("check").exits(3).screen(),
    );
    scratch.edit("charts/shop/templates/service.yaml", "{{- end }}", "");
    assert_has(
        &scratch.knplan("check").exits(2).stdout,
        "Helm cannot render charts/shop: parse error",
    );
    scratch.edit("knplan.yaml", "charts/shop", "stable/shop");
    assert_has(
        &scratch.knplan("check").exits(2).stdout,
        "there is no stable/shop",
    );
}

#[test]
fn a_diagnostic_names_the_environments_that_have_it() {
    let scratch = two_clusters();
    scratch.edit("knplan.yaml", "  namespace: prod\n", "  config: [prod.yaml]\n").write(
        "prod.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: config-defaults}, data: {max-revision-timeout-seconds: '900'}}",
    );
    for (seconds, want) in [(800, vec!["dev"]), (1000, vec!["dev", "prod"])] {
        scratch.write(
            "apps/hello.yaml",
            format!("{HELLO}      timeoutSeconds: {seconds}\n"),
        );
        let report = scratch
            .knplan("check --default-settings --allow short-timeout -o json")
            .exits(3)
            .json();
        let lists = report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["environments"].as_array().unwrap());
        let mut names: Vec<_> = lists.flatten().map(|name| name.as_str().unwrap()).collect();
        names.sort();
        assert_eq!(names, want);
    }
    assert_has(
        &scratch
            .knplan("diff --base main --default-settings -o markdown")
            .stdout,
        "note: in the Service `shop/hello`, in the environments",
    );
}

#[test]
fn a_renamed_environment_is_noted_and_each_name_can_be_asked_for() {
    let scratch = two_clusters();
    scratch.edit("knplan.yaml", "name: dev", "name: test");
    assert_has(
        &scratch.knplan("diff --base main").exits(0).stderr,
        "`test` is assumed to be `dev`, renamed",
    );
    for (name, want) in [
        ("dev", "dev delete shared/hello"),
        ("test", "test add shared/hello"),
    ] {
        assert_eq!(
            changed_services(&scratch.knplan(&format!("diff --base main -o json --env {name}"))),
            [want]
        );
    }
    assert_has(
        &scratch.knplan("diff --base main --env qa").exits(2).stderr,
        "has no environment `qa`",
    );
}

#[test]
#[ignore = "needs helm"]
fn a_key_that_a_template_has_twice_is_found_by_the_keys_around_it() {
    require("helm");
    let resources = "        resources:\n          limits:\n            cpu: {{ 1 }}\n          requests:\n            cpu: {{ 2 }}\n";
    let scratch = Scratch::new();
    scratch
        .write("knplan.yaml", "helm: {chart: chart}\n")
        .write(
            "chart/Chart.yaml",
            "{apiVersion: v2, name: chart, version: 1.0.0}\n",
        )
        .write("chart/templates/hello.yaml", format!("{HELLO}{resources}"));
    assert_has(
        &scratch.knplan("check").exits(3).stdout,
        "chart/templates/hello.yaml:15:",
    );
}
