//! `knplan snapshot`.

use crate::common::{HELLO, Scratch, snapshot};
use crate::tools::{assert_has, assert_lacks};

const DEPLOYMENT: &str = "snapshots/shop/hello/deployment.yaml";

fn saved(manifest: &str) -> Scratch {
    let scratch = Scratch::with_commit(&[("hello.yaml", manifest)]);
    scratch.knplan("snapshot").exits(1);
    scratch.commit();
    scratch
}

#[test]
fn it_exits_with_1_until_the_folder_is_up_to_date() {
    let scratch = Scratch::new();
    scratch.write("hello.yaml", HELLO);
    assert_has(
        &scratch.knplan("snapshot --check").exits(1).stdout,
        "There is no snapshot",
    );
    assert!(!scratch.path("snapshots").exists());
    let mut screens = vec![
        scratch.knplan("snapshot").exits(1).screen(),
        scratch.knplan("snapshot").exits(0).screen(),
    ];
    scratch.knplan("snapshot --check").exits(0);

    let before = scratch.edit("hello.yaml", ":v1", ":v2").read(DEPLOYMENT);
    screens.push(scratch.knplan("snapshot --check").exits(1).screen());
    assert_eq!(scratch.read(DEPLOYMENT), before);
    scratch.knplan("snapshot --exit-zero").exits(0);
    assert_has(&scratch.read(DEPLOYMENT), "hello:v2");
    snapshot("snapshot-screens", &screens.join("\n\n"));
}

#[test]
fn the_files_are_what_render_prints_wherever_they_are_made() {
    let (one, other) = (saved(HELLO), saved(&HELLO.replace('\n', "\r\n")));
    assert_eq!(
        one.git("rev-parse HEAD:snapshots"),
        other.git("rev-parse HEAD:snapshots")
    );
    let body = |file: &str| one.read(file).splitn(3, '\n').last().unwrap().to_owned();
    let mut files: Vec<_> = one.git("ls-files snapshots").lines().map(body).collect();
    let mut rendered: Vec<_> = one
        .knplan("render")
        .exits(0)
        .stdout
        .split("---\n")
        .map(str::to_owned)
        .collect();
    files.sort();
    rendered.sort();
    assert_eq!(files, rendered);
    assert!(
        one.read(DEPLOYMENT)
            .starts_with("# knplan snapshot v1: shop/hello/deployment.yaml\n# ")
    );
}

#[test]
fn an_image_bump_is_two_lines() {
    let scratch = saved(HELLO);
    scratch
        .edit("hello.yaml", ":v1", ":v2")
        .knplan("snapshot")
        .exits(1);
    assert_eq!(
        scratch.git("diff --shortstat snapshots"),
        " 2 files changed, 2 insertions(+), 2 deletions(-)\n"
    );
}

#[test]
fn no_file_moves_when_the_revision_gets_another_name() {
    let scratch = saved(&HELLO.replace(
        "  template:\n",
        "  template:\n    metadata: {name: hello-blue}\n",
    ));
    scratch
        .edit("hello.yaml", "blue", "green")
        .knplan("snapshot")
        .exits(1);
    assert!(
        scratch
            .git("status --short")
            .lines()
            .all(|line| line.starts_with(" M"))
    );
}

#[test]
fn every_child_has_a_file_of_its_own() {
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: config-network, namespace: knative-serving}\n\
        data: {external-domain-tls: Enabled, cluster-local-domain-tls: Enabled, system-internal-tls: Enabled}\n";
    let tagged = "        ports: [{containerPort: 80}]\n      - {name: side, image: 'side:v1'}\n  traffic:\n  \
        - {latestRevision: true, percent: 100, tag: public}\n  - {latestRevision: true, tag: private}\n";
    let mapping = "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata: {name: a.example, namespace: shop}\n\
        spec: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: hello}}\n";
    for manifest in [
        format!("{HELLO}{tagged}---\n{settings}"),
        format!("{HELLO}---\n{mapping}"),
    ] {
        let scratch = saved(&manifest);
        let children = scratch.knplan("render -o json").exits(0).json()["items"]
            .as_array()
            .unwrap()
            .len();
        assert!(children > 10);
        assert_eq!(scratch.git("ls-files snapshots").lines().count(), children);
    }
}

#[test]
fn it_removes_its_own_stale_files_and_no_others() {
    let scratch = saved(HELLO);
    scratch
        .write("snapshots/README.md", "ours")
        .write("snapshots/shop/notes.yaml", "a: b\n");
    scratch.write("snapshots/shop/copy.yaml", scratch.read(DEPLOYMENT));
    scratch.git("rm -q hello.yaml");
    assert_has(
        &scratch.knplan("snapshot --check").exits(1).stdout,
        "- Deployment hello-00001-deployment",
    );
    scratch.knplan("snapshot").exits(1);
    scratch.commit();
    assert_eq!(
        scratch.git("ls-files"),
        "snapshots/README.md\nsnapshots/shop/copy.yaml\nsnapshots/shop/notes.yaml\n"
    );
    assert!(!scratch.path("snapshots/shop/hello").exists());
}

#[test]
fn somebody_elses_file_in_the_way_stops_all_writing() {
    let scratch = Scratch::new();
    scratch
        .write("hello.yaml", HELLO)
        .write("snapshots/shop/hello/metric.yaml", "mine: true\n");
    assert_has(
        &scratch.knplan("snapshot").exits(2).stderr,
        "metric.yaml is in the way",
    );
    assert_eq!(
        scratch.read("snapshots/shop/hello/metric.yaml"),
        "mine: true\n"
    );
    assert!(!scratch.path(DEPLOYMENT).exists());
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_symlink() {
    let scratch = Scratch::new();
    scratch
        .write("hello.yaml", HELLO)
        .write("elsewhere/.keep", "")
        .write("snapshots/.keep", "");
    std::os::unix::fs::symlink("../elsewhere", scratch.path("snapshots/shop")).unwrap();
    assert_has(
        &scratch.knplan("snapshot").exits(2).stderr,
        "snapshots/shop is in the way",
    );
    assert!(!scratch.path("elsewhere/hello").exists());
}

#[cfg(unix)]
#[test]
fn the_folder_may_be_a_symlink_only_if_the_user_names_it() {
    let (scratch, outside) = (Scratch::new(), Scratch::new());
    scratch.write("hello.yaml", HELLO);
    std::os::unix::fs::symlink(outside.path(""), scratch.path("snapshots")).unwrap();
    assert_has(&scratch.knplan("snapshot").exits(2).stderr, "is a symlink");
    assert!(!outside.path("shop").exists());
    scratch.knplan("snapshot --dir snapshots").exits(1);
    scratch.write("hello.yaml", "").knplan("snapshot").exits(2);
    assert!(outside.path("shop/hello/deployment.yaml").exists());
}

#[test]
fn a_file_without_the_header_is_the_users_whatever_it_holds() {
    let scratch = saved(HELLO);
    let text = scratch.read(DEPLOYMENT);
    let body = text.splitn(3, '\n').last().unwrap();
    for mine in [body.to_owned(), format!("mine: true\n---\n{text}")] {
        scratch.write(DEPLOYMENT, &mine).knplan("snapshot").exits(2);
        assert_eq!(scratch.read(DEPLOYMENT), mine);
    }
}

#[test]
fn temporary_files_are_removed_and_similarly_named_files_are_kept() {
    let scratch = saved(HELLO);
    let text = scratch.read(DEPLOYMENT);
    let files = [
        ("shop/hello/.knplan-a1B2c3", &text[..60], false),
        ("shop/gone/.knplan-d4E5f6", "", false),
        ("shop/hello/.knplan-config", "mine: true", true),
        (".knplan-ignore", "", true),
    ];
    for (file, text, _) in files {
        scratch.write(&format!("snapshots/{file}"), text);
    }
    scratch.knplan("snapshot --check").exits(1);
    scratch.knplan("snapshot").exits(1);
    for (file, _, is_kept) in files {
        assert_eq!(
            scratch.path("snapshots").join(file).exists(),
            is_kept,
            "{file}"
        );
    }
    scratch.knplan("snapshot --check").exits(0);
}

#[test]
fn a_damaged_file_is_rewritten_and_line_endings_are_ignored() {
    let scratch = saved(HELLO);
    let text = scratch.read(DEPLOYMENT);
    for damaged in [
        format!("<<<<<<< HEAD\n{text}=======\n"),
        format!("---\n{text}"),
    ] {
        scratch
            .write(DEPLOYMENT, damaged)
            .knplan("snapshot --check")
            .exits(1);
        scratch.knplan("snapshot").exits(1);
        assert_eq!(scratch.read(DEPLOYMENT), text);
    }
    scratch
        .write(DEPLOYMENT, text.replace('\n', "\r\n"))
        .knplan("snapshot --check")
        .exits(0);
}

#[test]
fn a_later_format_is_left_alone() {
    let scratch = saved(HELLO);
    scratch.edit(DEPLOYMENT, "snapshot v1", "snapshot v2");
    assert_has(
        &scratch.knplan("snapshot").exits(2).stderr,
        "upgrade knplan",
    );
}

#[test]
fn a_plan_with_errors_writes_nothing() {
    let scratch = saved(HELLO);
    scratch
        .edit("hello.yaml", ":v1", ":v2")
        .write("bad.yaml", HELLO.replace("name: hello", "name: ../../x"));
    scratch.knplan("snapshot").exits(3);
    assert_eq!(scratch.git("status --short snapshots"), "");
}

#[test]
fn a_snapshot_is_never_input_and_can_be_compared_with() {
    let scratch = saved(HELLO);
    // If it were read as input, the saved Kubernetes Service would take the name that this Route needs.
    scratch.edit(
        "snapshots/shop/hello/service.yaml",
        "controller: true",
        "controller: false",
    );
    scratch.knplan("check .").exits(0);
    assert_has(
        &scratch
            .knplan(&format!("check {DEPLOYMENT}"))
            .exits(0)
            .stdout,
        "is a snapshot",
    );
    scratch.git("checkout .");
    scratch.knplan("diff --against snapshots").exits(0);
    assert_has(
        &scratch
            .edit("hello.yaml", ":v1", ":v2")
            .knplan("diff --against snapshots")
            .exits(1)
            .stdout,
        "v1 → v2",
    );
}

#[test]
fn each_environment_has_a_folder_that_only_its_runs_touch() {
    let scratch = Scratch::new();
    scratch.write("hello.yaml", HELLO);
    scratch.write(
        "knplan.yaml",
        "environments:\n- {name: a, paths: [hello.yaml]}\n- {name: b, paths: [hello.yaml]}\n",
    );
    scratch.knplan("snapshot").exits(1);
    scratch
        .edit("hello.yaml", ":v1", ":v2")
        .knplan("snapshot --env a")
        .exits(1);
    assert_has(
        &scratch.read("snapshots/a/shop/hello/deployment.yaml"),
        "hello:v2",
    );
    assert_has(
        &scratch.read("snapshots/b/shop/hello/deployment.yaml"),
        "hello:v1",
    );
    scratch
        .edit("knplan.yaml", "name: b", "name: c")
        .knplan("snapshot")
        .exits(1);
    assert!(!scratch.path("snapshots/b").exists());
}

#[test]
fn a_secret_stays_out() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: shop}\nstringData: {key: correct-horse}\n";
    let scratch = saved(&format!(
        "{secret}---\n{HELLO}        envFrom: [{{secretRef: {{name: db}}}}]\n"
    ));
    let written = scratch.git("show HEAD");
    assert_has(&written, "secretRef");
    assert_lacks(&written, "correct-horse");
}

#[test]
fn an_empty_pipe_does_not_empty_the_snapshot() {
    let scratch = Scratch::new();
    scratch
        .write("in.yaml", HELLO)
        .knplan("snapshot in.yaml")
        .exits(1);
    assert!(
        scratch
            .knplan("snapshot -")
            .exits(2)
            .stderr
            .contains("error[empty-input]")
    );
    scratch.knplan("snapshot in.yaml --check").exits(0);
}
