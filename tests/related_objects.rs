//! Changes that break an object which they do not edit.

use crate::common::Scratch;

const MAPPING: &str = "\
apiVersion: serving.knative.dev/v1beta1
kind: DomainMapping
metadata: {name: pay.example.org, namespace: shop}
spec:
  ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: checkout}
";

/// The example shop with a DomainMapping, committed.
fn shop() -> Scratch {
    let shop = Scratch::with_commit(&[]);
    shop.write("mapping.yaml", MAPPING);
    shop.copy("fixtures/shop").commit();
    shop
}

fn edit(shop: &Scratch, file: &str, change: impl Fn(&str) -> String) {
    let before = shop.read(file);
    assert_ne!(change(&before), before);
    shop.write(file, change(&before));
}

#[track_caller]
fn says(shop: &Scratch, command: &str, exit: i32, words: &str) {
    let screen = shop
        .knplan(&format!("{command} --base HEAD"))
        .exits(exit)
        .screen();
    assert!(screen.contains(words), "{screen}");
}

#[test]
fn what_the_change_deletes_is_not_assumed_to_exist() {
    let shop = shop();
    shop.git("rm checkout.yaml");
    says(
        &shop,
        "check",
        3,
        "error[missing-reference]: there is no Service `checkout`",
    );
}

#[test]
fn an_object_that_would_be_deleted_with_its_old_owner_is_an_error() {
    let shop = shop();
    edit(&shop, "inventory.yaml", |text| {
        text.replace("kind: Service", "kind: Configuration")
    });
    says(
        &shop,
        "check",
        3,
        "belongs to the Service `inventory`, so the cluster deletes it",
    );
}

#[test]
fn a_plain_service_with_the_name_of_a_placeholder_gets_a_warning() {
    let shop = shop();
    shop.write(
        "plain.yaml",
        "apiVersion: v1\nkind: Service\nmetadata: {name: inventory, namespace: shop}\n",
    );
    says(&shop, "check", 0, "warning[not-owned]");
}

#[test]
fn a_mapping_onto_a_cluster_local_service_makes_it_public() {
    let shop = shop();
    edit(&shop, "mapping.yaml", |text| {
        text.replace("checkout", "inventory")
    });
    says(
        &shop,
        "diff",
        1,
        "Service checkout → Service inventory  (becomes public",
    );
    says(&shop, "diff -o markdown", 1, "**becomes public**");
    says(&shop, "diff -o json", 1, "\"becomesPublic\": true");
}

#[test]
fn pods_that_a_rollout_replaces_are_not_stale() {
    let shop = shop();
    edit(&shop, "checkout.yaml", |text| text.replace("EUR", "USD"));
    says(&shop, "check", 0, "stale-pods");
    edit(&shop, "checkout.yaml", |text| text.replace("v41", "v42"));
    says(&shop, "check --deny-warnings", 0, "no problems");
}

#[test]
fn deleting_a_config_map_that_pods_need_gets_a_warning() {
    let shop = shop();
    edit(&shop, "checkout.yaml", |text| {
        text.split("---").next().unwrap().into()
    });
    says(
        &shop,
        "check",
        0,
        "deletes the ConfigMap `checkout-options`",
    );
}

#[test]
fn a_typo_in_the_api_version_deletes_nothing_and_its_fix_is_explained() {
    let shop = shop();
    edit(&shop, "inventory.yaml", |text| {
        text.replacen("apiVersion: serving.knative.dev/v1\n", "", 1)
    });
    says(&shop, "diff", 3, "this Service has no `apiVersion`");
    says(
        &shop,
        "diff",
        3,
        "Nothing differs that the cluster would accept",
    );
    shop.commit();
    shop.git("checkout HEAD~ inventory.yaml");
    says(
        &shop,
        "diff",
        1,
        "the Service `inventory` in `HEAD:inventory.yaml` could not be planned",
    );
}

#[test]
fn invisible_characters_in_a_change_are_escaped() {
    let shop = shop();
    shop.edit("inventory.yaml", "value: hamburg", r#"value: "hamburg\n""#);
    says(&shop, "diff", 1, r#"hamburg → "hamburg\n""#);
    shop.edit("inventory.yaml", r"hamburg\n", r"ham\u200bburg");
    says(&shop, "diff", 1, r"hamburg → ham\u{200b}burg");
}
