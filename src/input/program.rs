//! Running the user's own programs, by argument list and never through a shell.

use std::io::{self, Read};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::scratch::Program;

/// The largest bundles of CRDs and operators print some tens of MiB.
const MAX_STDOUT_MIB: u64 = 256;
const MAX_STDERR_MIB: u64 = 16;
/// A build that fetches remote bases or charts over a slow line takes a minute or two.
const TIMEOUT: Duration = Duration::from_secs(600);
/// How long a program's children may keep its pipes open after it has ended, as a wrapper's `tee` does.
const TIMEOUT_AFTER_EXIT: Duration = Duration::from_secs(5);

pub(crate) enum Failure {
    NotInstalled,
    /// The program's error output, on one line.
    Stderr(String),
    /// The machine is at fault, as with a full disk, so this says nothing about the program's input. The reason is on
    /// one line.
    System(String),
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
    // git sets these for a hook. They would make a `git clone` by the program act on the user's own repository.
    for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
        command.env_remove(variable);
    }
    if let Some(withheld) = WITHHELD_VARIABLE.get()
        && command.get_envs().all(|(name, _)| name != *withheld)
    {
        command.env_remove(withheld);
    }
    command.env("GIT_TERMINAL_PROMPT", "0");
    let output = match output_of(command, TIMEOUT) {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Failure::NotInstalled),
        Err(error) if error.kind() == io::ErrorKind::Other => {
            return Err(Failure::System(error.to_string()));
        }
        Err(error) => return Err(Failure::System(format!("it cannot be run: {error}"))),
    };
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let words: Vec<&str> = stderr
        .lines()
        .filter(|line| !is_log_noise(line))
        .flat_map(str::split_whitespace)
        .collect();
    let stderr = words.join(" ");
    let status = output.status;
    // A shell exits with 126 or 127 if it cannot start a program, and with 128 and more if a signal ended it.
    let was_stopped = status.code().is_none_or(|code| !(0..126).contains(&code));
    let lower_case = stderr.to_lowercase();
    Err(match (was_stopped, stderr.is_empty()) {
        (true, true) => Failure::System(format!("it ended with {status}")),
        (true, false) => Failure::System(format!("it ended with {status}: {stderr}")),
        (false, true) => Failure::Stderr(status.to_string()),
        _ if EXHAUSTION.iter().any(|it| lower_case.contains(it)) => Failure::System(stderr),
        _ => Failure::Stderr(stderr),
    })
}

/// kustomize and Helm print warnings and hints around the reason.
fn is_log_noise(line: &str) -> bool {
    ["# Warning", "level=WARN", "level=INFO", "Use --debug"]
        .iter()
        .any(|start| line.starts_with(start))
}

/// Like `Command::output`, with limits on time and size. Exceeding one is an error of the kind `Other`.
fn output_of(command: &mut Command, longest: Duration) -> io::Result<Output> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let program = Program::start(command)?;
    let started = Instant::now();
    // Both pipes are read at once, or a program that fills one would wait for ever.
    let (sender, closed_pipes) = mpsc::channel();
    let (stdout, stderr) = program.take_pipes();
    read_in_background(0, stdout, MAX_STDOUT_MIB, sender.clone())?;
    read_in_background(1, stderr, MAX_STDERR_MIB, sender.clone())?;

    let mut printed = [None, None];
    let mut ended = None;
    loop {
        if let Some(status) = program.status()? {
            if let [Some(stdout), Some(stderr)] = printed {
                return Ok(Output {
                    status,
                    stdout,
                    stderr,
                });
            }
            if ended.get_or_insert_with(Instant::now).elapsed() > TIMEOUT_AFTER_EXIT {
                return Err(io::Error::other(
                    "it ended, and left a process that keeps its output open",
                ));
            }
        }
        if started.elapsed() > longest {
            let minutes = longest.as_secs() / 60;
            return Err(io::Error::other(format!(
                "it was stopped after {minutes} minutes"
            )));
        }
        // A program that has closed both pipes is usually about to end.
        let pause = if printed.contains(&None) { 100 } else { 1 };
        if let Ok((pipe, bytes)) = closed_pipes.recv_timeout(Duration::from_millis(pause)) {
            printed[pipe] = Some(bytes?);
        }
    }
}

/// The thread is never joined, since a process that has left the program's group may hold the pipe for ever.
fn read_in_background(
    number: usize,
    pipe: Option<impl Read + Send + 'static>,
    max_mib: u64,
    sender: Sender<(usize, io::Result<Vec<u8>>)>,
) -> io::Result<()> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut read = move || {
        let mut bytes = Vec::new();
        (&mut pipe).take(max_mib << 20).read_to_end(&mut bytes)?;
        if pipe.read(&mut [0])? > 0 {
            return Err(io::Error::other(format!(
                "it was stopped after it printed {max_mib} MiB"
            )));
        }
        Ok(bytes)
    };
    let thread = std::thread::Builder::new().spawn(move || sender.send((number, read())));
    thread.map(drop)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_time_limit_holds_whether_or_not_the_pipes_are_open() {
        for script in ["sleep 60", "exec sleep 60 >&- 2>&-"] {
            let mut command = Command::new("sh");
            let error =
                output_of(command.args(["-c", script]), Duration::from_millis(200)).unwrap_err();
            assert!(error.to_string().contains("stopped after"), "{script}");
        }
    }

    #[test]
    fn a_system_failure_is_told_from_bad_input() {
        for (script, is_system_failure) in [
            ("echo 'Error: no such resource' >&2; exit 1", false),
            ("kill -KILL $$", true),
            ("exit 127", true),
            ("exit 137", true),
            (
                "echo 'write /tmp/x: no space left on device' >&2; exit 1",
                true,
            ),
            ("yes >&2", true),
        ] {
            let failure = run(Command::new("sh").args(["-c", script])).err().unwrap();
            assert_eq!(
                matches!(failure, Failure::System(_)),
                is_system_failure,
                "{script}"
            );
        }
    }
}
