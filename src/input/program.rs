//! Running the user's own programs, by argument list and never through a shell.

use std::io::{self, Read};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use super::scratch::{locked, unless_interrupted, watch};

pub(crate) enum Failure {
    NotInstalled,
    /// What the program said, on one line.
    Said(String),
    /// The fault is the machine's, and says nothing about the program's input. The reason is on one line.
    Machine(String),
}

/// How the system, Go and Windows say that the disk is full, memory is out, or no more files or threads can be had.
const EXHAUSTION: [&str; 12] = [
    "no space left on device",
    "disk quota exceeded",
    "not enough space on the disk",
    ": file too large",
    ": read-only file system",
    ": input/output error",
    "cannot allocate memory",
    "runtime: out of memory",
    "fatal error: out of memory",
    "too many open files",
    "resource temporarily unavailable",
    "failed to create new os thread",
];

static WITHHELD_VARIABLE: OnceLock<&str> = OnceLock::new();

/// From now on, a program gets this environment variable only if its command sets it.
pub(crate) fn withhold(variable: &'static str) {
    WITHHELD_VARIABLE.get_or_init(|| variable);
}

/// What the program printed, if it succeeded.
pub(crate) fn run(command: &mut Command) -> Result<Vec<u8>, Failure> {
    // git sets these for a hook. They would turn a clone that the program makes onto the user's own repository.
    for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
        command.env_remove(variable);
    }
    if let Some(withheld) = WITHHELD_VARIABLE.get()
        && command.get_envs().all(|(name, _)| name != *withheld)
    {
        command.env_remove(withheld);
    }
    command.env("GIT_TERMINAL_PROMPT", "0");
    let output = match output_of(command) {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Failure::NotInstalled),
        Err(error) => return Err(Failure::Machine(format!("it cannot be run: {error}"))),
    };
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let words: Vec<&str> = said
        .lines()
        .filter(|line| !is_aside(line))
        .flat_map(str::split_whitespace)
        .collect();
    let said = words.join(" ");
    let status = output.status;
    // A shell exits with 126 or 127 if it cannot start a program, and with 128 and more if a signal ended it.
    let was_stopped = status.code().is_none_or(|code| !(0..126).contains(&code));
    let lower_case = said.to_lowercase();
    Err(match (was_stopped, said.is_empty()) {
        (true, true) => Failure::Machine(format!("it ended with {status}")),
        (true, false) => Failure::Machine(format!("it ended with {status}: {said}")),
        (false, true) => Failure::Said(status.to_string()),
        _ if EXHAUSTION.iter().any(|it| lower_case.contains(it)) => Failure::Machine(said),
        _ => Failure::Said(said),
    })
}

/// kustomize and Helm print warnings and hints around the reason.
fn is_aside(line: &str) -> bool {
    ["# Warning", "level=WARN", "level=INFO", "Use --debug"]
        .iter()
        .any(|start| line.starts_with(start))
}

/// Like `Command::output`, but an interruption can stop the program.
fn output_of(command: &mut Command) -> io::Result<Output> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let program = unless_interrupted(|| command.spawn().map(watch))?;
    let stdout = locked(&program).stdout.take();
    let stderr = locked(&program).stderr.take();
    // Both pipes are read at once, or a program that fills one would wait for ever.
    let (stdout, stderr) = std::thread::scope(|scope| {
        let complaints = scope.spawn(|| read_all(stderr));
        (read_all(stdout), complaints.join())
    });
    let status = locked(&program).wait()?;
    Ok(Output {
        status,
        stdout: stdout?,
        stderr: stderr.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
    })
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
