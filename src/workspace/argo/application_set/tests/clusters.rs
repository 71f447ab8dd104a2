//! The expected values are those of Argo CD 3.4's ApplicationSet controller.

use super::Syntax::{Flat, Go};
use super::*;

const LABELS: &str = "{argocd.argoproj.io/secret-type: cluster, stage: prod}";
const EAST: &str = "name: East_1, nameNormalized: east-1, server: east, project: ''";
const OWN: &str = "name: in-cluster, nameNormalized: in-cluster, server: 'https://kubernetes.default.svc', project: ''";

fn with_east(syntax: Syntax, entry: &str) -> Value {
    let east = Cluster {
        name: "East_1".into(),
        server: "east".into(),
        labels: [("stage".into(), "prod".into())].into(),
        ..Cluster::default()
    };
    let tree = Tree {
        clusters: vec![east],
        ..Tree::default()
    };
    generate(syntax, entry, &tree).unwrap()
}

#[test]
fn only_an_empty_selector_gives_argo_cds_own_cluster() {
    let east = format!("{{{EAST}, metadata: {{labels: {LABELS}}}}}");
    for (spec, want) in [
        ("{}", format!("[{east}, {{{OWN}}}]")),
        (
            "{selector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}}",
            format!("[{east}]"),
        ),
        ("{selector: {matchLabels: {stage: dev}}}", "[]".into()),
        (
            "{flatList: true}",
            format!("[clusters: [{east}, {{{OWN}}}]]"),
        ),
    ] {
        assert_eq!(
            with_east(Go, &format!("clusters: {spec}")),
            yaml(&want),
            "{spec}"
        );
    }
}

#[test]
fn in_a_matrix_its_selector_and_values_are_filled_in() {
    let entry = "matrix: {generators: [list: {elements: [want: prod]}, \
        clusters: {selector: {matchLabels: {stage: '{{.want}}'}}, values: {own: '{{.server}}'}}]}";
    assert_eq!(with_east(Go, entry)[0]["values"], yaml("own: east"));
    let flat = with_east(Flat, &entry.replace("{{.", "{{"));
    assert_eq!(flat[0]["values.own"].str(), "east");
    assert_eq!(flat[0]["metadata.labels.stage"].str(), "prod");
}

#[test]
fn a_label_that_a_cluster_lacks_is_empty() {
    let template = r#"={{index .metadata.labels "tier" | upper}}="#;
    assert_eq!(
        go(template, "{metadata: {labels: {a: b}}}"),
        Ok("==".into())
    );
    assert!(go(template, "{name: in-cluster}").is_err());
}
