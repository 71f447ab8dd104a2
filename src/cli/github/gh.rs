//! GitHub's API, through the `gh` program, so that knplan itself opens no connection.

use std::process::Command;

use super::runner::variable;
use crate::input::program::{self, Failure};
use crate::redact;
use crate::value::{Value, object};

/// The variable in which `action.yml` passes the input `token`.
pub(super) const TOKEN: &str = "GH_TOKEN";
const PUBLIC_HOST: &str = "github.com";

/// The GitHub server that runs the workflow. The token is sent to no other host.
pub(super) struct Server {
    host: String,
    token: Option<String>,
}

impl Server {
    pub(crate) fn of_workflow() -> Self {
        let url = variable("GITHUB_SERVER_URL").unwrap_or_else(|| PUBLIC_HOST.into());
        let address = url.split_once("://").map_or(&*url, |(_, rest)| rest);
        Self {
            host: address.trim_end_matches('/').to_lowercase(),
            token: variable(TOKEN),
        }
    }

    /// Runs `gh api`, and returns one JSON value for each page of the response.
    pub(crate) fn api(&self, arguments: &[&str]) -> Result<Vec<Value>, String> {
        let printed = match program::run(self.gh().arg("api").args(arguments)) {
            Ok(printed) => printed,
            Err(Failure::NotInstalled) => return Err("gh is not installed".into()),
            Err(Failure::Stderr(said) | Failure::System(said)) => {
                return Err(redact::stderr(&said, &[]));
            }
        };
        let pages = serde_json::Deserializer::from_slice(&printed).into_iter();
        pages
            .collect::<Result<_, _>>()
            .map_err(|error| format!("gh gave no JSON: {error}"))
    }

    /// The body is passed in a file, since it may be too long for a command-line argument.
    pub(crate) fn send(&self, method: &str, endpoint: &str, body: String) -> Result<(), String> {
        let request = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
        let json =
            serde_json::to_vec(&object! { body: body }).map_err(|error| error.to_string())?;
        std::fs::write(&request, json).map_err(|error| error.to_string())?;
        let file = request.path().to_string_lossy();
        self.api(&["--method", method, endpoint, "--input", &file])?;
        Ok(())
    }

    /// By default gh sends `GH_TOKEN` to github.com, whichever server issued it.
    fn gh(&self) -> Command {
        let mut gh = Command::new("gh");
        gh.env("GH_HOST", &self.host);
        // Otherwise gh contacts github.com to check for updates.
        gh.env("GH_NO_UPDATE_NOTIFIER", "1");
        if let Some(token) = &self.token {
            gh.env("GH_ENTERPRISE_TOKEN", token);
            if self.host == PUBLIC_HOST || self.host.ends_with(".ghe.com") {
                gh.env(TOKEN, token);
            }
        }
        gh
    }
}
