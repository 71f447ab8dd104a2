//! `knplan status --wait` in real time. The schedule itself is tested on a fake clock, beside its code.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::common::{self, Run, Scratch, knplan_in, repository};

fn recording(name: &str) -> String {
    std::fs::read_to_string(repository().join(format!("fixtures/status/{name}.yaml"))).unwrap()
}

fn deployment(name: &str, is_done: bool) -> Value {
    let reason = if is_done {
        "NewReplicaSetAvailable"
    } else {
        "ReplicaSetUpdated"
    };
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"},
        "status": {"conditions": [{"type": "Progressing", "status": "True", "reason": reason}]},
    })
}

/// A running `knplan status --wait`, whose stdin stays open.
struct Waiter(Child);

impl Waiter {
    fn start(scratch: &Scratch, arguments: &str) -> Self {
        let mut command = Command::new(common::binary());
        command
            .args(["status", "--wait"])
            .args(arguments.split_whitespace())
            .current_dir(scratch.path(""));
        Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    fn send(&mut self, documents: &[Value]) {
        let text: String = documents
            .iter()
            .map(|document| format!("{document:#}\n"))
            .collect();
        self.0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    /// Lets it take a few looks, and fails if that ends the wait.
    #[track_caller]
    fn assert_still_waiting(&mut self) {
        sleep(Duration::from_millis(600));
        assert_eq!(self.0.try_wait().unwrap(), None);
    }

    fn finish(mut self) -> Run {
        let _still_open = self.0.stdin.take();
        let output = self.0.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

#[test]
fn a_file_is_read_again_until_it_is_decided_even_if_half_written() {
    for (last, code) in [("healthy", 0), ("exits-3", 3)] {
        let (scratch, whole) = (Scratch::new(), recording(last));
        scratch.write("dump.yaml", recording("never-ready"));
        let mut waiter = Waiter::start(&scratch, "dump.yaml --timeout 60s");
        waiter.assert_still_waiting();
        for half in [
            "",
            &whole[..whole.len() / 2],
            &whole[..whole.rfind("kind: List").unwrap()],
        ] {
            scratch.write("dump.yaml", half);
            waiter.assert_still_waiting();
        }
        scratch.write("dump.yaml", &whole);
        assert_eq!(waiter.finish().exits(code).stderr, "");
    }
}

#[test]
fn the_time_runs_out_with_one_report() {
    let start = Instant::now();
    let run = knplan_in(
        repository(),
        "status fixtures/status/never-ready.yaml --wait --timeout 400ms -o json",
        b"",
    )
    .exits(1);
    assert!(start.elapsed() >= Duration::from_millis(400));
    assert_eq!(run.json()["state"], "pending");
    assert!(
        run.stderr.contains("the time is up after 400ms") && !run.stderr.contains('\r'),
        "{}",
        run.stderr
    );
}

#[test]
fn a_file_that_is_absent_or_never_whole_cannot_run() {
    let scratch = Scratch::new();
    scratch.write("cut.json", "{\"kind\": \"List\", \"items\": [");
    assert!(
        scratch
            .knplan("status cut.json --wait --timeout 200ms")
            .exits(2)
            .stderr
            .contains("cut short")
    );
    assert!(
        scratch
            .knplan("status absent.yaml --wait")
            .exits(2)
            .stderr
            .contains("cannot read absent.yaml")
    );
    for usage in ["--timeout 5s", "--wait --timeout 5", "--wait --timeout=-5s"] {
        assert!(
            scratch
                .knplan(&format!("status cut.json {usage}"))
                .exits(2)
                .stderr
                .contains("--timeout"),
            "{usage}"
        );
    }
}

#[test]
fn a_watch_is_followed_and_its_first_object_does_not_decide_alone() {
    let mut waiter = Waiter::start(&Scratch::new(), "- --timeout 60s");
    waiter.send(&[deployment("a", true), deployment("b", false)]);
    waiter.assert_still_waiting();
    waiter.send(&[deployment("b", true)]);
    waiter.finish().exits(0);
}

#[test]
fn what_is_deleted_is_no_longer_waited_for() {
    let event = |kind: &str, object: Value| json!({"type": kind, "object": object});
    let list = |items: &[Value]| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let (done, stuck) = (deployment("a", true), deployment("b", false));
    let mut gone = stuck.clone();
    gone["metadata"]["deletionGracePeriodSeconds"] = json!(0);
    for (case, documents, code) in [
        (
            "an event",
            vec![
                event("ADDED", done.clone()),
                event("ADDED", stuck.clone()),
                event("DELETED", stuck.clone()),
            ],
            0,
        ),
        ("its last state", vec![done.clone(), stuck.clone(), gone], 0),
        (
            "a newer list",
            vec![
                list(&[done.clone(), stuck.clone()]),
                list(std::slice::from_ref(&done)),
            ],
            0,
        ),
        (
            "a list of other objects",
            vec![list(&[stuck]), list(&[done])],
            1,
        ),
    ] {
        let stream: String = documents.iter().map(Value::to_string).collect();
        assert_eq!(
            knplan_in(repository(), "status - --wait", stream.as_bytes()).code,
            code,
            "{case}"
        );
    }
}

#[test]
fn a_saved_watch_can_be_read_without_waiting() {
    let events = [false, true]
        .map(|is_done| json!({"type": "MODIFIED", "object": deployment("a", is_done)}).to_string());
    knplan_in(repository(), "status -", events.concat().as_bytes()).exits(0);
    knplan_in(repository(), "status -", events[0].as_bytes()).exits(1);
}

#[test]
fn a_silent_stream_does_not_hold_up_the_deadline() {
    let run = Waiter::start(&Scratch::new(), "- --timeout 300ms")
        .finish()
        .exits(1);
    assert!(
        run.stderr.contains("has not sent a complete object"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_stream_that_ends_ends_the_wait() {
    let failed_watch =
        json!({"type": "ERROR", "object": {"kind": "Status", "message": "too old"}}).to_string();
    for (stream, code, message) in [
        (recording("healthy").as_str(), 0, ""),
        (&deployment("a", false).to_string(), 1, "the input ended"),
        ("", 2, "is empty"),
        ("{\"kind\": ", 2, "cut short"),
        (
            "{\"a\": 1}",
            2,
            "neither a Kubernetes object nor a watch event",
        ),
        (&failed_watch, 2, "too old"),
    ] {
        let stderr = knplan_in(repository(), "status - --wait", stream.as_bytes())
            .exits(code)
            .stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
}

#[test]
fn nothing_has_landed_while_a_pipe_holds_what_cannot_be_judged() {
    let scratch = Scratch::new();
    scratch.write("done.json", deployment("done", true).to_string());
    let mut waiter = Waiter::start(&scratch, "done.json - --timeout 1s");
    waiter
        .0
        .stdin
        .as_mut()
        .unwrap()
        .write_all(b"NAME   READY\n")
        .unwrap();
    assert!(
        waiter
            .finish()
            .exits(1)
            .stdout
            .contains("1 landed, and more that could not be read")
    );

    let silent = Waiter::start(&scratch, "done.json - --timeout 300ms");
    assert!(
        silent
            .finish()
            .exits(0)
            .stderr
            .contains("<stdin> has not sent a complete object")
    );
}
