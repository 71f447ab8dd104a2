//! One comment on a pull request, kept up to date through the `gh` program, which does all the talking to GitHub.

use std::io::Write;
use std::process::Command;

use crate::input::complaint;
use crate::input::program::{self, Failure};
use crate::value::{Value, object};

pub struct Comment {
    /// `OWNER/NAME`.
    repository: String,
    pull_request: i64,
    /// The first line, by which the comment is found again.
    marker: String,
}

impl Comment {
    /// Runs with different keys keep a comment each.
    pub fn new(repository: &str, pull_request: i64, key: &str) -> Self {
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte).into()
            } else {
                format!("%{byte:02X}")
            }
        };
        let marker = format!(
            "<!-- knplan:{} -->",
            key.bytes().map(escaped).collect::<String>()
        );
        Self {
            repository: repository.into(),
            pull_request,
            marker,
        }
    }

    /// The characters that it takes beside the text.
    pub fn overhead(&self) -> usize {
        self.marker.len() + 1
    }

    /// A review that says nothing starts no comment, but does replace one that has become untrue.
    pub fn publish(&self, text: &str, is_news: bool) -> Result<(), String> {
        let thread = format!(
            "repos/{}/issues/{}/comments",
            self.repository, self.pull_request
        );
        let body = format!("{}\n{text}", self.marker);
        match self.find(&thread)? {
            Some(earlier) if earlier["body"].str().trim_end() == body.trim_end() => Ok(()),
            Some(earlier) => send(
                "PATCH",
                &format!(
                    "repos/{}/issues/comments/{}",
                    self.repository,
                    earlier["id"].int()
                ),
                body,
            ),
            None if is_news => send("POST", &thread, body),
            None => Ok(()),
        }
    }

    fn find(&self, thread: &str) -> Result<Option<Value>, String> {
        let pages = api(&["--paginate", thread])?;
        let mut marked = pages
            .iter()
            .flat_map(Value::items)
            .filter(|it| it["body"].str().starts_with(&self.marker));
        // Anybody can write the marker. A workflow's own token is a bot's, and may not ask who it is.
        let login = api(&["user"])
            .ok()
            .and_then(|user| Some(user.first()?["login"].text()));
        let is_own = |comment: &&Value| match &login {
            Some(login) => comment["user"]["login"].str() == login,
            None => comment["user"]["type"].str() == "Bot",
        };
        Ok(marked.find(is_own).cloned())
    }
}

fn send(method: &str, endpoint: &str, body: String) -> Result<(), String> {
    let mut request = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    let json = serde_json::to_vec(&object! { body: body }).map_err(|error| error.to_string())?;
    request
        .write_all(&json)
        .map_err(|error| error.to_string())?;
    api(&[
        "--method",
        method,
        endpoint,
        "--input",
        &request.path().to_string_lossy(),
    ])
    .map(drop)
}

/// A value for each page of the answer.
fn api(arguments: &[&str]) -> Result<Vec<Value>, String> {
    let printed = program::run(Command::new("gh").arg("api").args(arguments)).map_err(
        |failure| match failure {
            Failure::NotInstalled => "gh is not installed".into(),
            Failure::Said(said) => complaint::fit_to_show(&said, &[]),
        },
    )?;
    let pages = serde_json::Deserializer::from_slice(&printed).into_iter();
    pages
        .collect::<Result<_, _>>()
        .map_err(|error| format!("gh gave no JSON: {error}"))
}
