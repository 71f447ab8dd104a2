//! The event that started a workflow, as the runner saves it.

use std::path::Path;

use crate::input::read_source;
use crate::value::Value;
use crate::workspace::fork_point;

#[derive(Default)]
pub struct Event(Value);

impl Event {
    /// An event that cannot be read is one that says nothing.
    pub fn read(file: &Path) -> Self {
        let source = read_source(file, "").ok();
        Self(
            source
                .and_then(|source| serde_json::from_str(source.text()).ok())
                .unwrap_or_default(),
        )
    }

    pub fn pull_request(&self) -> Option<i64> {
        self.0["pull_request"]["number"].as_int()
    }

    /// The commit that the change is made to.
    pub fn base(&self) -> Option<String> {
        let branch = |name: &Value| fork_point(&format!("origin/{}", name.as_str()?));
        // A branch that has just been made has a `before` of zeros.
        let commit = |id: &Value| {
            id.as_str()
                .filter(|id| id.contains(|c| c != '0'))
                .map(str::to_owned)
        };
        let target = &self.0["pull_request"]["base"];
        // The event's own commit is the target's tip at some moment, and may have others' changes or lack some.
        branch(&target["ref"])
            .or_else(|| {
                [
                    &target["sha"],
                    &self.0["merge_group"]["base_sha"],
                    &self.0["before"],
                ]
                .into_iter()
                .find_map(commit)
            })
            .or_else(|| branch(&self.0["repository"]["default_branch"]))
    }
}
