//! The event that started a workflow, read from the runner's file, and the base commit that it implies.

use std::path::Path;

use crate::input::{Checkout, Git, read_source};
use crate::value::Value;

#[derive(Default)]
pub(super) struct Event(Value);

impl Event {
    /// An event that cannot be read is treated as empty.
    pub(crate) fn read(file: &Path) -> Self {
        let Ok(source) = read_source(file, "") else {
            return Self::default();
        };
        Self(serde_json::from_str(source.text()).unwrap_or_default())
    }

    pub(crate) fn pull_request(&self) -> Option<i64> {
        self.0["pull_request"]["number"].as_int()
    }

    /// The git revision to compare with, in the form that `--base` takes.
    pub(crate) fn base(&self, checkout: &Checkout) -> Option<String> {
        let git = checkout.git();
        let target = &self.0["pull_request"]["base"];
        // The commit in the event is the target branch's tip at some moment, which may be ahead of or behind the merge
        // base.
        if let (Some(git), Some(branch)) = (git, target["ref"].as_str())
            && let Some(commit) = git.merge_base(&format!("origin/{branch}"))
        {
            return Some(commit);
        }
        let named = commit_id(&target["sha"])
            .or_else(|| commit_id(&self.0["merge_group"]["base_sha"]))
            .or_else(|| self.tip_before_push(git));
        match named {
            Some(commit) => Some(commit.to_owned()),
            None => Some(format!("origin/{}...", self.default_branch()?)),
        }
    }

    /// Whether a push created or force-pushed the default branch itself, so that there is no earlier commit to compare
    /// with.
    pub(crate) fn has_lost_its_base(&self, checkout: &Checkout) -> bool {
        let is_push = self.0["before"].as_str().is_some();
        is_push && self.is_for_default_branch() && self.tip_before_push(checkout.git()).is_none()
    }

    /// None for a new branch, and for history that has been rewritten.
    fn tip_before_push(&self, git: Option<&Git>) -> Option<&str> {
        let before = commit_id(&self.0["before"])?;
        let git = git?;
        let is_at_hand = git.commit(before).is_some();
        let is_usable = if self.0["forced"].is_true() {
            // After a rebase, comparing with the old tip would show other people's changes as the branch's own. So the
            // old tip is used only for the default branch, which has no better base.
            is_at_hand && self.is_for_default_branch()
        } else {
            // A shallow clone may lack the commit. Use it anyway, so that the error says how to deepen the clone.
            is_at_hand || git.is_shallow()
        };
        is_usable.then_some(before)
    }

    fn default_branch(&self) -> Option<&str> {
        self.0["repository"]["default_branch"].as_str()
    }

    fn is_for_default_branch(&self) -> bool {
        let pushed = self.0["ref"].str().strip_prefix("refs/heads/");
        pushed.is_some() && pushed == self.default_branch()
    }
}

/// GitHub writes zeros where there is no commit.
fn commit_id(field: &Value) -> Option<&str> {
    field
        .as_str()
        .filter(|id| id.contains(|digit| digit != '0'))
}
