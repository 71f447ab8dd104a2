//! What a release is packed from, and how the Action installs it, from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::common::{self, Run, Scratch, repository};
use crate::tools::{assert_has, assert_lacks, command, path_with, require, run};

const RELEASE: &str = concat!("acme/knplan/releases/download/v", env!("CARGO_PKG_VERSION"));
const LINUX: &str = "x86_64-unknown-linux-musl";

/// Serves the files of a folder until the tests end, and returns its URL. A file `NAME.status` replaces the answer.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            answer(&stream.unwrap(), &folder);
        }
    });
    url
}

fn answer(mut stream: &TcpStream, folder: &Path) {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = request[0]
        .split(' ')
        .nth(1)
        .unwrap()
        .trim_start_matches('/');
    let status = std::fs::read_to_string(folder.join(format!("{path}.status")));
    let (status, body) = match (status, std::fs::read(folder.join(path))) {
        (Ok(status), _) => (status, Vec::new()),
        (_, Ok(body)) => ("200 OK".into(), body),
        _ => ("404 Not Found".into(), Vec::new()),
    };
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    stream.write_all(head.as_bytes()).unwrap();
    stream.write_all(&body).unwrap();
}

fn write_script(scratch: &Scratch, name: &str, script: &str) {
    scratch.write(name, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Makes `NAME.tar.gz` in the folder, as the release workflow does.
fn pack(scratch: &Scratch, binary: &Path, name: &str) {
    let script = repository().join(".github/pack");
    run(command(scratch, "sh").arg(script).arg(binary).arg(name)).exits(0);
}

/// A runner with a script in place of Cargo, and the server that it downloads from.
struct Runner {
    files: Scratch,
    server: Scratch,
    url: String,
}

impl Runner {
    fn new() -> Self {
        let server = Scratch::new();
        let files = Scratch::new();
        write_script(&files, "tools/cargo", r#"echo "ran cargo $*""#);
        Self {
            url: serve(server.path("")),
            files,
            server,
        }
    }

    /// Publishes an archive for each target, whose knplan prints that target.
    fn publish(&self, targets: &[&str]) -> &Self {
        let mut sums = String::new();
        for target in targets {
            write_script(&self.files, "binary", &format!("echo {target}"));
            let name = format!("knplan-{target}");
            pack(&self.files, &self.files.path("binary"), &name);
            let archive = std::fs::read(self.files.path(&format!("{name}.tar.gz"))).unwrap();
            for byte in Sha256::digest(&archive) {
                sums += &format!("{byte:02x}");
            }
            sums += &format!("  {name}.tar.gz\n");
            self.put(&format!("{name}.tar.gz"), archive);
        }
        self.put("SHA256SUMS", sums)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.server.write(&format!("{RELEASE}/{name}"), content);
        self
    }

    fn install(&self, variables: &[(&str, &str)]) -> Run {
        self.files.write("path", "");
        run(command(&self.files, "bash")
            .arg(repository().join(".github/install"))
            .env("PATH", path_with(&[self.files.path("tools")]))
            .env("no_proxy", "127.0.0.1")
            .env("GITHUB_SERVER_URL", &self.url)
            .env("GITHUB_PATH", self.files.path("path"))
            .env("KNPLAN_REPOSITORY", "acme/knplan")
            .env("RUNNER_TEMP", self.files.path("temp"))
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")])
            .envs(variables.iter().copied()))
    }

    /// Fails the test unless the knplan that later steps would find is the one for this target.
    #[track_caller]
    fn assert_downloads(&self, variables: &[(&str, &str)], target: &str) {
        assert_lacks(&self.install(variables).exits(0).stdout, "ran cargo");
        let binary = Path::new(self.files.read("path").trim_end()).join("knplan");
        let printed = run(Command::new("sh").arg(binary)).stdout;
        assert_eq!(printed.trim_end(), target);
    }

    #[track_caller]
    fn assert_builds(&self, variables: &[(&str, &str)]) {
        let root = self.files.path("temp/knplan");
        let build = format!(
            "ran cargo install --locked --path . --root {}",
            root.display()
        );
        assert_has(&self.install(variables).exits(0).stdout, &build);
        assert_eq!(self.files.read("path"), format!("{}/bin\n", root.display()));
    }

    #[track_caller]
    fn assert_fails(&self, variables: &[(&str, &str)], reason: &str) {
        let log = self.install(variables).exits(1).stdout;
        assert_has(&log, reason);
        assert_lacks(&log, "ran cargo");
        assert_eq!(self.files.read("path"), "");
        assert!(!self.files.path("temp/knplan").exists());
    }
}

#[test]
#[ignore = "needs curl"]
fn each_runner_gets_the_archive_that_the_release_workflow_builds_for_it() {
    require("curl");
    let workflow = repository().join(".github/workflows/release.yml");
    let workflow = knplan::yaml::read_value(&std::fs::read_to_string(workflow).unwrap()).unwrap();
    let builds = workflow["jobs"]["build"]["strategy"]["matrix"]["include"].items();
    let targets: Vec<&str> = builds.iter().map(|build| build["target"].str()).collect();
    let runner = Runner::new();
    runner.publish(&targets);
    for (system, processor, target) in [
        ("Linux", "X64", LINUX),
        ("Linux", "ARM64", "aarch64-unknown-linux-musl"),
        ("macOS", "X64", "x86_64-apple-darwin"),
        ("macOS", "ARM64", "aarch64-apple-darwin"),
        ("Windows", "X64", "x86_64-pc-windows-msvc"),
    ] {
        runner.assert_downloads(&[("RUNNER_OS", system), ("RUNNER_ARCH", processor)], target);
    }
}

#[test]
#[ignore = "needs curl"]
fn a_mirror_is_used_and_its_redirects_are_followed() {
    require("curl");
    let runner = Runner::new();
    runner.publish(&[LINUX]);
    for name in ["SHA256SUMS", &format!("knplan-{LINUX}.tar.gz")] {
        let file = format!("mirror/v{}/{name}.status", env!("CARGO_PKG_VERSION"));
        let redirect = format!("302 Found\r\nLocation: /{RELEASE}/{name}");
        runner.server.write(&file, redirect);
    }
    let mirror = format!("{}/mirror/", runner.url);
    let variables = [("KNPLAN_RELEASES", &*mirror), ("KNPLAN_REPOSITORY", "a/b")];
    runner.assert_downloads(&variables, LINUX);
}

#[test]
#[ignore = "needs curl"]
fn an_archive_that_cannot_be_trusted_fails_and_nothing_is_built() {
    require("curl");
    let archive = format!("knplan-{LINUX}.tar.gz");
    let wrong_sum = format!("{}  {archive}\n", "0".repeat(64));
    for (file, content, reason) in [
        ("SHA256SUMS", &*wrong_sum, "not the one in SHA256SUMS"),
        ("SHA256SUMS", "", "not the one in SHA256SUMS"),
        (&archive, "other bytes", "not the one in SHA256SUMS"),
        ("SHA256SUMS.status", "404 Not Found", "has no SHA256SUMS"),
        (
            &format!("{archive}.status"),
            "403 Forbidden",
            "answered 403",
        ),
    ] {
        let runner = Runner::new();
        runner.publish(&[LINUX]).put(file, content);
        runner.assert_fails(&[], reason);
    }
    Runner::new().assert_fails(&[("KNPLAN_RELEASES", "mirror")], "must be one URL");
}

#[test]
#[ignore = "needs curl"]
fn knplan_is_built_only_where_there_is_no_release() {
    require("curl");
    let runner = Runner::new();
    runner.assert_builds(&[]);
    runner.publish(&[LINUX]);
    runner.assert_builds(&[("RUNNER_ARCH", "ARM64")]);
    runner.assert_builds(&[("RUNNER_ARCH", "X86")]);
    runner.assert_builds(&[("KNPLAN_REPOSITORY", "")]);

    let login_page = "200 OK\r\nContent-Type: text/html; charset=utf-8";
    runner.put(&format!("knplan-{LINUX}.tar.gz.status"), login_page);
    runner.assert_builds(&[]);
}

#[test]
fn a_release_has_the_binary_the_plugin_link_completions_and_man_pages() {
    let scratch = Scratch::new();
    pack(&scratch, &common::binary(), "release");
    run(&mut command(&scratch, "tar -xzf release.tar.gz")).exits(0);
    let help = run(Command::new(scratch.path("release/kn-plan")).args(["diff", "--help"])).exits(0);
    assert_has(&help.stdout, "Usage: kn plan diff");
    for file in [
        "man/knplan.1",
        "completions/knplan.bash",
        "completions/_knplan",
        "completions/knplan.fish",
    ] {
        assert_has(&scratch.read(&format!("release/{file}")), "snapshot");
    }
    assert_has(&scratch.read("release/man/knplan-diff.1"), r"\-\-base");
    assert_has(&scratch.knplan("man").exits(0).stdout, ".TH knplan 1");
}
