//! A git repository in a scratch folder, with room beside it for clones and stand-in programs.

use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::json;

use super::{DIFF, ORIGIN, service, yaml};
use crate::common::{Run, Scratch};
use crate::tools;

pub struct Repo(Scratch);

impl Repo {
    /// It is on the branch `main`, has the remote [`ORIGIN`] and no commit yet.
    pub fn new() -> Self {
        let repo = Self(Scratch::new());
        for folder in ["", "../bin", "../tmp", "../home"] {
            std::fs::create_dir_all(repo.path(folder)).unwrap();
        }
        repo.sh(&format!(
            "git init -q -b main && git remote add origin {ORIGIN}"
        ));
        repo
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path("repo").join(name)
    }

    pub fn put(&self, name: &str, content: impl Display) {
        self.0.write(&format!("repo/{name}"), content.to_string());
    }

    pub fn read(&self, name: &str) -> String {
        self.0.read(&format!("repo/{name}"))
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        self.0.edit(&format!("repo/{name}"), from, to);
    }

    /// `FILE:LINE` of the first line that has `text`.
    #[track_caller]
    pub fn place_of(&self, name: &str, text: &str) -> String {
        let index = self.read(name).lines().position(|line| line.contains(text));
        format!("{name}:{}", index.unwrap() + 1)
    }

    pub fn kustomization(&self, folder: &str, content: serde_json::Value) {
        self.put(&format!("{folder}/kustomization.yaml"), yaml(content));
    }

    /// A kustomization with one Service, which has the tag `v1` and no namespace.
    pub fn base(&self, folder: &str, name: &str) {
        self.put(&format!("{folder}/service.yaml"), service(name, "v1"));
        self.kustomization(folder, json!({"resources": ["service.yaml"]}));
    }

    /// A chart with one Service, whose tag is the value `tag`, by default `v1`.
    pub fn chart(&self, folder: &str, name: &str) {
        self.empty_chart(folder, json!([]));
        self.put(&format!("{folder}/values.yaml"), "tag: v1\n");
        let template = service("NAME", "{{ .Values.tag }}").to_string();
        let template = template
            .replace("app/NAME", "app/chart")
            .replace("NAME", name);
        self.put(&format!("{folder}/templates/service.yaml"), template);
    }

    pub fn empty_chart(&self, folder: &str, dependencies: serde_json::Value) {
        let name = folder.rsplit('/').next().unwrap();
        let chart = json!({
            "apiVersion": "v2", "name": name, "version": "0.1.0", "dependencies": dependencies
        });
        self.put(&format!("{folder}/Chart.yaml"), yaml(chart));
    }

    /// Puts a shell script first on PATH.
    pub fn stand_in(&self, program: &str, script: &str) {
        let name = format!("../bin/{program}");
        self.put(&name, format!("#!/bin/sh\n{script}\n"));
        let mode = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(self.path(&name), mode).unwrap();
    }

    /// A line for the shell, which sees none of the user's own configuration.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.path(""));
        command.stdin(Stdio::null()).env_clear();
        command.env("PATH", tools::path_with(&[self.0.path("bin")]));
        command.env("HOME", self.0.path("home"));
        command.env("TMPDIR", self.0.path("tmp"));
        command.envs([
            ("NO_COLOR", "1"),
            ("KUBECONFIG", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_ALLOW_PROTOCOL", "file"),
            ("GIT_AUTHOR_NAME", "test"),
            ("GIT_AUTHOR_EMAIL", "test@example.com"),
            ("GIT_COMMITTER_NAME", "test"),
            ("GIT_COMMITTER_EMAIL", "test@example.com"),
        ]);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        tools::run(&mut self.command(line))
    }

    /// The output of a line that has to succeed.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        self.run(line).exits(0).stdout
    }

    /// What a terminal shows of a line that has to exit with `code`.
    #[track_caller]
    pub fn says(&self, line: &str, code: i32) -> String {
        self.run(line).exits(code).screen()
    }

    #[track_caller]
    pub fn json(&self, line: &str, code: i32) -> Run {
        self.run(&format!("{line} -o json")).exits(code)
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -q --allow-empty -m change");
    }

    /// The Services that differ from HEAD. There has to be a difference.
    #[track_caller]
    pub fn changed(&self) -> Vec<String> {
        self.json(DIFF, 1).changes()
    }

    #[track_caller]
    pub fn deployed(&self) -> Vec<String> {
        self.json("knplan render --all", 0).services()
    }

    /// Another repository with one base, and a tag for each of `tags` at which the image has it. git takes its URL
    /// to a folder beside this one.
    pub fn upstream(&self, name: &str, tags: &[&str]) -> String {
        self.base("../upstream", name);
        self.sh("git init -q -b main ../upstream");
        for tag in tags {
            self.put("../upstream/service.yaml", service(name, tag));
            self.sh(&format!(
                "cd ../upstream && git add -A && git commit -qm {tag} && git tag {tag}"
            ));
        }
        let url = "https://git.invalid/press/upstream.git";
        let folder = self.0.path("upstream");
        let key = format!("url.file://{}.insteadOf", folder.display());
        self.sh(&format!("git config --global {key} {url}"));
        url.into()
    }
}
