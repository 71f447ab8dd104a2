//! Fifteen Services on six clusters. A usual change fits in 25 lines, and its first line says what matters.

use crate::common::{Scratch, binary, settings, snapshot};
use crate::tools::{assert_has, assert_lacks, command, require, run};

const CLUSTERS: [&str; 6] = [
    "dev-eu",
    "dev-us",
    "prod-eu",
    "prod-us",
    "staging-eu",
    "staging-us",
];
const PUBLIC: [&str; 11] = [
    "account",
    "cart",
    "catalog",
    "checkout",
    "images",
    "orders",
    "reviews",
    "search",
    "shipping",
    "storefront",
    "wishlist",
];
const PRIVATE: [&str; 4] = ["fraud", "inventory", "ledger", "mailer"];
const LABEL: &str = "  labels: {networking.knative.dev/visibility: cluster-local}\n";
const MIN_SCALE: &str = "\
patches:
- target: {group: serving.knative.dev, kind: Service}
  patch: |
    - op: add
      path: /spec/template/metadata/annotations/autoscaling.knative.dev~1min-scale
      value: '1'
";

fn service(name: &str, labels: &str) -> String {
    let cpu = 50 * name.len();
    format!(
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: {name}
  namespace: shop
{labels}spec:
  template:
    metadata:
      annotations: {{autoscaling.knative.dev/max-scale: '20'}}
    spec:
      containers:
      - name: app
        image: registry.example/{name}:v41
        resources:
          requests: {{cpu: {cpu}m, memory: 256Mi}}
"
    )
}

/// Each cluster has its own domain, and production keeps a pod of each Service running.
fn fleet() -> Scratch {
    require("kustomize");
    let fleet = Scratch::with_commit(&[]);
    let mut resources = String::from("resources:\n");
    for (names, labels) in [(&PUBLIC[..], ""), (&PRIVATE, LABEL)] {
        for name in names {
            fleet.write(&format!("base/{name}.yaml"), service(name, labels));
            resources += &format!("- {name}.yaml\n");
        }
    }
    fleet.write("base/kustomization.yaml", resources);
    for cluster in CLUSTERS {
        let domain = settings("config-domain", &format!("{cluster}.acme.example: ''"));
        let network = settings("config-network", "external-domain-tls: Disabled");
        fleet.write(
            &format!("clusters/{cluster}/knative.yaml"),
            format!("{domain}---\n{network}"),
        );
        let patches = if cluster.starts_with("prod") {
            MIN_SCALE
        } else {
            ""
        };
        let kustomization = format!("resources: [../../base, knative.yaml]\n{patches}");
        fleet.write(
            &format!("clusters/{cluster}/kustomization.yaml"),
            kustomization,
        );
    }
    fleet.commit();
    fleet
}

fn set_traffic(fleet: &Scratch, targets: &str) {
    let text = fleet.read("base/checkout.yaml");
    let template = text.split("  traffic:").next().unwrap();
    fleet.write(
        "base/checkout.yaml",
        format!("{template}  traffic: [{targets}]\n"),
    );
}

/// What a terminal shows, warnings included, and the comment.
fn reviews(fleet: &Scratch) -> [String; 2] {
    ["2>&1", "-o markdown"].map(|rest| {
        let mut shell = command(fleet, "sh -c");
        shell
            .arg(format!("\"$0\" diff --base main {rest}"))
            .arg(binary());
        run(&mut shell).exits(1).stdout
    })
}

fn assert_brief(name: &str, fleet: &Scratch) {
    let [text, markdown] = reviews(fleet);
    for review in [&text, &markdown] {
        assert!(review.lines().count() <= 25, "{review}");
    }
    snapshot(
        &format!("fleet_{name}"),
        &format!("{text}\n{}\n\n{markdown}", "=".repeat(40)),
    );
}

#[test]
#[ignore = "needs kustomize"]
fn an_image_bump() {
    let fleet = fleet();
    assert_brief("image_bump", fleet.edit("base/checkout.yaml", "v41", "v42"));
}

#[test]
#[ignore = "needs kustomize"]
fn a_canary_and_its_rollback() {
    let fleet = fleet();
    fleet.edit("base/checkout.yaml", "v41", "v42");
    let split = "{revisionName: checkout-00007, percent: 90}, {latestRevision: true, percent: 10, tag: canary}";
    set_traffic(&fleet, split);
    assert_brief("canary", &fleet);

    fleet.commit();
    set_traffic(&fleet, "{revisionName: checkout-00007, percent: 100}");
    assert_brief("rollback", &fleet);
}

#[test]
#[ignore = "needs kustomize"]
fn a_service_going_public() {
    let fleet = fleet();
    assert_brief("going_public", fleet.edit("base/ledger.yaml", LABEL, ""));
}

#[test]
#[ignore = "needs kustomize"]
fn tls() {
    let fleet = fleet();
    for cluster in CLUSTERS {
        fleet.edit(
            &format!("clusters/{cluster}/knative.yaml"),
            "Disabled",
            "Enabled",
        );
    }
    assert_brief("tls", &fleet);
}

#[test]
#[ignore = "needs kustomize"]
fn a_minimum_for_every_service() {
    let fleet = fleet();
    fleet.edit("clusters/prod-eu/kustomization.yaml", "'1'", "'3'");
    fleet.edit("clusters/prod-us/kustomization.yaml", "'1'", "'2'");
    for cluster in ["staging-eu", "staging-us"] {
        let file = format!("clusters/{cluster}/kustomization.yaml");
        fleet.write(&file, fleet.read(&file) + MIN_SCALE);
    }
    assert_brief("min_scale", &fleet);
}

#[test]
#[ignore = "needs kustomize"]
fn a_deleted_cluster() {
    let fleet = fleet();
    fleet.git("rm -qr clusters/prod-us");
    assert_brief("deleted_cluster", &fleet);
}

#[test]
#[ignore = "needs kustomize"]
fn another_image_for_each_service() {
    let fleet = fleet();
    for (number, name) in PUBLIC.iter().chain(&PRIVATE).enumerate() {
        fleet.edit(
            &format!("base/{name}.yaml"),
            "v41",
            &format!("v{}", 50 + number),
        );
    }
    assert_brief("many_images", &fleet);
}

#[test]
#[ignore = "needs kustomize"]
fn several_risks_come_first_and_every_new_public_host_is_named() {
    let fleet = fleet();
    fleet.edit("base/account.yaml", "v41", "v42");
    fleet.edit("base/kustomization.yaml", "- wishlist.yaml\n", "");
    fleet.git("rm -q base/wishlist.yaml");
    for name in ["fraud", "ledger"] {
        fleet.edit(&format!("base/{name}.yaml"), LABEL, "");
    }
    for review in reviews(&fleet) {
        let first = review.lines().next().unwrap().replace('`', "");
        assert_has(&first, "shop/wishlist is deleted");
        assert_has(&first, "shop/fraud and shop/ledger become public");
        assert_lacks(&first, "account");
        assert!(
            review.rfind("shop/wishlist") < review.find("shop/account"),
            "{review}"
        );
        for cluster in CLUSTERS {
            assert_has(
                &review,
                &format!("http://fraud.shop.{cluster}.acme.example"),
            );
            assert_has(
                &review,
                &format!("http://ledger.shop.{cluster}.acme.example"),
            );
        }
    }
}
