//! Running the real binary, in a scratch folder or in the repository.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const HELLO: &str = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
  namespace: shop
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
";

/// One of Knative's ConfigMaps. Lines of `data` after the first need their indentation.
pub fn settings(name: &str, data: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: knative-serving\ndata:\n  {data}\n"
    )
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// `KNPLAN_TEST_BINARY` names another build, by its absolute path, so that the optimised one is tested too.
pub fn binary() -> PathBuf {
    std::env::var_os("KNPLAN_TEST_BINARY")
        .unwrap_or(env!("CARGO_BIN_EXE_knplan").into())
        .into()
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Fails the test unless the exit code is `code`.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// What a terminal would show.
    pub fn screen(&self) -> String {
        format!("{}{}[exit {}]", self.stderr, self.stdout, self.code)
    }
}

/// `arguments` are split at spaces.
pub fn knplan_in(folder: &Path, arguments: &str, stdin: &[u8]) -> Run {
    let mut command = Command::new(binary());
    command
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .env("NO_COLOR", "1");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // knplan may end without reading it.
    let _ = child.stdin.take().unwrap().write_all(stdin);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A git repository on the branch `main`, with these files committed.
    pub fn with_commit(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        files
            .iter()
            .for_each(|(name, text)| _ = scratch.write(name, text));
        scratch.git("init -q -b main");
        scratch.commit();
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) -> &Self {
        assert!(self.read(name).contains(from), "{name} has no {from:?}");
        self.write(name, self.read(name).replace(from, to))
    }

    /// Copies a folder of the repository into this one.
    pub fn copy(&self, folder: &str) -> &Self {
        let from = repository().join(folder);
        for file in ignore::Walk::new(&from)
            .flatten()
            .filter(|entry| entry.path().is_file())
        {
            self.write(
                file.path().strip_prefix(&from).unwrap().to_str().unwrap(),
                std::fs::read(file.path()).unwrap(),
            );
        }
        self
    }

    pub fn knplan(&self, arguments: &str) -> Run {
        knplan_in(self.0.path(), arguments, b"")
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ];
        let output = Command::new("git")
            .args(identity)
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
    }
}

/// Compares with the file of this name under `snapshots/`.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(repository().join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
