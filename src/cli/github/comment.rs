//! One comment on a pull request, kept up to date.

use super::gh::Server;
use crate::value::Value;

pub(super) struct Comment {
    server: Server,
    /// The owner and the name, with a slash between them.
    repository: String,
    pull_request: i64,
    /// The first line, by which the comment is found again.
    marker: String,
}

impl Comment {
    /// Each `key` has a separate comment.
    pub(crate) fn new(repository: &str, pull_request: i64, key: &str) -> Self {
        let mut escaped_key = String::new();
        for byte in key.bytes() {
            if byte.is_ascii_alphanumeric() {
                escaped_key.push(byte.into());
            } else {
                escaped_key += &format!("%{byte:02X}");
            }
        }
        Self {
            server: Server::of_workflow(),
            repository: repository.into(),
            pull_request,
            marker: format!("<!-- knplan:{escaped_key} -->"),
        }
    }

    /// How many characters the marker adds to the text.
    pub(crate) fn overhead(&self) -> usize {
        self.marker.len() + 1
    }

    /// A review without changes creates no comment, but does update an existing one.
    pub(crate) fn publish(&self, text: &str, has_changes: bool) -> Result<(), String> {
        let issues = format!("repos/{}/issues", self.repository);
        let thread = format!("{issues}/{}/comments", self.pull_request);
        let body = format!("{}\n{text}", self.marker);
        match self.find(&thread)? {
            Some(earlier) if earlier["body"].str().trim_end() == body.trim_end() => Ok(()),
            Some(earlier) => {
                let endpoint = format!("{issues}/comments/{}", earlier["id"].int());
                self.server.send("PATCH", &endpoint, body)
            }
            None if has_changes => self.server.send("POST", &thread, body),
            None => Ok(()),
        }
    }

    fn find(&self, thread: &str) -> Result<Option<Value>, String> {
        let pages = self.server.api(&["--paginate", thread])?;
        let login = self.own_login();
        for comment in pages.iter().flat_map(Value::items) {
            // Anybody can put the marker in a comment, so check the author too.
            let is_own = match &login {
                Some(login) => comment["user"]["login"].str() == login,
                None => comment["user"]["type"].str() == "Bot",
            };
            if is_own && comment["body"].str().starts_with(&self.marker) {
                return Ok(Some(comment.clone()));
            }
        }
        Ok(None)
    }

    /// None for a workflow's own token, which belongs to a bot and may not call `/user`.
    fn own_login(&self) -> Option<String> {
        let pages = self.server.api(&["user"]).ok()?;
        Some(pages.first()?["login"].str().to_owned())
    }
}
