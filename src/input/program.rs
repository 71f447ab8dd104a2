//! Running the user's own programs, by argument list and never through a shell.

use std::io;
use std::process::{Command, Stdio};

/// Enough for any reason. A program may echo a whole file after it.
const LONGEST_COMPLAINT: usize = 600;

pub enum Failure {
    NotInstalled,
    /// What the program said, on one line.
    Said(String),
}

/// What the program printed, if it succeeded.
pub fn run(command: &mut Command) -> Result<Vec<u8>, Failure> {
    // git sets these for a hook. They would turn a clone that the program makes onto the user's own repository.
    for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
        command.env_remove(variable);
    }
    match command
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null())
        .output()
    {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            let lines = said.lines().filter(|line| !line.starts_with("# Warning"));
            let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
            Err(Failure::Said(if words.is_empty() {
                output.status.to_string()
            } else {
                words.join(" ")
            }))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Failure::NotInstalled),
        Err(error) => Err(Failure::Said(error.to_string())),
    }
}

/// A complaint as it may be shown. kustomize and Helm quote the text that they fail on, which may be a Secret's.
pub fn fit_to_show(said: &str) -> String {
    let quotes_data = ["Secret", "stringData", "/data/", "loading KV pairs"]
        .iter()
        .any(|word| said.contains(word));
    if quotes_data && !said.ends_with("no such file or directory") {
        return "its message is not shown, since it may quote a Secret".into();
    }
    let said = said
        .trim_start_matches("Error: ")
        .trim_start_matches("error: ");
    match said.char_indices().nth(LONGEST_COMPLAINT) {
        Some((end, _)) => format!("{}…", &said[..end]),
        None => said.to_owned(),
    }
}
