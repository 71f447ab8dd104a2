//! The same change is shown once, and what the change does not touch is only counted.

use super::kit::{annotated, edited, markdown, text};
use crate::common::{HELLO, Scratch};
use crate::tools::{assert_has, assert_lacks};

/// A Service in each of twelve regions, of which the last has another minimum.
fn regions() -> Scratch {
    let scratch = Scratch::with_commit(&[]);
    for n in 0..12 {
        let minimum = format!("autoscaling.knative.dev/min-scale: '{}'", n / 11);
        scratch.write(&format!("r{n:02}/in.yaml"), annotated("hello", &minimum));
    }
    scratch.commit();
    scratch
}

#[test]
fn one_change_in_many_environments_is_shown_once_and_another_apart() {
    let scratch = regions();
    for n in 0..12 {
        let tag = if n == 3 { ":v3" } else { ":v2" };
        scratch.edit(&format!("r{n:02}/in.yaml"), ":v1", tag);
    }
    let shown = text(&scratch);
    assert_eq!(shown.matches("image  v1 → v2").count(), 1, "{shown}");
    assert_has(&shown, "in r00, r01, r02, r04, r05 and 6 more");
    assert_has(&shown, "r03/in.yaml  in r03");

    let comment = markdown(&scratch, "");
    assert_eq!(comment.matches("v1 → v2").count(), 1, "{comment}");
    assert_has(&comment, "`r05` and 6 more");
}

#[test]
fn one_edit_of_several_services_is_shown_once() {
    let bumped = |before: &str| text(&edited(before, &before.replace(":v1", ":v2")));
    let pair = annotated("cart", "") + &annotated("till", "");
    let shown = bumped(&pair);
    assert!(
        shown
            .starts_with("2 Services change: shop/cart and shop/till get a new image (v1 → v2).\n"),
        "{shown}"
    );
    assert_eq!(shown.matches("new revision,").count(), 1, "{shown}");

    let rolling = annotated("web", "").replace(
        "  namespace",
        "  annotations: {serving.knative.dev/rollout-duration: 60s}\n  namespace",
    );
    assert_has(&bumped(&(pair + &rolling)), "  for shop/web");
}

#[test]
fn a_warning_that_the_base_has_too_is_counted_and_a_new_one_is_shown() {
    let old = annotated("old", "").replace(":v1", ":latest");
    let after = format!(
        "# Every line moves.\n{}{old}",
        HELLO.replace(":v1", ":latest")
    );
    let scratch = edited(&format!("{HELLO}{old}"), &after);
    for shown in [
        scratch.knplan("diff --base main").screen(),
        markdown(&scratch, ""),
    ] {
        assert_eq!(shown.matches("latest-tag").count(), 1, "{shown}");
        assert_lacks(&shown, "shop/old");
        assert_has(&shown, "Left out: 1 warning that the base has too");
    }
}

#[test]
fn a_claim_that_cannot_be_shared_is_shown_whenever_a_second_revision_starts() {
    let claim = "---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: files, namespace: shop}\n\
        spec: {accessModes: [ReadWriteOncePod]}\n";
    let mount = "        volumeMounts: [{name: files, mountPath: /files, readOnly: true}]\n      \
        volumes: [{name: files, persistentVolumeClaim: {claimName: files, readOnly: true}}]\n";
    let before = format!("{HELLO}{mount}{claim}");
    let bumped = edited(&before, &before.replace(":v1", ":v2"));
    assert_has(&markdown(&bumped, ""), "unshared-volume");
    let beside = edited(&before, &(before.clone() + &annotated("other", "")));
    assert_lacks(&markdown(&beside, ""), "unshared-volume");
}

#[test]
fn latest_tags_of_different_images_are_one_warning() {
    let scratch = Scratch::with_commit(&[]);
    for name in ["cart", "till"] {
        let manifest = annotated(name, "").replace(":v1", &format!("-{name}:latest"));
        scratch.write(&format!("{name}.yaml"), manifest);
    }
    let shown = scratch.knplan("check").screen();
    assert_eq!(shown.matches("[latest-tag]").count(), 1, "{shown}");
    assert_has(&shown, "also in `shop/till`");
}
