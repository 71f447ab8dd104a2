//! References that a change breaks, or whose target is only in a dump.

use super::kit::{BASE, LOGIN, READS_LOGIN, SEALED_LOGIN, TO_HELLO, is_quiet, says_only, trigger};
use crate::common::{HELLO, Scratch};

#[test]
fn deleting_a_service_warns_at_what_delivers_to_it() {
    for (namespace, subscriber) in [
        ("shop", TO_HELLO),
        ("events", "uri: http://hello.shop.svc.cluster.local"),
    ] {
        let scratch = Scratch::with_commit(&[
            ("hello.yaml", HELLO),
            ("orders.yaml", &trigger(namespace, subscriber)),
        ]);
        scratch.git("rm -q hello.yaml");
        says_only(
            &scratch,
            BASE,
            &["deletes the Service `hello`", "the Trigger `orders`"],
        );
        scratch.git("rm -q orders.yaml");
        is_quiet(&scratch, BASE);
    }
}

#[test]
fn removing_a_tag_warns_at_what_delivers_to_it() {
    let tagged = format!("{HELLO}  traffic: [{{latestRevision: true, percent: 100, tag: next}}]\n");
    let orders = trigger("shop", "uri: http://next-hello.shop.svc");
    let scratch = Scratch::with_commit(&[("hello.yaml", &tagged), ("orders.yaml", &orders)]);
    scratch.write("hello.yaml", HELLO);
    says_only(&scratch, BASE, &["deletes the address `next-hello`"]);
}

#[test]
fn a_change_to_only_a_trigger_affects_its_service() {
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO)]);
    for (namespace, subscriber) in [("shop", TO_HELLO), ("events", "uri: http://hello.shop.svc")] {
        scratch.write(
            "orders.yaml",
            trigger(namespace, &subscriber.replace("hello", "helo")),
        );
        says_only(&scratch, BASE, &["`helo`, but they have `hello`"]);
    }
}

#[test]
fn a_change_to_only_a_secret_affects_the_pods_that_read_it() {
    let scratch = Scratch::with_commit(&[
        ("hello.yaml", &format!("{HELLO}{READS_LOGIN}")),
        ("login.yaml", LOGIN),
    ]);
    scratch.edit("login.yaml", "user: a", "name: a");
    let beside_stale_pods = format!("{BASE} --allow stale-pods");
    says_only(&scratch, &beside_stale_pods, &["has no key `user`"]);
    scratch.edit("login.yaml", "name: a}\n", "}\n");
    says_only(&scratch, &beside_stale_pods, &["has no key `user`"]);
    scratch.git("rm -qf login.yaml");
    says_only(&scratch, BASE, &["deletes the Secret `login`"]);

    scratch.write("sealed.yaml", SEALED_LOGIN);
    is_quiet(&scratch, BASE);
    scratch.commit();
    scratch.git("rm -q sealed.yaml");
    says_only(&scratch, BASE, &["deletes the Secret `login`"]);
}

#[test]
fn a_pinned_revision_needs_what_its_template_named() {
    let app = format!("{HELLO}{READS_LOGIN}");
    let scratch = Scratch::with_commit(&[("hello.yaml", &app), ("login.yaml", LOGIN)]);
    let renamed = app.replace("login", "account");
    scratch.write("login.yaml", LOGIN.replace("login", "account"));
    scratch.write("hello.yaml", &renamed);
    is_quiet(&scratch, BASE);

    let canary = "  traffic: [{revisionName: hello-00001, percent: 90}, {latestRevision: true, percent: 10}]\n";
    scratch.write("hello.yaml", format!("{renamed}{canary}"));
    says_only(
        &scratch,
        BASE,
        &["deletes the Secret `login`", "this Revision"],
    );
    scratch.write("kept.yaml", LOGIN);
    is_quiet(&scratch, BASE);
}

#[test]
fn what_is_not_pruned_is_not_missed() {
    let kept = SEALED_LOGIN.replace(
        "shop}",
        "shop, annotations: {argocd.argoproj.io/sync-options: Prune=false}}",
    );
    let scratch = Scratch::with_commit(&[
        ("hello.yaml", &format!("{HELLO}{READS_LOGIN}")),
        ("sealed.yaml", &kept),
    ]);
    scratch.git("rm -q sealed.yaml");
    is_quiet(&scratch, BASE);
}

#[test]
fn a_dump_may_have_what_the_manifests_nearly_have() {
    let scratch = Scratch::new();
    scratch.write(
        "in.yaml",
        format!(
            "{HELLO}{READS_LOGIN}---\n{}",
            LOGIN.replace("login", "logins")
        ),
    );
    says_only(
        &scratch,
        "check in.yaml",
        &["`login`, but they have `logins`"],
    );
    scratch.write("live.yaml", LOGIN);
    is_quiet(&scratch, "check in.yaml --live live.yaml");
}

#[test]
fn a_service_that_is_added_has_no_earlier_revisions() {
    let pinned =
        |name: &str| format!("{HELLO}  traffic: [{{revisionName: {name}, percent: 100}}]\n");
    let scratch = Scratch::with_commit(&[("README", "")]);
    scratch.write("hello.yaml", pinned("hello-00001"));
    is_quiet(&scratch, BASE);
    scratch.write("hello.yaml", pinned("hello-00007"));
    says_only(&scratch, BASE, &["impossible-revision", "adds the Service"]);
}

#[test]
fn deleting_a_service_warns_at_a_route_that_pins_its_revision() {
    let route = "apiVersion: serving.knative.dev/v1\nkind: Route\nmetadata: {name: front, namespace: shop}\n\
        spec: {traffic: [{revisionName: hello-00007, percent: 100}]}\n";
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO), ("front.yaml", route)]);
    scratch.edit("hello.yaml", ":v1", ":v2");
    is_quiet(&scratch, BASE);
    scratch.git("rm -qf hello.yaml");
    says_only(
        &scratch,
        BASE,
        &["`hello-00007`", "deletes the Service `hello`"],
    );
}

#[test]
fn a_name_is_a_typo_only_if_the_similar_object_would_work() {
    let by_key = |name: &str, key: &str| {
        format!("{{name: {name}, valueFrom: {{secretKeyRef: {{name: {name}, key: {key}}}}}}}")
    };
    let scratch = Scratch::new();
    scratch.write("login.yaml", LOGIN);
    let with = |line: String| scratch.write("hello.yaml", format!("{HELLO}        {line}\n"));

    with("envFrom: [{secretRef: {name: login}}, {secretRef: {name: logins}}]".into());
    is_quiet(&scratch, "check");
    let first = by_key("login", "user");
    with(format!("env: [{first}, {}]", by_key("logins", "all")));
    is_quiet(&scratch, "check");
    with(format!("env: [{first}, {}]", by_key("logins", "user")));
    says_only(&scratch, "check", &["but they have `login`"]);
}

#[test]
fn a_renamed_service_is_offered_only_a_revision_that_it_has() {
    let pinned = format!("{HELLO}  traffic: [{{revisionName: hello-00003, percent: 100}}]\n");
    let scratch = Scratch::with_commit(&[("hello.yaml", &pinned)]);
    scratch.edit("hello.yaml", "name: hello\n", "name: greeter\n");
    says_only(&scratch, BASE, &["starts with only `greeter-00001`"]);
}
